//! Gen12's timing, for a machine to follow along the path that it runs.
//!
//! A masked wait takes its time like any other, whichever lanes are on. But a NoMask instruction
//! keeps its claim on its registers until a NoMask wait covers it.

use std::collections::VecDeque;

use rabench_allocators::{Reg, RegSet};
use rabench_backend::dataflow::State;

use super::note::{Annotation, Mode, Note, TOKENS};
use super::step::{Access, Latency, PIPELINE_DEPTH, Step, Unit};

/// Cycles from an in-order instruction's issue to its result: one for each stage.
const PIPELINE_LATENCY: u64 = PIPELINE_DEPTH as u64;

/// Why an instruction may not run yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Hazard {
    #[error("reads {0} before its value can get there")]
    ReadsTooEarly(Reg),
    #[error("overwrites {0} before an earlier instruction is done with it")]
    WritesTooEarly(Reg),
    #[error("{0}")]
    Breaks(&'static str),
}

const MASKED_WAIT: Hazard =
    Hazard::Breaks("depends on a NoMask instruction that only a masked one has waited for");

/// An instruction that is under way.
#[derive(Clone, Copy, Default)]
struct Flight {
    /// What no wait has covered.
    open: Access,
    /// What it does with the mask off, and no NoMask wait has covered.
    claim: Access,
    sources_read: u64,
    done: u64,
}

impl Flight {
    fn start(&mut self, step: &Step, now: u64, latency: Latency) {
        self.open = step.access;
        if step.no_mask {
            self.claim = step.access;
        }
        (self.sources_read, self.done) = (now + latency.sources, now + latency.results);
    }

    /// The cycle at which the wait ends.
    fn wait(&mut self, mode: Mode, no_mask: bool) -> u64 {
        let release = |access: &mut Access| {
            access.reads = RegSet::EMPTY;
            if mode != Mode::Sources {
                access.writes = RegSet::EMPTY;
            }
        };
        release(&mut self.open);
        if no_mask {
            release(&mut self.claim);
        }
        if mode == Mode::Sources { self.sources_read } else { self.done }
    }

    /// Checks `later`, of whose writes `overtaking` could come before this one's reads.
    fn admit(&self, later: Access, overtaking: RegSet) -> Result<(), Hazard> {
        let clash = |earlier: Access| {
            let written = later.writes & earlier.writes | overtaking & earlier.reads;
            let read = (later.reads & earlier.writes).first().map(Hazard::ReadsTooEarly);
            read.or_else(|| written.first().map(Hazard::WritesTooEarly))
        };
        clash(self.open).or_else(|| clash(self.claim).and(Some(MASKED_WAIT))).map_or(Ok(()), Err)
    }
}

/// What a thread has under way.
#[derive(Clone, Default)]
pub struct Pipes {
    /// The latest first.
    in_order: VecDeque<Flight>,
    tokens: [Flight; TOKENS],
    /// All that `tokens` hold, so that most instructions need no look at them.
    held: Access,
}

impl Pipes {
    /// Does the waits of `step` from cycle `now`, and starts it. Returns the cycle of its issue.
    pub fn issue(&mut self, step: &Step, note: &Note, mut now: u64) -> Result<u64, Hazard> {
        note.check_encoding(step).map_err(Hazard::Breaks)?;
        for &sync in &note.syncs {
            now = now.max(self.wait(sync, true)) + 1;
        }
        now = now.max(self.wait(note.baked, step.no_mask));
        self.admit(step)?;
        self.start(step, note, now + 1);
        Ok(now)
    }

    fn wait(&mut self, Annotation { distance, token }: Annotation, no_mask: bool) -> u64 {
        let mut end = 0;
        if let Some(distance) = distance {
            for earlier in self.in_order.iter_mut().skip(usize::from(distance) - 1) {
                end = end.max(earlier.wait(Mode::Results, no_mask));
            }
        }
        if let Some((token, mode)) = token {
            end = end.max(self.tokens[usize::from(token)].wait(mode, no_mask));
            self.held = Access::default();
            for flight in &self.tokens {
                self.held.join(&flight.open);
                self.held.join(&flight.claim);
            }
        }
        end
    }

    fn admit(&self, step: &Step) -> Result<(), Hazard> {
        let access = step.guarded();
        let overtaking = if step.is_out_of_order() { access.writes } else { RegSet::EMPTY };
        self.in_order.iter().try_for_each(|earlier| earlier.admit(access, overtaking))?;
        let Access { reads, writes } = self.held;
        if (writes & (access.reads | access.writes) | reads & access.writes).is_empty() {
            return Ok(());
        }
        self.tokens.iter().try_for_each(|earlier| earlier.admit(access, access.writes))
    }

    fn start(&mut self, step: &Step, note: &Note, now: u64) {
        // The next wait for these registers is for this instruction, and has its mask.
        let untouched = !(step.access.reads | step.access.writes);
        self.in_order.iter_mut().for_each(|earlier| earlier.claim.reads &= untouched);
        match (step.unit, note.baked.token) {
            (Unit::OutOfOrder(latency), Some((token, _))) => {
                self.tokens[usize::from(token)].start(step, now, latency);
                self.held.join(&step.access);
            }
            (Unit::InOrder, _) => {
                let mut flight = Flight::default();
                flight.start(step, now, Latency { sources: 0, results: PIPELINE_LATENCY });
                self.in_order.truncate(PIPELINE_DEPTH - 1);
                self.in_order.push_front(flight);
            }
            _ => {}
        }
    }
}
