//! Gives one instruction's operands their registers.
//!
//! Operands choose in turn, the most constrained first, and each takes the registers that need the
//! fewest copies. If that strands one, the shared [search](crate::shared::placement) places them
//! without regard to cost. Live words never make this fail, since they can be split or spilled.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::scan::{Scan, words};
use crate::shared::intervals::{read_position, write_position};
use crate::shared::placement::{Placement, Request, SearchLimit};
use crate::{Inst, Obstacle, Reg, RegSet, Word};

struct RankedRequest<'a> {
    request: Request<'a>,
    /// The first registers that its constraints leave.
    bases: RegSet,
    rank: Rank,
}

/// The order in which requests are placed. Sources precede results, so that a result sees which
/// registers the sources leave. Among each, scalars are last, because they fit into any gap.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Fixed,
    Tied(Reverse<usize>),
    /// An early clobber takes registers from the sources, so it goes before them.
    Early(Reverse<usize>),
    /// With the larger of its width and its alignment.
    Source(Reverse<usize>),
    /// One word in any register. Those that have one keep it before others are loaded.
    ScalarSource {
        needs_load: bool,
    },
    Result(Reverse<usize>),
    ScalarResult,
}

impl<'a> Scan<'a> {
    /// Fills in `placement` and the instruction's part of `registers`.
    pub fn place_operands(&mut self, inst: Inst) -> Result<(), Obstacle> {
        let problem = self.problem;
        (self.source_registers, self.expiring) = Default::default();
        for word in words(problem, problem.sources(inst)) {
            let Some(reg) = self.active_in[word.index()] else { continue };
            self.source_registers.insert(reg);
            if !self.lives_on(word) {
                self.expiring.insert(reg);
            }
        }
        let all = Request::for_untied_sources(problem, inst);
        let all = all.chain(Request::for_results(problem, inst));
        let mut requests: SmallVec<[_; 6]> = all.map(|request| self.rank(request)).collect();
        requests.sort_by_key(|it| it.rank);

        self.placement = Placement::new(problem.clobbers(inst));
        let stranded = requests.iter().find(|it| {
            let is_result = it.request.result.is_some();
            self.claims.now = if is_result { write_position(inst) } else { read_position(inst) };
            let base = self.cheapest_base(inst, it);
            base.map(|base| self.placement.push(&it.request, base)).is_none()
        });
        self.claims.now = read_position(inst);
        if let Some(RankedRequest { request, .. }) = stranded {
            log::trace!("{inst}: no room is left for {request}, so all operands are placed anew");
            let found = Placement::new(problem.clobbers(inst)).search(
                SearchLimit::Thorough,
                requests.iter().map(|it| it.request),
                |index, placed| self.tightest_bases(&requests[index], placed),
                |_| true,
            );
            let value = request.operands().next().map(|id| problem.operand(id).value);
            self.placement = found.ok_or(Obstacle { value, at: Some(inst) })?;
        }
        for (it, &base) in requests.iter().zip(self.placement.bases()) {
            it.request.operands().for_each(|id| self.registers[id.index()] = base);
        }
        Ok(())
    }

    fn rank(&self, request: Request<'a>) -> RankedRequest<'a> {
        let (problem, allowed) = (self.problem, self.tier.allowed);
        if request.unconstrained(problem).is_some() {
            let is_active = |word: &Word| matches!(self.active_in.get(word.index()), Some(Some(_)));
            let source_rank = |word| Rank::ScalarSource { needs_load: !is_active(word) };
            let rank = request.read.first().map_or(Rank::ScalarResult, source_rank);
            return RankedRequest { request, bases: allowed, rank };
        }
        let operands = || request.operands().map(|id| problem.operand(id));
        let size = operands().fold(request.width(), |size, it| size.max(it.align.into()));
        let rank = match (request.source, request.result) {
            _ if operands().any(|operand| operand.fixed.is_some()) => Rank::Fixed,
            (Some(_), Some(_)) => Rank::Tied(Reverse(size)),
            (Some(_), None) => Rank::Source(Reverse(size)),
            (None, _) if request.is_early => Rank::Early(Reverse(size)),
            (None, _) => Rank::Result(Reverse(size)),
        };
        // A source that is tied to a fixed result may have to follow it out of the tier.
        let editable = if rank == Rank::Fixed { self.editable() } else { allowed };
        RankedRequest { request, bases: request.bases(problem, editable, allowed), rank }
    }

    /// The registers that edits may write.
    pub fn editable(&self) -> RegSet {
        self.tier.allowed | (self.analyses.fixed.sources - self.reserved)
    }

    /// The base that needs the fewest copies now. Hints and claims choose among equals, which saves
    /// copies later.
    fn cheapest_base(&mut self, inst: Inst, it: &RankedRequest<'_>) -> Option<Reg> {
        let request = &it.request;
        if let Some(base) = self.base_in_place(request, &self.placement) {
            return Some(base);
        }
        let (mut cheapest, mut lowest) = (self.vacant_bases(it), None);
        if cheapest.is_empty() {
            for base in it.bases.iter().filter(|&base| self.placement.admits(request, base)) {
                let cost = self.cost(request, base);
                if lowest.is_none_or(|lowest| cost < lowest) {
                    (lowest, cheapest) = (Some(cost), RegSet::EMPTY);
                }
                if lowest == Some(cost) {
                    cheapest.insert(base);
                }
            }
        }
        let staying = if request.result.is_some() { request.written } else { request.read };
        let unwelcome = self.wanted_constants();
        let base = self.claims.choose(staying, cheapest, unwelcome)?;
        log::trace!(
            "{inst}: {request} takes {base}, {} (copies: {}, equally cheap bases: {})",
            if self.claims.hint(staying) == Some(base) { "its hint" } else { "free longest" },
            lowest.map_or(0, |(copies, _)| copies),
            cheapest.len(),
        );
        Some(base)
    }

    /// Where an untied source can be read without any edit, even outside the tier.
    fn base_in_place(&self, request: &Request<'_>, placed: &Placement) -> Option<Reg> {
        let &first = request.read.first()?;
        let holds_first = |reg: &Reg| self.content[reg.index()] == first;
        let base = match *self.active_in.get(first.index())? {
            Some(reg) => reg,
            None => self.constants.iter().find(holds_first)?,
        };
        let is_there = |(word, reg): (Word, Reg)| self.content[reg.index()] == word;
        (request.can_read_in_place(self.problem, base)
            && request.reads(base).all(is_there)
            && placed.admits(request, base))
        .then_some(base)
    }

    /// For a result or a lone word to load, the bases that disturb nothing. There usually are some,
    /// and a few operations on sets then replace a [`cost`](Self::cost) for each register.
    fn vacant_bases(&self, it: &RankedRequest<'_>) -> RegSet {
        match it.rank {
            Rank::ScalarSource { needs_load: true } => {
                it.bases - self.active - self.placement.read() - self.placement.early()
            }
            Rank::Early(_) => {
                let vacant = !(self.active | self.placement.read() | self.placement.written());
                it.bases & vacant.bases(it.request.written.len(), 1)
            }
            Rank::Result(_) | Rank::ScalarResult => {
                let vacant = !(self.occupied_after() | self.placement.written());
                it.bases & vacant.bases(it.request.written.len(), 1)
            }
            _ => RegSet::EMPTY,
        }
    }

    /// The registers that would go on holding a live word, if no further result took them.
    fn occupied_after(&self) -> RegSet {
        let placed = &self.placement;
        let mut occupied = self.active - self.expiring - placed.read();
        for &(word, reg) in placed.reads().iter().filter(|read| self.lives_on(read.0)) {
            let own = self.active_in[word.index()];
            if own.is_none_or(|own| own == reg || !placed.can_hold(own, word)) {
                occupied.insert(reg);
            }
        }
        occupied - placed.destroyed()
    }

    /// How many copies `base` needs, and then how soon a word that it displaces is used: in a full
    /// file that word goes to memory, so the later the better.
    fn cost(&self, request: &Request<'_>, base: Reg) -> (usize, Reverse<u64>) {
        let (mut copies, mut least_gain) = (0, u64::MAX);
        let mut overwritten = RegSet::EMPTY;
        for (word, reg) in request.reads(base) {
            if self.content[reg.index()] != word && !self.placement.read().contains(reg) {
                copies += 1;
                overwritten.insert(reg);
                if self.active.contains(reg) {
                    let is_source = self.source_registers.contains(reg);
                    let gain = self.eviction_gain(self.content[reg.index()]);
                    copies += 1;
                    least_gain = least_gain.min(if is_source { 0 } else { gain });
                }
            }
        }
        for reg in request.writes(base).filter(|&reg| !overwritten.contains(reg)) {
            let active = self.active.contains(reg).then(|| self.content[reg.index()]);
            if let Some(word) = self.placement.word_in(reg).or(active)
                && (self.lives_on(word) || request.is_early && request.source.is_none())
            {
                copies += 1;
                least_gain = least_gain.min(self.eviction_gain(word));
            }
        }
        (copies, Reverse(least_gain))
    }

    /// The bases for the search, those that use up fewest registers first: in place outside the
    /// tier, then on top of other sources, then from the bottom up.
    fn tightest_bases(&self, it: &RankedRequest<'_>, placed: &Placement) -> SmallVec<[Reg; 16]> {
        let RankedRequest { request, bases, rank } = it;
        let in_place = self.base_in_place(request, placed);
        let outside = in_place.filter(|&base| !self.tier.allowed.contains(base));
        let shared = bases.filter(|at| request.reads(at).all(|it| placed.read().contains(it.1)));
        let all = outside.into_iter().chain(shared.iter()).chain((*bases - shared).iter());
        // Only scalars follow a scalar, and for those one register is as good as another.
        match rank {
            Rank::ScalarSource { .. } | Rank::ScalarResult => {
                all.filter(|&base| placed.admits(request, base)).take(1).collect()
            }
            _ => all.collect(),
        }
    }
}
