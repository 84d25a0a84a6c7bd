//! Finds the changes of a plan that take an Application out of a policy.

use serde_json::Value;
use windlass_api::names;
use windlass_core::change::{Change, ChangeVerb};
use windlass_core::object::ObjectKey;
use windlass_policy::{Exit, Fleet, Policies, Verdict, exit_verdicts};

use super::changes::Prepared;
use super::compare::CompareError;
use super::scene::Scene;
use crate::{ApplicationKey, Context, Inspector};

/// Whether a write to this key can change what the policies select.
pub fn may_cause(scene: &Scene, policies: &Policies, key: &ObjectKey) -> bool {
    let options = &scene.context.options;
    let matters = match () {
        () if key.is(names::GROUP, "Application") => options.reconciles(&key.namespace),
        () if key.is_secret() => options.reads_cluster_secrets_in(&key.namespace),
        () => key.is(names::WINDLASS_GROUP, "ChangePolicy") && key.namespace == options.namespace,
    };
    matters && !policies.is_empty()
}

/// `prepared` is the write, unless the change is a deletion.
pub async fn verdicts(
    scene: &Scene,
    policies: &Policies,
    change: &Change,
    prepared: Option<&Prepared>,
) -> Result<Vec<Verdict>, CompareError> {
    if !may_cause(scene, policies, &change.key) || !is_at_home(scene, change) {
        return Ok(Vec::new());
    }
    let verdicts = |after| exit_verdicts(&change.key, &scene.context.exits(policies, &change.key, after));
    let as_declared = verdicts(change.object.as_ref());
    // An update keeps the labels that others have set, which the declaration alone does not show.
    match prepared.filter(|_| change.verb == ChangeVerb::Update && !as_declared.is_empty()) {
        Some(prepared) => Ok(match prepared.merged(scene).await? {
            Some(merged) => exit_verdicts(&change.key, &scene.context.exits(policies, &change.key, Some(&merged))),
            None => as_declared,
        }),
        None => Ok(as_declared),
    }
}

/// The control plane's cluster may be registered under any address, and then shows by holding the Application's UID.
fn is_at_home(scene: &Scene, change: &Change) -> bool {
    let (context, own) = (&scene.context, &scene.application.metadata);
    let key = ApplicationKey { namespace: change.key.namespace.clone(), name: change.key.name.clone() };
    scene.spec.server == names::IN_CLUSTER_SERVER
        || scene.cluster.api().server() == context.api.server()
        || scene.cluster.uid(&ObjectKey::new(names::GROUP, "Application", &own.namespace, &own.name)).as_deref()
            == Some(&own.uid)
        || context.applications.get(&key).is_some_and(|child| child.metadata.uid == change.uid)
}

impl Inspector {
    /// Who leaves which policy by a change whose new object is as the API server would store it.
    pub fn exits(&self, policies: &Policies, change: &Change) -> Vec<Exit> {
        let scene = &self.scene;
        if may_cause(scene, policies, &change.key) && is_at_home(scene, change) {
            scene.context.exits(policies, &change.key, change.object.as_ref())
        } else {
            Vec::new()
        }
    }
}

impl Context {
    /// For a write to an object of the control plane's cluster. `after` is absent for a deletion.
    fn exits(&self, policies: &Policies, key: &ObjectKey, after: Option<&Value>) -> Vec<Exit> {
        let applications = if key.is(names::GROUP, "Application") {
            let key = ApplicationKey { namespace: key.namespace.clone(), name: key.name.clone() };
            Vec::from_iter(self.applications.get(&key))
        } else {
            self.applications.all()
        };
        let settings = self.settings.borrow().clone();
        let fleet =
            Fleet { applications: &applications, clusters: &settings.clusters, namespace: &self.options.namespace };
        policies.exits_by_write(fleet, key, after)
    }
}
