//! From ChangePolicies to rules that are ready to run.

use windlass_api::{
    Application, ChangePolicy, ChangePolicyStatus, GeneratorSelector, PolicyAction, PolicyCondition, PolicyMatch,
    PolicyRule, Stage, StringMap, Time,
};
use windlass_core::applicationset::combine::Selector;
use windlass_core::cluster::ClusterSpec;
use windlass_core::glob::Pattern;

use crate::Selected;
use crate::expression::{Program, Variable};

/// Stands for a rule's name where the policy's `match` is at fault.
const MATCH: &str = "spec.match";

#[derive(Default)]
pub struct Policies(Vec<Policy>);

struct Policy {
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

    /// The rules that apply to an Application with this destination.
    pub fn select(&self, app: &Application, cluster: &ClusterSpec) -> Selected<'_> {
        let matching = self.0.iter().filter(|policy| policy.matches(app, cluster));
        Selected::new(matching.flat_map(|policy| &policy.rules).collect(), app, cluster)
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
        Self { projects: globs, cluster_selector, application_selector, rules: faults.chain(rules).collect() }
    }

    /// A field that is invalid matches everything, so that a slip never switches a policy off.
    fn matches(&self, app: &Application, cluster: &ClusterSpec) -> bool {
        let selects =
            |selector, labels: &StringMap| Selector::new(selector).map_or(true, |valid| valid.matches(labels));
        (self.projects.is_empty() || self.projects.iter().any(|glob| glob.matches(app.spec.project_name())))
            && selects(&self.cluster_selector, &cluster.labels)
            && selects(&self.application_selector, &app.metadata.labels)
    }
}

impl Test {
    fn compile(rule: &PolicyRule) -> Result<Self, String> {
        use Variable::{App, Changes, Cluster, Object, Objects, OldApp, OldObject, Verb};
        let stage = Stage::named(&rule.stage)
            .ok_or_else(|| format!("the stage {:?} is unknown: use Application, Manifest or Change", rule.stage))?;
        let (variables, actions): (&[Variable], _) = match stage {
            Stage::Application => (&[App, Cluster, OldApp], "Deny or Warn"),
            Stage::Manifest => (&[App, Cluster, Object, Objects], "Deny or Warn"),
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
        problems => ("False", "Invalid", format!("the policy denies until it is mended: {}", problems.join("; "))),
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
