//! `windlass render`, and Jsonnet sources, which need this program as their worker.

use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use serde_json::{Value, json};
use windlass_sandbox::Sandbox;
use windlass_source::{Config, Freshness, RenderRequest, Sources};
use windlass_testbed::{GitServer, Repo, Scratch};

const WINDLASS: &str = env!("CARGO_BIN_EXE_windlass");

fn config_map(name: &str) -> String {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}).to_string()
}

/// The names of what is printed for an Application with this source, or the error.
fn render(source: Value, arguments: &[&str]) -> Result<Vec<String>, String> {
    let directory = Scratch::new("render").unwrap();
    let spec = json!({"source": source, "destination": {"namespace": "prod"}});
    let application = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": "shop"}, "spec": spec});
    let file = directory.write("shop.yaml", application.to_string()).unwrap();
    let output = Command::new(WINDLASS).arg("render").arg(file).args(arguments).output().unwrap();
    if !output.status.success() {
        return Err(String::from_utf8(output.stderr).unwrap());
    }
    let manifests = windlass_core::manifest::read_file("output", &output.stdout).unwrap();
    Ok(manifests.iter().map(|manifest| manifest.object()["metadata"]["name"].as_str().unwrap().to_owned()).collect())
}

#[test]
fn an_application_is_rendered_from_its_remote_a_revision_or_a_working_tree() {
    let server = GitServer::start().unwrap();
    let repo = server.repo("shop.git").unwrap();
    let first = repo.write("app/a.yaml", config_map("first")).commit();
    repo.write("app/a.yaml", config_map("second")).commit();
    repo.write("app/a.yaml", config_map("edited"));
    let (source, inside) = (json!({"repoURL": repo.url(), "path": "app"}), repo.path().join("app"));
    let inside = inside.to_str().unwrap();
    assert_eq!(render(source.clone(), &[]).unwrap(), ["second"]);
    assert_eq!(render(source.clone(), &["--revision", &first, "--output", "json"]).unwrap(), ["first"]);

    server.set_available(&repo, false);
    assert_eq!(render(source.clone(), &["--working-tree", inside]).unwrap(), ["edited"]);
    assert_eq!(render(source.clone(), &["--working-tree", inside, "--revision", &first]).unwrap(), ["first"]);
    assert!(render(source.clone(), &[]).unwrap_err().contains("503"));

    std::os::unix::fs::symlink("../../elsewhere.yaml", repo.path().join("app/link.yaml")).unwrap();
    assert!(render(source, &["--working-tree", inside]).unwrap_err().contains("'app/link.yaml' leads outside"));
}

#[test]
fn settings_come_from_files() {
    let directory = Scratch::new("render").unwrap();
    let repo = Repo::init(&directory, "shop").unwrap();
    repo.write("app/kustomization.yaml", "resources: [../a.yaml]").write("a.yaml", config_map("a")).commit();
    let data = json!({"kustomize.buildOptions": "--load-restrictor LoadRestrictionsNone"});
    let settings = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm"}, "data": data});
    let settings = directory.write("settings.yaml", settings.to_string()).unwrap();
    let source = json!({"repoURL": repo.url(), "path": "app"});
    assert!(render(source.clone(), &[]).unwrap_err().contains("a.yaml"));
    assert_eq!(render(source, &["--settings", settings.to_str().unwrap()]).unwrap(), ["a"]);
}

#[test]
fn jsonnet_takes_variables_and_reads_nothing_outside_its_repository() {
    let directory = Scratch::new("render").unwrap();
    let repo = Repo::init(&directory, "shop").unwrap();
    let program = format!(
        "function(n) [{} + {{metadata: {{name: std.extVar('app') + i}}}} for i in std.range(1, n)]",
        config_map("")
    );
    repo.write("app/main.jsonnet", program).write("app/z.yaml", config_map("plain")).commit();
    let jsonnet = json!({"extVars": [{"name": "app", "value": "$ARGOCD_APP_NAME"}], "tlas": [{"name": "n", "value": "1 + 1", "code": true}]});
    let source = json!({"repoURL": repo.url(), "path": "app", "directory": {"jsonnet": jsonnet}});
    assert_eq!(render(source.clone(), &[]).unwrap(), ["shop1", "shop2", "plain"]);

    let outside = directory.write("outside.txt", "text").unwrap();
    std::os::unix::fs::symlink(&outside, repo.path().join("link.txt")).unwrap();
    for path in [outside.to_str().unwrap(), "../../outside.txt", "../link.txt"] {
        repo.write("app/main.jsonnet", format!("{} + {{data: {{text: importstr '{path}'}}}}", config_map("a")))
            .commit();
        let message = render(source.clone(), &[]).unwrap_err();
        assert!(
            message.contains(path.trim_start_matches("../")) && message.contains("outside the repository"),
            "{message}"
        );
    }
}

#[tokio::test]
async fn a_commit_to_a_jsonnet_library_renders_the_programs_that_import_it() {
    let directory = Scratch::new("render").unwrap();
    let repo = Repo::init(&directory, "shop").unwrap();
    let sources = Sources::open(Config {
        plugin_sockets: Default::default(),
        data_dir: directory.join("data"),
        allowed_local_roots: vec![repo.path().into()],
        cache_limit_bytes: 1 << 20,
        cache_key: "key".into(),
        sandbox: Sandbox::new(vec![WINDLASS.into(), "sandbox-worker".into()]),
    })
    .unwrap();
    let mut registry = prometheus_client::registry::Registry::default();
    sources.register_metrics(&mut registry);
    repo.write("one/main.jsonnet", "import 'a.libsonnet'").write("two/main.jsonnet", "import 'b.libsonnet'");
    repo.write("vendor/b.libsonnet", config_map("b"));

    for (file, contents, names, renders_so_far) in [
        ("vendor/a.libsonnet", config_map("a"), ["a", "b"], 2),
        ("vendor/unused.libsonnet", config_map("unused"), ["a", "b"], 2),
        ("vendor/a.libsonnet", "import 'b.libsonnet'".into(), ["b", "b"], 3),
        ("vendor/b.libsonnet", config_map("c"), ["c", "c"], 5),
        // A new file beside the program now comes before the library's.
        ("two/b.libsonnet", config_map("own"), ["c", "own"], 6),
    ] {
        repo.write(file, contents).commit();
        let source =
            |path| json!({"repoURL": repo.url(), "path": path, "directory": {"jsonnet": {"libs": ["vendor"]}}});
        let request = RenderRequest {
            app_name: "shop".into(),
            project: Arc::default(),
            destination_namespace: String::new(),
            sources: serde_json::from_value(json!([source("one"), source("two")])).unwrap(),
            revisions: Vec::new(),
            cluster: Arc::default(),
            freshness: Freshness::Since(Instant::now()),
            ..Default::default()
        };
        let manifests = sources.render(&request).await.unwrap().manifests;
        assert_eq!(
            manifests.iter().map(|manifest| manifest.object()["metadata"]["name"].take()).collect::<Vec<_>>(),
            names
        );
        let mut metrics = String::new();
        prometheus_client::encoding::text::encode(&mut metrics, &registry).unwrap();
        let wanted = format!("windlass_render_total{{source_type=\"Directory\"}} {renders_so_far}\n");
        assert!(metrics.contains(&wanted), "after {file}: {metrics}");
    }
}
