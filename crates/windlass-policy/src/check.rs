//! Runs the rules that apply to one Application.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Value, json};
use windlass_api::{Application, PolicyAction, Stage, names};
use windlass_core::change::Change;
use windlass_core::cluster::ClusterSpec;
use windlass_core::object::ObjectKey;

use crate::compile::{Policies, Rule, destination};
use crate::expression::{Failure, Inputs, Machine, Subject};
use crate::{Requests, Verdict};

/// The steps that one rule may take in one check: so many, and so many more for each object or change.
const BASE_COST: u64 = 1_000_000;
const COST_PER_OBJECT: u64 = 2_000;

pub struct Selected<'a> {
    rules: Vec<&'a Rule>,
    app: Value,
    cluster: Value,
    /// The variable, and what ends the messages of the rules that read it.
    requests: Option<(Value, String)>,
}

/// The status and the record are left out: verdicts are stored there, and a rule that read it would feed on its own result.
fn app_value(app: &Application) -> Value {
    let mut spec = json!(app.spec);
    spec["project"] = app.spec.project_name().into();
    let mut metadata = app.metadata.clone();
    metadata.annotations.remove(names::annotation::RECORD);
    json!({"apiVersion": names::API_VERSION, "kind": "Application", "metadata": metadata, "spec": spec})
}

impl Policies {
    /// The Application rules for a creation or an edit. Those of a policy that selects only the old Application hold
    /// too, or dropping a label would be a way around them.
    pub fn check_edit(
        &self,
        old: Option<&Application>,
        new: &Application,
        clusters: &[Arc<ClusterSpec>],
    ) -> Vec<Verdict> {
        self.check_edit_with(old, new, |app| destination(clusters, app))
    }

    /// As [`Self::check_edit`], where `cluster` tells each side's destination.
    pub fn check_edit_with(
        &self,
        old: Option<&Application>,
        new: &Application,
        cluster: impl Fn(&Application) -> Arc<ClusterSpec>,
    ) -> Vec<Verdict> {
        let mut rules = self.select(new, &cluster(new)).rules;
        for rule in old.map(|old| self.select(old, &cluster(old)).rules).unwrap_or_default() {
            if !rules.iter().any(|known| std::ptr::eq(*known, rule)) {
                rules.push(rule);
            }
        }
        Selected::new(rules, new, &cluster(new)).check_application(old)
    }
}

impl<'a> Selected<'a> {
    pub(crate) fn new(rules: Vec<&'a Rule>, app: &Application, cluster: &ClusterSpec) -> Self {
        if rules.is_empty() {
            return Self { rules, app: Value::Null, cluster: Value::Null, requests: None };
        }
        Self { app: app_value(app), ..Self::without_app(rules, cluster) }
    }

    pub(crate) fn without_app(rules: Vec<&'a Rule>, cluster: &ClusterSpec) -> Self {
        let cluster = json!({"name": cluster.name, "server": cluster.server, "labels": cluster.labels});
        Self { rules, app: Value::Null, cluster, requests: None }
    }

    /// Without them, a rule that reads `requests` fails.
    pub fn with_requests(self, requests: Option<&Requests>) -> Self {
        Self { requests: requests.map(|requests| (requests.to_variable(), requests.to_string())), ..self }
    }

    pub fn has(&self, stage: Stage) -> bool {
        self.at(stage).next().is_some()
    }

    /// `old` is the stored Application that this one is to replace, if any.
    pub fn check_application(&self, old: Option<&Application>) -> Vec<Verdict> {
        if !self.has(Stage::Application) {
            return Vec::new();
        }
        let old = old.map(app_value);
        self.check(
            Stage::Application,
            Inputs { old_app: old.as_ref(), ..self.inputs() },
            [Subject::Object(&self.app)].into_iter(),
        )
    }

    /// `objects` is a whole render, hooks included.
    pub fn check_manifests(&self, objects: &[Value]) -> Vec<Verdict> {
        self.check(Stage::Manifest, Inputs { objects, ..self.inputs() }, objects.iter().map(Subject::Object))
    }

    /// Checks every change of a plan.
    pub fn check_changes(&self, changes: &[Change]) -> Vec<Verdict> {
        self.check_some(changes, changes)
    }

    /// Checks one change, just before its request. `changes` is the whole plan.
    pub fn check_change(&self, change: &Change, changes: &[Change]) -> Vec<Verdict> {
        self.check_some(std::slice::from_ref(change), changes)
    }

    /// As [`Self::check_change`] for each of `some`, but what a rule computes from the whole plan is computed once.
    pub fn check_some(&self, some: &[Change], changes: &[Change]) -> Vec<Verdict> {
        if some.is_empty() {
            return Vec::new();
        }
        let views: Vec<Change> = some.iter().flat_map(Change::views).collect();
        let mut verdicts = self.check(
            Stage::Change,
            Inputs { changes, ..self.inputs() },
            some.iter().chain(&views).map(Subject::Change),
        );
        if !views.is_empty() {
            // A rule that both views of an object meet is met once.
            let mut seen = HashSet::new();
            verdicts.retain(|verdict| seen.insert(verdict.clone()));
        }
        verdicts
    }

    fn at(&self, stage: Stage) -> impl Iterator<Item = &'a Rule> {
        self.rules.iter().copied().filter(move |rule| rule.stage.is_none_or(|own| own == stage))
    }

    fn inputs(&self) -> Inputs<'_> {
        let requests = self.requests.as_ref().map(|(variable, _)| variable);
        Inputs { app: &self.app, cluster: &self.cluster, old_app: None, objects: &[], requests, changes: &[] }
    }

    fn check<'v>(
        &'v self,
        stage: Stage,
        inputs: Inputs<'v>,
        subjects: impl Iterator<Item = Subject<'v>> + Clone,
    ) -> Vec<Verdict> {
        let budget = BASE_COST + COST_PER_OBJECT * (inputs.objects.len() + inputs.changes.len()) as u64;
        let mut verdicts = Vec::new();
        for rule in self.at(stage) {
            let remark = self.requests.as_ref().filter(|_| rule.reads_requests()).map(|(_, remark)| remark);
            let mut say = |action, subject: Option<Subject<'_>>, message: String| {
                let message = match remark {
                    Some(remark) if message.is_empty() => remark.clone(),
                    Some(remark) => format!("{message} ({remark})"),
                    None => message,
                };
                let object = subject.map(|subject| match subject {
                    Subject::Object(object) => ObjectKey::of(object),
                    Subject::Change(change) => change.key.clone(),
                });
                verdicts.push(Verdict {
                    action,
                    policy: rule.policy.clone(),
                    rule: rule.name.clone(),
                    object,
                    message,
                });
            };
            let test = match &rule.test {
                Ok(test) => test,
                Err(why) => {
                    say(PolicyAction::Deny, None, why.clone());
                    continue;
                }
            };
            let mut machine = Machine::new(&test.when, inputs, budget);
            for subject in subjects.clone() {
                match machine.holds_for(subject) {
                    Ok(false) => {}
                    Ok(true) => say(test.action, Some(subject), test.message.clone()),
                    Err(Failure::Cost) => {
                        say(
                            PolicyAction::Deny,
                            Some(subject),
                            format!("the rule passed its cost limit of {budget} steps"),
                        );
                        break;
                    }
                    Err(Failure::Error(why)) => {
                        say(PolicyAction::Deny, Some(subject), format!("the rule cannot be evaluated: {why}"))
                    }
                }
            }
        }
        verdicts
    }
}
