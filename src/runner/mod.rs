//! Runs allocators over many shaders, in parallel.

mod caveats;
mod files;
mod find;
mod input;
mod named;
mod repeats;
#[cfg(test)]
mod tests;
mod variants;
mod watch;
mod worker;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

pub(crate) use caveats::Caveats;
pub(crate) use find::{Finds, find};
use indicatif::{ProgressBar, ProgressStyle};
pub(crate) use input::{Input, PROBLEM_ENDING, Shader, evident_target, in_folder};
pub(crate) use named::Named;
use rabench_backend::Share;
use rabench_backend::pipeline::{Coverage, Pipeline, Verification};
pub(crate) use variants::is_manifest;
use watch::{Activity, watching};
use worker::Batch;
pub(crate) use worker::{FIXED_ADVICE, FIXED_BUDGET, Instance, Worker};

use crate::results::{Miss, Part, Provenance, ResultSet, Shard};

/// What to do with each shader.
pub(crate) struct Plan<'a> {
    pub pipeline: &'a Pipeline,
    pub allocators: &'a [Named],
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
    pub caveats: Caveats,
    /// What verification reached with each allocator. Empty if the pipeline does not verify.
    pub coverage: Vec<Coverage>,
    /// The rows of the programs that verification could not run to their end, and why.
    pub unfinished: BTreeMap<usize, String>,
    /// The rows of which verification reached less than half the spills and fills, each with the first
    /// allocator for which that holds and its share.
    pub unreached: BTreeMap<usize, (usize, Share)>,
}

impl Outcome {
    /// The position of a row's input, and that of its shader within the input.
    pub fn origin(&self, row: usize) -> (usize, usize) {
        let input = self.origins[row];
        (input, row - self.origins.partition_point(|&earlier| earlier < input))
    }
}

impl Plan<'_> {
    /// Compiles every input with every allocator. Only rows are kept, and a shader that fails or
    /// panics stops no other.
    pub fn run(&self, inputs: &[Input]) -> anyhow::Result<Outcome> {
        let collector = Mutex::new(Collector::new(self));
        self.share_out(inputs.len(), "files", |worker, number| {
            let batch = worker.input(self, &inputs[number]);
            collector.lock().expect("collecting does not panic").add(number, batch);
        })?;
        Ok(collector.into_inner().expect("collecting does not panic").outcome)
    }

    /// Does `work` on the plan's threads for each number below `count`. The progress bar calls
    /// those `things`.
    pub fn share_out(
        &self,
        count: usize,
        things: &'static str,
        work: impl Fn(&mut Worker, usize) + Sync,
    ) -> anyhow::Result<()> {
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(self.jobs.min(count).max(1)).build()?;
        // It draws itself only on a terminal.
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} {msg}, {eta} left")?;
        let progress = ProgressBar::new(count as u64).with_style(style).with_message(things);
        let next = AtomicUsize::new(0);
        let activities =
            Vec::from_iter((0..pool.current_num_threads()).map(|_| Activity::default()));
        // Taking them one at a time, in order, balances the load and keeps few rows waiting.
        let take_turns = |thread: rayon::BroadcastContext| {
            let mut worker = Worker::new(self.allocators);
            worker.activity = activities[thread.index()].clone();
            let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for number in numbers.take_while(|&number| number < count) {
                work(&mut worker, number);
                progress.inc(1);
            }
        };
        let say = |line| progress.suspend(|| _ = writeln!(io::stderr(), "{line}"));
        watching(&activities, say, || _ = pool.broadcast(take_turns));
        progress.finish_and_clear();
        Ok(())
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

/// Puts batches back into the order of their inputs.
struct Collector {
    outcome: Outcome,
    next: usize,
    early: BTreeMap<usize, Batch>,
}

impl Collector {
    fn new(plan: &Plan) -> Self {
        let results =
            plan.allocators.iter().map(|it| ResultSet::new(it.provenance(&plan.provenance), []));
        let verified = if plan.pipeline.verifies() { plan.allocators.len() } else { 0 };
        let outcome = Outcome {
            results: results.collect(),
            origins: Vec::new(),
            has_unreadable: false,
            caveats: Caveats::default(),
            coverage: vec![Coverage::default(); verified],
            unfinished: BTreeMap::new(),
            unreached: BTreeMap::new(),
        };
        Self { outcome, next: 0, early: BTreeMap::new() }
    }

    fn add(&mut self, number: usize, batch: Batch) {
        self.early.insert(number, batch);
        let Outcome { results, origins, has_unreadable, caveats, coverage, unfinished, unreached } =
            &mut self.outcome;
        while let Some(batch) = self.early.remove(&self.next) {
            *has_unreadable |= batch.is_unreadable;
            batch.caveats.iter().for_each(|(caveat, shader)| caveats.add(Some(caveat), shader));
            let allocators = (0..results.len()).cycle();
            for ((row, verification), allocator) in batch.rows.into_iter().zip(allocators) {
                let is_skipped = matches!(row.outcome, Err(Miss::Skipped(_)));
                if let Some(total) = coverage.get_mut(allocator).filter(|_| !is_skipped) {
                    let Verification { coverage, stop } =
                        verification.unwrap_or(Verification::NONE);
                    *total += coverage;
                    let share = coverage.spills_and_fills;
                    if stop.is_none() && 2 * share.part < share.whole {
                        unreached
                            .entry(results[allocator].entries().len())
                            .or_insert((allocator, share));
                    }
                    unfinished.extend(stop.map(|stop| (results[allocator].entries().len(), stop)));
                }
                results[allocator].push(row);
            }
            origins.resize(results.first().map_or(0, |set| set.entries().len()), self.next);
            self.next += 1;
        }
    }
}
