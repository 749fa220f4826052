//! Decides which registers the halves may use at each instruction.
//!
//! They get a band at the bottom of the file. It narrows wherever the whole words need the room,
//! which packs the halves together just where that matters. So if the pressure fits the tier, the
//! second round finds enough registers at every point.

use super::{Part, narrows, widens};
use crate::contract::allocator::FixedRegisters;
use crate::{Inst, Problem, Reg, RegSet, Tier};

pub(super) struct Band {
    /// Its halves where it is widest.
    pub halves: RegSet,
    /// By instruction: the halves that are left to whole words.
    pub reserved: Vec<RegSet>,
    /// The halves that only an instruction's dying sources may have, since its whole result needs one.
    pub clobbers: Vec<(Inst, RegSet)>,
}

impl Band {
    pub fn new(problem: &Problem, tier: &Tier, whole: &Part, halves: &Part) -> Self {
        let file = tier.allowed.len();
        let (whole_peak, half_peak) =
            (whole.liveness.peak_pressure(), halves.liveness.peak_pressure().div_ceil(2));
        // Halves that are packed tightly cost copies and false dependencies, so they share in any
        // spare room, up to twice their need.
        let slack = (file.saturating_sub(whole_peak + half_peak) / 2).min(half_peak + 1);
        let order = preferred_order(problem, tier);
        let mut widths = vec![RegSet::EMPTY];
        for &reg in order.iter().take(half_peak + slack) {
            widths.push(widths[widths.len() - 1] | RegSet::span(reg, 1).halves());
        }
        let widest = widths[widths.len() - 1];

        // Where both sizes do not fit, each spills in proportion to its peak.
        let insts = (0..problem.inst_count()).map(Inst::new);
        let least = insts.map(|inst| operand_room(halves, inst).div_ceil(2)).max().unwrap_or(0);
        let share = (file * half_peak).div_ceil((whole_peak + half_peak).max(1)).max(least);
        let width_at = |inst: Inst, whole_words: usize| {
            let spare = file.saturating_sub(whole_words);
            if !tier.may_spill {
                return spare;
            }
            // The instruction before has to make do with this band too, as is said below.
            let block = problem.block_of(inst);
            let pressure = |inst| halves.liveness.pressure(inst);
            let earlier = match inst == problem.first_inst(block) {
                true => problem
                    .predecessors(block)
                    .iter()
                    .map(|&from| pressure(problem.terminator(from)))
                    .max(),
                false => Some(pressure(Inst::new(inst.index() - 1))),
            };
            let needed = share.min(pressure(inst).max(earlier.unwrap_or(0)).div_ceil(2));
            let at_most = file.saturating_sub(operand_room(whole, inst));
            spare.max(needed.min(at_most))
        };
        let closed_at = |inst: Inst, whole_words| {
            let open = widths[width_at(inst, whole_words).min(widths.len() - 1)];
            widest - (open - whole.fixed_at(inst).halves())
        };
        let narrows = |inst| !tier.may_spill && narrows(whole, halves, inst);
        let widens = |inst| !tier.may_spill && widens(whole, halves, inst);
        let before = |inst: Inst| {
            let none_ends =
                whole.problem.sources(inst).all(|id| whole.liveness.wide_ending(id) == 0);
            closed_at(inst, whole.liveness.pressure(inst) - usize::from(widens(inst) && none_ends))
        };

        // What a half holds after one instruction is still reserved at the next, until the edits of
        // the halves have run. So it must already suit that one.
        let own: Vec<_> = (0..problem.inst_count()).map(Inst::new).map(before).collect();
        let (mut reserved, mut clobbers) = (own.clone(), Vec::new());
        for block in problem.blocks() {
            let last = problem.terminator(block).index();
            for at in problem.first_inst(block).index()..last {
                let (inst, next) = (Inst::new(at), own[at + 1]);
                if narrows(inst) {
                    // Its result may go where a whole source dies. The other halves are in place.
                    reserved[at] = next | widest & whole.fixed_at(inst).halves();
                } else if widens(inst) {
                    let after = next | closed_at(inst, whole.liveness.pressure(inst));
                    clobbers.extend((after != own[at]).then_some((inst, after)));
                } else {
                    reserved[at] |= next;
                }
            }
            for &next in problem.successors(block) {
                reserved[last] |= own[problem.first_inst(next).index()];
            }
        }
        Self { halves: widest, reserved, clobbers }
    }
}

/// The registers that halves can have, lowest first. Those that the problem names come last, so
/// that a word which arrives in one is not driven out.
fn preferred_order(problem: &Problem, tier: &Tier) -> Vec<Reg> {
    let reached = tier.allowed & RegSet::range(0..problem.half_reach());
    let named = FixedRegisters::new(problem).all();
    (reached - named).iter().chain((reached & named).iter()).collect()
}

/// How many words the operands of `inst` can need at once, if all else is spilled.
fn operand_room(part: &Part, inst: Inst) -> usize {
    let problem = &part.problem;
    let width = |id| problem.operand_words(id).len();
    let (read, written): (usize, usize) =
        (problem.sources(inst).map(width).sum(), problem.results(inst).map(width).sum());
    if problem.clobbers_early(inst) { read + written } else { read.max(written) }
}
