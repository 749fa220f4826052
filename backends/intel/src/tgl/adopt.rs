//! Takes Mesa's own allocation from the listing that it printed afterwards.

use rabench_allocators::{Allocation, Edit, Reg, RegSet, Size, Slot};
use rabench_backend::{DriverListing, Error, Usage};

use super::pose::{Posing, Step};
use crate::brw::{
    self, Form, Inst, Op, Operand, Place, Program, REGISTER_BYTES, ReadError, Scratch,
};

/// The driver's form of `program`, with each instruction's origin.
pub(super) fn read(program: &Program, listing: &DriverListing) -> Result<Program, Error> {
    let refused = |cause| Error::Refused(format!("the driver's listing: {cause}"));
    let mut allocated = brw::read(&listing.text, Form::Allocated).map_err(|error| match error {
        ReadError::Malformed { line, cause } => {
            refused(format!("line {}: {cause}", listing.first_line + line - 1))
        }
        ReadError::Unsupported(feature) => refused(format!("it has {feature}")),
    })?;
    allocated.stage = program.stage;
    pair(program, &mut allocated).map_err(refused)?;
    Ok(allocated)
}

/// Mesa's allocator keeps the order, and adds only its messages, each after the two instructions
/// that make its header.
pub(super) fn pair(program: &Program, allocated: &mut Program) -> Result<(), String> {
    let mut insts: Vec<_> = allocated.blocks.iter_mut().flat_map(|it| &mut it.insts).collect();
    let mut inputs = program.insts();
    let mut at = 0;
    while at < insts.len() {
        let has_message = insts.get(at + 2).is_some_and(|inst| inst.scratch().is_some());
        if insts[at].op == Op::ScratchHeader && has_message {
            at += 3;
            continue;
        }
        match inputs.next() {
            Some(input) if is_alike(input, insts[at]) => insts[at].origin = input.origin,
            Some(input) => return Err(format!("`{}` stands where `{input}` should", insts[at])),
            None => return Err(format!("`{}` is not in the program", insts[at])),
        }
        at += 1;
    }
    inputs.next().map_or(Ok(()), |input| Err(format!("`{input}` is missing")))
}

/// Whether they differ only in their registers.
fn is_alike(input: &Inst, allocated: &Inst) -> bool {
    let bare = |inst: &Inst| {
        let mut bare = Inst { origin: None, ..inst.clone() };
        for operand in bare.operands_mut().filter(|operand| operand.is_register()) {
            // Only before allocation can a listing show how much an `undef` covers.
            *operand = Operand {
                size: if inst.op == Op::Undef { 0 } else { operand.size },
                ..operand.placed(0)
            };
        }
        bare
    };
    bare(input) == bare(allocated)
}

/// The answer to the Problem that `allocated` is, unless it spills. Mesa's fills make new values,
/// which the Problem does not have.
pub(super) fn allocation(posing: &Posing, allocated: &Program) -> Option<Allocation> {
    let insts: Vec<&Inst> = allocated.insts().collect();
    if insts.iter().any(|inst| inst.origin.is_none()) {
        return None;
    }
    let mut registers = vec![Reg(0); posing.problem.operand_count()];
    // A filler's register is known once that of the source which follows it is.
    for (id, step) in posing.steps.iter().enumerate().rev() {
        match step {
            Step::Inst { index, bindings } => {
                for (operand, binding) in insts[*index].operands().zip(bindings) {
                    let Some(binding) = binding else { continue };
                    let first = operand.registers().start.checked_sub(binding.shift)?;
                    registers[binding.operand.index()] = Reg(first as u8);
                }
                // What a result is tied to need not be an operand of the listing.
                let id = rabench_allocators::Inst::new(id);
                for result in posing.problem.results(id) {
                    let tied = posing.problem.operand(result).tied;
                    if let Some(source) =
                        tied.and_then(|it| posing.problem.sources(id).nth(it.into()))
                    {
                        registers[source.index()] = registers[result.index()];
                    }
                }
            }
            Step::Filler(binding) => {
                let result = posing.problem.results(rabench_allocators::Inst::new(id)).next()?;
                registers[result.index()] = registers[binding.operand.index()].plus(binding.shift);
            }
            Step::Head | Step::End => {}
        }
    }
    Some(Allocation::new(
        0,
        registers,
        insts.iter().flat_map(|inst| edits_of(posing, inst)).collect(),
    ))
}

/// What `inst` does to each register, if it is a move that our allocators would have been free to drop.
fn edits_of(
    posing: &Posing,
    inst: &Inst,
) -> impl Iterator<Item = (rabench_allocators::Inst, Edit)> {
    let freed = inst.origin.and_then(|index| posing.freed.get(&(index as usize)));
    freed.into_iter().flat_map(|freed| {
        inst.dst.registers().enumerate().map(|(position, to)| {
            let to = Reg(to as u8);
            let edit = match freed.constant {
                Some(word) => Edit::Remat { word, to },
                None => {
                    Edit::Move { from: Reg((inst.srcs[0].registers().start + position) as u8), to }
                }
            };
            (freed.before, edit)
        })
    })
}

pub(super) fn usage(posing: &Posing, allocated: &Program) -> Usage {
    let (mut registers, mut edits) = (RegSet::EMPTY, Vec::new());
    let (mut depth, mut slot, mut spills) = (0, Slot(0), false);
    for inst in allocated.insts().filter(|inst| inst.op != Op::Undef) {
        depth = depth + u32::from(inst.op == Op::Do) - u32::from(inst.op == Op::While);
        inst.operands().for_each(|operand| registers |= RegSet::range(operand.registers()));
        if let (None, Op::Mov, Some(Place::Immediate(offset))) =
            (inst.origin, inst.op, inst.srcs.first().map(|src| src.place))
        {
            slot = Slot((offset as u32 / (REGISTER_BYTES as u32 / 16)).min(Slot::LIMIT as u32));
        }
        edits.extend(edits_of(posing, inst).map(|(_, edit)| (depth, edit, Size::Whole)));
        let Some(kind) = inst.scratch() else { continue };
        spills = true;
        let data = if kind == Scratch::Spill { &inst.srcs[3] } else { &inst.dst }.registers();
        let (first, words) = (Reg(data.start as u8), data.len() as u8);
        let edit = match kind {
            Scratch::Spill => Edit::Spill { from: first, to: slot, words },
            Scratch::Fill => Edit::Fill { from: slot, to: first, words },
        };
        edits.push((depth, edit, Size::Whole));
    }
    Usage { tier: spills.into(), registers, edits, recomputes: 0 }
}
