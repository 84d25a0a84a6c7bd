//! The ChangePolicy resource.

use crate::applicationset_generator::GeneratorSelector;
use crate::meta::{ObjectMeta, Time};

shapes! {
    /// Rules that deny, hold or flag what Applications do. Only those in the control plane's namespace count.
    pub struct ChangePolicy {
        pub api_version: String,
        pub kind: String,
        [required] pub metadata: ObjectMeta,
        [required] pub spec: ChangePolicySpec,
        pub status: ChangePolicyStatus,
    }

    pub struct ChangePolicySpec {
        /// The Applications that the rules apply to. Every given field must match; none matches everything.
        pub r#match: PolicyMatch,
        pub rules: Vec<PolicyRule>,
    }

    pub struct PolicyMatch {
        /// Names of projects, or globs such as `team-*`.
        pub projects: Vec<String>,
        /// Matches the labels of the destination's cluster Secret.
        pub cluster_selector: GeneratorSelector,
        pub application_selector: GeneratorSelector,
    }

    pub struct PolicyRule {
        [required] pub name: String,
        /// `Application`, `Manifest` or `Change`.
        [required] pub stage: String,
        /// A CEL expression. The action is taken where it is true.
        [required] pub when: String,
        /// `Deny`, `Warn` or, at the stage `Change`, `Confirm`.
        [required] pub action: String,
        /// Tells whoever meets the rule what to do.
        pub message: String,
    }

    pub struct ChangePolicyStatus {
        /// The generation that is in force.
        pub observed_generation: i64,
        pub conditions: Vec<PolicyCondition>,
    }

    pub struct PolicyCondition {
        #[serde(rename = "type")]
        [required] pub kind: String,
        [required] pub status: String,
        pub reason: String,
        pub message: String,
        pub observed_generation: i64,
        pub last_transition_time: Option<Time>,
    }
}

words! {
    /// When a rule is checked.
    pub enum Stage { Application, Manifest, Change, }

    /// What a rule does where it matches, the strictest first.
    pub enum PolicyAction { Deny, Confirm, Warn, }
}
