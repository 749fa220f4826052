//! Poses spilling as a linear program.
//!
//! Its variables say that a word is *absent* from the registers somewhere in a region, *filled* in
//! a region, *in memory* at a point of some store depth, or *stored* at some loop depth. Read off a
//! valid allocation as 0 or 1, they meet every constraint here, and each fill or store is priced at
//! no more than its block charges. So the minimum is at most what that allocation pays for words.

use std::collections::BTreeMap;

use rabench_allocators::{Origin, Problem, Word};

use super::capacity::{Shortage, WHOLE, room};
use super::program::{Program, Variable};
use super::regions::{Head, RegionId, Regions};

/// The cheapest way to relieve `shortages`. Only what they depend on gets a variable.
pub(super) fn pose(problem: &Problem, regions: &Regions, shortages: &[Shortage]) -> Program {
    let mut relaxation = Relaxation {
        problem,
        regions,
        program: Program::default(),
        absent: BTreeMap::new(),
        in_memory: BTreeMap::new(),
        pending_regions: Vec::new(),
        pending_stores: Vec::new(),
    };
    relaxation.relieve(shortages);
    for (id, absent) in relaxation.absent.clone() {
        let region = regions.get(id);
        let in_memory = relaxation.in_memory(region.word, region.store_depth);
        relaxation.program.at_most_sum(absent, &[in_memory]);
    }
    while let Some((id, absent)) = relaxation.pending_regions.pop() {
        relaxation.require_fill(id, absent);
    }
    while let Some((word, depth)) = relaxation.pending_stores.pop() {
        for (source, depth) in relaxation.sources(word, depth) {
            relaxation.in_memory(source, depth);
        }
    }
    relaxation.require_stores();
    relaxation.program
}

struct Relaxation<'a> {
    problem: &'a Problem,
    regions: &'a Regions<'a>,
    program: Program,
    absent: BTreeMap<RegionId, Variable>,
    /// By word and store depth.
    in_memory: BTreeMap<(Word, u32), Variable>,
    /// Those whose variable has not been followed up yet.
    pending_regions: Vec<(RegionId, Variable)>,
    pending_stores: Vec<(Word, u32)>,
}

impl Relaxation<'_> {
    fn absent(&mut self, id: RegionId) -> Variable {
        *self.absent.entry(id).or_insert_with(|| {
            let variable = self.program.variable(0.0, 1.0);
            self.pending_regions.push((id, variable));
            variable
        })
    }

    fn in_memory(&mut self, word: Word, store_depth: u32) -> Variable {
        *self.in_memory.entry((word, store_depth)).or_insert_with(|| {
            self.pending_stores.push((word, store_depth));
            self.program.variable(0.0, 1.0)
        })
    }

    /// The absent room at each shortage lies between its excess and all that is live. Neighbours
    /// have nearly the same candidates, so each is written as a difference from the last.
    fn relieve(&mut self, shortages: &[Shortage]) {
        let none = Shortage { candidates: Vec::new(), excess: 0 };
        let (mut last, mut last_surplus) = (&none, None);
        for shortage in shortages {
            let live: u32 = shortage.candidates.iter().map(|&(_, room)| room).sum();
            let surplus = self.program.variable(0.0, (live - shortage.excess).into());
            let gained = shortage.beyond(last).map(|(id, room)| (id, f64::from(room)));
            let lost = last.beyond(shortage).map(|(id, room)| (id, -f64::from(room)));
            let mut terms: Vec<_> =
                gained.chain(lost).map(|(id, room)| (self.absent(id), room)).collect();
            terms.push((surplus, -1.0));
            terms.extend(last_surplus.map(|variable| (variable, 1.0)));
            self.program.equal(terms, f64::from(shortage.excess) - f64::from(last.excess));
            (last, last_surplus) = (shortage, Some(surplus));
        }
    }

    /// A word that is absent in a region is filled there, or absent beyond each edge at its head.
    fn require_fill(&mut self, id: RegionId, absent: Variable) {
        let regions = self.regions;
        let region = regions.get(id);
        let cost = self.cost(region.word, region.loop_depth);
        let Head::Edges(edges) = &region.head else { return self.program.charge(absent, cost) };
        let filled = self.program.variable(cost, 1.0);
        let onward = edges.iter().filter_map(|&(block, name)| regions.at_entry(block, name));
        for next in onward.filter(|&next| next != id) {
            let still_absent = self.absent(next);
            self.program.at_most_sum(absent, &[filled, still_absent]);
        }
    }

    /// A word in memory is stored at its store depth or deeper, unless it is a phi whose source is
    /// in memory on each edge. A source without regions is taken to be.
    fn require_stores(&mut self) {
        let mut stores = Vec::new();
        let mut last_word = None;
        // Deepest first, so that `stores` has those that serve this depth.
        for (&(word, depth), &in_memory) in self.in_memory.iter().rev() {
            if last_word.replace(word) != Some(word) {
                stores.clear();
            }
            stores.push(self.program.variable(self.cost(word, depth), 1.0));
            if !matches!(self.problem.origin(word), Origin::Phi(_)) {
                self.program.at_most_sum(in_memory, &stores);
            }
            for source in self.sources(word, depth) {
                let inherited = self.in_memory[&source];
                self.program.at_most_sum(in_memory, &[&stores[..], &[inherited]].concat());
            }
        }
    }

    /// The words, with their store depths, whose slot `word` can inherit.
    fn sources(&self, word: Word, store_depth: u32) -> Vec<(Word, u32)> {
        let Origin::Phi(block) = self.problem.origin(word) else { return Vec::new() };
        self.regions.sources(block, word).filter(|&source| source != (word, store_depth)).collect()
    }

    fn cost(&self, word: Word, loop_depth: u32) -> f64 {
        Problem::access_cost_at_depth(loop_depth) as f64 * f64::from(room(self.problem, word))
            / f64::from(WHOLE)
    }
}
