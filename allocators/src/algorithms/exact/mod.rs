//! The optimum without live-range splitting, by SAT search.
//!
//! 1. The heuristics run, and the best of their allocations is the one to beat.
//! 2. For each tier up to its own, [`model`] states the problem as nodes, biases and affinities.
//! 3. [`search`] raises a lower bound on the copies, with the formulas of [`formula`], until the
//!    bound meets the allocation to beat or a placement meets the bound.
//! 4. [`emit`] turns such a placement into edits.
//!
//! All but the first and last step draw on one [`Effort`], so the search always ends.

mod emit;
mod formula;
mod model;
mod sat;
mod search;
#[cfg(test)]
mod tests;

use log::debug;

use model::{Model, UsableRegisters};
use search::SearchOutcome;

use crate::shared::analysis::Liveness;
use crate::shared::version_1::{self, Lowered};
use crate::{
    Allocation, Allocator, Edit, Entry, Error, Features, Obstacle, Problem, Registry, SpecError,
};

pub(crate) fn entry() -> Entry {
    Entry::new("exact", "SAT search for the best tier, then the fewest copies", |options| {
        Exact::new(Effort(options.value("effort")?))
    })
    .option("effort", "1000000", "Steps for each problem: constraints, clauses and propagations")
    .only_on_request()
}

/// The steps of work that are left. No clock is read, so results are the same on every machine.
#[derive(Clone, Copy, Debug)]
struct Effort(u64);

/// The effort ran out.
#[derive(Clone, Copy, Debug)]
struct Exhausted;

impl Effort {
    fn spend(&mut self, steps: usize) -> Result<(), Exhausted> {
        self.0 = self.0.checked_sub(steps as u64).ok_or(Exhausted)?;
        Ok(())
    }
}

/// How good an allocation is. Less is better, field by field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    tier: usize,
    spill_cost: u64,
    moves: usize,
    remats: usize,
}

impl Score {
    fn of(problem: &Problem, allocation: &Allocation) -> Self {
        let mut score = Self { tier: allocation.tier, spill_cost: 0, moves: 0, remats: 0 };
        let costs = problem.edit_costs();
        for &(before, edit) in &allocation.edits {
            match edit {
                Edit::Move { .. } | Edit::Swap(..) => score.moves += costs.of(edit),
                Edit::Remat { .. } => score.remats += 1,
                Edit::Spill { .. } | Edit::Fill { .. } => {
                    let each = problem.access_cost(problem.block_of(before));
                    score.spill_cost += each * costs.pieces(edit).count() as u64;
                }
            }
        }
        score
    }
}

struct Exact {
    effort: Effort,
    /// All the others. Their best result is the upper bound, and the answer if the search gives none.
    heuristics: Vec<Box<dyn Allocator>>,
}

impl Exact {
    fn new(effort: Effort) -> Result<Self, SpecError> {
        let registry = Registry::builtin();
        let heuristics =
            registry.defaults().map(|entry| registry.resolve(entry.name())?.instantiate());
        Ok(Self { effort, heuristics: heuristics.collect::<Result<_, _>>()? })
    }
}

impl Allocator for Exact {
    fn features(&self) -> Features {
        Features::VERSION_2
    }

    fn allocate(&mut self, problem: &Problem) -> Result<Allocation, Error> {
        let (mut obstacle, score) = (Obstacle::default(), |it: &Allocation| Score::of(problem, it));
        let answers = self.heuristics.iter_mut().filter_map(|heuristic| {
            let answer = heuristic.allocate(problem);
            if let Err(Error::DoesNotFit(place)) = answer {
                obstacle = place;
            }
            answer.ok()
        });
        let mut best = answers.min_by_key(score);
        debug!("the heuristics' best: {:?}", best.as_ref().map(score));
        if !problem.features().is_empty() {
            // The model knows only version 1, and a heuristic can do better on the problem as it is.
            let has_form = !problem.features().contains(Features::WIDE_VALUES);
            let search = |form: &Problem| self.allocate(form);
            let found = has_form
                .then(|| version_1::allocate(problem, problem.tiers(), Lowered::All, search));
            let found = found.and_then(Result::ok);
            let proven = Some(found.as_ref().is_some_and(|it| it.proven == Some(true)));
            let best = found.into_iter().chain(best).min_by_key(score);
            return best
                .map(|best| Allocation { proven, ..best })
                .ok_or(Error::DoesNotFit(obstacle));
        }
        let outcome = improve(problem, &mut best, self.effort)
            .inspect_err(|Exhausted| debug!("the effort has run out"));
        let proven = Some(outcome.unwrap_or(false));
        best.map(|best| Allocation { proven, ..best }).ok_or(Error::DoesNotFit(obstacle))
    }
}

/// Replaces `best` if the model has something better, and says whether it is then proven optimal.
fn improve(
    problem: &Problem,
    best: &mut Option<Allocation>,
    mut effort: Effort,
) -> Result<bool, Exhausted> {
    let liveness = Liveness::new(problem);
    let score = best.as_ref().map(|best| Score::of(problem, best));
    let tiers = score.map_or(problem.tiers().len(), |score| score.tier + 1);
    for (tier, file) in
        problem.tiers()[..tiers].iter().map(|t| UsableRegisters::new(problem, t)).enumerate()
    {
        let rival = score.filter(|score| score.tier == tier && score.spill_cost == 0);
        let to_beat = rival.map(|score| score.moves);
        if to_beat == Some(0) {
            debug!("tier {tier}: nothing beats no copies");
            return Ok(true);
        }
        if liveness.peak_pressure() > file.reachable.len() {
            debug!("tier {tier} cannot hold a pressure of {}", liveness.peak_pressure());
            continue;
        }
        let model = Model::new(problem, &liveness, file, &mut effort)?;
        let hints = model.hints(best.as_ref().map_or(&[], |best| &best.registers));
        debug!("tier {tier}: {} nodes, {} affinities", model.nodes.len(), model.affinities.len());
        let outcome = search::fewest_copies(&model, &hints, to_beat, &mut effort)?;
        debug!("tier {tier}: {outcome}, with {} steps to spare", effort.0);
        match outcome {
            SearchOutcome::NothingBetter if to_beat.is_some() => return Ok(true),
            SearchOutcome::NothingBetter => {}
            SearchOutcome::Optimum { copies, bases } => {
                let found = Allocation { tier, ..emit::allocation(problem, &model, &bases) };
                // Copies that form a cycle take more moves than the model counts.
                let is_proven = Score::of(problem, &found).moves <= copies;
                if score.is_none_or(|score| Score::of(problem, &found) < score) {
                    *best = Some(found);
                }
                return Ok(is_proven);
            }
        }
    }
    Ok(false)
}
