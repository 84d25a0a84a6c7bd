//! A controller's tasks: when each runs, and what it does with a decision.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use windlass_api::Application;
use windlass_core::object::ApplicationKey;
use windlass_core::sync::Outcome;
use windlass_reconcile::ownership::{Effect, Event, Index, Lookahead};
use windlass_reconcile::{Decision, Memory, Requeue, Snapshot, Update, Work, reconcile};

use crate::reads::Sources;
use crate::world::{Job, World};

const POLL_MILLIS: Range<u64> = 120_000..180_000;

pub struct Controller {
    pub servers: BTreeSet<String>,
    /// Counts its restarts.
    pub life: u32,
    pub index: Index,
    /// How many changes its watch has delivered.
    watched: usize,
    /// The Applications as it knows them, each with when someone else last changed it.
    pub known: BTreeMap<String, (Arc<Application>, Instant)>,
    pub tasks: BTreeMap<String, Task>,
}

#[derive(Default)]
pub struct Task {
    memory: Memory,
    pub sources: Sources,
    is_busy: bool,
    is_woken: bool,
    /// Whether anything but a poll has woken it since its last pass.
    is_disturbed: bool,
    /// The manifests and their health at its last pass.
    seen: String,
    /// Counts its passes, so that a timer of an earlier one is ignored.
    turn: u64,
    /// What it has to say at the moment.
    shown: String,
}

pub enum Step {
    Poll,
    Announce(String),
    Timer(String, u64),
    /// With whether it has just fetched.
    Pass(String, bool),
    Write(Arc<Application>, Vec<Work>, Requeue),
    LookedAhead(Arc<Application>, Instant, Lookahead),
}

pub fn key(name: &str) -> ApplicationKey {
    ApplicationKey { namespace: "argocd".into(), name: name.into() }
}

impl Controller {
    pub fn new(servers: &[&str]) -> Self {
        let (index, known, tasks) = Default::default();
        Self {
            servers: servers.iter().map(|server| server.to_string()).collect(),
            life: 0,
            index,
            watched: 0,
            known,
            tasks,
        }
    }
}

impl World {
    pub fn start_controller(&mut self, at: usize) {
        let (seed, settings, controller) = (self.random.u64(..), self.settings.clone(), &mut self.controllers[at]);
        (controller.life, controller.index, controller.watched) =
            (controller.life + 1, Index::new(seed), self.changes.len());
        (controller.known, controller.tasks) = Default::default();
        self.tell(at, Event::Settings(settings));
        for application in Vec::from_iter(self.applications.values().cloned()) {
            self.learn(at, application, false);
        }
        self.tell(at, Event::Watched { version: self.changes.len() as u64, is_stale: false });
        self.schedule(at, POLL_MILLIS, Step::Poll);
        self.after(1..2, Job::Leases(at));
    }

    pub fn restart(&mut self, at: usize) {
        self.note(format!("controller {at} restarts"));
        self.start_controller(at);
    }

    pub fn schedule(&mut self, controller: usize, millis: Range<u64>, step: Step) {
        self.after(millis, Job::Step { controller, life: self.controllers[controller].life, step });
    }

    pub fn announce(&mut self, name: &str, millis: Range<u64>) {
        (0..self.controllers.len()).for_each(|at| self.schedule(at, millis.clone(), Step::Announce(name.into())));
    }

    fn tell(&mut self, at: usize, event: Event) {
        let now = self.now().instant;
        let effects = self.controllers[at].index.apply(event, now);
        self.carry_out(at, effects);
    }

    pub fn carry_out(&mut self, at: usize, effects: Vec<Effect>) {
        for effect in effects {
            match effect {
                Effect::Wake(key) => self.wake(at, &key.name),
                Effect::Fetch(key, since) => self.ask_to_fetch(at, &key.name, since),
                Effect::Exchange => self.after(1..50, Job::Leases(at)),
                Effect::LookAhead(application, since) => {
                    let found = self.look_ahead(&application);
                    self.schedule(at, 10..500, Step::LookedAhead(application, since, found));
                }
                Effect::Generate(..) => panic!("the model has no ApplicationSets"),
            }
        }
    }

    pub fn exchange(&mut self, at: usize) {
        let others = self.leases.iter().enumerate().filter(|(other, _)| *other != at).map(|(_, lease)| lease.clone());
        self.tell(at, Event::Heard(others.collect()));
        let (now, controller) = (self.now().instant, &mut self.controllers[at]);
        let (exchange, effects) = controller.index.exchange(&controller.servers, now);
        self.carry_out(at, effects);
        if std::mem::replace(&mut self.leases[at], exchange) != self.leases[at] {
            (0..self.leases.len())
                .filter(|other| *other != at)
                .for_each(|other| self.after(1..200, Job::Leases(other)));
        }
    }

    pub fn deliver_changes(&mut self, at: usize) {
        while let Some((name, application)) = self.changes.get(self.controllers[at].watched).cloned() {
            self.controllers[at].watched += 1;
            let version = self.controllers[at].watched as u64;
            let known = self.controllers[at].known.get(&name);
            if known.is_none_or(|(known, _)| known.metadata.resource_version.parse::<u64>().unwrap() < version) {
                match application {
                    Some(application) => self.learn(at, application, false),
                    None => {
                        self.controllers[at].known.remove(&name);
                        self.controllers[at].tasks.remove(&name);
                        self.tell(at, Event::Deleted(key(&name)));
                    }
                }
            }
            self.tell(at, Event::Watched { version, is_stale: false });
        }
    }

    fn learn(&mut self, at: usize, application: Arc<Application>, is_own_write: bool) {
        let (name, now, controller) =
            (application.metadata.name.clone(), self.now().instant, &mut self.controllers[at]);
        let changed_at =
            controller.known.get(&name).filter(|_| is_own_write).map_or(now, |(_, changed_at)| *changed_at);
        controller.known.insert(name.clone(), (application.clone(), changed_at));
        if controller.servers.contains(&application.spec.destination.server) {
            controller.tasks.entry(name.clone()).or_default();
        }
        self.tell(at, Event::Applied { application, changed_at });
        if !is_own_write {
            self.wake(at, &name);
        }
    }

    /// Wakes whoever has the object, or declares it.
    pub fn wake_owner(&mut self, object: &str) {
        let owner = self.live.get(object).and_then(|live| live.observed.tracker.clone());
        for at in 0..self.controllers.len() {
            let concerned = self.controllers[at]
                .tasks
                .iter()
                .filter(|(name, task)| owner.as_deref() == Some(name.as_str()) || task.sources.declares(object));
            Vec::from_iter(concerned.map(|(name, _)| name.clone())).iter().for_each(|name| self.wake(at, name));
        }
    }

    fn ask_to_fetch(&mut self, at: usize, name: &str, since: Instant) {
        if let Some(task) = self.controllers[at].tasks.get_mut(name) {
            task.sources.state.poll_due = task.sources.state.poll_due.max(Some(since));
            let was_disturbed = task.is_disturbed;
            self.wake(at, name);
            self.task(at, name).is_disturbed = was_disturbed;
        }
    }

    fn wake(&mut self, at: usize, name: &str) {
        let Some(task) = self.controllers[at].tasks.get_mut(name) else { return };
        (task.is_woken, task.is_disturbed) = (true, true);
        if !std::mem::replace(&mut task.is_busy, true) {
            self.schedule(at, 1..20, Step::Pass(name.into(), false));
        }
    }

    pub fn step(&mut self, at: usize, step: Step) {
        let now = self.now().instant;
        match step {
            Step::Poll => {
                Vec::from_iter(self.controllers[at].tasks.keys().cloned())
                    .iter()
                    .for_each(|name| self.ask_to_fetch(at, name, now));
                self.schedule(at, POLL_MILLIS, Step::Poll);
            }
            Step::Announce(name) => self.ask_to_fetch(at, &name, now),
            Step::Timer(name, turn) if self.controllers[at].tasks.get(&name).is_some_and(|task| task.turn == turn) => {
                self.wake(at, &name)
            }
            Step::Timer(..) => {}
            Step::Pass(name, has_fetched) => self.pass(at, &name, has_fetched),
            Step::Write(application, work, requeue) => self.write_all(at, &application, &work, requeue),
            Step::LookedAhead(application, since, found) => {
                self.tell(at, Event::LookedAhead { application, since, found })
            }
        }
    }

    fn pass(&mut self, at: usize, name: &str, has_fetched: bool) {
        let controller = &mut self.controllers[at];
        let (Some(task), Some((application, changed_at))) =
            (controller.tasks.get_mut(name), controller.known.get(name).cloned())
        else {
            return;
        };
        (task.is_woken, task.turn) = (has_fetched && task.sources.state.poll_due.is_some(), task.turn + 1);
        let (memory, sources) = (task.memory.clone(), task.sources.state.clone());
        let mut snapshot = Snapshot::new(
            self.installation.clone(),
            self.settings.clone(),
            self.policies.clone(),
            application.clone(),
            self.now(),
        );
        (snapshot.changed_at, snapshot.sources) = (changed_at, sources);
        let Decision { memory, claim, refreshes, update, mut events, work, requeue } = loop {
            match reconcile(&snapshot, &memory, self.now()) {
                Ok(decision) => break decision,
                Err(request) => match self.answer(at, request, &mut snapshot, has_fetched) {
                    Some(answer) => snapshot.add(answer),
                    // It is fetching, and comes back when that is done.
                    None => return,
                },
            }
        };
        *self.passes.entry(name.into()).or_default() += 1;
        let task = self.task(at, name);
        let digest = snapshot.sources.desired.as_ref().filter(|_| !snapshot.sources.has_error).map(|all| all.digest());
        // The model does not wake a parent for every change of a child, as the live cache does.
        let healths =
            Vec::from_iter(snapshot.items(false).iter().map(|item| item.live.as_ref().map(|live| &live.health)));
        let is_same = std::mem::replace(&mut task.seen, format!("{digest:?} {healths:?}")) == task.seen;
        if !std::mem::take(&mut task.is_disturbed) && task.memory.is_at_rest() && is_same {
            // The real controller makes no pass here, so this one must come to the same.
            let (decided, reported) =
                (update.as_ref().unwrap(), Update::at_rest(&application, snapshot.sources.revisions.clone()));
            assert_eq!((&decided.status, &decided.annotations), (&reported.status, &reported.annotations));
            assert!(memory.is_at_rest() && events.is_empty());
        }
        task.memory = memory;
        let is_syncing = claim.as_ref().is_some_and(|claim| claim.is_syncing);
        claim.into_iter().for_each(|claim| self.tell(at, Event::Claimed(claim)));
        refreshes.iter().for_each(|key| self.announce(&key.name, 1..100));
        let Some(stored) = update.and_then(|update| self.store(&application, update)) else {
            return self.requeue(at, name, Requeue::Backoff);
        };
        events.extend(windlass_reconcile::Event::between(&application, &stored));
        self.task(at, name).memory.note_stored(&events);
        self.show(at, &stored, &events, work.is_empty());
        self.assert_wait_is_shown(&stored, is_syncing);
        if !Arc::ptr_eq(&application, &stored) {
            self.learn(at, stored.clone(), true);
        }
        if work.is_empty() {
            return self.requeue(at, name, requeue.after_update(&application, &stored));
        }
        self.tell(at, Event::Writing { key: key(name), is_writing: true });
        let delay = self.troubles.get(name).map_or(0, |trouble| trouble.write_millis);
        self.schedule(at, delay + 1..delay + 100, Step::Write(stored, work, requeue));
    }

    fn write_all(&mut self, at: usize, application: &Application, work: &[Work], mut requeue: Requeue) {
        let name = &application.metadata.name;
        if !self.controllers[at].tasks.contains_key(name) {
            return;
        }
        for work in work {
            let is_called_off = work.is_called_off(self.applications.get(name).map(Arc::as_ref), self.now().time);
            let mut outcomes = Vec::new();
            for action in work.batches.iter().flatten() {
                outcomes
                    .push((action, if is_called_off { Outcome::Outdated } else { self.write(application, action) }));
                // A child is known to its parent's controller as soon as it is written.
                if let Some(child) = self.applications.get(&action.subject.key.name).cloned() {
                    self.learn(at, child, false);
                }
            }
            let now = self.now().time;
            requeue = self.task(at, name).memory.record(work.purpose, outcomes, now).1.unwrap_or(requeue);
        }
        self.tell(at, Event::Writing { key: key(name), is_writing: false });
        self.requeue(at, name, requeue);
    }

    fn requeue(&mut self, at: usize, name: &str, requeue: Requeue) {
        let (now, task) = (self.now().time, self.task(at, name));
        let (turn, is_woken) = (task.turn, task.is_woken);
        task.is_busy = false;
        let millis = match requeue {
            _ if is_woken => return self.wake(at, name),
            Requeue::Now => return self.wake(at, name),
            Requeue::Backoff => 1000,
            Requeue::At(moment) => moment.duration_since(now).as_millis().max(0) as u64 + 1,
            Requeue::Never | Requeue::IfUpdated(_) => return,
        };
        self.schedule(at, millis..millis + 1, Step::Timer(name.into(), turn));
    }

    pub fn task(&mut self, at: usize, name: &str) -> &mut Task {
        self.controllers[at].tasks.get_mut(name).unwrap()
    }

    /// Logs the ends of syncs, and what an Application tells its user while it waits.
    fn show(&mut self, at: usize, application: &Application, events: &[windlass_reconcile::Event], is_waiting: bool) {
        use windlass_reconcile::Event::{OperationCompleted, OperationSuperseded};
        let (name, status) = (&application.metadata.name, &application.status);
        for event in
            events.iter().filter(|event| matches!(event, OperationCompleted { .. } | OperationSuperseded { .. }))
        {
            self.note(format!("{name}: {event}"));
        }
        let running =
            status.operation_state.iter().filter(|state| !state.phase.is_finished()).map(|state| &state.message);
        let shown = running
            .chain(status.conditions.iter().map(|condition| &condition.message))
            .next()
            .cloned()
            .unwrap_or_default();
        if is_waiting && std::mem::replace(&mut self.task(at, name).shown, shown.clone()) != shown && !shown.is_empty()
        {
            self.note(format!("{name} says: {shown}"));
        }
    }
}
