//! Works out what each instruction waits for, and where each wait is encoded.
//!
//! Before: each out-of-order instruction has its token, and NoMask is marked. After: on every
//! path, each access is covered by a distance or a token.
//!
//! The rules are those of Mesa's `brw_fs_scoreboard.cpp`. That pass keeps one dependency for each
//! register. This one keeps the registers of each pipeline stage and token, so a wait settles all
//! that it covers, and a read never waits for another read.
//!
//! A block can run with every lane off. Its NoMask instructions then run, while the others are
//! skipped together with their waits. So only a NoMask wait settles a NoMask instruction.

use smallvec::SmallVec;

use super::isa::{self, Annotation, Line, Listing, MAX_DISTANCE, Mode, PIPELINE_DEPTH, TOKENS};
use crate::allocators::RegSet;
use crate::sim::machine::Token;
use crate::target::dataflow::{self, State};

pub(super) fn annotate(listing: &mut Listing) {
    let successors: Vec<_> = listing.blocks.iter().map(|it| it.edges.successors.clone()).collect();
    dataflow::forward(
        successors.len(),
        |block| successors[block].iter().map(|successor| successor.index()),
        |block, scoreboard: &mut Scoreboard| {
            for line in &mut listing.blocks[block].lines {
                let access = Access {
                    reads: line.inst.registers_read(),
                    writes: line.inst.registers_written(),
                };
                scoreboard.annotate(line, access);
                scoreboard.issue(line, access);
            }
        },
    );
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Access {
    reads: RegSet,
    writes: RegSet,
}

impl Access {
    fn add(&mut self, other: Self) {
        self.reads |= other.reads;
        self.writes |= other.writes;
    }

    /// How much of this must be over before `later` starts.
    fn blocks(&self, later: Self) -> Option<Mode> {
        if !(self.writes & (later.reads | later.writes)).is_empty() {
            Some(Mode::Results)
        } else {
            (!(self.reads & later.writes).is_empty()).then_some(Mode::Sources)
        }
    }
}

/// The accesses that one kind of instruction, masked or NoMask, may not have finished.
#[derive(Clone, Default, PartialEq)]
struct Unfinished {
    /// Those of in-order instructions, the latest first.
    pipeline: [Access; PIPELINE_DEPTH],
    tokens: [Access; TOKENS],
}

impl Unfinished {
    fn add(&mut self, other: &Self) {
        let theirs = other.pipeline.iter().chain(&other.tokens);
        let mine = self.pipeline.iter_mut().chain(&mut self.tokens);
        mine.zip(theirs).for_each(|(mine, &theirs)| mine.add(theirs));
    }

    /// The distance that covers `access`. The pipeline reads in order, so only an out-of-order
    /// write can overtake a read.
    fn distance(&self, access: Access, is_out_of_order: bool) -> Option<u8> {
        let blocks = |stage: &Access| {
            stage.blocks(access).is_some_and(|mode| mode == Mode::Results || is_out_of_order)
        };
        self.pipeline.iter().position(blocks).map(|stage| MAX_DISTANCE.min(stage as u8 + 1))
    }

    fn settle(&mut self, wait: Annotation) {
        if let Some(distance) = wait.distance {
            self.pipeline[usize::from(distance) - 1..].fill(Access::default());
        }
        if let Some((token, mode)) = wait.token {
            let held = &mut self.tokens[usize::from(token)];
            held.reads = RegSet::EMPTY;
            if mode != Mode::Sources {
                held.writes = RegSet::EMPTY;
            }
        }
    }

    fn advance(&mut self) {
        self.pipeline.copy_within(..PIPELINE_DEPTH - 1, 1);
        self.pipeline[0] = Access::default();
    }
}

#[derive(Clone, Default, PartialEq)]
struct Scoreboard {
    masked: Unfinished,
    no_mask: Unfinished,
}

impl State for Scoreboard {
    fn join(&mut self, other: &Self) {
        self.masked.add(&other.masked);
        self.no_mask.add(&other.no_mask);
    }
}

impl Scoreboard {
    /// Replaces the waits of `line`, baking in as many as its annotation holds.
    fn annotate(&self, Line { inst, note }: &mut Line, access: Access) {
        let is_out_of_order = isa::is_out_of_order(inst);
        let own_token = note.baked.token.filter(|_| is_out_of_order);
        note.baked = Annotation { distance: None, token: own_token };
        note.syncs.clear();

        let [masked, no_mask] =
            [&self.masked, &self.no_mask].map(|kind| kind.distance(access, is_out_of_order));
        let distance = masked.into_iter().chain(no_mask).min();
        if no_mask.is_some() && !note.no_mask {
            note.syncs.extend(distance.map(Annotation::distance));
        } else {
            note.baked.distance = distance;
        }

        for (token, mode, is_on_no_mask) in self.token_waits(access) {
            let may_bake = note.no_mask || !is_on_no_mask;
            let fits = mode == Mode::Results || note.baked.distance.is_none();
            match note.baked.token {
                // Setting a token waits for it.
                Some(set) if may_bake && set == (token, Mode::Set) => {}
                None if may_bake && fits => note.baked.token = Some((token, mode)),
                _ => note.syncs.push(Annotation::token(token, mode)),
            }
        }
    }

    /// The tokens that hold up `access`, and whether a NoMask instruction is why.
    fn token_waits(&self, access: Access) -> SmallVec<[(Token, Mode, bool); 4]> {
        let wait = |token: usize| {
            let [masked, no_mask] =
                [&self.masked, &self.no_mask].map(|kind| kind.tokens[token].blocks(access));
            let mode = if masked == Some(Mode::Results) { masked } else { no_mask.or(masked) };
            Some((token as Token, mode?, no_mask.is_some()))
        };
        (0..TOKENS).filter_map(wait).collect()
    }

    fn issue(&mut self, Line { note, .. }: &Line, access: Access) {
        for (wait, is_no_mask) in note.annotations() {
            self.masked.settle(wait);
            if is_no_mask {
                self.no_mask.settle(wait);
            }
        }
        let token = note.baked.token.filter(|&(_, mode)| mode == Mode::Set);
        if token.is_none() {
            self.masked.advance();
            self.no_mask.advance();
        }
        let kind = if note.no_mask { &mut self.no_mask } else { &mut self.masked };
        match token {
            Some((token, _)) => kind.tokens[usize::from(token)].add(access),
            None => kind.pipeline[0] = access,
        }
    }
}
