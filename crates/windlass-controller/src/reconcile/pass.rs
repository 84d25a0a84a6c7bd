//! One pass over an Application.

use std::sync::atomic::Ordering;
use std::time::Instant;

use jiff::Timestamp;
use tracing::Instrument;
use windlass_api::names::annotation;
use windlass_api::{Application, Operation, OperationState};
use windlass_cluster::{ClusterError, RequestObserver};
use windlass_core::approval;
use windlass_core::autosync::{self, Decision};
use windlass_core::conditions::{self, DEPENDENCY_ERROR, DEPENDENCY_WARNING, SYNC_ERROR};
use windlass_core::dependencies::{self, Reference, Unmet};
use windlass_core::record::{self, Ended, Record};
use windlass_core::status::Findings;
use windlass_core::sync::{deletion, lifecycle};
use windlass_core::{spec, status};

use super::act::Actor;
use super::gather::Gathered;
use super::scene::{Obstacle, Scene};
use super::{Reconciler, Then, guard};
use crate::ApplicationKey;
use crate::applications::Seen;
use crate::metrics::Counts;
use crate::writer::Update;

fn sync_span() -> tracing::Span {
    tracing::info_span!(target: "traces", "sync")
}

fn is_of_head(operation: &Operation, application: &Application, findings: &Findings) -> bool {
    operation.sync.as_ref().zip(findings.rendered.as_ref()).is_some_and(|(sync, rendered)| {
        sync.all_revisions() == rendered.revisions && sync.all_sources() == application.spec.all_sources()
    })
}

impl Reconciler {
    pub(super) async fn pass(&mut self, seen: Seen) -> Then {
        let application = &seen.application;
        if self.slot.is_left_alone.load(Ordering::Relaxed) {
            return Then::Wait(None);
        }
        self.poll_due = self.poll_due.max(self.slot.take_fetch_request());
        let is_skipped = spec::is_skipped(application, &self.context.settings.borrow().clusters);
        if is_skipped {
            (self.subscription, self.stored.timestamp) = Default::default();
            self.publish_claim(application, None, false);
            return Then::Wait(None);
        }
        if !self.is_migrated
            && let Some(record) = record::migrate(application)
        {
            let update = Update { record, ..Update::keeping(application) };
            return self.store(application, update).await.map_or_else(|then| then, |_| Then::Again);
        }
        self.is_migrated = true;
        self.context
            .polls
            .follow(&mut self.polls, application.spec.all_sources().iter().map(|source| source.repo_url.as_str()));
        self.stored.timestamp.observe(application, self.poll_due.is_some(), Timestamp::now().into());
        let mut state = lifecycle::current(application, self.unsaved.take(), Timestamp::now());
        let retry_at = state.as_mut().and_then(|state| self.advance(state));
        let mut gathered = self.gather(&seen, state.as_ref()).await;
        let mut update = self.report(application, &gathered);

        if let Some(ending) = state.as_ref().and_then(|state| self.superseded(application, &gathered, state))
            && let Some(mut ended) = state.take()
        {
            // Its successor starts in the same write, so nobody sees an Application with a failed sync and no other.
            self.context.events.record(
                application,
                false,
                "OperationSuperseded",
                &format!("The sync was {}", ending.message),
            );
            let reason = ending.reason.map(|reason| Ended { started_at: ended.started_at, reason });
            lifecycle::abandon(&mut ended, ending, Timestamp::now());
            self.wait = None;
            gathered = self.gather(&seen, None).await;
            update = self.report(application, &gathered);
            (update.status.operation_state, update.operation) = (Some(ended), Some(None));
            update.record.ended = reason;
            update.annotations = approval::use_up(application);
            // Unless it leaves approvals, which must be gone before another plan is reviewed.
            if !update.annotations.is_empty() {
                return self.store(application, update).await.map_or_else(|then| then, |_| Then::Again);
            }
        }
        let decision = match (&state, &gathered.scene) {
            (None, Ok(scene)) if application.metadata.deletion_timestamp.is_none() => {
                self.decide(scene, &gathered, &mut update).await
            }
            _ => Decision::Nothing,
        };
        self.publish_claim(application, Some(&gathered), state.is_some() || matches!(decision, Decision::Start(_)));
        let wake_at = match (state, decision) {
            (Some(state), _) if let Some(retry_at) = retry_at => {
                lifecycle::deadline(&state, self.context.options.sync_timeout).into_iter().chain([retry_at]).min()
            }
            (Some(state), _) => {
                return self.operate(application, &gathered, update, state).instrument(sync_span()).await;
            }
            (None, _) if application.metadata.deletion_timestamp.is_some() => {
                return self.delete(application, &gathered, update).await;
            }
            // Its items are those of the deployed revision, which the next pass gathers for it.
            (None, Decision::Start(operation)) if !is_of_head(&operation, application, &gathered.findings) => {
                update.operation = Some(Some(*operation));
                return self.store(application, update).await.map_or_else(|then| then, |_| Then::Again);
            }
            // The plan depends on what the others declare, and is checked before an automated operation starts.
            (None, Decision::Start(_)) if gathered.clearance.is_catching_up() => None,
            (None, Decision::Start(operation)) => {
                update.operation = Some(Some((*operation).clone()));
                return self
                    .operate(application, &gathered, update, lifecycle::begin(*operation, Timestamp::now()))
                    .instrument(sync_span())
                    .await;
            }
            (None, decision) => {
                update.annotations = approval::use_up(application);
                if let Decision::Refuse(message) = &decision {
                    update.status.conditions.push(conditions::new(SYNC_ERROR, message));
                }
                if let Decision::WaitUntil(moment) = decision { Some(moment) } else { None }
            }
        };
        let stored = match self.store(application, update).await {
            Ok(stored) => stored,
            Err(then) => return then,
        };
        match &gathered.scene {
            // The cache wakes the Application when the cluster or a kind is back, but not when a single request would succeed.
            Err(Obstacle::Cluster(
                ClusterError::Request(_)
                | ClusterError::Read { .. }
                | ClusterError::Schema { .. }
                | ClusterError::UnknownKind { .. },
            )) => return Then::Retry,
            Ok(scene)
                if !self.releases.is_empty()
                    && let Ok(actor) = Actor::new(scene, self.observer(scene), false) =>
            {
                actor.run(&stored, [self.releases.as_slice()]).await;
            }
            _ => {}
        }
        Then::Wait(wake_at)
    }

    pub(super) fn observer(&self, scene: &Scene) -> RequestObserver {
        Counts::observer(&self.slot.counts, &scene.spec.server)
    }

    /// Returns when the operation's next attempt is due, if it is waiting for that.
    fn advance(&mut self, state: &mut OperationState) -> Option<Timestamp> {
        let was_waiting = state.finished_at.is_some();
        let retry_at =
            lifecycle::advance(state, lifecycle::deadline(state, self.context.options.sync_timeout), Timestamp::now());
        if was_waiting && retry_at.is_none() && (lifecycle::follows_head(state) || self.head.error().is_some()) {
            self.poll_due = Some(Instant::now());
        }
        retry_at
    }

    fn report(&self, application: &Application, gathered: &Gathered) -> Update {
        let status =
            status::report(application, &gathered.findings, &self.context.options.namespace, Timestamp::now().into());
        let serves_refresh = application.metadata.annotation(annotation::REFRESH).is_some();
        let stored = Record::of(application);
        let broke_at = if gathered.scene.is_ok() { self.head.broke_at() } else { &stored.broke_at };
        let record = Record { ended: stored.ended, broke_at: broke_at.to_vec(), ..Record::default() };
        let mut update = Update { status, serves_refresh, record, ..Update::default() };
        update.status.conditions.extend(self.note_verdicts(application, &gathered.verdicts, ""));
        if let Ok(scene) = &gathered.scene {
            guard::remember(scene, &stored, &mut update);
        }
        if let Some(desired) = self
            .head
            .desired()
            .filter(|_| gathered.findings.is_current && application.metadata.deletion_timestamp.is_none())
        {
            update.finalizers = Some(deletion::finalizers(application, &desired))
                .filter(|wanted| *wanted != application.metadata.finalizers);
        }
        update
    }

    /// Whether to start an automated sync, given the policies and the Applications that this one depends on.
    async fn decide(&mut self, scene: &Scene, gathered: &Gathered, update: &mut Update) -> Decision {
        let (application, ended, self_heal) =
            (&*scene.application, update.record.end_reason(), scene.settings.self_heal());
        let decision = autosync::decide(
            application,
            &update.status,
            &gathered.findings,
            ended,
            &self_heal,
            scene.bounds(),
            Timestamp::now(),
        );
        let is_new_version = matches!(&decision, Decision::Start(operation) if !autosync::is_self_heal(operation));
        let unmet = self.unmet(application, &gathered.findings);
        match &unmet {
            Some(cycle @ Unmet::Cycle(_)) => update.status.conditions.push(conditions::new(DEPENDENCY_ERROR, cycle)),
            Some(unmet) if is_new_version => {
                update.status.conditions.push(conditions::new(DEPENDENCY_WARNING, unmet));
                self.ask_laggards(application, unmet);
            }
            _ => {}
        }
        if is_new_version && unmet.is_some() {
            return Box::pin(self.heal_deployed(scene, &gathered.snapshot, ended)).await;
        }
        self.deployed = None;
        let is_denied = matches!(decision, Decision::Start(_)) && guard::denial(&gathered.verdicts).is_some();
        if is_denied { Decision::Nothing } else { decision }
    }

    /// The first dependency that holds automated sync. The task is woken when one that was looked at changes.
    pub(super) fn unmet(&self, application: &Application, findings: &Findings) -> Option<Unmet> {
        let revisions = findings.rendered.as_ref().map_or(&[][..], |rendered| &rendered.revisions);
        let applications = &self.context.applications;
        let find = |reference: &Reference| {
            applications.wake_on_change(&key_of(reference), &self.slot.wake);
            applications.get(&key_of(reference))
        };
        dependencies::check(application, revisions, find).err()
    }

    /// Where a dependency is at another commit, has both fetch, once.
    fn ask_laggards(&mut self, application: &Application, unmet: &Unmet) {
        if matches!(unmet, Unmet::OtherCommit { .. }) && self.lagging.replace(unmet.clone()).as_ref() != Some(unmet) {
            let (now, dependencies) = (Instant::now(), dependencies::of(application));
            for key in dependencies.iter().map(key_of).chain([self.slot.key.clone()]) {
                self.context.applications.ask_to_fetch(&key, now);
            }
            self.context
                .tell_other_controllers(application.spec.all_sources().iter().map(|source| source.repo_url.as_str()));
        }
    }
}

fn key_of((namespace, name): &Reference) -> ApplicationKey {
    ApplicationKey { namespace: namespace.clone(), name: name.clone() }
}
