//! The least cost of spilling word by word, found by trying everything, and problems small enough
//! for that. It gives each word a place of its own, so no relaxation may exceed it.

use std::collections::BTreeMap;

use rabench_allocators::analysis::Liveness;
use rabench_allocators::{Block, Ids, OperandId, Problem, ProblemBuilder, Value, Word};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{operands, tier};

const REGISTERS: usize = 2;

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Straight,
    Diamond,
    Loop,
}

/// A problem with few words, all of one register.
pub fn tiny(shape: Shape, seed: u64) -> Problem {
    let builder = ProblemBuilder::new(&[tier(REGISTERS)]);
    let mut w = Writer { builder, rng: ChaCha8Rng::seed_from_u64(seed) };
    w.builder.block(0);
    let mut values: Vec<_> = (0..3).map(|_| w.inst(&[])).collect();
    w.code(&mut values);
    match shape {
        Shape::Straight => (0..3).for_each(|_| w.code(&mut values)),
        Shape::Diamond => {
            w.branch(&values, &[1, 2]);
            for _ in 0..2 {
                w.builder.block(0);
                w.jump(values.clone(), 3);
            }
            w.builder.block(0);
            values[0] = w.builder.phi();
        }
        Shape::Loop => {
            w.jump(values.clone(), 1);
            w.builder.block(1);
            values[0] = w.builder.phi();
            w.code(&mut values);
            w.branch(&values, &[2, 3]);
            w.builder.block(1);
            w.jump(values.clone(), 1);
            w.builder.block(0);
        }
    }
    values.shuffle(&mut w.rng);
    values.iter().for_each(|&value| _ = w.builder.inst(&operands(&[value]), &[]));
    w.builder.branch(&[], &[]);
    w.builder.finish()
}

struct Writer {
    builder: ProblemBuilder,
    rng: ChaCha8Rng,
}

impl Writer {
    fn some(&mut self, values: &[Value]) -> Vec<Value> {
        let count = self.rng.random_range(0..=REGISTERS);
        values.choose_multiple(&mut self.rng, count).copied().collect()
    }

    fn inst(&mut self, values: &[Value]) -> Value {
        let (sources, result) = (self.some(values), self.builder.result(1));
        self.builder.inst(&operands(&sources), &operands(&[result]));
        result
    }

    /// Up to two instructions, each of whose results replaces one of `values`.
    fn code(&mut self, values: &mut [Value]) {
        for _ in 0..self.rng.random_range(0..=2) {
            let replaced = self.rng.random_range(0..values.len());
            values[replaced] = self.inst(values);
        }
    }

    fn branch(&mut self, values: &[Value], successors: &[usize; 2]) {
        let sources = self.some(values);
        self.builder.branch(&operands(&sources), &successors.map(Block::new));
    }

    /// Ends a block with some code, and gives one of the values to the phi of `target`.
    fn jump(&mut self, mut values: Vec<Value>, target: usize) {
        self.code(&mut values);
        self.builder.jump(Block::new(target), values.choose(&mut self.rng).copied());
    }
}

/// The words in registers and those in slots, as bit masks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct State {
    resident: u64,
    stored: u64,
}

fn mask(words: impl IntoIterator<Item = Word>) -> u64 {
    words.into_iter().fold(0, |mask, word| mask | 1 << word.index())
}

fn subsets(mask: u64) -> impl Iterator<Item = u64> {
    std::iter::successors(Some(mask), move |&subset| Some(subset.checked_sub(1)? & mask))
}

/// All the ways to keep the `live` words.
fn states(live: u64) -> Vec<State> {
    let fitting = subsets(live).filter(|resident| resident.count_ones() as usize <= REGISTERS);
    let with_copies = |resident| {
        subsets(resident).map(move |copies| State { resident, stored: live & !resident | copies })
    };
    fitting.flat_map(with_copies).collect()
}

struct Search<'a> {
    problem: &'a Problem,
    liveness: Liveness,
    /// By block and its state at the start: the least cost of each state at its end.
    crossings: BTreeMap<(Block, State), Vec<(State, usize)>>,
}

/// The least cost of the spills and fills of a [`tiny`] problem, if each moves one word.
pub fn optimum(problem: &Problem) -> usize {
    let mut search =
        Search { problem, liveness: Liveness::new(problem), crossings: BTreeMap::new() };
    for block in problem.blocks() {
        for entry in search.entries(block) {
            let ends = search.cross(block, entry);
            search.crossings.insert((block, entry), ends);
        }
    }
    // With the state at the one join fixed, what remains of the graph is a forest.
    let start = |block, state, joined| search.onward(block, state, joined);
    let empty = State { resident: 0, stored: 0 };
    let costs = match problem.blocks().find(|&block| problem.predecessors(block).len() > 1) {
        None => vec![start(Block::new(0), empty, empty)],
        Some(join) => (search.entries(join).into_iter())
            .map(|state| Some(start(Block::new(0), empty, state)? + start(join, state, state)?))
            .collect(),
    };
    costs.into_iter().flatten().min().expect("each instruction fits")
}

impl Search<'_> {
    fn entries(&self, block: Block) -> Vec<State> {
        states(mask(self.liveness.live_in(block).iter().copied()))
    }

    fn words(&self, operands: Ids<OperandId>) -> u64 {
        mask(operands.map(|id| self.problem.operand_words(id)[0]))
    }

    fn cross(&self, block: Block, entry: State) -> Vec<(State, usize)> {
        let problem = self.problem;
        let mut live = mask(self.liveness.live_out(problem, block));
        let mut steps = Vec::new();
        for inst in problem.insts(block).rev() {
            let (read, written) =
                (self.words(problem.sources(inst)), self.words(problem.results(inst)));
            steps.push((live & !written | read, read, written, live));
            live = live & !written | read;
        }
        let price = problem.access_cost(block) as usize;
        let mut costs = vec![(entry, 0)];
        for (before, read, written, after) in steps.into_iter().rev() {
            let mut next = Vec::new();
            for to in states(before).into_iter().filter(|to| to.resident & read == read) {
                let totals = costs.iter().map(|&(from, cost): &(State, usize)| {
                    let (fills, spills) = (to.resident & !from.resident, to.stored & !from.stored);
                    cost + price * (fills.count_ones() + spills.count_ones()) as usize
                });
                let Some(cost) = totals.min() else { continue };
                // A result can overwrite a word that has a copy in a slot.
                let ends = subsets(to.stored).map(|lost| to.resident & after & !lost | written);
                let ends = ends.filter(|resident| resident.count_ones() as usize <= REGISTERS);
                next.extend(ends.map(|resident| (State { resident, ..to }, cost)));
            }
            next.sort_unstable();
            next.dedup_by_key(|&mut (state, _)| state);
            costs = next;
        }
        costs
    }

    /// The least cost from the start of `block` to the exit, or to the state `joined` at the join.
    fn onward(&self, block: Block, entry: State, joined: State) -> Option<usize> {
        let follow = |end: State, next: Block| {
            let renamed = |held: u64| {
                let live = self.liveness.live_in(next).iter().copied();
                mask(live.filter(|&word| held & mask([self.liveness.across(block, word)]) != 0))
            };
            let state = State { resident: renamed(end.resident), stored: renamed(end.stored) };
            match self.problem.predecessors(next) {
                [_] => self.onward(next, state, joined),
                _ => (joined.resident & !state.resident | joined.stored & !state.stored == 0)
                    .then_some(0),
            }
        };
        let totals = self.crossings[&(block, entry)].iter().filter_map(|&(end, cost)| {
            let successors = self.problem.successors(block).iter();
            Some(cost + successors.map(|&next| follow(end, next)).sum::<Option<usize>>()?)
        });
        totals.min()
    }
}
