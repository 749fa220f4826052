//! What a reader must know before trusting a comparison.

use super::pairing::Name;
use super::{Comparison, different_settings};
use crate::results::{ResultSet, Unit};
use crate::text::Printable;

/// How many new failures are spelt out.
const MAX_FAILURES: usize = 20;

impl Comparison<'_> {
    /// A line for each thing that makes the comparison partial or not like for like.
    pub fn warnings(&self) -> Vec<String> {
        let mut lines = self.caveats();
        let failure = |name: &Name| {
            Some(format!("{name} now fails: {}", Printable(name.entry.failure.as_deref()?)))
        };
        let mut failures = self.pairing.lost.iter().filter_map(failure);
        lines.extend(failures.by_ref().take(MAX_FAILURES));
        match failures.count() {
            0 => {}
            more => lines.push(format!("and {more} more now fail")),
        }
        lines
    }

    /// A line for each sign that the runs were not given the same work.
    pub fn mismatches(&self) -> Vec<String> {
        let mut lines = different_settings(self.before, self.after);
        for (which, set) in [("earlier", self.before), ("later", self.after)] {
            let shard = set.part.as_ref().map(|part| part.shard);
            lines.extend(shard.map(|shard| format!("the {which} run is only shard {shard}")));
        }
        if self.pairing.pairs.is_empty() {
            lines.push("no shader compiled in both runs under the same name and stage".to_owned());
        }
        lines.extend(some("the inputs differ for", &self.changed_inputs()));
        lines
    }

    /// The warnings, apart from those about new failures.
    pub(super) fn caveats(&self) -> Vec<String> {
        let mut lines = self.mismatches();
        lines.extend(some("a repeated name and stage is numbered for", &self.pairing.repeats));
        let version = |set: &ResultSet| set.provenance.as_ref()?.build.version.clone();
        if let Some((a, b)) = version(self.before).zip(version(self.after)).filter(|(a, b)| a != b)
        {
            lines.push(format!("the runs are by rabench {} and {}", Printable(&a), Printable(&b)));
        }
        if self.options.metrics.is_empty() {
            lines.extend(unshared_metrics("earlier", self.before, self.after));
            lines.extend(unshared_metrics("later", self.after, self.before));
        }
        for metric in self.metrics.iter().filter(|metric| metric.unmeasured > 0) {
            let (label, count) = (Printable(metric.columns.label()), shaders(metric.unmeasured));
            lines.push(format!("{label} leaves out {count} without a value in both runs"));
        }
        lines
    }

    fn changed_inputs(&self) -> Vec<Name<'_>> {
        let differs = |before: usize, after: usize| {
            let hashes = self.before.entries()[before]
                .input_hash
                .zip(self.after.entries()[after].input_hash);
            hashes.is_some_and(|(before, after)| before != after)
        };
        let pairs = self.pairing.pairs.iter();
        pairs.filter(|pair| differs(pair.before, pair.after)).map(|pair| pair.name).collect()
    }
}

pub(super) fn shaders(count: usize) -> String {
    crate::text::counted(count, "shader")
}

fn some(statement: &str, names: &[Name]) -> Option<String> {
    Some(format!("{statement} {}, such as {}", shaders(names.len()), names.first()?))
}

fn unshared_metrics(which: &str, set: &ResultSet, other: &ResultSet) -> Option<String> {
    let columns = set.columns().iter().filter(|column| {
        other.column(column.metric()).is_none()
            && column.metric().unit() != Unit::Nanoseconds
            && !column.metric().is_auxiliary()
    });
    let names = columns.map(|column| column.spelling()).collect::<Vec<_>>().join(", ");
    (!names.is_empty()).then(|| format!("only the {which} run has {}", Printable(&names)))
}
