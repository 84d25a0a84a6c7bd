//! Git repositories: `git` fetches them into bare mirrors, and their trees are read from there without a checkout.

mod answer;
mod attributes;
mod command;
pub(crate) mod github;
mod history;
mod lend;
mod mirror;
mod objects;
mod revision;
mod signed;
mod space;
mod submodules;
mod view;

use std::sync::Arc;

use gix_hash::ObjectId;

pub(crate) use self::history::{commit, ref_names};
pub(crate) use self::lend::{Lent, lend_credentials};
use self::mirror::{Mirror, Refs};
pub(crate) use self::signed::{commit_object, verify};
pub(crate) use self::view::{Directory, File};
use crate::credentials::Remote;
use crate::error::Result;
use crate::fresh::{Fresh, Table};
use crate::job::Job;
use crate::tree::{self, Tree};

pub(crate) struct State {
    mirrors: Table<Mirror>,
    /// Keyed by the credentials themselves: a mirror is read only after these very credentials have fetched into it.
    branches: Table<Fresh<Arc<Refs>>>,
    tags: Table<Fresh<Arc<Refs>>>,
    /// Commits and refs that no branch leads to.
    singles: Table<Fresh<ObjectId>>,
    fetches_of_all_tags: Table<Fresh<()>>,
    github_tokens: Table<github::TokenSlot>,
    space: space::Space,
}

impl State {
    pub fn new(limit_bytes: u64) -> Self {
        Self {
            mirrors: Table::default(),
            branches: Table::default(),
            tags: Table::default(),
            fetches_of_all_tags: Table::default(),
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
}
