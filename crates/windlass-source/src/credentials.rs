//! Which repository Secret applies to an address, and what it says.

use std::collections::BTreeMap;
use std::fmt::Display;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use secrecy::{ExposeSecret, SecretString};
use windlass_core::repo_url;
use windlass_core::secret::SettingsSecret;

use crate::address::{Address, Scheme};
use crate::digest::{Digest, Key};
use crate::error::SourceError;

/// A repository Secret with any of these takes nothing from a template.
const CREDENTIAL_KEYS: [&str; 6] =
    ["username", "password", "bearerToken", "sshPrivateKey", "tlsClientCertData", "githubAppPrivateKey"];
/// What a repository passes on to a submodule or base on the same host.
const INHERITED_KEYS: [&str; 15] = [
    "gcpServiceAccountKey",
    "useAzureWorkloadIdentity",
    "tlsClientCertKey",
    "githubAppID",
    "githubAppInstallationID",
    "githubAppEnterpriseBaseUrl",
    "forceHttpBasicAuth",
    "insecure",
    "insecureIgnoreHostKey",
    "proxy",
    "noProxy",
    "enableLfs",
    "insecureOCIForceHttp",
    "type",
    "enableOCI",
];
const SHORTEST_TOKEN: usize = 20;

/// The `repository` and `repo-creds` Secrets.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<Entry>);

#[derive(Clone)]
struct Entry {
    secret: SettingsSecret,
    address: Address,
    normalized: String,
    is_template: bool,
}

impl Entry {
    fn serves(&self, project: &str) -> bool {
        self.secret.plain("project").is_empty() || self.secret.plain("project") == project
    }

    /// Among equal matches, the project's own Secret wins.
    fn rank(&self) -> (usize, bool) {
        (self.normalized.len(), !self.secret.plain("project").is_empty())
    }
}

impl Secrets {
    pub fn new(secrets: Vec<SettingsSecret>) -> Self {
        let entry = |secret: SettingsSecret| {
            let name = &secret.metadata.name;
            let url = secret.plain("url");
            // A template for all of an SSH host has no colon.
            let parsed = if url.contains('@') && !url.contains(':') {
                Address::parse(&format!("ssh://{url}"))
            } else {
                Address::parse(url).or_else(|_| Address::parse_registry(url))
            };
            let address =
                parsed.inspect_err(|error| tracing::warn!(secret = name, %error, "this Secret is ignored")).ok()?;
            let (normalized, is_template) = (repo_url::normalize(&address.url), secret.secret_type() == "repo-creds");
            Some(Entry { secret, address, normalized, is_template })
        };
        Self(secrets.into_iter().filter_map(entry).collect())
    }

    /// The templates, and `repository` in place of every repository Secret.
    pub fn with_only(&self, repository: &SettingsSecret, address: &Address) -> Self {
        let normalized = repo_url::normalize(&address.url);
        let given = Entry { secret: repository.clone(), address: address.clone(), normalized, is_template: false };
        Self(self.0.iter().filter(|entry| entry.is_template).cloned().chain([given]).collect())
    }

    /// The address of the Helm repository that `Chart.yaml` calls `@name`.
    pub fn address_named(&self, name: &str, project: &str) -> Option<Address> {
        let named = self.0.iter().filter(|e| !e.is_template && e.serves(project) && e.secret.plain("name") == name);
        named.max_by_key(|entry| entry.rank().1).map(|entry| entry.address.clone())
    }

    pub fn find(&self, address: &Address, project: &str) -> Credentials {
        let wanted = repo_url::normalize(&address.url);
        // A prefix alone would hand the credentials for example.com to example.com.attacker.test.
        let candidates = || {
            let on_host = self.0.iter().filter(|entry| entry.address.same_origin(address) && entry.serves(project));
            on_host.filter_map(|entry| Some((entry, wanted.strip_prefix(&entry.normalized)?)))
        };
        let repository = candidates().filter(|(entry, rest)| {
            !entry.is_template && (rest.is_empty() || (address.scheme == Scheme::Oci && rest.starts_with('/')))
        });
        let template = candidates().filter(|(entry, rest)| {
            let ends_at_slash = entry.secret.plain("url").ends_with('/');
            entry.is_template && (!ends_at_slash || rest.is_empty() || rest.starts_with('/'))
        });

        let mut credentials = Credentials::default();
        let mut scope = "";
        if let Some((entry, _)) = repository.max_by_key(|(entry, _)| entry.rank()) {
            credentials.add(&entry.secret);
            scope = entry.secret.plain("project");
        }
        if let Some((entry, _)) = template.max_by_key(|(entry, _)| entry.rank()).filter(|_| !credentials.can_log_in()) {
            // A project must not be able to choose the way that credentials take which are not its own.
            if !scope.is_empty() && entry.secret.plain("project") != scope {
                credentials
                    .data
                    .retain(|key, _| key != "proxy" && !key.starts_with("insecure") && !key.starts_with("githubApp"));
            }
            credentials.add(&entry.secret);
        }
        credentials
    }
}

/// The settings of one connection, under the keys of a repository Secret.
#[derive(Clone, Debug, Default)]
pub(crate) struct Credentials {
    /// The Secrets that they come from. It survives a change of password.
    owner: String,
    data: BTreeMap<String, SecretString>,
}

impl Credentials {
    /// Fills in what is not set yet.
    fn add(&mut self, secret: &SettingsSecret) {
        self.owner += &format!("{}/", secret.metadata.name);
        for (key, value) in secret.data.iter().filter(|(_, value)| !value.expose_secret().is_empty()) {
            self.data.entry(key.clone()).or_insert_with(|| value.clone());
        }
    }

    pub fn inherit(&mut self, parent: &Self) {
        self.owner += &parent.owner;
        for key in CREDENTIAL_KEYS.into_iter().chain(INHERITED_KEYS) {
            if let Some(value) = parent.data.get(key) {
                self.data.entry(key.to_owned()).or_insert_with(|| value.clone());
            }
        }
    }

    pub fn can_log_in(&self) -> bool {
        CREDENTIAL_KEYS.iter().any(|key| self.data.contains_key(*key))
    }

    /// A value without the white space around it, which `echo` and editors add. Empty where it is not set.
    pub fn expose(&self, key: &str) -> &str {
        self.data.get(key).map_or("", |value| value.expose_secret().trim())
    }

    pub fn flag(&self, key: &str) -> bool {
        matches!(self.expose(key), "true" | "True" | "TRUE" | "t" | "T" | "1")
    }
}

/// An address with everything that it takes to connect to it.
#[derive(Clone, Debug)]
pub(crate) struct Remote {
    pub address: Address,
    pub credentials: Credentials,
}

impl Remote {
    pub fn new(mut address: Address, mut credentials: Credentials) -> Self {
        // A user name alone, as Azure DevOps puts in its addresses, does not displace a Secret.
        let counts =
            |(_, password): &(_, SecretString)| !password.expose_secret().is_empty() || !credentials.can_log_in();
        if let Some((username, password)) = address.login.take().filter(counts) {
            let login = Key::new("login").with(username.expose_secret()).with(password.expose_secret());
            credentials.owner += &hex::encode(login.finish());
            credentials.data.extend([("username".to_owned(), username), ("password".to_owned(), password)]);
        }
        Self { address, credentials }
    }

    /// Tells apart the local copies of one repository: each holder of credentials has its own.
    pub fn identity(&self) -> Digest {
        Key::new("identity").with(self.address.url.trim_end_matches('/')).with(&self.credentials.owner).finish()
    }

    /// A key for something that was read from here, which nobody with other credentials will arrive at.
    pub fn key(&self, purpose: &str) -> Key {
        let key = Key::new(purpose).with(self.identity());
        self.credentials.data.iter().fold(key, |key, (name, value)| key.with(name).with(value.expose_secret()))
    }

    pub fn failed(&self, reason: impl Display) -> SourceError {
        SourceError::Fetch { url: self.address.shown().to_owned(), reason: self.redact(reason.to_string()) }
    }

    pub fn unusable(&self, reason: impl Display) -> SourceError {
        SourceError::Credentials { url: self.address.shown().to_owned(), reason: self.redact(reason.to_string()) }
    }

    /// Servers and proxies may echo what they were sent.
    fn redact(&self, text: String) -> String {
        let value = |key| self.credentials.expose(key);
        let basic = STANDARD.encode(format!("{}:{}", value("username"), value("password")));
        let proxy_login = value("proxy").rsplit_once('@').map_or("", |(login, _)| login);
        let proxy_password = proxy_login.rsplit(':').next().unwrap_or_default();
        // Some hosts take a token as the user name.
        let token = Some(value("username")).filter(|name| name.len() >= SHORTEST_TOKEN).unwrap_or_default();
        [basic.as_str(), value("password"), token, value("bearerToken"), proxy_password]
            .into_iter()
            .filter(|secret| !matches!(*secret, "" | "Og=="))
            .fold(text, |text, secret| text.replace(secret, "******"))
    }
}

#[cfg(test)]
mod tests {
    use windlass_api::names;

    use super::*;

    fn secret(kind: &str, data: &[(&str, &str)]) -> SettingsSecret {
        let mut secret = SettingsSecret::default();
        secret.metadata.labels.insert(names::label::SECRET_TYPE.into(), kind.into());
        secret.data = data.iter().map(|(key, value)| (key.to_string(), (*value).into())).collect();
        secret
    }

    #[test]
    fn the_most_specific_secret_on_the_same_host_applies() {
        let secrets = Secrets::new(vec![
            secret("repo-creds", &[("url", "https://example.com"), ("password", "host")]),
            secret("repo-creds", &[("url", "https://example.com/team/"), ("password", "team")]),
            secret("repo-creds", &[("url", "git@example.com"), ("password", "ssh")]),
            secret("repository", &[("url", "https://example.com/team/Shop.git"), ("password", "shop\n")]),
            secret("repository", &[("url", "https://example.com/team/shop"), ("password", "own"), ("project", "blue")]),
            secret("repository", &[("url", "https://example.com/team/bare"), ("insecure", "true")]),
            secret("repository", &[("url", "example.com:5000/charts"), ("password", "registry")]),
        ]);
        for (url, project, password) in [
            ("https://example.com/other", "red", "host"),
            ("https://example.com/team/web", "red", "team"),
            ("https://example.com/teammate/web", "red", "host"),
            ("https://example.com/team/bare", "red", "team"),
            ("https://example.com/team/shop", "red", "shop"),
            ("https://example.com/team/shop", "blue", "own"),
            ("git@example.com:team/shop", "red", "ssh"),
            ("oci://example.com:5000/charts/web", "red", "registry"),
            ("oci://example.com:5000/charts-two", "red", ""),
            ("https://example.com.other.test/team/shop", "red", ""),
            ("https://example.com@other.test/team/shop", "red", ""),
            ("https://example.com:8443/team/shop", "red", ""),
            ("http://example.com/team/shop", "red", ""),
        ] {
            assert_eq!(secrets.find(&Address::parse(url).unwrap(), project).expose("password"), password, "{url}");
        }
    }
}
