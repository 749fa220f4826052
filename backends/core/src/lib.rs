//! The seam between rabench and a compiler's back end, and what back ends share.
//!
//! A back end implements [`Backend`]. The runner, `explain`, `reduce` and `fuzz` see it only as a
//! [`Pipeline`](pipeline::Pipeline), and so know no opcode.
//!
//! This crate is a part of `rabench`'s implementation and has no stable interface.

#![doc(hidden)]

pub mod cfg;
pub mod clock;
pub mod dataflow;
pub mod hash;
pub mod listing;
pub mod pipeline;
pub mod reduce;
pub mod runtime;

mod backend;
mod bound;
mod driver;
mod execution;
mod file;
mod generate;
mod isolate;
mod labels;
mod metric;
mod pass;

pub use backend::{Backend, Error, Finished, Found, Miss, Settings, UNKNOWN_STAGE};
pub use driver::{Adopted, DriverListing, DriverOutput, Usage};
pub use execution::{Execution, Share, Tally};
pub use file::{File, Include, SourceOptions, decode, strip_escapes};
pub use generate::{Adversary, Recipe, RecipeStage};
pub use isolate::isolate;
pub use labels::Labels;
pub use metric::{Direction, Metric, Metrics, Unit};
pub use pass::{Observer, Pass, Stages};
