//! Gives the nodes their registers.
//!
//! A node's candidates are its affinity mask less whatever its placed neighbours forbid.
//!
//! Fixed nodes go first. Groups, vectors and long-lived scalars follow, largest first, each at its
//! lowest candidate so that they pack tightly, unless half the file is spare. Short-lived scalars
//! fill the gaps in program order.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::LcraOptions;
use super::graph::{ConstraintGraph, Node};
use super::groups::{Groups, Member};
use super::mask::{RegMask, RoundRobin};
use super::timeline::Timeline;
use super::victims::Assignments;
use crate::shared::lists::reset;
use crate::shared::vreg::VReg;
use crate::shared::walk::Home;
use crate::{Reg, RegSet};

/// The area up to which a scalar is left for last. If it then finds no register, little is lost.
const SHORT: u32 = 16;

/// The register of each vreg that has one.
#[derive(Clone, Debug, Default)]
pub(super) struct Solution {
    pub homes: Vec<Home>,
}

impl Solution {
    #[inline]
    pub fn home(&self, vreg: VReg) -> Home {
        self.homes.get(vreg.index()).copied().unwrap_or_default()
    }

    #[inline]
    pub fn register(&self, vreg: VReg) -> Option<Reg> {
        self.homes[vreg.index()].register
    }
}

/// Something that is placed in one go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Placeable {
    Group(u32),
    /// One without affinities.
    Node(u32),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Solver<M> {
    pub solution: Solution,
    pub allowed: RegSet,
    timeline: Timeline<M>,
    pub assignments: Assignments,
    /// The affinity mask of a scalar.
    scalar_bases: M,
    round_robin: RoundRobin<M>,
    /// Whether large units too can take registers in turn, instead of packing tightly.
    is_roomy: bool,
    order: Vec<(Reverse<u64>, Placeable)>,
    part: Vec<Member>,
}

impl<M: RegMask> Solver<M> {
    pub fn solve(
        &mut self,
        graph: &ConstraintGraph,
        groups: &Groups,
        allowed: RegSet,
        pressure: usize,
        settings: LcraOptions,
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
                match self.round_robin.choose(candidates, node.width) {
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

    fn place_large_units(&mut self, graph: &ConstraintGraph, groups: &Groups) {
        let mut order = std::mem::take(&mut self.order);
        for group in 0..groups.members.count() {
            let sizes =
                groups.members.get(group).iter().map(|member| size(graph, member.node as usize));
            order.push((Reverse(sizes.sum()), Placeable::Group(group as u32)));
        }
        for (index, node) in graph.nodes.iter().enumerate() {
            if (node.width > 1 || node.area > SHORT)
                && node.fixed.is_none()
                && !groups.contains(index)
            {
                order.push((Reverse(size(graph, index)), Placeable::Node(index as u32)));
            }
        }
        order.sort_unstable();
        for (_, unit) in order.drain(..) {
            match unit {
                Placeable::Group(group) => {
                    self.place_group(graph, groups.members.get(group as usize))
                }
                Placeable::Node(node) => {
                    let node = &graph.nodes[node as usize];
                    let base = self.without_hint(self.candidates(graph, node), node.width);
                    base.into_iter().for_each(|base| self.place(graph, node, base));
                }
            }
        }
        self.order = order;
    }

    fn mark_coalesced(&mut self, graph: &ConstraintGraph) {
        for affinity in graph.affinities.items() {
            let register = self.solution.register(affinity.own);
            if register.is_some() && register == self.solution.register(affinity.other) {
                let node = &graph.nodes[graph.node_of(affinity.own)];
                node.vregs().for_each(|vreg| self.solution.homes[vreg.index()].firm = true);
            }
        }
    }

    /// Places as many members together as have a register in common, then the rest likewise.
    fn place_group(&mut self, graph: &ConstraintGraph, members: &[Member]) {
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
            let hint = self.best_hint(graph, &part, common);
            let width = part.first().map_or(1, |first| graph.nodes[first.node as usize].width);
            if let Some(base) = hint.or_else(|| self.without_hint(common, width)) {
                for member in part.drain(..) {
                    let base = Reg((i32::from(base.0) + member.offset) as u8);
                    self.place(graph, &graph.nodes[member.node as usize], base);
                }
            }
            self.part = part;
        }
    }

    /// The candidate for a large unit that has no affinity to satisfy.
    fn without_hint(&mut self, candidates: M, width: u8) -> Option<Reg> {
        if self.is_roomy { self.round_robin.choose(candidates, width) } else { candidates.lowest() }
    }

    /// The candidate that satisfies the most affinities to nodes that are placed already.
    fn best_hint(&self, graph: &ConstraintGraph, members: &[Member], candidates: M) -> Option<Reg> {
        let mut votes = SmallVec::<[(Reg, u64); 8]>::new();
        for member in members {
            for affinity in graph.affinities.get(member.node as usize) {
                let Some(reg) = self.solution.register(affinity.other) else { continue };
                let base = u8::try_from(
                    i32::from(reg.0) - member.offset - graph.offset_of(affinity.own) as i32,
                );
                let Some(base) = base.ok().map(Reg).filter(|&base| candidates.has(base)) else {
                    continue;
                };
                match votes.iter_mut().find(|vote| vote.0 == base) {
                    Some(vote) => vote.1 += u64::from(affinity.weight),
                    None => votes.push((base, affinity.weight.into())),
                }
            }
        }
        votes.iter().max_by_key(|vote| vote.1).map(|vote| vote.0)
    }

    fn start(&mut self, graph: &ConstraintGraph, allowed: RegSet, settings: LcraOptions) {
        reset(&mut self.solution.homes, graph.vregs.len(), Home::default());
        self.timeline.reset(graph);
        self.timeline.add_clobbers(graph);
        self.round_robin = RoundRobin::new(settings.spread);
        (self.allowed, self.scalar_bases) = (allowed, M::from_set(allowed));
    }

    #[inline]
    pub fn is_placed(&self, node: &Node) -> bool {
        self.solution.register(node.first).is_some()
    }

    /// Every register at which a node could start now.
    #[inline(always)]
    pub fn candidates(&self, graph: &ConstraintGraph, node: &Node) -> M {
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
    pub fn place(&mut self, graph: &ConstraintGraph, node: &Node, base: Reg) {
        for offset in 0..node.width.into() {
            let (vreg, reg) = (node.first.plus(offset), base.plus(offset));
            self.solution.homes[vreg.index()] = Home { register: Some(reg), firm: false };
            self.timeline.occupy(graph, vreg, M::single(reg));
        }
    }

    pub fn remove(&mut self, graph: &ConstraintGraph, node: &Node) {
        for vreg in node.vregs() {
            self.solution.homes[vreg.index()] = Home::default();
            self.timeline.vacate(graph, vreg);
        }
    }
}

/// How hard a node is to place late. One that wants a fixed register must get there first.
fn size(graph: &ConstraintGraph, node: usize) -> u64 {
    let mut others =
        graph.affinities.get(node).iter().map(|affinity| graph.node_of(affinity.other));
    let wants_fixed = others.any(|other| graph.nodes[other].fixed.is_some());
    let Node { area, width, .. } = graph.nodes[node];
    u64::from(area) * u64::from(width) + (u64::from(wants_fixed) << 40)
}
