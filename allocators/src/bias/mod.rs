//! Advice on registers, for allocators that assign them in one pass.
//!
//! Each word has a lifetime interval (`intervals`). Words that phis, ties and vectors would like in
//! the same or in neighbouring registers form groups (`hints`). When the first member of a group
//! gets a register, the others claim theirs (`claims`).

mod claims;
mod hints;
mod intervals;

pub(crate) use claims::Claims;
pub(crate) use hints::{is_plain, legal_bases};
pub(crate) use intervals::{Intervals, read_position, write_position};
