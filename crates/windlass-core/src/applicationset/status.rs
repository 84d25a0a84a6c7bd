//! The status of an ApplicationSet.

use windlass_api::{
    Application, ApplicationHealth, ApplicationSetCondition, ApplicationSetStatus, Health, HealthCode, ResourceStatus,
    RolloutEntry, Time, names,
};

/// How many Applications `status.resources` lists, so that the status stays within an object's size.
const MAX_RESOURCES: usize = 5000;
const MAX_MESSAGE_CHARACTERS: usize = 4000;

/// The stage of a pass at which something went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Generate,
    Render,
    Validate,
    Create,
    Update,
    Delete,
    Sync,
    /// No error: the operator has asked that the writes be left out.
    DryRun,
}

impl Stage {
    fn reason(self) -> &'static str {
        match self {
            Self::Generate => "ApplicationGenerationFromParamsError",
            Self::Render => "RenderTemplateParamsError",
            Self::Validate => "ApplicationValidationError",
            Self::Create => "CreateApplicationError",
            Self::Update => "UpdateApplicationError",
            Self::Delete => "DeleteApplicationError",
            Self::Sync => "SyncApplicationError",
            Self::DryRun => "DryRun",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub stage: Stage,
    pub message: String,
}

impl Fault {
    pub fn new(stage: Stage, message: impl ToString) -> Self {
        Self { stage, message: message.to_string().chars().take(MAX_MESSAGE_CHARACTERS).collect() }
    }
}

/// What a pass found out about the rollout.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Rollout {
    /// The pass did not get that far, so what the status says of it stands.
    #[default]
    Unknown,
    NotRolling,
    Rolling {
        entries: Vec<RolloutEntry>,
        /// The first step that is not done.
        step: Option<usize>,
    },
}

/// The status after a pass. It equals `previous` if nothing has changed.
pub fn after_pass<'a>(
    previous: &ApplicationSetStatus,
    faults: &[Fault],
    rollout: Rollout,
    owned: impl ExactSizeIterator<Item = &'a Application>,
    now: Time,
) -> ApplicationSetStatus {
    let condition = |kind: &str, holds: bool, reason: &str, message: &str| {
        let status = if holds { "True" } else { "False" };
        let same = previous.conditions.iter().find(|old| old.kind == kind && old.status == status);
        ApplicationSetCondition {
            kind: kind.into(),
            status: status.into(),
            reason: reason.into(),
            message: message.into(),
            last_transition_time: same.and_then(|old| old.last_transition_time).or(Some(now)),
        }
    };
    let generated = "Successfully generated parameters for all Applications";
    let generated = condition("ParametersGenerated", true, "ParametersGenerated", generated);
    let mut conditions = match faults {
        [] => {
            let (reason, message) = ("ApplicationSetUpToDate", "All applications have been generated successfully");
            let error = condition("ErrorOccurred", false, reason, message);
            vec![error, generated, condition("ResourcesUpToDate", true, reason, message)]
        }
        [Fault { stage: stage @ Stage::DryRun, message }] => {
            let unmet = |kind| condition(kind, false, stage.reason(), message);
            vec![unmet("ErrorOccurred"), generated, unmet("ResourcesUpToDate")]
        }
        [first, more @ ..] => {
            let more = if more.is_empty() { String::new() } else { format!(" (and {} more)", more.len()) };
            let message = format!("{first}{more}");
            let failed = |kind| condition(kind, false, "ErrorOccurred", &message);
            let early = matches!(first.stage, Stage::Generate | Stage::Render);
            let error = condition("ErrorOccurred", true, first.stage.reason(), &message);
            vec![error, if early { failed("ParametersGenerated") } else { generated }, failed("ResourcesUpToDate")]
        }
    };
    const ROLLOUT: &str = "RolloutProgressing";
    let application_status = match rollout {
        Rollout::NotRolling => Vec::new(),
        Rollout::Unknown => {
            conditions.extend(previous.conditions.iter().find(|old| old.kind == ROLLOUT).cloned());
            previous.application_status.clone()
        }
        Rollout::Rolling { entries, step: Some(step) } => {
            let message = format!("ApplicationSet is performing rollout of step {step}");
            conditions.push(condition(ROLLOUT, true, "ApplicationSetModified", &message));
            entries
        }
        Rollout::Rolling { entries, step: None } => {
            let message = "ApplicationSet Rollout has completed";
            conditions.push(condition(ROLLOUT, false, "ApplicationSetRolloutComplete", message));
            entries
        }
    };
    ApplicationSetStatus {
        health: health(&conditions),
        conditions,
        application_status,
        resources_count: i64::try_from(owned.len()).unwrap_or(i64::MAX),
        resources: owned.take(MAX_RESOURCES).map(resource).collect(),
    }
}

fn health(conditions: &[ApplicationSetCondition]) -> Option<ApplicationHealth> {
    let meanings = [
        ("ErrorOccurred", HealthCode::Degraded),
        ("RolloutProgressing", HealthCode::Progressing),
        ("ResourcesUpToDate", HealthCode::Healthy),
    ];
    meanings.into_iter().find_map(|(kind, code)| {
        let condition = conditions.iter().find(|condition| condition.kind == kind && condition.status == "True")?;
        Some(ApplicationHealth { status: Some(code), message: condition.message.clone(), last_transition_time: None })
    })
}

fn resource(application: &Application) -> ResourceStatus {
    let Application { metadata, status, .. } = application;
    ResourceStatus {
        group: names::GROUP.into(),
        version: names::VERSION.into(),
        kind: "Application".into(),
        namespace: metadata.namespace.clone(),
        name: metadata.name.clone(),
        status: status.sync.as_ref().map(|sync| sync.status),
        health: status.health.as_ref().and_then(|health| health.status).map(|code| Health::new(code, "")),
        ..ResourceStatus::default()
    }
}
