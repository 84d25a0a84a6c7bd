//! The settings service: how to log in, and what the argocd CLI needs to compute a diff of its own.

use serde_json::{Map, Value, json};
use windlass_core::diff::IgnoreRules;
use windlass_core::settings::Settings;
use windlass_core::tracking::TrackingMethod;

use crate::{Access, Caller, Empty, Error, Registry};

pub fn register(registry: &mut Registry) {
    registry.unary_for(Access::Open, "settings.Get", get);
    registry.unary_for(Access::SignedIn, "settings.GetPlugins", plugins);
}

async fn get(caller: Caller, _: Empty) -> Result<Value, Error> {
    let (config, context) = (caller.server.config(), caller.context());
    let settings = context.store.settings.borrow().clone();
    let mut reply = json!({
        "url": config.text("url"),
        "additionalUrls": config.urls.iter().skip(1).collect::<Vec<_>>(),
        "userLoginsDisabled": !config.accounts.values().any(|account| account.may_log_in && !account.is_disabled),
        "appLabelKey": settings.tracking.label_key,
        "trackingMethod": match settings.tracking.method {
            TrackingMethod::Annotation => "annotation",
            TrackingMethod::Label => "label",
            TrackingMethod::AnnotationAndLabel => "annotation+label",
        },
        "installationID": settings.tracking.installation_id,
        "kustomizeOptions": {"BuildOptions": config.text("kustomize.buildOptions"), "BinaryPath": ""},
        "appsInAnyNamespaceEnabled": !context.store.namespaces.applications.is_empty(),
        "impersonationEnabled": settings.impersonates,
        "syncWithReplaceAllowed": settings.allows_replace(),
    });
    if let Some(provider) = config.provider.as_ref().map(|provider| &provider.settings) {
        reply["oidcConfig"] = json!({
            "name": provider.name,
            "issuer": provider.issuer,
            "clientID": provider.client_id,
            "cliClientID": provider.cli_client_id,
            "scopes": provider.requested_scopes,
            "idTokenClaims": provider.requested_claims,
            "enablePKCEAuthentication": provider.announces_pkce,
        });
    }
    if caller.is_signed_in() || config.allows_anonymous {
        reply["controllerNamespace"] = context.store.namespaces.control_plane.as_str().into();
    }
    if caller.is_signed_in() {
        reply["passwordPattern"] = config.password_pattern().into();
        reply["resourceOverrides"] = overrides(&settings).into();
    }
    Ok(reply)
}

/// Windlass runs no config management plugins.
async fn plugins(_: Caller, _: Empty) -> Result<Empty, Error> {
    Ok(Empty {})
}

fn overrides(settings: &Settings) -> Map<String, Value> {
    let text = |rules: &IgnoreRules| {
        let rules = json!({
            "jsonPointers": rules.json_pointers,
            "jqPathExpressions": rules.jq_path_expressions,
            "managedFieldsManagers": rules.managed_fields_managers,
        });
        rules.to_string()
    };
    let by_target = settings.comparison.by_target().into_iter().map(|(target, rules)| {
        let known_types = rules.known_types.iter().map(|known| json!({"field": known.field, "type": known.type_name}));
        let entry = json!({
            "ignoreDifferences": text(&rules.ignored),
            "ignoreResourceUpdates": text(&rules.ignored_updates),
            "knownTypeFields": known_types.collect::<Vec<_>>(),
        });
        (target, entry)
    });
    by_target.collect()
}
