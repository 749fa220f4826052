//! The built-in allocators, by name.

use std::ffi::c_char;

use rabench_allocators::{Allocator, Factory, Registry, SpecError};

use crate::allocation::{Exported, rabench_allocation};
use crate::error::{RABENCH_INVALID_SPEC, rabench_error, report};
use crate::pointer;
use crate::problem::rabench_problem;

/// An allocator with its options, its buffers and its latest answer.
pub struct rabench_allocator {
    factory: Factory,
    /// It is out while it runs, so that one that panics is not used again.
    instance: Option<Box<dyn Allocator>>,
    answer: Option<Exported>,
}

impl From<SpecError> for rabench_error {
    fn from(error: SpecError) -> Self {
        Self::new(RABENCH_INVALID_SPEC, error)
    }
}

/// Makes the allocator that `spec` names, as on the command line: "lcra", or "NAME:OPTION=VALUE,...".
/// The error for an unknown name or option lists those that exist.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_allocator_new(
    spec: *const c_char,
    allocator: *mut *mut rabench_allocator,
) -> *mut rabench_error {
    report(|| {
        let output = unsafe { pointer::output(allocator, "allocator") }?;
        let factory = Registry::builtin().resolve(unsafe { pointer::text(spec, "spec") }?)?;
        *output = pointer::give(rabench_allocator { factory, instance: None, answer: None });
        Ok(())
    })
}

/// Solves a problem. The allocation belongs to the allocator, and lasts until that is used again or
/// freed. It depends on the problem and the spec alone, and has not been through rabench_check.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_allocate(
    allocator: *mut rabench_allocator,
    problem: *const rabench_problem,
    allocation: *mut *const rabench_allocation,
) -> *mut rabench_error {
    report(|| {
        let output = unsafe { pointer::output(allocation, "allocation") }?;
        let allocator = unsafe { pointer::exclusive(allocator, "allocator") }?;
        let problem = &unsafe { pointer::shared(problem, "problem") }?.problem;
        let mut instance =
            allocator.instance.take().map_or_else(|| allocator.factory.instantiate(), Ok)?;
        let answer = instance.allocate(problem);
        allocator.instance = Some(instance);
        *output = &allocator.answer.insert(Exported::new(problem, &answer?)).allocation;
        Ok(())
    })
}

/// Frees an allocator, with its latest allocation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_allocator_free(allocator: *mut rabench_allocator) {
    drop(unsafe { pointer::take(allocator) });
}
