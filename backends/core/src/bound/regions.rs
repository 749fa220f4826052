//! Cuts each live range into regions, within which it does not matter where a fill is.
//!
//! From every point of a region, a path inside it leads to its head: a read, or the end of a block.
//! So a word that is absent from the registers at any of its points is filled in the region, or is
//! still absent at the head. The regions of a word are disjoint, so no fill is counted twice, and
//! all blocks of a region have one loop depth, so a fill costs the same in each.

use std::collections::{BTreeMap, BTreeSet};

use rabench_allocators::analysis::Liveness;
use rabench_allocators::{Block, Ids, Inst, OperandId, Origin, Problem, Word};

use super::capacity::{Capacity, room};
use super::depths::Depths;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RegionId(usize);

/// A connected part of a word's live range.
pub(super) struct Region {
    pub word: Word,
    pub loop_depth: u32,
    /// A store that puts the word in a slot for this region is in at least so many loops.
    pub store_depth: u32,
    pub head: Head,
}

/// Where a region ends.
pub(super) enum Head {
    /// An instruction reads the word.
    Read,
    /// The word leaves a block and enters these, each under this name.
    Edges(Vec<(Block, Word)>),
}

/// The regions of all words but constants and aliases.
pub(super) struct Regions<'a> {
    problem: &'a Problem,
    liveness: &'a Liveness,
    aliases: &'a BTreeSet<Word>,
    depths: Depths<'a>,
    regions: Vec<Region>,
    /// By block: the region of each word that is live at its start, in the order of the words.
    entries: Vec<Vec<(Word, RegionId)>>,
}

/// The region of each word that is live at a point.
type Live = BTreeMap<Word, RegionId>;

impl<'a> Regions<'a> {
    /// Scans the problem backwards, and tells `capacity` what is live at each point.
    pub fn new(
        problem: &'a Problem,
        liveness: &'a Liveness,
        aliases: &'a BTreeSet<Word>,
        capacity: &mut Capacity,
    ) -> Self {
        let entries = vec![Vec::new(); problem.blocks().len()];
        let depths = Depths::new(problem);
        let mut this = Self { problem, liveness, aliases, depths, regions: Vec::new(), entries };
        for block in problem.blocks().rev() {
            let mut live = this.leave(block);
            for inst in problem.insts(block).rev() {
                this.step(block, inst, &mut live, capacity);
            }
            this.entries[block.index()] = live.into_iter().collect();
        }
        this
    }

    pub fn get(&self, id: RegionId) -> &Region {
        &self.regions[id.0]
    }

    /// The region of `word` at the start of `block`, if it has one.
    pub fn at_entry(&self, block: Block, word: Word) -> Option<RegionId> {
        let entry = &self.entries[block.index()];
        entry.binary_search_by_key(&word, |it| it.0).ok().map(|index| entry[index].1)
    }

    /// The sources of a phi of `block` that have regions, each with its store depth on its edge.
    pub fn sources(&self, block: Block, phi: Word) -> impl Iterator<Item = (Word, u32)> {
        self.problem.predecessors(block).iter().filter_map(move |&predecessor| {
            let source = self.liveness.across(predecessor, phi);
            self.covers(source).then(|| (source, self.depths.since_definition(source, predecessor)))
        })
    }

    fn covers(&self, word: Word) -> bool {
        word.is_defined()
            && self.problem.origin(word) != Origin::Constant
            && !self.aliases.contains(&word)
    }

    fn open(&mut self, word: Word, block: Block, head: Head) -> RegionId {
        let loop_depth = self.problem.loop_depth(block);
        let store_depth = self.depths.since_definition(word, block);
        self.regions.push(Region { word, loop_depth, store_depth, head });
        RegionId(self.regions.len() - 1)
    }

    /// The regions at the end of a block.
    fn leave(&mut self, block: Block) -> Live {
        let mut onward = BTreeMap::<Word, Vec<(Block, Word)>>::new();
        for &successor in self.problem.successors(block) {
            for &name in self.liveness.live_in(successor) {
                let word = self.liveness.across(block, name);
                if self.covers(word) {
                    onward.entry(word).or_default().push((successor, name));
                }
            }
        }
        let loop_depth = self.problem.loop_depth(block);
        let regions = onward.into_iter().map(|(word, edges)| {
            let extended = self.common_region(&edges).filter(|&id| {
                let region = self.get(id);
                region.word == word
                    && region.loop_depth == loop_depth
                    && region.store_depth == self.depths.since_definition(word, block)
            });
            (word, extended.unwrap_or_else(|| self.open(word, block, Head::Edges(edges))))
        });
        regions.collect()
    }

    /// The one region that all of `edges` enter. A back edge enters none yet.
    fn common_region(&self, edges: &[(Block, Word)]) -> Option<RegionId> {
        let mut regions = edges.iter().map(|&(block, name)| self.at_entry(block, name));
        let first = regions.next()??;
        regions.all(|region| region == Some(first)).then_some(first)
    }

    /// Goes back over an instruction. Its operands are in registers, and the other words share the
    /// room that they leave.
    fn step(&mut self, block: Block, inst: Inst, live: &mut Live, capacity: &mut Capacity) {
        let problem = self.problem;
        let room_beside = |words: &BTreeSet<Word>, capacity: &Capacity| {
            capacity.room(None).saturating_sub(words.iter().map(|&it| room(problem, it)).sum())
        };
        let candidate = |(&word, &region): (&Word, &RegionId)| (region, room(problem, word));

        let written = self.words(problem.results(inst));
        written.iter().for_each(|word| _ = live.remove(word));
        let across = room_beside(&written, capacity).min(capacity.room(problem.clobbers(inst)));
        capacity.share(across, live.iter().map(candidate));

        let read = self.words(problem.sources(inst));
        read.iter().for_each(|word| _ = live.remove(word));
        capacity.share(room_beside(&read, capacity), live.iter().map(candidate));
        for word in read.into_iter().filter(|&word| problem.origin(word) != Origin::Constant) {
            live.insert(word, self.open(word, block, Head::Read));
        }
    }

    /// The words of `operands` that take a place of their own, constants among them.
    fn words(&self, operands: Ids<OperandId>) -> BTreeSet<Word> {
        let words = operands.flat_map(|id| self.problem.operand_words(id)).copied();
        words.filter(|word| word.is_defined() && !self.aliases.contains(word)).collect()
    }
}
