//! The passes, as users name them, and their order.

use rabench_backend::Pass;

use super::advice::RECOMPUTE;
use super::{Target, TargetError};
use crate::ir::Program;
use crate::passes;

/// A pass from SSA to SSA.
pub struct Transform {
    pub pass: Pass,
    pub apply: fn(&mut Program, &dyn Target) -> Result<(), TargetError>,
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
    SIMPLIFY = Pass::optional("simplify-cfg", "Remove needless blocks and jumps"), passes::simplify_control_flow, jump;
    COPY_PROP = Pass::optional("copy-prop", "Read through moves, collects and splits"), passes::propagate_copies;
    FOLD = Pass::optional("fold", "Fold constants and simplify by algebra"), passes::fold;
    MOD_PROP = Pass::optional("mod-prop", "Fold abs, neg, swizzles and clamps into their neighbours"), passes::propagate_modifiers;
    CSE = Pass::optional("cse", "Share common subexpressions"), passes::share_common_subexpressions;
    DEAD_CODE = Pass::optional("dead-code", "Remove what no effect depends on"), passes::remove_dead_code;
    ARRAYS = Pass::optional("arrays", "Keep arrays in registers, and fold tables, where indices are constant"),
        passes::promote_arrays;
    MEDIUMP = Pass::optional("mediump", "Compute in 16 bits what has relaxed precision"),
        passes::narrow_relaxed;
    PAIR = Pass::optional("pair", "Pair 16-bit operations in one word"), passes::pair_halves;
    WIDEN = Pass::optional("widen", "Fold conversions from 16 bits into their readers"),
        passes::fold_widening;
    FUSE = Pass::optional("fuse", "Fuse multiplications into additions"), passes::fuse_multiply_add;
    TRIM = Pass::optional("trim", "Shorten loads to the words that are read"), passes::trim_loads;
    PSEUDO = Pass::required("lower-pseudo", "Turn left-over pseudo-moves into additions, and drop marks"), passes::lower_pseudo_moves;
    UNROLL = Pass::optional("unroll", "Unroll short loops with constant trip counts"), passes::unroll_loops, jump;
    IF_SELECT = Pass::optional("if-select", "Turn small ifs into selects"), passes::convert_ifs, jump;
    PUSH = Pass::required("push-uniforms", "Move uniforms at constant addresses into uniform slots"), passes::push_uniforms;
    SINK = Pass::optional("sink", "Move loads down to their uses"), passes::sink_loads;
    PRESSURE = Pass::optional("pressure", "Reorder each block to lower its pressure"), passes::schedule_for_pressure;
    LAYOUT = Pass::required("layout", "Drop unreachable blocks and split critical edges"), Program::normalize_layout, jump;
}

pub const DEPTH: Transform = Transform {
    pass: Pass::optional(
        "depth",
        "Adreno: order instructions by depth, before and after allocation",
    ),
    apply: |program, target| {
        target.order_by_depth(program);
        Ok(())
    },
};

const LEGALISE: Transform = Transform {
    pass: Pass::required("legalise", "Move what the target cannot encode into registers"),
    apply: |program, target| target.legalise(program),
};

const CLEAN_UP: &[Transform] = &[SIMPLIFY, COPY_PROP, FOLD, MOD_PROP, CSE, DEAD_CODE, ARRAYS];
const RESTRUCTURE: &[Transform] = &[UNROLL, IF_SELECT];
const FINISH: &[Transform] = &[WIDEN, TRIM, SINK, PRESSURE];
/// What makes a program fit the target, keeping every bit of its results.
pub const LOWERING: &[Transform] = &[PSEUDO, LAYOUT, LEGALISE, DEPTH];

/// How often a group of passes is repeated at most. Shaders settle in two or three rounds.
const ROUNDS: usize = 8;
/// A round that changes one part in this many is the last. In a huge program there is always
/// something left, and time would grow faster than size.
const NEGLIGIBLE: usize = 1024;

type Run<'a> = &'a mut dyn FnMut(&mut Program, &Transform) -> Result<(), TargetError>;

/// The middle end. `run` applies one transform, unless the user has left it out.
pub fn optimise(program: &mut Program, run: Run) -> Result<(), TargetError> {
    // Unrolling makes more addresses constant, and pushing leaves more ifs without loads.
    simplify(program, run)?;
    run(program, &PUSH)?;
    simplify(program, run)?;
    run(program, &FUSE)?;
    clean_up(program, run)?;
    // These come late, since the rules of algebra are for 32 bits. Each adds the values that it uses.
    for step in [&MEDIUMP, &PAIR] {
        let values = program.value_count();
        run(program, step)?;
        if program.value_count() > values {
            clean_up(program, run)?;
        }
    }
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
pub fn passes() -> impl Iterator<Item = &'static Pass> {
    let transforms = [CLEAN_UP, RESTRUCTURE, &[PUSH, FUSE, MEDIUMP, PAIR], FINISH, LOWERING]
        .into_iter()
        .flatten();
    let transforms = transforms.map(|step| &step.pass);
    [&Pass::INPUT].into_iter().chain(transforms).chain([
        &Pass::POSE,
        &RECOMPUTE,
        &Pass::ALLOCATE,
        &Pass::SCHEDULE,
    ])
}
