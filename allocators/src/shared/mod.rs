//! What several allocators need, each written once.

pub mod analysis;
pub mod edits;

pub(crate) mod bias;
pub(crate) mod homes;
pub(crate) mod lists;
pub(crate) mod walk;
