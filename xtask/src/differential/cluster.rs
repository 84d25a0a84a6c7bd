//! One system on its own control plane, as all the scenarios share it.

use std::collections::HashSet;

use parking_lot::Mutex;
use serde_json::{Value, json};
use windlass_testbed::{AuditLog, Error as TestbedError, Kube, Request};

use super::manifests::Address;
use crate::bench::stand::{CONTROL_NAMESPACE, Stand, System};
use crate::error::Result;

const EXCLUSIONS: &str = "resource.exclusions";

pub struct Cluster {
    pub system: System,
    /// Stands for the operator that adopts an object.
    pub owner: Value,
    kube: Kube,
    /// With the plural, namespace and name of each delete request that has been read and not yet taken.
    audit: Mutex<(AuditLog, HashSet<[String; 3]>)>,
    settings_lock: Mutex<()>,
}

impl Cluster {
    pub fn new(stand: &Stand, system: System) -> Self {
        let kube = stand.kube().clone();
        let owner =
            json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "owner"}});
        let audit = Mutex::new((stand.plane.audit(), HashSet::new()));
        Self { system, owner: kube.create("", &owner), kube, audit, settings_lock: Mutex::new(()) }
    }

    pub fn name(&self) -> &'static str {
        if self.system == System::Windlass { "Windlass" } else { "Argo CD" }
    }

    pub fn get(&self, path: &str) -> Result<Option<Value>> {
        self.unless_refused_with(&[404], "GET", path, None)
    }

    pub fn create(&self, collection: &str, object: &Value) -> Result<()> {
        Ok(self.kube.request("POST", collection, Some(object)).map(drop)?)
    }

    /// Does nothing if the object exists, or if its namespace has been deleted.
    pub fn create_if_possible(&self, collection: &str, object: &Value) -> Result<()> {
        self.unless_refused_with(&[404, 409], "POST", collection, Some(object)).map(drop)
    }

    /// Does nothing if the object has gone.
    pub fn patch(&self, path: &str, patch: &Value) -> Result<()> {
        self.unless_refused_with(&[404], "PATCH", path, Some(patch)).map(drop)
    }

    pub fn delete(&self, path: &str) -> Result<()> {
        self.unless_refused_with(&[404], "DELETE", path, None).map(drop)
    }

    fn unless_refused_with(
        &self,
        codes: &[u16],
        method: &str,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Option<Value>> {
        match self.kube.request(method, path, body) {
            Err(TestbedError::Refused { code, .. }) if codes.contains(&code) => Ok(None),
            reply => Ok(Some(reply?)),
        }
    }

    /// Sets keys of `argocd-cm`.
    pub fn configure(&self, data: &Value) -> Result<()> {
        self.patch(&settings_path(), &json!({"data": data}))
    }

    pub fn exclude_group(&self, group: &str) -> Result<()> {
        let _lock = self.settings_lock.lock();
        let settings = self.kube.request("GET", &settings_path(), None)?;
        let text = settings["data"][EXCLUSIONS].as_str().unwrap_or("[]");
        let mut exclusions: Vec<Value> = serde_json::from_str(text).map_err(TestbedError::from)?;
        exclusions.push(json!({"apiGroups": [group], "kinds": ["*"]}));
        self.configure(&json!({EXCLUSIONS: json!(exclusions).to_string()}))
    }

    /// Whether the system has deleted the object since this was last asked.
    pub fn take_delete_request(&self, address: &Address) -> Result<bool> {
        let (log, deleted) = &mut *self.audit.lock();
        for request in log.take_events()?.iter().map(Request::from_event) {
            if request.is_write() && request.verb == "delete" {
                // The audit log gives a Namespace its own name as its namespace.
                let namespace = if request.resource == "namespaces" { String::new() } else { request.namespace };
                deleted.insert([request.resource, namespace, request.name]);
            }
        }
        Ok(deleted.remove(&[address.plural.to_owned(), address.namespace.clone(), address.name.clone()]))
    }
}

fn settings_path() -> String {
    format!("/api/v1/namespaces/{CONTROL_NAMESPACE}/configmaps/argocd-cm")
}
