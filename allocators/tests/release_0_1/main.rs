//! FROZEN: a user's program, written against release 0.1.
//!
//! It uses every public item of that release. A change to the library that needs an edit here
//! breaks users' programs too, so change the library instead. New items get their tests elsewhere.
//!
//! It is brittle on purpose. Structs are built and taken apart without `..`, and enums are matched
//! without a wildcard, wherever the release allows that. So a new field, a new variant or
//! `#[non_exhaustive]` stops it from compiling. It leaves heuristics and the wording of errors free.

// Neither a deprecation nor a new lint is a break, so neither may call for an edit.
#![allow(deprecated, clippy::all)]

mod allocations;
mod allocators;
mod analyses;
mod checking;
mod edits;
mod problems;
mod registers;
mod registry;
mod samples;
mod signatures;
mod traits;
