//! The state of one simulation, its clock and what must always hold.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use jiff::Timestamp;
use serde_json::json;
use windlass_api::names::annotation::APPROVED_PLAN;
use windlass_api::{AppProject, Application};
use windlass_core::approval::ApprovalKey;
use windlass_core::catalog::Catalog;
use windlass_core::cluster::ClusterSpec;
use windlass_core::desired::Desired;
use windlass_core::namespaces::Namespaces;
use windlass_core::record::Record;
use windlass_core::settings::Settings;
use windlass_policy::Policies;
use windlass_reconcile::ownership::Exchange;
use windlass_reconcile::{Installation, Now};

use crate::cluster::Live;
use crate::controller::{Controller, Step};
use crate::git::{EDGE, HOME, Tree};

/// No wait may go unshown for longer than this.
const SILENCE: Duration = Duration::from_secs(5);

pub enum Job {
    /// The controller's watch of the Applications catches up.
    Watch(usize),
    /// It reads the others' Leases, and writes its own.
    Leases(usize),
    /// A step of one controller in one of its lives.
    Step { controller: usize, life: u32, step: Step },
    /// A live object has changed by itself.
    Changed(String),
}

/// What slows one Application down.
#[derive(Clone, Copy, Default)]
pub struct Trouble {
    pub fetch_millis: u64,
    pub write_millis: u64,
    pub is_cut_off: bool,
}

pub struct World {
    pub random: Rng,
    pub clock: Duration,
    start: Instant,
    jobs: BTreeMap<(Duration, u64), Job>,
    serial: u64,
    pub installation: Arc<Installation>,
    pub settings: Arc<Settings>,
    pub policies: Arc<Policies>,
    pub project: AppProject,
    pub catalog: Catalog,
    pub commits: Vec<Tree>,
    pub renders: HashMap<(String, usize), Option<Arc<Desired>>>,
    /// Names are unique in a simulation, whatever the cluster and the kind.
    pub live: BTreeMap<String, Live>,
    pub applications: BTreeMap<String, Arc<Application>>,
    /// Every version of every Application. One's place here is its resource version, less one.
    pub changes: Vec<(String, Option<Arc<Application>>)>,
    pub controllers: Vec<Controller>,
    pub leases: Vec<Exchange>,
    pub troubles: BTreeMap<String, Trouble>,
    /// The objects that are Degraded, whatever is written to them.
    pub degraded: BTreeSet<String>,
    /// The objects that a person has seen in a plan and approved.
    approved: BTreeSet<String>,
    /// Since when each Application has had something to do, and has not said so.
    silent_since: BTreeMap<String, Duration>,
    pub passes: BTreeMap<String, usize>,
    pub log: Vec<String>,
}

impl World {
    /// With two controllers, the second has the cluster `EDGE`.
    pub fn new(seed: u64, controllers: usize) -> Self {
        let kind = |group, version, kind| {
            let resources = json!([{"resource": "any", "responseKind": {"kind": kind}, "scope": "Namespaced"}]);
            json!({"metadata": {"name": group}, "versions": [{"version": version, "resources": resources}]})
        };
        let discovery = json!({"items": [kind("", "v1", "ConfigMap"), kind("argoproj.io", "v1alpha1", "Application")]});
        let mut edge = ClusterSpec::in_cluster();
        (edge.name, edge.server) = ("edge".into(), EDGE.into());
        let settings =
            Settings { clusters: vec![ClusterSpec::in_cluster().into(), edge.into()], ..Settings::default() };
        let namespaces = Namespaces { control_plane: "argocd".into(), ..Namespaces::default() };
        #[expect(clippy::disallowed_methods, reason = "there is no other way to get an `Instant` to count from")]
        let start = Instant::now();
        let mut world = Self {
            random: Rng::with_seed(seed),
            clock: Duration::ZERO,
            start,
            jobs: BTreeMap::new(),
            serial: 0,
            installation: Arc::new(Installation {
                namespaces,
                approval_key: ApprovalKey::new(b"key"),
                sync_timeout: None,
            }),
            settings: settings.into(),
            policies: Arc::default(),
            project: serde_json::from_value(windlass_core::project::default_project("argocd")).unwrap(),
            catalog: Catalog::from_discovery(&[discovery]),
            commits: Vec::new(),
            renders: HashMap::new(),
            live: BTreeMap::new(),
            applications: BTreeMap::new(),
            changes: Vec::new(),
            controllers: Vec::new(),
            leases: vec![Exchange::default(); controllers],
            troubles: BTreeMap::new(),
            degraded: BTreeSet::new(),
            approved: BTreeSet::new(),
            silent_since: BTreeMap::new(),
            passes: BTreeMap::new(),
            log: Vec::new(),
        };
        let shards: &[&[&str]] = if controllers == 1 { &[&[HOME, EDGE]] } else { &[&[HOME], &[EDGE]] };
        world.controllers = shards.iter().map(|servers| Controller::new(servers)).collect();
        (0..controllers).for_each(|controller| world.start_controller(controller));
        world
    }

    /// Installs a policy that holds every deletion.
    pub fn confirm_deletions(&mut self) {
        let rule = json!({"name": "ask", "stage": "Change", "when": "verb == 'delete'", "action": "Confirm"});
        let policy = json!({"metadata": {"name": "careful"}, "spec": {"rules": [rule]}});
        self.policies = Policies::compile(&[serde_json::from_value(policy).unwrap()]).into();
    }

    pub fn now(&self) -> Now {
        Now { time: Timestamp::from_second(1_800_000_000).unwrap() + self.clock, instant: self.start + self.clock }
    }

    pub fn new_uid(&mut self) -> String {
        self.serial += 1;
        format!("u{}", self.serial)
    }

    pub fn note(&mut self, line: String) {
        self.log.push(format!("{:>4} s  {line}", self.clock.as_secs()));
    }

    pub fn after(&mut self, millis: Range<u64>, job: Job) {
        self.serial += 1;
        self.jobs.insert((self.clock + Duration::from_millis(self.random.u64(millis)), self.serial), job);
    }

    pub fn run_for(&mut self, millis: u64) {
        let end = self.clock + Duration::from_millis(millis);
        for _ in 0..200_000 {
            let Some(entry) = self.jobs.first_entry().filter(|entry| entry.key().0 <= end) else {
                return self.clock = end;
            };
            let ((due, _), job) = entry.remove_entry();
            // The clock never stands still, as a steady one does not.
            self.clock = due.max(self.clock + Duration::from_micros(1));
            match job {
                Job::Watch(controller) => self.deliver_changes(controller),
                Job::Leases(controller) => self.exchange(controller),
                Job::Step { controller, life, step } if self.controllers[controller].life == life => {
                    self.step(controller, step)
                }
                Job::Step { .. } => {}
                Job::Changed(name) => self.wake_owner(&name),
            }
        }
        self.fail("the controllers are in a busy loop");
    }

    pub fn head(&self) -> Tree {
        self.commits.last().cloned().unwrap_or_default()
    }

    /// Each Application hears of it within so many milliseconds.
    pub fn commit(&mut self, what: &str, within: u64, edit: impl FnOnce(&mut Tree)) {
        let mut tree = self.head();
        edit(&mut tree);
        self.note(format!("commit c{}: {what}", self.commits.len()));
        self.commits.push(tree);
        for name in Vec::from_iter(self.applications.keys().cloned()) {
            self.announce(&name, 1..within);
        }
    }

    /// A person approves every plan that is held. Returns whether there was one.
    pub fn approve(&mut self) -> bool {
        let held = self
            .applications
            .iter()
            .filter_map(|(name, application)| Some((name.clone(), Record::of(application).hold?)));
        let held: Vec<_> = held.collect();
        for (name, hold) in &held {
            self.note(format!("someone approves the plan of {name}"));
            self.approved.extend(
                hold.changes
                    .iter()
                    .filter_map(|line| Some(line.split_once('/')?.1.rsplit('/').next()?.split(' ').next()?.to_owned())),
            );
            self.edit_application(name, |application| {
                application.metadata.annotations.insert(APPROVED_PLAN.into(), hold.digest.clone());
            });
        }
        !held.is_empty()
    }

    pub fn fail(&self, what: &str) -> ! {
        panic!("{what}\n\n{}\n\n{what}", self.log.join("\n"))
    }

    pub fn assert_may_delete(&self, deleter: &Application, name: &str) {
        let options = &self.live[name].observed.directives.sync_options;
        let has = |option: &str| options.iter().any(|own| own == option);
        let is_deleted_by_hand =
            deleter.metadata.deletion_timestamp.is_some() && !self.live.contains_key(&deleter.metadata.name);
        let mut since_it_came = self.commits.iter().skip_while(|tree| !tree.declares(name));
        if !is_deleted_by_hand && since_it_came.all(|tree| tree.declares(name)) {
            self.fail(&format!("{name} is deleted, and every commit declares it"));
        } else if has("Prune=false") {
            self.fail(&format!("{name} is deleted, and it is protected"));
        } else if (has("Prune=confirm") || !self.policies.is_empty()) && !self.approved.contains(name) {
            self.fail(&format!("{name} is deleted, and nobody has approved that"));
        }
    }

    /// Called after each pass, with whether the Application has a sync to make.
    pub fn assert_wait_is_shown(&mut self, application: &Application, is_syncing: bool) {
        let (name, status) = (&application.metadata.name, &application.status);
        let has_message = status
            .operation_state
            .as_ref()
            .is_some_and(|state| !state.phase.is_finished() && !state.message.is_empty());
        let is_due = is_syncing || application.metadata.deletion_timestamp.is_some();
        let is_troubled = self.troubles.contains_key(name);
        if !is_due || is_troubled || has_message || !status.conditions.is_empty() {
            self.silent_since.remove(name);
        } else if self.clock - *self.silent_since.entry(name.clone()).or_insert(self.clock) > SILENCE {
            self.fail(&format!("{name} waits, and its status does not say so"));
        }
    }

    /// What keeps the fleet from being as the newest commit says, if anything.
    pub fn unsettled(&self) -> Option<String> {
        let head = self.commits.last()?;
        let busy =
            self.applications.values().find(|one| one.operation.is_some() || one.metadata.deletion_timestamp.is_some());
        let missing =
            head.objects().find(|(name, object)| self.live.get(*name).is_none_or(|live| live.object != **object));
        // One whose Application went while another claimed it is nobody's, if that one then dropped it too.
        let is_left_over = |(name, live): &(&String, &Live)| {
            !head.declares(name)
                && !live.observed.directives.sync_options.contains(&"Prune=false".to_owned())
                && live.observed.tracker.as_ref().is_some_and(|owner| self.applications.contains_key(&**owner))
        };
        busy.map(|one| format!("{} is still at work", one.metadata.name))
            .or(missing.map(|(name, _)| format!("{name} is not as it is declared")))
            .or(self.live.iter().find(is_left_over).map(|(name, _)| format!("{name} was never deleted")))
    }

    /// Ends every trouble, approves what is held, and expects every wait to end.
    pub fn settle(&mut self) {
        self.troubles.clear();
        self.silent_since.clear();
        for _ in 0..180 {
            self.run_for(5000);
            if !self.approve() && self.unsettled().is_none() {
                return;
            }
        }
        self.fail(&format!("after 15 minutes, {}", self.unsettled().unwrap_or_default()));
    }
}
