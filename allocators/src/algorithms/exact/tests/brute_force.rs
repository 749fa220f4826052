//! The fewest copies, by trying every home for each word and every base for each operand.
//!
//! It works from the contract on an array of registers, and shares nothing with the model or even
//! with the liveness analysis.

use std::collections::BTreeSet;

use super::tiny::REGISTERS;
use crate::{Block, Inst, OperandId, Origin, Problem, Reg, RegSet, Tier, Word};

pub fn fewest_copies(problem: &Problem, tier: &Tier) -> Option<usize> {
    let mut editable = tier.allowed;
    for source in (0..problem.inst_count()).flat_map(|inst| problem.sources(Inst::new(inst))) {
        if let Some(base) = problem.operand(source).fixed {
            editable |= RegSet::span(base, problem.operand_words(source).len());
        }
    }
    let live = liveness(problem);
    let size = problem.register_file().len();
    Enumeration { problem, size, allowed: tier.allowed, editable, live }.over_homes(&mut Vec::new())
}

fn is_variable(problem: &Problem, word: Word) -> bool {
    word.is_defined() && problem.origin(word) != Origin::Constant
}

/// What `block` gives to `word`, if that is a phi of its successor.
fn phi_source(problem: &Problem, block: Block, word: Word) -> Option<Word> {
    let phis = problem.phis(*problem.successors(block).first()?);
    let position = phis.iter().position(|&phi| problem.words(phi) == [word])?;
    Some(problem.words(problem.phi_sources(block)[position])[0])
}

/// The words that are live after `inst`, given those before each instruction.
fn live_after(problem: &Problem, before: &[BTreeSet<Word>], inst: Inst) -> BTreeSet<Word> {
    let block = problem.block_of(inst);
    if inst != problem.terminator(block) {
        return before[inst.index() + 1].clone();
    }
    let entering = |&successor: &Block| &before[problem.first_inst(successor).index()];
    let words = problem.successors(block).iter().flat_map(entering);
    let words = words.map(|&word| phi_source(problem, block, word).unwrap_or(word));
    words.filter(|&word| is_variable(problem, word)).collect()
}

/// The words that are live before and after each instruction.
fn liveness(problem: &Problem) -> Vec<[BTreeSet<Word>; 2]> {
    let insts = || (0..problem.inst_count()).map(Inst::new);
    let mut before = vec![BTreeSet::new(); problem.inst_count()];
    let mut previous = Vec::new();
    while before != previous {
        previous = before.clone();
        for inst in insts().rev() {
            let mut live = live_after(problem, &before, inst);
            live.retain(|&word| problem.origin(word) != Origin::Result(inst));
            let read = problem.sources(inst).flat_map(|source| problem.operand_words(source));
            live.extend(read.filter(|&&word| is_variable(problem, word)));
            before[inst.index()] = live;
        }
    }
    insts().map(|inst| [before[inst.index()].clone(), live_after(problem, &before, inst)]).collect()
}

struct Enumeration<'a> {
    problem: &'a Problem,
    /// How many registers exist.
    size: usize,
    allowed: RegSet,
    editable: RegSet,
    live: Vec<[BTreeSet<Word>; 2]>,
}

impl Enumeration<'_> {
    /// The best of all ways to complete `homes`, which are by word.
    fn over_homes(&self, homes: &mut Vec<Reg>) -> Option<usize> {
        if homes.len() == self.problem.word_count() {
            return self.copies(homes);
        }
        let word = Word::new(homes.len());
        let sets = || self.live.iter().flatten().filter(|set| set.contains(&word));
        let taken: RegSet =
            sets().flatten().filter_map(|o| homes.get(o.index()).copied()).collect();
        let choices = if sets().next().is_some() { REGISTERS } else { 1 };
        let attempt = |reg| {
            homes.push(reg);
            let copies = self.over_homes(homes);
            homes.pop();
            copies
        };
        (0..choices).map(Reg).filter(|&reg| !taken.contains(reg)).filter_map(attempt).min()
    }

    /// What it costs to get a word from one register, or a constant from none, into another.
    fn price(&self, from: Option<Reg>, to: Reg) -> Option<usize> {
        match from == Some(to) {
            true => Some(0),
            false => self.editable.contains(to).then_some(usize::from(from.is_some())),
        }
    }

    fn home(&self, homes: &[Reg], word: Word) -> Option<Reg> {
        is_variable(self.problem, word).then(|| homes[word.index()])
    }

    fn copies(&self, homes: &[Reg]) -> Option<usize> {
        let (problem, mut total) = (self.problem, 0);
        for &word in &self.live[0][0] {
            let Origin::Preload(reg) = problem.origin(word) else { unreachable!() };
            total += self.price(Some(reg), homes[word.index()])?;
        }
        for block in problem.blocks() {
            for &successor in problem.successors(block) {
                for &phi in &self.live[problem.first_inst(successor).index()][0] {
                    if let Some(word) = phi_source(problem, block, phi).filter(|w| w.is_defined()) {
                        total += self.price(self.home(homes, word), homes[phi.index()])?;
                    }
                }
            }
            for inst in problem.insts(block) {
                total += self.over_bases(homes, inst, &mut Vec::new())?;
            }
        }
        Some(total)
    }

    /// The best of all ways to complete `bases`, which are those of the operands of `inst`.
    fn over_bases(&self, homes: &[Reg], inst: Inst, bases: &mut Vec<Reg>) -> Option<usize> {
        let Some(operand) = self.operands(inst).nth(bases.len()) else {
            return self.execute(homes, inst, bases);
        };
        let operand = self.problem.operand(operand);
        let tied = operand.tied.map(|source| bases[usize::from(source)]);
        let suits = |base: &Reg| {
            base.0.is_multiple_of(operand.align)
                && base.index() + self.problem.width(operand.value) <= self.size
                && [operand.fixed, tied].iter().flatten().all(|wanted| wanted == base)
        };
        let attempt = |base| {
            bases.push(base);
            let copies = self.over_bases(homes, inst, bases);
            bases.pop();
            copies
        };
        (0..REGISTERS).map(Reg).filter(suits).filter_map(attempt).min()
    }

    fn operands(&self, inst: Inst) -> impl Iterator<Item = OperandId> {
        self.problem.sources(inst).chain(self.problem.results(inst))
    }

    fn execute(&self, homes: &[Reg], inst: Inst, bases: &[Reg]) -> Option<usize> {
        let (problem, after) = (self.problem, &self.live[inst.index()][1]);
        let mut surviving = [None; 2 * REGISTERS as usize];
        for &word in after.iter().filter(|&&word| problem.origin(word) != Origin::Result(inst)) {
            let home = homes[word.index()];
            if problem.clobbers(inst).is_some_and(|clobbers| clobbers.contains(home)) {
                return None;
            }
            surviving[home.index()] = Some(word);
        }
        let (mut reading, mut writing, mut total) = (surviving, surviving, 0);
        for (number, (id, base)) in self.operands(inst).zip(bases).enumerate() {
            let words = problem.operand_words(id).iter().enumerate();
            for (offset, &word) in words.filter(|(_, word)| word.is_defined()) {
                let reg = base.plus(offset);
                if number < problem.sources(inst).len() {
                    match reading[reg.index()].replace(word) {
                        None => total += self.price(self.home(homes, word), reg)?,
                        Some(held) if held == word => {}
                        Some(_) => return None,
                    }
                    continue;
                }
                let is_allowed = self.allowed.contains(reg) || problem.operand(id).fixed.is_some();
                if !is_allowed || writing[reg.index()].replace(word).is_some() {
                    return None;
                }
                if after.contains(&word) {
                    total += self.price(Some(reg), homes[word.index()])?;
                }
            }
        }
        Some(total)
    }
}
