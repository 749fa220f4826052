//! Runs finished code on the register file, along the paths that its program took.

use std::collections::HashMap;

use rabench_backend::Tally;
use rabench_backend::cfg::BlockId;

use super::control::Control;
use super::execute::{Input, Thread, Witness, is_copy};
use super::reference::{NO_ENTRY, Run};
use super::storage::Storage;
use super::{Lanes, mix};
use crate::brw::{Inst, Op, Scratch, joins};
use crate::finish::{Code, lengths};
use crate::scoreboard::Pipes;

/// The dwords of g0 that say where a thread's own memory is, and which of their bits do.
const SCRATCH_FIELDS: [(usize, u32); 2] = [(3, 0xf), (5, !0x3ff)];
/// The dword of a header that has the offset into that memory, in units of 16 bytes.
const OFFSET_FIELD: usize = 2;

/// The code, as every run needs it.
struct Text<'a> {
    code: &'a Code,
    insts: Vec<&'a Inst>,
    /// Each instruction's block, and its number there.
    places: Vec<(BlockId, u32)>,
    joins: Vec<Option<usize>>,
    lengths: Vec<usize>,
}

pub(super) fn replay(code: &Code, runs: &[Run], tally: &mut Tally) -> Result<(), String> {
    let insts: Vec<&Inst> = code.program.insts().collect();
    let places = code.program.blocks.iter().enumerate().flat_map(|(index, block)| {
        (0..block.insts.len() as u32).map(move |number| (BlockId::new(index), number))
    });
    let (places, joins, lengths) = (places.collect(), joins(&insts), lengths(code));
    let text = Text { code, insts, places, joins, lengths };
    runs.iter().try_for_each(|run| Machine::new(&text, run, tally).run(run))
}

struct Machine<'a> {
    text: &'a Text<'a>,
    thread: Thread<Auditor<'a>>,
    /// What a header has to hold in [`SCRATCH_FIELDS`].
    scratch_base: [u32; 2],
    /// The thread's own memory, by dword.
    scratch: HashMap<usize, u32>,
    pipes: Pipes,
    /// The last instruction that went through `pipes`.
    last_issued: Option<usize>,
    tally: &'a mut Tally,
}

impl<'a> Machine<'a> {
    fn new(text: &'a Text<'a>, run: &'a Run, tally: &'a mut Tally) -> Self {
        let storage = Storage::new(&[], run.seed);
        let scratch_base = scratch_fields(&storage, 0);
        let thread = Thread::new(storage, Auditor { log: &run.log, due: run.first.clone(), at: 0 });
        let (scratch, pipes) = Default::default();
        Self { text, thread, scratch_base, scratch, pipes, last_issued: None, tally }
    }

    fn run(mut self, run: &Run) -> Result<(), String> {
        let Text { insts, joins, places, .. } = self.text;
        let (mut control, mut decisions) = (Control::new(run.dispatched), run.decisions.iter());
        let (mut index, mut has_jumped) = (0, false);
        while let Some(&inst) = insts.get(index) {
            let blame = move |cause| format!("{}: `{inst}` {cause}", places[index].0);
            if !inst.op.is_control_flow() {
                self.issue(index)
                    .and_then(|()| self.execute(index, control.active))
                    .map_err(blame)?;
                (index, has_jumped) = (index + 1, false);
                continue;
            }
            let Some(decision) = decisions.next() else { break };
            control.arrive(inst.op);
            self.thread.test(inst, control.active).map_err(blame)?;
            let next = control.run(inst.op, index, decision.taken);
            let target = joins[index].filter(|_| control.active == 0 && decision.skips);
            // In Mesa's graph a jump leads past these, straight to where lanes come on.
            if !(has_jumped && (target.is_some() || matches!(inst.op, Op::Else | Op::While))) {
                self.issue(index).map_err(blame)?;
            }
            has_jumped = target.is_some() && !inst.no_skip;
            index = match target {
                Some(target) if inst.no_skip => self.run_without_lanes(next, target)?,
                _ => target.unwrap_or(next),
            };
        }
        match self.thread.witness.due.iter().position(|&entry| entry != NO_ENTRY) {
            Some(origin) => Err(format!("instruction {origin} of the program runs too seldom")),
            None => Ok(()),
        }
    }

    /// Goes through a stretch that the program jumped over, from a branch that cannot jump. What
    /// the program's own NoMask instructions write there is of no use to it, and may be anything.
    fn run_without_lanes(&mut self, start: usize, end: usize) -> Result<usize, String> {
        let Text { insts, joins, places, .. } = self.text;
        let mut index = start;
        while index < end {
            let inst = insts[index];
            let blame = move |cause| format!("{}: `{inst}` {cause}", places[index].0);
            self.issue(index).map_err(blame)?;
            if inst.origin.is_none() || is_copy(inst) {
                self.execute(index, 0).map_err(blame)?;
            } else {
                self.thread.scribble(inst, mix(index as u64, self.tally.instructions));
            }
            index = joins[index].filter(|_| !inst.no_skip).unwrap_or(index + 1);
        }
        Ok(index)
    }

    /// Does the waits of an instruction, and checks that it may run then.
    fn issue(&mut self, index: usize) -> Result<(), String> {
        // No wait is planned along a jump that Mesa's graph lacks, so none is missed.
        if self.last_issued.replace(index).is_some_and(|last| !self.text.leads(last, index)) {
            self.pipes = Pipes::default();
        }
        let Code { graph, notes, .. } = self.text.code;
        let now = self.tally.instructions + self.tally.stalls;
        let issued = self.pipes.issue(&graph.steps[index], &notes[index], now);
        self.tally.stalls += issued.map_err(|hazard| hazard.to_string())? - now;
        self.tally.instructions += self.text.lengths[index] as u64;
        Ok(())
    }

    fn execute(&mut self, index: usize, active: Lanes) -> Result<(), String> {
        let inst = self.text.insts[index];
        let lanes = self.thread.enabled(inst, active);
        match (inst.origin, inst.op, inst.scratch()) {
            (None, Op::Xor, _) => self.thread.combine(inst, lanes, &inst.srcs),
            (None, Op::ScratchHeader, _) => self.make_header(inst),
            (None, _, Some(kind)) if lanes != 0 => {
                self.tally.reached.insert(self.text.places[index]);
                self.transfer(inst, kind, lanes)?;
            }
            _ => self.thread.execute(inst, active)?,
        }
        Ok(())
    }

    /// It takes several instructions, the first of which clears the result.
    fn make_header(&mut self, inst: &Inst) {
        let (storage, header) = (&mut self.thread.storage, usize::from(inst.dst.offset));
        (0..8).for_each(|dword| storage.store(header + 4 * dword, 4, 0));
        let values = scratch_fields(storage, inst.srcs[0].offset.into());
        for ((dword, _), value) in SCRATCH_FIELDS.into_iter().zip(values) {
            storage.store(header + 4 * dword, 4, value.into());
        }
    }

    fn transfer(&mut self, inst: &Inst, kind: Scratch, lanes: Lanes) -> Result<(), String> {
        let (storage, header) = (&mut self.thread.storage, usize::from(inst.srcs[2].offset));
        if scratch_fields(storage, header) != self.scratch_base {
            return Err("has a header that does not point to the thread's memory".to_owned());
        }
        let first = 4 * (storage.load(header + 4 * OFFSET_FIELD) as u32 as usize);
        let (data, count) = match kind {
            Scratch::Spill => (&inst.srcs[3], &mut self.tally.spills),
            Scratch::Fill => (&inst.dst, &mut self.tally.fills),
        };
        *count += 1;
        for (dword, at) in data.bytes().step_by(4).enumerate() {
            if kind == Scratch::Fill {
                storage.store(at, 4, self.scratch.get(&(first + dword)).map_or(0, |&it| it.into()));
            } else if lanes >> (dword % usize::from(inst.lanes)) & 1 != 0 {
                self.scratch.insert(first + dword, storage.load(at) as u32);
            }
        }
        Ok(())
    }
}

fn scratch_fields(storage: &Storage, register: usize) -> [u32; 2] {
    SCRATCH_FIELDS.map(|(dword, bits)| storage.load(register + 4 * dword) as u32 & bits)
}

impl Text<'_> {
    /// Whether the control-flow graph lets the instruction at `to` follow that at `from`.
    fn leads(&self, from: usize, to: usize) -> bool {
        let ((source, _), (target, number)) = (self.places[from], self.places[to]);
        if number != 0 {
            return from + 1 == to;
        }
        let blocks = &self.code.program.blocks;
        let is_or_leads_there = |next: &BlockId| {
            let block = &blocks[next.index()];
            let is_loop_head = block.insts.first().is_some_and(|inst| inst.op == Op::Do);
            *next == target || is_loop_head && block.successors.contains(&target)
        };
        let ends_its_block = self.places.get(from + 1).is_none_or(|&(_, number)| number == 0);
        ends_its_block && blocks[source.index()].successors.iter().any(is_or_leads_there)
    }
}

/// Holds the code to the log of the program.
struct Auditor<'a> {
    log: &'a [u32],
    /// Each instruction's next entry, by its origin.
    due: Vec<u32>,
    at: usize,
}

impl Auditor<'_> {
    fn next(&mut self) -> Option<u32> {
        self.at += 1;
        self.log.get(self.at).copied()
    }
}

impl Witness for Auditor<'_> {
    type Mismatch = String;

    fn begin(&mut self, inst: &Inst) -> Result<(), String> {
        let due = inst.origin.and_then(|origin| self.due.get_mut(origin as usize));
        let due = due.filter(|due| **due != NO_ENTRY).ok_or("runs where the program does not")?;
        self.at = *due as usize;
        *due = self.log[self.at];
        Ok(())
    }

    fn reliable(&mut self, _: usize, read: u32) -> u32 {
        self.next().unwrap_or(0) & read
    }

    fn saw(&mut self, input: Input, hash: u64) -> Result<(), String> {
        if self.next() == Some(hash as u32) {
            return Ok(());
        }
        Err(match input {
            Input::Form => "is not the program's instruction, or runs in other lanes".to_owned(),
            Input::Source(index) => format!("finds a wrong value in source {index}"),
            Input::Flag => "finds a wrong flag".to_owned(),
            Input::Accumulator => "finds a wrong value in the accumulator".to_owned(),
            Input::Memory => "has changed places with a store".to_owned(),
        })
    }
}
