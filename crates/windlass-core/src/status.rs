//! An Application's status, from what a pass found.

use std::collections::BTreeSet;

use windlass_api::{
    Application, ApplicationHealth, ApplicationSpec, ApplicationStatus, ComparedTo, Condition, Health, HealthCode,
    ResourceStatus, SourceType, Summary, SyncCode, SyncStatus, Time, names,
};

use crate::conditions::{self, ConditionType};
use crate::directives::Role;
use crate::item::{DiffResult, Item, Ownership};
use crate::object::ObjectKey;
use crate::options;

/// Leaves a third of what etcd takes for annotations and `managedFields`.
const MAX_APPLICATION_BYTES: usize = 1 << 20;

/// One version of the sources, compared with the cluster.
#[derive(Debug, Default)]
pub struct Comparison {
    /// Absent where the cluster could not be read.
    pub items: Option<Vec<Item>>,
    /// What the items' declarations come from. After a failed render, that is the last good one.
    pub rendered: Option<RenderedAt>,
    /// Whether `rendered` is what the sources hold now.
    pub is_current: bool,
    /// Whether `rendered` is from before this process started, and a fetch has shown that the sources hold something else.
    pub is_outdated: bool,
    /// Whether the manifests are the same as at the revisions that were last synced. It is asked only where
    /// `manifest-generate-paths` makes a commit that changes nothing no reason to sync.
    pub is_as_last_synced: bool,
    /// Whether the destination namespace lacks its managed metadata.
    pub namespace_differs: bool,
    pub conditions: Vec<Condition>,
    /// The images of the Pods that the Application's objects run.
    pub images: Vec<String>,
    pub orphans: Vec<ObjectKey>,
    pub warns_of_orphans: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RenderedAt {
    pub revisions: Vec<String>,
    pub source_types: Vec<SourceType>,
    /// As in [`crate::record::Record`].
    pub plugins: Vec<String>,
}

/// The status to store. The operation's state and the history are carried over, and the conditions are not yet settled.
pub fn report(
    application: &Application,
    comparison: &Comparison,
    control_namespace: &str,
    now: Time,
) -> ApplicationStatus {
    let (spec, stored) = (&application.spec, &application.status);
    let items = comparison.items.as_deref();
    let mut status = ApplicationStatus {
        resources: match items {
            Some(items) => resources(application, items, comparison.rendered.is_some()),
            None => stored.resources.iter().map(unknown).collect(),
        },
        conditions: all_conditions(application, comparison),
        resource_health_source: String::new(),
        controller_namespace: control_namespace.to_owned(),
        ..stored.clone()
    };
    if let Some(items) = items {
        let urls: BTreeSet<&String> =
            items.iter().filter_map(|item| item.live.as_ref()).flat_map(|live| &live.urls).collect();
        status.summary =
            Summary { images: comparison.images.clone(), external_urls: urls.into_iter().cloned().collect() };
    }

    let is_multi = !spec.sources.is_empty();
    // A new destination is what makes an automated sync due, so the old one stays on record until that has started.
    let awaits_sync = spec.automated().is_some()
        && application.operation.is_none()
        && items.is_none_or(|items| sync_code(comparison, items) != SyncCode::Synced);
    let stored_destination =
        stored.sync.as_ref().and_then(|sync| sync.compared_to.as_ref()).map(|compared| &compared.destination);
    let compared_to = ComparedTo {
        source: spec.source.clone().filter(|_| !is_multi),
        sources: spec.sources.clone(),
        destination: stored_destination.filter(|_| awaits_sync).unwrap_or(&spec.destination).clone(),
        ignore_differences: spec.ignore_differences.clone(),
    };
    let revisions = match &comparison.rendered {
        Some(rendered) => rendered.revisions.clone(),
        None => last_revisions(application).to_vec(),
    };
    let (revision, revisions) = one_or_many(revisions, is_multi);
    let code = items.filter(|_| comparison.is_current).map_or(SyncCode::Unknown, |items| sync_code(comparison, items));
    status.sync = Some(SyncStatus { status: code, compared_to: Some(compared_to), revision, revisions });
    if let Some(rendered) = &comparison.rendered {
        (status.source_type, status.source_types) =
            one_or_many(rendered.source_types.iter().map(ToString::to_string).collect(), is_multi);
    }

    let health = items.map_or(HealthCode::Unknown, |items| health_code(application, items));
    if stored.health.as_ref().and_then(|stored| stored.status) != Some(health) {
        status.health =
            Some(ApplicationHealth { status: Some(health), message: String::new(), last_transition_time: Some(now) });
    }
    status
}

/// Drops the oldest history until the Application leaves room for its next operation. Each entry repeats the sources,
/// with their inline values, and etcd takes 1.5 MiB by default.
pub fn fit_history(spec: &ApplicationSpec, status: &mut ApplicationStatus) {
    fn size(value: &impl serde::Serialize) -> usize {
        serde_json::to_vec(value).map_or(0, |bytes| bytes.len())
    }
    // The request of the next operation repeats the spec's sources once more.
    let mut excess = (2 * size(spec) + size(status)).saturating_sub(MAX_APPLICATION_BYTES);
    while excess > 0 && status.history.len() > 1 {
        excess = excess.saturating_sub(size(&status.history.remove(0)));
    }
}

/// The revisions of the last comparison, if it was of the same sources.
pub fn last_revisions(application: &Application) -> &[String] {
    let is_of_spec = |compared: &ComparedTo| compared.all_sources() == application.spec.all_sources();
    let sync = application.status.sync.as_ref().filter(|sync| sync.compared_to.as_ref().is_some_and(is_of_spec));
    sync.map_or(&[], SyncStatus::all_revisions)
}

/// Argo CD's JSON has a field for the one value of a single source, and another for the values of several.
pub fn one_or_many<T: Default>(mut values: Vec<T>, is_multi: bool) -> (T, Vec<T>) {
    if is_multi { (T::default(), values) } else { (values.pop().unwrap_or_default(), Vec::new()) }
}

fn sync_code(comparison: &Comparison, items: &[Item]) -> SyncCode {
    let is_ignored = |item: &&Item| item.extraneous().is_some_and(|live| live.directives.ignores_extraneous());
    let mut counted = items.iter().filter(|item| item.is_resource() && !is_ignored(item));
    if counted.clone().any(|item| item.refusal.is_none() && item.sync_code() == SyncCode::Unknown) {
        SyncCode::Unknown
    } else if counted.any(|item| item.sync_code() != SyncCode::Synced) || comparison.namespace_differs {
        SyncCode::OutOfSync
    } else {
        SyncCode::Synced
    }
}

/// The worst health of the live objects. Missing objects show in the sync status; they count here only if all are missing.
fn health_code(application: &Application, items: &[Item]) -> HealthCode {
    let resources = || items.iter().filter(|item| item.is_resource());
    if resources().next().is_some() && resources().all(|item| item.live.is_none()) {
        return HealthCode::Missing;
    }
    let counted = |item: &Item| {
        let live = item
            .live
            .as_ref()
            .filter(|live| !live.directives.ignores_health && live.uid != application.metadata.uid)?;
        let code = live.health.as_ref()?.status;
        let is_unsettled_child =
            item.key.is(names::GROUP, "Application") && matches!(code, HealthCode::Missing | HealthCode::Unknown);
        (!is_unsettled_child).then_some(code)
    };
    resources().filter_map(counted).min().unwrap_or(HealthCode::Healthy)
}

fn resources(application: &Application, items: &[Item], is_rendered: bool) -> Vec<ResourceStatus> {
    // Without a render, only the stored status knows which objects the sources protect.
    let stored = application.status.resources.iter();
    let flagged =
        stored.filter(|stored| !is_rendered && stored.requires_deletion_confirmation).map(ObjectKey::from).collect();
    items.iter().filter_map(|item| resource(application, item, is_rendered, &flagged)).collect()
}

fn resource(
    application: &Application,
    item: &Item,
    is_rendered: bool,
    flagged: &BTreeSet<ObjectKey>,
) -> Option<ResourceStatus> {
    let directives = item.directives()?;
    let is_hook = directives.hook().is_some();
    if directives.role == Role::Skipped || (is_hook && item.live.is_none()) {
        return None;
    }

    let health = match &item.live {
        Some(live) => live.health.clone(),
        None => item.refusal.is_none().then(|| Health::new(HealthCode::Missing, "")),
    };
    Some(ResourceStatus {
        group: item.key.group.clone(),
        version: item.version().to_owned(),
        kind: item.key.kind.clone(),
        namespace: item.key.namespace.clone(),
        name: item.key.name.clone(),
        status: (!is_hook).then(|| if is_rendered { item.sync_code() } else { SyncCode::Unknown }),
        health,
        hook: is_hook,
        requires_pruning: is_rendered && item.extraneous().is_some(),
        requires_deletion_confirmation: item.needs_confirmation(application.spec.sync_options())
            || flagged.contains(&item.key),
        sync_wave: directives.wave,
        differences: match item.live.as_ref().map(|live| &live.comparison) {
            Some(DiffResult::Differs(fields)) => fields.clone(),
            _ => Vec::new(),
        },
    })
}

/// The entry stays, because it is the only record of which kinds the Application has deployed.
fn unknown(stored: &ResourceStatus) -> ResourceStatus {
    ResourceStatus {
        status: stored.status.map(|_| SyncCode::Unknown),
        health: stored.health.clone().filter(|health| health.status == HealthCode::Missing),
        differences: Vec::new(),
        ..stored.clone()
    }
}

fn all_conditions(application: &Application, comparison: &Comparison) -> Vec<Condition> {
    let mut all = comparison.conditions.clone();
    let unsupported = options::warnings(application.spec.sync_options());
    all.extend(unsupported.map(|warning| conditions::new(ConditionType::UnsupportedSettingWarning, warning)));
    for item in comparison.items.iter().flatten() {
        let Some(live) = &item.live else { continue };
        if let DiffResult::Failed(cause) = &live.comparison {
            all.push(conditions::new(
                ConditionType::ComparisonError,
                format!("cannot compare {}: {cause}", item.describe()),
            ));
        }
        if let Some(cause) = &live.health_error {
            all.push(conditions::new(
                ConditionType::ComparisonError,
                format!("the health check of {} failed: {cause}", item.key),
            ));
        }
        if let (Ownership::Other(owner), true) = (&live.ownership, item.is_resource()) {
            let message = format!("{} also belongs to the Application {}", item.describe(), owner.replace('_', "/"));
            all.push(conditions::new(ConditionType::SharedResourceWarning, message));
        }
    }
    if let (Some(first), true) = (comparison.orphans.first(), comparison.warns_of_orphans) {
        let message = format!(
            "Application has {} orphaned resources, which no Application manages, such as {first}",
            comparison.orphans.len()
        );
        all.push(conditions::new(ConditionType::OrphanedResourceWarning, message));
    }
    all
}
