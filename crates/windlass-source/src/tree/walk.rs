//! Visits a directory's entries in sorted order, depth first. The caller chooses which directories to enter.

use super::{Directory, Entry, path};
use crate::error::{Result, SourceError};
use crate::limits;

pub(crate) struct Found {
    /// The path from the directory where the walk started.
    pub path: String,
    pub entry: Entry,
    depth: usize,
}

/// A few Git objects, or a few symlinks, can describe an endless tree. So a walk is bounded in size and depth.
pub(crate) struct Walk {
    /// The path of the directory where the walk started, without symlinks.
    pub start: String,
    pending: Vec<Found>,
    seen: usize,
}

impl Walk {
    pub(super) async fn start(start: &str, directory: &Directory) -> Result<Self> {
        let mut walk = Self { start: start.to_owned(), pending: Vec::new(), seen: 0 };
        walk.push("", 0, directory).await?;
        Ok(walk)
    }

    pub fn next(&mut self) -> Option<Found> {
        self.pending.pop()
    }

    /// Visits the entries of `directory` next, as those of `found`.
    pub async fn enter(&mut self, found: &Found, directory: &Directory) -> Result<()> {
        self.push(&found.path, found.depth + 1, directory).await
    }

    async fn push(&mut self, directory_path: &str, depth: usize, directory: &Directory) -> Result<()> {
        let what = || format!("the directory '{}'", path::shown(&self.start));
        if depth > limits::DIRECTORY_DEPTH {
            return Err(SourceError::too_many(what(), limits::DIRECTORY_DEPTH, "levels"));
        }
        let entries = directory.list().await?;
        self.seen += entries.len();
        if self.seen > limits::ENTRIES {
            return Err(SourceError::too_many(what(), limits::ENTRIES, "files and directories"));
        }
        let found = |(name, entry): (String, Entry)| Found { path: path::join(directory_path, &name), entry, depth };
        self.pending.extend(entries.into_iter().rev().map(found));
        Ok(())
    }
}
