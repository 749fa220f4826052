//! Gives the nodes their registers.
//!
//! Before: the graph and its coalesced groups. After: each fixed node is at its register, and each
//! other node is either unplaced or inside its affinity mask, at no forbidden bias from any placed
//! node. There are two exceptions. Fixed nodes can collide, with each other or with a clobber. And a
//! copy may always take its original's register, even if that is such a fixed one, or is not yet the
//! original's where the copy starts. The walk repairs those, and finds room for the unplaced.
//!
//! A node's *candidates* are its affinity mask less whatever its placed neighbours forbid, and it is
//! only ever placed at one of them. There is no backtracking, so the order decides the quality:
//!
//! 1. Fixed nodes, which have no choice.
//! 2. Groups, vectors and long-lived scalars, largest first. They need a register, or a run of them,
//!    that stays free for long, and each small node placed earlier could spoil one. Four scalars
//!    in `r1`, `r3`, `r5` and `r7` leave half of eight registers free, and no room for a pair.
//! 3. Short-lived scalars, in program order, in the gaps.
//!
//! Each takes the candidate that costs the machine least. That scatters the large nodes, so in a file
//! that is over half full they pack from the bottom instead. Where the problem has timings they are
//! scattered all the same, and also tried packed if that loses a register or a copy.

use std::cmp::Reverse;

use log::trace;
use smallvec::SmallVec;

use super::LcraOptions;
use super::graph::{ConstraintGraph, Node};
use super::mask::{RegMask, RoundRobin};
use super::surroundings::Surroundings;
use super::timeline::Timeline;
use crate::shared::coalesce::{Groups, Member, register_at};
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
    /// Holds the clobbers, and the placed nodes of `solution`.
    timeline: Timeline<M>,
    /// The affinity mask of a scalar.
    scalar_bases: M,
    round_robin: RoundRobin<M>,
    /// Whether large nodes are chosen for like small ones, although that fragments the file.
    /// Otherwise they pack from the bottom.
    scatters: bool,
    /// How many nodes have found no register, and groups have been split.
    losses: usize,
    order: Vec<(Reverse<u64>, Placeable)>,
    /// The members of a group that are still to be placed, and those that are placed next.
    waiting: Vec<Member>,
    part: Vec<Member>,
}

impl<M: RegMask> Solver<M> {
    /// `pressure` is the most words that the graph keeps in registers at once.
    pub fn solve(
        &mut self,
        graph: &ConstraintGraph,
        groups: &Groups<()>,
        allowed: RegSet,
        pressure: usize,
        options: LcraOptions,
    ) -> &Solution {
        debug_assert_eq!(M::from_set(allowed).count(), allowed.len(), "the masks are too narrow");
        let is_roomy = pressure <= allowed.len() / 2;
        let loss =
            self.place_all(graph, groups, allowed, options, is_roomy || !graph.reuse.is_empty());
        if loss > 0
            && !is_roomy
            && !graph.reuse.is_empty()
            && self.place_all(graph, groups, allowed, options, false) >= loss
        {
            self.place_all(graph, groups, allowed, options, true);
        }
        &self.solution
    }

    /// Starts afresh, and counts the nodes and the groups that it cannot place whole.
    fn place_all(
        &mut self,
        graph: &ConstraintGraph,
        groups: &Groups<()>,
        allowed: RegSet,
        options: LcraOptions,
        scatters: bool,
    ) -> usize {
        self.start(graph, allowed, options);
        self.scatters = scatters;
        for node in &graph.nodes {
            if let Some(base) = node.fixed {
                trace!("{} is fixed at {}", graph.name_of(node), { base });
                self.place(graph, node, base);
            }
        }
        self.place_large(graph, groups);
        self.mark_coalesced(graph);

        for (index, node) in graph.nodes.iter().enumerate() {
            if !self.is_placed(node) {
                let candidates = self.preferred(graph, index, true);
                let Some(base) = self.round_robin.choose(candidates, node.width) else {
                    trace!(
                        "{} gets no register: its neighbours forbid them all",
                        graph.name(index)
                    );
                    // Loading a constant again is cheaper than a move or a spill.
                    self.losses += usize::from(!node.is_constant);
                    continue;
                };
                self.place(graph, node, base);
                trace_choice(graph, node, candidates, base);
            }
        }
        self.losses
    }

    fn place_large(&mut self, graph: &ConstraintGraph, groups: &Groups<()>) {
        let mut order = std::mem::take(&mut self.order);
        for group in 0..groups.count() {
            let sum = groups.members(group).map(|member| priority(graph, member.id)).sum();
            order.push((Reverse(sum), Placeable::Group(group as u32)));
        }
        for (index, node) in graph.nodes.iter().enumerate() {
            if (node.width > 1 || node.area > SHORT || node.mask.is_some())
                && node.fixed.is_none()
                && groups.of(index).is_none()
            {
                order.push((Reverse(priority(graph, index)), Placeable::Node(index as u32)));
            }
        }
        order.sort_unstable();
        for (_, placeable) in order.drain(..) {
            match placeable {
                Placeable::Group(group) => self.place_group(graph, groups.members(group as usize)),
                Placeable::Node(node) => {
                    let candidates = self.preferred(graph, node as usize, self.scatters);
                    let node = &graph.nodes[node as usize];
                    if let Some(base) = self.without_hint(candidates, node.width) {
                        trace_choice(graph, node, candidates, base);
                        self.place(graph, node, base);
                    }
                }
            }
        }
        self.order = order;
    }

    /// Makes firm the nodes that save a copy where they are, so that nothing displaces them lightly.
    fn mark_coalesced(&mut self, graph: &ConstraintGraph) {
        for affinity in graph.affinities.items() {
            let Home { register, firm } = self.solution.homes[affinity.own.index()];
            if !firm
                && affinity.distance == 0
                && register.is_some()
                && register == self.solution.register(affinity.other)
            {
                let node = &graph.nodes[graph.node_of(affinity.own)];
                node.vregs().for_each(|vreg| self.solution.homes[vreg.index()].firm = true);
            }
        }
    }

    /// Places as many members together as have a base in common, then the rest likewise.
    ///
    /// Coalescing was optimistic, and this is where it is undone: a group that fits nowhere as a
    /// whole is split, at the price of the copies between its parts, rather than spilled. Each round
    /// takes at least the first waiting member off the list, so it ends.
    fn place_group(&mut self, graph: &ConstraintGraph, members: impl Iterator<Item = Member>) {
        let (mut waiting, mut part) =
            (std::mem::take(&mut self.waiting), std::mem::take(&mut self.part));
        waiting.extend(members);
        while !waiting.is_empty() {
            // Offsets in a part count from its first member, so that its base is a real register.
            let (mut common, mut origin) = (!M::default(), None);
            waiting.retain(|&Member { id, offset }| {
                let candidates = self.candidates(graph, &graph.nodes[id]);
                if candidates.is_none() {
                    return false;
                }
                let offset = offset - *origin.get_or_insert(offset);
                let narrowed = common & candidates.lowered(offset);
                if !narrowed.is_none() {
                    common = narrowed;
                    part.push(Member { id, offset });
                }
                narrowed.is_none()
            });
            let hint = self.best_hint(graph, &part, common);
            if hint.is_none() && self.scatters {
                common = self.cheapest(graph, &part, common, M::default());
            }
            self.losses += usize::from(!waiting.is_empty());
            let width = part.first().map_or(1, |first| graph.nodes[first.id].width);
            if let Some(base) = hint.or_else(|| self.without_hint(common, width)) {
                trace_part(graph, &part, &waiting, base, hint.is_some());
                // The members were not tested against each other: coalescing has done that.
                for Member { id, offset } in part.drain(..) {
                    self.place(graph, &graph.nodes[id], register_at(base, offset));
                }
            }
        }
        (self.waiting, self.part) = (waiting, part);
    }

    /// The best of the candidates of a node that has no affinity: next to a placed partner in a
    /// wish, and cheap to reuse if it `minds_reuse`.
    #[inline(always)]
    fn preferred(&self, graph: &ConstraintGraph, id: usize, minds_reuse: bool) -> M {
        let candidates = self.candidates(graph, &graph.nodes[id]);
        let wished = match graph.wishes.is_empty() {
            true => M::default(),
            false => self.wished(graph, &graph.nodes[id], candidates),
        };
        match minds_reuse {
            true => self.cheapest(graph, &[Member { id, offset: 0 }], candidates, wished),
            false => candidates.preferring(wished),
        }
    }

    /// The first of the `candidates` that would put `node` next to a placed partner, if any would.
    fn wished(&self, graph: &ConstraintGraph, node: &Node, candidates: M) -> M {
        let wished = graph.wished(node.first);
        let mut bases =
            wished.filter_map(|(other, distance)| self.solution.register(other)?.shifted(distance));
        bases.find(|&base| candidates.has(base)).map(M::single).unwrap_or_default()
    }

    /// Those of the `candidates` for the base of `members` that cost the machine least. Banks come
    /// first, since a conflict is certain to cost time and a reuse only may.
    #[inline(always)]
    fn cheapest(
        &self,
        graph: &ConstraintGraph,
        members: &[Member],
        mut candidates: M,
        wished: M,
    ) -> M {
        if !graph.banks.is_empty() {
            candidates = graph.banks.least_contested(graph, &self.solution, members, candidates);
        }
        if !graph.reuse.is_empty() {
            return graph.reuse.cheapest(graph, &self.solution, members, candidates, wished);
        }
        let mut surroundings = Surroundings::default();
        if self.round_robin.spreads() {
            for member in members {
                for (vreg, offset) in graph.nodes[member.id].vregs().zip(member.offset..) {
                    for segment in graph.segments(vreg) {
                        self.timeline.busy.survey(segment.ticks(), offset, &mut surroundings);
                    }
                }
            }
        }
        surroundings.best(candidates.preferring(wished))
    }

    /// The candidate for a large node or group that has no affinity to satisfy.
    #[inline]
    fn without_hint(&mut self, candidates: M, width: u8) -> Option<Reg> {
        if self.scatters { self.round_robin.choose(candidates, width) } else { candidates.lowest() }
    }

    /// The candidate that saves the heaviest copies to placed nodes: fixed ones, and earlier parts.
    fn best_hint(&self, graph: &ConstraintGraph, members: &[Member], candidates: M) -> Option<Reg> {
        let mut savings = SmallVec::<[(Reg, u64); 8]>::new();
        for member in members {
            for affinity in graph.affinities.get(member.id) {
                let Some(reg) = self.solution.register(affinity.other) else { continue };
                let base = reg.shifted(
                    -member.offset
                        - graph.offset_of(affinity.own) as isize
                        - isize::from(affinity.distance),
                );
                let Some(base) = base.filter(|&base| candidates.has(base)) else { continue };
                match savings.iter_mut().find(|saving| saving.0 == base) {
                    Some(saving) => saving.1 += u64::from(affinity.weight),
                    None => savings.push((base, affinity.weight.into())),
                }
            }
        }
        savings.iter().max_by_key(|saving| saving.1).map(|saving| saving.0)
    }

    pub fn start(&mut self, graph: &ConstraintGraph, allowed: RegSet, options: LcraOptions) {
        reset(&mut self.solution.homes, graph.vregs.len(), Home::default());
        self.losses = 0;
        self.timeline.reset(graph);
        self.timeline.add_clobbers(graph);
        self.round_robin = RoundRobin::new(options.spread);
        self.scalar_bases = M::from_set(allowed);
    }

    #[inline]
    pub fn is_placed(&self, node: &Node) -> bool {
        self.solution.register(node.first).is_some()
    }

    /// Every register at which a node could start now.
    ///
    /// If the vreg at offset `k` cannot be in register `r`, the node cannot start at `r - k`. So one
    /// shift for each vreg tests all bases against all neighbours.
    #[inline(always)]
    pub fn candidates(&self, graph: &ConstraintGraph, node: &Node) -> M {
        let mut candidates = self.scalar_bases & !self.timeline.forbidden(graph, node.first);
        if node.align > 1 {
            candidates &= self.scalar_bases.starts(1, node.align);
        }
        if let Some(mask) = graph.affinity_mask(node) {
            candidates &= M::from_set(mask);
        }
        for offset in 1..node.width.into() {
            let forbidden = self.timeline.forbidden(graph, node.first.plus(offset));
            candidates &= (self.scalar_bases & !forbidden) >> offset;
        }
        candidates
    }

    #[inline(always)]
    pub fn place(&mut self, graph: &ConstraintGraph, node: &Node, base: Reg) {
        debug_assert!(!self.is_placed(node), "{} is placed twice", graph.name_of(node));
        for offset in 0..node.width.into() {
            let (vreg, reg) = (node.first.plus(offset), base.plus(offset));
            self.solution.homes[vreg.index()] = Home { register: Some(reg), firm: false };
            self.timeline.occupy(graph, vreg, M::single(reg));
        }
    }
}

/// How hard a node is to place late. Its area counts the width once, and needing those registers
/// in a run counts it again.
#[inline]
fn size(node: &Node) -> u64 {
    u64::from(node.area) * u64::from(node.width)
}

/// A node's rank, or its part in its group's. One with a class, or with an affinity to a fixed
/// node, outranks any size: few registers will do for it, and it has to get there first.
fn priority(graph: &ConstraintGraph, node: usize) -> u64 {
    let mut others = graph.affinities.get(node).iter().map(|it| graph.node_of(it.other));
    let wants_fixed = others.any(|other| graph.nodes[other].fixed.is_some());
    size(&graph.nodes[node]) + (u64::from(wants_fixed || graph.nodes[node].mask.is_some()) << 40)
}

#[inline(always)]
fn trace_choice<M: RegMask>(graph: &ConstraintGraph, node: &Node, candidates: M, base: Reg) {
    // Out of line, so that the solver's loop keeps nothing in memory for the message's sake.
    #[cold]
    #[inline(never)]
    fn write<M: RegMask>(graph: &ConstraintGraph, node: &Node, candidates: M, base: Reg) {
        let (name, count) = (graph.name_of(node), candidates.count());
        trace!("{name} gets {base}: no hint, and {count} to choose from");
    }
    if log::Level::Trace <= log::max_level() {
        write(graph, node, candidates, base);
    }
}

#[inline]
fn trace_part(
    graph: &ConstraintGraph,
    part: &[Member],
    waiting: &[Member],
    base: Reg,
    is_hint: bool,
) {
    if log::log_enabled!(log::Level::Trace) {
        let reason = if is_hint { "it saves a copy to a placed node" } else { "it is free" };
        for &Member { id, offset } in part {
            let (name, reg) = (graph.name(id), register_at(base, offset));
            trace!("{name} gets {reg}: its group takes base {base}, where {reason}");
        }
        for member in waiting {
            trace!("{} is split from its group: no base suits both", graph.name(member.id));
        }
    }
}
