//! The machines that programs are compiled for.

pub mod bifrost;
mod dataflow;
