//! The exact type of each function and constant. The compiler checks this file.
//!
//! A call alone would not notice a `usize` that became a `u32`, or a result that borrows more.

use std::fmt::Display;
use std::ops::Range;
use std::str::FromStr;

use rabench_allocators::analysis::{Liveness, NextUses, Residency, Spiller};
use rabench_allocators::edits::{Location, ParallelCopy, Rewriter, Source};
use rabench_allocators::{
    Allocation, Allocator, Block, CheckError, Component, Edit, Entry, Error, Factory, Identity,
    IdentityKind, Ids, Inst, InvalidProblem, Mender, Obstacle, Operand, OperandId, OptionInfo,
    Options, Origin, Problem, ProblemBuilder, Reg, RegSet, Registry, Slot, SpecError, Tier, Value,
    Word, check, first_tier_that_fits, random,
};

type Answer = Result<Allocation, Error>;

const _: [usize; 4] = [Edit::MAX_WORDS, Problem::MAX_WIDTH, Reg::LIMIT, Slot::LIMIT];
const _: (u32, RegSet, Word) = (NextUses::LOOP_EXIT, RegSet::EMPTY, Word::UNDEFINED);

const _: fn(&Problem, &Allocation) -> Result<(), CheckError> = check;
const _: [fn(u64) -> Problem; 2] = [random::solvable, random::unsolvable];
const _: fn(usize, Vec<Reg>, Vec<(Inst, Edit)>) -> Allocation = Allocation::new;

const _: (fn(usize) -> Block, fn(Block) -> usize) = (Block::new, Block::index);
const _: (fn(usize) -> Inst, fn(Inst) -> usize) = (Inst::new, Inst::index);
const _: (fn(usize) -> OperandId, fn(OperandId) -> usize) = (OperandId::new, OperandId::index);
const _: (fn(usize) -> Value, fn(Value) -> usize) = (Value::new, Value::index);
const _: (fn(usize) -> Word, fn(Word) -> usize) = (Word::new, Word::index);
const _: fn(Word) -> bool = Word::is_defined;
const _: (fn(Reg, usize) -> Reg, fn(Reg) -> usize) = (Reg::plus, Reg::index);
const _: (fn(Slot, usize) -> Slot, fn(Slot) -> usize) = (Slot::plus, Slot::index);

const _: fn(Range<usize>) -> RegSet = RegSet::range;
const _: fn(Reg, usize) -> RegSet = RegSet::span;
const _: fn(&RegSet, Reg) -> bool = RegSet::contains;
const _: [fn(&mut RegSet, Reg); 2] = [RegSet::insert, RegSet::remove];
const _: fn(&RegSet) -> usize = RegSet::len;
const _: fn(&RegSet) -> bool = RegSet::is_empty;
const _: [fn(&RegSet) -> Option<Reg>; 2] = [RegSet::first, RegSet::last];
const _: fn(&RegSet, usize, usize) -> RegSet = RegSet::bases;
const _: [fn(RegSet, usize) -> RegSet; 2] = [|set, count| set << count, |set, count| set >> count];

const _: fn(Value) -> Operand = Operand::new;
const _: fn(Operand, Reg) -> Operand = Operand::fixed_at;
const _: [fn(Operand, u8) -> Operand; 2] = [Operand::aligned_to, Operand::tied_to];

const _: fn(&Problem) -> Result<(), InvalidProblem> = Problem::validate;
const _: fn(&Problem) -> &[Tier] = Problem::tiers;
const _: fn(&Problem) -> usize = Problem::word_count;
const _: fn(&Problem) -> usize = Problem::inst_count;
const _: fn(&Problem) -> usize = Problem::operand_count;
const _: fn(&Problem, Word) -> Origin = Problem::origin;
const _: fn(&Problem) -> Ids<Value> = Problem::values;
const _: fn(&Problem, Value) -> &[Word] = Problem::words;
const _: fn(&Problem, Value) -> usize = Problem::width;
const _: fn(&Problem) -> &[(Value, Reg)] = Problem::preloads;
const _: fn(&Problem) -> Ids<Block> = Problem::blocks;
const _: fn(&Problem, Block) -> u32 = Problem::loop_depth;
const _: fn(&Problem, Block) -> u64 = Problem::weight;
const _: [fn(&Problem, Block) -> &[Block]; 2] = [Problem::successors, Problem::predecessors];
const _: [fn(&Problem, Block) -> &[Value]; 2] = [Problem::phis, Problem::phi_sources];
const _: fn(&Problem, Block) -> Ids<Inst> = Problem::insts;
const _: [fn(&Problem, Block) -> Inst; 2] = [Problem::first_inst, Problem::terminator];
const _: fn(&Problem, Inst) -> Block = Problem::block_of;
const _: fn(&Problem, OperandId) -> Operand = Problem::operand;
const _: fn(&Problem, OperandId) -> &[Word] = Problem::operand_words;
const _: [fn(&Problem, Inst) -> Ids<OperandId>; 2] = [Problem::sources, Problem::results];
const _: fn(&Problem, Inst) -> bool = Problem::is_plain;
const _: fn(&Problem, Inst) -> Option<&RegSet> = Problem::clobbers;

const _: fn(&[Tier]) -> ProblemBuilder = ProblemBuilder::new;
const _: fn(Problem, &[Tier]) -> ProblemBuilder = ProblemBuilder::recycling;
const _: fn(&ProblemBuilder, Value) -> &[Word] = ProblemBuilder::words;
const _: fn(&mut ProblemBuilder, Reg, usize) -> Value = ProblemBuilder::preload;
const _: fn(&mut ProblemBuilder) -> Value = ProblemBuilder::constant;
const _: fn(&mut ProblemBuilder, usize) -> Value = ProblemBuilder::undefined;
const _: fn(&mut ProblemBuilder, u32) -> Block = ProblemBuilder::block;
const _: fn(&mut ProblemBuilder) -> Value = ProblemBuilder::phi;
const _: fn(&mut ProblemBuilder, usize) -> Value = ProblemBuilder::result;
const _: fn(&mut ProblemBuilder, &[Operand], &[Operand]) -> Inst = ProblemBuilder::inst;
const _: fn(&mut ProblemBuilder, Operand) = ProblemBuilder::operand;
const _: fn(&mut ProblemBuilder, usize) -> Inst = ProblemBuilder::close_inst;
const _: fn(&mut ProblemBuilder, [Option<Value>; 3]) -> Value = ProblemBuilder::arithmetic;
const _: fn(&mut ProblemBuilder, Inst, RegSet) = ProblemBuilder::clobber;
const _: fn(&mut ProblemBuilder, &[Operand], &[Block]) -> Inst = ProblemBuilder::branch;
const _: fn(ProblemBuilder) -> Problem = ProblemBuilder::finish;

const _: fn(&Problem) -> Liveness = Liveness::new;
const _: fn(&mut Liveness, &Problem) = Liveness::compute;
const _: fn(&Liveness, &Problem, Word) -> bool = Liveness::is_live;
const _: fn(&Liveness, Block) -> &[Word] = Liveness::live_in;
const _: fn(&Liveness, Block, Word) -> Word = Liveness::across;
const _: fn(&Liveness, OperandId) -> u16 = Liveness::ending;
const _: fn(&Liveness, Inst) -> usize = Liveness::pressure;
const _: fn(&Liveness) -> usize = Liveness::peak_pressure;
const _: fn(&Liveness, &Problem, &Tier) -> Option<Obstacle> = Liveness::rules_out;
const _: fn(&Liveness) -> Residency<'_> = Liveness::residency;
const _: fn(&Problem, &Liveness) -> NextUses = NextUses::new;
const _: fn(&mut NextUses, &Problem, &Liveness) = NextUses::compute;
const _: fn(&NextUses, &Liveness, Block, Word) -> u32 = NextUses::at_entry;
const _: fn(&Residency<'static>, Block) -> &'static [Word] = Residency::at_entry;
const _: fn(&Residency<'static>, Block, Word) -> bool = Residency::enters;
const _: fn(&Residency<'static>, OperandId) -> u16 = Residency::released;
const _: for<'a> fn(&'a mut Spiller, &Problem, &'a Liveness, RegSet) -> Residency<'a> =
    Spiller::plan;

const _: fn(&mut ParallelCopy, RegSet) = ParallelCopy::keep;
const _: fn(&mut Rewriter, &Problem) = Rewriter::start;
const _: fn(&mut Rewriter) = Rewriter::continue_into_block;
const _: fn(&mut Rewriter, Inst, Edit) = Rewriter::edit;
const _: fn(&mut Rewriter, &Problem, Inst, Word, Reg) = Rewriter::load;
const _: fn(&mut Rewriter, &Problem, &Liveness, &Tier, Vec<Reg>) -> Answer = Rewriter::finish;
const _: fn(&mut Mender, &Problem, &Liveness, Residency<'_>, &Tier, &[Option<Reg>]) -> Answer =
    Mender::mend;

const _: fn() -> Registry = Registry::builtin;
const _: fn(Registry, Entry) -> Registry = Registry::with;
const _: fn(&Registry) -> &[Entry] = Registry::entries;
const _: fn(&Registry, &str) -> Vec<String> = Registry::split_specs;
const _: fn(&Registry, &str) -> Result<Factory, SpecError> = Registry::resolve;
const _: fn(Entry, &'static str, &'static str, &'static str) -> Entry = Entry::option;
const _: fn(Entry, &'static str) -> Entry = Entry::trailing;
const _: fn(Entry) -> Entry = Entry::only_on_request;
const _: fn(&Entry) -> bool = Entry::is_default;
const _: [fn(&Entry) -> &'static str; 2] = [Entry::name, Entry::summary];
const _: fn(&Entry) -> &[OptionInfo] = Entry::options;
const _: fn(&Factory) -> &str = Factory::spec;
const _: fn(&Factory) -> Result<Box<dyn Allocator>, SpecError> = Factory::instantiate;
const _: fn(&Options, &str) -> Result<bool, SpecError> = Options::switch;

// A generic function is called with no more than its bounds promise, so that none can be added.

fn _pose(
    builder: &mut ProblemBuilder,
    (kind, components): (IdentityKind, impl IntoIterator<Item = Option<Component>>),
    (target, values): (Block, impl IntoIterator<Item = Value>),
) -> (Value, Inst) {
    (builder.identity(kind, components), builder.jump(target, values))
}

fn _search(problem: &Problem, allocate: impl FnMut(&Tier) -> Answer) -> Answer {
    first_tier_that_fits(problem, allocate)
}

fn _copy(
    copies: &mut ParallelCopy,
    (from, to): (impl Into<Source>, impl Into<Location>),
    (usable, spare, emit): (RegSet, Slot, impl FnMut(Edit)),
) -> [(); 2] {
    [copies.add(from, to), copies.sequence(usable, spare, emit)]
}

fn _rewrite<I: IntoIterator<Item = (Word, Reg)>>(
    rewriter: &mut Rewriter,
    [a, b]: [I; 2],
) -> [(); 2] {
    [rewriter.enter_block(a), rewriter.leave_block(b)]
}

fn _register<A: Allocator + 'static>(
    (name, summary): (&'static str, &'static str),
    build: impl Fn(&Options) -> Result<A, SpecError> + Send + Sync + 'static,
) -> Entry {
    Entry::new(name, summary, build)
}

fn _configure<C: Copy, V: FromStr<Err: Display>>(
    options: &Options,
    name: &str,
    (choices, cause): (&[(&str, C)], impl Display),
) -> (Result<C, SpecError>, Result<V, SpecError>, SpecError) {
    (options.choice(name, choices), options.value(name), options.reject(name, cause))
}

// An opaque iterator keeps its traits, and borrows no more than it did.

fn _members(set: &RegSet) -> impl Iterator<Item = Reg> + Clone + Send + Sync + use<> {
    set.iter()
}

fn _identities(problem: &Problem) -> impl ExactSizeIterator<Item = Identity<'_>> + Clone + Send {
    problem.identities()
}

fn _live_out<'a>(of: &'a Liveness, problem: &'a Problem) -> impl Iterator<Item = Word> + Send + 'a {
    of.live_out(problem, Block::new(0))
}

fn _at_exit<'a>(
    uses: &'a NextUses,
    problem: &'a Problem,
    liveness: &'a Liveness,
) -> impl Iterator<Item = (Word, u32)> + Send + 'a {
    uses.at_exit(problem, liveness, Block::new(0))
}

fn _stored_at_once<'a>(residency: &Residency<'a>) -> impl Iterator<Item = Word> + Send + use<'a> {
    residency.stored_at_once(Block::new(0))
}

fn _exit_of(rewriter: &Rewriter) -> impl Iterator<Item = (Word, Reg)> + Clone + Send {
    rewriter.exit_of(Block::new(0))
}

fn _defaults(registry: &Registry) -> impl Iterator<Item = &Entry> + Send {
    registry.defaults()
}
