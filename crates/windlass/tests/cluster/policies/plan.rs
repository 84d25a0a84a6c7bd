use std::process::Command;

use windlass_testbed::Scratch;

use super::{admin_token, enforce, post};
use crate::harness::objects::{automated, config_map, deployment, hook, note, object, secret};
use crate::harness::{App, Case, HOME, Value, With, binary, items, json, text, wait};

pub const BRANCH: &str = "proposal";

/// Commits the work tree to the branch, and leaves `main` as it was.
pub fn propose(case: &Case) {
    case.repo.git(&["checkout", "--quiet", "-B", BRANCH]).unwrap();
    case.repo.commit();
    case.repo.git(&["checkout", "--quiet", "main"]).unwrap();
}

/// The exit code and the output. Without a token, the command works through the kubeconfig.
pub fn plan(case: &Case, token: Option<&str>, revision: &str, output: &str) -> (i32, String) {
    let (mut command, home) = (Command::new(binary()), Scratch::new("plan").unwrap());
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", home.path());
    command.args(["plan", "--repo", case.repo.url(), "--revision", revision, "--output", output]);
    match token {
        Some(token) => {
            command.env("WINDLASS_TOKEN", token).args(["--insecure", "--server", case.windlass().api_address()])
        }
        None => command.args(["--namespace", &case.control_namespace, "--kubeconfig"]).arg(HOME.admin_kubeconfig()),
    };
    let output = command.output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// Each change as `APPLICATION VERB KIND NAME`, sorted, with `~` for the test's name.
#[track_caller]
fn changes(case: &Case, token: Option<&str>, code: i32) -> Vec<String> {
    let (exit, printed) = plan(case, token, BRANCH, "json");
    assert_eq!(exit, code, "{printed}");
    let report: Value = serde_json::from_str(&printed).unwrap();
    let line = |change: &Value| {
        ["application", "verb", "kind", "name"].map(|field| text(&change[field])).join(" ").replace(&case.name, "~")
    };
    let mut lines: Vec<String> = items(&report["changes"]).iter().map(line).collect();
    lines.sort();
    lines
}

fn child(case: &Case, suffix: &str, path: &str) -> Value {
    let metadata =
        json!({"name": format!("{}-{suffix}", case.name), "finalizers": ["resources-finalizer.argocd.argoproj.io"]});
    case.application().with(json!({"metadata": metadata, "spec": automated().with(json!({"source": {"path": path}}))}))
}

fn await_child(case: &Case, suffix: &str, commit: &str) {
    let name = format!("{}-{suffix}", case.name);
    wait::until("the child", || case.kube.get("Application", &case.control_namespace, &name).is_some());
    App::named(&case.control_namespace, &name).await_deployed(commit);
}

#[test]
fn a_plan_shows_diffs_moves_renames_and_verdicts_and_no_secret() {
    let case = Case::with_own_windlass("plan-whole", &[], json!({}));
    let kept = |token| secret("login", json!({"token": token, "user": "same-secret"}));
    case.repo.write_objects("other/all.yaml", &[note("other", "1")]);
    case.repo.write_objects("idle/all.yaml", &[note("idle", "1"), hook("PostSync", "smoke", "1")]);
    let commit = case.commit(&[note("a", "old"), note("moved", "1"), deployment("web", "1"), kept("first-secret")]);
    for app in [case.app(automated()), case.other_app("other", automated()), case.other_app("idle", automated())] {
        app.await_deployed(&commit);
    }
    assert_eq!(plan(&case, None, "main", "text"), (0, "Plan: no changes (3 Applications checked)\n".into()));

    case.repo.write_objects("app/objects.yaml", &[note("a", "new"), deployment("site", "2"), kept("second-secret")]);
    case.repo.write_objects("other/all.yaml", &[note("other", "1"), note("moved", "1")]);
    propose(&case);
    enforce(&case, &[["Change", "verb == 'delete'", "Confirm"]]);
    let audit = HOME.audit();
    let wanted = [
        "~ create Deployment site",
        "~ delete Deployment web",
        "~ update ConfigMap a",
        "~ update Secret login",
        "~-other update ConfigMap moved",
    ];
    assert_eq!(changes(&case, None, 1), wanted);
    assert_eq!(changes(&case, Some(&admin_token(&case)), 1), wanted);
    for output in ["text", "markdown"] {
        let (_, page) = plan(&case, None, BRANCH, output);
        for shown in [
            "-  value: old",
            "+  value: new",
            "+  token: ",
            "Likely rename",
            "Needs approval",
            "plan-whole-other declares it",
        ] {
            assert!(page.contains(shown), "{shown}: {page}");
        }
    }
    let (_, printed) = plan(&case, None, BRANCH, "json");
    assert!(!["-secret", "Zmlyc3Qt", "c2Vjb25k", "c2FtZS1z"].iter().any(|value| printed.contains(value)), "{printed}");
    assert!(audit.writes_in(&case.name).is_empty());

    enforce(&case, &[["Manifest", "object.metadata.name == 'site'", "Deny"]]);
    assert_eq!(changes(&case, None, 2), wanted);
    let (code, printed) = plan(&case, None, "absent", "text");
    assert!(code == 2 && printed.contains("3 errors") && !printed.contains("delete"), "{printed}");
}

#[test]
fn children_that_are_added_changed_and_removed_are_followed() {
    let case = Case::with_own_windlass("plan-parent", &[], json!({}));
    case.repo.write_objects("gone/all.yaml", &[note("lost", "1"), note("saved", "1")]);
    case.repo.write_objects("before/all.yaml", &[note("edited", "1")]);
    let commit = case.commit(&[child(&case, "gone", "gone"), child(&case, "edited", "before")]);
    case.app(automated());
    ["gone", "edited"].iter().for_each(|suffix| await_child(&case, suffix, &commit));

    case.repo.remove("gone/all.yaml").remove("before/all.yaml").write_objects("after/all.yaml", &[note("edited", "2")]);
    case.repo.write_objects("app/objects.yaml", &[child(&case, "edited", "after"), child(&case, "new", "new")]);
    case.repo
        .write_objects("new/all.yaml", &[child(&case, "deep", "deep")])
        .write_objects("deep/all.yaml", &[note("saved", "1")]);
    propose(&case);
    let wanted = [
        "~ create Application ~-new",
        "~ delete Application ~-gone",
        "~ update Application ~-edited",
        "~-deep update ConfigMap saved",
        "~-edited update ConfigMap edited",
        "~-gone delete ConfigMap lost",
        "~-new create Application ~-deep",
    ];
    assert_eq!(changes(&case, None, 1), wanted);
}

#[test]
fn an_application_set_is_followed_when_its_directories_change_and_when_it_goes() {
    let case = Case::with_own_windlass("plan-set", &[], json!({}));
    let git = json!({"repoURL": case.repo.url(), "revision": "main", "directories": [{"path": "teams/*"}]});
    let generated = child(&case, "{{path.basename}}", "{{path}}");
    let template = json!({"metadata": {"name": generated["metadata"]["name"]}, "spec": generated["spec"]});
    let set = object("argoproj.io/v1alpha1", "ApplicationSet", &format!("{}-teams", case.name))
        .with(json!({"metadata": {"namespace": case.control_namespace}, "spec": {"generators": [{"git": git}], "template": template}}));
    case.repo.write_objects("teams/a/all.yaml", &[note("lost", "1"), note("saved", "1")]);
    let commit = case.commit(&[set, note("keep", "1")]);
    case.app(automated());
    await_child(&case, "a", &commit);

    case.repo.remove("teams/a/all.yaml").write_objects("teams/b/all.yaml", &[note("saved", "1"), note("new", "1")]);
    propose(&case);
    let wanted = [
        "~-a delete ConfigMap lost",
        "~-b create ConfigMap new",
        "~-b update ConfigMap saved",
        "~-teams create Application ~-b",
        "~-teams delete Application ~-a",
    ];
    assert_eq!(changes(&case, None, 1), wanted);

    case.repo.write_objects("app/objects.yaml", &[note("keep", "1")]);
    propose(&case);
    let wanted = [
        "~ delete ApplicationSet ~-teams",
        "~-a delete ConfigMap lost",
        "~-a delete ConfigMap saved",
        "~-teams delete Application ~-a",
    ];
    assert_eq!(changes(&case, Some(&admin_token(&case)), 1), wanted);
}

#[test]
fn a_server_plans_only_what_the_caller_may_see() {
    let case = Case::with_own_windlass("plan-rbac", &[], json!({"accounts.ci": "apiKey"}));
    case.repo.write_objects("closed/all.yaml", &[]);
    case.commit(&[]);
    case.app(json!({})).await_sync("Synced");
    case.other_app("closed", json!({})).await_sync("Synced");
    case.repo.write_objects("closed/all.yaml", &[note("classified", "1")]);
    case.repo.write_objects("app/objects.yaml", &[note("a", "1"), child(&case, "child", "closed")]);
    propose(&case);
    let token = text(&post(&case, "/api/v1/account/ci/token", &admin_token(&case), &json!({})).1["token"]).to_owned();
    wait::until("the token to count", || plan(&case, Some(&token), BRANCH, "json").1.contains("no Application"));

    let rules = json!({"policy.csv": "p, ci, applications, get, default/plan-rbac, allow"});
    case.kube.apply(
        "test",
        &case.control_namespace,
        &config_map("argocd-rbac-cm", rules)
            .with(json!({"metadata": {"labels": {"app.kubernetes.io/part-of": "argocd"}}})),
    );
    wait::until("the rule to count", || plan(&case, Some(&token), BRANCH, "json").0 == 1);
    assert_eq!(changes(&case, Some(&token), 1), ["~ create Application ~-child", "~ create ConfigMap a"]);
    let (_, page) = plan(&case, Some(&token), BRANCH, "text");
    assert!(
        page.contains("is left out") && !page.contains("classified") && !page.contains("plan-rbac-closed"),
        "{page}"
    );
}

#[test]
fn a_plan_counts_drift_apart_from_what_the_revision_changes() {
    let case = Case::new("plan-drift");
    let settings = |colour| config_map("settings", json!({"colour": colour, "size": "1"}));
    let commit = case.commit(&[note("motto", "from Git"), settings("red")]);
    let app = case.app(json!({"syncPolicy": {"automated": {}}}));
    app.await_deployed(&commit);
    case.edit("ConfigMap", "motto", json!({"data": {"value": "by hand"}}));
    case.edit("ConfigMap", "settings", json!({"data": {"size": "by hand"}}));
    app.await_sync("OutOfSync");

    case.repo.write("README.md", "Words.");
    propose(&case);
    let (code, page) = plan(&case, None, BRANCH, "text");
    assert!(code == 0 && page.contains("2 in plan-drift") && !page.contains("by hand"), "{page}");

    case.repo.write_objects("app/objects.yaml", &[note("motto", "from Git"), settings("blue")]);
    propose(&case);
    assert_eq!(changes(&case, None, 1), ["~ update ConfigMap settings"]);
    let (_, page) = plan(&case, None, BRANCH, "text");
    assert!(
        page.contains("+  colour: blue") && page.contains("1 in plan-drift") && !page.contains("by hand"),
        "{page}"
    );
}
