//! The files that a tool is given. It gets copies in an empty directory: no symlinks, and nothing that is not in the key.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use windlass_core::manifest::{self, Manifest};
use windlass_sandbox::tool::{self, Confinement, Core, Tool, ToolError};

use super::Subject;
use crate::digest::Key;
use crate::error::{Result, SourceError};
use crate::limits;
use crate::tree::{Entry, File, Tree, path};

/// Where the source's own repository is staged. Messages are shown without it.
pub(super) const SOURCE: &str = "source";

#[derive(Default)]
pub(super) struct Stage {
    files: BTreeMap<String, File>,
}

impl Stage {
    /// Never displaces a file, which may be one that was vetted.
    pub fn add(&mut self, path: String, file: File) {
        self.files.entry(path).or_insert(file);
    }

    pub fn replace(&mut self, path: String, file: File) {
        self.files.insert(path, file);
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.files.retain(|path, _| keep(path));
    }

    pub fn files(&self) -> impl Iterator<Item = (&str, &File)> {
        self.files.iter().map(|(path, file)| (path.as_str(), file))
    }

    /// Copies `directory` of `tree` to `target`, following symlinks. `skip` is given each path below the directory, and
    /// whether that is a directory.
    pub async fn add_directory(
        &mut self,
        target: &str,
        tree: &Tree,
        directory: &str,
        skip: impl Fn(&str, bool) -> bool,
    ) -> Result<()> {
        let mut walk = tree.walk(directory).await?;
        while let Some(found) = walk.next() {
            let mut entry = found.entry.clone();
            if matches!(entry, Entry::Link(_)) && !skip(&found.path, false) {
                let link = path::join(&walk.start, &found.path);
                let dangling = || SourceError::file(&link, "it is a symlink to something that does not exist");
                entry = tree.find(&link).await?.ok_or_else(dangling)?.1;
            }
            match entry {
                Entry::Directory(directory) if !skip(&found.path, true) => walk.enter(&found, &directory).await?,
                Entry::File(file) if !skip(&found.path, false) => self.add(path::join(target, &found.path), file),
                _ => {}
            }
        }
        if self.files.len() > limits::ENTRIES {
            return Err(SourceError::too_many("the input of this render", limits::ENTRIES, "files"));
        }
        Ok(())
    }

    pub async fn identify(&self, key: &mut Key) -> Result<()> {
        for (path, file) in &self.files {
            key.add(path);
            file.identify(key).await?;
        }
        Ok(())
    }

    async fn write(&self, root: &Path) -> Result<()> {
        let mut size = 0;
        for (path, file) in &self.files {
            if !path.split('/').all(path::is_plain_name) {
                return Err(SourceError::Outside(path.clone()));
            }
            let contents = file.read().await?;
            size += contents.len();
            if size > limits::INPUT_BYTES {
                return Err(SourceError::too_large("the input of this render", limits::INPUT_BYTES));
            }
            let written = std::fs::create_dir_all(root.join(path::parent(path)))
                .and_then(|()| std::fs::write(root.join(path), contents));
            written.map_err(|error| SourceError::storage(Path::new(path), error))?;
        }
        Ok(())
    }
}

/// A program to run on a stage, with the stage as its working directory.
pub(super) struct Invocation {
    program: PathBuf,
    /// Programs that it may start.
    helpers: Vec<PathBuf>,
    pub arguments: Vec<String>,
}

impl Invocation {
    pub fn new(subject: &Subject<'_>, program: &str) -> Result<Self> {
        Ok(Self { program: locate(subject, program)?, helpers: Vec::new(), arguments: Vec::new() })
    }

    pub fn allow(&mut self, subject: &Subject<'_>, helper: &str) -> Result<PathBuf> {
        let helper = locate(subject, helper)?;
        self.helpers.push(helper.clone());
        Ok(helper)
    }

    pub fn identify(&self, key: &mut Key) {
        // A program's file stands for its version, which would take a process to ask for.
        for program in self.programs() {
            let metadata = program.metadata().ok();
            let modified =
                metadata.as_ref().and_then(|metadata| metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok());
            key.add(format!("{} {:?} {modified:?}", program.display(), metadata.map(|metadata| metadata.len())));
        }
        self.arguments.iter().for_each(|argument| key.add(argument));
    }

    fn programs(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.program).chain(&self.helpers)
    }

    pub async fn run(&self, subject: &Subject<'_>, stage: &Stage, core: &Core) -> Result<Vec<Manifest>> {
        let scratch = subject.job.shared.scratch()?;
        let (root, home) = (scratch.path(), scratch.path().join("home"));
        std::fs::create_dir(&home).map_err(|error| SourceError::storage(&home, error))?;
        stage.write(root).await?;
        let confinement = Confinement { programs: self.programs().cloned().collect(), directory: root.into() };
        let tool = Tool::new(&self.program, root, limits::RENDERER)
            .args(&self.arguments)
            // With an empty directory for PATH, a tool finds no `git` and no plugin.
            .envs(["HOME", "TMPDIR", "PATH"].map(|name| (name, home.clone())))
            // Both tools are Go programs that live for milliseconds, a quarter of which they would spend collecting garbage.
            .envs([("GOGC", "800"), ("GOMEMLIMIT", "256MiB")]);
        let directory = path::shown(&subject.directory);
        let output = tool.run_confined(confinement, core).await.map_err(|error| match error {
            ToolError::Failed { program, status, stderr } => {
                let stderr = stderr.replace(&format!("{}/", root.display()), "").replace(&format!("'{SOURCE}/"), "'");
                SourceError::tool(directory, ToolError::Failed { program, status, stderr })
            }
            error => SourceError::tool(directory, error),
        })?;
        manifest::read_rendered(directory, &output).map_err(|error| SourceError::Manifest(error.to_string()))
    }
}

fn locate(subject: &Subject<'_>, program: &str) -> Result<PathBuf> {
    tool::locate(program).map_err(|error| SourceError::tool(path::shown(&subject.directory), error))
}

/// The destination's version and APIs, unless the source gives its own.
pub(super) fn capabilities<'a>(
    subject: &Subject<'a>,
    kube_version: &'a str,
    api_versions: &'a [String],
) -> (&'a str, &'a [String]) {
    let cluster = &subject.request.cluster;
    let version = if kube_version.is_empty() { &cluster.kube_version } else { kube_version };
    // A suffix such as `-eks-1a2b` would make it a prerelease, which most charts' ranges exclude.
    let version = version.trim().trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
    (version, if api_versions.is_empty() { &cluster.api_versions } else { api_versions })
}
