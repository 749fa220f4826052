//! Gives the nodes their registers.
//!
//! A node's candidates are its affinity mask less whatever its placed neighbours forbid.
//!
//! Fixed nodes go first. Groups, vectors and long-lived scalars follow, largest first, each at its
//! lowest candidate so that they pack tightly, unless half the file is spare. Short-lived scalars
//! fill the gaps in program order.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::Settings;
use super::graph::{Cell, Graph, Node};
use super::groups::{Groups, Member};
use super::mask::{Mask, Turn};
use super::timeline::Timeline;
use super::victims::Tenants;
use crate::shared::lists::reset;
use crate::shared::walk::Home;
use crate::{Reg, RegSet};

/// The area up to which a scalar is left for last. If it then finds no register, little is lost.
const SHORT: u32 = 16;

/// The register of each cell that has one.
#[derive(Clone, Debug, Default)]
pub(super) struct Solution {
    pub homes: Vec<Home>,
}

impl Solution {
    #[inline]
    pub fn home(&self, cell: Cell) -> Home {
        self.homes.get(cell.index()).copied().unwrap_or_default()
    }

    #[inline]
    pub fn register(&self, cell: Cell) -> Option<Reg> {
        self.homes[cell.index()].register
    }
}

/// Something that is placed in one go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Unit {
    Group(u32),
    /// One without affinities.
    Node(u32),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Solver<M> {
    pub solution: Solution,
    pub allowed: RegSet,
    timeline: Timeline<M>,
    pub tenants: Tenants,
    /// The affinity mask of a scalar.
    scalar_bases: M,
    turn: Turn<M>,
    /// Whether large units too can take registers in turn, instead of packing tightly.
    is_roomy: bool,
    order: Vec<(Reverse<u64>, Unit)>,
    part: Vec<Member>,
}

impl<M: Mask> Solver<M> {
    pub fn solve(
        &mut self,
        graph: &Graph,
        groups: &Groups,
        allowed: RegSet,
        pressure: usize,
        settings: Settings,
    ) -> &Solution {
        self.start(graph, allowed, settings);
        self.is_roomy = pressure <= allowed.len() / 2;
        for node in &graph.nodes {
            if let Some(base) = node.fixed {
                self.place(graph, node, base);
            }
        }
        self.place_large_units(graph, groups);
        self.mark_coalesced(graph);
        let mut failed = Vec::new();
        for (index, node) in graph.nodes.iter().enumerate() {
            if !self.is_placed(node) {
                let candidates = self.candidates(graph, node);
                match self.turn.choose(candidates, node.width) {
                    Some(base) => self.place(graph, node, base),
                    None if node.is_constant => {}
                    None => failed.push(index),
                }
            }
        }
        if settings.victims && !failed.is_empty() {
            self.choose_victims(graph, &failed, pressure > allowed.len());
        }
        &self.solution
    }

    fn place_large_units(&mut self, graph: &Graph, groups: &Groups) {
        let mut order = std::mem::take(&mut self.order);
        for group in 0..groups.members.count() {
            let sizes =
                groups.members.get(group).iter().map(|member| size(graph, member.node as usize));
            order.push((Reverse(sizes.sum()), Unit::Group(group as u32)));
        }
        for (index, node) in graph.nodes.iter().enumerate() {
            if (node.width > 1 || node.area > SHORT)
                && node.fixed.is_none()
                && !groups.contains(index)
            {
                order.push((Reverse(size(graph, index)), Unit::Node(index as u32)));
            }
        }
        order.sort_unstable();
        for (_, unit) in order.drain(..) {
            match unit {
                Unit::Group(group) => self.place_group(graph, groups.members.get(group as usize)),
                Unit::Node(node) => {
                    let node = &graph.nodes[node as usize];
                    let base = self.unwished_for(self.candidates(graph, node), node.width);
                    base.into_iter().for_each(|base| self.place(graph, node, base));
                }
            }
        }
        self.order = order;
    }

    fn mark_coalesced(&mut self, graph: &Graph) {
        for wish in graph.affinities.items() {
            let register = self.solution.register(wish.own);
            if register.is_some() && register == self.solution.register(wish.other) {
                let node = &graph.nodes[graph.node_of(wish.own)];
                node.cells().for_each(|cell| self.solution.homes[cell.index()].firm = true);
            }
        }
    }

    /// Places as many members together as have a register in common, then the rest likewise.
    fn place_group(&mut self, graph: &Graph, members: &[Member]) {
        let mut waiting: SmallVec<[Member; 16]> = members.into();
        while let Some(&Member { offset: origin, .. }) = waiting.first() {
            let mut part = std::mem::take(&mut self.part);
            let mut common = !M::default();
            waiting.retain(|member| {
                let candidates = self.candidates(graph, &graph.nodes[member.node as usize]);
                let origin = part.first().map_or(member.offset, |first: &Member| first.offset);
                let narrowed = common & candidates.lowered(member.offset - origin);
                if !narrowed.is_none() {
                    common = narrowed;
                    part.push(*member);
                }
                narrowed.is_none() && !candidates.is_none()
            });
            let origin = part.first().map_or(origin, |first| first.offset);
            part.iter_mut().for_each(|member| member.offset -= origin);
            let wished_for = self.most_wished_for(graph, &part, common);
            let width = part.first().map_or(1, |first| graph.nodes[first.node as usize].width);
            if let Some(base) = wished_for.or_else(|| self.unwished_for(common, width)) {
                for member in part.drain(..) {
                    let base = Reg((i32::from(base.0) + member.offset) as u8);
                    self.place(graph, &graph.nodes[member.node as usize], base);
                }
            }
            self.part = part;
        }
    }

    /// The candidate for a large unit that has no affinity to satisfy.
    fn unwished_for(&mut self, candidates: M, width: u8) -> Option<Reg> {
        if self.is_roomy { self.turn.choose(candidates, width) } else { candidates.lowest() }
    }

    /// The candidate that satisfies the most affinities to nodes that are placed already.
    fn most_wished_for(&self, graph: &Graph, members: &[Member], candidates: M) -> Option<Reg> {
        let mut votes = SmallVec::<[(Reg, u64); 8]>::new();
        for member in members {
            for wish in graph.affinities.get(member.node as usize) {
                let Some(reg) = self.solution.register(wish.other) else { continue };
                let base = u8::try_from(
                    i32::from(reg.0) - member.offset - graph.offset_of(wish.own) as i32,
                );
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

    fn start(&mut self, graph: &Graph, allowed: RegSet, settings: Settings) {
        reset(&mut self.solution.homes, graph.cells.len(), Home::default());
        self.timeline.reset(graph);
        self.timeline.add_clobbers(graph);
        self.turn = Turn::new(settings.spread);
        (self.allowed, self.scalar_bases) = (allowed, M::from_set(allowed));
    }

    #[inline]
    pub fn is_placed(&self, node: &Node) -> bool {
        self.solution.register(node.first).is_some()
    }

    /// Every register at which a node could start now.
    #[inline(always)]
    pub fn candidates(&self, graph: &Graph, node: &Node) -> M {
        let mut candidates = self.scalar_bases & !self.timeline.forbidden(graph, node.first);
        if node.align > 1 {
            candidates &= self.scalar_bases.starts(1, node.align);
        }
        for offset in 1..node.width.into() {
            let forbidden = self.timeline.forbidden(graph, node.first.plus(offset));
            candidates &= (self.scalar_bases & !forbidden) >> offset;
        }
        candidates
    }

    #[inline(always)]
    pub fn place(&mut self, graph: &Graph, node: &Node, base: Reg) {
        for offset in 0..node.width.into() {
            let (cell, reg) = (node.first.plus(offset), base.plus(offset));
            self.solution.homes[cell.index()] = Home { register: Some(reg), firm: false };
            self.timeline.occupy(graph, cell, M::single(reg));
        }
    }

    pub fn remove(&mut self, graph: &Graph, node: &Node) {
        for cell in node.cells() {
            self.solution.homes[cell.index()] = Home::default();
            self.timeline.vacate(graph, cell);
        }
    }
}

/// How hard a node is to place late. One that wants a fixed register must get there first.
fn size(graph: &Graph, node: usize) -> u64 {
    let mut others = graph.affinities.get(node).iter().map(|wish| graph.node_of(wish.other));
    let wants_fixed = others.any(|other| graph.nodes[other].fixed.is_some());
    let Node { area, width, .. } = graph.nodes[node];
    u64::from(area) * u64::from(width) + (u64::from(wants_fixed) << 40)
}
