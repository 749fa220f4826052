//! An adapter to the `regalloc2` crate: its backtracking allocator, Ion, or its single-pass one.
//!
//! regalloc2 knows single registers only, 64 to a class (`file`). So each word is a virtual register,
//! and an operand that it cannot express gets a window of registers (`windows`), chosen so that few
//! copies are needed (`plan`). The problem is restated with those words fixed (`lower`), and
//! regalloc2's moves become edits (`raise`, `tidy`). Where words are between instructions, and what
//! is split or spilled, is decided by regalloc2 alone.

mod file;
mod function;
mod lower;
mod order;
mod plan;
mod raise;
#[cfg(test)]
mod tests;
mod tidy;
mod windows;

use log::debug;
use regalloc2::{Algorithm, Ctx, RegAllocError, RegallocOptions};

use self::file::ManagedRegisters;
use self::function::Lowered;
use self::order::BlockOrder;
use self::plan::WindowPlanner;
use self::windows::Windows;
use crate::shared::analysis::Liveness;
use crate::{Allocation, Allocator, Entry, Error, Inst, Obstacle, Problem, Tier, fastest_tier};

pub(crate) fn entry() -> Entry {
    let summary = "The regalloc2 crate's backtracking allocator, with vectors pinned to registers";
    Entry::new("regalloc2", summary, |options| {
        let algorithms = [("ion", Algorithm::Ion), ("fastalloc", Algorithm::Fastalloc)];
        let algorithm = options.choice("algorithm", &algorithms)?;
        let keeps_order = options.choice("order", &[("loops", false), ("given", true)])?;
        Ok(Adapter { algorithm, keeps_order, ..Adapter::default() })
    })
    .option("algorithm", "ion", "`ion` backtracks; `fastalloc` makes one pass, for compile time")
    .option(
        "order",
        "loops",
        "`loops` shows it each loop in one piece; `given` keeps the blocks' order",
    )
}

#[derive(Default)]
struct Adapter {
    algorithm: Algorithm,
    keeps_order: bool,
    liveness: Liveness,
    order: BlockOrder,
    windows: Windows,
    plan: WindowPlanner,
    lowered: Lowered,
    context: Ctx,
}

impl Allocator for Adapter {
    fn allocate(&mut self, problem: &Problem) -> Result<Allocation, Error> {
        self.liveness.compute(problem);
        // `fastalloc` needs reverse postorder, which the given order need not be.
        match (self.keeps_order, self.algorithm) {
            (true, Algorithm::Ion) => self.order.keep(problem),
            _ => self.order.compute(problem),
        }
        fastest_tier(problem, |tier| self.allocate_tier(problem, tier))
    }
}

impl Adapter {
    fn allocate_tier(&mut self, problem: &Problem, tier: &Tier) -> Result<Allocation, Error> {
        let Self { algorithm, liveness, order, windows, plan, lowered, context, .. } = self;
        let file = ManagedRegisters::new(problem, tier.allowed);
        let room = (file.managed | file.fixed).len();
        let mut insts = (0..problem.inst_count()).map(Inst::new);
        if !tier.may_spill
            && let Some(crowded) = insts.find(|&inst| liveness.pressure(inst) > room)
        {
            return Err(no_room_at(crowded));
        }

        windows.find(problem, &file);
        plan.choose_bases(problem, liveness, &file, windows);
        windows.make_consistent(problem, &file).map_err(no_room_at)?;
        lower::lower(problem, liveness, &file, windows, order, lowered);

        debug!(
            "{} registers, {} of them managed: {} windows",
            tier.allowed.len(),
            file.managed.len(),
            windows.list.len()
        );
        let machine = file.machine(windows.registers(problem));
        let options = RegallocOptions { algorithm: *algorithm, ..RegallocOptions::default() };
        let output = match regalloc2::run_with_ctx(lowered, &machine, &options, context) {
            Ok(output) => output,
            Err(RegAllocError::TooManyLiveRegs) => {
                return Err(Error::DoesNotFit(Obstacle::default()));
            }
            Err(error) => return Err(Error::Failed(format!("regalloc2: {error}"))),
        };

        let mut edits = raise::edits(lowered, &file, output);
        debug!(
            "regalloc2 makes {} moves, with {} slots",
            output.edits.len(),
            output.num_spillslots
        );
        // regalloc2 cannot be told not to spill, so a tier that forbids it is judged by the result.
        if output.num_spillslots > 0 {
            edits = tidy::without_scratch_slots(&edits, output.num_spillslots);
            if !tier.may_spill
                && let Some(&(inst, _)) = edits.iter().find(|edit| tidy::transfer(edit.1).is_some())
            {
                return Err(no_room_at(inst));
            }
            tidy::widen_transfers(&mut edits, output.num_spillslots);
        }
        Ok(Allocation::new(0, raise::registers(lowered, &file, output), edits))
    }
}

fn no_room_at(inst: Inst) -> Error {
    Error::DoesNotFit(Obstacle { value: None, at: Some(inst) })
}
