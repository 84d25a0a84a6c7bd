//! The installation's settings: `argocd-cm`, and the Secrets that register clusters and repositories.

mod comparison;
mod filter;
pub mod keys;
pub mod missing;
pub mod parameters;

use std::sync::Arc;

use jiff::SignedDuration;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use windlass_api::any_case::{self, Decoded};
use windlass_api::names::IN_CLUSTER_SERVER;
use windlass_api::{GeneratorSelector, StringMap};

pub use self::comparison::{ComparisonSettings, KindRules};
pub use self::filter::KindFilter;
pub use self::parameters::SelfHeal;
use self::parameters::{ApplicationSetParameters, ControllerParameters, Refusal, SourceParameters};
use crate::cluster::ClusterSpec;
use crate::health::{Checks, ChecksDirectory};
use crate::secret::SettingsSecret;
use crate::tracking::{Tracking, TrackingMethod};
use crate::{duration, glob, yaml};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the key {key} of the ConfigMap argocd-cm is invalid: {cause}")]
pub struct SettingError {
    key: String,
    cause: String,
}

#[derive(Clone, Default)]
pub struct Settings {
    pub argocd_cm: StringMap,
    /// `argocd-cmd-params-cm` as it is now. Much of it counts only at a start.
    pub parameters: StringMap,
    pub tracking: Tracking,
    pub filter: KindFilter,
    pub comparison: ComparisonSettings,
    pub checks: Checks,
    pub polling: Polling,
    pub impersonates: bool,
    pub global_projects: Vec<GlobalProject>,
    /// The control plane's clusters, then the tenants'.
    pub clusters: Vec<Arc<ClusterSpec>>,
    /// The local cluster, where `cluster.inClusterEnabled` turns it off.
    pub disabled_clusters: Vec<Arc<ClusterSpec>>,
    /// The project and URL of each project-scoped repository.
    pub scoped_repositories: Vec<(String, String)>,
    /// Guessing at these could prune or overwrite what they protect, so nothing is compared while there are any.
    pub errors: Vec<SettingError>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Polling {
    /// Zero turns polling off.
    pub interval: SignedDuration,
    pub jitter: SignedDuration,
}

/// Projects whose labels match inherit the rules of the named one.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GlobalProject {
    pub project_name: String,
    pub label_selector: GeneratorSelector,
}

/// What the operator decides on the command line, where a ConfigMap cannot change it.
pub struct Installation<'a> {
    pub namespace: &'a str,
    pub allowed_commands: &'a [String],
    pub checks_directory: &'a ChecksDirectory,
}

impl SettingError {
    fn new(key: &str, cause: impl ToString) -> Self {
        Self { key: key.to_owned(), cause: cause.to_string() }
    }
}

impl Default for Polling {
    fn default() -> Self {
        Self { interval: SignedDuration::from_secs(120), jitter: SignedDuration::from_secs(60) }
    }
}

impl Settings {
    pub fn read(config: &StringMap, secrets: &[SettingsSecret], installation: &Installation<'_>) -> Self {
        let (checks, mut warnings) = Checks::new(config, installation.checks_directory);
        warnings.extend(config.iter().filter_map(|(key, value)| keys::warning(key, value)));
        let mut period = |key: &str, default| match config.get(key).map(|text| duration::parse(text)) {
            Some(Ok(period)) => period,
            Some(Err(error)) => {
                warnings.push(SettingError::new(key, error).to_string());
                default
            }
            None => default,
        };
        let polling = Polling {
            interval: period("timeout.reconciliation", Polling::default().interval),
            jitter: period("timeout.reconciliation.jitter", Polling::default().jitter),
        };
        let scoped =
            secrets.iter().filter(|secret| secret.secret_type() == "repository" && !secret.plain("project").is_empty());
        let mut errors = Vec::new();
        let has_in_cluster =
            noted(parse::<Option<bool>>(config, "cluster.inClusterEnabled"), &mut errors) != Some(false);
        let (clusters, disabled_clusters) = clusters(secrets, installation)
            .into_iter()
            .partition(|cluster| has_in_cluster || cluster.server != IN_CLUSTER_SERVER);
        warnings.extend(secrets.iter().filter_map(unsupported_label));
        Self {
            argocd_cm: config.clone(),
            parameters: StringMap::new(),
            tracking: noted(tracking(config), &mut errors),
            filter: KindFilter {
                exclusions: noted(filter::rules(config, "resource.exclusions", &mut warnings), &mut errors),
                inclusions: noted(filter::rules(config, "resource.inclusions", &mut warnings), &mut errors),
            },
            comparison: noted(ComparisonSettings::read(config, &mut warnings), &mut errors),
            checks,
            polling,
            impersonates: noted(parse(config, "application.sync.impersonation.enabled"), &mut errors),
            global_projects: noted(parse(config, "globalProjects"), &mut errors),
            clusters,
            disabled_clusters,
            scoped_repositories: scoped
                .map(|secret| (secret.plain("project").into(), secret.plain("url").into()))
                .collect(),
            errors,
            warnings,
        }
    }

    pub fn with_parameters(mut self, parameters: StringMap) -> Self {
        self.warnings.extend(parameters::warnings(&parameters));
        Self { parameters, ..self }
    }

    /// Those of the labels that go on Events. Of several with one key, the last counts.
    pub fn event_labels<'a>(&self, labels: impl Iterator<Item = (&'a String, &'a String)>) -> StringMap {
        let names = |setting: &str, key: &str| {
            let mut patterns = self.argocd_cm.get(setting).into_iter().flat_map(|list| list.split(','));
            patterns.any(|pattern| glob::matches(pattern.trim(), key))
        };
        let chosen = labels.filter(|(key, _)| {
            names("resource.includeEventLabelKeys", key) && !names("resource.excludeEventLabelKeys", key)
        });
        chosen.map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    /// Whether every difference is confirmed by a dry run, where an Application does not say.
    pub fn diffs_on_server(&self) -> bool {
        ControllerParameters::of(&self.parameters).diffs_on_server
    }

    /// Whether a sync that is requested through the API may have `Replace=true`.
    pub fn allows_replace(&self) -> bool {
        ControllerParameters::of(&self.parameters).allows_replace
    }

    /// The pause after each wave of a sync but the last.
    pub fn sync_wave_delay(&self) -> SignedDuration {
        ControllerParameters::of(&self.parameters).sync_wave_delay
    }

    pub fn self_heal(&self) -> SelfHeal {
        ControllerParameters::of(&self.parameters).self_heal
    }

    /// A guess at these could delete Applications, so a value that cannot be read is an error.
    pub fn applicationsets(&self) -> Result<ApplicationSetParameters, Refusal> {
        ApplicationSetParameters::of(&self.parameters)
    }

    pub fn sources(&self) -> Result<SourceParameters, Refusal> {
        SourceParameters::of(&self.parameters)
    }
}

fn noted<T: Default>(result: Result<T, SettingError>, errors: &mut Vec<SettingError>) -> T {
    result.map_err(|error| errors.push(error)).unwrap_or_default()
}

/// Every key in the value must be known.
fn parse<T: Default + DeserializeOwned>(config: &StringMap, key: &str) -> Result<T, SettingError> {
    parse_text(key, config.get(key).map_or("", String::as_str))?.strict().map_err(|error| SettingError::new(key, error))
}

fn parse_text<T: Default + DeserializeOwned>(key: &str, text: &str) -> Result<Decoded<T>, SettingError> {
    decode(key, &yaml::parse(text).map_err(|error| SettingError::new(key, error))?)
}

fn decode<T: Default + DeserializeOwned>(key: &str, value: &serde_json::Value) -> Result<Decoded<T>, SettingError> {
    let Decoded { value, unknown, is_respelled } =
        any_case::from_yaml::<Option<T>>(value).map_err(|error| SettingError::new(key, error))?;
    Ok(Decoded { value: value.unwrap_or_default(), unknown, is_respelled })
}

fn unknown_key_warning(key: &str, path: &str) -> String {
    format!("{path} in the key {key} of argocd-cm is unknown, and has no effect")
}

fn tracking(config: &StringMap) -> Result<Tracking, SettingError> {
    const METHOD: &str = "application.resourceTrackingMethod";
    let text = |key: &str| config.get(key).map_or("", |text| text.trim());
    let method = match text(METHOD) {
        "" | "annotation" => TrackingMethod::Annotation,
        "label" => TrackingMethod::Label,
        "annotation+label" => TrackingMethod::AnnotationAndLabel,
        other => {
            return Err(SettingError::new(METHOD, format!("{other:?} is not annotation, label or annotation+label")));
        }
    };
    let label_key = Some(text("application.instanceLabelKey")).filter(|key| !key.is_empty());
    let label_key = label_key.map_or(Tracking::default().label_key, str::to_owned);
    Ok(Tracking { method, label_key, installation_id: text("installationID").to_owned() })
}

fn clusters(secrets: &[SettingsSecret], installation: &Installation<'_>) -> Vec<Arc<ClusterSpec>> {
    let registered = secrets.iter().filter(|secret| secret.secret_type() == "cluster");
    let mut clusters: Vec<ClusterSpec> = registered
        .map(|secret| ClusterSpec::from_secret(secret, installation.namespace, installation.allowed_commands))
        .collect();
    if !clusters.iter().any(|cluster| !cluster.is_tenants && cluster.server == IN_CLUSTER_SERVER) {
        clusters.push(ClusterSpec::in_cluster());
    }
    clusters.sort_by_key(|cluster| cluster.is_tenants);
    clusters.into_iter().map(Arc::new).collect()
}

fn unsupported_label(SettingsSecret { metadata, .. }: &SettingsSecret) -> Option<String> {
    const AUTO_LABEL: &str = "argocd.argoproj.io/auto-label-cluster-info";
    metadata.labels.get(AUTO_LABEL).is_some_and(|value| value == "true").then(|| {
        let name = &metadata.name;
        format!("the label {AUTO_LABEL} of the Secret {name} has no effect: set the label with its Kubernetes version yourself")
    })
}

/// A truth value in any spelling that Argo CD takes.
pub fn flag(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "true" | "t" | "1" => Some(true),
        "false" | "f" | "0" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::ObjectKey;

    fn read(entries: &[(&str, &str)]) -> Settings {
        let config = entries.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        Settings::read(
            &config,
            &[],
            &Installation { namespace: "argocd", allowed_commands: &[], checks_directory: &ChecksDirectory::default() },
        )
    }

    #[test]
    fn inclusions_leave_out_the_rest_on_their_clusters_and_exclusions_win() {
        let filter = read(&[
            ("resource.inclusions", "- {apiGroups: ['*'], kinds: [ConfigMap, Secret], clusters: ['https://edge-*']}"),
            ("resource.exclusions", "- kinds: [Secret]"),
        ])
        .filter;
        assert!(!filter.excludes("", "ConfigMap", "https://edge-1"));
        assert!(filter.excludes("apps", "Deployment", "https://edge-1"));
        assert!(!filter.excludes("apps", "Deployment", "https://core"));
        assert!(filter.excludes("", "Secret", "https://edge-1"));
    }

    #[test]
    fn rules_add_up_and_a_broken_one_stops_only_its_kind() {
        let settings = read(&[
            ("resource.customizations.ignoreDifferences.all", "managedFieldsManagers: [scaler]"),
            ("resource.customizations.ignoreDifferences.Service", "jsonPointer: /spec"),
            (
                "resource.customizations",
                "apps/Deployment:\n  ignoreDifferences: |\n    jsonPointers: [/spec/replicas]\n",
            ),
        ]);
        let rules = settings.comparison.rules(&ObjectKey::new("apps", "Deployment", "a", "b")).unwrap().ignored;
        assert_eq!(
            (rules.json_pointers, rules.managed_fields_managers),
            (vec!["/spec/replicas".into()], vec!["scaler".into()])
        );
        let error = settings.comparison.rules(&ObjectKey::new("", "Service", "a", "b")).unwrap_err();
        assert!(error.to_string().contains("ignoreDifferences.Service"));
        assert!(settings.errors.is_empty());
    }

    #[test]
    fn keys_are_read_in_any_letter_case() {
        let settings = read(&[
            ("resource.exclusions", "- {apigroups: [velero.io], KINDS: ['*'], clusters: null}"),
            ("resource.compareoptions", "{ignoreaggregatedroles: true, IgnoreResourceStatusField: off}"),
            ("globalProjects", "- {projectname: base, labelselector: {matchlabels: {Tier: 1}}}"),
            ("resource.customizations.ignoreDifferences.all", "{jqpathexpressions: [.a], jsonPointers: null}"),
            (
                "resource.customizations",
                "Service: {ignoredifferences: 'JSONPointers: [/b]', KnownTypeFields: [{Field: a, Type: core/Quantity}]}",
            ),
        ]);
        assert_eq!((&settings.errors, &settings.warnings), (&vec![], &vec![]));
        assert!(settings.filter.excludes("velero.io", "Backup", "") && !settings.filter.excludes("", "Secret", ""));
        let service = ObjectKey::new("", "Service", "a", "b");
        assert!(settings.comparison.options.ignore_aggregated_roles && !settings.comparison.ignores_status(&service));
        assert_eq!(settings.global_projects[0].label_selector.match_labels["Tier"], "1");
        let KindRules { ignored, known_types, .. } = settings.comparison.rules(&service).unwrap();
        assert_eq!((ignored.jq_path_expressions, ignored.json_pointers), (vec![".a".into()], vec!["/b".into()]));
        assert_eq!(known_types.len(), 1);
    }

    #[test]
    fn an_unknown_key_never_widens_a_filter() {
        for (key, text, named) in [
            ("resource.exclusions", "- apiGroup: [velero.io]", "apiGroup"),
            ("resource.inclusions", "- {apiGroups: [apps], kind: [Deployment]}", "kind"),
            ("globalProjects", "- {projectName: base, labelSelector: {matchLabel: {a: b}}}", "matchLabel"),
        ] {
            let errors = read(&[(key, text)]).errors;
            assert!(errors.len() == 1 && errors[0].to_string().contains(&format!("{named} is unknown")), "{errors:?}");
        }
        let whole = read(&[("resource.exclusions", "- {apiGroups: [a], kinds: [B], clusters: ['*'], why: noise}")]);
        assert!(whole.errors.is_empty() && whole.warnings[0].contains("why") && whole.filter.excludes("a", "B", "c"));
    }

    #[test]
    fn a_misspelt_customization_is_never_passed_over() {
        let settings = read(&[
            ("resource.customizations.ignoredifferences.Service", "jsonPointers: [/spec]"),
            ("resource.customizations", "Secret: {ignoreDifference: 'jsonPointers: [/data]', health.lua: ''}"),
            ("resource.compareoptions", "{ignoreAggregatedRole: true, ignoreDifferencesOnResourceUpdates: true}"),
        ]);
        assert!(settings.comparison.rules(&ObjectKey::new("", "Service", "a", "b")).is_err());
        for named in ["ignoredifferences.Service", "ignoreDifference ", "ignoreAggregatedRole "] {
            assert!(settings.warnings.iter().any(|warning| warning.contains(named)), "{:?}", settings.warnings);
        }
        assert_eq!(settings.warnings.len(), 3);
    }

    #[test]
    fn what_is_unreadable_or_unsupported_is_reported() {
        let settings = read(&[
            ("resource.exclusions", "kinds: ["),
            ("timeout.reconciliation", "soon"),
            ("kustomize.version.v4", "/opt/kustomize"),
            ("exec.enabled", "false"),
            ("windlass.webhook.reportEveryPush", "true"),
        ]);
        assert_eq!((settings.errors.len(), settings.warnings.len(), settings.polling), (1, 3, Polling::default()));
    }
}
