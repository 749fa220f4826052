//! Ties cells together at fixed biases.
//!
//! A vector result is a bundle. A constrained source starts another, with one cell for each
//! component, and takes in the bundle of each of its words. Where that would put two live words in
//! one register, or leave the bundle no place, the component is a copy instead.

use super::super::mask::RegMask;
use super::{Cell, Straight};
use crate::{Inst, OperandId, Origin, Problem, Reg, Word};

/// In place of a bundle or a cell: none.
pub(super) const ALONE: u32 = u32::MAX;

/// The most cells in a bundle, which bounds the work of joining two.
const MOST_CELLS: u32 = 48;

#[derive(Clone, Copy, Debug)]
pub(super) struct Bundle {
    /// The head of its list of cells. One that was taken into another has none.
    pub first: u32,
    count: u32,
    /// Its affinity mask: the registers that bias 0 can have.
    pub bases: u64,
}

impl Straight {
    pub(super) fn form_bundles(&mut self, problem: &Problem) -> Option<()> {
        self.bundles.clear();
        self.copies.clear();
        self.anchors.clear();
        self.clobbers.clear();
        for &(value, _) in problem.preloads() {
            for &word in problem.words(value) {
                if let Origin::Preload(reg) = problem.origin(word) {
                    let bundle = self.new_bundle(Some(u64::single(reg)))?;
                    self.attach(bundle, word.0, 0);
                }
            }
        }
        for &inst in &self.constrained {
            self.clobbers.extend(problem.clobbers(inst).map(|&set| (inst.0, u64::from_set(set))));
        }
        (0..self.constrained.len()).try_for_each(|n| self.constrain(problem, self.constrained[n]))
    }

    fn constrain(&mut self, problem: &Problem, inst: Inst) -> Option<()> {
        for result in problem.results(inst).filter(|&result| !problem.is_loose(result)) {
            let bundle = self.new_bundle(self.bases(problem, result))?;
            let words = problem.operand_words(result);
            (0..).zip(words).for_each(|(bias, word)| self.attach(bundle, word.0, bias));
            self.anchors.push((result, words[0].0, 0));
        }
        for (number, source) in (0..).zip(problem.sources(inst)) {
            let tie = problem.results(inst).find(|&it| problem.operand(it).tied == Some(number));
            let bases = self.bases(problem, source);
            match tie.map(|result| self.cells[problem.operand_words(result)[0].index()]) {
                // The source would have to know where an earlier one has moved the result to.
                Some(result) if result.bias != 0 => return None,
                Some(result) => {
                    self.bundles[result.bundle as usize].bases &= bases?;
                    self.gather(problem, inst, source, result.bundle)?;
                }
                None if problem.is_loose(source) => {}
                None => {
                    let bundle = self.new_bundle(bases)?;
                    self.gather(problem, inst, source, bundle)?;
                }
            }
        }
        Some(())
    }

    /// The first registers that an operand can have, if there are any below 64.
    fn bases(&self, problem: &Problem, id: OperandId) -> Option<u64> {
        let (operand, width) = (problem.operand(id), problem.operand_words(id).len());
        match operand.fixed {
            Some(base) => (base.index() + width <= 64).then(|| u64::single(base)),
            None => Some(self.allowed.starts(width, operand.align)),
        }
    }

    /// Puts the words of `source` in `bundle`, from bias 0 on.
    fn gather(
        &mut self,
        problem: &Problem,
        inst: Inst,
        source: OperandId,
        bundle: u32,
    ) -> Option<()> {
        let (words, mut anchor) = (problem.operand_words(source), None);
        for (bias, &word) in (0..).zip(words).filter(|(_, word)| word.is_defined()) {
            let cell = match self.join(bundle, word, bias, (inst, words)) {
                Some(()) => word.0,
                None => self.copy(bundle, word, bias, inst)?,
            };
            anchor = Some((source, cell, bias as u8));
        }
        self.anchors.push(anchor?);
        Some(())
    }

    /// Gives `word` this `bias` in `bundle`, and brings its own bundle along, if that works. They
    /// must leave room for the other `words` that `inst` reads from there.
    fn join(
        &mut self,
        bundle: u32,
        word: Word,
        bias: i8,
        (inst, words): (Inst, &[Word]),
    ) -> Option<()> {
        let (cell, host) = (self.cells[word.index()], self.bundles[bundle as usize]);
        if cell.bundle == bundle {
            return (cell.bias == bias).then_some(());
        }
        let alone = Bundle { first: word.0, count: 1, bases: self.allowed };
        let guest = self.bundles.get(cell.bundle as usize).copied().unwrap_or(alone);
        let shift = bias - cell.bias;
        if shift.abs() >= 32 || host.count + guest.count > MOST_CELLS {
            return None;
        }
        let mut bases = host.bases & guest.bases.lowered(shift.into());
        for (index, member) in self.members(guest.first) {
            let bias = member.bias + shift;
            let wanted = words.get(bias as usize).filter(|it| it.is_defined() && it.0 != index);
            let is_in_the_way = wanted.is_some() && member.start <= inst.0 && inst.0 < member.end;
            if bias.abs() >= 32 || is_in_the_way || self.collides(host, member, bias) {
                return None;
            }
            bases &= (!self.clobbered(member)).lowered(bias.into());
        }
        self.bundles[bundle as usize].bases = Some(bases).filter(|&bases| bases != 0)?;
        if let Some(emptied) = self.bundles.get_mut(cell.bundle as usize) {
            emptied.first = ALONE;
        }
        let mut next = guest.first;
        while let Some(&member) = self.cells.get(next as usize) {
            self.attach(bundle, next, member.bias + shift);
            next = member.next;
        }
        Some(())
    }

    /// Adds a cell to `bundle` for a copy of `word` that only `inst` reads.
    fn copy(&mut self, bundle: u32, word: Word, bias: i8, inst: Inst) -> Option<u32> {
        let (start, end, index) = (inst.0, inst.0 + 1, self.cells.len() as u32);
        let cell = Cell { start, end, bundle, next: ALONE, bias, register: Reg(0) };
        // The full allocator can keep a copy for the next time.
        let is_repeat = self.copies.iter().rev().take(4).any(|&copied| copied == word);
        if is_repeat || self.collides(self.bundles[bundle as usize], &cell, bias) {
            return None;
        }
        self.cells.push(cell);
        self.copies.push(word);
        self.attach(bundle, index, bias);
        Some(index)
    }

    fn collides(&self, bundle: Bundle, cell: &Cell, bias: i8) -> bool {
        let mut members = self.members(bundle.first);
        members.any(|(_, it)| it.bias == bias && it.start < cell.end && cell.start < it.end)
    }

    fn new_bundle(&mut self, bases: Option<u64>) -> Option<u32> {
        self.bundles.push(Bundle { first: ALONE, count: 0, bases: bases? });
        Some(self.bundles.len() as u32 - 1)
    }

    #[inline]
    fn attach(&mut self, bundle: u32, index: u32, bias: i8) {
        let Bundle { first, count, .. } = &mut self.bundles[bundle as usize];
        let cell = &mut self.cells[index as usize];
        (cell.bundle, cell.bias, cell.next) = (bundle, bias, std::mem::replace(first, index));
        *count += 1;
    }

    /// The cells of the list that starts at `first`, each with its index.
    #[inline]
    pub(super) fn members(&self, first: u32) -> impl Iterator<Item = (u32, &Cell)> {
        let at = |index: u32| Some((index, self.cells.get(index as usize)?));
        std::iter::successors(at(first), move |(_, cell)| at(cell.next))
    }
}
