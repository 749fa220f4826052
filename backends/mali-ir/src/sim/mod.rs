//! Runs programs, so that what a compilation produces can be compared with what went into it.
//!
//! [`execute`] gives one instruction its meaning, for the SSA [interpreter](interpret) and for a machine of
//! registers alike. `docs/simulator.md` says what is exact and what is a fixed function.

pub mod device;
mod effects;
mod environment;
mod inputs;
mod interpreter;
pub mod machine;
mod memory;
mod search;
mod semantics;
#[cfg(test)]
mod tests;
mod undefined;
mod warp;
mod word;
mod workgroup;

pub use effects::{Effects, Place};
pub use environment::{CONSTANT_TABLE, Environment};
use inputs::{Draw, Kind};
pub use inputs::{Inputs, Origin, Site};
pub use interpreter::{Interpretation, Stop, interpret};
pub use memory::Space;
pub use search::choose_inputs;
pub use semantics::{Control, Results, execute, is_exact};
pub use undefined::computes_with_undefined;
pub use warp::Order;
pub use word::Word;
pub use workgroup::Pause;
use workgroup::{Resume, run_workgroup};
