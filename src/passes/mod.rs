//! Passes from SSA to SSA that suit any target.

mod control_flow;
mod copy_prop;
mod cse;
mod dead_code;
mod dependencies;
mod fold;
mod fuse;
mod if_select;
mod mod_prop;
mod motion;
mod operands;
mod pressure;
mod pseudo_moves;
mod push_uniforms;
mod rewrite;
mod sink;
#[cfg(test)]
mod testing;
mod trim;
mod unroll;

pub(crate) use control_flow::simplify_control_flow;
pub(crate) use copy_prop::propagate_copies;
pub(crate) use cse::share_common_subexpressions;
pub(crate) use dead_code::remove_dead_code;
pub(crate) use dependencies::{MemoryOrder, predecessors};
pub(crate) use fold::fold;
pub(crate) use fuse::fuse_multiply_add;
pub(crate) use if_select::convert_ifs;
pub(crate) use mod_prop::propagate_modifiers;
pub(crate) use motion::Motion;
pub(crate) use pressure::schedule_for_pressure;
pub(crate) use pseudo_moves::lower_pseudo_moves;
pub(crate) use push_uniforms::push_uniforms;
pub(crate) use sink::sink_loads;
pub(crate) use trim::trim_loads;
pub(crate) use unroll::unroll_loops;
