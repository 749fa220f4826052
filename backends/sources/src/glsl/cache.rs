//! Keeps glslang's answers between runs. Nothing of rabench's own is kept, so a change to a pass or
//! to the lowering never meets a stale entry.
//!
//! An entry is a checksum, the whole question and then the module. So one that is half written, or
//! that shares its name with another question, is simply a miss.

use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::path::Path;

use crate::Result;

fn digest(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

/// The module for `question`, which must hold all that `compile` depends on, and have no NUL.
pub(super) fn through(
    folder: &Path,
    question: &str,
    compile: impl FnOnce() -> Result<Vec<u32>>,
) -> Result<Vec<u32>> {
    let question = [question.as_bytes(), b"\0"].concat();
    let path = folder.join(format!("{:016x}.glslang", digest(&question)));
    let entry = fs::read(&path).unwrap_or_default();
    if let Some((checksum, rest)) = entry.split_first_chunk()
        && *checksum == digest(rest).to_le_bytes()
        && let Some(module) = rest.strip_prefix(&question[..])
    {
        return Ok(module.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect());
    }
    let words = compile()?;
    let mut rest = question;
    rest.extend(words.iter().flat_map(|word| word.to_le_bytes()));
    // A full disk makes the next run slower, and this one no less right.
    _ = fs::write(path, [&digest(&rest).to_le_bytes()[..], &rest].concat());
    Ok(words)
}
