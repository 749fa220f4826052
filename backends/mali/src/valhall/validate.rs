//! Checks finished code against Valhall's rules, on every path.
//!
//! It shares with the passes only the facts about single instructions. It follows the flow fields
//! forwards: where they find a register dead by looking ahead, it finds a read of a marked one.

use std::collections::BTreeSet;

use rabench_allocators::{Reg, RegSet};
use rabench_backend::dataflow::State;
use rabench_backend::dataflow::checking::{on_every_path, require};
use rabench_mali_ir::backend::TargetError;
use rabench_mali_ir::backend::linear::Line;
use rabench_mali_ir::ir::{BlockId, Opcode, Release, Stage};

use super::isa::{self, Flow, GENERAL_SLOTS, Slot, Slots, WAIT_0126, WAIT_ALL};
use super::{Listing, Note, uniforms};
use crate::common;

/// The rule that is broken.
type Checked = Result<(), &'static str>;

pub(super) fn validate(listing: &Listing) -> Result<(), TargetError> {
    if listing.lines().next().is_none() {
        return Ok(());
    }
    let check = |block: usize, paths: &mut Paths| {
        let (id, lines) = (BlockId::new(block), &listing.blocks[block].lines);
        for (place, line) in lines.iter().enumerate() {
            check_encoding(line, listing.release, place + 1 == lines.len())
                .and_then(|()| paths.check(line, listing.stage))
                .map_err(|rule| TargetError(format!("{id}: `{line}`: {rule}")))?;
            paths.pass(line);
        }
        check_end(listing, block, paths).map_err(|rule| TargetError(format!("{id}: {rule}")))
    };
    on_every_path(listing.blocks.len(), |block| listing.successors(block), check)
}

fn check_encoding(line: &Line<Note>, release: Release, is_last: bool) -> Checked {
    let Line { inst, note: Note { slot, flow } } = line;
    require(inst.info().valhall_unit.is_some(), "Valhall lacks the opcode")?;
    let highest = (inst.registers_read() | inst.registers_written()).last();
    require(
        highest.is_none_or(|reg| reg.index() < common::REGISTERS),
        "a register does not exist",
    )?;
    require(isa::is_aligned(inst), "a vector or pair must start at an even register")?;
    require(
        uniforms::excess_sources(inst, release).is_empty(),
        "it cannot read these uniforms or constants",
    )?;
    let halves = isa::pair(inst).map(|low| [low, low + 1].map(|half| inst.sources[half].last_use));
    require(halves.is_none_or(|[low, high]| low == high), "a pair is marked whole or not at all")?;
    let has_its_slot = match isa::fixed_slot(inst.opcode) {
        None if inst.info().message.is_some() => slot.is_some_and(|slot| slot < GENERAL_SLOTS),
        fixed => *slot == fixed,
    };
    require(has_its_slot, "it cannot signal this slot")?;
    let awaited = flow.awaited();
    let is_wait = awaited >> GENERAL_SLOTS == 0 || awaited == WAIT_0126 || awaited == WAIT_ALL;
    require(is_wait, "no wait names just these slots")?;
    let after = isa::wait_after(inst.opcode);
    let is_absorbed = *flow == Flow::End && after != WAIT_ALL;
    require(after & !awaited == 0 || is_absorbed, "it must be awaited at once")?;
    let closes = matches!(flow, Flow::Reconverge | Flow::End) || inst.opcode.is_branch();
    require(is_last || !closes, "it must be the last of its block")
}

fn check_end(listing: &Listing, block: usize, paths: &Paths) -> Checked {
    let last = listing.blocks[block].lines.last().map(|line| line.note.flow);
    if last == Some(Flow::End) {
        return Ok(());
    }
    require(listing.successors(block).count() > 0, "the program must end with `end`")?;
    require(!paths.has(Task::Interpolate), "a block must end with no varying load pending")?;
    let meets_others = listing.successors(block).count() > 1
        || listing.successors(block).any(|next| listing.predecessors(next).count() > 1);
    let reconverges = last.is_none_or(|flow| flow == Flow::Reconverge);
    require(reconverges || !meets_others, "a block that branches or enters a join must reconverge")
}

/// Something that a message has yet to do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Task {
    Finish,
    Access,
    Interpolate,
    Read(Reg),
    Write(Reg),
}

/// What is so on some path to a point.
#[derive(Clone, Default, PartialEq)]
struct Paths {
    tasks: BTreeSet<(Task, Slot)>,
    /// The registers that were marked, and not written since.
    released: RegSet,
    helpers_are_gone: bool,
    has_ended: bool,
    /// The slots that were awaited since the block's start or its last message.
    awaited: Slots,
}

impl State for Paths {
    fn join(&mut self, other: &Self) {
        self.tasks.extend(&other.tasks);
        self.released |= other.released;
        self.helpers_are_gone |= other.helpers_are_gone;
        self.has_ended |= other.has_ended;
    }
}

impl Paths {
    fn has(&self, task: Task) -> bool {
        self.tasks.range((task, 0)..=(task, Slot::MAX)).next().is_some()
    }

    fn check(&self, line: &Line<Note>, stage: Stage) -> Checked {
        let (inst, opcode) = (&line.inst, line.inst.opcode);
        require(!self.has_ended || opcode == Opcode::Nop, "it follows `end`")?;
        let (read, marked) = (inst.registers_read(), isa::marked(inst));
        let is_pending = |reg| self.has(Task::Write(reg));
        require(
            !(read | inst.registers_written()).iter().any(is_pending),
            "it touches a pending result",
        )?;
        require((read & self.released).is_empty(), "it reads a register after its last use")?;
        let is_staged =
            |reg| self.has(Task::Read(reg)) || common::staging_sources(inst).contains(reg);
        require(!marked.iter().any(is_staged), "it marks a register that a message may read")?;
        let overtakes = isa::accesses_memory(opcode) && self.has(Task::Access)
            || isa::replaces_interpolation(inst) && self.has(Task::Interpolate)
            || opcode == Opcode::Barrier && self.has(Task::Finish);
        require(!overtakes, "it may overtake a message")?;
        require(
            isa::wait_before(opcode, stage) & !self.awaited == 0,
            "it must wait for its turn at the pixel",
        )?;
        require(
            !(self.helpers_are_gone && isa::needs_helpers(inst)),
            "it needs helper threads after `discard`",
        )
    }

    fn pass(&mut self, line: &Line<Note>) {
        let Line { inst, note: Note { slot, flow } } = line;
        self.released = (self.released | isa::marked(inst)) - inst.registers_written();
        if let Some(slot) = *slot {
            let tasks = (common::staging_sources(inst).iter().map(Task::Read))
                .chain(isa::staging_results(inst).iter().map(Task::Write))
                .chain(isa::accesses_memory(inst.opcode).then_some(Task::Access))
                .chain(isa::loads_varying(inst.opcode).then_some(Task::Interpolate))
                .chain([Task::Finish]);
            self.tasks.extend(tasks.map(|task| (task, slot)));
            self.awaited = 0;
        }
        match *flow {
            Flow::NONE | Flow::Reconverge => {}
            Flow::Wait(slots) => {
                self.tasks.retain(|&(_, slot)| slots >> slot & 1 == 0);
                self.awaited |= slots;
            }
            Flow::Discard => self.helpers_are_gone = true,
            Flow::End => *self = Self { has_ended: true, ..Self::default() },
        }
    }
}
