//! What a project's users cannot reach.

use windlass_testbed::{JsonReply, WebServer};

use super::{Session, merge_patch};
use crate::harness::objects::{note, object, secret};
use crate::harness::{REMOTE, Value, With, json, remote, text, wait};

#[test]
fn leaving_a_policy_by_a_label_meets_its_rules_and_needs_the_right_to_approve() {
    let session = Session::start("bounds-labels", json!({"accounts.ann": "apiKey"}));
    let case = &session.api.case;
    let rule = json!({"name": "pinned", "stage": "Application", "when": "app.spec.source.targetRevision != 'main'", "action": "Deny"});
    let spec = json!({"match": {"applicationSelector": {"matchLabels": {"tier": "prod"}}}, "rules": [rule]});
    case.kube.create(
        &case.control_namespace,
        &object("windlass.dev/v1alpha1", "ChangePolicy", "prod").with(json!({"spec": spec})),
    );
    wait::until("the policy", || {
        case.kube.get("ChangePolicy", &case.control_namespace, "prod").unwrap()["status"].is_object()
    });
    case.commit(&[note("a", "1")]);
    let app = case.create_app(json!({"metadata": {"labels": {"tier": "prod"}}}));
    app.await_sync("OutOfSync");
    let relabel = json!({"metadata": {"labels": {"tier": "test"}}});
    let and_float = relabel.clone().with(json!({"spec": {"source": {"targetRevision": "HEAD"}}}));
    assert!(session.refused(403, "PATCH", &session.at(""), merge_patch(&and_float)).contains("rule pinned"));

    let patch = |token: &str, patch: &Value| session.api.call("PATCH", &session.at(""), token, merge_patch(patch));
    let editor = session.ann(&["update"]);
    assert_eq!(patch(&editor, &json!({"metadata": {"labels": {"team": "shop"}}})).status, 200);
    let refusal = patch(&editor, &relabel);
    assert!(refusal.status == 403 && text(&refusal.json()["message"]).contains("out of the policy prod"));
    assert_eq!(app.get()["metadata"]["labels"]["tier"], "prod");
    assert_eq!(patch(&session.ann(&["update", "approve"]), &relabel).status, 200);
}

#[test]
fn an_applicationset_of_one_project_uses_no_credentials_of_others() {
    let session = Session::start("bounds-sets", json!({"accounts.ann": "apiKey"}));
    let (api, case) = (&session.api, &session.api.case);
    case.commit(&[note("a", "1")]);
    case.create_project(json!({"sourceRepos": [case.repo.url()]}));
    api.set_rbac(json!({"policy.csv": "p, ann, applicationsets, *, bounds-sets/*, allow"}));
    let ann = text(&session.ok("POST", "account/ann/token", json!({}))["token"]).to_owned();
    wait::until("the rule", || api.can(&ann, "applicationsets/create/bounds-sets/any"));
    let set = |name: &str, generator: Value| {
        let template = json!({"metadata": {"name": name}, "spec": case.application()["spec"].clone().with(json!({"project": case.name}))});
        object("argoproj.io/v1alpha1", "ApplicationSet", name)
            .with(json!({"spec": {"generators": [generator], "template": template}}))
    };
    let git = |url: &str| json!({"git": {"repoURL": url, "revision": "main", "directories": [{"path": "app"}]}});
    let other = crate::harness::GIT.repo("bounds-sets-other").unwrap();
    other.write_objects("app/all.yaml", &[note("a", "1")]).commit();
    let host = WebServer::start(|_| JsonReply::new(200, json!([]))).unwrap();
    let gitea = json!({"owner": "o", "repo": "r", "api": host.url(), "tokenRef": {"secretName": "argocd-secret", "key": "server.secretkey"}});
    for (generator, wanted) in
        [(git(other.url()), "sourceRepos"), (json!({"pullRequest": {"gitea": gitea}}), "names a Secret")]
    {
        let reply = api.call("POST", "applicationsets", &ann, set("refused", generator));
        assert!(reply.status == 403 && text(&reply.json()["message"]).contains(wanted));
    }
    assert!(host.requests().is_empty());
    assert_eq!(api.call("POST", "applicationsets", &ann, set("own", git(case.repo.url()))).status, 200);
    session.ok("POST", "applicationsets", set("by-admin", git(other.url())));

    let stranger = case.app(json!({}));
    stranger.await_sync("OutOfSync");
    assert_eq!(api.call("POST", "applicationsets", &ann, set(&case.name, git(case.repo.url()))).status, 200);
    wait::until("the refusal to adopt", || {
        let set = case.kube.get("ApplicationSet", &case.control_namespace, &case.name).unwrap();
        set["status"].to_string().contains("exists in the project default")
    });
    assert_eq!(stranger.get()["spec"]["project"], "default");
}

#[test]
fn a_projects_proxy_carries_only_that_projects_credentials() {
    let session = Session::start("bounds-proxy", json!({}));
    let case = &session.api.case;
    case.commit(&[note("a", "1")]);
    case.create_project(json!({}));
    let proxy = WebServer::start(|_| JsonReply::new(502, json!({}))).unwrap();
    let labelled = |kind| json!({"metadata": {"labels": {"argocd.argoproj.io/secret-type": kind}}});
    let template = json!({"url": case.repo.url(), "username": "platform", "password": "shared-password"});
    let repository = json!({"url": case.repo.url(), "project": case.name, "proxy": proxy.url()});
    // A restart is the one sign that both Secrets have been read.
    case.windlass().kill();
    case.kube.create(&case.control_namespace, &secret("template", template).with(labelled("repo-creds")));
    case.kube.create(&case.control_namespace, &secret("repository", repository).with(labelled("repository")));
    case.start_windlass();
    let app = case.app(json!({"project": case.name}));
    app.sync(json!({}));
    assert!(proxy.requests().is_empty());

    case.kube.patch("Secret", &case.control_namespace, "template", &json!({"stringData": {"project": case.name}}));
    wait::until("the proxy to be used", || {
        app.refresh();
        !proxy.requests().is_empty()
    });
}

#[test]
fn a_cluster_cannot_take_the_name_of_another() {
    let session = Session::start("bounds-names", json!({}));
    let config = remote::with_token(&REMOTE, REMOTE.windlass_token());
    let cluster = |name| json!({"name": name, "server": REMOTE.url(), "config": config});
    assert!(session.refused(400, "POST", "clusters", cluster("in-cluster")).contains("another cluster is named"));
    session.ok("POST", "clusters", cluster("remote"));
    session.ok("POST", "clusters?upsert=true", cluster("remote").with(json!({"labels": {"tier": "test"}})));
    let renamed = session.refused(400, "POST", "clusters?upsert=true", cluster("in-cluster"));
    assert!(renamed.contains("another cluster is named"), "{renamed}");
}

#[test]
fn editing_a_child_out_of_a_policy_through_its_parent_needs_the_right_to_approve() {
    let session = Session::start("bounds-child", json!({"accounts.ann": "apiKey"}));
    let (case, control) = (&session.api.case, &session.api.case.control_namespace);
    let rule = json!({"name": "never", "stage": "Application", "when": "false", "action": "Deny"});
    let spec = json!({"match": {"applicationSelector": {"matchLabels": {"tier": "prod"}}}, "rules": [rule]});
    case.kube.create(control, &object("windlass.dev/v1alpha1", "ChangePolicy", "prod").with(json!({"spec": spec})));
    wait::until("the policy", || case.kube.get("ChangePolicy", control, "prod").unwrap()["status"].is_object());
    let child =
        json!({"metadata": {"name": "child", "labels": {"tier": "prod"}}, "spec": {"source": {"path": "none"}}});
    session.synced(&[case.application().with(child)], json!({}));

    let object = format!("namespace={control}&group=argoproj.io&version=v1alpha1&kind=Application&resourceName=child");
    let path = session.at(&format!("/resource?{object}&patchType=application/merge-patch%2Bjson"));
    let relabel = json!(json!({"metadata": {"labels": {"tier": "test"}}}).to_string());
    let patch = |actions: &[&str]| session.api.call("POST", &path, &session.ann(actions), relabel.clone());
    let refusal = patch(&["update/*"]);
    assert!(refusal.status == 403 && text(&refusal.json()["message"]).contains("out of the policy prod"));
    assert_eq!(patch(&["update/*", "approve"]).status, 200);
}
