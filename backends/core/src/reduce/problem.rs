//! The edits that shrink a bare Problem.
//!
//! The problem is posed again with some parts left out. What a missing part defined is undefined.
//! No omission adds a demand, and the last tier stays, so a solvable problem stays solvable.

use std::collections::BTreeSet;

use rabench_allocators::{
    Block, Component, Features, Identity, Inst, Operand, OperandId, Origin, Problem,
    ProblemBuilder, Value,
};

use super::{Reducible, Sites, Size, Step};

/// Something to leave out. Those that remove most come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Omission {
    /// The edge from a block to its successor with this index, and what only that led to.
    Edge(Block, usize),
    Inst(Inst),
    /// A phi, a preload or an identity.
    Value(Value),
    Operand(OperandId),
    Clobbers(Inst),
    Tie(OperandId),
    Alignment(OperandId),
    /// A class, an early clobber or being apart.
    Features(OperandId),
    Wish(usize),
    Tier(usize),
}

fn omissions(problem: &Problem) -> Vec<Omission> {
    let mut all: Vec<_> = (0..problem.tiers().len() - 1).map(Omission::Tier).collect();
    all.extend((0..problem.wishes().len()).map(Omission::Wish));
    all.extend(problem.preloads().iter().map(|&(value, _)| Omission::Value(value)));
    all.extend(problem.identities().map(|identity| Omission::Value(identity.result)));
    for block in problem.blocks() {
        all.extend((0..problem.successors(block).len()).map(|index| Omission::Edge(block, index)));
        all.extend(problem.phis(block).iter().copied().map(Omission::Value));
        for inst in problem.insts(block) {
            all.extend((inst != problem.terminator(block)).then_some(Omission::Inst(inst)));
            all.extend(problem.clobbers(inst).map(|_| Omission::Clobbers(inst)));
            for id in problem.sources(inst).chain(problem.results(inst)) {
                let operand = problem.operand(id);
                all.push(Omission::Operand(id));
                all.extend(operand.tied.map(|_| Omission::Tie(id)));
                all.extend((operand.align > 1).then_some(Omission::Alignment(id)));
                let has_features =
                    operand.class.is_some() || operand.early_clobber || operand.apart;
                all.extend(has_features.then_some(Omission::Features(id)));
            }
        }
    }
    all.sort();
    all
}

impl Reducible for Problem {
    const STEPS: &[Step<Self>] = &[omit];

    fn size(&self) -> Size {
        let mut size = Size { parts: self.blocks().len(), traffic: 0, details: 0 };
        for omission in omissions(self) {
            *match omission {
                Omission::Edge(..) | Omission::Inst(_) | Omission::Value(_) => &mut size.parts,
                Omission::Operand(_) => &mut size.traffic,
                _ => &mut size.details,
            } += 1;
        }
        size
    }

    fn instruction_count(&self) -> usize {
        self.inst_count()
    }

    fn admit(self, _: &Self) -> Option<Self> {
        self.validate().is_ok().then_some(self)
    }
}

fn omit(problem: &mut Problem, sites: &mut Sites) {
    *problem = without(problem, &omissions(problem).into_iter().filter(|_| sites.take()).collect());
}

fn without(problem: &Problem, omitted: &BTreeSet<Omission>) -> Problem {
    let tiers =
        || (0..problem.tiers().len()).filter(|&index| !omitted.contains(&Omission::Tier(index)));
    let mut builder =
        ProblemBuilder::new(&tiers().map(|index| problem.tiers()[index]).collect::<Vec<_>>());
    builder.threads(tiers().filter_map(|index| problem.threads(index)));
    builder.edit_costs(problem.edit_costs());
    problem.core().into_iter().for_each(|&core| builder.core(core));
    builder.half_reach(problem.half_reach() as u8);
    builder.allow_wide_values();
    let copier = Copier {
        problem,
        omitted,
        builder,
        values: vec![None; problem.values().len()],
        identities: problem.identities().collect(),
        blocks: vec![None; problem.blocks().len()],
    };
    copier.copy()
}

struct Copier<'a> {
    problem: &'a Problem,
    omitted: &'a BTreeSet<Omission>,
    builder: ProblemBuilder,
    /// What each value has become, if it has been made.
    values: Vec<Option<Value>>,
    identities: Vec<Identity<'a>>,
    /// What each block becomes, if it is still reached.
    blocks: Vec<Option<Block>>,
}

impl Copier<'_> {
    fn keeps(&self, part: Omission) -> bool {
        !self.omitted.contains(&part)
    }

    fn successors(&self, block: Block) -> Vec<Block> {
        let successors = self.problem.successors(block).iter().enumerate();
        let kept = successors.filter(|&(index, _)| self.keeps(Omission::Edge(block, index)));
        kept.map(|(_, &next)| next).collect()
    }

    /// The predecessors that are left, among the blocks that have a number so far.
    fn predecessors(&self, block: Block) -> Vec<Block> {
        let leads_here = |from: &Block| {
            self.blocks[from.index()].is_some() && self.successors(*from).contains(&block)
        };
        self.problem.predecessors(block).iter().copied().filter(leads_here).collect()
    }

    /// The phis that are left, each with its place among all.
    fn phis(&self, block: Block) -> Vec<(usize, Value)> {
        let phis = self.problem.phis(block).iter().copied().enumerate();
        phis.filter(|&(_, phi)| self.keeps(Omission::Value(phi))).collect()
    }

    fn copy(mut self) -> Problem {
        let (problem, mut kept) = (self.problem, Vec::new());
        for block in problem.blocks() {
            if kept.is_empty() || !self.predecessors(block).is_empty() {
                self.blocks[block.index()] = Some(Block::new(kept.len()));
                kept.push(block);
            }
        }
        for &(value, base) in problem.preloads() {
            if self.keeps(Omission::Value(value)) {
                self.values[value.index()] = Some(self.builder.preload(base, problem.width(value)));
            }
        }
        kept.into_iter().for_each(|block| self.block(block));
        self.wishes();
        self.builder.finish()
    }

    /// A wish goes if one of its words does.
    fn wishes(&mut self) {
        let mut words = vec![None; self.problem.word_count()];
        for inst in (0..self.problem.inst_count()).map(Inst::new) {
            for old in self.problem.results(inst).map(|id| self.problem.operand(id).value) {
                let new = self.values[old.index()].map_or(&[][..], |new| self.builder.words(new));
                self.problem
                    .words(old)
                    .iter()
                    .zip(new)
                    .for_each(|(old, &new)| words[old.index()] = Some(new));
            }
        }
        for (index, wish) in self.problem.wishes().enumerate() {
            let wish: Option<Vec<_>> = wish.iter().map(|word| words[word.index()]).collect();
            if let Some(wish) = wish.filter(|_| self.keeps(Omission::Wish(index))) {
                self.builder.wish(wish);
            }
        }
    }

    /// A new value, which takes the size of `old`.
    fn like(&mut self, old: Value, make: impl FnOnce(&mut ProblemBuilder) -> Value) -> Value {
        let new = make(&mut self.builder);
        let is_half = self.problem.value_size(old) == rabench_allocators::Size::Half;
        if is_half { self.builder.halve(new) } else { new }
    }

    fn block(&mut self, block: Block) {
        let problem = self.problem;
        self.builder.block(problem.loop_depth(block));
        for (place, phi) in self.phis(block) {
            self.values[phi.index()] = Some(match self.predecessors(block)[..] {
                [only] => self.value(problem.phi_sources(only)[place]),
                _ => self.like(phi, ProblemBuilder::phi),
            });
        }
        for inst in problem.insts(block) {
            self.identities_before(inst);
            if inst != problem.terminator(block) && self.keeps(Omission::Inst(inst)) {
                self.inst(inst);
            }
        }
        let successors = self.successors(block);
        let renamed: Vec<_> =
            successors.iter().filter_map(|next| self.blocks[next.index()]).collect();
        if let ([next], [target]) = (&successors[..], &renamed[..]) {
            let phis =
                if self.predecessors(*next).len() > 1 { self.phis(*next) } else { Vec::new() };
            let sources =
                phis.iter().map(|&(place, _)| self.value(problem.phi_sources(block)[place]));
            let sources: Vec<_> = sources.collect();
            self.builder.jump(*target, sources);
        } else {
            let (_, sources) = self.sources(problem.terminator(block));
            self.builder.branch(&sources, &renamed);
        }
    }

    fn operand(&mut self, id: OperandId, value: Value) -> Operand {
        let mut operand = self.problem.operand(id);
        operand.value = value;
        if self.keeps(Omission::Features(id)) {
            operand.class =
                operand.class.map(|class| self.builder.class(self.problem.class(class)));
        } else {
            (operand.class, operand.early_clobber, operand.apart) = (None, false, false);
        }
        if self.keeps(Omission::Alignment(id)) { operand } else { operand.aligned_to(1) }
    }

    /// The sources that are left, as they were and as they become.
    fn sources(&mut self, inst: Inst) -> (Vec<OperandId>, Vec<Operand>) {
        let ids: Vec<_> =
            self.problem.sources(inst).filter(|&id| self.keeps(Omission::Operand(id))).collect();
        let sources = ids.iter().map(|&id| {
            let value = self.value(self.problem.operand(id).value);
            self.operand(id, value)
        });
        let sources = sources.collect();
        (ids, sources)
    }

    fn inst(&mut self, inst: Inst) {
        let (problem, (source_ids, sources), mut results) =
            (self.problem, self.sources(inst), Vec::new());
        for id in problem.results(inst) {
            if !self.keeps(Omission::Operand(id)) {
                continue;
            }
            let old = problem.operand(id);
            let value = self.like(old.value, |it| it.result(problem.width(old.value)));
            self.values[old.value.index()] = Some(value);
            let tied = old.tied.filter(|_| self.keeps(Omission::Tie(id)));
            let tied = tied.and_then(|source| problem.sources(inst).nth(source.into()));
            let mut result = self.operand(id, value);
            result.tied =
                source_ids.iter().position(|&id| Some(id) == tied).map(|place| place as u8);
            results.push(result);
        }
        let copy = match inst.index() == 0 && problem.features().contains(Features::INPUTS) {
            true => self.builder.inputs(&results),
            false => self.builder.inst(&sources, &results),
        };
        if let Some(&clobbers) =
            problem.clobbers(inst).filter(|_| self.keeps(Omission::Clobbers(inst)))
        {
            self.builder.clobber(copy, clobbers);
        }
        if let Some(kind) = problem.kind(inst) {
            self.builder.describe(copy, kind, problem.is_repeatable(inst) && !results.is_empty());
        }
    }

    fn identities_before(&mut self, inst: Inst) {
        let first = self.identities.partition_point(|identity| identity.before < inst);
        let end = self.identities.partition_point(|identity| identity.before <= inst);
        for index in first..end {
            let Identity { kind, result, sources, .. } = self.identities[index];
            if self.keeps(Omission::Value(result)) {
                let mut copy = |Component { value, index }| {
                    Some(Component { value: self.defined(value)?, index })
                };
                let components: Vec<_> = sources.iter().map(|&part| copy(part?)).collect();
                self.values[result.index()] =
                    Some(self.like(result, |it| it.identity(kind, components)));
            }
        }
    }

    fn value(&mut self, value: Value) -> Value {
        let width = self.problem.width(value);
        self.defined(value).unwrap_or_else(|| self.like(value, |it| it.undefined(width)))
    }

    /// What `value` has become, unless it is left out. A constant is made when it is first read.
    fn defined(&mut self, value: Value) -> Option<Value> {
        if let [word] = *self.problem.words(value)
            && word.is_defined()
            && self.problem.origin(word) == Origin::Constant
            && self.values[value.index()].is_none()
        {
            self.values[value.index()] = Some(self.like(value, ProblemBuilder::constant));
        }
        self.values[value.index()]
    }
}
