//! The file that Dex is started with: `dex.config`, completed as Argo CD completes it.

use std::collections::BTreeSet;

use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use windlass_api::{StringMap, names};

use super::{CLI_CLIENT_ID, CLIENT_ID, PATH, client_secret};
use crate::mask::MASK;
use crate::object::{items, set_field, text};
use crate::secret::SettingsSecret;
use crate::yaml;

const CONFIG_KEY: &str = "dex.config";
/// It has the server's key, and the values that `$KEY` stands for.
pub const SERVER_SECRET: &str = "argocd-secret";

/// The keys of `argocd-cmd-params-cm` that are for Dex.
pub const PARAMETERS: [&str; 4] = [CONTINUES, DISABLES_TLS, LOG_FORMAT, LOG_LEVEL];
const CONTINUES: &str = "dexserver.connector.failure.continue";
const DISABLES_TLS: &str = "dexserver.disable.tls";
const LOG_FORMAT: &str = "dexserver.log.format";
const LOG_LEVEL: &str = "dexserver.log.level";

/// The types of connector that send a browser to another site, which must know the way back.
const REDIRECTING: [&str; 11] = [
    "bitbucket-cloud",
    "gitea",
    "github",
    "gitlab",
    "google",
    "linkedin",
    "microsoft",
    "oauth",
    "oidc",
    "openshift",
    "saml",
];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConfigError {
    /// The parser's own message could quote a secret.
    #[error("the key {CONFIG_KEY} of argocd-cm is no valid YAML; correct its line {0}")]
    Syntax(u32),
    #[error("the key {CONFIG_KEY} of argocd-cm needs the key url, the address at which users reach Windlass")]
    NoUrl,
    #[error("the key {CONFIG_KEY} of argocd-cm needs a list named connectors")]
    NoConnectors,
    #[error("connectors[{0}] in the key {CONFIG_KEY} of argocd-cm needs a type, and a map named config")]
    Connector(usize),
}

/// What `argocd-cm` says of Dex. It holds no value of a Secret.
pub struct Declared {
    config: Value,
}

/// Where Dex listens, and the files of its certificate.
pub struct Listeners<'a> {
    pub web: &'a str,
    pub metrics: &'a str,
    pub certificate_file: &'a str,
    pub key_file: &'a str,
}

pub struct Configuration {
    pub text: SecretString,
    /// The same with its references as they were written, and without the secret of Windlass's client.
    pub masked_text: String,
    pub serves_tls: bool,
    /// Secret, since the key of its own certificate follows from it.
    pub certificate_seed: [u8; 32],
    /// What Dex takes only from its environment.
    pub variables: Vec<(&'static str, String)>,
    /// The fields that look like a reference, and name nothing. Dex may know them as variables.
    pub unresolved: Vec<String>,
}

fn value<'a>(map: &'a StringMap, key: &str) -> &'a str {
    map.get(key).map_or("", |text| text.trim())
}

fn under(url: &str, path: &str) -> String {
    format!("{}{path}", url.trim_end_matches('/'))
}

/// The Secret and the key that a whole value of `$KEY` or `$NAME:KEY` names. A bcrypt hash is neither.
fn reference(text: &str) -> Option<(&str, &str)> {
    let rest = text.strip_prefix('$')?;
    let (secret, key) = rest.split_once(':').unwrap_or((SERVER_SECRET, rest));
    let is_name = secret.starts_with(|c: char| c.is_ascii_alphanumeric())
        && secret.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.'));
    let is_key = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    (is_name && is_key).then_some((secret, key))
}

/// Calls `visit` with each text and its place.
fn each_text(value: &mut Value, place: &str, visit: &mut impl FnMut(&str, &mut String)) {
    match value {
        Value::String(text) => visit(place.trim_start_matches('.'), text),
        Value::Array(all) => {
            all.iter_mut().enumerate().for_each(|(index, one)| each_text(one, &format!("{place}[{index}]"), visit))
        }
        Value::Object(all) => all.iter_mut().for_each(|(name, one)| each_text(one, &format!("{place}.{name}"), visit)),
        _ => {}
    }
}

impl Declared {
    /// None where Dex is not configured.
    pub fn read(argocd_cm: &StringMap) -> Result<Option<Self>, ConfigError> {
        let parse = |key: &str| yaml::parse(argocd_cm.get(key).map_or("", String::as_str));
        let mut config = parse(CONFIG_KEY).map_err(|error| ConfigError::Syntax(error.line))?;
        if config.is_null() || config == json!({}) {
            return Ok(None);
        }
        let url = value(argocd_cm, "url");
        if url.is_empty() {
            return Err(ConfigError::NoUrl);
        }
        let connectors = config.get_mut("connectors").and_then(Value::as_array_mut).ok_or(ConfigError::NoConnectors)?;
        for (index, connector) in connectors.iter_mut().enumerate() {
            let redirects = REDIRECTING.contains(&text(&connector["type"]));
            if !connector["type"].is_string() || (redirects && !connector["config"].is_object()) {
                return Err(ConfigError::Connector(index));
            }
            if redirects {
                set_field(connector, &["config", "redirectURI"], under(url, &format!("{PATH}/callback")).into());
            }
        }
        // With both keys, Dex is reached at the issuer that `oidc.config` names.
        let provider = parse("oidc.config").unwrap_or_default();
        let issuer = provider["issuer"].as_str().map_or_else(|| under(url, PATH), str::to_owned);
        set_field(&mut config, &["issuer"], issuer.into());
        set_field(&mut config, &["storage"], json!({"type": "memory"}));
        if !config["oauth2"]["skipApprovalScreen"].is_boolean() {
            set_field(&mut config, &["oauth2", "skipApprovalScreen"], true.into());
        }

        let further = parse("additionalUrls").unwrap_or_default();
        let urls = [url].into_iter().chain(items(&further).iter().filter_map(Value::as_str));
        let callbacks: Vec<_> = urls.map(|url| under(url, "/auth/callback")).collect();
        let own = [
            json!({"id": CLIENT_ID, "name": "Windlass", "secret": MASK, "redirectURIs": callbacks}),
            json!({"id": CLI_CLIENT_ID, "name": "Windlass CLI", "public": true, "redirectURIs": ["http://localhost", "http://localhost:8085/auth/callback"]}),
            json!({"id": "argo-cd-pkce", "name": "Windlass PKCE", "public": true, "redirectURIs": ["http://localhost:4000/auth/callback"]}),
        ];
        let clients = own.into_iter().chain(items(&config["staticClients"]).iter().cloned()).collect();
        set_field(&mut config, &["staticClients"], clients);
        Ok(Some(Self { config }))
    }

    /// The Secrets that it refers to, besides [`SERVER_SECRET`].
    pub fn other_secrets(&self) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        each_text(&mut self.config.clone(), "", &mut |_, text| {
            found.extend(reference(text).map(|(secret, _)| secret.to_owned()))
        });
        found.remove(SERVER_SECRET);
        found
    }

    /// `parameters` is `argocd-cmd-params-cm`. Unlike Argo CD, this does not open Dex's gRPC API, through which anyone
    /// who reaches it could add a client or a user.
    pub fn complete(
        self,
        parameters: &StringMap,
        listeners: &Listeners<'_>,
        secrets: &[SettingsSecret],
        server_key: &[u8],
    ) -> Configuration {
        let mut config = self.config;
        let serves_tls = !value(parameters, DISABLES_TLS).eq_ignore_ascii_case("true");
        let web = if serves_tls {
            json!({"https": listeners.web, "tlsCert": listeners.certificate_file, "tlsKey": listeners.key_file})
        } else {
            json!({"http": listeners.web})
        };
        set_field(&mut config, &["web"], web);
        set_field(&mut config, &["telemetry"], json!({"http": listeners.metrics}));
        let level = match value(parameters, LOG_LEVEL).to_lowercase().as_str() {
            "debug" | "trace" => "DEBUG",
            "warn" | "warning" => "WARN",
            "error" | "fatal" | "panic" => "ERROR",
            _ => "INFO",
        };
        let format = if value(parameters, LOG_FORMAT).eq_ignore_ascii_case("text") { "text" } else { "json" };
        for (field, usual) in [("level", level), ("format", format)] {
            if config["logger"][field].is_null() {
                set_field(&mut config, &["logger", field], usual.into());
            }
        }

        let (masked_text, mut unresolved) = (yaml::to_string(&config), Vec::new());
        each_text(&mut config, "", &mut |place, text| {
            let Some((name, key)) = reference(text) else { return };
            let secret = secrets.iter().find(|secret| secret.metadata.name == name && may_be_named(secret));
            match secret.and_then(|secret| secret.data.get(key)) {
                Some(found) => *text = found.expose_secret().trim().to_owned(),
                None => unresolved.push(place.to_owned()),
            }
        });
        if let Some(secret) = config.pointer_mut("/staticClients/0/secret") {
            *secret = client_secret(server_key).into();
        }
        let mut variables = vec![("DEX_CONTINUE_ON_CONNECTOR_FAILURE", value(parameters, CONTINUES).to_owned())];
        variables.retain(|(_, value)| !value.is_empty());
        let certificate_seed = super::certificate_seed(server_key);
        Configuration {
            text: yaml::to_string(&config).into(),
            certificate_seed,
            masked_text,
            serves_tls,
            variables,
            unresolved,
        }
    }
}

/// Without this label, whoever may edit `argocd-cm` could have any Secret sent to a host of their own.
fn may_be_named(secret: &SettingsSecret) -> bool {
    secret.metadata.name == SERVER_SECRET
        || secret.metadata.labels.get(names::label::PART_OF).is_some_and(|owner| owner == "argocd")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(entries: &[(&str, &str)]) -> Result<Option<Declared>, ConfigError> {
        Declared::read(&entries.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect())
    }

    fn secret(name: &str, owner: &str, value: &str) -> SettingsSecret {
        let metadata = json!({"name": name, "labels": {names::label::PART_OF: owner}});
        SettingsSecret {
            metadata: serde_json::from_value(metadata).unwrap(),
            data: [("key".into(), value.into())].into(),
        }
    }

    #[test]
    fn what_dex_could_not_start_with_is_an_error() {
        let error = |config| read(&[("url", "https://cd.example"), (CONFIG_KEY, config)]).err();
        assert!(matches!(read(&[(CONFIG_KEY, "# none yet")]), Ok(None)) && matches!(read(&[]), Ok(None)));
        assert_eq!(read(&[(CONFIG_KEY, "connectors: []")]).err(), Some(ConfigError::NoUrl));
        assert!(matches!(error("connectors: ["), Some(ConfigError::Syntax(_))));
        assert_eq!([error("text"), error("connectors: {}")], [const { Some(ConfigError::NoConnectors) }; 2]);
        assert_eq!(error("connectors: [{type: mockCallback}, {type: github}]"), Some(ConfigError::Connector(1)));
        assert_eq!(error("connectors: [7]"), Some(ConfigError::Connector(0)));
    }

    #[test]
    fn a_reference_is_a_whole_value_and_what_it_gives_stays_text() {
        let config = "connectors: [{type: ldap, config: {a: [$key, '$ours:key', '$other:key', $HOME, $2a$10$b, a$key, '$..:key']}}]";
        let declared = read(&[("url", "https://cd.example/"), (CONFIG_KEY, config)]).unwrap().unwrap();
        assert_eq!(Vec::from_iter(declared.other_secrets()), ["other", "ours"]);
        let secrets = [
            secret(SERVER_SECRET, "", "hush\nissuer: b\n"),
            secret("ours", "argocd", "$key"),
            secret("other", "", "hush"),
        ];
        let listeners = Listeners { web: "a:1", metrics: "a:2", certificate_file: "c", key_file: "k" };
        let made = declared.complete(&StringMap::new(), &listeners, &secrets, b"key");
        let written = yaml::parse(made.text.expose_secret()).unwrap();
        assert_eq!(
            written["connectors"][0]["config"],
            json!({"a": ["hush\nissuer: b", "$key", "$other:key", "$HOME", "$2a$10$b", "a$key", "$..:key"]})
        );
        assert_eq!(written["issuer"], "https://cd.example/api/dex");
        assert_eq!(made.unresolved, ["connectors[0].config.a[2]", "connectors[0].config.a[3]"]);
        assert!(!made.masked_text.contains("hush") && !made.masked_text.contains(&client_secret(b"key")));
    }
}
