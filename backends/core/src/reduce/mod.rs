//! Shrinks a program for as long as it stays interesting.
//!
//! This is delta debugging (Zeller and Hildebrandt, 2002) over edits instead of text. A step walks
//! the program and asks at each site whether to edit there. The search offers it all its sites,
//! then each half, and so on down to single sites, and keeps every edit that is valid, smaller and
//! still interesting. [`Size`] falls with each, so the search ends.

mod problem;

use std::ops::Range;

/// How many instructions the candidates of one search can have in all, beyond the next allowance.
const EFFORT: usize = 4_000_000;
/// How many candidates of the input's own size a search can always afford.
const FULL_SIZE_TRIES: usize = 100;

/// Edits a valid program at the chosen sites. The result need not be valid, nor smaller.
pub type Step<P> = fn(&mut P, &mut Sites);

/// A program that the search can shrink.
pub trait Reducible: Clone + 'static {
    /// Those that remove most come first.
    const STEPS: &[Step<Self>];
    /// Tried between the rounds of a step. Even these can hide a failure, so they are tested too.
    const CLEAN_UPS: &[fn(&mut Self)] = &[];

    fn size(&self) -> Size;

    /// The size that users are told.
    fn instruction_count(&self) -> usize;

    /// This edited copy of `parent` as its listing would read back, if it is valid.
    fn admit(self, parent: &Self) -> Option<Self>;
}

/// What the search minimises, most important first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size {
    /// Instructions, blocks and edges.
    pub parts: usize,
    /// Values read and words written.
    pub traffic: usize,
    /// Whatever else a reader has to take in.
    pub details: usize,
}

/// The end of a search.
pub struct Reduced<P> {
    /// The smallest interesting program that was found. Its listing reads back as just this.
    pub program: P,
    /// How many candidates were tested.
    pub tries: usize,
    /// Whether no single edit shrinks it further. If not, the effort ran out.
    pub is_minimal: bool,
}

impl<P> Reduced<P> {
    pub(crate) fn map<Q>(self, convert: impl FnOnce(P) -> Q) -> Reduced<Q> {
        Reduced { program: convert(self.program), tries: self.tries, is_minimal: self.is_minimal }
    }
}

/// Shrinks `program`, which is valid and interesting. `is_interesting` sees only valid programs,
/// and if it is deterministic then so is the result.
pub fn reduce<P: Reducible>(program: &P, mut is_interesting: impl FnMut(&P) -> bool) -> Reduced<P> {
    let effort = EFFORT + FULL_SIZE_TRIES * program.size().parts;
    Search::new(program, &mut is_interesting, effort).run()
}

/// Numbers the sites that a step comes by, and chooses a run of them.
pub struct Sites {
    chosen: Range<usize>,
    seen: usize,
}

impl Sites {
    pub fn new(chosen: Range<usize>) -> Self {
        Self { chosen, seen: 0 }
    }

    /// Whether to edit at the next site.
    pub fn take(&mut self) -> bool {
        self.seen += 1;
        self.chosen.contains(&(self.seen - 1))
    }
}

struct Search<'a, P> {
    best: P,
    is_interesting: &'a mut dyn FnMut(&P) -> bool,
    /// How many more parts the candidates can have.
    effort: usize,
    tries: usize,
}

impl<'a, P: Reducible> Search<'a, P> {
    fn new(program: &P, is_interesting: &'a mut dyn FnMut(&P) -> bool, effort: usize) -> Self {
        Self { best: program.clone(), is_interesting, effort, tries: 0 }
    }

    fn run(mut self) -> Reduced<P> {
        loop {
            let before = self.best.size();
            self.clean_up();
            P::STEPS.iter().for_each(|&step| self.bisect(step));
            if self.effort == 0 || self.best.size() == before {
                let is_minimal = self.effort > 0;
                return Reduced { program: self.best, tries: self.tries, is_minimal };
            }
        }
    }

    /// Applies `step` to ever shorter runs of sites. Going backwards removes readers before their
    /// values, and leaves the numbers of the untried sites as they are.
    fn bisect(&mut self, step: Step<P>) {
        let mut length = usize::MAX;
        while length > 1 {
            let mut end = self.edited(step, 0..0).1;
            length = end.min(length.div_ceil(2));
            let mut has_shrunk = false;
            while end > 0 && self.effort > 0 {
                let start = end.saturating_sub(length);
                has_shrunk |= self.consider(self.edited(step, start..end).0);
                end = start;
            }
            if has_shrunk {
                self.clean_up();
            }
        }
    }

    /// The best program as `step` leaves it, and how many sites there were.
    fn edited(&self, step: Step<P>, chosen: Range<usize>) -> (P, usize) {
        let (mut program, mut sites) = (self.best.clone(), Sites::new(chosen));
        step(&mut program, &mut sites);
        (program, sites.seen)
    }

    fn clean_up(&mut self) {
        for clean_up in P::CLEAN_UPS {
            let mut candidate = self.best.clone();
            clean_up(&mut candidate);
            self.consider(candidate);
        }
    }

    /// Keeps `candidate` if it is an improvement, and says whether it was.
    fn consider(&mut self, candidate: P) -> bool {
        if self.effort == 0 {
            return false;
        }
        let size = candidate.size();
        self.effort = self.effort.saturating_sub(size.parts);
        if size >= self.best.size() {
            return false;
        }
        let Some(candidate) = candidate.admit(&self.best) else { return false };
        self.tries += 1;
        let is_kept = (self.is_interesting)(&candidate);
        if is_kept {
            self.best = candidate;
        }
        is_kept
    }
}

#[cfg(test)]
mod tests {
    use rabench_allocators::{Problem, random};

    use super::*;

    #[test]
    fn the_effort_is_bounded() {
        let problem = (0..).map(random::solvable).find(|it| it.inst_count() > 100).unwrap();
        let mut parts = 0;
        let mut never = |candidate: &Problem| {
            parts += candidate.size().parts;
            false
        };
        let reduced = Search::new(&problem, &mut never, 10_000).run();
        assert!(!reduced.is_minimal && reduced.program == problem);
        assert!((5_000..10_000 + problem.size().parts).contains(&parts), "{parts}");
    }
}
