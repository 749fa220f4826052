//! The list of what `bench` wrote into a folder, by which the next run clears away what is stale.
//!
//! Each line has a hash and a path below the folder. A file is removed only if it is listed and still
//! has that hash, so nothing is lost that a person added or edited.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use anyhow::Context;

use crate::results::{InputHash, write_whole};

const NAME: &str = ".rabench-manifest";

/// Removes what an earlier run left in `folder`, apart from the file `spared`, and lists `written`
/// in its place.
pub(crate) fn replace(
    folder: &Path,
    written: &[PathBuf],
    spared: Option<&Path>,
) -> anyhow::Result<()> {
    let manifest = folder.join(NAME);
    let earlier = match fs::read_to_string(&manifest) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        text => text.with_context(|| format!("cannot read {}", manifest.display()))?,
    };
    let fresh: HashSet<_> = written.iter().collect();
    let spared = spared.and_then(|path| path.canonicalize().ok());
    for (listed, name) in earlier.lines().filter_map(entry) {
        let path = folder.join(name);
        let is_stale = !fresh.contains(&path)
            && path.canonicalize().ok() != spared
            && hash(&path).is_ok_and(|hash| hash == listed);
        if is_stale {
            remove(folder, name).with_context(|| format!("cannot remove {}", path.display()))?;
        }
    }
    Ok(write_whole(&manifest, |out| {
        written.iter().try_for_each(|path| {
            let name = path.strip_prefix(folder).map_err(io::Error::other)?;
            writeln!(out, "{} {}", hash(path)?, name.display())
        })
    })?)
}

/// A line's hash and path, unless the path could lead out of the folder.
fn entry(line: &str) -> Option<(InputHash, &Path)> {
    let (hash, name) = line.split_once(' ')?;
    let (hash, name) = (hash.parse().ok()?, Path::new(name));
    name.components().all(|part| matches!(part, Component::Normal(_))).then_some((hash, name))
}

fn hash(path: &Path) -> io::Result<InputHash> {
    fs::read(path).map(|bytes| InputHash::of(&bytes))
}

/// Removes a file, and the folders below `folder` that this leaves empty.
fn remove(folder: &Path, name: &Path) -> io::Result<()> {
    fs::remove_file(folder.join(name))?;
    let mut parents = name.ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty());
    // The first that still holds something refuses.
    _ = parents.try_for_each(|parent| fs::remove_dir(folder.join(parent)));
    Ok(())
}
