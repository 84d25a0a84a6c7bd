//! The settings service: how to log in, and what the argocd CLI needs to compute a diff of its own.

use std::collections::BTreeMap;

use serde_json::json;
use windlass_core::diff::IgnoreRules;
use windlass_core::settings::{Settings, flag};
use windlass_core::tracking::TrackingMethod;
use windlass_wire::messages::{KnownTypeField, KustomizeOptions, OverrideIgnoreDiff, ResourceOverride, settings};

use crate::config::Config;
use crate::{Access, Caller, Empty, Error, Registry};

pub fn register(registry: &mut Registry) {
    registry.unary_for(Access::Open, "settings.Get", get);
    registry.unary_for(Access::SignedIn, "settings.GetPlugins", plugins);
}

async fn get(caller: Caller, _: Empty) -> Result<settings::Settings, Error> {
    let (config, context) = (caller.server.config(), caller.context());
    let settings = context.store.settings.borrow().clone();
    // Clients know the issuer and the client ids of Dex by themselves.
    let provider = config.provider.as_ref().map(|provider| &provider.settings);
    let oidc_config = provider.filter(|provider| provider.dex.is_none()).map(|provider| settings::OIDCConfig {
        name: provider.name.clone(),
        issuer: provider.issuer.clone(),
        client_id: provider.client_id.clone(),
        cli_client_id: provider.cli_client_id.clone(),
        scopes: provider.requested_scopes.clone(),
        id_token_claims: provider.requested_claims.clone().into_iter().collect(),
        enable_pkce_authentication: provider.announces_pkce,
    });
    let tracking_method = match settings.tracking.method {
        TrackingMethod::Annotation => "annotation",
        TrackingMethod::Label => "label",
        TrackingMethod::AnnotationAndLabel => "annotation+label",
    };
    let mut reply = settings::Settings {
        url: config.text("url").into(),
        additional_urls: config.urls.iter().skip(1).map(ToString::to_string).collect(),
        user_logins_disabled: !config.accounts.values().any(|account| account.may_log_in && !account.is_disabled),
        app_label_key: settings.tracking.label_key.clone(),
        tracking_method: tracking_method.into(),
        installation_id: settings.tracking.installation_id.clone(),
        kustomize_options: Some(KustomizeOptions {
            build_options: config.text("kustomize.buildOptions").into(),
            ..KustomizeOptions::default()
        }),
        apps_in_any_namespace_enabled: !context.store.namespaces.applications.is_empty(),
        impersonation_enabled: settings.impersonates,
        sync_with_replace_allowed: settings.allows_replace(),
        oidc_config,
        dex_config: config.dex.clone(),
        status_badge_enabled: config.shows_badges,
        status_badge_root_url: config.text("statusbadge.url").into(),
        exec_enabled: config.has_terminal,
        help: Some(help(&config)),
        ..Default::default()
    };
    if caller.is_signed_in() || config.allows_anonymous {
        reply.controller_namespace.clone_from(&context.store.namespaces.control_plane);
    }
    if caller.is_signed_in() {
        reply.password_pattern = config.password_pattern().into();
        reply.resource_overrides = overrides(&settings);
        reply.ui_banner_content = config.text("ui.bannercontent").into();
        reply.ui_banner_url = config.text("ui.bannerurl").into();
        reply.ui_banner_permanent = flag(config.text("ui.bannerpermanent")) == Some(true);
        reply.ui_banner_position = config.text("ui.bannerposition").into();
    }
    Ok(reply)
}

fn help(config: &Config) -> settings::Help {
    let download = |(key, url): (&String, &String)| Some((key.strip_prefix("help.download.")?.to_owned(), url.clone()));
    settings::Help {
        chat_url: config.text("help.chatUrl").into(),
        chat_text: config.text("help.chatText").into(),
        binary_urls: config.argocd_cm.iter().filter_map(download).collect(),
    }
}

async fn plugins(caller: Caller, _: Empty) -> Result<settings::SettingsPluginsResponse, Error> {
    let names = caller.context().sources.plugins().await.map_err(Error::precondition)?;
    Ok(settings::SettingsPluginsResponse { plugins: names.into_iter().map(|name| settings::Plugin { name }).collect() })
}

fn overrides(settings: &Settings) -> BTreeMap<String, ResourceOverride> {
    let text = |rules: &IgnoreRules| {
        let IgnoreRules { json_pointers, jq_path_expressions, managed_fields_managers, .. } = rules.clone();
        json!(OverrideIgnoreDiff { json_pointers, jq_path_expressions, managed_fields_managers }).to_string()
    };
    let by_target = settings.comparison.by_target().into_iter().map(|(target, rules)| {
        let known_types = rules
            .known_types
            .iter()
            .map(|known| KnownTypeField { field: known.field.clone(), r#type: known.type_name.clone() });
        let entry = ResourceOverride {
            ignore_differences: text(&rules.ignored),
            ignore_resource_updates: text(&rules.ignored_updates),
            known_type_fields: known_types.collect(),
            ..ResourceOverride::default()
        };
        (target, entry)
    });
    by_target.collect()
}
