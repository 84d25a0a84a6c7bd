use super::Session;
use crate::harness::objects::{account, crd, deployment, job, note, object, secret};
use crate::harness::{Value, With, items, json, text, wait};

const MERGE: &str = "&patchType=application/merge-patch%2Bjson";

#[test]
fn the_tree_leads_to_the_pods_and_follows_them() {
    let session = Session::start("services-tree", json!({}));
    let (case, name) = (&session.api.case, session.api.case.name.as_str());
    case.create_project(json!({"orphanedResources": {}}));
    case.create(&note("stray", "1"));
    session.synced(&[deployment("web", "held")], json!({"project": name}));
    let of_kind = |tree: &Value, kind: &str| {
        items(&tree["nodes"]).iter().find(|node| node["kind"] == kind).cloned().unwrap_or_default()
    };
    let stream = session.api.get(&format!("stream/{}", session.at("/resource-tree")), &session.token);
    let mut trees = stream.lines().map(|line| line["result"].clone());
    trees.find(|tree| of_kind(tree, "Pod")["health"]["status"] == "Progressing").unwrap();
    case.release_pod("web");
    let is_healthy =
        |tree: &Value| ["Pod", "ReplicaSet"].iter().all(|kind| of_kind(tree, kind)["health"]["status"] == "Healthy");
    let tree = trees.find(is_healthy).unwrap();
    let pod = of_kind(&tree, "Pod");
    assert_eq!(pod["parentRefs"][0]["uid"], of_kind(&tree, "ReplicaSet")["uid"]);
    assert_eq!(pod["images"], json!(["registry.example/app:held"]));
    assert_eq!(tree["orphanedNodes"][0]["name"], "stray");

    // No kubelet serves the log, so the Pod's one line, if any, is the reason for that.
    let lines: Vec<Value> =
        session.api.get(&session.at("/logs?kind=Deployment&container=none"), &session.token).lines().collect();
    assert_eq!((&lines[0]["result"]["podName"], &lines[1]["result"]["last"]), (&pod["name"], &json!(true)));
    assert!(text(&lines[0]["result"]["content"]).contains("container none is not valid"), "{lines:?}");
}

#[test]
fn built_in_and_scripted_actions_change_and_create_objects() {
    let script = "obj.data.value = actionParams.to\nreturn obj";
    let actions = json!({"discovery.lua": "return {set = {}}", "definitions": [{"name": "set", "action.lua": script}]});
    let session =
        Session::start("services-actions", json!({"resource.customizations.actions.ConfigMap": actions.to_string()}));
    let (case, name) = (&session.api.case, session.api.case.name.as_str());
    let schedule = json!({"schedule": "0 0 30 2 *", "jobTemplate": {"spec": job("-", "held")["spec"]}});
    let nightly = object("batch/v1", "CronJob", "nightly").with(json!({"spec": schedule}));
    session.synced(&[deployment("web", "1"), nightly, note("a", "1")], json!({}));
    let run = |(group, kind, object): (&str, &str, &str), action: &str, parameters: Value| {
        let request = json!({"namespace": name, "group": group, "version": "v1", "kind": kind, "resourceName": object});
        session.ok(
            "POST",
            &session.at("/resource/actions/v2"),
            request.with(json!({"action": action, "resourceActionParameters": parameters})),
        );
    };
    run(("apps", "Deployment", "web"), "scale", json!([{"name": "replicas", "value": "2"}]));
    session.argocd(&["app", "actions", "run", name, "pause", "--kind=Deployment"]);
    let spec = case.live("Deployment", "web")["spec"].clone();
    assert_eq!((&spec["replicas"], &spec["paused"]), (&json!(2), &json!(true)));

    assert_eq!(session.get(&session.object("/actions", "", "ConfigMap", "a"))["actions"][0]["name"], "set");
    run(("", "ConfigMap", "a"), "set", json!([{"name": "to", "value": "2"}]));
    assert_eq!(case.live("ConfigMap", "a")["data"]["value"], "2");

    run(("batch", "CronJob", "nightly"), "create-job", json!([]));
    let started = text(&case.kube.list("Job", name)[0]["metadata"]["name"]).to_owned();
    wait::until("the Job to run", || {
        case.live("Job", &started)["status"]["active"] == 1
            && session.get(&session.at("/resource-tree")).to_string().contains(&started)
    });
    run(("batch", "Job", &started), "terminate", json!([]));
    assert!(case.live("Job", &started)["status"]["conditions"].to_string().contains("ManuallyTerminated"));
}

#[test]
fn an_action_on_a_rollout_needs_its_own_right_and_writes_status_and_spec() {
    let session = Session::start("services-rollout", json!({"accounts.ann": "apiKey"}));
    let (case, name) = (&session.api.case, session.api.case.name.as_str());
    let mut definition =
        crd("Rollout").with(json!({"metadata": {"name": "rollouts.argoproj.io"}, "spec": {"group": "argoproj.io"}}));
    definition["spec"]["versions"][0]["subresources"] = json!({"status": {}});
    let spec = json!({"paused": true, "strategy": {"canary": {"steps": [{"pause": {}}, {"pause": {}}]}}});
    session.synced(&[definition, object("argoproj.io/v1", "Rollout", "web").with(json!({"spec": spec}))], json!({}));
    let ann = session.ann(&["action/argoproj.io/Rollout/abort"]);
    let run = |token: &str, action: &str| {
        let request = json!({"namespace": name, "group": "argoproj.io", "version": "v1", "kind": "Rollout", "resourceName": "web"});
        session
            .api
            .call("POST", &session.at("/resource/actions/v2"), token, request.with(json!({"action": action})))
            .status
    };
    assert_eq!([run(&ann, "skip-current-step"), run(&ann, "abort")], [403, 200]);
    assert_eq!(case.live("Rollout", "web")["status"], json!({"abort": true}));
    assert_eq!(["retry", "skip-current-step", "resume"].map(|action| run(&session.token, action)), [200; 3]);
    let live = case.live("Rollout", "web");
    assert_eq!((&live["status"], &live["spec"]["paused"]), (&json!({"currentStepIndex": 1}), &json!(false)));
}

#[test]
fn an_edit_needs_its_own_right_and_reaches_only_the_applications_objects() {
    let session = Session::start("services-edits", json!({"accounts.ann": "apiKey"}));
    let case = &session.api.case;
    session.synced(&[note("a", "1"), secret("db", json!({"password": "hunter-one"}))], json!({}));
    case.create(&note("theirs", "1"));
    let (ours, patch) = (session.object("", "", "ConfigMap", "a"), json!(r#"{"data": {"value": "2"}}"#));
    session.refused(400, "DELETE", &session.object("", "", "ConfigMap", "theirs"), Value::Null);
    let status = |token: &str| session.api.call("POST", &format!("{ours}{MERGE}"), token, patch.clone()).status;
    assert_eq!(status(&session.ann(&["update"])), 403);
    assert_eq!(status(&session.ann(&["update/*/ConfigMap/*/a"])), 200);
    assert_eq!(case.live("ConfigMap", "a")["data"]["value"], "2");

    let db = session.object("", "", "Secret", "db");
    let copy = json!([{"op": "copy", "from": "/data/password", "path": "/metadata/annotations/a"}]);
    session.refused(400, "POST", &format!("{db}&patchType=application/json-patch%2Bjson"), json!(copy.to_string()));
    let message = session.refused(400, "POST", &format!("{db}{MERGE}"), json!(r#"{"data": {"password": "hunter!"}}"#));
    assert!(!message.contains("hunter") && !message.contains("aHVudGVy"), "{message}");
}

#[test]
fn an_edit_is_made_as_the_projects_service_account() {
    let session = Session::start("services-account", json!({"application.sync.impersonation.enabled": "true"}));
    let (case, name) = (&session.api.case, session.api.case.name.as_str());
    account("deployer", &["configmaps"]).iter().for_each(|object| drop(case.create(object)));
    let acting_as = |account| json!({"destinationServiceAccounts": [{"server": "*", "namespace": "*", "defaultServiceAccount": account}]});
    case.create_project(acting_as("deployer"));
    session.synced(&[note("a", "1"), note("b", "1")], json!({"project": name}));
    session.ok("DELETE", &session.object("", "", "ConfigMap", "a"), Value::Null);
    case.await_gone("ConfigMap", "a");
    let project = session.get(&format!("projects/{name}")).with(json!({"spec": acting_as("nobody")}));
    session.ok("PUT", &format!("projects/{name}"), json!({"project": project}));
    assert!(session.refused(403, "DELETE", &session.object("", "", "ConfigMap", "b"), Value::Null).contains("nobody"));
}
