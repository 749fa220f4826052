//! Register allocators behind one trait, and a checker that trusts none of them.
//!
//! An [`Allocator`] turns a [`Problem`] into an [`Allocation`]. This crate knows no opcode, shader
//! or GPU: a target states all that it needs in the Problem.
//!
//! # Features
//!
//! All are on by default. A driver that embeds an allocator needs none of them.
//!
//! | Feature | Adds |
//! |---|---|
//! | `sat` | The `exact` allocator, and the SAT solver under it |
//! | `regalloc2` | The `regalloc2` allocator |
//! | `random` | The `random` module: seeded problems over the whole contract |

#[cfg(any(test, feature = "random"))]
pub mod random;

mod algorithms;
mod contract;
mod options;
mod registry;
mod shared;
#[cfg(test)]
mod testing;

pub use contract::allocation::{Allocation, Edit, Obstacle, Slot};
pub use contract::allocator::{Allocator, Error, first_tier_that_fits};
pub use contract::checker::{CheckError, Fault, Loss, Place, check};
pub use contract::index::{Block, Ids, Inst, OperandId, Value, Word};
pub(crate) use contract::problem::Plain;
pub use contract::problem::{
    Component, Identity, IdentityKind, InvalidProblem, Operand, Origin, Problem, ProblemBuilder,
    Tier,
};
pub use contract::register::{Reg, RegSet};
pub use options::{OptionInfo, Options};
pub use registry::{Entry, Factory, Registry, SpecError};
pub use shared::homes::Mender;
pub use shared::{analysis, edits};
