//! Pauses, held and automatic rollbacks, and generated values. The simulation has the soak, and the races.

use windlass_api::names::annotation::{AUTO_ROLLBACK, PAUSED_UNTIL};

use crate::access::Api;
use crate::harness::objects::{automated, deployment, hook, note, object};
use crate::harness::{App, Case, Value, With, items, json, text, wait};

fn value(case: &Case) -> Value {
    case.live("ConfigMap", "a")["data"].clone()
}

fn await_value(case: &Case, wanted: &str) {
    wait::until(wanted, || value(case) == note("a", wanted)["data"]);
}

fn deploy(case: &Case, app: &App, objects: &[Value]) -> String {
    let commit = case.commit(objects);
    app.refresh();
    app.await_deployed(&commit);
    commit
}

#[test]
fn a_generated_application_stays_paused_and_rolled_back_until_it_is_resumed() {
    let api = Api::start("incidents-set", json!({}));
    let (case, admin) = (&api.case, api.admin());
    let good = case.commit(&[note("a", "good")]);
    let spec = case.application()["spec"].clone().with(automated());
    let template = json!({"metadata": {"name": case.name, "labels": {"tier": "{{tier}}"}}, "spec": spec});
    let generators = |tier| json!([{"list": {"elements": [{"tier": tier}]}}]);
    let set = object("argoproj.io/v1alpha1", "ApplicationSet", &case.name);
    case.kube.create(
        &case.control_namespace,
        &set.with(json!({"spec": {"generators": generators("a"), "template": template}})),
    );
    let app = App::named(&case.control_namespace, &case.name);
    wait::until("the Application", || case.kube.get("Application", &case.control_namespace, &case.name).is_some());
    app.await_deployed(&good);
    let call = |path: &str, body| api.call("POST", &format!("applications/incidents-set/{path}"), &admin, body).status;

    assert_eq!(call("pause", json!({"duration": "soon"})), 400);
    assert_eq!(call("pause", json!({"duration": "1h", "reason": "disk is full"})), 200);
    let shown = app.await_condition("PausedWarning");
    assert!(shown.contains("paused by admin until 2") && shown.ends_with("disk is full"), "{shown}");
    case.kube.patch(
        "ApplicationSet",
        &case.control_namespace,
        &case.name,
        &json!({"spec": {"generators": generators("b")}}),
    );
    app.until("the set's write", |found| found["metadata"]["labels"]["tier"] == "b");
    // Its second wave never becomes Healthy, so its sync never ends.
    let late = |object: Value, wave: &str| {
        object.with(json!({"metadata": {"annotations": {"argocd.argoproj.io/sync-wave": wave}}}))
    };
    case.commit(&[note("a", "bad"), late(deployment("web", "unpullable"), "1"), late(note("b", "bad"), "2")]);
    let paused = app.refresh();
    assert!(paused["operation"].is_null() && paused["status"]["sync"]["status"] == "OutOfSync");
    assert_eq!(api.get("applications/incidents-set/why", &admin).json()["reasons"][0]["topic"], "pause");
    assert_eq!(call("resume", json!({})), 200);
    case.await_object("Deployment", "web");

    assert_eq!((call("rollback", json!({"id": 0})), call("held-rollback", json!({"id": 0}))), (400, 200));
    await_value(case, "good");
    app.until("the hold", |found| text(&found["status"]["conditions"][0]["message"]).starts_with("rolled back from"));
    let await_events = |reasons: &[&str]| {
        wait::until("the Events", || {
            let events = api.get("applications/incidents-set/events", &admin).json();
            reasons.iter().all(|reason| items(&events["items"]).iter().any(|event| event["reason"] == *reason))
        })
    };
    // Events that are still queued are lost with the process.
    await_events(&["Paused", "Resumed", "RollbackStarted", "RolledBack"]);
    case.windlass().kill();
    case.repo.write("README.md", "unrelated").commit();
    case.edit("ConfigMap", "a", json!({"data": note("a", "by hand")["data"]}));
    case.start_windlass();
    await_value(case, "good");
    assert_eq!((call("resume", json!({"only": "sync"})), call("resume", json!({"only": "pause"}))), (400, 200));
    let history = api.get("applications/incidents-set/history", &admin).json();
    assert!(history["items"][0]["isRollback"] == true && history["items"][0]["isCurrent"] == true, "{history}");
    assert!(text(&app.refresh()["status"]["conditions"][0]["message"]).starts_with("rolled back from"));
    assert_eq!(call("resume", json!({})), 200);
    await_value(case, "bad");
    await_events(&["RollbackEnded"]);
}

#[test]
fn an_automatic_rollback_runs_no_hook_and_recreates_nothing() {
    let case = Case::new("incidents-automatic");
    let sealed = |value| {
        note("sealed", value).with(
            json!({"immutable": true, "metadata": {"annotations": {"argocd.argoproj.io/sync-options": "Force=true"}}}),
        )
    };
    let good = case.commit(&[note("a", "good"), sealed("1"), hook("PreSync", "check", "1")]);
    let retry = json!({"syncPolicy": {"retry": {"limit": 0}}});
    let app =
        case.create_app(json!({"metadata": {"annotations": {AUTO_ROLLBACK: "1h"}}, "spec": automated().with(retry)}));
    app.await_deployed(&good);
    app.refresh();
    case.commit(&[note("a", "bad"), note("added", "1"), sealed("2"), hook("PostSync", "verify", "crashing")]);
    app.refresh();

    let failed = app.until("the rollback to fail", |found| {
        text(&found["status"]["conditions"][0]["message"]).starts_with("the rollback")
    });
    assert!(text(&failed["status"]["conditions"][0]["message"]).contains("because its sync failed"));
    let results = items(&failed["status"]["operationState"]["syncResult"]["resources"]);
    assert!(results.iter().all(|result| result["hookType"].is_null()), "{results:?}");
    assert_eq!(case.live("ConfigMap", "sealed")["data"], sealed("2")["data"]);
    assert!(case.find("ConfigMap", "added").is_some());
    assert_eq!(app.refresh()["status"]["operationState"], failed["status"]["operationState"]);
    let reasons = || {
        let events = case.kube.list("Event", &case.control_namespace).into_iter();
        Vec::from_iter(
            events.filter(|event| event["involvedObject"]["name"] == case.name).map(|event| event["reason"].clone()),
        )
    };
    wait::until("the Event", || reasons().contains(&json!("RollbackFailed")));
    assert!(!reasons().contains(&json!("RolledBack")));
    deploy(&case, &app, &[note("a", "fixed"), sealed("2")]);
    assert!(app.get()["status"]["conditions"].is_null());
}

#[test]
fn a_parent_that_replaces_its_child_leaves_the_pause() {
    let case = Case::new("incidents-parent");
    let child = |tier: &str| {
        let metadata =
            json!({"name": "incidents-child", "namespace": case.control_namespace, "labels": {"tier": tier}});
        case.application().with(json!({"metadata": metadata, "spec": {"source": {"path": "child"}}}))
    };
    case.repo.write_objects("child/objects.yaml", &[note("a", "1")]);
    case.commit(&[child("a")]);
    let parent = case.app(json!({"syncPolicy": {"syncOptions": ["Replace=true"]}}));
    parent.sync(json!({"syncOptions": ["Replace=true"]}));
    let app = App::named(&case.control_namespace, "incidents-child");
    app.patch(json!({"metadata": {"annotations": {PAUSED_UNTIL: "resumed"}}}));
    assert_eq!(parent.refresh()["status"]["sync"]["status"], "Synced");
    case.commit(&[child("b")]);
    parent.sync(json!({"syncOptions": ["Replace=true"]}));
    let metadata = &app.get()["metadata"];
    assert_eq!([&metadata["labels"]["tier"], &metadata["annotations"][PAUSED_UNTIL]], ["b", "resumed"]);
}

#[test]
fn a_packaged_charts_password_and_certificate_stay_until_they_are_regenerated() {
    const TEMPLATE: &str = r#"
{{- $authority := genCA "authority" 1 }}
{{- $password := .Values.password | default (randAlphaNum 24) }}
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: {{ quote $password }}, user: {{ quote .Values.user }}, ca.key: {{ quote $authority.Key }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: a}
data: {caBundle: {{ b64enc $authority.Cert }}, checksum: {{ sha256sum (print $password .Values.user) | quote }}}
"#;
    let case = Case::new("incidents-generated");
    let chart = |name: &str| format!("{{apiVersion: v2, name: {name}, version: 1.0.0}}");
    case.repo.write("db/Chart.yaml", chart("db")).write("db/templates/login.yaml", TEMPLATE);
    let mut package = std::process::Command::new("helm");
    assert!(
        package
            .args(["package", "db", "--destination=app/charts"])
            .current_dir(case.repo.path())
            .output()
            .unwrap()
            .status
            .success()
    );
    let commit = |values: &str| {
        case.repo.write("app/Chart.yaml", chart("shop")).write("app/values.yaml", format!("db: {values}")).commit()
    };
    let first = commit("{user: a}");
    let app = case.app(automated());
    app.await_deployed(&first);
    let state = || {
        let (secret, beside) = (case.live("Secret", "login")["data"].clone(), value(&case));
        [&secret["password"], &secret["ca.key"], &beside["caBundle"], &beside["checksum"]].map(Value::clone)
    };
    let changes_after = |change: &dyn Fn()| {
        let before = state();
        change();
        assert_eq!(app.refresh_as("hard")["status"]["sync"]["status"], "Synced");
        let after = state();
        [0, 1, 2, 3].map(|at| before[at] != after[at])
    };
    let deploy = |values: &str| {
        let commit = commit(values);
        app.refresh();
        app.until("the commit", |found| {
            found["status"]["sync"]["revision"] == commit
                && found["status"]["sync"]["status"] == "Synced"
                && found["operation"].is_null()
        });
    };
    assert_eq!(changes_after(&|| deploy("{user: a, unused: 1}")), [false; 4]);
    assert_eq!(changes_after(&|| deploy("{user: b}")), [false, false, false, true]);
    assert_eq!(changes_after(&|| drop(app.sync(json!({"syncOptions": ["Regenerate=true"]})))), [true; 4]);
    assert!(app.await_condition("UnstableRenderWarning").contains("stringData.password"));
    assert_eq!(changes_after(&|| deploy("{user: b, password: chosen}")), [true, false, false, true]);
    assert_eq!(state()[0], "Y2hvc2Vu");
}
