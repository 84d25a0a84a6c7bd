//! Keeps the server's settings equal to their ConfigMaps and Secrets, and writes to those Secrets.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use secrecy::ExposeSecret;
use serde_json::{Map, Value, json};
use windlass_api::{StringMap, names};
use windlass_cluster::Resource;
use windlass_cluster::watch::ordinal;
use windlass_core::object::text;
use windlass_core::secret::SettingsSecret;
use windlass_store::SettingsObjects;
use windlass_store::seen::{self, CONFIG, RBAC, REVOKED_TOKENS, SERVER_SECRET, Seen};

use crate::auth::{Key, Provider, ProviderSettings};
use crate::config::{Config, LAST_GOOD_POLICY, Secrets};
use crate::{Code, Error, Server};

const MAX_CONFLICTS: usize = 10;
const WATCH_PATIENCE: Duration = Duration::from_secs(5);

/// The last content of each settings object.
#[derive(Default)]
struct Inputs {
    config_maps: Seen<StringMap>,
    secrets: Seen<SettingsSecret>,
}

/// The new value of each key to change, or none to remove it.
pub type Changes = Vec<(String, Option<String>)>;

impl Server {
    /// Returns once the settings are known.
    pub(crate) async fn follow_config(self: &Arc<Self>) {
        let (server, mut published) = (self.clone(), self.config.subscribe());
        tokio::spawn(async move {
            let (mut inputs, mut changes) = (Inputs::default(), server.context.store.settings_objects.subscribe());
            loop {
                let objects = changes.borrow_and_update().clone();
                objects.iter().for_each(|objects| server.publish(&mut inputs, objects));
                if changes.changed().await.is_err() {
                    return;
                }
            }
        });
        let _ = published.changed().await;
    }

    /// An object that has been deleted counts with its last content, so that nothing it restricted is opened.
    fn publish(&self, inputs: &mut Inputs, SettingsObjects { config_maps, secrets, server_key, .. }: &SettingsObjects) {
        let record = config_maps.get(seen::RECORD);
        let of_config_maps = inputs.config_maps.observe(&[CONFIG, RBAC], config_maps, record);
        let of_secrets = inputs.secrets.observe(&[SERVER_SECRET, REVOKED_TOKENS], secrets, record);
        let unrecorded = [of_config_maps.unrecorded, of_secrets.unrecorded].concat();
        tokio::spawn(seen::record(
            self.context.store.api.clone(),
            self.context.store.namespaces.control_plane.clone(),
            unrecorded,
        ));
        if let Some(lost) = of_config_maps.lost.iter().chain(&of_secrets.lost).find(|lost| **lost != RBAC) {
            // The two watches are not in step, so the record may name an object that is about to arrive.
            tracing::warn!("{}; the server's settings wait until then", lost.missing());
            return;
        }

        let data = |object| inputs.config_maps.get(object).cloned().unwrap_or_default();
        let kept = of_secrets.deleted.iter().filter_map(|deleted| inputs.secrets.get(*deleted));
        let values = secrets.values().chain(kept).map(|secret| (secret.metadata.name.clone(), secret.clone()));
        let earlier = self.config();
        let mut config = Config::read(&data(CONFIG), &data(RBAC), Secrets(values.collect()), &earlier);
        // The key alone is not kept: as in Argo CD, no local token is valid without its Secret.
        config.key = server_key.as_ref().and_then(|key| Key::new(key.expose_secret()));
        if let Some(key) = server_key.as_ref().filter(|_| config.dex.is_some()) {
            let route = self.site().dex.route(config.text("url"), &config.secrets, key.expose_secret());
            let settings = ProviderSettings::of_dex(route, key.expose_secret());
            config.provider = Some(Provider::new(settings, earlier.provider.as_ref()));
        }
        if !config.extensions.is_empty() && !self.site().proxies_extensions {
            config.problems.push("extension.config has no effect without WINDLASS_ENABLE_PROXY_EXTENSION".into());
        }
        if of_config_maps.lost.contains(&RBAC) {
            config.policy = earlier.policy.clone();
        }
        for missing in of_config_maps.lost.iter().chain(&of_config_maps.deleted).chain(&of_secrets.deleted) {
            let meanwhile = if *missing == RBAC { LAST_GOOD_POLICY } else { "until then its last content counts" };
            config.problems.push(format!("{}; {meanwhile}", missing.missing()));
        }
        for problem in config.problems.iter().filter(|problem| !earlier.problems.contains(problem)) {
            tracing::warn!("{problem}");
        }
        self.config.send_replace(Arc::new(config));
    }

    fn resource(&self, plural: &str) -> Resource {
        Resource::core(plural, &self.context.store.namespaces.control_plane)
    }

    /// Changes a Secret as `decide` says, given its present state; it is asked again after a conflict. Returns once
    /// the settings show the change, so that a new token works, and a revoked one fails, in the very next request.
    pub(crate) async fn change_secret(
        &self,
        name: &str,
        decide: impl Fn(&SettingsSecret) -> Result<Changes, Error>,
    ) -> Result<(), Error> {
        let (api, secrets) = (&self.context.store.api, self.resource("secrets"));
        for _ in 0..MAX_CONFLICTS {
            let stored = api.get(&secrets, name).await?;
            // With only the change in it, a new Secret would pass for the one that was deleted.
            if stored.is_none() && self.config().secrets.0.contains_key(name) {
                let known = [SERVER_SECRET, REVOKED_TOKENS].into_iter().find(|known| known.name == name);
                known.map_or(Ok(()), |known| Err(Error::precondition(known.missing())))?;
            }
            let changes = decide(&stored.as_ref().map(SettingsSecret::from_object).unwrap_or_default())?;
            let data: Map<String, Value> =
                changes.into_iter().map(|(key, value)| (key, value.map(|text| STANDARD.encode(text)).into())).collect();
            let written = match stored {
                Some(stored) => {
                    let metadata = json!({"resourceVersion": stored["metadata"]["resourceVersion"]});
                    api.merge_patch(&secrets, name, &json!({"metadata": metadata, "data": data})).await
                }
                None => {
                    let metadata = json!({"name": name, "labels": {names::label::PART_OF: "argocd"}});
                    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data});
                    api.create(&secrets, &secret).await
                }
            };
            match written {
                Ok(written) => {
                    self.await_secret(name, ordinal(text(&written["metadata"]["resourceVersion"]))).await;
                    return Ok(());
                }
                Err(error) if error.is_conflict() => {}
                Err(error) => return Err(Error::internal(format!("cannot write the Secret {name}: {error}"))),
            }
        }
        Err(Error::new(Code::Aborted, format!("the Secret {name} keeps changing; try again")))
    }

    async fn await_secret(&self, name: &str, version: u64) {
        let has_arrived = |config: &Arc<Config>| {
            config.secrets.0.get(name).is_some_and(|secret| ordinal(&secret.metadata.resource_version) >= version)
        };
        let _ = tokio::time::timeout(WATCH_PATIENCE, self.config.subscribe().wait_for(has_arrived)).await;
    }
}
