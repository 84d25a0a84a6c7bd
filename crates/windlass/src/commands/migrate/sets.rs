//! What each ApplicationSet would do to its Applications.

use std::sync::Arc;
use std::time::Instant;

use futures::StreamExt;
use serde_json::Value;
use windlass_api::{ApplicationSet, names};
use windlass_appset::{Options, SetPlanner};
use windlass_cluster::ApiError;
use windlass_core::applicationset::plan::Plan;
use windlass_core::migration;
use windlass_core::object::{ObjectKey, text};
use windlass_core::settings::parameters::ApplicationSetParameters;
use windlass_inspect::Context;

use super::report::{Divergence, Report, When, Write};

const CONCURRENCY: usize = 4;

pub async fn check(
    context: &Arc<Context>,
    options: Options,
    workloads: &[Value],
    report: &mut Report,
) -> Result<(), ApiError> {
    let (set_planner, since) = (SetPlanner::new(context.clone(), options), Instant::now());
    let sets = set_planner.stored().await?;
    let parameters = context.store.settings.borrow().parameters.clone();
    if !sets.is_empty() && ApplicationSetParameters::of(&parameters).is_ok_and(|read| read.dry_run) {
        report.notes.push("applicationsetcontroller.dryrun is true, so no ApplicationSet writes an Application".into());
    }
    let predict = async |set: &ApplicationSet| {
        let mut found = Divergence::of(&set.metadata, &context.store.namespaces.control_plane);
        found.problems.extend(migration::new_rollout(set, &parameters, workloads));
        match set_planner.plan(set, since).await {
            Ok(plan) => describe(plan, &set.metadata.namespace, &mut found),
            Err(fault) => found.problems.push(fault.to_string()),
        }
        found
    };
    let found: Vec<_> = futures::stream::iter(&sets).map(predict).buffered(CONCURRENCY).collect().await;
    report.checked.application_sets = found.len();
    report.application_sets = found.into_iter().filter(Divergence::is_finding).collect();
    Ok(())
}

fn describe(plan: Plan, namespace: &str, found: &mut Divergence) {
    let mut write = |verb, name: &str, reason: &str| {
        let key = ObjectKey::new(names::GROUP, "Application", namespace, name);
        found.writes.push(Write { verb, key, reason: reason.into(), when: When::AtOnce });
    };
    for application in &plan.create {
        write("create", text(&application["metadata"]["name"]), "it is generated, and does not exist");
    }
    for (name, patch) in &plan.update {
        let mut changed = fields(patch, "");
        changed.retain(|path| !matches!(path.as_str(), "metadata.resourceVersion" | "metadata.uid"));
        write("update", name, &format!("the template differs in {}", changed.join(", ")));
    }
    for application in &plan.delete {
        write("delete", &application.metadata.name, "it is no longer generated");
    }
    found.problems.extend(plan.refused.iter().map(|(name, cause)| format!("the Application {name}: {cause}")));
}

/// The paths that a merge patch sets.
fn fields(patch: &Value, prefix: &str) -> Vec<String> {
    match patch.as_object().filter(|members| !members.is_empty()) {
        Some(members) => members.iter().flat_map(|(name, value)| fields(value, &format!("{prefix}{name}."))).collect(),
        None => vec![prefix.trim_end_matches('.').to_owned()],
    }
}
