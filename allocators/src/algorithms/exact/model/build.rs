//! Builds the model in one forward pass over each block.
//!
//! An operand gets no node of its own where that could not save a copy: it then is its word's home.

use super::{Affinity, Cell, Constraint, Delivery, File, Model, Node, Transfer};
use crate::algorithms::exact::{Effort, Exhausted};
use crate::shared::analysis::Liveness;
use crate::{Block, Inst, OperandId, Origin, Problem, RegSet, Word};

impl Model {
    pub fn new(
        problem: &Problem,
        liveness: &Liveness,
        file: File,
        effort: &mut Effort,
    ) -> Result<Self, Exhausted> {
        let home = Node { bases: file.reachable, constraints: Vec::new() };
        let model = Model {
            file,
            nodes: vec![home; problem.word_count()],
            affinities: Vec::new(),
            operands: Vec::new(),
            transfers: Vec::new(),
        };
        let mut builder = Builder { problem, liveness, effort, model, live: Vec::new() };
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

struct Builder<'a> {
    problem: &'a Problem,
    liveness: &'a Liveness,
    effort: &'a mut Effort,
    model: Model,
    live: Vec<Word>,
}

fn home(word: Word) -> Cell {
    Cell { node: word.index(), offset: 0 }
}

impl Builder<'_> {
    fn enter(&mut self, block: Block) -> Result<(), Exhausted> {
        let problem = self.problem;
        let is_new = |&word: &Word| match problem.origin(word) {
            Origin::Preload(_) => block.index() == 0,
            origin => origin == Origin::Phi(block),
        };
        let new: Vec<Word>;
        (new, self.live) = self.liveness.live_in(block).iter().copied().partition(is_new);
        let mut deliveries = Vec::new();
        for &word in &new {
            if let Origin::Preload(reg) = problem.origin(word) {
                let from = Some(self.add_node(RegSet::span(reg, 1)));
                deliveries.push(Delivery { word, from, to: home(word) });
            }
        }
        self.transfer(problem.first_inst(block), deliveries)?;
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
        let is_calm = problem.sources(inst).all(is_free);
        let (mut cells, mut deliveries) = (Vec::new(), Vec::new());
        for source in problem.sources(inst) {
            let words = problem.operand_words(source);
            let is_at_home = is_free(source)
                && problem.is_variable(words[0])
                && (is_calm || self.live.contains(&words[0]));
            let first = if is_at_home { home(words[0]) } else { self.add_operand_node(source) };
            self.model.operands.push(first.node);
            for (component, &word) in words.iter().enumerate().filter(|(_, w)| w.is_defined()) {
                let to = first.plus(component);
                deliveries.push(Delivery { word, from: self.origin_of(word), to });
                if !(is_at_home && self.live.contains(&word)) {
                    cells.push((word, to));
                }
            }
        }
        self.separate(&cells)?;
        self.transfer(inst, deliveries)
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
        let (mut cells, mut deliveries) = (Vec::new(), Vec::new());
        for result in problem.results(inst) {
            let (operand, words) = (problem.operand(result), problem.operand_words(result));
            let first = match problem.source_tied_to(inst, result) {
                Some(source) => Cell { node: self.model.operands[source.index()], offset: 0 },
                None if is_at_home => home(words[0]),
                None => self.add_operand_node(result),
            };
            self.restrict(first, problem.legal_bases(operand, !RegSet::EMPTY));
            self.model.operands.push(first.node);
            for (component, &word) in words.iter().enumerate() {
                let cell = first.plus(component);
                if operand.fixed.is_none() {
                    self.restrict(cell, file.allowed);
                }
                cells.push((word, cell));
                if self.liveness.ending(result) >> component & 1 == 0 {
                    deliveries.push(Delivery { word, from: Some(cell), to: home(word) });
                }
            }
        }
        self.separate(&cells)?;
        let born: Vec<_> = deliveries.iter().map(|delivery| delivery.word).collect();
        self.transfer(Inst::new(inst.index() + 1), deliveries)?;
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
        let deliveries = phis.into_iter().filter_map(|phi| {
            let word = self.liveness.across(block, phi);
            word.is_defined().then(|| Delivery { word, from: self.origin_of(word), to: home(phi) })
        });
        self.transfer(self.problem.terminator(block), deliveries.collect())
    }

    /// The home of `word`, unless it is a constant or undefined.
    fn origin_of(&self, word: Word) -> Option<Cell> {
        self.problem.is_variable(word).then(|| home(word))
    }

    fn add_operand_node(&mut self, operand: OperandId) -> Cell {
        self.add_node(self.problem.legal_bases(self.problem.operand(operand), !RegSet::EMPTY))
    }

    fn add_node(&mut self, bases: RegSet) -> Cell {
        self.model.nodes.push(Node { bases, constraints: Vec::new() });
        Cell { node: self.model.nodes.len() - 1, offset: 0 }
    }

    fn restrict(&mut self, cell: Cell, registers: RegSet) {
        self.model.nodes[cell.node].bases &= registers >> cell.offset;
    }

    /// Makes `words` live in their homes.
    fn begin(&mut self, words: &[Word]) -> Result<(), Exhausted> {
        self.separate(&words.iter().map(|&word| (word, home(word))).collect::<Vec<_>>())?;
        self.live.extend(words);
        Ok(())
    }

    /// Keeps each of `cells` apart from the others, and from the live words, unless the word is
    /// the same.
    fn separate(&mut self, cells: &[(Word, Cell)]) -> Result<(), Exhausted> {
        for (index, &(word, cell)) in cells.iter().enumerate() {
            self.effort.spend(index + self.live.len())?;
            let homes = self.live.iter().map(|&word| (word, home(word)));
            for (_, other) in homes.chain(cells[..index].iter().copied()).filter(|o| o.0 != word) {
                let nodes = &mut self.model.nodes;
                let bias = cell.offset as isize - other.offset as isize;
                if cell.node != other.node {
                    nodes[cell.node].constraints.push(Constraint { other: other.node, bias });
                    nodes[other.node]
                        .constraints
                        .push(Constraint { other: cell.node, bias: -bias });
                } else if bias == 0 {
                    nodes[cell.node].bases = RegSet::EMPTY;
                }
            }
        }
        Ok(())
    }

    /// Adds an affinity for each delivery that can take a copy.
    fn transfer(&mut self, before: Inst, deliveries: Vec<Delivery>) -> Result<(), Exhausted> {
        if deliveries.iter().all(|delivery| delivery.from == Some(delivery.to)) {
            return Ok(());
        }
        self.effort.spend(self.live.len() + deliveries.len())?;
        for (index, &Delivery { word, from, to }) in deliveries.iter().enumerate() {
            match from {
                None => self.restrict(to, self.model.file.editable),
                Some(from) if from == to => {}
                Some(from) => {
                    self.restrict(to, self.model.file.reachable);
                    // One copy serves all that want this word in that register.
                    let twins = deliveries[..index].iter().filter(|other| other.word == word);
                    let twins = twins.map(|twin| twin.to).filter(|&twin| twin != from);
                    let others = [from].into_iter().chain(twins).collect();
                    self.model.affinities.push(Affinity { own: to, others });
                }
            }
        }
        let bystanders = self.live.iter().copied().map(home).collect();
        self.model.transfers.push(Transfer { before, deliveries, bystanders });
        Ok(())
    }
}
