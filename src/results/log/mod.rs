//! shader-db's log format: a line for each shader, as Mesa's drivers print them.

mod noise;
mod report;

use std::borrow::Cow;
use std::io::{self, Write};

use noise::{shader_name, undecorated, unstamped};
use report::Report;

use super::read::{Fault, Table};
use super::{Metric, ResultSet, Unit};

const MEASURED: &str = " shader: ";
const FAILED: &str = " shader failed: ";
const SKIPPED: &str = " shader skipped: ";

pub(super) fn write(set: &ResultSet, out: &mut dyn Write) -> io::Result<()> {
    for (row, entry) in set.entries().iter().enumerate() {
        write!(out, "{} - {}", one_word(&entry.shader), entry.stage)?;
        match (&entry.failure, &entry.skipped) {
            (Some(cause), _) => writeln!(out, "{FAILED}{}", quoted(cause))?,
            (_, Some(feature)) => writeln!(out, "{SKIPPED}{}", quoted(feature))?,
            _ => writeln!(out, "{MEASURED}{}", statistics(set, row).join(", "))?,
        }
    }
    Ok(())
}

fn statistics(set: &ResultSet, row: usize) -> Vec<String> {
    let get = |metric| set.column(&metric)?.get(row);
    let spills_and_fills = get(Metric::Spills).zip(get(Metric::Fills));
    let statistic = |(metric, value): (&Metric, f64)| match (metric, spills_and_fills) {
        (Metric::Spills, Some((spills, fills))) => Some(format!("{spills}:{fills} spills:fills")),
        (Metric::Fills, Some(_)) => None,
        _ if metric.unit() == Unit::Cycles => Some(format!("{value:.6} {metric}")),
        _ => Some(format!("{value} {metric}")),
    };
    set.values(row).filter_map(statistic).collect()
}

/// A log's shader name is one word that starts with no time stamp, so any other name is quoted.
fn one_word(name: &str) -> Cow<'_, str> {
    let special = |c: char| c.is_whitespace() || c.is_control() || matches!(c, '"' | '\u{feff}');
    let is_plain = !name.is_empty() && !name.contains(special) && unstamped(name) == name;
    if is_plain { name.into() } else { quoted(name).into() }
}

/// A JSON string in which nothing looks like the punctuation of a log line.
fn quoted(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    let escaped = |c: char| format!("\\u{:04x}", u32::from(c));
    let json = json.replace("shader: ", &format!("shader{} ", escaped(':')));
    let json = json.replace("- ", &format!("{} ", escaped('-')));
    ['\u{a0}', '–', '—'].into_iter().fold(json, |json, c| json.replace(c, &escaped(c)))
}

/// Reads the lines that are results or a thread's time, and passes over all others.
pub(super) fn read(text: &str, table: &mut Table) -> Result<(), Fault> {
    // The line of the latest row, if that row breaks off where the one before it did not. Some
    // drivers have ended every row with a comma.
    let (mut cut_at, mut were_open) = (None, false);
    for (line, number) in text.lines().zip(1..) {
        // A progress meter ends its output with a bare carriage return.
        for part in line.split('\r') {
            let part = undecorated(part);
            let Some((name, report)) = split_row(part.trim_end()) else {
                table.set.cpu_seconds += thread_seconds(&part).unwrap_or(0.0);
                continue;
            };
            let is_open = report.breaks_off();
            cut_at = (is_open && !were_open).then_some(number);
            were_open = is_open;
            report.read(shader_name(name), table).map_err(|cause| Fault::at(number, cause))?;
        }
    }
    cut_at.map_or(Ok(()), |line| Err(Fault::at(line, "the log is cut short in this row")))
}

/// What ends in the shader's name, and what is said of the shader. A logger's own fields may come
/// first, with the same dashes between them.
fn split_row(line: &str) -> Option<(&str, Report<'_>)> {
    let mut fields = line.split(" - ");
    let mut name = fields.next()?;
    fields.find_map(|field| Some((std::mem::replace(&mut name, field), Report::of(field)?)))
}

/// The time in "Thread 0 took 11.75 seconds and compiled 40 shaders".
fn thread_seconds(line: &str) -> Option<f64> {
    let mut words = line.split_once("Thread ")?.1.split(' ').skip(1);
    match [words.next()?, words.next()?, words.next()?] {
        ["took", time, "seconds"] => time.parse().ok().filter(|t: &f64| t.is_finite() && *t >= 0.0),
        _ => None,
    }
}
