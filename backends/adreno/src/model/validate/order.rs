//! Checks that a block means what its input does.
//!
//! Both are run on names instead of values. Each instruction must read the same names and come
//! after the same number of effects, and the registers must end up with the same names.

use rabench_allocators::Reg;
use rabench_mali_ir::backend::linear::Line;
use rabench_mali_ir::ir::{self, Operand, Registers};
use rabench_mali_ir::passes::Motion;
use smallvec::SmallVec;

use super::{Rule, require};
use crate::model::{Note, isa};
use crate::rules::REGISTERS;

type Instruction = ir::Instruction<Registers>;

/// The instruction that wrote a value, unless it came into the block, and where it was put.
type Name = (Option<u32>, Reg);

/// What an instruction finds when it runs.
struct Seen {
    sources: SmallVec<[Name; 4]>,
    /// How many effects came before, if that matters to it.
    effects: Option<usize>,
}

struct Run {
    names: [Name; isa::ALL_REGISTERS],
    effects: usize,
}

impl Run {
    fn new() -> Self {
        Self { names: std::array::from_fn(|index| (None, Reg(index as u8))), effects: 0 }
    }

    fn step(&mut self, inst: &Instruction, origin: u32) -> Seen {
        let read = (0..inst.sources.len()).flat_map(|index| inst.source_registers(index).iter());
        let sources = read.map(|reg| self.names[reg.index()]).collect();
        let motion = Motion::of(inst);
        let effects = matches!(motion, Motion::Reads | Motion::Writes).then_some(self.effects);
        self.effects += usize::from(motion == Motion::Writes);
        for reg in inst.registers_written().iter() {
            self.names[reg.index()] = (Some(origin), reg);
        }
        Seen { sources, effects }
    }

    /// Runs an instruction that is not in the input. Only a write of a0 may be added.
    fn write_address(&mut self, inst: &Instruction) -> Result<(), Rule> {
        let from = inst.variables_read().next().ok_or(Rule::EachOnce)?;
        let copy = Instruction::mov(Registers::one(isa::ADDRESS), from.into());
        require(*inst == copy, Rule::EachOnce)?;
        require(from.base < isa::ADDRESS, Rule::RegisterFile)?;
        self.names[isa::ADDRESS.index()] = self.names[from.base.index()];
        Ok(())
    }
}

/// An error has the place of the line to blame, if there is one.
pub(super) fn check(
    lines: &[Line<Note>],
    input: &[Instruction],
) -> Result<(), (Option<usize>, Rule)> {
    let whole = |rule| (None, rule);
    let touched = input.iter().map(|inst| inst.registers_read() | inst.registers_written());
    let highest = touched.filter_map(|registers| registers.last()).max();
    require(highest < Some(isa::ADDRESS), Rule::RegisterFile).map_err(whole)?;

    let (mut expected, mut found) = (Run::new(), Run::new());
    let mut unmet: Vec<_> = (0..).zip(input).map(|(at, it)| Some(expected.step(it, at))).collect();
    let mut check_line = |place: usize, Line { inst, note }: &Line<Note>| {
        let Some(origin) = note.origin else { return found.write_address(inst) };
        let wanted = unmet.get_mut(origin as usize).and_then(Option::take).ok_or(Rule::EachOnce)?;
        let mut original = input[origin as usize].clone();
        if let Some(offset) = isa::computed_index(inst) {
            require(offset.base == isa::ADDRESS, Rule::Address)?;
        }
        if isa::computed_index(&original).is_some() {
            original.sources[0].operand = Operand::Variable(Registers::one(isa::ADDRESS));
        }
        require(*inst == original, Rule::EachOnce)?;
        let seen = found.step(inst, origin);
        require(seen.sources == wanted.sources, Rule::RegisterOrder)?;
        require(seen.effects == wanted.effects, Rule::MemoryOrder)?;
        require(!inst.opcode.is_branch() || place + 1 == lines.len(), Rule::BranchLast)
    };
    for (place, line) in lines.iter().enumerate() {
        check_line(place, line).map_err(|rule| (Some(place), rule))?;
    }
    require(unmet.iter().all(Option::is_none), Rule::EachOnce).map_err(whole)?;
    let general = ..REGISTERS;
    require(found.names[general] == expected.names[general], Rule::RegisterOrder).map_err(whole)
}
