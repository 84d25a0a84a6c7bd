//! Follows a kustomization to everything that it reads.

use std::collections::BTreeSet;

use serde_json::Value;
use windlass_api::KustomizeSource;
use windlass_core::yaml;

use super::document::{self, Fields};
use super::remote::{self, RemoteBase};
use super::{FILE_NAMES, edit};
use crate::address::{Address, without_login};
use crate::digest::sha256_hex;
use crate::error::{Result, SourceError};
use crate::render::stage::{self, Stage};
use crate::render::{Subject, read_yaml};
use crate::tree::{Entry, File, Tree, path};
use crate::{git, limits, published};

/// The fields that leave a plugin's configuration as it is written, as far as its paths go.
const HARMLESS_FIELDS: [&str; 12] = [
    "apiVersion",
    "kind",
    "metadata",
    "resources",
    "bases",
    "namePrefix",
    "nameSuffix",
    "namespace",
    "labels",
    "commonLabels",
    "commonAnnotations",
    "buildMetadata",
];
const OTHER_FIELDS: [&str; 21] = [
    "components",
    "configMapGenerator",
    "configurations",
    "crds",
    "generatorOptions",
    "generators",
    "helmCharts",
    "helmGlobals",
    "imageTags",
    "images",
    "openapi",
    "patches",
    "patchesJson6902",
    "patchesStrategicMerge",
    "replacements",
    "replicas",
    "secretGenerator",
    "sortOptions",
    "transformers",
    "validators",
    "vars",
];

/// What a string in a kustomization, or in the configuration of a built-in plugin, stands for.
#[derive(Clone, Copy)]
enum Meaning {
    File,
    /// `PATH` or `KEY=PATH`.
    KeyedFile,
    FileOrText,
}

const KUSTOMIZATION_FILES: [(&[&str], Meaning); 14] = [
    (&["crds"], Meaning::File),
    (&["configurations"], Meaning::File),
    (&["openapi", "path"], Meaning::File),
    (&["patches"], Meaning::FileOrText),
    (&["patches", "path"], Meaning::File),
    (&["patchesJson6902", "path"], Meaning::File),
    (&["patchesStrategicMerge"], Meaning::FileOrText),
    (&["replacements", "path"], Meaning::File),
    (&["configMapGenerator", "files"], Meaning::KeyedFile),
    (&["configMapGenerator", "envs"], Meaning::File),
    (&["configMapGenerator", "env"], Meaning::File),
    (&["secretGenerator", "files"], Meaning::KeyedFile),
    (&["secretGenerator", "envs"], Meaning::File),
    (&["secretGenerator", "env"], Meaning::File),
];
const PLUGIN_FILES: [(&[&str], Meaning); 7] = [
    (&["path"], Meaning::File),
    (&["paths"], Meaning::FileOrText),
    (&["targetFilePath"], Meaning::File),
    (&["replacements", "path"], Meaning::File),
    (&["files"], Meaning::KeyedFile),
    (&["envs"], Meaning::File),
    (&["env"], Meaning::File),
];

/// A directory of a repository, and where that repository is staged.
#[derive(Clone)]
pub(super) struct Place {
    pub tree: Tree,
    prefix: String,
    pub directory: String,
}

impl Place {
    pub fn staged(&self, path: &str) -> String {
        path::join(&self.prefix, path)
    }

    fn staged_directory(&self) -> String {
        self.staged(&self.directory)
    }
}

struct Visit {
    place: Place,
    /// Set where the resources are configurations of plugins. Their paths start from this place.
    plugins_of: Option<Place>,
}

pub(super) struct Gathering<'a> {
    pub subject: &'a Subject<'a>,
    pub stage: Stage,
    pub enables_helm: bool,
    pub has_charts: bool,
    pending: Vec<Visit>,
}

pub(super) async fn gather<'a>(
    subject: &'a Subject<'a>,
    options: &KustomizeSource,
    enables_helm: bool,
) -> Result<Gathering<'a>> {
    let place =
        Place { tree: subject.tree.clone(), prefix: stage::SOURCE.into(), directory: subject.directory.clone() };
    let pending = vec![Visit { place, plugins_of: None }];
    let mut gathering = Gathering { subject, stage: Stage::default(), enables_helm, has_charts: false, pending };
    let mut visited = BTreeSet::new();
    while let Some(visit) = gathering.pending.pop() {
        if !visited.insert((visit.place.staged_directory(), visit.plugins_of.as_ref().map(Place::staged_directory))) {
            continue;
        }
        if visited.len() > limits::KUSTOMIZATIONS {
            return Err(SourceError::too_many("this render", limits::KUSTOMIZATIONS, "kustomizations"));
        }
        let (path, mut fields) = read_kustomization(&visit.place).await?;
        if visited.len() == 1 {
            edit::apply(subject, options, &mut fields).await?;
        }
        gathering.visit(&visit, &path, &mut fields).await.map_err(|error| match error {
            SourceError::Damaged { .. } => error,
            SourceError::File { ref file, .. } if *file == path => error,
            error => SourceError::file(&path, error),
        })?;
        gathering.stage.replace(visit.place.staged(&path), document::to_file([fields]));
    }
    Ok(gathering)
}

async fn read_kustomization(Place { tree, directory, .. }: &Place) -> Result<(String, Fields)> {
    let mut found = Vec::new();
    for path in FILE_NAMES.map(|name| path::join(directory, name)) {
        found.extend(tree.optional_file(&path).await?.map(|file| (path, file)));
    }
    match &found[..] {
        [] => Err(tree.missing("file", &path::join(directory, "kustomization.yaml"))),
        [(path, file)] => {
            let known = [&HARMLESS_FIELDS[..], &OTHER_FIELDS].concat();
            Ok((path.clone(), document::known_fields(path, read_yaml(path, file).await?, &known)?))
        }
        [(first, _), (second, _), ..] => {
            Err(SourceError::file(first, format!("'{second}' is a kustomization too: keep one")))
        }
    }
}

impl Gathering<'_> {
    async fn visit(&mut self, Visit { place, plugins_of }: &Visit, path: &str, fields: &mut Fields) -> Result<()> {
        if let Some(field) = fields.keys().find(|key| plugins_of.is_some() && !HARMLESS_FIELDS.contains(&key.as_str()))
        {
            return Err(SourceError::Unsupported(format!(
                "'{field}' in a kustomization of generators or transformers"
            )));
        }
        for field in ["resources", "bases", "components"] {
            for reference in document::strings_at(fields, &[field]) {
                *reference = self.add_resource(place, reference, plugins_of.as_ref()).await?;
            }
        }
        for field in ["generators", "transformers", "validators"] {
            for reference in document::strings_at(fields, &[field]) {
                *reference = if is_inline(reference) {
                    let (name, configuration) =
                        (made_up_name(reference.as_bytes(), "plugin.yaml"), File::from_text(&**reference));
                    let vetted = self.vet_plugins(place, path, &configuration).await?;
                    self.stage.replace(path::join(&place.staged_directory(), &name), vetted);
                    format!("./{name}")
                } else {
                    self.add_resource(place, reference, Some(place)).await?
                };
            }
        }
        self.add_files(place, fields, &KUSTOMIZATION_FILES).await?;
        self.add_listed_charts(place, path, fields).await
    }

    /// Stages a file, or queues a directory. Returns the path by which the kustomization at `place` reaches it.
    async fn add_resource(&mut self, place: &Place, reference: &str, plugins_of: Option<&Place>) -> Result<String> {
        let (target, entry) = match remote::parse(reference) {
            Some(base) => self.fetch_resource(place, reference, base).await?,
            None => locate(place.clone(), reference).await?,
        };
        let staged = target.staged_directory();
        match (entry, plugins_of) {
            (Entry::File(file), None) => self.stage.add(staged.clone(), file),
            (Entry::File(file), Some(user)) => {
                let vetted = self.vet_plugins(user, &without_login(reference), &file).await?;
                self.stage.replace(staged.clone(), vetted);
            }
            _ => self.pending.push(Visit { place: target, plugins_of: plugins_of.cloned() }),
        }
        Ok(path::relative(&place.staged_directory(), &staged))
    }

    async fn fetch_resource(&self, place: &Place, reference: &str, base: RemoteBase) -> Result<(Place, Entry)> {
        let mut download_error = None;
        if base.may_be_file {
            match self.download(reference).await {
                Ok((name, contents)) if holds_objects(&contents) => {
                    let target = Place { directory: path::join(&place.directory, &name), ..place.clone() };
                    return Ok((target, Entry::File(File::Memory(contents))));
                }
                Ok(_) => {}
                Err(error) => download_error = Some(error),
            }
        }
        let job = self.subject.job;
        let remote = job.indirect_remote(Address::parse(&base.url)?, place.tree.remote.as_deref());
        let tree = git::open(job, remote, &base.revision).await.map_err(|error| match download_error {
            Some(first) if !error.is_damage() => SourceError::file(first, format!("and as a Git repository: {error}")),
            _ => error,
        })?;
        // Named for what was asked and not for the commit, so that a commit elsewhere in it changes no input.
        let prefix = format!("remote/{}", short_digest(format!("{} {}", base.url, base.revision).as_bytes()));
        locate(Place { tree, prefix, directory: String::new() }, &base.directory).await
    }

    /// The contents at `url`, and a name for them beside the kustomization.
    async fn download(&self, url: &str) -> Result<(String, bytes::Bytes)> {
        let address = Address::parse(url)?;
        if !address.is_http() {
            return Err(SourceError::Outside(without_login(url)));
        }
        let name = made_up_name(url.as_bytes(), path::name(address.shown()));
        let remote = self.subject.job.indirect_remote(address, None);
        Ok((name, published::file(self.subject.job, remote).await?))
    }

    async fn add_files(&mut self, place: &Place, fields: &mut Fields, table: &[(&[&str], Meaning)]) -> Result<()> {
        for (field, meaning) in table {
            for text in document::strings_at(fields, field) {
                *text = match (meaning, text.split_once('=')) {
                    (Meaning::KeyedFile, Some((key, reference))) => {
                        format!("{key}={}", self.add_file(place, reference).await?)
                    }
                    (Meaning::FileOrText, _) if is_inline(text) => {
                        self.add_beside(place, "patch.yaml", text.clone().into())
                    }
                    _ => self.add_file(place, text).await?,
                };
            }
        }
        Ok(())
    }

    /// Stages the file at a path or an address, and returns what to write in its place.
    async fn add_file(&mut self, place: &Place, reference: &str) -> Result<String> {
        if reference.contains("://") {
            let (name, contents) = self.download(reference).await?;
            self.stage.add(path::join(&place.staged_directory(), &name), File::Memory(contents));
            return Ok(format!("./{name}"));
        }
        let path = path::resolve(&place.directory, reference)?;
        self.stage.add(place.staged(&path), place.tree.file(&path).await?);
        Ok(if reference.starts_with('.') { reference.to_owned() } else { format!("./{reference}") })
    }

    /// Stages a copy of the file at a path or an address, under a name that holds nothing of the user's.
    pub async fn copy_file(&mut self, place: &Place, reference: &str) -> Result<String> {
        let contents = if reference.contains("://") {
            self.download(reference).await?.1
        } else {
            place.tree.file(&path::resolve(&place.directory, reference)?).await?.read().await?
        };
        Ok(self.add_beside(place, "values.yaml", contents))
    }

    fn add_beside(&mut self, place: &Place, name: &str, contents: bytes::Bytes) -> String {
        let name = made_up_name(&contents, name);
        self.stage.add(path::join(&place.staged_directory(), &name), File::Memory(contents));
        format!("./{name}")
    }

    /// Stages what the configurations of plugins in `file` read, and returns them rewritten.
    async fn vet_plugins(&mut self, user: &Place, name: &str, file: &File) -> Result<File> {
        let mut vetted = Vec::new();
        for parsed in yaml::parse_documents(&file.read().await?).map_err(|error| SourceError::file(name, error))? {
            let [api_version, kind] =
                ["apiVersion", "kind"].map(|key| parsed.value[key].as_str().unwrap_or_default().to_owned());
            let is_function = parsed.value["metadata"]["annotations"].to_string().contains("/function\"");
            let mut fields = match parsed.value {
                Value::Object(fields) if api_version == "builtin" && !is_function && !fields.contains_key("items") => {
                    fields
                }
                _ => {
                    return Err(SourceError::Unsupported(format!(
                        "the Kustomize plugin '{api_version} {kind}' in '{name}'"
                    )));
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

/// What `reference` leads to from `place`, with its own place. A directory's place has no symlinks, because the paths in
/// its kustomization start from there.
async fn locate(place: Place, reference: &str) -> Result<(Place, Entry)> {
    let path = path::resolve(&place.directory, reference)?;
    let (real, entry) = place.tree.find(&path).await?.ok_or_else(|| place.tree.missing("file or directory", &path))?;
    Ok((Place { directory: if matches!(entry, Entry::Directory(_)) { real } else { path }, ..place }, entry))
}

fn is_inline(text: &str) -> bool {
    text.trim().contains('\n') || holds_objects(text.as_bytes())
}

fn holds_objects(text: &[u8]) -> bool {
    let is_object = |document: &yaml::Document| document.value.get("kind").is_some();
    yaml::parse_documents(text).is_ok_and(|documents| documents.first().is_some_and(is_object))
}

fn made_up_name(seed: &[u8], name: &str) -> String {
    format!(".windlass/{}/{name}", short_digest(seed))
}

fn short_digest(bytes: &[u8]) -> String {
    sha256_hex(bytes).chars().take(32).collect()
}
