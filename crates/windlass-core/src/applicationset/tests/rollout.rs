use std::sync::Arc;

use serde_json::json;
use windlass_api::{Application, ApplicationSetSpec, ApplicationTemplate, RolloutEntry, Time, names};

use super::from_yaml;
use crate::applicationset::plan::{Live, Policy, governed};
use crate::applicationset::rollout::{self, Asked, Hold, Progress, Steps};

/// A rollout over `dev` and then `prod`. An Application's name is its step and a digit.
struct World {
    spec: ApplicationSetSpec,
    live: Live,
    desired: Vec<ApplicationTemplate>,
    entries: Vec<RolloutEntry>,
    asked: Asked,
    policy: Policy,
}

impl World {
    /// Everything starts Synced and Healthy at the revision `a`.
    fn new(names: &[&str], max_update: &str) -> Self {
        let step = |env| {
            format!("{{maxUpdate: {max_update}, matchExpressions: [{{key: env, operator: In, values: [{env}]}}]}}")
        };
        let spec = from_yaml(&format!(
            "strategy: {{type: RollingSync, rollingSync: {{steps: [{}, {}]}}}}",
            step("dev"),
            step("prod")
        ));
        let policy = Policy { update: true, delete: true };
        let mut world = Self { spec, policy, live: Live::new(), desired: vec![], entries: vec![], asked: Asked::new() };
        for name in names {
            let env = name.trim_end_matches(char::is_numeric);
            let text =
                format!("{{metadata: {{name: {name}, labels: {{env: {env}}}}}, spec: {{source: {{repoURL: r}}}}}}");
            let application: Application = from_yaml(&text);
            world.desired.push(governed(&application));
            world.live.insert((*name).into(), Arc::new(application));
            world.report(name, "a", "Synced", "Healthy");
        }
        assert_eq!(world.pass().step, None);
        world
    }

    fn application(&mut self, name: &str) -> &mut Application {
        Arc::make_mut(self.live.get_mut(name).unwrap())
    }

    /// The controller ends any sync, and stores the result of a comparison.
    fn report(&mut self, name: &str, revision: &str, sync: &str, health: &str) {
        let application = self.application(name);
        let compared = json!({"source": application.spec.source, "destination": {}});
        let status = json!({
            "sync": {"status": sync, "revision": revision, "comparedTo": compared},
            "health": {"status": health},
            "operationState": {"phase": "Succeeded", "startedAt": Time::default()},
        });
        application.status = serde_json::from_value(status).unwrap();
        application.operation = None;
        application.metadata.annotations.clear();
    }

    fn pass(&mut self) -> Progress {
        let steps = Steps::of(&self.spec).unwrap().unwrap();
        let progress = steps
            .progress(&self.desired, &self.live, self.policy, &self.entries, &self.asked, Time::default())
            .unwrap();
        self.entries = progress.entries.clone();
        for (name, revisions) in &progress.refresh {
            self.asked.entry(name.clone()).or_default().extend(revisions.clone());
            self.application(name).metadata.annotations.insert(names::annotation::REFRESH.into(), "normal".into());
        }
        for name in &progress.start {
            let operation = rollout::operation(&governed(&self.live[name]), &self.live[name]);
            self.application(name).operation = Some(Box::new(operation));
        }
        progress
    }

    fn started(&mut self) -> String {
        self.pass().start.join(" ")
    }
}

#[test]
fn a_step_starts_when_the_one_before_is_healthy() {
    let mut world = World::new(&["dev1", "prod1", "other1"], "null");
    ["dev1", "prod1", "other1"].iter().for_each(|name| world.report(name, "b", "OutOfSync", "Healthy"));
    assert_eq!([world.started(), world.started()], ["dev1", ""]);
    assert_eq!(world.live["dev1"].operation.as_ref().unwrap().sync.as_ref().unwrap().revision, "b");
    world.report("dev1", "b", "Synced", "Degraded");
    assert_eq!((world.pass().step, world.started()), (Some(1), "".into()));
    world.report("dev1", "b", "Synced", "Healthy");
    assert_eq!(world.started(), "prod1");
    world.report("prod1", "b", "Synced", "Healthy");
    assert_eq!(world.pass().step, None);
    let entries: Vec<_> = world.entries.iter().map(|entry| format!("{} {}", entry.step, entry.status)).collect();
    assert_eq!(entries, ["1 Healthy", "-1 Waiting", "2 Healthy"]);
}

#[test]
fn a_later_step_that_sees_a_commit_first_waits_for_the_earlier_one() {
    let mut world = World::new(&["dev1", "prod1"], "null");
    world.report("prod1", "b", "OutOfSync", "Healthy");
    let first = world.pass();
    assert!(first.start.is_empty() && first.refresh.contains_key("dev1"));
    assert_eq!(world.pass(), Progress { refresh: Default::default(), ..first });
    world.report("prod1", "b", "OutOfSync", "Healthy");
    world.report("dev1", "b", "OutOfSync", "Healthy");
    assert_eq!(world.started(), "dev1");
}

#[test]
fn a_later_step_never_gets_a_commit_that_the_earlier_one_skipped() {
    let mut world = World::new(&["dev1", "prod1"], "null");
    world.report("prod1", "b", "OutOfSync", "Healthy");
    for _ in 0..2 {
        world.report("dev1", "c", "Synced", "Healthy");
        assert_eq!(world.started(), "");
    }
    world.report("prod1", "c", "OutOfSync", "Healthy");
    assert_eq!(world.started(), "prod1");
}

#[test]
fn steps_on_different_branches_go_on_after_one_refresh() {
    let mut world = World::new(&["dev1", "prod1"], "null");
    world.application("prod1").spec.source.as_mut().unwrap().target_revision = "release".into();
    world.report("prod1", "b", "OutOfSync", "Healthy");
    assert_eq!([world.started(), world.started()], ["", ""]);
    world.report("dev1", "a", "Synced", "Healthy");
    assert_eq!(world.started(), "prod1");
}

#[test]
fn a_status_about_an_earlier_spec_proves_nothing() {
    let mut world = World::new(&["dev1", "prod1"], "null");
    ["dev1", "prod1"].iter().for_each(|name| world.application(name).spec.source.as_mut().unwrap().path = "new".into());
    assert_eq!(world.started(), "");
    world.report("prod1", "a", "OutOfSync", "Healthy");
    assert_eq!(world.started(), "");
    world.report("dev1", "a", "OutOfSync", "Healthy");
    assert_eq!(world.started(), "dev1");
}

#[test]
fn a_step_that_lacks_an_application_or_fell_ill_holds_up_the_next() {
    let mut world = World::new(&["dev1", "prod1"], "null");
    world.report("dev1", "b", "Synced", "Healthy");
    world.pass();
    world.report("dev1", "b", "Synced", "Degraded");
    world.report("prod1", "b", "OutOfSync", "Healthy");
    assert_eq!(world.started(), "");
    world.live.remove("dev1");
    assert_eq!(world.started(), "");
}

#[test]
fn max_update_bounds_the_syncs_at_one_time() {
    for (max_update, first, second) in
        [("0", "", ""), ("1", "dev1", "dev2"), ("10%", "dev1", "dev2"), ("67%", "dev1 dev2", "dev3")]
    {
        let names = ["dev1", "dev2", "dev3"];
        let mut world = World::new(&names, max_update);
        names.iter().for_each(|name| world.report(name, "b", "OutOfSync", "Healthy"));
        assert_eq!([world.started(), world.started()], [first, ""], "{max_update}");
        world.report("dev1", "b", "Synced", "Healthy");
        assert_eq!(world.started(), second, "{max_update}");
    }
}

#[test]
fn an_emptied_application_is_pruned_only_under_allow_empty() {
    let (surplus, hook) = (json!({"name": "a", "requiresPruning": true}), json!({"name": "b", "hook": true}));
    for (automated, resources, starts) in [
        ("{prune: true}", json!([surplus, hook]), false),
        ("{prune: true}", json!([surplus, {"name": "c"}]), true),
        ("{prune: true, allowEmpty: true}", json!([surplus]), true),
        ("{prune: true, enabled: false}", json!([surplus]), true),
    ] {
        let mut world = World::new(&["dev1", "prod1"], "null");
        world.desired[0].spec.sync_policy = Some(from_yaml(&format!("automated: {automated}")));
        ["dev1", "prod1"].iter().for_each(|name| world.report(name, "b", "OutOfSync", "Healthy"));
        world.application("dev1").status.resources = serde_json::from_value(resources).unwrap();
        let Progress { start, held, .. } = world.pass();
        let expected =
            if starts { (vec!["dev1".into()], vec![]) } else { (vec![], vec![("dev1".into(), Hold::WouldEmpty)]) };
        assert_eq!((start, held), expected, "{automated}");
        let prunes = rollout::operation(&world.desired[0], &world.live["dev1"]).sync.unwrap().prune;
        assert_eq!(prunes, !automated.contains("enabled"));
    }
}

#[test]
fn a_policy_without_updates_leaves_the_syncs_to_people() {
    let mut world = World::new(&["dev1"], "null");
    world.policy = "create-only".parse().unwrap();
    world.report("dev1", "b", "OutOfSync", "Healthy");
    assert_eq!(world.started(), "");
    assert_eq!(world.entries[0].message, Hold::NoUpdates.to_string());
}

#[test]
fn a_mistyped_strategy_is_an_error_and_not_all_at_once() {
    for strategy in [
        "{type: rollingSync}",
        "{type: RollingSync, rollingSync: {steps: [{maxUpdate: half}]}}",
        "{type: RollingSync, rollingSync: {steps: [{matchExpressions: [{key: a, operator: Exists}]}]}}",
    ] {
        assert!(Steps::of(&from_yaml(&format!("strategy: {strategy}"))).is_err(), "{strategy}");
    }
}

#[test]
fn a_pause_or_a_rollback_holds_its_step_until_it_is_resumed() {
    let rollback = json!({"version": 1, "rollback": {"from": {}, "to": ["a"], "cause": "", "phase": "Succeeded"}});
    for (annotation, value, hold, has_started) in [
        (names::annotation::PAUSED_UNTIL, "resumed".to_owned(), Hold::Paused, false),
        (names::annotation::RECORD, rollback.to_string(), Hold::RolledBack, true),
    ] {
        let mut world = World::new(&["dev1", "prod1"], "null");
        ["dev1", "prod1"].iter().for_each(|name| world.report(name, "b", "OutOfSync", "Healthy"));
        if has_started {
            assert_eq!(world.started(), "dev1");
            world.report("dev1", "b", "OutOfSync", "Healthy");
        }
        world.application("dev1").metadata.annotations.insert(annotation.into(), value);
        let progress = world.pass();
        assert_eq!((progress.start, progress.held), (vec![], vec![("dev1".into(), hold)]));
        world.application("dev1").metadata.annotations.clear();
        assert_eq!(world.started(), "dev1");
    }
}
