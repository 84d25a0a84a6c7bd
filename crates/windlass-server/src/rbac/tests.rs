use serde_json::json;

use super::*;

fn read(entries: &[(&str, &str)]) -> (Policy, Vec<String>) {
    let config = entries.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
    let mut problems = Vec::new();
    (Policy::read(&config, &mut problems), problems)
}

/// Each case is `yes|no SUBJECT[+GROUP] RESOURCE ACTION OBJECT`. The one project is `team`.
#[track_caller]
fn assert_answers(policy: &Policy, cases: &[&str]) {
    let roles = json!([
        {"name": "ci", "policies": ["p, proj:team:ci, applications, *, */*, allow"], "groups": ["builders"]},
        {"name": "idle"},
    ]);
    let project = |name: &str| {
        let spec = if name == "team" { json!({"roles": roles}) } else { json!({}) };
        Arc::new(serde_json::from_value(json!({"metadata": {"name": name}, "spec": spec})).unwrap())
    };
    for case in cases {
        let [answer, who, resource, action, object] = *case.split(' ').collect::<Vec<_>>() else { panic!("{case}") };
        let (subject, group) = who.split_once('+').unwrap_or((who, ""));
        let question = Question { resource, action, object };
        let is_allowed = policy.allows(subject, &[group.to_owned()], question, question.project().map(project));
        assert_eq!(is_allowed, answer == "yes", "{case}");
    }
}

#[test]
fn without_settings_only_admin_and_the_roles_of_projects_have_rights() {
    let (policy, problems) = read(&[]);
    assert_eq!(problems, [""; 0]);
    assert_answers(
        &policy,
        &[
            "yes admin applications approve a/b",
            "yes admin applications delete/apps/Deployment/ns/web a/b",
            "yes admin applications action/apps/Deployment/restart a/b",
            "yes admin logs get a/b",
            "yes admin repositories create https://host/a/b",
            "no admin extensions invoke a",
            "no dana applications get a/b",
            "no  applications get a/b",
            "yes proj:team:ci applications sync team/web",
            "no proj:team:ci applications sync other/web",
            "no proj:team:ci projects update team",
            "yes proj:team:idle projects get team",
            "no proj:team:idle applications get team/web",
            "yes dana+builders applications sync team/web",
            "no dana+builders applications sync other/web",
        ],
    );
}

#[test]
fn a_deny_beats_the_allows_of_its_subject_but_not_the_default_role() {
    let lines = "\u{feff}# staff, mostly\r\n\r\n  g, dana, role:dev \r\ng, role:dev, role:admin\ng, role:admin, role:dev\n\
        p, role:dev, applications, *, *-prod/*, deny\ng, \"cn=ops,dc=example\", role:admin\np, unbound, clusters, *, *, allow";
    let further = "p, eli, applications, delete/*/Pod/*/*, a/*, allow";
    let (policy, problems) =
        read(&[("policy.csv", lines), ("policy.eli.csv", further), ("policy.default", "role:readonly")]);
    assert_eq!(problems, [""; 0]);
    assert_answers(
        &policy,
        &[
            "yes dana applications sync shop-dev/web",
            "no dana applications sync shop-prod/web",
            "yes dana applications get shop-prod/web",
            "yes  projects get any",
            "no  projects delete any",
            "yes kim+cn=ops,dc=example projects delete any",
            "no kim+unbound clusters delete any",
            "yes eli applications delete//Pod/ns/web a/b",
            "no eli applications delete a/b",
        ],
    );
}

#[test]
fn regular_expressions_leave_the_built_in_roles_whole() {
    let lines = "p, dana, ^applications$, get|sync, ^team-[ab]/, allow";
    let (policy, _) = read(&[("policy.csv", lines), ("policy.matchMode", "regex"), ("scopes", "[email]")]);
    assert_eq!(policy.scopes, ["email"]);
    assert_answers(
        &policy,
        &["yes dana applications sync team-a/web", "no dana applications sync team-c/web", "yes admin logs get a/b"],
    );
}

#[test]
fn a_line_that_cannot_be_read_is_named_and_grants_nothing() {
    for broken in ["p, dana, applications, sync, deny", "p, dana, applications, sync, [prod/*, deny", "x, a, b"] {
        let (policy, problems) = read(&[("policy.csv", &format!("g, dana, role:admin\n{broken}"))]);
        assert!(problems[0].starts_with("line 2 of policy.csv"), "{problems:?}");
        assert_answers(&policy, &["no dana applications sync prod/web", "yes admin applications sync prod/web"]);
    }
}
