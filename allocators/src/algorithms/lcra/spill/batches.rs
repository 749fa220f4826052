//! Finds the words that leave together or return together, so that one access can move them.
//!
//! Before: the parts in memory are chosen. After: a list of [`Batch`]es, each of which the graph turns
//! into biases of one register between its words, with their registers kept free in between.
//!
//! A word has one slot, so all its accesses must agree on its neighbours. Words are therefore first put
//! in *rows* of up to four, by how often their accesses are close together. A batch is then the accesses
//! to consecutive words of one row that are close, and between which there is room.

use smallvec::SmallVec;

use super::ledger::Ledger;
use super::parts::{End, Parts, weight};
use crate::shared::analysis::Liveness;
use crate::shared::chains::Chains;
use crate::shared::disjoint_sets::DisjointSets;
use crate::shared::excess::{Excess, Side};
use crate::shared::lists::reset;
use crate::{Block, Edit, Inst, Origin, Problem, Word};

/// The most instructions that an access is moved by.
const FURTHEST: u32 = 32;
/// How many later accesses each one would like to be next to.
const NEIGHBOURS: usize = 4;

/// Where a word is stored or filled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::algorithms::lcra) enum Site {
    /// It is stored after this instruction has written it.
    Result(Inst),
    /// It is filled for this instruction.
    Source(Inst),
    /// It is stored as it arrives in this join.
    Arrival(Block),
    /// It is filled at the end of this block, for the join that follows.
    Edge(Block),
}

impl Site {
    /// The instruction that it is next to.
    pub fn inst(self, problem: &Problem) -> Inst {
        match self {
            Site::Result(inst) | Site::Source(inst) => inst,
            Site::Arrival(block) => problem.first_inst(block),
            Site::Edge(block) => problem.terminator(block),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::algorithms::lcra) struct Access {
    pub site: Site,
    /// As it is called where it is in the register.
    pub word: Word,
}

/// Accesses to consecutive slots, in their order.
pub(in crate::algorithms::lcra) type Batch = SmallVec<[Access; Edit::MAX_WORDS]>;

#[derive(Clone, Copy, Debug)]
struct Event {
    access: Access,
    block: Block,
    /// The instruction that it is next to.
    inst: Inst,
    /// The word that stands for those which share its slot.
    slot: u32,
    /// Whether the word gives up its register at once, so that to store it later takes room.
    leaves: bool,
}

impl Event {
    fn is_fill(&self) -> bool {
        matches!(self.access.site, Site::Source(_) | Site::Edge(_))
    }

    fn is_near(&self, later: &Self) -> bool {
        (self.is_fill(), self.block) == (later.is_fill(), later.block)
            && later.inst.0 - self.inst.0 <= FURTHEST
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Batches {
    pub all: Vec<Batch>,
    events: Vec<Event>,
    /// The words that share a slot.
    slot_sharers: DisjointSets,
    chains: Chains,
    /// By slot: its row, and its place there.
    places: Vec<(u32, u8)>,
    is_taken: Vec<bool>,
    has_left: Vec<bool>,
}

impl Batches {
    /// Takes from `excess` the room that the batches need.
    pub fn find(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        parts: &Parts,
        ledger: &Ledger,
        excess: &mut Excess,
    ) {
        self.find_events(problem, liveness, parts, ledger);
        self.chains.start(problem.word_count());
        for (index, event) in self.events.iter().enumerate() {
            let later =
                self.events[index + 1..].iter().take(NEIGHBOURS).take_while(|it| event.is_near(it));
            for (nearness, other) in (1..=NEIGHBOURS).rev().zip(later) {
                // Words that one instruction reads or writes are often neighbours already.
                let together = 1 + u64::from(other.inst == event.inst && nearness == NEIGHBOURS);
                let wish = u64::from(weight(problem, event.block)) * nearness as u64 * together;
                self.chains.want(event.slot as usize, other.slot as usize, wish);
            }
        }
        self.chains.link(Edit::MAX_WORDS);
        reset(&mut self.places, problem.word_count(), (0, 0));
        for (row, chain) in (0..).zip(self.chains.all()) {
            (0..).zip(chain).for_each(|(place, slot)| self.places[slot] = (row, place));
        }
        self.all.clear();
        reset(&mut self.is_taken, self.events.len(), false);
        for first in 0..self.events.len() {
            if !self.is_taken[first] {
                self.gather(first, excess);
            }
        }
    }

    fn find_events(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        parts: &Parts,
        ledger: &Ledger,
    ) {
        self.slot_sharers.start(problem.word_count());
        let absent = || parts.ids().filter(|&part| ledger.is_absent(part));
        for phi in absent().filter(|&part| parts[part].end == End::Phi).map(|part| parts[part].word)
        {
            for &source in ledger.sharers(phi) {
                let (a, b) =
                    (self.slot_sharers.root(phi.index()), self.slot_sharers.root(source.index()));
                self.slot_sharers.join(a.max(b), a.min(b));
            }
        }
        reset(&mut self.has_left, problem.word_count(), false);
        for &(inst, part) in parts.starts().iter().filter(|it| ledger.is_absent(it.1)) {
            self.has_left[parts[part].word.index()] |=
                problem.origin(parts[part].word) == Origin::Result(inst);
        }
        self.events.clear();
        for part in absent() {
            match (parts[part].end, parts[part].word) {
                (End::Read { inst, .. }, word) => self.add(problem, Site::Source(inst), word, word),
                (End::Edge { from, .. }, word) => {
                    let filled =
                        parts.successors(part).iter().find(|&&next| !ledger.is_absent(next));
                    filled.into_iter().for_each(|&next| {
                        self.add(problem, Site::Edge(from), parts[next].word, word)
                    });
                }
                _ => {}
            }
        }
        for word in (0..problem.word_count()).map(Word::new).filter(|&word| ledger.is_stored(word))
        {
            match problem.origin(word) {
                Origin::Result(inst) => self.add(problem, Site::Result(inst), word, word),
                Origin::Phi(block) if liveness.is_live(problem, word) => {
                    self.add(problem, Site::Arrival(block), word, word)
                }
                _ => {}
            }
        }
        let position = |event: &Event| match event.access.site {
            Site::Source(inst) => {
                let mut read = problem.sources(inst).flat_map(|id| problem.operand_words(id));
                read.position(|&word| word == event.access.word).unwrap_or(0)
            }
            _ => event.access.word.index(),
        };
        self.events.sort_by_cached_key(|event| {
            (event.is_fill(), event.inst, event.access.site, position(event))
        });
    }

    /// Adds an access that brings `word` from the slot of `stored`, or takes it there.
    fn add(&mut self, problem: &Problem, site: Site, word: Word, stored: Word) {
        let inst = site.inst(problem);
        let block = problem.block_of(inst);
        let slot = self.slot_sharers.root(stored.index()) as u32;
        let leaves = self.has_left[word.index()];
        self.events.push(Event { access: Access { site, word }, block, inst, slot, leaves });
    }

    /// Makes a batch of the event `first` and the later ones of its row, if any are its neighbours.
    fn gather(&mut self, first: usize, excess: &mut Excess) {
        let (leader, (row, place)) =
            (self.events[first], self.places[self.events[first].slot as usize]);
        let mut by_place = [None; Edit::MAX_WORDS];
        for index in (first..self.events.len()).take_while(|&it| leader.is_near(&self.events[it])) {
            let (own_row, own_place) = self.places[self.events[index].slot as usize];
            if own_row == row && !self.is_taken[index] {
                by_place[usize::from(own_place)].get_or_insert(index);
            }
        }
        // The batch grows from the leader, towards whichever neighbour comes first.
        let (mut low, mut high, mut last) = (usize::from(place), usize::from(place), leader.inst);
        loop {
            let sides = [low.checked_sub(1), Some(high + 1)].into_iter().flatten();
            let Some((index, side)) =
                sides.filter_map(|side| Some(((*by_place.get(side)?)?, side))).min()
            else {
                break;
            };
            let event = self.events[index];
            let members = by_place[low..=high].iter().flatten().map(|&it| self.events[it]);
            let between = |from, to| {
                excess.rank(from, Side::Past)
                    ..excess.rank(to, Side::Past).max(excess.rank(from, Side::Past))
            };
            let (run, words) = match leader.is_fill() {
                true => (
                    excess.rank(leader.inst, Side::Before)..excess.rank(event.inst, Side::Before),
                    1,
                ),
                false if event.inst >= last => {
                    (between(last, event.inst), members.filter(|it| it.leaves).count())
                }
                false => (between(event.inst, last), event.leaves.into()),
            };
            if !excess.has_room(run.clone(), words) {
                by_place[side] = None;
                continue;
            }
            excess.take_room(run, words);
            (low, high, last) = (low.min(side), high.max(side), last.max(event.inst));
        }
        let members = by_place[low..=high].iter().flatten();
        members.clone().for_each(|&index| self.is_taken[index] = true);
        self.all.extend(
            (low < high).then(|| members.map(|&index| self.events[index].access).collect()),
        );
    }
}
