//! `librabench`: the allocators and the checker of `rabench-allocators`, for C.
//!
//! The comments on public items become `include/rabench.h`, so they address a C programmer.
//! `cbindgen.toml` has the header's opening, with the rules that hold for every function. Those rules
//! are the safety contract of each `unsafe` function here.
//!
//! To keep the interface stable, what C passes in is never a Rust `enum`, and what it is only shown
//! is reached through a pointer, one item at a time, so that it can gain fields.

#![allow(non_camel_case_types, reason = "the types have their names in C")]
#![allow(clippy::missing_safety_doc, reason = "the header states one contract for all")]

mod advice;
mod allocation;
mod allocator;
mod builder;
mod error;
mod operand;
mod pointer;
mod problem;
mod serve;
mod view;

/// Changes when programs must be rebuilt. It is the number in the shared library's name.
pub const RABENCH_VERSION_MAJOR: u32 = 1;
/// Counts additions.
pub const RABENCH_VERSION_MINOR: u32 = 0;

/// Stands for no value, block or instruction.
pub const RABENCH_NONE: u32 = 0xffff_ffff;

/// Whether this library serves a program that was built with this version of the header.
#[unsafe(no_mangle)]
pub extern "C" fn rabench_supports(major: u32, minor: u32) -> bool {
    major == RABENCH_VERSION_MAJOR && (0..=RABENCH_VERSION_MINOR).contains(&minor)
}
