//! The ApplicationSets that Windlass would roll, and Argo CD does not: its progressive syncs are off by default.

use serde_json::Value;
use windlass_api::{ApplicationSet, StringMap};

use super::processes;
use crate::applicationset::rollout::Steps;
use crate::settings::parameters::{CONFIG_MAP, PROGRESSIVE_SYNCS};

/// What to know before the takeover, if this is such a set. `workloads` are Argo CD's Deployments.
pub fn new_rollout(set: &ApplicationSet, parameters: &StringMap, workloads: &[Value]) -> Option<String> {
    let is_decided = parameters.get(PROGRESSIVE_SYNCS).is_some_and(|value| !value.trim().is_empty());
    // Argo CD clears these entries while progressive syncs are off.
    let is_rolled =
        !set.status.application_status.is_empty() || workloads.iter().any(processes::enables_progressive_syncs);
    if is_decided || is_rolled || !matches!(Steps::of(&set.spec), Ok(Some(_))) {
        return None;
    }
    Some(format!(
        "Argo CD does not carry out its RollingSync, and Windlass would, syncing even Applications that are manual; \
         set {PROGRESSIVE_SYNCS} in {CONFIG_MAP} to \"false\" to keep it so, or to \"true\""
    ))
}
