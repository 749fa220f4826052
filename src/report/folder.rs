//! The folder of files that `bench` leaves behind.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::sweep::Sweep;
use super::warnings::shaders;
use super::{Bench, Comparison, Options, TextOptions, charts, run_name};
use crate::results::{Format, Metric, ResultSet, write_whole};

/// Keeps two stems and a suffix within the 255 bytes that file systems allow a name.
const MAX_STEM: usize = 100;

/// The name of the HTML report in a folder.
pub(crate) const PAGE: &str = "index.html";

/// Where one budget's files go, below the folder of a sweep.
pub(crate) fn budget_folder(registers: u32) -> String {
    format!("registers-{registers}")
}

impl<'a> Bench<'a> {
    /// Writes each allocator's results in every format, and for each run but the baseline its comparison
    /// with the baseline as text and charts, then a summary in Markdown and all of it as a page.
    /// Returns the paths written.
    pub fn write_folder(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        let mut write = |name: String, fill: &dyn Fn(&mut dyn Write) -> io::Result<()>| {
            let path = folder.join(name);
            write_whole(&path, fill).map(|()| paths.push(path))
        };
        let stems = file_stems(self.runs().map(run_name));
        for (run, stem) in self.runs().zip(&stems).filter(|(run, _)| run.file_name.is_none()) {
            for format in Format::ALL {
                write(format!("{stem}.{}", format.extension()), &|out| run.write(format, out))?;
            }
        }
        let comparisons = self.comparisons()?;
        for (all, stem) in comparisons.iter().zip(&stems[1..]) {
            let (run, stem) = (all.after, format!("{stem}-vs-{}", stems[0]));
            let text = self.compare(run, Vec::new())?;
            write(format!("{stem}.txt"), &|out| text.write_text(TextOptions::default(), out))?;
            let changed: Vec<_> =
                all.metrics.iter().filter(|metric| metric.changed() > 0).collect();
            let mut title = format!("{} against {}", run_name(run), run_name(self.baseline));
            if !all.pairing.lost.is_empty() {
                title += &format!(", apart from {} lost", shaders(all.pairing.lost.len()));
            }
            for (kind, svg) in [
                ("totals", charts::totals(all, &title)?),
                ("shaders", charts::shaders(all, &changed, &title)?),
            ] {
                write(format!("{stem}.{kind}.svg"), &|out| out.write_all(svg.as_bytes()))?;
            }
        }
        write("summary.md".to_owned(), &|out| self.write_markdown(out))?;
        write(PAGE.to_owned(), &|out| self.write_html(&comparisons, None, out))?;
        Ok(paths)
    }

    /// Writes a folder for each register budget. Beside them go the chart of spill cost against
    /// the budget, and the first budget's page with that chart in it. Returns the paths written.
    pub(crate) fn write_sweep(benches: &[(u32, Self)], folder: &Path) -> io::Result<Vec<PathBuf>> {
        let Some((budget, first)) = benches.first() else { return Ok(Vec::new()) };
        let mut paths = Vec::new();
        for (registers, bench) in benches {
            paths.extend(bench.write_folder(&folder.join(budget_folder(*registers)))?);
        }
        let (sweep, comparisons) = (Sweep::new(benches), first.comparisons()?);
        let svg = charts::budgets(&sweep)?;
        let (chart, page) = (folder.join("budgets.svg"), folder.join(PAGE));
        write_whole(&chart, |out| out.write_all(svg.as_bytes()))?;
        write_whole(&page, |out| first.write_html(&comparisons, Some((&sweep, *budget)), out))?;
        paths.extend([chart, page]);
        Ok(paths)
    }

    /// Each other run against the baseline. Naming every shared metric brings in the times.
    pub(super) fn comparisons(&self) -> io::Result<Vec<Comparison<'a>>> {
        let compare = |run: &'a ResultSet| {
            let metrics = self.baseline.columns().iter().map(|column| column.metric().clone());
            self.compare(
                run,
                metrics.filter(|it| run.column(it).is_some() && !it.is_auxiliary()).collect(),
            )
        };
        self.others.iter().map(compare).collect()
    }

    fn compare(&self, run: &'a ResultSet, metrics: Vec<Metric>) -> io::Result<Comparison<'a>> {
        let options = Options { metrics, ..Options::default() };
        Comparison::new(self.baseline, run, options).map_err(io::Error::other)
    }
}

/// Distinct names that every file system takes: `lcra:coalesce=off` gives `lcra-coalesce-off`.
pub(crate) fn file_stems<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    let (mut stems, mut seen) = (Vec::new(), HashSet::new());
    for name in names {
        let stem: String = name.chars().map(plain).take(MAX_STEM).collect();
        let taken = !seen.insert(stem.clone());
        stems.push(if taken { format!("{stem}_{}", stems.len() + 1) } else { stem });
    }
    stems
}
