//! Renders a chart with `helm template`.

pub(super) mod bundle;
mod dependencies;
mod ignore;
mod schema;
pub(super) mod values;

use jiff::Timestamp;
use windlass_api::{HelmSource, SourceType};
use windlass_sandbox::tool::Core;

use self::ignore::IgnoreRules;
use super::decrypt::Content;
use super::driver::Renderer;
use super::invocation::{self, Invocation};
use super::stage::Stage;
use super::{Output, Subject, overrides};
use crate::digest::Key;
use crate::error::{Result, SourceError};
use crate::limits;
use crate::tree::{Tree, path};

/// Where the chart is staged.
const CHART: &str = "chart";

pub(super) struct HelmRenderer {
    stage: Stage,
    helm: Invocation,
    release: String,
    validates: bool,
}

impl Renderer for HelmRenderer {
    const TYPE: SourceType = SourceType::Helm;
    type Choice = ();

    async fn inputs(subject: &Subject<'_>, (): (), key: &mut Key) -> Result<Self> {
        let options = subject.source.helm.as_deref().cloned().unwrap_or_default();
        if !matches!(options.version.as_str(), "" | "v3" | "v4") {
            return Err(SourceError::Unsupported(format!("the Helm version '{}'", options.version)));
        }
        let mut stage = Stage::default();
        add_chart(&mut stage, CHART, subject.tree, &subject.directory).await?;
        dependencies::add(&mut stage, subject, options.pass_credentials).await?;

        let mut helm = Invocation::new(subject, "helm")?;
        (helm.arguments, helm.has_charts) = (template_arguments(subject, &options), true);
        helm.arguments.extend(values::add(&mut stage, subject, &options).await?);
        let release = release_name(subject, &options).to_owned();
        // A chart may make up passwords and keys. Those must not be handed to another project that asks for the same.
        [&subject.job.project_name, &subject.directory, &release].into_iter().for_each(|part| key.add(part));
        helm.identify(key);
        stage.identify(key).await?;
        Ok(Self { stage, helm, release, validates: !options.skip_schema_validation })
    }

    async fn run(&self, subject: &Subject<'_>) -> Result<Output> {
        let plaintext = self.stage.decrypt(subject.job).await?;
        let (stage, outside) = match self.validates {
            true => Box::pin(bundle::with_local_schemas(subject, &self.stage)).await?,
            false => (self.stage.clone(), None),
        };
        let core = Core::acquire().await;
        let [helm, for_decoys] = [outside.is_some(), true].map(|skips_schema| {
            let mut helm = self.helm.clone();
            helm.arguments.extend(skips_schema.then(|| "--skip-schema-validation".into()));
            helm.arguments.extend(["--", &self.release, CHART].map(String::from));
            helm
        });
        let mut output = helm.render(subject, (&stage, &plaintext), &for_decoys, &core).await?;
        if let Some(reason) = outside {
            output.warnings.push(format!("the chart's values were not validated: {reason}"));
            // The address may answer again.
            output.expires_at = Timestamp::now().checked_add(limits::UNVALIDATED_LIFETIME).ok();
        }
        Ok(output)
    }
}

/// Stages what Helm would load from `directory`. What `.helmignore` leaves out is no input, so it causes no render.
pub(super) async fn add_chart(stage: &mut Stage, target: &str, tree: &Tree, directory: &str) -> Result<()> {
    tree.file(&path::join(directory, "Chart.yaml")).await?;
    let rules = match tree.optional_file(&path::join(directory, ".helmignore")).await? {
        Some(file) => IgnoreRules::parse(&String::from_utf8_lossy(&file.read().await?)),
        None => IgnoreRules::parse(""),
    };
    let skip = |path: &str, is_directory| {
        path == ".helmignore" || overrides::is_override_file(path) || rules.ignores(path, is_directory)
    };
    stage.may_decrypt(path::join(target, "values.yaml"), &path::join(directory, "values.yaml"), Content::Values);
    stage.add_directory(target, tree, directory, skip).await
}

fn release_name<'a>(subject: &Subject<'a>, options: &'a HelmSource) -> &'a str {
    let instance = subject.request.app_name.as_str();
    if options.release_name.is_empty() {
        instance.split_once('_').map_or(instance, |(_, name)| name)
    } else {
        &options.release_name
    }
}

/// Each option is one argument with its value, so that no value is taken for an option.
fn template_arguments(subject: &Subject<'_>, options: &HelmSource) -> Vec<String> {
    let namespace =
        if options.namespace.is_empty() { &subject.request.destination_namespace } else { &options.namespace };
    let (kube_version, api_versions) = invocation::capabilities(subject, &options.kube_version, &options.api_versions);
    let valued = [("namespace", namespace.as_str()), ("kube-version", kube_version)]
        .into_iter()
        .chain(api_versions.iter().map(|version| ("api-versions", version.as_str())))
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| format!("--{name}={value}"));
    let switches = [
        ("--include-crds", !options.skip_crds),
        ("--skip-tests", options.skip_tests),
        ("--skip-schema-validation", options.skip_schema_validation),
    ];
    let switches = switches.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| name.to_owned());
    std::iter::once("template".to_owned()).chain(valued).chain(switches).collect()
}
