//! Changes to a part of a cluster's stored configuration, of which no client is ever shown the whole.

use serde_json::{Map, Value};
use windlass_core::object::text;

use crate::Error;

pub const TOKEN: &str = "config.bearerToken";
pub const AUTHORITY: &str = "config.tlsClientConfig.caData";

const TLS: &str = "tlsClientConfig";

/// Keys are read in any case, as Go reads them.
fn take(fields: &mut Map<String, Value>, name: &str) -> Option<Value> {
    let spelt: Vec<String> = fields.keys().filter(|key| key.eq_ignore_ascii_case(name)).cloned().collect();
    spelt.iter().filter_map(|key| fields.remove(key)).reduce(|first, _| first)
}

/// The stored configuration with the given token in place of every other credential, and with the given authority if
/// `fields` names that too. Another authority could vouch for another server, so no stored credential is sent there.
pub fn edited(stored: &str, given: &Value, fields: &[&str]) -> Result<String, Error> {
    let token = text(&given["bearerToken"]).trim();
    if !fields.contains(&TOKEN) || token.is_empty() {
        return Err(Error::invalid(
            "give the bearer token too: the stored credentials are not used under another certificate authority",
        ));
    }
    let mut config: Map<String, Value> = serde_json::from_str(stored).unwrap_or_default();
    let mut tls = take(&mut config, TLS).and_then(|tls| tls.as_object().cloned()).unwrap_or_default();
    for name in ["bearerToken", "username", "password", "awsAuthConfig", "execProviderConfig"] {
        take(&mut config, name);
    }
    for name in ["certData", "keyData"] {
        take(&mut tls, name);
    }
    if fields.contains(&AUTHORITY) {
        take(&mut tls, "insecure");
        take(&mut tls, "caData");
        tls.insert("caData".into(), text(&given[TLS]["caData"]).into());
    }
    config.extend([("bearerToken".into(), token.into()), (TLS.into(), tls.into())]);
    Ok(Value::Object(config).to_string())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_new_token_replaces_the_credentials_and_keeps_the_way_to_the_cluster() {
        let stored = json!({"Password": "old", "proxyUrl": "http://proxy", "TLSClientConfig": {"caData": "a", "keyData": "old"}});
        let given = json!({"bearerToken": "new", "tlsClientConfig": {"caData": "b"}});
        let after = |fields: &[&str]| edited(&stored.to_string(), &given, fields).ok()?.parse::<Value>().ok();
        let with = |authority| json!({"bearerToken": "new", "proxyUrl": "http://proxy", TLS: {"caData": authority}});
        assert_eq!(after(&[TOKEN]), Some(with("a")));
        assert_eq!(after(&[TOKEN, AUTHORITY]), Some(with("b")));
        assert_eq!(after(&[AUTHORITY]), None);
    }
}
