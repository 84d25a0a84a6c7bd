//! What a repository says of its commits and refs.

use std::sync::Arc;

use gix_hash::Kind;
use gix_object::CommitRef;
use jiff::Timestamp;

use super::Repository;
use super::mirror::Refs;
use crate::credentials::Remote;
use crate::error::{Result, SourceError};
use crate::job::Job;
use crate::{Commit, RefNames};

impl Repository {
    /// The branches, and the tags as they were then or later.
    async fn refs(&self) -> Result<(Arc<Refs>, Arc<Refs>)> {
        let branches = self.branches().get(self.job.freshness, self.job.asked, self.clone().fetch_branches()).await?;
        let tags = self.tags().since(branches.asked_at, self.clone().list_tags()).await?;
        Ok((branches, tags))
    }
}

pub(crate) async fn ref_names(job: &Arc<Job>, remote: Arc<Remote>) -> Result<RefNames> {
    let (branches, tags) = Repository::new(job, remote).refs().await?;
    let branches = branches.by_name.keys().filter_map(|name| name.strip_prefix("refs/heads/")).map(str::to_owned);
    Ok(RefNames { branches: branches.collect(), tags: tags.by_name.keys().cloned().collect() })
}

pub(crate) async fn commit(job: &Arc<Job>, remote: Arc<Remote>, revision: &str) -> Result<Commit> {
    let repository = Repository::new(job, remote);
    let (id, mirror) = (repository.resolve(revision.trim()).await?, &repository.mirror);
    let unreadable = |error: &dyn std::fmt::Display| SourceError::file(format!("the commit {id}"), error);
    let bytes = mirror.objects()?.read(id).map_err(|error| mirror.damage(error))?;
    let bytes = bytes.ok_or_else(|| unreadable(&"it is too large"))?;
    let commit = CommitRef::from_bytes(&bytes, Kind::Sha1).map_err(|error| unreadable(&error))?;
    let author = commit.author().map_err(|error| unreadable(&error))?;
    // The author and the message are worth showing while the remote is unreachable.
    let tags = repository.refs().await.ok().map(|(_, tags)| tags).or_else(|| repository.tags().last_good());
    let tags = tags.iter().flat_map(|tags| &tags.by_name).filter(|(_, target)| **target == id);
    let tags = tags.map(|(name, _)| name.clone()).collect();
    Ok(Commit {
        author: format!("{} <{}>", author.name, author.email),
        date: Timestamp::from_second(author.seconds()).ok(),
        message: commit.message.to_string().trim().to_owned(),
        tags,
        signature: String::new(),
    })
}
