//! What the deletion guard keeps or holds, on each route by which an object can go.

use crate::guardrails::{approve, pending};
use crate::harness::objects::{automated, containers, crd, job, namespace, note, object, secret};
use crate::harness::{App, Case, Value, With, json, text};

const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";

fn cascading(case: &Case, spec: Value) -> App {
    case.create_app(json!({"metadata": {"finalizers": [FINALIZER]}, "spec": spec}))
}

/// The object's UID, unless it is gone or going.
fn uid(case: &Case, kind: &str, name: &str) -> Option<String> {
    let live = case.find(kind, name).filter(|live| live["metadata"]["deletionTimestamp"].is_null())?;
    Some(text(&live["metadata"]["uid"]).to_owned())
}

fn adopt(case: &Case, kind: &str, name: &str, owner: &Value) {
    let metadata = &owner["metadata"];
    let reference = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": metadata["name"], "uid": metadata["uid"]});
    case.edit(kind, name, json!({"metadata": {"ownerReferences": [reference]}}));
}

fn claim(name: &str, class: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": class, "resources": {"requests": {"storage": "1Gi"}}});
    object("v1", "PersistentVolumeClaim", name).with(json!({"spec": spec}))
}

fn frozen(name: &str, value: &str) -> Value {
    note(name, value).with(json!({"immutable": true}))
}

fn forced() -> Value {
    json!({"syncStrategy": {"hook": {"force": true}}})
}

#[test]
fn an_object_with_an_owner_is_neither_pruned_nor_deleted_with_its_application() {
    let case = Case::new("adopted");
    let operator = case.create(&note("operator", "1"));
    let labels = json!({"app": "db"});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": containers("1")}});
    let spec = json!({"replicas": 0, "selector": {"matchLabels": labels}, "template": template});
    case.create(&object("apps/v1", "StatefulSet", "db").with(json!({"spec": spec})));
    let endpoints = object("v1", "Endpoints", "external");
    let staying = [note("declared", "1"), note("plain", "1")];
    case.commit(&[&staying[..], &[secret("login", json!({"a": "b"})), claim("data-db-0", "slow"), endpoints]].concat());
    let app = cascading(&case, json!({}));
    app.sync(json!({}));
    adopt(&case, "Secret", "login", &operator);
    adopt(&case, "ConfigMap", "declared", &operator);
    let kept = [
        ("Secret", "login"),
        ("ConfigMap", "declared"),
        ("PersistentVolumeClaim", "data-db-0"),
        ("Endpoints", "external"),
    ];
    let uids = || kept.map(|(kind, name)| uid(&case, kind, name).unwrap());
    let before = uids();

    case.commit(&staying);
    app.sync(json!({"prune": true}));
    app.await_sync("Synced");
    app.delete();
    app.until("the Application to go", Value::is_null);
    assert_eq!((uids(), case.find("ConfigMap", "plain")), (before, None));
}

#[test]
fn force_recreates_only_where_argo_cd_would() {
    let case = Case::new("force-places");
    let app = case.app(json!({"syncPolicy": {"syncOptions": ["Force=true"]}}));
    case.commit(&[frozen("a", "1")]);
    app.sync(json!({}));
    assert!(app.await_condition("UnsupportedSettingWarning").contains("put it on the object"));
    let before = uid(&case, "ConfigMap", "a");
    for (options, sync) in [
        ("", json!({"syncOptions": ["Force=true"]})),
        ("force=true", json!({})),
        ("Force=True,Replace=true", json!({})),
        ("Force=true,ServerSideApply=true", forced()),
    ] {
        case.commit(&[frozen("a", "2").annotated("sync-options", options)]);
        assert!(app.failing_sync(sync).contains("immutable"), "{options}");
        assert_eq!(uid(&case, "ConfigMap", "a"), before, "{options}");
    }
    case.commit(&[frozen("a", "2").annotated("sync-options", "Force=true")]);
    app.sync(json!({}));
    assert_ne!(uid(&case, "ConfigMap", "a"), before);
}

#[test]
fn either_confirm_option_holds_a_prune_a_forced_write_and_the_replacement_of_a_hook() {
    let case = Case::new("confirm-routes");
    let guarded = |object: Value| object.annotated("sync-options", "Delete=confirm");
    let hook = guarded(note("hook", "1")).annotated("hook", "PreSync");
    let app = case.app(json!({}));
    for (name, first, second, sync) in [
        ("pruned", vec![guarded(note("pruned", "1"))], vec![], json!({"prune": true})),
        ("forced", vec![frozen("forced", "1")], vec![guarded(frozen("forced", "2"))], forced()),
        ("hook", vec![hook.clone()], vec![hook], json!({})),
    ] {
        case.commit(&[first, vec![note("base", "1")]].concat());
        app.sync(sync.clone());
        let before = uid(&case, "ConfigMap", name);
        case.commit(&[second, vec![note("base", "2")]].concat());
        app.start_sync(sync);
        let digest = pending(&app);
        assert_eq!(uid(&case, "ConfigMap", name), before, "{name}");
        approve(&app, &digest);
        assert_eq!(app.await_operation()["phase"], "Succeeded", "{name}");
        assert_ne!(uid(&case, "ConfigMap", name), before, "{name}");
    }
}

#[test]
fn an_applications_confirm_option_holds_no_hook_and_no_job_that_asks_to_be_rerun() {
    let case = Case::new("confirm-reruns");
    let rerun = job("rerun", "1").annotated("sync-options", "Force=true,Replace=true");
    case.commit(&[note("hook", "1").annotated("hook", "PreSync"), rerun]);
    let app = case.app(json!({"syncPolicy": {"syncOptions": ["Prune=confirm"]}}));
    let uids = || {
        app.sync(json!({}));
        [uid(&case, "ConfigMap", "hook"), uid(&case, "Job", "rerun")]
    };
    let (first, second) = (uids(), uids());
    assert!(first[0] != second[0] && first[1] != second[1]);
}

#[test]
fn a_protection_that_only_git_has_yet_counts_in_a_cascade() {
    let case = Case::new("unsynced-protection");
    case.commit(&[note("kept", "1"), note("held", "1")]);
    let app = cascading(&case, json!({}));
    app.sync(json!({}));
    let option = |name, option| note(name, "1").annotated("sync-options", option);
    case.commit(&[option("kept", "Delete=false"), option("held", "Prune=confirm")]);

    app.delete();
    let digest = pending(&app);
    assert!(uid(&case, "ConfigMap", "held").is_some());
    approve(&app, &digest);
    app.until("the Application to go", Value::is_null);
    assert!(uid(&case, "ConfigMap", "kept").is_some() && case.find("ConfigMap", "held").is_none());
}

#[test]
fn a_namespace_or_a_crd_that_is_a_hook_is_updated_in_place() {
    let case = Case::new("container-hooks");
    let app = case.app(json!({}));
    let mut uids = Vec::new();
    for policy in ["before-hook-creation", "hook-succeeded", "before-hook-creation,hook-succeeded"] {
        let annotations = json!({"helm.sh/hook": "pre-install", "helm.sh/hook-delete-policy": policy});
        let hook = |object: Value| object.with(json!({"metadata": {"annotations": annotations}}));
        case.commit(&[hook(namespace("container-hooks-shop")), hook(crd("Hooked")), note("a", "1")]);
        app.sync(json!({}));
        let objects = [("Namespace", "container-hooks-shop"), ("CustomResourceDefinition", "hookeds.testbed.example")];
        uids.push(objects.map(|(kind, name)| uid(&case, kind, name).unwrap()));
        let live = case.live("Namespace", "container-hooks-shop");
        assert_eq!(live["metadata"]["annotations"]["helm.sh/hook-delete-policy"], policy);
    }
    assert!(uids.iter().all(|found| *found == uids[0]));
}

#[test]
fn a_crd_with_the_tracking_label_is_not_pruned() {
    let case = Case::with_own_windlass("labelled-crd", &[], json!({"application.resourceTrackingMethod": "label"}));
    let labelled = crd("Labelled").with(json!({"metadata": {"labels": {"app.kubernetes.io/instance": case.name}}}));
    let app = case.app(automated());
    for objects in [vec![labelled, note("a", "1")], vec![note("a", "2")]] {
        let commit = case.commit(&objects);
        app.refresh();
        app.await_deployed(&commit);
    }
    assert!(uid(&case, "CustomResourceDefinition", "labelleds.testbed.example").is_some());
}

#[test]
fn a_new_destination_prunes_the_old_one_only_with_the_next_commit() {
    let case = Case::new("new-destination");
    case.kube.create("", &namespace("new-destination-2"));
    let app = case.app(json!({"syncPolicy": {"automated": {"prune": true}}}));
    case.commit(&[note("a", "1")]);
    app.refresh();
    case.await_object("ConfigMap", "a");
    app.await_operation();
    app.patch(json!({"spec": {"destination": {"namespace": "new-destination-2"}}}));
    app.until("the sync", |app| app["status"]["history"][1].is_object());
    assert!(uid(&case, "ConfigMap", "a").is_some() && case.kube.get("ConfigMap", "new-destination-2", "a").is_some());
    case.commit(&[note("a", "2")]);
    app.refresh();
    case.await_gone("ConfigMap", "a");
}

#[test]
fn ciphertext_overwrites_no_secret() {
    let case = Case::new("ciphertext");
    let live = case.create(&secret("login", json!({"password": "real"})));
    let value = "ENC[AES256_GCM,data:AAAA,iv:BBBB,tag:CCCC,type:str]";
    let app = case.app(json!({}));
    let encrypted = secret("login", json!({"password": value})).with(json!({"sops": {"mac": value}}));
    for object in [encrypted.clone(), encrypted.with(json!({"apiVersion": value, "kind": value}))] {
        case.commit(&[object]);
        let message = app.failing_sync(json!({}));
        assert!(message.contains("SOPS") && message.contains("objects.yaml"), "{message}");
    }
    assert_eq!(case.live("Secret", "login"), live);
}
