//! The passes, as users name them, and their order.

use crate::ir::Program;
use crate::passes;
use crate::target::{Refinements, Target, TargetError};

/// A step of the compilation.
pub(crate) struct Pass {
    pub name: &'static str,
    pub summary: &'static str,
    /// Whether `--no-opt` and `--disable` can leave it out.
    pub optional: bool,
}

/// A pass from SSA to SSA.
pub(super) struct Transform {
    pub pass: Pass,
    pub apply: fn(&mut Program, &dyn Target) -> Result<(), TargetError>,
}

const fn required(name: &'static str, summary: &'static str) -> Pass {
    Pass { name, summary, optional: false }
}

const fn optional(name: &'static str, summary: &'static str) -> Pass {
    Pass { name, summary, optional: true }
}

/// Declares transforms that cannot fail. One marked `jump` also takes the target's jump.
macro_rules! transforms {
    ($($name:ident = $pass:expr, $function:path $(, $jump:ident)?;)*) => {$(
        const $name: Transform = Transform {
            pass: $pass,
            apply: |program, _target| {
                $function(program $(, |to| _target.$jump(to))?);
                Ok(())
            },
        };
    )*};
}

transforms! {
    SIMPLIFY = optional("simplify-cfg", "Remove needless blocks and jumps"), passes::simplify_control_flow, jump;
    COPY_PROP = optional("copy-prop", "Read through moves, collects and splits"), passes::propagate_copies;
    FOLD = optional("fold", "Fold constants and simplify by algebra"), passes::fold;
    MOD_PROP = optional("mod-prop", "Fold abs, neg, swizzles and clamps into their neighbours"), passes::propagate_modifiers;
    CSE = optional("cse", "Share common subexpressions"), passes::share_common_subexpressions;
    DEAD_CODE = optional("dead-code", "Remove what no effect depends on"), passes::remove_dead_code;
    FUSE = optional("fuse", "Fuse multiplications into additions"), passes::fuse_multiply_add;
    TRIM = optional("trim", "Shorten loads to the words that are read"), passes::trim_loads;
    PSEUDO = required("lower-pseudo", "Turn left-over pseudo-moves into additions"), passes::lower_pseudo_moves;
    UNROLL = optional("unroll", "Unroll short loops with constant trip counts"), passes::unroll_loops, jump;
    IF_SELECT = optional("if-select", "Turn small ifs into selects"), passes::convert_ifs, jump;
    PUSH = required("push-uniforms", "Move uniforms at constant addresses into uniform slots"), passes::push_uniforms;
    SINK = optional("sink", "Move loads down to their uses"), passes::sink_loads;
    PRESSURE = optional("pressure", "Reorder each block to lower its pressure"), passes::schedule_for_pressure;
    LAYOUT = required("layout", "Drop unreachable blocks and split critical edges"), Program::normalize_layout, jump;
}

const DEPTH: Transform = Transform {
    pass: optional("depth", "Adreno: order instructions by depth, before and after allocation"),
    apply: |program, target| {
        target.order_by_depth(program);
        Ok(())
    },
};

const LEGALISE: Transform = Transform {
    pass: required("legalise", "Move what the target cannot encode into registers"),
    apply: |program, target| target.legalise(program),
};

pub(super) const INPUT: Pass = required("input", "Read and validate the program");
const CLEAN_UP: &[Transform] = &[SIMPLIFY, COPY_PROP, FOLD, MOD_PROP, CSE, DEAD_CODE];
const RESTRUCTURE: &[Transform] = &[UNROLL, IF_SELECT];
const FINISH: &[Transform] = &[TRIM, SINK, PRESSURE];
/// What makes a program fit the target, keeping every bit of its results.
pub(super) const LOWERING: &[Transform] = &[PSEUDO, LAYOUT, LEGALISE, DEPTH];
pub(super) const POSE: Pass = required("pose", "State the register allocation as a Problem");
pub(super) const ALLOCATE: Pass =
    required("allocate", "Run the allocator, check its answer and apply it");
pub(super) const SCHEDULE: Pass =
    required("schedule", "Order and synchronise the code, and validate it");

const TOKEN_RANGES: Pass = optional(
    "token-ranges",
    "Gen12, a part of `schedule`: assign tokens by live range, not in turn",
);

/// What is left of a back end's optional parts after `--disable`. They follow allocation, so
/// `--no-opt` keeps them.
pub(crate) fn refinements(disabled: &[String]) -> Refinements {
    let is_kept = |pass: &Pass| disabled.iter().all(|name| name != pass.name);
    Refinements { depth: is_kept(&DEPTH.pass), token_ranges: is_kept(&TOKEN_RANGES) }
}

impl Pass {
    /// The stage whose output is this pass's too.
    pub fn stage(&self) -> &'static str {
        if self.name == TOKEN_RANGES.name { SCHEDULE.name } else { self.name }
    }
}

/// How often a group of passes is repeated at most. Shaders settle in two or three rounds.
const ROUNDS: usize = 8;
/// A round that changes one part in this many is the last. In a huge program there is always
/// something left, and time would grow faster than size.
const NEGLIGIBLE: usize = 1024;

type Run<'a> = &'a mut dyn FnMut(&mut Program, &Transform) -> Result<(), TargetError>;

/// The middle end. `run` applies one transform, unless the user has left it out.
pub(super) fn optimise(program: &mut Program, run: Run) -> Result<(), TargetError> {
    // Unrolling makes more addresses constant, and pushing leaves more ifs without loads.
    simplify(program, run)?;
    run(program, &PUSH)?;
    simplify(program, run)?;
    run(program, &FUSE)?;
    clean_up(program, run)?;
    FINISH.iter().try_for_each(|step| run(program, step))
}

fn simplify(program: &mut Program, run: Run) -> Result<(), TargetError> {
    clean_up(program, run)?;
    settle(program, |program| {
        let before = size(program);
        RESTRUCTURE.iter().try_for_each(|step| run(program, step))?;
        if is_settled(before, size(program)) { Ok(()) } else { clean_up(program, run) }
    })
}

fn clean_up(program: &mut Program, run: Run) -> Result<(), TargetError> {
    settle(program, |program| CLEAN_UP.iter().try_for_each(|step| run(program, step)))
}

/// Repeats `round` until it leaves the program's size as good as it was.
fn settle(
    program: &mut Program,
    mut round: impl FnMut(&mut Program) -> Result<(), TargetError>,
) -> Result<(), TargetError> {
    for _ in 0..ROUNDS {
        let before = size(program);
        round(program)?;
        if is_settled(before, size(program)) {
            break;
        }
    }
    Ok(())
}

fn is_settled(before: Size, after: Size) -> bool {
    let change: usize = before.iter().zip(after).map(|(old, new)| old.abs_diff(new)).sum();
    change * NEGLIGIBLE <= before.iter().sum()
}

/// A program's blocks and instructions.
type Size = [usize; 2];

fn size(program: &Program) -> Size {
    [program.blocks.len(), program.blocks.iter().map(|block| block.instructions.len()).sum()]
}

/// Every pass, in the order in which it first runs.
pub(crate) fn passes() -> impl Iterator<Item = &'static Pass> {
    let transforms = [CLEAN_UP, RESTRUCTURE, &[PUSH, FUSE], FINISH, LOWERING].into_iter().flatten();
    [&INPUT].into_iter().chain(transforms.map(|step| &step.pass)).chain([
        &POSE,
        &ALLOCATE,
        &SCHEDULE,
        &TOKEN_RANGES,
    ])
}
