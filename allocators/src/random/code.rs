//! Fills a control-flow graph with random instructions.
//!
//! The writer carries a row of components along, like the variables of a source program. Sources
//! are drawn from the row and results replace some of it. A block starts with the row of its
//! immediate dominator, with phis in some positions, and an exit reads nearly all of it.

use std::ops::Range;

use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::flaw::Flaw;
use super::layout::{Layout, Reservation};
use super::{Style, below, chance, flow, pick};
use crate::analysis::Dominators;
use crate::{
    Block, Component, Core, EditCosts, IdentityKind, Kind, Operand, Problem, ProblemBuilder,
    RegSet, Size, Tier, Value, Word,
};

pub(super) struct ProblemWriter<'a> {
    rng: ChaCha8Rng,
    style: &'a Style,
    builder: ProblemBuilder,
    constants: [Value; 3],
    half_constant: Option<Value>,
    /// Its halves come last.
    row: Vec<Component>,
    /// That of the values which are being made.
    size: Size,
    /// The latest results of each size, for wishes.
    latest: [Option<Word>; 2],
}

impl<'a> ProblemWriter<'a> {
    pub fn new(rng: ChaCha8Rng, style: &'a Style, tiers: &[Tier]) -> Self {
        let mut builder = ProblemBuilder::new(tiers);
        let constants = [(); 3].map(|()| builder.constant());
        let half_constant = (style.halves > 0).then(|| {
            builder.half_reach(style.reach() as u8);
            let constant = builder.constant();
            builder.halve(constant)
        });
        if style.max_width as usize > Problem::MAX_WIDTH {
            builder.allow_wide_values();
        }
        if style.has_advice {
            builder.edit_costs(EditCosts { swap: 2, ..EditCosts::default() });
            let even = (!RegSet::EMPTY).bases(0, 2);
            builder.banks([even, !even]);
            builder.threads((1..=tiers.len() as u32).rev());
            builder
                .core(Core::new(1).with_latency(Kind::Texture, 50).with_latency(Kind::Memory, 20));
        }
        let (row, size, latest) = (Vec::new(), Size::Whole, [None; 2]);
        Self { rng, style, builder, constants, half_constant, row, size, latest }
    }

    /// The whole problem, with `flaw` in one of its blocks.
    pub fn write(mut self, flaw: Option<Flaw>) -> Problem {
        let graph = flow::skeleton(&mut self.rng, self.style.constructs);
        let dominators = Dominators::of(&graph);
        let phis: Vec<_> = graph.blocks().map(|block| self.phi_positions(&graph, block)).collect();
        let flawed = below(&mut self.rng, phis.len());
        let mut rows: Vec<Vec<Component>> = Vec::new();
        for block in graph.blocks() {
            self.builder.block(graph.loop_depth(block));
            match dominators.immediate(block.index()) {
                None => self.first_row(),
                Some(dominator) => self.row.clone_from(&rows[dominator]),
            }
            for &position in &phis[block.index()] {
                self.take_size_of(position);
                self.row[position] = Component { value: self.sized(ProblemBuilder::phi), index: 0 };
            }
            for _ in 0..self.rng.random_range(0..=self.style.block_length) {
                self.inst();
            }
            if let Some(flaw) = flaw.filter(|_| block.index() == flawed) {
                flaw.write(&mut self.builder, self.style);
            }
            match *graph.successors(block) {
                [target] => self.jump(target, &phis[target.index()]),
                ref targets => self.branch(targets),
            }
            rows.push(self.row.clone());
        }
        self.builder.finish()
    }

    fn phi_positions(&mut self, graph: &Problem, block: Block) -> Vec<usize> {
        let is_join = graph.predecessors(block).len() > 1;
        let share = if is_join { pick(&mut self.rng, &[0.1, 0.3, 0.6, 1.0]) } else { 0.0 };
        (0..self.style.carried).filter(|_| self.rng.random_bool(share)).collect()
    }

    /// The positions in the row of the present size.
    fn positions(&self) -> Range<usize> {
        let whole = self.style.carried - self.style.halves;
        if self.size == Size::Half { whole..self.style.carried } else { 0..whole }
    }

    fn take_size_of(&mut self, position: usize) {
        let is_half = position >= self.style.carried - self.style.halves;
        self.size = if is_half { Size::Half } else { Size::Whole };
    }

    fn draw_size(&mut self) {
        let is_half = chance(&mut self.rng, self.style.halves as f64 / self.style.carried as f64);
        self.size = if is_half { Size::Half } else { Size::Whole };
    }

    /// A new value of the present size.
    fn sized(&mut self, make: impl FnOnce(&mut ProblemBuilder) -> Value) -> Value {
        let value = make(&mut self.builder);
        if self.size == Size::Half { self.builder.halve(value) } else { value }
    }

    fn reserve(&mut self, layout: &mut Layout, width: usize) -> Option<Reservation> {
        layout.reserve(&mut self.rng, self.style, width, self.size)
    }

    fn source(&mut self, reserved: Reservation, value: Value) -> Operand {
        let operand = reserved.operand(&mut self.rng, self.style, &mut self.builder, value);
        Operand { apart: chance(&mut self.rng, self.style.apart), ..operand }
    }

    fn result(&mut self, reserved: Reservation, width: usize) -> Operand {
        self.size = reserved.of;
        let value = self.sized(|builder| builder.result(width));
        let word = self.builder.words(value)[0];
        if let Some(latest) = self.latest[self.size as usize].replace(word)
            && self.style.has_advice
            && self.rng.random_bool(0.3)
        {
            self.builder.wish([latest, word]);
        }
        reserved.operand(&mut self.rng, self.style, &mut self.builder, value)
    }

    fn first_row(&mut self) {
        let (mut layout, mut inputs, mut arrived) =
            (Layout::new(self.style), Vec::new(), [Vec::new(), Vec::new()]);
        for _ in 0..pick(&mut self.rng, &[0, 0, 1, 2, 6]) {
            if self.style.has_inputs {
                self.draw_size();
            }
            let width = self.width();
            let Some(reserved) = self.reserve(&mut layout, width) else { continue };
            let value = if self.style.has_inputs {
                inputs.push(self.result(reserved, width));
                inputs[inputs.len() - 1].value
            } else {
                self.builder.preload(reserved.base, width)
            };
            arrived[self.size as usize]
                .extend((0..width as u8).map(|index| Component { value, index }));
        }
        if self.style.has_inputs {
            self.builder.inputs(&inputs);
        }
        for position in 0..self.style.carried {
            self.take_size_of(position);
            let arrived = arrived[self.size as usize].get(position - self.positions().start);
            let component = arrived
                .copied()
                .unwrap_or_else(|| Component { value: self.sized(|it| define(it, 1)), index: 0 });
            self.row.push(component);
        }
    }

    fn width(&mut self) -> usize {
        let limit = pick(&mut self.rng, &[1, 1, self.style.max_width.min(4), self.style.max_width]);
        self.rng.random_range(1..=limit) as usize
    }

    fn component(&mut self) -> Option<Component> {
        if self.rng.random_bool(self.style.undefined) {
            None
        } else if self.rng.random_bool(self.style.constant) {
            let half = self.half_constant.filter(|_| self.size == Size::Half);
            Some(Component {
                value: half.unwrap_or_else(|| pick(&mut self.rng, &self.constants)),
                index: 0,
            })
        } else {
            let positions = self.positions();
            Some(pick(&mut self.rng, &self.row[positions]))
        }
    }

    /// A value of `width` words that starts with `first`: as it is, moved, split or collected.
    fn value_from(&mut self, first: Option<Component>, width: usize) -> Value {
        let Some(Component { value, index }) = first else {
            return if width == 1 {
                self.sized(|it| it.undefined(1))
            } else {
                self.collect(None, width)
            };
        };
        let run = (index..index + width as u8).map(|index| Some(Component { value, index }));
        let whole = self.builder.words(value).len();
        if usize::from(index) + width > whole {
            self.collect(first, width)
        } else if width < whole {
            self.builder.identity(IdentityKind::Split, run)
        } else if self.rng.random_bool(0.2) {
            self.builder.identity(IdentityKind::Move, run)
        } else {
            value
        }
    }

    fn collect(&mut self, first: Option<Component>, width: usize) -> Value {
        let mut sources = vec![first];
        while sources.len() < width {
            let is_repeat = self.rng.random_bool(0.15);
            sources.push(if is_repeat { pick(&mut self.rng, &sources) } else { self.component() });
        }
        let value = self.sized(|it| it.identity(IdentityKind::Collect, sources));
        if self.rng.random_bool(0.2) {
            self.keep(value);
        }
        value
    }

    /// What a source starts with, and its width: often those of a whole vector.
    fn draw_source(&mut self) -> (Option<Component>, usize) {
        self.draw_size();
        match self.component() {
            Some(Component { value, .. }) if self.rng.random_bool(0.4) => {
                (Some(Component { value, index: 0 }), self.builder.words(value).len())
            }
            first => (first, self.width()),
        }
    }

    fn sources(&mut self, layout: &mut Layout, at_most: u32) -> Vec<Operand> {
        (0..self.rng.random_range(0..=at_most))
            .filter_map(|_| {
                let (first, width) = self.draw_source();
                let reserved = self.reserve(layout, width)?;
                let value = self.value_from(first, width);
                Some(self.source(reserved, value))
            })
            .collect()
    }

    /// Puts most components of a value of the present size in the row.
    fn keep(&mut self, value: Value) {
        for index in 0..self.builder.words(value).len() as u8 {
            if self.rng.random_bool(0.75) {
                let positions = self.positions();
                let position = positions.start + below(&mut self.rng, positions.len());
                self.row[position] = Component { value, index };
            }
        }
    }

    fn inst(&mut self) {
        let style = self.style;
        let mut layout = Layout::new(style);
        let ((first, read), written) = (self.draw_source(), self.width());
        let written = pick(&mut self.rng, &[read, written]);
        let is_tied = self.rng.random_bool(style.tied);
        let tie = is_tied.then(|| self.reserve(&mut layout, read.max(written))).flatten();
        let mut results = Vec::new();
        // Its registers are reserved before those of the sources, so they are its own.
        let early = chance(&mut self.rng, style.early).then(|| {
            self.draw_size();
            let width = self.width();
            Some((self.reserve(&mut layout, width)?, width))
        });
        let mut sources = self.sources(&mut layout.clone(), 4);
        if let Some(reserved) = tie {
            self.size = reserved.of;
            let (value, position) =
                (self.value_from(first, read), below(&mut self.rng, sources.len() + 1));
            sources.insert(position, self.source(reserved, value));
            let result = self.result(reserved, written).tied_to(position as u8);
            results.push((
                Operand { early_clobber: chance(&mut self.rng, style.early), ..result },
                self.size,
            ));
        }
        if let Some((reserved, width)) = early.flatten() {
            results.push((self.result(reserved, width).clobbering_early(), self.size));
        }
        for _ in results.len()..pick(&mut self.rng, &[0, 1, 1, 1, 1, 1, 2, 3]) {
            self.draw_size();
            let width = self.width();
            if let Some(reserved) = self.reserve(&mut layout, width) {
                let result = (self.result(reserved, width), self.size);
                results.insert(below(&mut self.rng, results.len() + 1), result);
            }
        }
        let inst = self.builder.inst(&sources, &results.iter().map(|it| it.0).collect::<Vec<_>>());
        if self.style.has_advice {
            let hold = if sources.len() > 2 { 10 } else { 0 };
            self.builder
                .timing(inst, crate::Timing::new(1 + inst.index() as u16 % 7).holding(hold));
            let is_whole = |it: &Operand| self.builder.value_size(it.value) == Size::Whole;
            if sources.len() > 1 && sources[..2].iter().all(is_whole) {
                self.builder.banked_sources(inst, [0, 1]);
            }
        }
        let is_whole = |it: &Operand| self.builder.value_size(it.value) == Size::Whole;
        let is_free =
            |it: &Operand| *it == Operand::new(it.value).aligned_to(it.align) && is_whole(it);
        let is_repeatable =
            matches!(&results[..], [(result, _)] if is_free(result)) && sources.iter().all(is_free);
        for (result, size) in results {
            self.size = size;
            self.keep(result.value);
        }
        if self.rng.random_bool(style.clobbering) {
            let share = pick(&mut self.rng, &[0.2, 0.5, 1.0]);
            let all = (style.file | style.outside).iter();
            let clobbers: RegSet = all.filter(|_| self.rng.random_bool(share)).collect();
            self.builder.clobber(inst, clobbers);
        } else if style.has_advice {
            let kind = if is_repeatable { Kind::Arithmetic } else { Kind::Texture };
            self.builder.describe(inst, kind, is_repeatable);
        }
    }

    /// Gives each phi the word in its position, or in another phi's: a swap or rotation.
    fn jump(&mut self, target: Block, positions: &[usize]) {
        let rotation = pick(&mut self.rng, &[0, 0, 1, positions.len() / 2]);
        let sources: Vec<_> = (0..positions.len())
            .map(|phi| {
                self.take_size_of(positions[phi]);
                let rotated = positions[(phi + rotation) % positions.len()];
                let own = Some(
                    self.row[if self.positions().contains(&rotated) {
                        rotated
                    } else {
                        positions[phi]
                    }],
                );
                let source = if self.rng.random_bool(0.8) { own } else { self.component() };
                self.value_from(source, 1)
            })
            .collect();
        self.builder.jump(target, sources);
    }

    fn branch(&mut self, targets: &[Block]) {
        if targets.is_empty() {
            for position in 0..self.row.len() {
                if self.rng.random_bool(0.9) {
                    self.take_size_of(position);
                    let value = self.value_from(Some(self.row[position]), 1);
                    self.builder.inst(&[Operand::new(value)], &[]);
                }
            }
        }
        let sources = self.sources(&mut Layout::new(self.style), 2);
        self.builder.branch(&sources, targets);
    }
}

/// Adds an instruction that only writes a value.
pub(super) fn define(builder: &mut ProblemBuilder, width: usize) -> Value {
    let value = builder.result(width);
    builder.inst(&[], &[Operand::new(value)]);
    value
}
