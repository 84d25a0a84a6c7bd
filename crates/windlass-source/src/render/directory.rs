//! A directory of YAML, JSON and Jsonnet files.

use windlass_api::{DirectorySource, SourceType};
use windlass_core::{glob, manifest};

use super::driver::Renderer;
use super::imports::Imports;
use super::jsonnet::Evaluator;
use super::{Output, Subject, decrypt, overrides};
use crate::digest::Key;
use crate::error::{Result, SourceError};
use crate::limits;
use crate::tree::{Entry, File, path};

pub(super) struct DirectoryRenderer {
    /// By their paths from the repository's root.
    files: Vec<(String, File)>,
    evaluator: Option<Evaluator>,
}

impl Renderer for DirectoryRenderer {
    const TYPE: SourceType = SourceType::Directory;
    type Choice = ();

    async fn inputs(subject: &Subject<'_>, (): (), key: &mut Key) -> Result<Self> {
        let options = subject.source.directory.as_deref().cloned().unwrap_or_default();
        let files = select_files(subject, &options).await?;
        // What was rendered under another limit says nothing about this one.
        key.add(subject.job.parameters.max_directory_bytes.unwrap_or_default().to_le_bytes());
        for (path, file) in &files {
            key.add(path);
            file.identify(key).await?;
        }
        let has_programs = files.iter().any(|(path, _)| is_program(path));
        let evaluator = has_programs.then(|| Evaluator::new(subject, &options.jsonnet, key)).transpose()?;
        Ok(Self { files, evaluator })
    }

    async fn run(&self, subject: &Subject<'_>) -> Result<Output> {
        read(subject, &self.files, self.evaluator.as_ref()).await
    }

    fn imports(&self) -> Option<&Imports> {
        self.evaluator.as_ref().map(|evaluator| &evaluator.imports)
    }
}

async fn read(subject: &Subject<'_>, files: &[(String, File)], evaluator: Option<&Evaluator>) -> Result<Output> {
    let mut output = Output::default();
    let (mut size, mut manifest_file_bytes) = (0, 0);
    for (path, file) in files {
        let bytes = file.read().await?;
        size += bytes.len();
        manifest_file_bytes += if is_program(path) { 0 } else { bytes.len() };
        if let Some(max_bytes) = subject.job.parameters.max_directory_bytes.filter(|max| manifest_file_bytes > *max) {
            let directory = path::shown(&subject.directory);
            let what = format!("the directory '{directory}', under reposerver.max.combined.directory.manifests.size,");
            return Err(SourceError::too_large(what, max_bytes));
        }
        let manifests = match evaluator.filter(|_| is_program(path)) {
            None => match Box::pin(decrypt::manifests(subject.job, path, &bytes)).await? {
                Some(manifests) => {
                    output.took_keys = true;
                    manifests
                }
                None => manifest::read_file(path, &bytes)?,
            },
            Some(_) if String::from_utf8_lossy(&bytes).contains(manifest::SKIP_COMMENT) => Vec::new(),
            Some(evaluator) => Box::pin(evaluator.evaluate(subject, path)).await?,
        };
        // Both are counted, because aliases and programs make much of little.
        size += manifests.iter().map(|manifest| manifest.packed().size()).sum::<usize>();
        if size > limits::DIRECTORY_BYTES {
            let what =
                format!("the directory '{}', with its files and their manifests,", path::shown(&subject.directory));
            return Err(SourceError::too_large(what, limits::DIRECTORY_BYTES));
        }
        output.manifests.extend(manifests);
        tokio::task::yield_now().await;
    }
    Ok(output)
}

/// The files that count, by their paths from the repository's root.
async fn select_files(subject: &Subject<'_>, options: &DirectorySource) -> Result<Vec<(String, File)>> {
    // Here `**` is no more than `*`: `**/a.yaml` needs its slash, and so does not match the directory's own `a.yaml`.
    let [include, exclude] =
        [&options.include, &options.exclude].map(|text| glob::Pattern::new(&text.replace("**", "*")));
    for (field, pattern) in [("directory.include", &include), ("directory.exclude", &exclude)] {
        if pattern.is_malformed() {
            return Err(SourceError::Spec { field, reason: "is no valid glob: check its braces and brackets".into() });
        }
    }
    let enables_jsonnet = subject.job.settings.enables("jsonnet");
    let counts = |path: &str| {
        (matches!(extension(path).as_str(), "yaml" | "yml" | "json") || (enables_jsonnet && is_program(path)))
            && !overrides::is_override_file(path::name(path))
            && (options.include.is_empty() || include.matches(path))
            && !exclude.matches(path)
    };
    let mut files = Vec::new();
    let mut walk = subject.tree.walk(&subject.directory).await?;
    while let Some(found) = walk.next() {
        let path = path::join(&subject.directory, &found.path);
        match &found.entry {
            Entry::Directory(directory) if options.recurse => walk.enter(&found, directory).await?,
            Entry::File(file) if counts(&found.path) => files.push((path, file.clone())),
            Entry::Link(_) if counts(&found.path) => match subject.tree.find(&path).await? {
                Some((_, Entry::File(file))) => files.push((path, file)),
                Some(_) => {}
                // Passing over it would prune what it used to declare.
                None => return Err(SourceError::file(path, "it is a symlink to a file that does not exist")),
            },
            // It may be meant to bring in a directory, which silence would hide.
            Entry::Link(_) => {
                if let Err(outside @ SourceError::Outside(_)) = subject.tree.find(&path).await {
                    return Err(outside);
                }
            }
            _ => {}
        }
    }
    Ok(files)
}

fn is_program(path: &str) -> bool {
    extension(path) == "jsonnet"
}

fn extension(path: &str) -> String {
    path::name(path).rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).unwrap_or_default()
}
