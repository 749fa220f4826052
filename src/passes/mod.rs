//! Passes from SSA to SSA that suit any target.

mod control_flow;
mod dead_code;

pub(crate) use control_flow::simplify_control_flow;
pub(crate) use dead_code::remove_dead_code;
