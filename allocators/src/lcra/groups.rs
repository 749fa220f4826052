//! Coalescing: places nodes that are joined by affinities together.
//!
//! A group grows from one node along its heaviest affinities, each of which fixes the newcomer's
//! bias against the rest. A newcomer is turned away if a constraint forbids that bias, or if the
//! group would have no register left. Coalescing therefore never costs a member its register, and
//! those turned away start groups of their own.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::graph::Graph;
use super::mask::Mask;
use super::solve::Solver;
use crate::Reg;
use crate::lists::{Marks, reset};

/// How far a member can be from the group's first node, in registers. With a node's width, twice
/// this fits the 64 bits that stand for positions in a group.
const REACH: i32 = 24;

#[derive(Clone, Debug, Default)]
pub(super) struct Grouping {
    /// Each member with its offset from the first.
    members: Vec<(usize, i32)>,
    invited: Marks,
    /// Weight, then order of discovery, node and offset.
    queue: BinaryHeap<(u32, Reverse<u32>, u32, i32)>,
    /// By cell: its position in the group, and the positions of the younger members in its way.
    position: Vec<u64>,
    blocked: Vec<u64>,
    seeds: Vec<usize>,
}

impl<M: Mask> Solver<M> {
    pub(super) fn place_groups(&mut self, graph: &Graph) {
        if graph.affinities.items().is_empty() {
            return;
        }
        reset(&mut self.grouping.position, graph.cells.len(), 0);
        reset(&mut self.grouping.blocked, graph.cells.len(), 0);
        let mut seeds = std::mem::take(&mut self.grouping.seeds);
        seeds.clear();
        seeds.extend((0..graph.nodes.len()).filter(|&node| !graph.affinities.get(node).is_empty()));
        // Those with the least choice go first: the neighbours of fixed nodes, then vectors.
        seeds.sort_by_cached_key(|&node| {
            let mut others =
                graph.affinities.get(node).iter().map(|wish| graph.node_of(wish.other));
            (!others.any(|other| graph.nodes[other].fixed.is_some()), graph.nodes[node].width == 1)
        });
        for &seed in &seeds {
            if !self.is_placed(&graph.nodes[seed]) {
                let candidates = self.grow(graph, seed);
                self.place_group(graph, candidates);
            }
        }
        self.grouping.seeds = seeds;
        for wish in graph.affinities.items() {
            let register = self.solution.register(wish.own);
            if register.is_some() && register == self.solution.register(wish.other) {
                let node = &graph.nodes[graph.node_of(wish.own)];
                node.cells().for_each(|cell| self.solution.homes[cell.index()].firm = true);
            }
        }
    }

    /// Gathers a group, and returns the registers at which `seed` can start.
    fn grow(&mut self, graph: &Graph, seed: usize) -> M {
        self.grouping.members.clear();
        self.grouping.invited.reset(graph.nodes.len());
        self.grouping.queue.push((0, Reverse(0), seed as u32, 0));
        let (mut common, mut discovered) = (!M::default(), 0);
        while let Some((_, _, node, offset)) = self.grouping.queue.pop() {
            let node = node as usize;
            if !self.grouping.invited.insert(node) || self.grouping.collides(graph, node, offset) {
                continue;
            }
            let narrowed = common & self.candidates(graph, node).lowered(offset);
            if narrowed.is_none() {
                continue;
            }
            common = narrowed;
            self.grouping.admit(graph, node, offset);
            for wish in graph.affinities.get(node) {
                let other = graph.node_of(wish.other);
                let offset =
                    offset + graph.offset_of(wish.own) as i32 - graph.offset_of(wish.other) as i32;
                if !self.is_placed(&graph.nodes[other]) && offset.abs() <= REACH {
                    discovered += 1;
                    self.grouping.queue.push((
                        wish.weight,
                        Reverse(discovered),
                        other as u32,
                        offset,
                    ));
                }
            }
        }
        common
    }

    fn place_group(&mut self, graph: &Graph, candidates: M) {
        let Some(&(seed, _)) = self.grouping.members.first() else { return };
        let favourite = self.most_wished_for(graph, candidates);
        let base = favourite.or_else(|| self.choose(candidates, graph.nodes[seed].width));
        let base = base.expect("a group keeps at least one candidate");
        for member in 0..self.grouping.members.len() {
            let (node, offset) = self.grouping.members[member];
            self.grouping.dismiss(graph, node);
            self.place_early(graph, &graph.nodes[node], Reg((i32::from(base.0) + offset) as u8));
        }
    }

    /// The candidate that satisfies the most affinities to nodes that are placed already.
    fn most_wished_for(&self, graph: &Graph, candidates: M) -> Option<Reg> {
        let mut votes = SmallVec::<[(Reg, u64); 8]>::new();
        for &(node, offset) in &self.grouping.members {
            for wish in graph.affinities.get(node) {
                let Some(reg) = self.solution.register(wish.other) else { continue };
                let base =
                    u8::try_from(i32::from(reg.0) - offset - graph.offset_of(wish.own) as i32);
                let Some(base) = base.ok().map(Reg).filter(|&base| candidates.has(base)) else {
                    continue;
                };
                match votes.iter_mut().find(|vote| vote.0 == base) {
                    Some(vote) => vote.1 += u64::from(wish.weight),
                    None => votes.push((base, wish.weight.into())),
                }
            }
        }
        votes.iter().max_by_key(|vote| vote.1).map(|vote| vote.0)
    }
}

impl Grouping {
    /// Whether a constraint keeps `node` from standing at `offset` beside the members.
    fn collides(&self, graph: &Graph, node: usize, offset: i32) -> bool {
        let collides = |(component, cell): (usize, super::graph::Cell)| {
            let older = graph.row(cell).iter().map(|other| self.position[other.index()]);
            older.fold(self.blocked[cell.index()], |all, one| all | one) & bit(offset, component)
                != 0
        };
        !self.members.is_empty() && graph.nodes[node].cells().enumerate().any(collides)
    }

    fn admit(&mut self, graph: &Graph, node: usize, offset: i32) {
        self.members.push((node, offset));
        for (component, cell) in graph.nodes[node].cells().enumerate() {
            let position = bit(offset, component);
            self.position[cell.index()] = position;
            graph.row(cell).iter().for_each(|older| self.blocked[older.index()] |= position);
        }
    }

    fn dismiss(&mut self, graph: &Graph, node: usize) {
        for cell in graph.nodes[node].cells() {
            self.position[cell.index()] = 0;
            graph.row(cell).iter().for_each(|older| self.blocked[older.index()] = 0);
        }
    }
}

fn bit(offset: i32, component: usize) -> u64 {
    1 << (REACH + offset) << component
}
