//! Staging and production, under good and bad releases, pauses, drift and restarts.

use std::collections::BTreeSet;
use std::time::Duration;

use windlass_api::names::annotation::{AUTO_ROLLBACK, DEPENDS_ON, PAUSED_UNTIL, SOAK};
use windlass_reconcile::Hold;

use crate::git::{EDGE, HOME, application, config_map, in_wave, slow_to_start};
use crate::world::World;

const SOAK_TIME: Duration = Duration::from_secs(30);
const STEP: Duration = Duration::from_millis(100);
/// A write that was planned before a pause may land after it.
const PAUSE_LAG: Duration = Duration::from_secs(2);

struct Pipeline {
    world: World,
    releases: u64,
    bad: BTreeSet<u64>,
    /// Each version that staging has run, in order, and since when it has run the last.
    staged: Vec<u64>,
    staged_at: Duration,
    soaked: BTreeSet<u64>,
    /// From when to when staging is paused.
    pause: std::ops::Range<Duration>,
}

impl Pipeline {
    fn new(seed: u64) -> Self {
        let world = World::new(seed, if seed.is_multiple_of(2) { 2 } else { 1 });
        let (bad, staged, staged_at, soaked, pause) = Default::default();
        let mut pipeline = Self { world, releases: 0, bad, staged, staged_at, soaked, pause };
        pipeline.release(0);
        let (mut staging, mut production) =
            (application("staging", "staging", HOME), application("production", "production", EDGE));
        staging["metadata"]["annotations"][AUTO_ROLLBACK] = "20s".into();
        production["metadata"]["annotations"] = serde_json::json!({DEPENDS_ON: "staging", SOAK: "30s"});
        pipeline.world.create_application(&staging);
        pipeline.world.create_application(&production);
        pipeline.run(60);
        pipeline.world.log.clear();
        pipeline
    }

    /// One that takes an hour to start is bad.
    fn release(&mut self, starts_in: u64) {
        self.releases += 1;
        let version = self.releases;
        self.bad.extend((starts_in >= 3600).then_some(version));
        self.world.commit(&format!("version {version}, which starts in {starts_in} s"), 2000, |tree| {
            for stage in ["staging", "production"] {
                let mut object = slow_to_start(config_map(&format!("web-{stage}"), ""), starts_in);
                object["data"]["version"] = version.into();
                tree.put(stage, object);
            }
        });
    }

    fn version(&self, stage: &str) -> Option<u64> {
        self.world.live.get(&format!("web-{stage}"))?.object["data"]["version"].as_u64()
    }

    fn pause(&mut self, seconds: u64) {
        let (length, now) = (Duration::from_secs(seconds), self.world.clock);
        let until = (self.world.now().time + length).to_string();
        self.world.note(format!("someone pauses staging for {seconds} s"));
        self.world.edit_application("staging", |staging| {
            drop(staging.metadata.annotations.insert(PAUSED_UNTIL.into(), until))
        });
        self.pause = now + PAUSE_LAG..now + length;
    }

    fn run(&mut self, seconds: u64) {
        for _ in 0..seconds * 10 {
            let before = self.version("staging");
            self.world.run_for(STEP.as_millis() as u64);
            let (staged, now) = (self.version("staging"), self.world.clock);
            if staged != before && self.pause.contains(&now) {
                self.world.fail("staging is written while it is paused");
            }
            if let Some(version) = staged.filter(|version| self.staged.last() != Some(version)) {
                if self.bad.contains(&version) && self.staged.contains(&version) {
                    self.world.fail(&format!("the bad version {version} is back"));
                }
                self.staged.push(version);
                self.staged_at = now;
            }
            self.soaked
                .extend(staged.filter(|version| now - self.staged_at >= SOAK_TIME && !self.bad.contains(version)));
            if let Some(version) = self.version("production").filter(|version| !self.soaked.contains(version)) {
                self.world.fail(&format!("version {version} is in production, and has not soaked"));
            }
        }
    }

    fn says(&self, stage: &str, hold: Hold) -> &str {
        hold.message(&self.world.applications[stage]).unwrap_or_default()
    }

    fn disturb(&mut self) {
        let (roll, seconds) = (self.world.random.u8(..10), self.world.random.u64(1..15));
        match roll {
            0 | 1 => self.release(seconds),
            2 | 3 => self.release(3600),
            4 | 5 => self.world.commit("something else", 2000, |_| {}),
            6 | 7 => {
                let controller = self.world.random.usize(..self.world.controllers.len());
                self.world.restart(controller);
            }
            8 => self.world.drift(if seconds.is_multiple_of(2) { "web-staging" } else { "web-production" }),
            _ => self.pause(seconds * 3),
        }
    }
}

#[test]
fn a_release_never_goes_back_and_forth_nor_reaches_production_before_it_has_soaked() {
    for seed in 0..60 {
        let mut pipeline = Pipeline::new(seed);
        for _ in 0..10 {
            pipeline.disturb();
            let seconds = pipeline.world.random.choice([1, 3, 10, 25, 50]).unwrap();
            pipeline.run(seconds);
        }
        pipeline.release(3600);
        pipeline.run(150);
        if pipeline.version("staging").is_none_or(|version| pipeline.bad.contains(&version)) {
            pipeline.world.fail(&format!("seed {seed}: staging is not rolled back to a good version"));
        }
        pipeline.release(1);
        pipeline.run(60);
        if pipeline.version("production") != Some(pipeline.releases) {
            pipeline.world.fail(&format!("seed {seed}: the fix has not reached production"));
        }
    }
}

#[test]
fn a_bad_release_stops_at_staging_which_is_rolled_back_and_healed_until_the_fix() {
    let mut pipeline = Pipeline::new(1);
    pipeline.release(3600);
    pipeline.run(30);
    assert_eq!(
        pipeline.says("staging", Hold::Rollback),
        "rolled back from c1 to c0, because it was not Healthy within 20s (ConfigMap web-staging is Progressing). \
         This holds until the sources change"
    );
    assert!(pipeline.says("production", Hold::Dependency).ends_with("staging, which is rolled back"));
    pipeline.world.restart(0);
    pipeline.world.commit("something else", 50, |_| {});
    pipeline.run(30);
    ["web-staging", "web-production"].into_iter().for_each(|name| pipeline.world.drift(name));
    pipeline.run(30);
    assert_eq!([pipeline.version("staging"), pipeline.version("production")], [Some(1); 2]);

    pipeline.release(0);
    pipeline.run(10);
    assert!(pipeline.says("production", Hold::Dependency).contains("to stay Synced and Healthy until"));
    pipeline.run(30);
    assert_eq!((pipeline.version("production"), &pipeline.staged[..]), (Some(3), &[1, 2, 1, 3][..]));
    assert!(pipeline.world.applications.values().all(|application| application.status.conditions.is_empty()));
}

#[test]
fn a_release_that_degrades_is_rolled_back_at_once_unless_it_was_degraded_before() {
    let degrade = |pipeline: &mut Pipeline| {
        pipeline.world.degraded.insert("web-staging".into());
        pipeline.world.wake_owner("web-staging");
        pipeline.run(3);
    };
    let mut pipeline = Pipeline::new(1);
    pipeline.release(0);
    pipeline.run(10);
    degrade(&mut pipeline);
    assert!(
        pipeline.says("staging", Hold::Rollback).starts_with("rolled back from c1 to c0, because it became Degraded")
    );

    let mut pipeline = Pipeline::new(1);
    degrade(&mut pipeline);
    pipeline.release(0);
    pipeline.run(15);
    assert_eq!(pipeline.staged, [1, 2]);
    pipeline.run(15);
    assert_eq!(pipeline.staged, [1, 2, 1]);
}

#[test]
fn a_pause_stops_a_sync_between_its_waves_and_the_rest_follows_it() {
    let mut pipeline = Pipeline::new(1);
    pipeline.release(10);
    pipeline.world.commit("a later wave", 2, |tree| {
        tree.put("staging", in_wave(config_map("late", ""), 1));
    });
    pipeline.run(5);
    pipeline.pause(40);
    pipeline.run(35);
    assert!(!pipeline.world.live.contains_key("late") && pipeline.world.applications["staging"].operation.is_none());
    pipeline.run(30);
    assert!(pipeline.world.live.contains_key("late") && pipeline.says("staging", Hold::Rollback).is_empty());
}
