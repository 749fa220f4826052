//! Questions about one back end's listing.

use std::collections::HashSet;
use std::ops::Range;

use rabench_allocators::{Block, Problem};
use rabench_backend::listing::{Line, Listing, Site};
use rabench_backend::runtime::Signals;

use super::tally::Tally;

pub(super) struct Code<'a> {
    pub listing: &'a Listing,
    /// By block.
    tallies: Vec<Tally>,
}

/// An earlier line that a later one waits for.
pub(super) struct Awaited {
    pub line: usize,
    /// Whether it waits until that has read its sources, and until it has written its results.
    pub for_sources: bool,
    pub for_results: bool,
}

impl<'a> Code<'a> {
    pub fn new(problem: &Problem, listing: &'a Listing) -> Self {
        debug_assert!(listing.lines.is_sorted_by_key(|line| line.block));
        let mut tallies = vec![Tally::default(); problem.blocks().len()];
        listing.costs.iter().for_each(|cost| tallies[cost.block.index()] += cost.into());
        Self { listing, tallies }
    }

    pub fn total(&self) -> Tally {
        self.tallies.iter().copied().sum()
    }

    pub fn tally(&self, block: Block) -> Tally {
        self.tallies[block.index()]
    }

    pub fn lines_of(&self, block: Block) -> Range<usize> {
        let lines = &self.listing.lines;
        lines.partition_point(|it| it.block < block)..lines.partition_point(|it| it.block <= block)
    }

    /// Each site of `block` that has code, with each of its lines.
    pub fn sites_of(&self, block: Block) -> impl Iterator<Item = (Site, usize)> {
        let lines = self.lines_of(block);
        lines.flat_map(|line| self.listing.lines[line].sites.iter().map(move |&site| (site, line)))
    }

    pub fn spent_at(&self, line: usize) -> Tally {
        // Costs are in the order of their lines, and those without one end their blocks.
        let (costs, place) = (&self.listing.costs, (self.listing.lines[line].block, line));
        let first = costs.partition_point(|it| (it.block, it.line.unwrap_or(usize::MAX)) < place);
        costs[first..].iter().take_while(|cost| cost.line == Some(line)).map(Tally::from).sum()
    }

    /// The lines that `line` waits for and, on some path, no line between has. The nearest come first.
    pub fn awaited(&self, problem: &Problem, line: usize) -> Vec<Awaited> {
        let Line { block, waits, .. } = self.listing.lines[line];
        let (mut awaited, mut seen) = (Vec::new(), HashSet::new());
        let mut paths = vec![(block, self.lines_of(block).start..line, 0 as Signals)];
        while let Some((block, lines, mut settled)) = paths.pop() {
            for line in lines.rev() {
                if waits & !settled == 0 {
                    break;
                }
                let Line { done, read, waits: own, .. } = self.listing.lines[line];
                let for_results = done & waits & !settled != 0;
                // What is done has also read its sources.
                let for_sources = read & waits != 0 && (read | done) & settled == 0;
                if for_sources || for_results {
                    awaited.push(Awaited { line, for_sources, for_results });
                }
                settled |= own;
            }
            for &from in problem.predecessors(block).iter().filter(|_| waits & !settled != 0) {
                if seen.insert((from, settled & waits)) {
                    paths.push((from, self.lines_of(from), settled));
                }
            }
        }
        awaited
    }
}
