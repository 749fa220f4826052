//! An [`Allocator`] turns a [`Problem`] into an [`Allocation`], and [`check`] proves it right.
//!
#![doc = include_str!("../README.md")]

#[cfg(any(test, feature = "random"))]
pub mod random;

mod algorithms;
mod contract;
mod options;
mod registry;
#[cfg(feature = "serve")]
mod serve;
mod shared;
#[cfg(test)]
mod testing;

pub use algorithms::Evicting;
pub use contract::allocation::{Allocation, Edit, Obstacle, Recomputation, Slot};
pub use contract::allocator::{Allocator, Error, fastest_tier, first_tier_that_fits};
pub use contract::checker::{CheckError, Fault, Loss, Place, check};
pub use contract::core::{Core, Kind, Load};
pub use contract::features::Features;
pub use contract::index::{Block, Ids, Inst, OperandId, Value, Word};
pub(crate) use contract::problem::Plain;
pub use contract::problem::{
    Component, EditCosts, Identity, IdentityKind, InvalidProblem, Operand, Origin, Problem,
    ProblemBuilder, Tier, Timing, Worth,
};
pub use contract::register::{Reg, RegClass, RegSet, Size};
pub use options::{OptionInfo, Options};
pub use registry::{Entry, Factory, Registry, SpecError};
#[cfg(feature = "serve")]
pub use serve::serve;
pub use shared::homes::Mender;
pub use shared::{analysis, edits};
