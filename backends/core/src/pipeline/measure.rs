//! The metrics that follow from a Problem and its Allocation, whatever the target.

use rabench_allocators::{Edit, EditCosts, Problem, Reg, RegSet, Size, Slot};

use crate::{Metric, Usage};

/// Counts the edits and registers of an allocation.
pub(super) fn usage(
    usage: &Usage,
    costs: EditCosts,
    registers_per_word: usize,
) -> [(Metric, f64); 9] {
    let mut counts = Counts { registers: usage.registers, ..Counts::default() };
    usage.edits.iter().for_each(|&(depth, edit, size)| counts.edit(edit, size, depth, costs));
    [
        (Metric::Spills, counts.spills),
        (Metric::Fills, counts.fills),
        (Metric::SpillCost, counts.spill_cost),
        (Metric::SpillWords, counts.spill_words),
        (Metric::Scratch, counts.bytes),
        (Metric::Moves, counts.moves),
        (Metric::Remats, counts.remats),
        (Metric::Recomputes, usage.recomputes),
        (Metric::Registers, counts.registers.len() * registers_per_word),
    ]
    .map(|(metric, count)| (metric, count as f64))
}

/// The pressure, and how an allocation stands to the best that is possible.
pub(super) fn limits(
    problem: &Problem,
    pressure: usize,
    tier: usize,
    proven: Option<bool>,
) -> impl Iterator<Item = (Metric, f64)> {
    let best = best_tier(problem, pressure);
    // Spilling, or fixed registers outside a tier, can do better than the pressure allows.
    let lost = best.map_or(0, |best| tier.saturating_sub(best));
    let proven = proven.map(|proven| (Metric::Proven, proven.into()));
    [(Metric::Pressure, pressure as f64), (Metric::TiersLost, lost as f64)]
        .into_iter()
        .chain(proven)
}

/// The best tier that has a register for each of `pressure` words.
pub fn best_tier(problem: &Problem, pressure: usize) -> Option<usize> {
    problem.tiers().iter().position(|tier| pressure <= tier.allowed.len())
}

#[derive(Default)]
struct Counts {
    spills: usize,
    fills: usize,
    spill_cost: usize,
    spill_words: usize,
    /// Up to the end of the highest slot used.
    bytes: usize,
    moves: usize,
    remats: usize,
    registers: RegSet,
}

impl Counts {
    fn edit(&mut self, edit: Edit, size: Size, loop_depth: u32, costs: EditCosts) {
        match edit {
            // It becomes no instruction.
            Edit::Move { from, to } if from == to => {}
            Edit::Move { from: a, to: b } | Edit::Swap(a, b) => {
                self.moves += costs.of(edit);
                self.registers |= size.span(a, 1) | size.span(b, 1);
            }
            Edit::Remat { to, .. } => {
                self.remats += 1;
                self.registers |= size.span(to, 1);
            }
            Edit::Spill { from, to, words } => {
                self.spills += 1;
                self.access(from, to, words.into(), size, loop_depth);
            }
            Edit::Fill { from, to, words } => {
                self.fills += 1;
                self.access(to, from, words.into(), size, loop_depth);
            }
        }
    }

    fn access(&mut self, base: Reg, slot: Slot, words: usize, size: Size, loop_depth: u32) {
        self.spill_cost += Problem::access_cost_at_depth(loop_depth) as usize;
        self.spill_words += words;
        self.bytes =
            self.bytes.max((slot.index() + words) * if size == Size::Half { 2 } else { 4 });
        self.registers |= size.span(base, words);
    }
}

#[cfg(test)]
mod tests {
    use rabench_allocators::{Allocation, Inst, Operand, ProblemBuilder, Tier, Word};

    use super::*;

    #[test]
    fn tiers_are_lost_against_the_first_that_holds_the_pressure() {
        let tiers = [4, 8, 16].map(|n| Tier { allowed: RegSet::range(0..n), may_spill: n == 16 });
        let problem = ProblemBuilder::new(&tiers).finish();
        let measure = |pressure, tier, proven| {
            limits(&problem, pressure, tier, proven).skip(1).collect::<Vec<_>>()
        };
        for (pressure, tier, lost) in [(4, 0, 0), (4, 2, 2), (5, 2, 1), (5, 0, 0), (17, 2, 0)] {
            assert_eq!(measure(pressure, tier, None), [(Metric::TiersLost, lost.into())]);
        }
        assert_eq!(measure(4, 0, Some(false))[1], (Metric::Proven, 0.0));
        assert_eq!(measure(4, 0, Some(true))[1], (Metric::Proven, 1.0));
    }

    #[test]
    fn each_edit_has_its_price() {
        let mut builder = ProblemBuilder::new(&[]);
        builder.block(0);
        let vector = builder.result(3);
        builder.inst(&[], &[Operand::new(vector)]);
        builder.jump(rabench_allocators::Block::new(1), []);
        builder.block(2);
        let in_loop = builder.branch(&[], &[]);
        let edits = vec![
            (Inst::new(1), Edit::Spill { from: Reg(4), to: Slot(5), words: 3 }),
            (Inst::new(1), Edit::Move { from: Reg(30), to: Reg(30) }),
            (Inst::new(1), Edit::Move { from: Reg(4), to: Reg(0) }),
            (in_loop, Edit::Swap(Reg(0), Reg(5))),
            (in_loop, Edit::Remat { word: Word::new(0), to: Reg(9) }),
            (in_loop, Edit::Fill { from: Slot(5), to: Reg(6), words: 2 }),
        ];
        let allocation = Allocation::new(0, vec![Reg(4)], edits);
        let counted = usage(&Usage::of(&builder.finish(), &allocation), EditCosts::default(), 1);
        let counted = counted.map(|(metric, value)| format!("{metric}={value}")).join(" ");
        let expected = "spills=1 fills=1 spill_cost=40 spill_words=5 scratch=32 moves=4 remats=1";
        assert_eq!(counted, format!("{expected} recomputes=0 registers=6"));
    }
}
