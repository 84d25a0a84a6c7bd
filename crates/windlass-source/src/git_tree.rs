//! A repository at one commit, for those who read files and render nothing.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::address::Address;
use crate::error::Result;
use crate::job::Job;
use crate::remote::wire::Base64;
use crate::request::{SourceRequest, Topic};
use crate::tree::{Entry, Tree};
use crate::{Freshness, SourceError, Sources, git};

/// Paths are relative to the repository's root and have no leading `./`. Submodules count as directories.
#[derive(Clone)]
pub struct GitTree {
    sources: Sources,
    project: String,
    /// Always a commit's id, which means the same to every replica at any time.
    at: Revision,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Listing {
    /// Every directory but the root, hidden ones too.
    Directories,
    /// Every file, and every symlink to a file inside the repository.
    Files,
    /// Those, and the symlinks that lead nowhere. Reading one fails, where leaving it out would pass for its deletion.
    FilesAndBrokenLinks { through_linked_directories: bool },
}

impl Sources {
    /// A repository at a revision, from the same fetch that renders use.
    pub async fn git_tree(
        &self,
        repo_url: &str,
        revision: &str,
        project: &str,
        freshness: Freshness,
    ) -> Result<GitTree> {
        self.signed_git_tree(repo_url, revision, project, Vec::new(), freshness).await
    }

    /// The same, if one of these keys has signed the revision. With no keys, it need not be signed.
    pub async fn signed_git_tree(
        &self,
        repo_url: &str,
        revision: &str,
        project: &str,
        key_ids: Vec<String>,
        freshness: Freshness,
    ) -> Result<GitTree> {
        let commit = self.ask(OpenTree { at: Revision::new(repo_url, revision), key_ids }, project, freshness).await?;
        Ok(GitTree { sources: self.clone(), project: project.to_owned(), at: Revision::new(repo_url, &commit) })
    }
}

impl GitTree {
    /// The commit's id.
    pub fn revision(&self) -> &str {
        &self.at.revision
    }

    /// Whether submodules are read, in place of what the operator has set for renders.
    pub fn with_submodules(mut self, reads: bool) -> Self {
        self.at.reads_submodules = Some(reads);
        self
    }

    /// In the order of a sorted walk.
    pub async fn list(&self, listing: Listing) -> Result<Vec<String>> {
        self.ask(ListTree { at: self.at.clone(), listing }).await
    }

    pub async fn directories(&self) -> Result<Vec<String>> {
        self.list(Listing::Directories).await
    }

    pub async fn files(&self) -> Result<Vec<String>> {
        self.list(Listing::Files).await
    }

    pub async fn read(&self, path: &str) -> Result<Vec<u8>> {
        Ok(self.ask(ReadFile { at: self.at.clone(), path: path.to_owned() }).await?.0)
    }

    async fn ask<Q: SourceRequest>(&self, request: Q) -> Result<Q::Answer> {
        self.sources.ask(request, &self.project, Freshness::Cached).await
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Revision {
    pub repo_url: String,
    pub revision: String,
    reads_submodules: Option<bool>,
}

impl Revision {
    pub fn new(repo_url: &str, revision: &str) -> Self {
        Self { repo_url: repo_url.to_owned(), revision: revision.to_owned(), reads_submodules: None }
    }

    pub async fn open(&self, mut job: Job) -> Result<Tree> {
        if let Some(reads) = self.reads_submodules {
            job.parameters.skips_submodules = !reads;
        }
        let remote = job.remote(Address::parse(&self.repo_url)?);
        git::open(&Arc::new(job), remote, &self.revision).await
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct OpenTree {
    at: Revision,
    key_ids: Vec<String>,
}

impl SourceRequest for OpenTree {
    const NAME: &'static str = "OpenTree";
    type Answer = String;

    fn topic(&self) -> Topic<'_> {
        Topic::repository(&self.at.repo_url)
    }

    async fn answer(&self, job: Job) -> Result<String> {
        let tree = self.at.open(job.clone()).await?;
        if !self.key_ids.is_empty() {
            git::verify(&Arc::new(job), &tree, &self.at.revision, &self.key_ids).await?;
        }
        Ok(tree.revision)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ReadFile {
    at: Revision,
    path: String,
}

impl SourceRequest for ReadFile {
    const NAME: &'static str = "ReadFile";
    type Answer = Base64;

    fn topic(&self) -> Topic<'_> {
        Topic::repository(&self.at.repo_url)
    }

    async fn answer(&self, job: Job) -> Result<Base64> {
        Ok(Base64(self.at.open(job).await?.file(&self.path).await?.read().await?.into()))
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ListTree {
    at: Revision,
    listing: Listing,
}

impl SourceRequest for ListTree {
    const NAME: &'static str = "ListTree";
    type Answer = Vec<String>;

    fn topic(&self) -> Topic<'_> {
        Topic::repository(&self.at.repo_url)
    }

    async fn answer(&self, job: Job) -> Result<Vec<String>> {
        let (tree, directories, mut paths) =
            (self.at.open(job).await?, self.listing == Listing::Directories, Vec::new());
        let enters_links = self.listing == Listing::FilesAndBrokenLinks { through_linked_directories: true };
        let mut walk = tree.walk("").await?;
        while let Some(found) = walk.next() {
            let is_wanted = match &found.entry {
                Entry::Directory(directory) => walk.enter(&found, directory).await.map(|()| directories)?,
                Entry::File(_) => !directories,
                Entry::Link(_) if directories => false,
                Entry::Link(_) => match tree.find(&found.path).await {
                    Err(SourceError::Outside(_) | SourceError::Limit { .. }) | Ok(None) => {
                        self.listing != Listing::Files
                    }
                    Ok(Some((target, Entry::Directory(directory))))
                        if enters_links && !lies_in(&found.path, &target) =>
                    {
                        walk.enter(&found, &directory).await.map(|()| false)?
                    }
                    target => matches!(target?, Some((_, Entry::File(_)))),
                },
            };
            if is_wanted {
                paths.push(found.path);
            }
        }
        Ok(paths)
    }
}

/// A symlink to a directory that it lies in would be entered without end.
fn lies_in(path: &str, directory: &str) -> bool {
    directory.is_empty() || path.strip_prefix(directory).is_some_and(|rest| rest.starts_with('/'))
}
