//! Checks an Application against the settings and its project, before its sources or its cluster are looked at.

use std::sync::Arc;

use windlass_api::{AppProject, Application, Condition};
use windlass_core::cluster::{self, ClusterSpec, UnknownDestination};
use windlass_core::conditions::{self, ConditionType};
use windlass_core::project::{Bounds, Refusal};
use windlass_core::settings::{SettingError, Settings};
use windlass_core::spec::{self, InvalidSpec};

/// Why an Application cannot be compared with its cluster.
#[derive(Debug)]
pub enum ReconcileError {
    Settings(Vec<SettingError>),
    Spec(InvalidSpec),
    Destination(UnknownDestination),
    Refused(Vec<Refusal>),
    Cluster {
        cause: Box<dyn std::error::Error + Send + Sync>,
        /// Whether a watch tells when it is over. Otherwise only another try does.
        is_watched: bool,
    },
}

#[derive(Clone)]
pub struct Admitted {
    /// With what it inherits.
    pub project: Arc<AppProject>,
    pub cluster: Arc<ClusterSpec>,
    /// Whether the sources may be read. They need not be for an Application that is being deleted.
    pub may_render: bool,
}

impl ReconcileError {
    pub fn conditions(&self) -> Vec<Condition> {
        use ConditionType::{ComparisonError, InvalidSpecError};
        match self {
            Self::Settings(errors) => errors.iter().map(|error| conditions::new(ComparisonError, error)).collect(),
            Self::Spec(invalid) => vec![conditions::new(InvalidSpecError, invalid)],
            Self::Destination(unknown) => vec![conditions::new(InvalidSpecError, unknown)],
            Self::Refused(refusals) => {
                refusals.iter().map(|refusal| conditions::new(InvalidSpecError, refusal)).collect()
            }
            Self::Cluster { cause, .. } => vec![conditions::new(ComparisonError, cause)],
        }
    }

    pub fn message(&self) -> String {
        self.conditions().into_iter().map(|condition| condition.message).collect::<Vec<_>>().join("; ")
    }
}

impl Admitted {
    pub fn bounds(&self) -> Bounds<'_> {
        Bounds { project: &self.project, cluster: &self.cluster }
    }
}

/// `project` is the Application's, with what it inherits, and absent where it does not exist.
pub fn admit(
    application: &Application,
    project: Option<AppProject>,
    settings: &Settings,
    control_namespace: &str,
) -> Result<Admitted, ReconcileError> {
    if !settings.errors.is_empty() {
        return Err(ReconcileError::Settings(settings.errors.clone()));
    }
    let unknown = || ReconcileError::Spec(InvalidSpec::UnknownProject(application.spec.project_name().to_owned()));
    let project = project.ok_or_else(unknown)?;
    let cluster = cluster::resolve(&settings.clusters, &application.spec.destination, &application.metadata.namespace)
        .map_err(ReconcileError::Destination)?;
    let refusals = Bounds { project: &project, cluster }.check_application(application, control_namespace);
    let is_about_sources = refusals.iter().all(|refusal| matches!(refusal, Refusal::Repository { .. }));
    let error = if refusals.is_empty() {
        spec::check(&application.spec).err().map(ReconcileError::Spec)
    } else {
        Some(ReconcileError::Refused(refusals))
    };
    match error {
        Some(error) if !is_about_sources || application.metadata.deletion_timestamp.is_none() => Err(error),
        error => Ok(Admitted { project: Arc::new(project), cluster: cluster.clone(), may_render: error.is_none() }),
    }
}
