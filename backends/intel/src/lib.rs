//! Intel's Gen12: the programs of Mesa's compiler for Tiger Lake, and a model of the same machine
//! under Mali's instructions. Both are synchronised by one scoreboard.
//!
//! This crate is a part of `rabench`'s implementation and has no stable interface.

#![doc(hidden)]

pub mod tgl;

mod brw;
mod finish;
mod gen12;
mod scoreboard;
mod verify;

pub use gen12::{BUDGETS, Gen12};
pub use scoreboard::TOKEN_RANGES;
