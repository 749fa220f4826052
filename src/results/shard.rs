//! Splitting a run between machines, and joining its parts.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{Build, InputHash, Miss, Provenance, ResultSet, Row};

/// How many missing shards an error spells out.
const MAX_NAMED: usize = 10;

/// One of the parts of a run, written `2/4` and counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    index: u32,
    count: u32,
}

impl Shard {
    /// Whether the file with this row name belongs here. Other files have no say in that.
    pub fn takes(self, name: &str) -> bool {
        let InputHash(hash) = InputHash::of(name.as_bytes());
        // FNV's low bits depend only on the bytes' low bits, so the high half is folded in.
        (hash ^ (hash >> 32)) % u64::from(self.count) == u64::from(self.index - 1)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        let (index, count) = (numbers.filter(|(index, count)| (1..=*count).contains(index)))
            .ok_or("a shard is I/N with I from 1 to N, such as 2/4")?;
        Ok(Self { index, count })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

/// Where a shard's rows belong in the whole run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    /// Which shard this is.
    pub shard: Shard,
    /// A fingerprint of the names of all the run's files, in order.
    names_hash: String,
    /// For each row, the position of its file among those.
    positions: Vec<usize>,
}

impl Part {
    /// `names` are those of the whole run's files, and `positions` says which each row came from.
    pub fn new(shard: Shard, names: &[String], positions: Vec<usize>) -> Self {
        let names_hash = InputHash::of(names.join("\0").as_bytes()).to_string();
        Self { shard, names_hash, positions }
    }
}

/// A file that holds a shard.
struct Piece<'a> {
    file: std::path::Display<'a>,
    set: &'a ResultSet,
    part: &'a Part,
}

impl<'a> Piece<'a> {
    fn new((path, set): &'a (&Path, ResultSet)) -> anyhow::Result<Self> {
        let file = path.display();
        let Some(part) = &set.part else {
            bail!("{file} is not a shard: `merge` takes the JSON that `run --shard` writes");
        };
        let (rows, written) = (set.entries().len(), part.positions.len());
        ensure!(rows == written, "{file} has {rows} rows, but its shard had {written}");
        Ok(Self { file, set, part })
    }

    /// What shows that the two are not of one run.
    fn difference(&self, other: &Self) -> Option<String> {
        let counts = [self, other].map(|piece| piece.part.shard.count);
        if counts[0] != counts[1] {
            return Some(format!("one of {} shards and one of {}", counts[0], counts[1]));
        }
        let settings = |piece: &Self| piece.set.provenance.as_ref().map(Provenance::settings);
        let [ours, theirs] = [self, other].map(|piece| serde_json::json!(settings(piece)));
        if ours != theirs {
            let mut settings = ours.as_object().into_iter().chain(theirs.as_object()).flatten();
            let (key, _) = settings.find(|&(key, _)| ours[key] != theirs[key])?;
            return Some(format!("{key} is {} and {}", ours[key], theirs[key]));
        }
        (self.part.names_hash != other.part.names_hash)
            .then(|| "they were split from different lists of shaders".to_owned())
    }
}

/// The run of which `files` hold every shard once, in any order, with its rows in their own order.
pub fn merge(files: &[(&Path, ResultSet)], warn: impl FnOnce(String)) -> anyhow::Result<ResultSet> {
    let mut pieces = files.iter().map(Piece::new).collect::<anyhow::Result<Vec<_>>>()?;
    pieces.sort_by_key(|piece| piece.part.shard.index);
    let first = pieces.first().context("there are no shards")?;
    for piece in &pieces {
        if let Some(difference) = first.difference(piece) {
            bail!("{} and {} are parts of different runs: {difference}", first.file, piece.file);
        }
    }
    ensure_each_once(&pieces, first.part.shard.count)?;
    let mut rows = Vec::new();
    for Piece { set, part, .. } in &pieces {
        rows.extend(part.positions.iter().enumerate().map(|(row, &at)| (at, row, *set)));
    }
    rows.sort_by_key(|&(position, row, _)| (position, row));
    let mut provenance = first.set.provenance.clone().unwrap_or_default();
    // No reason to refuse: a command can name a file that differs by design, such as its log.
    let differs = |it: &&Piece| it.set.provenance.as_ref().is_some_and(|it| *it != provenance);
    if let Some(Piece { file, .. }) = pieces.iter().find(differs) {
        let what = "rabench's version or the allocator's files, so neither is recorded";
        warn(format!("{} and {file} differ in {what}", first.file));
        provenance.build = Build::default();
    }
    Ok(ResultSet::new(provenance, rows.into_iter().map(|(_, row, set)| copy_row(set, row))))
}

/// `pieces` are in the order of their shards.
fn ensure_each_once(pieces: &[Piece], count: u32) -> anyhow::Result<()> {
    if let Some([a, b]) = pieces.windows(2).find(|two| two[0].part.shard == two[1].part.shard) {
        bail!("shard {} is given twice, in {} and {}", a.part.shard, a.file, b.file);
    }
    let is_missing =
        |index: &u32| pieces.binary_search_by_key(index, |piece| piece.part.shard.index).is_err();
    let missing = (1..=count).filter(is_missing).take(MAX_NAMED);
    let named: Vec<_> = missing.map(|index| Shard { index, count }.to_string()).collect();
    match count as usize - pieces.len() - named.len() {
        _ if named.is_empty() => Ok(()),
        0 => bail!("missing shards: {}", named.join(", ")),
        more => bail!("missing shards: {} and {more} more", named.join(", ")),
    }
}

fn copy_row(set: &ResultSet, row: usize) -> Row {
    let entry = &set.entries()[row];
    let values = || set.values(row).map(|(metric, value)| (metric.clone(), value)).collect();
    Row {
        shader: entry.shader.to_string(),
        stage: entry.stage.to_string(),
        input_hash: entry.input_hash,
        outcome: match (&entry.failure, &entry.skipped) {
            (Some(cause), _) => Err(Miss::Failed(cause.to_string())),
            (_, Some(feature)) => Err(Miss::Skipped(feature.to_string())),
            _ => Ok(values()),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_split_is_even_and_takes_each_name_once() {
        let names: Vec<_> = (0..4000).map(|n| format!("game/{}.bir", 4 * n)).collect();
        for count in [1, 2, 4, 7] {
            let shards = || (1..=count).map(|index| Shard { index, count });
            assert!(names.iter().all(|name| shards().filter(|s| s.takes(name)).count() == 1));
            for shard in shards() {
                let taken = names.iter().filter(|name| shard.takes(name)).count();
                assert!((taken * count as usize).abs_diff(4000) < 600, "{shard}: {taken}");
            }
        }
    }

    #[test]
    fn the_split_is_the_documented_one() {
        // FNV-1a of "a" is 0xaf63dc4c8601ec8c, which folds to 0xaf63dc4c296230c0.
        let index = (0xaf63_dc4c_2962_30c0_u64 % 1000) as u32 + 1;
        assert!(Shard { index, count: 1000 }.takes("a"));
    }
}
