//! Schedules for the tests.

use rabench_mali_ir::backend::assemble::assemble;
use rabench_mali_ir::ir::Stage;

use super::isa::Version;
use super::schedule::{Schedule, schedule};
use super::validate::validate;

/// The validated schedule of `text` as a v7 fragment shader.
pub(super) fn scheduled(text: &str) -> Schedule {
    scheduled_for(text, Stage::Fragment, Version::V7)
}

/// The validated schedule of `text`.
pub(super) fn scheduled_for(text: &str, stage: Stage, version: Version) -> Schedule {
    let schedule = schedule(assemble(text), stage, version).unwrap();
    if let Err(violation) = validate(&schedule) {
        panic!("{violation}\n{schedule}");
    }
    schedule
}
