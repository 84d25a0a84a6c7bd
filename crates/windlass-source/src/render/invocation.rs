//! Runs Helm or Kustomize on a stage.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use windlass_core::generated;
use windlass_core::manifest::{self, Manifest};
use windlass_sandbox::tool::{self, Confinement, Core, Tool, ToolError};

use super::decrypt::{self, Plaintext};
use super::stage::{SOURCE, Stage};
use super::{Output, Subject};
use crate::digest::Key;
use crate::error::{Result, SourceError};
use crate::tree::{File, path};

const REFUSED_DECOYS: &str = "every value of its objects is masked, since the chart fails with stand-ins for the \
                              decrypted values; encrypt only those that are secret, as with encrypted_regex";

/// A program to run on a stage, with the stage as its working directory.
#[derive(Clone)]
pub(super) struct Invocation {
    program: PathBuf,
    /// Programs that it may start.
    helpers: Vec<PathBuf>,
    pub arguments: Vec<String>,
    pub has_charts: bool,
}

impl Invocation {
    pub fn new(subject: &Subject<'_>, program: &str) -> Result<Self> {
        Ok(Self { program: locate(subject, program)?, helpers: Vec::new(), arguments: Vec::new(), has_charts: false })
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

    /// `for_decoys` is the same program, with whatever makes it accept values that it would not in earnest.
    pub async fn render(
        &self,
        subject: &Subject<'_>,
        (stage, plaintext): (&Stage, &Plaintext),
        for_decoys: &Self,
        core: &Core,
    ) -> Result<Output> {
        if plaintext.files.is_empty() {
            return Ok(Output { manifests: self.run_and_mark(subject, stage, &[], core).await?, ..Output::default() });
        }
        let masker = plaintext.masker();
        let masked = |error| match error {
            SourceError::Tool { path, reason } => SourceError::Tool { path, reason: masker.text(&reason) },
            SourceError::Manifest(message) => SourceError::Manifest(masker.text(&message)),
            other => other,
        };
        let mut manifests = self.run_and_mark(subject, stage, &[&plaintext.files], core).await.map_err(masked)?;
        let (mut decoys, mut warnings) = (None, Vec::new());
        if !plaintext.decoys.is_empty() {
            let outcome = for_decoys.attempt(subject, stage, &[&plaintext.files, &plaintext.decoys], core).await;
            let outcome = outcome.map_err(masked)?;
            warnings.extend(outcome.is_err().then(|| REFUSED_DECOYS.to_owned()));
            decoys = Some(outcome.unwrap_or_default());
        }
        decrypt::trace(&masker, &mut manifests, decoys.as_deref());
        Ok(Output { manifests, warnings, took_keys: true, ..Output::default() })
    }

    /// Only a chart that can make up values pays for the second render that finds them.
    async fn run_and_mark(
        &self,
        subject: &Subject<'_>,
        stage: &Stage,
        plaintext: &[&BTreeMap<String, File>],
        core: &Core,
    ) -> Result<Vec<Manifest>> {
        let mut manifests = self.run(subject, stage, plaintext, core).await?;
        if self.has_charts && stage.may_generate().await? {
            generated::mark(&mut manifests, &self.run(subject, stage, plaintext, core).await?);
        }
        Ok(manifests)
    }

    async fn run(
        &self,
        subject: &Subject<'_>,
        stage: &Stage,
        plaintext: &[&BTreeMap<String, File>],
        core: &Core,
    ) -> Result<Vec<Manifest>> {
        self.attempt(subject, stage, plaintext, core).await?
    }

    /// The inner error is about the files. The outer one says nothing of them, and may pass.
    async fn attempt(
        &self,
        subject: &Subject<'_>,
        stage: &Stage,
        plaintext: &[&BTreeMap<String, File>],
        core: &Core,
    ) -> Result<Result<Vec<Manifest>>> {
        let shared = &subject.job.shared;
        let scratch = if plaintext.is_empty() { shared.scratch()? } else { shared.scratch_in_memory()? };
        let (root, home) = (scratch.path(), scratch.path().join("home"));
        std::fs::create_dir(&home).map_err(|error| SourceError::storage(&home, error))?;
        stage.write(root, plaintext).await?;
        let confinement = Confinement {
            programs: self.programs().cloned().collect(),
            directory: root.into(),
            ..Confinement::default()
        };
        let tool = Tool::new(&self.program, root, shared.render_limits)
            .args(&self.arguments)
            // With an empty directory for PATH, a tool finds no `git` and no plugin.
            .envs(["HOME", "TMPDIR", "PATH"].map(|name| (name, home.clone())))
            // Both tools are Go programs that live for milliseconds, a quarter of which they would spend collecting garbage.
            .envs([("GOGC", "800"), ("GOMEMLIMIT", "256MiB")])
            // A render is given one core, and would otherwise start threads for all that the node has.
            .envs([("GOMAXPROCS", "1")])
            // Helm links kubectl, and spends a third of its start on the catalogue of kubectl's help, which it never
            // shows. This language has a nearly empty one, and Helm's own messages are not translated.
            // https://github.com/kubernetes/kubectl/blob/v0.34.0/pkg/util/i18n/i18n.go
            .envs([("LANG", "ko_KR.UTF-8")]);
        let directory = path::shown(&subject.directory);
        match tool.run_confined(confinement, core).await {
            Ok(output) => Ok(manifest::read_rendered(directory, &output).map_err(Into::into)),
            Err(ToolError::Failed { program, status, stderr }) => {
                let stderr = stderr.replace(&format!("{}/", root.display()), "").replace(&format!("'{SOURCE}/"), "'");
                Ok(Err(SourceError::tool(directory, ToolError::Failed { program, status, stderr })))
            }
            Err(error) => Err(SourceError::tool(directory, error)),
        }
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
