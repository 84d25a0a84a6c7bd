//! Where an Application's manifests come from, and how they are rendered.

use std::collections::BTreeMap;

use crate::meta::{FreeForm, IntOrString, StringMap};

shapes! {
    /// A directory of a repository, a chart or an OCI artifact, at a revision.
    pub struct ApplicationSource {
        /// The address of the Git repository, Helm repository or OCI registry.
        #[serde(rename = "repoURL")]
        [required] pub repo_url: String,
        /// The directory inside the repository.
        pub path: String,
        /// HEAD, a branch, a tag, a commit or a version range. Empty means HEAD.
        pub target_revision: String,
        /// The chart's name, where the repository is a Helm repository.
        pub chart: String,
        /// The name under which other sources read value files from this one, as `$NAME/path`.
        #[serde(rename = "ref")]
        pub reference: String,
        /// A label for people.
        pub name: String,
        pub directory: Option<Box<DirectorySource>>,
        pub helm: Option<Box<HelmSource>>,
        pub kustomize: Option<Box<KustomizeSource>>,
        pub plugin: Option<Box<PluginSource>>,
    }

    /// Plain manifests and Jsonnet programs.
    pub struct DirectorySource {
        /// Also read subdirectories.
        pub recurse: bool,
        /// Read only the files that match this glob.
        pub include: String,
        /// Leave out the files that match this glob.
        pub exclude: String,
        pub jsonnet: JsonnetSource,
    }

    pub struct JsonnetSource {
        pub ext_vars: Vec<JsonnetVar>,
        pub tlas: Vec<JsonnetVar>,
        /// Directories to search for imports, from the repository's root.
        pub libs: Vec<String>,
    }

    pub struct JsonnetVar {
        [required] pub name: String,
        [required] pub value: String,
        /// Evaluate the value as Jsonnet.
        pub code: bool,
    }

    /// Options for `helm template`.
    pub struct HelmSource {
        pub release_name: String,
        pub namespace: String,
        pub value_files: Vec<String>,
        pub ignore_missing_value_files: bool,
        /// Values as YAML text.
        pub values: String,
        /// Values as an object. Replaces `values`.
        pub values_object: Option<FreeForm>,
        pub parameters: Vec<HelmParameter>,
        pub file_parameters: Vec<HelmFileParameter>,
        pub version: String,
        pub pass_credentials: bool,
        pub skip_crds: bool,
        pub skip_tests: bool,
        pub skip_schema_validation: bool,
        pub kube_version: String,
        pub api_versions: Vec<String>,
    }

    pub struct HelmParameter {
        pub name: String,
        pub value: String,
        pub force_string: bool,
    }

    pub struct HelmFileParameter {
        pub name: String,
        pub path: String,
    }

    /// Overrides on top of the directory's kustomization.
    pub struct KustomizeSource {
        pub name_prefix: String,
        pub name_suffix: String,
        pub namespace: String,
        pub images: Vec<String>,
        pub replicas: Vec<KustomizeReplica>,
        pub common_labels: StringMap,
        pub force_common_labels: bool,
        pub label_without_selector: bool,
        pub label_include_templates: bool,
        pub common_annotations: StringMap,
        pub force_common_annotations: bool,
        pub common_annotations_envsubst: bool,
        pub patches: Vec<KustomizePatch>,
        pub components: Vec<String>,
        pub ignore_missing_components: bool,
        pub version: String,
        pub kube_version: String,
        pub api_versions: Vec<String>,
    }

    pub struct KustomizeReplica {
        [required] pub name: String,
        [required] pub count: IntOrString,
    }

    pub struct KustomizePatch {
        pub path: String,
        pub patch: String,
        pub target: Option<KustomizeSelector>,
        pub options: BTreeMap<String, bool>,
    }

    pub struct KustomizeSelector {
        pub group: String,
        pub version: String,
        pub kind: String,
        pub name: String,
        pub namespace: String,
        pub label_selector: String,
        pub annotation_selector: String,
    }

    /// A config management plugin.
    pub struct PluginSource {
        pub name: String,
        pub env: Vec<NameValue>,
        pub parameters: Vec<PluginParameter>,
    }

    pub struct PluginParameter {
        pub name: String,
        pub string: Option<String>,
        pub map: Option<StringMap>,
        pub array: Option<Vec<String>>,
    }

    pub struct NameValue {
        [required] pub name: String,
        [required] pub value: String,
    }

    /// Renders a dry source and pushes the result to a branch.
    pub struct SourceHydrator {
        [required] pub dry_source: DrySource,
        [required] pub sync_source: SyncSource,
        pub hydrate_to: Option<HydrateTo>,
    }

    pub struct DrySource {
        #[serde(rename = "repoURL")]
        [required] pub repo_url: String,
        [required] pub target_revision: String,
        [required] pub path: String,
        pub directory: Option<DirectorySource>,
        pub helm: Option<HelmSource>,
        pub kustomize: Option<KustomizeSource>,
        pub plugin: Option<PluginSource>,
    }

    pub struct SyncSource {
        [required] pub target_branch: String,
        [required] pub path: String,
    }

    pub struct HydrateTo {
        [required] pub target_branch: String,
    }
}

words! {
    /// The tool that renders a source.
    pub enum SourceType {
        Directory,
        Helm,
        Kustomize,
        Plugin,
    }
}
