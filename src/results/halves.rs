//! Release 0.1 called both halves of a vertex shader in a dump `MESA_SHADER_VERTEX`. They now have
//! the stages of the driver's statistics, and a baseline from then must still find them.

use std::borrow::Cow;
use std::collections::HashMap;

use super::{Entry, ResultSet};

const WHOLE: &str = "MESA_SHADER_VERTEX";
const HALVES: [&str; 2] = ["MESA_SHADER_POSITION", "MESA_SHADER_VARYING"];

impl ResultSet {
    /// These results, with the names that `later` has for the halves of their vertex shaders.
    ///
    /// A file with the same name and hash has the same programs in the same order, so its rows pair
    /// off by position.
    pub fn with_halves_named_as_in(&self, later: &Self) -> Cow<'_, Self> {
        let is_half = |entry: &Entry| HALVES.contains(&&*entry.stage);
        let with_halves = by_file(later).filter(|rows| rows.iter().any(is_half));
        let files: HashMap<_, _> = with_halves.map(|rows| (file(&rows[0]), rows)).collect();
        let (mut renamed, mut start) = (Cow::Borrowed(self), 0);
        for old in by_file(self) {
            let new = files.get(&file(&old[0])).filter(|new| {
                let agree = |(old, new): (&Entry, &Entry)| {
                    old.stage == new.stage || &*old.stage == WHOLE && is_half(new)
                };
                let is_same_text =
                    old[0].input_hash.is_some() && old[0].input_hash == new[0].input_hash;
                is_same_text
                    && !old.iter().any(is_half)
                    && old.len() == new.len()
                    && old.iter().zip(**new).all(agree)
            });
            for (offset, new) in new.into_iter().copied().flatten().enumerate() {
                let entry = &mut renamed.to_mut().entries[start + offset];
                (entry.shader, entry.stage) = (new.shader.clone(), new.stage.clone());
            }
            start += old.len();
        }
        renamed
    }
}

fn by_file(results: &ResultSet) -> impl Iterator<Item = &[Entry]> {
    results.entries().chunk_by(|a, b| file(a) == file(b))
}

/// A row's name, less the `#2` of a file's second program of a stage.
fn file(entry: &Entry) -> &str {
    let numbered = entry.shader.rsplit_once('#').filter(|it| it.1.parse::<usize>().is_ok());
    numbered.map_or(&entry.shader, |(name, _)| name)
}
