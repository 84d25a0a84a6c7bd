//! From a revision to its commit, in Argo CD's order: a full commit id, a version range, a branch, a tag, a short id.
//!
//! Branches are fetched at every poll. Tags are only listed, and only for a revision that may be one.

use std::sync::Arc;

use gix_hash::ObjectId;
use windlass_core::version::Range;

use super::Repository;
use super::mirror::Refs;
use super::objects::SHORTEST_ID;
use crate::Freshness;
use crate::error::{Result, SourceError};
use crate::fresh::Fresh;

struct Revision<'a> {
    text: &'a str,
    id: Option<ObjectId>,
    range: Option<Range>,
}

impl<'a> Revision<'a> {
    fn new(revision: &'a str) -> Self {
        let text = if revision.is_empty() { "HEAD" } else { revision };
        Self { text, id: ObjectId::from_hex(text.as_bytes()).ok(), range: Range::parse_inexact(text) }
    }

    fn branch(&self, branches: &Refs) -> Option<ObjectId> {
        ["", "refs/heads/"].iter().find_map(|prefix| branches.by_name.get(&format!("{prefix}{}", self.text))).copied()
    }

    fn needs_tags(&self, branches: &Refs) -> bool {
        let may_be_tag = self.text.starts_with("refs/tags/") || !self.text.starts_with("refs/");
        self.id.is_none() && may_be_tag && (self.range.is_some() || self.branch(branches).is_none())
    }

    fn tag<'t>(&self, tags: &'t Refs, branches: &Refs) -> Option<(&'t String, &'t ObjectId)> {
        match self.range.as_ref().and_then(|range| range.highest(tags.by_name.keys().map(String::as_str))) {
            Some(highest) => tags.by_name.get_key_value(highest),
            None if self.branch(branches).is_some() => None,
            None => tags.by_name.get_key_value(self.text.strip_prefix("refs/tags/").unwrap_or(self.text)),
        }
    }

    /// What to fetch for a commit id, or for a ref such as `refs/pull/7/head` that holds no syntax of a refspec.
    fn refspec(&self) -> Option<String> {
        let name = self.text.strip_prefix("refs/").unwrap_or(self.text);
        let is_known_otherwise = name.starts_with("heads/") || name.starts_with("tags/");
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "/-_.".contains(c));
        let other_ref = (self.text.contains('/') && is_plain && !is_known_otherwise).then(|| format!("refs/{name}"));
        self.id.map(|id| id.to_string()).or(other_ref)
    }

    fn may_be_id(&self) -> bool {
        self.text.len() >= SHORTEST_ID && self.text.bytes().all(|byte| byte.is_ascii_hexdigit())
    }
}

impl Repository {
    pub(super) fn branches(&self) -> Arc<Fresh<Arc<Refs>>> {
        self.job.shared.git.branches.get(self.remote.key("branches").finish())
    }

    pub(super) fn tags(&self) -> Arc<Fresh<Arc<Refs>>> {
        self.job.shared.git.tags.get(self.remote.key("tags").finish())
    }

    fn single(&self, refspec: &str) -> Arc<Fresh<ObjectId>> {
        self.job.shared.git.singles.get(self.remote.key("single").with(refspec).finish())
    }

    /// The commit that `revision` names. It is in the mirror afterwards.
    pub(super) async fn resolve(&self, revision: &str) -> Result<ObjectId> {
        let revision = Revision::new(revision);
        let text = revision.text;
        // A commit's id means the same however old the last fetch is.
        let may_recall = revision.id.is_some() || matches!(self.job.freshness, Freshness::Cached);
        if may_recall
            && !self.mirror.is_damaged()
            && let Some(commit) = self.recall(&revision)?
        {
            return Ok(commit);
        }
        let branches = self.branches().since(self.job.since(), self.clone().fetch_branches()).await?;
        if revision.needs_tags(&branches) {
            let tags = self.tags().since(self.job.since(), self.clone().list_tags()).await?;
            if let Some((name, id)) = revision.tag(&tags, &branches) {
                return Box::pin(self.tagged(name, *id)).await?.ok_or_else(|| self.not_found(text));
            }
        }
        match self.in_mirror(&revision, &branches)? {
            Some(commit) => Ok(commit),
            None => Box::pin(self.fetch_further(&revision, &branches)).await?.ok_or_else(|| self.not_found(text)),
        }
    }

    /// The name and the object of the annotated tag that `revision` was last resolved through, if any.
    pub(super) fn annotated_tag(&self, revision: &str) -> Option<(String, ObjectId)> {
        let (revision, branches) = (Revision::new(revision), self.branches().last_good()?);
        let tags = self.tags().last_good().filter(|_| revision.needs_tags(&branches))?;
        let (name, _) = revision.tag(&tags, &branches)?;
        Some((name.clone(), *tags.annotated.get(name)?))
    }

    fn not_found(&self, revision: &str) -> SourceError {
        SourceError::RevisionNotFound { url: self.remote.address.shown().to_owned(), revision: revision.to_owned() }
    }

    /// What the revision came to when the remote was last asked.
    fn recall(&self, revision: &Revision<'_>) -> Result<Option<ObjectId>> {
        let Some(branches) = self.branches().last_good() else { return Ok(None) };
        if revision.needs_tags(&branches) {
            let Some(tags) = self.tags().last_good() else { return Ok(None) };
            if let Some((_, id)) = revision.tag(&tags, &branches) {
                return self.mirror.peel(*id);
            }
        }
        match (self.in_mirror(revision, &branches)?, revision.refspec()) {
            (None, Some(refspec)) => self.single(&refspec).last_good().map_or(Ok(None), |id| self.mirror.peel(id)),
            (found, _) => Ok(found),
        }
    }

    fn in_mirror(&self, revision: &Revision<'_>, branches: &Refs) -> Result<Option<ObjectId>> {
        match (revision.id, revision.branch(branches)) {
            (Some(id), _) => self.mirror.peel(id),
            (_, Some(id)) => {
                self.mirror.peel(id)?.map(Some).ok_or_else(|| self.mirror.damage(format!("{id} is missing")))
            }
            _ => self.mirror.expand(revision.text)?.map_or(Ok(None), |id| self.mirror.peel(id)),
        }
    }

    /// Most tags are on a branch, and need no fetch. Any other gets a ref here, so that `git gc` keeps its commit.
    pub(super) async fn tagged(&self, name: &str, id: ObjectId) -> Result<Option<ObjectId>> {
        if let Some(commit) = self.mirror.peel(id)? {
            return Ok(Some(commit));
        }
        let refspec = format!("+refs/tags/{name}:refs/tagged/{id}");
        let fetched = self.single(&refspec).since(self.job.since(), self.clone().fetch_single(refspec)).await?;
        self.mirror.peel(fetched)
    }

    async fn fetch_further(&self, revision: &Revision<'_>, branches: &Refs) -> Result<Option<ObjectId>> {
        if let Some(refspec) = revision.refspec() {
            match self.single(&refspec).since(self.job.since(), self.clone().fetch_single(refspec)).await {
                Ok(id) => return self.mirror.peel(id),
                // Git fails in the same way whether the ref is unknown or the server has gone. It answered a moment ago.
                Err(error) => tracing::debug!(%error, "a revision outside the branches and tags could not be fetched"),
            }
        }
        if !revision.may_be_id() {
            return Ok(None);
        }
        let all_tags = self.job.shared.git.fetches_of_all_tags.get(self.remote.key("all tags").finish());
        all_tags.since(self.job.since(), self.clone().fetch_tags()).await?;
        self.in_mirror(revision, branches)
    }
}
