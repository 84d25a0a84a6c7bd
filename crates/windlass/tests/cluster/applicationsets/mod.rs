//! ApplicationSets: their generators, the life of their Applications, and rollouts.

mod generators;
mod observing;
mod ownership;
mod parameters;
mod preview;
mod rollout;
mod services;

use std::collections::BTreeMap;

use crate::harness::{App, Case, Value, With, items, json, objects, text, wait};

const KIND: &str = "ApplicationSet";
const REFRESH: &str = "argocd.argoproj.io/application-set-refresh";

/// The ApplicationSet with the test's name. Its Applications are called `NAME-SUFFIX`, and are known here by suffix.
struct Set<'a>(&'a Case);

/// Each Application's suffix is the parameter `id`, unless `spec` says otherwise.
fn manifest(case: &Case, spec: Value) -> Value {
    let template =
        json!({"metadata": {"name": format!("{}-{{{{.id}}}}", case.name)}, "spec": case.application()["spec"]});
    let spec = json!({"goTemplate": true, "template": template}).with(spec);
    objects::object("argoproj.io/v1alpha1", KIND, &case.name).with(json!({"spec": spec}))
}

fn list(ids: &[&str]) -> Value {
    json!({"list": {"elements": ids.iter().map(|id| json!({"id": id})).collect::<Value>()}})
}

fn named(case: &Case, suffix: &str) -> Value {
    json!({"metadata": {"name": format!("{}-{suffix}", case.name)}})
}

impl<'a> Set<'a> {
    #[track_caller]
    fn create(case: &'a Case, spec: Value) -> Self {
        case.kube.create(&case.control_namespace, &manifest(case, spec));
        Self(case)
    }

    fn find(&self) -> Option<Value> {
        self.0.kube.get(KIND, &self.0.control_namespace, &self.0.name)
    }

    #[track_caller]
    fn patch(&self, patch: Value) {
        self.0.kube.patch(KIND, &self.0.control_namespace, &self.0.name, &patch);
    }

    #[track_caller]
    fn change(&self, spec: Value) {
        self.patch(json!({"spec": spec}));
    }

    fn delete(&self) {
        self.0.kube.delete(KIND, &self.0.control_namespace, &self.0.name);
    }

    fn ask_for_refresh(&self) {
        self.patch(json!({"metadata": {"annotations": {REFRESH: "true"}}}));
    }

    /// Returns once a whole pass has run.
    #[track_caller]
    fn refresh(&self) {
        self.ask_for_refresh();
        wait::until("the refresh to end", || self.find().unwrap()["metadata"]["annotations"][REFRESH].is_null());
    }

    fn app(&self, suffix: &str) -> App {
        App::named(&self.0.control_namespace, &format!("{}-{suffix}", self.0.name))
    }

    fn applications(&self) -> BTreeMap<String, Value> {
        let (all, prefix) = (self.0.kube.list("Application", &self.0.control_namespace), format!("{}-", self.0.name));
        all.into_iter()
            .filter_map(|one| Some((text(&one["metadata"]["name"]).strip_prefix(&prefix)?.into(), one)))
            .collect()
    }

    /// The suffixes of the Applications that are not being deleted, with spaces between them.
    fn names(&self) -> String {
        let alive = self.applications().into_iter().filter(|(_, one)| one["metadata"]["deletionTimestamp"].is_null());
        alive.map(|(suffix, _)| suffix).collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    fn await_names(&self, names: &str) -> BTreeMap<String, Value> {
        wait::until(&format!("the Applications {names:?}"), || self.names() == names);
        self.applications()
    }

    /// The message of this condition, if it is true.
    fn condition(&self, kind: &str) -> Option<String> {
        let set = self.find()?;
        let holds = |condition: &&Value| condition["type"] == kind && condition["status"] == "True";
        items(&set["status"]["conditions"]).iter().find(holds).map(|condition| text(&condition["message"]).to_owned())
    }

    #[track_caller]
    fn await_error(&self, part: &str) -> String {
        let what = format!("an error with {part:?}");
        wait::until_some(&what, || self.condition("ErrorOccurred").filter(|message| message.contains(part)))
    }

    #[track_caller]
    fn await_up_to_date(&self) {
        wait::until("the condition ResourcesUpToDate", || self.condition("ResourcesUpToDate").is_some());
    }
}
