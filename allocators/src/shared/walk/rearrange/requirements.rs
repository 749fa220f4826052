//! What one instruction requires of the register file, and the cheapest way found to meet it.
//!
//! Only constrained operands go to the [placement search](crate::shared::placement). Scalars that
//! take any register, and the live words that the operands displace, are interchangeable, so
//! counting tells whether they have room.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use crate::shared::placement::{Placement, Request, SearchLimit};
use crate::shared::walk::{Home, Plan, RegisterFile, Task};
use crate::{Inst, OperandId, Problem, Reg, RegSet, Word};

// Costs in halves of an instruction, so that a home can break a tie without outweighing a move.
const MOVE: u32 = 2;
const SWAP: u32 = 3 * MOVE;
const AWAY_FROM_HOME: u32 = 1;

/// A request whose registers the search chooses.
#[derive(Clone, Copy)]
pub(super) struct Constrained<'a> {
    pub request: Request<'a>,
    /// Where it can start if edits or the instruction write to it.
    bases: RegSet,
    pub home: Home,
}

pub(super) struct Requirements<'a> {
    problem: &'a Problem,
    inst: Inst,
    allowed: RegSet,
    /// Those without a choice come first, and then the widest: a narrow one fits into the gaps that
    /// wide ones leave, but not the other way round.
    pub constrained: SmallVec<[Constrained<'a>; 3]>,
    /// The operands that are content with any one register.
    pub scalar_sources: SmallVec<[OperandId; 4]>,
    pub scalar_results: SmallVec<[OperandId; 2]>,
    /// The registers whose words stay resident after the instruction.
    pub surviving: RegSet,
}

/// What a placement means for the words that stay resident after the instruction.
pub(super) struct Survivors {
    /// Where those end up that need no move of their own.
    pub kept: RegSet,
    /// Those of them that live on in the copy which a constrained source reads.
    pub in_copies: SmallVec<[(Word, Reg); 4]>,
    /// The present registers of those that must move.
    pub displaced: RegSet,
}

impl<'a> Requirements<'a> {
    pub fn new<P: Plan>(task: &Task<'a, P>, inst: Inst) -> Self {
        let problem = task.problem;
        let mut this = Self {
            problem,
            inst,
            allowed: task.tier.allowed,
            constrained: SmallVec::new(),
            scalar_sources: SmallVec::new(),
            scalar_results: SmallVec::new(),
            surviving: RegSet::EMPTY,
        };
        for (result, request) in problem.results(inst).zip(Request::for_results(problem, inst)) {
            let home = task.plan.operand(result);
            match request.unconstrained(problem) {
                // A firm home is worth moving another word for, and only the search weighs that.
                Some(_) if !home.firm => this.scalar_results.push(result),
                _ => this.constrain(request, home),
            }
        }
        // Beside an early clobber, it matters where even a scalar is read.
        let has_scalars = !problem.clobbers_early(inst);
        for request in Request::for_untied_sources(problem, inst) {
            let source = request.source.expect("it is a source's request");
            match request.unconstrained(problem) {
                Some(_) if has_scalars => this.scalar_sources.push(source),
                _ => this.constrain(request, task.plan.operand(source)),
            }
        }
        let has_choice = |bases: RegSet| bases.first() != bases.last();
        this.constrained.sort_by_key(|it| (has_choice(it.bases), Reverse(it.request.width())));
        this
    }

    fn constrain(&mut self, request: Request<'a>, home: Home) {
        let bases = request.bases(self.problem, self.allowed, self.allowed);
        self.constrained.push(Constrained { request, bases, home });
    }

    /// Leaves the register of a scalar source to the search.
    pub fn leave_to_search(&mut self, source: OperandId) {
        self.scalar_sources.retain(|other| *other != source);
        self.constrain(Request::new(self.problem, Some(source), None), Home::default());
    }

    /// Whether a constrained source reads `word`. A scalar source can then read it there too.
    pub fn is_gathered(&self, word: Word) -> bool {
        self.constrained.iter().any(|it| it.request.read.contains(&word))
    }

    /// The registers that the constrained sources take if they all go home.
    pub fn planned(&self) -> RegSet {
        let span = |it: &Constrained| Some(RegSet::span(it.home.register?, it.request.read.len()));
        self.constrained.iter().filter_map(span).fold(RegSet::EMPTY, |all, home| all | home)
    }

    /// The registers of the words that need one only until a scalar source has read them.
    pub fn dying(&self, file: &RegisterFile) -> RegSet {
        let words = self.scalar_sources.iter().map(|&id| self.problem.operand_words(id)[0]);
        let places = words.filter(|&word| !self.is_gathered(word)).filter_map(|it| file.find(it));
        places.collect::<RegSet>() - self.surviving
    }

    /// A base for each of `constrained` that leaves room for everything else.
    pub fn place(&self, file: &RegisterFile, limit: SearchLimit) -> Option<(Placement, Survivors)> {
        let dying = self.dying(file);
        let survivors = |placed: &Placement, vacate| self.survivors(file, placed, dying, vacate);
        let placement = Placement::new(self.problem.clobbers(self.inst)).search(
            limit,
            self.constrained.iter().map(|it| it.request),
            |index, _| self.candidates(file, &self.constrained[index]),
            |placed| survivors(placed, true).is_some(),
        )?;
        // A survivor's own register is likely its home, so it leaves only if the room is needed.
        let survivors = survivors(&placement, false).or_else(|| survivors(&placement, true));
        Some((placement, survivors.expect("the search has checked that there is room")))
    }

    /// The bases to try: where it already is, or else its home if that is free, and then all by
    /// cost. The first nearly always works, so the others are ranked only on demand.
    fn candidates(&self, file: &RegisterFile, it: &Constrained<'_>) -> impl Iterator<Item = Reg> {
        let in_place = it.request.source.and_then(|_| file.find_all(it.request.read));
        let in_place = in_place.filter(|&base| it.request.can_read_in_place(self.problem, base));
        let is_free = |&home: &Reg| it.bases.contains(home) && self.in_the_way(file, it, home) == 0;
        let first = in_place.or_else(|| it.home.register.filter(is_free));
        let mut ranked = None;
        first.into_iter().chain(std::iter::from_fn(move || {
            let ranked = ranked.get_or_insert_with(|| self.rank(file, it, first));
            ranked.pop().map(|Reverse((_, base))| base)
        }))
    }

    /// The bases that have not been `tried`, by cost. A heap, because few are ever taken from it.
    fn rank(
        &self,
        file: &RegisterFile,
        it: &Constrained<'_>,
        tried: Option<Reg>,
    ) -> BinaryHeap<Reverse<(u32, Reg)>> {
        let making_way = if (self.allowed - file.occupied()).is_empty() { SWAP } else { MOVE };
        let mut all = Vec::with_capacity(it.bases.len());
        it.bases.for_each(|base| {
            if Some(base) != tried {
                all.push(Reverse((self.cost(file, it, base, making_way), base)));
            }
        });
        all.into()
    }

    /// How many words would have to make way for a request at `base`.
    #[inline]
    fn in_the_way(&self, file: &RegisterFile, it: &Constrained<'_>, base: Reg) -> u32 {
        let Request { read, written, is_early, .. } = it.request;
        let is_blocked = |&offset: &usize| {
            let (reg, holder) = (base.plus(offset), file.holder(base.plus(offset)));
            let wants_another = read.get(offset).is_some_and(|&w| w.is_defined() && w != holder);
            if self.surviving.contains(reg) {
                offset < written.len() || wants_another
            } else if is_early && (read.len()..written.len()).contains(&offset) {
                file.occupied().contains(reg)
            } else {
                // A dying word is in the way only if nothing copies it elsewhere anyway.
                wants_another && file.occupied().contains(reg) && !self.is_gathered(holder)
            }
        };
        (0..it.request.width()).filter(is_blocked).count() as u32
    }

    /// The copies that `base` takes, now and later. With w0 in r0 and live words in r1 and r3, the
    /// source `[w0 w1]` costs two moves at r0 (w1 in, r1's word out) and three at r2.
    #[inline]
    fn cost(&self, file: &RegisterFile, it: &Constrained<'_>, base: Reg, making_way: u32) -> u32 {
        let missing = it.request.reads(base).filter(|&(word, reg)| file.holder(reg) != word);
        let away = match it.home.register {
            Some(home) if home == base => 0,
            // The result would have to be copied to where its reader wants it.
            Some(_) if it.home.firm && it.request.result.is_some() => MOVE + AWAY_FROM_HOME,
            _ => AWAY_FROM_HOME,
        };
        missing.count() as u32 * MOVE + self.in_the_way(file, it, base) * making_way + away
    }

    /// Decides which survivors stay, unless `placed` leaves too little room for the others and the
    /// scalars. With `vacate`, a survivor that a constrained source copies gives up its own
    /// register.
    fn survivors(
        &self,
        file: &RegisterFile,
        placed: &Placement,
        dying: RegSet,
        vacate: bool,
    ) -> Option<Survivors> {
        let (read, destroyed) = (placed.read(), placed.destroyed());
        let mut displaced = self.surviving & (destroyed | read);
        let mut kept = self.surviving - displaced;
        let lasting = || placed.reads().iter().filter(|(_, reg)| !destroyed.contains(*reg));
        let mut in_copies = SmallVec::new();
        for &(_, reg) in lasting().filter(|&&(word, reg)| file.find(word) == Some(reg)) {
            if displaced.contains(reg) {
                displaced.remove(reg);
                kept.insert(reg);
            }
        }
        for &(word, copy) in lasting() {
            let Some(reg) = file.find(word).filter(|&reg| self.surviving.contains(reg)) else {
                continue;
            };
            let can_vacate =
                vacate && kept.contains(reg) && !read.contains(reg) && self.allowed.contains(reg);
            if displaced.contains(reg) || can_vacate {
                displaced.remove(reg);
                kept.remove(reg);
                kept.insert(copy);
                in_copies.push((word, copy));
            }
        }
        // A displaced word needs a register that is neither read nor destroyed. It competes with
        // the dying words before the instruction, and with the scalar results after it. A dying
        // word outside the tier takes no room, unless it has to move.
        let (room, moving) = (self.allowed - kept, displaced.len());
        let fits = moving <= (room - destroyed - read).len()
            && moving + (dying & (self.allowed | read)).len() <= (room - read).len()
            && moving + self.scalar_results.len() <= (room - placed.written()).len();
        fits.then_some(Survivors { kept, in_copies, displaced })
    }
}
