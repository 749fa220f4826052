//! shader-db's log format: a line for each shader, as Mesa's drivers print them.

use std::borrow::Cow;
use std::io::{self, Write};

use super::read::{Fault, Table, is_measurement};
use super::{Entry, Metric, ResultSet, Unit};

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

/// A log's shader name is one word, so any other name is quoted.
fn one_word(name: &str) -> Cow<'_, str> {
    let special = |c: char| c.is_whitespace() || c.is_control() || matches!(c, '"' | '\u{feff}');
    if name.is_empty() || name.contains(special) { quoted(name).into() } else { name.into() }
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
    for (index, line) in text.lines().enumerate() {
        // A progress meter ends its output with a bare carriage return.
        for part in line.split('\r') {
            read_line(undecorated(part).trim_end(), table)
                .map_err(|cause| Fault::at(index + 1, cause))?;
        }
    }
    Ok(())
}

/// A line without the colours of a terminal, or the typography of a page that it was copied from.
fn undecorated(line: &str) -> Cow<'_, str> {
    if line.is_ascii() && !line.contains('\x1b') {
        return line.into();
    }
    let plain = anstream::adapter::strip_str(line).to_string();
    plain.replace('\u{a0}', " ").replace(" – ", " - ").replace(" — ", " - ").into()
}

fn read_line(line: &str, table: &mut Table) -> Result<(), String> {
    let Some((name, rest)) = line.split_once(" - ") else {
        table.set.cpu_seconds += thread_seconds(line).unwrap_or(0.0);
        return Ok(());
    };
    let mut entry = Entry { shader: shader_name(name), ..Entry::default() };
    if let Some((stage, statistics)) = rest.split_once(MEASURED) {
        entry.stage = stage.trim().into();
        entry.scheduled = read_statistics(statistics, table)?;
    } else if let Some((stage, feature)) =
        rest.split_once(SKIPPED).filter(|(stage, _)| !stage.contains('"'))
    {
        entry.stage = stage.trim().into();
        entry.skipped = serde_json::from_str(feature).ok();
    } else if let Some((stage, cause)) = rest.split_once(FAILED) {
        entry.stage = stage.trim().into();
        entry.failure = serde_json::from_str(cause).ok();
    } else if let Some((kind, fields)) =
        rest.strip_prefix("type: ").and_then(|r| r.split_once(", "))
    {
        entry.stage = nouveau_stage(kind).into();
        for (name, value) in fields.split(", ").filter_map(|field| field.split_once(": ")) {
            read_value(name, value, table)?;
        }
    }
    if table.row_has_values() || !entry.is_compiled() { table.end_row(entry) } else { Ok(()) }
}

/// The last word, since a timestamp or other noise may come first, or else a quoted name.
fn shader_name(text: &str) -> Box<str> {
    let text = text.trim_end();
    let unquoted = || serde_json::from_str(&text[text.find('"')?..]).ok();
    let gap = |c: char| c.is_whitespace() || c == '\u{feff}';
    unquoted().unwrap_or_else(|| text.rsplit(gap).next().unwrap_or(text).into())
}

/// Reads `12 inst, 0:0 spills:fills` and returns whether a scheduling mode was among them.
fn read_statistics(statistics: &str, table: &mut Table) -> Result<bool, String> {
    let mut scheduled = false;
    for statistic in statistics.split(", ") {
        let Some((value, name)) = statistic.trim_ascii().split_once(' ') else { continue };
        scheduled |= value == "scheduled";
        let name = name.trim_ascii().trim_end_matches(',');
        match name.strip_prefix("spills:fills") {
            Some(_) => {
                let (spills, fills) = value.split_once(':').unwrap_or((value, ""));
                read_value("spills", spills, table)?;
                read_value("fills", fills, table)?;
            }
            None => read_value(name, value, table)?,
        }
    }
    Ok(scheduled)
}

fn read_value(name: &str, text: &str, table: &mut Table) -> Result<(), String> {
    if !is_measurement(name, text) {
        return Ok(());
    }
    let column = table.column(name)?;
    table.put_text(column, text)
}

/// nouveau prints Gallium's number for the stage, which shader-db names in this order.
fn nouveau_stage(number: &str) -> &str {
    const STAGES: [&str; 6] = ["VS", "FS", "GS", "TCS", "TES", "CS"];
    number.parse().ok().and_then(|index: usize| STAGES.get(index)).map_or(number, |name| name)
}

/// The time in "Thread 0 took 11.75 seconds and compiled 40 shaders".
fn thread_seconds(line: &str) -> Option<f64> {
    let mut words = line.split_once("Thread ")?.1.split(' ').skip(1);
    match [words.next()?, words.next()?, words.next()?] {
        ["took", time, "seconds"] => time.parse().ok().filter(|t: &f64| t.is_finite() && *t >= 0.0),
        _ => None,
    }
}
