//! The GPG key service. The keys are kept where Argo CD keeps them.

mod openpgp;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use windlass_api::names::GPG_KEYS_CONFIG_MAP as CONFIG_MAP;
use windlass_cluster::Resource;
use windlass_wire::messages::List;

use self::openpgp::Key;
use super::stored;
use crate::{Caller, Empty, Error, Registry};

const GPG_KEYS: &str = "gpgkeys";

pub fn register(registry: &mut Registry) {
    registry.unary("gpgkey.List", list);
    registry.unary("gpgkey.Get", get);
    registry.unary("gpgkey.Create", create);
    registry.unary("gpgkey.Delete", delete);
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Query {
    #[serde(rename = "keyID")]
    key_id: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Request {
    publickey: Given,
    upsert: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Given {
    key_data: String,
}

#[derive(Serialize)]
struct Created {
    created: List<Key>,
    skipped: Vec<String>,
}

impl Query {
    /// A fingerprint ends in its key's id.
    fn id(&self) -> String {
        let given = self.key_id.trim().to_uppercase();
        given.get(24..).filter(|_| given.len() == 40).map_or(given.clone(), str::to_owned)
    }

    fn missing(&self) -> Error {
        Error::not_found(format!("there is no GPG key {}", self.key_id))
    }
}

fn config_maps(caller: &Caller) -> Resource {
    Resource::core("configmaps", &caller.store().namespaces.control_plane)
}

async fn keys(caller: &Caller) -> Result<Vec<Key>, Error> {
    caller.require(GPG_KEYS, "get", "")?;
    let config_map = caller.store().api.get(&config_maps(caller), CONFIG_MAP).await?.unwrap_or_default();
    let read = |(id, text): (&str, &str)| {
        let key = openpgp::read(text).and_then(|keys| keys.into_iter().next());
        Key { id: id.to_owned(), ..key.unwrap_or_else(|| Key { owner: "(unreadable)".into(), ..Key::default() }) }
    };
    Ok(stored::entries(&config_map).map(read).collect())
}

async fn list(caller: Caller, _: Query) -> Result<List<Key>, Error> {
    Ok(keys(&caller).await?.into_iter().map(|key| Key { key_data: String::new(), ..key }).collect())
}

async fn get(caller: Caller, query: Query) -> Result<Key, Error> {
    keys(&caller).await?.into_iter().find(|key| key.id == query.id()).ok_or_else(|| query.missing())
}

async fn create(caller: Caller, request: Request) -> Result<Created, Error> {
    caller.require(GPG_KEYS, "create", "")?;
    let given = openpgp::read(&request.publickey.key_data);
    let given = given
        .ok_or_else(|| Error::invalid("that is no public key of version 4, as `gpg --export --armor` prints it"))?;
    let (mut created, mut skipped): (Vec<&Key>, Vec<&Key>) = Default::default();
    let add = |object: &mut Value| {
        (created, skipped) = given.iter().partition(|key| request.upsert || object["data"][&key.id].is_null());
        created.iter().for_each(|key| stored::set_entry(object, CONFIG_MAP, &key.id, Some(key.key_data.clone())));
        Ok(())
    };
    stored::modify(&caller.store().api, &config_maps(&caller), CONFIG_MAP, add).await?;
    Ok(Created {
        created: created.into_iter().cloned().collect(),
        skipped: skipped.iter().map(|key| key.id.clone()).collect(),
    })
}

async fn delete(caller: Caller, query: Query) -> Result<Empty, Error> {
    caller.require(GPG_KEYS, "delete", "")?;
    let remove = |object: &mut Value| {
        windlass_core::object::remove_field(object, &["data", &query.id()]).map(drop).ok_or_else(|| query.missing())
    };
    stored::modify(&caller.store().api, &config_maps(&caller), CONFIG_MAP, remove).await.map(|_| Empty {})
}
