//! The ApplicationSet resource: its template, policies, rollout and status.

use crate::application::ApplicationSpec;
use crate::applicationset_generator::Generator;
use crate::meta::{IntOrString, ObjectMeta, StringMap, Time};
use crate::status::{ApplicationHealth, ResourceStatus};

shapes! {
    /// Applications made from one template, one for each set of parameters that the generators yield.
    pub struct ApplicationSet {
        pub api_version: String,
        pub kind: String,
        [required] pub metadata: ObjectMeta,
        [required] pub spec: ApplicationSetSpec,
        pub status: ApplicationSetStatus,
    }

    pub struct ApplicationSetSpec {
        [required] pub generators: Vec<Generator>,
        [required] pub template: ApplicationTemplate,
        /// Read every template as a Go template, in place of plain `{{name}}` substitution.
        pub go_template: bool,
        /// Options such as `missingkey=error`.
        pub go_template_options: Vec<String>,
        /// A template of a YAML patch to each Application, for fields that are not text.
        pub template_patch: Option<String>,
        pub sync_policy: Option<ApplicationSetSyncPolicy>,
        pub strategy: Option<ApplicationSetStrategy>,
        /// Annotations and labels of the Applications that others may set.
        pub preserved_fields: PreservedFields,
        /// Fields of the Applications that others may change.
        pub ignore_application_differences: Vec<IgnoreApplicationDifferences>,
        /// Has no effect: selectors apply at every level.
        pub apply_nested_selectors: bool,
    }

    pub struct ApplicationTemplate {
        [required] pub metadata: TemplateMeta,
        [required] pub spec: ApplicationSpec,
    }

    pub struct TemplateMeta {
        pub name: String,
        /// Has no effect: an Application lives in its ApplicationSet's namespace.
        pub namespace: String,
        pub labels: StringMap,
        pub annotations: StringMap,
        pub finalizers: Vec<String>,
    }

    pub struct ApplicationSetSyncPolicy {
        /// Leave what an Application deployed in place when the Application is deleted.
        pub preserve_resources_on_deletion: bool,
        /// What may be done to the Applications. The default is `sync`: create, update and delete.
        #[schemars(extend("enum" = ["create-only", "create-update", "create-delete", "sync"]))]
        pub applications_sync: String,
    }

    pub struct PreservedFields {
        pub annotations: Vec<String>,
        pub labels: Vec<String>,
    }

    pub struct IgnoreApplicationDifferences {
        /// The one Application that the rule is for. Empty means all.
        pub name: String,
        pub json_pointers: Vec<String>,
        pub jq_path_expressions: Vec<String>,
    }

    pub struct ApplicationSetStrategy {
        /// `AllAtOnce`, the default, or `RollingSync`.
        #[serde(rename = "type")]
        pub kind: String,
        pub rolling_sync: Option<RollingSync>,
        /// `AllAtOnce`, the default, or `Reverse`: last step first.
        pub deletion_order: String,
    }

    pub struct RollingSync {
        pub steps: Vec<RolloutStep>,
    }

    pub struct RolloutStep {
        /// Selects the step's Applications by their labels, with `In` and `NotIn`.
        pub match_expressions: Vec<StepExpression>,
        /// How many of the step's Applications may sync at once, as a number or a percentage.
        pub max_update: Option<IntOrString>,
    }

    pub struct StepExpression {
        pub key: String,
        pub operator: String,
        pub values: Vec<String>,
    }

    pub struct ApplicationSetStatus {
        pub conditions: Vec<ApplicationSetCondition>,
        /// How far a RollingSync has come with each Application.
        pub application_status: Vec<RolloutEntry>,
        pub resources: Vec<ResourceStatus>,
        pub resources_count: i64,
        pub health: Option<ApplicationHealth>,
    }

    pub struct ApplicationSetCondition {
        #[serde(rename = "type")]
        [required] pub kind: String,
        [required] pub status: String,
        [required] pub reason: String,
        [required] pub message: String,
        pub last_transition_time: Option<Time>,
    }

    pub struct RolloutEntry {
        [required] pub application: String,
        /// Counted from 1; -1 for an Application in no step.
        [required] pub step: String,
        [required] pub status: RolloutCode,
        [required] pub message: String,
        [required] pub target_revisions: Vec<String>,
        pub last_transition_time: Option<Time>,
    }
}

words! {
    pub enum RolloutCode {
        Waiting,
        Pending,
        Progressing,
        Healthy,
    }
}
