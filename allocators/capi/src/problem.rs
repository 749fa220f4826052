//! The handle of a finished problem.

use std::ffi::c_char;
use std::fs;
use std::sync::OnceLock;

use rabench_allocators::Problem;

use crate::error::{RABENCH_IO, rabench_error, report};
use crate::pointer;
use crate::view::View;

/// A valid problem. It never changes, so any number of threads can use it at once.
pub struct rabench_problem {
    pub(crate) problem: Problem,
    /// Made when C first looks, which a driver need never do.
    view: OnceLock<View>,
}

impl rabench_problem {
    pub(crate) fn new(problem: Problem) -> Self {
        Self { problem, view: OnceLock::new() }
    }

    pub(crate) fn view(&self) -> &View {
        self.view.get_or_init(|| View::of(&self.problem))
    }
}

/// Writes the problem as JSON. The command line reads it if `path` ends in `.problem.json`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_problem_save(
    problem: *const rabench_problem,
    path: *const c_char,
) -> *mut rabench_error {
    report(|| {
        let problem = unsafe { pointer::shared(problem, "problem") }?;
        let path = unsafe { pointer::text(path, "path") }?;
        let save = || fs::write(path, serde_json::to_string(&problem.problem)? + "\n");
        save().map_err(|cause| {
            rabench_error::new(RABENCH_IO, format_args!("cannot write {path}: {cause}"))
        })
    })
}

/// Frees a problem.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_problem_free(problem: *mut rabench_problem) {
    drop(unsafe { pointer::take(problem) });
}
