//! Between a repository or credential template in the API, and its Secret.

use serde_json::{Map, Value};
use windlass_core::redact;
use windlass_core::secret::SettingsSecret;

use self::Field::{Address, Flag, Hidden, Number, Text};
use crate::services::secrets;

/// A repository or template as the API has it. It may hold credentials.
pub type Given = Map<String, Value>;

#[derive(Clone, Copy)]
enum Field {
    Text,
    Flag,
    Number,
    /// Shown without a login that it may hold.
    Address,
    /// Never shown.
    Hidden,
}

/// The keys of the Secret. The API has the same names, but for `url`, which a repository calls `repo`.
const FIELDS: [(&str, Field); 25] = [
    ("url", Address),
    ("name", Text),
    ("project", Text),
    ("type", Text),
    ("username", Hidden),
    ("password", Hidden),
    ("bearerToken", Hidden),
    ("sshPrivateKey", Hidden),
    ("tlsClientCertData", Hidden),
    ("tlsClientCertKey", Hidden),
    ("githubAppPrivateKey", Hidden),
    ("gcpServiceAccountKey", Hidden),
    ("githubAppID", Number),
    ("githubAppInstallationID", Number),
    ("githubAppEnterpriseBaseUrl", Address),
    ("proxy", Address),
    ("noProxy", Text),
    ("insecure", Flag),
    ("insecureIgnoreHostKey", Flag),
    ("insecureOCIForceHttp", Flag),
    ("enableLfs", Flag),
    ("enableOCI", Flag),
    ("forceHttpBasicAuth", Flag),
    ("useAzureWorkloadIdentity", Flag),
    ("depth", Number),
];

/// The request that tries access spells two names in another case.
pub fn field<'a>(given: &'a Given, key: &str) -> &'a Value {
    let is_meant = |name: &str| name.eq_ignore_ascii_case(key) || (key == "url" && name == "repo");
    given.iter().find(|(name, _)| is_meant(name)).map_or(&Value::Null, |(_, value)| value)
}

/// Makes the Secret say what is given and nothing else, so that stored credentials never follow a new proxy.
pub fn fill(secret: &mut SettingsSecret, given: &Given) {
    for (key, _) in FIELDS {
        match field(given, key) {
            Value::String(text) => secrets::set(secret, key, text),
            Value::Bool(true) => secrets::set(secret, key, "true"),
            Value::Number(number) if number.as_i64() != Some(0) => secrets::set(secret, key, &number.to_string()),
            _ => secrets::set(secret, key, ""),
        }
    }
}

pub fn shown(secret: &SettingsSecret) -> Map<String, Value> {
    let show = |(key, field): (&str, Field)| {
        let value = match (field, secret.plain(key)) {
            (Hidden, _) | (_, "") => return None,
            (Text, text) => text.into(),
            (Address, address) => without_login(address).into(),
            (Flag, flag) => matches!(flag, "true" | "True" | "TRUE" | "t" | "T" | "1").into(),
            (Number, number) => number.parse::<i64>().ok()?.into(),
        };
        Some((key.to_owned(), value))
    };
    FIELDS.into_iter().filter_map(show).collect()
}

/// A proxy may be written without a scheme, and is then no URL.
pub fn without_login(address: &str) -> String {
    match address.rsplit_once('@').filter(|(login, _)| login.contains(':') && !login.contains("://")) {
        Some((_, rest)) => rest.to_owned(),
        None => redact::url(address),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_stored_comes_back_without_its_credentials() {
        let mut given = json!({"repo": "https://ann:hunter@git/a", "enableOci": true, "depth": 3, "proxy": "bob:hunter@proxy:3128"});
        FIELDS.iter().filter(|(_, field)| matches!(field, Hidden)).for_each(|(key, _)| given[key] = "hunter".into());
        let mut secret = SettingsSecret::default();
        secret.data.extend([("noProxy".into(), "stale".into()), ("note".into(), "kept".into())]);
        fill(&mut secret, given.as_object().unwrap());
        assert_eq!((secret.plain("password"), secret.plain("note")), ("hunter", "kept"));
        assert_eq!(
            json!(shown(&secret)),
            json!({"url": "https://git/a", "enableOCI": true, "depth": 3, "proxy": "proxy:3128"})
        );
    }
}
