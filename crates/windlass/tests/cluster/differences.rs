//! What counts as a difference, and how one is explained.

use crate::harness::objects::{automated, containers, crd, custom, deployment, secret};
use crate::harness::remote::with_token;
use crate::harness::{Case, With, items, json, start_control_plane, text, wait};

#[test]
fn each_difference_is_named_with_the_manager_that_made_it() {
    let case = Case::new("who-did-it");
    let commit = case.commit(&[deployment("web", "1"), secret("login", json!({"password": "from-git"}))]);
    let app = case.app(json!({}));
    app.sync(json!({}));
    app.await_deployed(&commit);

    let edit = |manager, kind, name, patch| case.kube.patch_as(manager, kind, &case.name, name, &patch);
    edit("autoscaler", "Deployment", "web", json!({"spec": {"replicas": 3}}));
    edit("hotfix", "Deployment", "web", json!({"spec": {"template": {"spec": {"containers": containers("2")}}}}));
    edit("rotator", "Secret", "login", json!({"stringData": {"password": "rotated"}}));

    let web = app.await_resource("Deployment", "web", |entry| items(&entry["differences"]).len() >= 2);
    let expected = json!([
        {"path": "spec.replicas", "manager": "autoscaler"},
        {"path": "spec.template.spec.containers[name=main].image", "manager": "hotfix"},
    ]);
    assert_eq!(web["differences"], expected);
    let login = app.await_resource("Secret", "login", |entry| entry["status"] == "OutOfSync");
    assert_eq!(login["differences"], json!([{"path": "data.password", "manager": "rotator"}]));

    app.sync(json!({}));
    let deployed = app.await_deployed(&commit);
    assert!(items(&deployed["status"]["resources"]).iter().all(|entry| entry["differences"].is_null()), "{deployed}");
}

#[test]
fn a_field_of_a_known_type_is_compared_by_value() {
    let case = Case::with_own_windlass("known-types", &[], json!({}));
    let winch = |cpu: &str, disk: &str| {
        let container = json!({"name": "main", "resources": {"requests": {"cpu": cpu}}});
        json!({"pod": {"containers": [container]}, "disk": disk})
    };
    case.commit(&[crd("Winch"), custom("Winch", "aft", winch("0.5", "1024Mi"))]);
    let app = case.app(json!({}));
    app.sync(json!({}));
    app.await_sync("Synced");

    case.edit("Winch", "aft", json!({"spec": winch("500m", "1Gi")}));
    app.await_sync("OutOfSync");
    let fields = "- {field: spec.pod, type: core/v1/PodSpec}\n- {field: spec.disk, type: core/Quantity}";
    case.change_settings(json!({"resource.customizations.knownTypeFields.testbed.example_Winch": fields}));
    app.await_sync("Synced");

    case.edit("Winch", "aft", json!({"spec": winch("501m", "1Gi")}));
    let entry = app.await_resource("Winch", "aft", |entry| entry["status"] == "OutOfSync");
    assert!(text(&entry["differences"][0]["path"]).ends_with("cpu"), "{entry}");
}

#[test]
fn an_ignored_update_is_compared_only_at_the_next_refresh_but_its_health_counts_at_once() {
    let check = r#"return {status = obj.status and obj.status.stuck and "Degraded" or "Healthy"}"#;
    let settings = json!({
        "timeout.reconciliation": "24h",
        "resource.customizations.ignoreResourceUpdates.testbed.example_Beacon": "jsonPointers: [/status, /spec/beat]",
        "resource.customizations.health.testbed.example_Beacon": check,
    });
    let case = Case::with_own_windlass("ignored-updates", &[], settings);
    // Other tests add CRDs, which may cause a new comparison. On this cluster nothing else changes.
    let plane = start_control_plane();
    case.register(&plane, &with_token(&plane, plane.windlass_token()), json!({}));
    let commit = case.commit(&[crd("Beacon"), custom("Beacon", "north", json!({"colour": "red", "beat": 0}))]);
    let app = case.app(json!({"destination": {"server": plane.url(), "namespace": "default"}}));
    app.sync(json!({}));
    app.await_deployed(&commit);
    let edit = |patch| plane.kube().patch("Beacon", "default", "north", &patch);

    edit(json!({"status": {"stuck": true}}));
    app.await_health("Degraded");
    // The first edit of a field also changes its manager, and that is never ignored.
    edit(json!({"spec": {"colour": "green", "beat": 1}}));
    app.await_sync("OutOfSync");
    edit(json!({"spec": {"colour": "red", "beat": 0}}));
    app.await_sync("Synced");

    edit(json!({"spec": {"beat": 2}}));
    wait::stays("the update is ignored", || app.get()["status"]["sync"]["status"] == "Synced");
    assert_eq!(app.refresh()["status"]["sync"]["status"], "OutOfSync");
}

#[test]
fn an_ignored_field_is_not_healed_and_survives_the_next_commit() {
    let case = Case::new("ignored-field");
    let first = case.commit(&[deployment("web", "1")]);
    let app = case.app(automated().with(json!({
        "ignoreDifferences": [{"group": "apps", "kind": "Deployment", "jqPathExpressions": [".spec.replicas"]}],
        "syncPolicy": {"syncOptions": ["RespectIgnoreDifferences=true"]},
    })));
    app.await_deployed(&first);

    case.edit("Deployment", "web", json!({"spec": {"replicas": 2, "paused": true}}));
    app.await_health("Suspended");
    case.edit("Deployment", "web", json!({"spec": {"paused": null}}));
    let second = case.commit(&[deployment("web", "2")]);
    app.refresh();
    app.await_deployed(&second);
    let spec = &case.live("Deployment", "web")["spec"];
    assert_eq!(spec["replicas"], 2);
    assert_eq!(spec["template"]["spec"]["containers"][0]["image"], "registry.example/app:2");
}
