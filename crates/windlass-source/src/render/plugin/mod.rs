//! Has a config management plugin render a source. What it reads is not known, so all that it is sent is its input.

mod archive;
mod discover;
mod environment;

use jiff::Timestamp;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use windlass_api::SourceType;
use windlass_core::decrypted::Decrypted;
use windlass_core::manifest;
use windlass_plugin::{Announcement, Call, CallError, Plugin};

use self::archive::Archive;
pub(super) use self::discover::discover;
use super::driver::Renderer;
use super::{Output, Subject};
use crate::digest::Key;
use crate::error::{Result, SourceError};
use crate::git::{self, Lent};
use crate::job::Job;
use crate::limits;
use crate::tree::path;

pub(super) struct Chosen {
    pub plugin: Plugin,
    /// Otherwise the source names it, and it has yet to agree.
    pub is_discovered: bool,
}

pub(super) struct PluginRenderer {
    chosen: Chosen,
    archive: Archive,
    variables: Vec<(String, String)>,
}

impl Renderer for PluginRenderer {
    const TYPE: SourceType = SourceType::Plugin;
    type Choice = Chosen;

    async fn inputs(subject: &Subject<'_>, chosen: Chosen, key: &mut Key) -> Result<Self> {
        let archive = Archive::new(subject, archive::root(subject)).await?;
        // They name the Application, its project and the commit.
        let variables = environment::of_plugin(subject);
        key.add(archive.key.clone().with(&chosen.plugin.name).with(&subject.directory).finish());
        variables.iter().for_each(|(name, value)| key.add(format!("{name}={value}")));
        Ok(Self { chosen, archive, variables })
    }

    async fn run(&self, subject: &Subject<'_>) -> Result<Output> {
        let Chosen { plugin, is_discovered } = &self.chosen;
        let capabilities = plugin.capabilities().await.map_err(|error| failure(plugin, error))?;
        if capabilities.has_discovery && !is_discovered {
            let whole = Archive::new(subject, String::new()).await?;
            let (call, _turn) = prepare(subject, plugin, "discover", &whole, self.variables.clone()).await?;
            if !plugin.claims(&call).await.map_err(|error| failure(plugin, error))? {
                let reason = format!("its discovery does not claim '{}'", path::shown(&subject.directory));
                return Err(SourceError::Plugin { name: plugin.name.clone(), reason });
            }
        }
        let (mut variables, mut lent) = (self.variables.clone(), Lent::default());
        if let Some(remote) = subject.tree.remote.as_ref().filter(|_| capabilities.wants_git_credentials) {
            lent = git::lend_credentials(subject.job, remote).await?;
            variables.extend(lent.environment());
        }
        let (call, _turn) = prepare(subject, plugin, "generate", &self.archive, variables).await?;
        let texts = plugin.generate(&call).await.map_err(|error| match error {
            CallError::Failed(said) => {
                failure(plugin, CallError::Failed(Decrypted::of(lent.secrets()).masker().text(&said)))
            }
            other => failure(plugin, other),
        })?;
        let mut output = Output { expires_at: Some(expiry(subject.job)), ..Output::default() };
        for text in texts {
            output.manifests.extend(manifest::read_rendered(path::shown(&subject.directory), text.as_bytes())?);
        }
        Ok(output)
    }
}

pub(super) async fn parameters(subject: &Subject<'_>, plugin: &Plugin) -> Result<Vec<Announcement>> {
    let archive = Archive::new(subject, String::new()).await?;
    let (call, _turn) = prepare(subject, plugin, "announce", &archive, environment::of_plugin(subject)).await?;
    plugin.parameters(&call).await.map_err(|error| failure(plugin, error))
}

fn failure(plugin: &Plugin, error: CallError) -> SourceError {
    let name = plugin.name.clone();
    match error {
        CallError::Unreachable(reason) => SourceError::PluginUnreachable { name, reason },
        other => SourceError::Plugin { name, reason: other.to_string() },
    }
}

fn expiry(job: &Job) -> Timestamp {
    let lifetime = job.parameters.plugin_lifetime.map_or(limits::PLUGIN_LIFETIME, |lifetime| lifetime.unsigned_abs());
    Timestamp::now().checked_add(lifetime).unwrap_or(Timestamp::MAX)
}

/// Waits for a turn first, since each call holds its archive in memory.
async fn prepare(
    subject: &Subject<'_>,
    plugin: &Plugin,
    purpose: &str,
    archive: &Archive,
    variables: Vec<(String, String)>,
) -> Result<(Call, OwnedSemaphorePermit)> {
    let (job, lane) = (subject.job, Key::new(purpose).with(&plugin.name).finish());
    let turns = job.shared.plugin_calls.get_or(lane, || Semaphore::new(limits::CONCURRENT_PLUGIN_CALLS));
    let turn = turns.acquire_owned().await.map_err(|_| SourceError::Interrupted)?;
    let time = job
        .parameters
        .plugin_timeout
        .filter(|time| time.is_positive())
        .map_or(limits::PLUGIN_TIME, |time| time.unsigned_abs());
    Ok((Call { archive: archive.bytes(subject).await?, directory: archive.directory(subject), variables, time }, turn))
}
