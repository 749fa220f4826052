//! Qualcomm's Adreno 6xx: its rules, and the targets that apply them.
//!
//! This crate is a part of `rabench`'s implementation and has no stable interface.

#![doc(hidden)]

pub mod code;
pub mod ir3;
mod model;
mod rules;
pub mod verify;

pub use model::{Adreno, BUDGETS};
pub use rules::occupancy::threads_of_row;
