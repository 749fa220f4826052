//! The checker against the plain forward analysis, on allocations that are slightly wrong.

use std::collections::BTreeSet;

use rabench_allocators::{
    Allocation, Block, Edit, Fault, Place, Problem, Reg, Registry, Slot, Word, check, random,
};
use rand::seq::{IndexedMutRandom, IndexedRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Which places hold which words.
#[derive(Clone, Default, PartialEq)]
struct Names(BTreeSet<(Place, Word)>);

impl Names {
    fn of(&self, place: Place) -> Vec<Word> {
        self.0.range((place, Word::new(0))..=(place, Word::UNDEFINED)).map(|name| name.1).collect()
    }

    fn set(&mut self, place: Place, words: Vec<Word>) {
        self.of(place).into_iter().for_each(|word| _ = self.0.remove(&(place, word)));
        self.0.extend(words.into_iter().map(|word| (place, word)));
    }

    fn define(&mut self, base: Reg, words: &[Word]) {
        self.0.retain(|(_, word)| !words.contains(word));
        for (offset, &word) in words.iter().enumerate() {
            self.set(Place::Reg(base.plus(offset)), vec![word]);
        }
    }

    fn apply(&mut self, edit: Edit) {
        let pairs = |reg: Reg, slot: Slot, words: u8| {
            (0..words.into()).map(move |n| (Place::Reg(reg.plus(n)), Place::Slot(slot.plus(n))))
        };
        let copies = match edit {
            Edit::Remat { word, to } => return self.set(Place::Reg(to), vec![word]),
            Edit::Move { from, to } => vec![(Place::Reg(from), Place::Reg(to))],
            Edit::Swap(a, b) => {
                vec![(Place::Reg(a), Place::Reg(b)), (Place::Reg(b), Place::Reg(a))]
            }
            Edit::Spill { from, to, words } => pairs(from, to, words).collect(),
            Edit::Fill { from, to, words } => pairs(to, from, words).map(|(r, s)| (s, r)).collect(),
        };
        let read: Vec<_> = copies.into_iter().map(|(from, to)| (to, self.of(from))).collect();
        read.into_iter().for_each(|(to, words)| self.set(to, words));
    }

    /// Runs a block, and says whether every source found its words.
    fn run(&mut self, problem: &Problem, allocation: &Allocation, block: Block) -> bool {
        let words = |id| problem.words(problem.operand(id).value);
        let mut is_right = true;
        for inst in problem.insts(block) {
            let edits = allocation.edits.iter().filter(|edit| edit.0 == inst);
            edits.for_each(|edit| self.apply(edit.1));
            for id in problem.sources(inst) {
                for (offset, &word) in words(id).iter().enumerate() {
                    let reg = allocation.registers[id.index()].plus(offset);
                    is_right &= !word.is_defined() || self.0.contains(&(Place::Reg(reg), word));
                }
            }
            let clobbers = problem.clobbers(inst).into_iter().flat_map(|set| set.iter());
            clobbers.for_each(|reg| self.set(Place::Reg(reg), Vec::new()));
            problem
                .results(inst)
                .for_each(|id| self.define(allocation.registers[id.index()], words(id)));
        }
        is_right
    }

    /// The names after an edge. A phi whose source is undefined is in all `places`.
    fn across(&self, problem: &Problem, from: Block, to: Block, places: &[Place]) -> Names {
        let word = |&value| problem.words(value)[0];
        let phis: Vec<_> = problem.phis(to).iter().map(word).collect();
        let mut names: BTreeSet<_> =
            self.0.iter().filter(|n| !phis.contains(&n.1)).copied().collect();
        for (&phi, source) in phis.iter().zip(problem.phi_sources(from).iter().map(word)) {
            let holds =
                |&&place: &&Place| !source.is_defined() || self.0.contains(&(place, source));
            names.extend(places.iter().filter(holds).map(|&place| (place, phi)));
        }
        Names(names)
    }
}

fn model_accepts(problem: &Problem, allocation: &Allocation) -> bool {
    let slots = allocation.edits.iter().flat_map(|&(_, edit)| match edit {
        Edit::Fill { from, words, .. } => from.0..from.0 + u32::from(words),
        _ => 0..0,
    });
    let registers = (0..=u8::MAX).map(|n| Place::Reg(Reg(n)));
    let places: Vec<_> = registers.chain(slots.map(|n| Place::Slot(Slot(n)))).collect();
    let mut entry = Names::default();
    problem.preloads().iter().for_each(|&(value, base)| entry.define(base, problem.words(value)));
    let mut at_start = vec![None; problem.blocks().len()];
    at_start[0] = Some(entry);
    loop {
        let before = at_start.clone();
        for block in problem.blocks() {
            let mut names = at_start[block.index()].clone().expect("a predecessor came earlier");
            if !names.run(problem, allocation, block) {
                return false;
            }
            for &next in problem.successors(block) {
                let arriving = names.across(problem, block, next, &places);
                let known = at_start[next.index()].get_or_insert_with(|| arriving.clone());
                known.0.retain(|name| arriving.0.contains(name));
            }
        }
        if at_start == before {
            return true;
        }
    }
}

fn mutate(allocation: &mut Allocation, rng: &mut ChaCha8Rng) {
    let used = allocation.registers.choose(rng).copied().unwrap_or_default();
    let reg = if rng.random_bool(0.9) { used } else { Reg(rng.random()) };
    let edits = &mut allocation.edits;
    if edits.is_empty() || rng.random_bool(0.3) {
        allocation.registers.choose_mut(rng).into_iter().for_each(|old| *old = reg);
        return;
    }
    let index = rng.random_range(0..edits.len());
    let (inst, earlier) = (edits[index].0, index.saturating_sub(1));
    match (rng.random_range(0..5), &mut edits[index].1) {
        (0, _) => _ = edits.remove(index),
        (1, _) => edits.insert(index, (inst, Edit::Swap(reg, Reg(reg.0 ^ 1)))),
        (2, _) => (edits[earlier].1, edits[index].1) = (edits[index].1, edits[earlier].1),
        (3, Edit::Fill { from: slot, .. } | Edit::Spill { to: slot, .. }) => slot.0 ^= 1,
        (_, Edit::Fill { words, .. } | Edit::Spill { words, .. }) => *words += 1,
        (_, Edit::Move { to, .. } | Edit::Remat { to, .. } | Edit::Swap(_, to)) => *to = reg,
    }
}

#[test]
fn the_checker_agrees_with_the_forward_analysis() {
    let mut allocator = Registry::builtin().resolve("linear-scan").unwrap().instantiate().unwrap();
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let (mut harmless, mut harmful) = (0, 0);
    let problems = (0..).map(random::solvable).filter(|problem| problem.inst_count() < 60);
    for problem in problems.take(200) {
        let good = allocator.allocate(&problem).unwrap();
        for _ in 0..10 {
            let mut mutant = good.clone();
            mutate(&mut mutant, &mut rng);
            let verdict = check(&problem, &mutant);
            match verdict.as_ref().map_err(|error| error.fault) {
                Ok(()) => harmless += 1,
                Err(Fault::Missing { .. }) => harmful += 1,
                Err(_) => continue,
            }
            let expected = model_accepts(&problem, &mutant);
            assert_eq!(verdict.is_ok(), expected, "{verdict:?}\n{problem}{mutant:?}");
        }
    }
    assert!(harmless > 200 && harmful > 200, "{harmless} harmless and {harmful} harmful");
}
