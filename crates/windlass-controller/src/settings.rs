//! Follows the ConfigMaps and Secrets that hold the settings.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use serde::Deserialize;
use windlass_api::{ObjectMeta, StringMap, names};
use windlass_cluster::Resource;
use windlass_cluster::watch::{self, Event, Watch};
use windlass_core::project::matches_namespace;
use windlass_core::secret::SettingsSecret;
use windlass_core::settings::{Installation, Settings};
use windlass_source::SourceSettings;

use crate::seen::{self, CONFIG, KNOWN_HOSTS, PARAMETERS, Seen, SettingsObject, TLS_CERTS};
use crate::{Context, Part};

const CONFIG_MAPS: [SettingsObject; 4] = [CONFIG, TLS_CERTS, KNOWN_HOSTS, PARAMETERS];

#[derive(Deserialize)]
struct ConfigMap {
    metadata: ObjectMeta,
    #[serde(default)]
    data: StringMap,
}

/// Each is absent until it has been listed.
#[derive(Default)]
struct Inputs {
    config_maps: Option<BTreeMap<String, StringMap>>,
    secrets: Option<BTreeMap<(String, String), SettingsSecret>>,
    seen: Seen<StringMap>,
}

/// Returns once the settings are known, which they are not while one of their ConfigMaps is lost.
pub async fn start(context: &Arc<Context>) {
    let mut published = context.settings.subscribe();
    let context = context.clone();
    tokio::spawn(async move {
        let inputs = Mutex::new(Inputs::default());
        tokio::join!(follow_config_maps(&context, &inputs), follow_secrets(&context, &inputs));
    });
    let _ = published.changed().await;
}

async fn follow_config_maps(context: &Context, inputs: &Mutex<Inputs>) {
    let watch = Resource::core("configmaps", &context.options.namespace).into();
    let parse = |json: &str| {
        let ConfigMap { metadata, data } = serde_json::from_str(json)?;
        let is_wanted = metadata.name == seen::RECORD || CONFIG_MAPS.iter().any(|known| known.name == metadata.name);
        Ok(is_wanted.then_some((metadata.name, data)))
    };
    watch::follow(&context.api, &watch, parse, |event| {
        let mut inputs = inputs.lock();
        if update(&mut inputs.config_maps, event, "ConfigMaps") {
            publish(context, &mut inputs);
        }
    })
    .await;
}

async fn follow_secrets(context: &Context, inputs: &Mutex<Inputs>) {
    let options = &context.options;
    let scope = if options.cluster_secret_namespaces.is_empty() { &options.namespace } else { "" };
    let watch = Watch { selector: names::label::SECRET_TYPE.into(), ..Resource::core("secrets", scope).into() };
    let parse = |json: &str| {
        let secret = SettingsSecret::from_object(&watch::value(json)?);
        let ObjectMeta { namespace, name, .. } = &secret.metadata;
        let is_tenants = secret.secret_type() == "cluster"
            && options.cluster_secret_namespaces.iter().any(|pattern| matches_namespace(pattern, namespace));
        Ok((*namespace == options.namespace || is_tenants).then(|| ((namespace.clone(), name.clone()), secret.clone())))
    };
    watch::follow(&context.api, &watch, parse, |event| {
        let mut inputs = inputs.lock();
        if update(&mut inputs.secrets, event, "Secrets") {
            publish(context, &mut inputs);
        }
    })
    .await;
}

/// Keeps a map equal to a watched collection, less the objects parsed as `None`. Returns whether it changed.
pub fn update<K: Ord, V>(mirror: &mut Option<BTreeMap<K, V>>, event: Event<Option<(K, V)>>, what: &str) -> bool {
    match event {
        Event::Listed(objects, _) => *mirror = Some(objects.into_iter().flatten().collect()),
        Event::Applied(Some((key, value))) => drop(mirror.get_or_insert_default().insert(key, value)),
        Event::Deleted(Some((key, _))) => drop(mirror.get_or_insert_default().remove(&key)),
        Event::Failed(error) => {
            tracing::warn!(%error, "cannot watch {what}; trying again");
            return false;
        }
        _ => return false,
    }
    true
}

fn publish(context: &Context, inputs: &mut Inputs) {
    let (Some(config_maps), Some(secrets)) = (&inputs.config_maps, &inputs.secrets) else { return };
    let found = inputs.seen.observe(&CONFIG_MAPS, config_maps, config_maps.get(seen::RECORD));
    if context.part != Part::Command {
        tokio::spawn(seen::record(context.api.clone(), context.options.namespace.clone(), found.unrecorded));
    }
    if !found.lost.is_empty() {
        found.lost.iter().for_each(|lost| tracing::error!("{}; nothing starts until then", lost.missing()));
        return;
    }
    // What does not stop for an error, such as an ApplicationSet, goes on with the last content of a deleted one.
    let data = |object| inputs.seen.get(object).cloned().unwrap_or_default();
    let (options, config) = (&context.options, data(CONFIG));
    let mut secrets: Vec<SettingsSecret> = secrets.values().cloned().collect();
    let installation = Installation {
        namespace: &options.namespace,
        allowed_commands: &options.allowed_commands,
        checks_folder: &options.checks_folder,
    };
    let mut settings = Settings::read(&config, &secrets, &installation).with_parameters(data(PARAMETERS));
    settings.errors.extend(found.deleted.iter().map(|deleted| deleted.missing().into()));

    let earlier = context.settings.borrow().clone();
    settings
        .warnings
        .iter()
        .filter(|warning| !earlier.warnings.contains(warning))
        .for_each(|warning| tracing::warn!("{warning}"));
    settings.errors.iter().filter(|error| !earlier.errors.contains(error)).for_each(|error| tracing::error!("{error}"));
    secrets.retain(|secret| secret.secret_type() != "cluster");
    let ssh_known_hosts = data(KNOWN_HOSTS).remove("ssh_known_hosts").unwrap_or_default();
    if context.sources.configure(SourceSettings {
        secrets,
        argocd_cm: config,
        tls_certs: data(TLS_CERTS),
        ssh_known_hosts,
    }) {
        *context.sources_changed_at.lock() = Instant::now();
    }
    context.settings.send_replace(Arc::new(settings));
    context.applications.wake(|_| true);
}
