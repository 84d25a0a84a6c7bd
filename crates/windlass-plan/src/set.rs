//! The plan of one ApplicationSet: the Applications that it would create, update and delete.

use std::time::Instant;

use serde_json::{Value, json};
use windlass_api::{Application, ApplicationSet, names};
use windlass_appset::SetPlanner;
use windlass_core::applicationset::plan::Plan;
use windlass_core::change::{Change, ChangeVerb};
use windlass_core::object::ApplicationKey;
use windlass_core::object::{ObjectKey, items, text};
use windlass_inspect::Context;
use windlass_reconcile::plan::PlannedChange;

use crate::Request;
use crate::application::Outcome;
use crate::proposal::{Fate, Proposal};
use crate::report::{ChangeEntry, Owner, Report};

/// The generators that send a token to a service.
const CALLING_GENERATORS: [&str; 3] = ["plugin", "pullRequest", "scmProvider"];

#[derive(Clone, PartialEq)]
pub struct SetTarget {
    pub owner: Owner,
    /// As it would be stored.
    pub set: ApplicationSet,
    pub stored: Option<ApplicationSet>,
    pub is_deleted: bool,
}

impl SetTarget {
    /// `is_hidden` tells the stored Applications that the caller may not see.
    pub async fn plan(
        &self,
        context: &Context,
        set_planner: &SetPlanner,
        request: &Request,
        since: Instant,
        is_hidden: impl Fn(&ApplicationKey) -> bool,
    ) -> Outcome {
        let mut outcome = Outcome { report: Report::of(&self.owner), proposals: Vec::new() };
        if !self.is_deleted && self.would_call_unreviewed() {
            let message =
                "its Applications are not planned, because the revision decides where its generators send a token";
            outcome.report.note(&self.owner, message);
            return outcome;
        }
        match self.predict(set_planner, request, since).await {
            Ok(mut plan) => {
                for (name, reason) in &mut plan.refused {
                    let key = ApplicationKey { namespace: self.set.metadata.namespace.clone(), name: name.clone() };
                    if is_hidden(&key) {
                        *reason = "you lack the permission to see why".into();
                    }
                }
                self.describe(context, plan, &mut outcome);
            }
            Err(error) => outcome.report.fail(&self.owner, error),
        }
        outcome
    }

    async fn predict(&self, set_planner: &SetPlanner, request: &Request, since: Instant) -> Result<Plan, String> {
        if self.is_deleted {
            return set_planner.deletion_plan(&self.set).map_err(|fault| fault.message);
        }
        let (mut set, mut generators) = (self.set.clone(), json!(self.set.spec.generators));
        request.redirect(&mut generators);
        set.spec.generators = serde_json::from_value(generators).map_err(|error| error.to_string())?;
        set_planner.plan(&set, since).await.map_err(|fault| fault.message)
    }

    /// Planning a branch that nobody has reviewed must not send a Secret to an address of its author's choice.
    fn would_call_unreviewed(&self) -> bool {
        let known = self.stored.as_ref().map_or(Value::Null, |stored| json!(stored.spec.generators));
        let (proposed, known) = (json!(self.set.spec.generators), calling(&known));
        calling(&proposed).iter().any(|generator| !known.contains(generator) || has_templated_target(generator))
    }

    fn describe(&self, context: &Context, plan: Plan, outcome: &mut Outcome) {
        let namespace = &self.set.metadata.namespace;
        let key = |name: &str| ApplicationKey { namespace: namespace.clone(), name: name.into() };
        let object = |stored: &Application| json!({"apiVersion": names::API_VERSION, "kind": "Application", "metadata": stored.metadata, "spec": stored.spec});
        let mut add = |verb, reason: &str, before: Value, after: Value| {
            let object_key = ObjectKey::of(if after.is_null() { &before } else { &after });
            let fate = if after.is_null() { Fate::Deleted } else { Fate::Becomes(after.clone()) };
            outcome.proposals.push(Proposal { is_set: false, key: key(&object_key.name), fate });
            let uid = text(&before["metadata"]["uid"]).to_owned();
            let change = Change {
                verb,
                key: object_key,
                uid,
                reason: reason.into(),
                is_hook: false,
                object: None,
                old_object: None,
            };
            let planned = PlannedChange::new(change, [before, after]);
            outcome.report.changes.push(ChangeEntry::new(&self.owner, names::IN_CLUSTER_SERVER, planned));
        };
        for created in plan.create {
            add(ChangeVerb::Create, "it is generated, and does not exist", Value::Null, created);
        }
        for (name, patch) in &plan.update {
            let Some(stored) = context.store.applications.get(&key(name)) else { continue };
            let mut after = object(&stored);
            windlass_core::applicationset::plan::apply(&mut after, patch);
            add(ChangeVerb::Update, "it differs from what is generated", object(&stored), after);
        }
        let reason = if self.is_deleted { "its ApplicationSet is deleted" } else { "it is no longer generated" };
        for stored in &plan.delete {
            add(ChangeVerb::Delete, reason, object(stored), Value::Null);
        }
        for (name, reason) in &plan.refused {
            outcome.report.note(&self.owner, format!("the Application {name} is left alone: {reason}"));
        }
        if plan.withheld > 0 {
            outcome.report.note(&self.owner, format!("{} deletions follow once that is fixed", plan.withheld));
        }
    }
}

/// The settings of the generators, at any depth, that call a service.
fn calling(generators: &Value) -> Vec<&Value> {
    let mut found = Vec::new();
    for generator in items(generators) {
        found.extend(CALLING_GENERATORS.iter().filter_map(|kind| generator.get(kind)));
        found.extend(["matrix", "merge"].iter().flat_map(|kind| calling(&generator[kind]["generators"])));
    }
    found
}

/// In a matrix, a file of the revision may fill in such a template.
fn has_templated_target(settings: &Value) -> bool {
    settings.as_object().into_iter().flatten().any(|(name, value)| match name.as_str() {
        "api" | "secretName" => text(value).contains("{{"),
        "template" => false,
        _ => has_templated_target(value),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_goes_only_where_the_stored_set_sends_it() {
        let set = |api: &str| -> ApplicationSet {
            let calling = json!({"pullRequest": {"github": {"owner": "a", "repo": "b", "api": api}}});
            serde_json::from_value(
                json!({"spec": {"generators": [{"matrix": {"generators": [{"list": {}}, calling]}}]}}),
            )
            .unwrap()
        };
        let is_held = |stored: Option<&str>, proposed| {
            SetTarget { owner: Owner::default(), set: set(proposed), stored: stored.map(set), is_deleted: false }
                .would_call_unreviewed()
        };
        assert!(!is_held(Some("https://ours"), "https://ours"));
        assert!(is_held(Some("https://ours"), "https://theirs") && is_held(None, "https://ours"));
        assert!(is_held(Some("{{api}}"), "{{api}}"));
    }
}
