//! Why the machine stopped.

use rabench_allocators::Reg;

use super::Poison;
use crate::ir::BlockId;

/// Something that an instruction must not do. A `String` is the other instruction involved.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Hazard {
    #[error("uses {0}, which holds poison from {1}")]
    Poison(Reg, Poison),
    #[error("reads {0} without a wait for `{1}`")]
    ReadsPending(Reg, String),
    #[error("overwrites {0} without a wait for `{1}`")]
    WritesPending(Reg, String),
    #[error("overwrites {0}, which `{1}` may not have read yet")]
    WritesStaged(Reg, String),
    #[error("may overtake `{0}`")]
    Overtakes(String),
    #[error("reads {0} before its value can get there")]
    TooEarly(Reg),
    #[error("overwrites {0} before an earlier instruction is done with it")]
    WritesTooEarly(Reg),
    #[error("{0}")]
    Breaks(&'static str),
    #[error("needs {0} for an operand that is elsewhere")]
    Misplaced(Reg),
    #[error("decides by an undefined value, or stores to an undefined address")]
    Undefined,
}

/// What ended a run that should have gone on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("{block}: `{instruction}` {hazard}")]
    Hazard { block: BlockId, instruction: String, hazard: Hazard },
    #[error("{0}: the code is still running, long after the program ended")]
    Endless(BlockId),
}
