//! The settings that bear on sources.

use secrecy::ExposeSecret;
use windlass_api::StringMap;
use windlass_core::secret::SettingsSecret;

use crate::credentials::Secrets;
use crate::digest::{Digest, Key};
use crate::signature::Signers;
use crate::sops;

#[derive(Clone, Debug, Default)]
pub struct SourceSettings {
    /// The `repository`, `repo-creds` and `sops-key` Secrets. Others are passed over.
    pub secrets: Vec<SettingsSecret>,
    pub argocd_cm: StringMap,
    /// `argocd-tls-certs-cm`: the certificates to trust, by host name.
    pub tls_certs: StringMap,
    pub ssh_known_hosts: String,
    /// `argocd-gpg-keys-cm`.
    pub gpg_keys: StringMap,
}

/// The keys of `argocd-cm` that are read here.
const PREFIXES: [&str; 3] = ["helm.", "kustomize.", "jsonnet."];
const UNSUPPORTED_KEYS: [(&str, &str); 4] = [
    ("repositories", "declare each repository as a Secret"),
    ("repository.credentials", "declare each template as a repo-creds Secret"),
    ("helm.repositories", "declare each repository as a Secret"),
    ("configManagementPlugins", "run each plugin as a sidecar"),
];

impl SourceSettings {
    /// Drops what has no bearing on sources, and returns a digest of the rest.
    pub(crate) fn reduce(&mut self) -> Digest {
        self.secrets
            .retain(|secret| matches!(secret.secret_type(), "repository" | "repo-creds") || secret.is_sops_key());
        self.secrets.sort_by(|left, right| left.metadata.name.cmp(&right.metadata.name));
        self.argocd_cm.retain(|key, _| {
            PREFIXES.iter().any(|prefix| key.starts_with(prefix))
                || UNSUPPORTED_KEYS.iter().any(|(name, _)| name == key)
        });
        let mut digest = Key::new("settings").with(&self.ssh_known_hosts);
        for (group, map) in
            [("argocd-cm", &self.argocd_cm), ("certificates", &self.tls_certs), ("keys", &self.gpg_keys)]
        {
            digest = map.iter().fold(digest, |digest, (key, value)| digest.with(group).with(key).with(value));
        }
        for secret in &self.secrets {
            digest = digest.with(secret.secret_type()).with(&secret.metadata.name);
            digest =
                secret.data.iter().fold(digest, |digest, (key, value)| digest.with(key).with(value.expose_secret()));
        }
        digest.finish()
    }
}

pub(crate) struct Settings {
    pub digest: Digest,
    pub secrets: Secrets,
    pub sops_keys: sops::Keys,
    pub signers: Signers,
    pub ssh_known_hosts: String,
    argocd_cm: StringMap,
    tls_certs: StringMap,
}

impl Settings {
    pub fn new(mut settings: SourceSettings) -> Self {
        let digest = settings.reduce();
        let SourceSettings { secrets, argocd_cm, tls_certs, ssh_known_hosts, gpg_keys } = settings;
        let (sops_keys, secrets) = secrets.into_iter().partition(SettingsSecret::is_sops_key);
        for (key, advice) in UNSUPPORTED_KEYS.iter().filter(|(key, _)| argocd_cm.contains_key(*key)) {
            tracing::warn!("'{key}' in argocd-cm is not supported: {advice}");
        }
        Self {
            digest,
            secrets: Secrets::new(secrets),
            sops_keys: sops::Keys::new(sops_keys),
            signers: Signers::new(gpg_keys),
            ssh_known_hosts,
            argocd_cm,
            tls_certs,
        }
    }

    /// The same without any key of SOPS, and with these Secrets in place of its own.
    pub fn without_keys(&self, secrets: Secrets) -> Self {
        Self {
            digest: self.digest,
            secrets,
            sops_keys: sops::Keys::new(Vec::new()),
            signers: Signers::new(StringMap::new()),
            ssh_known_hosts: self.ssh_known_hosts.clone(),
            argocd_cm: self.argocd_cm.clone(),
            tls_certs: self.tls_certs.clone(),
        }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.argocd_cm.get(key).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// Whether `helm`, `kustomize` or `jsonnet` may be used.
    pub fn enables(&self, tool: &str) -> bool {
        self.get(&format!("{tool}.enable")).is_none_or(|value| value == "true")
    }

    /// Separated by commas. Set but empty, it allows none.
    pub fn value_file_schemes(&self) -> &str {
        self.argocd_cm.get("helm.valuesFileSchemes").map_or("http,https", String::as_str)
    }

    /// The PEM certificates that stand in for the system's authorities at `host`.
    pub fn certificates(&self, host: &str) -> Option<&str> {
        self.tls_certs.get(host).map(String::as_str)
    }
}
