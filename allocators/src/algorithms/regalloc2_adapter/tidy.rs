//! Uses the edits that regalloc2 lacks: swaps, and spills and fills of several words.
//!
//! Without these it would be charged for a smaller set of edits, and not for its decisions. Every
//! instruction finds the same words in the same registers afterwards.

use smallvec::SmallVec;

use crate::shared::chains::Chains;
use crate::shared::edits::{ParallelCopy, Source};
use crate::shared::lists::Marks;
use crate::{Edit, Inst, Reg, RegSet, Slot};

/// The first register and slot of a spill or fill.
pub(super) fn transfer(edit: Edit) -> Option<(Reg, Slot)> {
    match edit {
        Edit::Spill { from: reg, to: slot, .. } | Edit::Fill { from: slot, to: reg, .. } => {
            Some((reg, slot))
        }
        _ => None,
    }
}

/// Does without the slots that only break a cycle of moves, and so carry nothing past an instruction.
pub(super) fn without_scratch_slots(edits: &[(Inst, Edit)], slots: usize) -> Vec<(Inst, Edit)> {
    let gaps = || edits.chunk_by(|a, b| a.0 == b.0);
    let (mut lasts, mut stored) = (vec![false; slots], Marks::default());
    for gap in gaps() {
        stored.reset(slots);
        for &(_, edit) in gap {
            match edit {
                Edit::Spill { to, .. } => _ = stored.insert(to.index()),
                Edit::Fill { from, .. } => lasts[from.index()] |= !stored.contains(from.index()),
                _ => {}
            }
        }
    }
    let mut tidied = Vec::with_capacity(edits.len());
    for gap in gaps() {
        let mut slots = gap.iter().filter_map(|&(_, edit)| transfer(edit)).peekable();
        if slots.peek().is_some() && slots.all(|(_, slot)| !lasts[slot.index()]) {
            let emit = |edit| tidied.push((gap[0].0, edit));
            effect_on_registers(gap).sequence(RegSet::EMPTY, Slot(0), emit);
        } else {
            tidied.extend_from_slice(gap);
        }
    }
    tidied
}

fn effect_on_registers(gap: &[(Inst, Edit)]) -> ParallelCopy {
    let mut writes = SmallVec::<[(Source, Source); 16]>::new();
    let content = |writes: &[(Source, Source)], place| {
        writes.iter().rfind(|write| write.0 == place).map_or(place, |write| write.1)
    };
    let mut written = RegSet::EMPTY;
    for &(_, edit) in gap {
        let (from, to) = match edit {
            Edit::Spill { from, to, .. } => {
                writes.push((to.into(), content(&writes, from.into())));
                continue;
            }
            Edit::Move { from, to } => (from.into(), to),
            Edit::Fill { from, to, .. } => (from.into(), to),
            Edit::Remat { word, to } => (Source::Constant(word), to),
            Edit::Swap(..) => unreachable!("regalloc2 makes no swaps"),
        };
        writes.push((to.into(), content(&writes, from)));
        written.insert(to);
    }
    let mut copy = ParallelCopy::default();
    written.iter().for_each(|reg| copy.add(content(&writes, reg.into()), reg));
    copy
}

/// Joins spills, or fills, that follow each other and have neighbouring registers. The slots are
/// renumbered so that they are neighbours too.
pub(super) fn widen_transfers(edits: &mut Vec<(Inst, Edit)>, slots: usize) {
    for run in edits.chunk_by_mut(is_same_run) {
        let slot = |entry: &(Inst, Edit)| transfer(entry.1).map(|(_, slot)| slot);
        // Two stores to one slot must keep their order; the stable sort sees to that for loads.
        if (1..run.len()).all(|n| run[..n].iter().all(|other| slot(other) != slot(&run[n]))) {
            run.sort_by_key(|entry| transfer(entry.1).map(|(reg, _)| reg));
        }
    }
    let numbers = neighbourly_numbers(edits, slots);
    for (_, edit) in edits.iter_mut() {
        if let Edit::Spill { to: slot, .. } | Edit::Fill { from: slot, .. } = edit {
            *slot = numbers[slot.index()];
        }
    }
    edits.dedup_by(|next, first| {
        let places = transfer(first.1).zip(transfer(next.1)).filter(|_| is_same_run(first, next));
        let (Some((a, b)), Edit::Spill { words, .. } | Edit::Fill { words, .. }) =
            (places, &mut first.1)
        else {
            return false;
        };
        let count = usize::from(*words);
        let joins =
            count < Edit::MAX_WORDS && a.0.index() + count == b.0.index() && a.1.plus(count) == b.1;
        *words += u8::from(joins);
        joins
    });
}

fn is_same_run(a: &(Inst, Edit), b: &(Inst, Edit)) -> bool {
    use Edit::{Fill, Spill};
    a.0 == b.0 && matches!((a.1, b.1), (Spill { .. }, Spill { .. }) | (Fill { .. }, Fill { .. }))
}

/// Chains the slots whose transfers could be joined, commonest pair first, and numbers along the
/// chains.
fn neighbourly_numbers(edits: &[(Inst, Edit)], slots: usize) -> Vec<Slot> {
    let mut chains = Chains::default();
    chains.start(slots);
    for pair in edits.windows(2).filter(|pair| is_same_run(&pair[0], &pair[1])) {
        if let Some((a, b)) = transfer(pair[0].1).zip(transfer(pair[1].1))
            && a.0.index() + 1 == b.0.index()
        {
            chains.want(a.1.index(), b.1.index(), 1);
        }
    }
    chains.link(usize::MAX);
    let mut numbers = vec![Slot(0); slots];
    chains.all().flatten().zip(0..).for_each(|(slot, number)| numbers[slot] = Slot(number));
    numbers
}
