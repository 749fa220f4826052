//! The bytes and text of files, on disk or bundled.

use std::borrow::Cow;
use std::io;
use std::path::Path;

use include_dir::{Dir, DirEntry, include_dir};
use rabench_backend::decode;

use crate::results;

/// The most bytes that an input file can have.
const SIZE_LIMIT: u64 = 1 << 30;

static CORPUS: Dir = include_dir!("$CARGO_MANIFEST_DIR/corpus");

/// Where paths lead.
#[derive(Clone, Copy)]
pub(super) enum Files {
    Disk,
    Bundled,
}

impl Files {
    /// The path of every file of the corpus, in order.
    pub fn bundled() -> Vec<&'static Path> {
        let (mut paths, mut entries) = (Vec::new(), Vec::from_iter(CORPUS.entries()));
        while let Some(entry) = entries.pop() {
            match entry {
                DirEntry::Dir(folder) => entries.extend(folder.entries()),
                DirEntry::File(file) => paths.push(file.path()),
            }
        }
        paths.sort();
        paths
    }

    pub fn read(self, path: &Path) -> io::Result<Cow<'static, [u8]>> {
        self.read_within(path, SIZE_LIMIT)
    }

    /// A source chose this path, not the user, so it must not be a pipe or device that blocks.
    pub fn read_included(self, path: &Path, limit: u64) -> io::Result<String> {
        if matches!(self, Self::Disk) && !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        Ok(decode(&self.read_within(path, limit)?))
    }

    fn read_within(self, path: &Path, limit: u64) -> io::Result<Cow<'static, [u8]>> {
        if matches!(self, Self::Bundled) {
            return Ok(CORPUS.get_file(path).ok_or(io::ErrorKind::NotFound)?.contents().into());
        }
        let too_large = || io::Error::other(format!("it has more than {limit} bytes"));
        Ok(results::read_within(path, limit)?.ok_or_else(too_large)?.into())
    }
}
