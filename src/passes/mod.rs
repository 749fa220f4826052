//! Passes from SSA to SSA that suit any target.

mod control_flow;
mod dead_code;
mod dependencies;
mod if_select;
mod motion;
mod pressure;
mod sink;
mod unroll;

pub(crate) use control_flow::simplify_control_flow;
pub(crate) use dead_code::remove_dead_code;
pub(crate) use if_select::convert_ifs;
pub(crate) use pressure::schedule_for_pressure;
pub(crate) use sink::sink_loads;
pub(crate) use unroll::unroll_loops;
