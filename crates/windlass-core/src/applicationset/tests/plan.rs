use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::{Value, json};
use windlass_api::{Application, ApplicationSet, ApplicationTemplate, Time};

use super::from_yaml;
use crate::applicationset::ignored::Ignored;
use crate::applicationset::plan::{self, Live, Plan, Rules, Snapshot};
use crate::applicationset::status::{self, Fault, Rollout, Stage};

const OWNED: &str =
    "ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: set, uid: u1, controller: true}]";

#[derive(Default)]
struct World {
    set: ApplicationSet,
    rules: Rules,
    desired: Vec<ApplicationTemplate>,
    live: Live,
    partial: bool,
    invalid: BTreeMap<String, String>,
    ignored: HashMap<String, Vec<Ignored>>,
}

impl World {
    /// OWNED in `live` stands for the owner reference.
    fn new(spec: &str, desired: &str, live: &str) -> Self {
        let set = from_yaml(&format!("{{metadata: {{name: set, namespace: ns, uid: u1}}, spec: {spec}}}"));
        let mut desired: Vec<ApplicationTemplate> = from_yaml(desired);
        desired.iter_mut().for_each(|wanted| wanted.spec.project = "default".into());
        let live: Vec<Application> = from_yaml(&live.replace("OWNED", OWNED));
        let live = live.into_iter().map(|found| (found.metadata.name.clone(), Arc::new(found))).collect();
        Self { set, desired, live, ..Self::default() }
    }

    fn plan(&self) -> Plan {
        let Self { set, rules, desired, live, invalid, ignored, partial } = self;
        plan::plan(&Snapshot { set, rules, desired, complete: !partial, invalid, live, ignored }).unwrap()
    }

    fn counts(&self) -> [usize; 3] {
        let plan = self.plan();
        [plan.create.len(), plan.update.len(), plan.delete.len()]
    }
}

fn one_of_each(spec: &str) -> World {
    let desired = "[{metadata: {name: new}}, {metadata: {name: old, labels: {a: b}}}]";
    World::new(spec, desired, "[{metadata: {name: old, OWNED}}, {metadata: {name: gone, OWNED}}]")
}

#[test]
fn the_policy_bounds_the_plan_and_the_operator_bounds_the_policy() {
    for (policy, counts) in
        [("sync", [1, 1, 1]), ("create-only", [1, 0, 0]), ("create-update", [1, 1, 0]), ("create-delete", [1, 0, 1])]
    {
        let mut world = one_of_each(&format!("{{syncPolicy: {{applicationsSync: {policy}}}}}"));
        assert_eq!(world.counts(), counts, "{policy}");
        world.rules.policy = Some("create-only".parse().unwrap());
        assert_eq!(world.counts(), [1, 0, 0]);
        world.rules.policy_override = true;
        assert_eq!(world.counts(), counts);
    }
}

#[test]
fn adoption_without_updates_still_preserves_resources() {
    let live = "[{metadata: {name: a, finalizers: [resources-finalizer.argocd.argoproj.io, other]}}]";
    let finalizers = |desired| {
        let plan = World::new("{syncPolicy: {applicationsSync: create-delete}}", desired, live).plan();
        plan.update[0].1["metadata"]["finalizers"].clone()
    };
    assert_eq!(finalizers("[{metadata: {name: a}}]"), json!(["other"]));
    assert_eq!(
        finalizers("[{metadata: {name: a, finalizers: [resources-finalizer.argocd.argoproj.io]}}]"),
        Value::Null
    );
}

#[test]
fn a_partial_answer_or_a_successor_that_cannot_be_made_deletes_nothing() {
    let partial = World { partial: true, ..one_of_each("{}") };
    assert_eq!((partial.counts(), partial.plan().withheld), ([1, 1, 0], 1));
    let invalid = |name: &str| World { invalid: [(name.into(), "no project".into())].into(), ..one_of_each("{}") };
    assert_eq!(invalid("new").counts(), [0, 1, 0]);
    assert_eq!(invalid("old").counts(), [1, 0, 1]);
    assert_eq!(invalid("gone").counts(), [1, 1, 0]);
    let misnamed = World::new("{}", "[{metadata: {name: '<no value>'}}]", "[{metadata: {name: a, OWNED}}]");
    assert_eq!(misnamed.counts(), [0, 0, 0]);
    let twice = World::new("{}", "[{metadata: {name: a}}, {metadata: {name: a}}, {metadata: {name: b}}]", "[]");
    assert!(twice.counts() == [1, 0, 0] && twice.plan().refused["a"].contains("duplicate"));
}

#[test]
fn only_an_application_without_an_owner_is_adopted() {
    let other = OWNED.replace("name: set", "name: other").replace("u1", "u2");
    let live = format!("[{{metadata: {{name: free}}}}, {{metadata: {{name: taken, {other}}}}}]");
    let plan = World::new("{}", "[{metadata: {name: free}}, {metadata: {name: taken}}]", &live).plan();
    assert_eq!(plan.update.len(), 1);
    assert_eq!(plan.update[0].1["metadata"]["ownerReferences"][0]["uid"], "u1");
    assert!(plan.refused["taken"].contains("ApplicationSet other"));
    assert_eq!(World::new("{}", "[]", &live).plan(), Plan::default());
}

#[test]
fn an_update_keeps_what_is_preserved_and_undoes_the_rest() {
    let live = "[{metadata: {name: a, resourceVersion: '7', OWNED, labels: {kept: live, stray: x}, \
        annotations: {argocd.argoproj.io/refresh: normal}, finalizers: [post-delete-finalizer.argocd.argoproj.io, f]}, \
        spec: {syncPolicy: {}, source: {repoURL: r, path: edited, helm: {}}}}]";
    let desired = "[{metadata: {name: a, labels: {kept: first}, finalizers: [f]}, spec: {source: {repoURL: r}}}]";
    let patch =
        json!({"metadata": {"resourceVersion": "7", "labels": {"stray": null}}, "spec": {"source": {"path": null}}});
    assert_eq!(World::new("{preservedFields: {labels: [kept]}}", desired, live).plan().update, [("a".into(), patch)]);
}

#[test]
fn a_plan_that_is_carried_out_leaves_nothing_to_do() {
    fn merge(target: &mut Value, patch: &Value) {
        let Some(patch) = patch.as_object() else { return *target = patch.clone() };
        let mut fields = target.as_object().cloned().unwrap_or_default();
        patch.iter().for_each(|(name, field)| merge(fields.entry(name).or_insert(Value::Null), field));
        fields.retain(|_, field| !field.is_null());
        *target = fields.into();
    }
    let mut random = fastrand::Rng::with_seed(6);
    let specs =
        ["{}", "{syncPolicy: {automated: {}}}", "{source: {helm: {valuesObject: {a: [1]}}}}", "{sources: [{}]}"];
    let metadata =
        ["labels: {a: b}", "labels: {c: d}", "finalizers: [x, z]", "finalizers: [z, x]", "annotations: {a: b}"];
    for _ in 0..200 {
        let mut some = |owner: &str| {
            let one = |name| {
                let (metadata, spec) = (random.choice(metadata)?, random.choice(specs)?);
                let owner = if random.bool() { owner } else { "" };
                random.bool().then(|| format!("{{metadata: {{{owner} name: {name}, {metadata}}}, spec: {spec}}}"))
            };
            format!("[{}]", ["a", "b", "c"].into_iter().filter_map(one).collect::<Vec<_>>().join(","))
        };
        let mut world = World::new("{}", &some(""), &some("OWNED,"));
        let plan = world.plan();
        let updated = plan.update.iter().map(|(name, patch)| {
            let mut object = json!(world.live[name]);
            merge(&mut object, patch);
            object
        });
        for object in updated.chain(plan.create).collect::<Vec<_>>() {
            let written: Application = serde_json::from_value(object).unwrap();
            world.live.insert(written.metadata.name.clone(), Arc::new(written));
        }
        world.live.retain(|_, found| !plan.delete.contains(found));
        assert_eq!(world.plan(), Plan::default());
    }
}

#[test]
fn ignored_fields_keep_their_live_values() {
    let carried = |ignored: &dyn Fn(&Value, &Value) -> Ignored, live, desired| {
        let (live, mut desired) = (from_yaml(live), from_yaml(desired));
        ignored(&live, &desired).carry(&live, &mut desired);
        desired
    };
    let pointer = |pointer| move |live: &Value, desired: &Value| Ignored::pointer(pointer, live, desired);
    assert_eq!(carried(&pointer("/a/b~1c"), "a: {b/c: 1, d: 1}", "e: 2"), json!({"a": {"b/c": 1}, "e": 2}));
    assert_eq!(carried(&pointer("/a/b"), "{}", "a: {b: 1, c: 2}"), json!({"a": {"c": 2}}));
    assert_eq!(carried(&pointer("/a/0/b"), "a: [{b: 1, c: 1}]", "a: [{b: 2, c: 2}]"), json!({"a": [{"b": 1, "c": 2}]}));

    let paths =
        |live, desired| move |_: &Value, _: &Value| Ignored { live: from_yaml(live), desired: from_yaml(desired) };
    let moved = carried(&paths("[[a, 0, v]]", "[[a, 1, v]]"), "a: [{v: live}]", "a: [{v: new}, {v: first}]");
    assert_eq!(moved, json!({"a": [{"v": "new"}, {"v": "live"}]}));
    assert_eq!(carried(&paths("[[a, 0, v]]", "[]"), "a: [{v: 1}]", "a: [{w: 2}]"), json!({"a": [{"v": 1, "w": 2}]}));
    assert_eq!(carried(&paths("[[a]]", "[[b]]"), "a: 1", "b: 2"), json!({"a": 1}));
    assert_eq!(carried(&paths("[[a, 1]]", "[]"), "a: [old, added]", "a: [new]"), json!({"a": ["new", "added"]}));
    assert_eq!(carried(&paths("[]", "[[a, 0], [a, 1]]"), "a: []", "a: [x, x, z]"), json!({"a": ["z"]}));
}

#[test]
fn a_status_changes_only_with_what_it_reports() {
    let at = |second| Time::from(jiff::Timestamp::from_second(second).unwrap());
    let after =
        |previous, faults: &[Fault], now| status::after_pass(previous, faults, Rollout::NotRolling, [].iter(), now);
    let first = Default::default();
    let good = after(&first, &[], at(1));
    assert_eq!(after(&good, &[], at(2)), good);
    let bad = after(&good, &[Fault::new(Stage::Validate, "a"), Fault::new(Stage::Update, "b")], at(3));
    let summary: Vec<_> =
        bad.conditions.iter().map(|c| (&*c.kind, &*c.status, c.last_transition_time.unwrap())).collect();
    let expected = [
        ("ErrorOccurred", "True", at(3)),
        ("ParametersGenerated", "True", at(1)),
        ("ResourcesUpToDate", "False", at(3)),
    ];
    assert_eq!(summary, expected);
    assert_eq!(json!(bad.health), json!({"status": "Degraded", "message": "a (and 1 more)"}));
}

#[test]
fn applications_outlast_their_set_only_with_a_policy_and_a_finalizer_that_leaves_time() {
    for (policy, finalizers, outlast) in [
        ("create-only", "[resources-finalizer.argocd.argoproj.io]", true),
        ("create-only", "[foregroundDeletion]", false),
        ("create-update", "[]", false),
        ("sync", "[resources-finalizer.argocd.argoproj.io]", false),
    ] {
        let set: ApplicationSet = from_yaml(&format!("{{metadata: {{finalizers: {finalizers}}}}}"));
        assert_eq!(plan::releases_on_deletion(&set, policy.parse().unwrap()), outlast, "{policy} {finalizers}");
    }
}
