//! Turns the edges between blocks into branches, and drops those that are not needed.
//!
//! Before: each block has one terminator, which stands for all its edges. After: branches have
//! targets, a block may fall through, no branch leads to a mere forward jump, and `prede` ends each
//! predicated pair of arms. Nothing that fills a delay slot or has a flag is lost.

use std::collections::BTreeSet;

use rabench_backend::cfg::BlockId;

use crate::ir3::{Block, Instruction, Modifiers, Opcode, Program, Serial};

/// Returns where each block that is left was before.
pub(super) fn lay_out(program: &mut Program, fresh: &mut impl FnMut() -> Serial) -> Vec<BlockId> {
    program.blocks.iter_mut().for_each(|block| branch_to_each_successor(block, fresh));
    let mut layout = Layout::new(&mut program.blocks);
    layout.shorten_branches();
    (0..layout.blocks.len()).for_each(|head| layout.end_predication(head, fresh));
    let kept: Vec<_> = layout.kept.into_iter().map(BlockId::new).collect();
    keep_only(program, &kept);
    kept
}

/// The opcode that branches when this one does not, given inverted predicates.
fn dual(opcode: Opcode) -> Option<Opcode> {
    use Opcode::*;
    let pairs = [(Br, Br), (Braa, Brao), (Brao, Braa), (Ball, Bany), (Bany, Ball)];
    pairs.iter().find(|pair| pair.0 == opcode).map(|pair| pair.1)
}

fn inverted(branch: &Instruction) -> Option<Instruction> {
    let mut inverted = Instruction { opcode: dual(branch.opcode)?, ..branch.clone() };
    for modifiers in inverted.sources.iter_mut().map(|source| &mut source.modifiers) {
        *modifiers = match modifiers.has(Modifiers::INVERTED) {
            true => modifiers.without(Modifiers::INVERTED),
            false => *modifiers | Modifiers::INVERTED,
        };
    }
    Some(inverted)
}

/// Whether `branch` is taken when the condition of `terminator` holds, or else when it does not.
/// `None` if it tests something else.
pub(crate) fn polarity(branch: &Instruction, terminator: &Instruction) -> Option<bool> {
    let pairs = || branch.sources.iter().zip(&terminator.sources);
    let agree = pairs().filter(|(own, other)| own.modifiers == other.modifiers).count();
    match dual(terminator.opcode) {
        // These branch in the threads that do not run the block that they guard.
        None => (branch.opcode == terminator.opcode).then_some(false),
        Some(_) if branch.opcode == terminator.opcode && agree == pairs().count() => Some(true),
        Some(dual) => (branch.opcode == dual && agree == 0).then_some(false),
    }
}

fn branch_to_each_successor(block: &mut Block, fresh: &mut impl FnMut() -> Serial) {
    let Some(&first) = block.successors.first() else { return };
    let Some(mut terminator) = block.instructions.pop() else { return };
    let second = block.successors.get(1).copied();
    let before = match terminator.opcode {
        Opcode::Jump | Opcode::Predt | Opcode::Predf => None,
        _ => inverted(&terminator).or_else(|| {
            let jump = Instruction::new(Opcode::Jump, "", fresh(), [], []);
            Some(std::mem::replace(&mut terminator, jump))
        }),
    };
    block.instructions.extend(before.map(|before| Instruction { target: second, ..before }));
    block.instructions.push(Instruction { target: Some(first), ..terminator });
}

struct Layout<'a> {
    blocks: &'a mut [Block],
    kept: BTreeSet<usize>,
    /// By block: the start of each edge that leads to it.
    entries: Vec<Vec<usize>>,
    /// The blocks whose branches may have become shorter since they were last looked at.
    due: BTreeSet<usize>,
}

impl<'a> Layout<'a> {
    fn new(blocks: &'a mut [Block]) -> Self {
        let mut entries = vec![Vec::new(); blocks.len()];
        for (from, block) in blocks.iter().enumerate() {
            block.successors.iter().for_each(|to| entries[to.index()].push(from));
        }
        let kept: BTreeSet<_> = (0..blocks.len()).collect();
        Self { blocks, due: kept.clone(), kept, entries }
    }

    /// Sweeps the blocks in order, and starts again whenever one is dropped. Which branch of a pair
    /// survives depends on this order, which is Freedreno's. Targets only move forwards, so it ends.
    fn shorten_branches(&mut self) {
        let mut from = 0;
        while let Some(&block) = self.due.range(from..).next().or(self.due.first()) {
            self.due.remove(&block);
            let is_dropping = self.thread_branches(block);
            if !is_dropping {
                self.fall_through(block);
            }
            from = if is_dropping { 0 } else { block + 1 };
        }
    }

    /// Where a branch to `block` can go instead. Not past a backward jump, since a second way back
    /// would change where a loop's threads reconverge.
    fn beyond(&self, block: BlockId) -> Option<BlockId> {
        let Block { instructions, successors, .. } = &self.blocks[block.index()];
        match (&instructions[..], &successors[..]) {
            ([], &[next]) => Some(next),
            ([only], &[next]) if only.opcode == Opcode::Jump && next > block => Some(next),
            _ => None,
        }
    }

    /// Moves each branch of `block` on by one block. Returns as soon as that leaves one unused.
    fn thread_branches(&mut self, block: usize) -> bool {
        let length = self.blocks[block].instructions.len();
        for place in length.saturating_sub(2)..length {
            let Some(old) = self.blocks[block].instructions[place].target else { continue };
            let Some(new) = self.beyond(old) else { continue };
            self.blocks[block].instructions[place].target = Some(new);
            self.redirect(block, old, new);
            self.due.insert(block);
            if self.entries[old.index()].is_empty() {
                self.drop_block(old.index());
                return true;
            }
        }
        false
    }

    fn redirect(&mut self, from: usize, old: BlockId, new: BlockId) {
        if let Some(successor) = self.blocks[from].successors.iter_mut().find(|to| **to == old) {
            *successor = new;
            self.entries[new.index()].push(from);
            self.forget_edge(from, old);
        }
    }

    fn forget_edge(&mut self, from: usize, to: BlockId) {
        let entries = &mut self.entries[to.index()];
        if let Some(place) = entries.iter().position(|&entry| entry == from) {
            entries.swap_remove(place);
        }
    }

    fn drop_block(&mut self, block: usize) {
        for to in std::mem::take(&mut self.blocks[block].successors) {
            self.forget_edge(block, to);
        }
        self.kept.remove(&block);
        self.due.remove(&block);
        self.due.extend(self.kept.range(..block).next_back());
    }

    /// Drops a jump to the next block, or that one of a pair of branches.
    fn fall_through(&mut self, block: usize) {
        let next = self.kept.range(block + 1..).next().map(|&next| BlockId::new(next));
        let instructions = &mut self.blocks[block].instructions;
        let candidates = match &instructions[..] {
            [.., last] if last.opcode == Opcode::Jump => 1,
            [.., first, last] if dual(first.opcode).and(dual(last.opcode)).is_some() => 2,
            _ => 0,
        };
        let mut places = (0..instructions.len()).rev().take(candidates);
        if let Some(place) = places.find(|&place| instructions[place].target == next) {
            instructions.remove(place);
            self.due.extend(&self.entries[block]);
        }
    }

    /// If `head` starts two predicated arms, ends them. An empty second arm is dropped.
    fn end_predication(&mut self, head: usize, fresh: &mut impl FnMut() -> Serial) {
        let &[first, second] = &self.blocks[head].successors[..] else { return };
        if !self.blocks[head].instructions.last().is_some_and(is_predication) {
            return;
        }
        let mut prede = Instruction::new(Opcode::Prede, "", fresh(), [], []);
        let second_arm = &mut self.blocks[second.index()].instructions;
        if let Some(last) = second_arm.last() {
            let place = second_arm.len() - usize::from(last.is_terminator());
            second_arm.insert(place, prede);
        } else if let Block { instructions, successors, .. } = &mut self.blocks[first.index()]
            && let (Some(switch), Some(&join)) = (instructions.last_mut(), successors.first())
        {
            prede.flags = switch.flags;
            *switch = prede;
            self.redirect(head, second, join);
            self.drop_block(second.index());
        }
    }
}

pub(super) fn is_predication(inst: &Instruction) -> bool {
    matches!(inst.opcode, Opcode::Predt | Opcode::Predf)
}

/// Renumbers the blocks, and lists their predecessors anew.
fn keep_only(program: &mut Program, kept: &[BlockId]) {
    let renumber = |old: BlockId| BlockId::new(kept.partition_point(|&block| block < old));
    let take = |old: &BlockId| std::mem::take(&mut program.blocks[old.index()]);
    let mut blocks: Vec<_> = kept.iter().map(take).collect();
    blocks.iter_mut().for_each(|block| block.predecessors.clear());
    for from in 0..blocks.len() {
        let Block { instructions, successors, .. } = &mut blocks[from];
        for inst in instructions {
            // Predication runs through both arms, and goes nowhere.
            inst.target = inst.target.filter(|_| !is_predication(inst)).map(renumber);
        }
        successors.iter_mut().for_each(|to| *to = renumber(*to));
        for to in successors.clone() {
            blocks[to.index()].predecessors.push(BlockId::new(from));
        }
    }
    program.blocks = blocks;
}

/// A killed thread runs on, and might never leave a loop. So each kill that a loop can follow gets
/// a branch to the end, with the kill's serial. Returns whether any did.
pub(super) fn leave_loops_after_kills(program: &mut Program) -> bool {
    let end = program.blocks.len() - 1;
    let goes_back =
        |&from: &usize| program.blocks[from].successors.iter().any(|to| to.index() <= from);
    let Some(last_latch) = (0..=end).rfind(goes_back) else { return false };
    let mut any = false;
    for block in &mut program.blocks[..=last_latch] {
        for inst in std::mem::take(&mut block.instructions) {
            let exit = (inst.opcode == Opcode::Kill).then(|| Instruction {
                target: Some(BlockId::new(end)),
                ..Instruction::new(Opcode::Br, "", inst.serial, [], inst.sources.clone())
            });
            any |= exit.is_some();
            block.instructions.extend([inst].into_iter().chain(exit));
        }
    }
    program.blocks[end].reconverges |= any;
    any
}

/// Whether the instruction at `place` is such a branch, which no living thread takes.
pub(crate) fn is_exit_after_kill(instructions: &[Instruction], place: usize) -> bool {
    matches!(&instructions[..=place], [.., kill, exit]
        if (kill.opcode, exit.opcode) == (Opcode::Kill, Opcode::Br)
            && (kill.serial, &kill.sources) == (exit.serial, &exit.sources))
}
