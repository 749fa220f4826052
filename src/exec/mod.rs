//! An allocator in another process: `--allocator 'exec:COMMAND'`.
//!
//! The fuzzer and the reducer make an instance for every case, so an instance only borrows its
//! process. A thread has one instance of an allocator at a time, and therefore one process. The
//! idle ones end with the last [`Entry`] or factory that could use them.

mod evictions;
#[cfg(unix)]
mod group;
mod homes;
mod process;
mod protocol;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use std::{fs, io};

use rabench_allocators::{
    Allocation, Allocator, Entry, Error, Features, Options, Problem, SpecError,
};

use self::process::Process;
use self::protocol::{Decides, Session};
use crate::results::InputHash;

pub(crate) const NAME: &str = "exec";

/// Far beyond any use, and within what a clock can add.
const MOST_SECONDS: f64 = 1e6;

pub(crate) fn entry() -> Entry {
    let idle = Idle::default();
    let summary = "Your own program, in any language: exec:[timeout=SECONDS,]COMMAND";
    Entry::new(NAME, summary, move |options| External::new(options, idle.clone()))
        .option("timeout", "10", "How many seconds it has to start, and for each reply")
        .trailing("command")
        .only_on_request()
}

/// The hash of each file that the command of an `exec:` spec names, alone or as in `--flag=FILE`.
/// Which other files the program reads, nobody can tell from outside.
pub(crate) fn files(spec: &str) -> BTreeMap<String, String> {
    let Some((NAME, settings)) = spec.split_once(':') else { return BTreeMap::new() };
    let command = match settings.split_once(',') {
        Some((option, command)) if option.trim_start().starts_with("timeout=") => command,
        _ => settings,
    };
    let words = shlex::split(command).unwrap_or_default();
    let values = words.iter().filter_map(|word| Some(word.split_once('=')?.1));
    // Reading a pipe or a device might never end.
    let paths = words.iter().map(String::as_str).chain(values).filter(|it| Path::new(it).is_file());
    let hash = |path: &str| Some((path.into(), InputHash::of(&fs::read(path).ok()?).to_string()));
    paths.filter_map(hash).collect()
}

/// The sessions that no instance is using, by command.
#[derive(Clone, Default)]
struct Idle(Arc<Mutex<HashMap<Vec<String>, Vec<Session>>>>);

impl Idle {
    fn lock(&self) -> MutexGuard<'_, HashMap<Vec<String>, Vec<Session>>> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

struct External {
    /// The program and its arguments.
    command: Vec<String>,
    timeout: Duration,
    idle: Idle,
    /// `None` after a fault. A failed handshake waits here to fail the next problem.
    session: Option<Result<Session, String>>,
    /// As the first process stated them.
    features: Features,
}

impl External {
    /// Starts the process at once, so that a missing program is bad usage, and so that the time of
    /// starting counts towards no problem.
    fn new(options: &Options, idle: Idle) -> Result<Self, SpecError> {
        let seconds: f64 = options.value("timeout")?;
        if !(seconds > 0.0 && seconds <= MOST_SECONDS) {
            let cause = format_args!("it must be above 0 and at most {MOST_SECONDS}");
            return Err(options.reject("timeout", cause));
        }
        let command = shlex::split(&options.value::<String>("command")?)
            .ok_or_else(|| options.reject("command", "a quote or escape is not finished"))?;
        if command.is_empty() {
            return Err(options.reject("command", "name a program, as in `exec:python3 mine.py`"));
        }
        let timeout = Duration::from_secs_f64(seconds);
        let mut external = Self { command, timeout, idle, session: None, features: Features::NONE };
        let session = external.connect().map_err(|error| options.reject("command", error))?;
        external.features = session.as_ref().map_or(Features::NONE, Session::features);
        external.session = Some(session);
        Ok(external)
    }

    /// An idle session, or else the outcome of a handshake with a new process.
    fn connect(&self) -> io::Result<Result<Session, String>> {
        if let Some(session) = self.idle.lock().get_mut(&self.command).and_then(Vec::pop) {
            return Ok(Ok(session));
        }
        Ok(Session::open(Process::spawn(&self.command[0], &self.command[1..])?, self.timeout))
    }
}

impl Allocator for External {
    fn features(&self) -> Features {
        self.features
    }

    fn allocate(&mut self, problem: &Problem) -> Result<Allocation, Error> {
        let session = match self.session.take() {
            Some(session) => session,
            None => self.connect().unwrap_or_else(|error| Err(error.to_string())),
        };
        let mut session = session.map_err(Error::Failed)?;
        let outcome = match session.decides() {
            Decides::Allocations => session.allocate(problem, self.timeout),
            Decides::Evictions => evictions::allocate(&mut session, problem, self.timeout),
        };
        match outcome {
            Ok(answer) => {
                self.session = Some(Ok(session));
                answer
            }
            Err(fault) => Err(Error::Failed(session.abandon(fault))),
        }
    }
}

impl Drop for External {
    fn drop(&mut self) {
        if let Some(Ok(session)) = self.session.take() {
            self.idle.lock().entry(self.command.clone()).or_default().push(session);
        }
    }
}
