//! Reading a result file of any format, and the rules that the formats share.

use std::path::{Path, PathBuf};

use super::{Entry, InputHash, Metric, ResultSet, Unit, csv, json, log, read_within};

const MAX_BYTES: u64 = 1 << 30;
const MAX_METRICS: usize = 256;
/// Rows times metrics: a gibibyte of numbers.
const MAX_CELLS: usize = 1 << 27;
/// Far above any real value, and low enough that sums of squares stay finite.
const MAX_VALUE: f64 = 1e18;

/// Why a result file could not be read.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {}", path.display(), fault.line.map_or(String::new(), |n| format!(":{n}")), fault.cause)]
pub struct ReadError {
    path: PathBuf,
    fault: Fault,
}

/// What is wrong with a file's contents.
#[derive(Debug)]
pub(super) struct Fault {
    pub line: Option<usize>,
    pub cause: String,
}

impl Fault {
    pub fn at(line: usize, cause: impl Into<String>) -> Self {
        Self { line: Some(line), cause: cause.into() }
    }

    pub fn in_file(cause: impl Into<String>) -> Self {
        Self { line: None, cause: cause.into() }
    }
}

impl ResultSet {
    /// Reads our JSON, our CSV, Fossilize's CSV or a shader-db log, told apart by their contents. A
    /// file without results is an error.
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        Self::read_with(path, parse)
    }

    /// The same, except that a shard may be empty.
    pub fn read_shard(path: &Path) -> Result<Self, ReadError> {
        Self::read_with(path, parse_shard)
    }

    fn read_with(path: &Path, parse: fn(&[u8]) -> Result<Self, Fault>) -> Result<Self, ReadError> {
        let read = || match read_within(path, MAX_BYTES)
            .map_err(|error| Fault::in_file(error.to_string()))?
        {
            Some(bytes) => parse(&bytes),
            None => Err(Fault::in_file("larger than the limit of 1 GiB")),
        };
        read().map_err(|fault| ReadError { path: path.to_owned(), fault })
    }
}

pub(super) fn parse(bytes: &[u8]) -> Result<ResultSet, Fault> {
    let set = parse_shard(bytes)?;
    match &set.part {
        Some(part) if set.entries().is_empty() => {
            Err(Fault::in_file(format!("no results: shard {} is empty", part.shard)))
        }
        _ => Ok(set),
    }
}

fn parse_shard(bytes: &[u8]) -> Result<ResultSet, Fault> {
    let (text, _, damaged) = encoding_rs::UTF_8.decode(bytes);
    let mut table = Table { damaged, ..Table::default() };
    if json::recognises(&text) {
        json::read(&text, &mut table)?;
    } else if let Some(header) = csv::find_header(&text) {
        csv::read(&text, header, &mut table)?;
    } else {
        log::read(&text, &mut table)?;
    }
    if table.set.entries().is_empty() && table.set.part.is_none() {
        return Err(Fault::in_file(
            "no results: expected lines like \"NAME - STAGE shader: 12 inst\", CSV with columns \
             \"shader\" and \"stage\", Fossilize's CSV, or rabench's JSON, in UTF-8",
        ));
    }
    Ok(table.set)
}

/// A result set being read. A row's values come first, and its entry ends it.
#[derive(Default)]
pub(super) struct Table {
    pub set: ResultSet,
    /// Whether decoding replaced any bytes, which is harmless in build noise but not in a name.
    damaged: bool,
    /// The spelling and column of each value of the last row. Rows nearly always list the same
    /// metrics in the same order, so this spares looking names up.
    layout: Vec<(String, usize)>,
    values_in_row: usize,
    decimal_mark: Option<char>,
}

impl Table {
    /// The column of the metric that is spelt so, which is added if it is new.
    pub fn column(&mut self, spelling: &str) -> Result<usize, String> {
        if let Some((expected, column)) = self.layout.get(self.values_in_row)
            && expected == spelling
        {
            return Ok(*column);
        }
        let column = self.set.ensure_column(&Metric::named(spelling), spelling);
        if column >= MAX_METRICS {
            return Err(format!("more than the limit of {MAX_METRICS} metrics"));
        }
        self.layout.truncate(self.values_in_row);
        self.layout.push((spelling.to_owned(), column));
        Ok(column)
    }

    pub fn put(&mut self, column: usize, value: f64) -> Result<(), String> {
        let values = &self.set.columns()[column];
        if !(0.0..=MAX_VALUE).contains(&value) {
            return Err(format!("{} is {value:e}, outside 0 to {MAX_VALUE:e}", values.spelling()));
        }
        if values.get(self.set.entries().len()).is_some() {
            return Err(format!("{} is given twice", values.spelling()));
        }
        self.set.set_in_next_row(column, value.abs());
        self.values_in_row += 1;
        Ok(())
    }

    /// Puts a number written with a decimal point or a decimal comma.
    pub fn put_text(&mut self, column: usize, text: &str) -> Result<(), String> {
        let value = match text.parse::<u32>() {
            Ok(whole) => f64::from(whole),
            Err(_) => self.decimal(column, text).map_err(|fault| {
                format!("{} is {text:?}, which {fault}", self.set.columns()[column].spelling())
            })?,
        };
        self.put(column, value)
    }

    fn decimal(&mut self, column: usize, text: &str) -> Result<f64, &'static str> {
        const NOT_A_NUMBER: &str = "is not a plain number";
        let Some((whole, fraction)) = text.split_once(['.', ',']) else {
            return text.parse().or(Err(NOT_A_NUMBER));
        };
        let mark = char::from(text.as_bytes()[whole.len()]);
        let value = if mark == ',' { text.replace(',', ".").parse() } else { text.parse() };
        let value = value.or(Err(NOT_A_NUMBER))?;
        let metric = self.set.columns()[column].metric();
        let is_whole = metric.unit() != Unit::Cycles && !matches!(metric, Metric::Other(_));
        if is_whole && whole.len() <= 3 && fraction.len() == 3 && !whole.starts_with('0') {
            return Err("may hold a thousands separator: save the numbers without them");
        }
        if *self.decimal_mark.get_or_insert(mark) != mark {
            return Err("mixes decimal points and commas with earlier rows: save the numbers \
                        without thousands separators");
        }
        Ok(value)
    }

    pub fn row_has_values(&self) -> bool {
        self.values_in_row > 0
    }

    pub fn end_row(&mut self, entry: Entry) -> Result<(), String> {
        let shader = &entry.shader;
        if shader.is_empty() {
            return Err("a row without a shader name".to_owned());
        }
        if self.damaged && shader.contains(char::REPLACEMENT_CHARACTER) {
            return Err(format!("the name {shader:?} is not UTF-8: save the file as UTF-8"));
        }
        match (entry.failure.as_ref().or(entry.skipped.as_ref()), self.row_has_values()) {
            (None, false) => return Err(format!("{shader:?} has neither metrics nor an error")),
            (Some(_), true) => return Err(format!("{shader:?} has both metrics and an error")),
            (None, true) if entry.stage.is_empty() => {
                return Err(format!("{shader:?} has no stage"));
            }
            _ => {}
        }
        if self.set.entries().len() * self.set.columns().len() >= MAX_CELLS {
            return Err(format!("more than the limit of {MAX_CELLS} rows times metrics"));
        }
        self.set.entries.push(entry);
        self.values_in_row = 0;
        Ok(())
    }
}

pub(super) fn input_hash(text: &str) -> Result<InputHash, String> {
    text.parse().map_err(|_| format!("{text:?} is not an input hash"))
}

/// Whether a field named so, with this text, is meant as a metric. Others are remarks, such as
/// Intel's "Promoted 0 constants" or a column of notes added to a spreadsheet, and a Vulkan
/// driver's hashes, which are numbers that measure nothing.
pub(super) fn is_measurement(name: &str, text: &str) -> bool {
    let numeric = |byte: u8| byte.is_ascii_digit() || matches!(byte, b'.' | b',');
    let is_number = text.starts_with(|c: char| c.is_ascii_digit()) && text.bytes().all(numeric);
    let is_hash =
        name.as_bytes().last_chunk::<4>().is_some_and(|end| end.eq_ignore_ascii_case(b"hash"));
    !is_hash && (is_number || !matches!(Metric::named(name), Metric::Other(_)))
}
