//! Register hints, for allocators that choose registers without an interference graph.
//!
//! Words that phis, ties and vectors would like in the same or in neighbouring registers are
//! coalesced into [`groups`]. When the first member of a group gets a register, the others claim
//! theirs ([`claims`]).
//!
//! All of this is advice. An allocator that overrules it is still correct, and pays in copies.

mod claims;
mod groups;
mod reuse;

pub(crate) use claims::Claims;
