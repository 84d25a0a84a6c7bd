//! The files of one source, wherever they are stored.
//!
//! Every file that a render reads is found through a [`Tree`]. Paths and symlinks are resolved here, name by name, and
//! never by the operating system. That is why nothing outside the source can be reached.

pub mod archive;
pub mod path;
mod walk;

use std::collections::BTreeMap;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;

pub(crate) use self::walk::Walk;
use crate::credentials::Remote;
use crate::digest::Key;
use crate::error::{Result, SourceError};
use crate::{git, limits};

#[derive(Clone)]
pub(crate) struct Tree {
    pub root: Directory,
    /// A commit, a chart's version or an artifact's digest.
    pub revision: String,
    /// What messages call it.
    pub name: String,
    /// The Git repository that it comes from.
    pub remote: Option<Arc<Remote>>,
}

#[derive(Clone)]
pub(crate) enum Entry {
    Directory(Directory),
    File(File),
    /// The file holds the link's target.
    Link(File),
}

#[derive(Clone)]
pub(crate) enum Directory {
    Git(git::Directory),
    Memory(Arc<BTreeMap<String, Entry>>),
    Disk(PathBuf),
}

#[derive(Clone)]
pub(crate) enum File {
    Git(git::File),
    Memory(Bytes),
    /// In memory too.
    Executable(Bytes),
    Disk(PathBuf),
}

impl Directory {
    /// The entries, by name.
    pub async fn list(&self) -> Result<Vec<(String, Entry)>> {
        match self {
            Self::Git(directory) => directory.list().await,
            Self::Memory(entries) => Ok(entries.iter().map(|(name, entry)| (name.clone(), entry.clone())).collect()),
            Self::Disk(directory) => {
                let unreadable = |error| SourceError::storage(directory, error);
                let mut entries = BTreeMap::new();
                for entry in std::fs::read_dir(directory).map_err(unreadable)? {
                    let name = entry.map_err(unreadable)?.file_name().to_string_lossy().into_owned();
                    entries.extend(self.get(&name).await?.map(|entry| (name, entry)));
                }
                Ok(entries.into_iter().collect())
            }
        }
    }

    pub async fn get(&self, name: &str) -> Result<Option<Entry>> {
        match self {
            _ if !path::is_plain_name(name) => Ok(None),
            Self::Git(directory) => directory.get(name).await,
            Self::Memory(entries) => Ok(entries.get(name).cloned()),
            Self::Disk(directory) => {
                let path = directory.join(name);
                disk_entry(path.clone()).map_err(|error| SourceError::storage(&path, error))
            }
        }
    }
}

fn disk_entry(path: PathBuf) -> std::io::Result<Option<Entry>> {
    let kind = match path.symlink_metadata() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        metadata => metadata?.file_type(),
    };
    if kind.is_symlink() {
        let target = path.read_link()?.into_os_string().into_encoded_bytes();
        return Ok(Some(Entry::Link(File::Memory(target.into()))));
    }
    Ok(if kind.is_dir() {
        Some(Entry::Directory(Directory::Disk(path)))
    } else {
        kind.is_file().then_some(Entry::File(File::Disk(path)))
    })
}

impl File {
    pub fn from_text(text: impl Into<String>) -> Self {
        Self::Memory(text.into().into())
    }

    pub async fn read(&self) -> Result<Bytes> {
        match self {
            Self::Git(file) => file.read().await,
            Self::Memory(bytes) | Self::Executable(bytes) => Ok(bytes.clone()),
            Self::Disk(path) => {
                let mut bytes = Vec::new();
                let read = std::fs::File::open(path)
                    .and_then(|f| f.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
                if read.map_err(|error| SourceError::storage(path, error))? > limits::FILE_BYTES {
                    return Err(SourceError::too_large(path.display(), limits::FILE_BYTES));
                }
                Ok(bytes.into())
            }
        }
    }

    pub fn is_executable(&self) -> bool {
        match self {
            Self::Git(file) => file.is_executable,
            Self::Memory(_) => false,
            Self::Executable(_) => true,
            Self::Disk(path) => path.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o100 != 0),
        }
    }

    /// Adds what identifies the contents to `key`. A file in Git is not read for that.
    pub async fn identify(&self, key: &mut Key) -> Result<()> {
        if let Self::Git(file) = self {
            file.identify(key);
        } else {
            key.add("contents");
            key.add(self.read().await?);
        }
        Ok(())
    }
}

impl Tree {
    /// What is at `path`, and its path without symlinks. The entry is never a link.
    pub async fn find(&self, path: &str) -> Result<Option<(String, Entry)>> {
        let mut remaining: Vec<String> = path.rsplit('/').map(str::to_owned).collect();
        let mut trail: Vec<(String, Entry)> = Vec::new();
        let mut hops = 0;
        while let Some(name) = remaining.pop() {
            let (directory_path, directory) = match trail.last() {
                None => ("", &self.root),
                Some((path, Entry::Directory(directory))) => (path.as_str(), directory),
                Some(_) => return Ok(None),
            };
            match name.as_str() {
                "" | "." => {}
                ".." => drop(trail.pop().ok_or_else(|| SourceError::Outside(path.to_owned()))?),
                _ => match directory.get(&name).await? {
                    None => return Ok(None),
                    Some(Entry::Link(link)) => {
                        hops += 1;
                        if hops > limits::SYMLINK_HOPS {
                            return Err(SourceError::too_many(format!("'{path}'"), limits::SYMLINK_HOPS, "symlinks"));
                        }
                        let target = link.read().await?;
                        if target.starts_with(b"/") || target.len() > limits::SYMLINK_BYTES {
                            return Err(SourceError::Outside(path.to_owned()));
                        }
                        remaining.extend(String::from_utf8_lossy(&target).rsplit('/').map(str::to_owned));
                    }
                    Some(entry) => trail.push((path::join(directory_path, &name), entry)),
                },
            }
        }
        Ok(Some(trail.pop().unwrap_or_else(|| (String::new(), Entry::Directory(self.root.clone())))))
    }

    pub async fn optional_file(&self, path: &str) -> Result<Option<File>> {
        Ok(match self.find(path).await? {
            Some((_, Entry::File(file))) => Some(file),
            _ => None,
        })
    }

    pub async fn file(&self, path: &str) -> Result<File> {
        self.optional_file(path).await?.ok_or_else(|| self.missing("file", path))
    }

    /// The directory at `path`, and its path without symlinks.
    pub async fn directory(&self, path: &str) -> Result<(String, Directory)> {
        match self.find(path).await? {
            Some((real, Entry::Directory(directory))) => Ok((real, directory)),
            _ => Err(self.missing("directory", path)),
        }
    }

    pub async fn walk(&self, path: &str) -> Result<Walk> {
        let (real, directory) = self.directory(path).await?;
        Walk::start(&real, &directory).await
    }

    pub fn missing(&self, expected: &'static str, path: &str) -> SourceError {
        SourceError::PathNotFound { expected, path: path.to_owned(), tree: self.name.clone() }
    }
}
