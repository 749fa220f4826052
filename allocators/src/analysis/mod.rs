//! Facts about a [`Problem`](crate::Problem) that most allocators need.
//!
//! Each analysis can be computed again in place, so that an allocator keeps its buffers.

mod liveness;
mod next_use;
mod residency;
mod spiller;

pub use liveness::Liveness;
pub use next_use::NextUses;
pub use residency::Residency;
pub use spiller::Spiller;
