//! Renders a kustomization with `kustomize build`.
//!
//! Kustomize would read whatever a kustomization names, on the host or on the network. So every kustomization is read
//! here first, what it names is staged, and Kustomize gets a rewritten copy that names only those staged files.

mod charts;
mod document;
mod edit;
mod gather;
mod remote;

use windlass_api::SourceType;
use windlass_sandbox::tool::Core;

use super::helm::schema;
use super::stage::{self, Invocation};
use super::{Output, Subject, flight};
use crate::digest::Key;
use crate::error::{Result, SourceError};
use crate::tree::path;

pub(super) const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub(super) async fn render(subject: &Subject<'_>) -> Result<Output> {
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
    let build =
        BuildOptions::parse(versioned("buildOptions").or(settings.get("kustomize.buildOptions")).unwrap_or_default())?;
    let gathered = gather::gather(subject, &options, build.enables_helm).await?;

    let mut kustomize = Invocation::new(subject, program)?;
    kustomize.arguments = vec!["build".into(), format!("./{}", path::join(stage::SOURCE, &subject.directory))];
    kustomize.arguments.extend(build.passed);
    let mut key = Key::new("kustomize");
    if gathered.has_charts {
        let helm = kustomize.allow(subject, &build.helm_command)?;
        let (kube_version, api_versions) = stage::capabilities(subject, &options.kube_version, &options.api_versions);
        kustomize.arguments.extend(["--enable-helm".into(), format!("--helm-command={}", helm.display())]);
        kustomize.arguments.extend((!kube_version.is_empty()).then(|| format!("--helm-kube-version={kube_version}")));
        kustomize.arguments.extend(api_versions.iter().map(|version| format!("--helm-api-versions={version}")));
        // As for a Helm source, what a chart makes up stays in its project.
        key.add(&subject.job.project_name);
    }
    kustomize.identify(&mut key);
    gathered.stage.identify(&mut key).await?;
    let run = async {
        let core = Core::acquire().await;
        if gathered.has_charts
            && let Some(reference) = schema::find_outside_reference(&gathered.stage).await?
        {
            return Err(SourceError::Unsupported(format!(
                "{reference}; under Kustomize, a reference out of a chart's schema"
            )));
        }
        Ok(Output { manifests: kustomize.run(subject, &gathered.stage, &core).await?, warnings: Vec::new() })
    };
    flight::once(subject.job, SourceType::Kustomize, key, run).await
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
