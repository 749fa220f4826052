//! Feeds generated cases to allocators, and reduces those that fail.
//!
//! A case depends on its seed alone, and gets new instances of the allocators. So any case can be
//! replayed by itself, and what is found does not depend on the number of threads. Only an `exec`
//! allocator's process lives on from case to case.

mod case;
#[cfg(test)]
mod shapes;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use case::{Case, Verdict};
pub(crate) use case::{Finding, Part};
use rabench_allocators::Factory;
use rabench_backend::pipeline::Pipeline;

use crate::reduce::Symptom;

/// A case takes a few milliseconds, so one that takes this long may never end.
const SUSPICIOUSLY_LONG: Duration = Duration::from_secs(10);

/// What to fuzz.
pub(crate) struct Campaign<'a> {
    /// The register budgets to draw from, smallest first, each with a pipeline that verifies.
    /// There is at least one, and it has an adversary.
    pub budgets: &'a [(u32, Pipeline)],
    pub allocators: &'a [Factory],
    /// The first case's seed. Each further case takes the next.
    pub seed: u64,
}

/// When to stop.
#[derive(Clone, Copy)]
pub(crate) enum Extent {
    Cases(u64),
    /// No case starts after this long, but for the first.
    Time(Duration),
}

/// What a campaign tells while it runs.
pub(crate) enum Event {
    /// One more case is done.
    Finished,
    /// The case with this seed has been running for so long. It is told once.
    Stalled(u64, Duration),
}

/// How the programs, or the problems, fared with one allocator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Counts {
    pub passed: u64,
    /// The allocator gave an error that the contract permits.
    pub declined: u64,
    pub failed: u64,
}

/// What came of a campaign for one allocator.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tally {
    pub programs: Counts,
    pub problems: Counts,
    /// The earliest failure of each kind.
    kinds: BTreeMap<(Part, Symptom), Failed>,
}

/// A failure, as it was found.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Failed {
    /// How many cases came before.
    number: u64,
    pub seed: u64,
    pub part: Part,
    pub cause: String,
}

impl Tally {
    /// The earliest failure of each kind, in order.
    pub fn failures(&self) -> Vec<&Failed> {
        let mut failures: Vec<_> = self.kinds.values().collect();
        failures.sort();
        failures
    }

    fn add(&mut self, number: u64, seed: u64, part: Part, verdict: Verdict) {
        let counts = match part {
            Part::Program => &mut self.programs,
            Part::Problem => &mut self.problems,
        };
        match verdict {
            Verdict::Passed => counts.passed += 1,
            Verdict::Declined => counts.declined += 1,
            Verdict::Failed(cause) => {
                counts.failed += 1;
                let (kind, failed) =
                    ((part, Symptom::of(&cause)), Failed { number, seed, part, cause });
                if self.kinds.get(&kind).is_none_or(|earlier| failed < *earlier) {
                    self.kinds.insert(kind, failed);
                }
            }
        }
    }
}

/// From a worker, about the case with this number.
enum Message {
    Started(u64),
    Finished(u64, Vec<[(Part, Verdict); 2]>),
}

impl Campaign<'_> {
    /// Runs cases on `jobs` threads, and gives each allocator's tally.
    pub fn run(
        &self,
        extent: Extent,
        jobs: usize,
        tell: impl FnMut(Event),
    ) -> anyhow::Result<Vec<Tally>> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs).build()?;
        let (start, next) = (Instant::now(), AtomicU64::new(0));
        // The clock is read before a number is taken, so that the seeds have no gap.
        let take_number = || match extent {
            Extent::Cases(count) => {
                Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&n| n < count)
            }
            Extent::Time(time) => (start.elapsed() < time || next.load(Ordering::Relaxed) == 0)
                .then(|| next.fetch_add(1, Ordering::Relaxed)),
        };
        let (sender, receiver) = mpsc::channel();
        Ok(pool.in_place_scope(|scope| {
            scope.spawn_broadcast(move |_, _| {
                for number in std::iter::from_fn(take_number) {
                    _ = sender.send(Message::Started(number));
                    let verdicts = self.case(self.seed_of(number)).run(self.allocators);
                    _ = sender.send(Message::Finished(number, verdicts));
                }
            });
            self.collect(&receiver, tell)
        }))
    }

    /// Takes the workers' messages until all have ended.
    fn collect(
        &self,
        receiver: &mpsc::Receiver<Message>,
        mut tell: impl FnMut(Event),
    ) -> Vec<Tally> {
        let mut tallies = vec![Tally::default(); self.allocators.len()];
        let mut running = BTreeMap::new();
        loop {
            match receiver.recv_timeout(SUSPICIOUSLY_LONG) {
                Ok(Message::Started(number)) => _ = running.insert(number, Instant::now()),
                Ok(Message::Finished(number, verdicts)) => {
                    running.remove(&number);
                    for (tally, parts) in tallies.iter_mut().zip(verdicts) {
                        for (part, verdict) in parts {
                            tally.add(number, self.seed_of(number), part, verdict);
                        }
                    }
                    tell(Event::Finished);
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return tallies,
            }
            while let Some(oldest) = running.first_entry()
                && oldest.get().elapsed() >= SUSPICIOUSLY_LONG
            {
                tell(Event::Stalled(self.seed_of(oldest.remove_entry().0), SUSPICIOUSLY_LONG));
            }
        }
    }

    /// Shrinks what `allocator` failed on.
    pub fn reduce(&self, allocator: &Factory, failed: &Failed) -> Finding {
        self.case(failed.seed).reduce(allocator, failed.part, &failed.cause)
    }

    fn seed_of(&self, number: u64) -> u64 {
        self.seed.wrapping_add(number)
    }

    fn case(&self, seed: u64) -> Case {
        Case::draw(self.budgets, seed)
    }
}
