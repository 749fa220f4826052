//! Every shader of several runs, with its row in each.

use std::collections::HashMap;

use super::pairing::Name;
use crate::results::{Metric, ResultSet};

pub(super) struct Roster<'a> {
    pub runs: Vec<&'a ResultSet>,
    /// In order of first appearance.
    pub names: Vec<Name<'a>>,
    /// For each run and name, the row if there is one.
    rows: Vec<Vec<Option<usize>>>,
}

impl<'a> Roster<'a> {
    /// Repeats of a name and stage are matched in their runs' order.
    pub fn new(runs: Vec<&'a ResultSet>, stage: Option<&str>) -> Self {
        let (mut names, mut rows) = (Vec::new(), vec![Vec::new(); runs.len()]);
        let mut positions = HashMap::new();
        for (run, rows) in runs.iter().zip(&mut rows) {
            let mut seen = HashMap::new();
            let entries = run.entries().iter().enumerate();
            for (row, entry) in entries.filter(|(_, e)| stage.is_none_or(|s| s == &*e.stage)) {
                let key = (&entry.shader, &entry.stage);
                let repeat = *seen.entry(key).and_modify(|count| *count += 1).or_insert(0);
                let position = *positions.entry((key, repeat)).or_insert_with(|| {
                    names.push(Name { entry, repeat });
                    names.len() - 1
                });
                rows.resize(names.len(), None);
                rows[position] = Some(row);
            }
        }
        rows.iter_mut().for_each(|rows| rows.resize(names.len(), None));
        Self { runs, names, rows }
    }

    /// For each name, its row in one run.
    pub fn rows(&self, run: usize) -> &[Option<usize>] {
        &self.rows[run]
    }

    /// For each name, its value in one run.
    pub fn values(&self, run: usize, metric: &Metric) -> impl Iterator<Item = Option<f64>> {
        let column = self.runs[run].column(metric);
        self.rows[run].iter().map(move |&row| column?.get(row?))
    }
}
