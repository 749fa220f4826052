//! The folder of files that `bench` leaves behind.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::extremes::leading;
use super::section::Section;
use super::warnings::shaders;
use super::{Bench, Comparison, Machine, Options, TextOptions};
use super::{charts, html, markdown, run_name, sweep};
use crate::results::{Format, Metric, ResultSet, write_whole};

/// Keeps two stems and a suffix within the 255 bytes that file systems allow a name.
const MAX_STEM: usize = 100;

/// The name of the HTML report in a folder.
pub(crate) const PAGE: &str = "index.html";

/// Where one budget's files go, below the folder of a sweep.
pub(crate) fn budget_folder(registers: u32) -> String {
    format!("registers-{registers}")
}

/// A folder, and the paths of what has been written into it.
struct Folder<'a> {
    path: &'a Path,
    written: Vec<PathBuf>,
}

impl<'a> Folder<'a> {
    fn new(path: &'a Path) -> Self {
        Self { path, written: Vec::new() }
    }

    fn write(
        &mut self,
        name: &str,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let path = self.path.join(name);
        write_whole(&path, fill).map(|()| self.written.push(path))
    }

    /// Each chart as SVG, each table as LaTeX, and all tables as Markdown.
    fn write_sections(&mut self, sections: &[Section]) -> io::Result<()> {
        for Section { charts, tables, .. } in sections {
            for (stem, chart) in charts {
                self.write(&format!("{stem}.svg"), |out| chart.write(out))?;
            }
            for (stem, table) in tables {
                self.write(&format!("{stem}.tex"), |out| table.write_latex(out))?;
            }
        }
        self.write("summary.md", |out| markdown::write_sections(sections, out))
    }
}

/// Writes a folder for each register budget. Beside them go the charts against the budget, and the
/// first budget's page with those in it. Returns the paths written.
pub(crate) fn write_sweep(benches: &[(u32, Bench)], path: &Path) -> io::Result<Vec<PathBuf>> {
    let mut folder = Folder::new(path);
    let Some((budget, first)) = benches.first() else { return Ok(folder.written) };
    for (registers, bench) in benches {
        let own = path.join(budget_folder(*registers));
        folder.written.extend(bench.below_another(true).write_folder(&own)?);
    }
    let mut sections = vec![sweep::of_budgets(benches, first.plotted)];
    folder.write_sections(&sections)?;
    let (comparisons, below) = (first.comparisons()?, budget_folder(*budget) + "/");
    sections.extend(first.sections(&comparisons));
    folder.write(PAGE, |out| first.write_html(&sections, &comparisons, &below, out))?;
    Ok(folder.written)
}

/// Writes what leads to the folders of several targets. Returns the paths written.
pub(crate) fn write_machines(machines: &[Machine], path: &Path) -> io::Result<Vec<PathBuf>> {
    let plotted = machines.first().map_or(&[][..], |it| it.bench.plotted);
    let (mut folder, sections) = (Folder::new(path), sweep::of_machines(machines, plotted));
    folder.write_sections(&sections)?;
    folder.write(PAGE, |out| html::write_machines(machines, &sections, out))?;
    Ok(folder.written)
}

impl<'a> Bench<'a> {
    /// Writes each allocator's results in every format, and for each run but the baseline its comparison
    /// with the baseline as text and charts, then what sets them all side by side, and all of it as
    /// a page. Returns the paths written.
    pub fn write_folder(&self, path: &Path) -> io::Result<Vec<PathBuf>> {
        let mut folder = Folder::new(path);
        let stems = file_stems(self.runs().map(run_name));
        for (run, stem) in self.runs().zip(&stems).filter(|(run, _)| run.file_name.is_none()) {
            for format in Format::ALL {
                folder.write(&format!("{stem}.{}", format.extension()), |out| {
                    run.write(format, out)
                })?;
            }
        }
        let (comparisons, mut summaries) = (self.comparisons()?, Vec::new());
        for (all, stem) in comparisons.iter().zip(&stems[1..]) {
            let (run, stem) = (all.after, format!("{stem}-vs-{}", stems[0]));
            let text = self.compare(run, Vec::new())?;
            folder.write(&format!("{stem}.txt"), |out| {
                text.write_text(TextOptions::default(), out)
            })?;
            let changed: Vec<_> =
                all.metrics.iter().filter(|metric| metric.changed() > 0).collect();
            let mut title = format!("{} against {}", run_name(run), run_name(self.baseline));
            if !all.pairing.lost.is_empty() {
                title += &format!(", apart from {} lost", shaders(all.pairing.lost.len()));
            }
            let summary = all.summary(leading(all).into_iter(), [self.baseline, run].map(run_name));
            summaries.extend(
                (!summary.rows.is_empty()).then(|| Section::of_table(&stem, &title, summary)),
            );
            let totals = charts::totals(all, &Vec::from_iter(&all.metrics), &title, 1);
            for (kind, chart) in
                [("totals", totals), ("shaders", charts::shaders(all, &changed, &title))]
            {
                folder.write(&format!("{stem}.{kind}.svg"), |out| chart.write(out))?;
            }
        }
        let mut sections = self.sections(&comparisons);
        folder.write(PAGE, |out| self.write_html(&sections, &comparisons, "", out))?;
        // The page has these beside each allocator's charts.
        sections.extend(summaries);
        folder.write_sections(&sections)?;
        Ok(folder.written)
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
