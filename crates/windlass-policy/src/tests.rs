use serde_json::{Value, json};
use windlass_api::{Application, ChangePolicy, Time};
use windlass_core::change::{Change, ChangeVerb};
use windlass_core::cluster::ClusterSpec;
use windlass_core::object::ObjectKey;
use windlass_core::secret::SettingsSecret;
use windlass_core::yaml;

use crate::{Amounts, Fleet, Policies, PolicyAction, Requests, Stage, Verdict, exit_verdicts, problems, status};

const RECOMMENDED: &str = include_str!("../../../examples/policies/recommended.yaml");
const TENANT: &str = include_str!("../../../examples/policies/tenant.yaml");
const QUOTA: &str = include_str!("../../../examples/policies/quota.yaml");

fn example(text: &str) -> Policies {
    let policy: ChangePolicy = serde_json::from_value(yaml::parse(text).unwrap()).unwrap();
    assert_eq!(problems(&policy), [""; 0]);
    Policies::compile(&[policy])
}

fn policy(selection: Value, stage: &str, when: &str, action: &str) -> ChangePolicy {
    let rule = json!({"name": "r", "stage": stage, "when": when, "action": action, "message": "no"});
    serde_json::from_value(
        json!({"metadata": {"name": "p", "generation": 2}, "spec": {"match": selection, "rules": [rule]}}),
    )
    .unwrap()
}

fn app(name: &str, project: &str) -> Application {
    let spec = json!({"project": project, "source": {"targetRevision": "main"}});
    serde_json::from_value(json!({"metadata": {"name": name, "labels": {"tier": "prod"}}, "spec": spec})).unwrap()
}

fn cluster() -> ClusterSpec {
    ClusterSpec { name: "east".into(), labels: [("tenant".into(), "team-a".into())].into(), ..ClusterSpec::default() }
}

fn object(kind: &str, name: &str, mut fields: Value) -> Value {
    (fields["apiVersion"], fields["kind"]) = ("v1".into(), kind.into());
    fields["metadata"] = json!({"name": name, "namespace": "shop"});
    fields
}

fn workload(name: &str, replicas: i64, container: Value) -> Value {
    object(
        "Deployment",
        name,
        json!({"spec": {"replicas": replicas, "template": {"spec": {"containers": [container]}}}}),
    )
}

fn change(old_object: Option<Value>, object: Option<Value>) -> Change {
    let verb = match (&old_object, &object) {
        (None, _) => ChangeVerb::Create,
        (_, None) => ChangeVerb::Delete,
        _ => ChangeVerb::Update,
    };
    let key = ObjectKey::of(object.as_ref().or(old_object.as_ref()).unwrap());
    Change { verb, key, uid: "u1".into(), reason: String::new(), is_hook: false, object, old_object }
}

/// The rules that matched, none of which may have failed.
fn rules(verdicts: Vec<Verdict>) -> Vec<String> {
    assert!(verdicts.iter().all(|verdict| !verdict.message.starts_with("the rule")), "{:?}", verdicts.first());
    let mut rules: Vec<String> = verdicts.into_iter().map(|verdict| verdict.rule).collect();
    rules.dedup();
    rules
}

#[test]
fn every_given_field_must_match() {
    for (selection, project, applies) in [
        (json!({}), "any", true),
        (json!({"projects": ["todo", "team-*"]}), "team-b", true),
        (json!({"projects": ["todo"]}), "other", false),
        (json!({"projects": ["default"]}), "", true),
        (json!({"projects": ["a"], "clusterSelector": {"matchLabels": {"tenant": "team-a"}}}), "a", true),
        (json!({"projects": ["a"], "clusterSelector": {"matchLabels": {"tenant": "team-b"}}}), "a", false),
        (
            json!({"applicationSelector": {"matchExpressions": [{"key": "tier", "operator": "NotIn", "values": ["prod"]}]}}),
            "a",
            false,
        ),
    ] {
        let policies = Policies::compile(&[policy(selection.clone(), "Manifest", "true", "Warn")]);
        let selected = policies.select(&app("a", project), &cluster());
        assert_eq!((selected.has(Stage::Manifest), selected.has(Stage::Change)), (applies, false), "{selection}");
    }
}

#[test]
fn whatever_is_wrong_with_a_policy_denies_and_says_why() {
    let selector = json!({"clusterSelector": {"matchExpressions": [{"key": "a", "operator": "Is"}]}});
    for (policy, cause, is_ready) in [
        (policy(json!({}), "manifest", "false", "Warn"), "stage \"manifest\" is unknown", false),
        (policy(json!({}), "Manifest", "false", "Confirm"), "no action \"Confirm\"", false),
        (policy(json!({}), "Manifest", "verb == 'delete'", "Warn"), "does not compile", false),
        (policy(selector, "Change", "false", "Warn"), "clusterSelector is invalid", false),
        (policy(json!({"projects": ["team-["]}), "Change", "false", "Warn"), "not a valid glob", false),
        (policy(json!({}), "Manifest", "object.spec.absent", "Warn"), "cannot be evaluated", true),
        (policy(json!({}), "Manifest", "lists.range(99999999) == []", "Warn"), "cost limit", true),
    ] {
        let ready = status(&policy, Time::default());
        assert_eq!((ready.observed_generation, ready.conditions[0].status == "True"), (2, is_ready), "{cause}");
        let verdicts = Policies::compile(&[policy]).select(&app("a", "a"), &cluster()).check_manifests(&[object(
            "Pod",
            "a",
            json!({}),
        )]);
        assert!(
            matches!(&verdicts[..], [only] if only.action == PolicyAction::Deny && only.message.contains(cause)),
            "{verdicts:?}"
        );
    }
}

#[test]
fn a_status_that_is_stored_is_not_written_again() {
    let mut policy = policy(json!({}), "Change", "true", "Confirm");
    policy.status = status(&policy, Time::default());
    assert_eq!(status(&policy, serde_json::from_value(json!("2026-01-01T00:00:00Z")).unwrap()), policy.status);
}

#[test]
fn each_stage_has_its_variables() {
    let policies = Policies::compile(&[
        policy(
            json!({}),
            "Application",
            "oldApp != null && oldApp.spec.project != app.spec.project && cluster.name == 'east'",
            "Deny",
        ),
        policy(
            json!({}),
            "Change",
            "object == null && changes.exists(c, c.uid == 'u1' && c.oldObject == oldObject && c.group == '')",
            "Confirm",
        ),
    ]);
    let selected = policies.select(&app("a", "new"), &cluster());
    assert_eq!(selected.check_application(None), []);
    let verdicts = selected.check_application(Some(&app("a", "old")));
    assert_eq!(verdicts[0].to_string(), "policy p, rule r: argoproj.io/Application a: no");
    let plan = [change(None, Some(object("Pod", "a", json!({})))), change(Some(object("Pod", "b", json!({}))), None)];
    assert_eq!(selected.check_change(&plan[0], &plan), []);
    assert_eq!(selected.check_changes(&plan), selected.check_change(&plan[1], &plan));
    assert_eq!(selected.check_changes(&plan)[0].to_string(), "policy p, rule r: Pod shop/b: no");
}

#[test]
fn the_recommended_policy_holds_what_is_hard_to_undo() {
    let policies = example(RECOMMENDED);
    let held = |plan: &[Change]| rules(policies.select(&app("a", "a"), &cluster()).check_changes(plan));
    let plain = |kind, name: &str| Some(object(kind, name, json!({})));
    let web = |name: &str, replicas| Some(workload(name, replicas, json!({})));
    let binding = |role, users: &[&str]| {
        let subjects: Vec<Value> = users.iter().map(|name| json!({"kind": "User", "name": name})).collect();
        Some(object("ClusterRoleBinding", "b", json!({"roleRef": {"name": role}, "subjects": subjects})))
    };
    let deletions = |count| (0..count).map(|n| change(plain("ConfigMap", &format!("c{n}")), None)).collect::<Vec<_>>();
    let harmless = [
        change(web("a", 1), web("a", 2)),
        change(web("b", 0), web("b", 0)),
        change(web("c", 1), None),
        change(plain("Secret", "s"), plain("Secret", "s")),
        change(None, plain("Namespace", "n")),
        change(None, binding("view", &["ann"])),
        change(binding("cluster-admin", &["ann", "bo"]), binding("cluster-admin", &["ann"])),
    ];
    assert!(held(&harmless).is_empty() && held(&deletions(10)).is_empty());
    assert_eq!(held(&deletions(11)), ["mass-deletion"]);
    assert_eq!(held(&[change(plain("PersistentVolumeClaim", "data"), None)]), ["data-loss"]);
    assert_eq!(held(&[change(web("a", 2), web("a", 0))]), ["scale-to-zero"]);
    assert_eq!(held(&[change(None, binding("cluster-admin", &["ann"]))]), ["new-cluster-admin"]);
    assert_eq!(
        held(&[change(binding("cluster-admin", &["ann"]), binding("cluster-admin", &["bo"]))]),
        ["new-cluster-admin"]
    );
    let renames =
        (0..2500).flat_map(|n| [change(web(&format!("old{n}"), 1), None), change(None, web(&format!("new{n}"), 1))]);
    assert_eq!(held(&renames.collect::<Vec<_>>()), ["mass-deletion", "likely-rename"]);
}

#[test]
fn the_tenant_policy_keeps_a_tenant_to_its_own() {
    let policies = example(TENANT);
    let selected = policies.select(&app("a", "team-a"), &cluster());
    let own = json!({"image": "registry.example.com/team-a/web:1"});
    assert!(selected.check_application(None).is_empty());
    assert!(selected.check_manifests(&[workload("a", 1, own.clone()), object("ConfigMap", "c", json!({}))]).is_empty());
    assert_eq!(rules(selected.check_manifests(&[workload("a", 1, json!({"image": "web:1"}))])), ["own-registry"]);
    let job = json!({"spec": {"template": {"spec": {"containers": [own], "volumes": [{"hostPath": {}}]}}}});
    assert_eq!(
        rules(selected.check_manifests(&[object("CronJob", "a", json!({"spec": {"jobTemplate": job}}))])),
        ["no-host-access"]
    );
    assert_eq!(
        rules(selected.check_changes(&[change(Some(object("Namespace", "a", json!({}))), None)])),
        ["keep-volumes"]
    );
    let mut stranger = app("a", "team-b");
    stranger.spec.source = Some(Default::default());
    assert_eq!(
        rules(policies.select(&stranger, &cluster()).check_application(None)),
        ["own-project", "named-revision"]
    );
    assert!(!policies.select(&stranger, &ClusterSpec::default()).has(Stage::Application));
}

#[test]
fn the_quota_denies_growth_past_the_total_of_the_project() {
    let policies = example(QUOTA);
    assert!(policies.counts_requests("shop") && !policies.counts_requests("blog"));
    assert!(!example(RECOMMENDED).counts_requests("shop"));
    let amounts = |cpu, memory| serde_json::from_value::<Amounts>(json!({"cpu": cpu, "memory": memory})).unwrap();
    let check = |old_app, app, others, objects: &[Value]| {
        let selected = policies.select(&self::app("web", "shop"), &cluster());
        selected.with_requests(Some(&Requests { app, old_app, others })).check_manifests(objects)
    };
    let objects = vec![workload("w", 1, json!({})); 5000];
    for (before, after, others, is_denied) in [
        (amounts("0", "0"), amounts("2", "8Gi"), amounts("6", "8Gi"), false),
        (amounts("0", "0"), amounts("2001m", "0"), amounts("6", "8Gi"), true),
        (amounts("2", "1Gi"), amounts("1", "9Gi"), amounts("6", "8Gi"), true),
        (amounts("4", "1Gi"), amounts("4", "1Gi"), amounts("9", "0"), false),
        (amounts("4", "1Gi"), amounts("3", "2Gi"), amounts("9", "0"), false),
    ] {
        assert_eq!(!rules(check(before, after.clone(), Ok(others), &objects)).is_empty(), is_denied, "{after:?}");
    }
    let (small, large) = (amounts("1", "0"), amounts("5", "1Gi"));
    let denial = check(small.clone(), large.clone(), Ok(large.clone()), &objects[..1]).remove(0).message;
    assert!(denial.ends_with("(the project would request cpu 10, memory 2Gi)"), "{denial}");
    assert!(check(large.clone(), small.clone(), Err("down".into()), &objects[..1]).is_empty());
    let denial = check(small.clone(), large, Err("down".into()), &objects[..1]).remove(0).message;
    assert!(denial.ends_with("are not known: down)"), "{denial}");
    let daemons = [object("DaemonSet", "d", json!({}))];
    assert_eq!(rules(check(small.clone(), small.clone(), Ok(small), &daemons)), ["no-daemon-sets"]);
}

#[test]
fn an_edit_that_leaves_a_match_still_meets_its_rules() {
    let selection = json!({"projects": ["shop"], "applicationSelector": {"matchLabels": {"tier": "prod"}}});
    let policies = Policies::compile(&[policy(selection, "Application", "oldApp != null", "Deny")]);
    let (selected, moved, mut unlabelled) = (app("a", "shop"), app("a", "blog"), app("a", "shop"));
    unlabelled.metadata.labels.clear();
    for (old, new, verdicts, left) in [
        (&selected, &selected, 1, 0),
        (&selected, &unlabelled, 1, 1),
        (&selected, &moved, 1, 0),
        (&unlabelled, &selected, 1, 0),
        (&unlabelled, &unlabelled, 0, 0),
        (&moved, &unlabelled, 0, 0),
    ] {
        assert_eq!(policies.check_edit(Some(old), new, &[]).len(), verdicts);
        assert_eq!(policies.left_by_labels(old, new, &[]).len(), left);
    }
}

#[test]
fn a_write_to_an_application_its_cluster_or_the_policy_can_take_it_out_of_the_match() {
    let selection = json!({
        "projects": ["shop"],
        "applicationSelector": {"matchLabels": {"tier": "prod"}},
        "clusterSelector": {"matchLabels": {"tenant": "a"}},
    });
    let stored = policy(selection, "Change", "true", "Confirm");
    let policies = Policies::compile(std::slice::from_ref(&stored));
    let named = |name| json!({"name": name, "namespace": "argocd"});
    let application = |tier: &str, project: &str, cluster: &str| {
        let metadata = json!({"name": "web", "namespace": "argocd", "labels": {"tier": tier}});
        let spec = json!({"project": project, "destination": {"name": cluster}});
        json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec})
    };
    let secret = |name, tenant: &str| {
        let mut metadata = named(name);
        metadata["labels"] = json!({"argocd.argoproj.io/secret-type": "cluster", "tenant": tenant});
        // In base64: east, and https://east.
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"name": "ZWFzdA==", "server": "aHR0cHM6Ly9lYXN0"}})
    };
    let with_match = |selection: Value| json!({"apiVersion": "windlass.dev/v1alpha1", "kind": "ChangePolicy", "metadata": named("p"), "spec": {"match": selection}});
    let applications = [serde_json::from_value(application("prod", "shop", "east")).unwrap()];
    let clusters = [ClusterSpec::from_secret(&SettingsSecret::from_object(&secret("m", "a")), "argocd", &[]).into()];
    let fleet = Fleet { applications: &applications, clusters: &clusters, namespace: "argocd" };
    for (object, by_write, by_deletion) in [
        (application("prod", "shop", "east"), 0, 0),
        (application("dev", "shop", "east"), 1, 0),
        (application("prod", "blog", "east"), 1, 0),
        (application("prod", "shop", "west"), 1, 0),
        (secret("m", "a"), 0, 1),
        (secret("m", "b"), 1, 1),
        (secret("a-shadow", "b"), 1, 0),
        (secret("z-later", "b"), 0, 0),
        (with_match(json!({})), 0, 1),
        (with_match(json!({"projects": ["blog"]})), 1, 1),
    ] {
        let key = ObjectKey::of(&object);
        let verdicts = |after| exit_verdicts(&key, &policies.exits_by_write(fleet, &key, after)).len();
        assert_eq!((verdicts(Some(&object)), verdicts(None)), (by_write, by_deletion), "{object}");
    }
}
