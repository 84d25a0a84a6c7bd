//! Renders a kustomization with `kustomize build`.
//!
//! Kustomize would read whatever a kustomization names, on the host or on the network. So every kustomization is read
//! here first, what it names is staged, and Kustomize gets a rewritten copy that names only those staged files.

mod charts;
mod document;
mod edit;
mod gather;
mod ksops;
mod plugins;
mod remote;

use windlass_api::SourceType;
use windlass_sandbox::tool::Core;

use self::gather::Root;
use super::driver::Renderer;
use super::helm::bundle;
use super::invocation::{self, Invocation};
use super::stage::Stage;
use super::{Output, Subject};
use crate::digest::Key;
use crate::error::{Result, SourceError};

pub(super) const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub(super) struct KustomizeRenderer {
    stage: Stage,
    kustomize: Invocation,

    generators: Vec<ksops::Generator>,
}

impl Renderer for KustomizeRenderer {
    const TYPE: SourceType = SourceType::Kustomize;
    /// A directory of generators or transformers, in place of the source's own.
    type Choice = Option<Root>;

    async fn inputs(subject: &Subject<'_>, root: Option<Root>, key: &mut Key) -> Result<Self> {
        let options = subject.source.kustomize.as_deref().cloned().unwrap_or_default();
        let (settings, version) = (&subject.job.settings, &options.version);
        let versioned = |prefix: &str| settings.get(&format!("kustomize.{prefix}.{version}"));
        let program = match versioned("path").or_else(|| versioned("version")) {
            _ if version.is_empty() => "kustomize",
            Some(program) => program,
            None => {
                let reason = format!("is '{version}', but argocd-cm has no 'kustomize.path.{version}'");
                return Err(SourceError::Spec { field: "kustomize.version", reason });
            }
        };
        let build = BuildOptions::parse(
            versioned("buildOptions").or(settings.get("kustomize.buildOptions")).unwrap_or_default(),
        )?;
        let is_of_plugins = root.is_some();
        let gathered = gather::gather(subject, root, &options, build.enables_helm).await?;

        let mut kustomize = Invocation::new(subject, program)?;
        kustomize.arguments = vec!["build".into(), format!("./{}", gathered.start)];
        kustomize.arguments.extend(build.passed);
        // Transformers run in the order in which they are listed.
        kustomize.arguments.extend(is_of_plugins.then(|| "--reorder=none".into()));
        if gathered.has_charts {
            kustomize.has_charts = true;
            let helm = kustomize.allow(subject, &build.helm_command)?;
            let (kube_version, api_versions) =
                invocation::capabilities(subject, &options.kube_version, &options.api_versions);
            kustomize.arguments.extend(["--enable-helm".into(), format!("--helm-command={}", helm.display())]);
            kustomize
                .arguments
                .extend((!kube_version.is_empty()).then(|| format!("--helm-kube-version={kube_version}")));
            kustomize.arguments.extend(api_versions.iter().map(|version| format!("--helm-api-versions={version}")));
            // As for a Helm source, what a chart makes up stays in its project.
            key.add(&subject.job.project_name);
        }
        kustomize.identify(key);
        gathered.stage.identify(key).await?;
        Ok(Self { stage: gathered.stage, kustomize, generators: gathered.generators })
    }

    async fn run(&self, subject: &Subject<'_>) -> Result<Output> {
        let mut plaintext = self.stage.decrypt(subject.job).await?;
        for generator in &self.generators {
            Box::pin(generator.run(subject.job, &mut plaintext)).await?;
        }
        let (stage, outside) = match self.kustomize.has_charts {
            true => Box::pin(bundle::with_local_schemas(subject, &self.stage)).await?,
            false => (self.stage.clone(), None),
        };
        if let Some(reason) = outside {
            return Err(SourceError::Unsupported(format!(
                "{reason}; under Kustomize, a chart's schema that cannot be followed"
            )));
        }
        let core = Core::acquire().await;
        self.kustomize.render(subject, (&stage, &plaintext), &self.kustomize, &core).await
    }
}

/// `kustomize.buildOptions` of `argocd-cm`.
struct BuildOptions {
    passed: Vec<String>,
    enables_helm: bool,
    helm_command: String,
}

impl BuildOptions {
    fn parse(text: &str) -> Result<Self> {
        let mut options = Self { passed: Vec::new(), enables_helm: false, helm_command: "helm".into() };
        let mut words = text.split_whitespace();
        while let Some(word) = words.next() {
            let (name, attached) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
            let mut value = || attached.or_else(|| words.next()).unwrap_or_default();
            match name.replace('_', "-").as_str() {
                "--load-restrictor" | "--reorder" | "--helm-kube-version" | "--helm-api-versions" => {
                    options.passed.push(format!("{name}={}", value()));
                }
                "--enable-managedby-label" | "--helm-debug" | "--stack-trace" => options.passed.push(word.to_owned()),
                "--enable-helm" => options.enables_helm = attached != Some("false"),
                "--helm-command" => options.helm_command = value().to_owned(),
                // These are often set for the sake of a few Applications. Those that use a plugin are told so.
                "--enable-alpha-plugins" | "--enable-exec" | "--enable-star" | "--network" | "--as-current-user" => {}
                _ => {
                    return Err(SourceError::Unsupported(format!(
                        "'{name}' in the kustomize.buildOptions of argocd-cm"
                    )));
                }
            }
        }
        Ok(options)
    }
}
