use super::{Session, merge_patch};
use crate::harness::objects::{config_map, deployment, note, object, secret, sync_options};
use crate::harness::{App, IN_CLUSTER, Value, With, items, json, text, wait};

#[test]
fn argocd_takes_an_application_from_creation_to_deletion() {
    let session = Session::start("services-life", json!({}));
    let (case, name) = (&session.api.case, session.api.case.name.as_str());
    let first = case.commit(&[note("a", "1")]);
    case.repo.git(&["tag", "--annotate", "--message=first", "v1"]).unwrap();
    let place = ["--repo", case.repo.url(), "--dest-server", IN_CLUSTER, "--dest-namespace", name];
    let create = |path| session.api.argocd(&[&["app", "create", name, "--path", path], &place[..]].concat());
    assert!(create("nowhere").unwrap_err().contains("nowhere"));
    create("app").unwrap();
    assert!(create("app").unwrap().contains("unchanged"));
    session.argocd(&["app", "sync", name]);
    assert_eq!(session.get(&session.at(&format!("/revisions/{first}/metadata")))["tags"], json!(["v1"]));

    let second = case.commit(&[note("a", "2")]);
    assert_eq!(session.get(&session.at("?refresh=normal"))["status"]["sync"]["revision"], second);
    assert!(session.argocd(&["app", "manifests", name, "--revision", "v1"]).contains("value: \"1\""));
    assert!(session.refused(400, "POST", &session.at("/sync"), json!({"revision": "no-such"})).contains("no-such"));
    session.argocd(&["app", "sync", name]);
    session.argocd(&["app", "rollback", name, "0"]);
    assert_eq!(case.live("ConfigMap", "a")["data"]["value"], "1");
    assert!(session.get(&session.at("/events")).to_string().contains("admin initiated rollback to 0"));

    session.argocd(&["app", "delete", name, "--yes", "--wait"]);
    assert_eq!((case.find("ConfigMap", "a"), App::named(&case.control_namespace, name).get()), (None, Value::Null));
}

#[test]
fn argocds_own_diff_agrees_with_the_sync_status_and_shows_no_secret() {
    let session = Session::start("services-diff", json!({}));
    let (case, name) = (&session.api.case, session.api.case.name.as_str());
    let resources = json!({"limits": {"cpu": "1000m", "memory": "0.5Gi"}});
    let container = json!({"name": "main", "image": "registry.example/app:1", "args": [], "env": [{"name": "A", "value": ""}], "resources": resources});
    let web = deployment("web", "1")
        .with(json!({"spec": {"template": {"spec": {"hostNetwork": false, "containers": [container]}}}}));
    let service = object("v1", "Service", "web").with(json!({"spec": {"clusterIP": "", "ports": [{"port": 80}]}}));
    let (web, applied) = (web.annotated("sync-options", "ServerSideApply=false"), |data| config_map("applied", data));
    let declared = |password: &str, data| {
        [web.clone(), service.clone(), secret("db", json!({"host": "db", "password": password})), applied(data)]
    };
    session
        .synced(&declared("hunter-one", json!({"kept": "1", "dropped": "2"})), sync_options(&["ServerSideApply=true"]))
        .await_sync("Synced");
    for flags in [&[][..], &["--server-side-diff"], &["--revision=main"]] {
        assert_eq!(session.argocd(&[&["app", "diff", name], flags].concat()), "", "{flags:?}");
    }

    case.commit(&declared("hunter-two", json!({"kept": "1"})));
    for flag in ["--refresh", "--server-side-diff"] {
        let output = session.api.argocd_command(&["app", "diff", name, flag]).output().unwrap();
        let diff = String::from_utf8(output.stdout).unwrap();
        let changed: Vec<_> =
            diff.lines().filter_map(|line| line.strip_prefix("< ")?.trim().split(':').next()).collect();
        assert_eq!((output.status.code(), changed), (Some(1), vec!["dropped", "password"]), "{flag}: {diff}");
    }
    let replies = ["/managed-resources", "/manifests", "/resource-tree"].map(|path| session.get(&session.at(path)));
    let shown = json!([replies, session.get(&session.object("", "", "Secret", "db"))]).to_string();
    assert!(shown.contains("password") && !shown.contains("hunter") && !shown.contains("aHVudGVy"));
}

#[test]
fn lists_and_streams_are_filtered_paged_and_cut() {
    let session = Session::start("services-list", json!({}));
    let case = &session.api.case;
    let create = |name: &str, tier| case.create_app(json!({"metadata": {"name": name, "labels": {"tier": tier}}}));
    let apps = [create("a", "web"), create("b", "db"), create("c", "web")];
    wait::until("all three", || items(&session.get("applications")["items"]).len() == 3);
    let page = session.get("applications?selector=tier%3Dweb&sort=-name&limit=1&fields=items.metadata.name");
    assert_eq!(page["items"], json!([{"metadata": {"name": "c"}}]));
    assert_eq!((&page["summary"]["total"], &page["metadata"]["remainingItemCount"]), (&json!(2), &json!(1)));
    session.refused(400, "GET", "applications?selector=a%20b", Value::Null);

    let stream = session
        .api
        .get("stream/applications?selector=tier%3Dweb&fields=result.application.metadata.name", &session.token);
    let mut events = stream.lines().map(|line| line["result"].clone()).filter(|event| event["type"] != "MODIFIED");
    let mut next = || events.next().map(|event| format!("{} {}", text(&event["type"]), event["application"])).unwrap();
    assert_eq!([next(), next()], [r#"ADDED {"metadata":{"name":"a"}}"#, r#"ADDED {"metadata":{"name":"c"}}"#]);
    apps[2].patch(json!({"metadata": {"labels": {"tier": "db"}}}));
    assert_eq!(next(), r#"DELETED {"metadata":{"name":"c"}}"#);
}

#[test]
fn a_client_that_does_not_know_a_field_leaves_it_alone() {
    let session = Session::start("services-keep", json!({}));
    let (case, name) = (&session.api.case, session.api.case.name.as_str());
    case.commit(&[note("a", "1")]);
    let (health, record) = (
        json!({"lua": "return {status = 'Healthy'}"}),
        json!({"kubectl.kubernetes.io/last-applied-configuration": "{}"}),
    );
    let app = case.create_app(json!({"metadata": {"annotations": record}, "spec": {"health": health}}));
    session.argocd(&["app", "set", name, "--revision-history-limit=3"]);
    session.ok(
        "PUT",
        &session.at(""),
        session.get(&session.at("")).with(json!({"spec": {"health": null, "info": [{"name": "a", "value": "b"}]}})),
    );
    let stored = app.get();
    assert_eq!((&stored["spec"]["health"], &stored["metadata"]["annotations"]), (&health, &record));
    assert_eq!((&stored["spec"]["revisionHistoryLimit"], &stored["spec"]["info"][0]["name"]), (&json!(3), &json!("a")));

    let forged = json!({"spec": {"health": null}, "operation": {"sync": {}}, "status": {"history": [{"id": 9}]}});
    let patched = session.ok("PATCH", &session.at(""), merge_patch(&forged));
    assert_eq!([&patched["spec"]["health"], &patched["operation"], &patched["status"]["history"]], [&Value::Null; 3]);
}

#[test]
fn local_manifests_and_other_revisions_need_the_right_to_override() {
    let settings =
        json!({"accounts.ann": "apiKey", "application.sync.requireOverridePrivilegeForRevisionSync": "true"});
    let session = Session::start("services-override", settings);
    let case = &session.api.case;
    let commit = case.commit(&[note("a", "git")]);
    let app = case.app(json!({}));
    let local = json!({"manifests": [note("a", "local").to_string()]});
    let sync =
        |token: &str, request: &Value| session.api.call("POST", &session.at("/sync"), token, request.clone()).status;
    let ann = session.ann(&["sync"]);
    assert_eq!([sync(&ann, &local), sync(&ann, &json!({"revision": commit}))], [403, 403]);
    assert_eq!(sync(&session.ann(&["sync", "override"]), &local), 200);
    assert_eq!(app.await_operation()["operation"]["initiatedBy"]["username"], "ann");
    assert_eq!(case.live("ConfigMap", "a")["data"]["value"], "local");
}

#[test]
fn an_applicationset_is_previewed_created_watched_and_deleted() {
    let session = Session::start("services-sets", json!({}));
    let case = &session.api.case;
    let template = json!({"metadata": {"name": "shop-{{env}}"}, "spec": case.application()["spec"]});
    let generators = json!([{"list": {"elements": [{"env": "dev"}]}}]);
    let set = object("argoproj.io/v1alpha1", "ApplicationSet", "shop")
        .with(json!({"spec": {"generators": generators, "template": template}}));
    let file = session.api.home.join("set.json");
    std::fs::write(&file, set.to_string()).unwrap();
    assert!(session.argocd(&["appset", "generate", file.to_str().unwrap()]).contains("shop-dev"));
    let elsewhere = json!([{"list": {"elements": [], "template": {"spec": {"project": "other"}}}}]);
    session.refused(400, "POST", "applicationsets", set.clone().with(json!({"spec": {"generators": elsewhere}})));

    let mut events = session.api.get("stream/applicationsets", &session.token).lines();
    session.argocd(&["appset", "create", file.to_str().unwrap()]);
    assert_eq!(events.next().unwrap()["result"]["type"], "ADDED");
    wait::until("its Application", || {
        session.get("applicationsets/shop/resource-tree")["nodes"][0]["name"] == "shop-dev"
    });
    session.refused(400, "POST", "applicationsets", set.with(json!({"spec": {"goTemplate": true}})));
    session.argocd(&["appset", "delete", "shop", "--yes"]);
    assert!(events.any(|line| line["result"]["type"] == "DELETED"));
}
