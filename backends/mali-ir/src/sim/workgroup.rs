//! Runs the invocations of a workgroup from barrier to barrier, a warp at a time.

use super::warp::Progress;
use super::{Environment, Word};

/// Why an invocation gave way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// It has passed a barrier, and must wait for the others.
    Barrier,
    /// It waits for the lanes that are less far on, and offers them this word.
    Lanes(Progress, Word),
    /// It has ended or was discarded.
    End,
}

/// An invocation that can run until its next pause.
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
    let size = environment.warp_size();
    let mut pauses = vec![Pause::Barrier; invocations.len()];
    while pauses.contains(&Pause::Barrier) {
        let warps = invocations.chunks_mut(size).zip(pauses.chunks_mut(size));
        for (first, (lanes, pauses)) in (0..).step_by(size).zip(warps) {
            run_warp(first, lanes, pauses, environment)?;
        }
    }
    Ok(())
}

/// Takes the lanes from one barrier to the next. `first` is the number of lane 0 in the workgroup.
fn run_warp<R: Resume>(
    first: usize,
    lanes: &mut [R],
    pauses: &mut [Pause],
    environment: &mut Environment,
) -> Result<(), R::Error> {
    for pause in pauses.iter_mut().filter(|pause| **pause == Pause::Barrier) {
        *pause = Pause::Lanes(Progress::default(), Word::UNDEFINED);
    }
    let waiting = |pause: &Pause| match *pause {
        Pause::Lanes(progress, word) => Some((progress, word)),
        _ => None,
    };
    while let Some(least) = pauses.iter().filter_map(waiting).map(|(progress, _)| progress).min() {
        // Helpers run only for the sake of a lane that still counts.
        let counts =
            |lane: usize| pauses[lane] != Pause::End && !environment.is_helper(first + lane);
        if !(0..lanes.len()).any(counts) {
            pauses.fill(Pause::End);
            break;
        }
        let offer = |pause| waiting(pause).filter(|it| it.0 == least).map(|(_, word)| word);
        environment.offers.clear();
        environment.offers.extend(pauses.iter().map(offer));
        for (index, (lane, pause)) in lanes.iter_mut().zip(&mut *pauses).enumerate() {
            if environment.offers[index].is_some() {
                environment.switch_to(first + index);
                *pause = lane.resume(environment)?;
            }
        }
    }
    Ok(())
}
