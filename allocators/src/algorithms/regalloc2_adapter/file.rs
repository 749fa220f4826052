//! The registers of a tier that regalloc2 manages, and its names for them.

use regalloc2::{MachineEnv, PReg, PRegSet, RegClass};

use crate::contract::allocator::FixedRegisters;
use crate::{Problem, Reg, RegSet};

/// Not `Int`, whose last register doubles as regalloc2's invalid one.
pub(super) const CLASS: RegClass = RegClass::Float;

const CAPACITY: usize = PReg::MAX + 1;

/// Of a larger tier, so many registers are managed because something is fixed to them. The others
/// are the lowest, which leaves long runs for vectors.
const FIXED_SHARE: usize = CAPACITY / 4;

pub(super) struct ManagedRegisters {
    pub allowed: RegSet,
    /// At most 64 of the allowed registers. No word stays in any other between instructions.
    pub managed: RegSet,
    /// The registers of preloads and fixed operands.
    pub fixed: RegSet,
    /// The registers that edits may write.
    pub editable: RegSet,
    numbers: [u8; Reg::LIMIT],
    registers: [Reg; CAPACITY],
}

impl ManagedRegisters {
    pub fn new(problem: &Problem, allowed: RegSet) -> Self {
        let named = FixedRegisters::new(problem);
        let (fixed, editable) = (named.all(), allowed | named.sources);
        let favoured: RegSet = (fixed & allowed).iter().take(FIXED_SHARE).collect();
        let managed: RegSet =
            favoured.iter().chain((allowed - favoured).iter()).take(CAPACITY).collect();
        let (mut numbers, mut registers) = ([0; Reg::LIMIT], [Reg(0); CAPACITY]);
        for (reg, number) in managed.iter().zip(0..) {
            numbers[reg.index()] = number;
            registers[usize::from(number)] = reg;
        }
        Self { allowed, managed, fixed, editable, numbers, registers }
    }

    /// regalloc2's name for a register, if it manages it.
    pub fn preg(&self, reg: Reg) -> Option<PReg> {
        self.managed.contains(reg).then(|| PReg::new(self.numbers[reg.index()].into(), CLASS))
    }

    pub fn pregs(&self, registers: RegSet) -> PRegSet {
        registers.iter().filter_map(|reg| self.preg(reg)).collect()
    }

    pub fn reg(&self, preg: PReg) -> Reg {
        self.registers[preg.hw_enc()]
    }

    /// A machine that tries the `pinned` registers last, so that scalars keep out of the windows.
    pub fn machine(&self, pinned: RegSet) -> MachineEnv {
        let by_class = |registers| {
            let mut sets = [PRegSet::empty(); 3];
            sets[CLASS as usize] = self.pregs(registers);
            sets
        };
        MachineEnv {
            preferred_regs_by_class: by_class(self.managed - pinned),
            non_preferred_regs_by_class: by_class(self.managed & pinned),
            scratch_by_class: [None; 3],
            fixed_stack_slots: Vec::new(),
        }
    }
}
