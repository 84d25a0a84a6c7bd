//! What a Git host's webhook sets off.

use super::*;
use crate::harness::App;
use crate::harness::objects::{automated, note};

#[test]
fn a_push_deploys_at_once_where_nothing_polls() {
    let api = Api::start("access-webhook", json!({"timeout.reconciliation": "0s"}));
    let case = &api.case;
    let first = case.commit(&[note("a", "1")]);
    let app = case.app(automated());
    app.await_deployed(&first);
    let secret = json!({"stringData": {"webhook.gitlab.secret": "shared"}});
    case.kube.patch("Secret", &case.control_namespace, "argocd-secret", &secret);
    let push = |token| {
        let payload =
            json!({"project": {"web_url": case.repo.url().trim_end_matches(".git").replace("http:", "https:")}});
        api.send(
            "POST",
            "/api/webhook",
            &[("x-gitlab-event", "Push Hook"), ("x-gitlab-token", token)],
            &payload.to_string(),
        )
    };
    wait::until("the secret", || push("a guess").status == 401);
    let second = case.commit(&[note("a", "2")]);
    assert_eq!(push("shared").status, 200);
    app.await_deployed(&second);
}

/// Two deployed Applications of one repository, which is never polled.
struct Pair {
    api: Api,
    touched: App,
    other: App,
}

impl Pair {
    fn start(name: &str) -> Self {
        let api = Api::start(name, json!({"timeout.reconciliation": "0s"}));
        api.case.repo.write_objects("other/objects.yaml", &[note("other", "1")]);
        let first = api.case.commit(&[note("a", "1")]);
        let (touched, other) = (api.case.app(automated()), api.case.other_app("other", automated()));
        touched.await_deployed(&first);
        other.await_deployed(&first);
        Self { api, touched, other }
    }

    fn announce(&self, files: &[&str]) {
        let push = json!({"repository": {"html_url": self.api.case.repo.url()}, "commits": [{"modified": files}]});
        let reply = self.api.send("POST", "/api/webhook", &[("x-github-event", "push")], &push.to_string());
        assert_eq!(reply.status, 200);
    }

    /// Commits a change to the first one, says that these files have changed, and waits until it is deployed.
    fn push(&self, value: &str, files: &[&str]) -> String {
        let commit = self.api.case.commit(&[note("a", value)]);
        self.announce(files);
        self.touched.await_deployed(&commit);
        commit
    }
}

#[test]
fn every_application_of_the_repository_reports_a_push() {
    let pair = Pair::start("push-elsewhere");
    pair.other.await_deployed(&pair.push("2", &["app/objects.yaml"]));
    pair.other.await_deployed(&pair.push("3", &[]));
}

#[test]
fn a_push_costs_an_application_that_it_leaves_alone_no_pass_and_none_is_missed() {
    let pair = Pair::start("push-at-rest");
    let case = &pair.api.case;
    let passes = || case.metrics().sum("argocd_app_reconcile_count", &[]);
    let push = |commit: String| {
        pair.announce(&[]);
        [&pair.touched, &pair.other].map(|app| app.await_deployed(&commit))
    };
    // Passes may still follow the first syncs.
    let mut round = 0;
    wait::until("a push that takes no pass", || {
        let before = passes();
        round += 1;
        push(case.repo.write("notes.txt", round.to_string()).commit());
        passes() == before
    });
    push(case.commit(&[note("a", "changed")]));
    assert_eq!(case.live("ConfigMap", "a")["data"]["value"], "changed");
    case.repo.write("app/objects.yaml", "{").commit();
    pair.announce(&[]);
    pair.touched.await_condition("ComparisonError");
}

#[test]
fn a_change_or_a_fault_that_the_push_does_not_list_is_found_all_the_same() {
    let pair = Pair::start("push-unlisted");
    let case = &pair.api.case;
    case.repo.write_objects("other/objects.yaml", &[note("other", "2")]);
    pair.other.await_deployed(&pair.push("2", &["app/objects.yaml"]));
    assert_eq!(case.live("ConfigMap", "other")["data"]["value"], "2");

    case.repo.write("other/objects.yaml", "kind: [");
    pair.push("3", &["app/objects.yaml"]);
    assert!(pair.other.await_condition("ComparisonError").contains("objects.yaml"));
}

#[test]
fn a_dependency_that_a_push_does_not_change_still_lets_its_dependent_go() {
    let pair = Pair::start("push-dependency");
    pair.touched.patch(json!({"metadata": {"annotations": {"windlass.dev/depends-on": pair.other.name}}}));
    pair.touched.refresh();
    let commit = pair.push("2", &["app/objects.yaml"]);
    assert_eq!(pair.other.get()["status"]["sync"]["revision"], commit);
}
