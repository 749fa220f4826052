//! The whole compilation, on any back end.
//!
//! The front half takes a program to its Problem, once. The back half runs once for each allocator,
//! and does not trust it: the checker always runs.

mod bare;
mod erased;
mod measure;
mod occupancy;
mod verification;

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use rabench_allocators::analysis::Liveness;
use rabench_allocators::{self as allocators, Allocation, Allocator};
use rabench_allocators::{CheckError, Features, InvalidProblem, Problem};

use self::erased::{AnyBackend, AnyPosed, AnyProgram, Configured};
pub use self::measure::best_tier;
pub use self::occupancy::named_registers;
pub use self::verification::{Coverage, Verification};
use crate::bound::spill_bound;
use crate::listing::{Detail, Listing};
use crate::reduce::Reduced;
use crate::{Adversary, Backend, DriverOutput, Error, File, Found, Labels, Metric, Metrics};
use crate::{Observer, Pass, Recipe, Settings, Stages};

/// Why a shader did not compile.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Backend(#[from] Error),
    #[error(transparent)]
    Problem(#[from] InvalidProblem),
    #[error(transparent)]
    Allocator(#[from] allocators::Error),
    #[error("wrong allocation: {0}")]
    Allocation(Box<CheckError>),
    #[error("its file has no allocation by a driver; give a dump, or what `import` made of one")]
    NoDriver,
}

/// A back end with its settings. Its methods are those of [`Backend`].
pub struct Pipeline {
    backend: Box<dyn AnyBackend>,
    verifies: bool,
}

impl Pipeline {
    pub fn new(backend: impl Backend, settings: Settings) -> Self {
        let verifies = settings.verify.is_some();
        Self { backend: Box::new(Configured::new(backend, settings)), verifies }
    }

    /// Whether it runs the finished code.
    pub fn verifies(&self) -> bool {
        self.verifies
    }

    pub fn read(&self, file: &File) -> Result<Vec<Found<Program>>, String> {
        self.backend.read(file)
    }

    pub fn generate(&self, recipe: &Recipe) -> Result<(String, Program), String> {
        self.backend.generate(recipe)
    }

    pub fn bundled(&self, seed: u64) -> Vec<(String, Found<Program>)> {
        self.backend.bundled(seed)
    }

    pub fn adversaries(&self) -> Vec<Adversary<Program>> {
        self.backend.adversaries()
    }
}

/// What an allocator can be run on: a program with the back end that takes it, or a bare Problem.
/// It displays as a file that reads back as the same.
pub struct Program {
    inner: Box<dyn AnyProgram>,
    driver: Arc<DriverOutput>,
}

impl Program {
    fn of(inner: impl AnyProgram + 'static) -> Self {
        Self { inner: Box::new(inner), driver: Arc::default() }
    }

    /// What its file has of the driver's work on it.
    pub fn driver(&self) -> &DriverOutput {
        &self.driver
    }

    /// For a caller that knows the back end. Others get their programs from a [`Pipeline`].
    pub fn new<B: Backend>(backend: B, settings: Settings, program: B::Program) -> Self {
        Configured::bind(&Configured::new(backend, settings), program)
    }

    /// Whether it is a Problem that comes without its program, and so gives no code.
    pub fn is_bare(&self) -> bool {
        self.inner.is_bare()
    }

    pub fn instruction_count(&self) -> usize {
        self.inner.instruction_count()
    }

    /// See [`reduce`](crate::reduce::reduce).
    pub fn reduce(&self, mut is_interesting: impl FnMut(Self) -> bool) -> Reduced<Self> {
        self.inner.reduce(&mut is_interesting)
    }

    /// Takes it to its Problem.
    pub fn front(self, observe: Observer) -> Result<Front, Failure> {
        let mut stages = Stages::new(observe);
        stages.passed(&Pass::INPUT, &self);
        let posed = self.inner.pose(&mut stages)?;
        stages.passed(&Pass::POSE, posed.problem());
        posed.problem().validate()?;
        stages.ended("validate-problem");
        let pressure = Liveness::new(posed.problem()).peak_pressure();

        stages.ended("measure");
        Ok(Front {
            posed,
            driver: self.driver,
            pressure,
            bound: None,
            pose_time: stages.allocation_time,
        })
    }
}

impl From<Problem> for Program {
    fn from(problem: Problem) -> Self {
        Self::of(bare::Bare(Arc::new(problem)))
    }
}

impl Clone for Program {
    fn clone(&self) -> Self {
        Self { driver: self.driver.clone(), ..self.inner.duplicate() }
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(f)
    }
}

/// A program that has been through the front half.
pub struct Front {
    posed: Box<dyn AnyPosed>,
    driver: Arc<DriverOutput>,
    pressure: usize,
    /// On the cost of spilling, if it was asked for.
    bound: Option<u64>,
    /// Posing is done once, but counts towards every allocator's time.
    pose_time: Duration,
}

/// A program that has been through the back half.
pub struct Compiled {
    /// Only a driver's can be [missing](crate::Adopted::allocation).
    pub allocation: Option<Allocation>,
    /// The final listing, which a bare Problem lacks.
    pub code: Option<Box<dyn Display>>,
    pub metrics: Metrics,
    /// Present if there is code and the pipeline verifies.
    pub verification: Option<Verification>,
}

impl Front {
    pub fn problem(&self) -> &Problem {
        self.posed.problem()
    }

    /// The most words that are live at once.
    pub fn pressure(&self) -> usize {
        self.pressure
    }

    /// The same, with `spill_bound` among the metrics of each compilation.
    #[must_use]
    pub fn bounded(self) -> Self {
        Self { bound: Some(spill_bound(self.problem())), ..self }
    }

    pub fn labels(&self) -> Labels {
        self.posed.label()
    }

    /// See [`Backend::list`]. There is none of an allocation that the checker refuses.
    pub fn list(&self, allocation: &Allocation, detail: Detail) -> Option<Listing> {
        allocators::check(self.problem(), allocation).ok()?;
        self.posed.list(allocation, detail)
    }

    /// Takes the program to its finished code.
    pub fn back(
        &self,
        allocator: &mut dyn Allocator,
        observe: Observer,
    ) -> Result<Compiled, Failure> {
        let (problem, mut stages) = (self.problem(), Stages::new(observe));
        // Code from before there was recomputation takes every `Remat` for the load of a constant.
        let shown = match allocator.features().contains(Features::RECOMPUTATION) {
            true => Cow::Borrowed(problem),
            false => problem.without_recomputation(),
        };
        let answer = stages.allocating(|| allocator.allocate(&shown));
        let solve_time = stages.allocation_time;
        stages.ended("solve");
        let allocation = answer?;
        check(&shown, &allocation, &mut stages)?;

        let mut compiled = self.posed.finish(allocation, self.pressure, &mut stages)?;
        self.add_bound(&mut compiled);
        if !problem.features().is_empty() {
            let is_lowered = !allocator.features().contains(problem.features());
            compiled.metrics.push((Metric::Version1Form, is_lowered.into()));
        }
        compiled.metrics.push((Metric::SolveNs, solve_time.as_nanos() as f64));
        if compiled.code.is_some() {
            let time = self.pose_time + stages.allocation_time;
            compiled.metrics.push((Metric::AllocateNs, time.as_nanos() as f64));
        }
        Ok(compiled)
    }

    /// [`back`](Self::back), with the driver's own allocation. Nothing is timed.
    pub fn adopt(&self, observe: Observer) -> Result<Compiled, Failure> {
        let listing = self.driver.listing.as_ref().ok_or(Failure::NoDriver)?;
        let mut compiled = self.posed.adopt(listing, self.pressure, &mut Stages::new(observe))?;
        self.add_bound(&mut compiled);
        Ok(compiled)
    }

    fn add_bound(&self, compiled: &mut Compiled) {
        compiled.metrics.extend(self.bound.map(|bound| (Metric::SpillBound, bound as f64)));
    }
}

fn check(problem: &Problem, allocation: &Allocation, stages: &mut Stages) -> Result<(), Failure> {
    allocators::check(problem, allocation).map_err(|error| Failure::Allocation(error.into()))?;
    stages.ended("check");
    Ok(())
}
