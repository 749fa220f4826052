//! Runs `ssa` with a program as its eviction policy.

use std::time::Duration;

use rabench_allocators::analysis::{Candidate, EvictionPolicy};
use rabench_allocators::{Allocator, Evicting, Problem};

use super::protocol::{Outcome, Session};

pub(super) fn allocate(session: &mut Session, problem: &Problem, timeout: Duration) -> Outcome {
    let mut setback = None;
    let policy = Remote { session, timeout, is_new: true, setback: &mut setback };
    let answer = Evicting::new(policy).allocate(problem);
    setback.unwrap_or(Ok(answer))
}

struct Remote<'a> {
    session: &'a mut Session,
    timeout: Duration,
    /// Whether the program has yet to see the problem.
    is_new: bool,
    /// A refusal or a fault. A policy cannot stop the spiller, which then finishes without asking,
    /// and this takes the place of its answer.
    setback: &'a mut Option<Outcome>,
}

impl EvictionPolicy for Remote<'_> {
    fn start(&mut self, _: &Problem) {
        self.is_new = true;
    }

    fn priority(&mut self, problem: &Problem, candidate: &Candidate) -> f64 {
        let mut priority = [0.0];
        self.prioritise(problem, &[*candidate], &mut priority);
        priority[0]
    }

    fn prioritise(&mut self, problem: &Problem, candidates: &[Candidate], priorities: &mut [f64]) {
        if self.setback.is_some() {
            return;
        }
        let problem = std::mem::take(&mut self.is_new).then_some(problem);
        match self.session.prioritise(problem, candidates, self.timeout) {
            Ok(Ok(given)) => priorities.copy_from_slice(&given),
            Ok(Err(refusal)) => *self.setback = Some(Ok(Err(refusal))),
            Err(fault) => *self.setback = Some(Err(fault)),
        }
    }
}
