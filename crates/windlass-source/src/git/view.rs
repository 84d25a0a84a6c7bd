//! The directories and files of one commit. A submodule or an LFS object is fetched only when something looks into it.

use std::sync::Arc;

use bytes::Bytes;
use gix_hash::ObjectId;
use gix_object::tree::EntryKind;
use tokio::sync::OnceCell;

use super::attributes::{self, Attributes, Conversion, Rules};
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
    /// Those of the directories above it.
    attributes: Option<Arc<Attributes>>,
}

#[derive(Clone)]
pub(crate) struct File {
    commit: Arc<Commit>,
    path: String,
    id: ObjectId,
    attributes: Option<Arc<Attributes>>,
    pub is_executable: bool,
}

impl Directory {
    pub(super) fn root(repository: Repository, commit: ObjectId, nesting: usize) -> Result<Self> {
        let tree = repository.mirror.objects()?.tree_of(commit).map_err(|error| repository.mirror.damage(error))?;
        Ok(Self {
            commit: Arc::new(Commit { repository, tree, nesting }),
            path: String::new(),
            id: tree,
            submodule: None,
            attributes: None,
        })
    }

    /// Adds what identifies all that lies in it to `key`.
    pub fn identify(&self, key: &mut Key) {
        key.add(self.id.as_bytes());
    }

    pub async fn list(&self) -> Result<Vec<(String, Entry)>> {
        let directory = self.entered().await?;
        let entries = directory.entries()?;
        let attributes = directory.attributes_within(&entries)?;
        Ok(entries.iter().map(|entry| (entry.name.clone(), directory.child(entry, attributes.clone()))).collect())
    }

    pub async fn get(&self, name: &str) -> Result<Option<Entry>> {
        self.entered().await?.find(name)
    }

    fn find(&self, name: &str) -> Result<Option<Entry>> {
        let entries = self.entries()?;
        named(&entries, name).map(|entry| Ok(self.child(entry, self.attributes_within(&entries)?))).transpose()
    }

    fn attributes_within(&self, entries: &[TreeEntry]) -> Result<Option<Arc<Attributes>>> {
        let is_file = |entry: &&TreeEntry| matches!(entry.kind, EntryKind::Blob | EntryKind::BlobExecutable);
        let Some(file) = named(entries, ".gitattributes").filter(is_file) else { return Ok(self.attributes.clone()) };
        let (mirror, is_root) = (&self.commit.repository.mirror, self.path.is_empty());
        let objects = mirror.objects()?;
        let known = objects.root_attributes.lock().get(&file.id).filter(|_| is_root).cloned();
        let rules = match known {
            Some(rules) => rules,
            None => {
                let bytes = objects.read(file.id).map_err(|error| mirror.damage(error))?;
                let too_large = || SourceError::too_large(path::join(&self.path, &file.name), attributes::MAX_BYTES);
                let bytes = bytes.filter(|bytes| bytes.len() <= attributes::MAX_BYTES).ok_or_else(too_large)?;
                let rules = Arc::new(Rules::parse(&bytes, self.attributes.as_deref().and_then(Attributes::at_root)));
                objects.root_attributes.lock().extend(is_root.then(|| (file.id, rules.clone())));
                rules
            }
        };
        Ok(Some(Arc::new(Attributes { directory: self.path.clone(), rules, above: self.attributes.clone() })))
    }

    fn entries(&self) -> Result<Arc<[TreeEntry]>> {
        let mirror = &self.commit.repository.mirror;
        mirror.objects()?.tree(self.id).map_err(|error| mirror.damage(error))
    }

    fn child(&self, entry: &TreeEntry, attributes: Option<Arc<Attributes>>) -> Entry {
        let (commit, path, id) = (self.commit.clone(), path::join(&self.path, &entry.name), entry.id);
        match entry.kind {
            // A checkout without submodules leaves an empty directory in the place of each.
            EntryKind::Commit if commit.repository.job.parameters.skips_submodules => {
                Entry::Directory(tree::Directory::Memory(Arc::default()))
            }
            EntryKind::Tree | EntryKind::Commit => {
                let submodule = (entry.kind == EntryKind::Commit).then(Arc::default);
                Entry::Directory(tree::Directory::Git(Self { commit, path, id, submodule, attributes }))
            }
            EntryKind::Link => {
                Entry::Link(tree::File::Git(File { commit, path, id, attributes: None, is_executable: false }))
            }
            EntryKind::Blob | EntryKind::BlobExecutable => {
                let is_executable = entry.kind == EntryKind::BlobExecutable;
                Entry::File(tree::File::Git(File { commit, path, id, attributes, is_executable }))
            }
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
        let root =
            Self { commit: self.commit.clone(), path: String::new(), id: *tree, submodule: None, attributes: None };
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

fn named<'a>(entries: &'a [TreeEntry], name: &str) -> Option<&'a TreeEntry> {
    entries.get(entries.binary_search_by(|entry| entry.name.as_str().cmp(name)).ok()?)
}

impl File {
    pub async fn read(&self) -> Result<Bytes> {
        let repository = &self.commit.repository;
        let contents = repository.mirror.objects()?.read(self.id).map_err(|error| repository.mirror.damage(error))?;
        let contents = contents.ok_or_else(|| SourceError::too_large(&self.path, limits::FILE_BYTES))?;
        if !(contents.starts_with(LFS_POINTER) && self.uses_lfs()) {
            return Ok(match self.conversion() {
                Some(conversion) => conversion.apply(contents).into(),
                None => contents.into(),
            });
        }
        let smudge = async {
            let _writer = repository.mirror.writer.lock().await;
            Git::new(repository).await?.run_with_remote(&["lfs", "smudge"], contents).await
        };
        Box::pin(smudge).await.map(Bytes::from).map_err(|error| SourceError::file(&self.path, error))
    }

    pub fn identify(&self, key: &mut Key) {
        // Anyone can commit a pointer. Having one proves no access to what it points at.
        if self.uses_lfs() {
            key.add("lfs");
            key.add(self.commit.repository.remote.identity());
        }
        key.add(match self.conversion() {
            None => "blob",
            Some(Conversion::ToCrLf) => "blob with CRLF",
            Some(Conversion::ToCrLfIfText) => "blob with CRLF if text",
        });
        key.add(self.id.as_bytes());
    }

    fn conversion(&self) -> Option<Conversion> {
        self.attributes.as_ref()?.conversion(&self.path)
    }

    fn uses_lfs(&self) -> bool {
        self.commit.repository.remote.credentials.flag("enableLfs")
    }
}
