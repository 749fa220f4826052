//! Straight-line code.

use rand::Rng;
use rand::seq::IndexedRandom;

use super::Generator;
use super::draft::{is_scalar, marked, scalar};
use crate::ir3::{
    Category, Element, Flags, Instruction, Kind, Link, Modifiers, Operand, Register, Serial, Stage,
};

const OUTPUTS: usize = 4;

impl Generator {
    /// Gives `pressure` words their first values. The first four variables are whole words.
    pub(super) fn start(&mut self, pressure: usize) {
        let (stage, mut vectors) = (self.draft.stage(), Vec::new());
        let mut input = scalar(false).widened(if stage == Stage::Fragment { 2 } else { 3 });
        let prefetches = stage == Stage::Fragment && self.dares(2);
        if let (true, Kind::Value { pinned, .. }) = (prefetches, &mut input.kind) {
            *pinned = Some(Register(0));
        }
        let input = self.draft.define("_meta:in", input, &[]);
        if prefetches {
            let texel = Operand { mask: self.rng.random_range(1..16), ..scalar(self.rng.random()) };
            vectors.push(self.draft.define("_meta:tex_prefetch", texel, &[input]));
        }
        if self.dares(3) {
            vectors.push(self.draft.define("_meta:in", scalar(true), &[]));
        }
        let shared = Operand::value(Serial(0), false, true).widened(3);
        let group = (stage == Stage::Compute && self.dares(2))
            .then(|| self.draft.define("_meta:in", shared, &[]));
        if self.dares(4) {
            self.preamble();
        }
        self.shared = group.map_or(Vec::new(), |group| self.draft.split(group));
        self.variables = match stage {
            Stage::Fragment => Vec::from_iter((0..(pressure as u32 - 2).min(12)).map(|location| {
                self.draft.define("bary.f", scalar(false), &[Operand::immediate(location), input])
            })),
            _ => self.draft.split(input),
        };
        while self.variables.len() < OUTPUTS {
            self.add_variable(false);
        }
        for vector in vectors {
            self.variables.extend(self.draft.split(vector));
        }
        let mut words = self.variables.len();
        if let (true, Some(registers)) = (self.dares(3), self.strained) {
            let size = self.rng.random_range(2..=(registers / 2).clamp(2, 24));
            self.add_array(size as u16);
            words += size;
        }
        let has_halves = self.dares(2);
        for _ in words..pressure {
            let is_half = has_halves && self.rng.random();
            self.add_variable(is_half);
        }
        self.writable = (0..self.variables.len()).collect();
        // Each is read once all exist, so the peak is reached whatever follows.
        for variable in (0..self.variables.len()).filter(|_| self.strained.is_none()) {
            let sources = [self.variables[variable], self.variables[(variable + 1) % pressure]];
            self.variables[variable] = self.draft.define("add.f", scalar(false), &sources);
        }
    }

    fn add_variable(&mut self, is_half: bool) {
        let sources = [self.whole(), self.uniform(false)];
        let mnemonic = if is_half { "cmps.f.lt" } else { "mul.f" };
        self.variables.push(self.draft.define(mnemonic, scalar(is_half), &sources));
    }

    fn add_array(&mut self, size: u16) {
        let (mut array, is_half) = (None, self.rng.random_ratio(1, 4));
        for offset in 0..size as i16 {
            let element = Element { size, offset, is_indexed: false };
            let word = self.any(is_half);
            array = Some(self.store_element(array, element, word));
        }
        self.variables.extend(array);
    }

    /// Folds every variable into the outputs.
    pub(super) fn end(&mut self) {
        for variable in OUTPUTS..self.variables.len() {
            let mut value = self.variables[variable];
            if value.element().is_some() {
                value = self.load_element(value, true);
            }
            if value.is_half {
                value = self.draft.define("cov.f16f32", scalar(false), &[value]);
            }
            let sum = &mut self.variables[variable % OUTPUTS];
            *sum = self.draft.define("add.f", scalar(false), &[*sum, value]);
        }
        let mut outputs = vec![self.draft.collect(&self.variables[..OUTPUTS])];
        self.variables.truncate(OUTPUTS);
        if self.dares(2) {
            let is_half = self.rng.random();
            outputs.push(self.vector(3, is_half));
        }
        if self.draft.stage() == Stage::Compute {
            let address = self.whole();
            outputs.drain(..).for_each(|data| self.store(data, address));
        }
        self.draft.push("end", &[], &outputs);
    }

    pub(super) fn statement(&mut self) {
        let target = *self.writable.choose(&mut self.rng).expect("a loop carries something");
        let old = self.variables[target];
        if old.element().is_some() {
            return self.update_array(target);
        }
        let is_half = old.is_half;
        self.variables[target] = match self.rng.random_range(0..20) {
            _ if self.dares(3) => self.oddity(target),
            0 | 1 => return self.texture(is_half),
            2..=4 => return self.repeat_group(is_half),
            5 | 6 => self.draft.define(if is_half { "hrsq" } else { "rsq" }, old, &[old]),
            7 if !is_half => {
                let bound = self.uniform(false);
                let condition = self.draft.define("cmps.f.ge", scalar(true), &[old, bound]);
                self.draft.define("cov.u16f32", old, &[condition])
            }
            8..=13 => {
                let sources = [self.any(is_half), self.variable(is_half), old];
                self.draft.define(if is_half { "mad.f16" } else { "mad.f32" }, old, &sources)
            }
            _ => {
                let (other, names) = (self.any(is_half), ["add.f", "mul.f", "max.f"]);
                self.draft.define(names[self.rng.random_range(..names.len())], old, &[old, other])
            }
        };
    }

    /// What only an adversary does. Gives the new value of `target`.
    fn oddity(&mut self, target: usize) -> Operand {
        let old = self.variables[target];
        let is_half = old.is_half;
        let array = self
            .variables
            .iter()
            .copied()
            .find(|it| it.element().is_some() && it.is_half == is_half);
        match (self.rng.random_range(0..10), array) {
            (0 | 1, Some(array)) => {
                let is_indexed = self.rng.random();
                self.load_element(array, is_indexed)
            }
            (0..=2, _) => {
                let source = self.any(is_half);
                self.draft.define(copy(is_half), old, &[source])
            }
            // In a loop, this makes a cycle of copies.
            (3 | 4, _) => match self.targets(1, is_half)[..] {
                [other] => std::mem::replace(&mut self.variables[other], old),
                _ => old,
            },
            (5, _) if !is_half => {
                let (address, data) =
                    (self.whole(), marked(self.vector(2, false), Modifiers::TIED));
                let result = self.draft.define(
                    "atomic.b.add.base0",
                    data,
                    &[Operand::immediate(0), address, data],
                );
                self.order_access();
                self.draft.split(result)[0]
            }
            (6, _) => {
                let other = self.variable(is_half);
                self.draft.define("min.f", marked(old, Modifiers::EARLY_CLOBBER), &[other, old])
            }
            (7, _) if self.draft.stage() == Stage::Fragment && !self.is_predicated => {
                let value = self.whole();
                let predicate = self.condition(value);
                self.draft.push("kill", &[], &[predicate]);
                self.order_access();
                old
            }
            (7, _) if self.draft.stage() == Stage::Compute && !self.is_predicated => {
                self.draft.push("bar", &[], &[]).flags = Flags::SS | Flags::SY;
                self.order_access();
                old
            }
            (8, _) if !is_half && !self.shared.is_empty() => {
                let source = self.shared[self.rng.random_range(..self.shared.len())];
                let pair = self.draft.collect(&[source, old]);
                self.store(pair, old);
                self.draft.define("add.u", old, &[old, source])
            }
            _ => {
                let width = self.rng.random_range(1..=4);
                let (data, address) = (self.vector(width, is_half), self.whole());
                self.store(data, address);
                old
            }
        }
    }

    fn store(&mut self, data: Operand, address: Operand) {
        let zero = Operand::immediate(0);
        self.draft.push("stib.base0", &[], &[zero, address, zero, data]);
        self.order_access();
    }

    /// Keeps the last instruction after the block's previous one that has an effect.
    fn order_access(&mut self) {
        let block = self.draft.current();
        let [earlier @ .., last] = &mut self.draft.block(block).instructions[..] else { return };
        let has_effect =
            |it: &&Instruction| it.results.is_empty() || it.opcode.category() == Category::Memory;
        last.after.extend(earlier.iter().rfind(has_effect).map(|it| it.serial));
    }

    fn texture(&mut self, is_half: bool) {
        let count = self.rng.random_range(1..=4);
        let (targets, width) = (self.targets(count, is_half), if self.dares(4) { 8 } else { 2 });
        let coordinates = self.vector(width, false);
        let gap = if self.dares(2) { 4 - targets.len() } else { 0 };
        let texel = scalar(is_half).widened(targets.len());
        let texel = Operand { mask: texel.mask << gap, ..texel };
        let texel = self.draft.define(
            if is_half { "sam (f16)" } else { "sam (f32)" },
            texel,
            &[coordinates],
        );
        self.draft.last().attributes = "s#0, t#0".into();
        for (target, part) in targets.into_iter().zip(self.draft.split(texel)) {
            self.variables[target] = part;
        }
    }

    fn repeat_group(&mut self, is_half: bool) {
        let (count, scale, mut link) =
            (self.rng.random_range(2..=4), self.uniform(is_half), Link::First);
        for target in self.targets(count, is_half) {
            let old = self.variables[target];
            self.variables[target] = self.draft.define("mul.f", old, &[old, scale]);
            let member = self.draft.last();
            member.link = Some(std::mem::replace(&mut link, Link::After(member.serial)));
        }
    }

    fn update_array(&mut self, target: usize) {
        let (array, is_indexed) = (self.variables[target], self.rng.random());
        let (element, word) = (self.element(array, is_indexed), self.any(array.is_half));
        self.variables[target] = self.store_element(Some(array), element, word);
    }

    fn store_element(
        &mut self,
        array: Option<Operand>,
        element: Element,
        word: Operand,
    ) -> Operand {
        let old = array.map(|array| marked(at(array, element), Modifiers::TIED));
        let sources = Vec::from_iter([word].into_iter().chain(old).chain(self.index(element)));
        let result = old.unwrap_or(at(scalar(word.is_half), element));
        let array = self.draft.define(copy(word.is_half), result, &sources);
        at(array, Element { offset: 0, is_indexed: false, ..element })
    }

    fn load_element(&mut self, array: Operand, is_indexed: bool) -> Operand {
        let element = self.element(array, is_indexed);
        let sources = Vec::from_iter([at(array, element)].into_iter().chain(self.index(element)));
        self.draft.define(copy(array.is_half), scalar(array.is_half), &sources)
    }

    fn element(&mut self, array: Operand, is_indexed: bool) -> Element {
        let size = array.width() as u16;
        Element { size, offset: self.rng.random_range(..size) as i16, is_indexed }
    }

    /// Loads a0, if `element` needs it.
    fn index(&mut self, element: Element) -> Option<Operand> {
        element.is_indexed.then(|| {
            let value = self.whole();
            let index = self.draft.define("cov.u32s16", scalar(true), &[value]);
            self.draft.define(
                "mov.s16s16",
                Operand::new(Kind::Register(Register::A0), true),
                &[index],
            )
        })
    }

    /// Up to `count` different scalar variables of one size that may be written.
    fn targets(&mut self, count: usize, is_half: bool) -> Vec<usize> {
        let fits = |&it: &usize| is_scalar(&self.variables[it], is_half);
        let all: Vec<_> = self.writable.iter().copied().filter(fits).collect();
        all.choose_multiple(&mut self.rng, count).copied().collect()
    }

    fn vector(&mut self, width: usize, is_half: bool) -> Operand {
        let part =
            |_| if self.strained.is_some() { self.any(is_half) } else { self.variable(is_half) };
        let parts: Vec<_> = (0..width).map(part).collect();
        self.draft.collect(&parts)
    }

    pub(super) fn whole(&mut self) -> Operand {
        self.variable(false)
    }

    /// A scalar variable, or a constant if none has that size.
    fn variable(&mut self, is_half: bool) -> Operand {
        let (before, after) =
            self.variables.split_at(self.rng.random_range(..self.variables.len()));
        let found = after.iter().chain(before).copied().find(|it| is_scalar(it, is_half));
        found.unwrap_or_else(|| self.uniform(is_half))
    }

    pub(super) fn uniform(&mut self, is_half: bool) -> Operand {
        let kind = match self.rng.random_range(0..12) {
            word @ 0..8 => Kind::Constant(word),
            bits => Kind::Immediate(u32::from(bits) - 8),
        };
        Operand::new(kind, is_half)
    }

    fn any(&mut self, is_half: bool) -> Operand {
        if self.rng.random_ratio(1, 3) { self.uniform(is_half) } else { self.variable(is_half) }
    }
}

fn copy(is_half: bool) -> &'static str {
    if is_half { "mov.u16u16" } else { "mov.u32u32" }
}

fn at(mut array: Operand, place: Element) -> Operand {
    if let Kind::Value { element, .. } = &mut array.kind {
        *element = Some(place);
    }
    array
}
