//! CSV, rabench's or Fossilize's: a header, then a record for each shader.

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

/// Whose names the columns have.
#[derive(Clone, Copy)]
enum Dialect {
    Rabench,
    /// What `fossilize-replay --enable-pipeline-stats` writes: a record for each executable of
    /// each pipeline, with the driver's statistics.
    Fossilize,
}

/// What a column holds.
enum Field {
    /// What goes before the shader's name, as an application's folder does in shader-db.
    Folder,
    Shader,
    Stage,
    InputHash,
    Failure,
    Skipped,
    /// A metric in this spelling, or notes.
    Other(String),
    Ignored,
}

impl Dialect {
    /// The titles of the columns that identify a shader.
    fn keys(self) -> [&'static str; 2] {
        match self {
            Self::Rabench => [field::SHADER, field::STAGE],
            Self::Fossilize => ["pipeline hash", "executable name"],
        }
    }

    /// `title` is in lower case.
    fn field(self, title: String) -> Field {
        let [shader, stage] = self.keys();
        match (self, Metric::named(&title).name()) {
            _ if title == shader => Field::Shader,
            _ if title == stage => Field::Stage,
            (_, "") => Field::Ignored,
            (Self::Rabench, field::INPUT_HASH) => Field::InputHash,
            (Self::Rabench, field::FAILURE) => Field::Failure,
            (Self::Rabench, field::SKIPPED) => Field::Skipped,
            (Self::Fossilize, "database") => Field::Folder,
            // Each record repeats its whole pipeline's times, so their sum means nothing.
            (Self::Fossilize, "pso_wall_duration_(ns)" | "pso_duration_(ns)") => Field::Ignored,
            _ => Field::Other(title),
        }
    }
}

/// Where a table starts, and how it is written.
pub(super) struct Header {
    offset: usize,
    delimiter: char,
    dialect: Dialect,
}

/// Finds the line that names the columns of the shader and its stage.
pub(super) fn find_header(text: &str) -> Option<Header> {
    let mut offset = 0;
    for line in text.split_inclusive(['\n', '\r']).take(2 * MAX_TITLE_LINES) {
        for delimiter in [',', ';', '\t'] {
            let cells = line.split(delimiter).map(|cell| cell.trim().trim_matches('"').trim());
            let has = |name| cells.clone().any(|cell| cell.eq_ignore_ascii_case(name));
            let mut dialects = [Dialect::Rabench, Dialect::Fossilize].into_iter();
            if let Some(dialect) = dialects.find(|dialect| dialect.keys().into_iter().all(has)) {
                return Some(Header { offset, delimiter, dialect });
            }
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
    let fields = fields(&titles, header.dialect).map_err(|cause| fault(&titles, cause))?;
    let (mut record, mut last_length) = (csv::StringRecord::new(), 0);
    while reader.read_record(&mut record).map_err(unreadable)? {
        // Joining two files leaves a second header.
        if record == titles || record.iter().all(|cell| cell.trim().is_empty()) {
            continue;
        }
        read_record(&record, &fields, table).map_err(|cause| fault(&record, cause))?;
        // The trailing columns may be left out, so a record cut in its last figure looks whole.
        let is_last = header.offset + reader.position().byte() as usize == text.len();
        if is_last && !text.ends_with(['\n', '\r']) && record.len() < last_length {
            return Err(fault(&record, "the table is cut short in this row".to_owned()));
        }
        last_length = record.len();
    }
    Ok(())
}

fn fields(titles: &csv::StringRecord, dialect: Dialect) -> Result<Vec<Field>, String> {
    let mut seen = std::collections::BTreeSet::new();
    let field = |title| {
        let spelling = unguard(title).to_lowercase();
        let name = Metric::named(&spelling).name().to_owned();
        if !name.is_empty() && !seen.insert(name.clone()) {
            return Err(format!("two columns are named {name:?}"));
        }
        Ok(dialect.field(spelling))
    };
    titles.iter().map(field).collect()
}

fn read_record(
    record: &csv::StringRecord,
    fields: &[Field],
    table: &mut Table,
) -> Result<(), String> {
    let is_optional = |field: &Field| {
        matches!(field, Field::Ignored | Field::InputHash | Field::Failure | Field::Skipped)
    };
    if !fields.iter().skip(record.len()).all(is_optional)
        || record.iter().skip(fields.len()).any(|cell| !cell.trim().is_empty())
    {
        return Err(format!("{} cells, where the header has {}", record.len(), fields.len()));
    }
    let (mut entry, mut folder) = (Entry::default(), None);
    for (field, cell) in fields.iter().zip(record) {
        match (field, unguard(cell)) {
            (_, "") => {}
            (Field::Folder, text) => folder = Some(text),
            (Field::Shader, text) => entry.shader = text.into(),
            (Field::Stage, text) => entry.stage = text.into(),
            (Field::InputHash, text) => entry.input_hash = Some(input_hash(text)?),
            (Field::Failure, text) => entry.failure = Some(text.into()),
            (Field::Skipped, text) => entry.skipped = Some(text.into()),
            (Field::Other(name), text) if is_measurement(name, text) => {
                let column = table.column(name)?;
                table.put_text(column, text)?;
            }
            (Field::Other(_) | Field::Ignored, _) => {}
        }
    }
    if let Some(folder) = folder.filter(|_| !entry.shader.is_empty()) {
        entry.shader = format!("{folder}/{}", entry.shader).into();
    }
    table.end_row(entry)
}
