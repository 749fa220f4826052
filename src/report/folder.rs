//! The folder of files that `bench` leaves behind.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::warnings::shaders;
use super::{Bench, Comparison, Options, TextOptions, charts, run_name};
use crate::results::{Format, write_whole};

/// Keeps two stems and a suffix within the 255 bytes that file systems allow a name.
const MAX_STEM: usize = 100;

impl Bench<'_> {
    /// Writes each run's results in every format, and for each run but the baseline its comparison
    /// with the baseline as text and charts. Returns the paths written. Other files are left alone.
    pub fn write_folder(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        let mut write = |name: String, fill: &dyn Fn(&mut dyn Write) -> io::Result<()>| {
            let path = folder.join(name);
            write_whole(&path, fill).map(|()| paths.push(path))
        };
        let stems = file_stems(self.runs().map(run_name));
        for (run, stem) in self.runs().zip(&stems) {
            for format in [Format::ShaderDb, Format::Csv, Format::Json] {
                write(format!("{stem}.{}", format.extension()), &|out| run.write(format, out))?;
            }
        }
        for (run, stem) in self.others.iter().zip(&stems[1..]) {
            let stem = format!("{stem}-vs-{}", stems[0]);
            let compare = |metrics| {
                let options = Options { metrics, ..Options::default() };
                Comparison::new(self.baseline, run, options).map_err(io::Error::other)
            };
            let text = compare(Vec::new())?;
            write(format!("{stem}.txt"), &|out| text.write_text(TextOptions::default(), out))?;
            // Naming every shared metric brings in the times, which the text leaves out.
            let metrics = self.baseline.columns().iter().map(|column| column.metric().clone());
            let all = compare(metrics.filter(|metric| run.column(metric).is_some()).collect())?;
            let mut title = format!("{} against {}", run_name(run), run_name(self.baseline));
            if !all.pairing.lost.is_empty() {
                title += &format!(", apart from {} lost", shaders(all.pairing.lost.len()));
            }
            for (kind, svg) in [
                ("totals", charts::totals(&all, &title)?),
                ("shaders", charts::shaders(&all, &title)?),
            ] {
                write(format!("{stem}.{kind}.svg"), &|out| out.write_all(svg.as_bytes()))?;
            }
        }
        Ok(paths)
    }
}

/// Distinct names that every file system takes: `lcra:coalesce=off` gives `lcra-coalesce-off`.
fn file_stems<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    let mut stems = Vec::new();
    for name in names {
        let stem: String = name.chars().map(plain).take(MAX_STEM).collect();
        let taken = stems.contains(&stem);
        stems.push(if taken { format!("{stem}_{}", stems.len() + 1) } else { stem });
    }
    stems
}
