//! Builds the graph in one forward pass, keeping the list of live cells.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Affinity, Cell, CellData, Graph, Node};
use crate::analysis::{Liveness, Residency};
use crate::lists::{Lists, reset};
use crate::{Block, Inst, Operand, OperandId, Origin, Plain, Problem, Reg, RegSet, Word};

#[derive(Clone, Debug, Default)]
pub(crate) struct GraphBuilder {
    graph: Graph,
    live: Vec<Cell>,
    /// The cell that each word had last. It is current if that cell is live.
    cell_of: Vec<Cell>,
    exits: Lists<(Word, Cell)>,
    wishes: Vec<Affinity>,
    /// The weight of the current block.
    weight: u32,
}

impl GraphBuilder {
    pub(in crate::lcra) fn graph(&self) -> &Graph {
        &self.graph
    }

    pub fn build(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        residency: Residency<'_>,
        coalesce: bool,
    ) {
        self.graph.nodes.clear();
        self.graph.cells.clear();
        self.graph.rows.clear();
        self.graph.clobbers.clear();
        self.graph.entry_cells.clear();
        reset(&mut self.graph.operand_cells, problem.operand_count(), Cell::NONE);
        reset(&mut self.cell_of, problem.word_count(), Cell::NONE);
        self.exits.clear();
        self.wishes.clear();
        for block in problem.blocks() {
            self.weight = problem.weight(block) as u32;
            match *problem.predecessors(block) {
                [predecessor] if predecessor.index() + 1 == block.index() => {
                    self.fall_through(residency.at_entry(block))
                }
                _ => self.enter(problem, residency, block),
            }
            for inst in problem.insts(block) {
                match problem.plain(inst) {
                    Some(plain) => self.step_plainly(liveness, residency, plain),
                    None => self.step(problem, liveness, residency, inst),
                }
            }
            let Graph { nodes, cells, .. } = &mut self.graph;
            let (newest, nodes) = (nodes.len().saturating_sub(1) as u32, &mut nodes[..]);
            self.exits.close_with(self.live.iter().map(|&cell| {
                let CellData { node, word, .. } = cells[cell.index()];
                nodes[node as usize].span = newest - node;
                (word, cell)
            }));
        }
        for block in problem.blocks() {
            if let [join] = *problem.successors(block)
                && problem.predecessors(join).len() > 1
            {
                self.wish_across_edge(problem, liveness, residency, block, join);
            }
        }
        if !coalesce {
            self.wishes.clear();
        }
        let Graph { nodes, cells, affinities, .. } = &mut self.graph;
        let both_ways =
            |&wish: &Affinity| [wish, Affinity { own: wish.other, other: wish.own, ..wish }];
        let by_node = |wish: Affinity| (cells[wish.own.index()].node as usize, wish);
        affinities.group(nodes.len(), self.wishes.iter().flat_map(both_ways).map(by_node));
    }

    /// [`enter`](Self::enter) for a block that goes on from the last one, whose cells are still live.
    fn fall_through(&mut self, entering: &[Word]) {
        let start = self.graph.entry_cells.len();
        self.graph.entry_cells.extend(entering.iter().map(|word| self.cell_of[word.index()]));
        if entering.len() < self.live.len() {
            self.revive(start, entering);
        }
    }

    /// Makes the live list those entry cells from `start` on that exist, holding the words `entering`.
    fn revive(&mut self, start: usize, entering: &[Word]) {
        let (cells, cell_of) = (&mut self.graph.cells[..], &mut self.cell_of[..]);
        self.live.clear();
        for (&cell, word) in self.graph.entry_cells[start..].iter().zip(entering) {
            if let Some(data) = cells.get_mut(cell.index()) {
                (data.position, cell_of[word.index()]) = (self.live.len() as u32, cell);
                self.live.push(cell);
            }
        }
    }

    /// A word keeps its cell into a block if all earlier predecessors leave it in that one.
    fn enter(&mut self, problem: &Problem, residency: Residency<'_>, block: Block) {
        let entering = residency.at_entry(block);
        let start = self.graph.entry_cells.len();
        let predecessors = problem.predecessors(block).iter().take_while(|&&p| p < block);
        self.graph.entry_cells.resize(start + entering.len(), Cell::NONE);
        for (index, &predecessor) in predecessors.enumerate() {
            self.restore_exit(predecessor, entering.iter().copied());
            for (cell, word) in self.graph.entry_cells[start..].iter_mut().zip(entering) {
                let left_in = self.cell_of[word.index()];
                *cell = if index == 0 || *cell == left_in { left_in } else { Cell::NONE };
            }
        }
        self.revive(start, entering);
        for (position, &word) in entering.iter().enumerate() {
            if self.graph.entry_cells[start + position] == Cell::NONE {
                let fixed = match problem.origin(word) {
                    Origin::Preload(reg) if block.index() == 0 => Some(reg),
                    _ => None,
                };
                let cell = self.add_node(1, 1, fixed);
                self.begin(cell, word);
                self.graph.entry_cells[start + position] = cell;
            }
        }
        residency.stored_at_once(block).for_each(|phi| self.end_word(phi));
    }

    /// Makes `cell_of` say, for each of `words`, in which cell `block` leaves it, if in any.
    fn restore_exit(&mut self, block: Block, words: impl Iterator<Item = Word>) {
        words.for_each(|word| self.cell_of[word.index()] = Cell::NONE);
        for &(word, cell) in self.exits.get(block.index()) {
            self.cell_of[word.index()] = cell;
        }
    }

    fn wish_across_edge(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        residency: Residency<'_>,
        predecessor: Block,
        join: Block,
    ) {
        let sources = residency.at_entry(join).iter().copied().map(liveness.edge(predecessor));
        self.restore_exit(predecessor, sources.clone().filter(|source| source.is_defined()));
        self.weight = problem.weight(predecessor) as u32;
        for (number, source) in (residency.entry_number(join, 0)..).zip(sources) {
            let left_in = self.cell_of.get(source.index()).copied().unwrap_or(Cell::NONE);
            self.wish(self.graph.entry_cells[number], left_in);
        }
    }

    /// [`step`](Self::step) for a plain instruction.
    #[inline]
    fn step_plainly(&mut self, liveness: &Liveness, residency: Residency<'_>, plain: Plain<'_>) {
        let (first, released) = (plain.operands.start, residency.released_of(&plain));
        let (sources, results) = plain.words.split_at(plain.sources);
        for (id, &word) in (first..).zip(sources) {
            self.graph.operand_cells[id] = self.read(word);
        }
        for (id, &released) in (first..).zip(&released[..plain.sources]) {
            if released & !liveness.reread_constants(OperandId::new(id)) != 0 {
                self.end_word(sources[id - first]);
            }
        }
        for (id, &word) in (first + plain.sources..).zip(results) {
            let cell = self.add_node(1, 1, None);
            self.graph.operand_cells[id] = cell;
            self.begin(cell, word);
        }
        for (&word, &released) in results.iter().zip(&released[plain.sources..]) {
            if released != 0 {
                self.end_word(word);
            }
        }
    }

    fn step(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        residency: Residency<'_>,
        inst: Inst,
    ) {
        let tie_of = |source: OperandId| {
            let number = Some((source.index() - problem.sources(inst).next()?.index()) as u8);
            problem.results(inst).find(|&result| problem.operand(result).tied == number)
        };
        let has_ties = problem.results(inst).any(|result| problem.operand(result).tied.is_some());
        let mut constrained = SmallVec::<[(OperandId, Option<OperandId>); 4]>::new();
        for source in problem.sources(inst) {
            let (operand, tie) =
                (problem.operand(source), has_ties.then(|| tie_of(source)).flatten());
            match *problem.words(operand.value) {
                [word] if operand == Operand::new(operand.value) && tie.is_none() => {
                    self.graph.operand_cells[source.index()] = self.read(word);
                }
                _ => constrained.push((source, tie)),
            }
        }
        let mut gathered = SmallVec::<[Cell; 16]>::new();
        for &(source, tie) in &constrained {
            self.gather(problem, source, tie, &mut gathered);
        }
        // A word that was loaded straight into a vector goes on living in that cell.
        for cell in gathered {
            let word = self.graph.cells[cell.index()].word;
            if self.cell_of[word.index()] != cell {
                self.end(cell);
            }
        }
        for source in problem.sources(inst) {
            let released = residency.released(source) & !liveness.reread_constants(source);
            self.end_components(problem, source, released);
        }
        if let Some(&clobbers) = problem.clobbers(inst) {
            self.clobber(clobbers);
        }
        for result in problem.results(inst) {
            self.write(problem, result);
        }
        for result in problem.results(inst) {
            self.end_components(problem, result, residency.released(result));
        }
    }

    fn clobber(&mut self, clobbers: RegSet) {
        let row = self.copy_live();
        self.graph.clobbers.push((row, clobbers));
        // A word that arrives in one of these has to move anyway, so it gets a home to move to.
        for &cell in &self.live {
            let (node, offset) = (self.graph.node_of(cell), self.graph.offset_of(cell));
            self.graph.nodes[node].fixed.take_if(|base| clobbers.contains(base.plus(offset)));
        }
    }

    /// The cell in which a scalar source is read, which is a new one if the word has to be loaded.
    #[inline]
    fn read(&mut self, word: Word) -> Cell {
        if !word.is_defined() {
            return Cell::NONE;
        }
        let Some(cell) = self.current(word) else {
            let cell = self.add_node(1, 1, None);
            self.begin(cell, word);
            return cell;
        };
        self.charge(cell);
        cell
    }

    /// Makes the node of a constrained source, which is also that of a result tied to it.
    fn gather(
        &mut self,
        problem: &Problem,
        source: OperandId,
        tie: Option<OperandId>,
        gathered: &mut SmallVec<[Cell; 16]>,
    ) {
        let (operand, result) =
            (problem.operand(source), tie.map(|result| problem.operand(result)));
        let words = problem.words(operand.value);
        if let Some(first) = self.already_in_a_row(operand, words).filter(|_| tie.is_none()) {
            self.graph.operand_cells[source.index()] = first;
            return self.charge(first);
        }
        let written = result.map_or(0, |result| problem.width(result.value));
        let align = result.map_or(1, |result| result.align).max(operand.align);
        let fixed = operand.fixed.or(result.and_then(|result| result.fixed));
        let first = self.push_node(words.len().max(written), align, fixed, 0..0);
        for id in tie.into_iter().chain([source]) {
            self.graph.operand_cells[id.index()] = first;
        }
        for (component, &word) in words.iter().enumerate().filter(|(_, word)| word.is_defined()) {
            let (cell, current) = (first.plus(component), self.current(word));
            let Graph { rows, cells, .. } = &mut self.graph;
            // Copies of one word can share a register.
            let start = rows.len() as u32;
            rows.extend(self.live.iter().filter(|other| cells[other.index()].word != word));
            cells[cell.index()].row = start..rows.len() as u32;
            self.wish(cell, current.unwrap_or(Cell::NONE));
            self.begin(cell, word);
            if current.is_some() || component < written {
                self.cell_of[word.index()] = current.unwrap_or(Cell::NONE);
            }
            gathered.push(cell);
        }
    }

    /// The first cell of `words`, if they are consecutive cells of a node that suits `operand`.
    fn already_in_a_row(&self, operand: Operand, words: &[Word]) -> Option<Cell> {
        let first = self.current(words[0]).filter(|_| operand.fixed.is_none())?;
        let (node, offset) =
            (&self.graph.nodes[self.graph.node_of(first)], self.graph.offset_of(first));
        let suits = offset + words.len() <= node.width.into()
            && node.align >= operand.align
            && offset % usize::from(operand.align) == 0;
        let follows = |(component, &word)| self.current(word) == Some(first.plus(component));
        (suits && words.iter().enumerate().all(follows)).then_some(first)
    }

    #[inline]
    fn write(&mut self, problem: &Problem, result: OperandId) {
        let operand = problem.operand(result);
        let words = problem.words(operand.value);
        let mut first = self.graph.operand_cells[result.index()];
        if first == Cell::NONE {
            first = self.add_node(words.len(), operand.align, operand.fixed);
            self.graph.operand_cells[result.index()] = first;
        } else {
            // A tied cell is constrained on both sides of the instruction.
            for cell in (0..words.len()).map(|component| first.plus(component)) {
                let (before, after) =
                    (self.graph.cells[cell.index()].row.clone(), self.copy_live());
                self.graph.rows.extend_from_within(before.start as usize..before.end as usize);
                self.graph.cells[cell.index()].row = after.start..self.graph.rows.len() as u32;
            }
        }
        for (component, &word) in words.iter().enumerate() {
            self.begin(first.plus(component), word);
        }
    }

    /// Adds a node that begins here, and returns its first cell.
    #[inline]
    fn add_node(&mut self, width: usize, align: u8, fixed: Option<Reg>) -> Cell {
        let row = self.copy_live();
        self.push_node(width, align, fixed, row)
    }

    #[inline]
    fn push_node(&mut self, width: usize, align: u8, fixed: Option<Reg>, row: Range<u32>) -> Cell {
        let Graph { nodes, cells, .. } = &mut self.graph;
        let first = Cell(cells.len() as u32);
        let cell =
            CellData { node: nodes.len() as u32, row, word: Word::UNDEFINED, position: u32::MAX };
        cells.extend(std::iter::repeat_n(cell, width));
        nodes.push(Node { first, width: width as u8, align, fixed, cost: self.weight, span: 0 });
        first
    }

    #[inline]
    fn copy_live(&mut self) -> Range<u32> {
        let start = self.graph.rows.len() as u32;
        self.graph.rows.extend_from_slice(&self.live);
        start..self.graph.rows.len() as u32
    }

    #[inline]
    fn charge(&mut self, cell: Cell) {
        let node = self.graph.node_of(cell);
        self.graph.nodes[node].cost = self.graph.nodes[node].cost.saturating_add(self.weight);
    }

    #[inline]
    fn wish(&mut self, own: Cell, other: Cell) {
        if other != own
            && other != Cell::NONE
            && self.graph.node_of(own) != self.graph.node_of(other)
        {
            self.wishes.push(Affinity { own, other, weight: self.weight });
        }
    }

    /// The live cell of `word`.
    #[inline]
    fn current(&self, word: Word) -> Option<Cell> {
        let cell = *self.cell_of.get(word.index())?;
        let data = self.graph.cells.get(cell.index())?;
        (data.word == word && self.live.get(data.position as usize) == Some(&cell)).then_some(cell)
    }

    #[inline]
    fn begin(&mut self, cell: Cell, word: Word) {
        let data = &mut self.graph.cells[cell.index()];
        (data.word, data.position) = (word, self.live.len() as u32);
        self.live.push(cell);
        self.cell_of[word.index()] = cell;
    }

    #[inline]
    fn end(&mut self, cell: Cell) {
        let position = self.graph.cells[cell.index()].position;
        let node = self.graph.node_of(cell);
        self.graph.nodes[node].span = (self.graph.nodes.len() - node - 1) as u32;
        self.live.swap_remove(position as usize);
        if let Some(moved) = self.live.get(position as usize) {
            self.graph.cells[moved.index()].position = position;
        }
    }

    #[inline]
    fn end_word(&mut self, word: Word) {
        if let Some(cell) = self.current(word) {
            self.end(cell);
        }
    }

    #[inline]
    fn end_components(&mut self, problem: &Problem, operand: OperandId, mut components: u16) {
        while components != 0 {
            self.end_word(problem.operand_words(operand)[components.trailing_zeros() as usize]);
            components &= components - 1;
        }
    }
}
