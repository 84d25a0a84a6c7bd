//! What `oidc.config` or `dex.config` says of the identity provider.

use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Map, Value};
use windlass_api::StringMap;
use windlass_api::any_case::{self, Decoded};
use windlass_core::dex::{self, DEFAULT_SCOPES};
use windlass_core::duration;
use windlass_core::settings::flag;

use crate::auth::dex::Route;
use crate::auth::{Refusal, Token};
use crate::config::Secrets;

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProviderSettings {
    pub name: String,
    pub issuer: String,
    #[serde(rename = "clientID")]
    pub client_id: String,
    #[serde(rename = "cliClientID")]
    pub cli_client_id: String,
    pub(super) client_secret: ClientSecret,
    pub requested_scopes: Vec<String>,
    #[serde(rename = "requestedIDTokenClaims")]
    pub requested_claims: Map<String, Value>,
    allowed_audiences: Vec<String>,
    skip_audience_check_when_token_has_no_audience: bool,
    #[serde(rename = "enablePKCEAuthentication")]
    pub announces_pkce: bool,
    #[serde(rename = "logoutURL")]
    pub logout_url: String,
    #[serde(rename = "rootCA")]
    pub(super) root_ca: String,
    pub domain_hint: String,
    enable_user_info_groups: bool,
    user_info_path: String,
    user_info_cache_expiration: String,
    refresh_token_threshold: String,
    pub(super) azure: Azure,
    #[serde(skip)]
    pub(super) is_unverified: bool,
    /// Set where the provider is the Dex of `dex.config`.
    #[serde(skip)]
    pub dex: Option<Route>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Azure {
    pub use_workload_identity: bool,
}

#[derive(Default, Deserialize)]
pub(super) struct ClientSecret(pub SecretString);

impl PartialEq for ClientSecret {
    fn eq(&self, other: &Self) -> bool {
        self.0.expose_secret() == other.0.expose_secret()
    }
}

fn positive_seconds(text: &str) -> Option<i64> {
    duration::parse(text).ok().map(|duration| duration.as_secs()).filter(|seconds| *seconds > 0)
}

impl ProviderSettings {
    pub fn read(argocd_cm: &StringMap, secrets: &Secrets, problems: &mut Vec<String>) -> Option<Self> {
        let text = argocd_cm.get("oidc.config").filter(|text| !text.trim().is_empty())?;
        // The parsers' own messages could quote the client secret.
        let decoded = secrets.fill_in(text).and_then(|document| any_case::from_yaml::<Self>(&document).ok());
        let is_complete = |found: &Decoded<Self>| !found.value.issuer.is_empty() && !found.value.client_id.is_empty();
        let Some(Decoded { value: mut settings, unknown, .. }) = decoded.filter(is_complete) else {
            problems.push(
                "single sign-on is off: oidc.config must be YAML with the texts issuer and clientID; quote numbers"
                    .into(),
            );
            return None;
        };
        for (key, value) in
            [("clientID", &*settings.client_id), ("clientSecret", settings.client_secret.0.expose_secret())]
        {
            if value.starts_with('$') {
                problems.push(format!("{key} in oidc.config refers to a Secret or a key that does not exist"));
            }
        }
        for (key, value) in [
            ("userInfoCacheExpiration", &settings.user_info_cache_expiration),
            ("refreshTokenThreshold", &settings.refresh_token_threshold),
        ] {
            if !value.is_empty() && duration::parse(value).is_err() {
                problems.push(format!("{key} in oidc.config must be a duration such as 5m, and has no effect"));
            }
        }
        if settings.enable_user_info_groups && settings.user_info_path.is_empty() {
            problems.push("enableUserInfoGroups in oidc.config has no effect without userInfoPath".into());
        }
        problems.extend(unknown.iter().map(|key| format!("{key} in oidc.config is not supported, and has no effect")));
        settings.is_unverified =
            argocd_cm.get("oidc.tls.insecure.skip.verify").and_then(|text| flag(text)) == Some(true);
        Some(settings)
    }

    pub fn of_dex(route: Route, server_key: &[u8]) -> Self {
        Self {
            issuer: format!("{}{}", route.url, dex::PATH),
            client_id: dex::CLIENT_ID.into(),
            cli_client_id: dex::CLI_CLIENT_ID.into(),
            client_secret: ClientSecret(dex::client_secret(server_key).into()),
            requested_scopes: DEFAULT_SCOPES.into_iter().chain([dex::FEDERATED_SCOPE]).map(str::to_owned).collect(),
            dex: Some(route),
            ..Self::default()
        }
    }

    pub fn scopes(&self) -> String {
        if self.requested_scopes.is_empty() { DEFAULT_SCOPES.join(" ") } else { self.requested_scopes.join(" ") }
    }

    /// Where users' groups come from, if not from their tokens.
    pub fn user_info_url(&self) -> Option<String> {
        let is_on = self.enable_user_info_groups && !self.user_info_path.is_empty();
        is_on.then(|| format!("{}{}", self.issuer, self.user_info_path))
    }

    pub(super) fn user_info_seconds(&self) -> Option<i64> {
        positive_seconds(&self.user_info_cache_expiration)
    }

    /// How long before its end a browser's token is renewed, if at all.
    pub fn renewal_seconds(&self) -> Option<i64> {
        positive_seconds(&self.refresh_token_threshold)
    }

    pub(in crate::auth) fn check(&self, token: &Token) -> Result<(), Refusal> {
        let audiences = token.values(&["aud"]);
        let is_ours = |audience: &String| match self.allowed_audiences.as_slice() {
            [] => !audience.is_empty() && [&self.client_id, &self.cli_client_id].contains(&audience),
            allowed => allowed.contains(audience),
        };
        let is_excused = audiences.is_empty() && self.skip_audience_check_when_token_has_no_audience;
        if token.issuer() != self.issuer {
            return Err(Refusal::Issuer);
        }
        (is_excused || audiences.iter().any(is_ours)).then_some(()).ok_or(Refusal::Audience)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_read_in_any_letter_case() {
        let text = "{Issuer: 'https://id', clientId: 1234, clientsecret: hush, allowedaudiences: [cd], rootCA: null, colour: red}";
        let (config, mut problems) = (StringMap::from([("oidc.config".into(), text.into())]), Vec::new());
        let settings = ProviderSettings::read(&config, &Secrets::default(), &mut problems).unwrap();
        assert_eq!([&*settings.client_id, settings.client_secret.0.expose_secret()], ["1234", "hush"]);
        assert_eq!(settings.allowed_audiences, ["cd"]);
        assert_eq!(problems, ["colour in oidc.config is not supported, and has no effect"]);
    }
}
