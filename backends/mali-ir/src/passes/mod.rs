//! Passes from SSA to SSA that suit any target.

mod arrays;
mod control_flow;
mod copy_prop;
mod cse;
mod dead_code;
mod dependencies;
mod fold;
mod fuse;
mod if_select;
mod mediump;
mod mod_prop;
mod motion;
mod operands;
mod pair;
mod pressure;
mod pseudo_moves;
mod push_uniforms;
mod rewrite;
mod sink;
#[cfg(test)]
mod testing;
mod trim;
mod unroll;
mod widen;

pub use arrays::promote_arrays;
pub use control_flow::simplify_control_flow;
pub use copy_prop::propagate_copies;
pub use cse::share_common_subexpressions;
pub use dead_code::remove_dead_code;
pub use dependencies::{MemoryOrder, predecessors};
pub use fold::fold;
pub use fuse::fuse_multiply_add;
pub use if_select::convert_ifs;
pub use mediump::narrow_relaxed;
pub use mod_prop::propagate_modifiers;
pub use motion::Motion;
pub use pair::pair_halves;
pub use pressure::schedule_for_pressure;
pub use pseudo_moves::lower_pseudo_moves;
pub use push_uniforms::push_uniforms;
pub use sink::sink_loads;
pub use trim::trim_loads;
pub use unroll::unroll_loops;
pub use widen::fold_widening;
