//! Follows the ConfigMaps and Secrets that hold the settings.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parking_lot::Mutex;
use secrecy::SecretSlice;
use serde::Deserialize;
use windlass_api::{ObjectMeta, StringMap, names};
use windlass_cluster::Resource;
use windlass_cluster::watch::{self, Watch};
use windlass_core::object::text;
use windlass_core::secret::SettingsSecret;
use windlass_core::settings::{Installation, Settings};

use crate::seen::{self, CONFIG, KNOWN_HOSTS, PARAMETERS, RBAC, SERVER_SECRET, Seen, SettingsObject, TLS_CERTS};
use crate::{Change, Role, Store, mirror};

/// Those that [`Settings`] and the renderers are read from.
const CONFIG_MAPS: [SettingsObject; 4] = [CONFIG, TLS_CERTS, KNOWN_HOSTS, PARAMETERS];
const SERVER_SECRETS: [&str; 4] =
    [SERVER_SECRET.name, seen::REVOKED_TOKENS.name, names::SERVER_TLS_SECRET, windlass_core::dex::TLS_SECRET];

/// The settings objects of the control plane's namespace that exist, by name.
pub struct SettingsObjects {
    pub config_maps: BTreeMap<String, StringMap>,
    /// Those that the API server's settings are read from, or may refer to. Empty in a process that does not serve.
    pub secrets: BTreeMap<String, SettingsSecret>,
    /// `server.secretkey`, which need not be text.
    pub server_key: Option<SecretSlice<u8>>,
    pub notifications_secret: Option<SettingsSecret>,
}

/// What fetches and renders depend on.
pub struct SourceObjects {
    pub argocd_cm: StringMap,
    /// The repositories, credential templates and SOPS keys.
    pub secrets: Vec<SettingsSecret>,
    pub tls_certs: StringMap,
    pub ssh_known_hosts: String,
    pub gpg_keys: StringMap,
}

#[derive(Deserialize)]
struct ConfigMap {
    metadata: ObjectMeta,
    #[serde(default)]
    data: StringMap,
}

/// By namespace and name, each with the server's key if it is the one that holds that.
type Secrets = Option<BTreeMap<(String, String), (SettingsSecret, Option<SecretSlice<u8>>)>>;

#[derive(Clone, Copy, PartialEq)]
enum SecretWatch {
    /// Those of the control plane's namespace: all for the API server, and otherwise those with Argo CD's label.
    Own,
    /// A selector can't ask for one label or another.
    SopsKeys,
    /// The cluster Secrets of other namespaces.
    Tenants,
    /// It need not have any label.
    Notifications,
}

/// Each is absent until it has been listed.
#[derive(Default)]
struct Inputs {
    config_maps: Option<BTreeMap<String, StringMap>>,
    /// For each [`SecretWatch`].
    secrets: [Secrets; 4],
    seen: Seen<StringMap>,
    /// What the settings were last read from, so that a login does not have every Application compared again.
    read_from: Option<(Vec<Option<StringMap>>, Vec<String>)>,
}

/// Returns once the settings are known, which they are not while one of their ConfigMaps is lost.
pub async fn start(store: &Arc<Store>) {
    let (mut published, store) = (store.settings.subscribe(), store.clone());
    tokio::spawn(async move {
        let inputs = Mutex::new(Inputs::default());
        tokio::join!(
            follow_config_maps(&store, &inputs),
            follow_secrets(&store, &inputs, SecretWatch::Own),
            follow_secrets(&store, &inputs, SecretWatch::SopsKeys),
            follow_secrets(&store, &inputs, SecretWatch::Tenants),
            follow_secrets(&store, &inputs, SecretWatch::Notifications)
        );
    });
    let _ = published.changed().await;
}

async fn follow_config_maps(store: &Store, inputs: &Mutex<Inputs>) {
    let watch = Resource::core("configmaps", &store.namespaces.control_plane).into();
    let parse = |json: &str| {
        let ConfigMap { metadata, data } = serde_json::from_str(json)?;
        let mut wanted = CONFIG_MAPS.iter().map(|known| known.name).chain([
            RBAC.name,
            seen::RECORD,
            names::GPG_KEYS_CONFIG_MAP,
            names::NOTIFICATIONS_CONFIG_MAP,
        ]);
        Ok(wanted.any(|name| name == metadata.name).then_some((metadata.name, data)))
    };
    watch::follow(&store.api, &watch, parse, |event| {
        let mut inputs = inputs.lock();
        if mirror(&mut inputs.config_maps, event, "ConfigMaps") {
            publish(store, &mut inputs);
        }
    })
    .await;
}

/// Whether the API server reads the Secret.
pub fn is_for_server(secret: &SettingsSecret) -> bool {
    SERVER_SECRETS.contains(&secret.metadata.name.as_str())
        || secret.metadata.labels.get(names::label::PART_OF).is_some_and(|owner| owner == "argocd")
}

fn is_typed(secret: &SettingsSecret) -> bool {
    !secret.secret_type().is_empty() || secret.is_sops_key()
}

async fn follow_secrets(store: &Store, inputs: &Mutex<Inputs>, which: SecretWatch) {
    let (namespaces, place, of_tenants) = (&store.namespaces, which as usize, which == SecretWatch::Tenants);
    let serves_api = store.options.serves_api && !of_tenants;
    if (of_tenants && namespaces.cluster_secrets.is_empty()) || (serves_api && which != SecretWatch::Own) {
        inputs.lock().secrets[place] = Some(BTreeMap::new());
        return;
    }
    let resource = Resource::core("secrets", if of_tenants { "" } else { &namespaces.control_plane });
    let selector = match which {
        _ if serves_api => "",
        SecretWatch::Notifications => "",
        SecretWatch::SopsKeys => names::label::WINDLASS_SECRET_TYPE,
        SecretWatch::Own | SecretWatch::Tenants => names::label::SECRET_TYPE,
    };
    let fields =
        (which == SecretWatch::Notifications).then(|| format!("metadata.name={}", names::NOTIFICATIONS_SECRET));
    let watch = Watch { selector: selector.into(), fields: fields.unwrap_or_default(), ..resource.into() };
    let parse = |json: &str| {
        let object = watch::value(json)?;
        let secret = SettingsSecret::from_object(&object);
        let ObjectMeta { namespace, name, .. } = &secret.metadata;
        let is_wanted = if of_tenants {
            *namespace != namespaces.control_plane
                && secret.secret_type() == "cluster"
                && namespaces.reads_cluster_secrets_in(namespace)
        } else {
            is_typed(&secret) || name == names::NOTIFICATIONS_SECRET || (serves_api && is_for_server(&secret))
        };
        let key = (name == SERVER_SECRET.name).then(|| STANDARD.decode(text(&object["data"]["server.secretkey"])).ok());
        Ok(is_wanted
            .then(|| ((namespace.clone(), name.clone()), (secret.clone(), key.flatten().map(SecretSlice::from)))))
    };
    watch::follow(&store.api, &watch, parse, |event| {
        let mut inputs = inputs.lock();
        if mirror(&mut inputs.secrets[place], event, "Secrets") {
            publish(store, &mut inputs);
        }
    })
    .await;
}

fn publish(store: &Store, inputs: &mut Inputs) {
    let (Some(config_maps), [Some(own), Some(sops_keys), Some(tenants), Some(named)]) =
        (&inputs.config_maps, &inputs.secrets)
    else {
        return;
    };
    let for_server = own.iter().filter(|(_, (secret, _))| store.options.serves_api && is_for_server(secret));
    store.settings_objects.send_replace(Some(Arc::new(SettingsObjects {
        config_maps: config_maps.clone(),
        secrets: for_server.map(|((_, name), (secret, _))| (name.clone(), secret.clone())).collect(),
        server_key: own.values().find_map(|(_, key)| key.clone()),
        notifications_secret: own
            .values()
            .chain(named.values())
            .map(|(secret, _)| secret)
            .find(|secret| secret.metadata.name == names::NOTIFICATIONS_SECRET)
            .cloned(),
    })));

    let found = inputs.seen.observe(&CONFIG_MAPS, config_maps, config_maps.get(seen::RECORD));
    if store.role != Role::Command {
        tokio::spawn(seen::record(store.api.clone(), store.namespaces.control_plane.clone(), found.unrecorded));
    }
    if !found.lost.is_empty() {
        found.lost.iter().for_each(|lost| tracing::error!("{}; nothing starts until then", lost.missing()));
        return;
    }
    let typed: BTreeMap<_, _> =
        own.iter().chain(sops_keys).chain(tenants).filter(|(_, (secret, _))| is_typed(secret)).collect();
    // Without these keys less is deployed, so their absence needs no guard.
    let gpg_keys = config_maps.get(names::GPG_KEYS_CONFIG_MAP).cloned();
    let read_from = Some((
        CONFIG_MAPS.iter().map(|object| config_maps.get(object.name).cloned()).chain([gpg_keys.clone()]).collect(),
        typed.values().map(|(secret, _)| secret.metadata.resource_version.clone()).collect(),
    ));
    if std::mem::replace(&mut inputs.read_from, read_from) == inputs.read_from {
        return;
    }

    // What does not stop for an error, such as an ApplicationSet, goes on with the last content of a deleted one.
    let data = |object| inputs.seen.get(object).cloned().unwrap_or_default();
    let (options, argocd_cm) = (&store.options, data(CONFIG));
    let mut secrets: Vec<SettingsSecret> = typed.values().map(|(secret, _)| secret.clone()).collect();
    let installation = Installation {
        namespace: &store.namespaces.control_plane,
        allowed_commands: &options.allowed_commands,
        checks_directory: &options.checks_directory,
    };
    let mut settings = Settings::read(&argocd_cm, &secrets, &installation).with_parameters(data(PARAMETERS));
    settings.errors.extend(found.deleted.iter().map(|deleted| deleted.missing().into()));
    log_news(&store.settings.borrow(), &settings);

    secrets.retain(|secret| secret.secret_type() != "cluster");
    let ssh_known_hosts = data(KNOWN_HOSTS).remove("ssh_known_hosts").unwrap_or_default();
    let (settings, objects) = (
        Arc::new(settings),
        SourceObjects {
            argocd_cm,
            secrets,
            tls_certs: data(TLS_CERTS),
            ssh_known_hosts,
            gpg_keys: gpg_keys.unwrap_or_default(),
        },
    );
    store.observers.notify(Change::NewSettings(&settings, &objects));
    store.settings.send_replace(settings);
    store.observers.notify(Change::Rules { project: None });
}

fn log_news(old: &Settings, new: &Settings) {
    new.warnings
        .iter()
        .filter(|warning| !old.warnings.contains(warning))
        .for_each(|warning| tracing::warn!("{warning}"));
    new.errors.iter().filter(|error| !old.errors.contains(error)).for_each(|error| tracing::error!("{error}"));
}
