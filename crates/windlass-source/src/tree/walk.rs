//! Visits a folder's entries in sorted order, depth first. The caller chooses which folders to enter.

use super::{Entry, Folder, path};
use crate::error::{Result, SourceError};
use crate::limits;

pub(crate) struct Found {
    /// The path from the folder where the walk started.
    pub path: String,
    pub entry: Entry,
    depth: usize,
}

/// A few Git objects, or a few symlinks, can describe an endless tree. So a walk is bounded in size and depth.
pub(crate) struct Walk {
    /// The path of the folder where the walk started, without symlinks.
    pub start: String,
    pending: Vec<Found>,
    seen: usize,
}

impl Walk {
    pub(super) async fn start(start: &str, folder: &Folder) -> Result<Self> {
        let mut walk = Self { start: start.to_owned(), pending: Vec::new(), seen: 0 };
        walk.push("", 0, folder).await?;
        Ok(walk)
    }

    pub fn next(&mut self) -> Option<Found> {
        self.pending.pop()
    }

    /// Visits the entries of `folder` next, as those of `found`.
    pub async fn enter(&mut self, found: &Found, folder: &Folder) -> Result<()> {
        self.push(&found.path, found.depth + 1, folder).await
    }

    async fn push(&mut self, folder_path: &str, depth: usize, folder: &Folder) -> Result<()> {
        let what = || format!("the folder '{}'", path::shown(&self.start));
        if depth > limits::FOLDER_DEPTH {
            return Err(SourceError::too_many(what(), limits::FOLDER_DEPTH, "levels"));
        }
        let entries = folder.list().await?;
        self.seen += entries.len();
        if self.seen > limits::ENTRIES {
            return Err(SourceError::too_many(what(), limits::ENTRIES, "files and folders"));
        }
        let found = |(name, entry): (String, Entry)| Found { path: path::join(folder_path, &name), entry, depth };
        self.pending.extend(entries.into_iter().rev().map(found));
        Ok(())
    }
}
