//! JSON: a version, the settings of the run, and an object for each shader.

use std::io::{self, Write};

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::{ResultSet, field};

/// Raised when a change would make an older reader misread a file.
const VERSION: u64 = 1;

/// Puts each row on a line of its own, so that a stored baseline diffs well.
pub(super) fn write(set: &ResultSet, out: &mut dyn Write) -> io::Result<()> {
    write!(out, "{{\n  \"version\": {VERSION},\n  \"run\": ")?;
    serde_json::to_writer(&mut *out, &set.provenance)?;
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
        object.end()
    }
}
