//! What an allocator is asked, what it must answer, and the proof that it did.

pub(crate) mod allocation;
pub(crate) mod allocator;
pub(crate) mod checker;
pub(crate) mod core;
pub(crate) mod dominators;
pub(crate) mod features;
pub(crate) mod index;
pub(crate) mod problem;
pub(crate) mod register;
