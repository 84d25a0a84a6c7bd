//! Follows a plan's deletions to what they set off: a child Application's own deletion, and the contents of an
//! ApplicationSet, a Namespace or a CRD.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use futures::StreamExt;
use jiff::Timestamp;
use windlass_api::{Application, names};
use windlass_core::object::{ApplicationKey, ObjectKey};
use windlass_inspect::Inspector;
use windlass_reconcile::plan::{Deleted, Effect};

use super::may;
use super::preview::Planner;

/// How many descendants are planned. Each takes a render.
const MAX_APPLICATIONS: usize = 1000;
const CONCURRENCY: usize = 4;

/// The deletions that have yet to be followed.
#[derive(Default)]
struct Queue {
    seen: HashSet<String>,
    applications: Vec<Arc<Application>>,
    /// Each with the Application in whose cluster it is.
    containers: VecDeque<(Arc<Inspector>, Deleted)>,
}

pub fn is_application_set(key: &ObjectKey) -> bool {
    key.is(names::GROUP, "ApplicationSet")
}

impl Planner<'_> {
    /// `deleted` are objects in the inspector's cluster.
    pub async fn effects(&self, inspector: Inspector, mut deleted: Vec<Deleted>) -> Vec<Effect> {
        let (mut queue, mut effects, mut planned) = (Queue::default(), Vec::new(), 0);
        self.enqueue(&mut queue, &Arc::new(inspector), &mut deleted);
        loop {
            // Applications come first, so that an object is listed with its own, and not with its Namespace.
            let children = std::mem::take(&mut queue.applications);
            if children.is_empty() {
                let Some((inspector, container)) = queue.containers.pop_front() else { return effects };
                let mut effect = self.of_container(&inspector, container).await;
                self.enqueue(&mut queue, &inspector, &mut effect.deleted);
                effects.push(effect);
            }
            let mut pending = Vec::new();
            for child in children {
                planned += 1;
                pending.push(self.of_application(child, planned <= MAX_APPLICATIONS));
            }
            let mut found = futures::stream::iter(pending).buffered(CONCURRENCY);
            while let Some((mut effect, inspector)) = found.next().await {
                if let Some(inspector) = inspector {
                    self.enqueue(&mut queue, &Arc::new(inspector), &mut effect.deleted);
                }
                effects.push(effect);
            }
        }
    }

    /// Also takes out of `deleted` what has been seen before, which ends a cycle of Applications.
    fn enqueue(&self, queue: &mut Queue, inspector: &Arc<Inspector>, deleted: &mut Vec<Deleted>) {
        deleted.retain(|one| queue.seen.insert(one.uid.clone()));
        for one in deleted.iter() {
            if let Some(child) = self.stored_application(one) {
                queue.applications.push(child);
            } else if is_application_set(&one.key) {
                queue.containers.push_front((inspector.clone(), one.clone()));
            } else if one.key.is_namespace() || one.key.is_crd() {
                queue.containers.push_back((inspector.clone(), one.clone()));
            }
        }
    }

    /// An Application in another cluster may have the name of one of ours, but not its UID.
    fn stored_application(&self, deleted: &Deleted) -> Option<Arc<Application>> {
        let stored = self.caller.store().applications.get(&ApplicationKey::of_object(&deleted.key)?)?;
        (stored.metadata.uid == deleted.uid).then_some(stored)
    }

    async fn of_application(&self, child: Arc<Application>, is_within_limit: bool) -> (Effect, Option<Inspector>) {
        let effect = Effect::of(ApplicationKey::of(&child.metadata).object_key());
        let unknown = |effect, problem: String| (Effect { problem: Some(problem), ..effect }, None);
        if !is_within_limit {
            return unknown(effect, format!("only the first {MAX_APPLICATIONS} Applications are planned"));
        }
        let is_readable = may(self.caller, "get", &child);
        let mut child = Arc::unwrap_or_clone(child);
        child.metadata.deletion_timestamp.get_or_insert(Timestamp::now().into());
        let planning = async {
            let inspector = self.open(Arc::new(child)).await?;
            Ok::<_, crate::Error>((Box::pin(inspector.plan_deletion()).await?, inspector))
        };
        if !is_readable {
            let has_policies = !self.caller.store().policies.borrow().is_empty();
            let is_denied = has_policies && planning.await.is_ok_and(|(plan, _)| plan.denial().is_some());
            let effect = Effect { denial: is_denied.then(|| "a policy".to_owned()), ..effect };
            return unknown(effect, "you may not read this Application".into());
        }
        match planning.await {
            Ok((plan, inspector)) => {
                (Effect { deleted: plan.deleted(), denial: plan.denial(), kept: plan.kept, ..effect }, Some(inspector))
            }
            Err(error) => unknown(effect, error.message),
        }
    }

    /// The notes are the same whatever is hidden, so that they tell nothing of it.
    async fn of_container(&self, inspector: &Inspector, Deleted { key, uid, .. }: Deleted) -> Effect {
        let (contents, note) = if is_application_set(&key) {
            let note = "Those that you may not read go too. They all stay if it has a finalizer and its policy forbids deletions.";
            (Ok(self.generated_by(&uid)), note)
        } else if key.is_namespace() {
            let note = "Everything in it goes, also what you may not see, and what the objects here own.";
            (Box::pin(inspector.contents_of_namespace(&key.name)).await, note)
        } else {
            let note = "Every object of its kind goes, also those that you may not see.";
            (Box::pin(inspector.contents_of_crd(&key.name)).await, note)
        };
        let effect = Effect { note: Some(note.to_owned()), ..Effect::of(key) };
        match contents {
            Ok(deleted) => Effect { deleted, ..effect },
            Err(error) => Effect { problem: Some(error.to_string()), ..effect },
        }
    }

    fn generated_by(&self, set_uid: &str) -> Vec<Deleted> {
        let all = self.caller.store().applications.all();
        let is_owned = |one: &Application| one.metadata.owner_references.iter().any(|owner| owner.uid == set_uid);
        let owned = all.iter().filter(|one| is_owned(one) && may(self.caller, "get", one));
        let mut owned: Vec<Deleted> =
            owned.map(|one| Deleted::new(ApplicationKey::of(&one.metadata).object_key(), &one.metadata.uid)).collect();
        owned.sort_by(|a, b| a.key.cmp(&b.key));
        owned
    }
}
