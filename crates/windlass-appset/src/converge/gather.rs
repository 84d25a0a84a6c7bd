//! What a plan needs to know besides the generated Applications.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};
use windlass_api::{Application, ApplicationSet, ApplicationTemplate};
use windlass_core::applicationset::ignored::Ignored;
use windlass_core::applicationset::plan::{self, Live, Plan};
use windlass_core::applicationset::status::{Fault, Stage};
use windlass_core::cluster;
use windlass_inspect::Context;

use crate::generate::literal_project;

/// The Applications whose project or cluster cannot be used, each with the reason.
pub fn invalid_targets(
    context: &Context,
    set: &ApplicationSet,
    desired: &[ApplicationTemplate],
    live: &Live,
) -> BTreeMap<String, String> {
    let settings = context.store.settings.borrow().clone();
    let check = |ApplicationTemplate { metadata, spec }: &ApplicationTemplate| {
        let reason = if context.store.projects.get(&spec.project).is_none() {
            format!("it references project {} which does not exist", spec.project)
        } else {
            let unknown = cluster::resolve(&settings.clusters, &spec.destination, &set.metadata.namespace).err()?;
            format!("its destination is invalid: {unknown}")
        };
        Some((metadata.name.clone(), reason))
    };
    // Argo CD's cluster generator goes on yielding the local cluster once that is turned off, so its Applications stay.
    let is_on_disabled = |found: &Application| {
        plan::owns(set, found)
            && found.metadata.deletion_timestamp.is_none()
            && cluster::resolve(&settings.disabled_clusters, &found.spec.destination, &set.metadata.namespace).is_ok()
    };
    let reason = "its cluster is turned off by cluster.inClusterEnabled; turn that on, or delete it by hand";
    let stranded =
        live.iter().filter(|(_, found)| is_on_disabled(found)).map(|(name, _)| (name.clone(), reason.into()));
    desired.iter().filter_map(check).chain(stranded).collect()
}

/// An ApplicationSet has no plan to approve, so whoever may approve makes such an edit on the Application itself.
pub fn refuse_exits(context: &Context, plan: &mut Plan, live: &Live) {
    let (settings, policies) = (context.store.settings.borrow().clone(), context.store.policies.borrow().clone());
    if policies.is_empty() {
        return;
    }
    plan.refuse_updates(live, |old, new| {
        let left = policies.left_by_edit(old, new, &settings.clusters).join(", ");
        let advice = "to approve that, make the same change to its labels, project or destination by hand";
        (!left.is_empty()).then(|| format!("the update would take it out of the policy {left}; {advice}"))
    });
}

/// Why nothing may be deleted, although the generators gave a whole answer.
pub fn reason_to_keep(context: &Context, set: &ApplicationSet) -> Option<String> {
    if let Some(error) = context.store.settings.borrow().errors.first() {
        return Some(error.to_string());
    }
    let missing = literal_project(set).filter(|name| context.store.projects.get(name).is_none())?;
    Some(format!("the template references project {missing} which does not exist"))
}

/// The fields that `ignoreApplicationDifferences` selects, in each Application that differs at all.
pub async fn ignored(
    context: &Context,
    set: &ApplicationSet,
    desired: &[ApplicationTemplate],
    live: &Live,
) -> Result<HashMap<String, Vec<Ignored>>, Fault> {
    let (rules, mut ignored) = (&set.spec.ignore_application_differences, HashMap::<_, Vec<_>>::new());
    if rules.is_empty() {
        return Ok(ignored);
    }
    let pair = |wanted: &ApplicationTemplate| {
        let mut current = plan::governed(live.get(&wanted.metadata.name)?);
        current.metadata.namespace.clone_from(&wanted.metadata.namespace);
        (current != *wanted).then(|| (wanted.metadata.name.clone(), [json!(current), json!(wanted)]))
    };
    let differing: Vec<_> = desired.iter().filter_map(pair).collect();
    let invalid = |reason: String| Fault::new(Stage::Validate, format!("ignoreApplicationDifferences: {reason}"));
    for rule in rules {
        let meant: Vec<_> = differing.iter().filter(|(name, _)| rule.name.is_empty() || rule.name == *name).collect();
        for pointer in &rule.json_pointers {
            if !pointer.starts_with('/') {
                return Err(invalid(format!("the JSON pointer {pointer:?} must start with /")));
            }
            for (name, [current, wanted]) in &meant {
                ignored.entry(name.clone()).or_default().push(Ignored::pointer(pointer, current, wanted));
            }
        }
        let documents: Vec<&Value> = meant.iter().flat_map(|(_, pair)| pair).collect();
        for expression in rule.jq_path_expressions.iter().filter(|_| !documents.is_empty()) {
            let paths = context.sandbox.jq_paths(std::slice::from_ref(expression), &documents).await;
            let paths = paths.map_err(|error| invalid(error.to_string()))?;
            for ((name, _), [live, desired]) in meant.iter().zip(paths.as_chunks().0) {
                ignored.entry(name.clone()).or_default().push(Ignored { live: live.clone(), desired: desired.clone() });
            }
        }
    }
    Ok(ignored)
}
