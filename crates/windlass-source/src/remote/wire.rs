//! The messages. They are JSON, as both ends are this program and its types have that form already.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parking_lot::Mutex;
use secrecy::ExposeSecret;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use windlass_api::{ObjectMeta, StringMap};
use windlass_core::secret::SettingsSecret;
use windlass_core::settings::parameters::SourceParameters;

use super::ledger::ResolvedRef;
use super::timeline::Moment;
use crate::SourceError;

pub const SERVICE: &str = "/repo/v2/";
pub const INTRODUCE: &str = "Introduce";
/// In headers, so that a request is encoded once however often it is sent.
pub const SINCE_HEADER: &str = "windlass-since";
pub const SENT_HEADER: &str = "windlass-sent";
pub const TRACE_HEADER: &str = "traceparent";

#[derive(Serialize, Deserialize)]
pub struct Introduction {
    pub cache_key: String,
    pub secrets: Vec<ExposedSecret>,
    pub argocd_cm: StringMap,
    pub tls_certs: StringMap,
    pub ssh_known_hosts: String,
    pub gpg_keys: StringMap,
}

#[derive(Serialize, Deserialize)]
pub struct Request<Q> {
    pub project: String,
    /// The repo role cannot read `argocd-cmd-params-cm` itself.
    pub parameters: SourceParameters,
    pub request: Q,
}

#[derive(Serialize, Deserialize)]
pub struct Reply<A> {
    pub resolved_refs: Vec<ResolvedRef>,
    pub outcome: Result<A, SourceError>,
}

pub fn moment(headers: &http::HeaderMap, name: &str) -> Option<Moment> {
    headers.get(name)?.to_str().ok()?.parse().ok().map(Moment)
}

pub fn encode(message: &impl Serialize) -> Result<Vec<u8>, String> {
    serde_json::to_vec(message).map_err(|_| "a message could not be written".to_owned())
}

/// The parser's own words would quote the message, which may hold Secrets.
pub fn decode<T: DeserializeOwned>(message: &[u8]) -> Result<T, String> {
    serde_json::from_slice(message).map_err(|error| {
        format!("a message can't be read at byte {}; do all roles run the same version?", error.column())
    })
}

/// A Secret that is written with its values in clear.
pub struct ExposedSecret(pub SettingsSecret);

impl Serialize for ExposedSecret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let data: BTreeMap<_, _> = self.0.data.iter().map(|(key, value)| (key, value.expose_secret())).collect();
        (&self.0.metadata.name, &self.0.metadata.labels, data).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ExposedSecret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (name, labels, data) = Deserialize::deserialize(deserializer)?;
        Ok(Self(SettingsSecret { metadata: ObjectMeta { name, labels, ..ObjectMeta::default() }, data }))
    }
}

pub struct Base64(pub Vec<u8>);

impl Serialize for Base64 {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Base64 {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        STANDARD.decode(<&str>::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
    }
}

/// Reads one of the few fixed words in errors, such as a field's name. Each is kept for good, so they are counted.
pub fn word<'de, D: Deserializer<'de>>(deserializer: D) -> Result<&'static str, D::Error> {
    const MOST: usize = 256;
    static WORDS: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let (word, mut words) = (String::deserialize(deserializer)?, WORDS.lock());
    if let Some(known) = words.get(word.as_str()) {
        return Ok(known);
    }
    if words.len().max(word.len()) >= MOST {
        return Err(D::Error::custom("an unknown word"));
    }
    let word = &*word.leak();
    words.insert(word);
    Ok(word)
}
