//! A register-allocation research and benchmark harness for GPU shader compilers.

mod cli;
pub mod generate;
pub mod ir;
mod pipeline;
pub mod report;
pub mod results;
mod runner;
pub mod target;

pub use cli::main;
pub use rabench_allocators as allocators;
