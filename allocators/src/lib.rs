//! Register allocators behind one trait, and a checker that trusts none of them.
//!
//! An [`Allocator`] turns a [`Problem`] into an [`Allocation`]. This crate knows no opcode, shader
//! or GPU: a target states all that it needs in the Problem.

pub mod analysis;
pub mod edits;
pub mod random;

mod allocation;
mod allocator;
mod bias;
mod briggs;
mod checker;
mod exact;
mod homes;
mod index;
mod lcra;
mod lcra_classic;
mod linear_scan;
mod lists;
mod options;
mod problem;
mod regalloc2_adapter;
mod register;
mod registry;
mod ssa;
#[cfg(test)]
mod testing;
mod walk;

pub use allocation::{Allocation, Edit, Obstacle, Slot};
pub use allocator::{Allocator, Error, first_tier_that_fits};
pub use checker::{CheckError, Fault, Loss, Place, check};
pub use homes::Mender;
pub use index::{Block, Ids, Inst, OperandId, Value, Word};
pub use options::{OptionInfo, Options};
pub(crate) use problem::Plain;
pub use problem::{
    Component, Identity, IdentityKind, InvalidProblem, Operand, Origin, Problem, ProblemBuilder,
    Tier,
};
pub use register::{Reg, RegSet};
pub use registry::{Entry, Factory, Registry, SpecError};
