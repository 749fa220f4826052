//! What terminals, loggers and CI runners add to a driver's line.

use std::borrow::Cow;

const LEVELS: [&str; 6] = ["DEBUG", "INFO", "WARN", "WARNING", "ERROR", "CRITICAL"];

/// A line without the escapes of a terminal, or the typography of a page that it was copied from.
pub(super) fn undecorated(line: &str) -> Cow<'_, str> {
    if line.is_ascii() && !line.contains('\x1b') {
        return line.into();
    }
    let plain = rabench_backend::strip_escapes(line);
    plain.replace('\u{a0}', " ").replace(" – ", " - ").replace(" — ", " - ").into()
}

/// A quoted name, or else the last word, since a time stamp or other noise may come first.
pub(super) fn shader_name(text: &str) -> Box<str> {
    let text = text.trim_end();
    let unquoted = || serde_json::from_str(&text[text.find('"')?..]).ok();
    let gap = |c: char| c.is_whitespace() || c == '\u{feff}';
    unquoted().unwrap_or_else(|| unstamped(text.rsplit(gap).next().unwrap_or(text)).into())
}

/// A word without a prefix that no space sets apart: `[10:11:12][build]`, or Python's `INFO:root:`.
/// Brackets with no time, count or level among them are part of the name.
pub(super) fn unstamped(word: &str) -> &str {
    if let Some((level, rest)) = word.split_once(':')
        && LEVELS.contains(&level)
    {
        return rest.split_once(':').map_or(rest, |(_logger, name)| name);
    }
    // A space within the first brackets leaves only their end in the word.
    let (mut rest, mut is_stamped) = (word, false);
    while let Some((field, after)) = rest.split_once(']') {
        is_stamped |= is_stamp(field.trim_start_matches('['));
        rest = after;
        if !rest.starts_with('[') {
            break;
        }
    }
    if is_stamped && !rest.is_empty() { rest } else { word }
}

fn is_stamp(field: &str) -> bool {
    let is_figures = field.chars().all(|c| c.is_ascii_digit() || ":.,/%+-TZ".contains(c));
    LEVELS.contains(&field) || (is_figures && field.contains([':', '.', '/', '%']))
}
