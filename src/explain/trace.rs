//! Which word is in which register when, and what each edit carries.
//!
//! An Allocation names only registers and slots. The words follow from what is read later, so this
//! goes backwards, as the checker does: a read needs a word in a place, an edit passes the need on
//! to its source, and a write meets it. What nothing needs has no name, and so shows as free.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rabench_allocators::{
    Allocation, Block, Edit, Inst, OperandId, Origin, Problem, Recomputation, Reg, Slot, Word,
};
use smallvec::{SmallVec, smallvec};

use super::cell::{Cell, Part};

/// A time in the allocated program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Point {
    /// Where a block starts and the one before it ends. That can be past the last one.
    Start(Block),
    /// By its position in the Allocation.
    Edit(usize),
    Inst(Inst),
}

/// A word's stay in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Bar {
    pub cell: Cell,
    pub word: Word,
    pub from: Point,
    pub to: Point,
}

/// The word that arrives in each place that an edit writes, unless nothing reads it from there.
pub(super) type Cargo = SmallVec<[Option<Word>; Edit::MAX_WORDS]>;

#[derive(Default)]
pub(super) struct Trace {
    pub bars: Vec<Bar>,
    /// By edit.
    pub cargo: Vec<Cargo>,
    /// By block: the phis that start in registers.
    pub phis: Vec<Vec<(Cell, Word)>>,
    /// For a word in a slot: the other names under which it is loaded from there, such as a phi's.
    pub heirs: BTreeMap<Word, BTreeSet<Word>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Reg(Cell),
    Slot(usize, Part),
}

impl Place {
    /// See [`Part::carried`].
    fn carried(self) -> SmallVec<[Self; 3]> {
        match self {
            Self::Reg(cell) => cell.carried().map(Self::Reg).collect(),
            Self::Slot(slot, part) => {
                part.carried().iter().map(|&it| Self::Slot(slot, it)).collect()
            }
        }
    }
}

/// A place can be needed under several names: a phi's and its source's.
type Needs = BTreeSet<(Place, Word)>;
type Names = SmallVec<[Word; 2]>;

impl Trace {
    /// `allocation` has passed the checker.
    pub fn new(problem: &Problem, allocation: &Allocation) -> Self {
        let mut at_end = vec![Needs::new(); problem.blocks().len()];
        // Each sweep takes needs round one more back edge. The one that adds none has seen them all.
        loop {
            let mut sweep = Sweep::new(problem, allocation);
            if !sweep.run(&mut at_end) {
                return sweep.trace;
            }
        }
    }
}

/// The positions of the edits that precede `inst`.
pub(super) fn edits_before(allocation: &Allocation, inst: Inst) -> Range<usize> {
    let edits = &allocation.edits;
    edits.partition_point(|&(at, _)| at < inst)..edits.partition_point(|&(at, _)| at <= inst)
}

/// Each component of an operand, with its register.
pub(super) fn components<'a>(
    problem: &'a Problem,
    allocation: &Allocation,
    operand: OperandId,
) -> impl Iterator<Item = (Cell, Word)> + use<'a> {
    let (base, size) =
        (allocation.registers[operand.index()], problem.value_size(problem.operand(operand).value));
    let words = problem.operand_words(operand).iter().enumerate();
    words.map(move |(offset, &word)| (Cell::new(base.plus(offset), size), word))
}

/// One pass over the program, from its end.
struct Sweep<'a> {
    problem: &'a Problem,
    allocation: &'a Allocation,
    recomputations: Vec<Recomputation<'a>>,
    needs: Needs,
    /// The bars whose starts are still to be found.
    open: BTreeMap<Cell, (Word, Point)>,
    trace: Trace,
}

impl<'a> Sweep<'a> {
    fn new(problem: &'a Problem, allocation: &'a Allocation) -> Self {
        let trace = Trace {
            bars: Vec::new(),
            cargo: vec![Cargo::new(); allocation.edits.len()],
            phis: vec![Vec::new(); problem.blocks().len()],
            heirs: BTreeMap::new(),
        };
        let recomputations = allocation.recomputations(problem).collect();
        Self {
            problem,
            allocation,
            recomputations,
            needs: Needs::new(),
            open: BTreeMap::new(),
            trace,
        }
    }

    /// Returns whether a block that it had passed gained a need.
    fn run(&mut self, at_end: &mut [Needs]) -> bool {
        let (problem, mut is_unsettled) = (self.problem, false);
        for block in problem.blocks().rev() {
            self.resume(at_end[block.index()].clone(), Point::Start(Block::new(block.index() + 1)));
            problem.insts(block).rev().for_each(|inst| self.inst(inst));
            let is_phi = |word: Word| problem.origin(word) == Origin::Phi(block);
            self.trace.phis[block.index()] =
                self.in_registers().filter(|it| is_phi(it.1)).collect();
            for &predecessor in problem.predecessors(block) {
                let earlier_name = |word: Word| match is_phi(word) {
                    true => phi_source(problem, word, block, predecessor),
                    false => word,
                };
                let needs =
                    self.needs.iter().map(|&(place, word)| (place, word, earlier_name(word)));
                for (place, word, name) in needs.filter(|(_, _, name)| name.is_defined()) {
                    if name != word && matches!(place, Place::Slot(..)) {
                        self.trace.heirs.entry(name).or_default().insert(word);
                    }
                    let is_new = at_end[predecessor.index()].insert((place, name));
                    is_unsettled |= is_new && predecessor >= block;
                }
            }
        }
        self.resume(Needs::new(), Point::Start(Block::new(0)));
        is_unsettled
    }

    fn in_registers(&self) -> impl Iterator<Item = (Cell, Word)> {
        self.needs.iter().map_while(|&(place, word)| match place {
            Place::Reg(reg) => Some((reg, word)),
            Place::Slot(..) => None,
        })
    }

    /// Goes on from the end of another block. A word that stays where it is keeps its bar.
    fn resume(&mut self, needs: Needs, at: Point) {
        self.needs = needs;
        for (cell, (word, _)) in self.open.clone() {
            if !self.needs.contains(&(Place::Reg(cell), word)) {
                self.close(cell, at);
            }
        }
        for (reg, word) in self.in_registers().collect::<Vec<_>>() {
            self.open.entry(reg).or_insert((word, at));
        }
    }

    fn inst(&mut self, inst: Inst) {
        let (problem, allocation, at) = (self.problem, self.allocation, Point::Inst(inst));
        for (reg, word) in problem.results(inst).flat_map(|id| components(problem, allocation, id))
        {
            // A dead result takes its register too.
            self.open.entry(reg).or_insert((word, at));
            self.write(Place::Reg(reg), at);
        }
        for (reg, word) in problem.sources(inst).flat_map(|id| components(problem, allocation, id))
        {
            if word.is_defined() {
                self.read(Place::Reg(reg), &[word], at);
            }
        }
        for position in edits_before(allocation, inst).rev() {
            self.trace.cargo[position] = self.edit(allocation.edits[position].1, position);
        }
    }

    fn edit(&mut self, edit: Edit, position: usize) -> Cargo {
        let (at, size) = (Point::Edit(position), self.allocation.edit_size(position));
        let reg = |number: Reg| Place::Reg(Cell::new(number, size));
        let slot = |number: Slot| {
            let (slot, part) = Part::of(number.index(), size);
            Place::Slot(slot, part)
        };
        let copies: SmallVec<[_; Edit::MAX_WORDS]> = match edit {
            Edit::Move { from, to } if from == to => SmallVec::new(),
            Edit::Move { from, to } => smallvec![(reg(from), reg(to))],
            Edit::Swap(a, b) => smallvec![(reg(a), reg(b)), (reg(b), reg(a))],
            Edit::Spill { from, to, words } => {
                (0..words.into()).map(|n| (reg(from.plus(n)), slot(to.plus(n)))).collect()
            }
            Edit::Fill { from, to, words } => {
                (0..words.into()).map(|n| (slot(from.plus(n)), reg(to.plus(n)))).collect()
            }
            Edit::Remat { word, to } => {
                let Ok(found) =
                    self.recomputations.binary_search_by_key(&position, |it| it.position)
                else {
                    self.write(reg(to), at);
                    return smallvec![Some(word)];
                };
                let (problem, Recomputation { inst, sources, .. }) =
                    (self.problem, self.recomputations[found]);
                let placed = |id, base: Reg| {
                    let words = problem.operand_words(id).iter().enumerate();
                    words.map(move |(offset, &word)| (reg(base.plus(offset)), word))
                };
                let written = problem.results(inst).flat_map(|id| placed(id, to));
                let cargo =
                    written.map(|(place, word)| (self.write(place, at), Some(word)).1).collect();
                for (place, word) in
                    problem.sources(inst).zip(sources).flat_map(|(id, &it)| placed(id, it))
                {
                    self.read(place, word.is_defined().then_some(word).as_slice(), at);
                }
                return cargo;
            }
        };
        // All of an edit's writes are met before any of its reads is added, for the sake of swaps.
        let (mut cargo, mut reads) = (Cargo::new(), Vec::new());
        for &(from, to) in &copies {
            let first = reads.len();
            reads.extend(
                from.carried().into_iter().zip(to.carried()).map(|it| (it.0, self.write(it.1, at))),
            );
            let mut names = reads[first..].iter().flat_map(|(_, names)| names).copied();
            let name = names.next();
            if let (Edit::Spill { .. }, Some(name)) = (edit, name) {
                names.for_each(|other| _ = self.trace.heirs.entry(name).or_default().insert(other));
            }
            cargo.push(name);
        }
        reads.iter().for_each(|(from, names)| self.read(*from, names, at));
        cargo
    }

    fn read(&mut self, place: Place, names: &[Word], at: Point) {
        self.needs.extend(names.iter().map(|&word| (place, word)));
        if let (Place::Reg(reg), [word, ..]) = (place, names) {
            self.open.entry(reg).or_insert((*word, at));
        }
    }

    /// Takes the needs of `place`.
    fn write(&mut self, place: Place, at: Point) -> Names {
        let needs = self.needs.range((place, Word::new(0))..=(place, Word::UNDEFINED));
        let names: Names = needs.map(|&(_, word)| word).collect();
        names.iter().for_each(|&word| _ = self.needs.remove(&(place, word)));
        if let Place::Reg(reg) = place {
            self.close(reg, at);
        }
        names
    }

    fn close(&mut self, cell: Cell, from: Point) {
        let bar = self.open.remove(&cell).map(|(word, to)| Bar { cell, word, from, to });
        self.trace.bars.extend(bar);
    }
}

fn phi_source(problem: &Problem, phi: Word, join: Block, predecessor: Block) -> Word {
    // Words are numbered in the order of their definitions.
    let position = problem.phis(join).partition_point(|&value| problem.words(value)[0] < phi);
    problem.words(problem.phi_sources(predecessor)[position])[0]
}
