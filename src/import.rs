//! Splits a driver's dumps into listings, each distinct program once, with the driver's statistics.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rabench_backend::DriverListing;
use rabench_backend::pipeline::Program;

use crate::results::InputHash;

/// The log of the driver's statistics, beside the listings.
pub(crate) const STATISTICS: &str = "stats.log";

/// Names the programs of one dump after another.
#[derive(Default)]
pub(crate) struct Importer {
    seen: BTreeSet<String>,
    /// How many programs have asked for each name. Some file systems ignore letter case.
    namesakes: BTreeMap<String, usize>,
    /// In shader-db's format, under the names that `run` gives the folder's rows.
    pub statistics: String,
    pub repeats: usize,
    pub without_statistics: usize,
}

impl Importer {
    /// The name and the text of the listing for `program`, unless an earlier one is the same.
    /// `dump` is what its file is called, and `ending` that of the target's listings.
    pub fn add(
        &mut self,
        dump: &str,
        stage: &str,
        program: &Program,
        ending: &str,
    ) -> Option<(String, String)> {
        let mut text = program.to_string();
        if !self.seen.insert(InputHash::of(text.as_bytes()).to_string()) {
            self.repeats += 1;
            return None;
        }
        let name = self.name(dump, stage) + ending;
        if let Some(listing) = &program.driver().listing {
            let lines = listing.text.lines().filter(|line| !line.trim().is_empty());
            text.extend(
                [DriverListing::HEADING].into_iter().chain(lines).flat_map(|it| [it, "\n"]),
            );
        }
        match &program.driver().statistics {
            Some(figures) => self.statistics += &format!("{name} - {stage} shader: {figures}\n"),
            None => self.without_statistics += 1,
        }
        Some((name, text))
    }

    /// Like `skia/12.fs`, or `skia/12.fs2` for the dump's second fragment program.
    fn name(&mut self, dump: &str, stage: &str) -> String {
        // Where two dumps share a name, each is called by its whole path, which must not lead out
        // of the folder.
        let path = Path::new(dump).with_extension("");
        let parts = path.components().filter_map(|part| match part {
            std::path::Component::Normal(part) => Some(part.to_string_lossy()),
            _ => None,
        });
        let stem = parts.collect::<Vec<_>>().join("/").replace(char::is_control, "_");
        let name = format!("{stem}.{}", abbreviate(stage));
        match *self.namesakes.entry(name.to_lowercase()).and_modify(|n| *n += 1).or_insert(1) {
            1 => name,
            number => format!("{name}{number}"),
        }
    }

    pub fn count(&self) -> usize {
        self.seen.len()
    }
}

fn abbreviate(stage: &str) -> String {
    match stage.trim_start_matches("MESA_SHADER_") {
        "VERTEX" | "VERT" => "vs".to_owned(),
        "BVERT" => "bvs".to_owned(),
        "POSITION" => "pos".to_owned(),
        "VARYING" => "vary".to_owned(),
        "FRAGMENT" | "FRAG" => "fs".to_owned(),
        "COMPUTE" | "CL" => "cs".to_owned(),
        other => other.to_lowercase().replace(' ', "-"),
    }
}
