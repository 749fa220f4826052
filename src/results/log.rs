//! shader-db's log format: a line for each shader, as Mesa's drivers print them.

use std::borrow::Cow;
use std::io::{self, Write};

use super::{Metric, ResultSet, Unit};

const MEASURED: &str = " shader: ";
const FAILED: &str = " shader failed: ";

pub(super) fn write(set: &ResultSet, out: &mut dyn Write) -> io::Result<()> {
    for (row, entry) in set.entries().iter().enumerate() {
        write!(out, "{} - {}", one_word(&entry.shader), entry.stage)?;
        match &entry.failure {
            Some(cause) => writeln!(out, "{FAILED}{}", quoted(cause))?,
            None => writeln!(out, "{MEASURED}{}", statistics(set, row).join(", "))?,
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
    json.replace("shader: ", "shader\\u003a ").replace(" - ", " \\u002d ")
}
