//! Finds shaders on disk and names them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use walkdir::WalkDir;

use super::input::{Input, Source};

/// Whether a file is taken from a folder.
type Filter<'a> = &'a dyn Fn(&Path) -> bool;

/// The shaders at `paths`: in that order, and within a folder by name.
///
/// A shader is called by its path below the folder that was given, after the folder's own name if
/// there are several. A file that is given directly is called by its name.
pub(crate) fn find(paths: &[PathBuf], is_shader: Filter) -> anyhow::Result<Vec<Input>> {
    let roots = roots(paths)?;
    let several_folders = roots.iter().filter(|root| root.is_folder).count() > 1;
    let mut namesakes = BTreeMap::<&Path, usize>::new();
    roots.iter().for_each(|root| *namesakes.entry(&root.name).or_default() += 1);
    let mut inputs = Vec::new();
    for root in &roots {
        // Where two have one name, only their paths tell them apart.
        let name = if namesakes[&*root.name] > 1 { root.path } else { &root.name };
        if root.is_folder {
            let prefix = if several_folders { name } else { Path::new("") };
            walk(root.path, prefix, is_shader, &mut inputs);
        } else {
            inputs.push(Input { name: portable(name), source: Source::File(root.path.into()) });
        }
    }
    Ok(inputs)
}

/// A path that the user gave.
struct Root<'a> {
    path: &'a Path,
    name: PathBuf,
    is_folder: bool,
}

/// Each of `paths` once. They must exist.
fn roots(paths: &[PathBuf]) -> anyhow::Result<Vec<Root<'_>>> {
    let mut seen = std::collections::BTreeSet::new();
    let roots = paths.iter().filter(|&path| seen.insert(path)).map(|path| {
        let cannot_read = || format!("cannot read {}", path.display());
        let is_folder = fs::metadata(path).with_context(cannot_read)?.is_dir();
        let name = match path.file_name() {
            Some(name) => name.into(),
            // It is `.` or ends in `..`.
            None => {
                let absolute = fs::canonicalize(path).with_context(cannot_read)?;
                absolute.file_name().unwrap_or_default().into()
            }
        };
        Ok(Root { path, name, is_folder })
    });
    roots.collect()
}

fn walk(folder: &Path, prefix: &Path, is_shader: Filter, inputs: &mut Vec<Input>) {
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name() {
        let (path, source) = match &entry {
            Ok(entry) if entry.file_type().is_file() && is_shader(entry.path()) => {
                (entry.path(), Source::File(entry.path().into()))
            }
            // A folder that cannot be listed may hold shaders. A link that leads nowhere, or back
            // to a folder above it, hides none.
            Err(error) => match (error.path(), error.io_error()) {
                (Some(path), Some(cause)) if path.is_dir() || is_shader(path) => {
                    (path, Source::Unreadable(format!("cannot read {}: {cause}", path.display())))
                }
                _ => continue,
            },
            Ok(_) => continue,
        };
        let name = portable(&prefix.join(path.strip_prefix(folder).unwrap_or(path)));
        inputs.push(Input { name, source });
    }
}

/// The same on every system, so that results can be compared between them.
fn portable(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
