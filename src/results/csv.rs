//! CSV: a header, then a record for each shader.

use std::borrow::Cow;
use std::io::{self, Write};

use super::read::{Fault, Table, input_hash, is_measurement};
use super::{Entry, Metric, ResultSet, field};

/// How many lines of titles may come before the header.
const MAX_TITLE_LINES: usize = 50;
/// The columns after the metrics.
const TRAILER: [&str; 3] = [field::INPUT_HASH, field::FAILURE, field::SKIPPED];

pub(super) fn write(set: &ResultSet, out: &mut dyn Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    let metrics = set.columns().iter().map(|column| column.metric().name());
    let header = [field::SHADER, field::STAGE].into_iter().chain(metrics);
    let header = header.chain(TRAILER);
    table.write_record(header.map(|name| guard(name).into_owned())).map_err(io_error)?;
    for (row, entry) in set.entries().iter().enumerate() {
        let mut record = vec![guard(&entry.shader), guard(&entry.stage)];
        record.extend(set.columns().iter().map(|column| cell(column.get(row))));
        record.push(cell(entry.input_hash));
        record.extend(
            [&entry.failure, &entry.skipped].map(|text| guard(text.as_deref().unwrap_or(""))),
        );
        table.write_record(record.iter().map(|cell| cell.as_bytes())).map_err(io_error)?;
    }
    table.flush()
}

/// Keeps the kind of the error, by which callers tell a closed pipe from a full disk.
pub(crate) fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

fn cell(value: Option<impl ToString>) -> Cow<'static, str> {
    value.map_or("".into(), |value| value.to_string().into())
}

/// Whether a spreadsheet would run this text as a formula, or reading it back would change it.
fn needs_guard(text: &str) -> bool {
    text.starts_with(['=', '+', '-', '@', '\'']) || text.trim() != text
}

/// A leading apostrophe makes a cell text.
pub(crate) fn guard(text: &str) -> Cow<'_, str> {
    if needs_guard(text) { format!("'{text}").into() } else { text.into() }
}

fn unguard(cell: &str) -> &str {
    cell.trim_start().strip_prefix('\'').filter(|text| needs_guard(text)).unwrap_or(cell.trim())
}

/// Where a table starts, and what separates its cells.
pub(super) struct Header {
    offset: usize,
    delimiter: char,
}

/// Finds the line that names the columns `shader` and `stage`.
pub(super) fn find_header(text: &str) -> Option<Header> {
    let mut offset = 0;
    for line in text.split_inclusive(['\n', '\r']).take(2 * MAX_TITLE_LINES) {
        let names_columns = |&delimiter: &char| {
            let cells = line.split(delimiter).map(|cell| cell.trim().trim_matches('"').trim());
            let has = |name| cells.clone().any(|cell| cell.eq_ignore_ascii_case(name));
            has(field::SHADER) && has(field::STAGE)
        };
        if let Some(delimiter) = [',', ';', '\t'].into_iter().find(names_columns) {
            return Some(Header { offset, delimiter });
        }
        offset += line.len();
    }
    None
}

pub(super) fn read(text: &str, header: Header, table: &mut Table) -> Result<(), Fault> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(header.delimiter as u8)
        .flexible(true)
        .from_reader(&text.as_bytes()[header.offset..]);
    let fault = |record: &csv::StringRecord, cause: String| {
        // The reader's position may be that of the line breaks ahead of the record.
        let start = header.offset + record.position().map_or(0, |at| at.byte() as usize);
        let start = text.len() - text[start..].trim_start_matches(['\r', '\n']).len();
        Fault::at(text[..start].matches('\n').count() + 1, cause)
    };
    let unreadable = |error: csv::Error| Fault::in_file(error.to_string());
    let titles = reader.headers().map_err(unreadable)?.clone();
    let names = column_names(&titles).map_err(|cause| fault(&titles, cause))?;
    let mut record = csv::StringRecord::new();
    while reader.read_record(&mut record).map_err(unreadable)? {
        // Joining two files leaves a second header.
        if record != titles && record.iter().any(|cell| !cell.trim().is_empty()) {
            read_record(&record, &names, table).map_err(|cause| fault(&record, cause))?;
        }
    }
    Ok(())
}

fn column_names(titles: &csv::StringRecord) -> Result<Vec<String>, String> {
    let mut seen = std::collections::BTreeSet::new();
    let name = |title| {
        let spelling = unguard(title).to_lowercase();
        let name = Metric::named(&spelling).name().to_owned();
        if !name.is_empty() && !seen.insert(name.clone()) {
            return Err(format!("two columns are named {name:?}"));
        }
        Ok(if name == field::INPUT_HASH { name } else { spelling })
    };
    titles.iter().map(name).collect()
}

fn read_record(
    record: &csv::StringRecord,
    names: &[String],
    table: &mut Table,
) -> Result<(), String> {
    let optional = |name: &String| name.is_empty() || TRAILER.contains(&name.as_str());
    if !names.iter().skip(record.len()).all(optional)
        || record.iter().skip(names.len()).any(|cell| !cell.trim().is_empty())
    {
        return Err(format!("{} cells, where the header has {}", record.len(), names.len()));
    }
    let mut entry = Entry::default();
    for (name, cell) in names.iter().zip(record) {
        match (name.as_str(), unguard(cell)) {
            ("", _) | (_, "") => {}
            (field::SHADER, text) => entry.shader = text.into(),
            (field::STAGE, text) => entry.stage = text.into(),
            (field::INPUT_HASH, text) => entry.input_hash = Some(input_hash(text)?),
            (field::FAILURE, text) => entry.failure = Some(text.into()),
            (field::SKIPPED, text) => entry.skipped = Some(text.into()),
            (name, text) if is_measurement(name, text) => {
                let column = table.column(name)?;
                table.put_text(column, text)?;
            }
            _ => {}
        }
    }
    table.end_row(entry)
}
