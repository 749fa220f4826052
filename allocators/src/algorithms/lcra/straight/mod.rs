//! A short cut for the commonest shader: one block that fits its best tier without splitting.
//!
//! It is the same model. But in one block a word's life is a single interval, known after one pass,
//! and nothing needs mending afterwards, so there is no liveness, no graph and no walk. [`bundles`]
//! ties together what vectors, ties and fixed operands relate. Bundles are placed first, then the
//! other words in program order. If anything finds no register, the full allocator takes over.
//!
//! Tick `n` is the time between instructions `n - 1` and `n`.

mod bundles;

use self::bundles::{ALONE, Bundle};
use super::mask::{RegMask, RoundRobin};
use crate::shared::lists::reset;
use crate::{Allocation, Edit, Inst, OperandId, Origin, Problem, Reg, Tier, Word};

/// A word, or a copy of one that is made for a single instruction.
#[derive(Clone, Copy, Debug)]
struct Cell {
    /// It is live in the ticks from `start` to just before `end`.
    start: u32,
    end: u32,
    /// Its bundle, the next cell of that, and how far its register is from the bundle's.
    bundle: u32,
    next: u32,
    bias: i8,
    register: Reg,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Straight {
    allowed: u64,
    /// The words, then the copies.
    cells: Vec<Cell>,
    bundles: Vec<Bundle>,
    /// For each copy: of which word.
    copies: Vec<Word>,
    /// The instructions that are not plain.
    constrained: Vec<Inst>,
    /// Each of their operands that has a bundle, with a cell of it and that cell's component.
    anchors: Vec<(OperandId, u32, u8)>,
    clobbers: Vec<(u32, u64)>,
    /// By tick: the registers of the bundles, and those that other words give up.
    timeline: Vec<u64>,
    freed: Vec<u64>,
}

impl Straight {
    /// The allocation in `tier`, if the short cut finds one.
    pub fn allocate(&mut self, problem: &Problem, tier: &Tier, spread: bool) -> Option<Allocation> {
        if problem.blocks().len() != 1 || tier.allowed.last()?.index() >= 64 {
            return None;
        }
        self.allowed = u64::from_set(tier.allowed);
        self.find_lives(problem);
        self.form_bundles(problem)?;
        let mut round_robin = RoundRobin::new(spread);
        reset(&mut self.timeline, problem.inst_count() + 1, 0);
        self.place_bundles(&mut round_robin)?;
        let mut edits = Vec::new();
        self.place_words(problem, &mut round_robin, &mut edits)?;
        Some(self.finish(problem, edits))
    }

    fn find_lives(&mut self, problem: &Problem) {
        self.cells.clear();
        self.cells.extend((0..problem.word_count()).map(|word| {
            let (start, end) = match problem.origin(Word::new(word)) {
                Origin::Result(inst) => (inst.0 + 1, inst.0 + 2),
                Origin::Constant => (u32::MAX, 0),
                Origin::Preload(_) | Origin::Phi(_) => (0, 0),
            };
            Cell { start, end, bundle: ALONE, next: ALONE, bias: 0, register: Reg(0) }
        }));
        self.constrained.clear();
        for inst in (0..problem.inst_count()).map(Inst::new) {
            problem.for_each_word_read(inst, |word| {
                let cell = &mut self.cells[word.index()];
                (cell.start, cell.end) = (cell.start.min(inst.0), inst.0 + 1);
            });
            if problem.plain(inst).is_none() {
                self.constrained.push(inst);
            }
        }
    }

    /// The registers that the bundles placed so far and the clobbers forbid `cell`.
    #[inline]
    fn forbidden(&self, cell: &Cell) -> u64 {
        let ticks = &self.timeline[cell.start as usize..cell.end as usize];
        ticks.iter().fold(self.clobbered(cell), |all, busy| all | busy)
    }

    #[inline]
    fn clobbered(&self, cell: &Cell) -> u64 {
        let later = &self.clobbers[self.clobbers.partition_point(|it| it.0 < cell.start)..];
        later.iter().take_while(|it| it.0 + 1 < cell.end).fold(0, |all, it| all | it.1)
    }

    /// Those that have no choice go first.
    fn place_bundles(&mut self, round_robin: &mut RoundRobin<u64>) -> Option<()> {
        for is_fixed in [true, false] {
            for index in 0..self.bundles.len() {
                let Bundle { first, bases, .. } = self.bundles[index];
                if first == ALONE || bases.is_power_of_two() != is_fixed {
                    continue;
                }
                let candidates = self
                    .members(first)
                    .map(|(_, cell)| (!self.forbidden(cell)).lowered(cell.bias.into()));
                let candidates = candidates.fold(bases, |all, own| all & own);
                let base =
                    if is_fixed { candidates.lowest() } else { round_robin.choose(candidates, 1) }?;
                let mut next = first;
                while let Some(cell) = self.cells.get_mut(next as usize) {
                    cell.register = Reg(base.0.wrapping_add_signed(cell.bias));
                    let ticks = &mut self.timeline[cell.start as usize..cell.end as usize];
                    ticks.iter_mut().for_each(|busy| *busy |= 1 << cell.register.0);
                    next = cell.next;
                }
            }
        }
        Some(())
    }

    /// Places the words that are in no bundle, as they begin, and loads the constants.
    fn place_words(
        &mut self,
        problem: &Problem,
        round_robin: &mut RoundRobin<u64>,
        edits: &mut Vec<(Inst, Edit)>,
    ) -> Option<()> {
        reset(&mut self.freed, problem.inst_count() + 2, 0);
        let words = (0..problem.word_count()).map(Word::new);
        let is_loaded = |&word: &Word| {
            problem.origin(word) == Origin::Constant && self.cells[word.index()].end > 0
        };
        let load =
            |word: Word| (Inst(self.cells[word.index()].start), Edit::Remat { word, to: Reg(0) });
        edits.extend(words.clone().filter(is_loaded).map(load));
        edits.sort_by_key(|&(inst, _)| inst);

        let (mut free, mut now) = (self.allowed, 0);
        let mut place = |word: Word| {
            let cell = self.cells[word.index()];
            if cell.bundle != ALONE {
                return Some(cell.register);
            }
            while now < cell.start {
                now += 1;
                free |= self.freed[now as usize];
            }
            let register = round_robin.choose(free & !self.forbidden(&cell), 1)?;
            free &= !(1 << register.0);
            self.freed[cell.end as usize] |= 1 << register.0;
            self.cells[word.index()].register = register;
            Some(register)
        };
        let mut loads = edits.iter_mut().peekable();
        let results = words.filter_map(|word| match problem.origin(word) {
            Origin::Result(inst) => Some((Some(word), inst)),
            _ => None,
        });
        for (result, inst) in results.chain([(None, Inst(u32::MAX))]) {
            while let Some((_, Edit::Remat { word, to })) = loads.next_if(|load| load.0 <= inst) {
                *to = place(*word)?;
            }
            if let Some(word) = result {
                place(word)?;
            }
        }
        Some(())
    }

    fn finish(&self, problem: &Problem, mut edits: Vec<(Inst, Edit)>) -> Allocation {
        // An undefined word can be read anywhere.
        let anywhere = self.allowed.lowest().unwrap_or_default();
        let register =
            |word: &Word| self.cells.get(word.index()).map_or(anywhere, |it| it.register);
        let mut registers: Vec<_> = problem.scalar_words().iter().map(register).collect();
        for &(operand, cell, component) in &self.anchors {
            registers[operand.index()] = Reg(self.cells[cell as usize].register.0 - component);
        }
        // A copy's register is free while all of its instruction's sources are live, so no order
        // among copies matters.
        for (&word, copy) in self.copies.iter().zip(&self.cells[problem.word_count()..]) {
            let edit = match problem.origin(word) {
                Origin::Constant => Edit::Remat { word, to: copy.register },
                _ => Edit::Move { from: register(&word), to: copy.register },
            };
            edits.push((Inst(copy.start), edit));
        }
        if !self.copies.is_empty() {
            edits.sort_by_key(|&(inst, _)| inst);
        }
        Allocation::new(0, registers, edits)
    }
}
