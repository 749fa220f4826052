//! What a line says of a shader, in each of the forms that Mesa's drivers and rabench print.

use super::{FAILED, MEASURED, SKIPPED};
use crate::results::Entry;
use crate::results::read::{Table, is_measurement};

/// The part of a line after the shader's name.
pub(super) enum Report<'a> {
    /// `FS shader: 12 inst, 0:0 spills:fills`, from most drivers.
    Measured { stage: &'a str, statistics: &'a str },
    /// `FS shader failed: "the cause"`.
    Failed { stage: &'a str, cause: &'a str },
    /// `FS shader skipped: "the feature"`.
    Skipped { stage: &'a str, feature: &'a str },
    /// `type: 1, gpr: 4, inst: 9`.
    Nouveau { kind: &'a str, fields: &'a str },
    /// `Shader Stats: SGPRS: 16 Code Size: 100 (PS, W64)`.
    Radeonsi { fields: &'a str },
}

impl<'a> Report<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        // A quoted name or cause may hold any of the markers.
        let split = |marker| text.split_once(marker).filter(|(stage, _)| !stage.contains('"'));
        if let Some((stage, statistics)) = split(MEASURED.trim_end()) {
            Some(Self::Measured { stage, statistics })
        } else if let Some((stage, feature)) = split(SKIPPED) {
            Some(Self::Skipped { stage, feature })
        } else if let Some((stage, cause)) = split(FAILED) {
            Some(Self::Failed { stage, cause })
        } else if let Some(fields) = text.strip_prefix("Shader Stats:") {
            Some(Self::Radeonsi { fields })
        } else {
            let (kind, fields) = text.strip_prefix("type: ")?.split_once(',')?;
            Some(Self::Nouveau { kind, fields })
        }
    }

    /// Whether it stops where more must follow: after a comma, or in the first half of a statistic.
    pub fn breaks_off(&self) -> bool {
        let last = |list: &'a str| list.rsplit(',').next().unwrap_or(list).trim_start();
        match *self {
            Self::Measured { statistics, .. } => {
                last(statistics).chars().all(|c| c.is_ascii_digit() || matches!(c, '.' | ':'))
            }
            Self::Nouveau { fields, .. } => !last(fields).contains(": "),
            Self::Failed { cause: text, .. } | Self::Skipped { feature: text, .. } => {
                text.starts_with('"') && !text[1..].contains('"')
            }
            Self::Radeonsi { .. } => false,
        }
    }

    /// Adds a row, unless the line only looks like one, as a driver's remarks on a shader do.
    pub fn read(self, shader: Box<str>, table: &mut Table) -> Result<(), String> {
        let mut entry = Entry { shader, ..Entry::default() };
        let stage = match self {
            Self::Measured { stage, statistics } => {
                entry.scheduled = read_statistics(statistics, table)?;
                stage
            }
            Self::Failed { stage, cause } => {
                entry.failure = serde_json::from_str(cause).ok();
                stage
            }
            Self::Skipped { stage, feature } => {
                entry.skipped = serde_json::from_str(feature).ok();
                stage
            }
            Self::Nouveau { kind, fields } => {
                for (name, value) in fields.split(", ").filter_map(|field| field.split_once(": ")) {
                    read_value(name.trim(), value, table)?;
                }
                nouveau_stage(kind)
            }
            Self::Radeonsi { fields } => read_radeonsi(fields, table)?,
        };
        entry.stage = stage.trim().into();
        if table.row_has_values() || !entry.is_compiled() { table.end_row(entry) } else { Ok(()) }
    }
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

/// Reads `SGPRS: 16 Code Size: 100 (PS, W64)` and returns the stage. The wave size is no part of
/// that, so that a shader whose wave size changes is still compared.
fn read_radeonsi<'a>(fields: &'a str, table: &mut Table) -> Result<&'a str, String> {
    let ending = || {
        let (fields, ending) = fields.strip_suffix(')')?.rsplit_once('(')?;
        Some((fields, ending.split(',').next()?))
    };
    let (mut rest, stage) = ending()
        .ok_or("the row does not end in its stage, such as \"(PS, W64)\": is it cut short?")?;
    while let Some((name, after)) = rest.split_once(':') {
        let (value, after) = after.trim_start().split_once(' ').unwrap_or((after.trim(), ""));
        read_value(name.trim(), value, table)?;
        rest = after;
    }
    Ok(stage)
}

/// nouveau prints Gallium's number for the stage, which shader-db names in this order.
fn nouveau_stage(number: &str) -> &str {
    const STAGES: [&str; 6] = ["VS", "FS", "GS", "TCS", "TES", "CS"];
    number.parse().ok().and_then(|index: usize| STAGES.get(index)).map_or(number, |name| name)
}
