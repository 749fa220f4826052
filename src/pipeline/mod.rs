//! The whole compilation.
//!
//! The front half takes a program to its Problem, once. The back half runs once for each allocator,
//! and trusts neither it nor the scheduler: the checker and the validator always run.

#[cfg(all(test, feature = "glsl"))]
mod corpus_tests;
mod measure;
#[cfg(test)]
mod mutation_tests;
#[cfg(test)]
mod pass_tests;
mod steps;
mod stopwatch;
mod verify;

use std::fmt::Display;
use std::time::{Duration, Instant};

pub(crate) use self::measure::{access_cost, best_tier};
use self::steps::{ALLOCATE, INPUT, LOWERING, POSE, SCHEDULE, Transform};
pub(crate) use self::steps::{Pass, passes, refinements};
pub(crate) use self::stopwatch::Stopwatch;
pub(crate) use self::verify::{Coverage, Verification};
use self::verify::{Disagreement, Reference};
use crate::allocators::analysis::Liveness;
use crate::allocators::{self, Allocation, Allocator, CheckError, InvalidProblem, Problem};
use crate::ir::{Invalid, Program};
use crate::results::Metric;
use crate::target::{Code, Labels, Posed, Prepared, Target, TargetError};

/// Is shown the name and the output of each stage as it ends: the passes, and the work between them.
pub(crate) type Observer<'a> = &'a mut dyn FnMut(&str, &dyn Display);

/// The output of a stage that is not a pass.
const NOTHING: &dyn Display = &"";

/// What is measured of one compilation, in the order in which it is printed.
pub(crate) type Metrics = Vec<(Metric, f64)>;

/// Why a shader did not compile.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Target(#[from] TargetError),
    #[error("the passes left an invalid program: {0}")]
    Passes(Invalid),
    #[error(transparent)]
    Problem(#[from] InvalidProblem),
    #[error(transparent)]
    Allocator(#[from] allocators::Error),
    #[error("wrong allocation: {0}")]
    Allocation(Box<CheckError>),
    #[error("wrong schedule: {0}")]
    Schedule(TargetError),
    #[error("wrong code: {0}")]
    Execution(Disagreement),
}

/// The settings of a compilation, apart from the allocator.
pub(crate) struct Pipeline {
    pub target: Box<dyn Target>,
    /// Whether to leave out every optional pass.
    pub no_opt: bool,
    /// The optional passes to leave out.
    pub disabled: Vec<String>,
    /// Whether to run the finished code against the program, and if so the seed of the inputs.
    pub verify: Option<u64>,
}

impl Pipeline {
    /// Takes a valid program to its Problem, which is built in `posed`.
    pub fn front<'a>(
        &'a self,
        mut program: Program,
        posed: &'a mut Posed,
        observe: Observer,
    ) -> Result<Front<'a>, Failure> {
        let target = &*self.target;
        observe(INPUT.name, &program);
        steps::optimise(&mut program, &mut |program, step| self.run(program, step, observe))?;
        program.validate().map_err(Failure::Passes)?;
        observe("validate-program", NOTHING);
        // Optimisation may change rounding. From here on, no bit may change.
        let reference = self.verify.map(|seed| Reference::new(&program, seed));
        if reference.is_some() {
            observe("verify", NOTHING);
        }
        LOWERING.iter().try_for_each(|step| self.run(&mut program, step, observe))?;
        let prepared = Prepared::new(program, target);
        let ((), pose_time) = timed(|| target.pose(&prepared, posed));
        observe(POSE.name, &posed.problem);
        posed.problem.validate()?;
        observe("validate-problem", NOTHING);
        let pressure = Liveness::new(&posed.problem).peak_pressure();
        observe("measure", NOTHING);
        Ok(Front { target, prepared, posed, pressure, pose_time, reference })
    }

    fn run(
        &self,
        program: &mut Program,
        step: &Transform,
        observe: Observer,
    ) -> Result<(), TargetError> {
        if self.runs(&step.pass) {
            (step.apply)(program, &*self.target)?;
            observe(step.pass.name, program);
        }
        Ok(())
    }

    fn runs(&self, pass: &Pass) -> bool {
        !pass.optional || !(self.no_opt || self.disabled.iter().any(|name| name == pass.name))
    }
}

/// A program that has been through the front half.
pub(crate) struct Front<'a> {
    target: &'a dyn Target,
    prepared: Prepared,
    posed: &'a Posed,
    pressure: usize,
    /// Posing is done once, but counts towards every allocator's time.
    pose_time: Duration,
    /// What the finished code must do, if it is to be verified.
    reference: Option<Reference>,
}

/// A program that has been through the back half.
pub(crate) struct Compiled {
    pub allocation: Allocation,
    pub code: Box<dyn Code>,
    pub metrics: Metrics,
    /// Present if the pipeline verifies.
    pub verification: Option<Verification>,
}

impl Front<'_> {
    pub fn problem(&self) -> &Problem {
        &self.posed.problem
    }

    pub fn labels(&self) -> Labels {
        Labels::of_program(self.target, &self.prepared, self.posed)
    }

    /// Takes the program to its finished code.
    pub fn back(
        &self,
        allocator: &mut dyn Allocator,
        observe: Observer,
    ) -> Result<Compiled, Failure> {
        let (mut allocation, solve_time) = solve(self.problem(), allocator, observe)?;
        let (allocated, apply_time) = timed(|| {
            self.target.split_accesses(&mut allocation);
            self.target.apply(&self.prepared, self.posed, &allocation)
        });
        observe(ALLOCATE.name, &allocated);
        let code = self.target.schedule(allocated)?;
        observe(SCHEDULE.name, &code);
        code.validate().map_err(Failure::Schedule)?;
        observe("validate-code", NOTHING);

        let mut metrics = code.metrics();
        metrics.push((Metric::Loops, self.prepared.loop_count() as f64));
        let physical = |(metric, count)| match metric {
            Metric::Registers => (metric, count * code.registers_per_word() as f64),
            _ => (metric, count),
        };
        metrics.extend(measure::allocation(self.problem(), &allocation).map(physical));
        metrics.extend(measure::limits(self.problem(), &allocation, self.pressure));
        observe("measure", NOTHING);
        let check = |reference: &Reference| {
            let verification = reference.check(&*code, self.prepared.spill_base(), &mut metrics);
            observe("verify", NOTHING);
            verification
        };
        let verification = self.reference.as_ref().map(check).transpose()?;
        metrics.extend([
            (Metric::SolveNs, nanoseconds(solve_time)),
            (Metric::AllocateNs, nanoseconds(self.pose_time + solve_time + apply_time)),
        ]);
        Ok(Compiled { allocation, code, metrics, verification })
    }
}

/// Solves a valid Problem that comes without its program, and so gives no code to measure.
pub(crate) fn replay(
    problem: &Problem,
    allocator: &mut dyn Allocator,
) -> Result<(Allocation, Metrics), Failure> {
    let (allocation, solve_time) = solve(problem, allocator, &mut |_, _| {})?;
    let mut metrics = vec![(Metric::Tier, allocation.tier as f64)];
    metrics.extend(measure::allocation(problem, &allocation));
    metrics.extend(measure::limits(problem, &allocation, Liveness::new(problem).peak_pressure()));
    metrics.push((Metric::SolveNs, nanoseconds(solve_time)));
    Ok((allocation, metrics))
}

/// The allocator's answer, checked, and the time of its call alone.
fn solve(
    problem: &Problem,
    allocator: &mut dyn Allocator,
    observe: Observer,
) -> Result<(Allocation, Duration), Failure> {
    let (answer, time) = timed(|| allocator.allocate(problem));
    observe("solve", NOTHING);
    let allocation = answer?;
    allocators::check(problem, &allocation).map_err(|error| Failure::Allocation(error.into()))?;
    observe("check", NOTHING);
    Ok((allocation, time))
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    let result = work();
    (result, start.elapsed())
}

fn nanoseconds(time: Duration) -> f64 {
    time.as_nanos() as f64
}
