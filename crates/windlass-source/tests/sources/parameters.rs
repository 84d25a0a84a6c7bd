//! The keys of `argocd-cmd-params-cm` that bound a render, and the letter case of the files that configure one.

use serde_json::json;
use windlass_core::settings::parameters::SourceParameters;
use windlass_source::{Freshness, Listing};

use crate::support::web::Reply;
use crate::support::*;

/// Starts anew on the same cache, with these keys.
fn restart_with(lab: &mut Lab, entries: &[(&str, &str)]) {
    let data = entries.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
    lab.restart();
    lab.sources.restrict(SourceParameters::of(&data).unwrap());
}

#[tokio::test]
async fn a_submodule_that_is_turned_off_is_empty_and_never_fetched() {
    let mut lab = Lab::new();
    let pinned = lab.another_repo("library.git").write("b/b.yaml", config_map("b")).commit();
    commit_submodule(lab.repo.write("app/a.yaml", config_map("a")), "app/library", "../library.git", &pinned);
    restart_with(&mut lab, &[("reposerver.enable.git.submodule", "false")]);
    assert_eq!(lab.names(json!({"directory": {"recurse": true}})).await, ["a"]);
    let tree = lab.sources.git_tree(&lab.url("shop.git"), "main", "default", Freshness::Cached).await.unwrap();
    assert_eq!(tree.directories().await.unwrap(), ["app", "app/library"]);
    assert_eq!(lab.web.count("library.git/info/refs"), 0);
    assert_eq!(tree.with_submodules(true).directories().await.unwrap(), ["app", "app/library", "app/library/b"]);
}

#[tokio::test]
async fn a_lower_limit_of_a_directory_holds_for_what_was_rendered_before() {
    let mut lab = Lab::new();
    lab.repo.write("app/a.yaml", config_map("a")).commit();
    assert_eq!(lab.names(json!({})).await, ["a"]);
    restart_with(&mut lab, &[("reposerver.max.combined.directory.manifests.size", "20")]);
    lab.refuses(json!({}), "20 bytes").await;
}

#[tokio::test]
async fn an_artifact_must_be_of_a_listed_type_and_within_the_limit() {
    const OWN_TYPE: &str = "application/vnd.example.v1.tar+gzip";
    let mut lab = Lab::new();
    let layer = tar_gz(&[("a.yaml", &config_map("a"))]);
    let digest = format!("sha256:{}", sha256(&layer));
    lab.directory.write("layer", &layer).unwrap();
    let layer_url = lab.url("layer");
    lab.web.intercept(move |request| {
        let manifest = |kind: &str| Reply::ok(json!({"layers": [{"mediaType": kind, "digest": digest}]}).to_string());
        match request.path.as_str() {
            "/v2/shop/manifests/usual" => Some(manifest("application/vnd.oci.image.layer.v1.tar+gzip")),
            "/v2/shop/manifests/own" => Some(manifest(OWN_TYPE)),
            path => path.contains("/blobs/").then(|| Reply::redirect(&layer_url)),
        }
    });
    let url = lab.url("shop").replace("http", "oci");
    lab.set_secret("repository", &[("url", &url), ("insecureOCIForceHttp", "true")]);
    let source = |tag: &str| json!({"repoURL": url, "path": ".", "targetRevision": tag});
    assert_eq!(lab.names(source("usual")).await, ["a"]);
    lab.refuses(source("own"), OWN_TYPE).await;

    restart_with(&mut lab, &[("reposerver.oci.layer.media.types", OWN_TYPE)]);
    assert_eq!(lab.names(source("own")).await, ["a"]);
    lab.refuses(source("usual"), "reposerver.oci.layer.media.types").await;

    restart_with(&mut lab, &[("reposerver.oci.manifest.max.extracted.size", "500")]);
    lab.refuses(source("usual"), "500 bytes").await;
}

#[tokio::test]
async fn an_override_file_has_its_keys_in_any_case_and_no_unknown_one_in_its_filter() {
    let lab = Lab::new();
    lab.repo.write("app/a.yaml", config_map("a")).write("app/more/b.yaml", config_map("b"));
    lab.repo.write("app/.argocd-source.yaml", "Directory: {RECURSE: true}").commit();
    assert_eq!(lab.names(json!({"directory": {"exclude": "a.yaml"}})).await, ["b"]);
    lab.repo.write("app/.argocd-source.yaml", "directory: {excludes: a.yaml}").commit();
    lab.refuses(json!({}), "directory.excludes is unknown").await;
}

#[tokio::test]
async fn a_generator_sees_broken_links_and_can_see_through_linked_directories() {
    let lab = Lab::new();
    lab.repo.write("shared/a.json", "{}").write("envs/b.json", "{}");
    for (link, target) in [("envs/broken.json", "gone.json"), ("envs/prod", "../shared"), ("envs/up", "..")] {
        symlink(&lab.repo, link, target);
    }
    lab.repo.commit();
    let tree = lab.sources.git_tree(&lab.url("shop.git"), "main", "default", Freshness::Cached).await.unwrap();
    let list = |through_linked_directories| tree.list(Listing::FilesAndBrokenLinks { through_linked_directories });
    assert_eq!(list(false).await.unwrap(), ["envs/b.json", "envs/broken.json", "shared/a.json"]);
    assert_eq!(list(true).await.unwrap(), ["envs/b.json", "envs/broken.json", "envs/prod/a.json", "shared/a.json"]);
    assert!(tree.read("envs/broken.json").await.is_err() && tree.read("envs/prod/a.json").await.is_ok());
}
