//! Runs the invocations of a workgroup in turn, from barrier to barrier.

use std::collections::VecDeque;

use super::Environment;

/// Why an invocation gave way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// It has passed a barrier, and must wait for the others.
    Barrier,
    /// It has ended or was discarded.
    End,
}

/// An invocation that can run until its next barrier.
pub(super) trait Resume {
    /// What can stop it for good.
    type Error;

    /// Goes on from where it paused.
    fn resume(&mut self, environment: &mut Environment) -> Result<Pause, Self::Error>;
}

/// Runs one of `invocations` for each that the environment's inputs have, until all have ended.
///
/// They take turns in order, so even a racy program has one outcome. An invocation that has ended
/// holds up no barrier.
pub(super) fn run_workgroup<R: Resume>(
    invocations: &mut [R],
    environment: &mut Environment,
) -> Result<(), R::Error> {
    let mut turns: VecDeque<_> = invocations.iter_mut().enumerate().collect();
    while let Some((index, invocation)) = turns.pop_front() {
        environment.switch_to(index);
        if invocation.resume(environment)? == Pause::Barrier {
            turns.push_back((index, invocation));
        }
    }
    Ok(())
}
