//! States a program's register allocation as a Problem, from the thread's view.
//!
//! The input has virtual registers that are written many times, in parts and under a mask. The
//! output is in SSA form, with a word for each whole register. A write that must spare a part of
//! its register, or the lanes that are off, reads the old word and is tied to it.
//!
//! The thread runs both arms of a branch in turn, so branches are posed as straight code. A value
//! that waits for the other arm is then simply live, and a copy of a whole register with the mask
//! off is right anywhere. [`apply`](super::apply) sees to the jumps over arms that no lane takes.
//!
//! Only loops make blocks. No code can stand on the edge from a `while` back to its `do`, so the
//! `while` is posed at the head of its loop, after the phis, and their copies come before it:
//!
//! ```text
//! ... do ──► head: phis ──► body ... ──┐
//!             ▲   └───────► what follows the `while`
//!             └────────────────────────┘
//! ```

mod liveness;
mod operands;
mod variables;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use rabench_allocators::{self as contract, Block, Component, EditCosts, IdentityKind, OperandId};
use rabench_allocators::{Problem, ProblemBuilder, Reg, RegSet, Value, Word};
use rabench_backend::{Error, Labels, Pass, Settings};
use smallvec::SmallVec;

use self::liveness::{Access, Liveness};
use self::variables::Variables;
use super::file::RegisterFile;
use crate::brw::{Inst, Op, Operand, Place, Program, REGISTER_BYTES, Type};
use crate::scoreboard::timed;

// These two change no instruction's operands or order, and only widen the allocator's choice. So they
// run under `--no-opt` too, and the driver's allocation is an answer to the same Problem.
pub(super) const FREE_MOVES: Pass = Pass::optional(
    "free-moves",
    "tgl, a part of `pose`: let the allocator remove whole-register moves",
)
.part_of(&Pass::POSE);

pub(super) const FREE_CONSTANTS: Pass = Pass::optional(
    "free-constants",
    "tgl, a part of `pose`: where registers are short, let the allocator load immediates",
)
.part_of(&Pass::POSE);

/// With fewer registers than this to spare, constants are the allocator's. With more, they stay
/// where Mesa's scheduler has hidden their latency.
const TIGHT: usize = 6;

/// The most that liveness may hold: the variables times the instructions of control flow.
const MAX_LIVENESS_BITS: usize = 1 << 31;

/// A Problem, with what its parts stand for.
pub(super) struct Posing {
    pub problem: Problem,
    pub file: RegisterFile,
    /// By instruction of the Problem.
    pub steps: Vec<Step>,
    /// By instruction of the program: the moves that are left to the allocator.
    pub freed: HashMap<usize, FreedMove>,
    /// The immediate of each constant.
    pub constants: HashMap<Word, Operand>,
    /// The first variable of each result, phi and preload.
    definitions: Vec<(Value, usize)>,
    variables: Variables,
}

pub(super) enum Step {
    /// The program's instruction at `index`, with where each of its operands is, the result first.
    Inst {
        index: usize,
        bindings: SmallVec<[Option<Binding>; 5]>,
    },
    /// No code. Its result fills a hole in a source of the next instruction.
    Filler(Binding),
    /// The head of a loop, which both its `do` and its `while` lead to.
    Head,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct FreedMove {
    /// The instruction of the Problem before which it stood.
    pub before: contract::Inst,
    /// What it loads, if that is an immediate.
    pub constant: Option<Word>,
}

/// A register, as so many past the first of an operand of the Problem.
#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub operand: OperandId,
    pub shift: usize,
}

pub(super) fn pose(program: &Program, budget: usize, settings: &Settings) -> Result<Posing, Error> {
    let insts: Vec<&Inst> = program.insts().collect();
    let variables = Variables::new(program);
    check_limits(&insts, &variables)?;
    let partners = liveness::partners(&insts);
    let liveness = Liveness::new(&insts, &partners, &variables);
    let payload = payload(&insts);
    // The header of spill messages is made from g0, which must not be that header itself.
    let taken = payload.iter().fold(RegSet::range(0..1), |all, it| all | RegSet::range(it.clone()));
    let file = RegisterFile::new(budget, taken);
    let mut poser = Poser {
        builder: ProblemBuilder::new(&file.tiers()),
        insts: &insts,
        variables: &variables,
        frees_moves: !settings.disables(&FREE_MOVES),
        frees_constants: !settings.disables(&FREE_CONSTANTS) && liveness.peak + TIGHT > budget,
        contents: vec![None; variables.count()],
        vectors: HashMap::new(),
        integers: HashMap::new(),
        loops: Vec::new(),
        operand_count: 0,
        steps: Vec::new(),
        freed: HashMap::new(),
        constants: HashMap::new(),
        definitions: Vec::new(),
    };
    poser.builder.core(settings.core(timed::CORE));
    poser.builder.threads(file.tiers().iter().map(|_| timed::threads(program.width)));
    poser.begin(&payload);
    poser.walk(&liveness, &partners);
    let Poser { builder, steps, freed, constants, definitions, .. } = poser;
    Ok(Posing { problem: builder.finish(), file, steps, freed, constants, definitions, variables })
}

fn check_limits(insts: &[&Inst], variables: &Variables) -> Result<(), Error> {
    let branches = insts.iter().filter(|inst| inst.op.is_control_flow()).count();
    let operands = insts.iter().filter(|inst| inst.op != Op::Undef).flat_map(|it| it.operands());
    let (registers, max) = (variables.count(), Problem::MAX_WIDE_WIDTH);
    Err(Error::Refused(match operands.map(|operand| operand.registers().len()).max() {
        Some(widest) if widest > max => {
            format!("an operand has {widest} registers; the most is {max}")
        }
        _ if branches * registers > MAX_LIVENESS_BITS => format!(
            "{branches} branches times {registers} registers is more than {MAX_LIVENESS_BITS}"
        ),
        _ => return Ok(()),
    }))
}

/// The payload that is used, in runs that no operand crosses unless it is too wide for a value.
fn payload(insts: &[&Inst]) -> Vec<Range<usize>> {
    let used = insts.iter().flat_map(|inst| inst.operands()).filter(|it| it.place == Place::Grf);
    let spans: BTreeSet<_> = used.map(|it| (it.registers().start, it.registers().end)).collect();
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (start, end) in spans {
        match runs.last_mut() {
            Some(run) if start < run.end => run.end = run.end.max(end),
            _ => runs.push(start..end),
        }
    }
    let cut = |run: Range<usize>| {
        let starts = run.clone().step_by(Problem::MAX_WIDTH);
        starts.map(move |start| start..run.end.min(start + Problem::MAX_WIDTH))
    };
    runs.into_iter().flat_map(cut).collect()
}

/// What consecutive registers hold. `None` is undefined.
type Contents = SmallVec<[Option<Component>; 4]>;

struct Poser<'a> {
    builder: ProblemBuilder,
    insts: &'a [&'a Inst],
    variables: &'a Variables,
    frees_moves: bool,
    frees_constants: bool,
    /// What each variable holds at this point.
    contents: Vec<Option<Component>>,
    /// The identities of the current block.
    vectors: HashMap<Contents, Value>,
    integers: HashMap<u64, Value>,
    /// For each open loop: its head, and each variable that has a phi there.
    loops: Vec<(Block, Vec<(usize, Value)>)>,
    operand_count: usize,
    steps: Vec<Step>,
    freed: HashMap<usize, FreedMove>,
    constants: HashMap<Word, Operand>,
    definitions: Vec<(Value, usize)>,
}

impl Poser<'_> {
    fn begin(&mut self, payload: &[Range<usize>]) {
        let mut costs = EditCosts::default();
        // Each message is preceded by the move of its offset into the header.
        (costs.spill, costs.fill) = (2, 2);
        self.builder.edit_costs(costs);
        self.builder.banks(crate::finish::banks());
        self.builder.allow_wide_values();
        for run in payload {
            let value = self.builder.preload(Reg(run.start as u8), run.len());
            self.define(run.clone(), value);
        }
        self.builder.block(0);
    }

    fn walk(&mut self, liveness: &Liveness, partners: &[usize]) {
        // The block that each `do` and `while` starts: the loop's head, or what follows the loop.
        let (mut blocks, mut next) = (BTreeMap::new(), 1);
        for (index, inst) in self.insts.iter().enumerate() {
            if matches!(inst.op, Op::Do | Op::While) {
                blocks.insert(index, Block::new(next));
                next += if inst.op == Op::Do { 2 } else { 1 };
            }
        }
        for (index, (inst, &access)) in self.insts.iter().zip(&liveness.accesses).enumerate() {
            match inst.op {
                Op::Do => {
                    let end = partners[index];
                    let written =
                        self.insts[index..end].iter().flat_map(|it| self.variables.of(&it.dst));
                    let carried = written.filter(|&it| liveness.carried[&index].contains(it));
                    self.enter_loop(index, carried.collect(), blocks[&index], blocks[&end]);
                }
                Op::While => self.leave_loop(partners[index], index),
                // It is part of its `do`.
                Op::Flow if index > 0 && self.insts[index - 1].op == Op::Do => {}
                Op::Undef => {
                    let positions = self.variables.of(&inst.dst).enumerate();
                    let replaced =
                        positions.filter(|(position, _)| access.kept >> position & 1 == 0);
                    replaced.for_each(|(_, variable)| self.contents[variable] = None);
                }
                _ if self.free_move(index, access) => {}
                _ => self.instruction(index, access),
            }
        }
        self.builder.branch(&[], &[]);
        self.steps.push(Step::End);
    }

    fn enter_loop(&mut self, index: usize, carried: BTreeSet<usize>, head: Block, exit: Block) {
        self.jump(index, head, carried.iter().copied());
        let depth = self.loops.len() as u32 + 1;
        self.builder.block(depth);
        let phis: Vec<_> = carried.into_iter().map(|it| (it, self.builder.phi())).collect();
        phis.iter().for_each(|&(variable, phi)| self.define(variable..variable + 1, phi));
        self.builder.branch(&[], &[Block::new(head.index() + 1), exit]);
        self.steps.push(Step::Head);
        self.loops.push((head, phis));
        self.builder.block(depth);
    }

    fn leave_loop(&mut self, start: usize, end: usize) {
        let (head, phis) = self.loops.pop().expect("control flow is well nested");
        self.jump(end, head, phis.iter().map(|&(variable, _)| variable));
        self.builder.block(self.loops.len() as u32);
        // What else the loop wrote is dead here, but a partial write may still ask what it holds.
        let written = self.insts[start..end].iter().flat_map(|it| self.variables.of(&it.dst));
        written.for_each(|it| self.contents[it] = None);
        for (variable, value) in phis {
            self.contents[variable] = Some(Component { value, index: 0 });
        }
    }

    fn jump(&mut self, index: usize, head: Block, carried: impl Iterator<Item = usize>) {
        let sources: Vec<_> = carried.map(|it| self.vector(self.held(it..it + 1))).collect();
        self.builder.jump(head, sources);
        self.steps.push(Step::Inst { index, bindings: SmallVec::new() });
        self.vectors.clear();
    }

    /// Poses an instruction as a mere renaming, if it is a move that replaces whole registers. The lanes
    /// that are off then get the source's bytes too, which does no harm: none needs the old ones.
    fn free_move(&mut self, index: usize, access: Access) -> bool {
        let inst = self.insts[index];
        let (dst, variables) = (&inst.dst, self.variables.of(&inst.dst));
        let is_plain = inst.is_raw_move() && inst.predicate.is_none() && inst.condition.is_none();
        if !is_plain || variables.is_empty() || self.kept(inst, access).iter().any(Option::is_some)
        {
            return false;
        }
        // The second arm would overwrite the source. It would need a copy, and could not be skipped.
        let src = &inst.srcs[0];
        if access.is_merged && !(matches!(src.place, Place::Virtual(_)) && access.dying & 1 == 1) {
            return false;
        }
        let is_aligned = |it: &Operand| usize::from(it.offset).is_multiple_of(REGISTER_BYTES);
        let is_packed = |it: &Operand| {
            is_aligned(it) && (0..inst.lanes.into()).all(|lane| it.region.element(lane) == lane)
        };
        let mut constant = None;
        let moved: Contents = match src.place {
            Place::Immediate(bits)
                if self.frees_constants && src.ty.bytes() == 4 && dst.offset % 4 == 0 =>
            {
                let value = self.constant(bits, src.ty);
                constant = Some(self.builder.words(value)[0]);
                variables.clone().map(|_| Some(Component { value, index: 0 })).collect()
            }
            _ if self.frees_moves && src.is_register() && is_packed(src) && is_packed(dst) => {
                self.held(self.variables.of(src))
            }
            _ => return false,
        };
        self.contents[variables].copy_from_slice(&moved);
        self.freed
            .insert(index, FreedMove { before: contract::Inst::new(self.steps.len()), constant });
        true
    }

    fn constant(&mut self, bits: u64, ty: Type) -> Value {
        // A listing rounds floats, so two that look alike need not be.
        let is_exact = ty.is_integer() || bits == 0;
        if let Some(&known) = self.integers.get(&bits).filter(|_| is_exact) {
            return known;
        }
        let value = self.builder.constant();
        self.integers.extend(is_exact.then_some((bits, value)));
        let immediate = Operand::new(Place::Immediate(bits), if is_exact { Type::UD } else { ty });
        self.constants.insert(self.builder.words(value)[0], immediate);
        value
    }

    fn held(&self, variables: Range<usize>) -> Contents {
        self.contents[variables].into()
    }

    /// What the registers of the result hold that must outlast `inst`.
    fn kept(&self, inst: &Inst, access: Access) -> Contents {
        let held = self.contents[self.variables.of(&inst.dst)].iter().enumerate();
        held.map(|(position, held)| held.filter(|_| access.kept >> position & 1 == 1)).collect()
    }

    fn define(&mut self, variables: Range<usize>, value: Value) {
        self.definitions.push((value, variables.start));
        for (held, index) in self.contents[variables].iter_mut().zip(0..) {
            *held = Some(Component { value, index });
        }
    }

    /// The value that has these components.
    fn vector(&mut self, contents: Contents) -> Value {
        let follows = |first: Component| {
            let run = (first.index..).map(|index| Some(Component { index, ..first }));
            contents.iter().copied().eq(run.take(contents.len()))
        };
        let kind = match contents[0].filter(|&first| follows(first)) {
            Some(first) if self.builder.words(first.value).len() == contents.len() => {
                return first.value;
            }
            Some(_) => IdentityKind::Split,
            None => IdentityKind::Collect,
        };
        *self.vectors.entry(contents).or_insert_with_key(|contents| {
            match contents.iter().all(Option::is_none) {
                true => self.builder.undefined(contents.len()),
                false => self.builder.identity(kind, contents.iter().copied()),
            }
        })
    }

    fn push(
        &mut self,
        sources: &[contract::Operand],
        results: &[contract::Operand],
        step: Step,
    ) -> contract::Inst {
        let posed = self.builder.inst(sources, results);
        if let Step::Inst { index, .. } = step {
            self.builder.timing(posed, crate::finish::timing(self.insts[index]));
            self.builder.describe(posed, crate::finish::kind(self.insts[index]), false);
        }
        self.operand_count += sources.len() + results.len();
        self.steps.push(step);
        posed
    }
}

impl Posing {
    /// Calls the second value that `v7` takes `v7'2`.
    pub fn labels(&self, program: &Program) -> Labels {
        let mut counts = HashMap::new();
        let names = self.definitions.iter().map(|&(value, variable)| {
            let name = self.variables.name(variable);
            match *counts.entry(variable).and_modify(|count| *count += 1).or_insert(1) {
                1 => (value, name),
                count => (value, format!("{name}'{count}")),
            }
        });
        let mut names: HashMap<Value, String> = names.collect();
        let mut labels = Labels::new(&self.problem, |value| {
            let constant = self.constants.get(&self.problem.words(value)[0]);
            let name = names.remove(&value).or_else(|| constant.map(Operand::to_string));
            name.unwrap_or_else(|| "undefined".to_owned())
        });
        let insts: Vec<_> = program.insts().collect();
        for step in &self.steps {
            labels.push_inst(match step {
                Step::Inst { index, .. } => program.show(insts[*index]).to_string(),
                Step::Filler(_) => "(a hole in the next payload)".to_owned(),
                Step::Head => "(the head of the loop)".to_owned(),
                Step::End => "(the end)".to_owned(),
            });
        }
        labels.with_registers(|number, _| format!("g{}", number.index()))
    }
}
