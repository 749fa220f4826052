//! Chooses where the windows start, so that regalloc2 needs few copies to serve them.
//!
//! Windows, and the words that pass between them directly or through phis and ties, are joined into
//! rigid shapes of registers and time, hottest link first. A link is dropped if it would put two
//! words in one place. All that is fixed is one shape. The others are then packed, widest first, where
//! they overlap least. Only the windows' bases are kept: the words remain regalloc2's to place.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::file::ManagedRegisters;
use super::windows::{Window, Windows};
use crate::shared::analysis::Liveness;
use crate::shared::intervals::{
    Intervals, LiveRange, clobber_position, read_position, write_position,
};
use crate::shared::lists::reset;
use crate::{Inst, Problem, Reg, RegSet, Word};

/// A link is dropped rather than compare more pairs of claims than this.
const MAX_COMPARISONS: usize = 1 << 14;

/// The shape whose lanes are the registers themselves.
const FIXED: usize = 0;

/// A word in one lane of a shape, from `start` to just before `end`.
#[derive(Clone, Copy)]
struct Claim {
    start: u32,
    end: u32,
    word: Word,
    lane: i32,
}

impl Claim {
    fn new(LiveRange { start, end, word }: LiveRange, lane: i32) -> Self {
        Self { start, end, word, lane }
    }
}

#[derive(Default)]
struct Shape {
    claims: SmallVec<[Claim; 4]>,
    /// Indices into [`WindowPlanner::seats`].
    members: SmallVec<[u32; 4]>,
    /// The registers that lane 0 can have.
    bases: RegSet,
    lowest_lane: i32,
    highest_lane: i32,
}

#[derive(Clone, Copy)]
struct Seat {
    shape: usize,
    lane: i32,
}

#[derive(Default)]
pub(super) struct WindowPlanner {
    intervals: Intervals,
    shapes: Vec<Shape>,
    /// For each word, then for each window.
    seats: Vec<Option<Seat>>,
    /// By position: the registers that the shapes packed so far claim.
    taken: Vec<RegSet>,
}

impl WindowPlanner {
    pub fn choose_bases(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        file: &ManagedRegisters,
        windows: &mut Windows,
    ) {
        if windows.list.iter().all(|window| window.fixed.is_some()) {
            return;
        }
        self.intervals.compute(problem, liveness);
        self.start_shapes(problem, &windows.list);
        self.link_all(problem, file, &windows.list);
        self.pack(problem, &mut windows.list);
    }

    /// Makes the fixed shape, and one for each other window.
    fn start_shapes(&mut self, problem: &Problem, windows: &[Window]) {
        reset(&mut self.seats, problem.word_count() + windows.len(), None);
        let mut fixed = Shape { bases: RegSet::span(Reg(0), 1), ..Shape::default() };
        for &(value, base) in problem.preloads() {
            for (word, lane) in problem.words(value).iter().zip(base.0.into()..) {
                let ranges = self.intervals.remaining(*word, 0).iter();
                fixed.claims.extend(ranges.map(|&range| Claim::new(range, lane)));
                self.seats[word.index()] = Some(Seat { shape: FIXED, lane });
            }
        }
        for inst in (0..problem.inst_count()).map(Inst::new) {
            let moment = LiveRange::at(clobber_position(inst), Word::UNDEFINED);
            let clobbers = problem.clobbers(inst).into_iter().flat_map(RegSet::iter);
            fixed.claims.extend(clobbers.map(|reg| Claim::new(moment, reg.0.into())));
        }
        self.shapes.clear();
        self.shapes.push(fixed);
        for (window, member) in windows.iter().zip(problem.word_count()..) {
            let seat = match window.fixed {
                Some(reg) => Seat { shape: FIXED, lane: reg.0.into() },
                None if window.bases.is_empty() => continue,
                None => self.new_shape(member, window.bases),
            };
            self.seats[member] = Some(seat);
            let shape = &mut self.shapes[seat.shape];
            let sides = [
                (window.read(problem), read_position(window.inst)),
                (window.written(problem), write_position(window.inst)),
            ];
            for (words, position) in sides {
                for (&word, lane) in words.iter().zip(seat.lane..).filter(|(w, _)| w.is_defined()) {
                    shape.claims.push(Claim::new(LiveRange::at(position, word), lane));
                    shape.highest_lane = shape.highest_lane.max(lane);
                }
            }
        }
    }

    fn new_shape(&mut self, member: usize, bases: RegSet) -> Seat {
        let members = SmallVec::from_slice(&[member as u32]);
        self.shapes.push(Shape { members, bases, ..Shape::default() });
        Seat { shape: self.shapes.len() - 1, lane: 0 }
    }

    fn link_all(&mut self, problem: &Problem, file: &ManagedRegisters, windows: &[Window]) {
        let link_window = |plan: &mut Self, index: usize, words: &[Word]| {
            for (&word, offset) in words.iter().zip(0..) {
                plan.link(file, problem.word_count() + index, offset, word);
            }
        };
        for (index, window) in windows.iter().enumerate() {
            link_window(self, index, window.written(problem));
        }
        let mut blocks: Vec<_> = problem.blocks().collect();
        blocks.sort_by_key(|&block| Reverse(problem.loop_depth(block)));
        for block in blocks {
            let first = windows.partition_point(|window| window.inst < problem.first_inst(block));
            let end = windows.partition_point(|window| window.inst <= problem.terminator(block));
            for (window, index) in windows[first..end].iter().zip(first..) {
                link_window(self, index, window.read(problem));
            }
            for (phi, source) in problem.phi_copies(block) {
                if self.seat_word(file, phi).is_some() {
                    self.link(file, phi.index(), 0, source);
                }
            }
        }
    }

    /// The seat of a word that is ever live. It is given a shape if it has none.
    fn seat_word(&mut self, file: &ManagedRegisters, word: Word) -> Option<Seat> {
        if !word.is_defined() || self.intervals.remaining(word, 0).is_empty() {
            return None;
        }
        if self.seats[word.index()].is_none() {
            let seat = self.new_shape(word.index(), file.managed);
            let ranges = self.intervals.remaining(word, 0).iter();
            self.shapes[seat.shape].claims.extend(ranges.map(|&range| Claim::new(range, 0)));
            self.seats[word.index()] = Some(seat);
        }
        self.seats[word.index()]
    }

    /// Tries to seat `word` so many lanes after `member`.
    fn link(&mut self, file: &ManagedRegisters, member: usize, offset: i32, word: Word) {
        let (Some(a), Some(b)) = (self.seats[member], self.seat_word(file, word)) else { return };
        if a.shape == b.shape {
            return;
        }
        let size = |seat: Seat| (seat.shape == FIXED, self.shapes[seat.shape].members.len());
        let shift = a.lane + offset - b.lane;
        match size(a) >= size(b) {
            true => self.absorb(a.shape, b.shape, shift),
            false => self.absorb(b.shape, a.shape, -shift),
        }
    }

    /// Moves all of shape `from` into shape `into`, `shift` lanes further on, if they agree.
    fn absorb(&mut self, into: usize, from: usize, shift: i32) {
        let (host, guest) = (&self.shapes[into], &self.shapes[from]);
        let bases = host.bases & guest.bases.lowered_by(shift as isize);
        let lowest = host.lowest_lane.min(guest.lowest_lane + shift);
        let highest = host.highest_lane.max(guest.highest_lane + shift);
        let collides = |new: &Claim| {
            host.claims.iter().any(|old| {
                old.lane == new.lane + shift
                    && (old.start < new.end && new.start < old.end)
                    && old.word != new.word
            })
        };
        if bases.is_empty()
            || (into != FIXED && highest - lowest >= Problem::MAX_WIDTH as i32)
            || host.claims.len() * guest.claims.len() > MAX_COMPARISONS
            || guest.claims.iter().any(collides)
        {
            return;
        }
        let guest = std::mem::take(&mut self.shapes[from]);
        for &member in &guest.members {
            let seat = &mut self.seats[member as usize];
            *seat = seat.map(|seat| Seat { shape: into, lane: seat.lane + shift });
        }
        let host = &mut self.shapes[into];
        (host.bases, host.lowest_lane, host.highest_lane) = (bases, lowest, highest);
        host.members.extend_from_slice(&guest.members);
        host.claims.extend(guest.claims.iter().map(|&c| Claim { lane: c.lane + shift, ..c }));
    }

    fn pack(&mut self, problem: &Problem, windows: &mut [Window]) {
        let Self { shapes, seats, taken, .. } = self;
        let seats = &seats[problem.word_count()..];
        let mut order: Vec<_> = seats.iter().flatten().map(|seat| seat.shape).collect();
        order.push(FIXED);
        order.sort_unstable();
        order.dedup();
        order.sort_by_cached_key(|&index| {
            let shape = &shapes[index];
            let start = shape.claims.iter().map(|claim| claim.start).min();
            (index != FIXED, Reverse(shape.highest_lane - shape.lowest_lane), start)
        });
        reset(taken, read_position(Inst::new(problem.inst_count())) as usize, RegSet::EMPTY);
        for index in order {
            let shape = &mut shapes[index];
            let Some(base) = least_crowded_base(shape, taken) else { continue };
            shape.bases = RegSet::span(base, 1);
            for claim in &shape.claims {
                let reg = register(base, claim.lane);
                taken[claim.start as usize..claim.end as usize]
                    .iter_mut()
                    .for_each(|t| t.insert(reg));
            }
        }
        for (window, seat) in windows.iter_mut().zip(seats).filter(|(w, _)| w.fixed.is_none()) {
            window.base =
                seat.and_then(|seat| Some(register(shapes[seat.shape].bases.first()?, seat.lane)));
        }
    }
}

/// The lowest base at which the fewest of a shape's claims meet those already packed.
fn least_crowded_base(shape: &Shape, taken: &[RegSet]) -> Option<Reg> {
    let blocked = |claim: &Claim| {
        let during = &taken[claim.start as usize..claim.end as usize];
        during.iter().fold(RegSet::EMPTY, |all, &now| all | now).lowered_by(claim.lane as isize)
    };
    let free = shape.claims.iter().fold(shape.bases, |free, claim| free - blocked(claim));
    free.first().or_else(|| {
        let mut collisions = [0u32; Reg::LIMIT];
        for claim in &shape.claims {
            (blocked(claim) & shape.bases).iter().for_each(|base| collisions[base.index()] += 1);
        }
        shape.bases.iter().min_by_key(|base| collisions[base.index()])
    })
}

fn register(base: Reg, lane: i32) -> Reg {
    Reg((i32::from(base.0) + lane) as u8)
}
