//! What hosted registries do and a plain `docker-registry` does not: tokens, pages and redirects to storage.

use serde_json::json;

use crate::support::role::{Replica, caller};
use crate::support::web::{Reply, Web, challenge};
use crate::support::*;

#[tokio::test]
async fn a_token_is_fetched_once_and_stays_with_the_registry_and_a_layer_must_match_its_digest() {
    let mut lab = Lab::new();
    let storage = Web::start(lab.directory.path());
    let layer = tar_gz(&[("./app/a.yaml", &config_map("a"))]);
    lab.directory.write("layer", &layer).unwrap();
    let layers = json!([{"mediaType": "application/vnd.oci.image.layer.v1.tar+gzip", "digest": format!("sha256:{}", sha256(&layer))}]);
    let manifest = json!({"layers": layers}).to_string();
    let digest = format!("sha256:{}", sha256(manifest.as_bytes()));
    let (realm, layer_url) =
        (format!("Bearer realm=\"{}\",service=\"here\"", lab.url("token")), format!("{}/layer", storage.url));
    lab.web.intercept(move |request| {
        Some(match (request.path.as_str(), request.query.as_str()) {
            ("/token", "scope=repository%3Ateam%2Fshop%3Apull&service=here") => {
                challenge(request, &basic("ann", "hunter2")).unwrap_or(Reply::ok(r#"{"token": "t0ken"}"#))
            }
            _ if request.header("authorization") != "Bearer t0ken" => {
                Reply::new(401, &[("WWW-Authenticate", &realm)], "")
            }
            ("/v2/team/shop/tags/list", "") => Reply::new(
                200,
                &[("Link", "</v2/team/shop/tags/list?last=1.0.0>; rel=\"next\"")],
                r#"{"tags": ["1.0.0"]}"#,
            ),
            ("/v2/team/shop/tags/list", "last=1.0.0") => Reply::ok(r#"{"tags": ["1.1.0", "2.0.0"]}"#),
            ("/v2/team/shop/manifests/1.1.0", _) => Reply::ok(&manifest),
            (path, _) if path.contains("/blobs/") => Reply::redirect(&layer_url),
            _ => Reply::new(404, &[], ""),
        })
    });
    let url = lab.url("team/shop").replace("http", "oci");
    lab.set_secret(
        "repository",
        &[("url", &url), ("username", "ann"), ("password", "hunter2"), ("insecureOCIForceHttp", "true")],
    );
    let mut request = lab.request(json!({"repoURL": url, "path": "app", "targetRevision": "1.x"}));
    let rendered = lab.send(&request).await.unwrap();
    assert_eq!((rendered.revisions, rendered.manifests.len()), (vec![digest], 1));
    assert_eq!((lab.web.count("/token"), storage.saw_credentials()), (1, false));
    lab.refuses(json!({"repoURL": url, "targetRevision": "3.0.0"}), "no revision '3.0.0'").await;

    lab.directory.write("layer", tar_gz(&[("app/a.yaml", &config_map("forged"))])).unwrap();
    request.hard = true;
    assert!(lab.send(&request).await.unwrap_err().contains("does not match its digest"));
}

#[tokio::test]
async fn a_project_s_denial_of_a_registry_holds_in_either_spelling() {
    let lab = Lab::new();
    let registry = lab.url("charts").replace("http://", "");
    write_chart(&lab.repo, "app", "web", "");
    let dependency = json!([{"name": "db", "version": "1.0.0", "repository": format!("oci://{registry}")}]);
    lab.repo.write("app/Chart.yaml", chart_file("web", dependency)).commit();
    for denial in [format!("!{registry}"), format!("!oci://{registry}"), format!("!oci://{registry}/*")] {
        let mut request = lab.request(json!({}));
        request.project = project("narrow", &["*", &denial]);
        assert!(lab.send(&request).await.unwrap_err().contains("sourceRepos"), "{denial}");
    }
}

#[tokio::test]
async fn tags_annotations_and_charts_are_listed_with_no_download_here_and_in_the_repo_role() {
    let (replica, mut lab) = (Replica::start(), Lab::new());
    let charts = lab.publish("web", &["1.0.0", "1.1.0"]);
    let manifest = json!({"annotations": {"org.opencontainers.image.authors": "Ann", "other": 1}}).to_string();
    lab.web.intercept(move |request| {
        challenge(request, &basic("ann", "hunter2")).or_else(|| match request.path.as_str() {
            "/v2/team/shop/tags/list" => Some(Reply::ok(r#"{"tags": ["1.0.0_a", "latest"]}"#)),
            "/v2/team/shop/manifests/1.0.0_a" => Some(Reply::ok(&manifest)),
            _ => None,
        })
    });
    let team = lab.url("team").replace("http://", "");
    let shop = format!("oci://{team}/shop");
    for sources in [lab.sources.clone(), caller(&[&replica])] {
        lab.sources = sources.clone();
        let login = [("username", "ann"), ("password", "hunter2"), ("insecureOCIForceHttp", "true")];
        lab.set_secret("repository", &[&login[..], &[("url", &charts)]].concat());
        let listed = json!(sources.charts(&charts, "default").await.unwrap());
        assert_eq!(listed, json!({"web": ["1.1.0", "1.0.0"]}));
        assert!(sources.tags(&charts, "default").await.unwrap_err().to_string().contains("not in an OCI registry"));

        lab.set_secret("repository", &[&login[..], &[("url", &team)]].concat());
        assert_eq!(sources.tags(&shop, "default").await.unwrap(), ["1.0.0+a", "latest"]);
        assert!(sources.charts(&team, "default").await.unwrap_err().to_string().contains("http or https"));
        let annotations = async |url: &str, chart: &str, revision: &str| {
            let source = json!({"repoURL": url, "chart": chart, "targetRevision": revision});
            let found = sources.artifact_annotations(lab.request(source).sources.remove(0), "default").await;
            found.map(|found| json!(found)).map_err(|error| error.to_string())
        };
        assert_eq!(annotations(&shop, "", "1.0.0+a").await, Ok(json!({"authors": "Ann"})));
        assert_eq!(annotations(&team, "shop", "1.0.0+a").await, Ok(json!({"authors": "Ann"})));
        assert!(annotations(&shop, "", "2.0.0").await.unwrap_err().contains("no revision"));
    }
    assert!(
        lab.web.requests().iter().all(|request| !request.path.contains("/blobs/") && !request.path.ends_with("tgz"))
    );
}
