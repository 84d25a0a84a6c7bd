//! The deletion of an Application: its PreDelete hooks, its objects from the last wave to the first, its PostDelete hooks.
//!
//! Each part has a finalizer, whose removal records that the part is done. A Namespace in which PostDelete hooks run is
//! deleted after them, so their part then ends within that of the objects.

use windlass_api::names::finalizer::{
    POST_DELETE, POST_DELETE_CLEANUP, PRE_DELETE, PRE_DELETE_CLEANUP, RESOURCES, RESOURCES_BACKGROUND,
    RESOURCES_FOREGROUND,
};
use windlass_api::{Application, HookType};

use super::action::{Action, Verb};
use super::delete_hooks::DeleteHooks;
use super::guard::{DeletionGuard, Kept, Permit, Route};
use super::hooks;
use super::plan::{Guardrails, Pending};
use super::results::listed;
use crate::approval::{Hold, Scope};
use crate::desired::Desired;
use crate::item::{Item, Observed, Ownership};
use crate::moves::Clearance;
use crate::object::ObjectKey;
use crate::options::Propagation;

const HOOK_FINALIZERS: [(HookType, [&str; 2]); 2] = [
    (HookType::PreDelete, [PRE_DELETE, PRE_DELETE_CLEANUP]),
    (HookType::PostDelete, [POST_DELETE, POST_DELETE_CLEANUP]),
];

/// In the order in which their parts run.
pub const FINALIZERS: [&str; 7] = [
    PRE_DELETE,
    RESOURCES_BACKGROUND,
    RESOURCES_FOREGROUND,
    RESOURCES,
    POST_DELETE,
    PRE_DELETE_CLEANUP,
    POST_DELETE_CLEANUP,
];

#[derive(Debug)]
pub enum Next {
    /// Run these batches one after the other, and plan again.
    Act(Vec<Vec<Action>>),
    /// The part of this finalizer is done.
    Remove(&'static str),
    Wait(String),
    /// Waits for someone to fix what the message names.
    Blocked(String),
    /// What finalizers remain are someone else's.
    Done,
}

/// The finalizers that a living Application needs for the delete hooks that it declares.
pub fn finalizers(application: &Application, desired: &Desired) -> Vec<String> {
    let mut finalizers = application.metadata.finalizers.clone();
    for (hook_type, names) in HOOK_FINALIZERS {
        let is_needed = desired
            .objects
            .iter()
            .any(|declared| declared.directives.hook().is_some_and(|hook| hook.types.contains(&hook_type)));
        for name in names {
            match (is_needed, finalizers.iter().any(|present| present == name)) {
                (true, false) => finalizers.push(name.to_owned()),
                (false, true) => finalizers.retain(|present| present != name),
                _ => {}
            }
        }
    }
    finalizers
}

/// The finalizers whose parts are still to run.
fn remaining(application: &Application) -> impl Iterator<Item = &'static str> {
    FINALIZERS.into_iter().filter(|name| application.metadata.finalizers.iter().any(|present| present == name))
}

/// How the Application's objects are deleted, if its finalizers ask for that.
pub fn propagation(application: &Application) -> Option<Propagation> {
    remaining(application).find_map(|finalizer| match finalizer {
        RESOURCES_BACKGROUND => Some(Propagation::Background),
        RESOURCES | RESOURCES_FOREGROUND => Some(Propagation::Foreground),
        _ => None,
    })
}

/// An object that goes with the Application.
type Doomed<'a> = (&'a Item, &'a Observed, Permit);

/// The objects that go with the Application, last wave first.
struct Cascade<'a> {
    before_hooks: Vec<Doomed<'a>>,
    /// The Namespaces that the PostDelete hooks need.
    after_hooks: Vec<Doomed<'a>>,
    /// None once their part is done.
    post_delete: Option<DeleteHooks<'a>>,
}

/// Every action that the deletion has yet to take, in order.
pub fn pending_actions(application: &Application, items: &[Item]) -> Vec<Pending> {
    let guard = DeletionGuard::of_deletion(items, application);
    let cascade = Cascade::new(application, &guard, items, true);
    let mut pending = Vec::new();
    if remaining(application).any(|name| name == PRE_DELETE) {
        pending = DeleteHooks::new(application, &guard, items, HookType::PreDelete).pending();
    }
    pending.extend(cascade.before_hooks.iter().filter_map(delete).map(Pending::from));
    pending.extend(cascade.post_delete.iter().flat_map(DeleteHooks::pending));
    pending.extend(cascade.after_hooks.iter().filter_map(delete).map(Pending::from));
    pending
}

/// `is_rendered` says whether the items have their declarations. Objects can be deleted without, but hooks cannot run.
pub fn plan(application: &Application, items: &[Item], is_rendered: bool, guardrails: &Guardrails) -> Next {
    let Some(finalizer) = remaining(application).next() else { return Next::Done };
    let guard = &DeletionGuard::of_deletion(items, application);
    let hooks = |hook_type| DeleteHooks::new(application, guard, items, hook_type);
    let run = |hooks: &DeleteHooks<'_>, finalizer| {
        if !is_rendered {
            return Next::Blocked(format!(
                "the delete hooks cannot be rendered; fix the source, or remove the finalizer {finalizer} to skip them"
            ));
        }
        hooks.run(guardrails.hold.as_ref()).unwrap_or(Next::Remove(finalizer))
    };
    let next = match (finalizer, &guardrails.hold, &guardrails.clearance) {
        _ if let Some(denial) = &guardrails.denial => {
            Some(Next::Wait(format!("a policy denies the deletion: {denial}")))
        }
        (_, _, Clearance::CatchingUp(_)) => {
            Some(Next::Wait("checking whether other Applications declare its objects".into()))
        }
        (_, Some(hold @ Hold { scope: Scope::Everything, .. }), _) => Some(Next::Wait(hold.message(application))),
        (PRE_DELETE, ..) => Some(run(&hooks(HookType::PreDelete), PRE_DELETE)),
        (POST_DELETE, ..) => Some(run(&hooks(HookType::PostDelete).that_can_run(items), POST_DELETE)),
        (PRE_DELETE_CLEANUP, ..) => hooks(HookType::PreDelete).clean_up(),
        (POST_DELETE_CLEANUP, ..) => hooks(HookType::PostDelete).clean_up(),
        (_, Some(hold), _) => Some(Next::Wait(hold.message(application))),
        (_, _, Clearance::Waiting(cause)) => {
            Some(Next::Wait(format!("waiting before its objects are deleted: {cause}")))
        }
        _ => {
            let cascade = Cascade::new(application, guard, items, is_rendered);
            let awaited = cascade.post_delete.as_ref().filter(|_| !cascade.after_hooks.is_empty());
            cascade.next(items).or_else(|| awaited.map(|hooks| run(hooks, POST_DELETE)))
        }
    };
    next.unwrap_or(Next::Remove(finalizer))
}

/// The PostDelete hooks that never run if `next` is done, since their namespace is gone.
pub fn skipped_hooks(application: &Application, items: &[Item], next: &Next) -> Vec<ObjectKey> {
    if !matches!(next, Next::Remove(POST_DELETE)) {
        return Vec::new();
    }
    let guard = DeletionGuard::of_deletion(items, application);
    DeleteHooks::new(application, &guard, items, HookType::PostDelete).that_cannot_run(items)
}

/// The objects that outlive the Application, and why.
pub fn kept(application: &Application, items: &[Item]) -> Vec<(ObjectKey, String)> {
    let (guard, cascades) = (DeletionGuard::of_deletion(items, application), propagation(application).is_some());
    let cause = |item: &Item| match guard.check(item, Route::Cascade) {
        _ if item.live.as_ref()?.ownership != Ownership::Ours => None,
        _ if !cascades => Some("kept, because the deletion does not cascade".to_owned()),
        verdict => verdict.err().as_ref().map(Kept::to_string),
    };
    items.iter().filter_map(|item| Some((item.key.clone(), cause(item)?))).collect()
}

impl<'a> Cascade<'a> {
    fn new(application: &'a Application, guard: &'a DeletionGuard<'a>, items: &'a [Item], is_rendered: bool) -> Self {
        let post_delete = remaining(application)
            .any(|name| name == POST_DELETE)
            .then(|| DeleteHooks::new(application, guard, items, HookType::PostDelete).that_can_run(items));
        // Only their delete policy removes the PostDelete hooks.
        let last_run = Some(hooks::run(&application.metadata.uid, HookType::PostDelete));
        let permitted = |item: &'a Item| {
            Some((
                item,
                item.live.as_deref().filter(|live| live.run != last_run)?,
                guard.check(item, Route::Cascade).ok()?,
            ))
        };
        let mut doomed: Vec<_> = items.iter().filter_map(permitted).collect();
        doomed.sort_by_key(|(_, live, _)| std::cmp::Reverse(live.directives.wave));
        let is_needed = |(item, live, _): &Doomed<'a>| {
            let namespace = item.as_namespace().filter(|_| !live.is_deleting);
            namespace.zip(post_delete.as_ref()).is_some_and(|(name, hooks)| !is_rendered || hooks.run_in(name))
        };
        let (after_hooks, before_hooks) = doomed.into_iter().partition(is_needed);
        Self { before_hooks, after_hooks, post_delete }
    }

    /// None once all is gone that goes before the PostDelete hooks.
    fn next(&self, items: &[Item]) -> Option<Next> {
        let mut releases = hooks::stray_releases(items);
        releases
            .retain(|release| !self.post_delete.as_ref().is_some_and(|hooks| hooks.has_started(&release.subject.key)));
        if let Some(releases) = in_turn(releases) {
            return Some(releases);
        }
        let wave = self.before_hooks.chunk_by(|(_, a, _), (_, b, _)| a.directives.wave == b.directives.wave).next()?;
        let deletions: Vec<Action> = wave.iter().filter_map(delete).collect();
        if deletions.is_empty() {
            return waiting(wave.iter().map(|(item, ..)| format!("{} to be deleted", item.key)).collect());
        }
        Some(Next::Act(vec![deletions]))
    }
}

fn delete((item, live, permit): &Doomed<'_>) -> Option<Action> {
    (!live.is_deleting).then(|| Action::on_live(item, live, Verb::Prune(permit.clone())))
}

pub(super) fn in_turn(actions: Vec<Action>) -> Option<Next> {
    (!actions.is_empty()).then(|| Next::Act(actions.into_iter().map(|action| vec![action]).collect()))
}

pub(super) fn waiting(waits: Vec<String>) -> Option<Next> {
    (!waits.is_empty()).then(|| Next::Wait(format!("waiting for {}", listed(waits.into_iter()))))
}
