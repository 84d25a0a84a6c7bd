//! Which renderer a source gets.

use std::sync::Arc;

use windlass_api::SourceType;

use super::directory::DirectoryRenderer;
use super::helm::HelmRenderer;
use super::kustomize::{self, KustomizeRenderer};
use super::plugin::{self, Chosen, PluginRenderer};
use super::{Output, Subject, driver};
use crate::error::{Result, SourceError};

pub(super) enum Choice {
    Directory,
    Helm,
    Kustomize,
    Plugin(Chosen),
}

impl Choice {
    /// The tool that the source names, or else the plugin that claims it, or else the tool that its files call for.
    /// `last_plugin` is the one that claimed it before. Also returns warnings.
    pub async fn of(subject: &Subject<'_>, last_plugin: Option<&str>) -> Result<(Self, Vec<String>)> {
        let (job, source) = (subject.job, &subject.source);
        let built_in = |tool: SourceType| match tool {
            _ if !job.settings.enables(&tool.as_str().to_lowercase()) => None,
            SourceType::Helm => Some(Self::Helm),
            SourceType::Kustomize => Some(Self::Kustomize),
            _ => None,
        };
        let named = named_tool(subject)?;
        if let Some(tool) = named.filter(|tool| *tool != SourceType::Plugin) {
            return Ok((built_in(tool).unwrap_or(Self::Directory), Vec::new()));
        }
        if !job.may_use_plugins() && (named.is_some() || last_plugin.is_some()) {
            return Err(SourceError::PluginWithheld);
        }
        if let Some(name) = source.plugin.as_ref().map(|plugin| &plugin.name).filter(|name| !name.is_empty()) {
            let invalid = || SourceError::Spec { field: "plugin.name", reason: "may not hold a slash".into() };
            let plugin = job.shared.plugins.named(name).ok_or_else(invalid)?;
            return Ok((Self::Plugin(Chosen { plugin, is_discovered: false }), Vec::new()));
        }
        let discovery = plugin::discover(subject, last_plugin).await?;
        match discovery.plugin {
            Some(plugin) => return Ok((Self::Plugin(Chosen { plugin, is_discovered: true }), discovery.warnings)),
            None if named.is_some() => return Err(SourceError::NoPlugin),
            None => {}
        }
        let markers = kustomize::FILE_NAMES.map(|name| (name, SourceType::Kustomize));
        for (name, tool) in markers.into_iter().chain([("Chart.yaml", SourceType::Helm)]) {
            if let Some(choice) = built_in(tool)
                && subject.entries.get(name).await?.is_some()
            {
                return Ok((choice, discovery.warnings));
            }
        }
        Ok((Self::Directory, discovery.warnings))
    }

    pub fn source_type(&self) -> SourceType {
        match self {
            Self::Directory => SourceType::Directory,
            Self::Helm => SourceType::Helm,
            Self::Kustomize => SourceType::Kustomize,
            Self::Plugin(_) => SourceType::Plugin,
        }
    }

    pub async fn render(self, subject: &Subject<'_>) -> Result<Arc<Output>> {
        match self {
            Self::Directory => Box::pin(driver::render::<DirectoryRenderer>(subject, ())).await,
            Self::Helm => Box::pin(driver::render::<HelmRenderer>(subject, ())).await,
            Self::Kustomize => Box::pin(driver::render::<KustomizeRenderer>(subject, None)).await,
            Self::Plugin(chosen) => Box::pin(driver::render::<PluginRenderer>(subject, chosen)).await,
        }
    }
}

fn named_tool(Subject { source, .. }: &Subject<'_>) -> Result<Option<SourceType>> {
    // Argo CD drops these sections when they are empty. An empty `plugin` asks for a plugin all the same.
    fn is_set<T: Default + PartialEq>(section: Option<&T>) -> bool {
        section.is_some_and(|section| *section != T::default())
    }
    let named = [
        (SourceType::Kustomize, is_set(source.kustomize.as_ref())),
        (SourceType::Helm, is_set(source.helm.as_ref())),
        (SourceType::Directory, is_set(source.directory.as_ref())),
        (SourceType::Plugin, source.plugin.is_some()),
    ];
    let mut named = named.into_iter().filter(|(_, is_named)| *is_named).map(|(tool, _)| tool);
    match (named.next(), named.next()) {
        (Some(first), Some(second)) => Err(SourceError::Spec {
            field: "source",
            reason: format!("has settings for both {first} and {second}: keep one"),
        }),
        (only, _) => Ok(only),
    }
}
