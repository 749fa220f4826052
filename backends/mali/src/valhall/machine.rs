//! Runs finished code with Valhall's timing.
//!
//! It shares with the passes and the validator only the facts about single instructions, and goes by
//! what an encoding would hold: slots, flow fields and marks. Lanes meet again by the shape of the
//! control-flow graph, so it checks that `reconverge` is there, not what would happen without it.

use rabench_allocators::RegSet;
use rabench_mali_ir::backend::linear::{Line, Timing};
use rabench_mali_ir::ir::{Field, Instruction, Opcode, Registers, Segment};
use rabench_mali_ir::sim::machine::{Hazard, Poison, Thread};

use super::isa::{self, Flow, SPILL_LINE_WORDS};
use super::{Listing, Note, uniforms};
use crate::common;

/// What one invocation's flow fields have done.
#[derive(Clone)]
pub(super) struct Slots<'a> {
    listing: &'a Listing,
    spill_base: u32,
    /// The slots that were awaited since the last message.
    awaited: isa::Slots,
    has_helpers: bool,
    has_ended: bool,
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), Hazard> {
    if holds { Ok(()) } else { Err(Hazard::Breaks(otherwise)) }
}

/// Checks that no message in flight is one that an instruction `must_follow`.
fn require_done(thread: &Thread, must_follow: impl Fn(Opcode) -> bool) -> Result<(), Hazard> {
    let earlier = thread.in_flight().find(|(earlier, _)| must_follow(earlier.opcode));
    earlier.map_or(Ok(()), |(earlier, _)| Err(Hazard::Overtakes(earlier.to_string())))
}

impl<'a> Slots<'a> {
    pub fn new(listing: &'a Listing, spill_base: u32) -> Self {
        Self { listing, spill_base, awaited: 0, has_helpers: true, has_ended: false }
    }

    fn admit_message(&self, inst: &Instruction<Registers>, thread: &Thread) -> Result<(), Hazard> {
        common::admit_message(inst, self.listing.stage, thread)?;
        require_done(thread, |earlier| {
            inst.opcode == Opcode::Barrier
                || isa::replaces_interpolation(inst) && isa::loads_varying(earlier)
        })?;
        let turn = isa::wait_before(inst.opcode, self.listing.stage);
        require(turn & !self.awaited == 0, "does not wait for its turn at the pixel")?;
        let offset = inst.immediates.get(Field::ByteOffset).unwrap_or(0);
        let is_spill = inst.modifiers.contains(Segment::ThreadLocal)
            && (self.spill_base..=i32::MAX as u32).contains(&offset);
        let words = (common::staging_sources(inst) | isa::staging_results(inst)).len();
        let crosses = offset as usize / 4 % SPILL_LINE_WORDS + words > SPILL_LINE_WORDS;
        require(!(is_spill && crosses), "crosses a 16-byte boundary")
    }

    /// Checks how the present block ends, if `line` is its last.
    fn leave(&self, line: &Line<Note>, thread: &Thread) -> Result<(), Hazard> {
        let (listing, block) = (self.listing, thread.block().index());
        let is_last =
            listing.blocks[block].lines.last().is_some_and(|last| std::ptr::eq(last, line));
        if !is_last || self.has_ended {
            return Ok(());
        }
        let ways = listing.successors(block).count();
        require(ways > 0, "is the last instruction, but does not end the program")?;
        let interpolates = thread.in_flight().any(|(inst, _)| isa::loads_varying(inst.opcode));
        require(!interpolates, "leaves its block with a varying load pending")?;
        let joins = listing.successors(block).any(|next| listing.predecessors(next).count() > 1);
        require(line.note.flow == Flow::Reconverge || ways == 1 && !joins, "does not reconverge")
    }
}

impl<'a> Timing<'a, Note> for Slots<'a> {
    fn issue(&mut self, line: &'a Line<Note>, thread: &mut Thread<'a>) -> Result<(), Hazard> {
        let inst = &line.inst;
        if self.has_ended {
            return require(inst.opcode == Opcode::Nop, "comes after the program has ended");
        }
        thread.count(isa::length(inst.opcode, self.listing.stage));
        require(isa::is_aligned(inst), "has a vector or pair that is not aligned")?;
        require(
            uniforms::excess_sources(inst, self.listing.release).is_empty(),
            "has a uniform or constant out of reach",
        )?;
        require(
            self.has_helpers || !isa::needs_helpers(inst),
            "needs helper threads that were discarded",
        )?;
        require_done(thread, |earlier| matches!(earlier, Opcode::Atest | Opcode::Barrier))?;
        if inst.info().message.is_some() { self.admit_message(inst, thread) } else { Ok(()) }
    }

    fn retire(&mut self, line: &'a Line<Note>, thread: &mut Thread<'a>) -> Result<(), Hazard> {
        let Line { inst, note: Note { slot, flow } } = line;
        if inst.info().message.is_some() {
            let slot = slot.ok_or(Hazard::Breaks("signals no slot"))?;
            // A write to a staging source is held up until the message has read it.
            thread.send(inst, slot, RegSet::EMPTY, isa::staging_results(inst));
            self.awaited = 0;
        }
        let (marked, written) = (isa::marked(inst), inst.registers_written());
        let is_staged = thread
            .in_flight()
            .any(|(message, _)| !(common::staging_sources(message) & marked).is_empty());
        require(!is_staged, "marks a register that a message may not have read yet")?;
        thread.poison(marked - written, Poison::LastUse);
        let clobbered =
            RegSet::range(0..common::clobbered_registers(inst.opcode, self.listing.stage));
        thread.poison(clobbered, Poison::Clobbered);
        match *flow {
            Flow::NONE | Flow::Reconverge => {}
            Flow::Wait(slots) => {
                thread.await_results(|slot| slots >> slot & 1 != 0);
                self.awaited |= slots;
            }
            Flow::Discard => self.has_helpers = false,
            Flow::End => {
                require_done(thread, |earlier| earlier == Opcode::Barrier)?;
                self.has_ended = true;
            }
        }
        self.leave(line, thread)
    }
}
