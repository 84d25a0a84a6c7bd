//! Why an Application is not Synced and Healthy, in plain words.

pub mod authors;
mod objects;
#[cfg(test)]
mod tests;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use windlass_api::names::annotation::SKIP_RECONCILE;
use windlass_api::{Application, Condition, HealthCode, OperationPhase, ResourceNode, SyncCode, SyncWindow};

use crate::conditions::{self, ConditionType};
use crate::object::ObjectKey;
use crate::record::Record;
use crate::settings::Polling;
use crate::{autosync, namespace};

/// A poll renews `reconciledAt` only once that is 100 s old, and may itself be slow.
const POLL_GRACE: SignedDuration = SignedDuration::from_mins(4);

/// The windows that apply to one Application, as the API reports them.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Windows {
    pub assigned_windows: Option<Vec<SyncWindow>>,
    /// Those that are open now.
    pub active_windows: Option<Vec<SyncWindow>>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    /// Synced and Healthy, with nothing under way and no error.
    pub settled: bool,
    pub summary: String,
    /// What blocks everything comes first, then single objects, then warnings.
    pub reasons: Vec<Reason>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Reason {
    pub topic: Topic,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<ObjectKey>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    /// What the user can do about it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub advice: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Topic {
    Controller,
    Error,
    Policy,
    Approval,
    Deletion,
    Pause,
    Rollback,
    Dependency,
    Window,
    Operation,
    Health,
    Difference,
    Automation,
    /// Worth knowing, and not what keeps the Application from settling.
    Warning,
}

/// What the Leases say of the controller that should be reconciling an Application.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Controller {
    Running,
    /// It runs, and has not ruled out that Argo CD's does too.
    Conflicting,
    Absent,
    /// There are no Leases, or they may not be read.
    Unknown,
}

impl Controller {
    /// The reason to doubt the status, if there is one. Without Leases, a status that no poll has renewed tells.
    pub fn reason(self, application: &Application, polling: Polling, now: Timestamp) -> Option<Reason> {
        let reconciled_at = application.status.reconciled_at?;
        let longest = polling.interval.saturating_add(polling.jitter).saturating_add(POLL_GRACE);
        let is_overdue = polling.interval.is_positive() && now.duration_since(reconciled_at.timestamp()) > longest;
        let advice = match self {
            Self::Conflicting => "Stop Argo CD's application controller, and Windlass begins by itself",
            Self::Running => return None,
            Self::Unknown if !is_overdue => return None,
            Self::Absent | Self::Unknown => "Check that a Windlass controller runs, and read its log",
        };
        let message =
            format!("No controller is reconciling it, so its status, from {reconciled_at}, may be out of date");
        Some(Reason::new(Topic::Controller, message).advising(advice))
    }
}

impl Explanation {
    /// Puts first a reason to doubt the whole status.
    pub fn doubted(mut self, application: &Application, reason: Option<Reason>) -> Self {
        if let Some(reason) = reason.filter(|reason| !self.reasons.contains(reason)) {
            let (status, name) = (&application.status, name_of(application));
            self.summary = format!("{name} was last seen {} and {}", status.sync_code(), status.health_code());
            self.settled = false;
            self.reasons.insert(0, reason);
        }
        self
    }
}

impl Reason {
    fn new(topic: Topic, message: impl Into<String>) -> Self {
        Self { topic, message: message.into(), object: None, details: Vec::new(), advice: String::new() }
    }

    fn advising(self, advice: impl Into<String>) -> Self {
        Self { advice: advice.into(), ..self }
    }
}

/// Without the tree's `nodes` or the `windows`, the answer is less deep but still true.
pub fn explain(application: &Application, nodes: &[ResourceNode], windows: &Windows) -> Explanation {
    let (name, status) = (name_of(application), &application.status);
    let (sync, health) = (status.sync_code(), status.health_code());
    let tree = objects::Tree::new(nodes);
    let mut reasons: Vec<Reason> = status.conditions.iter().map(|found| of_condition(found, application)).collect();
    reasons.extend(of_controller(application));
    if application.metadata.deletion_timestamp.is_some() {
        if !reasons.iter().any(|reason| matches!(reason.topic, Topic::Deletion | Topic::Approval)) {
            let finalizers = application.metadata.finalizers.join(", ");
            reasons.push(Reason::new(Topic::Deletion, format!("It is being deleted, and waits for {finalizers}")));
        }
    } else {
        if sync == SyncCode::OutOfSync || is_operating(application) {
            reasons.extend(of_windows(windows));
        }
        reasons.extend(of_operation(application, &tree));
        reasons.extend(objects::unhealthy(application, &tree));
        if sync == SyncCode::OutOfSync {
            let is_held = reasons.iter().any(|reason| reason.topic <= Topic::Operation);
            reasons.extend(objects::differing(application));
            reasons.extend(of_automation(application, &name).filter(|_| !is_held));
        }
    }
    reasons.sort_by_key(|reason| reason.topic);
    Explanation {
        settled: (sync, health) == (SyncCode::Synced, HealthCode::Healthy)
            && reasons.iter().all(|reason| reason.topic == Topic::Warning),
        summary: format!("{name} is {sync} and {health}"),
        reasons,
    }
}

/// The name that commands take: with its namespace, outside the control plane's.
pub fn name_of(application: &Application) -> String {
    let (metadata, control) = (&application.metadata, &application.status.controller_namespace);
    if control.is_empty() || *control == metadata.namespace {
        metadata.name.clone()
    } else {
        format!("{}/{}", metadata.namespace, metadata.name)
    }
}

/// Whether a sync is requested or under way.
pub fn is_operating(application: &Application) -> bool {
    application.operation.is_some()
        || application.status.operation_state.as_ref().is_some_and(|state| !state.phase.is_finished())
}

fn of_condition(condition: &Condition, application: &Application) -> Reason {
    let name = name_of(application);
    let reason = |topic, lead: &str| Reason::new(topic, format!("{lead}: {}", condition.message));
    match ConditionType::of(condition) {
        Some(ConditionType::ComparisonError) => reason(Topic::Error, "Its sources cannot be compared with the cluster"),
        Some(ConditionType::InvalidSpecError) => reason(Topic::Error, "Its spec cannot be used"),
        Some(ConditionType::SyncError) => reason(Topic::Error, "Automated sync has stopped"),
        Some(ConditionType::PolicyError) => reason(Topic::Policy, "A policy forbids the sync")
            .advising("Change what the sources declare, or ask whoever keeps that ChangePolicy"),
        Some(ConditionType::ApprovalPendingWarning) => match Record::of(application).hold {
            Some(request) => Reason {
                details: request.changes,
                ..Reason::new(Topic::Approval, format!("These changes wait for approval, as plan {}", request.digest))
            },
            None => reason(Topic::Approval, "Changes wait for approval"),
        }
        .advising(format!("Review and approve them: windlass app approve {name}")),
        Some(ConditionType::DependencyWarning | ConditionType::DependencyError) => {
            reason(Topic::Dependency, "A dependency holds automated sync")
        }
        // Nothing waits for a pause while the Application is Synced.
        Some(ConditionType::PausedWarning) => {
            let topic = if application.status.sync_code() == SyncCode::Synced { Topic::Warning } else { Topic::Pause };
            reason(topic, "It is paused").advising(format!("End the pause with: windlass app resume {name}"))
        }
        Some(ConditionType::RolledBackWarning) => {
            let resume = Record::of(application)
                .releases
                .rollback
                .map(|_| format!(", or deploy it again with: windlass app resume {name}"));
            reason(Topic::Rollback, "A release has gone wrong")
                .advising(format!("Commit a fix{}", resume.unwrap_or_default()))
        }
        Some(ConditionType::DeletionError) => reason(Topic::Deletion, "Its deletion is blocked"),
        Some(ConditionType::DeletionPendingWarning) => reason(Topic::Deletion, "It is being deleted"),
        _ => reason(if conditions::is_error(condition) { Topic::Error } else { Topic::Warning }, &condition.kind),
    }
}

fn of_controller(application: &Application) -> Option<Reason> {
    let skip = application.metadata.annotation(SKIP_RECONCILE);
    if skip.is_some_and(|flag| flag.eq_ignore_ascii_case("true") || flag == "1") {
        let reason = Reason::new(Topic::Controller, "The controller is told to skip it, so its status may be old");
        return Some(reason.advising(format!("Remove the annotation {SKIP_RECONCILE}")));
    }
    (application.status.sync.is_none() && application.status.conditions.is_empty()).then(|| {
        Reason::new(Topic::Controller, "No controller has looked at it yet")
            .advising("If this lasts, check that Windlass runs, and that it serves this Application's namespace")
    })
}

fn of_windows(windows: &Windows) -> Option<Reason> {
    let of_kind = |list: &Option<Vec<SyncWindow>>, kind: &str| -> Vec<SyncWindow> {
        list.iter().flatten().filter(|window| window.kind == kind).cloned().collect()
    };
    let (denials, allowances) = (of_kind(&windows.active_windows, "deny"), of_kind(&windows.assigned_windows, "allow"));
    let (message, blocking) = if !denials.is_empty() {
        ("A deny window of its project is open", denials)
    } else if !allowances.is_empty() && of_kind(&windows.active_windows, "allow").is_empty() {
        ("Its project allows syncs only in windows, and none is open", allowances)
    } else {
        return None;
    };
    let describe = |window: &SyncWindow| {
        let zone = if window.time_zone.is_empty() { String::new() } else { format!(" in {}", window.time_zone) };
        format!("its schedule is {:?}{zone}, and it lasts {}", window.schedule, window.duration)
    };
    let advice = if blocking.iter().all(|window| window.manual_sync) {
        "Automated sync waits for the window; a manual sync is allowed"
    } else {
        "Wait for the window, or change the project's syncWindows"
    };
    Some(Reason {
        details: blocking.iter().map(describe).collect(),
        ..Reason::new(Topic::Window, message).advising(advice)
    })
}

fn of_operation(application: &Application, tree: &objects::Tree<'_>) -> Option<Reason> {
    let status = &application.status;
    let running = status.operation_state.as_ref().filter(|state| !state.phase.is_finished());
    if application.operation.is_some() && running.is_none() {
        return Some(Reason::new(Topic::Operation, "A sync is requested, and the controller has not begun it yet"));
    }
    let state = status.operation_state.as_ref()?;
    let is_dry_run = state.operation.sync.as_ref().is_some_and(|sync| sync.dry_run);
    let (topic, lead) = match state.phase {
        OperationPhase::Running => (Topic::Operation, "A sync is running"),
        OperationPhase::Terminating => (Topic::Operation, "A sync is being stopped"),
        OperationPhase::Succeeded => return None,
        _ if is_dry_run => return None,
        // A hook that failed after everything was applied leaves the Application Synced.
        _ if status.sync_code() == SyncCode::Synced => (Topic::Warning, "The last sync failed"),
        _ => (Topic::Operation, "The last sync failed"),
    };
    // These conditions repeat the operation's message.
    let repeats: &[ConditionType] = if state.phase.is_finished() {
        &[ConditionType::SyncError, ConditionType::PolicyError]
    } else {
        &[ConditionType::ApprovalPendingWarning]
    };
    let is_told = status.conditions.iter().any(|found| repeats.iter().any(|kind| found.kind == *kind));
    let details = objects::hooks(state, tree);
    let message =
        if is_told || state.message.is_empty() { lead.to_owned() } else { format!("{lead}: {}", state.message) };
    (!is_told || !details.is_empty()).then(|| Reason { details, ..Reason::new(topic, message) })
}

/// Why nothing closes the gap, where nothing else holds the Application.
fn of_automation(application: &Application, name: &str) -> Option<Reason> {
    let status = &application.status;
    let has_extras = status.resources.iter().any(|resource| resource.requires_pruning && !resource.hook);
    let has_drift = status
        .resources
        .iter()
        .any(|resource| resource.status == Some(SyncCode::OutOfSync) && !resource.requires_pruning);
    let result = status.operation_state.as_ref().and_then(|state| state.sync_result.as_ref());
    let was_synced = autosync::ignores_unrelated_commits(application)
        || result.map(|result| result.all_revisions()) == status.sync.as_ref().map(|sync| sync.all_revisions());
    let heals = status.operation_state.iter().filter_map(|state| state.operation.sync.as_ref());
    let heals = heals.map(|sync| sync.auto_heal_attempts_count).next().unwrap_or(0);
    let sync = format!("windlass app sync {name}{}", if has_extras { " --prune" } else { "" });
    let (message, advice) = match application.spec.automated() {
        None => ("Automated sync is off".to_owned(), format!("See windlass app diff {name}, then run {sync}")),
        Some(policy) if has_drift && was_synced && policy.self_heal != Some(true) => (
            "This revision was synced already, and selfHeal is off, so changes in the cluster stay".to_owned(),
            format!("Undo them with {sync}, or declare them in the sources"),
        ),
        Some(_) if has_drift && was_synced && heals > 1 => (
            format!("It was healed {heals} times in a row and something keeps changing it back, so self-heal pauses"),
            "Stop the other writer, or list the field in spec.ignoreDifferences".to_owned(),
        ),
        Some(policy) if has_extras && policy.prune != Some(true) => {
            ("Automated sync does not prune".to_owned(), format!("Delete what is no longer declared: {sync}"))
        }
        Some(_) if has_drift || namespace::has_new_metadata(application) => {
            ("Automated sync is due".to_owned(), format!("Follow it with windlass app wait {name}"))
        }
        Some(_) => return None,
    };
    Some(Reason::new(Topic::Automation, message).advising(advice))
}
