//! Charts and plain artifacts in a real registry.

use std::net::TcpStream;
use std::process::Command;

use serde_json::json;
use windlass_api::SourceType;
use windlass_source::RenderRequest;
use windlass_testbed::{Authority, Process, free_port};

use crate::support::*;

/// `ann:hunter2`, by bcrypt.
const USERS: &str = "ann:$2a$10$QxuKZWZsvu1FHUruH7V8wOPw0eVT2SueguajgcyWlj4ncRcwg9uca\n";

struct Registry {
    host: String,
    _process: Process,
}

/// Starts a registry with TLS and a password, and makes the lab trust its certificate.
fn start(lab: &mut Lab) -> Registry {
    let authority = Authority::new().unwrap();
    let identity = authority.server().unwrap();
    let write = |name: &str, text: &str| lab.directory.write(name, text).unwrap();
    let host = format!("127.0.0.1:{}", free_port().unwrap());
    let tls = json!({"certificate": write("tls.crt", &identity.certificate), "key": write("tls.key", &identity.key)});
    let config = json!({
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": lab.directory.join("registry")}},
        "http": {"addr": host, "tls": tls},
        "auth": {"htpasswd": {"realm": "test", "path": write("users", USERS)}},
    });
    write("ca.crt", &authority.certificate());
    let mut command = Command::new("docker-registry");
    let mut process =
        Process::spawn(command.arg("serve").arg(write("registry.yaml", &config.to_string())), &lab.directory).unwrap();
    process.await_ready(|| TcpStream::connect(&host).is_ok()).unwrap();
    lab.settings.tls_certs.insert("127.0.0.1".into(), authority.certificate());
    lab.sources.configure(lab.settings.clone());
    Registry { host, _process: process }
}

#[tokio::test]
async fn a_chart_is_pulled_by_version_by_range_as_an_artifact_and_as_a_dependency() {
    let mut lab = Lab::new();
    let registry = start(&mut lab);
    let (charts, versions) = (format!("{}/charts", registry.host), ["1.0.0", "1.1.0+build", "2.0.0"]);
    lab.publish("db", &versions);
    for version in versions {
        let (archive, target) = (format!("charts/db-{version}.tgz"), format!("oci://{charts}"));
        run(
            lab.directory.path(),
            "helm",
            &["push", &archive, &target, "--ca-file=ca.crt", "--username=ann", "--password=hunter2"],
        );
    }
    let at = |version: &str| json!({"repoURL": charts, "chart": "db", "targetRevision": version});
    lab.refuses(at("1.0.0"), "401").await;
    lab.set_secret(
        "repository",
        &[("url", &charts), ("type", "helm"), ("enableOCI", "true"), ("username", "ann"), ("password", "hunter2")],
    );
    assert!(lab.check_connection().await.successful);
    for (wanted, version) in [("1.0.0", "1.0.0"), ("1.x", "1.1.0+build"), ("1.1.0+build", "1.1.0+build")] {
        let rendered = lab.render(at(wanted)).await;
        assert_eq!((&rendered.revisions[0][..], &data(&rendered, "db")["version"]), (version, &json!(version)));
    }
    lab.refuses(at("3.0.0"), "3.0.0").await;

    for (url, chart) in
        [(format!("oci://{charts}/db"), ""), (format!("oci://{charts}/db"), "db"), (format!("oci://{charts}"), "db")]
    {
        let rendered =
            lab.render(json!({"repoURL": url, "chart": chart, "path": ".", "targetRevision": "2.0.0"})).await;
        assert!(rendered.revisions[0].starts_with("sha256:") && rendered.source_types == [SourceType::Helm]);
    }

    write_chart(&lab.repo, "app", "web", "");
    let dependency = json!([{"name": "db", "version": "^1", "repository": format!("oci://{charts}")}]);
    lab.repo.write("app/Chart.yaml", chart_file("web", dependency)).commit();
    assert_eq!(data(&lab.render(json!({})).await, "db")["version"], "1.1.0+build");
}

/// Pushes files as the tag `stable` of `shop`, and returns the digest.
async fn push(lab: &Lab, host: &str, files: &[(&str, &str)]) -> String {
    #[expect(deprecated, reason = "loopback needs no post-quantum key exchange")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let authority = reqwest::Certificate::from_pem(lab.settings.tls_certs["127.0.0.1"].as_bytes()).unwrap();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([authority]).build().unwrap();
    let send = async |request: reqwest::RequestBuilder| {
        request.basic_auth("ann", Some("hunter2")).send().await.unwrap().error_for_status().unwrap()
    };
    let upload = async |media_type: &str, blob: Vec<u8>| {
        let descriptor =
            json!({"mediaType": media_type, "digest": format!("sha256:{}", sha256(&blob)), "size": blob.len()});
        let started = send(client.post(format!("https://{host}/v2/shop/blobs/uploads/"))).await;
        send(
            client
                .put(started.headers()["location"].to_str().unwrap())
                .query(&[("digest", &descriptor["digest"])])
                .body(blob),
        )
        .await;
        descriptor
    };
    let config = upload("application/vnd.oci.empty.v1+json", b"{}".to_vec()).await;
    let layer = upload("application/vnd.oci.image.layer.v1.tar+gzip", tar_gz(files)).await;
    let manifest = json!({"schemaVersion": 2, "config": config, "layers": [layer]}).to_string();
    let request = client
        .put(format!("https://{host}/v2/shop/manifests/stable"))
        .header("content-type", "application/vnd.oci.image.manifest.v1+json");
    send(request.body(manifest)).await.headers()["docker-content-digest"].to_str().unwrap().to_owned()
}

#[tokio::test]
async fn a_plain_artifact_follows_its_tag_and_can_be_pinned_to_its_digest() {
    let mut lab = Lab::new();
    let registry = start(&mut lab);
    lab.set_secret(
        "repo-creds",
        &[("url", &format!("oci://{}", registry.host)), ("username", "ann"), ("password", "hunter2")],
    );
    let source = json!({"repoURL": format!("oci://{}/shop", registry.host), "path": "app", "targetRevision": "stable"});
    let first = push(&lab, &registry.host, &[("app/a.yaml", &config_map("first"))]).await;
    assert_eq!(lab.render(source.clone()).await.revisions, [first.as_str()]);

    push(
        &lab,
        &registry.host,
        &[("app/a.yaml", &config_map("second")), ("app/kustomization.yaml", "{resources: [a.yaml], namePrefix: x-}")],
    )
    .await;
    assert_eq!(lab.names(source.clone()).await, ["x-second"]);
    let pinned = lab.send(&RenderRequest { revisions: vec![first], ..lab.request(source) }).await.unwrap();
    assert_eq!(objects(&pinned)[0]["metadata"]["name"], "first");
}
