//! The deletion of an Application: its PreDelete hooks, its objects from the last wave to the first, its PostDelete hooks.
//!
//! Each part has a finalizer, whose removal records that the part is done.

use std::sync::Arc;

use windlass_api::names::finalizer::{
    POST_DELETE, POST_DELETE_CLEANUP, PRE_DELETE, PRE_DELETE_CLEANUP, RESOURCES, RESOURCES_BACKGROUND,
    RESOURCES_FOREGROUND,
};
use windlass_api::{Application, HookType, OperationPhase, SyncPhase};

use super::action::{Action, Apply, Force, Verb};
use super::guard::{DeletionGuard, Kept, Permit, Route};
use super::hooks;
use super::plan::{Guardrails, Pending};
use super::results::listed;
use super::tasks::{Task, Work, hooks_of};
use crate::approval::{Hold, Scope};
use crate::desired::{Declared, Desired};
use crate::item::{Item, Observed, Ownership};
use crate::moves::Clearance;
use crate::object::ObjectKey;
use crate::options::{Propagation, SyncOptions};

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

fn hooks<'a>(application: &Application, items: &'a [Item], hook_type: HookType) -> Vec<Task<'a>> {
    let mut tasks = hooks_of(items, hook_type, SyncPhase::Sync, &application.metadata.uid);
    tasks.sort_by_key(|task| (task.wave, task.rank()));
    tasks
}

/// Every action that the deletion has yet to take, in order.
pub fn pending_actions(application: &Application, items: &[Item]) -> Vec<Pending> {
    let guard = DeletionGuard::of_deletion(items, application);
    let hook_actions = |finalizer, hook_type| {
        let tasks = if remaining(application).any(|name| name == finalizer) {
            hooks(application, items, hook_type)
        } else {
            Vec::new()
        };
        let unstarted = |task: &Task<'_>| match &task.work {
            Work::Hook { declared, run, .. } if task.live().is_none_or(|live| live.run.as_ref() != Some(run)) => {
                Some(Pending::from(start_hook(application, &guard, task, declared, run)))
            }
            _ => None,
        };
        tasks.iter().filter_map(unstarted).collect::<Vec<_>>()
    };
    let mut pending = hook_actions(PRE_DELETE, HookType::PreDelete);
    pending.extend(doomed(&guard, items).iter().filter_map(delete).map(Pending::from));
    pending.extend(hook_actions(POST_DELETE, HookType::PostDelete));
    pending
}

/// `is_rendered` says whether the items have their declarations. Objects can be deleted without, but hooks cannot run.
pub fn plan(application: &Application, items: &[Item], is_rendered: bool, guardrails: &Guardrails) -> Next {
    let Some(finalizer) = remaining(application).next() else { return Next::Done };
    let hooks = |hook_type| hooks(application, items, hook_type);
    let guard = &DeletionGuard::of_deletion(items, application);
    let run_hooks = |hook_type| run_hooks(application, guard, &hooks(hook_type), guardrails.hold.as_ref());
    let next = match (finalizer, &guardrails.hold, &guardrails.clearance) {
        _ if let Some(denial) = &guardrails.denial => {
            Some(Next::Wait(format!("a policy denies the deletion: {denial}")))
        }
        (_, _, Clearance::CatchingUp(_)) => {
            Some(Next::Wait("checking whether other Applications declare its objects".into()))
        }
        (_, Some(hold @ Hold { scope: Scope::Everything, .. }), _) => Some(Next::Wait(hold.message(application))),
        (PRE_DELETE | POST_DELETE, ..) if !is_rendered => Some(Next::Blocked(format!(
            "the delete hooks cannot be rendered; fix the source, or remove the finalizer {finalizer} to skip them"
        ))),
        (PRE_DELETE, ..) => run_hooks(HookType::PreDelete),
        (POST_DELETE, ..) => run_hooks(HookType::PostDelete),
        (PRE_DELETE_CLEANUP, ..) => clean_up(guard, &hooks(HookType::PreDelete)),
        (POST_DELETE_CLEANUP, ..) => clean_up(guard, &hooks(HookType::PostDelete)),
        (_, Some(hold), _) => Some(Next::Wait(hold.message(application))),
        (_, _, Clearance::Waiting(cause)) => {
            Some(Next::Wait(format!("waiting before its objects are deleted: {cause}")))
        }
        _ => cascade(guard, items),
    };
    next.unwrap_or(Next::Remove(finalizer))
}

fn start_hook(
    application: &Application,
    guard: &DeletionGuard<'_>,
    task: &Task<'_>,
    declared: &Arc<Declared>,
    run: &str,
) -> Action {
    let options = SyncOptions::of_application(application.spec.sync_options()).with(&declared.directives.sync_options);
    let replacement =
        task.item.zip(declared.directives.hook()).and_then(|(item, hook)| hooks::replacement(guard, hook, item));
    let apply = Apply {
        declared: declared.clone(),
        method: options.method(None),
        force: replacement.map_or(Force::Never, Force::Always),
        validates: options.validates(),
        respects_ignored: false,
        run: Some(run.to_owned()),
        is_cleaned_up: hooks::is_cleaned_up(declared),
    };
    Action { subject: task.subject.clone(), verb: Verb::Apply(apply) }
}

fn run_hooks(
    application: &Application,
    guard: &DeletionGuard<'_>,
    tasks: &[Task<'_>],
    hold: Option<&Hold>,
) -> Option<Next> {
    for wave in tasks.chunk_by(|a, b| a.wave == b.wave) {
        let (mut actions, mut waits) = (Vec::new(), Vec::new());
        for task in wave {
            let Work::Hook { declared, hook, run, refusal } = &task.work else { continue };
            let key = &task.subject.key;
            match task.item.zip(task.live()) {
                _ if let Some(refusal) = refusal => {
                    return Some(Next::Blocked(format!("the hook {key} cannot run: {refusal}")));
                }
                Some((item, live)) if live.run.as_ref() == Some(run) => match hooks::progress(live) {
                    (OperationPhase::Succeeded, _) => {}
                    // Deleting a hook that hangs or has failed is how it is run again.
                    _ if live.is_deleting => {
                        actions.extend(hooks::release(item, live));
                        waits.push(format!("the hook {key} to be deleted"));
                    }
                    (OperationPhase::Running, _) => waits.push(format!("the hook {key} to finish")),
                    (_, cause) => {
                        return Some(Next::Blocked(format!(
                            "the hook {key} failed: {cause}; delete it to run it again"
                        )));
                    }
                },
                Some((item, live)) if hooks::is_in_the_way(guard, hook, item) => {
                    actions.extend(hooks::release(item, live).into_iter().chain(hooks::make_way(
                        guard,
                        hook,
                        item,
                        &task.subject,
                    )));
                    waits.push(format!("the earlier hook {key} to be deleted"));
                }
                _ => actions.push(start_hook(application, guard, task, declared, run)),
            }
        }
        if let Some(hold) = hold.filter(|_| actions.iter().any(Action::is_guarded)) {
            return Some(Next::Wait(hold.message(application)));
        }
        if let Some(next) = in_turn(actions).or_else(|| waiting(waits)) {
            return Some(next);
        }
    }
    None
}

/// The hooks have succeeded by now, or their finalizer would still be there.
fn clean_up(guard: &DeletionGuard<'_>, tasks: &[Task<'_>]) -> Option<Next> {
    let mut actions = Vec::new();
    for task in tasks {
        if let (Work::Hook { hook, run, .. }, Some((item, live))) = (&task.work, task.item.zip(task.live()))
            && live.run.as_ref() == Some(run)
        {
            actions.extend(
                hooks::release(item, live)
                    .into_iter()
                    .chain(hooks::delete(guard, item, live).filter(|_| hook.deletes_on_success)),
            );
        }
    }
    in_turn(actions)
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

/// The objects that go with the Application, last wave first.
fn doomed<'a>(guard: &DeletionGuard<'_>, items: &'a [Item]) -> Vec<(&'a Item, &'a Observed, Permit)> {
    let permitted = |item: &'a Item| Some((item, item.live.as_deref()?, guard.check(item, Route::Cascade).ok()?));
    let mut doomed: Vec<_> = items.iter().filter_map(permitted).collect();
    doomed.sort_by_key(|(_, live, _)| std::cmp::Reverse(live.directives.wave));
    doomed
}

fn delete((item, live, permit): &(&Item, &Observed, Permit)) -> Option<Action> {
    (!live.is_deleting).then(|| Action::on_live(item, live, Verb::Prune(permit.clone())))
}

fn cascade(guard: &DeletionGuard<'_>, items: &[Item]) -> Option<Next> {
    if let Some(releases) = in_turn(hooks::stray_releases(items)) {
        return Some(releases);
    }
    let doomed = doomed(guard, items);
    let wave = doomed.chunk_by(|(_, a, _), (_, b, _)| a.directives.wave == b.directives.wave).next()?;
    let deletions: Vec<Action> = wave.iter().filter_map(delete).collect();
    if deletions.is_empty() {
        return waiting(wave.iter().map(|(item, ..)| format!("{} to be deleted", item.key)).collect());
    }
    Some(Next::Act(vec![deletions]))
}

fn in_turn(actions: Vec<Action>) -> Option<Next> {
    (!actions.is_empty()).then(|| Next::Act(actions.into_iter().map(|action| vec![action]).collect()))
}

fn waiting(waits: Vec<String>) -> Option<Next> {
    (!waits.is_empty()).then(|| Next::Wait(format!("waiting for {}", listed(waits.into_iter()))))
}
