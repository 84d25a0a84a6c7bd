//! Finds the changes of a plan that are held although no rule names them: those that take an Application out of a
//! policy, and those that endanger Windlass itself.

use serde_json::Value;
use windlass_api::names;
use windlass_core::change::{Change, ChangeVerb};
use windlass_core::object::ObjectKey;
use windlass_policy::{Exit, Fleet, Policies, Verdict, exit_verdicts, installation};
use windlass_reconcile::plan::{may_cause_exit, may_meet_safeguard};

use crate::AppContext;
use crate::changes::Prepared;
use crate::compare::CompareError;
use crate::{Context, Inspector};
use windlass_core::object::ApplicationKey;

/// Whether a write to this key may meet a safeguard.
pub fn may_hold(app: &AppContext, policies: &Policies, key: &ObjectKey) -> bool {
    may_meet_safeguard(&app.context.store.namespaces, policies, key)
}

/// `prepared` is the write, unless the change is a deletion.
pub async fn verdicts(
    app: &AppContext,
    policies: &Policies,
    change: &Change,
    prepared: Option<&Prepared>,
) -> Result<Vec<Verdict>, CompareError> {
    if !may_hold(app, policies, &change.key) || !is_at_home(app, change) {
        return Ok(Vec::new());
    }
    let verdicts = |after: Option<&Value>| {
        let mut verdicts = exit_verdicts(&change.key, &app.context.exits(policies, &change.key, after));
        verdicts.extend(installation::verdict(&app.context.store.namespaces.control_plane, change, after));
        verdicts
    };
    let as_declared = verdicts(change.object.as_ref());
    // An update keeps the labels and the replicas that others have set, which the declaration alone does not show.
    match prepared.filter(|_| change.verb == ChangeVerb::Update && !as_declared.is_empty()) {
        Some(prepared) => Ok(match prepared.merged(app).await? {
            Some(merged) => verdicts(Some(&merged)),
            None => as_declared,
        }),
        None => Ok(as_declared),
    }
}

/// The control plane's cluster may be registered under any address, and then shows by holding the Application's UID.
fn is_at_home(app: &AppContext, change: &Change) -> bool {
    let (context, own) = (&app.context, &app.application.metadata);
    let key = ApplicationKey { namespace: change.key.namespace.clone(), name: change.key.name.clone() };
    app.spec.server == names::IN_CLUSTER_SERVER
        || app.cluster.api().server() == context.store.api.server()
        || app.cluster.uid(&ObjectKey::new(names::GROUP, "Application", &own.namespace, &own.name)).as_deref()
            == Some(&own.uid)
        || context.store.applications.get(&key).is_some_and(|child| child.metadata.uid == change.uid)
}

impl Inspector {
    /// Who leaves which policy by a change whose new object is as the API server would store it.
    pub fn exits(&self, policies: &Policies, change: &Change) -> Vec<Exit> {
        let app = &self.app;
        if is_at_home(app, change) {
            app.context.exits(policies, &change.key, change.object.as_ref())
        } else {
            Vec::new()
        }
    }

    /// What the built-in rules say of such a change.
    pub fn danger_to_installation(&self, change: &Change) -> Option<Verdict> {
        let namespace = &self.app.context.store.namespaces.control_plane;
        installation::verdict(namespace, change, change.object.as_ref()).filter(|_| is_at_home(&self.app, change))
    }
}

impl Context {
    /// For a write to an object of the control plane's cluster. `after` is absent for a deletion.
    fn exits(&self, policies: &Policies, key: &ObjectKey, after: Option<&Value>) -> Vec<Exit> {
        if !may_cause_exit(&self.store.namespaces, policies, key) {
            return Vec::new();
        }
        let applications = match ApplicationKey::of_object(key) {
            Some(key) => Vec::from_iter(self.store.applications.get(&key)),
            None => self.store.applications.all(),
        };
        let settings = self.store.settings.borrow().clone();
        let fleet = Fleet {
            applications: &applications,
            clusters: &settings.clusters,
            namespace: &self.store.namespaces.control_plane,
        };
        policies.exits_by_write(fleet, key, after)
    }
}
