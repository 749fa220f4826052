//! Runs annotated code with Gen12's timing.
//!
//! It shares with the scoreboard and the validator only the facts about single instructions. No
//! lane is ever off here, so a masked wait takes its time like any other, but a NoMask instruction
//! keeps its claim on its registers until a NoMask wait covers it.

use std::collections::VecDeque;

use rabench_allocators::RegSet;
use rabench_mali_ir::backend::linear::Timing;
use rabench_mali_ir::sim::machine::{Hazard, Thread};

use super::isa::{self, Annotation, Line, Mode, Note, PIPELINE_DEPTH, TOKENS};

/// Cycles from an in-order instruction's issue to its result: one for each stage.
const PIPELINE_LATENCY: u64 = PIPELINE_DEPTH as u64;

const MASKED_WAIT: Hazard =
    Hazard::Breaks("depends on a NoMask instruction that only a masked one has waited for");

/// An in-order instruction that may not have left the pipeline.
#[derive(Clone)]
struct InOrder {
    reads: RegSet,
    writes: RegSet,
    done: u64,
    is_awaited: bool,
    lacks_no_mask_wait: bool,
}

/// The registers of a token's NoMask holders that no NoMask wait has released.
#[derive(Clone, Copy, Default)]
struct Claim {
    reads: RegSet,
    writes: RegSet,
}

/// What an invocation has under way, besides the messages that its thread tracks.
#[derive(Clone, Default)]
pub(super) struct Pipes {
    /// The latest first.
    in_order: VecDeque<InOrder>,
    claims: [Claim; TOKENS],
}

impl Pipes {
    fn wait(&mut self, annotation: Annotation, no_mask: bool, thread: &mut Thread) {
        if let Some(distance) = annotation.distance {
            for earlier in self.in_order.iter_mut().skip(usize::from(distance) - 1) {
                thread.stall_until(earlier.done);
                earlier.is_awaited = true;
                earlier.lacks_no_mask_wait &= !no_mask;
            }
        }
        if let Some((token, mode)) = annotation.token {
            let claim = &mut self.claims[usize::from(token)];
            let left = if mode == Mode::Sources {
                thread.await_sources(|held| held == token);
                Claim { reads: RegSet::EMPTY, ..*claim }
            } else {
                thread.await_results(|held| held == token);
                Claim::default()
            };
            if no_mask {
                *claim = left;
            }
        }
    }

    fn check_in_order(&self, inst: &isa::Instruction) -> Result<(), Hazard> {
        let (reads, writes) = (inst.registers_read(), inst.registers_written());
        let overtakes = if isa::is_out_of_order(inst) { writes } else { RegSet::EMPTY };
        for earlier in &self.in_order {
            let read = (reads & earlier.writes).first().map(Hazard::TooEarly);
            let written = (writes & earlier.writes | overtakes & earlier.reads).first();
            match read.or(written.map(Hazard::WritesTooEarly)) {
                Some(hazard) if !earlier.is_awaited => return Err(hazard),
                Some(_) if earlier.lacks_no_mask_wait => return Err(MASKED_WAIT),
                _ => {}
            }
        }
        Ok(())
    }
}

impl<'a> Timing<'a, Note> for Pipes {
    fn issue(&mut self, line: &'a Line, thread: &mut Thread<'a>) -> Result<(), Hazard> {
        isa::check_encoding(line).map_err(Hazard::Breaks)?;
        for &sync in &line.note.syncs {
            self.wait(sync, true, thread);
            // It takes a cycle, but does not count as an instruction.
            thread.stall_until(thread.now() + 1);
        }
        self.wait(line.note.baked, line.note.no_mask, thread);
        thread.count(1);
        self.check_in_order(&line.inst)
    }

    fn retire(&mut self, line: &'a Line, thread: &mut Thread<'a>) -> Result<(), Hazard> {
        let Line { inst, note } = line;
        let (reads, writes) = (inst.registers_read(), inst.registers_written());
        // The thread has found no message in the way, so any claim was awaited under the mask.
        let clash = |claim: &Claim| claim.writes & (reads | writes) | claim.reads & writes;
        if self.claims.iter().any(|claim| !clash(claim).is_empty()) {
            return Err(MASKED_WAIT);
        }
        if let Some((token, Mode::Set)) = note.baked.token {
            thread.send(inst, token, reads, writes);
            if note.no_mask {
                self.claims[usize::from(token)] = Claim { reads, writes };
            }
        } else {
            let (done, lacks_no_mask_wait) = (thread.now() + PIPELINE_LATENCY, note.no_mask);
            self.in_order.truncate(PIPELINE_DEPTH - 1);
            let issued = InOrder { reads, writes, done, is_awaited: false, lacks_no_mask_wait };
            self.in_order.push_front(issued);
        }
        Ok(())
    }
}
