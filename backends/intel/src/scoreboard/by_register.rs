//! The waits and tokens that Mesa would write, to compare with and to finish its own allocations.
//!
//! The rules are those of `brw_lower_scoreboard.cpp` in Mesa 26.1, for Tiger Lake. Each register
//! remembers its last use, and the next instruction to touch it waits for that. Nothing records
//! what a distance has already settled, so many waits are needless. They are kept, as the aim is
//! to agree with Mesa on every annotation.

use std::collections::{HashMap, HashSet};

use rabench_backend::dataflow::State;
use smallvec::SmallVec;

use super::note::{Annotation, MAX_DISTANCE, Mode, Note, TOKENS, Token};
use super::pending::Sharing;
use super::step::{Graph, PIPELINE_DEPTH, Position, Step, TRACKED, Unit};

pub(super) fn annotate(graph: &Graph) -> Vec<Note> {
    let (incoming, sharing) = flow(graph);
    let unmasked = (0..).zip(&graph.steps).filter(|(_, step)| step.no_mask && step.sets_token());
    let unmasked: HashSet<Position> = unmasked.map(|(it, _)| sharing.range_of(it)).collect();
    let mut tokens: HashMap<Position, Token> = HashMap::new();
    let mut notes = Vec::with_capacity(graph.steps.len());
    for (block, mut file) in incoming.into_iter().enumerate() {
        let mut awaited = Awaited::default();
        for (position, step) in graph.steps_of(block) {
            let mut needs = file.needs(position, step, &sharing);
            awaited.drop_repeats(&mut needs, step, &unmasked);
            // Two ranges that are dealt the same token become one wait.
            let mut dealt = Needs::default();
            for need in needs.0 {
                dealt.add(need.renamed(|range| {
                    let next = (tokens.len() % TOKENS) as Token;
                    (*tokens.entry(range).or_insert(next)).into()
                }));
            }
            notes.push(dealt.encode(step, file.clock));
            file.record(position, step);
        }
    }
    notes
}

/// The last uses at the start of each block, and the messages that meet there in one register.
fn flow(graph: &Graph) -> (Vec<File>, Sharing) {
    let effect = |block| {
        let mut file = File::default();
        graph.steps_of(block).for_each(|(position, step)| file.record(position, step));
        file
    };
    let effects: Vec<File> = (0..graph.blocks.len()).map(effect).collect();
    let incoming = graph.forward(|block, file: &mut File| file.cross(&effects[block]));
    let sharing = Sharing::new(graph, &incoming, File::messages, |block, file| {
        file.cross(&effects[block]);
    });
    (incoming, sharing)
}

/// In-order instructions since the start of the block.
type Clock = i32;

/// Any time at which an instruction has left the pipeline when the block starts.
const LONG_AGO: Clock = -(PIPELINE_DEPTH as Clock) - 1;

#[derive(Clone, Copy, PartialEq)]
struct InOrder {
    issued: Clock,
    writes: bool,
}

impl InOrder {
    fn and(self, other: Self) -> Self {
        Self { issued: self.issued.max(other.issued), writes: self.writes | other.writes }
    }
}

/// The instructions that may still be using a register, or that one instruction has to wait for.
#[derive(Clone, Copy, Default, PartialEq)]
struct Use {
    in_order: Option<InOrder>,
    /// An out-of-order instruction: at first its position, then its range, and last its token.
    message: Option<(Position, Mode)>,
    /// One mark serves both, and outlasts the instruction that earned it.
    no_mask: bool,
}

fn either<T: Copy>(a: Option<T>, b: Option<T>, both: impl Fn(T, T) -> T) -> Option<T> {
    a.zip(b).map(|(a, b)| both(a, b)).or(a).or(b)
}

impl Use {
    fn is_none(self) -> bool {
        self.in_order.is_none() && self.message.is_none()
    }

    fn mode(self) -> Option<Mode> {
        self.message.map(|(_, mode)| mode)
    }

    fn renamed(self, name: impl FnOnce(Position) -> Position) -> Self {
        Self { message: self.message.map(|(message, mode)| (name(message), mode)), ..self }
    }

    /// What remains to wait for in an instruction that cannot overtake the pipeline's reads.
    fn without_in_order_reads(self) -> Self {
        Self { in_order: self.in_order.filter(|it| it.writes), ..self }
    }

    /// What the register remembers after `next`. That has waited for everything but an in-order
    /// read, which therefore stays unless `next` is a write.
    fn then(self, next: Self) -> Self {
        if next.is_none() {
            return self;
        }
        let writes =
            next.mode() == Some(Mode::Results) || next.in_order.is_some_and(|it| it.writes);
        let read = self.in_order.filter(|it| !it.writes && !writes);
        Self { in_order: either(read, next.in_order, InOrder::and), ..next }
    }
}

#[derive(Clone, PartialEq)]
struct File {
    uses: [Use; TRACKED],
    clock: Clock,
}

impl Default for File {
    fn default() -> Self {
        Self { uses: [Use::default(); TRACKED], clock: 0 }
    }
}

impl State for File {
    fn join(&mut self, other: &Self) {
        for (mine, theirs) in self.uses.iter_mut().zip(&other.uses) {
            mine.in_order = either(mine.in_order, theirs.in_order, InOrder::and);
            // The two will share a token, so the first stands for both.
            mine.message =
                either(mine.message, theirs.message, |a, b| (a.0.min(b.0), a.1.max(b.1)));
            mine.no_mask |= theirs.no_mask;
        }
    }
}

impl File {
    fn messages(&self) -> Vec<Option<Position>> {
        self.uses.iter().map(|it| it.message.map(|(position, _)| position)).collect()
    }

    fn record(&mut self, position: Position, step: &Step) {
        let last_use = |writes: bool| {
            let in_order = |issued, writes| Some(InOrder { issued, writes });
            let mode = if writes { Mode::Results } else { Mode::Sources };
            let unmarked = Use::default();
            let marked = Use { no_mask: step.no_mask, ..unmarked };
            match step.unit {
                Unit::InOrder => Use { in_order: in_order(self.clock, writes), ..marked },
                Unit::Nowhere => Use { in_order: in_order(LONG_AGO, true), ..unmarked },
                _ => Use { message: Some((position, mode)), ..marked },
            }
        };
        let (read, write) = (last_use(false), last_use(true));
        for reg in &step.sources {
            self.uses[reg.index()] = self.uses[reg.index()].then(read);
        }
        step.results.iter().for_each(|reg| self.uses[reg.index()] = write);
        self.clock += Clock::from(step.unit == Unit::InOrder);
    }

    /// Goes over a whole block, given what that does to an empty file.
    fn cross(&mut self, block: &Self) {
        for (mine, &theirs) in self.uses.iter_mut().zip(&block.uses) {
            *mine = mine.then(theirs);
            if let Some(InOrder { issued, .. }) = &mut mine.in_order {
                *issued = LONG_AGO.max(*issued - block.clock);
            }
        }
    }

    fn needs(&self, position: Position, step: &Step, sharing: &Sharing) -> Needs {
        let mut needs = Needs::default();
        let mut add = |need: Use| needs.add(need.renamed(|message| sharing.range_of(message)));
        step.sources.iter().for_each(|reg| add(self.uses[reg.index()].without_in_order_reads()));
        if step.sets_token() {
            let message = Some((position, Mode::Set));
            add(Use { in_order: None, message, no_mask: step.no_mask });
        }
        let guarded = step.guarded().writes;
        for reg in step.results.iter().filter(|&&reg| guarded.contains(reg)) {
            let last = self.uses[reg.index()];
            add(if step.is_out_of_order() { last } else { last.without_in_order_reads() });
        }
        needs
    }
}

/// What one instruction waits for, in the order in which its operands first ask.
#[derive(Default)]
struct Needs(SmallVec<[Use; 4]>);

impl Needs {
    fn add(&mut self, mut new: Use) {
        for old in &mut self.0 {
            // A masked instruction sets its own token, so that must not pick up a NoMask mark.
            let taints =
                |it: Use, other: Use| it.mode() == Some(Mode::Set) && !it.no_mask && other.no_mask;
            if taints(*old, new) || taints(new, *old) {
                continue;
            }
            if let (Some(known), Some(more)) = (&mut old.in_order, new.in_order) {
                *known = known.and(more);
                old.no_mask |= new.no_mask;
                new.in_order = None;
            }
            if let (Some(known), Some(more)) = (&mut old.message, new.message)
                && known.0 == more.0
            {
                known.1 = known.1.max(more.1);
                old.no_mask |= new.no_mask;
                new.message = None;
            }
        }
        self.0.extend((!new.is_none()).then_some(new));
    }

    /// Bakes in what fits, and leaves the rest to syncs. Messages are named by their tokens.
    fn encode(&self, step: &Step, now: Clock) -> Note {
        let may_bake = |need: &Use| step.no_mask || !need.no_mask;
        let distance = |counts: &dyn Fn(&Use) -> bool| {
            let counted = self.0.iter().filter(|need| counts(need));
            let back = now - counted.filter_map(|need| Some(need.in_order?.issued)).max()?;
            (back <= PIPELINE_DEPTH as Clock).then(|| MAX_DISTANCE.min(back as u8))
        };
        let mut note = Note::default();
        note.baked.distance = distance(&may_bake);
        let first_in = |mode| self.0.iter().position(|it| it.mode() == Some(mode) && may_bake(it));
        let baked = [Mode::Set, Mode::Results, Mode::Sources]
            .into_iter()
            .filter(|&mode| note.baked.has_room_for(mode, step))
            .find_map(first_in);
        for (index, need) in self.0.iter().enumerate() {
            match need.message {
                Some((token, mode)) if baked == Some(index) => {
                    note.baked.token = Some((token as Token, mode));
                }
                Some((token, mode)) => note.syncs.push(Annotation::token(token as Token, mode)),
                None => {}
            }
        }
        if self.0.iter().any(|need| need.in_order.is_some() && !may_bake(need)) {
            note.syncs.extend(distance(&|_| true).map(Annotation::distance));
        }
        note
    }
}

/// How far each range has been awaited in this block: by any instruction, and by a NoMask one.
#[derive(Default)]
struct Awaited(HashMap<Position, [Option<Mode>; 2]>);

impl Awaited {
    /// `unmasked` has the ranges that hold a NoMask message.
    fn drop_repeats(&mut self, needs: &mut Needs, step: &Step, unmasked: &HashSet<Position>) {
        let kind = usize::from(step.no_mask);
        for need in &mut needs.0 {
            need.message.take_if(|(range, mode)| {
                // The one departure from Mesa, which lets a masked wait stand for a NoMask one when
                // messages of both kinds share a range.
                let kind = usize::from(step.no_mask || need.no_mask && unmasked.contains(range));
                self.0.get(range).is_some_and(|awaited| awaited[kind] >= Some(*mode))
            });
        }
        // A wait that is left to a sync is not remembered.
        for need in needs.0.iter().filter(|need| step.no_mask || !need.no_mask) {
            match need.message {
                Some((range, Mode::Set)) => _ = self.0.remove(&range),
                Some((range, mode)) => {
                    for awaited in &mut self.0.entry(range).or_default()[..=kind] {
                        *awaited = Some(mode).max(*awaited);
                    }
                }
                None => {}
            }
        }
    }
}
