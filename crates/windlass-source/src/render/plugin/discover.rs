//! Asks the plugins which of them claims a source that names none.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use windlass_plugin::{CallError, Plugin};

use super::archive::Archive;
use super::{environment, expiry, prepare};
use crate::cache;
use crate::error::{Result, SourceError};
use crate::render::Subject;

/// What the plugins said, up to the first that claimed the source.
#[derive(Default, Serialize, Deserialize)]
struct Answers {
    claimed: Option<String>,
    declined: Vec<String>,
    /// Those that were not reached or took too long. A command that fails is in neither list: many mean "no" by that.
    silent: Vec<String>,
    expires_at: Timestamp,
}

#[derive(Default)]
pub(in crate::render) struct Discovery {
    pub plugin: Option<Plugin>,
    pub warnings: Vec<String>,
}

impl Answers {
    /// Whether they are enough to take the source from the plugin that had it. Its name may not be known.
    fn settle(&self, last: &str) -> bool {
        let is_last = |name: &String| name == last;
        match &self.claimed {
            Some(_) => !self.silent.iter().any(|name| last.is_empty() || is_last(name)),
            None => self.declined.iter().any(is_last),
        }
    }
}

/// `last` is the plugin that claimed the source when it was last rendered.
pub(in crate::render) async fn discover(subject: &Subject<'_>, last: Option<&str>) -> Result<Discovery> {
    let plugins = if subject.job.may_use_plugins() { subject.job.shared.plugins.list() } else { Vec::new() };
    let answers =
        if plugins.is_empty() { Answers::default() } else { Box::pin(answers(subject, &plugins, last)).await? };
    if let Some(last) = last.filter(|last| !answers.settle(last)) {
        return Err(SourceError::PluginGone { name: last.to_owned() });
    }
    let warning = |name| format!("the plugin '{name}' did not answer, so it may claim this source once it does");
    Ok(Discovery {
        plugin: plugins.into_iter().find(|plugin| answers.claimed.as_ref() == Some(&plugin.name)),
        warnings: answers.silent.iter().map(warning).collect(),
    })
}

async fn answers(subject: &Subject<'_>, plugins: &[Plugin], last: Option<&str>) -> Result<Answers> {
    let (job, archive) = (subject.job, Archive::new(subject, String::new()).await?);
    let variables =
        if subject.source.plugin.is_some() { environment::of_plugin(subject) } else { environment::of_build(subject) };
    let mut key = archive.key.clone().with("discovery").with(&subject.directory);
    plugins.iter().for_each(|plugin| key.add(&plugin.name));
    variables.iter().for_each(|(name, value)| key.add(format!("{name}={value}")));
    let key = key.finish();
    let cached = if job.hard { None } else { cache::get_shared(job, &key).await };
    let cached = cached.and_then(|bytes| serde_json::from_slice::<Answers>(&bytes).ok());
    if let Some(cached) =
        cached.filter(|cached| Timestamp::now() < cached.expires_at && last.is_none_or(|last| cached.settle(last)))
    {
        return Ok(cached);
    }

    let mut answers = Answers { expires_at: expiry(job), ..Answers::default() };
    for plugin in plugins {
        let answer = match plugin.capabilities().await {
            Ok(capabilities) if capabilities.has_discovery => {
                let (call, _turn) = prepare(subject, plugin, "discover", &archive, variables.clone()).await?;
                plugin.claims(&call).await
            }
            other => other.map(|_| false),
        };
        match answer {
            Ok(true) => {
                answers.claimed = Some(plugin.name.clone());
                break;
            }
            Ok(false) => answers.declined.push(plugin.name.clone()),
            Err(CallError::Failed(_)) => {}
            Err(_) => answers.silent.push(plugin.name.clone()),
        }
    }
    if answers.silent.is_empty() {
        cache::put_shared(job, &key, serde_json::to_vec(&answers).unwrap_or_default());
    }
    Ok(answers)
}
