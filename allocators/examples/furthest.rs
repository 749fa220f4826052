//! An eviction policy: spill the word whose next read is furthest away. The rest is `ssa`.
//!
//! Build it, and give the program to `rabench bench --allocator ssa,exec:PROGRAM`.

use std::process::ExitCode;

use rabench_allocators::analysis::Candidate;
use rabench_allocators::{Evicting, Problem, serve};

/// The candidate with the highest priority is evicted first.
fn priority(_: &Problem, candidate: &Candidate) -> f64 {
    f64::from(candidate.distance)
}

fn main() -> ExitCode {
    serve(Evicting::new(priority))
}
