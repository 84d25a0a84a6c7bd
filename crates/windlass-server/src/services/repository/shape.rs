//! Between a repository or credential template in the API, and its Secret.

use serde_json::{Map, Value};
use windlass_core::redact;
use windlass_core::secret::SettingsSecret;
use windlass_wire::messages::Repository;

use crate::Error;
use crate::services::secrets;

/// A repository or template as the API has it. It may hold credentials.
pub type Given = Map<String, Value>;

/// The keys of the Secret. The API has the same names, but for `url`, which a repository calls `repo`.
const FIELDS: [&str; 25] = [
    "url",
    "name",
    "project",
    "type",
    "username",
    "password",
    "bearerToken",
    "sshPrivateKey",
    "tlsClientCertData",
    "tlsClientCertKey",
    "githubAppPrivateKey",
    "gcpServiceAccountKey",
    "githubAppID",
    "githubAppInstallationID",
    "githubAppEnterpriseBaseUrl",
    "proxy",
    "noProxy",
    "insecure",
    "insecureIgnoreHostKey",
    "insecureOCIForceHttp",
    "enableLfs",
    "enableOCI",
    "forceHttpBasicAuth",
    "useAzureWorkloadIdentity",
    "depth",
];

/// The keys that prove who Windlass is. So does `username`, where there is no password.
const CREDENTIALS: [&str; 6] =
    ["password", "bearerToken", "sshPrivateKey", "tlsClientCertKey", "githubAppPrivateKey", "gcpServiceAccountKey"];

/// The keys that say where credentials are sent.
const ROUTE: [&str; 5] = ["type", "enableOCI", "proxy", "noProxy", "githubAppEnterpriseBaseUrl"];

/// The switches under which someone on the way can read credentials.
const UNVERIFIED: [&str; 3] = ["insecure", "insecureIgnoreHostKey", "insecureOCIForceHttp"];

/// The request that tries access spells two names in another case.
pub fn field<'a>(given: &'a Given, key: &str) -> &'a Value {
    let is_meant = |name: &str| name.eq_ignore_ascii_case(key) || (key == "url" && name == "repo");
    given.iter().find(|(name, _)| is_meant(name)).map_or(&Value::Null, |(_, value)| value)
}

/// Makes the Secret say what is given and nothing else, so that stored credentials never follow a new proxy.
pub fn fill(secret: &mut SettingsSecret, given: &Given) {
    for key in FIELDS {
        fill_key(secret, given, key);
    }
}

fn fill_key(secret: &mut SettingsSecret, given: &Given, key: &str) {
    match field(given, key) {
        Value::String(text) => secrets::set(secret, key, text),
        Value::Bool(true) => secrets::set(secret, key, "true"),
        Value::Number(number) if number.as_i64() != Some(0) => secrets::set(secret, key, &number.to_string()),
        _ => secrets::set(secret, key, ""),
    }
}

/// Changes only these fields. Whoever may edit a repository is never shown its credentials, and must not get them by
/// sending them somewhere else.
pub fn edit(secret: &mut SettingsSecret, given: &Given, fields: &[String]) -> Result<(), Error> {
    let old = secret.clone();
    for name in fields {
        let key = FIELDS.iter().find(|key| *key == name && !["url", "project"].contains(*key));
        let fixed = || Error::invalid(format!("{name:?} is no field that can be changed; the URL and project cannot"));
        fill_key(secret, given, key.ok_or_else(fixed)?);
    }
    let differs = |key: &&str| old.plain(key) != secret.plain(key);
    let weakened = UNVERIFIED.into_iter().filter(|key| !secret.plain(key).is_empty());
    let Some(cause) = ROUTE.into_iter().chain(weakened).find(differs) else { return Ok(()) };
    let is_kept = |key: &&str| !secret.plain(key).is_empty() && !fields.iter().any(|name| name == key);
    let mut credentials = CREDENTIALS.into_iter().chain(old.plain("password").is_empty().then_some("username"));
    let advice = match credentials.find(is_kept) {
        Some(kept) => format!("give its {kept} again"),
        None if without_login(old.plain("url")) != old.plain("url") => {
            "its URL holds a login, so connect it anew".into()
        }
        None => return Ok(()),
    };
    Err(Error::invalid(format!("changing {cause} could send the stored credentials elsewhere; {advice}")))
}

/// Without any credential, the user name included.
pub fn shown(secret: &SettingsSecret) -> Repository {
    let (text, address) = (|key| secret.plain(key).to_owned(), |key| without_login(secret.plain(key)));
    let flag = |key| matches!(secret.plain(key), "true" | "True" | "TRUE" | "t" | "T" | "1");
    let number = |key| secret.plain(key).parse().unwrap_or_default();
    Repository {
        repo: address("url"),
        name: text("name"),
        project: text("project"),
        r#type: Some(text("type")).filter(|kind| !kind.is_empty()).unwrap_or("git".into()),
        github_app_id: number("githubAppID"),
        github_app_installation_id: number("githubAppInstallationID"),
        github_app_enterprise_base_url: address("githubAppEnterpriseBaseUrl"),
        proxy: address("proxy"),
        no_proxy: text("noProxy"),
        insecure: flag("insecure") || flag("insecureIgnoreHostKey"),
        insecure_oci_force_http: flag("insecureOCIForceHttp"),
        enable_lfs: flag("enableLfs"),
        enable_oci: flag("enableOCI"),
        force_http_basic_auth: flag("forceHttpBasicAuth"),
        use_azure_workload_identity: flag("useAzureWorkloadIdentity"),
        depth: number("depth"),
        ..Repository::default()
    }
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
    fn an_edit_keeps_stored_credentials_but_never_sends_them_another_way() {
        let login = json!({"repo": "https://git/a", "username": "ann", "password": "old"});
        for (stored, given, password) in [
            (&login, json!({"name": "a"}), Some("old")),
            (&login, json!({"password": "new"}), Some("new")),
            (&login, json!({"proxy": "other", "password": "new"}), Some("new")),
            (&login, json!({"proxy": "other"}), None),
            (&login, json!({"insecure": true}), None),
            (&login, json!({"url": "https://other/a"}), None),
            (&json!({"password": "old", "insecure": true}), json!({"insecure": false}), Some("old")),
            (&json!({"username": "a token"}), json!({"proxy": "other", "password": "new"}), None),
            (&json!({"repo": "https://ann:old@git/a"}), json!({"proxy": "other"}), None),
        ] {
            let (mut secret, fields) = (SettingsSecret::default(), given.as_object().unwrap());
            fill(&mut secret, stored.as_object().unwrap());
            let outcome = edit(&mut secret, fields, &Vec::from_iter(fields.keys().cloned()));
            assert_eq!(outcome.ok().map(|()| secret.plain("password")), password, "{stored} and {given}");
        }
    }

    #[test]
    fn what_is_stored_comes_back_without_its_credentials() {
        let mut given = json!({"repo": "https://ann:hunter@git/a", "enableOci": true, "depth": 3, "proxy": "bob:hunter@proxy:3128"});
        for key in [
            "username",
            "password",
            "bearerToken",
            "sshPrivateKey",
            "tlsClientCertData",
            "tlsClientCertKey",
            "githubAppPrivateKey",
            "gcpServiceAccountKey",
        ] {
            given[key] = "hunter".into();
        }
        let mut secret = SettingsSecret::default();
        secret.data.extend([("noProxy".into(), "stale".into()), ("note".into(), "kept".into())]);
        fill(&mut secret, given.as_object().unwrap());
        assert_eq!((secret.plain("password"), secret.plain("note")), ("hunter", "kept"));
        assert_eq!(
            json!(shown(&secret)),
            json!({"repo": "https://git/a", "type": "git", "enableOCI": true, "depth": 3, "proxy": "proxy:3128"})
        );
    }
}
