//! Runs allocators over many shaders, in parallel.

mod files;
mod find;
mod input;
mod isolate;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

pub(crate) use find::{ENDINGS, find};
use indicatif::{ProgressBar, ProgressStyle};
use input::UNKNOWN_STAGE;
pub(crate) use input::{Code, Input, Shader};
pub(crate) use isolate::isolate;

use crate::allocators::{Allocator, Factory};
use crate::pipeline::{self, Compiled, Coverage, Failure, Metrics, Pipeline, Verification};
use crate::results::{Miss, Part, Provenance, ResultSet, Row, Shard};
use crate::sim::Stop;
use crate::target::{Posed, TargetName};

/// What to do with each shader.
pub(crate) struct Plan<'a> {
    /// What the inputs are read for: the target of `pipeline`.
    pub target: TargetName,
    pub pipeline: &'a Pipeline,
    pub allocators: &'a [Factory],
    /// The settings to record. Each allocator's results get its own spec.
    pub provenance: Provenance,
    /// How many threads to use.
    pub jobs: usize,
}

/// What came of a run.
pub(crate) struct Outcome {
    /// Each allocator's rows, in the order of the inputs.
    pub results: Vec<ResultSet>,
    /// For each row, the position of its input.
    origins: Vec<usize>,
    /// Whether some input could not be read. It has a failed row.
    pub has_unreadable: bool,
    /// What verification reached with each allocator. Empty if the pipeline does not verify.
    pub coverage: Vec<Coverage>,
    /// The rows of the programs that verification could not run to their end, and why.
    pub unfinished: BTreeMap<usize, Stop>,
}

impl Plan<'_> {
    /// Compiles every input with every allocator. Only rows are kept, and a shader that fails or
    /// panics stops no other.
    pub fn run(&self, inputs: &[Input]) -> anyhow::Result<Outcome> {
        let threads = self.jobs.min(inputs.len()).max(1);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        // It draws itself only on a terminal.
        let progress = ProgressBar::new(inputs.len() as u64)
            .with_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} files, {eta} left")?);
        let collector = Mutex::new(Collector::new(self));
        let next = AtomicUsize::new(0);
        // Taking inputs one at a time, in order, balances the load and keeps few rows waiting.
        pool.broadcast(|_| {
            let allocators = self.allocators.iter().map(Instance::new).collect();
            let mut worker = Worker { plan: self, allocators, posed: Posed::default() };
            let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for number in numbers.take_while(|&number| number < inputs.len()) {
                let batch = worker.input(&inputs[number]);
                collector.lock().expect("collecting does not panic").add(number, batch);
                progress.inc(1);
            }
        });
        progress.finish_and_clear();
        Ok(collector.into_inner().expect("collecting does not panic").outcome)
    }

    /// Runs one shard of the inputs, and records where its rows belong among the others'.
    pub fn run_shard(&self, inputs: Vec<Input>, shard: Shard) -> anyhow::Result<Outcome> {
        let names: Vec<_> = inputs.iter().map(|input| input.name.clone()).collect();
        let taken = inputs.into_iter().enumerate().filter(|(_, input)| shard.takes(&input.name));
        let (positions, inputs): (Vec<_>, Vec<_>) = taken.unzip();
        let mut outcome = self.run(&inputs)?;
        let positions = outcome.origins.iter().map(|&origin| positions[origin]).collect();
        let part = Part::new(shard, &names, positions);
        outcome.results.iter_mut().for_each(|set| set.part = Some(part.clone()));
        Ok(outcome)
    }
}

/// The rows of one input.
struct Batch {
    /// For each of its shaders, a row for each allocator, with what was verified of it.
    rows: Vec<(Row, Option<Verification>)>,
    is_unreadable: bool,
}

/// Puts batches back into the order of their inputs.
struct Collector {
    outcome: Outcome,
    next: usize,
    early: BTreeMap<usize, Batch>,
}

impl Collector {
    fn new(plan: &Plan) -> Self {
        let results = plan.allocators.iter().map(|factory| {
            let allocator = factory.spec().to_owned();
            ResultSet::new(Provenance { allocator, ..plan.provenance.clone() }, [])
        });
        let verified = if plan.pipeline.verify.is_some() { plan.allocators.len() } else { 0 };
        let outcome = Outcome {
            results: results.collect(),
            origins: Vec::new(),
            has_unreadable: false,
            coverage: vec![Coverage::default(); verified],
            unfinished: BTreeMap::new(),
        };
        Self { outcome, next: 0, early: BTreeMap::new() }
    }

    fn add(&mut self, number: usize, batch: Batch) {
        self.early.insert(number, batch);
        let Outcome { results, origins, has_unreadable, coverage, unfinished } = &mut self.outcome;
        while let Some(batch) = self.early.remove(&self.next) {
            *has_unreadable |= batch.is_unreadable;
            let allocators = (0..results.len()).cycle();
            for ((row, verification), allocator) in batch.rows.into_iter().zip(allocators) {
                let is_skipped = matches!(row.outcome, Err(Miss::Skipped(_)));
                if let Some(total) = coverage.get_mut(allocator).filter(|_| !is_skipped) {
                    let Verification { coverage, stop } =
                        verification.unwrap_or(Verification::NONE);
                    *total += coverage;
                    unfinished.extend(stop.map(|stop| (results[allocator].entries().len(), stop)));
                }
                results[allocator].push(row);
            }
            origins.resize(results.first().map_or(0, |set| set.entries().len()), self.next);
            self.next += 1;
        }
    }
}

/// What is kept of one compilation.
type Measured = (Metrics, Option<Verification>);

/// One thread's allocators and buffers.
struct Worker<'a> {
    plan: &'a Plan<'a>,
    allocators: Vec<Instance<'a>>,
    posed: Posed,
}

impl Worker<'_> {
    fn input(&mut self, input: &Input) -> Batch {
        let contents = match isolate(|| input.read(self.plan.target)) {
            Ok(contents) => contents,
            Err(cause) => {
                let (shader, stage) = (input.name.clone(), UNKNOWN_STAGE.to_owned());
                let row =
                    Row { shader, stage, input_hash: None, outcome: Err(Miss::Failed(cause)) };
                return Batch {
                    rows: vec![(row, None); self.allocators.len()],
                    is_unreadable: true,
                };
            }
        };
        let mut rows = Vec::new();
        for Shader { name, stage, code } in contents.shaders {
            let input_hash = Some(contents.hash);
            let row = |outcome: Result<Measured, Miss>| {
                let verification = outcome.as_ref().ok().and_then(|(_, found)| found.clone());
                let outcome = outcome.map(|(metrics, _)| metrics);
                (
                    Row { shader: name.clone(), stage: stage.into(), input_hash, outcome },
                    verification,
                )
            };
            match code.and_then(|code| self.shader(code).map_err(Miss::Failed)) {
                Ok(outcomes) => {
                    rows.extend(outcomes.into_iter().map(|one| row(one.map_err(Miss::Failed))))
                }
                Err(cause) => rows.extend(self.allocators.iter().map(|_| row(Err(cause.clone())))),
            }
        }
        Batch { rows, is_unreadable: false }
    }

    /// Each allocator's outcome, or why none of them could be run.
    fn shader(&mut self, code: Code) -> Result<Vec<Result<Measured, String>>, String> {
        let (pipeline, instances) = (self.plan.pipeline, self.allocators.iter_mut());
        Ok(match code {
            Code::Program(program) => {
                let posed = &mut self.posed;
                let front = isolate(move || pipeline.front(program, posed, &mut |_, _| {}))?;
                let back = |allocator: &mut dyn Allocator| {
                    let Compiled { metrics, verification, .. } =
                        front.back(allocator, &mut |_, _| {})?;
                    Ok((metrics, verification))
                };
                instances.map(|instance| instance.run(back)).collect()
            }
            Code::Problem(_) if self.plan.provenance.registers.is_some() => {
                return Err("a saved problem lists its own registers: drop --registers".to_owned());
            }
            Code::Problem(problem) => {
                let replay = |allocator: &mut dyn Allocator| {
                    Ok((pipeline::replay(&problem, allocator)?, None))
                };
                instances.map(|instance| instance.run(replay)).collect()
            }
        })
    }
}

/// An allocator that is made when first needed, and anew after a panic.
struct Instance<'a> {
    factory: &'a Factory,
    allocator: Option<Box<dyn Allocator>>,
}

impl<'a> Instance<'a> {
    fn new(factory: &'a Factory) -> Self {
        Self { factory, allocator: None }
    }

    fn run(
        &mut self,
        work: impl FnOnce(&mut dyn Allocator) -> Result<Measured, Failure>,
    ) -> Result<Measured, String> {
        isolate(|| {
            let mut allocator =
                self.allocator.take().map_or_else(|| self.factory.instantiate(), Ok)?;
            let outcome = work(&mut *allocator);
            self.allocator = Some(allocator);
            anyhow::Ok(outcome?)
        })
    }
}
