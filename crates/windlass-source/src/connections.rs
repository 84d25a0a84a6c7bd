//! Checks the repositories that Secrets declare, without rendering anything.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use windlass_core::secret::SettingsSecret;

use crate::address::{Address, Scheme};
use crate::credentials::Remote;
use crate::error::{Result, SourceError};
use crate::job::Job;
use crate::remote::wire::ExposedSecret;
use crate::request::{SourceRequest, Topic};
use crate::{Backend, ConnectionState, Freshness, Sources, git, published};

impl Sources {
    /// Whether the repository answers to this Secret, which need not be stored. One without credentials takes those
    /// of a template.
    pub async fn check_access(&self, secret: &SettingsSecret) -> Result<()> {
        self.ask(CheckAccess(ExposedSecret(secret.clone())), secret.plain("project"), Freshness::Cached).await
    }

    /// How the last contact with a stored repository went. It is contacted now if it never was, or if `is_forced`.
    pub async fn connection_state(&self, secret: &SettingsSecret, is_forced: bool) -> Result<ConnectionState> {
        let url = address(secret)?.shown().to_owned();
        let known = match &self.backend {
            _ if is_forced => None,
            Backend::Local(local) => local.shared.metrics.connection_state(&url),
            Backend::Remote(client) => {
                let states = Box::pin(client.ask_each(&RecallConnection(url))).await;
                states.into_iter().flatten().max_by_key(|state| state.attempted_at)
            }
        };
        if let Some(state) = known {
            return Ok(state);
        }
        self.ask(CheckConnection(ExposedSecret(secret.clone())), secret.plain("project"), Freshness::Cached).await
    }
}

fn address(secret: &SettingsSecret) -> Result<Address> {
    let (url, may_be_registry) = (secret.plain("url"), matches!(secret.plain("type"), "helm" | "oci"));
    if may_be_registry { Address::parse_registry(url) } else { Address::parse(url) }
}

async fn try_secret(job: Job, secret: &SettingsSecret) -> Result<()> {
    let address = address(secret)?;
    let credentials = job.settings.secrets.with_only(secret, &address).find(&address, &job.project_name);
    probe(&Arc::new(job), &Arc::new(Remote::new(address, credentials))).await
}

async fn probe(job: &Arc<Job>, remote: &Arc<Remote>) -> Result<()> {
    let is_published = remote.address.scheme == Scheme::Oci || remote.credentials.expose("type") == "helm";
    if is_published { published::probe(job, remote).await } else { git::probe(job, remote.clone()).await }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct CheckAccess(ExposedSecret);

impl SourceRequest for CheckAccess {
    const NAME: &'static str = "CheckAccess";
    type Answer = ();

    fn topic(&self) -> Topic<'_> {
        Topic::repository(self.0.0.plain("url"))
    }

    async fn answer(&self, job: Job) -> Result<()> {
        try_secret(job, &self.0.0).await
    }
}

/// As [`CheckAccess`], but the outcome becomes the repository's state.
#[derive(Serialize, Deserialize)]
pub(crate) struct CheckConnection(ExposedSecret);

impl SourceRequest for CheckConnection {
    const NAME: &'static str = "CheckConnection";
    type Answer = ConnectionState;

    fn topic(&self) -> Topic<'_> {
        Topic::repository(self.0.0.plain("url"))
    }

    async fn answer(&self, job: Job) -> Result<ConnectionState> {
        let (address, shared) = (address(&self.0.0)?, job.shared.clone());
        shared.metrics.attempted(address.shown(), &try_secret(job, &self.0.0).await);
        shared.metrics.connection_state(address.shown()).ok_or(SourceError::Interrupted)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct RecallConnection(String);

impl SourceRequest for RecallConnection {
    const NAME: &'static str = "RecallConnection";
    type Answer = Option<ConnectionState>;

    fn topic(&self) -> Topic<'_> {
        Topic::repository(&self.0)
    }

    async fn answer(&self, job: Job) -> Result<Self::Answer> {
        Ok(job.shared.metrics.connection_state(&self.0))
    }
}
