//! One `Sources`, one web server and one repository for each test.

pub mod gpg;
pub mod role;
pub mod web;

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use base64::Engine;
use prometheus_client::registry::Registry;
use serde_json::{Value, json};
use windlass_api::{AppProject, names};
use windlass_core::secret::SettingsSecret;
use windlass_sandbox::Sandbox;
use windlass_source::{ClusterFacts, Config, Freshness, RenderRequest, Rendered, SourceSettings, Sources};
use windlass_testbed::{Repo, Scratch};

use self::web::Web;

pub struct Lab {
    /// The web server serves all of it.
    pub directory: Scratch,
    pub web: Web,
    /// Served as `/shop.git`.
    pub repo: Repo,
    pub sources: Sources,
    pub settings: SourceSettings,
    /// Where `sources` is only its caller.
    replica: Option<role::Replica>,
}

impl Lab {
    pub fn new() -> Self {
        let directory = Scratch::new("sources").unwrap();
        let repo = Repo::init(&directory, "shop.git").unwrap();
        let (sources, replica) = open(&directory);
        Self {
            replica,
            web: Web::start(directory.path()),
            repo,
            sources,
            settings: SourceSettings::default(),
            directory,
        }
    }

    /// A new process on the same data directory.
    pub fn restart(&mut self) {
        (self.sources, self.replica) = open(&self.directory);
        self.sources.configure(self.settings.clone());
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.web.url)
    }

    pub fn another_repo(&self, name: &str) -> Repo {
        Repo::init(&self.directory, name).unwrap()
    }

    pub fn set(&mut self, key: &str, value: &str) {
        self.settings.argocd_cm.insert(key.into(), value.into());
        assert!(self.sources.configure(self.settings.clone()));
    }

    /// Makes this the only Secret.
    pub fn set_secret(&mut self, kind: &str, data: &[(&str, &str)]) {
        let mut secret = SettingsSecret::default();
        secret.metadata.name = "access".into();
        secret.metadata.labels.insert(names::label::SECRET_TYPE.into(), kind.into());
        secret.data = data.iter().map(|(key, value)| (key.to_string(), (*value).into())).collect();
        self.settings.secrets = vec![secret];
        self.sources.configure(self.settings.clone());
    }

    /// For one source or a list of them. Unless a source names a repository, it is the directory `app` of `/shop.git`.
    pub fn request(&self, sources: Value) -> RenderRequest {
        let source = |mut source: Value| {
            if source.get("repoURL").is_none() {
                source["repoURL"] = self.url("shop.git").into();
                source.as_object_mut().unwrap().entry("path").or_insert("app".into());
            }
            serde_json::from_value(source).unwrap()
        };
        let sources = if let Value::Array(sources) = sources { sources } else { vec![sources] };
        RenderRequest {
            app_name: "shop".into(),
            project: project("default", &["*"]),
            destination_namespace: "prod".into(),
            sources: sources.into_iter().map(source).collect(),
            revisions: Vec::new(),
            cluster: Arc::new(ClusterFacts {
                kube_version: "v1.34.3-eks-1".into(),
                api_versions: vec!["example.com/v1".into()],
            }),
            freshness: Freshness::Since(Instant::now()),
            ..RenderRequest::default()
        }
    }

    pub async fn send(&self, request: &RenderRequest) -> Result<Rendered, String> {
        self.sources.render(request).await.map_err(|error| error.to_string())
    }

    pub async fn render(&self, sources: Value) -> Rendered {
        self.send(&self.request(sources)).await.unwrap()
    }

    pub async fn names(&self, sources: Value) -> Vec<String> {
        objects(&self.render(sources).await)
            .iter()
            .map(|object| object["metadata"]["name"].as_str().unwrap().into())
            .collect()
    }

    /// Asserts that the render fails with a message that holds `words`, and returns that message.
    pub async fn refuses(&self, sources: Value, words: &str) -> String {
        let message = self
            .send(&self.request(sources.clone()))
            .await
            .expect_err(&format!("{sources} should fail with '{words}'"));
        assert!(message.contains(words), "'{words}' is not in: {message}");
        message
    }

    /// How the last contact with this repository went.
    pub async fn connection_state(&self, url: &str) -> windlass_source::ConnectionState {
        let secret = SettingsSecret { data: [("url".to_owned(), url.into())].into(), ..SettingsSecret::default() };
        self.sources.connection_state(&secret, false).await.unwrap()
    }

    /// Tries the only Secret's repository now.
    pub async fn check_connection(&self) -> windlass_source::ConnectionState {
        self.sources.connection_state(&self.settings.secrets[0], true).await.unwrap()
    }

    /// The sum of a metric over its labels.
    pub fn metric(&self, name: &str) -> usize {
        metric(self.renderer(), name, "")
    }

    /// The sources that do the work.
    pub fn renderer(&self) -> &Sources {
        self.replica.as_ref().map_or(&self.sources, |replica| &replica.sources)
    }

    pub fn is_through_repo_role(&self) -> bool {
        self.replica.is_some()
    }

    pub fn renders(&self) -> usize {
        self.metric("windlass_render_total")
    }

    /// Packages a chart into the Helm repository `/charts`, and returns that repository's address.
    pub fn publish(&self, name: &str, versions: &[&str]) -> String {
        let work = self.another_repo(&format!("{name}-{}", versions[0]));
        write_chart(&work, name, name, "colour: grey\n");
        work.write(&format!("{name}/large.yaml"), "size: large\n");
        for version in versions {
            run(work.path(), "helm", &["package", name, "--version", version, "--destination", "../charts"]);
        }
        run(self.directory.path(), "helm", &["repo", "index", "charts"]);
        self.url("charts")
    }
}

/// The sum of a metric's samples whose labels hold this text.
pub fn metric(sources: &Sources, name: &str, label: &str) -> usize {
    let (mut registry, mut text) = (Registry::default(), String::new());
    sources.register_metrics(&mut registry);
    prometheus_client::encoding::text::encode(&mut text, &registry).unwrap();
    let samples = text.lines().filter(|line| line.split(['{', ' ']).next() == Some(name) && line.contains(label));
    samples.map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap()).sum()
}

fn open(directory: &Scratch) -> (Sources, Option<role::Replica>) {
    let sources = Sources::open(config(directory)).unwrap();
    if std::env::var_os("SOURCES_THROUGH_REPO_ROLE").is_none() {
        return (sources, None);
    }
    let replica = role::Replica::serve(sources, 0);
    (role::caller(&[&replica]), Some(replica))
}

pub fn config(directory: &Scratch) -> Config {
    Config {
        data_dir: directory.join("data"),
        allowed_local_roots: vec![directory.join("allowed")],
        cache_limit_bytes: 1 << 30,
        cache_key: "key".into(),
        sandbox: Sandbox::new(Vec::new()),
        plugin_sockets: directory.join("sockets"),
    }
}

pub fn project(name: &str, source_repos: &[&str]) -> Arc<AppProject> {
    Arc::new(
        serde_json::from_value(json!({"metadata": {"name": name}, "spec": {"sourceRepos": source_repos}})).unwrap(),
    )
}

pub fn objects(rendered: &Rendered) -> Vec<Value> {
    rendered.manifests.iter().map(|manifest| manifest.object()).collect()
}

pub fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  key: value\n")
}

/// A chart whose one ConfigMap, named as the chart, shows what it was rendered with.
pub fn write_chart(repo: &Repo, directory: &str, name: &str, values: &str) {
    let template = "apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Chart.Name }}
data:
  values: {{ omit .Values \"global\" | toJson | quote }}
  version: {{ .Chart.Version | quote }}
  release: {{ .Release.Name }} in {{ .Release.Namespace }}
  cluster: {{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.APIVersions.Has \"example.com/v1\" }}
";
    repo.write(&format!("{directory}/Chart.yaml"), chart_file(name, json!([])))
        .write(&format!("{directory}/values.yaml"), values)
        .write(&format!("{directory}/templates/out.yaml"), template);
}

pub fn chart_file(name: &str, dependencies: Value) -> String {
    json!({"apiVersion": "v2", "name": name, "version": "1.0.0", "dependencies": dependencies}).to_string()
}

/// The data of the ConfigMap `name`.
pub fn data(rendered: &Rendered, name: &str) -> Value {
    objects(rendered).into_iter().find(|object| object["metadata"]["name"] == name).expect(name)["data"].take()
}

pub fn values(rendered: &Rendered, chart: &str) -> Value {
    serde_json::from_str(data(rendered, chart)["values"].as_str().unwrap()).unwrap()
}

pub fn symlink(repo: &Repo, path: &str, target: impl AsRef<Path>) {
    let path = repo.path().join(path);
    let _ = std::fs::remove_file(&path);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(target, path).unwrap();
}

/// Commits `repo` with a submodule at `path`, pinned to `commit`.
pub fn commit_submodule(repo: &Repo, path: &str, url: &str, commit: &str) {
    repo.write(".gitmodules", format!("[submodule \"one\"]\n\tpath = {path}\n\turl = {url}\n")).commit();
    repo.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{commit},{path}")]).unwrap();
    repo.git(&["commit", "--quiet", "--message=Pin the submodule"]).unwrap();
}

pub fn basic(username: &str, password: &str) -> String {
    format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(format!("{username}:{password}")))
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, bytes))
}

/// A gzipped tar archive. The names go in unchecked, and contents that start with `-> ` make a symlink.
pub fn tar_gz(files: &[(&str, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (name, contents) in files {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        let target = contents.strip_prefix("-> ");
        let contents = if target.is_some() { "" } else { contents };
        if let Some(target) = target {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_link_name(target).unwrap();
        }
        header.set_size(contents.len() as u64);
        header.set_mode(0o644);
        header.set_cksum();
        builder.append(&header, contents.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap().finish().unwrap()
}

pub fn run(directory: &Path, program: &str, arguments: &[&str]) -> Vec<u8> {
    let output = Command::new(program).current_dir(directory).args(arguments).output().expect(program);
    assert!(output.status.success(), "{program} {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}
