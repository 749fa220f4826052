//! A block's `nop`s and flags, as `explain` sees them.

use std::fmt::Display;

use rabench_backend::listing::{Listing, Overhead, Site};
use rabench_backend::runtime::Step;

use super::scoreboard::Scoreboard;
use super::{LONGEST_DELAY, Shape, Waits};

/// Takes the instructions of one block, in order.
pub struct Lister<'a> {
    listing: &'a mut Listing,
    /// The `nop`s since the last instruction.
    nops: usize,
    /// The latest instructions, each with what it alone leaves unfinished, not counting those `nop`s.
    writers: Vec<(Vec<Site>, Scoreboard)>,
}

impl<'a> Lister<'a> {
    pub fn new(listing: &'a mut Listing, block: usize) -> Self {
        listing.enter(block);
        Self { listing, nops: 0, writers: Vec::new() }
    }

    pub fn nops(&mut self, count: u8) {
        self.nops += usize::from(count);
    }

    pub fn flags(&mut self, flags: &[Waits]) {
        self.listing.charge(Overhead::Ss, flags.iter().filter(|it| it.ss).count(), Vec::new());
        self.listing.charge(Overhead::Sy, flags.iter().filter(|it| it.sy).count(), Vec::new());
    }

    /// See [`Listing::push`].
    pub fn push(&mut self, inst: &dyn Display, sites: &[Site], shape: Shape, step: Step) {
        if !sites.is_empty() {
            let nops = std::mem::take(&mut self.nops);
            let awaited = self.writers.iter().filter(|(_, board)| board.delay(&shape) > 0);
            let awaited = awaited.flat_map(|(sites, _)| sites.iter().copied());
            self.listing.charge(Overhead::Nop, nops, awaited.collect());

            let slots = nops.min(LONGEST_DELAY.into()) as u8 + shape.slots();
            self.writers.iter_mut().for_each(|(_, board)| board.pass(slots));
            let mut own = Scoreboard::default();
            if shape.is_timed() {
                own.issue(&shape);
            }
            self.writers.push((sites.to_vec(), own));
            self.writers.retain(|(_, board)| *board != Scoreboard::default());
        }
        self.listing.push(inst, sites, step);
    }

    pub fn finish(self) {
        self.listing.charge(Overhead::Nop, self.nops, Vec::new());
    }
}
