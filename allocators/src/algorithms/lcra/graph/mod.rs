//! The constraint graph.
//!
//! A node is a run of consecutive registers: a result, a phi, a load, or a vector gathered for one
//! source. Each of its registers is a vreg. Two vregs that hold different words at the same time
//! forbid one bias between their nodes, the difference of their offsets.
//!
//! The constraints are not listed pair by pair. A clock ticks whenever vregs begin, each vreg has
//! the segments of that time in which it is live, and vregs constrain each other where those
//! overlap. A [`Timeline`](super::timeline::Timeline) turns that into a mask of forbidden biases.
//! The graph so grows with the program, where pairs would grow with the pressure as well.

mod banks;
mod batches;
mod blocks;
mod build;
mod gather;
mod names;
mod reuse;

use std::ops::Range;

pub(super) use build::GraphBuilder;

use crate::shared::lists::Lists;
use crate::shared::vreg::VReg;
use crate::shared::wishes::Wishes;
use crate::{Reg, RegSet, Word};

pub(super) type Tick = u32;

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub first: VReg,
    pub width: u8,
    pub align: u8,
    pub fixed: Option<Reg>,
    /// Its place in [`ConstraintGraph::affinity_masks`], if a class limits it.
    pub mask: Option<u32>,
    /// Whether it only keeps a constant, which is loaded again if it has no register.
    pub is_constant: bool,
    /// In how many ticks its vregs are live, all added up.
    pub area: u32,
}

impl Node {
    #[inline]
    pub fn vregs(&self) -> impl Iterator<Item = VReg> + Clone + use<> {
        (self.first.0..self.first.0 + u32::from(self.width)).map(VReg)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct VRegData {
    node: u32,
    /// Its latest segment.
    segment: u32,
    /// The latest word that has lived in it, and since when it has had no segment for that.
    word: Word,
    since: Tick,
}

/// A time in which a vreg is live.
#[derive(Clone, Copy, Debug)]
pub(super) struct Segment {
    /// The solver reaches segments through their vregs. Its tests compare all pairs.
    #[cfg(test)]
    pub vreg: VReg,
    pub start: Tick,
    pub end: Tick,
    /// A vreg that holds the same word meanwhile, and so can have the same register.
    pub same_word: VReg,
    /// The vreg's segment before this one.
    earlier: u32,
}

impl Segment {
    #[inline]
    pub fn ticks(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A bias between two vregs that saves an instruction: a copy if they get the same register, or an
/// access if they get neighbouring ones. It weighs as much as its block, and is listed at both its ends.
#[derive(Clone, Copy, Debug)]
pub(super) struct Affinity {
    pub own: VReg,
    pub other: VReg,
    /// How many registers `other` wants to be after `own`.
    pub distance: i8,
    pub weight: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct ConstraintGraph {
    /// In program order.
    pub nodes: Vec<Node>,
    pub vregs: Vec<VRegData>,
    /// Those of vregs that are never live together are in order, and so are those of one register.
    pub segments: Vec<Segment>,
    /// How many ticks there are.
    pub now: Tick,
    /// By node.
    pub affinities: Lists<Affinity>,
    /// A clobber has a tick of its own.
    pub clobbers: Vec<(Tick, RegSet)>,
    /// The registers that words of the other size have in some ticks.
    pub reserved: Vec<(Range<Tick>, RegSet)>,
    /// For each node that is in a class: the registers at which it may start.
    pub affinity_masks: Vec<RegSet>,
    pub wishes: Wishes,
    pub reuse: reuse::Reuse,
    pub banks: banks::Banks,
    /// By word, if there are wishes: the vreg to which it is written.
    pub definitions: Vec<VReg>,
    /// The vreg at which each operand starts.
    pub operand_vregs: Vec<VReg>,
    /// For the entry and each join: the vreg in each column.
    pub entry_vregs: Lists<VReg>,
}

impl ConstraintGraph {
    /// When `vreg` is live, latest first.
    #[inline]
    pub fn segments(&self, vreg: VReg) -> impl Iterator<Item = &Segment> {
        let latest = self.segments.get(self.vregs[vreg.index()].segment as usize);
        std::iter::successors(latest, |segment| self.segments.get(segment.earlier as usize))
    }

    #[inline]
    pub fn node_of(&self, vreg: VReg) -> usize {
        self.vregs[vreg.index()].node as usize
    }

    /// The vregs next to which `vreg` would like to be, each with how far after it.
    pub fn wished(&self, vreg: VReg) -> impl Iterator<Item = (VReg, isize)> {
        let word = self.vregs[vreg.index()].word;
        let is_definition = self.definitions.get(word.index()) == Some(&vreg);
        let partners = self.wishes.partners(if is_definition { word } else { Word::UNDEFINED });
        partners.map(|(partner, distance)| (self.definitions[partner.index()], distance))
    }

    /// Where the class of `node` lets it start, if it has one.
    #[inline]
    pub fn affinity_mask(&self, node: &Node) -> Option<RegSet> {
        node.mask.map(|mask| self.affinity_masks[mask as usize])
    }

    /// How far `vreg` is from the start of its node.
    #[inline]
    pub fn offset_of(&self, vreg: VReg) -> usize {
        vreg.index() - self.nodes[self.node_of(vreg)].first.index()
    }

    /// How far the other node of an affinity starts after its own, if it is satisfied.
    #[inline]
    pub fn bias(&self, affinity: &Affinity) -> i32 {
        self.offset_of(affinity.own) as i32 + i32::from(affinity.distance)
            - self.offset_of(affinity.other) as i32
    }

    /// Notes that `vreg` is live in the ticks from `start` to just before `end`.
    #[inline]
    fn cover(&mut self, vreg: VReg, start: Tick, end: Tick, same_word: VReg) {
        if start >= end {
            return;
        }
        debug_assert!(
            self.segments(vreg).next().is_none_or(|latest| latest.end <= start),
            "a vreg holds one word at a time"
        );
        let data = &mut self.vregs[vreg.index()];
        self.nodes[data.node as usize].area += end - start;
        match self.segments.get_mut(data.segment as usize) {
            Some(latest) if latest.end == start && latest.same_word == same_word => {
                latest.end = end
            }
            _ => {
                let earlier = std::mem::replace(&mut data.segment, self.segments.len() as u32);
                self.segments.push(Segment {
                    #[cfg(test)]
                    vreg,
                    start,
                    end,
                    same_word,
                    earlier,
                });
            }
        }
    }
}
