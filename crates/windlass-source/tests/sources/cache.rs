//! What is fetched and rendered again, counted.

use std::fs;
use std::time::Instant;

use serde_json::{Value, json};
use tokio::task::JoinSet;
use windlass_source::{Freshness, RenderRequest};

use crate::support::*;

/// Renders all sources at once, as a poll does. Returns how many fetches and renders that took.
async fn poll(lab: &Lab, sources: &[Value]) -> (usize, usize) {
    let (before, freshness) = ((lab.web.count("/info/refs"), lab.renders()), Freshness::Since(Instant::now()));
    let mut renders = JoinSet::new();
    for source in sources {
        let (handle, request) = (lab.sources.clone(), RenderRequest { freshness, ..lab.request(source.clone()) });
        renders.spawn(async move { handle.render(&request).await.unwrap() });
    }
    renders.join_all().await;
    (lab.web.count("/info/refs") - before.0, lab.renders() - before.1)
}

async fn renders_after(lab: &Lab, sources: &[Value], file: &str, contents: &str) -> usize {
    lab.repo.write(file, contents).commit();
    poll(lab, sources).await.1
}

#[tokio::test]
async fn among_a_thousand_applications_a_commit_to_one_directory_costs_one_fetch_and_one_render() {
    let lab = Lab::new();
    let sources: Vec<Value> = (0..1000).map(|number| json!({"path": format!("apps/{number}")})).collect();
    for number in 0..1000 {
        lab.repo.write(&format!("apps/{number}/a.yaml"), config_map(&format!("a{number}")));
    }
    lab.repo.commit();
    assert_eq!(poll(&lab, &sources).await, (1, 1000));
    lab.repo.write("apps/7/a.yaml", config_map("changed")).write("apps/8/README.md", "no input").commit();
    assert_eq!(poll(&lab, &sources).await, (1, 1));
    assert_eq!(lab.metric("windlass_render_cache_hit_total"), 999);
    assert_eq!(lab.metric("argocd_git_request_total"), 2);
    assert_eq!(lab.names(sources[7].clone()).await, ["changed"]);
}

#[tokio::test]
async fn a_commit_to_a_base_or_component_renders_the_overlays_that_read_it() {
    let lab = Lab::new();
    lab.repo.write("base/kustomization.yaml", "resources: [a.yaml]").write("base/a.yaml", config_map("a"));
    lab.repo.write("part/kustomization.yaml", "{kind: Component, namePrefix: x-}");
    lab.repo.write("one/kustomization.yaml", "resources: [../base]");
    lab.repo.write("two/kustomization.yaml", "{resources: [../base], components: [../part]}");
    lab.repo.write("own/kustomization.yaml", "resources: [b.yaml]").write("own/b.yaml", config_map("b")).commit();
    let sources = ["one", "two", "own"].map(|path| json!({"path": path}));
    assert_eq!(poll(&lab, &sources).await, (1, 3));
    assert_eq!(renders_after(&lab, &sources, "base/a.yaml", &config_map("z")).await, 2);
    assert_eq!(renders_after(&lab, &sources, "part/kustomization.yaml", "{kind: Component, namePrefix: y-}").await, 1);
    assert_eq!(renders_after(&lab, &sources, "base/unlisted.yaml", &config_map("no")).await, 0);
    assert_eq!(lab.names(sources[1].clone()).await, ["y-z"]);
}

#[tokio::test]
async fn a_commit_to_a_values_file_or_subchart_renders_the_releases_that_read_it() {
    let lab = Lab::new();
    for (directory, name) in [("app", "web"), ("parent", "parent"), ("db", "db")] {
        write_chart(&lab.repo, directory, name, "");
    }
    lab.repo.write(
        "parent/Chart.yaml",
        chart_file("parent", json!([{"name": "db", "version": "1.x", "repository": "file://../db"}])),
    );
    lab.repo.write("app/.helmignore", "*.md").write("env/prod.yaml", "a: 1").write("env/dev.yaml", "a: 2").commit();
    let with = |file: &str| json!({"helm": {"valueFiles": [file], "ignoreMissingValueFiles": true}});
    let by_reference = json!([with("$own/env/prod.yaml"), {"ref": "own", "path": ""}]);
    let sources = [with("../env/dev.yaml"), with("../env/later.yaml"), by_reference, json!({"path": "parent"})];
    assert_eq!(poll(&lab, &sources).await, (1, 4));
    for (file, contents, renders) in [
        ("env/dev.yaml", "a: 3", 1),
        ("env/prod.yaml", "a: 4", 1),
        ("env/later.yaml", "a: 5", 1),
        ("db/values.yaml", "a: 6", 1),
        ("app/values.yaml", "b: 7", 3),
        ("app/README.md", "ignored", 0),
    ] {
        assert_eq!(renders_after(&lab, &sources, file, contents).await, renders, "{file}");
    }
}

#[tokio::test]
async fn the_commit_is_an_input_only_where_a_parameter_uses_it() {
    let lab = Lab::new();
    write_chart(&lab.repo, "app", "web", "");
    lab.repo.commit();
    let sources = ["$ARGOCD_APP_REVISION", "$ARGOCD_APP_NAME"]
        .map(|value| json!({"helm": {"parameters": [{"name": "a", "value": value}]}}));
    poll(&lab, &sources).await;
    assert_eq!(renders_after(&lab, &sources, "README.md", "elsewhere").await, 1);
}

#[tokio::test]
async fn the_cluster_and_the_project_are_inputs_of_a_chart_but_not_of_a_directory() {
    let lab = Lab::new();
    write_chart(&lab.repo, "app", "web", "");
    lab.repo.write("plain/a.yaml", config_map("a")).commit();
    for (path, renders) in [("plain", 1), ("app", 3)] {
        let (before, request) = (lab.renders(), lab.request(json!({"path": path})));
        let elsewhere = RenderRequest { cluster: Default::default(), ..request.clone() };
        for request in [RenderRequest { project: project("other", &["*"]), ..request.clone() }, elsewhere, request] {
            lab.send(&request).await.unwrap();
        }
        assert_eq!(lab.renders() - before, renders, "{path}");
    }
}

#[tokio::test]
async fn a_symlink_s_target_is_an_input() {
    let lab = Lab::new();
    symlink(&lab.repo, "app/a.yaml", "../common/a.yaml");
    assert_eq!(renders_after(&lab, &[json!({})], "common/a.yaml", &config_map("a")).await, 1);
    assert_eq!(renders_after(&lab, &[json!({})], "common/a.yaml", &config_map("b")).await, 1);
    assert_eq!(renders_after(&lab, &[json!({})], "common/other.yaml", &config_map("c")).await, 0);
}

#[tokio::test]
async fn identical_renders_and_downloads_in_flight_are_merged() {
    let lab = Lab::new();
    let source = json!({"repoURL": lab.publish("web", &["1.0.0"]), "chart": "web", "targetRevision": "1.0.0"});
    assert_eq!(poll(&lab, &vec![source.clone(); 20]).await.1, 1);
    assert_eq!(poll(&lab, &[source]).await.1, 0);
    assert_eq!((lab.web.count("index.yaml"), lab.web.count(".tgz")), (1, 1));
}

#[tokio::test]
async fn the_cache_survives_a_restart_holds_nothing_in_clear_and_misses_where_damaged() {
    let mut lab = Lab::new();
    lab.repo
        .write("app/a.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {key: hunter2}}")
        .commit();
    let first = lab.render(json!({})).await.manifests;
    lab.restart();
    assert_eq!((&lab.render(json!({})).await.manifests, lab.renders()), (&first, 0));

    let entry = fs::read_dir(lab.directory.join("data/cache")).unwrap().next().unwrap().unwrap().path();
    let mut bytes = fs::read(&entry).unwrap();
    assert!(!String::from_utf8_lossy(&bytes).contains("hunter2"));
    bytes[40] ^= 1;
    for (count, damaged) in [(1, &bytes[..]), (2, &bytes[..5])] {
        fs::write(&entry, damaged).unwrap();
        assert_eq!((&lab.render(json!({})).await.manifests, lab.renders()), (&first, count));
    }
}

#[tokio::test]
async fn a_render_that_is_still_held_needs_no_cache_and_gives_way_to_a_hard_refresh() {
    let lab = Lab::new();
    write_chart(&lab.repo, "app", "web", "");
    lab.repo.write("app/templates/random.yaml", config_map("r{{ randNumeric 20 }}")).commit();
    let held = lab.render(json!({})).await;
    fs::remove_dir_all(lab.directory.join("data/cache")).unwrap();
    lab.repo.write("elsewhere.txt", "").commit();
    let later = lab.render(json!({})).await;
    assert_eq!((&later.manifests, lab.renders()), (&held.manifests, 1));
    assert_ne!(later.revisions, held.revisions);

    let anew = lab.send(&RenderRequest { hard: true, ..lab.request(json!({})) }).await.unwrap().manifests;
    assert_ne!(anew, held.manifests);
    assert_eq!(lab.render(json!({})).await.manifests, anew);
}

#[tokio::test]
async fn a_hard_refresh_renders_again() {
    let lab = Lab::new();
    write_chart(&lab.repo, "app", "web", "");
    lab.repo.write("app/templates/random.yaml", config_map("r{{ randNumeric 20 }}")).commit();
    let first = lab.render(json!({})).await.manifests;
    let second = lab.send(&RenderRequest { hard: true, ..lab.request(json!({})) }).await.unwrap().manifests;
    assert_ne!(first, second);
    assert_eq!(lab.render(json!({})).await.manifests, second);
}

#[tokio::test]
async fn the_data_directory_may_be_deleted_or_damaged_at_any_time() {
    let mut lab = Lab::new();
    lab.repo.write("app/a.yaml", config_map("a")).commit();
    lab.render(json!({})).await;
    fs::remove_dir_all(lab.directory.join("data")).unwrap();
    assert_eq!(lab.names(json!({})).await, ["a"]);

    let mirror = fs::read_dir(lab.directory.join("data/git")).unwrap().next().unwrap().unwrap().path();
    fs::remove_dir_all(mirror.join("objects/pack")).unwrap();
    lab.restart();
    assert_eq!(lab.names(json!({})).await, ["a"]);

    // As a fetch leaves it when the process is killed.
    fs::write(mirror.join("windlass-state"), "busy").unwrap();
    fs::write(mirror.join("refs/heads/main.lock"), "").unwrap();
    lab.repo.write("app/a.yaml", config_map("b")).commit();
    assert_eq!(lab.names(json!({})).await, ["b"]);
}
