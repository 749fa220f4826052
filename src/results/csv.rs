//! CSV: a header, then a record for each shader.

use std::borrow::Cow;
use std::io::{self, Write};

use super::{ResultSet, field};

pub(super) fn write(set: &ResultSet, out: &mut dyn Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    let metrics = set.columns().iter().map(|column| column.metric().name());
    let header = [field::SHADER, field::STAGE].into_iter().chain(metrics);
    let header = header.chain([field::INPUT_HASH, field::FAILURE]);
    table.write_record(header.map(|name| guard(name).into_owned())).map_err(io_error)?;
    for (row, entry) in set.entries().iter().enumerate() {
        let mut record = vec![guard(&entry.shader), guard(&entry.stage)];
        record.extend(set.columns().iter().map(|column| cell(column.get(row))));
        record.extend([cell(entry.input_hash), guard(entry.failure.as_deref().unwrap_or(""))]);
        table.write_record(record.iter().map(|cell| cell.as_bytes())).map_err(io_error)?;
    }
    table.flush()
}

/// Keeps the kind of the error, by which callers tell a closed pipe from a full disk.
fn io_error(error: csv::Error) -> io::Error {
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
fn guard(text: &str) -> Cow<'_, str> {
    if needs_guard(text) { format!("'{text}").into() } else { text.into() }
}
