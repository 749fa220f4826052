//! One case: what a seed gives, and what counts as passing it.

use rabench_allocators::{Allocator, Error, Factory, Features, Problem, random};
use rabench_backend::pipeline::{Failure, Front, Pipeline, Program};
use rabench_backend::{Adversary, isolate};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::reduce::Symptom;
use crate::runner::Instance;

/// The share of the problems that have no solution.
const UNSOLVABLE: f64 = 0.1;
/// The share of the others that can use the features of version 2.
const VERSION_2: f64 = 0.6;
/// The most words in a usual problem, and in one of the few large ones. `lcra-classic` takes time
/// in the cube of that.
const USUAL_WORDS: usize = 120;
const MOST_WORDS: usize = 400;
const LARGE: f64 = 0.02;

/// A program for the whole pipeline, and a bare problem for the constraints that no target poses.
pub(super) struct Case {
    pub registers: u32,
    pub program: Program,
    pub problem: Program,
    pub is_solvable: bool,
}

/// One half of a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    Problem,
    Program,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Passed,
    Declined,
    Failed(String),
}

/// What is left of a failure after reduction.
pub(crate) enum Finding {
    /// It fails with this cause, within the budget of its case.
    Reduced { program: Program, registers: u32, cause: String },
    /// A new instance of the allocator passes it, so the answer depends on more than the problem.
    NotRepeatable,
}

fn draw_problem(rng: &mut ChaCha8Rng, is_solvable: bool) -> Problem {
    let words = if rng.random_bool(LARGE) { USUAL_WORDS..=MOST_WORDS } else { 0..=USUAL_WORDS };
    let features = if rng.random_bool(VERSION_2) { Features::VERSION_2 } else { Features::NONE };
    let generate = |seed| match is_solvable {
        true => random::solvable_with(seed, features),
        false => random::unsolvable(seed),
    };
    loop {
        let problem = generate(rng.random());
        if words.contains(&problem.word_count()) {
            return problem;
        }
    }
}

impl Case {
    pub fn draw(budgets: &[(u32, Pipeline)], seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let program_seed = rng.random();
        let is_solvable = !rng.random_bool(UNSOLVABLE);
        let problem = draw_problem(&mut rng, is_solvable);
        let adversaries = budgets[0].1.adversaries();
        let kind = rng.random_range(..adversaries.len());
        let tier_ticket = rng.random::<u16>();
        let may_spill = adversaries[kind].tiers.iter().any(|tier| tier.may_spill);
        // The budget is drawn last, so that fixing it changes no other draw.
        let choices = match rng.random_range(0..10) {
            0 => &budgets[budgets.len() - 1..],
            1 => budgets,
            // A blend shader on Mali has only a part of the budget.
            _ if !may_spill => budgets,
            // Small files are quicker to fill.
            _ => &budgets[..budgets.len().div_ceil(8)],
        };
        let (registers, pipeline) = choices.choose(&mut rng).expect("there is a budget");
        let Adversary { tiers, generate } = pipeline.adversaries().swap_remove(kind);
        let file = tiers[usize::from(tier_ticket) % tiers.len()].allowed;
        Self {
            registers: *registers,
            program: generate(file.len(), program_seed),
            problem: problem.into(),
            is_solvable,
        }
    }

    /// Each allocator's verdicts. One instance gets both parts, so the program meets the buffers
    /// that the problem has left.
    pub fn run(&self, allocators: &[Factory]) -> Vec<[(Part, Verdict); 2]> {
        let fronts =
            [Part::Problem, Part::Program].map(|part| (part, front(self.part(part).clone())));
        let verdicts = allocators.iter().map(|factory| {
            let instance = &mut Instance::new(factory);
            fronts.each_ref().map(|(part, front)| (*part, self.judge(*part, front, instance)))
        });
        verdicts.collect()
    }

    fn part(&self, part: Part) -> &Program {
        match part {
            Part::Problem => &self.problem,
            Part::Program => &self.program,
        }
    }

    fn judge(&self, part: Part, front: &Result<Front, String>, instance: &mut Instance) -> Verdict {
        let front = match front {
            Ok(front) => front,
            Err(cause) => return Verdict::Failed(cause.clone()),
        };
        let is_solvable = self.is_solvable || part == Part::Program;
        let trial = |allocator: &mut dyn Allocator| {
            Ok(match front.back(allocator, &mut |_, _| {}) {
                Ok(_) if !is_solvable => Verdict::Failed(ACCEPTED_THE_IMPOSSIBLE.to_owned()),
                Ok(compiled) => match compiled.verification.and_then(|found| found.stop) {
                    None => Verdict::Passed,
                    Some(stop) => Verdict::Failed(format!("not verified: {stop}")),
                },
                Err(Failure::Allocator(Error::DoesNotFit(_))) if !is_solvable => Verdict::Passed,
                Err(failure) => verdict_on(failure, front.problem()),
            })
        };
        instance.run(trial).unwrap_or_else(Verdict::Failed)
    }

    /// Shrinks `part` for as long as it fails as it did with `cause`.
    pub fn reduce(&self, factory: &Factory, part: Part, cause: &str) -> Finding {
        let symptom = Symptom::of(cause);
        let fails = |program| match self.judge(part, &front(program), &mut Instance::new(factory)) {
            Verdict::Failed(cause) if Symptom::of(&cause) == symptom => Some(cause),
            _ => None,
        };
        let whole = self.part(part);
        let finding = fails(whole.clone()).and_then(|cause| {
            // Shrinking would give it a solution.
            let program = match cause == ACCEPTED_THE_IMPOSSIBLE {
                true => whole.clone(),
                false => whole.reduce(|candidate| fails(candidate).is_some()).program,
            };
            let cause = fails(program.clone())?;
            Some(Finding::Reduced { program, registers: self.registers, cause })
        });
        finding.unwrap_or(Finding::NotRepeatable)
    }
}

const ACCEPTED_THE_IMPOSSIBLE: &str = "the checker accepted an answer to a problem that has none";

fn front(program: Program) -> Result<Front, String> {
    isolate(|| program.front(&mut |_, _| {}))
}

/// Where nothing may be spilled, nobody promises that a heuristic finds the way to fit.
fn verdict_on(failure: Failure, problem: &Problem) -> Verdict {
    let may_spill = problem.tiers().iter().any(|tier| tier.may_spill);
    match failure {
        Failure::Allocator(Error::Unsupported(_)) => Verdict::Declined,
        Failure::Allocator(Error::DoesNotFit(_)) if !may_spill => Verdict::Declined,
        failure => Verdict::Failed(failure.to_string()),
    }
}
