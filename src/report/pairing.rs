//! Which row of one result set is which row of another.

use std::collections::HashMap;
use std::fmt;

use smallvec::SmallVec;

use crate::results::{Entry, ResultSet};
use crate::text::Printable;

/// A shader and stage, numbered if a file repeats it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Name<'a> {
    pub entry: &'a Entry,
    /// How many earlier rows of the file have the same shader and stage.
    pub repeat: usize,
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", Printable(&self.entry.shader))?;
        if self.repeat > 0 {
            write!(f, "#{}", self.repeat + 1)?;
        }
        write!(f, " {}", Printable(&self.entry.stage))
    }
}

/// A shader that compiled in both runs, and its row in each.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pair<'a> {
    pub name: Name<'a>,
    pub before: usize,
    pub after: usize,
}

/// The rows of two runs, matched by shader and stage. Repeats are matched in their files' order.
#[derive(Default)]
pub(super) struct Pairing<'a> {
    /// In the order of the earlier run.
    pub pairs: Vec<Pair<'a>>,
    /// Compiled only in the earlier run. The entry is the later run's, if that records a failure.
    pub lost: Vec<Name<'a>>,
    /// Compiled only in the later run.
    pub gained: Vec<Name<'a>>,
    /// Every row, of either run, that repeats an earlier one.
    pub repeats: Vec<Name<'a>>,
}

impl<'a> Pairing<'a> {
    pub fn new(before: &'a ResultSet, after: &'a ResultSet) -> Self {
        let mut pairing = Self::default();
        for [old_rows, new_rows] in rows_by_name([before, after]) {
            for repeat in 0..old_rows.len().max(new_rows.len()) {
                let find = |set: &'a ResultSet, rows: &[usize]| {
                    rows.get(repeat).map(|&row| (row, Name { entry: &set.entries()[row], repeat }))
                };
                pairing.add(find(before, &old_rows), find(after, &new_rows));
            }
        }
        pairing.pairs.sort_by_key(|pair| pair.before);
        pairing.lost.sort_by_cached_key(Name::to_string);
        pairing.gained.sort_by_cached_key(Name::to_string);
        pairing
    }

    fn add(&mut self, old: Option<(usize, Name<'a>)>, new: Option<(usize, Name<'a>)>) {
        self.repeats.extend(old.or(new).map(|(_, name)| name).filter(|name| name.repeat > 0));
        let compiled = |(_, name): &(usize, Name)| name.entry.is_compiled();
        match (old.filter(compiled), new.filter(compiled)) {
            (Some((before, name)), Some((after, _))) => {
                self.pairs.push(Pair { name, before, after })
            }
            (Some(old), None) => self.lost.push(new.unwrap_or(old).1),
            (None, Some((_, name))) => self.gained.push(name),
            (None, None) => {}
        }
    }
}

/// For each shader and stage, in order of first appearance, its rows in each set.
fn rows_by_name(sets: [&ResultSet; 2]) -> Vec<[SmallVec<[usize; 2]>; 2]> {
    let mut groups: Vec<[SmallVec<_>; 2]> = Vec::new();
    let mut group_of = HashMap::with_capacity(sets[0].entries().len());
    for (side, set) in sets.into_iter().enumerate() {
        for (row, entry) in set.entries().iter().enumerate() {
            let group = *group_of.entry((&entry.shader, &entry.stage)).or_insert_with(|| {
                groups.push(Default::default());
                groups.len() - 1
            });
            groups[group][side].push(row);
        }
    }
    groups
}
