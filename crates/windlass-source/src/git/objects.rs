//! Reads commits, trees and blobs from a mirror's object store.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::path::Path;
use std::sync::Arc;

use gix_hash::{Kind as HashKind, ObjectId, Prefix};
use gix_object::tree::EntryKind;
use gix_object::{CommitRefIter, Find, FindHeader, Kind, TagRefIter, TreeRefIter};
use parking_lot::Mutex;

use super::attributes::Rules;
use crate::limits;
use crate::tree::path;

/// Every render passes through the same few directories, such as the root and the one that holds all Applications.
const KEPT_TREES: usize = 16;
pub(super) const SHORTEST_ID: usize = 7;

pub(super) struct TreeEntry {
    pub name: String,
    pub kind: EntryKind,
    pub id: ObjectId,
}

pub(super) struct Objects {
    store: Mutex<gix_odb::Handle>,
    recent_trees: Mutex<VecDeque<(ObjectId, Arc<[TreeEntry]>)>>,
    /// The commit that was opened last, and its tree. After a push, every Application asks for the same.
    last_commit: Mutex<Option<(ObjectId, ObjectId)>>,
    /// Of each `.gitattributes` at a root. Every render reads one.
    pub root_attributes: Mutex<HashMap<ObjectId, Arc<Rules>>>,
}

fn broken(error: impl ToString) -> io::Error {
    io::Error::other(error.to_string())
}

impl Objects {
    pub fn open(mirror: &Path) -> io::Result<Self> {
        let options = gix_odb::store::init::Options { current_dir: Some(mirror.into()), ..Default::default() };
        let store = gix_odb::at_opts(mirror.join("objects"), HashKind::Sha1, None, options)?;
        let (recent_trees, last_commit, root_attributes) = Default::default();
        Ok(Self { store: Mutex::new(store), recent_trees, last_commit, root_attributes })
    }

    /// The object's contents, or `None` if they pass the limit of a file's size.
    pub fn read(&self, id: ObjectId) -> io::Result<Option<Vec<u8>>> {
        let store = self.store.lock();
        let missing = || broken(format!("{id} is missing"));
        if store.try_header(&id).map_err(broken)?.ok_or_else(missing)?.size > limits::FILE_BYTES as u64 {
            return Ok(None);
        }
        let mut buffer = Vec::new();
        Ok(Some(store.try_find(&id, &mut buffer).map_err(broken)?.ok_or_else(missing)?.data.to_vec()))
    }

    fn read_structure(&self, id: ObjectId) -> io::Result<Vec<u8>> {
        self.read(id)?.ok_or_else(|| broken(format!("{id} is too large")))
    }

    pub fn peel(&self, mut id: ObjectId) -> io::Result<Option<ObjectId>> {
        if self.last_commit.lock().is_some_and(|(commit, _)| commit == id) {
            return Ok(Some(id));
        }
        for _ in 0..limits::NESTING {
            let header = self.store.lock().try_header(&id).map_err(broken)?;
            match header.map(|header| header.kind) {
                Some(Kind::Commit) => return Ok(Some(id)),
                Some(Kind::Tag) => {
                    id = TagRefIter::from_bytes(&self.read_structure(id)?, HashKind::Sha1)
                        .target_id()
                        .map_err(broken)?;
                }
                _ => break,
            }
        }
        Ok(None)
    }

    pub fn expand(&self, prefix: &str) -> io::Result<Option<ObjectId>> {
        let Some(prefix) = Prefix::from_hex(prefix).ok().filter(|_| prefix.len() >= SHORTEST_ID) else {
            return Ok(None);
        };
        Ok(self.store.lock().lookup_prefix(prefix, None).map_err(broken)?.and_then(Result::ok))
    }

    pub fn tree_of(&self, commit: ObjectId) -> io::Result<ObjectId> {
        if let Some((_, tree)) = self.last_commit.lock().filter(|(last, _)| *last == commit) {
            return Ok(tree);
        }
        let tree =
            CommitRefIter::from_bytes(&self.read_structure(commit)?, HashKind::Sha1).tree_id().map_err(broken)?;
        *self.last_commit.lock() = Some((commit, tree));
        Ok(tree)
    }

    /// A tree's entries, sorted by name.
    pub fn tree(&self, id: ObjectId) -> io::Result<Arc<[TreeEntry]>> {
        let mut recent = self.recent_trees.lock();
        let position = recent.iter().position(|(kept, _)| *kept == id);
        let entries = match position.and_then(|position| recent.remove(position)) {
            Some((_, entries)) => entries,
            None => self.parse_tree(id)?,
        };
        recent.push_front((id, entries.clone()));
        recent.truncate(KEPT_TREES);
        Ok(entries)
    }

    fn parse_tree(&self, id: ObjectId) -> io::Result<Arc<[TreeEntry]>> {
        let mut entries = Vec::new();
        for entry in TreeRefIter::from_bytes(&self.read_structure(id)?, HashKind::Sha1) {
            let entry = entry.map_err(broken)?;
            entries.push(TreeEntry { name: entry.filename.to_string(), kind: entry.mode.kind(), id: entry.oid.into() });
        }
        entries.retain(|entry| path::is_plain_name(&entry.name));
        entries.sort_by(|left, right| left.name.cmp(&right.name));
        entries.dedup_by(|left, right| left.name == right.name);
        Ok(entries.into())
    }
}
