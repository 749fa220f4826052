//! What an instruction asks of its tuple and clause, worked out once so that trying it in a slot
//! takes a few operations on masks.

use rabench_allocators::Reg;
use rabench_mali_ir::ir::{Instruction, Operand, Registers, Stage};

use super::Constant;
use super::constants::Fetch;
use crate::bifrost::isa;

/// A set of registers: bit n stands for rn.
pub(super) type Mask = u64;

/// The members of `mask`, lowest first.
pub(super) fn members(mut mask: u128) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}

/// Half of a tuple.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Fma,
    Add,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Demands {
    /// By [`Unit`]: what it reads besides registers there, or `None` if it cannot go there.
    pub fetch: [Option<Fetch>; 2],
    /// Of the instructions that fit a slot, one with the lowest is chosen.
    pub cost: i8,
    pub fills_tuple: bool,
    pub is_message: bool,
    pub is_fence: bool,
    pub clause_last: bool,
    pub flushes_to_zero: bool,

    /// The sources that are not staged.
    pub reads: Mask,
    /// The first of those in the order of sources.
    pub first_read: Option<Reg>,
    pub staging_reads: Mask,
    /// The sources that cannot be the result of the FMA slot beside it.
    pub not_from_fma: Mask,
    /// The sources that cannot be results of the tuple before.
    pub not_from_previous: Mask,

    /// The results that are not staged.
    pub results: Mask,
    pub staging_results: Mask,
    /// The results that take a write port whether or not they are live.
    pub always_written: Mask,
    /// Mesa budgets ports by the first result alone: only that is expected on a passthrough, and
    /// while it is live a second result is charged a port, even a dead or staged one.
    pub first_result: Mask,
    pub has_second_result: bool,
    pub clobbers: Mask,
}

impl Demands {
    /// The demands of `inst`, or why not even an empty clause meets them.
    pub(super) fn of(inst: &Instruction<Registers>, stage: Stage) -> Result<Self, &'static str> {
        let (fits_fma, fits_add) = (isa::fits_fma(inst), isa::fits_add(inst));
        let (is_message, clause_last) = (isa::is_message(inst.opcode), inst.info().clause_last);
        let mut demands = Demands {
            fetch: [
                fits_fma.then(|| fetch(inst, isa::has_free_zero(inst.opcode))).flatten(),
                fits_add.then(|| fetch(inst, false)).flatten(),
            ],
            // What is hardest to place goes first.
            cost: i8::from(fits_fma && fits_add) - i8::from(is_message) - 2 * i8::from(clause_last),
            fills_tuple: isa::fills_tuple(inst),
            is_message,
            is_fence: isa::is_fence(inst.opcode),
            clause_last,
            flushes_to_zero: isa::flushes_to_zero(inst),
            clobbers: span(Reg(0), isa::clobbered_registers(inst.opcode, stage))?,
            ..Demands::default()
        };
        if !fits_fma && !fits_add {
            return Err("neither slot can hold it");
        }
        if demands.fetch == [None; 2] {
            return Err("a tuple reads one uniform slot or two constants");
        }
        demands.note_sources(inst)?;
        demands.note_results(inst)?;
        Ok(demands)
    }

    /// The demands of a move of `reg` to itself.
    pub(super) fn relay(reg: Reg) -> Self {
        let mask = 1 << reg.0;
        let fetch = [None, Some(Fetch::Nothing)];
        Demands {
            fetch,
            reads: mask,
            first_read: Some(reg),
            results: mask,
            first_result: mask,
            ..Demands::default()
        }
    }

    fn note_sources(&mut self, inst: &Instruction<Registers>) -> Result<(), &'static str> {
        for (index, source) in inst.sources.iter().enumerate() {
            let staged = inst.is_staging_source(index);
            let base = match source.operand {
                Operand::Variable(Registers { base, .. }) => base,
                Operand::Null | Operand::DontCare => continue,
                _ if staged => return Err("a staging source must be in registers"),
                _ => continue,
            };
            let mask = span(base, inst.source_width(index))?;
            if staged {
                self.staging_reads |= mask;
            } else {
                self.reads |= mask;
                self.first_read.get_or_insert(base);
            }
            if !isa::takes_fma_result(inst, index) {
                self.not_from_fma |= mask;
            }
            if !isa::takes_previous_result(inst.opcode, index) {
                self.not_from_previous |= mask;
            }
        }
        if self.reads.count_ones() as usize > isa::READ_PORTS + 1 {
            return Err("it reads more than four registers");
        }
        Ok(())
    }

    fn note_results(&mut self, inst: &Instruction<Registers>) -> Result<(), &'static str> {
        for (index, result) in inst.results.iter().enumerate() {
            let mask = span(result.base, inst.result_width(index))?;
            if isa::is_staging_result(inst.opcode, index) {
                self.staging_results |= mask;
            } else {
                self.results |= mask;
            }
            if isa::always_writes(inst.opcode) {
                self.always_written |= mask;
            }
        }
        self.first_result = inst.results.first().map_or(0, |result| 1 << result.base.0);
        self.has_second_result = inst.results.len() > 1;
        Ok(())
    }

    pub(super) fn all_reads(&self) -> Mask {
        self.reads | self.staging_reads
    }

    /// Every register that it changes.
    pub(super) fn all_writes(&self) -> Mask {
        self.results | self.staging_results | self.clobbers
    }

    /// What is live before it, if `live` is after it.
    pub(super) fn live_before(&self, live: Mask) -> Mask {
        live & !(self.results | self.staging_results) | self.all_reads()
    }

    /// How many write ports are set aside for it, if it writes back whichever it has of `needed`.
    pub(super) fn write_ports(&self, needed: Mask) -> usize {
        let ports = if self.has_second_result && self.first_result & needed != 0 {
            1 + (self.first_result & self.results).count_ones()
        } else {
            self.write_back(needed).count_ones()
        };
        ports as usize
    }

    /// What it writes to the register file through a port, if `needed` must get there.
    pub(super) fn write_back(&self, needed: Mask) -> Mask {
        self.results & needed | self.always_written
    }

    /// Whether it has more results than a clause's last tuple can write.
    pub(super) fn cannot_be_last(&self) -> bool {
        self.results.count_ones() > 1
    }
}

fn span(base: Reg, count: usize) -> Result<Mask, &'static str> {
    if base.index() >= isa::REGISTERS || base.index() + count > isa::REGISTERS {
        return Err("an operand lies outside r0 to r63");
    }
    Ok((((1u128 << count) - 1) << base.0) as Mask)
}

/// The one read that serves all of the uniforms and constants of `inst`, if there is one.
fn fetch(inst: &Instruction<Registers>, zero_is_free: bool) -> Option<Fetch> {
    let is_offset = |index: usize| inst.target.is_some() && index + 1 == inst.sources.len();
    inst.sources.iter().enumerate().try_fold(Fetch::Nothing, |so_far, (index, source)| {
        so_far.merge(match source.operand {
            Operand::Constant(_) if is_offset(index) => Fetch::One(Constant::BranchOffset),
            Operand::Constant(0) if zero_is_free => Fetch::Nothing,
            operand => Fetch::of(operand),
        })
    })
}
