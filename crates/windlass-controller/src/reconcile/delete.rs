//! One step of an Application's deletion.

use windlass_api::Application;
use windlass_core::cluster::UnknownDestination;
use windlass_core::conditions::{self, DELETION_ERROR, DELETION_PENDING_WARNING};
use windlass_core::spec::InvalidSpec;
use windlass_core::sync::Outcome;
use windlass_core::sync::deletion::{self, FINALIZERS, Next};

use super::act::Actor;
use super::pass::Gathered;
use super::scene::Obstacle;
use super::{Reconciler, Then};
use crate::writer::Update;

impl Reconciler {
    pub(super) async fn delete(&mut self, application: &Application, gathered: &Gathered, mut update: Update) -> Then {
        let without = |dropped: &[&str]| {
            Some(
                application
                    .metadata
                    .finalizers
                    .iter()
                    .filter(|name| !dropped.contains(&name.as_str()))
                    .cloned()
                    .collect(),
            )
        };
        let has_finalizer = application.metadata.finalizers.iter().any(|name| FINALIZERS.contains(&name.as_str()));
        let next = match &gathered.scene {
            _ if !has_finalizer => Next::Done,
            Ok(_) => deletion::plan(
                application,
                gathered.findings.items.as_deref().unwrap_or_default(),
                gathered.findings.rendered.is_some(),
            ),
            Err(obstacle) if is_out_of_reach(obstacle, application) => {
                let message = format!("the Application is deleted without its objects, because {}", obstacle.message());
                self.context.events.record(application, true, "ResourcesOrphaned", &message);
                update.finalizers = without(&FINALIZERS);
                Next::Done
            }
            Err(obstacle) => Next::Blocked(obstacle.message()),
        };
        let mut failure = self.deletion_failure.take();
        let mut work = None;
        match (&next, &gathered.scene) {
            (Next::Act(batches), Ok(scene)) => match Actor::new(scene, self.observer(scene), false) {
                Ok(actor) => work = Some((actor, batches)),
                Err(refusal) => failure = Some(refusal.to_string()),
            },
            (Next::Remove(finalizer), _) => update.finalizers = without(&[finalizer]),
            (Next::Wait(message), _) => {
                update.status.conditions.push(conditions::new(DELETION_PENDING_WARNING, message))
            }
            (Next::Blocked(message), _) => failure = Some(message.clone()),
            _ => {}
        }
        update.status.conditions.extend(failure.map(|failure| conditions::new(DELETION_ERROR, failure)));
        let is_progress = update.finalizers.is_some();
        if let Err(then) = self.store(application, update).await {
            return then;
        }
        let Some((actor, batches)) = work else {
            return match next {
                Next::Blocked(_) => Then::Retry,
                _ if is_progress
                    && self.slot.seen().is_some_and(|seen| {
                        seen.application.metadata.finalizers != application.metadata.finalizers
                    }) =>
                {
                    Then::Again
                }
                _ => Then::Wait(None),
            };
        };
        self.deletion_failure = actor.run(batches.iter().map(Vec::as_slice)).await.into_iter().find_map(
            |(action, outcome)| match outcome {
                Outcome::Failed(cause) => Some(format!("{}: {cause}", action.subject.key)),
                Outcome::Done(_) | Outcome::Outdated => None,
            },
        );
        if self.deletion_failure.is_some() { Then::Retry } else { Then::Again }
    }
}

/// Whether the Application has no objects that it may delete, so that waiting would only keep it forever.
fn is_out_of_reach(obstacle: &Obstacle, application: &Application) -> bool {
    match obstacle {
        Obstacle::Refused(_) | Obstacle::Destination(UnknownDestination::Unregistered(_)) => true,
        Obstacle::Destination(_) | Obstacle::Spec(InvalidSpec::UnknownProject(_)) => {
            application.status.resources.is_empty()
        }
        Obstacle::Spec(_) | Obstacle::Settings(_) | Obstacle::Cluster(_) => false,
    }
}
