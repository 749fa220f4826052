//! Replaces small ifs by selects.
//!
//! Before and after: the program is valid, and it computes the same. An if is converted when each
//! arm is at most one block of arithmetic and discards. Both arms then always run, each phi becomes
//! a select, and each discard takes the arm's condition.

use super::motion::{Motion, size};
use super::simplify_control_flow;
use crate::ir::{
    BlockId, Comparison, Instruction, Modifiers, MuxTest, Opcode, Operand, Program, Source,
    Swizzle, Truth, Value,
};
use crate::sim::{Control, Environment, Inputs, Results, Word, execute};

/// The most instructions that the two arms may have together, as in Mesa.
const SIZE_LIMIT: usize = 64;
/// Each round converts the innermost ifs. Deeper nests outgrow the size limit anyway.
const ROUNDS: usize = 32;

pub fn convert_ifs(program: &mut Program, jump: impl Fn(BlockId) -> Instruction<Value>) {
    for _ in 0..ROUNDS {
        let masks = find_masks(program);
        let converted = program.block_ids().filter(|&head| convert(program, head, &masks)).count();
        if converted == 0 {
            return;
        }
        simplify_control_flow(program, &jump);
    }
}

/// One way from the branch to the join.
#[derive(Clone, Copy)]
struct Arm {
    /// Its block, unless the branch leads straight to the join.
    block: Option<BlockId>,
    /// Where it leads. It leads nowhere if it always discards.
    join: Option<BlockId>,
}

impl Arm {
    fn new(program: &Program, first: BlockId) -> Arm {
        let block = &program[first];
        let hoistable = |inst: &Instruction<Value>| {
            // A discard's test becomes a comparison, which has one more modifier.
            inst.opcode.is_discard() && inst.modifiers.iter().count() < Modifiers::LIMIT
                || Motion::of(inst) == Motion::Arithmetic
        };
        let body = body(program, first);
        let join = match block.successors[..] {
            _ if block.predecessors.len() > 1 || !body.iter().all(hoistable) => None,
            _ if body.last().is_some_and(|last| ends_fragment(program, last)) => Some(None),
            [next] => Some(Some(next)),
            _ => None,
        };
        join.map_or(Arm { block: None, join: Some(first) }, |join| Arm { block: Some(first), join })
    }
}

/// A block's instructions up to its jump, or up to a discard that always happens.
fn body(program: &Program, block: BlockId) -> &[Instruction<Value>] {
    let (block, is_end) = (&program[block], |inst| ends_fragment(program, inst));
    let end = block.instructions.iter().position(is_end).map(|last| last + 1);
    &block.instructions[..end.unwrap_or(block.instructions.len() - usize::from(block.jumps()))]
}

/// Whether nothing that follows `inst` matters.
fn ends_fragment(program: &Program, inst: &Instruction<Value>) -> bool {
    always_discards(inst) && !program.interface.as_ref().is_some_and(|it| it.demotes)
}

fn always_discards(inst: &Instruction<Value>) -> bool {
    inst.opcode.is_discard()
        && inst.sources.iter().all(|source| matches!(source.operand, Operand::Constant(_)))
        && execute(
            inst,
            |_, _, _| Word::UNDEFINED,
            &mut Environment::new(&Inputs::new(0)),
            &mut Results::new(),
        ) == Control::Discard
}

fn convert(program: &mut Program, head: BlockId, masks: &[bool]) -> bool {
    let Some((condition, successors)) = test_for_zero(program, head) else { return false };
    let mut arms = successors.map(|first| Arm::new(program, first));
    // Beside an arm that discards, the other side is no arm but the rest of the program.
    let join = match arms.map(|arm| arm.join) {
        [Some(a), Some(b)] if a == b => a,
        [None, _] => successors[1],
        [_, None] => successors[0],
        _ => return false,
    };
    arms.iter_mut().for_each(|arm| arm.block = arm.block.filter(|&block| block != join));
    let hoisted = arms.iter().filter_map(|arm| arm.block).flat_map(|block| body(program, block));
    if join == head || size(hoisted) > SIZE_LIMIT {
        return false;
    }

    let is_mask = condition.variable().is_some_and(|value| masks.get(value.index()) == Some(&true));
    let mut writer = Writer { program, head, condition, is_mask };
    writer.program[head].instructions.pop();
    for (arm, if_zero) in arms.iter().zip([true, false]) {
        for inst in arm.block.map(|block| body(writer.program, block).to_vec()).unwrap_or_default()
        {
            writer.hoist(inst, if_zero);
        }
    }
    if arms.iter().all(|arm| arm.join.is_some()) {
        let edges = arms.map(|arm| writer.program.edge_index(arm.block.unwrap_or(head), join));
        // The edge from the head must be the one that stays, if there is one.
        let kept = edges[usize::from(arms[1].block.is_none())];
        for phi in 0..writer.program[join].phis().len() {
            let choices = edges.map(|edge| writer.program[join].instructions[phi].sources[edge]);
            let (merged, first_new) =
                (writer.program[join].instructions[phi].results[0], writer.program.value_count());
            writer.program[join].instructions[phi].sources[kept] = writer.select(choices);
            if writer.program.value_count() > first_new {
                writer
                    .program
                    .set_relaxed(Value::new(first_new), writer.program.is_relaxed(merged));
            }
        }
        program[join].predecessors[kept] = head;
    }
    // The arms are now unreachable, and are dropped with what they give to phis.
    arms.iter().filter_map(|arm| arm.block).for_each(|block| program[block].instructions.clear());
    program[head].successors = [join].into_iter().collect();
    true
}

/// What a block's branch tests, and where it goes if that is zero and if it is not.
fn test_for_zero(program: &Program, head: BlockId) -> Option<(Source<Value>, [BlockId; 2])> {
    let branch = program[head].branch().filter(|branch| branch.opcode == Opcode::BranchzI16)?;
    let [taken, fallen] = program[head].successors[..] else { return None };
    let condition = branch.sources[0];
    let is_half = matches!(condition.swizzle, Swizzle::H00 | Swizzle::H11)
        && !condition.abs
        && !condition.neg;
    match branch.modifiers.iter().next()? {
        _ if !is_half => None,
        test if test == Comparison::Eq.into() => Some((condition, [taken, fallen])),
        test if test == Comparison::Ne.into() => Some((condition, [fallen, taken])),
        _ => None,
    }
}

/// Appends to the head of an if.
struct Writer<'a> {
    program: &'a mut Program,
    head: BlockId,
    condition: Source<Value>,
    /// Whether the whole word of the condition says the same as its half.
    is_mask: bool,
}

impl Writer<'_> {
    fn hoist(&mut self, mut inst: Instruction<Value>, if_zero: bool) {
        if inst.opcode.is_discard() {
            let holds = if always_discards(&inst) {
                Source::constant(u32::MAX)
            } else if inst.opcode == Opcode::DiscardF32 {
                self.emit(Instruction { opcode: Opcode::FcmpF32, ..inst }.with(Truth::AllOnes))
            } else {
                inst.sources[0]
            };
            let guarded =
                self.select(if if_zero { [holds, Source::ZERO] } else { [Source::ZERO, holds] });
            inst = Instruction::new(Opcode::DiscardB32, [], [guarded]);
        }
        self.program[self.head].instructions.push(inst);
    }

    /// The first choice if the condition is zero, else the second.
    fn select(&mut self, choices: [Source<Value>; 2]) -> Source<Value> {
        // A phi ignores modifiers, and any value will do for an undefined one.
        let [if_zero, otherwise] = choices.map(|choice| Source::new(choice.operand));
        if if_zero == otherwise || otherwise.operand.is_undefined() {
            return if_zero;
        } else if if_zero.operand.is_undefined() {
            return otherwise;
        }
        let (opcode, condition) = match self.is_mask {
            true => (Opcode::MuxI32, Source::new(self.condition.operand)),
            false => (Opcode::MuxV2i16, self.condition),
        };
        self.emit(
            Instruction::new(opcode, [], [if_zero, otherwise, condition]).with(MuxTest::IntZero),
        )
    }

    fn emit(&mut self, mut inst: Instruction<Value>) -> Source<Value> {
        let result = self.program.new_value(1);
        inst.results.push(result);
        self.program[self.head].instructions.push(inst);
        result.into()
    }
}

/// By value: whether it is always zero or all ones.
fn find_masks(program: &Program) -> Vec<bool> {
    use Opcode::*;
    let mut masks = vec![false; program.value_count()];
    for inst in program.instructions() {
        let all = |sources: &[Source<Value>]| {
            sources.iter().all(|source| match source.operand {
                Operand::Variable(value) => masks[value.index()],
                Operand::Constant(bits) => bits == 0 || bits == u32::MAX,
                _ => false,
            })
        };
        let is_mask = match inst.opcode {
            FcmpF32 | IcmpI32 | IcmpS32 | IcmpU32 => inst.modifiers.contains(Truth::AllOnes),
            LshiftAndI32 | LshiftOrI32 | LshiftXorI32 => {
                inst.sources[2].operand == Operand::Constant(0) && all(&inst.sources[..2])
            }
            MuxI32 => {
                all(&inst.sources[..if inst.modifiers.contains(MuxTest::Bit) { 3 } else { 2 }])
            }
            CselF32 | CselI32 | CselS32 | CselU32 => all(&inst.sources[2..]),
            Phi | MovI32 => all(&inst.sources),
            _ => continue,
        };
        masks[inst.results[0].index()] = is_mask;
    }
    masks
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::passes::testing::run;

    #[test]
    fn a_discard_with_no_room_for_a_modifier_keeps_its_branch() {
        let blocks = |modifiers: usize| {
            let tests = ".lt".repeat(modifiers);
            let text = format!(
                "block0 {{; 0 = MOV.i32 r0; BRANCHZ.i16.eq 0.h00, #0x0; }} -> block2 block1;
                block1 {{; DISCARD.f32{tests} 0, u0; }} -> block2 from block0;
                block2 {{; }} from block0 block1"
            );
            run(|program| convert_ifs(program, Instruction::jump), &text).blocks.len()
        };
        assert_eq!([Modifiers::LIMIT - 1, Modifiers::LIMIT].map(blocks), [1, 3]);
    }
}
