//! Builds the model in one forward pass over each block.
//!
//! An operand gets no node of its own where that could not save a copy: it then is its word's home.
//! That keeps the optimum, and spares the solver a variable for each of its bases.

use super::{Affinity, Constraint, CopyPoint, Model, Node, NodeReg, UsableRegisters, WordCopy};
use crate::algorithms::exact::{Effort, Exhausted};
use crate::shared::analysis::Liveness;
use crate::{Block, Inst, OperandId, Origin, Problem, RegSet, Word};

impl Model {
    pub fn new(
        problem: &Problem,
        liveness: &Liveness,
        file: UsableRegisters,
        effort: &mut Effort,
    ) -> Result<Self, Exhausted> {
        let home = Node { bases: file.reachable, constraints: Vec::new() };
        let model = Model {
            file,
            nodes: vec![home; problem.word_count()],
            affinities: Vec::new(),
            operands: Vec::new(),
            copy_points: Vec::new(),
        };
        let existing = problem.register_file();
        let mut builder =
            ModelBuilder { problem, liveness, existing, effort, model, live: Vec::new() };
        for block in problem.blocks() {
            builder.enter(block)?;
            for inst in problem.insts(block) {
                builder.read(inst)?;
                builder.write(inst)?;
            }
            builder.leave(block)?;
        }
        let mut model = builder.model;
        for node in &mut model.nodes {
            node.constraints.sort_unstable();
            node.constraints.dedup();
        }
        Ok(model)
    }
}

struct ModelBuilder<'a> {
    problem: &'a Problem,
    liveness: &'a Liveness,
    /// Every register of the machine, in the tier or not.
    existing: RegSet,
    effort: &'a mut Effort,
    model: Model,
    live: Vec<Word>,
}

fn home(word: Word) -> NodeReg {
    NodeReg { node: word.index(), offset: 0 }
}

impl ModelBuilder<'_> {
    fn enter(&mut self, block: Block) -> Result<(), Exhausted> {
        let problem = self.problem;
        let is_new = |&word: &Word| match problem.origin(word) {
            Origin::Preload(_) => block.index() == 0,
            origin => origin == Origin::Phi(block),
        };
        let new: Vec<Word>;
        (new, self.live) = self.liveness.live_in(block).iter().copied().partition(is_new);
        let mut word_copies = Vec::new();
        for &word in &new {
            if let Origin::Preload(reg) = problem.origin(word) {
                let from = Some(self.add_node(RegSet::span(reg, 1)));
                word_copies.push(WordCopy { word, from, to: home(word) });
            }
        }
        self.add_copy_point(problem.first_inst(block), word_copies)?;
        self.begin(&new)
    }

    fn read(&mut self, inst: Inst) -> Result<(), Exhausted> {
        let problem = self.problem;
        for source in problem.sources(inst) {
            for (component, word) in problem.operand_words(source).iter().enumerate() {
                if self.liveness.ending(source) >> component & 1 != 0 {
                    self.live.retain(|other| other != word);
                }
            }
        }
        let is_free = |id| problem.is_loose(id) && problem.result_tied_to(inst, id).is_none();
        // A dying word may have to make way for a constrained source.
        let all_are_free = problem.sources(inst).all(is_free);
        let (mut regs, mut word_copies) = (Vec::new(), Vec::new());
        for source in problem.sources(inst) {
            let words = problem.operand_words(source);
            let is_at_home = is_free(source)
                && problem.is_variable(words[0])
                && (all_are_free || self.live.contains(&words[0]));
            let first = if is_at_home { home(words[0]) } else { self.add_operand_node(source) };
            self.model.operands.push(first.node);
            for (component, &word) in words.iter().enumerate().filter(|(_, w)| w.is_defined()) {
                let to = first.plus(component);
                word_copies.push(WordCopy { word, from: self.origin_of(word), to });
                if !(is_at_home && self.live.contains(&word)) {
                    regs.push((word, to));
                }
            }
        }
        self.separate(&regs)?;
        self.add_copy_point(inst, word_copies)
    }

    fn write(&mut self, inst: Inst) -> Result<(), Exhausted> {
        let (problem, file) = (self.problem, self.model.file);
        if let Some(&clobbers) = problem.clobbers(inst) {
            for word in &self.live {
                self.model.nodes[word.index()].bases &= !clobbers;
            }
        }
        let is_at_home = file.editable == file.allowed
            && problem.results(inst).all(|result| problem.is_loose(result));
        let (mut regs, mut word_copies) = (Vec::new(), Vec::new());
        for result in problem.results(inst) {
            let (operand, words) = (problem.operand(result), problem.operand_words(result));
            let first = match problem.source_tied_to(inst, result) {
                Some(source) => NodeReg { node: self.model.operands[source.index()], offset: 0 },
                None if is_at_home => home(words[0]),
                None => self.add_operand_node(result),
            };
            self.restrict(first, problem.legal_bases(operand, !RegSet::EMPTY));
            self.model.operands.push(first.node);
            for (component, &word) in words.iter().enumerate() {
                let node_reg = first.plus(component);
                if operand.fixed.is_none() {
                    self.restrict(node_reg, file.allowed);
                }
                regs.push((word, node_reg));
                if self.liveness.ending(result) >> component & 1 == 0 {
                    word_copies.push(WordCopy { word, from: Some(node_reg), to: home(word) });
                }
            }
        }
        self.separate(&regs)?;
        let born: Vec<_> = word_copies.iter().map(|copy| copy.word).collect();
        self.add_copy_point(Inst::new(inst.index() + 1), word_copies)?;
        if is_at_home {
            self.live.extend(born);
            return Ok(());
        }
        self.begin(&born)
    }

    fn leave(&mut self, block: Block) -> Result<(), Exhausted> {
        let &[join] = self.problem.successors(block) else { return Ok(()) };
        let is_phi = |&word: &Word| self.problem.origin(word) == Origin::Phi(join);
        let phis: Vec<Word>;
        (phis, self.live) = self.liveness.live_in(join).iter().copied().partition(is_phi);
        let word_copies = phis.into_iter().filter_map(|phi| {
            let word = self.liveness.across(block, phi);
            word.is_defined().then(|| WordCopy { word, from: self.origin_of(word), to: home(phi) })
        });
        self.add_copy_point(self.problem.terminator(block), word_copies.collect())
    }

    /// The home of `word`, unless it is a constant or undefined.
    fn origin_of(&self, word: Word) -> Option<NodeReg> {
        self.problem.is_variable(word).then(|| home(word))
    }

    fn add_operand_node(&mut self, operand: OperandId) -> NodeReg {
        self.add_node(self.problem.legal_bases(self.problem.operand(operand), self.existing))
    }

    fn add_node(&mut self, bases: RegSet) -> NodeReg {
        self.model.nodes.push(Node { bases, constraints: Vec::new() });
        NodeReg { node: self.model.nodes.len() - 1, offset: 0 }
    }

    fn restrict(&mut self, node_reg: NodeReg, registers: RegSet) {
        self.model.nodes[node_reg.node].bases &= registers >> node_reg.offset;
    }

    /// Makes `words` live in their homes.
    fn begin(&mut self, words: &[Word]) -> Result<(), Exhausted> {
        self.separate(&words.iter().map(|&word| (word, home(word))).collect::<Vec<_>>())?;
        self.live.extend(words);
        Ok(())
    }

    /// Keeps each of `regs` apart from the others, and from the live words, unless the word is
    /// the same.
    fn separate(&mut self, regs: &[(Word, NodeReg)]) -> Result<(), Exhausted> {
        for (index, &(word, node_reg)) in regs.iter().enumerate() {
            self.effort.spend(index + self.live.len())?;
            let homes = self.live.iter().map(|&word| (word, home(word)));
            for (_, other) in homes.chain(regs[..index].iter().copied()).filter(|o| o.0 != word) {
                let nodes = &mut self.model.nodes;
                let bias = node_reg.offset as isize - other.offset as isize;
                if node_reg.node != other.node {
                    nodes[node_reg.node].constraints.push(Constraint { other: other.node, bias });
                    nodes[other.node]
                        .constraints
                        .push(Constraint { other: node_reg.node, bias: -bias });
                } else if bias == 0 {
                    nodes[node_reg.node].bases = RegSet::EMPTY;
                }
            }
        }
        Ok(())
    }

    /// Adds copies that happen at once, with an affinity for each that a placement could save.
    fn add_copy_point(
        &mut self,
        before: Inst,
        word_copies: Vec<WordCopy>,
    ) -> Result<(), Exhausted> {
        if word_copies.iter().all(|copy| copy.from == Some(copy.to)) {
            return Ok(());
        }
        self.effort.spend(self.live.len() + word_copies.len())?;
        for (index, &WordCopy { word, from, to }) in word_copies.iter().enumerate() {
            match from {
                None => self.restrict(to, self.model.file.editable),
                Some(from) if from == to => {}
                Some(from) => {
                    self.restrict(to, self.model.file.reachable);
                    // One copy serves all that want this word in that register.
                    let earlier = word_copies[..index].iter().filter(|other| other.word == word);
                    let earlier = earlier.map(|other| other.to).filter(|&other| other != from);
                    let others = [from].into_iter().chain(earlier).collect();
                    self.model.affinities.push(Affinity { own: to, others });
                }
            }
        }
        let live_through = self.live.iter().copied().map(home).collect();
        self.model.copy_points.push(CopyPoint { before, word_copies, live_through });
        Ok(())
    }
}
