//! Follows a kustomization to everything that it reads.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use windlass_api::KustomizeSource;
use windlass_core::yaml;

use super::document::{self, Fields};
use super::remote::{self, RemoteBase};
use super::{FILE_NAMES, edit, ksops, plugins};
use crate::address::{Address, without_login};
use crate::digest::sha256_hex;
use crate::error::{Result, SourceError};
use crate::render::decrypt::Content;
use crate::render::stage::{self, Stage};
use crate::render::{Subject, read_yaml};
use crate::tree::{Entry, File, Tree, path};
use crate::{git, limits, published};

const FIELDS: [&str; 33] = [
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
pub(super) enum Meaning {
    File,
    /// One that is decrypted, if SOPS has encrypted it.
    Patch,
    /// `PATH` or `KEY=PATH`.
    KeyedFile,
    FileOrText,
}

const KUSTOMIZATION_FILES: [(&[&str], Meaning); 14] = [
    (&["crds"], Meaning::File),
    (&["configurations"], Meaning::File),
    (&["openapi", "path"], Meaning::File),
    (&["patches"], Meaning::FileOrText),
    (&["patches", "path"], Meaning::Patch),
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

    pub fn staged_directory(&self) -> String {
        self.staged(&self.directory)
    }
}

/// A directory whose objects are the configurations of generators or transformers.
pub(in crate::render) struct Root {
    pub(super) place: Place,
    /// The kustomizations that the whole render has read, which also ends a cycle.
    pub(super) count: Arc<AtomicUsize>,
    pub(super) depth: usize,
}

pub(super) struct Gathering<'a> {
    pub subject: &'a Subject<'a>,
    pub stage: Stage,
    /// The staged directory to build.
    pub start: String,
    pub enables_helm: bool,
    pub has_charts: bool,
    pub generators: Vec<ksops::Generator>,
    pub count: Arc<AtomicUsize>,
    pub depth: usize,
    pending: Vec<Place>,
}

pub(super) async fn gather<'a>(
    subject: &'a Subject<'a>,
    root: Option<Root>,
    options: &KustomizeSource,
    enables_helm: bool,
) -> Result<Gathering<'a>> {
    let own =
        || Place { tree: subject.tree.clone(), prefix: stage::SOURCE.into(), directory: subject.directory.clone() };
    let Root { place, count, depth } = root.unwrap_or_else(|| Root { place: own(), count: Arc::default(), depth: 0 });
    let (mut stage, mut start) = (Stage::default(), place.staged_directory());
    if depth > 0 {
        start = plugins::add_wrapper(&mut stage, &start);
    }
    let mut gathering = Gathering {
        subject,
        stage,
        start,
        enables_helm,
        has_charts: false,
        generators: Vec::new(),
        count,
        depth,
        pending: vec![place],
    };
    let mut visited = BTreeSet::new();
    while let Some(place) = gathering.pending.pop() {
        if !visited.insert(place.staged_directory()) {
            continue;
        }
        if gathering.count.fetch_add(1, Ordering::Relaxed) >= limits::KUSTOMIZATIONS {
            return Err(SourceError::too_many("this render", limits::KUSTOMIZATIONS, "kustomizations"));
        }
        let (path, mut fields) = read_kustomization(&place).await?;
        if visited.len() == 1 && depth == 0 {
            edit::apply(subject, options, &mut fields).await?;
        }
        gathering.visit(&place, &path, &mut fields).await.map_err(|error| match error {
            SourceError::Damaged { .. } => error,
            SourceError::File { ref file, .. } if *file == path => error,
            error => SourceError::file(&path, error),
        })?;
        gathering.stage.replace(place.staged(&path), document::to_file([fields]));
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
        [(path, file)] => Ok((path.clone(), document::known_fields(path, read_yaml(path, file).await?, &FIELDS)?)),
        [(first, _), (second, _), ..] => {
            Err(SourceError::file(first, format!("'{second}' is a kustomization too: keep one")))
        }
    }
}

impl Gathering<'_> {
    async fn visit(&mut self, place: &Place, path: &str, fields: &mut Fields) -> Result<()> {
        for field in ["resources", "bases", "components"] {
            for reference in document::strings_at(fields, &[field]) {
                *reference = self.add_resource(place, reference).await?;
            }
        }
        self.add_plugins(place, path, fields).await?;
        self.add_files(place, fields, &KUSTOMIZATION_FILES).await?;
        self.add_listed_charts(place, path, fields).await
    }

    /// Stages a file, or queues a directory. Returns the path by which the kustomization at `place` reaches it.
    async fn add_resource(&mut self, place: &Place, reference: &str) -> Result<String> {
        let (target, entry) = self.find(place, reference).await?;
        let staged = target.staged_directory();
        if let Entry::File(file) = entry {
            self.stage.add(staged.clone(), file);
            self.stage.may_decrypt(staged.clone(), &target.directory, Content::Manifests);
        } else {
            self.pending.push(target);
        }
        Ok(path::relative(&place.staged_directory(), &staged))
    }

    pub async fn find(&self, place: &Place, reference: &str) -> Result<(Place, Entry)> {
        match remote::parse(reference) {
            Some(base) => self.fetch_resource(place, reference, base).await,
            None => locate(place.clone(), reference).await,
        }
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

    pub async fn add_files(&mut self, place: &Place, fields: &mut Fields, table: &[(&[&str], Meaning)]) -> Result<()> {
        for (field, meaning) in table {
            for text in document::strings_at(fields, field) {
                *text = match (meaning, text.split_once('=')) {
                    (Meaning::KeyedFile, Some((key, reference))) => {
                        format!("{key}={}", self.add_file(place, reference).await?)
                    }
                    (Meaning::FileOrText, _) if is_inline(text) => {
                        self.add_beside(place, "patch.yaml", text.clone().into())
                    }
                    (Meaning::FileOrText | Meaning::Patch, _) => {
                        let written = self.add_file(place, text).await?;
                        self.may_decrypt(place, &written, text, Content::Manifests)?;
                        written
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
        let written = self.add_beside(place, "values.yaml", contents);
        self.may_decrypt(place, &written, reference, Content::Values).map(|()| written)
    }

    fn may_decrypt(&mut self, place: &Place, written: &str, reference: &str, content: Content) -> Result<()> {
        let staged = path::resolve(&place.staged_directory(), written)?;
        self.stage.may_decrypt(staged, &without_login(reference), content);
        Ok(())
    }

    fn add_beside(&mut self, place: &Place, name: &str, contents: bytes::Bytes) -> String {
        let name = made_up_name(&contents, name);
        self.stage.add(path::join(&place.staged_directory(), &name), File::Memory(contents));
        format!("./{name}")
    }
}

/// What `reference` leads to from `place`, with its own place. A directory's place has no symlinks, because the paths in
/// its kustomization start from there.
async fn locate(place: Place, reference: &str) -> Result<(Place, Entry)> {
    let path = path::resolve(&place.directory, reference)?;
    let (real, entry) = place.tree.find(&path).await?.ok_or_else(|| place.tree.missing("file or directory", &path))?;
    Ok((Place { directory: if matches!(entry, Entry::Directory(_)) { real } else { path }, ..place }, entry))
}

pub(super) fn is_inline(text: &str) -> bool {
    text.trim().contains('\n') || holds_objects(text.as_bytes())
}

fn holds_objects(text: &[u8]) -> bool {
    let is_object = |document: &yaml::Document| document.value.get("kind").is_some();
    yaml::parse_documents(text).is_ok_and(|documents| documents.first().is_some_and(is_object))
}

pub(super) fn made_up_name(seed: &[u8], name: &str) -> String {
    format!(".windlass/{}/{name}", short_digest(seed))
}

fn short_digest(bytes: &[u8]) -> String {
    sha256_hex(bytes).chars().take(32).collect()
}
