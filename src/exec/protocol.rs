//! The JSON Lines that `docs/writing-an-allocator.md` describes.

use std::borrow::Cow;
use std::time::Duration;

use rabench_allocators::{Allocation, Error, Features, Obstacle, Problem};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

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
    /// Left unread until the version is known.
    #[serde(default, skip_serializing)]
    features: Option<serde_json::Value>,
}

impl Hello {
    /// What the program handles, unless it speaks version 1.
    fn features(self) -> Result<Option<Features>, String> {
        match self.protocol {
            FIRST_VERSION => Ok(None),
            LATEST_VERSION => {
                let features = self.features.map_or(Ok(Features::NONE), serde_json::from_value);
                features
                    .map(Some)
                    .map_err(|error| quotable(&error.to_string(), 4 * QUOTED_CHARACTERS))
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with an `id` and an answer")]
struct Reply {
    /// Keeps a stray line from passing for the next problem's answer.
    id: u64,
    allocation: Option<Allocation>,
    does_not_fit: Option<Obstacle>,
    unsupported: Option<String>,
    failed: Option<String>,
}

type Answer = Result<Allocation, Error>;

impl Reply {
    fn answer_to(self, id: u64) -> Result<Answer, &'static str> {
        if self.id != id {
            return Err("bad answer: its `id` is not that of the request");
        }
        let printable = |text: String| text.replace(char::is_control, " ");
        match (self.allocation, self.does_not_fit, self.unsupported, self.failed) {
            (Some(allocation), None, None, None) => Ok(Ok(allocation)),
            (None, Some(obstacle), None, None) => Ok(Err(Error::DoesNotFit(obstacle))),
            (None, None, Some(feature), None) => Ok(Err(Error::Unsupported(printable(feature)))),
            (None, None, None, Some(cause)) => Ok(Err(Error::Failed(printable(cause)))),
            _ => Err("bad answer: it needs exactly one of `allocation`, `does_not_fit`, \
                      `unsupported` and `failed`"),
        }
    }
}

/// A process that has kept to the protocol so far. A fault ends both, and leaves only its cause.
pub(super) struct Session {
    process: Process,
    requests: u64,
    /// `None` in version 1.
    features: Option<Features>,
}

impl Session {
    pub fn open(mut process: Process, timeout: Duration) -> Result<Self, String> {
        let hello = Hello { protocol: FIRST_VERSION, features: None };
        match exchange(&mut process, &hello, timeout).and_then(Hello::features) {
            Ok(features) => Ok(Self { process, requests: 0, features }),
            Err(cause) => Err(process.abandon(format!("no handshake: {cause}"))),
        }
    }

    pub fn features(&self) -> Features {
        self.features.unwrap_or_default()
    }

    pub fn ask(mut self, problem: &Problem, timeout: Duration) -> Result<(Self, Answer), String> {
        // A process that replaces another can say something else than that one did.
        let lacking = problem.features() - self.features();
        if !lacking.is_empty() {
            return Ok((self, Err(Error::Unsupported(lacking.to_string()))));
        }
        let problem = &*if self.features.is_some() {
            Cow::Borrowed(problem)
        } else {
            problem.without_advice()
        };
        self.requests += 1;
        let id = self.requests;
        let reply = exchange(&mut self.process, &Request { id, problem }, timeout);
        match reply.and_then(|reply: Reply| Ok(reply.answer_to(id)?)) {
            Ok(answer) => Ok((self, answer)),
            Err(cause) => Err(self.process.abandon(cause)),
        }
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
