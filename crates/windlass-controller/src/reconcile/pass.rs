//! One pass over an Application.

use std::sync::atomic::Ordering;
use std::time::Instant;

use jiff::Timestamp;
use tracing::Instrument;
use windlass_api::names::annotation;
use windlass_api::{Application, OperationState};
use windlass_cluster::{ClusterError, RequestObserver};
use windlass_core::approval;
use windlass_core::autosync::{self, Decision};
use windlass_core::conditions::{self, DEPENDENCY_ERROR, DEPENDENCY_WARNING, SYNC_ERROR};
use windlass_core::dependencies::{self, Reference, Unmet};
use windlass_core::moves::Clearance;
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
            lifecycle::abandon(&mut ended, ending, Timestamp::now());
            gathered = self.gather(&seen, None).await;
            update = self.report(application, &gathered);
            (update.status.operation_state, update.operation) = (Some(ended), Some(None));
            update.annotations = approval::use_up(application);
            // Unless it leaves approvals, which must be gone before another plan is reviewed.
            if !update.annotations.is_empty() {
                return self.store(application, update).await.map_or_else(|then| then, |_| Then::Again);
            }
        }
        let decision = match (&state, &gathered.scene) {
            (None, Ok(scene)) if application.metadata.deletion_timestamp.is_none() => {
                self.decide(scene, &gathered, &mut update)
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
            // The plan depends on what the others declare, and is checked before an automated operation starts.
            (None, Decision::Start(_)) if gathered.clearance == Clearance::CatchingUp => None,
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
        let mut update = Update { status, serves_refresh, ..Update::default() };
        update.status.conditions.extend(self.note_verdicts(application, &gathered.verdicts, ""));
        if let Ok(scene) = &gathered.scene {
            update.status.conditions.extend(guard::remembered(scene, &update));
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
    fn decide(&mut self, scene: &Scene, gathered: &Gathered, update: &mut Update) -> Decision {
        let application = &*scene.application;
        let decision =
            autosync::decide(application, &update.status, &gathered.findings, scene.bounds(), Timestamp::now());
        let is_wanted = matches!(decision, Decision::Start(_));
        let revisions = gathered.findings.rendered.as_ref().map_or(&[][..], |rendered| &rendered.revisions);
        let (applications, key) = (&self.context.applications, |(namespace, name): &Reference| ApplicationKey {
            namespace: namespace.clone(),
            name: name.clone(),
        });
        let find = |reference: &Reference| {
            applications.wake_on_change(&key(reference), &self.slot.wake);
            applications.get(&key(reference))
        };
        let unmet = match dependencies::check(application, revisions, find) {
            Err(cycle @ Unmet::Cycle(_)) => Some(conditions::new(DEPENDENCY_ERROR, cycle)),
            Err(unmet) if is_wanted => {
                let message = unmet.to_string();
                let is_new = !application.status.conditions.iter().any(|condition| condition.message == message);
                if is_new
                    && matches!(unmet, Unmet::OtherCommit { .. })
                    && self.lagging.replace(message.clone()).as_ref() != Some(&message)
                {
                    let now = Instant::now();
                    dependencies::of(application)
                        .iter()
                        .map(key)
                        .chain([self.slot.key.clone()])
                        .for_each(|key| applications.ask_to_fetch(&key, now));
                    let sources = application.spec.all_sources().iter();
                    self.context.tell_other_controllers(sources.map(|source| source.repo_url.as_str()));
                }
                Some(conditions::new(DEPENDENCY_WARNING, message))
            }
            _ => None,
        };
        let is_stopped = unmet.is_some() || guard::denial(&gathered.verdicts).is_some();
        update.status.conditions.extend(unmet);
        if is_wanted && is_stopped { Decision::Nothing } else { decision }
    }
}
