//! Gathers what the installation is configured with.

use serde_json::Value;
use windlass_api::StringMap;
use windlass_api::names::{NOTIFICATIONS_CONFIG_MAP, NOTIFICATIONS_SECRET};
use windlass_cluster::{ApiError, Resource};
use windlass_core::migration::{self, Gap, Inventory, Topic};
use windlass_core::secret::SettingsSecret;
use windlass_core::settings::parameters::{self, CONFIG_MAP};
use windlass_inspect::Context;

use super::report::Report;

#[derive(Debug, thiserror::Error)]
pub enum InstallationError {
    #[error("cannot read the installation: {0}")]
    Request(#[from] ApiError),
    #[error("the namespace {0} has neither argocd-cm nor an Application; name Argo CD's with --namespace")]
    Absent(String),
}

/// Returns the Deployments and StatefulSets of the namespace.
pub async fn check(context: &Context, report: &mut Report) -> Result<Vec<Value>, InstallationError> {
    let (api, namespace) = (&context.store.api, context.store.namespaces.control_plane.as_str());
    let config_map = async |name| -> Result<Option<StringMap>, ApiError> {
        let found = api.get(&Resource::core("configmaps", namespace), name).await?;
        Ok(found.map(|mut found| serde_json::from_value(found["data"].take()).unwrap_or_default()))
    };
    let (settings, mut applications) = (context.store.settings.borrow().clone(), context.store.applications.all());
    if applications.is_empty() && config_map("argocd-cm").await?.is_none() {
        return Err(InstallationError::Absent(namespace.into()));
    }
    applications.sort_by_key(|one| (one.metadata.namespace.clone(), one.metadata.name.clone()));
    let secrets = api.list(&Resource::core("secrets", namespace), "").await?;
    let secrets: Vec<_> = secrets.iter().map(SettingsSecret::from_object).collect();
    let workloads = workloads(context, report).await?;
    let notifications = config_map(NOTIFICATIONS_CONFIG_MAP).await?.unwrap_or_default();
    report.gaps.extend(migration::gaps(&Inventory {
        namespace,
        settings: &settings,
        applications: &applications,
        secrets: &secrets,
        notifications: &notifications,
        workloads: &workloads,
    }));
    let tokens = secrets.iter().find(|secret| secret.metadata.name == NOTIFICATIONS_SECRET);
    let tokens = tokens.map(|secret| secret.data.clone()).unwrap_or_default();
    let warnings = windlass_notify::Config::read(&notifications, tokens, "").warnings();
    report.gaps.extend(warnings.into_iter().map(|warning| Gap::new(Topic::Notifications, warning)));
    let rbac = config_map("argocd-rbac-cm").await?.unwrap_or_default();
    let problems = windlass_server::setting_problems(&settings.argocd_cm, &rbac, &secrets);
    report.gaps.extend(problems.into_iter().map(|problem| Gap::new(Topic::Access, problem)));
    for (name, script) in settings.checks.configured_scripts() {
        let problem = context.sandbox.compile(script).await.err();
        report.gaps.extend(
            problem.map(|error| Gap::new(Topic::Settings, format!("argocd-cm: {name} cannot be read: {error}"))),
        );
    }
    match api.list(&Resource::new("networking.k8s.io", "v1", "ingresses", namespace), "").await {
        Err(error) if error.code() == Some(403) => {
            report.notes.push("you may not list ingresses, so they were not checked".into())
        }
        listed => report.gaps.extend(migration::webhook_gap(&listed?)),
    }
    report.gaps.sort_by_key(|gap| gap.topic);

    let honoured = parameters::honoured(&settings.parameters);
    for (keys, what) in [(honoured, "are honoured"), (parameters::inapplicable(&settings.parameters), "do not apply")] {
        report
            .notes
            .extend((!keys.is_empty()).then(|| format!("these keys of {CONFIG_MAP} {what}: {}", keys.join(", "))));
    }
    Ok(workloads)
}

async fn workloads(context: &Context, report: &mut Report) -> Result<Vec<Value>, ApiError> {
    let mut workloads = Vec::new();
    for (plural, kind) in [("deployments", "Deployment"), ("statefulsets", "StatefulSet")] {
        match context
            .store
            .api
            .list(&Resource::new("apps", "v1", plural, &context.store.namespaces.control_plane), "")
            .await
        {
            Err(error) if error.code() == Some(403) => {
                report
                    .notes
                    .push(format!("you may not list {plural}, so Argo CD's flags and plugins were not checked"));
            }
            listed => workloads.extend(listed?.into_iter().map(|mut workload| {
                workload["kind"] = kind.into();
                workload
            })),
        }
    }
    Ok(workloads)
}
