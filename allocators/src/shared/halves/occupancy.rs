//! Finds the registers that an allocation of halves uses at each instruction.
//!
//! This is liveness of halves in the allocated code. A live half carries the name of its word, so
//! that it ends on an edge whose phi source is undefined.

use crate::{Allocation, Block, Edit, Inst, Origin, Problem, Reg, RegSet, Size, Word};

/// The halves that are read later, each with the word that it is read as. A spill does not say
/// which that is, so its word is [`Word::UNDEFINED`].
type Live = Vec<(Reg, Word)>;

/// The whole registers that have a half in them at one instruction.
#[derive(Clone, Copy, Default)]
pub(super) struct Used {
    /// From the first edit before it until it has read its sources.
    pub before: RegSet,
    pub results: RegSet,
    /// Those that are read later.
    pub after: RegSet,
}

pub(super) fn by_inst(halves: &Problem, allocation: &Allocation) -> Vec<Used> {
    let mut used = vec![Used::default(); halves.inst_count()];
    let mut at_exit = vec![Live::new(); halves.blocks().len()];
    let mut is_stale = vec![true; at_exit.len()];
    // Sets only grow, and each round settles the paths that take one more back edge.
    while is_stale.contains(&true) {
        for block in halves.blocks().rev() {
            if !std::mem::take(&mut is_stale[block.index()]) {
                continue;
            }
            let mut live = at_exit[block.index()].clone();
            for inst in halves.insts(block).rev() {
                used[inst.index()] = step_back(halves, allocation, inst, &mut live);
            }
            for &predecessor in halves.predecessors(block) {
                let named = live.iter().filter_map(|&(half, word)| {
                    Some((half, name_before(halves, word, predecessor, block)?))
                });
                for half in named {
                    is_stale[predecessor.index()] |=
                        insert(&mut at_exit[predecessor.index()], half);
                }
            }
        }
    }
    used
}

/// `None` if `word` is a phi that the edge leaves undefined.
fn name_before(halves: &Problem, word: Word, predecessor: Block, block: Block) -> Option<Word> {
    if !word.is_defined() || halves.origin(word) != Origin::Phi(block) {
        return Some(word);
    }
    let (_, source) = halves.phi_copies(predecessor).find(|&(phi, _)| phi == word)?;
    source.is_defined().then_some(source)
}

fn insert(live: &mut Live, half: (Reg, Word)) -> bool {
    let is_new = !live.contains(&half);
    live.extend(is_new.then_some(half));
    is_new
}

/// Takes `live` back over `inst` and its edits, and returns the registers that they use.
fn step_back(halves: &Problem, allocation: &Allocation, inst: Inst, live: &mut Live) -> Used {
    let overwrite = |live: &mut Live, base: Reg, width: usize| {
        live.retain(|&(half, _)| !(base.index()..base.index() + width).contains(&half.index()));
        Size::Half.span(base, width)
    };
    let registers = |live: &Live| live.iter().map(|&(half, _)| Size::Half.register(half)).collect();
    let (mut before, mut results, after) = (RegSet::EMPTY, RegSet::EMPTY, registers(live));
    for result in halves.results(inst) {
        results |= overwrite(
            live,
            allocation.registers[result.index()],
            halves.operand_words(result).len(),
        );
    }
    let mut write = |live: &mut Live, base, width| before |= overwrite(live, base, width);
    for source in halves.sources(inst) {
        let words = halves.operand_words(source).iter().enumerate();
        for (offset, &word) in words.filter(|(_, word)| word.is_defined()) {
            insert(live, (allocation.registers[source.index()].plus(offset), word));
        }
    }
    let edits = &allocation.edits[allocation.edits.partition_point(|edit| edit.0 < inst)..];
    for &(_, edit) in edits[..edits.partition_point(|edit| edit.0 == inst)].iter().rev() {
        match edit {
            Edit::Move { from, to } => {
                let carried: Live =
                    live.iter().filter(|it| it.0 == to).map(|it| (from, it.1)).collect();
                write(live, to, 1);
                carried.into_iter().for_each(|half| _ = insert(live, half));
            }
            Edit::Swap(a, b) => {
                let swapped = |half| {
                    if half == a {
                        b
                    } else if half == b {
                        a
                    } else {
                        half
                    }
                };
                let before = live.iter().map(|&(half, word)| (swapped(half), word)).collect();
                [a, b].into_iter().for_each(|half| write(live, half, 1));
                *live = before;
            }
            Edit::Remat { to, .. } => write(live, to, 1),
            Edit::Fill { to, words, .. } => write(live, to, words.into()),
            Edit::Spill { from, words, .. } => {
                (0..words.into()).for_each(|n| _ = insert(live, (from.plus(n), Word::UNDEFINED)));
            }
        }
    }
    // Whatever is live later and is not written here was live all along.
    Used { before: before | registers(live), results, after }
}
