//! What the upgrade of an operator or a chart meets: new schemas, fields that cannot change, and fields that others fill in.

use crate::guardrails::{approve, enforce, pending};
use crate::harness::objects::{
    account, automated, config_map, crd, custom, deployment, hook, namespace, note, object, sync_options,
};
use crate::harness::{App, Case, HOME, Value, With, json, text, wait};

const SERVER_SIDE: &str = "ServerSideApply=true";
const CASCADE: &str = "resources-finalizer.argocd.argoproj.io";

fn uid(case: &Case, kind: &str, name: &str) -> Value {
    case.live(kind, name)["metadata"]["uid"].take()
}

fn crd_with(kind: &str, spec: &Value) -> Value {
    let mut definition = crd(kind);
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        json!({"type": "object", "properties": {"spec": spec}});
    definition
}

/// A sync of the newest commit, after which a second one writes nothing.
#[track_caller]
fn settle(case: &Case, app: &App, options: &[&str]) {
    app.sync(json!({"syncOptions": options}));
    assert_eq!(app.refresh()["status"]["sync"]["status"], "Synced", "{}", app.get()["status"]["resources"]);
    let audit = HOME.audit();
    app.sync(json!({"syncOptions": options}));
    assert_eq!(audit.writes_in(&case.name), []);
}

fn add_fields_and_use_them(name: &str, kind: &str, options: &[&str], compare: &str) {
    let case = Case::new(name);
    let mut schema = json!({"type": "object", "properties": {"size": {"type": "string", "enum": ["s"]}}});
    let first = case.commit(&[crd_with(kind, &schema), custom(kind, "one", json!({"size": "s"}))]);
    let application = json!({"spec": sync_options(options).with(json!({"syncPolicy": {"automated": {}}}))});
    let app = case.create_app(application.annotated("compare-options", compare));
    app.await_deployed(&first);

    schema = schema.with(json!({"properties": {
        "size": {"enum": ["s", "m"]},
        "colour": {"type": "string"},
        "lit": {"type": "boolean"},
        "speed": {"type": "integer", "default": 3},
    }}));
    let second = case
        .commit(&[crd_with(kind, &schema), custom(kind, "one", json!({"size": "m", "colour": "red", "lit": false}))]);
    app.refresh();
    app.await_deployed(&second);
    assert_eq!(case.live(kind, "one")["spec"], json!({"size": "m", "colour": "red", "lit": false, "speed": 3}));

    // A watch from before the upgrade would report this change without the new fields.
    case.edit(kind, "one", json!({"spec": {"size": "s"}}));
    let size_alone = json!([{"path": "spec.size"}]);
    app.await_resource(kind, "one", |entry| {
        let paths: Vec<Value> =
            crate::harness::items(&entry["differences"]).iter().map(|found| json!({"path": found["path"]})).collect();
        json!(paths) == size_alone
    });
}

#[test]
fn one_commit_adds_fields_to_a_crd_and_uses_them_client_side() {
    add_fields_and_use_them("new-field-client", "Cleat", &[], "ServerSideDiff=false");
}

#[test]
fn one_commit_adds_fields_to_a_crd_and_uses_them_under_server_side_diff() {
    add_fields_and_use_them("new-field-server", "Fairlead", &[SERVER_SIDE], "ServerSideDiff=true");
}

#[test]
fn a_binding_with_another_role_is_recreated_as_a_replacement_that_policies_see() {
    let case = Case::new("new-role");
    enforce(&case, "Change", "verb == 'replace'", "Confirm");
    let [_, _, binding] = account("robot", &["pods"]);
    let bound_to = |role: &str| binding.clone().with(json!({"roleRef": {"kind": "ClusterRole", "name": role}}));
    case.commit(&[bound_to("edit")]);
    let app = case.app(json!({"project": case.name}));
    app.sync(json!({}));

    for (role, options) in [("view", json!([])), ("admin", json!([SERVER_SIDE]))] {
        let before = uid(&case, "RoleBinding", "robot");
        case.commit(&[bound_to(role)]);
        app.start_sync(json!({"syncOptions": options}));
        let digest = pending(&app);
        assert!(app.await_condition("ApprovalPendingWarning").contains("replace"));
        assert_eq!(uid(&case, "RoleBinding", "robot"), before);
        approve(&app, &digest);
        assert_eq!(app.await_operation()["phase"], "Succeeded");
        assert_eq!(case.live("RoleBinding", "robot")["roleRef"]["name"], role);
    }

    case.commit(&[bound_to("view").with(json!({"subjects": [{"kind": "Nobody", "name": "robot"}]}))]);
    assert!(app.failing_sync(json!({})).contains("Nobody"));
    assert_eq!(case.live("RoleBinding", "robot")["roleRef"]["name"], "admin");
}

#[test]
fn force_recreates_whatever_is_valid_only_as_a_new_object_and_nothing_else() {
    let case = Case::new("force-any-rule");
    let rule = json!([{"rule": "self == oldSelf", "message": "pick one and stay with it"}]);
    let schema =
        json!({"type": "object", "properties": {"zone": {"type": "string", "x-kubernetes-validations": rule}}});
    let class =
        |provisioner| object("storage.k8s.io/v1", "StorageClass", &case.name).with(json!({"provisioner": provisioner}));
    let service =
        |name, port: Value| object("v1", "Service", name).with(json!({"spec": {"type": "NodePort", "ports": [port]}}));
    let commit = |version: &'static str, port: Value| {
        let bollard = custom("Bollard", "one", json!({"zone": version}));
        case.commit(&[
            crd_with("Bollard", &schema),
            bollard,
            class(format!("example.com/{version}")),
            service("web", port),
        ])
    };
    commit("a", json!({"port": 80}));
    let (app, force) = (case.app(json!({})), json!({"syncStrategy": {"hook": {"force": true}}}));
    app.sync(json!({}));
    commit("b", json!({"port": 80}));
    assert!(app.failing_sync(json!({})).contains("pick one"));
    app.sync(force.clone());
    assert_eq!(case.live("Bollard", "one")["spec"]["zone"], "b");
    assert_eq!(case.kube.get("StorageClass", "", &case.name).unwrap()["provisioner"], "example.com/b");

    let (web, other) = (case.live("Service", "web"), case.create(&service("other", json!({"port": 80}))));
    let node_port = |service: &Value| service["spec"]["ports"][0]["nodePort"].clone();
    for (port, cause) in [
        (json!({"port": 80, "nodePort": node_port(&other)}), "already allocated"),
        (json!({"port": 80, "nodePort": node_port(&web), "name": "No Name"}), "No Name"),
    ] {
        commit("b", port);
        assert!(app.failing_sync(force.clone()).contains(cause));
        assert_eq!(uid(&case, "Service", "web"), web["metadata"]["uid"]);
    }
}

#[test]
fn what_controllers_have_filled_in_is_no_drift_and_survives_a_sync() {
    for (name, options) in [("filled-client", &[][..]), ("filled-server", &[SERVER_SIDE])] {
        let case = Case::new(name);
        let webhook = |bundle: &str| {
            let client = json!({"url": "https://127.0.0.1:1/", "caBundle": bundle});
            json!({"webhooks": [{"name": "a.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None", "clientConfig": client}]})
        };
        let kind = "ValidatingWebhookConfiguration";
        let hooks = object("admissionregistration.k8s.io/v1", kind, name).with(webhook(""));
        let target = json!({"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "other"}, "maxReplicas": 3});
        let scaler = |version, spec| {
            object(version, "HorizontalPodAutoscaler", "other").with(json!({"spec": target.clone().with(spec)}))
        };
        case.commit(&[
            hooks.clone(),
            deployment("web", "1"),
            scaler("autoscaling/v1", json!({"targetCPUUtilizationPercentage": 70})),
        ]);
        let app = case.app(sync_options(options));
        app.sync(json!({"syncOptions": options}));

        case.kube.patch_as("injector", kind, "", name, &webhook(&HOME.ca_data()));
        let scale = format!("{}/scale?fieldManager=autoscaler", case.kube.path("Deployment", name, "web"));
        case.kube.request("PATCH", &scale, Some(&json!({"spec": {"replicas": 3}}))).unwrap();
        app.await_resource("Deployment", "web", |entry| entry["status"] == "OutOfSync");
        let metric = |name| json!({"type": "Resource", "resource": {"name": name, "target": {"type": "Utilization", "averageUtilization": 60}}});
        let unscaled = deployment("web", "2").with(json!({"spec": {"replicas": null}}));
        case.commit(&[
            hooks,
            unscaled,
            scaler("autoscaling/v2", json!({"metrics": [metric("cpu"), metric("memory")]})),
        ]);
        settle(&case, &app, options);
        assert_eq!(case.live("Deployment", "web")["spec"]["replicas"], 3);
        assert_eq!(case.kube.get(kind, "", name).unwrap()["webhooks"][0]["clientConfig"]["caBundle"], HOME.ca_data());
    }
}

#[test]
fn a_replacement_keeps_a_claim_bound_and_passes_over_what_it_cannot_take_back() {
    let (case, options) = (Case::new("replace-bound"), ["Replace=true"]);
    let storage = json!({"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}});
    let claim = object("v1", "PersistentVolumeClaim", "data").with(storage);
    let rule = json!([{"rule": "!has(oldSelf.berth) || has(self.berth)"}]);
    let fields = json!({"name": {"type": "string"}, "berth": {"type": "string"}});
    let definition =
        crd_with("Mooring", &json!({"type": "object", "properties": fields, "x-kubernetes-validations": rule}));
    let mooring = custom("Mooring", "one", json!({"name": "a"}));
    case.commit(&[claim.clone(), definition.clone(), mooring.clone()]);
    let app = case.app(sync_options(&options));
    app.sync(json!({"syncOptions": options}));

    let binding = json!({"metadata": {"annotations": {"volume.kubernetes.io/selected-node": "n1"}}, "spec": {"volumeName": "disk-7"}});
    case.edit("PersistentVolumeClaim", "data", binding);
    case.edit("Mooring", "one", json!({"spec": {"berth": "7"}}));
    case.commit(&[claim.with(json!({"metadata": {"labels": {"tier": "gold"}}})), definition, mooring]);
    settle(&case, &app, &options);
    let live = case.live("PersistentVolumeClaim", "data");
    assert_eq!((text(&live["spec"]["volumeName"]), text(&live["metadata"]["labels"]["tier"])), ("disk-7", "gold"));
    assert_eq!(live["metadata"]["annotations"]["volume.kubernetes.io/selected-node"], "n1");
    assert_eq!(case.live("Mooring", "one")["spec"]["berth"], "7");
}

#[test]
fn force_recreates_what_it_must_but_no_volume_claim() {
    let case = Case::new("force-claim");
    let declare = |size: &str| {
        let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}});
        let claim = |name| object("v1", "PersistentVolumeClaim", name).with(json!({"spec": spec}));
        let frozen = note("frozen", size).with(json!({"immutable": true}));
        case.commit(&[claim("data"), claim("marked").annotated("sync-options", "Force=true"), frozen]);
    };
    let claims = || ["data", "marked"].map(|name| case.live("PersistentVolumeClaim", name)["metadata"].clone());
    declare("2Gi");
    let app = case.app(json!({}));
    app.sync(json!({}));
    let before = claims();

    declare("1Gi");
    for options in [json!([]), json!(["Replace=true"])] {
        let message = app.failing_sync(json!({"syncStrategy": {"hook": {"force": true}}, "syncOptions": options}));
        assert!(message.contains("PersistentVolumeClaim"), "{message}");
        assert_eq!(claims(), before);
    }
    assert_eq!(case.live("ConfigMap", "frozen")["data"]["value"], "1Gi");
}

#[test]
fn replicas_that_leave_git_stay_although_no_autoscaler_has_written_them() {
    let case = Case::new("replicas-stay");
    let methods = [("client", "Validate=true"), ("server", "ServerSideApply=true"), ("whole", "Replace=true")];
    let declare = |tag: &str, replicas: Value| {
        let spec = json!({"spec": {"replicas": replicas}});
        case.commit(
            &methods.map(|(name, option)| deployment(name, tag).with(spec.clone()).annotated("sync-options", option)),
        );
    };
    let app = case.app(json!({}));
    for (tag, declared, live) in [("1", json!(3), 3), ("2", Value::Null, 3), ("3", Value::Null, 3), ("3", json!(1), 1)]
    {
        declare(tag, declared);
        app.sync(json!({}));
        assert_eq!(app.refresh()["status"]["sync"]["status"], "Synced", "{}", app.get()["status"]["resources"]);
        for (name, _) in methods {
            assert_eq!(case.live("Deployment", name)["spec"]["replicas"], live, "{name} at {tag}");
        }
    }
}

#[test]
fn objects_too_large_for_the_last_applied_annotation_are_applied_and_lose_what_leaves_git() {
    let (case, long) = (Case::new("too-large"), "x".repeat(300_000));
    let commit = |description: &str, extra: Value| {
        let fields =
            json!({"size": {"type": "string"}}).with(json!({"old": extra.as_str().map(|_| json!({"type": "string"}))}));
        let definition =
            crd_with("Hawser", &json!({"type": "object", "description": description, "properties": fields}));
        let labelled = definition.with(json!({"metadata": {"labels": {"kept": "yes", "old": extra}}}));
        case.commit(&[labelled, config_map("board", json!({"text": description, "old": extra}))])
    };
    commit("short", json!("1"));
    let app = case.app(json!({}));
    app.sync(json!({}));
    commit(&long, json!("1"));
    settle(&case, &app, &[]);
    case.edit("ConfigMap", "board", json!({"data": {"theirs": "1"}}));
    commit(&long, Value::Null);
    settle(&case, &app, &[]);

    let definition = case.kube.get("CustomResourceDefinition", "", "hawsers.testbed.example").unwrap();
    let spec = &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    assert_eq!(
        (&definition["metadata"]["labels"], &spec["properties"]),
        (&json!({"kept": "yes"}), &json!({"size": {"type": "string"}}))
    );
    assert!(case.live("ConfigMap", "board")["data"] == json!({"text": long, "theirs": "1"}));
}

#[test]
fn failed_delete_hooks_run_again_once_git_is_fixed_and_their_namespace_goes_last() {
    let case = Case::new("delete-fixed");
    let commit = |drain: &str, script: &str, sweep: &str| {
        let script = note("script", script).annotated("hook", "PostDelete");
        let hooks = [hook("PreDelete", "drain", drain), script, hook("PostDelete", "sweep", sweep)];
        case.commit(&[&[namespace(&case.name), note("motto", "1")], &hooks[..]].concat())
    };
    let first = commit("crashing", "1", "crashing");
    let app = case.create_app(json!({"metadata": {"finalizers": [CASCADE]}, "spec": automated()}));
    let await_failure = |name: &str| {
        app.until("the hook to fail", |app| app["status"]["conditions"].to_string().contains(&format!("{name} failed")))
    };
    app.await_deployed(&first);
    app.delete();
    await_failure("drain");
    assert!(case.find("ConfigMap", "motto").is_some());

    commit("1", "1", "crashing");
    app.refresh();
    await_failure("sweep");
    assert!(case.find("ConfigMap", "motto").is_none());

    commit("1", "2", "held");
    app.refresh();
    app.until("the hook to run again", |app| app["status"]["conditions"].to_string().contains("sweep to finish"));
    assert_eq!(case.live("ConfigMap", "script")["data"]["value"], "2");
    assert!(case.kube.get("Namespace", "", &case.name).unwrap()["metadata"]["deletionTimestamp"].is_null());
    case.release_pod("sweep");
    app.until("the Application to go", Value::is_null);
    assert_eq!(case.kube.get("Namespace", "", &case.name), None);
}

#[test]
fn an_application_whose_namespace_was_never_created_is_deleted_without_its_post_delete_hook() {
    let case = Case::new("delete-unsynced");
    let farewell = hook("PostDelete", "farewell", "1").with(json!({"metadata": {"namespace": "delete-unsynced-own"}}));
    case.commit(&[namespace("delete-unsynced-own"), farewell]);
    let app = case.create_app(json!({"metadata": {"finalizers": [CASCADE]}}));
    app.until("the hook's finalizers", |app| app["metadata"]["finalizers"][1].is_string());
    app.delete();
    app.until("the Application to go", Value::is_null);
    wait::until("an Event that names the hook", || {
        let events = case.kube.list("Event", &case.control_namespace);
        let is_it = |event: &Value| {
            event["reason"] == "HookSkipped" && text(&event["message"]).contains("delete-unsynced-own/farewell")
        };
        events.iter().any(is_it)
    });
}
