//! The deletion of an Application: its PreDelete hooks, its objects from the last wave to the first, its PostDelete hooks.
//!
//! Each part has a finalizer, whose removal records that the part is done.

use std::collections::HashSet;

use windlass_api::names::finalizer::{
    POST_DELETE, POST_DELETE_CLEANUP, PRE_DELETE, PRE_DELETE_CLEANUP, RESOURCES, RESOURCES_BACKGROUND,
    RESOURCES_FOREGROUND,
};
use windlass_api::{Application, HookType, OperationPhase, SyncPhase};

use super::action::{Action, Apply, Force, Verb};
use super::results::listed;
use super::tasks::{Task, Work, hooks_of};
use super::{hooks, prune};
use crate::desired::Desired;
use crate::item::{Item, Observed, Ownership};
use crate::options::{Guard, Propagation, SyncOptions};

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
    /// Waits for someone to mend what the message names.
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

/// `is_rendered` says whether the items have their declarations. Objects can be deleted without, but hooks cannot run.
pub fn plan(application: &Application, items: &[Item], is_rendered: bool) -> Next {
    let is_present = |name: &&str| application.metadata.finalizers.iter().any(|present| present == name);
    let Some(finalizer) = FINALIZERS.into_iter().find(is_present) else { return Next::Done };
    let hooks = |hook_type| {
        let mut tasks = hooks_of(items, hook_type, SyncPhase::Sync, &application.metadata.uid);
        tasks.sort_by_key(|task| (task.wave, task.rank()));
        tasks
    };
    let next = match finalizer {
        PRE_DELETE | POST_DELETE if !is_rendered => Some(Next::Blocked(format!(
            "the delete hooks cannot be rendered; mend the source, or remove the finalizer {finalizer} to skip them"
        ))),
        PRE_DELETE => run_hooks(application, &hooks(HookType::PreDelete)),
        POST_DELETE => run_hooks(application, &hooks(HookType::PostDelete)),
        PRE_DELETE_CLEANUP => clean_up(&hooks(HookType::PreDelete)),
        POST_DELETE_CLEANUP => clean_up(&hooks(HookType::PostDelete)),
        RESOURCES_BACKGROUND => cascade(application, items, Propagation::Background),
        _ => cascade(application, items, Propagation::Foreground),
    };
    next.unwrap_or(Next::Remove(finalizer))
}

fn run_hooks(application: &Application, tasks: &[Task<'_>]) -> Option<Next> {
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
                Some((item, live)) if hooks::is_in_the_way(hook, live) => {
                    actions.extend(hooks::release(item, live).into_iter().chain(hooks::delete(item, live)));
                    waits.push(format!("the earlier hook {key} to be deleted"));
                }
                _ => {
                    let options = SyncOptions::of_application(application.spec.sync_options())
                        .with(&declared.directives.sync_options);
                    let apply = Apply {
                        declared: (*declared).clone(),
                        method: options.method(None),
                        force: Force::Never,
                        validates: options.validates(),
                        respects_ignored: false,
                        run: Some(run.clone()),
                    };
                    actions.push(Action { subject: task.subject.clone(), verb: Verb::Apply(apply) });
                }
            }
        }
        if let Some(next) = in_turn(actions).or_else(|| waiting(waits)) {
            return Some(next);
        }
    }
    None
}

/// The hooks have succeeded by now, or their finalizer would still be there.
fn clean_up(tasks: &[Task<'_>]) -> Option<Next> {
    let mut actions = Vec::new();
    for task in tasks {
        if let (Work::Hook { hook, run, .. }, Some((item, live))) = (&task.work, task.item.zip(task.live()))
            && live.run.as_ref() == Some(run)
        {
            actions.extend(
                hooks::release(item, live)
                    .into_iter()
                    .chain(hooks::delete(item, live).filter(|_| hook.deletes_on_success)),
            );
        }
    }
    in_turn(actions)
}

fn cascade(application: &Application, items: &[Item], propagation: Propagation) -> Option<Next> {
    if let Some(releases) = in_turn(hooks::stray_releases(items)) {
        return Some(releases);
    }
    let guard = |live: &Observed| match live.directives.is_kept {
        true => Guard::Never,
        false => {
            SyncOptions::of_application(application.spec.sync_options()).with(&live.directives.sync_options).delete()
        }
    };
    let ours = items
        .iter()
        .filter_map(|item| Some((item, item.live.as_deref().filter(|live| live.ownership == Ownership::Ours)?)));
    let (kept, mut doomed): (Vec<_>, Vec<_>) = ours.partition(|(item, live)| {
        guard(live) == Guard::Never || item.key.is_crd() || live.uid == application.metadata.uid
    });
    let occupied: HashSet<&str> = kept.iter().map(|(item, _)| item.key.namespace.as_str()).collect();
    doomed.retain(|(item, _)| !(item.key.is_namespace() && occupied.contains(item.key.name.as_str())));

    let held: Vec<&Item> = doomed
        .iter()
        .filter(|(_, live)| guard(live) == Guard::Confirm && !live.is_deleting)
        .map(|(item, _)| *item)
        .collect();
    if !held.is_empty() && !prune::is_approved(application, application.metadata.deletion_timestamp.unwrap_or_default())
    {
        return Some(Next::Wait(prune::approval_request("delete", &held)));
    }
    let wave = doomed.iter().map(|(_, live)| live.directives.wave).max()?;
    let (going, present): (Vec<_>, Vec<_>) =
        doomed.into_iter().filter(|(_, live)| live.directives.wave == wave).partition(|(_, live)| live.is_deleting);
    if present.is_empty() {
        return waiting(going.iter().map(|(item, _)| format!("{} to be deleted", item.key)).collect());
    }
    let delete = |(item, live): (&Item, &Observed)| {
        Action::on_live(item, live, Verb::Prune { uid: live.uid.clone(), propagation })
    };
    Some(Next::Act(vec![present.into_iter().map(delete).collect()]))
}

fn in_turn(actions: Vec<Action>) -> Option<Next> {
    (!actions.is_empty()).then(|| Next::Act(actions.into_iter().map(|action| vec![action]).collect()))
}

fn waiting(waits: Vec<String>) -> Option<Next> {
    (!waits.is_empty()).then(|| Next::Wait(format!("waiting for {}", listed(waits.into_iter()))))
}
