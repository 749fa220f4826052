//! Facts about a [`Problem`](crate::Problem) that most allocators need.
//!
//! Each analysis can be computed again in place, so that an allocator keeps its buffers.

mod columns;
mod liveness;
mod next_use;
mod residency;
mod residency_builder;
pub(crate) mod room;
mod sets;
mod spiller;

#[doc(hidden)]
pub use crate::contract::dominators::Dominators;
#[doc(hidden)]
pub use crate::shared::disjoint_sets::DisjointSets;
pub(crate) use columns::Columns;
pub use liveness::Liveness;
pub use next_use::NextUses;
pub use residency::Residency;
pub(crate) use residency::release_at;
pub use residency_builder::ResidencyBuilder;
pub(crate) use sets::{BlockSets, ones};
pub(crate) use spiller::{ByGain, ByPolicy, Ranking};
pub use spiller::{Candidate, EvictionPolicy, Spiller};
