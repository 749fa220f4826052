//! The parts of a report that set all allocators side by side. Each is made once, and shown in the
//! terminal, on the page, in Markdown and as files for a paper.

use super::charts::{self, Chart, Profile};
use super::distance::Distance;
use super::roster::Roster;
use super::table::Table;
use super::{Bench, Comparison, file_stems, run_name};
use crate::results::{Metric, Unit};

/// Each chart and table comes with the name of its file, less the ending.
pub(super) struct Section {
    pub id: String,
    pub heading: String,
    /// Where the heading leads, relative to the page.
    pub link: Option<String>,
    pub charts: Vec<(String, Chart<'static>)>,
    pub tables: Vec<(String, Table)>,
}

impl Section {
    pub fn new(id: &str, heading: &str) -> Self {
        let (id, heading) = (id.to_owned(), heading.to_owned());
        Self { id, heading, link: None, charts: Vec::new(), tables: Vec::new() }
    }

    pub fn of_table(id: &str, heading: &str, table: Table) -> Self {
        Self { tables: vec![(id.to_owned(), table)], ..Self::new(id, heading) }
    }

    pub fn is_empty(&self) -> bool {
        self.charts.is_empty() && self.tables.is_empty()
    }
}

/// The name for a file of this kind about `metric`.
pub(super) fn file_of(kind: &str, metric: &Metric) -> String {
    format!("{kind}-{}", file_stems([metric.name()].into_iter())[0])
}

impl Bench<'_> {
    /// What `bench` prints. `is_styled` allows a terminal's escapes.
    pub fn text(&self, is_styled: bool) -> String {
        let table = |it: &Table| if is_styled { format!("{it:#}") } else { it.to_string() };
        let distance = Distance::new(self).map(|it| format!("{LIMIT}. {}", table(&it.table(self))));
        let parts = self.standings().into_iter().chain([self.table(&[])]).map(|it| table(&it));
        Vec::from_iter(parts.chain(distance)).join("\n")
    }

    pub(super) fn sections(&self, comparisons: &[Comparison]) -> Vec<Section> {
        let tables = [
            self.standings().map(|it| Section::of_table(BEST, "The best allocator", it)),
            Some(Section::of_table("totals", "Totals", self.table(comparisons))),
            Distance::new(self).map(|it| Section::of_table("limit", LIMIT, it.table(self))),
        ];
        let (totals, roster) = (self.totals(), Roster::new(self.runs().collect(), None));
        let names = Vec::from_iter(self.runs().map(run_name));
        let (mut profiles, mut time) =
            (Section::new("profiles", "Shader by shader"), Section::new("time", "Time"));
        for metric in self.plotted {
            let profile = Profile::new(&roster, metric).map(|it| it.chart(&names));
            profiles.charts.extend(profile.map(|it| (file_of("profile", metric), it)));
            let is_quality = metric.unit() != Unit::Nanoseconds;
            let tradeoff = charts::tradeoff(&totals, metric, &names).filter(|_| is_quality);
            time.charts.extend(tradeoff.map(|it| (file_of("tradeoff", metric), it)));
        }
        time.charts.extend(charts::times(&roster, &names).map(|it| ("times".to_owned(), it)));
        tables.into_iter().flatten().chain([profiles, time]).filter(|it| !it.is_empty()).collect()
    }
}

/// The id of the section that a page opens with.
pub(super) const BEST: &str = "best";
const LIMIT: &str = "Distance from the limit";
