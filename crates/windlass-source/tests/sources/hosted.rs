//! What hosted registries, chart repositories and Git hosts do, by their own documents.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::web::{Reply, challenge};
use crate::support::*;

struct Registry {
    /// The only token that is good is the last one issued, unless this is raised.
    serial: Arc<AtomicUsize>,
    layer: Arc<Mutex<Vec<u8>>>,
    url: String,
}

fn chart(version: &str) -> Vec<u8> {
    tar_gz(&[("db/Chart.yaml", &chart_file("db", json!([]))), ("db/templates/a.yaml", &config_map(version))])
}

/// Holds one chart under every tag, in a layer of the type that Helm wrote before 3.7. Like ECR Public, it answers an
/// ended token with 400: <https://docs.aws.amazon.com/AmazonECR/latest/public/public-troubleshooting.html>
fn registry(lab: &mut Lab, expires_in: u64) -> Registry {
    let registry = Registry {
        serial: Arc::default(),
        layer: Arc::new(chart("first").into()),
        url: lab.web.url.replace("http", "oci"),
    };
    let (serial, layer, realm) =
        (registry.serial.clone(), registry.layer.clone(), format!("Bearer realm=\"{}\"", lab.url("token")));
    lab.web.intercept(move |request| {
        let layer = layer.lock().clone();
        let layers = json!([{"mediaType": "application/tar+gzip", "digest": format!("sha256:{}", sha256(&layer))}]);
        let manifest = json!({"config": {"mediaType": "application/vnd.cncf.helm.config.v1+json"}, "layers": layers}).to_string();
        let digest = format!("sha256:{}", sha256(manifest.as_bytes()));
        Some(match (request.path.as_str(), request.header("authorization")) {
            ("/token", _) => challenge(request, &basic("ann", "hunter2")).unwrap_or_else(|| {
                Reply::ok(json!({"token": (serial.fetch_add(1, Ordering::Relaxed) + 1).to_string(), "expires_in": expires_in}).to_string())
            }),
            (path, _) if !path.starts_with("/v2/") => return None,
            (_, "") => Reply::new(401, &[("WWW-Authenticate", &realm)], ""),
            (_, token) if token != format!("Bearer {}", serial.load(Ordering::Relaxed)) => Reply::new(400, &[], r#"{"errors": [{"code": "DENIED"}]}"#),
            (path, _) if path.contains("/blobs/") => Reply::ok(layer),
            (path, _) if path.ends_with("/tags/list") => Reply::ok(r#"{"tags": ["1.0.0"]}"#),
            _ => Reply::new(200, &[("Docker-Content-Digest", &digest)], if request.method == "HEAD" { "" } else { &manifest }),
        })
    });
    let login =
        [("url", &*registry.url), ("username", "ann"), ("password", "hunter2"), ("insecureOCIForceHttp", "true")];
    lab.set_secret("repo-creds", &login);
    registry
}

impl Registry {
    fn source(&self) -> Value {
        json!({"repoURL": format!("{}/charts/db", self.url), "path": ".", "targetRevision": "stable"})
    }
}

#[tokio::test]
async fn a_token_is_replaced_when_it_is_refused_in_any_way_and_before_it_ends() {
    let mut lab = Lab::new();
    let lasting = registry(&mut lab, 3600);
    lab.render(lasting.source()).await;
    lasting.serial.fetch_add(1, Ordering::Relaxed);
    lab.render(lasting.source()).await;
    lab.render(lasting.source()).await;
    assert_eq!(lab.web.count("/token"), 2);

    let mut lab = Lab::new();
    let brief = registry(&mut lab, 1);
    lab.render(brief.source()).await;
    let before = lab.web.count("/token");
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    lab.render(brief.source()).await;
    assert_eq!(lab.web.count("/token"), before + 1);
}

/// <https://docs.docker.com/docker-hub/usage/pulls/>
#[tokio::test]
async fn a_tag_is_pulled_only_when_it_has_moved() {
    let mut lab = Lab::new();
    let registry = registry(&mut lab, 3600);
    let pulls = || {
        let of_manifests = lab.web.requests().into_iter().filter(|request| request.path.contains("/manifests/"));
        of_manifests.filter(|request| request.method == "GET" && !request.header("authorization").is_empty()).count()
    };
    for _ in 0..3 {
        assert_eq!(lab.names(registry.source()).await, ["first"]);
    }
    assert_eq!(pulls(), 1);
    *registry.layer.lock() = chart("second");
    assert_eq!((lab.names(registry.source()).await, pulls()), (vec!["second".to_owned()], 2));
}

#[tokio::test]
async fn a_dependency_gets_the_login_of_a_registry_that_the_project_lists() {
    let mut lab = Lab::new();
    let registry = registry(&mut lab, 3600);
    write_chart(&lab.repo, "app", "web", "");
    let dependency = json!([{"name": "db", "version": "1.0.0", "repository": format!("{}/charts", registry.url)}]);
    lab.repo.write("app/Chart.yaml", chart_file("web", dependency)).commit();
    let mut request = lab.request(json!({}));
    request.project = project("unlisted", &[&lab.url("shop.git")]);
    assert!(lab.send(&request).await.is_err() && !lab.web.saw_credentials());
    let mut request = lab.request(json!({}));
    request.project = project("listed", &[&lab.url("shop.git"), &registry.url]);
    assert_eq!(data(&lab.send(&request).await.unwrap(), "first")["key"], "value");
}

/// <https://learn.microsoft.com/azure/storage/common/storage-sas-overview>
#[tokio::test]
async fn the_signature_in_a_repositorys_address_opens_its_charts_too() {
    let lab = Lab::new();
    let (url, signature) = (lab.publish("db", &["1.0.0"]), "sv=2024-11-04&sig=a%2Bb%3D");
    lab.web.intercept(move |request| (request.query != signature).then(|| Reply::new(403, &[], "")));
    assert_eq!(
        lab.names(json!({"repoURL": format!("{url}?{signature}"), "chart": "db", "targetRevision": "1.0.0"})).await,
        ["db"]
    );
}

/// <https://docs.gitlab.com/administration/settings/user_and_ip_rate_limits/#response-headers>
#[tokio::test]
async fn one_busy_or_failing_answer_fails_no_render() {
    for status in [429, 503] {
        let lab = Lab::new();
        lab.repo.write("app/a.yaml", config_map("a")).commit();
        let (url, seen) = (lab.publish("db", &["1.0.0"]), Mutex::new(std::collections::HashSet::new()));
        lab.web.intercept(move |request| {
            seen.lock().insert(request.path.clone()).then(|| Reply::new(status, &[("Retry-After", "1")], ""))
        });
        assert_eq!(
            lab.names(json!([{}, {"repoURL": url, "chart": "db", "targetRevision": "1.0.0"}])).await,
            ["a", "db"]
        );
    }
}

/// <https://git-scm.com/docs/gitattributes#_end_of_line_conversion>
#[tokio::test]
async fn a_generated_config_map_has_the_name_that_it_has_in_a_checkout() {
    let lab = Lab::new();
    let files = ["run.bat", "auto.txt", "kept.bin", "deep/run.bat", "by-macro.ini"];
    let generator = |(number, file)| json!({"name": format!("n{number}"), "files": [file]});
    let generators: Vec<_> = files.iter().enumerate().map(generator).collect();
    for file in files {
        lab.repo.write(&format!("app/{file}"), "one\ntwo\n");
    }
    let rules =
        "[attr]dos text eol=crlf\r\n*.bat eol=crlf\r\n*.txt text=auto eol=crlf\n*.bin eol=crlf binary\n*.ini dos\n";
    lab.repo.write(".gitattributes", rules).write("app/deep/.gitattributes", "*.bat eol=lf\n");
    lab.repo.write("app/kustomization.yaml", json!({"configMapGenerator": generators}).to_string()).commit();

    run(lab.directory.path(), "git", &["clone", "--quiet", "shop.git", "checkout"]);
    let built = String::from_utf8(run(lab.directory.path(), "kustomize", &["build", "checkout/app"])).unwrap();
    let expected: Vec<_> = built.lines().filter_map(|line| line.strip_prefix("  name: ")).collect();
    assert!(built.contains("\\r\\n"), "{built}");
    assert_eq!(lab.names(json!({})).await, expected);
}

/// <https://git-scm.com/docs/protocol-v2#_ls_refs>
#[tokio::test]
async fn tags_are_asked_for_only_by_a_revision_that_may_be_one() {
    let lab = Lab::new();
    lab.repo.write("app/a.yaml", config_map("tagged")).commit();
    lab.repo.git(&["tag", "--annotate", "--message=One", "v1.0.0"]).unwrap();
    lab.repo.write("app/a.yaml", config_map("newest")).commit();
    let has_asked =
        || lab.web.requests().iter().any(|request| String::from_utf8_lossy(&request.body).contains("refs/tags"));
    for revision in ["main", "HEAD"] {
        assert_eq!(lab.names(json!({"targetRevision": revision})).await, ["newest"]);
    }
    assert!(!has_asked());
    assert_eq!(lab.names(json!({"targetRevision": "v1.x"})).await, ["tagged"]);
    assert!(has_asked());
}
