//! The same allocators at several register budgets.

use super::roster::Roster;
use super::{Bench, run_name};
use crate::results::Metric;

/// Total spill cost by budget and allocator.
pub(super) struct Sweep<'a> {
    pub allocators: Vec<&'a str>,
    /// From the fewest registers to the most.
    pub budgets: Vec<Budget>,
    /// How many shaders the totals are over.
    pub shaders: usize,
}

pub(super) struct Budget {
    pub registers: u32,
    /// For each allocator, unless it compiled nothing.
    pub costs: Vec<Option<f64>>,
}

impl<'a> Sweep<'a> {
    /// Every total is over the same shaders, so that failing one at a tight budget gains nothing.
    /// A run that compiled none would leave no shader, so it has no say.
    pub fn new(benches: &[(u32, Bench<'a>)]) -> Self {
        let first = benches.first().into_iter().flat_map(|(_, bench)| bench.runs());
        let allocators: Vec<_> = first.map(run_name).collect();
        let roster = Roster::new(benches.iter().flat_map(|(_, b)| b.runs()).collect(), None);
        let costs = |run| roster.values(run, &Metric::SpillCost);
        let works = |&run: &usize| costs(run).any(|cost| cost.is_some());
        let mut common = vec![true; roster.names.len()];
        for run in (0..roster.runs.len()).filter(works) {
            common.iter_mut().zip(costs(run)).for_each(|(kept, cost)| *kept &= cost.is_some());
        }
        let shaders = common.iter().filter(|&&kept| kept).count();
        let total = |run| {
            let kept = costs(run).zip(&common).filter(|&(_, &kept)| kept).map(|(cost, _)| cost);
            kept.sum::<Option<f64>>().filter(|_| shaders > 0)
        };
        let budget = |(at, &(registers, _)): (usize, &(u32, Bench))| {
            let runs = at * allocators.len()..(at + 1) * allocators.len();
            Budget { registers, costs: runs.map(total).collect() }
        };
        let mut budgets: Vec<_> = benches.iter().enumerate().map(budget).collect();
        budgets.sort_by_key(|budget| budget.registers);
        Self { allocators, budgets, shaders }
    }
}
