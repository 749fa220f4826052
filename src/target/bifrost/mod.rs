//! Arm's Bifrost architecture: Mali-G52 (v7) and Mali-G72 (v6).

mod isa;
mod schedule;
mod validate;

pub use isa::Version;
pub use schedule::{
    Clause, Constant, Schedule, ScheduleError, ScheduledBlock, Slot, Statistics, Tuple, schedule,
};
pub use validate::{Violation, validate};
