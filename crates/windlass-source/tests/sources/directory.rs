//! Which files of a directory count, and which tool a directory gets.

use serde_json::json;
use windlass_api::SourceType;

use crate::support::*;

#[tokio::test]
async fn recurse_include_and_exclude_choose_the_files() {
    let lab = Lab::new();
    for (file, name) in
        [("a.yaml", "a"), ("b.YML", "b"), ("c.txt", "c"), ("生产 x/d.yaml", "d"), ("test/deep/e.yaml", "e")]
    {
        lab.repo.write(&format!("app/{file}"), config_map(name));
    }
    lab.repo.write("app/values.yaml", "replicas: 2").write("apple/f.yaml", config_map("f")).commit();
    for (directory, names) in [
        (json!({}), &["a", "b"][..]),
        (json!({"recurse": true}), &["a", "b", "e", "d"]),
        (json!({"recurse": true, "exclude": "**/*.yaml"}), &["a", "b"]),
        (json!({"recurse": true, "include": "*.yaml", "exclude": "{a.yaml,test/*}"}), &["d"]),
    ] {
        assert_eq!(lab.names(json!({"path": "./app/", "directory": directory})).await, names);
    }
    assert_eq!(lab.render(json!({})).await.manifests[0].origin.to_string(), "app/a.yaml, line 1");
}

#[tokio::test]
async fn what_can_t_be_read_is_an_error_and_never_an_empty_result() {
    let lab = Lab::new();
    symlink(&lab.repo, "dangling/a.yaml", "gone.yaml");
    symlink(&lab.repo, "loop/a.yaml", "a.yaml");
    lab.repo
        .write("app/a.yaml", config_map("a"))
        .write("broken/a.yaml", config_map("a").replace("kind", "Kind"))
        .commit();
    for (source, words) in [
        (json!({"path": "nowhere"}), "'nowhere' does not exist"),
        (json!({"path": "app/a.yaml"}), "the directory 'app/a.yaml'"),
        (json!({"path": "/app"}), "must be relative"),
        (json!({"path": "broken"}), "broken/a.yaml, line"),
        (json!({"path": "dangling"}), "dangling/a.yaml"),
        (json!({"path": "loop"}), "40 symlinks"),
        (json!({"directory": {"include": "{a.yaml"}}), "directory.include"),
        (json!({"plugin": {}}), "plugin"),
        (json!({"directory": {"recurse": true}, "helm": {"skipCrds": true}}), "both Helm and Directory"),
        (json!([{}, {"path": "nowhere"}]), "source 2 of 2"),
        (json!([{"ref": "a"}, {"ref": "a"}]), "more than one source"),
    ] {
        lab.refuses(source, words).await;
    }
}

#[tokio::test]
async fn the_tool_follows_from_the_source_the_files_and_the_settings() {
    let mut lab = Lab::new();
    write_chart(&lab.repo, "chart", "web", "");
    lab.repo.write("app/Kustomization", "resources: [a.yaml]").write("app/a.yaml", config_map("a")).commit();
    let sources = json!([{"path": "chart"}, {"directory": {"recurse": false}}, {"directory": {"include": "a.yaml"}}]);
    let rendered = lab.render(sources).await;
    assert_eq!(rendered.source_types, [SourceType::Helm, SourceType::Kustomize, SourceType::Directory]);
    assert_eq!(rendered.manifests.len(), 3, "duplicates are kept");
    lab.set("kustomize.enable", "false");
    assert_eq!(lab.render(json!({})).await.source_types, [SourceType::Directory]);

    lab.settings.argocd_cm.insert("timeout.reconciliation".into(), "1s".into());
    assert!(!lab.sources.configure(lab.settings.clone()), "that has no bearing on sources");
}

#[tokio::test]
async fn override_files_beat_the_spec_but_can_t_name_another_source() {
    let lab = Lab::new();
    lab.repo.write("app/kustomization.yaml", "resources: [a.yaml]").write("app/a.yaml", config_map("a"));
    lab.repo.write("app/.argocd-source.yaml", "{path: elsewhere, kustomize: {nameSuffix: -all, namespace: null}}");
    lab.repo.write("app/.argocd-source-other.yaml", "kustomize: {nameSuffix: -other}").commit();
    let source = json!({"kustomize": {"namePrefix": "spec-", "nameSuffix": "-spec", "namespace": "spec"}});
    assert_eq!(objects(&lab.render(source.clone()).await)[0]["metadata"], json!({"name": "spec-a-all"}));
    lab.repo.write("app/.argocd-source-shop.yaml", "kustomize: {nameSuffix: -own}").commit();
    assert_eq!(lab.names(source).await, ["spec-a-own"]);
}
