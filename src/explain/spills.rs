//! What each spilled value costs.

use std::collections::BTreeMap;

use rabench_allocators::{Allocation, Edit, Inst, Value};
use rabench_backend::pipeline::access_cost;

use super::Subject;
use super::trace::Trace;

/// A value that is stored or loaded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Spilled {
    /// `None` stands for the accesses of which nothing is read.
    pub value: Option<Value>,
    /// How many accesses it has a word in.
    pub spills: usize,
    pub fills: usize,
    /// Its part of `spill_cost`. The words of one access share its cost evenly.
    pub cost: f64,
    /// The instruction after its first access.
    pub first: Inst,
}

/// The dearest first.
pub(super) fn by_value(subject: &Subject, allocation: &Allocation, trace: &Trace) -> Vec<Spilled> {
    let mut all = BTreeMap::new();
    for (&(inst, edit), cargo) in allocation.edits.iter().zip(&trace.cargo) {
        let is_fill = match edit {
            Edit::Spill { .. } => false,
            Edit::Fill { .. } => true,
            _ => continue,
        };
        let words = cargo.iter().flatten();
        let mut values: Vec<_> = words.map(|&word| Some(subject.labels.definition(word))).collect();
        values.resize(values.len().max(1), None);
        values.sort_unstable();
        let share = access_cost(subject.loop_depth(inst)) as f64 / values.len() as f64;
        for words in values.chunk_by(PartialEq::eq) {
            let new = Spilled { value: words[0], spills: 0, fills: 0, cost: 0.0, first: inst };
            let spilled = all.entry(words[0]).or_insert(new);
            *(if is_fill { &mut spilled.fills } else { &mut spilled.spills }) += 1;
            spilled.cost += share * words.len() as f64;
        }
    }
    let mut all: Vec<_> = all.into_values().collect();
    all.sort_by(|a, b| b.cost.total_cmp(&a.cost));
    all
}
