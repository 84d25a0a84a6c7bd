//! The tasks of one operation, in the order in which they run.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::Value;
use windlass_api::{HookType, SyncOperation, SyncPhase};

use super::action::Subject;
use super::hooks;
use super::plan::SyncSnapshot;
use crate::desired::Declared;
use crate::directives::Hook;
use crate::item::{Item, Observed};
use crate::namespace;
use crate::object::ObjectKey;
use crate::options::SyncOptions;

/// Within a wave, what others depend on comes first. Kinds that are not listed come last.
const KIND_ORDER: &[&str] = &[
    "Namespace",
    "NetworkPolicy",
    "ResourceQuota",
    "LimitRange",
    "PriorityClass",
    "PodDisruptionBudget",
    "ServiceAccount",
    "Secret",
    "ConfigMap",
    "StorageClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "CustomResourceDefinition",
    "ClusterRole",
    "ClusterRoleBinding",
    "Role",
    "RoleBinding",
    "Service",
    "DaemonSet",
    "Pod",
    "ReplicationController",
    "ReplicaSet",
    "Deployment",
    "HorizontalPodAutoscaler",
    "StatefulSet",
    "Job",
    "CronJob",
    "IngressClass",
    "Ingress",
    "APIService",
];

pub(super) struct Task<'a> {
    pub subject: Subject,
    pub wave: i64,
    pub work: Work<'a>,
    /// The item with the subject's key. A hook with a generated name has none until it is created.
    pub item: Option<&'a Item>,
}

pub(super) enum Work<'a> {
    Namespace(Value),
    Resource(&'a Arc<Declared>),
    Hook { declared: &'a Arc<Declared>, hook: &'a Hook, run: String, refusal: Option<&'a str> },
    Prune(&'a Item, &'a Observed),
}

/// The tasks that start together, once all earlier ones are done.
pub(super) type Stage = (SyncPhase, i64);

impl<'a> Task<'a> {
    pub fn stage(&self) -> Stage {
        (self.subject.phase, self.wave)
    }

    pub fn live(&self) -> Option<&'a Observed> {
        self.item?.live.as_deref()
    }

    pub fn declared(&self) -> Option<&'a Arc<Declared>> {
        match self.work {
            Work::Resource(declared) | Work::Hook { declared, .. } => Some(declared),
            Work::Namespace(_) | Work::Prune(..) => None,
        }
    }

    /// Tasks of one stage with the same rank run concurrently.
    pub fn rank(&self) -> usize {
        match (&self.work, self.declared()) {
            (Work::Prune(..), _) => 0,
            (_, Some(declared)) if declared.has_declared_kind => usize::MAX,
            _ => kind_rank(&self.subject.key),
        }
    }
}

pub(super) fn kind_rank(key: &ObjectKey) -> usize {
    KIND_ORDER.iter().position(|kind| *kind == key.kind).map_or(usize::MAX, |position| position + 1)
}

/// `attempt` is unique to this attempt of this operation.
pub(super) fn list<'a>(snapshot: &SyncSnapshot<'a>, sync: &SyncOperation, attempt: &str) -> Vec<Task<'a>> {
    let items = snapshot.items;
    let chosen: BTreeSet<(&str, &str, &str, &str)> =
        sync.resources.iter().map(|r| (&*r.group, &*r.kind, &*r.namespace, &*r.name)).collect();
    let is_chosen = |key: &ObjectKey| {
        chosen.is_empty()
            || [&*key.namespace, ""]
                .iter()
                .any(|namespace| chosen.contains(&(&*key.group, &*key.kind, *namespace, &*key.name)))
    };
    let mut tasks = Vec::new();
    for item in items.iter().filter(|item| item.is_resource() && is_chosen(&item.key)) {
        let work = match (&item.declared, item.extraneous()) {
            (Some(declared), _) => Work::Resource(declared),
            (None, Some(live)) => Work::Prune(item, live),
            (None, None) => continue,
        };
        let subject = Subject {
            key: item.key.clone(),
            version: item.version().to_owned(),
            phase: SyncPhase::Sync,
            hook_type: None,
        };
        tasks.push(Task {
            subject,
            wave: item.directives().map_or(0, |directives| directives.wave),
            work,
            item: Some(item),
        });
    }
    if runs_hooks(sync) {
        let phases = [
            (HookType::PreSync, SyncPhase::PreSync),
            (HookType::Sync, SyncPhase::Sync),
            (HookType::PostSync, SyncPhase::PostSync),
            (HookType::SyncFail, SyncPhase::SyncFail),
        ];
        tasks.extend(phases.into_iter().flat_map(|(hook_type, phase)| hooks_of(items, hook_type, phase, attempt)));
    }
    order_prunes(&mut tasks, SyncOptions::of_application(&sync.sync_options));
    tasks.extend(namespace(snapshot, sync));
    move_namespaces_forward(&mut tasks);
    tasks.sort_by(|a, b| (a.stage(), a.rank(), &a.subject.key.name).cmp(&(b.stage(), b.rank(), &b.subject.key.name)));
    tasks
}

/// Whether a sync covers this object.
pub fn is_chosen(sync: &SyncOperation, key: &ObjectKey) -> bool {
    let mut chosen = sync.resources.iter().filter(|one| [key.namespace.as_str(), ""].contains(&&*one.namespace));
    sync.resources.is_empty()
        || chosen.any(|one| (&one.group, &one.kind, &one.name) == (&key.group, &key.kind, &key.name))
}

pub(super) fn runs_hooks(sync: &SyncOperation) -> bool {
    sync.resources.is_empty() && sync.sync_strategy.as_ref().is_none_or(|strategy| strategy.apply.is_none())
}

pub(super) fn hooks_of<'a>(items: &'a [Item], hook_type: HookType, phase: SyncPhase, attempt: &str) -> Vec<Task<'a>> {
    let mut by_key: Option<HashMap<&ObjectKey, &Item>> = None;
    let mut tasks = Vec::new();
    for item in items {
        let Some(declared) = &item.declared else { continue };
        let Some(hook) = declared.directives.hook().filter(|hook| hook.types.contains(&hook_type)) else { continue };
        let run = hooks::run(attempt, hook_type);
        let key = hooks::key(declared, &run, tasks.len());
        let named =
            by_key.get_or_insert_with(|| items.iter().map(|item| (&item.key, item)).collect()).get(&key).copied();
        tasks.push(Task {
            subject: Subject { key, version: declared.version.clone(), phase, hook_type: Some(hook_type) },
            wave: declared.directives.wave,
            work: Work::Hook { declared, hook, run, refusal: item.refusal.as_deref() },
            item: named,
        });
    }
    tasks
}

/// Prunes take their waves backwards, so that what was made last goes first; `PruneLast` ones follow everything else.
fn order_prunes(tasks: &mut [Task<'_>], options: SyncOptions<'_>) {
    let waves: BTreeSet<i64> =
        tasks.iter().filter(|task| matches!(task.work, Work::Prune(..))).map(|task| task.wave).collect();
    let mirrored: HashMap<i64, i64> = waves.iter().copied().zip(waves.iter().rev().copied()).collect();
    let last =
        tasks.iter().filter(|task| task.subject.phase == SyncPhase::Sync).map(|task| task.wave).max().unwrap_or(0);
    let highest = waves.last().copied().unwrap_or(0);
    // A child Application may be the new owner of what is pruned, or of what a pruned child holds, so it comes first.
    let children =
        tasks.iter().filter(|task| matches!(task.work, Work::Resource(_)) && task.subject.key.makes_applications());
    let delay = children
        .map(|task| task.wave + 1)
        .max()
        .zip(waves.first())
        .map_or(0, |(earliest, first)| (earliest - first).max(0));
    for task in tasks {
        if let Work::Prune(_, live) = task.work {
            let is_last = options.with(&live.directives.sync_options).prunes_last();
            task.wave = delay
                + if is_last {
                    last + 1 + (highest - task.wave)
                } else {
                    mirrored.get(&task.wave).copied().unwrap_or(task.wave)
                };
        }
    }
}

/// A declared Namespace or CRD joins the first stage that needs it, whatever its own wave.
fn move_namespaces_forward(tasks: &mut [Task<'_>]) {
    let mut first_use: HashMap<(bool, String), Stage> = HashMap::new();
    for task in tasks.iter() {
        let Some(declared) = task.declared() else { continue };
        let needs_crd = declared.has_declared_kind && !declared.is_served;
        for need in [(false, task.subject.key.namespace.clone())]
            .into_iter()
            .chain(needs_crd.then(|| (true, task.subject.key.group.clone())))
        {
            first_use.entry(need).and_modify(|stage| *stage = task.stage().min(*stage)).or_insert(task.stage());
        }
    }
    for task in tasks.iter_mut().filter(|task| matches!(task.work, Work::Resource(_)) && task.live().is_none()) {
        let key = &task.subject.key;
        let provides = match key.name.split_once('.') {
            Some((_, group)) if key.is_crd() => (true, group.to_owned()),
            _ if key.is_namespace() => (false, key.name.clone()),
            _ => continue,
        };
        if let Some(stage) = first_use.get(&provides).filter(|stage| **stage < task.stage()) {
            (task.subject.phase, task.wave) = *stage;
        }
    }
}

/// The task for `CreateNamespace=true`.
fn namespace<'a>(snapshot: &SyncSnapshot<'a>, sync: &SyncOperation) -> Option<Task<'a>> {
    let spec = &snapshot.application.spec;
    let key = namespace::key(spec);
    let is_wanted = SyncOptions::of_application(&sync.sync_options).creates_namespace() && !key.name.is_empty();
    let is_complete = snapshot.has_namespace && namespace::managed_metadata(spec).is_none();
    if !is_wanted || is_complete || namespace::is_declared(spec, snapshot.items) {
        return None;
    }
    let subject = Subject { key, version: "v1".into(), phase: SyncPhase::PreSync, hook_type: None };
    Some(Task { subject, wave: i64::MIN, work: Work::Namespace(namespace::object(spec)), item: None })
}
