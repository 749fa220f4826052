//! Finds shaders on disk and names them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use std::sync::Arc;

use anyhow::Context;
use rabench_backend::{File, SourceOptions};
use rabench_sources::InFolder;
use walkdir::WalkDir;

use super::input::{Input, Source};
use super::variants::{self, is_manifest};

/// What is made of a file in a folder.
type Filter<'a> = &'a dyn Fn(&Path) -> InFolder;

/// What some paths lead to.
#[derive(Default)]
pub(crate) struct Finds {
    pub inputs: Vec<Input>,
    /// The files in folders that look like shaders, but cannot be compiled.
    pub passed_over: Vec<PathBuf>,
}

/// The shaders at `paths`: in that order, and within a folder by name.
///
/// A shader is called by its path below the folder that was given, after the folder's own name if
/// there are several. A file that is given directly is called by its name. With
/// `options`, a manifest stands for its variants, each called as a file beside it would be.
pub(crate) fn find(
    paths: &[PathBuf],
    filter: Filter,
    options: Option<&SourceOptions>,
) -> anyhow::Result<Finds> {
    let roots = roots(paths)?;
    let several_folders = roots.iter().filter(|root| root.is_folder).count() > 1;
    let mut namesakes = BTreeMap::<&Path, usize>::new();
    roots.iter().for_each(|root| *namesakes.entry(&root.name).or_default() += 1);
    let mut finder =
        Finder { filter, options: options.cloned().map(Arc::new), finds: Finds::default() };
    for root in &roots {
        // Where two have one name, only their paths tell them apart.
        let name = if namesakes[&*root.name] > 1 { root.path } else { &root.name };
        if root.is_folder {
            let prefix = if several_folders { name } else { Path::new("") };
            finder.walk(root.path, prefix);
        } else {
            finder.add(root.path, name, true);
        }
    }
    Ok(finder.finds)
}

/// A path that the user gave.
struct Root<'a> {
    path: &'a Path,
    name: PathBuf,
    is_folder: bool,
}

/// Each of `paths` once. They must exist.
fn roots(paths: &[PathBuf]) -> anyhow::Result<Vec<Root<'_>>> {
    let mut seen = BTreeSet::new();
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

struct Finder<'a> {
    filter: Filter<'a>,
    options: Option<Arc<SourceOptions>>,
    finds: Finds,
}

impl Finder<'_> {
    fn push(&mut self, name: &Path, source: Source) {
        let options = self.options.clone().unwrap_or_default();
        self.finds.inputs.push(Input { name: portable(name), source, options });
    }

    /// Gives the sources of its variants, if the file is a manifest.
    fn add(&mut self, path: &Path, name: &Path, is_named: bool) -> Vec<PathBuf> {
        let options = self.options.as_ref().filter(|_| is_manifest(path, is_named));
        let variants = match options.map(|options| variants::read(path, options)) {
            Some(Ok(variants)) => variants,
            Some(Err(cause)) => {
                self.push(name, Source::Unreadable(cause));
                Vec::new()
            }
            None => {
                self.push(name, Source::File(path.into()));
                Vec::new()
            }
        };
        let sources = variants.iter().flat_map(|it| fs::canonicalize(&it.source)).collect();
        self.finds.inputs.extend(variants.into_iter().map(|variant| Input {
            name: portable(&name.with_file_name("").join(variant.name)),
            source: Source::File(variant.source),
            options: variant.options.into(),
        }));
        sources
    }

    fn walk(&mut self, folder: &Path, prefix: &Path) {
        let name = |path: &Path| prefix.join(path.strip_prefix(folder).unwrap_or(path));
        let (mut listed, mut alone) = (BTreeSet::new(), Vec::new());
        for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name() {
            match &entry {
                // macOS keeps a file's attributes in one of these.
                Ok(entry)
                    if !entry.file_type().is_file()
                        || File::name(entry.path()).starts_with("._") => {}
                Ok(entry) if self.options.is_some() && is_manifest(entry.path(), false) => {
                    listed.extend(self.add(entry.path(), &name(entry.path()), false));
                }
                Ok(entry) => match (self.filter)(entry.path()) {
                    InFolder::Taken => {
                        alone.push(self.finds.inputs.len());
                        self.push(&name(entry.path()), Source::File(entry.path().into()));
                    }
                    InFolder::PassedOver => self.finds.passed_over.push(entry.path().into()),
                    InFolder::Ignored => {}
                },
                // A folder that cannot be listed may hold shaders. A link that leads nowhere, or back
                // to a folder above it, hides none.
                Err(error) => {
                    if let (Some(path), Some(cause)) = (error.path(), error.io_error())
                        && (path.is_dir() || (self.filter)(path) == InFolder::Taken)
                    {
                        self.push(
                            &name(path),
                            Source::Unreadable(format!("cannot read {}: {cause}", path.display())),
                        );
                    }
                }
            }
        }
        // A source that has variants is compiled only as those.
        let is_listed = |path: &PathBuf| {
            !listed.is_empty() && fs::canonicalize(path).is_ok_and(|it| listed.contains(&it))
        };
        self.finds.passed_over.retain(|path| !is_listed(path));
        for at in alone.into_iter().rev() {
            if self.finds.inputs[at].path().is_some_and(is_listed) {
                self.finds.inputs.remove(at);
            }
        }
    }
}

/// The same on every system, so that results can be compared between them.
fn portable(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
