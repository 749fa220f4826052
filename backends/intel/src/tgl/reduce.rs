//! The edits that shrink a program.
//!
//! Registers need no definition in this IR, so any instruction can go: what it wrote is undefined.

use std::collections::HashMap;

use rabench_backend::reduce::{Reducible, Sites, Size, Step};

use crate::brw::{self, Form, Inst, Op, Operand, Place, Program};

impl Reducible for Program {
    const STEPS: &[Step<Self>] = &[
        remove_constructs,
        remove_instructions,
        unwrap_constructs,
        replace_sources,
        remove_modifiers,
    ];

    fn size(&self) -> Size {
        let modifiers = |inst: &Inst| {
            let signs = inst.srcs.iter().filter(|src| src.negate || src.abs).count();
            signs + usize::from(inst.saturate) + usize::from(inst.predicate.is_some())
        };
        Size {
            parts: self.instruction_count() + self.blocks.len(),
            traffic: self.insts().flat_map(Inst::operands).map(|it| it.registers().len()).sum(),
            details: self.insts().map(modifiers).sum(),
        }
    }

    fn instruction_count(&self) -> usize {
        self.insts().count()
    }

    fn admit(mut self, parent: &Self) -> Option<Self> {
        renumber(&mut self);
        // Only a program that is well nested can be printed.
        let insts = self.insts().cloned().collect();
        let listing = Self::new(self.stage, self.width, insts, self.sizes).ok()?.to_string();
        brw::read(&listing, Form::Virtual).ok().filter(|read| read.width == parent.width)
    }
}

/// Numbers the virtual registers in the order of their first mention.
fn renumber(program: &mut Program) {
    let (mut numbers, mut sizes) = (HashMap::new(), Vec::new());
    let insts = program.blocks.iter_mut().flat_map(|block| &mut block.insts);
    for operand in insts.flat_map(Inst::operands_mut) {
        if let Place::Virtual(number) = &mut operand.place {
            *number = *numbers.entry(*number).or_insert_with(|| {
                sizes.push(program.sizes[*number as usize]);
                sizes.len() as u32 - 1
            });
        }
    }
    program.sizes = sizes;
}

fn retain(program: &mut Program, mut keeps: impl FnMut(&Inst) -> bool) {
    program.blocks.iter_mut().for_each(|block| block.insts.retain(&mut keeps));
}

/// Removes a branch or loop with all that is in it.
fn remove_constructs(program: &mut Program, sites: &mut Sites) {
    let mut open: Vec<bool> = Vec::new();
    retain(program, |inst| {
        if matches!(inst.op, Op::If | Op::Do) {
            open.push(sites.take() || open.last() == Some(&true));
        }
        let goes = open.last() == Some(&true);
        open.pop_if(|_| matches!(inst.op, Op::Endif | Op::While));
        !goes
    });
}

/// Removes a branch or loop, but leaves what is in it to run once.
fn unwrap_constructs(program: &mut Program, sites: &mut Sites) {
    let (mut branches, mut loops) = (Vec::new(), Vec::new());
    retain(program, |inst| {
        match inst.op {
            Op::If => branches.push(sites.take()),
            Op::Do => loops.push(sites.take()),
            _ => {}
        }
        let goes = match inst.op {
            Op::If | Op::Else => branches.last().copied(),
            Op::Endif => branches.pop(),
            Op::Do | Op::Flow | Op::Break | Op::Cont => loops.last().copied(),
            Op::While => loops.pop(),
            _ => None,
        };
        goes != Some(true)
    });
}

fn remove_instructions(program: &mut Program, sites: &mut Sites) {
    retain(program, |inst| {
        let is_structure =
            matches!(inst.op, Op::If | Op::Else | Op::Endif | Op::Do | Op::Flow | Op::While);
        is_structure || inst.message.eot || !sites.take()
    });
}

/// Replaces a source of arithmetic by an immediate.
fn replace_sources(program: &mut Program, sites: &mut Sites) {
    for inst in program.blocks.iter_mut().flat_map(|block| &mut block.insts) {
        if !matches!(inst.op, Op::Send | Op::Barrier | Op::Broadcast | Op::MovIndirect) {
            let registers =
                inst.srcs.iter_mut().filter(|src| src.is_register() && src.ty.bytes() > 1);
            for src in registers.filter(|_| sites.take()) {
                *src = Operand::new(Place::Immediate(0), src.ty);
            }
        }
    }
}

fn remove_modifiers(program: &mut Program, sites: &mut Sites) {
    for inst in program.blocks.iter_mut().flat_map(|block| &mut block.insts) {
        if !inst.op.is_control_flow() && sites.take() {
            inst.saturate = false;
            inst.predicate = inst.predicate.filter(|_| inst.op == Op::Sel);
            inst.srcs.iter_mut().for_each(|src| (src.negate, src.abs) = (false, false));
        }
    }
}
