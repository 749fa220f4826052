//! Why a shader came out as it did.
//!
//! Everything is derived from the Problem and the checked Allocation, so it holds for any
//! allocator. [`trace`] finds which word is where, [`reasons`] why each copy is there, and
//! [`findings`] puts that into sentences and tables, which the terminal and the [`page`] both show.

mod cell;
mod differences;
mod findings;
mod folder;
mod page;
mod picture;
mod reasons;
mod section;
mod spills;
#[cfg(test)]
mod tests;
mod trace;

pub(crate) use folder::{Request, write_pages};
pub(crate) use page::write_page;
use rabench_allocators::analysis::Liveness;
use rabench_allocators::{Allocation, Inst, Problem};
use rabench_backend::pipeline::{Compiled, Program};
use rabench_backend::{Labels, Metrics, isolate};

use self::reasons::Copy;
use self::spills::Spilled;
use self::trace::Trace;
use crate::runner::Worker;
use crate::text::Printable;

/// A shader, and what some allocators made of it.
pub(crate) struct Study {
    subject: Subject,
    accounts: Vec<Account>,
}

/// What holds for every allocator.
struct Subject {
    title: String,
    problem: Problem,
    labels: Labels,
    liveness: Liveness,
}

/// One allocator's part.
struct Account {
    allocator: String,
    outcome: Result<Answer, Silence>,
}

/// Why there is no answer to follow word by word.
enum Silence {
    Failed(String),
    /// The driver's listing does not have the Problem's instructions, so only its figures are known.
    Untraceable(Metrics),
}

impl Account {
    fn metrics(&self) -> Option<&Metrics> {
        match &self.outcome {
            Ok(Answer { metrics, .. }) | Err(Silence::Untraceable(metrics)) => Some(metrics),
            Err(Silence::Failed(_)) => None,
        }
    }
}

/// A checked allocation, and what follows from it.
struct Answer {
    allocation: Allocation,
    metrics: Metrics,
    /// A saved problem has none.
    listing: Option<String>,
    trace: Trace,
    copies: Vec<Copy>,
    spilled: Vec<Spilled>,
}

/// One allocator on a shader, or two side by side.
pub(crate) struct Explanation<'a> {
    subject: &'a Subject,
    accounts: Vec<&'a Account>,
}

impl Study {
    /// Compiles `program` with the worker's allocators at the positions `chosen`. An error is one that
    /// comes before allocation.
    pub fn new(
        title: &str,
        program: Program,
        worker: &mut Worker,
        chosen: &[usize],
    ) -> Result<Self, String> {
        let front = isolate(|| program.front(&mut |_, _| {}))?;
        let (problem, labels) = (front.problem().clone(), front.labels());
        let (title, liveness) = (Printable(title).to_string(), Liveness::new(&problem));
        let subject = Subject { title, problem, labels, liveness };
        let accounts = chosen.iter().map(|&position| {
            let instance = &mut worker.allocators[position];
            let outcome = match instance.back(&front, &mut |_, _| {}) {
                Ok(Compiled { allocation: Some(allocation), code, metrics, .. }) => {
                    let listing = code.map(|code| code.to_string());
                    isolate(|| Ok::<_, String>(Answer::new(&subject, allocation, metrics, listing)))
                        .map_err(Silence::Failed)
                }
                Ok(Compiled { metrics, .. }) => Err(Silence::Untraceable(metrics)),
                Err(cause) => Err(Silence::Failed(cause)),
            };
            Account { allocator: Printable(instance.spec()).to_string(), outcome }
        });
        let accounts = accounts.collect();
        Ok(Self { subject, accounts })
    }

    pub fn has_failure(&self) -> bool {
        self.accounts.iter().any(|account| account.metrics().is_none())
    }

    /// With all of its allocators, of which there must be one or two.
    pub fn explanation(&self) -> Explanation<'_> {
        Explanation { subject: &self.subject, accounts: self.accounts.iter().collect() }
    }
}

impl Subject {
    fn loop_depth(&self, inst: Inst) -> u32 {
        self.problem.loop_depth(self.problem.block_of(inst))
    }
}

impl Answer {
    fn new(
        subject: &Subject,
        allocation: Allocation,
        metrics: Metrics,
        listing: Option<String>,
    ) -> Self {
        let trace = Trace::new(&subject.problem, &allocation);
        let copies = reasons::copies(&subject.problem, &subject.liveness, &allocation, &trace);
        let spilled = spills::by_value(subject, &allocation, &trace);
        Self { allocation, metrics, listing, trace, copies, spilled }
    }
}
