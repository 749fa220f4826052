//! Mali's intermediate representation, and all that works on it whatever the machine.
//!
//! Sources are lowered to it, so every target that takes sources builds on this crate: a machine
//! implements [`backend::Target`], and [`backend::Compiler`] makes a whole back end of that.
//!
//! This crate is a part of `rabench`'s implementation and has no stable interface.

#![doc(hidden)]

pub mod backend;
pub mod generate;
pub mod ir;
pub mod passes;
pub mod sim;
pub mod ssa;

mod reduce;
