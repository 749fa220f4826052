//! Registers, tiers and operands: the plain data that C both writes and reads.

use rabench_allocators::{Operand, Problem, Reg, RegSet, Value};

use crate::error::{Outcome, require};

/// A set of registers. Register n is bit n % 64 of `bits[n / 64]`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct rabench_registers {
    pub bits: [u64; 4],
}

impl From<rabench_registers> for RegSet {
    fn from(set: rabench_registers) -> Self {
        let has = |reg: &Reg| set.bits[reg.index() / 64] >> (reg.0 % 64) & 1 == 1;
        (0..=u8::MAX).map(Reg).filter(has).collect()
    }
}

impl From<RegSet> for rabench_registers {
    fn from(set: RegSet) -> Self {
        let mut bits = [0; 4];
        set.iter().for_each(|reg| bits[reg.index() / 64] |= 1 << (reg.0 % 64));
        Self { bits }
    }
}

/// A level of occupancy.
#[repr(C)]
pub struct rabench_tier {
    /// The registers that it leaves to a thread.
    pub allowed: rabench_registers,
    /// How many threads it keeps in flight. This is advice: 0 in every tier gives none.
    pub threads: u32,
    pub may_spill: bool,
}

/// The operand starts at register `fixed`.
pub const RABENCH_FIXED: u8 = 1;
/// The result starts where its instruction's source number `tied` does.
pub const RABENCH_TIED: u8 = 2;

/// A source or result. With all else zero, `value` is a source without constraints.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct rabench_operand {
    pub value: u32,
    /// How many words the value has. A source can leave it 0.
    pub width: u8,
    /// Its first register is a multiple of this: 1, 2, 4, 8 or 16. 0 means 1.
    pub align: u8,
    /// RABENCH_FIXED, RABENCH_TIED, both or neither.
    pub flags: u8,
    pub fixed: u8,
    pub tied: u8,
}

impl rabench_operand {
    /// `value` under these constraints.
    #[inline]
    pub(crate) fn constrain(&self, value: Value) -> Outcome<Operand> {
        let unknown = self.flags & !(RABENCH_FIXED | RABENCH_TIED);
        require!(unknown == 0, "{value} has the unknown flags {unknown:#x}");
        let mut operand = Operand::new(value).aligned_to(self.align.max(1));
        operand.fixed = (self.flags & RABENCH_FIXED != 0).then_some(Reg(self.fixed));
        operand.tied = (self.flags & RABENCH_TIED != 0).then_some(self.tied);
        Ok(operand)
    }

    pub(crate) fn of(problem: &Problem, operand: Operand) -> Self {
        Self {
            value: operand.value.index() as u32,
            width: problem.width(operand.value) as u8,
            align: operand.align,
            flags: operand.fixed.map_or(0, |_| RABENCH_FIXED)
                | operand.tied.map_or(0, |_| RABENCH_TIED),
            fixed: operand.fixed.map_or(0, |reg| reg.0),
            tied: operand.tied.unwrap_or(0),
        }
    }
}
