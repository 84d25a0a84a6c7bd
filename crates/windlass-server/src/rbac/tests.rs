use serde_json::json;

use super::*;
use crate::config::{Config, Secrets};

fn read(entries: &[(&str, &str)]) -> (Policy, Vec<String>) {
    let config = entries.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
    let mut problems = Vec::new();
    (Policy::read(&config, &mut problems).unwrap(), problems)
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
        let request = AccessRequest { resource, action, object };
        let is_allowed = policy.allows(subject, &[group.to_owned()], request, request.project().map(project));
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
fn a_policy_that_cannot_be_read_leaves_the_last_good_one_or_else_the_fallback() {
    let config = |entries: &[(&str, &str)], earlier: &Config| {
        let rbac = entries.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        Config::read(&StringMap::new(), &rbac, Secrets::default(), earlier)
    };
    let lines = "p, role:readonly, applications, get, prod/*, deny";
    let good = config(&[("policy.csv", lines), ("policy.default", "role:readonly")], &Config::default());
    for (key, value, named) in [
        ("policy.csv", "g, dana role:readonly", "line 1 of policy.csv"),
        ("policy.team.csv", "\np, dana, applications, sync, deny", "line 2 of policy.team.csv"),
        ("policy.csv", "p, dana, applications, sync, prod/*, Deny", "neither allow nor deny"),
        ("policy.csv", "p, dana, applications, sync, prod/*, deny # for now", "neither allow nor deny"),
        ("policy.csv", "p, dana, applications, sync, [prod/*, deny", "invalid pattern"),
        ("policy.csv", "p, \"dana, applications, sync, prod/*, deny", "line 1"),
        ("policy.csv", "p, da\"n\"a, applications, sync, prod/*, deny", "line 1"),
        ("policy.matchMode", "regexp", "glob or regex"),
        ("policy.matchMode", "regex\n", "glob or regex"),
        ("scopes", "groups", "must be a list"),
    ] {
        let entries = [(key, value), ("policy.default", "role:admin")];
        let broken = config(&entries, &good);
        assert!(broken.problems[0].contains(named), "{:?}", broken.problems);
        assert_answers(
            &config(&entries, &broken).policy,
            &["yes dana applications get dev/web", "no dana applications get prod/web", "no dana projects delete a"],
        );
        assert!(!broken.policy.is_fallback && config(&entries, &Config::default()).policy.is_fallback);
    }
    assert_answers(&Policy::default(), &["yes admin applications sync a/b", "no dana applications get a/b"]);
}

#[test]
fn what_argo_cd_never_applies_grants_nothing_but_still_denies() {
    let lines = "g, dana , role:admin\np, eli, projects, get , *, allow\np, eli, clusters, get, [a-z0-9], allow\n\
        g, kim, role:admin\np, kim , applications, sync, team-*-prod/web, deny";
    let (policy, warnings) = read(&[("policy.csv", lines), ("policy.default", "role:readonly\n")]);
    assert_eq!(warnings.len(), 4, "{warnings:?}");
    assert_answers(
        &policy,
        &[
            "no dana projects get a",
            "no eli projects get a",
            "no eli clusters get a",
            "yes kim applications sync dev/web",
            "no kim applications sync team-prod/web",
        ],
    );

    let chain: String = (0..11).map(|link| format!("g, r{link}, r{}\n", link + 1)).collect();
    let (policy, _) = read(&[("policy.csv", &format!("{chain}p, r11, projects, get, *, allow"))]);
    assert_answers(&policy, &["yes r1 projects get a", "no r0 projects get a"]);
}

#[test]
fn a_role_of_a_project_that_cannot_be_read_lifts_no_denial() {
    let (policy, _) = read(&[("policy.csv", "g, staff, role:admin")]);
    let allow = "p, proj:team:ci, applications, *, team/*, allow";
    for (line, group, is_valid) in [
        ("# not in production\np, proj:team:ci, applications, sync, team/prod, deny", "builders", true),
        ("p, proj:team:ci, applications, sync, team/prod, denny", "builders", false),
        ("p, proj:team:ci, applications, sync, team/prod deny", "builders", false),
        ("", "cn=builders,dc=example", false),
    ] {
        let roles = json!([{"name": "ci", "policies": [allow, line], "groups": [group, "staff"]}]);
        let project = json!({"metadata": {"name": "team"}, "spec": {"roles": roles}});
        let project: Arc<AppProject> = serde_json::from_value(project).unwrap();
        let allows = |subject, groups: &[String], resource, action, object| {
            policy.allows(subject, groups, AccessRequest { resource, action, object }, Some(project.clone()))
        };
        let staff = ["staff".to_owned()];
        assert_eq!(allows("proj:team:ci", &[], "applications", "sync", "team/dev"), is_valid, "{line}");
        assert!(!allows("proj:team:ci", &[], "applications", "sync", "team/prod"), "{line}");
        assert!(!allows("dana", &staff, "applications", "sync", "team/prod"), "{line}");
        assert!(allows("dana", &staff, "projects", "update", "team"), "{line}");
    }
}
