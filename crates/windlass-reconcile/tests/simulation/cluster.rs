//! The API servers: live objects, and Applications with resource versions, finalizers and a watch.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use windlass_api::names::annotation::TRACKING_ID;
use windlass_api::{Application, Health, HealthCode};
use windlass_core::item::Observed;
use windlass_core::object::ObjectKey;
use windlass_core::sync::{Action, Outcome, Verb};
use windlass_reconcile::Update;

use crate::world::{Job, World};

pub struct Live {
    pub server: String,
    pub object: Value,
    /// As its Application sees it, but for the comparison and the health.
    pub observed: Observed,
    pub healthy_at: Duration,
}

impl World {
    pub fn create_application(&mut self, object: &Value) -> String {
        let mut application: Application = serde_json::from_value(object.clone()).unwrap();
        if let Some(old) = self.applications.get(&application.metadata.name) {
            let (spec, annotations) = (application.spec, application.metadata.annotations);
            application = Application { spec, ..(**old).clone() };
            application.metadata.annotations.extend(annotations);
        } else {
            application.metadata.uid = self.new_uid();
        }
        let uid = application.metadata.uid.clone();
        self.put_application(application);
        uid
    }

    pub fn edit_application(&mut self, name: &str, edit: impl FnOnce(&mut Application)) {
        let mut application = (*self.applications[name]).clone();
        edit(&mut application);
        self.put_application(application);
    }

    pub fn delete_application(&mut self, name: &str) {
        let now = self.now().time.into();
        self.edit_application(name, |application| application.metadata.deletion_timestamp = Some(now));
    }

    fn put_application(&mut self, mut application: Application) {
        application.metadata.resource_version = (self.changes.len() + 1).to_string();
        let name = application.metadata.name.clone();
        let is_gone = application.metadata.deletion_timestamp.is_some() && application.metadata.finalizers.is_empty();
        let application = (!is_gone).then(|| Arc::new(application));
        let old = match &application {
            Some(application) => self.applications.insert(name.clone(), application.clone()),
            None => self.applications.remove(&name),
        };
        let state = |application: &Arc<Application>| (application.status.health_code(), application.status.sync_code());
        if old.as_ref().map(state) != application.as_ref().map(state) {
            self.wake_owner(&name);
        }
        if is_gone {
            self.live.remove(&name);
        }
        self.changes.push((name, application));
        for controller in 0..self.controllers.len() {
            self.after(1..200, Job::Watch(controller));
        }
    }

    /// Returns the Application as it is stored now, unless it had changed since `old`, or is gone.
    pub fn store(&mut self, old: &Arc<Application>, update: Update) -> Option<Arc<Application>> {
        let name = &old.metadata.name;
        self.applications
            .get(name)
            .filter(|stored| stored.metadata.resource_version == old.metadata.resource_version)?;
        if !update.is_urgent(old) && update.status == old.status {
            return Some(old.clone());
        }
        let mut metadata = old.metadata.clone();
        for (name, value) in update.annotations {
            metadata.annotations.remove(name);
            metadata.annotations.extend(value.map(|value| (name.to_owned(), value)));
        }
        metadata.finalizers = update.finalizers.unwrap_or(metadata.finalizers);
        let operation = update.operation.map_or_else(|| old.operation.clone(), |operation| operation.map(Box::new));
        let (api_version, kind, spec) = (old.api_version.clone(), old.kind.clone(), old.spec.clone());
        self.put_application(Application { api_version, kind, metadata, spec, status: update.status, operation });
        self.applications.get(name).cloned()
    }

    /// As the Application `viewer` sees it. A child is as healthy as it says, once it is Synced.
    pub fn observe(&self, name: &str, viewer: &str) -> Option<Observed> {
        let live = self.live.get(name)?;
        let mut observed = live.observed.clone();
        observed.ownership = Observed::read(&Value::Null, observed.tracker.as_deref(), viewer).ownership;
        let is_healthy = match self.applications.get(name) {
            Some(child) => {
                observed.is_deleting = child.metadata.deletion_timestamp.is_some();
                let is_missing = |resource: &windlass_api::ResourceStatus| {
                    resource.health.as_ref().is_some_and(|health| health.status == HealthCode::Missing)
                };
                child.status.health_code() == HealthCode::Healthy && !child.status.resources.iter().any(is_missing)
            }
            None => self.clock >= live.healthy_at,
        };
        let code = if is_healthy { HealthCode::Healthy } else { HealthCode::Progressing };
        observed.health = Some(Health::new(if self.degraded.contains(name) { HealthCode::Degraded } else { code }, ""));
        Some(observed)
    }

    /// Someone changes an object by hand.
    pub fn drift(&mut self, name: &str) {
        if let Some(live) = self.live.get_mut(name) {
            live.object["data"]["version"] = "by hand".into();
            self.note(format!("someone edits {name}"));
            self.wake_owner(name);
        }
    }

    pub fn write(&mut self, writer: &Application, Action { subject, verb }: &Action) -> Outcome {
        let (name, by) = (&subject.key.name, &writer.metadata.name);
        match verb {
            Verb::Apply(apply) => {
                let object = apply.declared.manifest.object();
                let old = self.live.get(name);
                if old.is_some_and(|old| old.object == object && old.observed.tracker.as_deref() == Some(by)) {
                    return Outcome::Done("unchanged".into());
                }
                let (known_uid, verb) =
                    (old.map(|old| old.observed.uid.clone()), if old.is_some() { "updates" } else { "creates" });
                self.note(format!("{by} {verb} {name}"));
                self.wake_owner(name);
                let uid = match ObjectKey::makes_applications(&subject.key) {
                    true => {
                        let mut tracked = object.clone();
                        tracked["metadata"]["annotations"][TRACKING_ID] = by.as_str().into();
                        self.create_application(&tracked)
                    }
                    false => known_uid.unwrap_or_else(|| self.new_uid()),
                };
                let starts_in = object["data"]["startsIn"].as_u64().unwrap_or(0);
                self.after(starts_in * 1000..starts_in * 1000 + 1, Job::Changed(name.clone()));
                let observed = Observed { uid, ..Observed::read(&object, Some(by), by) };
                let (server, healthy_at) =
                    (writer.spec.destination.server.clone(), self.clock + Duration::from_secs(starts_in));
                self.live.insert(name.clone(), Live { server, object, observed, healthy_at });
            }
            Verb::Prune(permit) => {
                let Some(Live { observed, .. }) = self.live.get(name) else { return Outcome::Done("gone".into()) };
                if observed.uid != permit.uid() || observed.tracker.as_deref() != Some(by) {
                    return Outcome::Outdated;
                }
                self.note(format!("{by} deletes {name}"));
                self.assert_may_delete(writer, name);
                if self.applications.contains_key(name) {
                    self.delete_application(name);
                } else {
                    self.live.remove(name);
                }
            }
            other => panic!("the model has no {other:?}"),
        }
        Outcome::Done(String::new())
    }
}
