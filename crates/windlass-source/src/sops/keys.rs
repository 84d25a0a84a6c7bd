//! The `sops-key` Secrets, and which of them a project may use.

use pgp::composed::{Deserializable, SignedSecretKey};
use pgp::ser::Serialize;
use secrecy::{ExposeSecret, SecretSlice, SecretString};
use windlass_core::directives::split_list;
use windlass_core::glob;
use windlass_core::secret::SettingsSecret;
use windlass_core::sops::Service;

use crate::digest::{Digest, Key};

/// The entries that `sops` gets as variables. None of them makes it start a program.
const VARIABLES: &str = "{AWS_*,AZURE_*,GCE_METADATA_HOST,GOOGLE_*,SOPS_GCP_KMS_*,VAULT_*,HTTPS_PROXY,NO_PROXY}";
const AWS_LOGINS: [&str; 3] =
    ["AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_FULL_URI"];
const GOOGLE_LOGINS: [&str; 3] = ["GOOGLE_CREDENTIALS", "GOOGLE_OAUTH_ACCESS_TOKEN", "GCE_METADATA_HOST"];

pub(crate) struct Keys(Vec<KeySecret>);

pub(super) struct KeySecret {
    pub name: String,
    projects: Vec<glob::Pattern>,
    digest: Digest,
    /// One identity on each line.
    pub age: SecretString,
    /// Secret keys in binary, as in a `secring.gpg`.
    pub pgp: SecretSlice<u8>,
    pub variables: Vec<(String, SecretString)>,
    pub remote_services: Vec<Service>,
    /// What is wrong with it.
    pub faults: Vec<String>,
}

impl Keys {
    pub fn new(secrets: Vec<SettingsSecret>) -> Self {
        let keys: Vec<KeySecret> = secrets.iter().map(KeySecret::read).collect();
        keys.iter().flat_map(|key| &key.faults).for_each(|fault| tracing::warn!("{fault}"));
        Self(keys)
    }

    pub(super) fn of(&self, project: &str) -> Vec<&KeySecret> {
        self.0.iter().filter(|key| key.projects.iter().any(|pattern| pattern.matches(project))).collect()
    }

    /// Stands for all that the project can decrypt. None where that is nothing.
    pub fn digest(&self, project: &str) -> Option<Digest> {
        let keys = Some(self.of(project)).filter(|keys| !keys.is_empty())?;
        Some(keys.iter().fold(Key::new("keys"), |digest, key| digest.with(key.digest)).finish())
    }
}

impl KeySecret {
    fn read(secret: &SettingsSecret) -> Self {
        let name = secret.metadata.name.clone();
        let (mut age, mut pgp, mut variables, mut faults) = (String::new(), Vec::new(), Vec::new(), Vec::new());
        let mut digest = Key::new("sops-key");
        for entry in secret.data.keys().filter(|entry| *entry != "projects") {
            let text = secret.plain(entry).trim_start_matches('\u{feff}');
            digest = digest.with(entry).with(text);
            let mut fault = |what: &str| faults.push(format!("'{entry}' in the Secret {name} {what}"));
            if entry.ends_with(".agekey") {
                let identities: Vec<&str> =
                    text.split_whitespace().filter(|word| word.starts_with("AGE-SECRET-KEY-")).collect();
                if identities.is_empty() {
                    fault("has no line that starts with AGE-SECRET-KEY-");
                }
                age.extend(identities.into_iter().flat_map(|identity| [identity, "\n"]));
            } else if entry.ends_with(".asc") {
                match secret_keys(text) {
                    Some(keys) => pgp.extend(keys),
                    None => fault("is no key without a passphrase, as `gpg --export-secret-keys --armor` prints it"),
                }
            } else if glob::matches(VARIABLES, entry) {
                variables.push((entry.clone(), text.into()));
            } else {
                fault("is ignored: a key's name ends in .agekey or .asc");
            }
        }
        let projects: Vec<_> = split_list(secret.plain("projects")).map(glob::Pattern::new).collect();
        if projects.is_empty() {
            faults.push(format!("the Secret {name} serves no project; list them in its entry 'projects'"));
        }
        let (digest, remote_services) = (digest.finish(), remote_services(secret));
        Self { name, projects, digest, age: age.into(), pgp: pgp.into(), variables, remote_services, faults }
    }

    pub fn local_services(&self) -> impl Iterator<Item = Service> {
        let held = [(Service::Age, self.age.expose_secret().len()), (Service::Pgp, self.pgp.expose_secret().len())];
        held.into_iter().filter(|(_, length)| *length > 0).map(|(service, _)| service)
    }
}

fn secret_keys(text: &str) -> Option<Vec<u8>> {
    let text = text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let mut bytes = Vec::new();
    for key in SignedSecretKey::from_string_many(&text).ok()?.0 {
        let key = key.ok()?;
        let subkeys = key.secret_subkeys.iter().map(|subkey| subkey.key.secret_params());
        subkeys.chain([key.primary_key.secret_params()]).find(|secret| !secret.is_encrypted())?;
        key.to_writer(&mut bytes).ok()?;
    }
    (!bytes.is_empty()).then_some(bytes)
}

/// Only a service whose credentials the Secret gives. Its library would otherwise try the identity of the node.
fn remote_services(secret: &SettingsSecret) -> Vec<Service> {
    let has = |entries: &[&str]| entries.iter().any(|entry| !secret.plain(entry).is_empty());
    let mut services = Vec::new();
    services.extend(has(&AWS_LOGINS).then_some(Service::Aws));
    services.extend(has(&GOOGLE_LOGINS).then_some(Service::Google));
    services.extend(has(&["VAULT_ADDR"]).then(|| Service::Vault(secret.plain("VAULT_ADDR").into())));
    if has(&["AZURE_CLIENT_SECRET", "AZURE_FEDERATED_TOKEN_FILE"]) {
        services.extend(split_list(secret.plain("AZURE_KEYVAULT_URLS")).map(|address| Service::Azure(address.into())));
    }
    services
}
