//! Bypasses the blocks that allocation has left with nothing to do, as Mesa 26 does.
//!
//! Before: the program is on registers. After: it computes the same with no more branches, and can
//! have critical edges. A block on an edge is there to take the moves of phis. If it got none, the
//! branch before it can go straight to where it leads.
//!
//! Two limits are Mesa's. Bifrost's `JUMP` does not count as a branch, so it is neither followed nor
//! removed. A back edge keeps its block, in which the threads that go round again reconverge.

use rabench_mali_ir::backend::Allocated;
use rabench_mali_ir::ir::{self, BlockId, Comparison, Modifier, Opcode, Registers, Release};

type Block = ir::Block<Registers>;

/// Returns the blocks that are left, by their old numbers. It does nothing to a program that follows
/// Mesa 22.3, which has no such pass.
pub fn bypass_idle_blocks(program: &mut Allocated) -> Vec<BlockId> {
    let blocks = &mut program.blocks;
    let mut order: Vec<_> = (0..blocks.len()).map(BlockId::new).collect();
    if program.release == Release::Mesa22 {
        return order;
    }
    // Removing the arms of an `if` can leave the arm around it idle.
    loop {
        let mut kept = Vec::with_capacity(order.len());
        for (place, &block) in order.iter().enumerate() {
            let neighbours = kept.last().copied().zip(order.get(place + 1).copied());
            if !neighbours.is_some_and(|(previous, next)| bypass(blocks, previous, block, next)) {
                kept.push(block);
            }
        }
        if kept.len() == order.len() {
            break;
        }
        order = kept;
    }
    for pair in order.windows(2) {
        let block = &mut blocks[pair[0].index()];
        if block.successors[..] == [pair[1]] && ends_in_branch(block) {
            block.instructions.pop();
        }
    }
    renumber(blocks, &order);
    order
}

fn ends_in_branch(block: &Block) -> bool {
    block.branch().is_some_and(|branch| branch.opcode != Opcode::Jump)
}

/// Takes `id` out of the graph if it is idle and its predecessor can do without it, and says whether
/// it did. It is laid out between `previous` and `next`.
fn bypass(blocks: &mut [Block], previous: BlockId, id: BlockId, next: BlockId) -> bool {
    let block = &blocks[id.index()];
    let is_idle = block.instructions.len() == usize::from(ends_in_branch(block));
    let (true, &[from], &[to]) = (is_idle, &block.predecessors[..], &block.successors[..]) else {
        return false;
    };
    let source = &mut blocks[from.index()];
    let can_bypass = match source.successors[..] {
        _ if !ends_in_branch(source) => from == previous && to == next,
        _ if to <= id => false,
        [taken, ..] if taken == id => true,
        // A branch over a jump becomes the opposite branch to the jump's target.
        [taken, _] => taken == next && invert(source),
        _ => false,
    };
    if !can_bypass {
        return false;
    }
    source.successors[0] = to;
    source
        .instructions
        .last_mut()
        .and_then(|last| last.target.as_mut())
        .into_iter()
        .for_each(|target| *target = to);
    let ways_meet = source.successors[..] == [to, to];
    if ways_meet {
        source.successors.pop();
        source.instructions.pop();
    }
    let predecessors = &mut blocks[to.index()].predecessors;
    predecessors.retain(|&mut other| other != id);
    if !ways_meet {
        predecessors.push(from);
    }
    true
}

/// Exchanges the two ways out of `block`, if its test has an opposite, and says whether it has. The
/// caller sets the branch's target.
fn invert(block: &mut Block) -> bool {
    let branch = block.instructions.last_mut().expect("a block with two successors has a branch");
    // Mesa's branches all test for equality. An order between floats has no opposite, because of NaN.
    let opposite = match branch.modifiers.iter().collect::<Vec<_>>()[..] {
        [Modifier::Comparison(Comparison::Eq)] => Comparison::Ne,
        [Modifier::Comparison(Comparison::Ne)] => Comparison::Eq,
        _ => return false,
    };
    *branch = ir::Instruction { modifiers: Default::default(), ..branch.clone() }.with(opposite);
    block.successors.swap(0, 1);
    true
}

/// Keeps only the blocks of `order`, which is ascending.
fn renumber(blocks: &mut Vec<Block>, order: &[BlockId]) {
    *blocks = order.iter().map(|id| std::mem::take(&mut blocks[id.index()])).collect();
    for Block { instructions, successors, predecessors, .. } in blocks {
        let target = instructions.last_mut().and_then(|last| last.target.as_mut());
        for id in successors.iter_mut().chain(predecessors).chain(target) {
            *id = BlockId::new(order.binary_search(id).expect("no edge leads to a bypassed block"));
        }
    }
}

#[cfg(test)]
mod tests {
    use rabench_mali_ir::backend::assemble::assemble;
    use rabench_mali_ir::ir::Stage;

    use super::*;

    /// Blocks as `assemble` makes them, but in which Valhall's unconditional branch has one way.
    fn blocks(text: &str) -> Vec<Block> {
        let mut blocks = assemble(&text.replace("GOTO", "JUMP u256, u256"));
        for block in &mut blocks {
            block.predecessors.sort_unstable();
            if let Some(last) = block.instructions.last_mut()
                && last.opcode == Opcode::Jump
                && last.sources.len() == 2
            {
                last.opcode = Opcode::BranchzI16;
            }
        }
        blocks
    }

    #[track_caller]
    fn assert_becomes(release: Release, before: &str, after: &str) {
        let (stage, blocks_before) = (Stage::Compute, blocks(before));
        let tier = super::super::tiers(stage, 64, true)[0];
        let mut program = Allocated { stage, release, tier, blocks: blocks_before };
        bypass_idle_blocks(&mut program);
        program.blocks.iter_mut().for_each(|block| block.predecessors.sort_unstable());
        assert_eq!(program.blocks, blocks(after));
    }

    #[test]
    fn an_empty_else_goes_with_the_branch_over_it_but_a_jump_stays() {
        let before = "BRANCHZ.i16.eq r0, u256 -> block2 | NOP; GOTO -> block3 | | NOP";
        let after = "BRANCHZ.i16.eq r0, u256 -> block2 | NOP | NOP";
        assert_becomes(Release::Mesa26, before, after);
        assert_becomes(Release::Mesa22, before, before);
        assert_becomes(
            Release::Mesa26,
            "BRANCHZ.i16.eq r0, #0x0 -> block2 | NOP; JUMP #0x0 -> block3 | | NOP",
            "BRANCHZ.i16.eq r0, #0x0 -> block2 | NOP; JUMP #0x0 -> block2 | NOP",
        );
    }

    #[test]
    fn a_break_inverts_its_test_and_a_back_edge_keeps_its_block() {
        assert_becomes(
            Release::Mesa26,
            "NOP | BRANCHZ.i16.eq r0, u256 -> block3 | GOTO -> block4 | GOTO -> block1 | NOP",
            "NOP | BRANCHZ.i16.ne r0, u256 -> block3 | GOTO -> block1 | NOP",
        );
    }

    #[test]
    fn an_order_between_floats_is_not_inverted() {
        let text = "BRANCHZ.f32.lt r0, u256 -> block2 | GOTO -> block3 | NOP | NOP";
        assert_becomes(Release::Mesa26, text, text);
    }

    #[test]
    fn nested_ifs_with_idle_arms_vanish() {
        assert_becomes(
            Release::Mesa26,
            "NOP; BRANCHZ.i16.eq r0, u256 -> block5 | BRANCHZ.i16.eq r1, u256 -> block3 \
             | GOTO -> block4 | | GOTO -> block6 | | NOP",
            "NOP | NOP",
        );
    }
}
