//! Why a shader came out as it did.
//!
//! Everything is derived from the Problem and the checked Allocation, so it holds for any
//! allocator. [`trace`] finds which word is where, [`reasons`] why each copy is there, and
//! [`findings`] puts that into sentences and tables, which the terminal and the [`page`] both show.
//! Only [`causes`], which compares two schedules, needs the back end's help.

mod causes;
mod cell;
mod differences;
mod findings;
mod folder;
mod mentions;
mod page;
mod picture;
mod reasons;
mod section;
mod spills;
#[cfg(test)]
mod tests;
mod trace;

use std::collections::HashSet;

pub(crate) use folder::{Request, write_pages};
pub(crate) use page::{Home, write_page};
use rabench_allocators::analysis::Liveness;
use rabench_allocators::{Allocation, Inst, Problem};
use rabench_backend::listing::{Detail, Listing, Overhead, Site};
use rabench_backend::pipeline::{Compiled, Front, Program};
use rabench_backend::{Labels, Metrics, isolate};

use self::causes::{Causes, Effort};
use self::findings::value_of;
use self::reasons::Copy;
use self::spills::Spilled;
use self::trace::Trace;
use crate::runner::Worker;
use crate::text::Printable;

/// A shader, and what some allocators made of it.
pub(crate) struct Study {
    subject: Subject,
    /// It schedules the trials by which causes are found.
    front: Front,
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
    code: Option<String>,
    /// The code that the back end makes of the allocation, if it can tell what each line stands for.
    listing: Option<Listing>,
    /// Whether that is `code`. A driver can finish its allocation in another way.
    is_listed: bool,
    trace: Trace,
    copies: Vec<Copy>,
    spilled: Vec<Spilled>,
}

/// One allocator on a shader, or two side by side.
pub(crate) struct Explanation<'a> {
    subject: &'a Subject,
    accounts: Vec<&'a Account>,
    /// An error tells why none were looked for.
    causes: Result<Option<Causes>, String>,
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
                    let code = code.map(|code| code.to_string());
                    isolate(|| {
                        Ok::<_, String>(Answer::new(&subject, &front, allocation, metrics, code))
                    })
                    .map_err(Silence::Failed)
                }
                Ok(Compiled { metrics, .. }) => Err(Silence::Untraceable(metrics)),
                Err(cause) => Err(Silence::Failed(cause)),
            };
            Account { allocator: Printable(instance.name()).to_string(), outcome }
        });
        let accounts = accounts.collect();
        Ok(Self { subject, front, accounts })
    }

    pub fn has_failure(&self) -> bool {
        self.accounts.iter().any(|account| account.metrics().is_none())
    }

    /// With all of its allocators, of which there must be one or two.
    pub fn explanation(&self) -> Explanation<'_> {
        self.explain(self.accounts.iter().collect(), Effort::Thorough)
    }

    fn explain<'a>(&'a self, accounts: Vec<&'a Account>, effort: Effort) -> Explanation<'a> {
        let causes = match accounts[..] {
            [first, second] => self.causes([first, second], effort),
            _ => Ok(None),
        };
        Explanation { subject: &self.subject, accounts, causes }
    }

    fn causes(&self, accounts: [&Account; 2], effort: Effort) -> Result<Option<Causes>, String> {
        let answers = accounts.map(|account| account.outcome.as_ref().ok());
        let are_listed = answers.iter().all(|answer| answer.is_some_and(|it| it.is_listed));
        if !are_listed && !overheads_differ(accounts) {
            return Ok(None);
        }
        match answers.map(|answer| answer.filter(|it| it.listing.is_some())) {
            [Some(first), Some(second)] => isolate(|| {
                Ok::<_, String>(Causes::new(&self.subject, &self.front, [first, second], effort))
            }),
            [first, _] => {
                let unlisted = &accounts[usize::from(first.is_some())].allocator;
                Err(format!("the code of {unlisted} does not follow from an allocation."))
            }
        }
    }
}

/// Whether the metrics show that one schedule is worse than the other.
fn overheads_differ(accounts: [&Account; 2]) -> bool {
    Overhead::ALL.into_iter().filter_map(Overhead::metric).any(|metric| {
        let [first, second] = accounts.map(|account| value_of(account.metrics()?, &metric));
        first.zip(second).is_some_and(|(first, second)| first != second)
    })
}

impl Subject {
    fn loop_depth(&self, inst: Inst) -> u32 {
        self.problem.loop_depth(self.problem.block_of(inst))
    }
}

impl Answer {
    fn new(
        subject: &Subject,
        front: &Front,
        allocation: Allocation,
        metrics: Metrics,
        code: Option<String>,
    ) -> Self {
        let listing = front.list(&allocation, Detail::Text);
        let is_listed = listing
            .as_ref()
            .zip(code.as_ref())
            .is_some_and(|(it, code)| is_listing_of(it, code, &metrics));
        let trace = Trace::new(&subject.problem, &allocation);
        let copies = reasons::copies(&subject.problem, &subject.liveness, &allocation, &trace);
        let spilled = spills::by_slot(subject, &allocation, &trace);
        Self { allocation, metrics, code, listing, is_listed, trace, copies, spilled }
    }
}

/// Whether `listing` has the lines and the overhead of the code that was measured. A driver's code may
/// not, since the back end carries out edits in its own way. The two may spell an edit differently, or
/// differ in the marks on operands.
fn is_listing_of(listing: &Listing, code: &str, metrics: &Metrics) -> bool {
    let edits = listing.lines.iter().filter(|line| matches!(line.sites[0], Site::Edit(_)));
    let edits: HashSet<_> = edits.filter_map(|line| line.number).collect();
    let text = listing.text.as_deref().unwrap_or_default();
    let is_alike = |(number, (own, other)): (usize, (&str, &str))| {
        let [own_letters, other_letters] = [own, other].map(|it| it.matches(char::is_alphanumeric));
        own == other || edits.contains(&number) || own_letters.eq(other_letters)
    };
    let adds_up = |overhead: Overhead| {
        let costs = listing.costs.iter().filter(|cost| cost.overhead == overhead);
        let measured = overhead.metric().and_then(|metric| value_of(metrics, &metric));
        measured.is_none_or(|total| total == costs.map(|cost| cost.count).sum::<usize>() as f64)
    };
    text.lines().count() == code.lines().count()
        && text.lines().zip(code.lines()).enumerate().all(is_alike)
        && Overhead::ALL.into_iter().all(adds_up)
}
