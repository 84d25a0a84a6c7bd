//! The generators, transformers and validators that a kustomization lists. Kustomize is given only its built-in ones.

use std::sync::Arc;

use serde_json::{Value, json};
use windlass_core::object::text;
use windlass_core::yaml;

use super::document::{self, Fields};
use super::gather::{Gathering, Meaning, Place, Root, is_inline, made_up_name};
use super::{KustomizeRenderer, edit, ksops};
use crate::address::without_login;
use crate::error::{Result, SourceError};
use crate::limits;
use crate::render::stage::Stage;
use crate::render::{Output, Subject, driver};
use crate::tree::{Entry, File, path};

const PLUGIN_FILES: [(&[&str], Meaning); 7] = [
    (&["path"], Meaning::File),
    (&["paths"], Meaning::FileOrText),
    (&["targetFilePath"], Meaning::File),
    (&["replacements", "path"], Meaning::File),
    (&["files"], Meaning::KeyedFile),
    (&["envs"], Meaning::File),
    (&["env"], Meaning::File),
];

/// Stages a kustomization that builds `directory` and keeps the objects that are marked as local configuration, as those
/// of plugins often are. Returns its own directory.
pub(super) fn add_wrapper(stage: &mut Stage, directory: &str) -> String {
    const WRAPPER: &str = "plugins";
    let kustomization = json!({
        "resources": [path::relative(WRAPPER, directory)],
        "commonAnnotations": {"config.kubernetes.io/local-config": "false"},
    });
    stage.replace(format!("{WRAPPER}/kustomization.yaml"), File::from_text(kustomization.to_string()));
    WRAPPER.into()
}

/// The type is written out, because a render that starts a render can't have it inferred.
fn build<'a>(subject: &'a Subject<'a>, root: Root) -> futures::future::BoxFuture<'a, Result<Arc<Output>>> {
    Box::pin(driver::render::<KustomizeRenderer>(subject, Some(root)))
}

impl Gathering<'_> {
    pub async fn add_plugins(&mut self, place: &Place, file: &str, kustomization: &mut Fields) -> Result<()> {
        let first_new = self.generators.len();
        for field in ["generators", "transformers", "validators"] {
            for reference in document::strings_at(kustomization, &[field]) {
                let name = if is_inline(reference) { file.to_owned() } else { without_login(reference) };
                let configurations = self.configurations(place, &name, reference).await?;
                let staged = made_up_name(reference.as_bytes(), "plugin.yaml");
                let vetted = self.vet(place, &name, configurations).await?;
                self.stage.replace(path::join(&place.staged_directory(), &staged), vetted);
                *reference = format!("./{staged}");
            }
        }
        for generator in &self.generators[first_new..] {
            for (field, written) in generator.outputs() {
                edit::list(kustomization, field)?.push(written.into());
            }
        }
        Ok(())
    }

    /// A directory is built first, since its patches decide what its plugins read.
    async fn configurations(&self, place: &Place, name: &str, reference: &str) -> Result<Vec<Value>> {
        let bytes = if is_inline(reference) {
            reference.to_owned().into()
        } else {
            match self.find(place, reference).await? {
                (_, Entry::File(file)) => file.read().await?,
                _ if self.depth >= limits::NESTING => {
                    return Err(SourceError::too_many(format!("'{name}'"), limits::NESTING, "levels of plugins"));
                }
                (place, _) => {
                    let output =
                        build(self.subject, Root { place, count: self.count.clone(), depth: self.depth + 1 }).await?;
                    if output.took_keys {
                        return Err(SourceError::Unsupported(format!(
                            "an encrypted generator or transformer in '{name}'"
                        )));
                    }
                    return Ok(output.manifests.iter().map(|manifest| manifest.object()).collect());
                }
            }
        };
        let documents = yaml::parse_documents(&bytes).map_err(|error| SourceError::file(name, error))?;
        Ok(documents.into_iter().map(|document| document.value).collect())
    }

    /// Stages what the plugins read, and returns their configurations rewritten. Their paths start from `user`.
    async fn vet(&mut self, user: &Place, name: &str, configurations: Vec<Value>) -> Result<File> {
        let mut vetted = Vec::new();
        for configuration in configurations {
            let [api_version, kind] = ["apiVersion", "kind"].map(|key| text(&configuration[key]).to_owned());
            let is_function = configuration["metadata"]["annotations"].to_string().contains("/function\"");
            let mut fields = match configuration {
                _ if ksops::is_generator(&api_version, &kind) => {
                    let generator = ksops::Generator::new(&mut self.stage, user, name, &configuration).await?;
                    self.generators.push(generator);
                    continue;
                }
                Value::Object(fields) if api_version == "builtin" && !is_function && !fields.contains_key("items") => {
                    fields
                }
                _ => {
                    let reason = format!(
                        "the Kustomize plugin '{api_version} {kind}' would run a program, which a render may not; run Kustomize in a config management plugin whose generate command is `kustomize build --enable-alpha-plugins --enable-exec`, and name that in source.plugin (see docs/guides/plugins.md)"
                    );
                    return Err(SourceError::file(name, reason));
                }
            };
            self.add_files(user, &mut fields, &PLUGIN_FILES).await?;
            if kind == "HelmChartInflationGenerator" {
                fields = self.add_configured_chart(user, name, fields).await?;
            }
            vetted.push(fields);
        }
        Ok(document::to_file(vetted))
    }
}
