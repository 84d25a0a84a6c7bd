//! `windlass appset generate`, and the flags of ApplicationSets that `windlass run` shares.

use std::io;
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use serde_json::{Value, json};
use windlass_api::{ApplicationSet, PreservedFields};
use windlass_appset::{GeneratorOptions, Installation, Metrics, Options, Preview};
use windlass_cluster::Api;
use windlass_core::applicationset::plan::{Policy, Rules};
use windlass_core::object::text;
use windlass_core::{manifest, yaml};
use windlass_source::{Config, Sources};

use super::{Outcome, print, sandbox_worker};

#[derive(Subcommand)]
pub enum AppsetCommand {
    /// Print the Applications that the ApplicationSets in a file would have; nothing is changed
    Generate(Generate),
}

#[derive(Args)]
pub struct Generate {
    /// A file with one or more ApplicationSets; `-` is standard input
    file: PathBuf,
    /// Where the installation's clusters, repository Secrets and plugins are
    #[arg(long, short, env = "WINDLASS_NAMESPACE", default_value = "argocd")]
    namespace: String,
    /// The installation's cluster [default: $KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Read nothing from a cluster
    #[arg(long, conflicts_with = "kubeconfig")]
    offline: bool,
    /// What to print
    #[arg(long, short, value_enum, default_value = "yaml")]
    output: Output,
    #[command(flatten)]
    generators: GeneratorFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    Yaml,
    Json,
    Name,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "ApplicationSets")]
pub struct AppsetFlags {
    /// Also serve the ApplicationSets of these namespaces (globs); each must be an Application namespace too
    #[arg(long, env = "WINDLASS_APPLICATIONSET_NAMESPACES", value_name = "GLOB", value_delimiter = ',')]
    applicationset_namespaces: Vec<String>,
    /// Bind every ApplicationSet to sync, create-only, create-update or create-delete
    #[arg(long, env = "WINDLASS_APPLICATIONSET_POLICY", value_name = "POLICY")]
    applicationset_policy: Option<Policy>,
    /// Let an ApplicationSet's own applicationsSync go before that policy
    #[arg(long, env = "WINDLASS_APPLICATIONSET_POLICY_OVERRIDE")]
    applicationset_policy_override: bool,
    /// Annotations of generated Applications that others may set
    #[arg(long, env = "WINDLASS_PRESERVED_ANNOTATIONS", value_name = "KEY", value_delimiter = ',')]
    preserved_annotations: Vec<String>,
    /// Labels of generated Applications that others may set
    #[arg(long, env = "WINDLASS_PRESERVED_LABELS", value_name = "KEY", value_delimiter = ',')]
    preserved_labels: Vec<String>,
    /// Labels of ApplicationSets to report in the metric argocd_appset_labels
    #[arg(long, env = "WINDLASS_METRICS_APPLICATIONSET_LABELS", value_name = "LABELS", value_delimiter = ',')]
    metrics_applicationset_labels: Vec<String>,
    #[command(flatten)]
    generators: GeneratorFlags,
}

#[derive(Args, Clone)]
struct GeneratorFlags {
    /// In the patterns of Git file generators, let * stop at / and ** cross it
    #[arg(long, env = "WINDLASS_NEW_GIT_FILE_GLOBBING")]
    new_git_file_globbing: bool,
    /// Refuse the pull request and SCM provider generators
    #[arg(long, env = "WINDLASS_DISABLE_SCM_PROVIDERS")]
    disable_scm_providers: bool,
    /// The only api addresses that pull request and SCM provider generators may name
    #[arg(long, env = "WINDLASS_ALLOWED_SCM_PROVIDERS", value_name = "URL", value_delimiter = ',')]
    allowed_scm_providers: Vec<String>,
    /// Let a tokenRef name only Secrets labelled argocd.argoproj.io/secret-type: scm-creds
    #[arg(long, env = "WINDLASS_TOKEN_REF_STRICT_MODE")]
    token_ref_strict_mode: bool,
    /// A PEM file with the certificates to trust at an api address
    #[arg(long, env = "WINDLASS_SCM_ROOT_CA", value_name = "FILE")]
    scm_root_ca: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum AppsetError {
    #[error("cannot read {0}: {1}")]
    Read(PathBuf, io::Error),
    #[error("{0} holds no ApplicationSet")]
    NoApplicationSet(PathBuf),
    #[error("the ApplicationSet '{0}': {1}")]
    Failed(String, String),
}

impl AppsetFlags {
    pub fn options(self) -> Result<Options, AppsetError> {
        let preserved =
            PreservedFields { annotations: tidy(self.preserved_annotations), labels: tidy(self.preserved_labels) };
        let rules = Rules {
            policy: self.applicationset_policy,
            policy_override: self.applicationset_policy_override,
            preserved,
        };
        Ok(Options {
            namespaces: tidy(self.applicationset_namespaces),
            rules,
            generators: self.generators.options()?,
            metrics: Metrics::new(tidy(self.metrics_applicationset_labels)),
        })
    }
}

impl GeneratorFlags {
    fn options(self) -> Result<GeneratorOptions, AppsetError> {
        let read = |path: PathBuf| std::fs::read_to_string(&path).map_err(|error| AppsetError::Read(path, error));
        Ok(GeneratorOptions {
            new_git_file_globbing: self.new_git_file_globbing,
            disable_scm_providers: self.disable_scm_providers,
            allowed_scm_providers: tidy(self.allowed_scm_providers),
            token_ref_strict_mode: self.token_ref_strict_mode,
            scm_root_ca: self.scm_root_ca.map(read).transpose()?.unwrap_or_default(),
        })
    }
}

/// People write lists as `a, b`, and charts leave variables empty.
fn tidy(list: Vec<String>) -> Vec<String> {
    list.iter().map(|item| item.trim().to_owned()).filter(|item| !item.is_empty()).collect()
}

pub async fn run(AppsetCommand::Generate(options): AppsetCommand) -> Outcome {
    let bytes = super::trial::read(&options.file).map_err(|error| AppsetError::Read(options.file.clone(), error))?;
    let objects = manifest::read_file(&options.file.to_string_lossy(), &bytes)?;
    let sets: Vec<_> =
        objects.iter().map(manifest::Manifest::object).filter(|one| one["kind"] == "ApplicationSet").collect();
    if sets.is_empty() {
        return Err(AppsetError::NoApplicationSet(options.file).into());
    }

    // Lists and public repositories need no cluster, so its absence is told only where something fails.
    let (mut installation, mut note) = (None, String::new());
    if !options.offline {
        match async { Installation::read(Api::home(options.kubeconfig.as_deref()).await?, &options.namespace).await }
            .await
        {
            Ok(read) => installation = Some(read),
            Err(error) => note = format!(" (no installation was read: {error})"),
        }
    }
    let data_dir = tempfile::tempdir()?;
    let sources = Sources::open(Config {
        plugin_sockets: windlass_plugin::socket_directory(),
        data_dir: data_dir.path().into(),
        allowed_local_roots: sets.iter().flat_map(|set| local_repositories(&set["spec"]["generators"])).collect(),
        cache_limit_bytes: 1 << 30,
        // Nothing is rendered, so the cache stays empty.
        cache_key: Default::default(),
        sandbox: sandbox_worker::sandbox()?,
    })?;
    let preview = Preview::new(installation, &options.namespace, sources, options.generators.options()?);

    let mut applications = Vec::new();
    for object in sets {
        let name = text(&object["metadata"]["name"]).to_owned();
        let failed = |reason| AppsetError::Failed(name.clone(), reason);
        let mut set: ApplicationSet = serde_json::from_value(object).map_err(|error| failed(error.to_string()))?;
        if set.metadata.namespace.is_empty() {
            set.metadata.namespace = options.namespace.clone();
        }
        applications.extend(preview.applications(&set).await.map_err(|fault| failed(format!("{fault}{note}")))?);
    }
    print(&match options.output {
        Output::Yaml => applications.iter().map(|one| format!("---\n{}", yaml::to_string(one))).collect(),
        Output::Json => format!("{:#}\n", json!({"apiVersion": "v1", "kind": "List", "items": applications})),
        Output::Name => applications.iter().map(|one| format!("{}\n", text(&one["metadata"]["name"]))).collect(),
    })
}

/// The local repositories that the user named may be read. One that a fetched file names may not.
fn local_repositories(value: &Value) -> Vec<PathBuf> {
    let named = text(&value["repoURL"]).trim_start_matches("file://");
    let children =
        value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|one| one.values()));
    children.flat_map(local_repositories).chain(named.starts_with('/').then(|| named.into())).collect()
}
