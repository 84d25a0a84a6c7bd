//! From ChangePolicies to rules that are ready to run.

use std::sync::Arc;

use windlass_api::{
    Application, ChangePolicy, ChangePolicyStatus, GeneratorSelector, PolicyAction, PolicyCondition, PolicyMatch,
    PolicyRule, Stage, StringMap, Time,
};
use windlass_core::applicationset::combine::Selector;
use windlass_core::cluster::{self, ClusterSpec};
use windlass_core::glob::Pattern;

use crate::Selected;
use crate::expression::{Program, Variable};

/// Stands for a rule's name where the policy's `match` is at fault.
pub(crate) const MATCH: &str = "spec.match";

#[derive(Default)]
pub struct Policies(Vec<Policy>);

struct Policy {
    name: String,
    projects: Vec<Pattern>,
    cluster_selector: GeneratorSelector,
    application_selector: GeneratorSelector,
    rules: Vec<Rule>,
}

pub(crate) struct Rule {
    pub policy: String,
    pub name: String,
    /// A rule whose stage is not known denies at every stage.
    pub stage: Option<Stage>,
    /// The error says why the rule denies everything.
    pub test: Result<Test, String>,
}

pub(crate) struct Test {
    pub when: Program,
    pub action: PolicyAction,
    pub message: String,
}

impl Policies {
    pub fn compile(policies: &[ChangePolicy]) -> Self {
        Self(policies.iter().map(Policy::compile).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a rule may ask what this project requests. Then all of its Applications are counted, selected or not.
    pub fn counts_requests(&self, project: &str) -> bool {
        self.0.iter().any(|policy| policy.rules.iter().any(Rule::reads_requests) && policy.covers(project))
    }

    /// The policies that select an Application by its old labels, and no longer by its new ones.
    pub fn left_by_labels(&self, old: &Application, new: &Application, clusters: &[Arc<ClusterSpec>]) -> Vec<&str> {
        let cluster = destination(clusters, old);
        let is_left = |policy: &&Policy| {
            policy.matches(old, &cluster) && !selects(&policy.application_selector, &new.metadata.labels)
        };
        self.0.iter().filter(is_left).map(|policy| policy.name.as_str()).collect()
    }

    /// The names of the policies that select the Application.
    pub(crate) fn selecting(&self, app: &Application, clusters: &[Arc<ClusterSpec>]) -> Vec<&str> {
        let cluster = destination(clusters, app);
        self.0.iter().filter(|policy| policy.matches(app, &cluster)).map(|policy| policy.name.as_str()).collect()
    }

    /// The rules that apply to an Application with this destination.
    pub fn select(&self, app: &Application, cluster: &ClusterSpec) -> Selected<'_> {
        let matching = self.0.iter().filter(|policy| policy.matches(app, cluster));
        Selected::new(matching.flat_map(|policy| &policy.rules).collect(), app, cluster)
    }

    /// Every rule, whatever its policy matches, for a write whose Application cannot be known. `app` is null.
    pub fn select_all(&self, cluster: &ClusterSpec) -> Selected<'_> {
        Selected::without_app(self.0.iter().flat_map(|policy| &policy.rules).collect(), cluster)
    }
}

impl Policy {
    fn compile(policy: &ChangePolicy) -> Self {
        let name = &policy.metadata.name;
        let PolicyMatch { projects, cluster_selector, application_selector } = policy.spec.r#match.clone();
        let mut faults = Vec::new();
        for (field, selector) in
            [("clusterSelector", &cluster_selector), ("applicationSelector", &application_selector)]
        {
            faults.extend(Selector::new(selector).err().map(|error| format!("{field} is invalid: {error}")));
        }
        let mut globs: Vec<Pattern> = projects.iter().map(|pattern| Pattern::new(pattern)).collect();
        if let Some((pattern, _)) = projects.iter().zip(&globs).find(|(_, glob)| glob.is_malformed()) {
            faults.push(format!("{pattern:?} in projects is not a valid glob"));
            globs.clear();
        }
        let faults = faults.into_iter().map(|fault| Rule {
            policy: name.clone(),
            name: MATCH.into(),
            stage: None,
            test: Err(fault),
        });
        let rules = policy.spec.rules.iter().map(|rule| Rule {
            policy: name.clone(),
            name: rule.name.clone(),
            stage: Stage::named(&rule.stage),
            test: Test::compile(rule),
        });
        Self {
            name: name.clone(),
            projects: globs,
            cluster_selector,
            application_selector,
            rules: faults.chain(rules).collect(),
        }
    }

    fn covers(&self, project: &str) -> bool {
        self.projects.is_empty() || self.projects.iter().any(|glob| glob.matches(project))
    }

    fn matches(&self, app: &Application, cluster: &ClusterSpec) -> bool {
        self.covers(app.spec.project_name())
            && selects(&self.cluster_selector, &cluster.labels)
            && selects(&self.application_selector, &app.metadata.labels)
    }
}

/// A selector that is invalid matches everything, so that a slip never switches a policy off.
fn selects(selector: &GeneratorSelector, labels: &StringMap) -> bool {
    Selector::new(selector).map_or(true, |valid| valid.matches(labels))
}

/// The cluster may be registered later. The controller then checks the rules that select it.
pub(crate) fn destination(clusters: &[Arc<ClusterSpec>], app: &Application) -> Arc<ClusterSpec> {
    cluster::resolve(clusters, &app.spec.destination, &app.metadata.namespace).cloned().unwrap_or_default()
}

impl Rule {
    pub fn reads_requests(&self) -> bool {
        self.test.as_ref().is_ok_and(|test| test.when.reads_requests)
    }
}

impl Test {
    fn compile(rule: &PolicyRule) -> Result<Self, String> {
        use Variable::{App, Changes, Cluster, Object, Objects, OldApp, OldObject, Requests, Verb};
        let stage = Stage::named(&rule.stage)
            .ok_or_else(|| format!("the stage {:?} is unknown: use Application, Manifest or Change", rule.stage))?;
        let (variables, actions): (&[Variable], _) = match stage {
            Stage::Application => (&[App, Cluster, OldApp], "Deny or Warn"),
            Stage::Manifest => (&[App, Cluster, Object, Objects, Requests], "Deny or Warn"),
            Stage::Change => (&[App, Cluster, Verb, Object, OldObject, Changes], "Deny, Confirm or Warn"),
        };
        let action = PolicyAction::named(&rule.action)
            .filter(|action| *action != PolicyAction::Confirm || stage == Stage::Change)
            .ok_or_else(|| format!("the stage {stage} has no action {:?}: use {actions}", rule.action))?;
        let when =
            Program::compile(&rule.when, variables).map_err(|error| format!("the rule does not compile: {error}"))?;
        Ok(Self { when, action, message: rule.message.trim().to_owned() })
    }
}

/// What is wrong with a policy. Each problem makes it deny.
pub fn problems(policy: &ChangePolicy) -> Vec<String> {
    let rules = Policy::compile(policy).rules;
    rules.iter().filter_map(|rule| rule.test.as_ref().err().map(|why| format!("{}: {why}", rule.name))).collect()
}

/// The status of a policy that is in force.
pub fn status(policy: &ChangePolicy, now: Time) -> ChangePolicyStatus {
    let (status, reason, message) = match problems(policy).as_slice() {
        [] => ("True", "InForce", "every rule is in force".to_owned()),
        problems => ("False", "Invalid", format!("the policy denies until it is fixed: {}", problems.join("; "))),
    };
    let earlier = policy.status.conditions.iter().find(|earlier| earlier.kind == "Ready" && earlier.status == status);
    let ready = PolicyCondition {
        kind: "Ready".into(),
        status: status.into(),
        reason: reason.into(),
        message,
        observed_generation: policy.metadata.generation,
        last_transition_time: earlier.and_then(|earlier| earlier.last_transition_time).or(Some(now)),
    };
    ChangePolicyStatus { observed_generation: policy.metadata.generation, conditions: vec![ready] }
}
