//! Advice on registers, for allocators that choose them without an interference graph.
//!
//! Each word has a lifetime interval (`intervals`). Words that phis, ties and vectors would like in
//! the same or in neighbouring registers form groups (`hints`). When the first member of a group
//! gets a register, the others claim theirs (`claims`).

mod claims;
mod hints;
mod intervals;

pub(crate) use claims::Claims;
pub(crate) use intervals::{Intervals, read_position, write_position};
#[cfg(feature = "regalloc2")]
pub(crate) use intervals::{Range, clobber_position};
