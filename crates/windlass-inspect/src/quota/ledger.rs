//! What each Application of a project holds, in one ConfigMap. Every write has the resource version as its
//! precondition, so no two Applications are given the same room, whichever processes reconcile them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;
use serde::Deserialize;
use serde_json::{Value, json};
use windlass_api::{AppProject, Application, HealthCode, names};
use windlass_cluster::{ApiError, Resource};
use windlass_core::object::text;
use windlass_policy::{Amounts, is_workload};

use crate::inspector::CONCURRENCY;
use crate::{Context, InspectError, Inspector};
use windlass_core::object::ApplicationKey;

const KEY: &str = "applications";

/// An Application that does not grow may go by a copy of this age.
const FRESH_FOR: Duration = Duration::from_secs(5);

/// A cluster that is down is not tried again in every pass of every sibling.
const RECOUNT_AFTER: Duration = Duration::from_secs(15);

/// The ledgers of the projects that a rule asks about. The tasks of one process take turns at each.
#[derive(Default)]
pub struct Ledgers(parking_lot::Mutex<HashMap<String, Arc<tokio::sync::Mutex<Ledger>>>>);

/// What the Applications of one project hold.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Holdings {
    pub counted: BTreeMap<ApplicationKey, Amounts>,
    /// Those with workloads that could not be looked at, and why.
    pub uncounted: BTreeMap<ApplicationKey, String>,
}

#[derive(Default)]
pub(super) struct Ledger {
    pub holdings: Holdings,
    /// What the ConfigMap says, and its resource version. That is empty where there is none.
    stored: (BTreeMap<ApplicationKey, Amounts>, String),
    read_at: Option<Instant>,
    failed_counts: HashMap<ApplicationKey, (Instant, String)>,
}

impl Ledgers {
    pub(super) fn of(&self, project: &str) -> Arc<tokio::sync::Mutex<Ledger>> {
        self.0.lock().entry(project.to_owned()).or_default().clone()
    }
}

impl Holdings {
    /// The sum over every Application but one.
    pub fn without(&self, own: &ApplicationKey) -> Result<Amounts, String> {
        if let Some((key, why)) = self.uncounted.iter().find(|(key, _)| *key != own) {
            return Err(format!("the Application {} cannot be counted: {why}", key.name));
        }
        let others = self.counted.iter().filter(|(key, _)| *key != own);
        Ok(others.fold(Amounts::default(), |sum, (_, held)| sum.plus(held)))
    }
}

pub(super) fn name(project: &str) -> String {
    format!("windlass-requests-{project}")
}

fn config_maps(context: &Context) -> Resource {
    Resource::core("configmaps", &context.store.namespaces.control_plane)
}

pub(super) fn has_workloads(application: &Application) -> bool {
    application.status.resources.iter().any(|resource| {
        is_workload(&resource.group, &resource.kind)
            && resource.health.as_ref().is_none_or(|health| health.status != HealthCode::Missing)
    })
}

/// Content that cannot be read is counted anew, like a ledger that was deleted.
fn entries(config_map: &Value) -> BTreeMap<ApplicationKey, Amounts> {
    let entries: BTreeMap<String, Amounts> = serde_json::from_str(text(&config_map["data"][KEY])).unwrap_or_default();
    let keyed = entries.into_iter().filter_map(|(key, held)| {
        let (namespace, name) = key.split_once('/')?;
        Some((ApplicationKey { namespace: namespace.into(), name: name.into() }, held))
    });
    keyed.collect()
}

impl Ledger {
    pub fn is_fresh(&self) -> bool {
        self.read_at.is_some_and(|at| at.elapsed() < FRESH_FOR)
    }

    /// Reads the ConfigMap, drops the Applications that have left, and counts those that it lacks, but for `own`.
    pub async fn read(
        &mut self,
        context: &Arc<Context>,
        project: &str,
        own: Option<&ApplicationKey>,
    ) -> Result<(), ApiError> {
        self.read_at = None;
        let config_map = context.store.api.get(&config_maps(context), &name(project)).await?.unwrap_or_default();
        self.note_stored(&config_map);
        let members = context.store.applications.all().into_iter().filter(|one| one.spec.project_name() == project);
        let mut members: HashMap<_, _> = members.map(|one| (ApplicationKey::of(&one.metadata), one)).collect();
        let mut holdings = Holdings::default();
        for (key, held) in &self.stored.0 {
            // Another process may know of an Application that this one's watch has not delivered yet.
            if members.remove(key).is_some() || is_member(context, project, key).await? {
                holdings.counted.insert(key.clone(), held.clone());
            }
        }
        members.retain(|key, application| Some(key) != own && has_workloads(application));
        self.failed_counts.retain(|key, (at, _)| at.elapsed() < RECOUNT_AFTER && members.remove(key).is_some());
        let counts: Vec<_> = members.into_iter().map(|(key, application)| count(context, key, application)).collect();
        for (key, counted) in futures::stream::iter(counts).buffer_unordered(CONCURRENCY).collect::<Vec<_>>().await {
            match counted {
                Ok(held) => drop(holdings.counted.insert(key, held)),
                Err(error) => drop(self.failed_counts.insert(key, (Instant::now(), error.to_string()))),
            }
        }
        holdings.uncounted = self.failed_counts.iter().map(|(key, (_, why))| (key.clone(), why.clone())).collect();
        (self.holdings, self.read_at) = (holdings, Some(Instant::now()));
        Ok(())
    }

    /// Stores these entries, if they differ from the ConfigMap's. A conflict means that it must be read again.
    pub async fn write(
        &mut self,
        context: &Context,
        project: &AppProject,
        counted: BTreeMap<ApplicationKey, Amounts>,
    ) -> Result<(), ApiError> {
        if counted == self.stored.0 {
            return Ok(());
        }
        let named: BTreeMap<_, _> =
            counted.iter().map(|(key, held)| (format!("{}/{}", key.namespace, key.name), held)).collect();
        let (resource, name, data) =
            (config_maps(context), name(&project.metadata.name), json!({KEY: json!(named).to_string()}));
        let written = if self.stored.1.is_empty() {
            let owner = json!({"apiVersion": names::API_VERSION, "kind": "AppProject", "name": project.metadata.name, "uid": project.metadata.uid});
            let metadata = json!({"name": name, "ownerReferences": [owner]});
            context
                .store
                .api
                .create(
                    &resource,
                    &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}),
                )
                .await
        } else {
            let patch = json!({"metadata": {"resourceVersion": self.stored.1}, "data": data});
            context.store.api.merge_patch(&resource, &name, &patch).await
        };
        let written = written.inspect_err(|_| self.read_at = None)?;
        self.note_stored(&written);
        self.holdings.uncounted.retain(|key, _| !counted.contains_key(key));
        self.holdings.counted = counted;
        Ok(())
    }

    fn note_stored(&mut self, config_map: &Value) {
        self.stored = (entries(config_map), text(&config_map["metadata"]["resourceVersion"]).to_owned());
    }
}

async fn is_member(context: &Context, project: &str, key: &ApplicationKey) -> Result<bool, ApiError> {
    if !context.store.namespaces.reconciles(&key.namespace) {
        return Ok(false);
    }
    let found = context.store.api.get(&windlass_store::applications_in(&key.namespace), &key.name).await?;
    let application = found.and_then(|found| Application::deserialize(found).ok());
    Ok(application.is_some_and(|application| application.spec.project_name() == project))
}

/// What the live objects of an Application request. Its own task keeps its entry up to date from then on.
async fn count(
    context: &Arc<Context>,
    key: ApplicationKey,
    application: Arc<Application>,
) -> (ApplicationKey, Result<Amounts, InspectError>) {
    let counted = async {
        let inspector = Inspector::open(context, application).await?;
        Ok(inspector.usage(&inspector.items(None).await?).await?.live)
    };
    (key, counted.await)
}

impl Context {
    /// What the Applications of a project hold now. It writes nothing.
    pub async fn holdings(self: &Arc<Self>, project: &str) -> Result<Holdings, ApiError> {
        let mut ledger = Ledger::default();
        ledger.read(self, project, None).await?;
        Ok(ledger.holdings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ledger_of_format_version_1_is_read_whole() {
        let stored = json!({"data": {"applications": r#"{"argocd/shop":{"cpu":"1500m","memory":"64Mi"}}"#}});
        let shop = ApplicationKey { namespace: "argocd".into(), name: "shop".into() };
        assert_eq!(json!(entries(&stored)[&shop]), json!({"cpu": "1500m", "memory": "64Mi"}));
    }
}
