//! An Application, driven as its user would drive it with kubectl.

use super::objects::{items, text};
use super::{HOME, Value, json, wait};

const REFRESH: &str = "argocd.argoproj.io/refresh";

/// Each wait returns the Application as it was then, and prints it if the wait fails.
pub struct App {
    pub namespace: String,
    pub name: String,
}

impl App {
    /// An Application that exists, or that something else is going to create.
    pub fn named(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.to_owned(), name: name.to_owned() }
    }

    /// `Null` if there is no such Application.
    #[track_caller]
    pub fn get(&self) -> Value {
        HOME.kube().get("Application", &self.namespace, &self.name).unwrap_or_default()
    }

    #[track_caller]
    pub fn patch(&self, patch: Value) {
        HOME.kube().patch("Application", &self.namespace, &self.name, &patch);
    }

    #[track_caller]
    pub fn delete(&self) {
        HOME.kube().delete("Application", &self.namespace, &self.name);
    }

    #[track_caller]
    pub fn until(&self, what: &str, mut check: impl FnMut(&Value) -> bool) -> Value {
        let reached = wait::poll(wait::PATIENCE, || Some(self.get()).filter(&mut check));
        let Some(application) = reached else {
            let mut last = self.get();
            last["metadata"]["managedFields"].take();
            panic!("timed out waiting for {what}. The Application is:\n{last}");
        };
        application
    }

    #[track_caller]
    pub fn await_sync(&self, status: &str) -> Value {
        self.until(status, |app| app["status"]["sync"]["status"] == status)
    }

    #[track_caller]
    pub fn await_health(&self, status: &str) -> Value {
        self.until(status, |app| app["status"]["health"]["status"] == status)
    }

    /// Waits until the Application is Synced and Healthy at a commit, with no operation under way.
    #[track_caller]
    pub fn await_deployed(&self, commit: &str) -> Value {
        self.until(&format!("Synced and Healthy at {commit}"), |app| {
            let (sync, health) = (&app["status"]["sync"], &app["status"]["health"]);
            sync["revision"] == commit && sync["status"] == "Synced" && health["status"] == "Healthy" && is_idle(app)
        })
    }

    /// Waits for a condition of a type, and returns its message.
    #[track_caller]
    pub fn await_condition(&self, kind: &str) -> String {
        let message = |app: &Value| {
            let condition = items(&app["status"]["conditions"]).iter().find(|condition| condition["type"] == kind);
            condition.map(|condition| text(&condition["message"]).to_owned())
        };
        message(&self.until(&format!("the condition {kind}"), |app| message(app).is_some())).unwrap()
    }

    /// Waits until the entry of `status.resources` for an object passes `check`, which sees `Null` while there is none.
    #[track_caller]
    pub fn await_resource(&self, kind: &str, name: &str, check: impl Fn(&Value) -> bool) -> Value {
        let entry = |app: &Value| Self::entry(&app["status"]["resources"], kind, name);
        entry(&self.until(&format!("the status of {kind} {name}"), |app| check(&entry(app))))
    }

    /// An object's entry in `status.resources` or in a sync result's `resources`, or `Null`.
    pub fn entry(resources: &Value, kind: &str, name: &str) -> Value {
        let found = items(resources).iter().find(|entry| entry["kind"] == kind && entry["name"] == name);
        found.cloned().unwrap_or_default()
    }

    /// Asks for a refresh, and waits until its result is stored.
    #[track_caller]
    pub fn refresh(&self) -> Value {
        self.refresh_as("normal")
    }

    #[track_caller]
    pub fn refresh_as(&self, kind: &str) -> Value {
        self.patch(json!({"metadata": {"annotations": {REFRESH: kind}}}));
        self.until("the refresh", |app| app["metadata"]["annotations"][REFRESH].is_null())
    }

    /// Asks for a sync, given as the content of `.operation.sync`.
    #[track_caller]
    pub fn start_sync(&self, sync: Value) {
        self.start_operation(json!({"sync": sync}));
    }

    /// As the API does, this drops the last operation's state, so that it cannot be taken for the new one's.
    #[track_caller]
    pub fn start_operation(&self, mut operation: Value) {
        let has_state = self.until("the last operation to end", is_idle)["status"]["operationState"].is_object();
        operation["initiatedBy"] = json!({"username": "tester"});
        let mut patch = json!({"operation": operation});
        if has_state {
            patch["status"] = json!({"operationState": null});
        }
        self.patch(patch);
    }

    /// Waits for an operation to end, and returns its state.
    #[track_caller]
    pub fn await_operation(&self) -> Value {
        let has_ended = |app: &Value| is_idle(app) && app["status"]["operationState"].is_object();
        self.until("the operation to end", has_ended)["status"]["operationState"].take()
    }

    /// Runs a sync that must succeed, and returns its state.
    #[track_caller]
    pub fn sync(&self, sync: Value) -> Value {
        self.start_sync(sync);
        let state = self.await_operation();
        assert_eq!(state["phase"], "Succeeded", "{}", state["message"]);
        state
    }

    /// Runs a sync that must not succeed, and returns its message together with those about single objects.
    #[track_caller]
    pub fn failing_sync(&self, sync: Value) -> String {
        self.start_sync(sync);
        let state = self.await_operation();
        assert_ne!(state["phase"], "Succeeded", "{state}");
        let messages =
            items(&state["syncResult"]["resources"]).iter().chain([&state]).map(|part| text(&part["message"]));
        messages.collect::<Vec<_>>().join("\n")
    }
}

fn is_idle(application: &Value) -> bool {
    let phase = &application["status"]["operationState"]["phase"];
    application["operation"].is_null() && phase != "Running" && phase != "Terminating"
}
