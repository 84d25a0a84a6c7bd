//! Git repositories: `git` fetches them into bare mirrors, and their trees are read from there without a checkout.

mod command;
pub(crate) mod github;
mod history;
mod mirror;
mod objects;
mod space;
mod submodules;
mod view;

use std::sync::Arc;

use gix_hash::ObjectId;
use windlass_core::version::Range;

pub(crate) use self::history::{commit, ref_names};
use self::mirror::{Mirror, Refs};
pub(crate) use self::view::{Directory, File};
use crate::Freshness;
use crate::credentials::Remote;
use crate::error::{Result, SourceError};
use crate::fresh::{Fresh, Table};
use crate::job::Job;
use crate::tree::{self, Tree};

pub(crate) struct State {
    mirrors: Table<Mirror>,
    /// Keyed by the credentials themselves: a mirror is read only after these very credentials have fetched into it.
    refs: Table<Fresh<Arc<Refs>>>,
    /// Commits and refs that no branch or tag leads to.
    singles: Table<Fresh<ObjectId>>,
    github_tokens: Table<github::TokenSlot>,
    space: space::Space,
}

impl State {
    pub fn new(limit_bytes: u64) -> Self {
        Self {
            mirrors: Table::default(),
            refs: Table::default(),
            singles: Table::default(),
            github_tokens: Table::default(),
            space: space::Space::new(limit_bytes),
        }
    }
}

pub(crate) async fn open(job: &Arc<Job>, remote: Arc<Remote>, revision: &str) -> Result<Tree> {
    let repository = Repository::new(job, remote.clone());
    let commit = repository.resolve(revision.trim()).await?;
    let root = tree::Directory::Git(Directory::root(repository, commit, 0)?);
    let (wanted, revision) = (revision.trim(), commit.to_string());
    if wanted != revision {
        job.saw(&[remote.address.shown(), wanted], &revision);
    }
    let name = format!("{} at {}", remote.address.shown(), commit.to_hex_with_len(7));
    Ok(Tree { root, revision, name, remote: Some(remote) })
}

/// Whether the repository answers to these credentials. Nothing is fetched.
pub(crate) async fn probe(job: &Arc<Job>, remote: Arc<Remote>) -> Result<()> {
    Repository::new(job, remote).probe().await
}

/// A repository as one request sees it.
#[derive(Clone)]
struct Repository {
    job: Arc<Job>,
    remote: Arc<Remote>,
    mirror: Arc<Mirror>,
}

impl Repository {
    fn new(job: &Arc<Job>, remote: Arc<Remote>) -> Self {
        let identity = remote.identity();
        let mirror = job.shared.git.mirrors.get_or(identity, || Mirror::new(&job.shared.data_dir, &identity, &remote));
        Self { job: job.clone(), remote, mirror }
    }

    /// The commit that `revision` names. It is in the mirror afterwards.
    async fn resolve(&self, revision: &str) -> Result<ObjectId> {
        let revision = if revision.is_empty() { "HEAD" } else { revision };
        let pinned = ObjectId::from_hex(revision.as_bytes()).ok();
        let state = &self.job.shared.git;
        let refs = state.refs.get(self.remote.key("refs").finish());
        let single = pinned.map(|commit| commit.to_string()).or_else(|| other_ref(revision));
        let single = single.map(|wanted| (state.singles.get(self.remote.key("single").with(&wanted).finish()), wanted));

        // A commit's id means the same however old the last fetch is.
        let may_reuse = pinned.is_some() || matches!(self.job.freshness, Freshness::Cached);
        if let Some(known) = refs.last_good().filter(|_| may_reuse && !self.mirror.is_damaged()) {
            let found =
                match (self.look_up(&known, revision)?, single.as_ref().and_then(|(fresh, _)| fresh.last_good())) {
                    (None, Some(id)) => self.mirror.peel(id)?,
                    (found, _) => found,
                };
            if let Some(commit) = found {
                return Ok(commit);
            }
        }
        let refs = refs.since(self.job.since(), self.clone().fetch_refs()).await?;
        if let Some(commit) = self.look_up(&refs, revision)? {
            return Ok(commit);
        }

        let not_found = || SourceError::RevisionNotFound {
            url: self.remote.address.shown().to_owned(),
            revision: revision.to_owned(),
        };
        let (fresh, wanted) = single.ok_or_else(not_found)?;
        // Git fails in the same way whether the ref is unknown or the server has gone. It answered a moment ago.
        let id = fresh.since(self.job.since(), self.clone().fetch_single(wanted)).await.map_err(|error| {
            tracing::debug!(%error, "a revision outside the branches and tags could not be fetched");
            not_found()
        })?;
        self.mirror.peel(id)?.ok_or_else(not_found)
    }

    /// In Argo CD's order: a full commit id, a version range, a branch, a tag, a short commit id.
    fn look_up(&self, refs: &Refs, revision: &str) -> Result<Option<ObjectId>> {
        if let Ok(id) = ObjectId::from_hex(revision.as_bytes()) {
            return self.mirror.peel(id);
        }
        let tags = || refs.keys().filter_map(|name| name.strip_prefix("refs/tags/"));
        let names = match Range::parse_inexact(revision).and_then(|range| range.highest(tags())) {
            Some(tag) => vec![format!("refs/tags/{tag}")],
            None => ["", "refs/heads/", "refs/tags/"].map(|prefix| format!("{prefix}{revision}")).to_vec(),
        };
        match names.iter().find_map(|name| refs.get(name)) {
            Some(id) => self.mirror.peel(*id)?.map(Some).ok_or_else(|| self.mirror.damage(format!("{id} is missing"))),
            None => self.mirror.expand(revision)?.map_or(Ok(None), |id| self.mirror.peel(id)),
        }
    }
}

/// The full name of a ref such as `refs/pull/7/head`, if `revision` could be one and holds no syntax of a refspec.
fn other_ref(revision: &str) -> Option<String> {
    let name = revision.strip_prefix("refs/").unwrap_or(revision);
    let is_fetched_anyway = name.starts_with("heads/") || name.starts_with("tags/");
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "/-_.".contains(c));
    (revision.contains('/') && is_plain && !is_fetched_anyway).then(|| format!("refs/{name}"))
}
