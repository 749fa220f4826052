//! Qualcomm's Adreno 6xx: its rules, and the targets that apply them.
//!
//! This crate is a part of `rabench`'s implementation and has no stable interface.

#![doc(hidden)]

mod a630;
mod allocate;
mod code;
mod generate;
mod ir3;
mod model;
mod reduce;
mod rules;
mod verify;

pub use a630::A630;
pub use model::{Adreno, BUDGETS};
pub use rules::occupancy::threads_of_row;
