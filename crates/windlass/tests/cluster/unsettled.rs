//! Where the cluster's answer is late, missing or not wanted, and nulls that are data.

use windlass_testbed::ClosedPort;

use crate::harness::objects::{automated, crd, custom, deployment, note, object, sync_options};
use crate::harness::remote::{cluster_secret, to_cluster, with_token};
use crate::harness::{Case, HOME, Value, With, json, text, wait};

fn define(case: &Case, kind: &str) {
    let name = text(&case.kube.create("", &crd(kind))["metadata"]["name"]).to_owned();
    wait::until("the kind", || {
        case.kube.request("GET", &format!("/apis/testbed.example/v1/{}", name.split('.').next().unwrap()), None).is_ok()
    });
}

#[test]
fn a_null_in_a_free_form_field_is_set_and_withdrawn() {
    for (name, kind, options) in
        [("nulls", "Chart", &[][..]), ("nulls-applied", "AppliedChart", &["ServerSideApply=true"])]
    {
        let case = Case::new(name);
        define(&case, kind);
        let app = case.app(sync_options(options));
        for values in [
            json!({"limit": 1, "kept": 1}),
            json!({"limit": null, "kept": 1}),
            json!({"limit": null, "kept": 1, "a/b~c": null}),
            json!({"limit": null, "kept": 1, "deep": {"gone": null}, "list": [{"gone": null}]}),
            json!({"kept": 1, "deep": {"gone": null}, "list": [{"gone": null}]}),
            json!({"kept": 1}),
        ] {
            let mut chart = custom(kind, "web", json!({}));
            chart["spec"]["values"] = values.clone();
            case.commit(&[chart]);
            assert_eq!(app.refresh()["status"]["sync"]["status"], "OutOfSync", "{name}: {values}");
            app.sync(json!({"syncOptions": options}));
            assert_eq!(case.live(kind, "web")["spec"]["values"], values, "{name}");
            assert_eq!(app.refresh()["status"]["sync"]["status"], "Synced", "{name}: {values}");
        }
    }
}

#[test]
fn a_null_that_an_operator_drops_is_no_drift_but_a_value_in_its_place_is() {
    let case = Case::new("nulls-dropped");
    define(&case, "Release");
    let mut release = custom("Release", "web", json!({"kept": 1}));
    release["spec"]["limit"] = Value::Null;
    case.commit(&[release]);
    let app = case.app(json!({}));
    app.sync(json!({}));
    for (limit, verdict) in [(json!(5), "OutOfSync"), (Value::Null, "Synced")] {
        case.edit("Release", "web", json!({"spec": {"limit": limit}}));
        app.await_sync(verdict);
    }
}

#[test]
fn a_dry_run_that_the_server_cannot_answer_is_no_drift() {
    let case = Case::new("webhook-down");
    let web = deployment("web", "1").with(json!({"spec": {"template": {"spec": {"hostNetwork": false}}}}));
    let (port, selector) =
        (ClosedPort::reserve().unwrap(), json!({"matchLabels": {"kubernetes.io/metadata.name": case.name}}));
    let webhook = json!({
        "name": "down.testbed.example",
        "clientConfig": {"url": port.https_url()},
        "rules": [{"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["deployments"]}],
        "namespaceSelector": selector,
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    });
    let kind = "ValidatingWebhookConfiguration";
    case.kube
        .create("", &object("admissionregistration.k8s.io/v1", kind, &case.name).with(json!({"webhooks": [webhook]})));
    case.create(&deployment("probe", "1"));
    let probe = case.kube.path("Deployment", &case.name, "probe") + "?dryRun=All";
    wait::until("the webhook to be called", || {
        let unconditional = case.live("Deployment", "probe").with(json!({"metadata": {"resourceVersion": null}}));
        case.kube.request("PUT", &probe, Some(&unconditional)).is_err()
    });
    let commit = case.commit(&[web]);
    let app = case.app(automated());
    app.await_resource("Deployment", "web", |entry| entry["status"] == "Unknown");
    assert!(app.await_condition("ComparisonError").contains("failed calling webhook"));

    case.kube.delete(kind, "", &case.name);
    let deployed = app.await_deployed(&commit);
    assert!(deployed["status"]["operationState"]["operation"]["sync"]["autoHealAttemptsCount"].is_null());
}

#[test]
fn a_wave_gives_an_operator_time_to_report_on_a_change() {
    let script = "return {status = obj.status and obj.status.phase or 'Progressing'}";
    let case = Case::with_own_windlass(
        "slow-operator",
        &[],
        json!({"resource.customizations.health.testbed.example_Boiler": script}),
    );
    define(&case, "Boiler");
    let declare =
        |heat: &str| case.commit(&[custom("Boiler", "main", json!({"heat": heat})), note("after", heat).in_wave(1)]);
    let report = |phase| case.edit("Boiler", "main", json!({"status": {"phase": phase}}));
    declare("low");
    let app = case.app(json!({}));
    app.start_sync(json!({}));
    case.await_object("Boiler", "main");
    report("Healthy");
    assert_eq!(app.await_operation()["phase"], "Succeeded");

    // The status stays Healthy, though it is about the earlier spec.
    declare("high");
    app.sync(json!({}));
    let written = |kind, name| {
        let live = case.live(kind, name);
        let entries = crate::harness::items(&live["metadata"]["managedFields"]);
        let ours = entries.iter().find(|entry| entry["manager"] == "argocd-controller").unwrap();
        text(&ours["time"]).parse::<jiff::Timestamp>().unwrap().as_second()
    };
    assert!(written("ConfigMap", "after") >= written("Boiler", "main") + 3);
}

#[test]
fn the_applications_of_a_cluster_that_is_skipped_are_left_alone() {
    let case = Case::with_own_windlass("skipped-cluster", &[], json!({}));
    let secret = cluster_secret("paused", &HOME.url(), &with_token(&HOME, HOME.windlass_token()));
    case.kube.create(&case.control_namespace, &secret.annotated("skip-reconcile", "true"));
    case.repo.write_objects("witness/all.yaml", &[note("witness", "1")]);
    let commit = case.commit(&[note("waiting", "1")]);
    // A restart is the one sign that the Secret has been read.
    case.windlass().kill();
    let app = case.app(to_cluster("paused").with(automated()));
    case.start_windlass();
    case.other_app("witness", automated()).await_deployed(&commit);
    assert_eq!((&app.get()["status"], case.find("ConfigMap", "waiting")), (&Value::Null, None));

    let resumed = json!({"metadata": {"annotations": {"argocd.argoproj.io/skip-reconcile": null}}});
    case.kube.patch("Secret", &case.control_namespace, "paused", &resumed);
    app.await_deployed(&commit);
}
