//! The provider's token endpoint: the tokens of a login, and their renewal.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use oauth2::basic::BasicTokenType;
use oauth2::{
    AccessToken, AuthType, AuthorizationCode, ClientId, ClientSecret, EndpointNotSet, EndpointSet, PkceCodeVerifier,
    RedirectUrl, RefreshToken, StandardTokenResponse, TokenResponse, TokenUrl,
};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use windlass_http::oauth::{IdToken, OidcClient, TokenError};

use super::{Attempt, Provider, ProviderError, Published};

/// How long the outcome of a renewal stands for other requests with the same token.
const RENEWAL_MEMORY: Duration = Duration::from_secs(30);

/// What comes with an ID token, as far as the settings have a use for it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Grant {
    pub access_token: Option<AccessToken>,
    pub refresh_token: Option<RefreshToken>,
}

#[derive(Clone)]
pub struct Issued {
    pub id_token: SecretString,
    pub grant: Grant,
}

/// By the digest of the token that is replaced.
pub(super) type Renewals = Mutex<HashMap<String, (Instant, Shared<BoxFuture<'static, Option<Issued>>>)>>;

impl Provider {
    /// Trades the code that a browser brought back for tokens.
    pub async fn redeem(&self, published: &Published, attempt: &Attempt, code: &str) -> Result<Issued, ProviderError> {
        let client = self.token_client(published)?.set_redirect_uri(RedirectUrl::new(attempt.redirect_uri.clone())?);
        let request = client.exchange_code(AuthorizationCode::new(code.into()));
        let mut request = request.set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier.clone()));
        for (name, value) in self.assertion().await? {
            request = request.add_extra_param(name, value);
        }
        // A redirect would take the secret elsewhere.
        let tokens = request.request_async(&self.client(false)?).await.map_err(TokenError::from)?;
        Ok(self.issued(&tokens, None))
    }

    /// A page sends many requests at once, and a provider may take a refresh token only once. So they share one
    /// exchange, which goes on if they hang up.
    pub async fn renew(self: &Arc<Self>, digest: &str, refresh_token: RefreshToken) -> Option<Issued> {
        let start = || {
            let provider = self.clone();
            let exchange = tokio::spawn(async move {
                let issued = provider.refresh(&*provider.published().await?, &refresh_token).await;
                issued.inspect_err(|error| tracing::warn!(%error, "cannot renew a token")).ok()
            });
            (Instant::now(), exchange.map(|issued| issued.ok().flatten()).boxed().shared())
        };
        let renewal = {
            let mut renewals = self.renewals.lock();
            renewals.retain(|_, (began, _)| began.elapsed() < RENEWAL_MEMORY);
            renewals.entry(digest.to_owned()).or_insert_with(start).1.clone()
        };
        renewal.await
    }

    async fn refresh(&self, published: &Published, held: &RefreshToken) -> Result<Issued, ProviderError> {
        let client = self.token_client(published)?;
        let mut request = client.exchange_refresh_token(held);
        for (name, value) in self.assertion().await? {
            request = request.add_extra_param(name, value);
        }
        let tokens = request.request_async(&self.client(false)?).await.map_err(TokenError::from)?;
        Ok(self.issued(&tokens, Some(held)))
    }

    /// A provider that sends no new refresh token means `held` to go on.
    fn issued(&self, tokens: &StandardTokenResponse<IdToken, BasicTokenType>, held: Option<&RefreshToken>) -> Issued {
        let grant = Grant {
            access_token: self.settings.user_info_url().map(|_| tokens.access_token().clone()),
            refresh_token: self.settings.renewal_seconds().and(tokens.refresh_token().or(held).cloned()),
        };
        Issued { id_token: tokens.extra_fields().id_token.secret().as_str().into(), grant }
    }

    fn token_client(&self, published: &Published) -> Result<OidcClient<EndpointNotSet, EndpointSet>, ProviderError> {
        let (endpoints, secret) = (&published.endpoints, self.settings.client_secret.0.expose_secret());
        let mut client = OidcClient::new(ClientId::new(self.settings.client_id.clone()))
            .set_token_uri(TokenUrl::new(self.direct(&endpoints.token_endpoint))?);
        // A public client has only its PKCE verifier to show.
        if !secret.is_empty() && !self.settings.azure.use_workload_identity {
            client = client.set_client_secret(ClientSecret::new(secret.into()));
        }
        let methods = &endpoints.token_endpoint_auth_methods_supported;
        if !methods.is_empty() && !methods.iter().any(|method| method == "client_secret_basic") {
            client = client.set_auth_type(AuthType::RequestBody);
        }
        Ok(client)
    }

    /// The Pod's own token in place of a secret. It is read each time, since the kubelet replaces it.
    /// <https://learn.microsoft.com/en-us/entra/identity-platform/v2-oauth2-client-creds-grant-flow#third-case-access-token-request-with-a-federated-credential>
    async fn assertion(&self) -> Result<Vec<(&'static str, String)>, ProviderError> {
        if !self.settings.azure.use_workload_identity {
            return Ok(Vec::new());
        }
        let file = std::env::var_os("AZURE_FEDERATED_TOKEN_FILE").unwrap_or_default();
        let token = tokio::fs::read_to_string(file).await.map_err(ProviderError::Assertion)?;
        Ok(vec![
            ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer".into()),
            ("client_assertion", token.trim().into()),
        ])
    }
}
