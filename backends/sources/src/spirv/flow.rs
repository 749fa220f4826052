//! Branches to blocks that do not exist yet, as an assembler's labels do.
//!
//! Blocks are made in the order of their layout, and only if something leads to them.

use rabench_mali_ir::ir::{BlockId, Comparison, Instruction, Opcode, Swizzle, Value};

use crate::builder::{Builder, Scalar, instruction};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Label(usize);

enum State {
    /// The blocks whose branches wait for it.
    Ahead(Vec<BlockId>),
    /// A loop starts in this block.
    Loop(BlockId),
    Behind,
}

#[derive(Default)]
pub(super) struct Flow {
    labels: Vec<State>,
    /// Whether the last block has ended in a jump, so that nothing reaches what comes next.
    has_jumped: bool,
}

impl Flow {
    pub fn label(&mut self) -> Label {
        self.labels.push(State::Ahead(Vec::new()));
        Label(self.labels.len() - 1)
    }

    pub fn is_reachable(&self) -> bool {
        !self.has_jumped
    }

    pub fn jump(&mut self, builder: &mut Builder, label: Label) -> Result<()> {
        self.has_jumped = true;
        self.leave(builder, Instruction::jump(BlockId::ENTRY), label)
    }

    /// Goes to `label` if `condition` is `wanted`, and on to a new block otherwise.
    pub fn branch(
        &mut self,
        builder: &mut Builder,
        condition: Scalar,
        wanted: bool,
        label: Label,
    ) -> Result<()> {
        self.leave(builder, testing(Opcode::BranchzI16, condition, wanted), label)?;
        let next = builder.program.new_block();
        builder.program.add_edge(builder.block, next);
        builder.block = next;
        Ok(())
    }

    fn leave(
        &mut self,
        builder: &mut Builder,
        branch: Instruction<Value>,
        to: Label,
    ) -> Result<()> {
        let (from, state) = (builder.block, &mut self.labels[to.0]);
        builder.push(branch);
        builder.program[from].successors.push(BlockId::ENTRY);
        match state {
            State::Ahead(waiting) => waiting.push(from),
            State::Loop(header) => link(builder, from, *header),
            State::Behind => {
                return Err(Error::failed("a loop is entered other than at its header"));
            }
        }
        Ok(())
    }

    /// Goes on at `label`, after a jump. Says whether anything leads there.
    pub fn place(&mut self, builder: &mut Builder, label: Label, starts_loop: bool) -> bool {
        let last = builder.block;
        let waiting = match std::mem::replace(&mut self.labels[label.0], State::Behind) {
            State::Ahead(waiting) if !waiting.is_empty() => waiting,
            _ => return false,
        };
        self.has_jumped = false;
        if waiting == [last] && !starts_loop {
            builder.program[last].instructions.pop();
            builder.program[last].successors.clear();
            return true;
        }
        let block = builder.program.new_block();
        waiting.iter().for_each(|&from| link(builder, from, block));
        if waiting.last() == Some(&last) {
            builder.program[last].instructions.pop();
        }
        if starts_loop {
            self.labels[label.0] = State::Loop(block);
        }
        builder.block = block;
        true
    }
}

/// A branch or discard that happens if `condition` is `wanted`. Half of a truth value is enough to
/// tell it from zero, whether that is read as an integer or as a float.
pub(super) fn testing(opcode: Opcode, condition: Scalar, wanted: bool) -> Instruction<Value> {
    let comparison = if wanted { Comparison::Ne } else { Comparison::Eq };
    instruction(opcode, [condition.swizzled(Swizzle::H00), Scalar::ZERO]).with(comparison)
}

/// Aims the branch that ends `from`.
fn link(builder: &mut Builder, from: BlockId, to: BlockId) {
    let block = &mut builder.program[from];
    block.successors[0] = to;
    block.instructions.last_mut().expect("a block that waits has a branch").target = Some(to);
    builder.program[to].predecessors.push(from);
}
