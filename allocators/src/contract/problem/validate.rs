//! Checks the invariants that [`Problem`]'s documentation states.

use crate::analysis::Dominators;
use crate::{
    Block, Features, Identity, IdentityKind, Inst, Operand, OperandId, Origin, Problem, Reg,
    RegSet, Size, Value,
};

/// A broken invariant of a [`Problem`], with the place that breaks it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid problem: {0}")]
pub struct InvalidProblem(pub(super) String);

type Validity = Result<(), InvalidProblem>;

macro_rules! ensure {
    ($holds:expr, $($cause:tt)+) => {
        if !$holds {
            return Err(InvalidProblem(format!($($cause)+)));
        }
    };
}
pub(super) use ensure;

impl Problem {
    /// Checks everything that allocators and the checker rely on. A valid problem can still have
    /// no solution.
    pub fn validate(&self) -> Result<(), InvalidProblem> {
        ensure!(!self.tiers.is_empty(), "there is no tier");
        self.validate_layout()?;
        self.blocks().try_for_each(|block| self.validate_edges(block))?;
        self.validate_values()?;
        let scopes = Scopes::new(self)?;
        self.identities().try_for_each(|identity| scopes.validate_identity(identity))?;
        self.blocks().try_for_each(|block| scopes.validate_block(block))?;
        self.validate_inputs()?;
        self.validate_advice()
    }

    fn validate_inputs(&self) -> Validity {
        if self.features.contains(Features::INPUTS) {
            let first = Inst(0);
            let only_writes = self.sources(first).len() == 0 && self.clobbers(first).is_none();
            ensure!(
                only_writes && self.terminator(Block(0)) != first,
                "{first} stands for the inputs, so it can only have results"
            );
            ensure!(self.preloads.is_empty(), "there are both inputs and preloads");
        }
        Ok(())
    }

    fn validate_advice(&self) -> Validity {
        let (advice, insts) = (&self.advice, self.inst_count());
        for (given, things, count, parts) in [
            (advice.threads.len(), "thread counts", self.tiers.len(), "tiers"),
            (advice.timings.len(), "timings", insts, "instructions"),
            (advice.kinds.len(), "kinds", insts, "instructions"),
            (advice.repeatable.len(), "marks of what is repeatable", insts, "instructions"),
            (advice.banked_sources.len(), "sets of banked sources", insts, "instructions"),
            (advice.weights.len(), "weights", self.blocks.len(), "blocks"),
        ] {
            ensure!([0, count].contains(&given), "{given} {things} are given for {count} {parts}");
        }
        for (block, weight) in self.blocks().zip(&advice.weights) {
            let max = Problem::MAX_WEIGHT;
            ensure!((1..=max).contains(weight), "{block} has the weight {weight}, not 1 to {max}");
        }
        for inst in (0..insts).map(Inst::new).filter(|&inst| self.is_repeatable(inst)) {
            let is_free = |id| {
                let operand = self.operand(id);
                operand == Operand::new(operand.value).aligned_to(operand.align)
                    && self.value_size(operand.value) == Size::Whole
            };
            let is_input = inst == Inst(0) && self.features.contains(Features::INPUTS);
            ensure!(
                self.results(inst).len() == 1 && self.clobbers(inst).is_none() && !is_input,
                "{inst} is repeatable, so it must compute one result and clobber nothing"
            );
            ensure!(
                self.sources(inst).chain(self.results(inst)).all(is_free),
                "{inst} is repeatable, so its operands must be whole, and constrained only by alignment"
            );
        }
        let mut banked = RegSet::EMPTY;
        for &bank in self.banks() {
            ensure!((bank & banked).is_empty(), "two banks share {:?}", bank & banked);
            banked |= bank;
        }
        for (inst, bits) in (0..).map(Inst).zip(&advice.banked_sources) {
            let is_whole = |&id: &_| self.value_size(self.operand(id).value) == Size::Whole;
            ensure!(
                self.banked_sources(inst).filter(is_whole).count() == bits.count_ones() as usize,
                "a banked source of {inst} is missing, or is not whole"
            );
        }
        for wish in self.wishes() {
            let max = Problem::MAX_WIDTH;
            ensure!(
                (2..=max).contains(&wish.len()),
                "a wish has {} words, not 2 to {max}",
                wish.len()
            );
            for &word in wish {
                let is_result = matches!(self.origins.get(word.index()), Some(Origin::Result(_)));
                ensure!(is_result, "a wish names {word}, which is no result");
                ensure!(
                    self.word_size(word) == self.word_size(wish[0]),
                    "the wish for {word} mixes sizes"
                );
            }
        }
        Ok(())
    }

    /// The blocks share out the instructions, and name only blocks that exist.
    fn validate_layout(&self) -> Validity {
        ensure!(!self.blocks.is_empty(), "there is no block");
        let mut next = 0;
        for (block, data) in self.blocks().zip(&self.blocks) {
            ensure!(data.insts.start == next, "{} is in no block", Inst(next));
            ensure!(data.insts.end > next, "{block} has no terminator");
            next = data.insts.end;
            for target in self.successors(block) {
                let exists = target.index() < self.blocks.len();
                ensure!(exists, "{block} leads to {target}, which does not exist");
            }
        }
        ensure!(next as usize == self.inst_count(), "{} is in no block", Inst(next));
        Ok(())
    }

    fn validate_edges(&self, block: Block) -> Validity {
        let (predecessors, successors) = (self.predecessors(block), self.successors(block));
        if block.index() == 0 {
            ensure!(predecessors.is_empty(), "{} leads to the entry", predecessors[0]);
        } else {
            let is_reached = predecessors.first().is_some_and(|&first| first < block);
            ensure!(is_reached, "{block} has no earlier predecessor");
        }
        let may_have_phis = predecessors.len() > 1;
        ensure!(may_have_phis || self.phis(block).is_empty(), "{block} has phis but is no join");

        let terminator = self.terminator(block);
        ensure!(self.clobbers(terminator).is_none(), "{block}'s terminator has clobbers");
        if let &[target] = successors {
            ensure!(self.sources(terminator).len() == 0, "{block}'s jump has sources");
            let (given, phis) = (self.phi_sources(block).len(), self.phis(target).len());
            ensure!(given == phis, "{block} gives {given} sources to the {phis} phis of {target}");
        } else {
            for &target in successors {
                let is_critical = self.predecessors(target).len() > 1;
                ensure!(!is_critical, "the edge from {block} to {target} is critical");
            }
        }
        Ok(())
    }

    fn validate_values(&self) -> Validity {
        for value in self.values() {
            validate_width(value, self.width(value), self.features)?;
        }
        if self.features.contains(Features::HALVES) {
            let (reach, max) = (self.half_reach(), Reg::LIMIT / 2);
            ensure!((1..=max).contains(&reach), "halves reach {reach} registers, not 1 to {max}");
            for value in self.values() {
                let mut words = self.words(value).iter().filter(|word| word.is_defined());
                ensure!(
                    words.all(|&word| self.word_size(word) == self.value_size(value)),
                    "{value} mixes halves and whole words"
                );
            }
        }
        let mut taken = RegSet::EMPTY;
        for &(value, base) in self.preloads() {
            ensure!(
                self.value_size(value) == Size::Whole,
                "{value} is a half, so it cannot be preloaded"
            );
            validate_span(value, base, self.width(value))?;
            let span = RegSet::span(base, self.width(value));
            ensure!((span & taken).is_empty(), "{value} is preloaded over another value");
            taken |= span;
        }
        Ok(())
    }
}

pub(super) fn validate_width(value: Value, width: usize, features: Features) -> Validity {
    let is_wide = features.contains(Features::WIDE_VALUES);
    let max = if is_wide { Problem::MAX_WIDE_WIDTH } else { Problem::MAX_WIDTH };
    ensure!((1..=max).contains(&width), "{value} has {width} words, not 1 to {max}");
    Ok(())
}

pub(super) fn validate_span(value: Value, base: Reg, width: usize) -> Validity {
    let fits = base.index() + width <= Reg::LIMIT;
    ensure!(fits, "{value} at {base} runs past the last register");
    Ok(())
}

/// Where each value can be used.
struct Scopes<'a> {
    problem: &'a Problem,
    dominators: Dominators,
    /// The first instruction that can read each value.
    first_reader: Vec<(Block, Inst)>,
}

impl<'a> Scopes<'a> {
    /// Also checks that every result is written exactly once, by the instruction it was made for.
    fn new(problem: &'a Problem) -> Result<Self, InvalidProblem> {
        let at = |inst| (problem.block_of(inst), inst);
        let mut first_reader = vec![None; problem.values.len()];
        for Identity { result, before, .. } in problem.identities() {
            ensure!(before.index() < problem.inst_count(), "{result} is made after the last block");
            first_reader[result.index()] = Some(at(before));
        }
        let origin = |value| {
            let word = problem.words(value)[0];
            word.is_defined().then(|| problem.origin(word))
        };
        for inst in (0..problem.inst_count()).map(Inst::new) {
            for value in problem.results(inst).map(|id| problem.operand(id).value) {
                let is_new = first_reader.get(value.index()) == Some(&None)
                    && origin(value) == Some(Origin::Result(inst));
                ensure!(is_new, "{inst} writes {value}, which is not a new result of its own");
                first_reader[value.index()] = Some(at(Inst(inst.0 + 1)));
            }
        }
        let first_reader =
            problem.values().zip(first_reader).map(|(value, known)| match (known, origin(value)) {
                (Some(known), _) => Ok(known),
                (None, Some(Origin::Phi(block))) => Ok((block, problem.first_inst(block))),
                (None, Some(Origin::Result(inst))) => {
                    Err(InvalidProblem(format!("{inst} does not write its result {value}")))
                }
                (None, _) => Ok((Block(0), Inst(0))),
            });
        let first_reader = first_reader.collect::<Result<_, _>>()?;
        Ok(Self { problem, dominators: Dominators::of(problem), first_reader })
    }

    fn validate_use(&self, value: Value, block: Block, inst: Inst) -> Validity {
        let exists = value.index() < self.first_reader.len();
        ensure!(exists, "{value} is used at {inst}, but does not exist");
        let (home, first) = self.first_reader[value.index()];
        let dominates = first <= inst && self.dominators.dominates(home.index(), block.index());
        ensure!(dominates, "{value} is used at {inst}, which its definition does not dominate");
        Ok(())
    }

    fn validate_identity(&self, identity: Identity) -> Validity {
        let Identity { kind, before, result, sources } = identity;
        let block = self.problem.block_of(before);
        let mut run = None;
        for (position, source) in sources.iter().enumerate() {
            let Some(source) = source else { continue };
            self.validate_use(source.value, block, before)?;
            let is_alike = self.problem.value_size(source.value) == self.problem.value_size(result);
            ensure!(is_alike, "{result} mixes halves and whole words");
            let start = (source.value, usize::from(source.index).checked_sub(position));
            let is_consecutive = start.1.is_some() && *run.get_or_insert(start) == start;
            let is_whole = start.1 == Some(0) && self.problem.width(source.value) == sources.len();
            match kind {
                IdentityKind::Collect => {}
                IdentityKind::Split => {
                    ensure!(is_consecutive, "the split {result} is not consecutive components")
                }
                IdentityKind::Move => {
                    ensure!(is_consecutive && is_whole, "the move {result} is not a whole value")
                }
            }
        }
        Ok(())
    }

    fn validate_block(&self, block: Block) -> Validity {
        let problem = self.problem;
        for inst in problem.insts(block) {
            for id in problem.sources(inst) {
                let source = problem.operand(id);
                self.validate_use(source.value, block, inst)?;
                ensure!(source.tied.is_none(), "{} is tied", problem.describe_operand(inst, id));
                ensure!(
                    !source.early_clobber,
                    "{} is an early clobber",
                    problem.describe_operand(inst, id)
                );
                self.validate_constraints(inst, id)?;
            }
            for id in problem.results(inst) {
                self.validate_constraints(inst, id)?;
                self.validate_tie(inst, id)?;
                ensure!(
                    !problem.operand(id).apart,
                    "{} is apart",
                    problem.describe_operand(inst, id)
                );
            }
        }
        let phis = problem.successors(block).first().map_or(&[][..], |&join| problem.phis(join));
        for (&source, &phi) in problem.phi_sources(block).iter().zip(phis) {
            ensure!(
                problem.value_size(source) == problem.value_size(phi),
                "{block} gives {source} to {phi}, whose size is another"
            );
            self.validate_use(source, block, problem.terminator(block))?;
            ensure!(problem.width(source) == 1, "{block} gives the vector {source} to a phi");
        }
        Ok(())
    }

    fn validate_constraints(&self, inst: Inst, id: OperandId) -> Validity {
        let Operand { value, fixed, align, class, .. } = self.problem.operand(id);
        let name = || self.problem.describe_operand(inst, id);
        let is_known = align.is_power_of_two() && usize::from(align) <= Problem::MAX_WIDTH;
        ensure!(is_known, "{} has alignment {align}, not 1, 2, 4, 8 or 16", name());
        let is_placed = fixed.is_some() || align > 1;
        ensure!(
            !is_placed || self.problem.value_size(value) == Size::Whole,
            "{} is a half, so it cannot be fixed or aligned",
            name()
        );
        let exists = class.is_none_or(|class| class.index() < self.problem.classes.len());
        ensure!(exists, "{} is in a class that does not exist", name());
        let Some(reg) = fixed else { return Ok(()) };
        ensure!(class.is_none(), "{} is both fixed and in a class", name());
        ensure!(reg.0.is_multiple_of(align), "{} is fixed to the misaligned {reg}", name());
        validate_span(value, reg, self.problem.width(value))
    }

    fn validate_tie(&self, inst: Inst, id: OperandId) -> Validity {
        let (problem, result) = (self.problem, self.problem.operand(id));
        let Some(tied) = result.tied else { return Ok(()) };
        let name = || problem.describe_operand(inst, id);
        let source = problem.sources(inst).nth(tied.into()).map(|id| problem.operand(id));
        ensure!(source.is_some(), "{} is tied to source {tied}, which does not exist", name());
        let is_alike = source
            .is_some_and(|it| problem.value_size(it.value) == problem.value_size(result.value));
        ensure!(is_alike, "{} is tied to a source of another size", name());
        let fixed = source.and_then(|source| source.fixed).zip(result.fixed);
        ensure!(fixed.is_none_or(|(a, b)| a == b), "{} is tied, but fixed elsewhere", name());
        let rivals = problem.results(inst).filter(|&id| problem.operand(id).tied == result.tied);
        ensure!(rivals.count() == 1, "two results of {inst} are tied to source {tied}");
        Ok(())
    }
}
