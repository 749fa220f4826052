//! A comparison as the text of shader-db's `report.py`, which people paste into commit messages.

use std::fmt::{self, Write as _};
use std::io::{self, Write};

use super::comparison::{Change, Comparison, MetricChange, Significance, Verdict};
use super::pairing::Pair;
use super::statistics::Summary;
use crate::results::Metric;
use crate::text::Printable;

/// The width to which a shader's name is padded.
const NAME_WIDTH: usize = 50;

/// What to leave out of the text.
#[derive(Clone, Copy, Debug, Default)]
pub struct TextOptions {
    /// Leave out the lines about single shaders.
    pub summary_only: bool,
    /// Leave out the metrics that did not change.
    pub changes_only: bool,
}

impl Comparison<'_> {
    /// Writes the text in many small pieces, so `out` should be buffered.
    pub fn write_text(&self, options: TextOptions, out: &mut dyn Write) -> io::Result<()> {
        let (lost, gained) = (&self.pairing.lost, &self.pairing.gained);
        if !options.summary_only {
            for metric in &self.metrics {
                self.write_shaders(metric, "helped", &metric.helped, -1.0, out)?;
                self.write_shaders(metric, "HURT", &metric.hurt, 1.0, out)?;
            }
            for (heading, names) in [("LOST:  ", lost), ("GAINED:", gained)] {
                names.iter().try_for_each(|name| writeln!(out, "{heading} {name}"))?;
                if !names.is_empty() {
                    writeln!(out)?;
                }
            }
        }
        for metric in self.shown(options) {
            write_summary(metric, out)?;
        }
        if !options.changes_only || !lost.is_empty() || !gained.is_empty() {
            writeln!(out, "LOST:   {}\nGAINED: {}", lost.len(), gained.len())?;
        } else if self.metrics.iter().all(|metric| metric.changed() == 0) {
            writeln!(out, "No changes.")?;
        }
        let seconds = Arrow((self.before.cpu_seconds, self.after.cpu_seconds));
        writeln!(out, "\nTotal CPU time (seconds): {seconds}")
    }

    /// Lists changes by their relative change times `sign`, and a rise from zero by its size.
    fn write_shaders(
        &self,
        metric: &MetricChange,
        effect: &str,
        changes: &[Change],
        sign: f64,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let rank = |c: &Change| if c.before == 0.0 { c.after } else { sign * c.relative() };
        let mut ranked: Vec<_> = changes.iter().map(|change| (rank(change), change)).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let heading = format!("{} {effect}:   ", Printable(metric.columns.label()));
        let spill_columns = self.columns(&Metric::Spills).zip(self.columns(&Metric::Fills));
        let spill_columns = spill_columns.filter(|_| !metric.is_spills_or_fills());
        let mut name = String::new();
        for (_, change) in ranked {
            let pair = &self.pairing.pairs[change.pair];
            name.clear();
            write!(name, "{}: ", pair.name).map_err(io::Error::other)?;
            write!(out, "{heading}{name:NAME_WIDTH$}{}", Arrow((change.before, change.after)))?;
            if let Some((spills, fills)) =
                spill_columns.and_then(|(s, f)| s.get(pair).zip(f.get(pair)))
                // As in `report.py`, a shader that only now begins to spill gets no note.
                && spills.0 != 0.0
                && fills.0 != 0.0
                && (spills.0 != spills.1 || fills.0 != fills.1)
            {
                write!(out, " (spills: {}; fills: {})", Arrow(spills), Arrow(fills))?;
            }
            writeln!(out, "{}", self.scheduling_note(pair))?;
        }
        if changes.is_empty() { Ok(()) } else { writeln!(out) }
    }

    /// `report.py` prints the word "scheduled" where Intel's scheduling mode would be expected.
    fn scheduling_note(&self, pair: &Pair) -> &'static str {
        let both = pair.name.entry.scheduled && self.after.entries()[pair.after].scheduled;
        if both { " (scheduled: scheduled)" } else { "" }
    }
}

fn write_summary(metric: &MetricChange, out: &mut dyn Write) -> io::Result<()> {
    let label = Printable(metric.columns.label()).to_string();
    let (helped, hurt) = (&metric.helped, &metric.hurt);
    writeln!(out, "total {label} in shared programs: {}", Arrow(metric.total))?;
    writeln!(out, "{label} in affected programs: {}", Arrow(metric.affected()))?;
    writeln!(out, "helped: {}\nHURT: {}", helped.len(), hurt.len())?;
    if !metric.is_spills_or_fills() {
        for (effect, changes) in [("helped", helped), ("HURT", hurt)] {
            if changes.len() > 2 || (!helped.is_empty() && !hurt.is_empty()) {
                write_statistics(effect, changes, out)?;
            }
        }
        if let Some(significance) = metric.significance() {
            write_verdict(&label, &significance, out)?;
        }
    }
    writeln!(out)
}

fn write_statistics(effect: &str, changes: &[Change], out: &mut dyn Write) -> io::Result<()> {
    let sizes = |of: fn(&Change) -> f64| Summary::of(changes.iter().map(|c| of(c).abs()).collect());
    let mut line = |kind: &str, [min, max, mean, median]: [String; 4]| {
        let heading = format!("{effect} stats ({kind})");
        writeln!(out, "{heading:18} min: {min} max: {max} x\u{304}: {mean} x\u{303}: {median}")
    };
    let Summary { min, max, mean, median } = sizes(Change::absolute);
    let whole = changes.iter().all(|change| change.absolute().fract() == 0.0);
    let size = |value: f64| if whole { value.trunc().to_string() } else { format!("{value:.2}") };
    line("abs", [size(min), size(max), format!("{mean:.2}"), size(median)])?;
    let Summary { min, max, mean, median } = sizes(Change::relative);
    line("rel", [min, max, mean, median].map(|value| Percent(value).to_string()))
}

fn write_verdict(label: &str, significance: &Significance, out: &mut dyn Write) -> io::Result<()> {
    const INTERVAL: &str = "mean confidence interval";
    let Significance { absolute, relative, verdict } = significance;
    writeln!(out, "95% {INTERVAL} for {label} value: {:.2} {:.2}", absolute.low, absolute.high)?;
    let (low, high) = (Percent(relative.low), Percent(relative.high));
    writeln!(out, "95% {INTERVAL} for {label} %-change: {low} {high}")?;
    let mut letters = label.chars();
    let initial: String = letters.next().into_iter().flat_map(char::to_uppercase).collect();
    let subject = initial + &letters.as_str().to_lowercase();
    match verdict {
        Verdict::Helped | Verdict::Hurt if label == Metric::Runtime.name() => {
            let effect = if *verdict == Verdict::Helped { "helped" } else { "HURT" };
            writeln!(
                out,
                "Estimated runtime is {effect}, also with memory latency halved and doubled."
            )
        }
        Verdict::DependsOnLatency => {
            writeln!(
                out,
                "Inconclusive result (it does not hold with memory latency halved and doubled)."
            )
        }
        Verdict::Helped => writeln!(out, "{subject} are helped."),
        Verdict::Hurt => writeln!(out, "{subject} are HURT."),
        Verdict::AbsoluteSpansZero => {
            writeln!(out, "Inconclusive result (value {INTERVAL} includes 0).")
        }
        Verdict::RelativeSpansZero => {
            writeln!(out, "Inconclusive result (%-change {INTERVAL} includes 0).")
        }
        Verdict::Disagree => {
            writeln!(
                out,
                "Inconclusive result (value {INTERVAL} and %-change {INTERVAL} disagree)."
            )
        }
    }
}

/// `100 -> 92 (-8.00%)`, without the percentage if either value is zero.
pub(super) struct Arrow(pub (f64, f64));

impl fmt::Display for Arrow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (before, after) = self.0;
        write!(f, "{} -> {}", Number(before), Number(after))?;
        if before != 0.0 && after != 0.0 {
            write!(f, " ({})", Percent(after / before - 1.0))?;
        }
        Ok(())
    }
}

/// A value that is not negative: whole if it nearly is, and otherwise with two decimals.
pub(super) struct Number(pub f64);

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = self.0 as u128;
        if self.0.fract() < 0.01 { write!(f, "{whole}") } else { write!(f, "{:.2}", self.0) }
    }
}

/// A fraction as a percentage, which shows as zero only if it is.
struct Percent(f64);

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 != 0.0 && self.0.abs() < 0.0001 {
            f.write_str("<.01%")
        } else {
            write!(f, "{:.2}%", self.0 * 100.0)
        }
    }
}
