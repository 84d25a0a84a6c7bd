//! The bare copy of one repository on disk, and the fetches into it.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use gix_hash::ObjectId;
use parking_lot::Mutex;
use tracing::Instrument;

use super::command::Git;
use super::objects::Objects;
use super::{Repository, space};
use crate::credentials::Remote;
use crate::digest::Digest;
use crate::error::{Result, SourceError};
use crate::job::private_directory;

/// Commits by the names of their refs.
pub(super) struct Refs {
    pub by_name: BTreeMap<String, ObjectId>,
    /// The tag objects of the annotated tags.
    pub annotated: BTreeMap<String, ObjectId>,
    pub asked_at: Instant,
}

/// The remote's HEAD is asked for by a pattern, so that a repository without one can be fetched too. Tags are not, since
/// `git` would check each of them in every fetch.
const REFSPECS: [&str; 2] = ["+refs/heads/*:refs/heads/*", "+HEAD*:refs/remote/HEAD*"];
/// Rewritten by every fetch. Its age tells how long a mirror has gone unused.
pub(super) const STATE_FILE: &str = "windlass-state";
const UNUSED_TIME: Duration = Duration::from_secs(7 * 24 * 3600);
/// The default of `gc.autoPackLimit`. Each fetch that brings anything adds a pack.
const MOST_PACKS: usize = 50;

pub(super) struct Mirror {
    pub identity: Digest,
    pub directory: PathBuf,
    url: String,
    /// Held by whoever runs `git` in the directory. Readers need no lock.
    pub writer: tokio::sync::Mutex<()>,
    objects: Mutex<Option<Arc<Objects>>>,
    damaged: AtomicBool,
}

impl Mirror {
    pub fn new(data_dir: &Path, identity: &Digest, remote: &Remote) -> Self {
        Self {
            identity: *identity,
            directory: data_dir.join("git").join(hex::encode(identity)),
            url: remote.address.shown().to_owned(),
            writer: tokio::sync::Mutex::default(),
            objects: Mutex::default(),
            damaged: AtomicBool::new(false),
        }
    }

    pub fn objects(&self) -> Result<Arc<Objects>> {
        let mut slot = self.objects.lock();
        if let Some(objects) = &*slot {
            return Ok(objects.clone());
        }
        let objects = Objects::open(&self.directory).map_err(|error| self.damage(error))?;
        Ok(slot.insert(Arc::new(objects)).clone())
    }

    /// The commit that `id` is, or is a tag of. `None` if the mirror has no such commit.
    pub fn peel(&self, id: ObjectId) -> Result<Option<ObjectId>> {
        self.objects()?.peel(id).map_err(|error| self.damage(error))
    }

    /// The one object whose id starts with `prefix`.
    pub fn expand(&self, prefix: &str) -> Result<Option<ObjectId>> {
        self.objects()?.expand(prefix).map_err(|error| self.damage(error))
    }

    /// Has the next fetch start over.
    pub fn damage(&self, reason: impl Display) -> SourceError {
        self.damaged.store(true, Ordering::Relaxed);
        SourceError::Damaged { url: self.url.clone(), reason: reason.to_string() }
    }

    /// For when its directory has been removed.
    pub fn forget(&self) {
        *self.objects.lock() = None;
        self.damaged.store(true, Ordering::Relaxed);
    }

    pub fn is_damaged(&self) -> bool {
        self.damaged.load(Ordering::Relaxed)
    }

    fn pack_count(&self) -> usize {
        let files = fs::read_dir(self.directory.join("objects/pack")).into_iter().flatten().flatten();
        files.filter(|file| file.path().extension().is_some_and(|extension| extension == "pack")).count()
    }

    fn is_whole(&self) -> bool {
        ["HEAD", "config", "objects", "refs"].iter().all(|name| self.directory.join(name).exists())
    }

    /// Leaves a repository in the directory that `git` can write to.
    fn prepare(&self) -> std::io::Result<()> {
        let state = self.directory.join(STATE_FILE);
        if self.damaged.swap(false, Ordering::Relaxed) || !self.is_whole() {
            let _ = fs::remove_dir_all(&self.directory);
            self.remove_unused_neighbours();
            private_directory(&self.directory.join("objects"))?;
            private_directory(&self.directory.join("refs"))?;
            // HEAD leads nowhere, so that git-lfs finds no `.lfsconfig` that could send it to another host.
            fs::write(self.directory.join("HEAD"), "ref: refs/heads/windlass/none\n")?;
            fs::write(self.directory.join("config"), "[core]\n\trepositoryformatversion = 0\n\tbare = true\n")?;
        } else if fs::read(&state).ok().as_deref() != Some(b"idle") {
            remove_leftovers(&self.directory)?;
        }
        fs::write(state, "busy")
    }

    fn remove_unused_neighbours(&self) {
        for entry in
            self.directory.parent().and_then(|parent| fs::read_dir(parent).ok()).into_iter().flatten().flatten()
        {
            let used = entry.path().join(STATE_FILE).metadata().and_then(|metadata| metadata.modified());
            if used.is_ok_and(|used| used.elapsed().is_ok_and(|age| age > UNUSED_TIME)) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }
}

/// Removes the locks and half-received packs of a `git` that was killed.
fn remove_leftovers(directory: &Path) -> std::io::Result<()> {
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.file_type()?.is_dir() {
            remove_leftovers(&entry.path())?;
        } else if name.ends_with(".lock") || name.starts_with("tmp_pack_") {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

impl Repository {
    /// Returns the branches by their full names, and `HEAD`.
    pub(super) async fn fetch_branches(self) -> Result<Arc<Refs>> {
        let asked_at = Instant::now();
        let _writer = self.mirror.writer.lock().await;
        let outcome = async {
            let git = Git::new(&self).await?;
            let mut fetched = self.fetch(&git, &REFSPECS).await;
            let mut refs = list_refs(&git).await;
            if let Err(error) = &refs {
                tracing::warn!(error = %self.mirror.damage(error), "starting over");
                fetched = self.fetch(&git, &REFSPECS).await;
                refs = list_refs(&git).await;
            }
            fetched.and(refs).map(|by_name| Arc::new(Refs { by_name, annotated: BTreeMap::new(), asked_at }))
        };
        let outcome = outcome.await;
        self.job.attempted(&self.mirror.url, &outcome);
        outcome
    }

    pub(super) async fn probe(self) -> Result<()> {
        self.list_remote("--heads").await.map(drop)
    }

    /// Returns the tags by their short names. Their commits may not be in the mirror.
    pub(super) async fn list_tags(self) -> Result<Arc<Refs>> {
        let (asked_at, listing) = (Instant::now(), self.list_remote("--tags").await?);
        // An annotated tag's own line comes before that of its commit.
        let parse = |line: &str| {
            let (id, name) = line.split_once("\trefs/tags/")?;
            Some((name.trim_end_matches("^{}").to_owned(), ObjectId::from_hex(id.as_bytes()).ok()?))
        };
        let (mut by_name, mut annotated) = (BTreeMap::new(), BTreeMap::new());
        for (name, id) in String::from_utf8_lossy(&listing).lines().filter_map(parse) {
            annotated.extend(by_name.insert(name.clone(), id).map(|tag| (name, tag)));
        }
        Ok(Arc::new(Refs { by_name, annotated, asked_at }))
    }

    async fn list_remote(&self, which: &str) -> Result<Vec<u8>> {
        let _writer = self.mirror.writer.lock().await;
        let git = Git::new(self).await?;
        let _permit = self.job.shared.fetches.acquire().await;
        // A fetch mends a damaged mirror. To empty it here would take its objects from those who know its branches.
        if !self.mirror.is_whole() {
            self.mirror.prepare().map_err(|error| SourceError::storage(&self.mirror.directory, error))?;
        }
        git.run_with_remote(&["ls-remote", which, "origin"], Vec::new()).await
    }

    /// For a commit that only a tag leads to, and that cannot be asked for by its id.
    pub(super) async fn fetch_tags(self) -> Result<()> {
        let _writer = self.mirror.writer.lock().await;
        self.fetch(&Git::new(&self).await?, &["+refs/tags/*:refs/tags/*"]).await
    }

    /// Fetches one commit or ref.
    pub(super) async fn fetch_single(self, wanted: String) -> Result<ObjectId> {
        let _writer = self.mirror.writer.lock().await;
        self.fetch(&Git::new(&self).await?, &[&wanted]).await?;
        let path = self.mirror.directory.join("FETCH_HEAD");
        let listing = fs::read(&path).map_err(|error| SourceError::storage(&path, error))?;
        let id = listing.split(u8::is_ascii_whitespace).next().unwrap_or_default();
        ObjectId::from_hex(id).map_err(|error| SourceError::storage(&path, error))
    }

    async fn fetch(&self, git: &Git<'_>, refspecs: &[&str]) -> Result<()> {
        let (mirror, shared) = (&self.mirror, &self.job.shared);
        let _permit = shared.fetches.acquire().await;
        mirror.prepare().map_err(|error| SourceError::storage(&mirror.directory, error))?;
        let depth = match self.remote.credentials.expose("depth") {
            "" | "0" => mirror.directory.join("shallow").exists().then(|| "--unshallow".to_owned()),
            depth => Some(format!("--depth={depth}")),
        };
        let options = ["fetch", "--quiet", "--prune", "--no-tags", "--no-recurse-submodules"];
        // Otherwise `git` starts another process after each fetch, only to find that there is nothing to do.
        let maintenance = (mirror.pack_count() < MOST_PACKS).then_some("--no-auto-maintenance");
        let arguments: Vec<&str> =
            options.into_iter().chain(maintenance).chain(depth.as_deref()).chain(["origin"]).collect();

        let began = Instant::now();
        let span = tracing::info_span!(target: "traces", "fetch", repository = mirror.url, "error.type" = tracing::field::Empty);
        let outcome = git.run_with_remote(&[&arguments, refspecs].concat(), Vec::new()).instrument(span.clone()).await;
        span.record("error.type", outcome.is_err().then_some("fetch"));
        drop(span);
        shared.metrics.fetched(&mirror.url, began, outcome.is_ok());
        *mirror.objects.lock() = None;
        outcome?;
        let measure = (shared.clone(), mirror.clone());
        let _ = tokio::task::spawn_blocking(move || space::after_fetch(&measure.0, &measure.1)).await;
        let state = mirror.directory.join(STATE_FILE);
        fs::write(&state, "idle").map_err(|error| SourceError::storage(&state, error))
    }
}

/// Fails if the object of any ref is missing, which is how a damaged mirror shows.
async fn list_refs(git: &Git<'_>) -> Result<BTreeMap<String, ObjectId>> {
    let listing = git
        .run(&["for-each-ref", "--format=%(objectname) %(objecttype) %(refname)", "refs/heads", "refs/remote"])
        .await?;
    let parse = |line: &str| {
        let (id, rest) = line.split_once(' ')?;
        let (_, name) = rest.split_once(' ').filter(|(kind, _)| matches!(*kind, "commit" | "tag"))?;
        Some((name.trim_start_matches("refs/remote/").to_owned(), ObjectId::from_hex(id.as_bytes()).ok()?))
    };
    Ok(String::from_utf8_lossy(&listing).lines().filter_map(parse).collect())
}
