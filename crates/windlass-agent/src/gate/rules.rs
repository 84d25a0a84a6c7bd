//! The ChangePolicies in the agent's namespace.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Notify;
use windlass_api::{ChangePolicy, ChangePolicySpec, Stage, Time, names};
use windlass_cluster::watch::{self, Event};
use windlass_cluster::{Api, ApiError, Resource};
use windlass_policy::{Policies, PolicyAction};

use super::guard::POLICY_CRD;
use super::judge::{Finding, InForce};
use crate::metrics::Metrics;

const RECHECK: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_secs(2);

type Specs = BTreeMap<String, ChangePolicySpec>;

pub struct Rules {
    api: Api,
    resource: Resource,
    metrics: Metrics,
    compiled: Mutex<(Specs, Arc<Policies>)>,
}

impl Rules {
    pub fn new(api: Api, namespace: &str, metrics: Metrics) -> Self {
        let resource = Resource::new(names::WINDLASS_GROUP, names::VERSION, "changepolicies", namespace);
        Self { api, resource, metrics, compiled: Mutex::default() }
    }

    /// Asks the API server each time. No write is then judged by a policy or an approval that a watch has missed.
    pub async fn in_force(&self) -> Result<InForce, ApiError> {
        let listed = self.list().await;
        self.metrics.policies_loaded.set(listed.is_ok().into());
        let policies = listed?;
        let specs: Specs = policies.iter().map(|policy| (policy.metadata.name.clone(), policy.spec.clone())).collect();
        let mut compiled = self.compiled.lock();
        if compiled.0 != specs {
            *compiled = (specs, Arc::new(Policies::compile(&policies)));
        }
        Ok(InForce { policies, compiled: compiled.1.clone() })
    }

    async fn list(&self) -> Result<Vec<ChangePolicy>, ApiError> {
        let crds = Resource::new("apiextensions.k8s.io", "v1", "customresourcedefinitions", "");
        match self.api.list(&self.resource, "").await {
            // An API server that is starting may answer so too.
            Err(error) if error.is_not_found() => {
                self.api.get(&crds, POLICY_CRD).await?.map_or(Ok(Vec::new()), |_| Err(error))
            }
            listed => Ok(serde_json::from_value(listed?.into())?),
        }
    }

    /// Says in each policy's status that it is in force. Never returns.
    pub async fn report(&self) {
        let (changed, watch) = (Notify::new(), self.resource.clone().into());
        let follow = watch::follow(
            &self.api,
            &watch,
            |_| Ok(()),
            |event| {
                if !matches!(event, Event::Listing) {
                    changed.notify_one();
                }
            },
        );
        let write = async {
            loop {
                let outcome = self.write_statuses().await;
                if let Err(error) = &outcome {
                    tracing::warn!(%error, "cannot read the ChangePolicies or store their status");
                }
                let _ = tokio::time::timeout(if outcome.is_ok() { RECHECK } else { RETRY }, changed.notified()).await;
            }
        };
        tokio::join!(follow, write);
    }

    async fn write_statuses(&self) -> Result<(), ApiError> {
        for policy in self.in_force().await?.policies {
            let mut status = windlass_policy::status(&policy, Timestamp::now().into());
            let has_other_stages =
                policy.spec.rules.iter().any(|rule| Stage::named(&rule.stage) != Some(Stage::Change));
            let is_partial = has_other_stages || policy.spec.r#match != Default::default();
            for ready in status.conditions.iter_mut().filter(|ready| is_partial && ready.status == "True") {
                ready.message =
                    "the agent applies the Change rules to every write; it ignores spec.match and other stages".into();
            }
            if status != policy.status {
                let patch =
                    json!({"metadata": {"resourceVersion": policy.metadata.resource_version}, "status": status});
                match self.api.merge_patch_status(&self.resource, &policy.metadata.name, &patch).await {
                    Err(error) if !error.is_conflict() && !error.is_not_found() => return Err(error),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// The Event is the one account of a held change that the control plane cannot have altered.
    pub async fn record(&self, finding: &Finding) {
        let Finding { verdict, message, .. } = finding;
        self.metrics.verdict(verdict);
        tracing::warn!(action = verdict.action.as_str(), "{message}");
        let reason = match verdict.action {
            PolicyAction::Deny => "PolicyDenied",
            PolicyAction::Confirm => "PolicyHeld",
            PolicyAction::Warn => "PolicyWarned",
        };
        // The name follows from the message, so a sync that keeps trying leaves one Event.
        let hash = windlass_core::cluster::token_hash(message);
        let (namespace, now) = (&self.resource.namespace, Time::from(Timestamp::now()));
        let event = json!({
            "metadata": {"name": format!("verdict.{}", hash.get(..16).unwrap_or_default())},
            "involvedObject": {
                "apiVersion": format!("{}/{}", names::WINDLASS_GROUP, names::VERSION),
                "kind": "ChangePolicy",
                "namespace": namespace,
                "name": verdict.policy,
                "uid": finding.policy_uid,
            },
            "type": "Warning",
            "reason": reason,
            "message": message,
            "source": {"component": "windlass-agent"},
            "firstTimestamp": now,
            "lastTimestamp": now,
        });
        match self.api.create(&Resource::core("events", namespace), &event).await {
            Err(error) if !error.is_conflict() => tracing::warn!(%error, "cannot record an Event"),
            _ => {}
        }
    }

    /// Removes the annotation, and fails if another write has done so first.
    pub async fn use_up(&self, policy: &str, approval: &str) -> Result<(), ApiError> {
        let path = format!("/metadata/annotations/{}", approval.replace('/', "~1"));
        self.api.json_patch::<Value>(&self.resource, policy, &json!([{"op": "remove", "path": path}])).await.map(drop)
    }
}
