//! What each spilled value costs.

use std::collections::{BTreeMap, BTreeSet};

use rabench_allocators::analysis::DisjointSets;
use rabench_allocators::{Allocation, Edit, Value};

use super::Subject;
use super::trace::Trace;

/// Values that are stored or loaded.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Spilled {
    /// There are none for the accesses of which nothing is read.
    pub values: BTreeSet<Value>,
    /// How many accesses they have a word in.
    pub spills: usize,
    pub fills: usize,
    /// Their part of `spill_cost`. The words of one access share its cost evenly.
    pub cost: f64,
}

/// Each value apart, the dearest first.
pub(super) fn by_value(subject: &Subject, allocation: &Allocation, trace: &Trace) -> Vec<Spilled> {
    grouped(subject, allocation, trace, |value| value.index())
}

/// The same, with a phi that stays in memory counted together with its sources. It has their slot, so
/// what is stored under one name is loaded under another.
pub(super) fn by_slot(subject: &Subject, allocation: &Allocation, trace: &Trace) -> Vec<Spilled> {
    let mut sets = DisjointSets::default();
    sets.start(subject.problem.values().len());
    let number = |word| subject.labels.definition(word).index();
    for (&word, heirs) in &trace.heirs {
        heirs.iter().for_each(|&heir| sets.join(number(word), number(heir)));
    }
    grouped(subject, allocation, trace, |value| sets.root(value.index()))
}

fn grouped(
    subject: &Subject,
    allocation: &Allocation,
    trace: &Trace,
    mut group: impl FnMut(Value) -> usize,
) -> Vec<Spilled> {
    let mut all = BTreeMap::<_, Spilled>::new();
    for (&(inst, edit), cargo) in allocation.edits.iter().zip(&trace.cargo) {
        let is_fill = match edit {
            Edit::Spill { .. } => false,
            Edit::Fill { .. } => true,
            _ => continue,
        };
        let values = cargo.iter().flatten().map(|&word| subject.labels.definition(word));
        let mut words: Vec<_> = values.map(|value| (Some(group(value)), Some(value))).collect();
        words.resize(words.len().max(1), (None, None));
        words.sort_unstable();
        let cost = subject.problem.access_cost(subject.problem.block_of(inst));
        let share = cost as f64 / words.len() as f64;
        for words in words.chunk_by(|a, b| a.0 == b.0) {
            let spilled = all.entry(words[0].0).or_default();
            spilled.values.extend(words.iter().filter_map(|it| it.1));
            *(if is_fill { &mut spilled.fills } else { &mut spilled.spills }) += 1;
            spilled.cost += share * words.len() as f64;
        }
    }
    let mut all: Vec<_> = all.into_values().collect();
    all.sort_by(|a, b| b.cost.total_cmp(&a.cost));
    all
}
