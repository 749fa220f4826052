//! Poses a problem from C.
//!
//! [`ProblemBuilder`] trusts its caller, and panics where that trust is broken. So each call is
//! checked here for what would panic or could not be saved. [`Problem::validate`] finds the rest.

use rabench_allocators::{
    Block, Component, IdentityKind, Inst, Operand, Problem, ProblemBuilder, Reg, Tier, Value,
};

use crate::error::{
    Outcome, RABENCH_INVALID_PROBLEM, guard, misuse, rabench_error, report, require,
};
use crate::operand::{rabench_operand, rabench_registers, rabench_tier};
use crate::problem::rabench_problem;
use crate::{RABENCH_NONE, pointer};

/// The limits of a saved problem.
const MAX_TIERS: usize = 64;
const MAX_OPERANDS: usize = 256;

/// A problem in the making.
///
/// Add its parts in program order. A block is rabench_add_block, its phis, its instructions and
/// identities, and then rabench_add_jump or rabench_add_branch. Blocks, instructions and values are
/// each numbered from 0 as they are added, and the functions return those numbers.
///
/// A builder remembers its first error, and from then on does nothing and returns RABENCH_NONE. So
/// only rabench_builder_finish needs checking.
pub struct rabench_builder {
    draft: Outcome<Draft>,
}

pub(crate) struct Draft {
    pub builder: ProblemBuilder,
    value_count: usize,
    place: Place,
    /// The last instruction or terminator.
    pub latest: Option<Inst>,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    BetweenBlocks,
    AmongPhis,
    InBody,
}

impl Draft {
    fn new(tiers: &[rabench_tier]) -> Outcome<Self> {
        require!(tiers.len() <= MAX_TIERS, "there are more than {MAX_TIERS} tiers");
        let tier = |it: &rabench_tier| Tier { allowed: it.allowed.into(), may_spill: it.may_spill };
        let mut builder = ProblemBuilder::new(&tiers.iter().map(tier).collect::<Vec<_>>());
        if tiers.iter().any(|tier| tier.threads != 0) {
            builder.threads(tiers.iter().map(|tier| tier.threads));
        }
        Ok(Self { builder, value_count: 0, place: Place::BetweenBlocks, latest: None })
    }

    #[inline]
    fn made(&mut self, value: Value) -> u32 {
        self.value_count += 1;
        value.index() as u32
    }

    /// A value that exists, and its width.
    #[inline]
    fn value(&self, number: u32) -> Outcome<(Value, usize)> {
        let value = Value::new(number as usize);
        require!(number != RABENCH_NONE, "a value is RABENCH_NONE");
        require!(value.index() < self.value_count, "{value} has not been added");
        Ok((value, self.builder.words(value).len()))
    }

    #[inline]
    fn enter_body(&mut self) -> Outcome {
        require!(self.place != Place::BetweenBlocks, "no block is open");
        self.place = Place::InBody;
        Ok(())
    }

    #[inline]
    fn source(&self, source: &rabench_operand) -> Outcome<Operand> {
        let ((value, width), stated) = (self.value(source.value)?, source.width.into());
        require!([0, width].contains(&stated), "{value} has {width} words, not {stated}");
        source.constrain(value)
    }

    #[inline]
    unsafe fn read(&mut self, sources: *const rabench_operand, count: usize) -> Outcome {
        self.enter_body()?;
        require!(count <= MAX_OPERANDS, "there are more than {MAX_OPERANDS} sources");
        for source in unsafe { pointer::array(sources, count, "sources") }? {
            self.builder.operand(self.source(source)?);
        }
        Ok(())
    }

    fn ended(&mut self, terminator: Inst) -> u32 {
        (self.place, self.latest) = (Place::BetweenBlocks, Some(terminator));
        terminator.index() as u32
    }
}

#[inline]
fn checked_width(width: usize) -> Outcome<usize> {
    let max = Problem::MAX_WIDTH;
    require!((1..=max).contains(&width), "a value has 1 to {max} words, not {width}");
    Ok(width)
}

/// The body of each `function` that changes a builder.
#[inline]
pub(crate) unsafe fn change<T>(
    builder: *mut rabench_builder,
    function: &str,
    work: impl FnOnce(&mut Draft) -> Outcome<T>,
) -> Option<T> {
    let builder = unsafe { builder.as_mut() }?;
    let draft = builder.draft.as_mut().ok()?;
    guard(|| work(draft)).map_err(|error| builder.draft = Err(error.within(function))).ok()
}

/// Starts a problem with these tiers, best first. It never returns NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_builder_new(
    tiers: *const rabench_tier,
    tier_count: usize,
) -> *mut rabench_builder {
    let draft = guard(|| Draft::new(unsafe { pointer::array(tiers, tier_count, "tiers") }?));
    let draft = draft.map_err(|error| error.within("rabench_builder_new"));
    pointer::give(rabench_builder { draft })
}

/// Starts the next block, which so many loops enclose.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_add_block(builder: *mut rabench_builder, loop_depth: u32) -> u32 {
    let add = |draft: &mut Draft| {
        require!(draft.place == Place::BetweenBlocks, "the block before has no jump or branch");
        draft.place = Place::AmongPhis;
        Ok(draft.builder.block(loop_depth).index() as u32)
    };
    unsafe { change(builder, "rabench_add_block", add) }.unwrap_or(RABENCH_NONE)
}

/// A value that is in the registers from `first` on at the entry. It can be added at any time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_add_preload(
    builder: *mut rabench_builder,
    first: u32,
    width: u32,
) -> u32 {
    let add = |draft: &mut Draft| {
        let width = checked_width(width as usize)?;
        require!(first as usize <= Reg::LIMIT - width, "it runs past the last register");
        let value = draft.builder.preload(Reg(first as u8), width);
        Ok(draft.made(value))
    };
    unsafe { change(builder, "rabench_add_preload", add) }.unwrap_or(RABENCH_NONE)
}

/// A one-word value that an edit can load anywhere. It can be added at any time. Add each constant
/// once, so that a register that holds it can serve all its uses.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_add_constant(builder: *mut rabench_builder) -> u32 {
    let add = |draft: &mut Draft| {
        let value = draft.builder.constant();
        Ok(draft.made(value))
    };
    unsafe { change(builder, "rabench_add_constant", add) }.unwrap_or(RABENCH_NONE)
}

/// A value for which any content will do. It can be added at any time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_add_undefined(builder: *mut rabench_builder, width: u32) -> u32 {
    let add = |draft: &mut Draft| {
        let value = draft.builder.undefined(checked_width(width as usize)?);
        Ok(draft.made(value))
    };
    unsafe { change(builder, "rabench_add_undefined", add) }.unwrap_or(RABENCH_NONE)
}

/// A one-word phi of the current block. Each predecessor's jump gives it a source.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_add_phi(builder: *mut rabench_builder) -> u32 {
    let add = |draft: &mut Draft| {
        require!(draft.place == Place::AmongPhis, "phis come first in their block");
        let value = draft.builder.phi();
        Ok(draft.made(value))
    };
    unsafe { change(builder, "rabench_add_phi", add) }.unwrap_or(RABENCH_NONE)
}

/// What the program calls an identity.
pub type rabench_identity = u32;
/// A copy of a whole value.
pub const RABENCH_IDENTITY_MOVE: rabench_identity = 0;
/// A vector of any words.
pub const RABENCH_IDENTITY_COLLECT: rabench_identity = 1;
/// Consecutive words of one vector.
pub const RABENCH_IDENTITY_SPLIT: rabench_identity = 2;

/// Word number `index` of `value`. It is undefined if `value` is RABENCH_NONE.
#[repr(C)]
pub struct rabench_component {
    pub value: u32,
    pub index: u32,
}

/// A value that lists existing words. It is no instruction: the allocator adds the moves, if any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_add_identity(
    builder: *mut rabench_builder,
    kind: rabench_identity,
    components: *const rabench_component,
    width: usize,
) -> u32 {
    let add = |draft: &mut Draft| {
        draft.enter_body()?;
        let kind = match kind {
            RABENCH_IDENTITY_MOVE => IdentityKind::Move,
            RABENCH_IDENTITY_COLLECT => IdentityKind::Collect,
            RABENCH_IDENTITY_SPLIT => IdentityKind::Split,
            _ => return Err(misuse(format_args!("{kind} is no kind of identity"))),
        };
        let given = unsafe { pointer::array(components, checked_width(width)?, "components") }?;
        let mut checked = [None; Problem::MAX_WIDTH];
        for (checked, &rabench_component { value, index }) in checked.iter_mut().zip(given) {
            if value != RABENCH_NONE {
                let (value, width) = draft.value(value)?;
                require!((index as usize) < width, "{value} has no word {index}");
                *checked = Some(Component { value, index: index as u8 });
            }
        }
        let value = draft.builder.identity(kind, checked[..width].iter().copied());
        Ok(draft.made(value))
    };
    unsafe { change(builder, "rabench_add_identity", add) }.unwrap_or(RABENCH_NONE)
}

/// An instruction that reads `sources`, then destroys `clobbers`, which can be NULL, and then writes
/// `results`. Each result is a new value of its `width`, whose number is stored in its `value`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_add_inst(
    builder: *mut rabench_builder,
    sources: *const rabench_operand,
    source_count: usize,
    results: *mut rabench_operand,
    result_count: usize,
    clobbers: *const rabench_registers,
) -> u32 {
    let add = |draft: &mut Draft| {
        unsafe { draft.read(sources, source_count) }?;
        require!(result_count <= MAX_OPERANDS, "there are more than {MAX_OPERANDS} results");
        for index in 0..result_count {
            let result = unsafe { pointer::exclusive(results.add(index), "results") }?;
            let value = draft.builder.result(checked_width(result.width.into())?);
            result.value = draft.made(value);
            draft.builder.operand(result.constrain(value)?);
        }
        let inst = *draft.latest.insert(draft.builder.close_inst(result_count));
        if let Some(&clobbers) = unsafe { clobbers.as_ref() } {
            draft.builder.clobber(inst, clobbers.into());
        }
        Ok(inst.index() as u32)
    };
    unsafe { change(builder, "rabench_add_inst", add) }.unwrap_or(RABENCH_NONE)
}

/// Ends the block with one successor, and gives a value to each of that block's phis. The jump is
/// an instruction, whether or not the program has one there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_add_jump(
    builder: *mut rabench_builder,
    target: u32,
    phi_sources: *const u32,
    phi_count: usize,
) -> u32 {
    let add = |draft: &mut Draft| {
        draft.enter_body()?;
        let sources = unsafe { pointer::array(phi_sources, phi_count, "phi_sources") }?;
        sources.iter().try_for_each(|&source| draft.value(source).map(drop))?;
        let sources = sources.iter().map(|&source| Value::new(source as usize));
        let jump = draft.builder.jump(Block::new(target as usize), sources);
        Ok(draft.ended(jump))
    };
    unsafe { change(builder, "rabench_add_jump", add) }.unwrap_or(RABENCH_NONE)
}

/// Ends the block with an instruction that reads `sources`, and has several successors or none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_add_branch(
    builder: *mut rabench_builder,
    sources: *const rabench_operand,
    source_count: usize,
    successors: *const u32,
    successor_count: usize,
) -> u32 {
    let add = |draft: &mut Draft| {
        unsafe { draft.read(sources, source_count) }?;
        let successors = unsafe { pointer::array(successors, successor_count, "successors") }?;
        let successors: Vec<_> = successors.iter().map(|&it| Block::new(it as usize)).collect();
        let branch = draft.builder.branch(&[], &successors);
        Ok(draft.ended(branch))
    };
    unsafe { change(builder, "rabench_add_branch", add) }.unwrap_or(RABENCH_NONE)
}

/// Validates the problem. It frees the builder, whether or not it succeeds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_builder_finish(
    builder: *mut rabench_builder,
    problem: *mut *mut rabench_problem,
) -> *mut rabench_error {
    report(|| {
        let builder = unsafe { pointer::take(builder) };
        let output = unsafe { pointer::output(problem, "problem") }?;
        let draft = builder.ok_or_else(|| misuse("`builder` is NULL"))?.draft?;
        require!(draft.place == Place::BetweenBlocks, "the last block has no jump or branch");
        let problem = draft.builder.finish();
        problem.validate().map_err(|error| rabench_error::new(RABENCH_INVALID_PROBLEM, error))?;
        *output = pointer::give(rabench_problem::new(problem));
        Ok(())
    })
}

/// Frees a builder that is not to be finished.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_builder_free(builder: *mut rabench_builder) {
    drop(unsafe { pointer::take(builder) });
}
