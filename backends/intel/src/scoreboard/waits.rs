//! Works out what each instruction waits for, and where each wait is encoded.
//!
//! Before: each out-of-order instruction has its token. After: on every path, each access is
//! covered by a distance or a token.
//!
//! Mesa keeps one dependency for each register. This pass keeps the registers of each pipeline
//! stage and token, so a wait settles all that it covers, and a read never waits for another read.

use rabench_allocators::RegSet;
use rabench_backend::dataflow::State;
use smallvec::SmallVec;

use super::note::{Annotation, MAX_DISTANCE, Mode, Note, TOKENS, Token};
use super::step::{Access, Graph, PIPELINE_DEPTH, Step, Unit};

/// `tokens` has the token that each step sets.
pub(super) fn annotate(graph: &Graph, tokens: &[Option<Token>]) -> Vec<Note> {
    let mut notes = vec![Note::default(); graph.steps.len()];
    graph.forward(|block, scoreboard: &mut Scoreboard| {
        for (position, step) in graph.steps_of(block) {
            let note = scoreboard.annotate(step, tokens[position as usize]);
            scoreboard.issue(step, &note);
            notes[position as usize] = note;
        }
    });
    notes
}

/// How much of `earlier` must be over before `later` starts.
fn conflict(earlier: Access, later: Access) -> Option<Mode> {
    if !(earlier.writes & (later.reads | later.writes)).is_empty() {
        Some(Mode::Results)
    } else {
        (!(earlier.reads & later.writes).is_empty()).then_some(Mode::Sources)
    }
}

/// Whether `later` must wait for an in-order instruction. The pipeline reads in order, so only an
/// out-of-order write can overtake a read.
pub(super) fn holds_up(earlier: Access, later: Access, is_out_of_order: bool) -> bool {
    conflict(earlier, later).is_some_and(|mode| mode == Mode::Results || is_out_of_order)
}

/// The accesses that one kind of instruction, masked or NoMask, may not have finished.
#[derive(Clone, Default, PartialEq)]
struct Unfinished {
    /// Those of in-order instructions, the latest first.
    pipeline: [Access; PIPELINE_DEPTH],
    tokens: [Access; TOKENS],
}

impl State for Unfinished {
    fn join(&mut self, other: &Self) {
        self.pipeline.join(&other.pipeline);
        self.tokens.join(&other.tokens);
    }
}

impl Unfinished {
    /// The distance that covers `access`.
    fn distance(&self, access: Access, is_out_of_order: bool) -> Option<u8> {
        let blocks = |&stage: &Access| holds_up(stage, access, is_out_of_order);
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
        self.masked.join(&other.masked);
        self.no_mask.join(&other.no_mask);
    }
}

impl Scoreboard {
    /// The waits of `step`, with as many baked in as its annotation holds.
    fn annotate(&self, step: &Step, own_token: Option<Token>) -> Note {
        let (access, is_out_of_order) = (step.guarded(), step.is_out_of_order());
        let mut note = Note::default();
        note.baked.token = own_token.map(|token| (token, Mode::Set));

        let [masked, no_mask] =
            [&self.masked, &self.no_mask].map(|kind| kind.distance(access, is_out_of_order));
        let distance = masked.into_iter().chain(no_mask).min();
        if no_mask.is_some() && !step.no_mask {
            note.syncs.extend(distance.map(Annotation::distance));
        } else {
            note.baked.distance = distance;
        }

        for (token, mode, is_on_no_mask) in self.token_waits(access) {
            let may_bake = step.no_mask || !is_on_no_mask;
            let fits = note.baked.has_room_for(mode, step);
            match note.baked.token {
                // Setting a token waits for it.
                Some(set) if may_bake && set == (token, Mode::Set) => {}
                None if may_bake && fits => note.baked.token = Some((token, mode)),
                _ => note.syncs.push(Annotation::token(token, mode)),
            }
        }
        note
    }

    /// The tokens that hold up `access`, and whether a NoMask instruction is why.
    fn token_waits(&self, access: Access) -> SmallVec<[(Token, Mode, bool); 4]> {
        let wait = |token: usize| {
            let [masked, no_mask] =
                [&self.masked, &self.no_mask].map(|kind| conflict(kind.tokens[token], access));
            let mode = if masked == Some(Mode::Results) { masked } else { no_mask.or(masked) };
            Some((token as Token, mode?, no_mask.is_some()))
        };
        (0..TOKENS).filter_map(wait).collect()
    }

    fn issue(&mut self, step: &Step, note: &Note) {
        for (wait, is_no_mask) in note.annotations(step) {
            self.masked.settle(wait);
            if is_no_mask {
                self.no_mask.settle(wait);
            }
        }
        if step.unit == Unit::InOrder {
            self.masked.advance();
            self.no_mask.advance();
        }
        let kind = if step.no_mask { &mut self.no_mask } else { &mut self.masked };
        match note.baked.token {
            Some((token, Mode::Set)) => kind.tokens[usize::from(token)].join(&step.access),
            _ if step.unit == Unit::InOrder => kind.pipeline[0] = step.access,
            _ => {}
        }
    }
}
