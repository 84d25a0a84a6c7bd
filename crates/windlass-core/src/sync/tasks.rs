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

/// Within a wave, what others depend on comes first. The objects of one tier need nothing of each other, so they are
/// written together, and a distant cluster costs one round trip for each tier.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tier {
    Prunes,
    Namespaces,
    /// What decides whether later objects are admitted.
    Limits,
    /// What names nothing else.
    Definitions,
    /// What names a definition, as the Secret of a token names its account.
    Bindings,
    /// A Pod gets variables only for the Services that exist when it starts.
    Services,
    /// What a workload may adopt.
    Pods,
    Workloads,
    /// What names a workload or its Service.
    Routes,
    Others,
}

/// In Argo CD's order, which delete hooks run in. Kinds that are not listed come last.
const KINDS: &[(&str, Tier)] = &[
    ("Namespace", Tier::Namespaces),
    ("NetworkPolicy", Tier::Definitions),
    ("ResourceQuota", Tier::Limits),
    ("LimitRange", Tier::Limits),
    ("PriorityClass", Tier::Limits),
    ("PodDisruptionBudget", Tier::Definitions),
    ("ServiceAccount", Tier::Definitions),
    ("Secret", Tier::Bindings),
    ("ConfigMap", Tier::Definitions),
    ("StorageClass", Tier::Definitions),
    ("PersistentVolume", Tier::Definitions),
    ("PersistentVolumeClaim", Tier::Bindings),
    ("CustomResourceDefinition", Tier::Definitions),
    ("ClusterRole", Tier::Definitions),
    ("ClusterRoleBinding", Tier::Bindings),
    ("Role", Tier::Definitions),
    ("RoleBinding", Tier::Bindings),
    ("Service", Tier::Services),
    ("DaemonSet", Tier::Workloads),
    ("Pod", Tier::Pods),
    ("ReplicationController", Tier::Pods),
    ("ReplicaSet", Tier::Pods),
    ("Deployment", Tier::Workloads),
    ("HorizontalPodAutoscaler", Tier::Routes),
    ("StatefulSet", Tier::Workloads),
    ("Job", Tier::Workloads),
    ("CronJob", Tier::Workloads),
    ("IngressClass", Tier::Workloads),
    ("Ingress", Tier::Routes),
    ("APIService", Tier::Routes),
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

    /// Tasks of one stage and tier run concurrently.
    pub fn tier(&self) -> Tier {
        match self.work {
            Work::Prune(..) => Tier::Prunes,
            _ => KINDS.get(self.rank()).map_or(Tier::Others, |(_, tier)| *tier),
        }
    }

    /// The place of its kind in [`KINDS`].
    pub fn rank(&self) -> usize {
        let is_built_in = self.declared().is_none_or(|declared| !declared.has_declared_kind);
        KINDS.iter().position(|(kind, _)| is_built_in && *kind == self.subject.key.kind).unwrap_or(KINDS.len())
    }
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
    tasks.sort_by_cached_key(|task| (task.stage(), task.tier(), task.rank(), task.subject.key.name.clone()));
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
