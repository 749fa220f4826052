//! The figures that Mesa's shader-db line gives for a Bifrost program.

use rabench_mali_ir::ir::{Instruction, Message, Modifier, Registers};

use super::{Clause, Schedule, ScheduledBlock, Slot};
use crate::bifrost::isa;
use crate::common;

/// The quadwords that the prefetcher may read from the start of the last clause on.
const PREFETCH_QUADWORDS: usize = 8;

/// The size of a schedule, and the cycles for which one thread keeps each unit busy.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Statistics {
    /// Filled slots.
    pub inst: usize,
    /// Tuples, empty ones included.
    pub tuples: usize,
    /// Clauses.
    pub clauses: usize,
    /// The cycles of the busiest unit.
    pub cycles: f64,
    /// Tuples that are more than a lone message, at 24 a cycle.
    pub arith: f64,
    /// Texture messages, at 2 a cycle.
    pub texture: f64,
    /// Interpolated 16-bit components, at 16 a cycle.
    pub vary: f64,
    /// Attribute, load, store and atomic messages, at 1 a cycle.
    pub ldst: f64,
    /// The size of the binary, padding included, in units of 16 bytes.
    pub quadwords: usize,
}

impl Clause {
    /// Its encoded size, in units of 16 bytes.
    pub fn quadwords(&self) -> usize {
        // In half quadwords: a header and 78 bits a tuple leave room for a constant in some sizes.
        const HALVES: [usize; isa::CLAUSE_TUPLES + 1] = [0, 2, 4, 5, 6, 7, 9, 10, 11];
        (HALVES[self.tuples.len()] + self.constants.len()).div_ceil(2)
    }
}

impl Schedule {
    /// Counts it as Mesa 22.3 would.
    pub fn statistics(&self) -> Statistics {
        let mut totals = Statistics::default();
        for block in &self.blocks {
            block.clauses.iter().for_each(|clause| totals.count_clause(block, clause));
        }
        let last_clause = self.clauses().next_back().map(Clause::quadwords);
        totals.quadwords += last_clause.map_or(0, |size| PREFETCH_QUADWORDS.saturating_sub(size));
        // Mesa divides in single precision, which shows in the six decimals that it prints.
        let per_cycle = |work: f64, rate: f32| f64::from(work as f32 / rate);
        totals.arith = per_cycle(totals.arith, 24.0);
        totals.texture = per_cycle(totals.texture, 2.0);
        totals.vary = per_cycle(totals.vary, 16.0);
        totals.cycles = totals.arith.max(totals.texture).max(totals.vary).max(totals.ldst);
        totals
    }
}

impl Statistics {
    /// Adds `clause`, counting each unit's work and not yet its cycles.
    fn count_clause(&mut self, block: &ScheduledBlock, clause: &Clause) {
        self.clauses += 1;
        self.tuples += clause.tuples.len();
        self.quadwords += clause.quadwords();
        let message = block.message(clause);
        for tuple in &clause.tuples {
            self.inst +=
                usize::from(tuple.fma != Slot::Empty) + usize::from(tuple.add != Slot::Empty);
            // Mesa asks if the ADD slot holds the message, and finds that no instruction is none.
            let add_is_message = match block.instruction(tuple.add) {
                Some(inst) => isa::is_message(inst.opcode),
                None => message.is_none(),
            };
            self.arith += f64::from(tuple.fma != Slot::Empty || !add_is_message);
        }
        message.into_iter().for_each(|inst| self.count_message(inst));
    }

    fn count_message(&mut self, inst: &Instruction<Registers>) {
        match inst.info().message {
            // The fragment's depth comes from the depth unit, not the interpolator.
            Some(Message::Varying) if inst.modifiers.contains(Modifier::FragZ) => {}
            Some(Message::Varying) => self.vary += common::interpolated_halves(inst) as f64,
            Some(Message::VaryingTexture) => {
                // Two 32-bit coordinates.
                self.vary += 4.0;
                self.texture += 1.0;
            }
            Some(Message::Texture) => self.texture += 1.0,
            Some(Message::Attribute | Message::Load | Message::Store | Message::Atomic) => {
                self.ldst += 1.0;
            }
            _ => {}
        }
    }
}
