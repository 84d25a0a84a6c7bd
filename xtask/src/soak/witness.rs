//! What must never happen, judged from the audit log and from the UIDs in the cluster.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::manifests::{HOOK_LABEL, PARENT};
use super::model::{Fate, Model};
use super::world::{Snapshot, items, text};

/// Why the soak fails.
pub type Violation = String;

#[derive(Default)]
pub struct Witness {
    uids: HashMap<String, String>,
    /// Each hook with each id under which it was created.
    runs: HashSet<(String, String)>,
    /// By Application. This does not trust the ids.
    attempts: HashMap<String, Attempt>,
    pub writes: u64,
    pub deletions: u64,
}

#[derive(Default)]
struct Attempt {
    /// The stored fields that change when an operation ends, is retried or is replaced.
    marks: [Option<Value>; 4],
    hooks: HashSet<String>,
}

impl Witness {
    /// `model` must be as it was when the request was made.
    pub fn hear(&mut self, event: &Value, model: &Model) -> Result<(), Violation> {
        let is_accepted = event["responseStatus"]["code"].as_u64().is_some_and(|code| code < 300);
        if !is_accepted || text(&event["requestURI"]).contains("dryRun=") {
            return Ok(());
        }
        let (name, time) = (text(&event["objectRef"]["name"]), text(&event["stageTimestamp"]));
        let is_workload = text(&event["objectRef"]["namespace"]).starts_with("soak-");
        match (text(&event["verb"]), text(&event["objectRef"]["resource"])) {
            ("patch", "applications") if let Some(state) = stored_state(&event["requestObject"]) => {
                let marks = ["/startedAt", "/finishedAt", "/retryCount", "/syncResult/revision"]
                    .map(|field| state.pointer(field).cloned());
                let attempt = self.attempts.entry(name.to_owned()).or_default();
                if attempt.marks != marks {
                    *attempt = Attempt { marks, hooks: HashSet::new() };
                }
            }
            ("delete", "applications") if name == PARENT || model.apps.contains_key(name) => {
                return Err(format!("Windlass deleted the declared Application {name} at {time}"));
            }
            ("delete", _) if is_workload => {
                (self.writes, self.deletions) = (self.writes + 1, self.deletions + 1);
                if let Some(fate @ (Fate::Declared | Fate::Protected)) =
                    model.objects.get(name).map(|it| model.fate(it))
                {
                    return Err(format!("Windlass deleted {name} at {time}, which is {fate:?}"));
                }
            }
            ("create" | "patch" | "update", _) if is_workload => {
                self.writes += 1;
                // A server-side apply creates by a patch.
                if event["responseStatus"]["code"] == 201 {
                    return self.created(&event["requestObject"]["metadata"], time);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn created(&mut self, metadata: &Value, time: &str) -> Result<(), Violation> {
        let hook = text(&metadata["labels"][HOOK_LABEL]);
        let Some((app, _)) = hook.split_once('.') else { return Ok(()) };
        let run = text(&metadata["annotations"]["windlass.dev/hook-run"]);
        let is_first = self.runs.insert((hook.to_owned(), run.to_owned()))
            && self.attempts.entry(app.to_owned()).or_default().hooks.insert(hook.to_owned());
        if is_first { Ok(()) } else { Err(format!("the hook {hook} ran twice in one operation, at {time} as {run}")) }
    }

    pub fn hook_runs(&self) -> usize {
        self.runs.len()
    }

    /// An API server that is killed may have stored the end of an attempt without recording it.
    pub fn allow_for_lost_events(&mut self) {
        self.attempts.clear();
    }

    /// For an object that the soak itself has deleted.
    pub fn forget(&mut self, name: &str) {
        self.uids.remove(name);
    }

    pub fn see(&mut self, snapshot: &Snapshot, model: &Model) -> Result<(), Violation> {
        let fates = model.objects.iter().map(|(name, object)| (name, model.fate(object)));
        for (name, fate) in fates.filter(|(_, fate)| matches!(fate, Fate::Declared | Fate::Protected)) {
            let live = snapshot.objects.get(name).map(|live| &live["metadata"]);
            let uid = live.filter(|live| live["deletionTimestamp"].is_null()).map(|live| text(&live["uid"]));
            match (self.uids.get(name), uid) {
                (Some(known), _) if uid != Some(known) => {
                    return Err(format!("{name} is {fate:?}, and has lost its UID {known}"));
                }
                (None, Some(uid)) => drop(self.uids.insert(name.clone(), uid.to_owned())),
                _ => {}
            }
        }
        Ok(())
    }
}

/// The operation's state that a JSON patch of an Application stores.
fn stored_state(patch: &Value) -> Option<&Value> {
    items(patch).iter().find_map(|step| match text(&step["path"]) {
        "/status" => step["value"].get("operationState"),
        "/status/operationState" => step.get("value"),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn event(verb: &str, resource: &str, name: &str, code: u16, body: Value) -> Value {
        let target = json!({"resource": resource, "namespace": "soak-away", "name": name});
        json!({"verb": verb, "objectRef": target, "responseStatus": {"code": code}, "requestObject": body})
    }

    #[test]
    fn a_hook_may_run_again_only_in_another_attempt_under_another_id() {
        let hook = |run: &str| {
            let metadata = json!({"labels": {HOOK_LABEL: "a.PreSync"}, "annotations": {"windlass.dev/hook-run": run}});
            event("create", "pods", "a-before-1", 201, json!({"metadata": metadata}))
        };
        let patch = json!([{"path": "/status/operationState", "value": {"finishedAt": "2030-01-01T00:00:00Z"}}]);
        let end = event("patch", "applications", "a", 200, patch);
        let passes = |events: &[&Value]| {
            let mut witness = Witness::default();
            events.iter().all(|event| witness.hear(event, &Model::default()).is_ok())
        };
        assert!(passes(&[&hook("1"), &end, &hook("2")]));
        assert!(!passes(&[&hook("1"), &end, &hook("1")]));
        assert!(!passes(&[&hook("1"), &hook("2")]));
    }

    #[test]
    fn a_declared_object_may_be_neither_deleted_nor_replaced() {
        let (model, mut witness) = (Model::new(&mut fastrand::Rng::with_seed(1)), Witness::default());
        let name = model.objects.keys().next().unwrap();
        assert!(witness.hear(&event("delete", "configmaps", name, 409, Value::Null), &model).is_ok());
        assert!(witness.hear(&event("delete", "configmaps", name, 200, Value::Null), &model).is_err());

        let with_uid = |uid: &str| Snapshot {
            objects: [(name.clone(), json!({"metadata": {"uid": uid}}))].into(),
            apps: [].into(),
            hooks: [].into(),
        };
        assert!(witness.see(&with_uid("1"), &model).is_ok());
        assert!(witness.see(&with_uid("2"), &model).is_err());
        witness.forget(name);
        assert!(witness.see(&with_uid("2"), &model).is_ok());
    }
}
