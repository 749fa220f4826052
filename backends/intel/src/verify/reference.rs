//! Runs a program on its virtual registers, and logs what it reads.

use std::convert::Infallible;
use std::ops::Range;

use rabench_backend::{Error, Execution, Share, Tally};

use super::control::Control;
use super::execute::{Input, Owner, Thread, Witness};
use super::paths::Paths;
use super::storage::{Storage, VIRTUAL};
use super::{Lanes, machine, members, mix};
use crate::brw::{Inst, Program, joins};
use crate::finish::Code;

/// Without branches, one run has all lanes and one has some. With them, there are more of each
/// style, and further ones while blocks are unreached.
const RUNS: Range<usize> = 4..12;
const STRAIGHT_RUNS: usize = 2;

/// A run hurries out of its loops after this many times the program's length, and is cut off after
/// four times as many. What it has read until then is still compared.
const PATIENCE: usize = 16;

/// The runs of a program, which serve to check the code of every allocator.
pub struct Reference {
    runs: Vec<Run>,
    blocks: Share,
}

/// What the thread did at one instruction of control flow.
#[derive(Clone, Copy)]
pub(super) struct Decision {
    pub taken: Lanes,
    /// Whether it jumps ahead if no lane is left on.
    pub skips: bool,
}

#[derive(Default)]
pub(super) struct Run {
    pub seed: u64,
    pub dispatched: Lanes,
    pub decisions: Vec<Decision>,
    pub has_ended: bool,
    /// For each instruction by its origin: where its first entry is in `log`.
    pub first: Vec<u32>,
    /// An entry for each time that an instruction ran: where its next entry is, and then all that
    /// the [`Witness`] was asked and told, in order.
    pub log: Vec<u32>,
}

/// In place of an entry, once an instruction has run for the last time.
pub(super) const NO_ENTRY: u32 = u32::MAX;

impl Reference {
    pub fn new(program: &Program, seed: u64) -> Self {
        let insts: Vec<&Inst> = program.insts().collect();
        let joins = joins(&insts);
        let mut paths = Paths::new(program, &insts, &joins, seed);
        let whole = paths.unreached();
        let branches = insts.iter().any(|inst| inst.op.is_control_flow());
        let least = if branches { RUNS.start } else { STRAIGHT_RUNS };
        let mut runs = Vec::new();
        while runs.len() < least || runs.len() < RUNS.end && paths.unreached() > 0 {
            let dispatched = paths.dispatch(runs.len(), program.width);
            let run = Run { seed: mix(seed, runs.len() as u64), dispatched, ..Run::default() };
            runs.push(record(run, program, &insts, &joins, &mut paths));
        }
        Self { runs, blocks: Share { part: whole - paths.unreached(), whole } }
    }

    /// Runs `code` along the same paths.
    pub fn check(&self, code: &Code) -> Result<Execution, Error> {
        let mut tally = Tally::default();
        machine::replay(code, &self.runs, &mut tally).map_err(Error::Execution)?;
        let has_ended = self.runs.iter().any(|run| run.has_ended);
        let tally = if has_ended { Ok(tally) } else { Err("no lane leaves a loop".to_owned()) };
        Ok(Execution { blocks: self.blocks, tally })
    }
}

fn record(
    run: Run,
    program: &Program,
    insts: &[&Inst],
    joins: &[Option<usize>],
    paths: &mut Paths,
) -> Run {
    let (storage, mut control) =
        (Storage::new(&program.sizes, run.seed), Control::new(run.dispatched));
    let mut owners = vec![NOBODY; storage.bytes.len()];
    owners[..VIRTUAL].fill(THREAD);
    let run = Run { first: vec![NO_ENTRY; insts.len()], ..run };
    let mut thread = Thread::new(storage, Recorder { last: run.first.clone(), run, owners, on: 0 });

    let (mut index, mut steps, patience) = (0, 0, PATIENCE * insts.len().max(64));
    while let Some(&inst) = insts.get(index) {
        steps += 1;
        control.arrive(inst.op);
        let active = control.active;
        // A discarded lane's values are nobody's concern, though it comes on for the last message.
        thread.witness.on = u64::from(active & !control.halted) | 1 << THREAD;
        if active != 0 {
            paths.reach(index);
        }
        if !inst.op.is_control_flow() {
            let Ok(()) = thread.execute(inst, active);
            index += 1;
            continue;
        }
        if steps > 4 * patience {
            return thread.witness.run;
        }
        paths.is_late = steps > patience;
        let taken = paths.taken(index, active, control.iterations());
        let decision = Decision { taken, skips: paths.skips() };
        thread.witness.run.decisions.push(decision);
        let Ok(()) = thread.test(inst, active);
        let next = control.run(inst.op, index, taken);
        if control.active != 0 {
            paths.reach(index);
        }
        let Some(target) = joins[index].filter(|_| control.active == 0 && decision.skips) else {
            index = next;
            continue;
        };
        // The hardware is free to run these, so the program cannot rely on what they would overwrite.
        insts[next..target].iter().filter(|it| it.no_mask).for_each(|it| thread.forget(&it.dst));
        index = target;
    }
    Run { has_ended: true, ..thread.witness.run }
}

/// The owners of bytes that are not lanes.
const THREAD: u8 = Lanes::BITS as u8;
const NOBODY: u8 = THREAD + 1;

struct Recorder {
    run: Run,
    /// Each instruction's latest entry.
    last: Vec<u32>,
    /// Who can rely on each byte.
    owners: Vec<u8>,
    /// A bit for each owner whose bytes count now.
    on: u64,
}

impl Recorder {
    #[inline]
    fn counts(&self, at: usize) -> bool {
        self.on >> self.owners[at] & 1 != 0
    }
}

impl Witness for Recorder {
    type Mismatch = Infallible;

    fn begin(&mut self, inst: &Inst) -> Result<(), Infallible> {
        let origin = inst.origin.expect("the program is numbered") as usize;
        let entry = self.run.log.len() as u32;
        match std::mem::replace(&mut self.last[origin], entry) {
            NO_ENTRY => self.run.first[origin] = entry,
            last => self.run.log[last as usize] = entry,
        }
        self.run.log.push(NO_ENTRY);
        Ok(())
    }

    fn reliable(&mut self, at: usize, read: u32) -> u32 {
        let set =
            members(read).fold(0, |set, byte| set | u32::from(self.counts(at + byte)) << byte);
        self.run.log.push(set);
        set
    }

    fn saw(&mut self, _: Input, hash: u64) -> Result<(), Infallible> {
        self.run.log.push(hash as u32);
        Ok(())
    }

    fn is_reliable(&self, mut bytes: Range<usize>) -> bool {
        bytes.all(|at| self.counts(at))
    }

    fn wrote(&mut self, bytes: Range<usize>, owner: Option<Owner>) {
        self.owners[bytes].fill(match owner {
            Some(Owner::Lane(lane)) => lane.min(NOBODY.into()) as u8,
            Some(Owner::Thread) => THREAD,
            None => NOBODY,
        });
    }
}
