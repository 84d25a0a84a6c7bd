//! Which config management plugins run, and who waits for one.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use crate::error::{Result, SourceError};
use crate::job::Job;
use crate::request::{SourceRequest, Topic};
use crate::{Freshness, RenderRequest, Sources};

const CHECK_INTERVAL: Duration = Duration::from_secs(2);
/// Names come from Applications, so anyone can make up more. The rest wait for their next poll.
const MOST_AWAITED: usize = 1000;

/// By a plugin's name, or by none where any may be meant: the repositories whose renders have failed for want of it.
#[derive(Default)]
pub(crate) struct Awaited {
    repositories: Mutex<BTreeMap<String, BTreeSet<String>>>,
    added: Notify,
    /// The plugins that answered at the last look.
    running: Mutex<Vec<String>>,
}

impl Awaited {
    pub fn note(&self, request: &RenderRequest, error: &SourceError) {
        let name = match error.cause() {
            SourceError::PluginUnreachable { name, .. } | SourceError::PluginGone { name } => name,
            SourceError::NoPlugin => "",
            _ => return,
        };
        let mut awaited = self.repositories.lock();
        if awaited.len() < MOST_AWAITED {
            awaited
                .entry(name.into())
                .or_default()
                .extend(request.sources.iter().map(|source| source.repo_url.clone()));
            self.added.notify_one();
        }
    }
}

impl Sources {
    /// The names of the plugins that answer.
    pub async fn plugins(&self) -> Result<Vec<String>> {
        self.ask(ListPlugins, "", Freshness::Cached).await
    }

    pub(crate) async fn await_plugins(&self) -> Vec<String> {
        let Awaited { repositories, added, .. } = &*self.awaited_plugins;
        loop {
            if repositories.lock().is_empty() {
                added.notified().await;
            }
            tokio::time::sleep(CHECK_INTERVAL).await;
            let running = self.plugins().await.unwrap_or_default();
            // A plugin may also have come back under another version.
            let has_new = std::mem::replace(&mut *self.awaited_plugins.running.lock(), running.clone()) != running;
            let mut awaited = repositories.lock();
            let due = awaited.extract_if(.., |name, _| has_new || running.contains(name));
            let due: Vec<String> = due.flat_map(|(_, repositories)| repositories).collect();
            if !due.is_empty() {
                return due;
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ListPlugins;

impl SourceRequest for ListPlugins {
    const NAME: &'static str = "ListPlugins";
    type Answer = Vec<String>;

    fn topic(&self) -> Topic<'_> {
        Topic::default()
    }

    async fn answer(&self, job: Job) -> Result<Vec<String>> {
        let check =
            |plugin: windlass_plugin::Plugin| async move { plugin.capabilities().await.ok().map(|_| plugin.name) };
        let checked = futures::future::join_all(job.shared.plugins.list().into_iter().map(check)).await;
        Ok(checked.into_iter().flatten().collect())
    }
}
