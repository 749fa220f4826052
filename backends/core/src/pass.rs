//! The steps of a compilation, as users name them and watch them.

use std::fmt::Display;
use std::time::Duration;

use crate::clock;

/// A step of the compilation.
pub struct Pass {
    pub name: &'static str,
    pub summary: &'static str,
    /// Whether `--disable` can leave it out.
    pub optional: bool,
    /// The stage whose output is this pass's too: itself, unless it is a part of another.
    pub stage: &'static str,
}

impl Pass {
    pub const INPUT: Self = Self::required("input", "Read and validate the program");
    pub const POSE: Self = Self::required("pose", "State the register allocation as a Problem");
    pub const ALLOCATE: Self =
        Self::required("allocate", "Run the allocator, check its answer and apply it");
    pub const SCHEDULE: Self =
        Self::required("schedule", "Order and synchronise the code, and validate it");

    pub const fn required(name: &'static str, summary: &'static str) -> Self {
        Self { name, summary, optional: false, stage: name }
    }

    pub const fn optional(name: &'static str, summary: &'static str) -> Self {
        Self { name, summary, optional: true, stage: name }
    }

    pub const fn part_of(self, whole: &Self) -> Self {
        Self { stage: whole.name, ..self }
    }
}

/// Is shown the name and the output of each stage as it ends: the passes, and the work between them.
pub type Observer<'a> = &'a mut dyn FnMut(&str, &dyn Display);

/// Where a compilation reports its progress.
pub struct Stages<'a> {
    observe: Observer<'a>,
    pub(crate) allocation_time: Duration,
}

impl<'a> Stages<'a> {
    pub fn new(observe: Observer<'a>) -> Self {
        Self { observe, allocation_time: Duration::ZERO }
    }

    /// Ends a pass, which has left `output`.
    pub fn passed(&mut self, pass: &Pass, output: &dyn Display) {
        (self.observe)(pass.name, output);
    }

    /// Ends a stage that is timed, but is no pass.
    pub fn ended(&mut self, name: &str) {
        (self.observe)(name, &"");
    }

    /// Does work that a driver would count as its allocator's, and adds it to `allocate_ns`.
    pub fn allocating<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let (result, time) = clock::timed(work);
        self.allocation_time += time;
        result
    }
}
