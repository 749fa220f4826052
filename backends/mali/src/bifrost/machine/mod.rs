//! Runs a schedule with Bifrost's timing.
//!
//! It shares with the scheduler and the validator only the facts about single instructions. It
//! goes by what an encoding would hold: slots, write-backs, waits, branch targets and the layout.

#[cfg(test)]
mod tests;

use rabench_allocators::RegSet;
use rabench_mali_ir::ir::{self, BlockId, Opcode, Registers};
use rabench_mali_ir::sim::machine::{Fault, Hazard, Poison, Sequencer, Thread, Token};
use rabench_mali_ir::sim::{Control, Environment, Order, Pause};

use super::isa;
use super::schedule::{Clause, Schedule, ScheduledBlock, Slot};
use crate::common;

type Instruction = ir::Instruction<Registers>;

/// Where an invocation is in its block.
#[derive(Clone)]
pub(super) struct Clauses<'a> {
    schedule: &'a Schedule,
    next: usize,
    /// Present if it has paused inside that clause.
    paused: Option<Progress>,
}

impl<'a> Clauses<'a> {
    pub fn new(schedule: &'a Schedule) -> Self {
        Self { schedule, next: 0, paused: None }
    }
}

impl<'a> Sequencer<'a> for Clauses<'a> {
    fn order(&self) -> Order {
        Order::new(self.schedule.blocks.iter().map(|it| (&it.input, it.input.instructions.iter())))
    }

    fn resume(
        &mut self,
        thread: &mut Thread<'a>,
        environment: &mut Environment,
    ) -> Result<Pause, Fault> {
        while let Some(block) = self.schedule.blocks.get(thread.block().index()) {
            let is_last = block.input.successors.is_empty();
            let mut successor = (!is_last).then(|| BlockId::new(thread.block().index() + 1));
            while let Some(clause) = block.clauses.get(self.next) {
                if self.paused.is_none() && wait(clause, thread) {
                    return Ok(Pause::Barrier);
                }
                let (schedule, progress) = (self.schedule, self.paused.take().unwrap_or_default());
                let mut running =
                    Running { schedule, block, clause, thread, environment, progress };
                if let Some(pause) = running.run()? {
                    self.paused = Some(running.progress);
                    return Ok(pause);
                }
                self.next += 1;
                match running.progress.exit {
                    Exit::Next => {}
                    Exit::Branch(target) => {
                        successor = target;
                        break;
                    }
                    Exit::Discard => return Ok(Pause::End),
                }
            }
            let Some(successor) = successor else { break };
            self.next = 0;
            if let Some(pause) = thread.enter(successor, environment)? {
                return Ok(pause);
            }
        }
        Ok(Pause::End)
    }
}

/// Does the waits of `clause`, and says whether one was for a `BARRIER`, which holds up nothing
/// until then.
fn wait(clause: &Clause, thread: &mut Thread) -> bool {
    let awaited = |slot: Token| clause.waits >> slot & 1 != 0;
    let at_barrier =
        thread.in_flight().any(|(inst, slot)| inst.opcode == Opcode::Barrier && awaited(slot));
    thread.await_results(awaited);
    thread.await_sources(|_| clause.staging_barrier);
    at_barrier
}

/// Where a clause leads.
#[derive(Clone, Copy, Default)]
enum Exit {
    #[default]
    Next,
    Branch(Option<BlockId>),
    Discard,
}

/// The results that are not in the register file yet.
#[derive(Clone, Copy, Default)]
struct Recent {
    /// Of the present tuple.
    present: RegSet,
    /// Of the tuple before, unless the present one has replaced them.
    previous: RegSet,
    /// Those of `previous` that will never get there.
    passing: RegSet,
}

/// How far a clause has got.
#[derive(Clone, Copy, Default)]
struct Progress {
    /// How many of its slots have run, at two to a tuple.
    slots: usize,
    recent: Recent,
    exit: Exit,
}

/// A clause whose waits are over.
struct Running<'a, 'r, 'e> {
    schedule: &'a Schedule,
    block: &'a ScheduledBlock,
    clause: &'a Clause,
    thread: &'r mut Thread<'a>,
    environment: &'r mut Environment<'e>,
    progress: Progress,
}

impl<'a> Running<'a, '_, '_> {
    /// Runs to the clause's end, or to a pause.
    fn run(&mut self) -> Result<Option<Pause>, Fault> {
        while let Some(tuple) = self.clause.tuples.get(self.progress.slots / 2) {
            let slot = [tuple.fma, tuple.add][self.progress.slots % 2];
            if let Slot::Input(number) = slot
                && let inst = &self.block.input.instructions[number as usize]
                && let Some(pause) = self.thread.pause_before(inst, self.environment)
            {
                return Ok(Some(pause));
            }
            match self.slot(slot)? {
                Exit::Next => {}
                Exit::Discard => {
                    self.progress.exit = Exit::Discard;
                    return Ok(None);
                }
                branch @ Exit::Branch(_) => self.progress.exit = branch,
            }
            self.progress.slots += 1;
            if self.progress.slots.is_multiple_of(2) {
                let Recent { present, passing, .. } = self.progress.recent;
                self.thread.poison(passing, Poison::NotWrittenBack);
                let passing = present - tuple.write_back;
                self.progress.recent =
                    Recent { present: RegSet::EMPTY, previous: present, passing };
            }
        }
        self.thread.poison(self.progress.recent.passing, Poison::NotWrittenBack);
        Ok(None)
    }

    fn slot(&mut self, slot: Slot) -> Result<Exit, Fault> {
        self.thread.count((slot != Slot::Empty).into());
        let Slot::Input(number) = slot else {
            // Whatever the scheduler added is no message and no branch.
            if let Some(inst) = self.block.instruction(slot) {
                self.execute(&inst, 0).map_err(|hazard| self.thread.fault(&inst, hazard))?;
            }
            return Ok(Exit::Next);
        };
        let inst = &self.block.input.instructions[number as usize];
        let control = match inst.info().message {
            Some(_) => self.message(inst, number),
            None => self.execute(inst, number),
        };
        Ok(match control.map_err(|hazard| self.thread.fault(inst, hazard))? {
            Control::Branch => Exit::Branch(inst.target),
            Control::Discard => Exit::Discard,
            _ => Exit::Next,
        })
    }

    #[inline]
    fn execute(&mut self, inst: &Instruction, number: u32) -> Result<Control, Hazard> {
        (0..inst.sources.len()).try_for_each(|index| self.progress.recent.deliver(inst, index))?;
        let control = self.thread.execute(inst, number, self.environment)?;
        for index in 0..inst.results.len() {
            let written = inst.result_registers(index);
            self.progress.recent.forget(written);
            if !isa::is_staging_result(inst.opcode, index) {
                self.progress.recent.present |= written;
            }
        }
        Ok(control)
    }

    fn message(&mut self, inst: &'a Instruction, number: u32) -> Result<Control, Hazard> {
        let clobbered = common::admit_message(inst, self.schedule.stage, self.thread)?;
        let control = self.execute(inst, number)?;
        self.thread.poison(clobbered, Poison::Clobbered);
        self.progress.recent.forget(clobbered);

        let staged = (0..inst.results.len()).filter(|&i| isa::is_staging_result(inst.opcode, i));
        let writes = staged.fold(RegSet::EMPTY, |all, index| all | inst.result_registers(index));
        self.thread.send(inst, self.clause.slot, common::staging_sources(inst), writes);
        Ok(control)
    }
}

impl Recent {
    /// Checks that some path takes the latest value to source `index` of `inst`.
    #[inline]
    fn deliver(&self, inst: &Instruction, index: usize) -> Result<(), Hazard> {
        let read = inst.source_registers(index);
        if let Some(reg) = (read & self.present).first()
            && !isa::takes_fma_result(inst, index)
        {
            return Err(Hazard::TooEarly(reg));
        }
        // Staging registers are read from the register file, once the tuple before has written.
        if inst.is_staging_source(index) {
            let lost = (read & self.passing).first();
            return lost.map_or(Ok(()), |reg| Err(Hazard::Poison(reg, Poison::NotWrittenBack)));
        }
        match (read & self.previous).first() {
            Some(reg) if !isa::takes_previous_result(inst.opcode, index) => {
                Err(Hazard::TooEarly(reg))
            }
            _ => Ok(()),
        }
    }

    fn forget(&mut self, overwritten: RegSet) {
        let kept = !overwritten;
        self.present &= kept;
        self.previous &= kept;
        self.passing &= kept;
    }
}
