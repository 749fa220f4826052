//! The back ends for Arm's Mali GPUs, which follow Mesa's Panfrost compiler.
//!
//! This crate is a part of `rabench`'s implementation and has no stable interface.

#![doc(hidden)]

mod bifrost;
mod common;
#[cfg(test)]
mod tests;
mod valhall;

pub use bifrost::{Bifrost, Version};
pub use common::BUDGETS;
pub use valhall::Valhall;
