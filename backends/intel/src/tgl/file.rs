//! The register file as allocators are offered it.

use rabench_allocators::{Reg, RegSet, Tier};

use crate::brw::{FIRST_EOT_REGISTER, REGISTERS};

/// The registers from which a thread's last message can be sent.
pub(super) fn end_of_thread() -> RegSet {
    RegSet::range(FIRST_EOT_REGISTER..REGISTERS)
}

#[derive(Clone, Copy)]
pub(super) struct RegisterFile {
    allowed: RegSet,
    /// Where a program that spills keeps the header of its messages. The payload can leave none.
    pub header: Option<Reg>,
}

impl RegisterFile {
    /// A file of `budget` registers. A smaller one loses its middle, since threads start at the
    /// bottom and end at the top.
    pub fn new(budget: usize, payload: RegSet) -> Self {
        let low = RegSet::range(0..budget - end_of_thread().len());
        let header = (low - payload).last().or((end_of_thread() - payload).first());
        Self { allowed: low | end_of_thread(), header }
    }

    /// Fewer registers gain no threads. There are two tiers only because spilling costs the header.
    pub fn tiers(&self) -> Vec<Tier> {
        let spilling = self.header.map(|header| Tier {
            allowed: self.allowed - RegSet::span(header, 1),
            may_spill: true,
        });
        [Tier { allowed: self.allowed, may_spill: false }].into_iter().chain(spilling).collect()
    }
}
