//! What happens to an Application. Kubernetes Events, the log and the metrics are all made from these.

use std::fmt;

use jiff::SignedDuration;
use windlass_api::{Application, Condition, FieldDifference, HealthCode, Initiator, OperationPhase, SyncCode};
use windlass_core::conditions::{self, ConditionType};
use windlass_core::item::{DiffResult, Item};
use windlass_core::object::ObjectKey;
use windlass_core::record::Record;
use windlass_core::release::{Phase, SetbackStage};
use windlass_core::sync::lifecycle::is_request_of;
use windlass_policy::{PolicyAction, Verdict};

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    SyncStatusChanged {
        from: SyncCode,
        to: SyncCode,
    },
    HealthChanged {
        from: HealthCode,
        to: HealthCode,
    },
    /// A condition that is an error has appeared.
    Error(Condition),
    /// A pause, a rollback or a wait for a dependency has begun, or says something new.
    Held {
        hold: Hold,
        /// How far a rollback has come.
        stage: Option<SetbackStage>,
        message: String,
    },
    Released(Hold),
    OperationStarted {
        initiator: Initiator,
        revisions: Vec<String>,
    },
    OperationCompleted {
        phase: OperationPhase,
        revisions: Vec<String>,
        message: String,
        is_dry_run: bool,
        took: SignedDuration,
    },
    OperationSuperseded {
        message: String,
    },
    HookCleanupFailed {
        key: ObjectKey,
        cause: String,
    },
    /// A PostDelete hook whose namespace is gone.
    HookSkipped(ObjectKey),
    SelfHealed(Vec<Drift>),
    SelfHealFailed {
        key: ObjectKey,
        cause: String,
    },
    ResourcesOrphaned {
        cause: String,
    },
    Verdict(Verdict),
    /// Something other than Windlass reconciles the Application.
    ConflictingController,
}

/// What keeps automated sync from the newest render.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hold {
    Pause,
    Rollback,
    Dependency,
}

impl Hold {
    pub const ALL: [Self; 3] = [Self::Pause, Self::Rollback, Self::Dependency];

    /// What the status says of it, if it is in force.
    pub fn message(self, application: &Application) -> Option<&str> {
        let kind = match self {
            Self::Pause => ConditionType::PausedWarning,
            Self::Rollback => ConditionType::RolledBackWarning,
            Self::Dependency => ConditionType::DependencyWarning,
        };
        application.status.conditions.iter().find(|shown| shown.kind == kind).map(|shown| shown.message.as_str())
    }

    /// For a rollback that the status tells of, how far it has come.
    pub fn stage(self, application: &Application) -> Option<SetbackStage> {
        self.message(application).filter(|_| self == Self::Rollback)?;
        Record::of(application).releases.setback().map(|setback| setback.stage)
    }

    fn change(self, old: &Application, new: &Application) -> Option<Event> {
        match (self.message(old), self.message(new)) {
            (Some(_), None) => Some(Event::Released(self)),
            // A soak's message changes every minute.
            (Some(_), Some(_)) if self == Self::Dependency => None,
            (before, after) => after.filter(|_| before != after).map(|message| Event::Held {
                hold: self,
                stage: self.stage(new),
                message: message.to_owned(),
            }),
        }
    }
}

/// An object that differed from the declaration which it was last synced to.
#[derive(Clone, Debug, PartialEq)]
pub struct Drift {
    pub key: ObjectKey,
    /// None where the object was missing.
    pub fields: Option<Vec<FieldDifference>>,
}

impl Drift {
    pub fn of(item: &Item) -> Self {
        let fields = item.live.as_ref().map(|live| match &live.comparison {
            DiffResult::Differs(fields) => fields.clone(),
            DiffResult::Equal | DiffResult::Failed(_) => Vec::new(),
        });
        Self { key: item.key.clone(), fields }
    }
}

/// `apps/Deployment shop/web (spec.replicas changed by kubectl)`
impl fmt::Display for Drift {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let field = |FieldDifference { path, manager }: &FieldDifference| match manager.as_str() {
            "" => format!("{path} changed"),
            manager => format!("{path} changed by {manager}"),
        };
        match &self.fields {
            None => write!(out, "{} (deleted)", self.key),
            Some(fields) if fields.is_empty() => self.key.fmt(out),
            Some(fields) => write!(out, "{} ({})", self.key, fields.iter().map(field).collect::<Vec<_>>().join(", ")),
        }
    }
}

impl Event {
    /// What changed between two stored versions of an Application.
    pub fn between(old: &Application, new: &Application) -> Vec<Self> {
        let (before, after, mut events) = (&old.status, &new.status, Vec::new());
        if before.sync.is_some() && before.sync_code() != after.sync_code() {
            events.push(Self::SyncStatusChanged { from: before.sync_code(), to: after.sync_code() });
        }
        if before.health.is_some() && before.health_code() != after.health_code() {
            events.push(Self::HealthChanged { from: before.health_code(), to: after.health_code() });
        }
        // A denial has the event of its verdict.
        let is_new_error = |condition: &&Condition| {
            conditions::is_error(condition)
                && condition.kind != ConditionType::PolicyError
                && !before.conditions.contains(condition)
        };
        events.extend(after.conditions.iter().filter(is_new_error).cloned().map(Self::Error));

        events.extend(Hold::ALL.into_iter().filter_map(|hold| hold.change(old, new)));

        let earlier = before.operation_state.as_ref();
        let Some(state) = after.operation_state.as_ref().filter(|state| Some(*state) != earlier) else { return events };
        let revisions = state.sync_result.as_ref().map(|result| result.all_revisions().to_vec()).unwrap_or_default();
        if earlier.is_none_or(|earlier| earlier.phase.is_finished() || !is_request_of(earlier, &state.operation)) {
            let initiator = state.operation.initiated_by.clone();
            events.push(Self::OperationStarted { initiator, revisions: revisions.clone() });
        }
        if state.phase.is_finished() {
            let ended_at = state.finished_at.unwrap_or(state.started_at);
            events.push(Self::OperationCompleted {
                phase: state.phase,
                revisions,
                message: state.message.clone(),
                is_dry_run: state.operation.sync.as_ref().is_some_and(|sync| sync.dry_run),
                took: ended_at.timestamp().duration_since(state.started_at.timestamp()),
            });
        }
        events
    }

    /// The `reason` of its Kubernetes Event.
    pub fn reason(&self) -> &str {
        match self {
            Self::SyncStatusChanged { .. } | Self::HealthChanged { .. } => "ResourceUpdated",
            Self::Error(condition) => &condition.kind,
            Self::Held { hold: Hold::Pause, .. } => "Paused",
            Self::Held { hold: Hold::Rollback, stage, .. } => match stage {
                Some(SetbackStage::Rollback(Phase::Due)) => "RollbackDue",
                Some(SetbackStage::Rollback(Phase::Running)) => "RollbackStarted",
                Some(SetbackStage::Rollback(Phase::Succeeded)) => "RolledBack",
                Some(SetbackStage::Rollback(Phase::Failed)) => "RollbackFailed",
                Some(SetbackStage::Impossible) | None => "RollbackImpossible",
            },
            Self::Held { hold: Hold::Dependency, .. } => "DependencyAwaited",
            Self::Released(Hold::Pause) => "Resumed",
            Self::Released(Hold::Rollback) => "RollbackEnded",
            Self::Released(Hold::Dependency) => "DependencyWaitEnded",
            Self::OperationStarted { .. } => "OperationStarted",
            Self::OperationCompleted { .. } => "OperationCompleted",
            Self::OperationSuperseded { .. } => "OperationSuperseded",
            Self::HookCleanupFailed { .. } => "HookCleanupFailed",
            Self::HookSkipped(_) => "HookSkipped",
            Self::SelfHealed(_) => "SelfHealed",
            Self::SelfHealFailed { .. } => "SelfHealFailed",
            Self::ResourcesOrphaned { .. } => "ResourcesOrphaned",
            Self::Verdict(verdict) => match verdict.action {
                PolicyAction::Deny => "PolicyDenied",
                PolicyAction::Confirm => "PolicyHeld",
                PolicyAction::Warn => "PolicyWarned",
            },
            Self::ConflictingController => "AnotherController",
        }
    }

    pub fn is_warning(&self) -> bool {
        match self {
            Self::OperationCompleted { phase, .. } => phase.is_failure(),
            Self::Held { hold, .. } => *hold == Hold::Rollback,
            Self::Released(_)
            | Self::SyncStatusChanged { .. }
            | Self::HealthChanged { .. }
            | Self::OperationStarted { .. }
            | Self::OperationSuperseded { .. }
            | Self::SelfHealed(_) => false,
            Self::Error(_)
            | Self::HookCleanupFailed { .. }
            | Self::HookSkipped(_)
            | Self::SelfHealFailed { .. }
            | Self::ResourcesOrphaned { .. }
            | Self::Verdict(_)
            | Self::ConflictingController => true,
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SyncStatusChanged { from, to } => write!(out, "Updated sync status: {from} -> {to}"),
            Self::HealthChanged { from, to } => write!(out, "Updated health status: {from} -> {to}"),
            Self::Error(condition) => out.write_str(&condition.message),
            Self::Held { message, .. } => out.write_str(message),
            Self::Released(Hold::Pause) => out.write_str("The pause has ended"),
            Self::Released(Hold::Rollback) => out.write_str("The rollback no longer holds"),
            Self::Released(Hold::Dependency) => out.write_str("Automated sync no longer waits for a dependency"),
            Self::OperationStarted { initiator, revisions } => {
                let revisions = revisions.join(", ");
                match initiator.username.as_str() {
                    _ if initiator.automated => write!(out, "Initiated automated sync to '{revisions}'"),
                    "" => write!(out, "Initiated sync to '{revisions}'"),
                    user => write!(out, "{user} initiated sync to '{revisions}'"),
                }
            }
            Self::OperationCompleted { phase, revisions, message, .. } if phase.is_failure() => {
                write!(out, "Sync operation to {} failed: {message}", revisions.join(", "))
            }
            Self::OperationCompleted { revisions, .. } => {
                write!(out, "Sync operation to {} succeeded", revisions.join(", "))
            }
            Self::OperationSuperseded { message } => write!(out, "The sync was {message}"),
            Self::HookCleanupFailed { key, cause } => write!(out, "cannot clean up the hook {key}: {cause}"),
            Self::HookSkipped(key) => write!(out, "the PostDelete hook {key} did not run, because its namespace is gone"),
            Self::SelfHealed(drift) => write!(out, "Put back {}", drift.iter().map(Drift::to_string).collect::<Vec<_>>().join("; ")),
            Self::SelfHealFailed { key, cause } => write!(out, "{key}: {cause}"),
            Self::ResourcesOrphaned { cause } => {
                write!(out, "the Application is deleted without its objects, because {cause}")
            }
            Self::Verdict(verdict) => verdict.fmt(out),
            Self::ConflictingController => out.write_str(
                "Another controller reconciles this Application, so Windlass reconciles nothing. Stop Argo CD's application controller.",
            ),
        }
    }
}
