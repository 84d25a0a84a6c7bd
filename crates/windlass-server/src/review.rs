//! A look at the server's settings, with no server.

use windlass_api::StringMap;
use windlass_core::secret::SettingsSecret;

use crate::config::{Config, Secrets};

/// What a server would warn of in its accounts, single sign-on, RBAC and certificate.
pub fn setting_problems(argocd_cm: &StringMap, rbac: &StringMap, secrets: &[SettingsSecret]) -> Vec<String> {
    let wanted = secrets.iter().filter(|secret| windlass_store::is_for_server(secret));
    let secrets = Secrets(wanted.map(|secret| (secret.metadata.name.clone(), secret.clone())).collect());
    Config::read(argocd_cm, rbac, secrets, &Config::default()).problems
}
