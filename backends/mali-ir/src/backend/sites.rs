//! What each instruction of an [`Allocated`](super::Allocated) program stands for.

use rabench_allocators::{Allocation, Block, Edit};
use rabench_backend::listing::Site;

use super::{Allocated, Posed, Prepared, Target, apply};
use crate::ir::{BlockId, Opcode};

/// By block, then instruction: its site, and whether it is a `NOP`.
pub struct Sites(Vec<Vec<(Site, bool)>>);

impl Sites {
    /// Applies `allocation`, as [`Target::apply`] does.
    pub(super) fn apply(
        target: &dyn Target,
        prepared: &Prepared,
        posed: &Posed,
        allocation: &Allocation,
    ) -> (Allocated, Self) {
        let (allocated, dropped) = apply::apply(target, prepared, posed, allocation);
        let mut edits = allocation.edits.iter().enumerate().peekable();
        let blocks = allocated.blocks.iter().enumerate().map(|(index, block)| {
            let mut sites = Vec::new();
            for inst in posed.problem.insts(Block::new(index)) {
                while let Some((position, &(_, edit))) = edits.next_if(|(_, it)| it.0 == inst) {
                    sites.extend(std::iter::repeat_n(Site::Edit(position), length(edit)));
                }
                sites.push(Site::Inst(inst));
            }
            let kept = (0..).zip(sites).filter(|&(at, _)| !dropped.contains(&(index, at)));
            // A terminator that is no branch has no instruction, and is left over.
            let paired = kept.zip(&block.instructions);
            paired.map(|((_, site), inst)| (site, inst.opcode == Opcode::Nop)).collect()
        });
        let sites = Self(blocks.collect());
        (allocated, sites)
    }

    pub fn of(&self, block: BlockId, index: usize) -> Site {
        self.0[block.index()][index].0
    }

    /// Those of a block in order, for a machine that drops `NOP`s and adds its own.
    pub fn without_nops(&self, block: BlockId) -> impl Iterator<Item = Site> {
        self.0[block.index()].iter().filter(|(_, is_nop)| !is_nop).map(|&(site, _)| site)
    }
}

/// How many instructions `apply` makes of `edit`.
fn length(edit: Edit) -> usize {
    match edit {
        Edit::Move { from, to } if from == to => 0,
        Edit::Swap(..) => 3,
        _ => 1,
    }
}
