//! Makes an allocator in C a program that `rabench` can run.

use std::ffi::{c_int, c_void};
use std::process::ExitCode;
use std::ptr;

use rabench_allocators::{Allocation, Allocator, Error, Problem, serve};

use crate::allocation::rabench_allocation;
use crate::error::{guard, rabench_error};
use crate::pointer;
use crate::problem::rabench_problem;

/// An allocator of your own. It fills in `allocation`, which starts as zeros, and returns NULL. The
/// arrays stay yours, and must last until the next call. Or it returns a rabench_error_new, which the
/// library frees. No instruction of its problems is repeatable.
pub type rabench_allocate_fn = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        problem: *const rabench_problem,
        allocation: *mut rabench_allocation,
    ) -> *mut rabench_error,
>;

struct Foreign {
    allocate: rabench_allocate_fn,
    context: *mut c_void,
}

impl Allocator for Foreign {
    fn allocate(&mut self, problem: &Problem) -> Result<Allocation, Error> {
        let allocate = self.allocate.ok_or_else(|| Error::Failed("`allocate` is NULL".into()))?;
        let handle = rabench_problem::new(problem.clone());
        let mut answer = rabench_allocation {
            tier: 0,
            registers: ptr::null(),
            register_count: 0,
            edits: ptr::null(),
            edit_count: 0,
        };
        match unsafe { pointer::take(allocate(self.context, &handle, &mut answer)) } {
            Some(error) => Err(error.into()),
            None => Ok(unsafe { answer.import(problem) }?),
        }
    }
}

/// The `main` of a program for `rabench --allocator exec:PROGRAM`. It answers the problems on standard
/// input until that ends, so `allocate` must not print to standard output. It returns the program's
/// exit status: 0, or 1 after it has printed the cause to standard error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_serve(
    allocate: rabench_allocate_fn,
    context: *mut c_void,
) -> c_int {
    let ending = guard(|| Ok(serve(Foreign { allocate, context })));
    c_int::from(!ending.is_ok_and(|code| code == ExitCode::SUCCESS))
}
