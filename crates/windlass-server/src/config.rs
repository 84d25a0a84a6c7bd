//! The server's settings, as one value that is replaced whenever a ConfigMap or Secret behind it changes.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::SignedDuration;
use rustls::sign::CertifiedKey;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use windlass_api::{StringMap, names};
use windlass_core::secret::SettingsSecret;
use windlass_core::settings::flag;
use windlass_store::seen;
use windlass_wire::messages::settings::DexConfig;

use crate::auth::{Account, Key, Provider, ProviderSettings, accounts, dex};
use crate::extensions::Extensions;
use crate::links::Links;
use crate::rbac::Policy;
use crate::transport::tls;

pub const SERVER_SECRET: &str = seen::SERVER_SECRET.name;
pub const TLS_SECRET: &str = names::SERVER_TLS_SECRET;
/// Its keys are the digests of tokens that were logged out, and its values say when they expire.
pub const REVOKED_SECRET: &str = seen::REVOKED_TOKENS.name;

pub const LAST_GOOD_POLICY: &str =
    "until that is fixed the last good policy stays, and after a restart only the local admin is let in";

const DEFAULT_SESSION: SignedDuration = SignedDuration::from_hours(24);
const DEFAULT_WEBHOOK_MIB: usize = 50;

#[derive(Default)]
pub struct Config {
    pub argocd_cm: StringMap,
    pub secrets: Secrets,
    /// Without it no local token is signed or accepted.
    pub key: Option<Key>,
    pub policy: Arc<Policy>,
    pub accounts: BTreeMap<String, Account>,
    pub allows_anonymous: bool,
    /// Zero means for ever.
    pub session_duration: SignedDuration,
    /// `url`, then `additionalUrls`, each without a final slash.
    pub urls: Vec<String>,
    pub webhook_limit_bytes: usize,
    pub provider: Option<Arc<Provider>>,
    /// Set where `dex.config` is in force.
    pub dex: Option<DexConfig>,
    pub shows_badges: bool,
    pub has_terminal: bool,
    pub links: Links,
    pub extensions: Extensions,
    pub certificate: Option<Arc<CertifiedKey>>,
    pub problems: Vec<String>,
}

/// The Secrets of the control plane's namespace that the settings may refer to.
#[derive(Clone, Default)]
pub struct Secrets(pub BTreeMap<String, SettingsSecret>);

impl Secrets {
    pub fn get(&self, secret: &str, key: &str) -> Option<&SecretString> {
        self.0.get(secret)?.data.get(key).filter(|value| !value.expose_secret().is_empty())
    }

    /// `$KEY` stands for a value of `argocd-secret`, and `$NAME:KEY` for one of another Secret. Any other text, and a
    /// reference to nothing, stands for itself.
    pub fn resolve<'a>(&'a self, text: &'a str) -> &'a str {
        let found = text.strip_prefix('$').and_then(|reference| {
            let (secret, key) = reference.split_once(':').unwrap_or((SERVER_SECRET, reference));
            self.get(secret, key)
        });
        found.map_or(text, |value| value.expose_secret().trim())
    }

    /// A YAML document, with each of its texts resolved.
    pub fn fill_in(&self, yaml: &str) -> Option<Value> {
        let mut document = windlass_core::yaml::parse(yaml).ok()?;
        self.resolve_all(&mut document);
        Some(document)
    }

    fn resolve_all(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.resolve(text).to_owned(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.resolve_all(item)),
            Value::Object(entries) => entries.values_mut().for_each(|entry| self.resolve_all(entry)),
            _ => {}
        }
    }
}

impl Config {
    /// Whether a configured address has this scheme, host and port.
    pub fn has_origin(&self, origin: &str) -> bool {
        self.urls
            .iter()
            .any(|url| url.strip_prefix(origin).is_some_and(|path| path.is_empty() || path.starts_with('/')))
    }

    /// `earlier` lends what is costly to get again, and its certificate or policy where the new one is unusable.
    pub fn read(argocd_cm: &StringMap, rbac: &StringMap, secrets: Secrets, earlier: &Self) -> Self {
        let mut problems = Vec::new();
        let text = |key: &str| argocd_cm.get(key).map_or("", |text| text.trim());
        let dex = dex::read(argocd_cm, &mut problems);
        let provider = ProviderSettings::read(argocd_cm, &secrets, &mut problems)
            .map(|settings| Provider::new(settings, earlier.provider.as_ref()));
        let certificate = tls::configured(&secrets).unwrap_or_else(|problem| {
            problems.push(problem.to_string());
            None
        });
        let policy = Policy::read(rbac, &mut problems).map(Arc::new).unwrap_or_else(|error| {
            problems.push(format!("{error}; {LAST_GOOD_POLICY}"));
            earlier.policy.clone()
        });
        let mut setting = Reader { argocd_cm, problems: &mut problems };
        let [allows_anonymous, shows_badges, has_terminal] =
            ["users.anonymous.enabled", "statusbadge.enabled", "exec.enabled"].map(|key| setting.opens(key));
        let session_duration = setting
            .get("users.session.duration", "a duration such as 24h", |text| windlass_core::duration::parse(text).ok());
        let webhook_mib = setting.get("webhook.maxPayloadSizeMB", "a whole number", |text| text.parse().ok());
        let further_urls: Option<Vec<String>> = setting.get("additionalUrls", "a list", |text| {
            serde_json::from_value(windlass_core::yaml::parse(text).ok()?).ok()
        });
        let urls = std::iter::once(text("url")).chain(further_urls.iter().flatten().map(String::as_str));
        Self {
            argocd_cm: argocd_cm.clone(),
            policy,
            accounts: accounts::read(argocd_cm, &secrets, &mut problems),
            allows_anonymous,
            session_duration: session_duration.unwrap_or(DEFAULT_SESSION),
            urls: urls.filter(|url| !url.is_empty()).map(|url| url.trim_end_matches('/').to_owned()).collect(),
            webhook_limit_bytes: webhook_mib.unwrap_or(DEFAULT_WEBHOOK_MIB).saturating_mul(1 << 20),
            provider,
            dex,
            shows_badges,
            has_terminal,
            links: Links::read(argocd_cm, &mut problems),
            extensions: Extensions::read(argocd_cm, &secrets, &mut problems),
            certificate: certificate.or_else(|| earlier.certificate.clone()),
            secrets,
            key: None,
            problems,
        }
    }

    pub fn text(&self, key: &str) -> &str {
        self.argocd_cm.get(key).map_or("", |text| text.trim())
    }

    pub fn password_pattern(&self) -> &str {
        Some(self.text("passwordPattern")).filter(|pattern| !pattern.is_empty()).unwrap_or("^.{8,32}$")
    }
}

struct Reader<'a> {
    argocd_cm: &'a StringMap,
    problems: &'a mut Vec<String>,
}

impl Reader<'_> {
    /// For a switch that opens access, Argo CD takes no other spelling than `true`.
    fn opens(&mut self, key: &str) -> bool {
        let is_exact = self.argocd_cm.get(key).is_some_and(|text| text == "true");
        self.get(key, "exactly true or false", |text| flag(text).filter(|is_on| is_exact || !is_on)).unwrap_or(false)
    }

    fn get<T>(&mut self, key: &str, wanted: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let value = parse(self.argocd_cm.get(key).map(|text| text.trim()).filter(|text| !text.is_empty())?);
        if value.is_none() {
            self.problems.push(format!("the key {key} of argocd-cm must be {wanted}; its default is used"));
        }
        value
    }
}
