//! JSON: a version, the settings of the run, and an object for each shader.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, Write};

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::read::{Fault, Table, input_hash};
use super::{Entry, ResultSet, field};

/// Raised when a change would make an older reader misread a file.
const VERSION: u64 = 1;

/// Puts each row on a line of its own, so that a stored baseline diffs well.
pub(super) fn write(set: &ResultSet, out: &mut dyn Write) -> io::Result<()> {
    write!(out, "{{\n  \"version\": {VERSION},\n  \"run\": ")?;
    serde_json::to_writer(&mut *out, &set.provenance)?;
    if let Some(part) = &set.part {
        write!(out, ",\n  \"part\": ")?;
        serde_json::to_writer(&mut *out, part)?;
    }
    write!(out, ",\n  \"rows\": [")?;
    for row in 0..set.entries().len() {
        write!(out, "{}\n    ", if row == 0 { "" } else { "," })?;
        serde_json::to_writer(&mut *out, &RowOf(set, row))?;
    }
    writeln!(out, "\n  ]\n}}")
}

struct RowOf<'a>(&'a ResultSet, usize);

impl Serialize for RowOf<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let &Self(set, row) = self;
        let entry = &set.entries()[row];
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry(field::SHADER, &entry.shader)?;
        object.serialize_entry(field::STAGE, &entry.stage)?;
        for (metric, value) in set.values(row) {
            match value as u64 {
                whole if whole as f64 == value => object.serialize_entry(metric.name(), &whole)?,
                _ => object.serialize_entry(metric.name(), &value)?,
            }
        }
        if let Some(hash) = entry.input_hash {
            object.serialize_entry(field::INPUT_HASH, &hash.to_string())?;
        }
        if let Some(cause) = &entry.failure {
            object.serialize_entry(field::FAILURE, cause)?;
        }
        if let Some(feature) = &entry.skipped {
            object.serialize_entry(field::SKIPPED, feature)?;
        }
        object.end()
    }
}

/// A log can open with a brace too, when a build tool printed JSON into it, but it does not then
/// close with one or have our keys.
pub(super) fn recognises(text: &str) -> bool {
    text.trim_start().starts_with('{')
        && (text.trim_end().ends_with('}') || text.contains("\"rows\""))
}

/// Reads rows straight into the table, since a tree of a large file would take gigabytes.
pub(super) fn read(text: &str, table: &mut Table) -> Result<(), Fault> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let outcome = parser.deserialize_map(Document(table)).and_then(|()| parser.end());
    outcome.map_err(|error| {
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        Fault::at(error.line(), cause)
    })
}

/// A key, borrowed from the file unless it has escapes.
#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

struct Document<'a>(&'a mut Table);

impl<'de> Visitor<'de> for Document<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("rabench's results")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        let mut versioned = false;
        while let Some(Key(key)) = object.next_key()? {
            match &*key {
                "version" => match object.next_value()? {
                    VERSION => versioned = true,
                    other => {
                        return Err(Error::custom(format!(
                            "format version {other}, but this rabench reads version {VERSION}"
                        )));
                    }
                },
                "run" => self.0.set.provenance = object.next_value()?,
                "part" => self.0.set.part = object.next_value()?,
                "rows" => object.next_value_seed(Rows(self.0))?,
                _ => _ = object.next_value::<IgnoredAny>()?,
            }
        }
        if versioned { Ok(()) } else { Err(Error::custom("not rabench's results: no \"version\"")) }
    }
}

/// Reads the list of rows, or one of them.
struct Rows<'a>(&'a mut Table);

impl<'de> DeserializeSeed<'de> for Rows<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Rows<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object for each shader")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut rows: A) -> Result<(), A::Error> {
        while rows.next_element_seed(Rows(self.0))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut row: A) -> Result<(), A::Error> {
        let mut entry = Entry::default();
        while let Some(Key(key)) = row.next_key()? {
            match &*key {
                field::SHADER => entry.shader = row.next_value()?,
                field::STAGE => entry.stage = row.next_value()?,
                field::FAILURE => entry.failure = row.next_value()?,
                field::SKIPPED => entry.skipped = row.next_value()?,
                field::INPUT_HASH => {
                    let hash = row.next_value::<Option<Key>>()?.map(|Key(text)| input_hash(&text));
                    entry.input_hash = hash.transpose().map_err(Error::custom)?;
                }
                metric => {
                    if let Some(value) = row.next_value()? {
                        let column = self.0.column(metric).map_err(Error::custom)?;
                        self.0.put(column, value).map_err(Error::custom)?;
                    }
                }
            }
        }
        self.0.end_row(entry).map_err(Error::custom)
    }
}
