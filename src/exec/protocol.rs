//! The JSON Lines that `docs/protocol.md` describes.

use std::borrow::Cow;
use std::time::Duration;

use rabench_allocators::analysis::Candidate;
use rabench_allocators::{Allocation, Block, Error, Features, Inst, Obstacle, Problem, Reg, Word};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::homes;
use super::process::Process;

/// rabench greets in the first version, which is all that older programs expect. The program's
/// answer chooses.
const FIRST_VERSION: u32 = 1;
const LATEST_VERSION: u32 = 2;

/// How much of a bad line is quoted.
const QUOTED_CHARACTERS: usize = 80;

/// The first line in each direction. Other keys are ignored, so that any version can be told.
#[derive(Serialize, Deserialize)]
#[serde(expecting = "an object with the key `protocol`")]
struct Hello {
    protocol: u32,
    /// These two are left unread until the version is known.
    #[serde(default, skip_serializing)]
    features: Option<serde_json::Value>,
    #[serde(default, skip_serializing)]
    decides: Option<serde_json::Value>,
}

/// What a program is asked for.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Decides {
    #[default]
    Allocations,
    Evictions,
}

/// What a greeting in version 2 settles.
#[derive(Clone, Copy, Default)]
struct Terms {
    features: Features,
    decides: Decides,
}

impl Hello {
    /// The terms, unless the program speaks version 1.
    fn terms(self) -> Result<Option<Terms>, String> {
        fn read<T: DeserializeOwned + Default>(
            key: Option<serde_json::Value>,
        ) -> Result<T, String> {
            let value = key.map_or(Ok(T::default()), serde_json::from_value);
            value.map_err(|error| quotable(&error.to_string(), 4 * QUOTED_CHARACTERS))
        }
        match self.protocol {
            FIRST_VERSION => Ok(None),
            LATEST_VERSION => {
                let (stated, decides) = (read(self.features)?, read(self.decides)?);
                let features = match decides {
                    Decides::Allocations => stated,
                    // The constraints are left to rabench.
                    Decides::Evictions => Features::VERSION_2,
                };
                Ok(Some(Terms { features, decides }))
            }
            other => Err(format!(
                "the process speaks protocol {other}, and rabench speaks {FIRST_VERSION} and {LATEST_VERSION}"
            )),
        }
    }
}

#[derive(Serialize)]
struct Request<'a> {
    id: u64,
    problem: &'a Problem,
}

/// A request for priorities.
#[derive(Serialize)]
struct Question<'a> {
    id: u64,
    at: Inst,
    block: Block,
    entering: bool,
    candidates: Vec<CandidateForm>,
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<&'a Problem>,
}

#[derive(Serialize)]
struct CandidateForm {
    word: Word,
    distance: u32,
    stored: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with an `id` and an answer")]
struct Reply {
    /// Keeps a stray line from passing for the next problem's answer.
    id: u64,
    allocation: Option<Allocation>,
    homes: Option<Vec<Option<Reg>>>,
    priorities: Option<Vec<f64>>,
    does_not_fit: Option<Obstacle>,
    unsupported: Option<String>,
    failed: Option<String>,
}

enum Answer {
    Allocation(Allocation),
    Homes(Vec<Option<Reg>>),
    Priorities(Vec<f64>),
    Refusal(Error),
}

impl Reply {
    /// Its answer, if it has exactly one.
    fn answer(self) -> Option<Answer> {
        let printable = |text: String| quotable(&text, usize::MAX);
        let answers = [
            self.allocation.map(Answer::Allocation),
            self.homes.map(Answer::Homes),
            self.priorities.map(Answer::Priorities),
            self.does_not_fit.map(Error::DoesNotFit).map(Answer::Refusal),
            self.unsupported.map(printable).map(Error::Unsupported).map(Answer::Refusal),
            self.failed.map(printable).map(Error::Failed).map(Answer::Refusal),
        ];
        let mut answers = answers.into_iter().flatten();
        answers.next().filter(|_| answers.next().is_none())
    }
}

/// What a program gives or why it refuses, or else the fault by which it broke the protocol.
pub(super) type Outcome<T = Allocation> = Result<Result<T, Error>, String>;

/// A process that has kept to the protocol so far. After a fault, it is only good for
/// [`abandon`](Self::abandon).
pub(super) struct Session {
    process: Process,
    requests: u64,
    /// `None` in version 1.
    terms: Option<Terms>,
}

impl Session {
    pub fn open(mut process: Process, timeout: Duration) -> Result<Self, String> {
        let hello = Hello { protocol: FIRST_VERSION, features: None, decides: None };
        match exchange(&mut process, &hello, timeout).and_then(Hello::terms) {
            Ok(terms) => Ok(Self { process, requests: 0, terms }),
            Err(cause) => Err(process.abandon(format!("no handshake: {cause}"))),
        }
    }

    pub fn features(&self) -> Features {
        self.terms.unwrap_or_default().features
    }

    pub fn decides(&self) -> Decides {
        self.terms.unwrap_or_default().decides
    }

    pub fn allocate(&mut self, problem: &Problem, timeout: Duration) -> Outcome {
        // A process that replaces another can say something else than that one did.
        let lacking = problem.features() - self.features();
        if !lacking.is_empty() {
            return Ok(Err(Error::Unsupported(lacking.to_string())));
        }
        let is_latest = self.terms.is_some();
        let problem = &*if is_latest { Cow::Borrowed(problem) } else { problem.without_advice() };
        match self.ask(|id| Request { id, problem }, timeout)? {
            Some(Answer::Allocation(allocation)) => Ok(Ok(allocation)),
            Some(Answer::Refusal(error)) => Ok(Err(error)),
            Some(Answer::Homes(homes)) if is_latest => {
                expect_one_each((homes.len(), "homes"), (problem.word_count(), "words"))?;
                Ok(homes::complete(problem, &homes))
            }
            Some(Answer::Homes(_)) => Err("bad answer: `homes` needs protocol 2".to_owned()),
            _ if is_latest => Err(needs_one_of("`allocation`, `homes`")),
            _ => Err(needs_one_of("`allocation`")),
        }
    }

    /// A priority for each candidate of one choice.
    pub fn prioritise(
        &mut self,
        problem: Option<&Problem>,
        candidates: &[Candidate],
        timeout: Duration,
    ) -> Outcome<Vec<f64>> {
        let Some(&Candidate { at, block, entering, .. }) = candidates.first() else {
            return Ok(Ok(Vec::new()));
        };
        let form =
            |&Candidate { word, distance, stored, .. }| CandidateForm { word, distance, stored };
        let (count, candidates) = (candidates.len(), candidates.iter().map(form).collect());
        match self.ask(|id| Question { id, at, block, entering, candidates, problem }, timeout)? {
            Some(Answer::Priorities(priorities)) => {
                expect_one_each((priorities.len(), "priorities"), (count, "candidates"))?;
                Ok(Ok(priorities))
            }
            Some(Answer::Refusal(error)) => Ok(Err(error)),
            _ => Err(needs_one_of("`priorities`")),
        }
    }

    /// Kills the process, and adds the end of its standard error to `fault`.
    pub fn abandon(self, fault: String) -> String {
        self.process.abandon(fault)
    }

    /// Sends the request with the next `id`. Gives the reply's answer, if it has exactly one.
    fn ask<R: Serialize>(
        &mut self,
        request: impl FnOnce(u64) -> R,
        timeout: Duration,
    ) -> Result<Option<Answer>, String> {
        self.requests += 1;
        let reply: Reply = exchange(&mut self.process, &request(self.requests), timeout)?;
        if reply.id != self.requests {
            return Err("bad answer: its `id` is not that of the request".to_owned());
        }
        Ok(reply.answer())
    }
}

fn needs_one_of(solutions: &str) -> String {
    format!(
        "bad answer: it needs exactly one of {solutions}, `does_not_fit`, `unsupported` and `failed`"
    )
}

fn expect_one_each(
    (given, key): (usize, &str),
    (due, things): (usize, &str),
) -> Result<(), String> {
    match given == due {
        true => Ok(()),
        false => Err(format!("bad answer: it has {given} `{key}` for {due} {things}")),
    }
}

fn exchange<T: DeserializeOwned>(
    process: &mut Process,
    message: &impl Serialize,
    timeout: Duration,
) -> Result<T, String> {
    let request = serde_json::to_vec(message).expect("every key is a string");
    let line = process.exchange(request, timeout).map_err(|silence| silence.to_string())?;
    serde_json::from_str(&line).map_err(|error| {
        // serde quotes an unexpected string or key in full.
        let error = quotable(&error.to_string(), 4 * QUOTED_CHARACTERS);
        let rest = if line.chars().nth(QUOTED_CHARACTERS).is_some() { "…" } else { "" };
        format!("bad JSON: {error}, in `{}{rest}`", quotable(&line, QUOTED_CHARACTERS))
    })
}

/// The start of a program's text, safe for a terminal.
fn quotable(text: &str, characters: usize) -> String {
    text.chars().take(characters).map(|it| if it.is_control() { ' ' } else { it }).collect()
}
