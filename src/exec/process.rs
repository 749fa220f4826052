//! A child that answers a line with a line, and is trusted with neither our time nor our memory.
//!
//! All that can block on its pipes is done by two threads, which end when the pipes close.

use std::collections::VecDeque;
use std::fmt::Write as _;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use rabench_backend::clock;
use wait_timeout::ChildExt;

/// How long a child has to exit by itself, once it has closed its output or we its input.
const GRACE: Duration = Duration::from_secs(1);

/// How much of the end of its standard error is kept.
const TAIL_BYTES: usize = 2000;

/// A reply can have this many bytes, and as many more for each byte of the request. Spilling every
/// word at every use stays well within that.
const REPLY_BYTES: u64 = 16 << 20;
const REPLY_BYTES_PER_REQUEST_BYTE: u64 = 64;

/// Why there is no reply.
#[derive(Debug, thiserror::Error)]
pub(super) enum Silence {
    #[error("the process gave no answer within the time limit of {} s", .0.as_secs_f64())]
    TimedOut(Duration),
    #[error("the process ended without an answer ({0})")]
    Ended(ExitStatus),
    #[error("the process closed its output without an answer")]
    Closed,
    #[error("the process wrote {0} bytes without ending the line")]
    Flood(u64),
}

type Reply = Result<String, Silence>;

pub(super) struct Process {
    child: Child,
    #[cfg(unix)]
    group: super::group::Group,
    /// Taking it closes the child's input.
    requests: Option<Sender<Vec<u8>>>,
    replies: Receiver<Reply>,
    /// Gets one message, when standard error closes.
    tail: Receiver<Vec<u8>>,
}

impl Process {
    pub fn spawn(program: &str, arguments: &[String]) -> io::Result<Self> {
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        #[cfg(unix)]
        let group = super::group::Group::around(&mut command)?;
        let mut child = command.spawn().map_err(|error| {
            io::Error::new(error.kind(), format!("cannot start `{program}`: {error}"))
        })?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(input), Some(output), Some(errors)) = pipes else {
            unreachable!("all are piped")
        };
        let ((requests, to_send), (received, replies)) = (mpsc::channel(), mpsc::channel());
        let (kept, tail) = mpsc::channel();
        let process = Self {
            child,
            #[cfg(unix)]
            group,
            requests: Some(requests),
            replies,
            tail,
        };
        thread::Builder::new().spawn(move || converse(input, output, &to_send, &received))?;
        thread::Builder::new().spawn(move || _ = kept.send(tail_of(errors)))?;
        Ok(process)
    }

    /// Sends a line and waits for one. After an error, the process is only good for
    /// [`abandon`](Self::abandon).
    pub fn exchange(&mut self, mut line: Vec<u8>, timeout: Duration) -> Reply {
        line.push(b'\n');
        // The child can start before `send` returns.
        let reply = clock::waiting(|| {
            _ = self.requests.as_ref().map(|requests| requests.send(line));
            self.replies.recv_timeout(timeout)
        });
        match reply.unwrap_or(Err(Silence::TimedOut(timeout))) {
            Err(Silence::Closed) => Err(self.exit_status().map_or(Silence::Closed, Silence::Ended)),
            reply => reply,
        }
    }

    /// Kills the process, and adds the end of its standard error to `cause`.
    pub fn abandon(mut self, mut cause: String) -> String {
        self.kill();
        let tail = self.tail.recv_timeout(GRACE).unwrap_or_default();
        let tail =
            String::from_utf8_lossy(&tail).replace(|c: char| c.is_control() && c != '\n', " ");
        if !tail.trim().is_empty() {
            cause += "\n  its standard error ends with:";
            tail.trim_end().lines().for_each(|line| _ = write!(cause, "\n  | {}", line.trim_end()));
        }
        cause
    }

    /// Closes the child's input, and gives it a moment to exit.
    fn exit_status(&mut self) -> Option<ExitStatus> {
        self.requests = None;
        self.child.wait_timeout(GRACE).ok().flatten()
    }

    fn kill(&mut self) {
        #[cfg(unix)]
        self.group.kill();
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.exit_status();
        self.kill();
    }
}

/// Reads only when a reply is due, so a child that writes more just fills its pipe.
fn converse(
    mut input: ChildStdin,
    output: ChildStdout,
    requests: &Receiver<Vec<u8>>,
    replies: &Sender<Reply>,
) {
    let mut output = BufReader::new(output);
    for request in requests {
        // If the child has stopped reading, its output or its exit will say more than this error.
        _ = input.write_all(&request);
        let limit = REPLY_BYTES + REPLY_BYTES_PER_REQUEST_BYTE * request.len() as u64;
        _ = replies.send(next_reply(&mut output, limit));
    }
}

/// The next line that is not blank, without the byte order mark that .NET's writers put first.
fn next_reply(output: &mut impl BufRead, limit: u64) -> Reply {
    loop {
        let mut line = Vec::new();
        match output.by_ref().take(limit).read_until(b'\n', &mut line) {
            Ok(_) if line.ends_with(b"\n") => {}
            Ok(length) if length as u64 == limit => return Err(Silence::Flood(limit)),
            _ => return Err(Silence::Closed),
        }
        match encoding_rs::UTF_8.decode_with_bom_removal(&line).0.trim() {
            "" => {}
            text => return Ok(text.to_owned()),
        }
    }
}

fn tail_of(mut errors: ChildStderr) -> Vec<u8> {
    let (mut tail, mut chunk) = (VecDeque::new(), [0; 8192]);
    while let Ok(length @ 1..) = errors.read(&mut chunk) {
        tail.extend(&chunk[..length]);
        tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
    }
    tail.into()
}
