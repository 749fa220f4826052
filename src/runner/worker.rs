//! What one thread does with an input.

use rabench_allocators::{Allocator, Factory};
use rabench_backend::pipeline::{Compiled, Failure, Front, Program, Verification};
use rabench_backend::{Metrics, Observer, UNKNOWN_STAGE, isolate};

use super::watch::Activity;
use super::{Input, Named, Plan, Shader, repeats};
use crate::driver::is_driver;
use crate::results::{Miss, Provenance, Row};
use crate::text::Printable;

/// Why a saved problem takes no budget.
pub(crate) const FIXED_BUDGET: &str = "a saved problem lists its own registers: drop --registers";
/// Why it takes no flag that changes advice.
pub(crate) const FIXED_ADVICE: &str = "a saved problem has its own tiers, weights and latencies";

/// The rows of one input.
pub(super) struct Batch {
    /// For each of its shaders, a row for each allocator, with what was verified of it.
    pub rows: Vec<(Row, Option<Verification>)>,
    pub is_unreadable: bool,
    /// Each with the name of the shader that has it.
    pub caveats: Vec<(&'static str, String)>,
}

/// What is kept of one compilation.
type Measured = (Metrics, Option<Verification>);

/// Each allocator's outcome, or why none of them could be run.
type Outcomes = Result<Vec<Result<Measured, String>>, String>;

/// One thread's allocators.
pub(crate) struct Worker<'a> {
    pub allocators: Vec<Instance<'a>>,
    pub(super) activity: Activity,
}

impl<'a> Worker<'a> {
    pub fn new(allocators: &'a [Named]) -> Self {
        let instance = |it: &'a Named| Instance { name: it.name(), ..Instance::new(&it.factory) };
        let allocators = allocators.iter().map(instance).collect();
        Self { allocators, activity: Activity::default() }
    }

    pub(super) fn input(&mut self, plan: &Plan, input: &Input) -> Batch {
        let reading = format!("{}, being read", input.name.escape_debug());
        let contents = match self.activity.during(reading, || isolate(|| input.read(plan.pipeline)))
        {
            Ok(contents) => contents,
            Err(cause) => {
                let (shader, stage) = (input.name.clone(), UNKNOWN_STAGE.to_owned());
                let row =
                    Row { shader, stage, input_hash: None, outcome: Err(Miss::Failed(cause)) };
                return Batch {
                    rows: vec![(row, None); self.allocators.len()],
                    is_unreadable: true,
                    caveats: Vec::new(),
                };
            }
        };
        let (mut rows, mut caveats) = (Vec::new(), Vec::new());
        for Shader { name, stage, program, caveat, .. } in contents.shaders {
            caveats.extend(caveat.map(|caveat| (caveat, name.clone())));
            let input_hash = Some(contents.hash);
            let row = |outcome: Result<Measured, Miss>| {
                let verification = outcome.as_ref().ok().and_then(|(_, found)| found.clone());
                let outcome = outcome.map(|(metrics, _)| metrics);
                (
                    Row { shader: name.clone(), stage: stage.into(), input_hash, outcome },
                    verification,
                )
            };
            let title = format!("{} ({stage})", name.escape_debug());
            match program.and_then(|it| self.shader(plan, &title, it).map_err(Miss::Failed)) {
                Ok(outcomes) => {
                    rows.extend(outcomes.into_iter().map(|one| row(one.map_err(Miss::Failed))))
                }
                Err(cause) => rows.extend(self.allocators.iter().map(|_| row(Err(cause.clone())))),
            }
        }
        Batch { rows, is_unreadable: false, caveats }
    }

    fn shader(&mut self, plan: &Plan, title: &str, program: Program) -> Outcomes {
        if program.is_bare() && plan.provenance.registers.is_some() {
            return Err(FIXED_BUDGET.to_owned());
        }
        let Provenance { spill_for_occupancy, profile, ref latencies, .. } = plan.provenance;
        if program.is_bare() && (spill_for_occupancy || profile || !latencies.is_empty()) {
            return Err(FIXED_ADVICE.to_owned());
        }
        let rounds = plan.provenance.repeat.unwrap_or(1);
        if rounds == 1 {
            return self.round(title, program, plan.provenance.bound);
        }
        let mut outcomes = self.round(title, program.clone(), plan.provenance.bound)?;
        // The allocators take turns, so that a busy moment of the machine slows them alike.
        let mut later = vec![Vec::new(); outcomes.len()];
        for _ in 1..rounds {
            let round = self.round(title, program.clone(), false)?;
            for ((outcome, later), again) in outcomes.iter_mut().zip(&mut later).zip(round) {
                match again {
                    Ok((metrics, _)) => later.push(metrics),
                    Err(cause) if outcome.is_ok() => *outcome = Err(format!("run again: {cause}")),
                    Err(_) => {}
                }
            }
        }
        for (outcome, later) in outcomes.iter_mut().zip(later) {
            outcome.iter_mut().for_each(|(metrics, _)| repeats::summarise(metrics, &later));
        }
        Ok(outcomes)
    }

    /// Compiles it once with each allocator.
    fn round(&mut self, title: &str, program: Program, with_bound: bool) -> Outcomes {
        let mut front = self.activity.during(format!("{title}, before allocation"), || {
            isolate(|| program.front(&mut |_, _| {}))
        })?;
        if with_bound {
            let bounded = || isolate(|| anyhow::Ok(front.bounded()));
            front = self.activity.during(format!("{title}, for --bound"), bounded)?;
        }
        let back = |instance: &mut Instance| {
            let name = format!("{title}, with {}", Printable(instance.name()));
            let Compiled { metrics, verification, .. } =
                self.activity.during(name, || instance.back(&front, &mut |_, _| {}))?;
            Ok((metrics, verification))
        };
        Ok(self.allocators.iter_mut().map(back).collect())
    }
}

/// An allocator that is made when first needed, and anew after a panic.
pub(crate) struct Instance<'a> {
    name: &'a str,
    factory: &'a Factory,
    allocator: Option<Box<dyn Allocator>>,
}

impl<'a> Instance<'a> {
    pub fn new(factory: &'a Factory) -> Self {
        Self { name: factory.spec(), factory, allocator: None }
    }

    pub fn name(&self) -> &str {
        self.name
    }

    /// Takes a program to its finished code.
    pub fn back(&mut self, front: &Front, observe: Observer) -> Result<Compiled, String> {
        match is_driver(self.factory) {
            true => isolate(|| front.adopt(observe)),
            false => self.run(|allocator| front.back(allocator, observe)),
        }
    }

    pub fn run<T>(
        &mut self,
        work: impl FnOnce(&mut dyn Allocator) -> Result<T, Failure>,
    ) -> Result<T, String> {
        isolate(|| {
            let mut allocator =
                self.allocator.take().map_or_else(|| self.factory.instantiate(), Ok)?;
            let outcome = work(&mut *allocator);
            self.allocator = Some(allocator);
            anyhow::Ok(outcome?)
        })
    }
}
