//! Turns an allocator's decisions into edits.
//!
//! [`ParallelCopy`] orders copies that are meant to happen at once. [`Rewriter`] builds on it: told
//! which words are in which registers, it finds the slots, the spills and the code on the edges.

mod merge;
mod parallel_copy;
mod rewriter;
mod slots;
mod snapshots;
#[cfg(test)]
mod tests;

pub use parallel_copy::{Location, ParallelCopy, Source};
pub use rewriter::Rewriter;
