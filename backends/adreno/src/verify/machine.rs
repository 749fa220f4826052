//! Runs finished code for one thread, with the machine's hazards, against a trace of its program.
//!
//! It does not pick a moment for a message to read its sources or write its results. An access
//! whose outcome would depend on that is a fault.

use std::collections::HashMap;

use rabench_backend::Tally;
use rabench_backend::cfg::BlockId;
use smallvec::SmallVec;

use super::interpreter::is_old_array;
use super::state::{Half, Registers, Word, Words, bits, computed, moved};
use super::{Event, Trace};
use crate::code::{Code, is_exit_after_kill, is_padding, polarity, shape, waits};
use crate::ir3::{Instruction, Opcode, Operand, Serial};
use crate::rules::pipeline::Pipeline;
use crate::rules::{Cell, Flag, Shape, Span, Waits};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Cause {
    #[error("reads {0} inside a delay slot")]
    TooEarly(Cell),
    #[error("touches {0} before a result has arrived there")]
    PendingResult(Cell),
    #[error("overwrites {0} before an earlier instruction has read it")]
    PendingSource(Cell),
    #[error("reads a constant before it has been stored")]
    PendingConstant,
    #[error("finds another value in source {0} than the program does")]
    WrongValue(usize),
    #[error("is not what the program runs at this point")]
    Stray,
    #[error("has an undefined address")]
    Address,
    #[error("comes before `{0}` has run as often as in the program")]
    Skipped(String),
    #[error("leads to no end")]
    Lost,
}

#[derive(Debug, thiserror::Error)]
#[error("{block}: `{inst}` {cause}")]
pub(super) struct Fault {
    block: BlockId,
    inst: String,
    pub cause: Cause,
}

struct Line<'a> {
    inst: &'a Instruction,
    shape: Shape,
    parts: SmallVec<[Instruction; 1]>,
    /// Whether it only takes time.
    is_idle: bool,
}

/// Code that is ready to run.
pub(super) struct Loaded<'a>(Vec<Vec<Line<'a>>>);

enum Control {
    Next,
    Branch(BlockId),
    End,
}

impl<'a> Loaded<'a> {
    pub fn new(code: &'a Code) -> Self {
        let load = |all: &'a [Instruction]| {
            let line = |(place, inst)| Line {
                inst,
                shape: shape(inst, code.program.stage),
                parts: code.parts(inst),
                is_idle: is_padding(inst) || is_exit_after_kill(all, place),
            };
            all.iter().enumerate().map(line).collect()
        };
        Self(code.program.blocks.iter().map(|block| load(&block.instructions)).collect())
    }

    /// `visits` is how many blocks the program went through.
    pub fn run(&self, trace: Trace, visits: usize, tally: &mut Tally) -> Result<(), Fault> {
        let mut thread = Thread::new(trace, tally);
        let mut block = BlockId::ENTRY;
        // It may also pass through an arm that it is masked in.
        for _ in 0..2 * visits {
            let Some(lines) = self.0.get(block.index()) else { break };
            let (mut next, mut decision) = (BlockId::new(block.index() + 1), None);
            for (place, line) in (0..).zip(lines) {
                let fault = |cause| Fault { block, inst: line.inst.to_string(), cause };
                match thread.step(line, (block, place), &mut decision).map_err(fault)? {
                    Control::Next => {}
                    Control::Branch(target) => {
                        next = target;
                        break;
                    }
                    Control::End => return thread.require_done().map_err(fault),
                }
            }
            block = next;
        }
        Err(Fault { block, inst: "the last branch".to_owned(), cause: Cause::Lost })
    }
}

/// An instruction that a flag has yet to show to be done.
struct InFlight<'a> {
    shape: &'a Shape,
    sent: u64,
    holds_sources: bool,
}

struct Thread<'a, 't> {
    trace: Trace<'t>,
    tally: &'a mut Tally,
    registers: Registers,
    /// Spill slots, by the address of each half.
    memory: HashMap<u32, Half>,
    pipeline: Pipeline,
    in_flight: Vec<InFlight<'a>>,
    /// Whether predication has turned it off.
    is_masked: bool,
    /// Whether it is between `predt` or `predf` and `prede`.
    is_predicated: bool,
    is_in_preamble: bool,
    now: u64,
}

impl<'a, 't> Thread<'a, 't> {
    fn new(trace: Trace<'t>, tally: &'a mut Tally) -> Self {
        Self {
            trace,
            tally,
            registers: Registers::new(),
            memory: HashMap::new(),
            pipeline: Pipeline::new(),
            in_flight: Vec::new(),
            is_masked: false,
            is_predicated: false,
            is_in_preamble: false,
            now: 0,
        }
    }

    /// `decision` is the outcome of the block's condition, once a branch has tested it.
    fn step(
        &mut self,
        line: &'a Line,
        place: (BlockId, u32),
        decision: &mut Option<Event<'t>>,
    ) -> Result<Control, Cause> {
        let Line { inst, shape, .. } = line;
        self.wait(waits(inst));
        let slots = if inst.opcode.is_input() { 0 } else { 1 + inst.repeat + inst.nops };
        self.now += u64::from(slots);
        if !self.is_in_preamble && inst.opcode != Opcode::Shps {
            self.tally.instructions += u64::from(slots);
        }
        if self.is_masked {
            self.pipeline.idle(shape.slots());
        } else {
            self.issue(shape)?;
        }
        self.pipeline.idle(inst.nops);

        match inst.opcode {
            Opcode::Prede => (self.is_masked, self.is_predicated) = (false, false),
            Opcode::Predt | Opcode::Predf if self.is_predicated => self.is_masked ^= true,
            Opcode::Predt | Opcode::Predf => {
                (self.is_masked, self.is_predicated) = (!self.replay(inst)?.holds, true);
            }
            Opcode::Jump => return inst.target.map(Control::Branch).ok_or(Cause::Lost),
            Opcode::Shpe => self.is_in_preamble = false,
            _ if line.is_idle || self.is_masked => {}
            Opcode::End => return self.replay(inst).map(|_| Control::End),
            _ if inst.is_terminator() => return self.branch(inst, decision),
            Opcode::Stp | Opcode::Ldp if inst.is_edit => self.access_slot(inst, place)?,
            _ => line.parts.iter().try_for_each(|part| self.execute(part))?,
        }
        Ok(Control::Next)
    }

    fn wait(&mut self, waits: Waits) {
        if waits == Waits::NONE {
            return;
        }
        let mut done = self.now;
        self.in_flight.retain_mut(|InFlight { shape, sent, holds_sources }| {
            let has = |flag: Option<Flag>| flag.is_some_and(|flag| waits.has(flag));
            *holds_sources &= !waits.ss && !has(shape.released_by);
            let has_arrived = has(shape.awaited_by);
            if let Some(latency) = shape.latency.filter(|_| has_arrived) {
                done = done.max(*sent + u64::from(latency.slots));
            }
            !has_arrived && (shape.awaited_by.is_some() || *holds_sources)
        });
        self.tally.stalls += if self.is_in_preamble { 0 } else { done - self.now };
        self.now = done;
    }

    fn issue(&mut self, shape: &'a Shape) -> Result<(), Cause> {
        self.pipeline.issue(shape).map_err(Cause::TooEarly)?;
        for InFlight { shape: earlier, holds_sources, .. } in &self.in_flight {
            if earlier.awaited_by.is_some() {
                let touched = shared_cell(&shape.sources, &earlier.results);
                if let Some(cell) =
                    touched.or_else(|| shared_cell(&shape.results, &earlier.results))
                {
                    return Err(Cause::PendingResult(cell));
                }
                let stored = &earlier.constants_stored;
                if shape
                    .constants_read
                    .iter()
                    .any(|it| it.start.max(stored.start) < it.end.min(stored.end))
                {
                    return Err(Cause::PendingConstant);
                }
            }
            if *holds_sources && let Some(cell) = shared_cell(&shape.results, &earlier.sources) {
                return Err(Cause::PendingSource(cell));
            }
        }
        let holds_sources = shape.released_by.is_some();
        // A second round of a loop need not be listed beside the first.
        let is_listed = |it: &InFlight| std::ptr::eq(it.shape, shape) && it.holds_sources;
        if (holds_sources || shape.awaited_by.is_some()) && !self.in_flight.iter().any(is_listed) {
            self.in_flight.push(InFlight { shape, sent: self.now, holds_sources });
        }
        Ok(())
    }

    fn next_event(&mut self, serial: Serial) -> Result<Event<'t>, Cause> {
        self.trace.get_mut(&serial).and_then(|events| events.pop_front()).ok_or(Cause::Stray)
    }

    /// Takes the program's next execution of `inst`, which must have read what `inst` reads now.
    fn replay(&mut self, inst: &Instruction) -> Result<Event<'t>, Cause> {
        let event = self.next_event(inst.serial)?;
        if (inst.opcode, &inst.suffix) != (event.inst.opcode, &event.inst.suffix) {
            return Err(Cause::Stray);
        }
        self.compare(inst, &event).map(|()| event)
    }

    fn compare(&self, inst: &Instruction, event: &Event) -> Result<(), Cause> {
        let mut sources = inst.sources.iter().filter(|source| !is_old_array(event.inst, source));
        for (index, wanted) in event.sources.iter().enumerate() {
            let found =
                sources.next().map(|source| self.registers.read(source)).unwrap_or_default();
            let mut found = found.iter().flatten().copied();
            // Undefined bits may be anything.
            if !wanted
                .iter()
                .flatten()
                .all(|&wanted| found.next().flatten() == wanted || wanted.is_none())
            {
                return Err(Cause::WrongValue(index));
            }
        }
        Ok(())
    }

    fn branch(
        &mut self,
        inst: &Instruction,
        decision: &mut Option<Event<'t>>,
    ) -> Result<Control, Cause> {
        let event = decision.take().map_or_else(|| self.next_event(inst.serial), Ok)?;
        self.compare(inst, &event)?;
        let is_taken = polarity(inst, event.inst).ok_or(Cause::Stray)? == event.holds;
        *decision = Some(event);
        match inst.opcode {
            Opcode::Shps => self.is_in_preamble = !is_taken,
            Opcode::Getone => self.is_in_preamble &= !is_taken,
            _ => {}
        }
        if is_taken {
            inst.target.map(Control::Branch).ok_or(Cause::Lost)
        } else {
            Ok(Control::Next)
        }
    }

    fn execute(&mut self, inst: &Instruction) -> Result<(), Cause> {
        let results: SmallVec<[Words; 2]> = match moved(inst, |from| self.registers.read(from)) {
            Some(words) => [words].into_iter().collect(),
            None if inst.opcode == Opcode::Swz && !self.trace.contains_key(&inst.serial) => {
                inst.sources.iter().map(|source| self.registers.read(source)).collect()
            }
            None => {
                let digest = self.replay(inst)?.digest;
                inst.results.iter().enumerate().map(|(at, it)| computed(digest, at, it)).collect()
            }
        };
        inst.results.iter().zip(&results).for_each(|(to, words)| self.registers.write(to, words));
        Ok(())
    }

    /// A spill is `stp base, data, count`, and a fill `ldp data, base, offset, count`.
    fn access_slot(&mut self, inst: &Instruction, place: (BlockId, u32)) -> Result<(), Cause> {
        let number = |source: &Operand| bits(*self.registers.read(source).first()?);
        let (data, base, offset, count) = match (&inst.results[..], &inst.sources[..]) {
            ([], [base, data, count]) => (data, base, Some(inst.offset), count),
            ([data], [base, offset, count]) => (data, base, number(offset), count),
            _ => return Err(Cause::Stray),
        };
        let start = number(base).zip(offset).map(|(base, offset)| base.wrapping_add(offset) / 2);
        let (start, count) = start.zip(number(count)).ok_or(Cause::Address)?;
        let size = if data.is_half { 1 } else { 2 };
        let address = |at: u32, half: u32| start + at * size + half;
        let count = count.min(data.width() as u32);
        if inst.opcode == Opcode::Stp {
            for (at, word) in (0..count).zip(self.registers.read(data)) {
                self.memory
                    .extend((0..size).zip(word).map(|(half, bits)| (address(at, half), bits)));
            }
            self.tally.spills += 1;
        } else {
            let load =
                |at| [0, 1].map(|half| self.memory.get(&address(at, half)).copied().flatten());
            let words: SmallVec<[Word; 4]> = (0..count).map(load).collect();
            self.registers.write(data, &words);
            self.tally.fills += 1;
        }
        self.tally.reached.insert(place);
        Ok(())
    }

    fn require_done(&self) -> Result<(), Cause> {
        let left = self.trace.values().filter_map(|events| events.front());
        let first = left.min_by_key(|event| event.inst.serial);
        first.map_or(Ok(()), |event| Err(Cause::Skipped(event.inst.to_string())))
    }
}

/// A cell that one of `own` and one of `other` both touch.
fn shared_cell(own: &[Span], other: &[Span]) -> Option<Cell> {
    let touches =
        |span: &Span, cell| span.element_at(cell).is_some_and(|at| span.mask >> at & 1 != 0);
    own.iter().flat_map(|span| span.cells()).find(|&cell| other.iter().any(|it| touches(it, cell)))
}
