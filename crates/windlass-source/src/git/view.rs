//! The directories and files of one commit. A submodule or an LFS object is fetched only when something looks into it.

use std::sync::Arc;

use bytes::Bytes;
use gix_hash::ObjectId;
use gix_object::tree::EntryKind;
use tokio::sync::OnceCell;

use super::command::Git;
use super::objects::TreeEntry;
use super::{Repository, submodules};
use crate::address::Address;
use crate::digest::Key;
use crate::error::{Result, SourceError};
use crate::limits;
use crate::tree::{self, Entry, path};

const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/v1\n";

struct Commit {
    repository: Repository,
    tree: ObjectId,
    /// How many submodules deep it lies.
    nesting: usize,
}

#[derive(Clone)]
pub(crate) struct Directory {
    commit: Arc<Commit>,
    path: String,
    /// A tree, or the commit of a submodule.
    id: ObjectId,
    /// For a submodule: its root, once that has been fetched.
    submodule: Option<Arc<OnceCell<Directory>>>,
}

#[derive(Clone)]
pub(crate) struct File {
    commit: Arc<Commit>,
    path: String,
    id: ObjectId,
}

impl Directory {
    pub(super) fn root(repository: Repository, commit: ObjectId, nesting: usize) -> Result<Self> {
        let tree = repository.mirror.objects()?.tree_of(commit).map_err(|error| repository.mirror.damage(error))?;
        Ok(Self {
            commit: Arc::new(Commit { repository, tree, nesting }),
            path: String::new(),
            id: tree,
            submodule: None,
        })
    }

    pub async fn list(&self) -> Result<Vec<(String, Entry)>> {
        let directory = self.entered().await?;
        Ok(directory.entries()?.iter().map(|entry| (entry.name.clone(), directory.child(entry))).collect())
    }

    pub async fn get(&self, name: &str) -> Result<Option<Entry>> {
        self.entered().await?.find(name)
    }

    fn find(&self, name: &str) -> Result<Option<Entry>> {
        let entries = self.entries()?;
        let position = entries.binary_search_by(|entry| entry.name.as_str().cmp(name));
        Ok(position.ok().and_then(|position| entries.get(position)).map(|entry| self.child(entry)))
    }

    fn entries(&self) -> Result<Arc<[TreeEntry]>> {
        let mirror = &self.commit.repository.mirror;
        mirror.objects()?.tree(self.id).map_err(|error| mirror.damage(error))
    }

    fn child(&self, entry: &TreeEntry) -> Entry {
        let (commit, path, id) = (self.commit.clone(), path::join(&self.path, &entry.name), entry.id);
        match entry.kind {
            // A checkout without submodules leaves an empty directory in the place of each.
            EntryKind::Commit if commit.repository.job.parameters.skips_submodules => {
                Entry::Directory(tree::Directory::Memory(Arc::default()))
            }
            EntryKind::Tree | EntryKind::Commit => {
                let submodule = (entry.kind == EntryKind::Commit).then(Arc::default);
                Entry::Directory(tree::Directory::Git(Self { commit, path, id, submodule }))
            }
            EntryKind::Link => Entry::Link(tree::File::Git(File { commit, path, id })),
            EntryKind::Blob | EntryKind::BlobExecutable => Entry::File(tree::File::Git(File { commit, path, id })),
        }
    }

    async fn entered(&self) -> Result<&Self> {
        match &self.submodule {
            None => Ok(self),
            Some(root) => root.get_or_try_init(|| Box::pin(self.fetch_submodule())).await,
        }
    }

    async fn fetch_submodule(&self) -> Result<Self> {
        let Commit { repository: parent, tree, nesting } = &*self.commit;
        if *nesting >= limits::NESTING {
            return Err(SourceError::too_many(format!("the submodule '{}'", self.path), limits::NESTING, "levels"));
        }
        let root = Self { commit: self.commit.clone(), path: String::new(), id: *tree, submodule: None };
        let declarations = match root.find(".gitmodules")? {
            Some(Entry::File(tree::File::Git(file))) => file.read().await?,
            _ => Bytes::new(),
        };
        let url = submodules::url_of(&String::from_utf8_lossy(&declarations), &self.path, &parent.remote.address.url)
            .ok_or_else(|| {
            SourceError::file(".gitmodules", format!("it gives no url for the submodule '{}'", self.path))
        })?;
        let remote = parent.job.indirect_remote(Address::parse(&url)?, Some(&parent.remote));
        let repository = Repository::new(&parent.job, remote);
        let commit = repository.resolve(&self.id.to_string()).await?;
        Self::root(repository, commit, nesting + 1)
    }
}

impl File {
    pub async fn read(&self) -> Result<Bytes> {
        let repository = &self.commit.repository;
        let contents = repository.mirror.objects()?.read(self.id).map_err(|error| repository.mirror.damage(error))?;
        let contents = contents.ok_or_else(|| SourceError::too_large(&self.path, limits::FILE_BYTES))?;
        if !(contents.starts_with(LFS_POINTER) && self.uses_lfs()) {
            return Ok(contents.into());
        }
        let smudge = async {
            let _writer = repository.mirror.writer.lock().await;
            Git::new(repository).await?.run(&["lfs", "smudge"], contents).await
        };
        Box::pin(smudge).await.map(Bytes::from).map_err(|error| SourceError::file(&self.path, error))
    }

    pub fn identify(&self, key: &mut Key) {
        // Anyone can commit a pointer. Having one proves no access to what it points at.
        if self.uses_lfs() {
            key.add("lfs");
            key.add(self.commit.repository.remote.identity());
        }
        key.add("blob");
        key.add(self.id.as_bytes());
    }

    fn uses_lfs(&self) -> bool {
        self.commit.repository.remote.credentials.flag("enableLfs")
    }
}
