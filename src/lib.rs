//! A register-allocation research and benchmark harness for GPU shader compilers.

pub mod generate;
pub mod ir;

pub use rabench_allocators as allocators;
pub mod report;
pub mod results;
pub mod target;
