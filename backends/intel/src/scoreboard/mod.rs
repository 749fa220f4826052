//! Gen12's software scoreboard, for any instruction set that can describe itself in [`Step`]s.
//!
//! The hardware tracks no dependency on a register. An instruction names the in-order instruction
//! that it waits for by its distance, and an out-of-order one by the token that this has set.
//!
//! A block can run with every lane off. Its NoMask instructions then run, while the others are
//! skipped together with their waits. So only a NoMask wait settles a NoMask instruction.
//!
//! [`synchronise`] writes the waits. [`validate`] checks them on every path and [`Pipes`] on the
//! paths that a machine runs. The three share only what `step` and `note` say of one instruction.

mod by_register;
mod list;
mod note;
mod pending;
mod pipes;
mod step;
pub(crate) mod timed;
mod tokens;
mod validate;
mod waits;

use rabench_backend::{Pass, Settings};

pub(crate) use self::list::Lister;
pub(crate) use self::note::{Annotation, Mode, Note};
pub(crate) use self::pipes::{Hazard, Pipes};
pub(crate) use self::step::{ACCUMULATOR, FLAGS, Graph, Latency, REGISTERS, Step, Unit};
pub(crate) use self::validate::validate;

pub const TOKEN_RANGES: Pass = Pass::optional(
    "token-ranges",
    "Gen12, a part of `schedule`: assign tokens by live range, not in turn",
)
.part_of(&Pass::SCHEDULE);

/// How tokens and waits are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// As in Mesa: tokens are dealt in turn, and waits follow from each register's last use.
    RoundRobin,
    /// A range takes the token that costs least, and a wait settles all that it covers.
    LiveRange,
}

impl Policy {
    pub fn of(settings: &Settings) -> Self {
        if settings.disables(&TOKEN_RANGES) { Self::RoundRobin } else { Self::LiveRange }
    }
}

/// A note for each step, such that on every path each access is covered by a distance or a token.
pub(crate) fn synchronise(graph: &Graph, policy: Policy) -> Vec<Note> {
    match policy {
        Policy::RoundRobin => by_register::annotate(graph),
        Policy::LiveRange => waits::annotate(graph, &tokens::assign(graph)),
    }
}
