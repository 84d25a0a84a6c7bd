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

const TAGS: &str = "refs/tags/";

impl Repository {
    async fn refs(&self) -> Result<Arc<Refs>> {
        let refs = self.job.shared.git.refs.get(self.remote.key("refs").finish());
        refs.get(self.job.freshness, self.job.asked, self.clone().fetch_refs()).await
    }
}

pub(crate) async fn ref_names(job: &Arc<Job>, remote: Arc<Remote>) -> Result<RefNames> {
    let refs = Repository::new(job, remote).refs().await?;
    let under = |prefix| refs.keys().filter_map(|name| name.strip_prefix(prefix)).map(str::to_owned).collect();
    Ok(RefNames { branches: under("refs/heads/"), tags: under(TAGS) })
}

pub(crate) async fn commit(job: &Arc<Job>, remote: Arc<Remote>, revision: &str) -> Result<Commit> {
    let repository = Repository::new(job, remote);
    let (id, mirror) = (repository.resolve(revision.trim()).await?, &repository.mirror);
    let unreadable = |error: &dyn std::fmt::Display| SourceError::file(format!("the commit {id}"), error);
    let bytes = mirror.objects()?.read(id).map_err(|error| mirror.damage(error))?;
    let bytes = bytes.ok_or_else(|| unreadable(&"it is too large"))?;
    let commit = CommitRef::from_bytes(&bytes, Kind::Sha1).map_err(|error| unreadable(&error))?;
    let author = commit.author().map_err(|error| unreadable(&error))?;
    let mut tags = Vec::new();
    for (name, target) in repository.refs().await?.iter() {
        if let Some(tag) = name.strip_prefix(TAGS)
            && mirror.peel(*target)? == Some(id)
        {
            tags.push(tag.to_owned());
        }
    }
    Ok(Commit {
        author: format!("{} <{}>", author.name, author.email),
        date: Timestamp::from_second(author.seconds()).ok(),
        message: commit.message.to_string().trim().to_owned(),
        tags,
    })
}
