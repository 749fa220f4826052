//! Shrinks a program for as long as it stays interesting.
//!
//! This is delta debugging (Zeller and Hildebrandt, 2002) over edits instead of text. A step walks
//! the program and asks at each site whether to edit there. The search offers it all its sites,
//! then each half, and so on down to single sites, and keeps every edit that is valid, smaller and
//! still interesting. [`Size`] falls with each, so the search ends.

mod branches;
mod condition;
mod gather;
mod goal;
mod instructions;
mod operands;
mod symptom;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub(crate) use goal::{Goal, Verdict};
pub(crate) use symptom::Symptom;

use crate::ir::{self, Program, Value};
use crate::passes::remove_dead_code;

/// How many instructions the candidates of one search can have in all, beyond the next allowance.
const EFFORT: usize = 4_000_000;
/// How many candidates of the input's own size a search can always afford.
const FULL_SIZE_TRIES: usize = 100;

/// Edits a valid program at the chosen sites. The result need not be valid, nor smaller.
type Step = fn(&mut Program, &mut Sites);

/// Those that remove most come first.
const STEPS: &[Step] = &[
    instructions::delete,
    branches::fold::<1>,
    branches::fold::<0>,
    branches::stop_early,
    instructions::bypass::<0>,
    instructions::bypass::<1>,
    instructions::bypass::<2>,
    instructions::delete_for_uniforms,
    gather::gather,
    operands::narrow,
    operands::zero,
    operands::drop_modifiers,
];

/// Tried between the rounds of a step. Even these can hide a failure, so they are tested too.
const CLEAN_UPS: [fn(&mut Program); 2] = [remove_dead_code, branches::simplify];

/// The end of a search.
pub(crate) struct Reduced {
    /// The smallest interesting program that was found. Its listing reads back as just this.
    pub program: Program,
    /// How many candidates were tested.
    pub tries: usize,
    /// Whether no single edit shrinks it further. If not, the effort ran out.
    pub is_minimal: bool,
}

/// Shrinks `program`, which is valid and interesting. `is_interesting` sees only valid programs,
/// and if it is deterministic then so is the result.
pub(crate) fn reduce(
    program: &Program,
    mut is_interesting: impl FnMut(&Program) -> bool,
) -> Reduced {
    let effort = EFFORT + FULL_SIZE_TRIES * Size::of(program).parts;
    Search::new(program, &mut is_interesting, effort).run()
}

/// Numbers the sites that a step comes by, and chooses a run of them.
struct Sites {
    chosen: Range<usize>,
    seen: usize,
}

impl Sites {
    /// Whether to edit at the next site.
    fn take(&mut self) -> bool {
        self.seen += 1;
        self.chosen.contains(&(self.seen - 1))
    }
}

/// What the search minimises, most important first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Size {
    /// Instructions, blocks and edges.
    parts: usize,
    /// Values read and words written.
    traffic: usize,
    /// Modifiers, wide reads, and sources other than a plain zero.
    details: usize,
}

impl Size {
    fn of(program: &Program) -> Self {
        let parts = program.blocks.iter().map(|b| 1 + b.successors.len() + b.instructions.len());
        let mut size = Self { parts: parts.sum(), traffic: 0, details: 0 };
        for inst in program.instructions() {
            let written = inst.results.iter().map(|&result| program.width(result));
            size.traffic += inst.variables_read().count() + written.sum::<usize>();
            size.details += inst.modifiers.iter().count();
            for (index, source) in inst.sources.iter().enumerate() {
                size.details += inst.source_width(index)
                    + usize::from(source.operand != ir::Operand::Constant(0))
                    + usize::from(*source != ir::Source::new(source.operand));
            }
        }
        size
    }
}

struct Search<'a> {
    best: Program,
    is_interesting: &'a mut dyn FnMut(&Program) -> bool,
    /// How many more parts the candidates can have.
    effort: usize,
    tries: usize,
}

impl<'a> Search<'a> {
    fn new(
        program: &Program,
        is_interesting: &'a mut dyn FnMut(&Program) -> bool,
        effort: usize,
    ) -> Self {
        Self { best: program.clone(), is_interesting, effort, tries: 0 }
    }

    fn run(mut self) -> Reduced {
        loop {
            let before = Size::of(&self.best);
            self.clean_up();
            STEPS.iter().for_each(|&step| self.bisect(step));
            if self.effort == 0 || Size::of(&self.best) == before {
                let is_minimal = self.effort > 0;
                return Reduced { program: self.best, tries: self.tries, is_minimal };
            }
        }
    }

    /// Applies `step` to ever shorter runs of sites. Going backwards removes readers before their
    /// values, and leaves the numbers of the untried sites as they are.
    fn bisect(&mut self, step: Step) {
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
    fn edited(&self, step: Step, chosen: Range<usize>) -> (Program, usize) {
        let (mut program, mut sites) = (self.best.clone(), Sites { chosen, seen: 0 });
        step(&mut program, &mut sites);
        (program, sites.seen)
    }

    fn clean_up(&mut self) {
        for clean_up in CLEAN_UPS {
            let mut candidate = self.best.clone();
            clean_up(&mut candidate);
            self.consider(candidate);
        }
    }

    /// Keeps `candidate` if it is an improvement, and says whether it was.
    fn consider(&mut self, candidate: Program) -> bool {
        if self.effort == 0 {
            return false;
        }
        let size = Size::of(&candidate);
        self.effort = self.effort.saturating_sub(size.parts);
        let hangs = || branches::has_dead_end(&candidate) && !branches::has_dead_end(&self.best);
        if size >= Size::of(&self.best) || hangs() {
            return false;
        }
        let Some(candidate) = as_saved(&candidate) else { return false };
        self.tries += 1;
        let is_kept = (self.is_interesting)(&candidate);
        if is_kept {
            self.best = candidate;
        }
        is_kept
    }
}

/// `program` with its values numbered afresh, as its listing reads back, if it is valid. An
/// allocator can depend on the order of the values, so only this form is worth testing.
fn as_saved(program: &Program) -> Option<Program> {
    let mut fresh = Program::new(program.stage);
    fresh.isa = program.isa;
    let mut renamed: Vec<Option<Value>> = vec![None; program.value_count()];
    for &result in program.instructions().flat_map(|inst| &inst.results) {
        renamed[result.index()] = Some(fresh.new_value(program.width(result)));
    }
    let undefined = fresh.new_value(1);
    fresh.blocks = program.blocks.clone();
    for inst in fresh.instructions_mut() {
        *inst = inst.map_variables(|_, value| renamed[value.index()].unwrap_or(undefined));
    }
    ir::parse(&fresh.to_string()).ok()?.pop()
}
