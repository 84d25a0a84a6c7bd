//! Whether Windlass can send what Argo CD's notifications controller does.

use serde_json::Value;
use windlass_api::StringMap;
use windlass_api::names::{NOTIFICATIONS_CONFIG_MAP, NOTIFICATIONS_SECRET};

use super::Component;
use super::component::words;
use super::processes::flag_value;
use crate::object::{items, text};
use crate::settings::flag;
use crate::settings::parameters::SELF_SERVICE;

const SELF_SERVICE_FLAG: &str = "--self-service-notification-enabled";
const SELF_SERVICE_VARIABLE: &str = "ARGOCD_NOTIFICATION_CONTROLLER_SELF_SERVICE_NOTIFICATION_ENABLED";

/// The flags that Windlass has nothing for, each with the value that asks for what it does anyway.
const FLAGS: [(&str, &str); 3] = [
    ("--app-label-selector", ""),
    ("--config-map-name", NOTIFICATIONS_CONFIG_MAP),
    ("--secret-name", NOTIFICATIONS_SECRET),
];

/// The types of the services in `argocd-notifications-cm`.
pub(super) fn services(data: &StringMap) -> impl Iterator<Item = &str> {
    data.keys().filter_map(|key| key.strip_prefix("service.")?.split('.').next())
}

/// The flags and variables of the controller's workload that change whom it tells of what.
pub(super) fn unsupported_flags(workload: &Value) -> Vec<&'static str> {
    let mut found = Vec::new();
    let containers = items(&workload["spec"]["template"]["spec"]["containers"]).iter();
    for container in containers.filter(|one| Component::of_container(one) == Some(Component::Notifications)) {
        let differs = |(name, usual): &(&str, &str)| flag_value(container, name).is_some_and(|given| given != *usual);
        found.extend(FLAGS.into_iter().filter(differs).map(|(name, _)| name));
        let turns_on = |word: &str| {
            let (name, value) = word.split_once('=').unwrap_or((word, "true"));
            name == SELF_SERVICE_FLAG && flag(value) == Some(true)
        };
        found.extend(words(container).any(turns_on).then_some(SELF_SERVICE_FLAG));
        let is_set = |one: &Value| one["name"] == SELF_SERVICE_VARIABLE && flag(text(&one["value"])) == Some(true);
        found.extend(items(&container["env"]).iter().any(is_set).then_some(SELF_SERVICE_VARIABLE));
    }
    found
}

/// What only that controller can do for this installation.
pub(super) fn lacking(
    workload: &Value,
    data: &StringMap,
    parameters: &StringMap,
    is_supported: fn(&str) -> bool,
) -> Vec<String> {
    let mut found: Vec<_> =
        services(data).filter(|kind| !is_supported(kind)).map(|kind| format!("the service {kind}")).collect();
    found.dedup();
    found.extend((parameters.get(SELF_SERVICE).and_then(|text| flag(text)) == Some(true)).then(|| SELF_SERVICE.into()));
    found.extend(unsupported_flags(workload).into_iter().map(String::from));
    found
}
