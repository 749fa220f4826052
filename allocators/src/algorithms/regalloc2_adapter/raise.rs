//! Reads regalloc2's output back as registers and edits.
//!
//! regalloc2 cannot rematerialise. So constants are followed through its moves: a store of one is
//! dropped, and a load from that slot makes the constant again.

use regalloc2 as ra;
use regalloc2::{OperandKind, Output, ProgPoint};

use super::file::ManagedRegisters;
use super::function::{Binding, Lowered, Temporary, UnmanagedCopy};
use crate::shared::edits::Location;
use crate::{Edit, Inst, Reg, Slot, Word};

pub(super) fn registers(lowered: &Lowered, file: &ManagedRegisters, output: &Output) -> Vec<Reg> {
    let register = |binding: &Binding| match *binding {
        Binding::Register(reg) => reg,
        Binding::Operand(number) => register(file, output.allocs[number as usize]),
    };
    lowered.bindings.iter().map(register).collect()
}

pub(super) fn edits(
    lowered: &Lowered,
    file: &ManagedRegisters,
    output: &Output,
) -> Vec<(Inst, Edit)> {
    let constants = vec![None; Reg::LIMIT + output.num_spillslots];
    let mut writer = EditWriter { edits: Vec::new(), before: Inst::new(0), constants };
    let place = |operand: usize| location(file, output.allocs[operand]);
    let mut moves = output.edits.iter().peekable();
    let mut copy_at = |point: ProgPoint, writer: &mut EditWriter| {
        while let Some(&(_, ra::Edit::Move { from, to })) = moves.next_if(|edit| edit.0 == point) {
            writer.copy(location(file, from), location(file, to));
        }
    };
    for (index, mach_inst) in lowered.mach_insts.iter().enumerate() {
        writer.before = mach_inst.inst;
        copy_at(ProgPoint::before(ra::Inst::new(index)), &mut writer);
        for &copy in lowered.unmanaged_copies.get(index) {
            match copy {
                UnmanagedCopy::Out { operand, to } => writer.copy(place(operand), to.into()),
                UnmanagedCopy::Constant { word, to } => writer.push(Edit::Remat { word, to }),
                UnmanagedCopy::In { .. } => {}
            }
        }
        writer.before = Inst::new(mach_inst.inst.index() + usize::from(!mach_inst.is_added));
        for (operand, number) in
            lowered.operands.get(index).iter().zip(lowered.operands.range(index))
        {
            if operand.kind() == OperandKind::Use {
                continue;
            }
            let temporary = lowered.temporary(operand.vreg());
            if let Some(Temporary::Local(word) | Temporary::PhiSource(word)) = temporary {
                writer.push(Edit::Remat { word, to: register(file, output.allocs[number]) });
            }
            *writer.constant(place(number)) = match temporary {
                Some(Temporary::Local(word)) => Some(word),
                _ => None,
            };
        }
        for &copy in lowered.unmanaged_copies.get(index) {
            if let UnmanagedCopy::In { from, operand } = copy {
                *writer.constant(from.into()) = None;
                writer.copy(from.into(), place(operand));
            }
        }
        copy_at(ProgPoint::after(ra::Inst::new(index)), &mut writer);
        // What is known of a place holds only on the way through one block.
        if mach_inst.successors.is_some() {
            writer.constants.fill(None);
        }
    }
    debug_assert!(moves.next().is_none(), "regalloc2 lists its moves in program order");
    // Back into the problem's order of blocks. The sort is stable.
    writer.edits.sort_by_key(|&(inst, _)| inst);
    writer.edits
}

fn register(file: &ManagedRegisters, allocation: ra::Allocation) -> Reg {
    file.reg(allocation.as_reg().expect("regalloc2 meets a demand for a register"))
}

fn location(file: &ManagedRegisters, allocation: ra::Allocation) -> Location {
    match allocation.as_stack() {
        Some(slot) => Slot(slot.index() as u32).into(),
        None => register(file, allocation).into(),
    }
}

struct EditWriter {
    edits: Vec<(Inst, Edit)>,
    before: Inst,
    /// By register, then by slot: the constant that regalloc2 takes to be there.
    constants: Vec<Option<Word>>,
}

impl EditWriter {
    fn constant(&mut self, location: Location) -> &mut Option<Word> {
        &mut self.constants[match location {
            Location::Register(reg) => reg.index(),
            Location::Slot(slot) => Reg::LIMIT + slot.index(),
        }]
    }

    fn push(&mut self, edit: Edit) {
        self.edits.push((self.before, edit));
    }

    fn copy(&mut self, from: Location, to: Location) {
        use Location::{Register, Slot};
        let constant = *self.constant(from);
        *self.constant(to) = constant;
        match (from, to, constant) {
            (Register(from), Register(to), _) => self.push(Edit::Move { from, to }),
            (Slot(_), Register(to), Some(word)) => self.push(Edit::Remat { word, to }),
            (_, Slot(_), Some(_)) => {}
            (Register(from), Slot(to), None) => self.push(Edit::Spill { from, to, words: 1 }),
            (Slot(from), Register(to), None) => self.push(Edit::Fill { from, to, words: 1 }),
            (Slot(_), Slot(_), None) => unreachable!("regalloc2 moves no slot to a slot"),
        }
    }
}
