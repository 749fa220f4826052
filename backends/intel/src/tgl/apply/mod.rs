//! Puts a program on the registers of a checked allocation.
//!
//! Every edit becomes instructions that move whole registers with the mask off, so it does to all
//! lanes what the checker proved for the thread. The result has no virtual register, no `undef` and
//! no move of a register to itself.

mod merge;
mod skips;

use rabench_allocators::{self as contract, Allocation, Edit, Problem, Reg, RegSet};
use rabench_backend::Error;

pub(super) use self::merge::Run;
use super::pose::{Binding, Posing, Step};
use crate::brw::{Inst, Op, Operand, Program, REGISTER_BYTES, REGISTERS, Scratch};

/// A line of the allocated program, before its edits are spelled out.
#[expect(clippy::large_enum_variant, reason = "nearly all items are instructions")]
enum Item {
    Edit(Run),
    Inst { inst: Inst, read: RegSet, written: RegSet, kept: RegSet },
}

/// Also rewrites the allocation's edits as those that the code has.
pub(super) fn apply(
    program: &Program,
    posing: &Posing,
    allocation: &mut Allocation,
) -> Result<Program, Error> {
    leave_heads(posing, allocation);
    let mut runs = Vec::new();
    for group in allocation.edits.chunk_by(|a, b| a.0 == b.0) {
        let id = group[0].0;
        // Nothing runs after the message that ends the thread.
        if !matches!(posing.steps[id.index()], Step::End) {
            runs.extend(merge::runs(group.iter().map(|it| it.1)).into_iter().map(|run| (id, run)));
        }
    }
    allocation.edits =
        runs.iter().flat_map(|&(id, run)| run.edits().map(move |it| (id, it))).collect();
    write(program, posing, allocation, &runs, |_| {})
}

/// Each run goes before its instruction of the Problem. `wrote` is shown the code of each in turn.
pub(super) fn write(
    program: &Program,
    posing: &Posing,
    allocation: &Allocation,
    runs: &[(contract::Inst, Run)],
    mut wrote: impl FnMut(&mut [Inst]),
) -> Result<Program, Error> {
    let insts: Vec<&Inst> = program.insts().collect();
    let mut groups = runs.chunk_by(|a, b| a.0 == b.0).peekable();
    let mut items = Vec::new();
    for (id, step) in posing.steps.iter().enumerate() {
        let id = contract::Inst::new(id);
        let group = groups.next_if(|group| group[0].0 == id).unwrap_or_default();
        items.extend(group.iter().map(|&(_, run)| Item::Edit(run)));
        let Step::Inst { index, bindings } = step else { continue };
        let inst = place(insts[*index], bindings, allocation)?;
        let flow = insts.get(index + 1).filter(|next| inst.op == Op::Do && next.op == Op::Flow);
        items.push(item(inst, &posing.problem, id, allocation));
        items.extend(flow.map(|&flow| item(flow.clone(), &posing.problem, id, allocation)));
    }
    skips::forbid_harmful(&mut items);

    let mut writer = Writer { posing, insts: Vec::new() };
    if allocation
        .edits
        .iter()
        .any(|(_, edit)| matches!(edit, Edit::Spill { .. } | Edit::Fill { .. }))
    {
        let header = Inst::new(Op::ScratchHeader, 8, writer.header(), &[Operand::grf(0, 1)]);
        writer.insts.push(header.unmasked());
    }
    for item in items {
        match item {
            Item::Edit(run) => {
                let first = writer.insts.len();
                writer.edit(run);
                wrote(&mut writer.insts[first..]);
            }
            Item::Inst { inst, .. } if is_idle(&inst) => {}
            Item::Inst { inst, .. } => writer.insts.push(inst),
        }
    }
    let allocated = Program::new(program.stage, program.width, writer.insts, Vec::new());
    Ok(allocated.expect("the control flow is that of the input"))
}

/// The head of a loop has no place in the code, so its edits go to the end of both ways into it.
fn leave_heads(posing: &Posing, allocation: &mut Allocation) {
    let problem = &posing.problem;
    let mut moved = Vec::new();
    allocation.edits.retain(|&(id, edit)| {
        let is_in_head = matches!(posing.steps[id.index()], Step::Head);
        if is_in_head {
            let ways = problem.predecessors(problem.block_of(id));
            moved.extend(ways.iter().map(|&block| (problem.terminator(block), edit)));
        }
        !is_in_head
    });
    allocation.edits.extend(moved);
    allocation.edits.sort_by_key(|&(id, _)| id);
}

fn place(
    inst: &Inst,
    bindings: &[Option<Binding>],
    allocation: &Allocation,
) -> Result<Inst, Error> {
    let mut placed = inst.clone();
    for (operand, binding) in placed.operands_mut().zip(bindings) {
        let Some(Binding { operand: id, shift }) = *binding else { continue };
        *operand = operand.placed(allocation.registers[id.index()].index() + shift);
        if operand.registers().end > REGISTERS {
            return Err(Error::Refused(format!("an operand of `{inst}` was placed past g127")));
        }
    }
    Ok(placed)
}

fn item(inst: Inst, problem: &Problem, id: contract::Inst, allocation: &Allocation) -> Item {
    let defined = |operand: contract::OperandId| {
        let words = problem.operand_words(operand).iter().enumerate();
        let base = allocation.registers[operand.index()];
        let registers = words.filter(|(_, word)| word.is_defined()).map(|(at, _)| base.plus(at));
        registers.fold(RegSet::EMPTY, |all, register| all | RegSet::span(register, 1))
    };
    let read = problem.sources(id).map(defined).fold(RegSet::EMPTY, |all, it| all | it);
    let result = problem.results(id).next();
    let tied = result.and_then(|it| problem.sources(id).nth(problem.operand(it).tied?.into()));
    let [written, kept] = [result, tied].map(|operand| operand.map_or(RegSet::EMPTY, defined));
    Item::Inst { inst, read, written, kept }
}

/// Whether it moves each element onto itself.
fn is_idle(inst: &Inst) -> bool {
    inst.is_raw_move()
        && inst.condition.is_none()
        && inst.dst.is_register()
        && inst.srcs[0].is_register()
        && (0..inst.lanes.into()).all(|lane| inst.dst.element(lane) == inst.srcs[0].element(lane))
}

struct Writer<'a> {
    posing: &'a Posing,
    insts: Vec<Inst>,
}

impl Writer<'_> {
    fn edit(&mut self, Run { first, count }: Run) {
        let grf = |first: Reg| Operand::grf(first.index(), count);
        let mut push = |op, dst: Operand, srcs: &[Operand]| {
            self.insts.push(Inst::new(op, 8 * count as u8, dst, srcs).unmasked());
        };
        match first {
            Edit::Move { from, to } => push(Op::Mov, grf(to), &[grf(from)]),
            Edit::Remat { word, to } => {
                let immediate = self.posing.constants[&word];
                push(Op::Mov, Operand { ty: immediate.ty, ..grf(to) }, &[immediate]);
            }
            // No register need be free, and the accumulator may be in use.
            Edit::Swap(a, b) => {
                for (to, from) in [(a, b), (b, a), (a, b)] {
                    push(Op::Xor, grf(to), &[grf(to), grf(from)]);
                }
            }
            Edit::Spill { from, to, .. } => self.message(Scratch::Spill, grf(from), to.index()),
            Edit::Fill { from, to, .. } => self.message(Scratch::Fill, grf(to), from.index()),
        }
    }

    fn header(&self) -> Operand {
        let header = self.posing.file.header.expect("only a tier with a header may spill");
        Operand::grf(header.index(), 1)
    }

    /// The header's third dword is the offset, in units of 16 bytes.
    fn message(&mut self, kind: Scratch, data: Operand, slot: usize) {
        let header = self.header();
        let field = Operand { offset: header.offset + 8, size: 4, ..header };
        let offset = Operand::immediate((slot * REGISTER_BYTES / 16) as u32);
        self.insts.push(Inst::new(Op::Mov, 1, field, &[offset]).unmasked());
        self.insts.push(kind.message(header, data));
    }
}
