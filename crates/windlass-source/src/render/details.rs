//! What can be set in a source: a chart's values, a kustomization's images or a plugin's parameters.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use windlass_api::{HelmFileParameter, HelmSource};
use windlass_core::sops::{EncryptedFile, Format};
use windlass_core::yaml;
use windlass_plugin::Announcement;

use super::choose::Choice;
use super::{Subject, helm, plugin, references, resolve};
use crate::error::{Result, SourceError};
use crate::job::Job;
use crate::request::{SourceRequest, Topic};
use crate::tree::{Entry, path};
use crate::{RenderRequest, Sources};

/// About the first of its sources. The others are there for their `ref`.
#[derive(Serialize, Deserialize)]
pub struct DetailsRequest(pub RenderRequest);

#[derive(Serialize, Deserialize)]
pub enum Details {
    Directory,
    Helm {
        /// The files of the chart that look like value files.
        value_files: Vec<String>,
        /// The text of `values.yaml`.
        values: String,
        /// Each value that the chart and the source's value files set, by its path.
        parameters: BTreeMap<String, String>,
        file_parameters: Vec<HelmFileParameter>,
    },
    Kustomize {
        images: BTreeSet<String>,
    },
    Plugin {
        parameters: Vec<Announcement>,
    },
}

impl Sources {
    pub async fn details(&self, request: DetailsRequest) -> Result<Details> {
        let (project, freshness) = (request.0.project.clone(), request.0.freshness);
        self.ask(request, &project.metadata.name, freshness).await
    }
}

impl SourceRequest for DetailsRequest {
    const NAME: &'static str = "Details";
    type Answer = Details;

    fn topic(&self) -> Topic<'_> {
        self.0.sources.first().map(Topic::source).unwrap_or_default()
    }

    async fn answer(&self, job: Job) -> Result<Details> {
        let request = &self.0;
        let job = Arc::new(Job { project: Some(request.project.clone()), ..job });
        let (trees, _permit) = resolve(&job, request, &[]).await?;
        let references = references(&request.sources, &trees)?;
        let Some((source, tree)) = request.sources.first().zip(trees.first()) else { return Ok(Details::Directory) };
        let subject = Subject::new(&job, request, source, tree, &references).await?;
        Ok(match Choice::of(&subject, None).await?.0 {
            Choice::Directory => Details::Directory,
            Choice::Helm => of_chart(&subject).await?,
            Choice::Plugin(chosen) => {
                Details::Plugin { parameters: plugin::parameters(&subject, &chosen.plugin).await? }
            }
            choice @ Choice::Kustomize => {
                let mut images = BTreeSet::new();
                for manifest in &choice.render(&subject).await?.manifests {
                    let mut object = manifest.object();
                    manifest.decrypted.masker().objects(None, [&mut object]);
                    collect_images(&object, &mut images);
                }
                Details::Kustomize { images }
            }
        })
    }
}

/// Nothing is decrypted for this, so an encrypted file sets nothing.
async fn of_chart(subject: &Subject<'_>) -> Result<Details> {
    let options = subject.source.helm.as_deref().cloned().unwrap_or_default();
    let own = subject.tree.optional_file(&path::join(&subject.directory, "values.yaml")).await?;
    let values = match &own {
        Some(file) => String::from_utf8_lossy(&file.read().await?).into_owned(),
        None => String::new(),
    };
    // A file that is missing is what someone who asks this may be about to fix.
    let listed =
        helm::values::value_files(subject, &HelmSource { ignore_missing_value_files: true, ..options.clone() }).await?;
    let mut parameters = BTreeMap::new();
    for (name, file) in own.map(|file| ("values.yaml".to_owned(), file)).into_iter().chain(listed) {
        let bytes = file.read().await?;
        if EncryptedFile::read(&bytes, Format::Yaml).is_none() {
            let unreadable = |error| SourceError::file(crate::address::without_login(&name), error);
            let documents = yaml::parse_documents(&bytes).map_err(unreadable)?;
            documents.iter().for_each(|document| flatten(String::new(), &document.value, &mut parameters));
        }
    }
    let (mut value_files, mut walk) = (Vec::new(), subject.tree.walk(&subject.directory).await?);
    while let Some(found) = walk.next() {
        if let Entry::Directory(directory) = &found.entry {
            walk.enter(&found, directory).await?;
        } else if path::name(&found.path).contains("values") && Format::of(&found.path) == Format::Yaml {
            value_files.push(found.path);
        }
    }
    Ok(Details::Helm { value_files, values, parameters, file_parameters: options.file_parameters })
}

/// Under the names that `--set` takes.
fn flatten(name: String, value: &Value, parameters: &mut BTreeMap<String, String>) {
    match value {
        Value::Object(fields) => {
            let dot = if name.is_empty() { "" } else { "." };
            // To Helm, a bare dot in a key such as `prometheus.io/scrape` would begin another map.
            let escaped = |key: &str| {
                ['\\', '.', ',', '=', '['].iter().fold(key.to_owned(), |key, c| key.replace(*c, &format!("\\{c}")))
            };
            fields.iter().for_each(|(key, field)| flatten(format!("{name}{dot}{}", escaped(key)), field, parameters));
        }
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| flatten(format!("{name}[{index}]"), item, parameters));
        }
        _ => drop(parameters.insert(name, value.as_str().map_or_else(|| value.to_string(), str::to_owned))),
    }
}

fn collect_images(value: &Value, images: &mut BTreeSet<String>) {
    match value {
        Value::Object(fields) => {
            let containers = ["containers", "initContainers"].iter().filter_map(|field| fields.get(*field)?.as_array());
            images.extend(containers.flatten().filter_map(|container| container["image"].as_str()).map(str::to_owned));
            fields.values().for_each(|field| collect_images(field, images));
        }
        Value::Array(items) => items.iter().for_each(|item| collect_images(item, images)),
        _ => {}
    }
}
