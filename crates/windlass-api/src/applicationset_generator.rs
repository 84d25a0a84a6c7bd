//! The generators of an ApplicationSet.
//!
//! The CRD stores a generator's own `template` as a free-form object. Spelt out at each of its 23 places, the
//! template's schema would make the CRD too large for `kubectl apply`.

use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::any_case::{self, Decoded};
use crate::applicationset::ApplicationTemplate;
use crate::applicationset_provider::{PullRequestGenerator, ScmProviderGenerator};
use crate::meta::{FreeForm, StringMap};

shapes! {
    /// A source of parameters.
    pub struct Generator {
        pub list: Option<Box<ListGenerator>>,
        pub clusters: Option<Box<ClusterGenerator>>,
        pub git: Option<Box<GitGenerator>>,
        pub scm_provider: Option<Box<ScmProviderGenerator>>,
        pub cluster_decision_resource: Option<Box<DecisionGenerator>>,
        pub pull_request: Option<Box<PullRequestGenerator>>,
        pub plugin: Option<Box<PluginGenerator>>,
        pub matrix: Option<Box<MatrixGenerator>>,
        pub merge: Option<Box<MergeGenerator>>,
        /// Keeps only the parameters that match.
        pub selector: Option<GeneratorSelector>,
    }

    /// A generator inside a matrix or merge. A CRD can't be recursive, so its own matrix and merge are free-form.
    pub struct NestedGenerator {
        pub list: Option<Box<ListGenerator>>,
        pub clusters: Option<Box<ClusterGenerator>>,
        pub git: Option<Box<GitGenerator>>,
        pub scm_provider: Option<Box<ScmProviderGenerator>>,
        pub cluster_decision_resource: Option<Box<DecisionGenerator>>,
        pub pull_request: Option<Box<PullRequestGenerator>>,
        pub plugin: Option<Box<PluginGenerator>>,
        #[schemars(with = "Option<FreeForm>")]
        pub matrix: Option<Unchecked<MatrixGenerator>>,
        #[schemars(with = "Option<FreeForm>")]
        pub merge: Option<Unchecked<MergeGenerator>>,
        pub selector: Option<GeneratorSelector>,
    }

    pub struct GeneratorSelector {
        pub match_labels: StringMap,
        pub match_expressions: Vec<SelectorExpression>,
    }

    pub struct SelectorExpression {
        [required] pub key: String,
        /// `In`, `NotIn`, `Exists` or `DoesNotExist`.
        [required] pub operator: String,
        pub values: Vec<String>,
    }

    pub struct ListGenerator {
        pub elements: Vec<FreeForm>,
        /// More elements, as a YAML or JSON list in text.
        pub elements_yaml: String,
        #[schemars(with = "FreeForm")]
        pub template: ApplicationTemplate,
    }

    pub struct ClusterGenerator {
        /// Selects by the labels of the cluster Secrets.
        pub selector: GeneratorSelector,
        /// Yield one set of parameters, which lists all clusters under `clusters`.
        pub flat_list: bool,
        pub values: StringMap,
        #[schemars(with = "FreeForm")]
        pub template: ApplicationTemplate,
    }

    pub struct GitGenerator {
        #[serde(rename = "repoURL")]
        [required] pub repo_url: String,
        [required] pub revision: String,
        pub directories: Vec<PathPattern>,
        pub files: Vec<PathPattern>,
        /// A name to put the path parameters under, so that two Git generators can be combined.
        pub path_param_prefix: String,
        pub requeue_after_seconds: Option<i64>,
        pub values: StringMap,
        #[schemars(with = "FreeForm")]
        pub template: ApplicationTemplate,
    }

    pub struct PathPattern {
        [required] pub path: String,
        pub exclude: bool,
    }

    /// The clusters that another controller lists in the status of its own resource.
    pub struct DecisionGenerator {
        /// The ConfigMap that gives the resource's `apiVersion`, `kind`, `statusListKey` and `matchKey`.
        [required] pub config_map_ref: String,
        pub name: String,
        pub label_selector: Option<GeneratorSelector>,
        pub requeue_after_seconds: Option<i64>,
        pub values: StringMap,
        #[schemars(with = "FreeForm")]
        pub template: ApplicationTemplate,
    }

    /// Parameters from a web service.
    pub struct PluginGenerator {
        /// The ConfigMap that gives the service's `baseUrl`, `token` and `requestTimeout`.
        [required] pub config_map_ref: PluginConfigMap,
        pub input: PluginInput,
        pub requeue_after_seconds: Option<i64>,
        pub values: StringMap,
        #[schemars(with = "FreeForm")]
        pub template: ApplicationTemplate,
    }

    pub struct PluginConfigMap {
        [required] pub name: String,
    }

    pub struct PluginInput {
        pub parameters: Option<FreeForm>,
    }

    /// Every combination of two generators' parameters.
    pub struct MatrixGenerator {
        [required] pub generators: Vec<NestedGenerator>,
        #[schemars(with = "FreeForm")]
        pub template: ApplicationTemplate,
    }

    /// The first generator's parameters, overridden by those of the others that agree in the merge keys.
    pub struct MergeGenerator {
        [required] pub generators: Vec<NestedGenerator>,
        [required] pub merge_keys: Vec<String>,
        #[schemars(with = "FreeForm")]
        pub template: ApplicationTemplate,
    }
}

/// A `T` that the API server stores without a schema, and whose keys Argo CD reads in any letter case.
///
/// The keys are respelled as it is read, so that whoever checks a generator by its JSON sees the one that would run. One
/// that is no valid `T` stays as written, and is refused when its turn comes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Unchecked<T>(Value, #[serde(skip)] PhantomData<T>);

impl<'de, T: Serialize + DeserializeOwned> Deserialize<'de> for Unchecked<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = Value::deserialize(deserializer)?;
        let value = match any_case::from_json::<T>(&written) {
            Ok(Decoded { value, unknown, is_respelled: true }) if unknown.is_empty() => {
                serde_json::to_value(value).map_err(serde::de::Error::custom)?
            }
            _ => written,
        };
        Ok(Self(value, PhantomData))
    }
}
