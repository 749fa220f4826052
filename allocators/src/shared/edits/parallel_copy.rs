//! Sequences a parallel copy between registers, slots and constants.
//!
//! A copy is ready when nothing pending reads its destination. When none is ready, only cycles are
//! left, and one is opened through a spare register or a swap, whichever is cheaper, or else
//! through a spare slot. Each step completes a copy or opens a cycle, so the loop ends.

use crate::{Edit, EditCosts, Reg, RegSet, Slot, Word};

/// A place that holds one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// A register.
    Register(Reg),
    /// A word of spill memory.
    Slot(Slot),
}

/// What a copy reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// What this place holds before any of the copies.
    At(Location),
    /// A constant.
    Constant(Word),
}

impl From<Reg> for Location {
    fn from(reg: Reg) -> Self {
        Location::Register(reg)
    }
}

impl From<Slot> for Location {
    fn from(slot: Slot) -> Self {
        Location::Slot(slot)
    }
}

impl<T: Into<Location>> From<T> for Source {
    fn from(location: T) -> Self {
        Source::At(location.into())
    }
}

/// Copies that all read before any of them writes.
#[derive(Clone, Debug, Default)]
pub struct ParallelCopy {
    pending: Vec<(Source, Location)>,
    /// Registers that hold their final content.
    settled: RegSet,
    costs: EditCosts,
}

impl ParallelCopy {
    /// Sets the prices by which swaps are weighed against moves.
    pub fn set_costs(&mut self, costs: EditCosts) {
        self.costs = costs;
    }

    /// Adds a copy. No two have the same destination. A copy onto itself protects that register.
    #[inline]
    pub fn add(&mut self, from: impl Into<Source>, to: impl Into<Location>) {
        match (from.into(), to.into()) {
            (from, to) if from != Source::At(to) => self.pending.push((from, to)),
            (_, Location::Register(reg)) => self.settled.insert(reg),
            (_, Location::Slot(_)) => {}
        }
    }

    /// Adds a copy onto itself for each of `registers`.
    #[inline]
    pub fn keep(&mut self, registers: RegSet) {
        self.settled |= registers;
    }

    /// Whether there could be a cycle, or a copy to a slot through a register.
    #[inline]
    pub(super) fn may_need_spare(&self) -> bool {
        !matches!(self.pending[..], [] | [(_, Location::Register(_))])
    }

    /// Emits the copies added since the last call.
    ///
    /// Registers of `usable` that the copies do not mention may be overwritten. Only copies to
    /// slots touch `spare_slots`, the first of two unused slots, and they need `usable` not to be
    /// empty.
    pub fn sequence(&mut self, usable: RegSet, spare_slots: Slot, mut emit: impl FnMut(Edit)) {
        // Stores go first and loads last, which leaves the most registers spare for longest.
        self.pending.sort_by_key(|copy| match copy {
            (_, Location::Slot(_)) => 0,
            (Source::At(Location::Register(_)), _) => 1,
            _ => 2,
        });
        while !self.pending.is_empty() {
            let before = self.pending.len();
            let mut index = 0;
            while let Some(&(from, to)) = self.pending.get(index) {
                if self.pending.iter().any(|copy| copy.0 == Source::At(to)) {
                    index += 1;
                    continue;
                }
                self.copy(from, to, usable, spare_slots.plus(1), &mut emit);
                self.pending.remove(index);
                if let Location::Register(reg) = to {
                    self.settled.insert(reg);
                    // Later readers of the same slot get a move instead of a second fill.
                    if matches!(from, Source::At(Location::Slot(_))) {
                        self.redirect(from, to);
                    }
                }
            }
            if self.pending.len() == before {
                self.open_cycle(usable, spare_slots, &mut emit);
            }
        }
        self.settled = RegSet::EMPTY;
    }

    /// Frees one destination. A cycle of n registers takes n + 1 moves through a spare register,
    /// or n - 1 swaps.
    fn open_cycle(&mut self, usable: RegSet, spare_slots: Slot, emit: &mut impl FnMut(Edit)) {
        let between_registers =
            self.pending.iter().enumerate().find_map(|(index, copy)| match *copy {
                (Source::At(Location::Register(from)), Location::Register(to)) => {
                    Some((index, from, to))
                }
                _ => None,
            });
        let should_swap = between_registers.is_some_and(|(_, _, to)| self.is_cheaper_by_swaps(to));
        let spare = self.spare_register(usable, 0).filter(|_| !should_swap);
        let (from, parking) = match (between_registers, spare) {
            (Some((index, from, to)), None) => {
                emit(Edit::Swap(from, to));
                self.pending.remove(index);
                self.settled.insert(to);
                self.redirect(to.into(), from.into());
                if let Some(closed) =
                    self.pending.iter().position(|c| *c == (from.into(), from.into()))
                {
                    self.pending.remove(closed);
                    self.settled.insert(from);
                }
                return;
            }
            (Some((_, from, _)), Some(spare)) => (from.into(), spare.into()),
            (None, spare) => (self.pending[0].0, spare.map_or(spare_slots.into(), Location::from)),
        };
        self.copy(from, parking, usable, spare_slots.plus(1), emit);
        self.redirect(from, parking);
    }

    /// Whether `start` is in a cycle of registers that is short enough for swaps to win.
    fn is_cheaper_by_swaps(&self, start: Reg) -> bool {
        let source_of = |&to: &Reg| match self.pending.iter().find(|copy| copy.1 == to.into())? {
            &(Source::At(Location::Register(from)), _) => Some(from),
            _ => None,
        };
        let [swap, copy] = [self.costs.swap, self.costs.copy].map(usize::from);
        let lengths = (2..=self.pending.len()).take_while(|n| (n - 1) * swap < (n + 1) * copy);
        let members = std::iter::successors(source_of(&start), source_of).skip(1);
        lengths.zip(members).any(|(_, member)| member == start)
    }

    fn redirect(&mut self, from: Source, to: Location) {
        self.pending.iter_mut().filter(|copy| copy.0 == from).for_each(|copy| copy.0 = to.into());
    }

    /// One that is `offset` into a run of spare ones, if there is such a run.
    fn spare_register(&self, usable: RegSet, offset: usize) -> Option<Reg> {
        let mut spare = usable - self.settled;
        for copy in &self.pending {
            if let Source::At(Location::Register(reg)) = copy.0 {
                spare.remove(reg);
            }
        }
        let run = spare.bases(Edit::MAX_WORDS, 2).first();
        run.map(|base| base.plus(offset)).or(spare.first())
    }

    /// Emits one copy. Memory is written from a register, which is borrowed if none is spare.
    fn copy(
        &self,
        from: Source,
        to: Location,
        usable: RegSet,
        save_slot: Slot,
        emit: &mut impl FnMut(Edit),
    ) {
        let load = |to| match from {
            Source::At(Location::Register(from)) => Edit::Move { from, to },
            Source::At(Location::Slot(from)) => Edit::Fill { from, to, words: 1 },
            Source::Constant(word) => Edit::Remat { word, to },
        };
        let store = |from, to| Edit::Spill { from, to, words: 1 };
        match (from, to) {
            (_, Location::Register(to)) => emit(load(to)),
            (Source::At(Location::Register(from)), Location::Slot(to)) => emit(store(from, to)),
            // Neighbouring slots go through neighbouring registers, so that their spills can be joined.
            (_, Location::Slot(to)) => {
                match self.spare_register(usable, to.index() % Edit::MAX_WORDS) {
                    Some(spare) => [load(spare), store(spare, to)].into_iter().for_each(emit),
                    None => {
                        let lent = usable.first().expect("a copy to a slot has a usable register");
                        let restore = Edit::Fill { from: save_slot, to: lent, words: 1 };
                        [store(lent, save_slot), load(lent), store(lent, to), restore]
                            .into_iter()
                            .for_each(emit);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    const REGISTERS: usize = 5;
    const PLACES: usize = 9;

    fn place(index: usize) -> Location {
        if index < REGISTERS { Reg(index as u8).into() } else { Slot(index as u32).into() }
    }

    #[test]
    fn every_mapping_is_carried_out_with_or_without_spare_registers() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let mut copies = ParallelCopy::default();
        for _ in 0..20_000 {
            let mut wanted = [None; PLACES];
            let mut permutation: Vec<usize> = (0..PLACES).collect();
            rand::seq::SliceRandom::shuffle(&mut permutation[..], &mut rng);
            let disorder = rng.random_range(0.0..0.3);
            for to in 0..PLACES {
                if rng.random_bool(disorder) {
                    continue;
                }
                let from = if rng.random_bool(disorder) {
                    rng.random_range(0..12)
                } else {
                    permutation[to]
                };
                let constant = Source::Constant(Word::new(from));
                copies.add(if from < PLACES { place(from).into() } else { constant }, place(to));
                wanted[to] = Some(from);
            }
            let mut state: Vec<usize> = (0..PLACES + 2).collect();
            copies.sequence(RegSet::range(0..REGISTERS), Slot(PLACES as u32), |edit| match edit {
                Edit::Move { from, to } => state[to.index()] = state[from.index()],
                Edit::Swap(a, b) => state.swap(a.index(), b.index()),
                Edit::Remat { word, to } => state[to.index()] = word.index(),
                Edit::Spill { from, to, .. } => state[to.index()] = state[from.index()],
                Edit::Fill { from, to, .. } => state[to.index()] = state[from.index()],
            });
            assert!(wanted.iter().zip(&state).all(|(want, got)| want.is_none_or(|w| w == *got)));
        }
    }

    #[test]
    fn a_rotation_takes_a_spare_register_before_it_takes_swaps() {
        let count = |file| {
            let (mut copies, mut edits) = (ParallelCopy::default(), Vec::new());
            (0..3).for_each(|reg| copies.add(Reg(reg), Reg((reg + 1) % 3)));
            copies.sequence(RegSet::range(0..file), Slot(0), |edit| edits.push(edit));
            (edits.len(), edits.iter().filter(|edit| matches!(edit, Edit::Swap(..))).count())
        };
        assert_eq!([count(4), count(3)], [(4, 0), (2, 2)]);
    }
}
