//! Runs triggers and templates over one version of an Application.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use windlass_api::{AppProject, Application, any_case};
use windlass_reconcile::Drift;
use windlass_template::{Ambient, Answers, Failure, Question, Scope};

use crate::config::{Condition, Template, each_text};
use crate::services::{Configured, Notification};
use crate::{Config, Destination, Subscriptions, builtin};

#[derive(Clone)]
pub struct Subject {
    pub application: Arc<Application>,
    pub project: Option<Arc<AppProject>>,
    /// What self-heal has just put back.
    pub drift: Vec<Drift>,
    /// Whether the last of its pause, its rollback and its wait for a dependency has just ended.
    pub is_resumed: bool,
}

/// A message that is due.
#[derive(Clone, Debug)]
pub struct Letter {
    /// Its key in the record of what was sent.
    pub key: String,
    pub trigger: String,
    pub destination: Destination,
    pub notification: Notification,
    /// Whether Argo CD's controller, which has no built-in triggers, would send it too.
    pub is_known_to_argo_cd: bool,
}

#[derive(Default)]
pub struct Findings {
    pub letters: Vec<Letter>,
    /// The keys whose conditions hold, whether or not they have been sent.
    pub firing: HashSet<String>,
    /// The keys whose conditions do not, and which are therefore sent again the next time.
    pub reset: Vec<String>,
    pub warnings: BTreeSet<String>,
    /// Each trigger that was run, and whether it fired.
    pub runs: Vec<(String, bool)>,
    /// Whether the same version may give something else later.
    pub may_change: bool,
}

/// What can fail by itself, unless it first needs an answer from the repository.
type Asking<T> = Result<Result<T, String>, Question>;

pub struct Evaluator<'a> {
    config: &'a Config,
    subject: &'a Subject,
    answers: &'a Answers,
    scope: Scope,
}

/// An absent field is how most conditions are false before the first sync.
fn settle<T: Default>(outcome: Result<T, Failure>) -> Asking<T> {
    match outcome {
        Ok(value) => Ok(Ok(value)),
        Err(Failure::Needs(question)) => Err(question),
        Err(Failure::Absent(_)) => Ok(Ok(T::default())),
        Err(Failure::Invalid(reason)) => Ok(Err(reason)),
    }
}

impl<'a> Evaluator<'a> {
    pub fn new(config: &'a Config, subject: &'a Subject, answers: &'a Answers, now: Timestamp) -> Self {
        let scope = Scope::new(Ambient { now, fill_random: windlass_store::fill_random });
        scope.add_helpers(answers);
        scope.set("app", &json!(*subject.application));
        scope.set("appProject", &subject.project.as_ref().map_or_else(|| json!({}), |project| json!(**project)));
        scope.set("secrets", &config.secrets.iter().map(|(name, value)| (name, value.expose_secret())).collect());
        scope.set("windlass", &builtin::variables(subject));
        let evaluator = Self { config, subject, answers, scope };
        evaluator.address(None);
        evaluator
    }

    fn address(&self, destination: Option<&Destination>) {
        let mut context = self.config.context.clone();
        context
            .entry("notificationType".into())
            .or_insert(destination.map(|to| to.service.clone()).unwrap_or_default());
        self.scope.set_texts("context", &context);
        self.scope.set("serviceType", &json!(destination.map(|to| &to.service)));
        self.scope.set("recipient", &json!(destination.map(|to| &to.recipient)));
    }

    /// Whether each of the trigger's conditions holds, with the templates that it sends.
    pub fn conditions(&self, trigger: &str) -> Asking<Vec<(bool, Vec<String>)>> {
        let (mut found, conditions) = match self.config.trigger(trigger) {
            Ok(trigger) => (Vec::new(), &trigger.conditions),
            Err(problem) => return Ok(Err(problem)),
        };
        for condition in conditions {
            match self.test(trigger, condition)? {
                Ok(once_per) => found.push((once_per.is_some(), condition.send.clone())),
                Err(problem) => return Ok(Err(problem)),
            }
        }
        Ok(Ok(found))
    }

    /// Where the condition holds, the value of its `oncePer`, which is empty if it has none.
    fn test(&self, trigger: &str, condition: &Condition) -> Asking<Option<String>> {
        let outcome = match (settle(self.scope.is_true(&condition.when))?, &condition.once_per) {
            (Ok(true), Some(once_per)) => settle(self.scope.text(once_per))?.map(Some),
            (holds, _) => holds.map(|holds| holds.then(String::new)),
        };
        Ok(outcome.map_err(|reason| format!("the trigger {trigger} fails: {reason}")))
    }

    /// `is_wanted` says whether a key is still to be sent.
    pub(crate) fn findings(
        &self,
        subscriptions: &Subscriptions,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Findings, Question> {
        let mut found = Findings::default();
        found.warnings.extend(subscriptions.problems.iter().cloned());
        found.warnings.extend(self.config.common_problems.iter().filter(|_| !subscriptions.is_empty()).cloned());
        for (name, destinations) in &subscriptions.by_trigger {
            found.warnings.extend(destinations.iter().filter_map(|to| self.config.service(&to.service).err()));
            let Ok(trigger) = self.config.trigger(name).map_err(|problem| found.warnings.insert(problem)) else {
                continue;
            };
            for condition in &trigger.conditions {
                found
                    .warnings
                    .extend(condition.send.iter().filter_map(|template| self.config.template(template).err()));
                let Ok(once_per) = self.test(name, condition)?.map_err(|problem| found.warnings.insert(problem)) else {
                    continue;
                };
                found.runs.push((name.clone(), once_per.is_some()));
                for destination in destinations {
                    let key = format!("{name}:{}:{}:{}", condition.key, destination.service, destination.recipient);
                    let Some(once_per) = &once_per else {
                        found.reset.push(key);
                        continue;
                    };
                    let key = if once_per.is_empty() { key } else { format!("{once_per}:{key}") };
                    if !found.firing.insert(key.clone()) || !is_wanted(&key) {
                        continue;
                    }
                    match self.render(&condition.send, destination)? {
                        Ok(notification) => found.letters.push(Letter {
                            key,
                            trigger: name.clone(),
                            destination: destination.clone(),
                            notification,
                            is_known_to_argo_cd: !trigger.is_built_in,
                        }),
                        Err(problem) => drop(found.warnings.insert(problem)),
                    }
                }
            }
        }
        found.may_change =
            self.scope.has_read_clock() || (!found.warnings.is_empty() && self.answers.values().any(Result::is_err));
        Ok(found)
    }

    /// A later template replaces what it has of an earlier one.
    pub fn render(&self, templates: &[String], destination: &Destination) -> Asking<Notification> {
        let mut notification = Notification::default();
        let service = match self.config.service(&destination.service) {
            Ok(service) => service,
            Err(problem) => return Ok(Err(problem)),
        };
        for name in templates {
            let part = match self.config.template(name) {
                Ok(Template::Written(template)) => self.fill(name, template, service, destination)?,
                Ok(Template::BuiltIn(topic)) => {
                    let commit = self.commit(topic.revision(&self.subject.application))?;
                    let url = self.config.context.get("argocdUrl").map_or("", String::as_str);
                    Ok(service.encode(&topic.card(self.subject, commit, url)))
                }
                Err(problem) => Err(problem),
            };
            match part {
                Ok(part) => notification.overlay(part),
                Err(problem) => return Ok(Err(problem)),
            }
        }
        Ok(Ok(notification))
    }

    /// Null where the first source has no commits, or they cannot be read.
    fn commit(&self, revision: &str) -> Result<&Value, Question> {
        let source = self.subject.application.spec.all_sources().first();
        if revision.is_empty()
            || source.is_none_or(|source| !source.chart.is_empty() || source.repo_url.starts_with("oci://"))
        {
            return Ok(&Value::Null);
        }
        let question = Question::Commit(revision.into());
        Ok(self.answers.get(&question).ok_or(question)?.as_ref().unwrap_or(&Value::Null))
    }

    fn fill(
        &self,
        name: &str,
        template: &Value,
        service: &Configured,
        destination: &Destination,
    ) -> Asking<Notification> {
        let mut parts = json!([any_case::field(template, "message"), service.section(name, template)]);
        self.address(Some(destination));
        let filled = each_text(&mut parts, &mut |text| self.scope.render(text).map(|rendered| *text = rendered));
        self.address(None);
        let message = match parts[0].take() {
            Value::String(text) => text,
            Value::Null => String::new(),
            other => other.to_string(),
        };
        let notification = Notification { message, fields: parts[1].take() };
        Ok(settle(filled)?.map(|()| notification).map_err(|reason| format!("the template {name} fails: {reason}")))
    }
}
