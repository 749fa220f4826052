//! One case: what a seed gives, and what counts as passing it.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::shrink::shrink;
use crate::allocators::{Allocator, Error, Factory, Problem, random};
use crate::generate::adversary::{self, Dialect};
use crate::ir::{Isa, Program};
use crate::pipeline::{self, Failure, Front, Pipeline};
use crate::reduce::{Symptom, reduce};
use crate::runner::isolate;
use crate::target::{Posed, TargetName};

/// The share of the problems that have no solution.
const UNSOLVABLE: f64 = 0.1;
/// The most words in a usual problem, and in one of the few large ones. `lcra-classic` takes time
/// in the cube of that.
const USUAL_WORDS: usize = 120;
const MOST_WORDS: usize = 400;
const LARGE: f64 = 0.02;

/// A program for the whole pipeline, and a bare problem for the constraints that no target poses.
pub(super) struct Case<'a> {
    pub registers: u32,
    pub pipeline: &'a Pipeline,
    pub program: Program,
    pub problem: Problem,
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
    /// It fails with this cause.
    Reduced(Specimen, String),
    /// A new instance of the allocator passes it, so the answer depends on more than the problem.
    NotRepeatable,
}

/// Something to give to an allocator.
pub(crate) enum Specimen {
    Program { program: Program, registers: u32 },
    Problem(Box<Problem>),
}

fn dialect(target: TargetName) -> &'static Dialect {
    match target.isa() {
        Isa::Bifrost => &adversary::BIFROST,
        Isa::Valhall => &adversary::VALHALL,
    }
}

fn draw_problem(rng: &mut ChaCha8Rng, is_solvable: bool) -> Problem {
    let words = if rng.random_bool(LARGE) { USUAL_WORDS..=MOST_WORDS } else { 0..=USUAL_WORDS };
    let generate = if is_solvable { random::solvable } else { random::unsolvable };
    loop {
        let problem = generate(rng.random());
        if words.contains(&problem.word_count()) {
            return problem;
        }
    }
}

impl<'a> Case<'a> {
    pub fn draw(target: TargetName, budgets: &'a [(u32, Pipeline)], seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let (dialect, program_seed) = (dialect(target), rng.random());
        let is_solvable = !rng.random_bool(UNSOLVABLE);
        let problem = draw_problem(&mut rng, is_solvable);
        let stage = *dialect.stages.choose(&mut rng).expect("a dialect has a stage");
        let tier_ticket = rng.random::<u16>();
        let may_spill = budgets[0].1.target.tiers(stage).iter().any(|tier| tier.may_spill);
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
        let tiers = pipeline.target.tiers(stage);
        let file = tiers[usize::from(tier_ticket) % tiers.len()].allowed;
        Self {
            registers: *registers,
            pipeline,
            program: adversary::generate(dialect, stage, file.len(), program_seed),
            problem,
            is_solvable,
        }
    }

    /// Each allocator's verdicts. One instance gets both parts, so the program meets the buffers
    /// that the problem has left.
    pub fn run(&self, allocators: &[Factory], posed: &mut Posed) -> Vec<[(Part, Verdict); 2]> {
        let front = self.front(&self.program, posed);
        let verdicts = allocators.iter().map(|factory| {
            let mut instance = None;
            let problem = self.solve(&self.problem, factory, &mut instance);
            let program = compile(&front, factory, &mut instance);
            [(Part::Problem, problem), (Part::Program, program)]
        });
        verdicts.collect()
    }

    fn front<'p>(&'p self, program: &Program, posed: &'p mut Posed) -> Result<Front<'p>, String> {
        isolate(move || self.pipeline.front(program.clone(), posed, &mut |_, _| {}))
    }

    fn solve(&self, problem: &Problem, factory: &Factory, instance: &mut Instance) -> Verdict {
        judge(factory, instance, |allocator| match pipeline::replay(problem, allocator) {
            Ok(_) if self.is_solvable => Verdict::Passed,
            Ok(_) => Verdict::Failed(ACCEPTED_THE_IMPOSSIBLE.to_owned()),
            Err(Failure::Allocator(Error::DoesNotFit(_))) if !self.is_solvable => Verdict::Passed,
            Err(failure) => verdict_on(failure, problem),
        })
    }

    /// Shrinks `part` for as long as it fails as it did with `cause`.
    pub fn reduce(&self, factory: &Factory, part: Part, cause: &str) -> Finding {
        let symptom = Symptom::of(cause);
        let alike = |verdict| match verdict {
            Verdict::Failed(cause) if Symptom::of(&cause) == symptom => Some(cause),
            _ => None,
        };
        let finding = match part {
            Part::Problem => {
                let fails = |problem: &Problem| alike(self.solve(problem, factory, &mut None));
                fails(&self.problem).and_then(|cause| {
                    // Shrinking would give it a solution.
                    let problem = match cause == ACCEPTED_THE_IMPOSSIBLE {
                        true => self.problem.clone(),
                        false => shrink(&self.problem, |problem| fails(problem).is_some()),
                    };
                    Some((fails(&problem)?, Specimen::Problem(problem.into())))
                })
            }
            Part::Program => {
                let fails = |program: &Program| {
                    alike(compile(&self.front(program, &mut Posed::default()), factory, &mut None))
                };
                fails(&self.program).and_then(|_| {
                    let program = reduce(&self.program, |program| fails(program).is_some()).program;
                    Some((
                        fails(&program)?,
                        Specimen::Program { program, registers: self.registers },
                    ))
                })
            }
        };
        finding
            .map_or(Finding::NotRepeatable, |(cause, specimen)| Finding::Reduced(specimen, cause))
    }
}

const ACCEPTED_THE_IMPOSSIBLE: &str = "the checker accepted an answer to a problem that has none";

/// An allocator, unless it has yet to be made or has panicked.
type Instance = Option<Box<dyn Allocator>>;

fn judge(
    factory: &Factory,
    instance: &mut Instance,
    trial: impl FnOnce(&mut dyn Allocator) -> Verdict,
) -> Verdict {
    let outcome = isolate(|| {
        let mut allocator = instance.take().map_or_else(|| factory.instantiate(), Ok)?;
        let verdict = trial(&mut *allocator);
        *instance = Some(allocator);
        anyhow::Ok(verdict)
    });
    outcome.unwrap_or_else(Verdict::Failed)
}

fn compile(front: &Result<Front, String>, factory: &Factory, instance: &mut Instance) -> Verdict {
    let front = match front {
        Ok(front) => front,
        Err(cause) => return Verdict::Failed(cause.clone()),
    };
    judge(factory, instance, |allocator| match front.back(allocator, &mut |_, _| {}) {
        Ok(compiled) => match compiled.verification.expect("the pipeline verifies").stop {
            None => Verdict::Passed,
            Some(stop) => Verdict::Failed(format!("not verified: {stop}")),
        },
        Err(failure) => verdict_on(failure, front.problem()),
    })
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
