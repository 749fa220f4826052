//! The JSON Lines that `docs/writing-an-allocator.md` describes.

use std::time::Duration;

use rabench_allocators::{Allocation, Error, Obstacle, Problem};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::process::Process;

const VERSION: u32 = 1;

/// How much of a bad line is quoted.
const QUOTED_CHARACTERS: usize = 80;

/// The first line in each direction. Other keys are ignored, so that any version can be told.
#[derive(Serialize, Deserialize)]
#[serde(expecting = "an object with the key `protocol`")]
struct Hello {
    protocol: u32,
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
}

impl Session {
    pub fn open(mut process: Process, timeout: Duration) -> Result<Self, String> {
        let cause = match exchange(&mut process, &Hello { protocol: VERSION }, timeout) {
            Ok(Hello { protocol: VERSION }) => return Ok(Self { process, requests: 0 }),
            Ok(Hello { protocol }) => {
                format!("the process speaks protocol {protocol}, and rabench speaks {VERSION}")
            }
            Err(cause) => cause,
        };
        Err(process.abandon(format!("no handshake: {cause}")))
    }

    pub fn ask(mut self, problem: &Problem, timeout: Duration) -> Result<(Self, Answer), String> {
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
        let error: String = error.to_string().chars().take(4 * QUOTED_CHARACTERS).collect();
        let start: String = line.chars().take(QUOTED_CHARACTERS).collect();
        let rest = if line.len() > start.len() { "…" } else { "" };
        format!("bad JSON: {error}, in `{start}{rest}`").replace(char::is_control, " ")
    })
}
