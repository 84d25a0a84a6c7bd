//! The writes that take an Application out of a policy. Each needs an approval, or one commit could drop a label and
//! do what the policy would have held.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use windlass_api::{Application, ChangePolicy, PolicyAction, names};
use windlass_core::cluster::ClusterSpec;
use windlass_core::object::ObjectKey;
use windlass_core::secret::SettingsSecret;

use crate::compile::MATCH;
use crate::{Policies, Verdict};

/// What decides, with the policies, which of them select which Applications.
#[derive(Clone, Copy)]
pub struct Fleet<'a> {
    pub applications: &'a [Arc<Application>],
    pub clusters: &'a [Arc<ClusterSpec>],
    /// The control plane's.
    pub namespace: &'a str,
}

/// An Application that a policy would no longer select.
#[derive(Clone, Debug)]
pub struct Exit {
    pub policy: String,
    pub application: Arc<Application>,
}

impl Policies {
    /// The policies that select the old Application and not the new one.
    pub fn left_by_edit(&self, old: &Application, new: &Application, clusters: &[Arc<ClusterSpec>]) -> Vec<&str> {
        let mut left = self.selecting(old, clusters);
        let remaining = self.selecting(new, clusters);
        left.retain(|policy| !remaining.contains(policy));
        left
    }

    /// For a change to a cluster Secret. `after` is absent where it is deleted.
    pub fn exits_by_secret(&self, fleet: Fleet<'_>, secret: &ObjectKey, after: Option<&SettingsSecret>) -> Vec<Exit> {
        let is_other = |cluster: &&Arc<ClusterSpec>| {
            (&cluster.secret_namespace, &cluster.secret_name) != (&secret.namespace, &secret.name)
        };
        let mut clusters: Vec<_> = fleet.clusters.iter().filter(is_other).cloned().collect();
        let after = after.filter(|secret| secret.secret_type() == "cluster");
        if after.is_none() && clusters.len() == fleet.clusters.len() {
            return Vec::new();
        }
        clusters.extend(after.map(|secret| Arc::new(ClusterSpec::from_secret(secret, fleet.namespace, &[]))));
        // Of several Secrets for one address the first by name counts, and any comes before the built-in cluster.
        clusters.sort_by_cached_key(|cluster| (cluster.secret_name.is_empty(), cluster.secret_name.clone()));
        self.exits(fleet, |application, policy| self.selecting(application, &clusters).contains(&policy))
    }

    /// For a write to any object of the control plane's cluster. `after` is the object as it would be stored, and
    /// absent where it is deleted.
    pub fn exits_by_write(&self, fleet: Fleet<'_>, key: &ObjectKey, after: Option<&Value>) -> Vec<Exit> {
        if key.is_secret() {
            self.exits_by_secret(fleet, key, after.map(SettingsSecret::from_object).as_ref())
        } else if key.is(names::WINDLASS_GROUP, "ChangePolicy") && key.namespace == fleet.namespace {
            let after = Self::compile(&Vec::from_iter(after.and_then(|policy| ChangePolicy::deserialize(policy).ok())));
            self.exits(fleet, |application, policy| {
                policy != key.name || !after.selecting(application, fleet.clusters).is_empty()
            })
        } else if let Some(Ok(new)) =
            after.filter(|_| key.is(names::GROUP, "Application")).map(Application::deserialize)
        {
            let is_it =
                |old: &&Arc<Application>| (&old.metadata.namespace, &old.metadata.name) == (&key.namespace, &key.name);
            let Some(old) = fleet.applications.iter().find(is_it) else { return Vec::new() };
            let exit = |policy: &str| Exit { policy: policy.to_owned(), application: old.clone() };
            self.left_by_edit(old, &new, fleet.clusters).into_iter().map(exit).collect()
        } else {
            Vec::new()
        }
    }

    fn exits(&self, fleet: Fleet<'_>, still_selects: impl Fn(&Application, &str) -> bool) -> Vec<Exit> {
        let mut exits = Vec::new();
        for application in fleet.applications {
            let left = self.selecting(application, fleet.clusters).into_iter();
            let left = left.filter(|policy| !still_selects(application, policy));
            exits.extend(left.map(|policy| Exit { policy: policy.to_owned(), application: application.clone() }));
        }
        exits
    }
}

/// A Confirm verdict on the write to `key`, for each policy that it lets Applications out of.
pub fn exit_verdicts(key: &ObjectKey, exits: &[Exit]) -> Vec<Verdict> {
    let mut by_policy: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    exits.iter().for_each(|exit| by_policy.entry(&exit.policy).or_default().push(&exit.application.metadata.name));
    let verdict = |(policy, names): (&str, Vec<&str>)| {
        let first = names.iter().min().copied().unwrap_or_default();
        let others = if names.len() > 1 { format!(" and {} more", names.len() - 1) } else { String::new() };
        Verdict {
            action: PolicyAction::Confirm,
            policy: policy.to_owned(),
            rule: MATCH.into(),
            object: Some(key.clone()),
            message: format!("this takes the Application {first}{others} out of the policy"),
        }
    };
    by_policy.into_iter().map(verdict).collect()
}
