//! Takes a program as Mesa's allocator left it, in place of one of our allocators' answers.
//!
//! Mesa's allocator adds moves, loads of constants, spills and fills, and changes no other
//! instruction but for its registers. So what it added can be counted in its listing alone, and
//! the rest pairs off with the Problem's instructions, which gives an Allocation for the checker.

use std::ops::Range;

use rabench_allocators::{Allocation, Block as ProblemBlock, Edit, Reg, RegSet, Size, Slot, Word};
use rabench_backend::Usage;
use rabench_backend::pipeline::named_registers;

use super::{Allocated, Posed, Prepared, Target, TargetError, is_posed};
use crate::ir::{
    Block, BlockId, Field, Instruction, Loops, Message, Opcode, Operand, Position, Registers,
    Segment, Special, Value,
};

/// The driver's program, and what it amounts to.
pub(super) struct Adoption {
    pub allocated: Allocated,
    pub usage: Usage,
    pub allocation: Option<Allocation>,
    /// The thread-local address from which on its accesses are to spill slots.
    pub spill_base: u32,
}

pub(super) fn adopt(
    target: &dyn Target,
    prepared: &Prepared,
    posed: &Posed,
    blocks: Vec<Block<Registers>>,
) -> Result<Adoption, TargetError> {
    let program = &prepared.program;
    // Mesa puts its slots right above the program's own data, whose size it does not print. An
    // access through a register is the program's in any case.
    let own_ends = program.instructions().filter_map(|inst| local_access(inst).map(|it| it.end));
    let adopter = Adopter { target, prepared, posed, spill_base: own_ends.max().unwrap_or(0) };

    let (loops, mut edits, mut registers) = (Loops::new(&blocks), Vec::new(), RegSet::EMPTY);
    for (index, block) in blocks.iter().enumerate() {
        let depth = loops.depth(BlockId::new(index));
        for inst in &block.instructions {
            registers |= inst.registers_read() | inst.registers_written();
            edits.extend(adopter.as_edit(inst).map(|edit| (depth, edit, Size::Whole)));
        }
    }
    let chosen = registers - named_registers(&posed.problem);
    let tier = prepared.tiers.iter().position(|tier| (chosen - tier.allowed).is_empty());
    let tier = tier.ok_or_else(|| {
        let beyond = chosen - prepared.tiers[prepared.tiers.len() - 1].allowed;
        let reg = beyond.first().expect("the last tier lacks some register");
        TargetError(format!("the driver uses {reg}, which is outside the budget"))
    })?;
    // Mesa can spill and still keep to the registers of a tier that our allocators may not spill in.
    let spills =
        edits.iter().any(|(_, edit, _)| matches!(edit, Edit::Spill { .. } | Edit::Fill { .. }));
    let checked_tier = if spills { prepared.tiers.len() - 1 } else { tier };
    let (stage, release) = (program.stage, program.release);
    Ok(Adoption {
        allocation: adopter.recover(&blocks, checked_tier),
        allocated: Allocated { stage, release, tier: prepared.tiers[tier], blocks },
        usage: Usage { tier, registers, edits, recomputes: 0 },
        spill_base: adopter.spill_base,
    })
}

/// The bytes that `inst` loads or stores, if they are thread-local and their address is constant.
fn local_access<V: Copy>(inst: &Instruction<V>) -> Option<Range<u32>> {
    let words = match inst.info().message? {
        _ if !inst.modifiers.contains(Segment::ThreadLocal) => return None,
        Message::Load => inst.result_width(0),
        Message::Store => inst.source_width(0),
        _ => return None,
    };
    let base = match inst.sources.last_chunk::<2>()?[0].operand {
        Operand::Constant(address) => address,
        Operand::Special { slot: Special::ThreadLocalPointer, high: false } => 0,
        _ => return None,
    };
    let start = base.checked_add(inst.immediates.get(Field::ByteOffset).unwrap_or(0))?;
    Some(start..start.checked_add(4 * words as u32)?)
}

struct Adopter<'a> {
    target: &'a dyn Target,
    prepared: &'a Prepared,
    posed: &'a Posed,
    spill_base: u32,
}

impl Adopter<'_> {
    /// The edit that `inst` carries out, if it is not one of the program's own instructions. The
    /// word of a constant that the program lacks is undefined.
    fn as_edit(&self, inst: &Instruction<Registers>) -> Option<Edit> {
        if let Some(bytes) = local_access(inst).filter(|bytes| bytes.start >= self.spill_base) {
            let (slot, words) =
                (Slot((bytes.start - self.spill_base) / 4), (bytes.len() / 4) as u8);
            return Some(match inst.results.first() {
                Some(result) => Edit::Fill { from: slot, to: result.base, words },
                None => Edit::Spill { from: inst.sources[0].variable()?.base, to: slot, words },
            });
        }
        let (to, nameless) = (inst.results.first()?.base, inst.map_variables(|_, _| Value::new(0)));
        let constant = match (inst.opcode, self.target.loaded_constant(&nameless)) {
            (_, Some(bits)) => Operand::Constant(bits),
            (Opcode::MovI32, _) => match inst.sources[0].variable() {
                Some(from) => return Some(Edit::Move { from: from.base, to }),
                None => nameless.sources[0].operand,
            },
            _ => return None,
        };
        Some(Edit::Remat { word: self.posed.word_of(constant).unwrap_or(Word::UNDEFINED), to })
    }

    /// The Allocation that applies to `blocks`, if there is one. It need not be right.
    fn recover(&self, blocks: &[Block<Registers>], tier: usize) -> Option<Allocation> {
        let (program, problem) = (&self.prepared.program, &self.posed.problem);
        if !program
            .blocks
            .iter()
            .map(|it| &it.successors)
            .eq(blocks.iter().map(|it| &it.successors))
        {
            return None;
        }
        let mut allocation = Allocation::new(tier, Vec::new(), Vec::new());
        for (index, (own, theirs)) in program.blocks.iter().zip(blocks).enumerate() {
            let own = own.instructions.iter().filter(|inst| is_posed(self.target, inst));
            let (mut own, mut places) = (own, problem.insts(ProblemBlock::new(index)).peekable());
            for inst in &theirs.instructions {
                match self.as_edit(inst) {
                    // Filling a register with any bits at all is no edit of ours.
                    Some(Edit::Remat { .. }) if inst.sources[0].operand.is_undefined() => {}
                    Some(Edit::Remat { word: Word::UNDEFINED, .. }) => return None,
                    Some(edit) => allocation.edits.push((*places.peek()?, edit)),
                    None => {
                        places.next();
                        allocation.registers.extend(self.operands(own.next()?, inst)?);
                    }
                }
            }
            if own.next().is_some() {
                return None;
            }
        }
        (allocation.registers.len() == problem.operand_count()).then_some(allocation)
    }

    /// The register of each operand that `own` is posed with, if `theirs` is `own` on registers.
    fn operands(
        &self,
        own: &Instruction<Value>,
        theirs: &Instruction<Registers>,
    ) -> Option<Vec<Reg>> {
        let at = |position| match position {
            Position::Source(index) => theirs.sources.get(index)?.variable(),
            Position::Result(index) => theirs.results.get(index).copied(),
        };
        let (mut registers, pair) = (Vec::new(), self.target.register_pair(own));
        let mut is_whole = true;
        let mut expected = own.map_variables(|position, _| {
            let found = at(position).unwrap_or_else(|| {
                is_whole = false;
                Registers::one(Reg(0))
            });
            // A pair is one operand of the Problem.
            if pair.is_some_and(|low| position == Position::Source(low + 1)) {
                is_whole &= registers.last().is_some_and(|low: &Reg| low.plus(1) == found.base);
            } else {
                registers.push(found.base);
            }
            found
        });
        if !is_whole {
            return None;
        }
        self.target.encode_registers(&mut expected);
        // The marks before allocation are of liveness, and those after it the hardware's.
        for (source, theirs) in expected.sources.iter_mut().zip(&theirs.sources) {
            source.last_use = theirs.last_use;
        }
        (expected == *theirs).then_some(registers)
    }
}
