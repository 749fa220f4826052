//! Joins spills, and fills, into accesses of several words.
//!
//! Before: correct edits, in which each access moves one word. After: the same words reach the same
//! registers in time for the same reads.
//!
//! Accesses can join if their registers are neighbours, their slots are too, and they can meet. A fill
//! can move up while nothing touches its register or writes its slot. A spill can move down while
//! nothing writes its register or touches its slot. Neither leaves its block. The slots' numbers mean
//! nothing so far, so they are first given out again, in the order that the most accesses want.

use crate::shared::chains::Chains;
use crate::shared::lists::reset;
use crate::{Edit, Inst, OperandId, Problem, Reg, RegSet, Slot};

#[derive(Clone, Copy, Debug)]
struct Access {
    /// Its position among the edits, and the furthest one that it can take instead.
    at: usize,
    limit: usize,
    is_fill: bool,
    reg: Reg,
    slot: Slot,
    /// An access of the next register that it can meet.
    above: Option<usize>,
    has_below: bool,
}

impl Access {
    fn window(&self) -> (usize, usize) {
        if self.is_fill { (self.limit, self.at) } else { (self.at, self.limit) }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Merger {
    accesses: Vec<Access>,
    /// By slot: the position after its latest write, and the latest spill to it.
    slots: Vec<(usize, Option<usize>)>,
    chains: Chains,
    numbers: Vec<Slot>,
    is_merged: Vec<bool>,
}

impl Merger {
    /// The edits name slots below `slots`. `registers` are those of the operands.
    pub fn merge(
        &mut self,
        problem: &Problem,
        registers: &[Reg],
        slots: usize,
        edits: &mut Vec<(Inst, Edit)>,
    ) {
        self.find_accesses(problem, registers, slots, edits);
        self.renumber(problem, slots, edits);
        self.join(problem, false, edits);
        // The spills have moved, and may now be in a fill's way.
        self.find_accesses(
            problem,
            registers,
            self.numbers.iter().map(|it| it.index() + 1).max().unwrap_or(0),
            edits,
        );
        self.join(problem, true, edits);
    }

    fn find_accesses(
        &mut self,
        problem: &Problem,
        registers: &[Reg],
        slots: usize,
        edits: &[(Inst, Edit)],
    ) {
        self.accesses.clear();
        reset(&mut self.slots, slots, (0, None));
        let is_access =
            |(_, edit): &(_, Edit)| matches!(edit, Edit::Spill { .. } | Edit::Fill { .. });
        let mut start = 0;
        while let Some(first) = edits[start..].iter().position(is_access).map(|at| start + at) {
            let end = problem.terminator(problem.block_of(edits[first].0));
            start = first + edits[first..].partition_point(|it| it.0 <= end);
            let last =
                first + edits[first..start].iter().rposition(is_access).expect("the first is one");
            if first < last {
                self.scan(problem, registers, edits, first..last + 1);
            }
        }
    }

    /// Finds the accesses among the edits at `positions`, which are in one block.
    fn scan(
        &mut self,
        problem: &Problem,
        registers: &[Reg],
        edits: &[(Inst, Edit)],
        positions: std::ops::Range<usize>,
    ) {
        let first = self.accesses.len();
        let mut file = Touches { since: [positions.start; Reg::LIMIT], spills: [None; Reg::LIMIT] };
        let mut next = edits[positions.start].0;
        for at in positions.clone() {
            for inst in (std::mem::replace(&mut next, edits[at].0).0..next.0).map(Inst) {
                let span = |id: OperandId| {
                    RegSet::span(registers[id.index()], problem.operand_words(id).len())
                };
                let read = problem.sources(inst).map(span).fold(RegSet::EMPTY, |a, b| a | b);
                let lost = problem.clobbers(inst).copied().unwrap_or_default()
                    | problem.reserved(inst).unwrap_or_default();
                file.touch(
                    &mut self.accesses,
                    at,
                    read,
                    problem.results(inst).map(span).fold(lost, |a, b| a | b),
                );
            }
            let one = |reg| RegSet::span(reg, 1);
            let (read, written) = match edits[at].1 {
                Edit::Move { from, to } => (one(from), one(to)),
                Edit::Swap(a, b) => (RegSet::EMPTY, one(a) | one(b)),
                Edit::Remat { to, .. } => (RegSet::EMPTY, one(to)),
                Edit::Spill { from: reg, to: slot, words }
                | Edit::Fill { from: slot, to: reg, words } => {
                    let is_fill = matches!(edits[at].1, Edit::Fill { .. });
                    let limit = match is_fill {
                        true => file.since[reg.index()].max(self.slots[slot.index()].0),
                        false => positions.end - 1,
                    };
                    // Only the latest spill from a register is followed, so it stops the one before.
                    file.touch(
                        &mut self.accesses,
                        at + 1,
                        RegSet::EMPTY,
                        RegSet::span(reg, words.into()),
                    );
                    let spill = (words == 1 && !is_fill).then_some(self.accesses.len());
                    for (written, latest) in &mut self.slots[slot.index()..][..words.into()] {
                        stop(&mut self.accesses, std::mem::replace(latest, spill), at + 1);
                        *written = if is_fill { *written } else { at + 1 };
                    }
                    file.spills[reg.index()] = spill;
                    let access =
                        Access { at, limit, is_fill, reg, slot, above: None, has_below: false };
                    self.accesses.extend((words == 1).then_some(access));
                    continue;
                }
            };
            file.touch(&mut self.accesses, at + 1, read, written);
        }
        self.pair(first);
    }

    /// Links the accesses from `first` on to those of their kind in neighbouring registers.
    fn pair(&mut self, first: usize) {
        let mut latest = [[None::<usize>; Reg::LIMIT + 2]; 2];
        for own in first..self.accesses.len() {
            let Access { is_fill, reg, .. } = self.accesses[own];
            let latest = &mut latest[usize::from(is_fill)];
            for pair in [(latest[reg.index()], Some(own)), (Some(own), latest[reg.index() + 2])] {
                let (Some(low), Some(high)) = pair else { continue };
                let ((a, b), (c, d)) = (self.accesses[low].window(), self.accesses[high].window());
                if a.max(c) <= b.min(d)
                    && self.accesses[low].above.is_none()
                    && !self.accesses[high].has_below
                {
                    (self.accesses[low].above, self.accesses[high].has_below) = (Some(high), true);
                }
            }
            latest[reg.index() + 1] = Some(own);
        }
    }

    fn renumber(&mut self, problem: &Problem, slots: usize, edits: &mut [(Inst, Edit)]) {
        let costs = problem.edit_costs();
        self.chains.start(slots);
        for low in &self.accesses {
            if let Some(high) = low.above {
                let weight = problem.weight(problem.block_of(edits[low.at].0));
                // A pair that starts in an odd register can only be the middle of a longer access.
                let halved = u32::from(!low.reg.0.is_multiple_of(costs.access_align.max(1)));
                self.chains.want(
                    low.slot.index(),
                    self.accesses[high].slot.index(),
                    (2 * weight) >> halved,
                );
            }
        }
        let line = usize::from(costs.access_line);
        self.chains.link(if line > 1 { line } else { usize::MAX });
        reset(&mut self.numbers, slots, Slot(0));
        let mut is_used = vec![false; slots];
        for (_, edit) in &*edits {
            if let Edit::Spill { to: slot, .. } | Edit::Fill { from: slot, .. } = edit {
                is_used[slot.index()] = true;
            }
        }
        // Chains go first, so that single slots can fill the ends of their lines.
        let (mut next, mut gaps) = (0, Vec::new());
        for is_single in [false, true] {
            for chain in self.chains.all().filter(|chain| (chain.clone().count() == 1) == is_single)
            {
                if line > 1 && next % line + chain.clone().count() > line {
                    gaps.extend(next..next.next_multiple_of(line));
                    next = next.next_multiple_of(line);
                }
                for old in chain.filter(|&old| is_used[old]) {
                    let gap = gaps.pop_if(|_| is_single);
                    self.numbers[old] = Slot(gap.unwrap_or(next) as u32);
                    next += usize::from(gap.is_none());
                }
            }
        }
        for (_, edit) in edits {
            if let Edit::Spill { to: slot, .. } | Edit::Fill { from: slot, .. } = edit {
                *slot = self.numbers[slot.index()];
            }
        }
        self.accesses.iter_mut().for_each(|access| access.slot = self.numbers[access.slot.index()]);
    }

    /// Joins the fills, or else the spills.
    fn join(&mut self, problem: &Problem, is_fill: bool, edits: &mut Vec<(Inst, Edit)>) {
        reset(&mut self.is_merged, edits.len(), false);
        for lowest in self.accesses.iter().filter(|it| it.is_fill == is_fill && !it.has_below) {
            let mut rest =
                std::iter::successors(Some(lowest), |it| Some(&self.accesses[it.above?]))
                    .peekable();
            while let Some(&Access { reg, slot, .. }) = rest.peek().copied() {
                let (mut words, mut window) = (0, (0, usize::MAX));
                let widest = problem.edit_costs().widest_access(reg, slot);
                while let Some(access) = rest.next_if(|it| {
                    let (start, end) = it.window();
                    words < widest
                        && it.slot == slot.plus(words.into())
                        && start.max(window.0) <= end.min(window.1)
                }) {
                    window = (window.0.max(access.window().0), window.1.min(access.window().1));
                    self.is_merged[access.at] = true;
                    words += 1;
                }
                // Each is where the first fill was, or the last spill.
                let (at, edit) = match is_fill {
                    true => (window.1, Edit::Fill { from: slot, to: reg, words }),
                    false => (window.0, Edit::Spill { from: reg, to: slot, words }),
                };
                (edits[at].1, self.is_merged[at]) = (edit, false);
            }
        }
        let mut is_merged = self.is_merged.iter();
        edits.retain(|_| is_merged.next() == Some(&false));
    }
}

/// By register: the position after it was last touched, and the latest spill from it.
struct Touches {
    since: [usize; Reg::LIMIT],
    spills: [Option<usize>; Reg::LIMIT],
}

impl Touches {
    /// Notes something that comes just before the position `end`.
    fn touch(&mut self, accesses: &mut [Access], end: usize, read: RegSet, written: RegSet) {
        (read | written).for_each(|reg| self.since[reg.index()] = end);
        written.for_each(|reg| stop(accesses, self.spills[reg.index()].take(), end));
    }
}

/// Keeps `spill` before the position `end`. It can still join one that is before that.
fn stop(accesses: &mut [Access], spill: Option<usize>, end: usize) {
    if let Some(spill) = spill.map(|index| &mut accesses[index]) {
        spill.limit = spill.limit.min(end - 1).max(spill.at);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{builder, define, finish, read};
    use crate::{Allocation, check};

    /// Two words are stored from `r0` and `r1` to slots far apart, and filled there for two reads.
    /// Between those, a third word is written to the register `between`.
    fn merged(between: u8) -> Vec<Edit> {
        let mut b = builder(4);
        let [x, y] = [(); 2].map(|()| define(&mut b));
        define(&mut b);
        read(&mut b, &[x]);
        define(&mut b);
        read(&mut b, &[y]);
        let problem = finish(b);
        let registers = [0, 1, 2, 0, between, 1].map(Reg).to_vec();
        let spill = |reg, slot| Edit::Spill { from: Reg(reg), to: Slot(slot), words: 1 };
        let fill = |reg, slot| Edit::Fill { from: Slot(slot), to: Reg(reg), words: 1 };
        let mut edits = vec![
            (Inst(1), spill(0, 5)),
            (Inst(2), spill(1, 2)),
            (Inst(3), fill(0, 5)),
            (Inst(5), fill(1, 2)),
        ];
        Merger::default().merge(&problem, &registers, 6, &mut edits);
        check(&problem, &Allocation::new(0, registers, edits.clone())).unwrap();
        edits.into_iter().map(|(_, edit)| edit).collect()
    }

    #[test]
    fn accesses_meet_unless_a_register_is_written_between_them() {
        let spill = Edit::Spill { from: Reg(0), to: Slot(0), words: 2 };
        let fill = |at: u8, words| Edit::Fill { from: Slot(at.into()), to: Reg(at), words };
        assert_eq!(merged(2), [spill, fill(0, 2)]);
        assert_eq!(merged(1), [spill, fill(0, 1), fill(1, 1)]);
    }
}
