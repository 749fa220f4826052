//! Writes a checked allocation into the program.
//!
//! The result is what Mesa has once it has lowered its copies: every operand has its registers, the
//! inputs are the only meta instructions left, and each edit is a `mov`, `swz`, `stp` or `ldp`.

use std::collections::HashMap;

use rabench_allocators::{Allocation, Edit, Reg, Size, Slot};
use rabench_backend::listing::Site;

use super::{Posed, groups};
use crate::ir3::{Element, Instruction, Kind, Opcode, Operand, PRIVATE_REACH};
use crate::ir3::{Program, Register, Serial};

/// `wrote` is told what each instruction stands for.
pub fn apply(
    posed: &Posed,
    allocation: &Allocation,
    mut wrote: impl FnMut(Serial, Site),
) -> Result<Program, String> {
    let Posed { problem, skeleton, .. } = posed;
    // The tier that spills leaves out the register after its last.
    let base = Register(problem.tiers()[allocation.tier].allowed.len() as u16);
    let mut writer = Writer { posed, base, fresh: skeleton.fresh_serials(), code: Vec::new() };
    let (mut registers, mut inputs) = (allocation.registers.iter().copied(), HashMap::new());
    let mut edits = allocation.edits.iter().enumerate().peekable();
    let mut needs_base = allocation
        .edits
        .iter()
        .any(|(_, edit)| matches!(edit, Edit::Spill { .. } | Edit::Fill { .. }));
    let mut blocks = Vec::new();
    for (block, id) in skeleton.blocks.iter().zip(problem.blocks()) {
        for (group, place) in groups(block).zip(problem.insts(id)) {
            let is_input = group[0].opcode.is_input();
            if !is_input && std::mem::take(&mut needs_base) {
                writer.set_base(0);
            }
            while let Some((position, &(_, edit))) = edits.next_if(|(_, it)| it.0 == place) {
                let first = writer.code.len();
                writer.edit(edit, allocation.edit_size(position) == Size::Half, id.index())?;
                writer.code[first..].iter().for_each(|it| wrote(it.serial, Site::Edit(position)));
            }
            for mut inst in group.iter().cloned() {
                for operand in inst.operands_mut() {
                    let Some(name) = operand.name() else { continue };
                    let mut next = || registers.next().expect("the checker has counted them");
                    // A prefetch reads an input, which is no operand of the Problem there.
                    let reg =
                        if is_input { *inputs.entry(name).or_insert_with(next) } else { next() };
                    place_operand(operand, reg)?;
                }
                wrote(inst.serial, Site::Inst(place));
                writer.code.push(inst);
            }
        }
        blocks.push(block.with(std::mem::take(&mut writer.code)));
    }
    debug_assert!(registers.next().is_none() && edits.next().is_none());
    Ok(Program { blocks, ..*skeleton })
}

fn place_operand(operand: &mut Operand, reg: Reg) -> Result<(), String> {
    let base = Register(reg.0.into());
    operand.kind = match operand.element() {
        Some(Element { is_indexed: true, offset, size }) => Kind::Indexed { base, offset, size },
        _ => Kind::Register(base),
    };
    // The checker lets a source's undefined words lie anywhere.
    match base.plus(operand.width() - 1).is_general() {
        true => Ok(()),
        false => Err(format!("`{operand}` runs past the last register")),
    }
}

struct Writer<'a, F> {
    posed: &'a Posed,
    /// What spills and fills are addressed from. It is zero between them.
    base: Register,
    fresh: F,
    code: Vec<Instruction>,
}

impl<F: FnMut() -> Serial> Writer<'_, F> {
    fn edit(&mut self, edit: Edit, is_half: bool, block: usize) -> Result<(), String> {
        let at = |reg: Reg| Operand::new(Kind::Register(Register(reg.0.into())), is_half);
        let serial = (self.fresh)();
        match edit {
            Edit::Move { from, to } if from == to => {}
            Edit::Move { from, to } => self.push(Instruction::copy(serial, at(to), at(from))),
            Edit::Swap(a, b) => {
                let (suffix, [a, b]) = (Instruction::copy_suffix(is_half), [a, b].map(at));
                let swap = Instruction::new(Opcode::Swz, suffix, serial, [a, b], [b, a]);
                self.push(Instruction { repeat: 1, ..swap });
            }
            Edit::Remat { word, to } => {
                let source = self.posed.constants[&word];
                if !self.posed.stored.is_constant(&source, block) {
                    return Err(format!("`{source}` is loaded before the preamble has stored it"));
                }
                self.push(Instruction::copy(serial, at(to), source));
            }
            Edit::Spill { from, to, words } => {
                self.access(Opcode::Stp, serial, at(from).widened(words.into()), to);
            }
            Edit::Fill { from, to, words } => {
                self.access(Opcode::Ldp, serial, at(to).widened(words.into()), from);
            }
        }
        Ok(())
    }

    fn access(&mut self, opcode: Opcode, serial: Serial, data: Operand, slot: Slot) {
        let (words, bytes) = (data.width() as u32, data.component_bytes());
        let mut offset = slot.0 * bytes;
        let is_far = offset + words * bytes >= PRIVATE_REACH;
        if is_far {
            self.set_base(std::mem::take(&mut offset));
        }
        let (base, count) =
            (Operand::new(Kind::Register(self.base), false), Operand::immediate(words));
        self.push(match opcode {
            Opcode::Stp => Instruction {
                offset,
                ..Instruction::new(opcode, "", serial, [], [base, data, count])
            },
            _ => Instruction::new(
                opcode,
                "",
                serial,
                [data],
                [base, Operand::immediate(offset), count],
            ),
        });
        if is_far {
            self.set_base(0);
        }
    }

    fn set_base(&mut self, bytes: u32) {
        let (serial, base) = ((self.fresh)(), Operand::new(Kind::Register(self.base), false));
        self.push(Instruction::copy(serial, base, Operand::immediate(bytes)));
    }

    fn push(&mut self, inst: Instruction) {
        self.code.push(Instruction { is_edit: true, ..inst });
    }
}
