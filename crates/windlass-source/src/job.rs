//! The state that all requests share, and the context of one request.

use std::fs;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use tempfile::TempDir;
use tokio::sync::Semaphore;
use windlass_api::{AppProject, ProjectSpec};
use windlass_core::project::permits_repository;
use windlass_core::settings::parameters::SourceParameters;
use windlass_plugin::Sockets;
use windlass_sandbox::Sandbox;
use windlass_sandbox::tool::Limits;

use crate::address::Address;
use crate::cache::{Disk, Redis, Seal};
use crate::credentials::{Credentials, Remote};
use crate::digest::sha256_hex;
use crate::error::{Result, SourceError};
use crate::fresh::Table;
use crate::local::Local;
use crate::metrics::Metrics;
use crate::remote::ResolvedRefs;
use crate::settings::Settings;
use crate::{Config, Freshness, Storage, Uploader, cloud, git, http, limits, published, render};

const MEMORY: &str = "/dev/shm";

pub(crate) struct Shared {
    pub data_dir: PathBuf,
    pub allowed_local_roots: Vec<PathBuf>,
    pub sandbox: Sandbox,
    pub disk: Disk,
    pub redis: Option<Redis>,
    pub metrics: Metrics,
    pub cloud: cloud::State,
    pub git: git::State,
    pub http: http::State,
    pub published: published::State,
    pub flights: render::Flights,
    pub renders_in_use: render::InUse,
    pub fetches: Semaphore,
    pub archives: Semaphore,
    pub render_limits: Limits,
    pub plugins: Sockets,
    /// For each plugin and kind of call, so that a slow one holds up no other.
    pub plugin_calls: Table<Semaphore>,
}

impl Shared {
    pub fn open(config: Config, storage: Storage) -> Result<Self> {
        let unusable = |error| SourceError::storage(&config.data_dir, error);
        private_directory(&config.data_dir).map_err(unusable)?;
        let data_dir = config.data_dir.canonicalize().map_err(unusable)?;
        // Only a process that was killed leaves anything here.
        let _ = fs::remove_dir_all(data_dir.join("scratch"));
        let prefix = prefix_in_memory(&data_dir);
        for entry in fs::read_dir(MEMORY).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(&prefix) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        Ok(Self {
            disk: Disk::open(data_dir.join("cache"), config.cache_limit_bytes).map_err(unusable)?,
            redis: storage.redis,
            data_dir,
            allowed_local_roots: config.allowed_local_roots,
            sandbox: config.sandbox,
            metrics: Metrics::default(),
            render_limits: Limits { time: storage.render_timeout.unwrap_or(limits::RENDERER.time), ..limits::RENDERER },
            git: git::State::new(storage.repositories_limit_bytes),
            cloud: cloud::State::default(),
            http: http::State::default(),
            published: published::State::default(),
            flights: render::Flights::default(),
            renders_in_use: render::InUse::default(),
            fetches: Semaphore::new(limits::CONCURRENT_FETCHES),
            archives: Semaphore::new(limits::CONCURRENT_ARCHIVES),
            plugins: Sockets(config.plugin_sockets),
            plugin_calls: Table::default(),
        })
    }

    /// A new, empty directory that is removed when it is dropped.
    pub fn scratch(&self) -> Result<TempDir> {
        let parent = self.data_dir.join("scratch");
        let made = private_directory(&parent).and_then(|()| tempfile::Builder::new().prefix("").tempdir_in(&parent));
        made.map_err(|error| SourceError::storage(&parent, error))
    }

    /// The same, for what must never be on disk.
    pub fn scratch_in_memory(&self) -> Result<TempDir> {
        let (prefix, only_owner) = (prefix_in_memory(&self.data_dir), fs::Permissions::from_mode(0o700));
        let made = tempfile::Builder::new().prefix(&prefix).permissions(only_owner).tempdir_in(MEMORY);
        made.map_err(|error| SourceError::storage(Path::new(MEMORY), format!("{error}; keys and plaintext need it")))
    }
}

/// Only one process uses a data directory, so its path tells that process's directories from those of others.
fn prefix_in_memory(data_dir: &Path) -> String {
    format!("windlass-{:.16}-", sha256_hex(data_dir.as_os_str().as_encoded_bytes()))
}

pub(crate) fn private_directory(path: &Path) -> std::io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// One request, with the settings as they were when it arrived.
#[derive(Clone)]
pub(crate) struct Job {
    pub shared: Arc<Shared>,
    pub settings: Arc<Settings>,
    pub parameters: SourceParameters,
    pub seal: Arc<Seal>,
    pub project_name: String,
    /// Bounds the repositories that a source may draw in. An ApplicationSet's generators have none.
    pub project: Option<Arc<AppProject>>,
    pub freshness: Freshness,
    pub asked: Instant,
    /// Use nothing from the cache.
    pub hard: bool,
    /// Who sent the files, where they come from a client and not from a repository.
    pub uploader: Option<Uploader>,
    /// Kept only for a caller in another process.
    pub resolved_refs: Option<Arc<ResolvedRefs>>,
}

impl Job {
    pub fn new(
        local: &Local,
        project_name: &str,
        parameters: SourceParameters,
        freshness: Freshness,
        resolved_refs: Option<Arc<ResolvedRefs>>,
    ) -> Self {
        let settings = local.settings.lock().clone();
        let project_name = project_name.to_owned();
        Self {
            shared: local.shared.clone(),
            seal: local.seal.clone(),
            settings,
            parameters,
            project_name,
            project: None,
            freshness,
            asked: Instant::now(),
            hard: false,
            uploader: None,
            resolved_refs,
        }
    }

    /// Notes what a name that can move, such as a branch of a repository, has come to.
    pub fn saw(&self, name: &[&str], value: &str) {
        self.resolved_refs.iter().for_each(|resolved_refs| resolved_refs.add(name, value));
    }

    /// Notes whether a repository answered. An upload may lack its credentials, so it says nothing about that.
    pub fn attempted<T>(&self, url: &str, outcome: &Result<T>) {
        if self.uploader.is_none() {
            self.shared.metrics.attempted(url, outcome);
        }
    }

    /// A plugin is a program with credentials of its own, which a reader must not be able to feed.
    pub fn may_use_plugins(&self) -> bool {
        self.uploader != Some(Uploader::Reader)
    }

    /// The earliest start of a reading that may tell this request that something does not exist.
    pub fn since(&self) -> Instant {
        match self.freshness {
            Freshness::Cached => self.asked,
            Freshness::Since(since) => since,
        }
    }

    /// For an address in the Application itself, which the controller has checked against the project.
    pub fn remote(&self, address: Address) -> Arc<Remote> {
        let credentials = self.settings.secrets.find(&address, &self.project_name);
        Arc::new(Remote::new(address, credentials))
    }

    /// A registry's Secret may name the chart's own repository, and not just the path above it.
    pub fn registry(&self, remote: Arc<Remote>, chart: &str) -> Arc<Remote> {
        match Address::parse(&format!("{}/{chart}", remote.address.shown())) {
            Ok(whole) if !remote.credentials.can_log_in() && self.permits(&[remote.address.shown(), whole.shown()]) => {
                let credentials = self.settings.secrets.find(&whole, &self.project_name);
                Arc::new(Remote::new(remote.address.clone(), credentials))
            }
            _ => remote,
        }
    }

    /// For a chart in a registry that the project does not list. It gets the Secret of the nearest path above it that
    /// the project does list, which may be the registry itself.
    pub fn below_listed_registry(&self, address: Address) -> Arc<Remote> {
        let above =
            address.shown().rmatch_indices('/').filter_map(|(end, _)| Address::parse(&address.shown()[..end]).ok());
        let mut listed = above.filter(|above| above.same_origin(&address) && self.permits(&[above.shown()]));
        let credentials = listed.next().map(|above| self.settings.secrets.find(&above, &self.project_name));
        Arc::new(Remote::new(address, credentials.unwrap_or_default()))
    }

    /// For an address that a file names. It gets its own Secret only if the project may use that repository, and
    /// otherwise the credentials of `parent` if it is on the same host.
    pub fn indirect_remote(&self, address: Address, parent: Option<&Remote>) -> Arc<Remote> {
        let mut credentials = Credentials::default();
        if self.permits(&[address.shown()]) {
            credentials = self.settings.secrets.find(&address, &self.project_name);
        }
        if let Some(parent) = parent.filter(|parent| parent.address.same_origin(&address) && !credentials.can_log_in())
        {
            credentials.inherit(&parent.credentials);
        }
        Arc::new(Remote::new(address, credentials))
    }

    /// Whether the project allows a repository under one of these addresses, and denies it under none.
    /// A project may list a registry with or without `oci://`.
    pub fn permits(&self, addresses: &[&str]) -> bool {
        let is_listed =
            |project: &Arc<AppProject>| spellings(addresses).any(|url| permits_repository(&project.spec, url));
        !self.denies(addresses) && self.project.as_ref().is_none_or(is_listed)
    }

    /// Whether a `!` rule of the project names a repository under one of these addresses.
    pub fn denies(&self, addresses: &[&str]) -> bool {
        let rules = self.project.iter().flat_map(|project| &project.spec.source_repos);
        let denials = rules.filter(|rule| rule.starts_with('!')).cloned();
        let all_but_denied =
            ProjectSpec { source_repos: denials.chain(["*".into()]).collect(), ..ProjectSpec::default() };
        spellings(addresses).any(|url| !permits_repository(&all_but_denied, url))
    }
}

fn spellings<'a>(addresses: &'a [&str]) -> impl Iterator<Item = &'a str> {
    addresses.iter().flat_map(|url| [*url, url.trim_start_matches("oci://")])
}
