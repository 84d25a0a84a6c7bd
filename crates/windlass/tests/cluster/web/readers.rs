//! What the right to `get` an Application does not show.

use super::*;
use crate::guardrails::{enforce, pending};
use crate::harness::objects::{hook, note, object, secret};
use crate::harness::{Case, With};

/// Commits the work tree to a branch, and leaves `main` as it was.
fn branch(case: &Case, name: &str) {
    case.repo.git(&["checkout", "--quiet", "-B", name]).unwrap();
    case.repo.commit();
    case.repo.git(&["checkout", "--quiet", "main"]).unwrap();
}

/// The replies of both routes that plan a branch, without the commit's id and the plan's, which follows from it.
fn plans(web: &Web, token: &str, revision: &str) -> [Value; 2] {
    let mut of_sync = web.expect(200, token, "POST", "~/sync-plan", json!({"revision": revision}));
    of_sync["revisions"].take();
    of_sync["id"].take();
    let path = format!("plan?repo={}&revision={revision}", web.api.case.repo.url());
    [of_sync, web.expect(200, token, "GET", &path, Value::Null)]
}

#[test]
fn a_readers_plan_is_the_same_whatever_exists_outside_the_application() {
    let web = Web::start("web-outside");
    let case = &web.api.case;
    enforce(case, "Change", "verb == 'update' && oldObject.metadata.name == 'salaries'", "Warn");
    case.commit(&[note("own", "old")]);
    let app = case.app(json!({"project": case.name}));
    app.sync(json!({}));
    let as_hook = note("bonus", "?").annotated("hook", "PreSync").annotated("hook-delete-policy", "HookSucceeded");
    let declared = [note("own", "new"), note("salaries", "?"), as_hook, secret("vault", json!({"key": "right"}))];
    case.repo.write_objects("app/objects.yaml", &declared);
    branch(case, "draft");
    web.allow_ann(&["applications, get, */*", "applications, sync, */*"]);
    let before = plans(&web, &web.ann, "draft");
    for plan in &before {
        let wanted = ["create bonus", "delete bonus", "update own", "create salaries", "create vault"];
        assert_eq!(column(&plan["changes"], &["/verb", "/name"]), wanted, "{plan}");
        assert_eq!(plan["changes"][2]["before"]["data"]["value"], "old");
    }

    for foreign in [note("salaries", "confidential"), note("bonus", "confidential"), declared[3].clone()] {
        case.create(&foreign);
    }
    wait::until("admin to see them", || {
        plans(&web, &web.admin, "draft").iter().all(|plan| {
            column(&plan["changes"], &["/verb", "/name"]).contains(&"update vault".into())
                && plan.to_string().matches("confidential").count() > 1
        })
    });
    assert_eq!(plans(&web, &web.ann, "draft"), before);

    // The plan that is held is the real one, so only its live sides are left out.
    let rule = json!({"name": "ask", "stage": "Change", "when": "true", "action": "Confirm"});
    case.kube.patch("ChangePolicy", &case.control_namespace, &case.name, &json!({"spec": {"rules": [rule]}}));
    wait::until("the rule", || plans(&web, &web.admin, "draft")[0].to_string().contains("Confirm"));
    web.expect(200, &web.ann, "POST", "~/sync", json!({"revision": "draft"}));
    pending(&app);
    let held = |token: &str| {
        let reply = web.api.get(&format!("applications/{}/approval", case.name), token).json();
        Some(reply).filter(|held| !items(&held["changes"]).is_empty())
    };
    assert!(wait::until_some("the held plan", || held(&web.admin)).to_string().contains("confidential"));
    assert!(!held(&web.ann).unwrap().to_string().contains("confidential"));
}

#[test]
fn a_readers_plan_confirms_no_guess_at_a_secret_that_they_can_see() {
    let web = Web::start("web-guess");
    let case = &web.api.case;
    let same = secret("same", json!({"key": "1"}));
    case.repo.write_objects("other/objects.yaml", &[secret("theirs", json!({"key": "right"})), note("moved", "old")]);
    case.commit(&[secret("own", json!({"user": "ann"})), same.clone(), hook("PostSync", "check", "1")]);
    case.app(json!({})).sync(json!({}));
    let other = case.other_app("other", json!({}));
    other.sync(json!({}));
    other.await_sync("Synced");
    case.edit("Secret", "own", json!({"stringData": {"key": "right"}}));
    for guess in ["right", "wrong"] {
        let guesses = [secret("own", json!({"user": "ann", "key": guess})), secret("theirs", json!({"key": guess}))];
        case.repo.write_objects("app/objects.yaml", &[&guesses[..], &[same.clone(), note("moved", "new")]].concat());
        branch(case, guess);
    }
    web.allow_ann(&["applications, get, */*"]);
    wait::until("the move to show", || plans(&web, &web.ann, "right")[0].to_string().contains("\"old\""));
    let right = plans(&web, &web.ann, "right");
    assert_eq!(right, plans(&web, &web.ann, "wrong"));
    assert_eq!(column(&right[0]["changes"], &["/verb", "/name"]), ["update moved", "update own", "create theirs"]);
    assert_ne!(plans(&web, &web.admin, "right"), plans(&web, &web.admin, "wrong"));
}

#[test]
fn a_child_that_a_branch_declares_shows_a_reader_nothing_more() {
    let web = Web::start("web-child");
    let case = &web.api.case;
    let private = crate::harness::GIT.repo("web-child-private").unwrap();
    private.write_objects("app/all.yaml", &[note("recipe", "confidential")]).commit();
    let tracked = note("left", "confidential").annotated("tracking-id", "web-child-same:/ConfigMap:web-child/left");
    case.create(&tracked);
    case.create(&note("salaries", "confidential"));
    case.kube.patch("Namespace", "", &case.name, &json!({"metadata": {"labels": {"owner": "confidential"}}}));
    case.commit(&[note("own", "1")]);
    case.app(json!({})).sync(json!({}));

    let child = |name: &str, spec| case.application().with(json!({"metadata": {"name": name}, "spec": spec}));
    let policy = json!({"syncOptions": ["CreateNamespace=true"], "managedNamespaceMetadata": {"labels": {"a": "b"}}});
    let children = [
        child("web-child-same", json!({"source": {"path": "child"}, "syncPolicy": policy})),
        child("web-child-private", json!({"source": {"repoURL": private.url()}})),
    ];
    case.repo.write_objects("app/objects.yaml", &children).write_objects("child/all.yaml", &[note("salaries", "?")]);
    branch(case, "draft");
    web.allow_ann(&["applications, get, */*"]);
    let shown = |token| plans(&web, token, "draft")[1].to_string();
    assert_eq!(shown(&web.admin).matches("confidential").count(), 4, "{}", shown(&web.admin));
    let plan = shown(&web.ann);
    assert!(!plan.contains("confidential") && plan.contains("salaries") && plan.contains("is left out"), "{plan}");
}

#[test]
fn a_reader_gets_neither_an_orphans_logs_nor_the_names_of_other_applications() {
    let web = Web::start("web-orphans");
    let case = &web.api.case;
    case.create_project(json!({"orphanedResources": {}}));
    case.repo.write_objects("other/objects.yaml", &[note("shared", "1")]);
    case.commit(&[note("shared", "1")]);
    case.app(json!({"project": case.name})).sync(json!({}));
    case.other_app("other", json!({"project": case.name})).await_resource("ConfigMap", "shared", Value::is_object);
    let pod =
        object("v1", "Pod", "stray").with(json!({"spec": {"containers": crate::harness::objects::containers("1")}}));
    wait::until("the Pod to be admitted", || case.kube.get("ServiceAccount", &case.name, "default").is_some());
    case.create(&pod);
    wait::until("the orphan", || web.get("~/resource-tree")["orphanedNodes"].to_string().contains("stray"));
    let lines: Vec<Value> = web.api.get("applications/web-orphans/logs?podName=stray", &web.admin).lines().collect();
    assert!(lines.len() == 1 && lines[0]["result"]["last"] == true, "{lines:?}");

    web.allow_ann(&["applications, get, web-orphans/web-orphans", "projects, delete, *"]);
    let kept = web.expect(200, &web.ann, "GET", "~/deletion-plan", Value::Null)["kept"].to_string();
    assert!(kept.contains("(hidden)") && !kept.contains("-other"), "{kept}");
    let refusal = web.expect(400, &web.ann, "DELETE", "projects/web-orphans", Value::Null).to_string();
    assert!(refusal.contains("2 of its Applications, such as web-orphans;"), "{refusal}");
}

#[test]
fn browsing_a_repository_needs_its_project_and_a_denial_holds_under_any_spelling() {
    let web = Web::start("web-browse");
    let case = &web.api.case;
    case.commit(&[note("a", "1")]);
    case.create_project(json!({"sourceRepos": ["https://elsewhere.example/*"]}));
    let url = case.repo.url();
    let status = |url: &str, rest: &str| {
        let url: String = url::form_urlencoded::byte_serialize(url.as_bytes()).collect();
        web.api.get(&format!("repositories/{url}/{rest}"), &web.ann).status
    };
    web.allow_ann(&["repositories, get, *", "applications, create, default/new", "applications, create, web-browse/*"]);
    assert_eq!(status(url, "apps?appProject=default&appName=new"), 200);
    assert_eq!(status(url, "apps?appProject=default&appName=other"), 403);
    assert_eq!(status(url, "apps?appProject=web-browse&appName=new"), 403);

    web.post("repositories", json!({"repo": url}));
    let rules = format!("p, ann, repositories, *, *, allow\np, ann, repositories, *, {url}, deny");
    web.api.set_rbac(json!({"policy.csv": rules}));
    wait::until("the denial", || status(url, "refs") == 403);
    let respelt = format!("{url}/");
    assert_eq!(status(&respelt, "refs"), 403);
    let path: String = url::form_urlencoded::byte_serialize(respelt.as_bytes()).collect();
    web.expect(403, &web.ann, "PUT", &format!("repositories/{path}"), json!({"repo": respelt}));

    let role = json!({"name": "ci", "policies": ["g, proj:web-browse:ci, role:admin"]});
    case.change_project(json!({"roles": [role]}));
    web.expect(400, &web.admin, "POST", "projects/web-browse/roles/ci/token", json!({}));
}
