//! `windlass render`: what an Application would deploy, with no cluster.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use clap::{Args, ValueEnum};
use serde_json::Value;
use windlass_api::names::annotation::MANIFEST_GENERATE_PATHS;
use windlass_api::{AppProject, Application, ApplicationSource};
use windlass_core::object::text;
use windlass_core::secret::SettingsSecret;
use windlass_core::settings::parameters::{self, Refusal, SourceParameters};
use windlass_core::{manifest, repo_url, yaml};
use windlass_source::{ClusterFacts, Config, Freshness, RenderRequest, SourceSettings, Sources, WorkingTree};

use super::{Outcome, print, sandbox_worker};

#[derive(Args)]
pub struct Render {
    /// A file with one or more Applications; `-` is standard input
    file: PathBuf,
    /// Read the Application's repository from this checkout, uncommitted changes included, instead of fetching it
    #[arg(long, short, value_name = "DIR")]
    working_tree: Option<PathBuf>,
    /// Render this instead of targetRevision; give it once for each source. With --working-tree, a revision of that checkout
    #[arg(long, short)]
    revision: Vec<String>,
    /// A file with argocd-cm, argocd-cmd-params-cm, argocd-tls-certs-cm, argocd-ssh-known-hosts-cm, repository Secrets or SOPS keys; may be repeated
    #[arg(long, value_name = "FILE")]
    settings: Vec<PathBuf>,
    /// The Kubernetes version that charts see [default: Helm's own]
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<String>,
    /// More APIs that charts see, such as monitoring.coreos.com/v1
    #[arg(long, value_name = "API", value_delimiter = ',')]
    api_versions: Vec<String>,
    /// What to print
    #[arg(long, short, value_enum, default_value = "yaml")]
    output: Output,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    Yaml,
    Json,
}

#[derive(Debug, thiserror::Error)]
enum RenderError {
    #[error("cannot read {0}: {1}")]
    Read(PathBuf, io::Error),
    #[error(transparent)]
    Manifest(#[from] manifest::ManifestError),
    #[error("{0} holds no Application")]
    NoApplication(PathBuf),
    #[error("{0}: {1}")]
    Shape(PathBuf, serde_json::Error),
    #[error("{0}: every value under '{1}' must be text; put values such as \"true\" in quotes")]
    NotText(PathBuf, &'static str),
    #[error(transparent)]
    Parameters(#[from] Refusal),
    #[error("{0} holds {1}, which is neither a repository Secret, a SOPS key nor a ConfigMap of settings")]
    NotSettings(PathBuf, String),
    #[error("the Application '{0}' has no Git source whose repoURL is a remote of {1}")]
    NotThisRepository(String, PathBuf),
    #[error("--revision is given {1} times, but the Application '{0}' has fewer sources")]
    TooManyRevisions(String, usize),
    #[error("the Application '{0}': {1}")]
    Source(String, windlass_source::SourceError),
}

pub async fn run(options: Render) -> Outcome {
    let mut requests = Vec::new();
    for object in read_objects(&options.file)?.into_iter().filter(|object| object["kind"] == "Application") {
        let application =
            serde_json::from_value(object).map_err(|error| RenderError::Shape(options.file.clone(), error))?;
        requests.push(options.request(application)?);
    }
    if requests.is_empty() {
        return Err(RenderError::NoApplication(options.file).into());
    }

    // The local repositories that the user named may be read. One that a fetched file names may not.
    let named = requests
        .iter()
        .flat_map(|(request, _)| &request.sources)
        .map(|source| source.repo_url.trim_start_matches("file://"));
    let data_dir = tempfile::tempdir()?;
    let sources = Sources::open(Config {
        plugin_sockets: windlass_plugin::socket_directory(),
        data_dir: data_dir.path().into(),
        allowed_local_roots: named.filter(|path| path.starts_with('/')).map(PathBuf::from).collect(),
        cache_limit_bytes: 1 << 30,
        cache_key: random_key()?.into(),
        sandbox: sandbox_worker::sandbox()?,
    })?;
    let (settings, parameters) = read_settings(&options.settings)?;
    sources.configure(settings);
    sources.restrict(parameters);

    let mut manifests = Vec::new();
    for (request, working_trees) in &requests {
        let rendered = sources.render_with(request, working_trees).await;
        let rendered = rendered.map_err(|error| RenderError::Source(request.app_name.clone(), error))?;
        for warning in rendered.warnings {
            eprintln!("windlass: {warning}");
        }
        manifests.extend(rendered.manifests);
    }
    let objects = manifests.iter().map(manifest::Manifest::object);
    print(&match options.output {
        Output::Yaml => objects.map(|object| format!("---\n{}", yaml::to_string(&object))).collect(),
        Output::Json => format!(
            "{:#}\n",
            serde_json::json!({"apiVersion": "v1", "kind": "List", "items": Value::from_iter(objects)})
        ),
    })
}

fn random_key() -> io::Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(hex::encode(bytes))
}

impl Render {
    fn request(
        &self,
        Application { metadata, spec, .. }: Application,
    ) -> Result<(RenderRequest, Vec<WorkingTree>), RenderError> {
        let mut sources = spec.all_sources().to_vec();
        if self.revision.len() > sources.len() {
            return Err(RenderError::TooManyRevisions(metadata.name, self.revision.len()));
        }
        let mut working_trees = Vec::new();
        if let Some(directory) = &self.working_tree {
            let directory = checkout_root(directory)?;
            let repo_url = repository_of(&directory, &sources);
            let repo_url =
                repo_url.ok_or_else(|| RenderError::NotThisRepository(metadata.name.clone(), directory.clone()))?;
            // Given by its path, the checkout is fetched from like any repository.
            for (source, revision) in sources.iter_mut().zip(&self.revision) {
                if repo_url::normalize(&source.repo_url) == repo_url && !revision.is_empty() {
                    source.repo_url = directory.to_string_lossy().into_owned();
                }
            }
            working_trees.push(WorkingTree { repo_url, directory });
        }

        let mut project = AppProject::default();
        project.metadata.name = spec.project_name().to_owned();
        project.spec.source_repos = vec!["*".into()];
        let cluster = ClusterFacts {
            kube_version: self.kube_version.clone().unwrap_or_default(),
            api_versions: self.api_versions.clone(),
        };
        let request = RenderRequest {
            app_name: metadata.name,
            project: Arc::new(project),
            destination_namespace: spec.destination.namespace,
            sources,
            revisions: self.revision.clone(),
            cluster: Arc::new(cluster),
            freshness: Freshness::Since(Instant::now()),
            generate_paths: metadata.annotations.get(MANIFEST_GENERATE_PATHS).cloned().unwrap_or_default(),
            ..RenderRequest::default()
        };
        Ok((request, working_trees))
    }
}

/// What `git` prints in `directory`; nothing where that is no checkout.
fn ask_git(directory: &Path, arguments: &[&str]) -> String {
    let output = Command::new("git").current_dir(directory).args(arguments).output();
    output.map(|output| String::from_utf8_lossy(&output.stdout).trim_end().to_owned()).unwrap_or_default()
}

fn checkout_root(directory: &Path) -> Result<PathBuf, RenderError> {
    let root = directory.join(ask_git(directory, &["rev-parse", "--show-cdup"]));
    root.canonicalize().map_err(|error| RenderError::Read(directory.into(), error))
}

/// The normalized address that the checkout stands in for: the only Git repository, or the one that is a remote of it.
fn repository_of(directory: &Path, sources: &[ApplicationSource]) -> Option<String> {
    let in_git = sources.iter().filter(|source| source.chart.is_empty() && !source.repo_url.starts_with("oci://"));
    let urls: Vec<String> = in_git.map(|source| repo_url::normalize(&source.repo_url)).collect();
    if urls.iter().all(|url| Some(url) == urls.first()) {
        return urls.into_iter().next();
    }
    // People clone by SSH what their cluster reads by HTTPS.
    let host_and_path =
        |url: &str| url.rsplit("://").next().and_then(|rest| rest.rsplit('@').next()).map(str::to_owned);
    let remotes = ask_git(directory, &["remote", "--verbose"]);
    let remotes: Vec<_> = remotes.split_whitespace().map(|word| host_and_path(&repo_url::normalize(word))).collect();
    urls.into_iter().find(|url| remotes.contains(&host_and_path(url)))
}

fn read_settings(paths: &[PathBuf]) -> Result<(SourceSettings, SourceParameters), RenderError> {
    let (mut settings, mut parameters) = (SourceSettings::default(), SourceParameters::default());
    for path in paths {
        for object in read_objects(path)? {
            let strings = |key: &'static str| {
                let strings = serde_json::from_value::<Option<windlass_api::StringMap>>(object[key].clone());
                // The parser's message would quote the value, which may be a password.
                strings.map(Option::unwrap_or_default).map_err(|_| RenderError::NotText(path.clone(), key))
            };
            match (text(&object["kind"]), text(&object["metadata"]["name"])) {
                ("ConfigMap", "argocd-cm") => settings.argocd_cm = strings("data")?,
                ("ConfigMap", parameters::CONFIG_MAP) => parameters = SourceParameters::of(&strings("data")?)?,
                ("ConfigMap", "argocd-tls-certs-cm") => settings.tls_certs = strings("data")?,
                ("ConfigMap", "argocd-ssh-known-hosts-cm") => {
                    settings.ssh_known_hosts = strings("data")?.remove("ssh_known_hosts").unwrap_or_default();
                }
                (kind, name) => {
                    let mut secret = SettingsSecret::from_object(&object);
                    if kind != "Secret"
                        || !(matches!(secret.secret_type(), "repository" | "repo-creds") || secret.is_sops_key())
                    {
                        return Err(RenderError::NotSettings(path.clone(), format!("the {kind} '{name}'")));
                    }
                    secret.data.extend(strings("stringData")?.into_iter().map(|(key, value)| (key, value.into())));
                    settings.secrets.push(secret);
                }
            }
        }
    }
    Ok((settings, parameters))
}

fn read_objects(path: &Path) -> Result<Vec<Value>, RenderError> {
    let bytes = super::trial::read(path).map_err(|error| RenderError::Read(path.into(), error))?;
    Ok(manifest::read_file(&path.to_string_lossy(), &bytes)?.iter().map(manifest::Manifest::object).collect())
}
