//! Which Applications to create, update and delete.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::str::FromStr;
use std::sync::Arc;

use serde_json::{Value, json};
use windlass_api::names::{self, annotation, finalizer};
use windlass_api::{
    Application, ApplicationSet, ApplicationSetSpec, ApplicationTemplate, ObjectMeta, OwnerReference, PreservedFields,
    TemplateMeta,
};

use super::ignored::Ignored;
use super::template::normalize;
use super::{Error, to_json};
use crate::diff::{json_patch_steps, merge_patch, without_nulls};
use windlass_api::ApplicationSpec;

/// Requests to controllers and their notes. The template may give them a first value; after that they are not its own.
const CONTROLLERS_ANNOTATIONS: [&str; 6] = [
    annotation::PAUSED_UNTIL,
    annotation::PAUSE_REASON,
    annotation::REFRESH,
    annotation::DELETION_APPROVED,
    "argocd.argoproj.io/hydrate",
    annotation::NOTIFIED,
];

/// What may be done to an Application once it exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy {
    pub update: bool,
    pub delete: bool,
}

impl FromStr for Policy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (update, delete) = match text {
            "" | "sync" => (true, true),
            "create-only" => (false, false),
            "create-update" => (true, false),
            "create-delete" => (false, true),
            _ => {
                let allowed = "sync, create-only, create-update or create-delete";
                return Err(Error::Choice { field: "the policy", found: text.into(), allowed });
            }
        };
        Ok(Self { update, delete })
    }
}

/// The operator's settings for all ApplicationSets.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// Binds every ApplicationSet, unless `policy_override` lets one choose its own.
    pub policy: Option<Policy>,
    pub policy_override: bool,
    pub preserved: PreservedFields,
}

impl Rules {
    pub fn policy(&self, spec: &ApplicationSetSpec) -> Result<Policy, Error> {
        let own = spec.sync_policy.as_ref().map_or("", |policy| &policy.applications_sync);
        match self.policy {
            Some(policy) if own.is_empty() || !self.policy_override => Ok(policy),
            _ => own.parse(),
        }
    }
}

/// The Applications of the ApplicationSet's namespace, by name: at least those that it owns or generates.
pub type Live = BTreeMap<String, Arc<Application>>;

pub struct Snapshot<'a> {
    pub set: &'a ApplicationSet,
    pub rules: &'a Rules,
    pub desired: &'a [ApplicationTemplate],
    /// Whether `desired` is everything that the generators would yield.
    pub complete: bool,
    /// Why an Application's project or destination can't be used, by its name. It is left alone.
    pub invalid: &'a BTreeMap<String, String>,
    pub live: &'a Live,
    pub ignored: &'a HashMap<String, Vec<Ignored>>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Plan {
    pub create: Vec<Value>,
    /// A patch for each name, as [`apply`] reads it. It holds only for the version of the Application that it was
    /// planned for.
    pub update: Vec<(String, Value)>,
    pub delete: Vec<Arc<Application>>,
    /// The generated Applications that are left alone, and why.
    pub refused: BTreeMap<String, String>,
    /// How many deletions wait until what is wrong is fixed.
    pub withheld: usize,
}

impl Plan {
    pub fn has_writes(&self) -> bool {
        !(self.create.is_empty() && self.update.is_empty() && self.delete.is_empty())
    }

    /// Refuses each update that `objection` has a reason against. It is given the Application as it is and would be.
    pub fn refuse_updates(&mut self, live: &Live, objection: impl Fn(&Application, &Application) -> Option<String>) {
        self.update.retain(|(name, patch)| {
            let Some(old) = live.get(name) else { return true };
            let mut new = json!({"metadata": old.metadata, "spec": old.spec});
            apply(&mut new, patch);
            let Some(reason) = serde_json::from_value(new).ok().and_then(|new| objection(old, &new)) else {
                return true;
            };
            self.refused.insert(name.clone(), reason);
            false
        });
    }
}

fn controller(metadata: &ObjectMeta) -> Option<&OwnerReference> {
    metadata.owner_references.iter().find(|owner| owner.controller == Some(true))
}

/// The name of the ApplicationSet that controls this Application.
pub fn owning_set(application: &Application) -> Option<&str> {
    let owner = controller(&application.metadata)?;
    (owner.kind == "ApplicationSet" && owner.api_version == names::API_VERSION).then_some(&owner.name)
}

pub fn owns(set: &ApplicationSet, application: &Application) -> bool {
    controller(&application.metadata).is_some_and(|owner| owner.uid == set.metadata.uid)
}

pub fn plan(snapshot: &Snapshot) -> Result<Plan, Error> {
    let Snapshot { set, desired, live, .. } = snapshot;
    let policy = snapshot.rules.policy(&set.spec)?;
    let mut plan = Plan { refused: snapshot.invalid.clone(), ..Plan::default() };
    plan.refused.extend(name_faults(desired));
    for wanted in *desired {
        let name = &wanted.metadata.name;
        if plan.refused.contains_key(name) {
            continue;
        }
        let Some(found) = live.get(name) else {
            let mut application = manifest(set, wanted);
            application["metadata"]["ownerReferences"] = json!([owner_reference(set)]);
            plan.create.push(application);
            continue;
        };
        // An owner of this name and another UID is an earlier ApplicationSet, as after a restore from a backup.
        if let Some(owner) = controller(&found.metadata).filter(|_| owning_set(found) != Some(&set.metadata.name)) {
            let reason = format!("it is already owned by {} {}; give one of them another name", owner.kind, owner.name);
            plan.refused.insert(name.clone(), reason);
        } else if controller(&found.metadata).is_none() && found.spec.project_name() != wanted.spec.project_name() {
            let reason =
                format!("it exists in the project {}, and is adopted only within that", found.spec.project_name());
            plan.refused.insert(name.clone(), reason);
        } else if found.metadata.deletion_timestamp.is_none() {
            plan.update.extend(update(snapshot, policy, wanted, found).map(|patch| (name.clone(), patch)));
        }
    }
    if policy.delete {
        let wanted: BTreeSet<_> = desired.iter().map(|wanted| &wanted.metadata.name).collect();
        let surplus = live.iter().filter(|(name, found)| {
            !wanted.contains(name)
                && !plan.refused.contains_key(*name)
                && owns(set, found)
                && found.metadata.deletion_timestamp.is_none()
        });
        plan.delete = surplus.map(|(_, found)| found.clone()).collect();
    }
    // An Application that can't be made may be the successor of one that would be deleted.
    let unmade = plan.refused.keys().any(|name| !live.get(name).is_some_and(|found| owns(set, found)));
    if unmade || !snapshot.complete {
        plan.withheld = std::mem::take(&mut plan.delete).len();
    }
    Ok(plan)
}

/// The generated names that no Application can have, and why.
pub fn name_faults(desired: &[ApplicationTemplate]) -> BTreeMap<String, String> {
    let is_label = |label: &str| {
        let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        !label.is_empty() && label.chars().all(allowed) && !label.starts_with('-') && !label.ends_with('-')
    };
    let (mut seen, mut faults) = (BTreeSet::new(), BTreeMap::new());
    for name in desired.iter().map(|wanted| &wanted.metadata.name) {
        let fault = if name.len() > 253 || !name.split('.').all(is_label) {
            "the name is not valid: it takes at most 253 lower-case letters, digits, '-' and '.'"
        } else if !seen.insert(name) {
            "the ApplicationSet contains applications with duplicate name; put a parameter that differs in the name"
        } else {
            continue;
        };
        faults.insert(name.clone(), fault.to_owned());
    }
    faults
}

/// The generated Application as a Kubernetes object.
pub fn manifest(set: &ApplicationSet, wanted: &ApplicationTemplate) -> Value {
    let metadata = TemplateMeta { namespace: set.metadata.namespace.clone(), ..wanted.metadata.clone() };
    json!({"apiVersion": names::API_VERSION, "kind": "Application", "metadata": metadata, "spec": wanted.spec})
}

/// The part of a live Application that a template governs.
pub fn governed(application: &Application) -> ApplicationTemplate {
    let ObjectMeta { name, namespace, labels, annotations, finalizers, .. } = application.metadata.clone();
    let mut spec = application.spec.clone();
    normalize(&mut spec);
    ApplicationTemplate { metadata: TemplateMeta { name, namespace, labels, annotations, finalizers }, spec }
}

fn owner_reference(set: &ApplicationSet) -> OwnerReference {
    OwnerReference {
        api_version: names::API_VERSION.into(),
        kind: "ApplicationSet".into(),
        name: set.metadata.name.clone(),
        uid: set.metadata.uid.clone(),
        controller: Some(true),
        block_owner_deletion: Some(true),
    }
}

fn update(snapshot: &Snapshot, policy: Policy, wanted: &ApplicationTemplate, found: &Application) -> Option<Value> {
    let set = snapshot.set;
    let (mut patch, mut nulls) = (json!({}), Vec::new());
    if policy.update {
        let current = governed(found);
        let target = target(snapshot, wanted, &current);
        if target != current {
            patch = merge_patch(&to_json(&current), &to_json(&target));
            nulls = values_with_nulls(&current.spec, &target.spec);
        }
    }
    if !owns(set, found) {
        // Argo CD gives what it adopts the template's finalizers under any policy, and so may preserve its resources.
        let live = &found.metadata.finalizers;
        let preserves = !wanted.metadata.finalizers.iter().any(|name| name.starts_with(finalizer::RESOURCES));
        if !policy.update && preserves && live.iter().any(|name| name.starts_with(finalizer::RESOURCES)) {
            patch["metadata"]["finalizers"] =
                live.iter().filter(|name| !name.starts_with(finalizer::RESOURCES)).map(String::as_str).collect();
        }
        let others = found.metadata.owner_references.iter();
        let others = others.filter(|owner| owner.controller != Some(true) && owner.uid != set.metadata.uid);
        patch["metadata"]["ownerReferences"] = others.chain([&owner_reference(set)]).map(to_json).collect();
    }
    let patch = (patch != json!({})).then(|| guarded(patch, &found.metadata))?;
    if nulls.is_empty() {
        return Some(patch);
    }
    let (from, mut steps) = (json!({"metadata": found.metadata, "spec": found.spec}), Vec::new());
    let mut to = from.clone();
    apply(&mut to, &patch);
    json_patch_steps("", &from, &to, &mut steps);
    steps.extend(nulls);
    steps.push(json!({"op": "add", "path": "/metadata/resourceVersion", "value": found.metadata.resource_version}));
    Some(steps.into())
}

/// The step that stores a `valuesObject` with a null in it, which a merge patch would read as a removal. The list of
/// `sources` needs none, since it is sent whole.
fn values_with_nulls(current: &ApplicationSpec, target: &ApplicationSpec) -> Vec<Value> {
    let values = |spec: &ApplicationSpec| to_json(&spec.source)["helm"]["valuesObject"].clone();
    let (old, new) = (values(current), values(target));
    let is_needed = old != new && without_nulls(&new) != new;
    Vec::from_iter(is_needed.then(|| json!({"op": "add", "path": "/spec/source/helm/valuesObject", "value": new})))
}

/// Applies a JSON patch, which is a list, or else a merge patch.
pub fn apply(object: &mut Value, patch: &Value) {
    match serde_json::from_value::<json_patch::Patch>(patch.clone()) {
        // The steps were worked out from this very object.
        Ok(steps) => drop(json_patch::patch(object, &steps)),
        Err(_) => json_patch::merge(object, patch),
    }
}

/// The patch, made to fail if the object has changed since it was read.
pub fn guarded(mut patch: Value, metadata: &ObjectMeta) -> Value {
    patch["metadata"]["resourceVersion"] = json!(metadata.resource_version);
    patch
}

/// What the Application should become: the generated one, with the live values of what others may change.
fn target(snapshot: &Snapshot, wanted: &ApplicationTemplate, current: &ApplicationTemplate) -> ApplicationTemplate {
    let mut target = wanted.clone();
    if let Some(ignored) = snapshot.ignored.get(&wanted.metadata.name) {
        let (live, mut desired) = (to_json(current), to_json(wanted));
        ignored.iter().for_each(|fields| fields.carry(&live, &mut desired));
        target = serde_json::from_value(desired).unwrap_or_else(|_| current.clone());
        normalize(&mut target.spec);
    }
    let (to, from) = (&mut target.metadata, &current.metadata);
    (to.name, to.namespace) = (from.name.clone(), from.namespace.clone());
    for PreservedFields { annotations, labels } in [&snapshot.set.spec.preserved_fields, &snapshot.rules.preserved] {
        to.annotations.extend(from.annotations.clone().into_iter().filter(|(key, _)| annotations.contains(key)));
        to.labels.extend(from.labels.clone().into_iter().filter(|(key, _)| labels.contains(key)));
    }
    let is_controllers =
        |key: &str| CONTROLLERS_ANNOTATIONS.contains(&key) || annotation::NEVER_DECLARED.contains(&key);
    to.annotations.retain(|key, _| !is_controllers(key));
    to.annotations.extend(from.annotations.clone().into_iter().filter(|(key, _)| is_controllers(key)));

    let is_hooks = |name: &str| name.starts_with(finalizer::PRE_DELETE) || name.starts_with(finalizer::POST_DELETE);
    let mut finalizers = from.finalizers.clone();
    finalizers.retain(|name| is_hooks(name) || to.finalizers.contains(name));
    finalizers.extend(to.finalizers.drain(..).filter(|name| !from.finalizers.contains(name)));
    to.finalizers = finalizers;
    target
}

/// The patch that lets an Application outlive its ApplicationSet.
pub fn release(set: &ApplicationSet, application: &Application) -> Value {
    let others: Vec<_> =
        application.metadata.owner_references.iter().filter(|one| one.uid != set.metadata.uid).collect();
    guarded(json!({"metadata": {"ownerReferences": others}}), &application.metadata)
}

/// The patch that lets an object go without deleting what it manages, if it needs one.
pub fn without_cascade(metadata: &ObjectMeta) -> Option<Value> {
    let others: Vec<_> = metadata.finalizers.iter().filter(|name| !name.starts_with(finalizer::RESOURCES)).collect();
    (others.len() < metadata.finalizers.len()).then(|| guarded(json!({"metadata": {"finalizers": others}}), metadata))
}

/// Whether the Applications outlast the ApplicationSet's deletion. Kubernetes deletes them as soon as it is gone. Only a
/// finalizer leaves time to release them, and a deletion in the background drops the two that the garbage collector has.
pub fn releases_on_deletion(set: &ApplicationSet, policy: Policy) -> bool {
    let lingers = |name: &String| !["orphan", "foregroundDeletion"].contains(&name.as_str());
    !policy.delete && set.metadata.finalizers.iter().any(lingers)
}
