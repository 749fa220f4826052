//! Branches, loops and the preamble, in the shapes that Mesa gives them.

use rabench_backend::cfg::BlockId;
use rand::Rng;

use super::Generator;
use super::draft::{is_scalar, scalar};
use crate::ir3::{Kind, Opcode, Operand, Register};

impl Generator {
    /// Adds about `instructions`, nested up to `depth`.
    pub(super) fn region(&mut self, instructions: usize, depth: usize) {
        let end = self.draft.count() + instructions;
        while let left @ 1.. = end.saturating_sub(self.draft.count()) {
            if depth == 0 || left < 12 || !self.rng.random_ratio(1, 10) {
                self.statement();
                continue;
            }
            let size = self.rng.random_range(..left.min(120) * 2 / 3);
            match self.rng.random_ratio(1, 3) {
                true => self.repeat(size, depth - 1),
                false => self.choose(size, depth - 1),
            }
        }
    }

    /// Compares `value` into `p0.x`.
    pub(super) fn condition(&mut self, value: Operand) -> Operand {
        let predicate = Operand::new(Kind::Register(Register(Register::PREDICATES.start)), false);
        let bound = self.uniform(false);
        self.draft.define("cmps.s.lt", predicate, &[value, bound])
    }

    fn choose(&mut self, size: usize, depth: usize) {
        let value = self.whole();
        let (predicate, is_predicated) = (self.condition(value), size < 10);
        let (head, before) = (self.draft.current(), self.variables.clone());
        self.draft.push(if is_predicated { "predt" } else { "br" }, &[], &[predicate]);
        self.draft.block(head).diverges = true;
        self.is_predicated = is_predicated;
        let shared = self.shared.clone();
        let arms = [false, true].map(|is_second| {
            let first = self.draft.start(&[head], is_second && !is_predicated);
            self.region(size / 2, if is_predicated { 0 } else { depth });
            // A uniform loop gives these new names, which do not reach past the arm.
            self.shared.clone_from(&shared);
            (first, self.draft.current(), std::mem::replace(&mut self.variables, before.clone()))
        });
        self.is_predicated = false;
        let changed: Vec<_> =
            (0..before.len()).filter(|&it| arms[0].2[it] != arms[1].2[it]).collect();
        let given = arms.each_ref().map(|(_, last, variables)| {
            self.draft.resume(*last);
            self.leave(&Vec::from_iter(changed.iter().map(|&it| variables[it])))
        });
        if is_predicated {
            self.draft.resume(arms[0].1);
            self.draft.last().opcode = Opcode::Predf;
            self.draft.last().sources.push(predicate);
        }
        self.draft.start(&[arms[0].1, arms[1].1], !is_predicated);
        self.draft.connect_physically(arms[0].1, arms[1].0);
        self.variables.clone_from(&arms[0].2);
        for (position, &variable) in changed.iter().enumerate() {
            let sources = [given[0][position], given[1][position]];
            self.variables[variable] = self.draft.define("_meta:phi", before[variable], &sources);
        }
    }

    /// A loop whose condition differs on every round, so that it ends whatever the opcodes mean.
    fn repeat(&mut self, size: usize, depth: usize) {
        let outer = self.writable.clone();
        let most = if self.strained.is_some() { 12 } else { 6 };
        let share = (f64::from(most) / outer.len() as f64).min(0.8);
        let Some(&counted) = outer.iter().find(|&&it| is_scalar(&self.variables[it], false)) else {
            return self.statement();
        };
        self.writable.retain(|&variable| variable == counted || self.rng.random_bool(share));
        let carried = self.writable.clone();
        let is_uniform = !self.shared.is_empty() && self.rng.random();
        let state = |this: &Self| {
            let shared = this.shared.iter().take(if is_uniform { 2 } else { 0 }).copied();
            Vec::from_iter(carried.iter().map(|&it| this.variables[it]).chain(shared))
        };
        let (entering, preheader) = (self.leave(&state(self)), self.draft.current());
        let header = self.draft.start(&[preheader], false);
        for (position, &source) in entering.iter().enumerate() {
            let phi = self.draft.define("_meta:phi", source, &[source]);
            match carried.get(position) {
                Some(&variable) => self.variables[variable] = phi,
                None => self.shared[position - carried.len()] = phi,
            }
        }
        let (counter, outer_shared) = (self.variables[counted], self.shared.clone());
        let counter = if is_uniform { outer_shared[0] } else { counter };
        let next = self.draft.define("add.u", counter, &[counter, Operand::immediate(1)]);
        let (predicate, test) = (self.condition(next), self.draft.current());
        if !is_uniform {
            self.variables[counted] = next;
        }
        let leaving = self.variables.clone();
        self.draft.push("br", &[], &[predicate]);
        self.draft.block(test).diverges = !is_uniform;
        let exit = self.draft.start(&[test], false);
        self.leave(&[]);

        let body = self.draft.start(&[test], !is_uniform);
        self.writable.retain(|&variable| variable != counted);
        if !self.writable.is_empty() {
            self.region(size, depth);
        }
        let mut again = state(self);
        if is_uniform {
            // The second phi reads the first, so the order of their moves matters.
            again[carried.len()..].copy_from_slice(&[next, outer_shared[0]]);
        }
        let (again, latch) = (self.leave(&again), self.draft.current());
        self.draft.connect(latch, header);
        let phis = self.draft.block(header).instructions.iter_mut();
        phis.zip(again).for_each(|(phi, source)| phi.sources.push(source));
        let after = self.draft.start(&[exit], !is_uniform);
        if !is_uniform {
            self.draft.connect_physically(exit, body);
            self.draft.connect_physically(latch, after);
        }
        (self.variables, self.writable, self.shared) = (leaving, outer, outer_shared);
    }

    /// Ends the block with a parallel copy of `values` and a jump. Gives the copies.
    fn leave(&mut self, values: &[Operand]) -> Vec<Operand> {
        let mut copies = Vec::new();
        if !values.is_empty() {
            copies.extend(&self.draft.push("_meta:parallel_copy", values, values).results);
        }
        self.draft.push("jump", &[], &[]);
        copies
    }

    /// Stores the first words of the constant file, which the rest of the program then reads.
    pub(super) fn preamble(&mut self) {
        self.draft.push("shps", &[], &[]);
        let elect = self.draft.start(&[BlockId::ENTRY], false);
        self.draft.push("getone", &[], &[]);
        self.draft.block(elect).diverges = true;
        let body = self.draft.start(&[elect], false);
        let constant = |word| Operand::new(Kind::Constant(word), false);
        let value = self.draft.define("rcp", scalar(false), &[constant(40)]);
        let store = self.draft.push("stc", &[], &[Operand::immediate(0), value]).serial;
        let stored = self.draft.define("mov.u32u32", value, &[constant(0)]);
        self.draft.last().after.push(store);
        let vector = self.draft.collect(&[stored, constant(0), constant(41)]);
        self.draft.push("stc", &[], &[Operand::immediate(1), vector]);
        self.draft.push("shpe", &[], &[]);
        let mut pass = |predecessors: &[BlockId], reconverges| {
            let block = self.draft.start(predecessors, reconverges);
            self.draft.push("jump", &[], &[]);
            block
        };
        let others = pass(&[elect], true);
        let (done, skipped) = (pass(&[body, others], true), pass(&[BlockId::ENTRY], false));
        self.draft.connect_physically(body, others);
        self.draft.start(&[done, skipped], false);
    }
}
