//! A file of results as the baseline of `bench`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use rabench_allocators::Registry;

use crate::cli::flags::{entry_of, split_name};
use crate::cli::{prepare_output, remark};
use crate::report::{Comparison, Options, file_stems};
use crate::results::{Entry, Format, ResultSet};
use crate::runner::Named;
use crate::text::Printable;

/// Results that were read, not made.
pub struct Recorded {
    pub path: PathBuf,
    pub results: ResultSet,
}

impl Recorded {
    /// What `--baseline` names, unless that is an allocator. A name wins over a file that has it too.
    pub fn named(
        baseline: &str,
        others: &[Named],
        registry: &Registry,
    ) -> anyhow::Result<Option<Self>> {
        let name = baseline.split_once(':').map_or(baseline, |(name, _)| name);
        let path = PathBuf::from(baseline);
        // A word that is no file is a misspelt allocator, and the registry has the better message.
        let is_path = path.exists() || name.contains(['.', '/']);
        let is_allocator = entry_of(split_name(baseline).1, registry).is_some()
            || others.iter().any(|other| other.name() == baseline);
        if !is_path || is_allocator {
            return Ok(None);
        }
        let mut results = ResultSet::read(&path).context("--baseline")?;
        results.file_name = path.file_name().map(|name| name.to_string_lossy().into());
        Ok(Some(Self { path, results }))
    }

    /// Refuses a folder in which an allocator's results would replace the file.
    pub fn ensure_spared(&self, folder: &Path, allocators: &[Named]) -> anyhow::Result<()> {
        for stem in file_stems(allocators.iter().map(Named::name)) {
            for format in Format::ALL {
                let output = folder.join(&stem).with_extension(format.extension());
                prepare_output(&output, [&self.path])?;
            }
        }
        Ok(())
    }

    /// Refuses a run that shares no shader with the file, and warns of what else sets them apart.
    pub fn check_against(&self, run: &ResultSet) -> anyhow::Result<()> {
        fn key(entry: &Entry) -> (&str, &str) {
            (&entry.shader, &entry.stage)
        }
        let path = self.path.display();
        let names: HashSet<_> = self.results.entries().iter().map(key).collect();
        let example = |set: &ResultSet| {
            let (shader, stage) = set.entries().first().map(key).unwrap_or_default();
            format!("`{} {}`", Printable(shader), Printable(stage))
        };
        ensure!(
            run.entries().iter().any(|entry| names.contains(&key(entry))),
            "no shader has the same name and stage in {path}, which has {}, and in this run, \
             which has {}",
            example(&self.results),
            example(run),
        );
        let comparison = Comparison::new(&self.results, run, Options::default())
            .with_context(|| format!("cannot compare with {path}"))?;
        comparison.mismatches().iter().for_each(|line| remark(format_args!("warning: {line}")));
        Ok(())
    }
}
