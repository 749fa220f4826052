//! A program's `sync`s and tokens, as `explain` sees them.

use std::collections::VecDeque;
use std::fmt::Display;

use rabench_allocators::Kind;
use rabench_backend::listing::{Listing, Overhead, Site};
use rabench_backend::runtime::{self, Signals};

use super::note::{Note, TOKENS};
use super::step::{Access, PIPELINE_DEPTH, Step, Unit};
use super::timed::Timer;
use super::waits::holds_up;

/// The signals that stand for no distance.
const OF_TOKENS: Signals = (1 << (2 * TOKENS)) - 1;

/// Takes a program's instructions in the order of memory.
#[derive(Default)]
pub struct Lister {
    /// The latest in-order instructions, with what each accesses if it is NoMask.
    pipeline: VecDeque<(Vec<Site>, Access)>,
}

impl Lister {
    /// See [`Listing::push`].
    pub fn push(
        &mut self,
        listing: &mut Listing,
        inst: &dyn Display,
        sites: &[Site],
        step: &Step,
        note: &Note,
    ) {
        for sync in &note.syncs {
            // Only a NoMask instruction makes a distance need a `sync`.
            let awaited = self.pipeline.iter().filter(|&&(_, access)| {
                sync.distance.is_some() && holds_up(access, step.guarded(), step.is_out_of_order())
            });
            listing.charge(
                Overhead::Sync,
                1,
                awaited.flat_map(|it| it.0.iter().copied()).collect(),
            );
        }
        let all = Timer::default().step(runtime::Step::new(Kind::Arithmetic), step, note, 0.0);
        let (waits, done) = (all.waits & OF_TOKENS, all.done & OF_TOKENS);
        listing.push(inst, sites, runtime::Step { waits, done, ..all });
        if step.unit == Unit::InOrder {
            self.pipeline.truncate(PIPELINE_DEPTH - 1);
            let access = if step.no_mask { step.access } else { Access::default() };
            self.pipeline.push_front((sites.to_vec(), access));
        }
    }
}
