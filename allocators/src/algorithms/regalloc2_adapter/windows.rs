//! The operands that regalloc2 cannot place, and registers for them that it can always honour.
//!
//! The windows of an instruction are consistent if no register is asked for two words or written
//! twice. The other operands are left to regalloc2 only where there is room for them wherever the
//! windows are, so it never meets constraints that cannot be met.

use std::cmp::Reverse;

use super::file::ManagedRegisters;
use crate::shared::lists::reset;
use crate::shared::placement::{Placement, Request, SearchLimit};
use crate::{Ids, Inst, OperandId, Problem, Reg, RegSet};

/// Consecutive registers for a source, a result or a tied pair.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub inst: Inst,
    pub source: Option<OperandId>,
    pub result: Option<OperandId>,
    /// Where it can start within the managed registers.
    pub bases: RegSet,
    pub fixed: Option<Reg>,
    pub base: Option<Reg>,
}

impl Window {
    pub fn request<'a>(&self, problem: &'a Problem) -> Request<'a> {
        Request::new(problem, self.source, self.result)
    }
}

#[derive(Default)]
pub(super) struct Windows {
    /// In program order.
    pub list: Vec<Window>,
    /// By operand: where it starts, if it has a window.
    pins: Vec<Option<Reg>>,
}

impl Windows {
    pub fn find(&mut self, problem: &Problem, file: &ManagedRegisters) {
        self.list.clear();
        let room = file.managed.len();
        for inst in (0..problem.inst_count()).map(Inst::new) {
            if problem.plain(inst).is_none_or(|plain| plain.words.len() > room) {
                self.find_at(problem, file, inst);
            }
        }
    }

    fn find_at(&mut self, problem: &Problem, file: &ManagedRegisters, inst: Inst) {
        let (sources, results) = (problem.sources(inst), problem.results(inst));
        let width = |id| problem.operand_words(id).len();
        let total = |ids: &Ids<OperandId>| ids.clone().map(width).sum::<usize>();
        let is_scalar = |id| problem.takes_any_register(problem.operand(id));
        let clobbers = problem.clobbers(inst);
        let sources_fit = total(&sources) <= file.managed.len();
        // regalloc2 puts no result in a clobbered register.
        let spared = file.managed - clobbers.copied().unwrap_or_default();
        let results_fit = total(&results) <= spared.len();
        // Its own ties keep the other sources alive past the write, where nothing else may claim them.
        let can_tie = sources_fit
            && clobbers.is_none()
            && results.len() == 1
            && sources.clone().all(is_scalar);

        let first = self.list.len();
        for result in results {
            let tied = problem.source_tied_to(inst, result);
            if !(results_fit && is_scalar(result) && (tied.is_none() || can_tie)) {
                self.add(problem, file, inst, tied, Some(result));
            }
        }
        for source in sources {
            let is_tied = self.list[first..].iter().any(|window| window.source == Some(source));
            if !(is_tied || sources_fit && is_scalar(source)) {
                self.add(problem, file, inst, Some(source), None);
            }
        }
        self.list[first..]
            .sort_by_key(|w| (w.fixed.is_none(), Reverse(w.request(problem).width())));
    }

    fn add(
        &mut self,
        problem: &Problem,
        file: &ManagedRegisters,
        inst: Inst,
        source: Option<OperandId>,
        result: Option<OperandId>,
    ) {
        let fixed = source.into_iter().chain(result).find_map(|id| problem.operand(id).fixed);
        let bases =
            Request::new(problem, source, result).bases(problem, file.managed, file.managed);
        self.list.push(Window { inst, source, result, bases, fixed, base: None });
    }

    /// Moves windows from their planned bases where they collide. Fails with an instruction whose
    /// windows have no arrangement.
    pub fn make_consistent(
        &mut self,
        problem: &Problem,
        file: &ManagedRegisters,
    ) -> Result<(), Inst> {
        reset(&mut self.pins, problem.operand_count(), None);
        for windows in self.list.chunk_by_mut(|a, b| a.inst == b.inst) {
            // The plan can lead the search astray; packing from the bottom wastes least.
            let placement = arrange(problem, file, windows, true)
                .or_else(|| arrange(problem, file, windows, false))
                .ok_or(windows[0].inst)?;
            for (window, &base) in windows.iter_mut().zip(placement.bases()) {
                window.base = Some(base);
                for id in window.source.into_iter().chain(window.result) {
                    self.pins[id.index()] = window.base;
                }
            }
        }
        Ok(())
    }

    pub fn pin(&self, operand: OperandId) -> Option<Reg> {
        self.pins[operand.index()]
    }

    /// The registers of all windows and preloads.
    pub fn registers(&self, problem: &Problem) -> RegSet {
        let windows = self.list.iter().filter_map(|w| Some((w.base?, w.request(problem).width())));
        let preloads = problem.preloads().iter().map(|&(value, base)| (base, problem.width(value)));
        let spans = windows.chain(preloads).map(|(base, width)| RegSet::span(base, width));
        spans.fold(RegSet::EMPTY, |all, span| all | span)
    }
}

/// Consistent bases for the windows of one instruction. Each tries its planned base if it
/// `follows_plan`, then the managed registers, then the others.
fn arrange(
    problem: &Problem,
    file: &ManagedRegisters,
    windows: &[Window],
    follows_plan: bool,
) -> Option<Placement> {
    let candidates = |index: usize, _: &Placement| {
        let window = &windows[index];
        let planned = window.base.filter(|_| follows_plan).into_iter();
        let legal = || window.request(problem).bases(problem, file.editable, file.allowed);
        let unmanaged = std::iter::once_with(move || legal() - window.bases);
        planned.chain(window.bases.iter()).chain(unmanaged.flat_map(|set| set.iter()))
    };
    Placement::default().search(
        SearchLimit::Thorough,
        windows.iter().map(|it| it.request(problem)),
        candidates,
        |_| true,
    )
}
