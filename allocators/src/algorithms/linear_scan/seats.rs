//! Gives one instruction's operands their registers.
//!
//! Operands choose in turn, the most constrained first, and each takes the seat that needs the
//! fewest copies. If that strands one, a search packs them without regard to cost.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::scan::{Scan, words};
use crate::shared::intervals::{read_position, write_position};
use crate::{Inst, Obstacle, OperandId, Reg, RegSet, Word};

/// How many seats the search tries for one instruction.
const SEARCH_BUDGET: u32 = 20_000;

/// The registers that an instruction's operands have taken so far.
pub(super) struct Seats {
    /// The registers that sources read a defined word from.
    pub read: RegSet,
    /// Which word that is.
    words: [Word; Reg::LIMIT],
    written: RegSet,
    clobbered: RegSet,
    /// Where the words that the instruction reads are active.
    pub source_homes: RegSet,
    /// Those of `source_homes` whose words it reads for the last time.
    expiring: RegSet,
}

impl Default for Seats {
    fn default() -> Self {
        let none = RegSet::EMPTY;
        let words = [Word::UNDEFINED; Reg::LIMIT];
        Self {
            read: none,
            words,
            written: none,
            clobbered: none,
            source_homes: none,
            expiring: none,
        }
    }
}

impl Seats {
    pub fn destroyed(&self) -> RegSet {
        self.written | self.clobbered
    }

    pub fn word_in(&self, reg: Reg) -> Word {
        self.words[reg.index()]
    }

    pub fn reads(&self) -> impl Iterator<Item = (Word, Reg)> {
        self.read.iter().map(|reg| (self.word_in(reg), reg))
    }

    /// Whether no source wants another word in `reg`.
    pub fn can_hold(&self, reg: Reg, word: Word) -> bool {
        !self.read.contains(reg) || self.word_in(reg) == word
    }

    fn admit(&self, party: &Party, base: Reg) -> bool {
        party.reads(base).all(|(word, reg)| self.can_hold(reg, word))
            && party.writes(base).all(|reg| !self.written.contains(reg))
    }
}

/// A source, a result, or a tied pair of them.
struct Party<'a> {
    operands: [Option<OperandId>; 2],
    read: &'a [Word],
    written: &'a [Word],
    /// The first registers that its constraints leave.
    bases: RegSet,
    rank: Rank,
}

/// The order in which parties are seated.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Fixed,
    Tied(Reverse<usize>),
    /// With the larger of its width and its alignment.
    Source(Reverse<usize>),
    /// One word in any register: first those that have one, then the others.
    PlainSource {
        needs_load: bool,
    },
    Result(Reverse<usize>),
    PlainResult,
}

impl Party<'_> {
    fn reads(&self, base: Reg) -> impl Iterator<Item = (Word, Reg)> {
        let defined = self.read.iter().enumerate().filter(|(_, word)| word.is_defined());
        defined.map(move |(offset, &word)| (word, base.plus(offset)))
    }

    fn writes(&self, base: Reg) -> impl Iterator<Item = Reg> {
        (0..self.written.len()).map(move |offset| base.plus(offset))
    }
}

impl<'a> Scan<'a> {
    /// Fills in `seats` and the instruction's part of `registers`.
    pub fn seat_operands(&mut self, inst: Inst) -> Result<(), Obstacle> {
        let problem = self.problem;
        self.seats.clobbered = problem.clobbers(inst).copied().unwrap_or_default();
        (self.seats.source_homes, self.seats.expiring) = Default::default();
        for word in words(problem, problem.sources(inst)) {
            let Some(reg) = self.home[word.index()] else { continue };
            self.seats.source_homes.insert(reg);
            if !self.lives_on(word) {
                self.seats.expiring.insert(reg);
            }
        }
        let parties = self.parties(inst);
        (self.seats.read, self.seats.written) = Default::default();
        let stranded = parties.iter().find(|party| {
            let is_result = !party.written.is_empty();
            self.claims.now = if is_result { write_position(inst) } else { read_position(inst) };
            self.cheapest_seat(party).map(|base| self.seat(party, base)).is_none()
        });
        self.claims.now = read_position(inst);
        let Some(stranded) = stranded else { return Ok(()) };

        (self.seats.read, self.seats.written) = Default::default();
        let (shared, rest) = parties
            .split_at(parties.partition_point(|p| matches!(p.rank, Rank::Fixed | Rank::Tied(_))));
        let (sources, results) = rest.split_at(rest.partition_point(|p| p.written.is_empty()));
        if self.search(shared, &[sources, results], &mut { SEARCH_BUDGET }) {
            return Ok(());
        }
        let value = stranded.operands.iter().flatten().map(|&id| problem.operand(id).value).next();
        Err(Obstacle { value, at: Some(inst) })
    }

    fn parties(&self, inst: Inst) -> SmallVec<[Party<'a>; 6]> {
        let problem = self.problem;
        let untied = problem.sources(inst).filter(|&id| problem.result_tied_to(inst, id).is_none());
        let sources = untied.map(|id| [Some(id), None]);
        let results = problem.results(inst).map(|id| [problem.source_tied_to(inst, id), Some(id)]);
        let mut parties: SmallVec<_> = sources.chain(results).map(|ids| self.party(ids)).collect();
        parties.sort_by_key(|party: &Party| party.rank);
        parties
    }

    fn party(&self, operands: [Option<OperandId>; 2]) -> Party<'a> {
        let (problem, allowed) = (self.problem, self.tier.allowed);
        let [source, result] = operands.map(|id| id.map(|id| problem.operand(id)));
        let [read, written] =
            [source, result].map(|o| o.map_or(&[][..], |o| problem.words(o.value)));
        let all = || source.into_iter().chain(result);
        if let (Some(operand), None) | (None, Some(operand)) = (source, result)
            && problem.takes_any_register(operand)
        {
            let has_home = |word: &Word| self.home.get(word.index()).is_some_and(Option::is_some);
            let source_rank = |word| Rank::PlainSource { needs_load: !has_home(word) };
            let rank = read.first().map_or(Rank::PlainResult, source_rank);
            return Party { operands, read, written, bases: allowed, rank };
        }
        let size = all().map(|o| problem.width(o.value).max(o.align.into())).max().unwrap_or(1);
        let rank = match (source, result) {
            _ if all().any(|operand| operand.fixed.is_some()) => Rank::Fixed,
            (Some(_), Some(_)) => Rank::Tied(Reverse(size)),
            (Some(_), None) => Rank::Source(Reverse(size)),
            (None, _) => Rank::Result(Reverse(size)),
        };
        // Edits can bring a source to any register to which some source is fixed.
        let editable = if rank == Rank::Fixed { self.editable() } else { allowed };
        let bases = [(source, editable), (result, allowed)].into_iter();
        let bases = bases.filter_map(|(operand, file)| Some(problem.legal_bases(operand?, file)));
        Party { operands, read, written, bases: bases.fold(!RegSet::EMPTY, |a, b| a & b), rank }
    }

    /// The registers that edits may write.
    pub fn editable(&self) -> RegSet {
        self.tier.allowed | self.facts.fixed.sources
    }

    fn seat(&mut self, party: &Party, base: Reg) {
        for (word, reg) in party.reads(base) {
            self.seats.read.insert(reg);
            self.seats.words[reg.index()] = word;
        }
        party.writes(base).for_each(|reg| self.seats.written.insert(reg));
        party.operands.iter().flatten().for_each(|id| self.registers[id.index()] = base);
    }

    fn cheapest_seat(&mut self, party: &Party) -> Option<Reg> {
        if let Some(base) = self.seat_in_place(party) {
            return Some(base);
        }
        let mut cheapest = self.vacant_seats(party);
        if cheapest.is_empty() {
            let mut lowest = None;
            for base in party.bases.iter().filter(|&base| self.seats.admit(party, base)) {
                let cost = self.cost(party, base);
                if lowest.is_none_or(|lowest| cost < lowest) {
                    (lowest, cheapest) = (Some(cost), RegSet::EMPTY);
                }
                if lowest == Some(cost) {
                    cheapest.insert(base);
                }
            }
        }
        let staying = if party.written.is_empty() { party.read } else { party.written };
        let unwelcome = self.wanted_constants();
        self.claims.choose(staying, cheapest, unwelcome)
    }

    /// Where an untied source can be read without any edit, even outside the tier.
    fn seat_in_place(&self, party: &Party) -> Option<Reg> {
        let ([Some(id), None], &first) = (party.operands, party.read.first()?) else { return None };
        let holds_first = |reg: &Reg| self.content[reg.index()] == first;
        let base = match *self.home.get(first.index())? {
            Some(home) => home,
            None => self.constants.iter().find(holds_first)?,
        };
        let operand = self.problem.operand(id);
        let is_legal = operand.fixed.is_none_or(|fixed| fixed == base)
            && base.0.is_multiple_of(operand.align)
            && base.index() + party.read.len() <= Reg::LIMIT;
        let is_there = |(word, reg): (Word, Reg)| self.content[reg.index()] == word;
        (is_legal && party.reads(base).all(is_there) && self.seats.admit(party, base))
            .then_some(base)
    }

    /// For a result or a lone word to load, the seats that disturb nothing.
    fn vacant_seats(&self, party: &Party) -> RegSet {
        match party.rank {
            Rank::PlainSource { needs_load: true } => party.bases - self.active - self.seats.read,
            Rank::Result(_) | Rank::PlainResult => {
                let vacant = !(self.occupied_after() | self.seats.written);
                party.bases & vacant.bases(party.written.len(), 1)
            }
            _ => RegSet::EMPTY,
        }
    }

    /// The registers that would go on holding a live word, if no result took them.
    fn occupied_after(&self) -> RegSet {
        let mut occupied = self.active - self.seats.expiring - self.seats.read;
        for (word, reg) in self.seats.reads().filter(|&(word, _)| self.lives_on(word)) {
            let home = self.home[word.index()];
            if home.is_none_or(|home| home == reg || !self.seats.can_hold(home, word)) {
                occupied.insert(reg);
            }
        }
        occupied - self.seats.clobbered
    }

    /// How many copies a seat needs, and then how soon a word that it displaces is used.
    fn cost(&self, party: &Party, base: Reg) -> (usize, Reverse<u64>) {
        let (mut copies, mut nearest) = (0, u64::MAX);
        let mut overwritten = RegSet::EMPTY;
        for (word, reg) in party.reads(base) {
            if self.content[reg.index()] != word && !self.seats.read.contains(reg) {
                copies += 1;
                overwritten.insert(reg);
                if self.active.contains(reg) {
                    let is_source = self.seats.source_homes.contains(reg);
                    let remoteness = self.remoteness(self.content[reg.index()]);
                    copies += 1;
                    nearest = nearest.min(if is_source { 0 } else { remoteness });
                }
            }
        }
        for reg in party.writes(base).filter(|&reg| !overwritten.contains(reg)) {
            let word = match self.seats.read.contains(reg) {
                true => self.seats.word_in(reg),
                false if self.active.contains(reg) => self.content[reg.index()],
                false => continue,
            };
            if self.lives_on(word) {
                copies += 1;
                nearest = nearest.min(self.remoteness(word));
            }
        }
        (copies, Reverse(nearest))
    }

    /// Seats `parties` by backtracking, and then each list of `independent` ones on its own.
    fn search(&mut self, parties: &[Party], independent: &[&[Party]], budget: &mut u32) -> bool {
        let Some((party, rest)) = parties.split_first() else {
            return independent.iter().all(|parties| self.search(parties, &[], budget));
        };
        let before = (self.seats.read, self.seats.written);
        // One register is as good as another for a plain operand, and the plain ones come last.
        let is_plain = matches!(party.rank, Rank::PlainSource { .. } | Rank::PlainResult);
        let shares = |&base: &Reg| party.reads(base).all(|(_, reg)| before.0.contains(reg));
        let in_place = self.seat_in_place(party).filter(|&base| !self.tier.allowed.contains(base));
        let shared = party.bases.iter().filter(shares);
        for base in
            in_place.into_iter().chain(shared).chain(party.bases.iter().filter(|b| !shares(b)))
        {
            if *budget > 0 && self.seats.admit(party, base) {
                *budget -= 1;
                self.seat(party, base);
                if self.search(rest, independent, budget) {
                    return true;
                }
                (self.seats.read, self.seats.written) = before;
                if is_plain {
                    break;
                }
            }
        }
        false
    }
}
