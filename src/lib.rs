//! A register-allocation research and benchmark harness for GPU shader compilers.
//!
//! To measure an allocator of your own, implement [`allocators::Allocator`], add it to a
//! [`Registry`](allocators::Registry) and hand that to [`main`]. The result is the whole `rabench`
//! command line, with your allocator beside the built-in ones.

mod cli;
mod driver;
mod exec;
mod explain;
mod fuzz;
mod import;
mod reduce;
mod report;
mod results;
mod runner;
mod targets;
mod text;
#[cfg(test)]
mod toy;

pub use cli::main;
pub use rabench_allocators as allocators;
