//! The planner, run to its end against a model of a cluster, with random objects, options, failures and restarts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use windlass_api::names::annotation::{HOOK, HOOK_DELETE_POLICY, SYNC_OPTIONS, SYNC_WAVE};
use windlass_api::{AppProject, Application, Health, HealthCode, Operation, OperationPhase, OperationState};

use super::*;
use crate::approval::{Hold, Scope};
use crate::autosync::{self, Decision};
use crate::catalog::Catalog;
use crate::cluster::ClusterSpec;
use crate::desired::{Desired, Placement};
use crate::item::{DiffResult, Item, Observed, Ownership};
use crate::manifest::Manifest;
use crate::moves::{Blocker, Clearance};
use crate::object::ObjectKey;
use crate::project::Bounds;
use crate::settings::Settings;
use crate::status::{self, Comparison, RenderedAt};

struct World {
    application: Application,
    project: AppProject,
    cluster: ClusterSpec,
    desired: Desired,
    live: BTreeMap<ObjectKey, Observed>,
    claimed: BTreeSet<String>,
    now: Timestamp,
    uids: u32,
}

fn object(name: &str, annotations: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "shop", "annotations": annotations}})
}

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

impl World {
    fn new(declared: &[Value], spec: Value) -> Self {
        let kinds = declared.iter().filter_map(|object| object["kind"].as_str()).chain(["ConfigMap"]);
        let resources = Value::from_iter(kinds.map(|kind| {
            json!({"resource": kind.to_lowercase() + "s", "responseKind": {"kind": kind}, "scope": "Namespaced"})
        }));
        let catalog =
            Catalog::from_discovery(&[json!({"items": [{"versions": [{"version": "v1", "resources": resources}]}]})]);
        let cluster = ClusterSpec::in_cluster();
        let placement = Placement {
            instance: "shop",
            namespace: "shop",
            cluster: &cluster,
            catalog: &catalog,
            settings: &Settings::default(),
        };
        let manifests: Vec<Manifest> =
            declared.iter().map(|object| Manifest::new(object, Default::default())).collect();
        Self {
            application: serde_json::from_value(json!({"metadata": {"name": "shop", "uid": "app"}, "spec": spec}))
                .unwrap(),
            project: serde_json::from_value(crate::project::default_project("argocd")).unwrap(),
            desired: Desired::new(&manifests, placement).unwrap(),
            cluster,
            live: BTreeMap::new(),
            claimed: BTreeSet::new(),
            now: "2026-03-01T10:00:00Z".parse().unwrap(),
            uids: 0,
        }
    }

    fn random(random: &mut Rng) -> Self {
        let resource = |random: &mut Rng, name: &str| {
            let options = pick(random, &["", "", "", "Prune=false", "Prune=confirm", "PruneLast=true", "Delete=false"]);
            object(name, json!({SYNC_WAVE: random.i8(-2..3).to_string(), SYNC_OPTIONS: options}))
        };
        let mut declared: Vec<Value> = (0..random.u8(1..6)).map(|n| resource(random, &format!("r{n}"))).collect();
        for n in 0..random.u8(..4) {
            let phases = pick(random, &["PreSync", "Sync", "PostSync", "SyncFail", "PreSync,PostSync", "Skip"]);
            let policy = pick(random, &["", "HookSucceeded", "BeforeHookCreation,HookFailed"]);
            let mut hook = object(
                &format!("h{n}"),
                json!({HOOK: phases, HOOK_DELETE_POLICY: policy, SYNC_WAVE: random.i8(-1..2).to_string()}),
            );
            if random.bool() {
                hook["metadata"]["generateName"] = hook["metadata"].as_object_mut().unwrap().remove("name").unwrap();
            }
            declared.push(hook);
        }
        let options: Vec<&str> =
            ["PruneLast=true", "ApplyOutOfSyncOnly=true"].into_iter().filter(|_| random.u8(..4) == 0).collect();
        let policy = json!({"automated": {"prune": true, "selfHeal": true}, "syncOptions": options});
        let mut world = Self::new(&declared, json!({"source": {"repoURL": "https://host/shop"}, "syncPolicy": policy}));
        for name in (0..8).map(|n| format!("r{n}")).filter(|_| random.bool()).collect::<Vec<_>>() {
            let owner = [Some("shop"), Some("shop"), Some("shop"), Some("other"), None][random.usize(..5)];
            world.put(&resource(random, &name), owner).comparison = DiffResult::Differs(Vec::new());
            world.claimed.extend((random.u8(..8) == 0).then_some(name));
        }
        world
    }

    fn put(&mut self, object: &Value, owner: Option<&str>) -> &mut Observed {
        self.uids += 1;
        let uid = self.live.get(&ObjectKey::of(object)).map_or(self.uids.to_string(), |old| old.uid.clone());
        let observed = Observed { uid, ..Observed::read(object, owner, "shop") };
        self.live.entry(ObjectKey::of(object)).insert_entry(observed).into_mut()
    }

    fn items(&self) -> Vec<Item> {
        let item = |key: &ObjectKey, declared| {
            let claimed_by = self.claimed.contains(&key.name).then(|| "other".into());
            Item {
                key: key.clone(),
                declared,
                live: self.live.get(key).cloned().map(Arc::new),
                refusal: None,
                claimed_by,
            }
        };
        let mut items: Vec<Item> =
            self.desired.objects.iter().map(|declared| item(&declared.key, Some(declared.clone()))).collect();
        let undeclared: Vec<Item> = self
            .live
            .keys()
            .filter(|key| !items.iter().any(|item| item.key == **key))
            .map(|key| item(key, None))
            .collect();
        items.extend(undeclared);
        items
    }

    fn bounds(&self) -> Bounds<'_> {
        Bounds { project: &self.project, cluster: &self.cluster }
    }

    fn plan(&self, state: &mut OperationState, guardrails: &Guardrails) -> Step {
        let snapshot = SyncSnapshot {
            application: &self.application,
            bounds: self.bounds(),
            items: &self.items(),
            has_namespace: true,
            now: self.now,
        };
        plan(state, &snapshot, guardrails)
    }

    fn begin(&self, operation: Operation) -> OperationState {
        let mut state = lifecycle::begin(operation, self.now);
        lifecycle::pin(&mut state, &self.application, &["c1".into()]);
        lifecycle::identify(&mut state, &self.desired, 7);
        state
    }

    fn decide(&self) -> Decision {
        let rendered = Some(RenderedAt { revisions: vec!["c1".into()], ..RenderedAt::default() });
        let comparison = Comparison { items: Some(self.items()), rendered, is_current: true, ..Comparison::default() };
        let status = status::report(&self.application, &comparison, "argocd", self.now.into());
        autosync::decide(
            &self.application,
            &status,
            &comparison,
            None,
            &Settings::default().self_heal(),
            self.bounds(),
            self.now,
        )
    }

    fn carry_out(&mut self, Action { subject, verb }: &Action) {
        match verb {
            Verb::Apply(apply) => {
                let mut object = apply.declared.manifest.object();
                object["metadata"]["name"] = subject.key.name.as_str().into();
                let live = self.put(&object, Some("shop"));
                (live.run, live.has_hook_finalizer) = (apply.run.clone(), apply.run.is_some());
                live.health = Some(Health::new(HealthCode::Progressing, ""));
            }
            Verb::Prune(permit) | Verb::DeleteHook { permit, .. } => {
                let live = self.live.get_mut(&subject.key).unwrap();
                assert_eq!(live.uid, permit.uid());
                live.is_deleting = true;
            }
            Verb::Release { uid } => {
                let live = self.live.get_mut(&subject.key).unwrap();
                assert_eq!(live.uid, *uid);
                live.has_hook_finalizer = false;
            }
            Verb::ApplyNamespace(_) => {}
        }
    }

    /// Some objects settle, and some deletions finish.
    fn tick(&mut self, random: &mut Rng, may_fail: bool) {
        self.now += SignedDuration::from_secs(1);
        self.live.retain(|_, live| !live.is_deleting || live.has_hook_finalizer || random.bool());
        for health in self.live.values_mut().filter_map(|live| live.health.as_mut()) {
            if health.status == HealthCode::Progressing && random.bool() {
                health.status =
                    if may_fail && random.u8(..8) == 0 { HealthCode::Degraded } else { HealthCode::Healthy };
            }
        }
    }

    fn assert_may_delete(&self, key: &ObjectKey, is_held: bool) {
        let live = &self.live[key];
        assert!(self.desired.objects.iter().all(|declared| declared.key != *key), "{key} is declared");
        assert!(live.ownership == Ownership::Ours && !self.claimed.contains(&key.name), "{key} is another's");
        let has = |option: &str| live.directives.sync_options.iter().any(|own| own == option);
        assert!(!has("Prune=false"), "{key} is protected");
        assert!(!is_held || !has("Prune=confirm") || live.is_deleting, "{key} is not approved");
    }
}

/// Runs one operation to its end, and returns it with the names of what it applied and pruned, in order.
fn run(world: &mut World, operation: Operation, random: &mut Rng, is_rough: bool) -> (OperationState, Vec<String>) {
    let (mut stored, mut log) = (world.begin(operation), Vec::new());
    let (mut runs, mut stages, mut pruned_waves) = (BTreeSet::new(), Vec::new(), Vec::new());
    let mut unsaved = None;
    for _ in 0..1000 {
        let is_held = is_rough && random.bool();
        let guardrails = Guardrails {
            hold: is_held.then(|| Hold { digest: String::new(), scope: Scope::Deletions, changes: Vec::new() }),
            ..Guardrails::default()
        };
        let mut state = unsaved.take().unwrap_or_else(|| stored.clone());
        let step = world.plan(&mut state, &guardrails);
        stored = state.clone();
        step.housekeeping.iter().for_each(|action| world.carry_out(action));
        if let Some(result) = step.result {
            lifecycle::finish(&mut state, result, world.now);
            assert!(stages.is_sorted() && pruned_waves.is_sorted(), "out of order: {log:?}");
            return (state, log);
        }
        let actions: Vec<&Action> = step.batches.iter().flatten().collect();
        // A restart cuts the step short, and loses every outcome of it.
        let cut = (is_rough && random.u8(..4) == 0).then(|| random.usize(..=actions.len()));
        for action in &actions[..cut.unwrap_or(actions.len())] {
            let key = &action.subject.key;
            if is_rough && random.u8(..25) == 0 {
                record(&mut state, [(*action, Outcome::Failed("refused".into()))]);
                continue;
            }
            match &action.verb {
                Verb::Apply(apply) => {
                    assert!(
                        apply.run.as_ref().is_none_or(|run| runs.insert((key.clone(), run.clone()))),
                        "the hook {key} runs twice"
                    );
                    let stage = (action.subject.phase, apply.declared.directives.wave);
                    let is_unsettled = |earlier: &&Item| {
                        let is_earlier = earlier
                            .declared
                            .as_ref()
                            .is_some_and(|it| (windlass_api::SyncPhase::Sync, it.directives.wave) < stage);
                        let health = earlier.live.as_ref().and_then(|live| live.health.as_ref());
                        is_earlier
                            && earlier.is_resource()
                            && health.is_some_and(|health| health.status != HealthCode::Healthy)
                    };
                    let is_on_failure = stage.0 == windlass_api::SyncPhase::SyncFail;
                    let was_cut = world
                        .items()
                        .iter()
                        .filter(is_unsettled)
                        .all(|item| apply_only_drift(&state) && !has_result(&state, &item.key));
                    assert!(is_on_failure || was_cut, "{key} did not wait: {log:?}");
                    stages.push(stage);
                }
                Verb::Prune(_) => {
                    world.assert_may_delete(key, is_held);
                    let directives = &world.live[key].directives;
                    let is_last = world
                        .application
                        .spec
                        .sync_options()
                        .iter()
                        .chain(&directives.sync_options)
                        .any(|option| option == "PruneLast=true");
                    pruned_waves.extend((!world.live[key].is_deleting).then_some((is_last, -directives.wave)));
                }
                _ => assert!(world.live[key].directives.hook().is_some()),
            }
            log.push(key.name.clone());
            world.carry_out(action);
            record(&mut state, [(*action, Outcome::Done(String::new()))]);
        }
        unsaved = cut.is_none().then_some(state);
        world.tick(random, is_rough);
    }
    panic!("the operation does not end: {}", stored.message);
}

fn apply_only_drift(state: &OperationState) -> bool {
    state.operation.sync.iter().flat_map(|sync| &sync.sync_options).any(|option| option == "ApplyOutOfSyncOnly=true")
}

fn has_result(state: &OperationState, key: &ObjectKey) -> bool {
    state.sync_result.iter().flat_map(|result| &result.resources).any(|result| result.name == key.name)
}

fn automated(world: &World) -> Operation {
    let Decision::Start(operation) = world.decide() else { panic!("no sync starts") };
    Operation { retry: Default::default(), ..*operation }
}

#[test]
fn whatever_happens_a_sync_keeps_its_order_and_deletes_only_what_it_may() {
    let mut successes = 0;
    for seed in 0..1500 {
        println!("seed {seed}");
        let random = &mut Rng::with_seed(seed);
        let mut world = World::random(random);
        let operation = automated(&world);
        let (state, _) = run(&mut world, operation, random, seed % 3 > 0);
        assert!(world.live.values().all(|live| !live.has_hook_finalizer), "a hook is still held");
        assert!(state.phase == OperationPhase::Succeeded || seed % 3 > 0, "{}", state.message);
        if state.phase == OperationPhase::Succeeded {
            successes += 1;
            world.application.status.operation_state = Some(state);
            assert_eq!(world.decide(), Decision::Nothing, "it has not converged");
        }
    }
    assert!((600..1400).contains(&successes), "{successes} successes: the cases are too alike");
}

#[test]
fn a_namespace_that_holds_a_declared_object_is_not_pruned() {
    let mut world = World::new(&[object("a", json!({}))], json!({"syncPolicy": {"automated": {"prune": true}}}));
    world.put(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}), Some("shop"));
    let operation = automated(&world);
    let (state, log) = run(&mut world, operation, &mut Rng::with_seed(1), false);
    assert_eq!((state.phase, log), (OperationPhase::Succeeded, vec!["a".to_owned()]));
}

#[test]
fn self_heal_is_immediate_until_something_keeps_fighting_back() {
    let spec = json!({"source": {"repoURL": "https://host/shop"}, "syncPolicy": {"automated": {"selfHeal": true}}});
    let (mut world, mut waits) = (World::new(&[object("a", json!({}))], spec), Vec::new());
    for _ in 0..8 {
        world.live.clear();
        let drifted_at = world.now;
        if let Decision::WaitUntil(due) = world.decide() {
            world.now = due;
        }
        waits.push(world.now.duration_since(drifted_at).as_secs());
        let operation = automated(&world);
        world.application.status.operation_state = Some(run(&mut world, operation, &mut Rng::with_seed(1), false).0);
    }
    assert_eq!(waits, [0, 0, 0, 0, 2, 6, 18, 54]);
    world.live.clear();
    world.now += SignedDuration::from_mins(10);
    assert_eq!(automated(&world).sync.unwrap().auto_heal_attempts_count, 1);
}

#[test]
fn retries_back_off_up_to_their_limit() {
    let mut now: Timestamp = "2026-03-01T10:00:00Z".parse().unwrap();
    let retry = json!({"limit": 4, "backoff": {"duration": "2s", "factor": 3, "maxDuration": "30"}});
    let (mut state, mut waits) =
        (lifecycle::begin(serde_json::from_value(json!({"retry": retry})).unwrap(), now), Vec::new());
    lifecycle::finish(&mut state, OperationResult::error("no"), now);
    while let Some(due) = lifecycle::advance(&mut state, None, now) {
        waits.push(due.duration_since(now).as_secs());
        now = due;
        assert_eq!(lifecycle::advance(&mut state, None, now), None);
        lifecycle::finish(&mut state, OperationResult::error("no"), now);
    }
    assert_eq!(
        (waits, state.phase, state.message.as_str()),
        (vec![2, 6, 18, 30], OperationPhase::Error, "no (retried 4 times)")
    );
}

#[test]
fn a_cascade_goes_backwards_and_spares_what_is_protected_or_anothers() {
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let mut world = World::random(random);
        world.application.metadata.finalizers.push(windlass_api::names::finalizer::RESOURCES.into());
        let is_spared = |(key, live): (&ObjectKey, &Observed)| {
            let declared = world.desired.objects.iter().filter(|declared| declared.key == *key);
            let mut sides = declared.map(|declared| &declared.directives).chain([&live.directives]);
            let is_protected = sides.any(|directives| directives.sync_options.contains(&"Delete=false".into()));
            (is_protected || live.ownership != Ownership::Ours || world.claimed.contains(&key.name))
                .then(|| key.clone())
        };
        let (spared, mut waves): (Vec<ObjectKey>, _) = (world.live.iter().filter_map(is_spared).collect(), Vec::new());
        loop {
            match deletion::plan(&world.application, &world.items(), true, &Guardrails::default()) {
                deletion::Next::Act(batches) => batches.iter().flatten().for_each(|action| {
                    waves.push(-world.live[&action.subject.key].directives.wave);
                    world.carry_out(action);
                }),
                deletion::Next::Wait(_) => world.tick(random, false),
                _ => break,
            }
        }
        assert!(waves.is_sorted(), "seed {seed}");
        assert_eq!(world.live.into_keys().collect::<Vec<_>>(), spared, "seed {seed}");
    }
}

#[test]
fn a_prune_that_waits_for_another_application_holds_up_no_later_wave() {
    let later = object("later", json!({SYNC_WAVE: "1"}));
    let mut world = World::new(&[later], json!({"syncPolicy": {"automated": {"prune": true}}}));
    world.put(&object("old", json!({})), Some("shop"));
    let mut state = world.begin(automated(&world));
    let clearance = Clearance::Waiting(Blocker::Unrendered("blog".into()));
    let mut step = |guardrails: &Guardrails| {
        let step = world.plan(&mut state, guardrails);
        let actions: Vec<&Action> = step.batches.iter().flatten().collect();
        actions.iter().for_each(|action| world.carry_out(action));
        record(&mut state, actions.iter().map(|action| (*action, Outcome::Done(String::new()))));
        (actions.iter().map(|action| action.subject.key.name.clone()).collect::<String>(), step.wait)
    };
    let waiting = Guardrails { clearance, ..Guardrails::default() };
    assert_eq!(step(&waiting), ("later".into(), None));
    assert_eq!(step(&waiting), (String::new(), Some(Wait::OtherApplications)));
    assert_eq!(step(&Guardrails::default()), ("old".into(), None));
}

#[test]
fn objects_that_need_nothing_of_each_other_are_written_together() {
    let tiers = [
        &["ResourceQuota"][..],
        &["ServiceAccount", "ConfigMap", "Role"],
        &["Secret", "RoleBinding"],
        &["Service"],
        &["Deployment", "Job"],
        &["HorizontalPodAutoscaler", "Ingress"],
        &["Gauge", "Winch"],
    ];
    let of_kind = |kind| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "web"}});
    let objects = Vec::from_iter(tiers.concat().into_iter().map(of_kind));
    let world = World::new(&objects, json!({"syncPolicy": {"automated": {}}}));
    let batches = world.plan(&mut world.begin(automated(&world)), &Guardrails::default()).batches;
    let kinds = batches.iter().map(|batch| Vec::from_iter(batch.iter().map(|action| &*action.subject.key.kind)));
    assert_eq!(Vec::from_iter(kinds), tiers);
}

#[test]
fn the_next_wave_starts_only_after_the_delay() {
    let objects = [object("first", json!({})), object("second", json!({SYNC_WAVE: "1"}))];
    let mut world = World::new(&objects, json!({"syncPolicy": {"automated": {}}}));
    let (mut state, due) = (world.begin(automated(&world)), world.now + SignedDuration::from_secs(5));
    let guardrails = Guardrails { next_wave_at: Some(due), ..Guardrails::default() };
    let first = world.plan(&mut state, &guardrails).batches.concat();
    world.put(&objects[0], Some("shop"));
    record(&mut state, [(&first[0], Outcome::Done(String::new()))]);
    let step = world.plan(&mut state, &guardrails);
    assert_eq!((step.batches.len(), step.wake_at), (0, Some(due)));
    world.now = due;
    assert_eq!(world.plan(&mut state, &guardrails).batches.concat()[0].subject.key.name, "second");
}

#[test]
fn a_wave_that_was_cut_short_says_what_failed_and_is_written_to_its_end_but_no_further() {
    let objects = [object("a", json!({})), object("b", json!({})), object("later", json!({SYNC_WAVE: "1"}))];
    let world = World::new(&objects, json!({"syncPolicy": {"automated": {}}}));
    let (mut state, guardrails) = (world.begin(automated(&world)), Guardrails::default());
    let first = world.plan(&mut state, &guardrails).batches.concat();
    record(&mut state, [(&first[0], Outcome::Failed("504".into())), (&first[1], Outcome::Outdated)]);
    let rest = world.plan(&mut state, &guardrails).batches.concat();
    assert_eq!(Vec::from_iter(rest.iter().map(|action| &action.subject.key.name)), ["b"]);
    assert!(state.message.contains("left: ConfigMap shop/b") && state.message.ends_with("504"), "{}", state.message);
    record(&mut state, [(&rest[0], Outcome::Done(String::new()))]);
    let end = world.plan(&mut state, &guardrails);
    assert_eq!((end.batches.len(), end.result.unwrap().phase), (0, OperationPhase::Failed));
}

#[test]
fn a_protected_object_that_is_turned_into_a_hook_is_updated_in_place() {
    for (options, is_replaced) in [("Prune=false", false), ("Delete=false", false), ("", true)] {
        let mut world = World::new(&[object("a", json!({HOOK: "PreDelete"}))], json!({}));
        world.application.metadata.finalizers.push(windlass_api::names::finalizer::PRE_DELETE.into());
        world.put(&object("a", json!({SYNC_OPTIONS: options})), Some("shop"));
        let next = deletion::plan(&world.application, &world.items(), true, &Guardrails::default());
        let deletion::Next::Act(batches) = next else { panic!("{next:?}") };
        assert_eq!(matches!(batches[0][0].verb, Verb::DeleteHook { .. }), is_replaced, "{options}");
    }
}
