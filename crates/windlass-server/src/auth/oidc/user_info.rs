//! Groups from the provider's user-info endpoint, which is asked with the access token of a browser's login.

use std::collections::HashMap;
use std::sync::Arc;

use http::header::{AUTHORIZATION, CONTENT_TYPE};
use oauth2::AccessToken;
use parking_lot::Mutex;
use serde_json::Value;
use windlass_core::object::text;

use super::{Provider, ProviderError};
use crate::auth::{Jwt, Refusal, Token, now};
use crate::transport::header_text;

/// How long a failure stands, so that an endpoint which is down is not asked for every request.
const FAILURE_SECONDS: i64 = 5;

/// By subject.
pub(super) type Users = Mutex<HashMap<String, Arc<User>>>;

pub(super) struct User {
    access_token: AccessToken,
    /// That of the ID token which came with it.
    expires_at: i64,
    /// The groups, unless the endpoint failed, and until when that counts.
    answer: tokio::sync::Mutex<(Option<Value>, i64)>,
}

impl Provider {
    /// Keeps the access token of each user's newest login.
    pub fn remember(&self, token: &Token, access_token: &AccessToken) {
        let (mut users, subject) = (self.users.lock(), text(&token.claims["sub"]));
        let expires_at = token.time("exp").unwrap_or_default();
        if users.get(subject).is_none_or(|known| known.expires_at < expires_at) {
            users.retain(|_, user| user.expires_at > now());
            let user = User { access_token: access_token.clone(), expires_at, answer: Default::default() };
            users.insert(subject.to_owned(), Arc::new(user));
        }
    }

    /// Replaces the token's claim `groups`. A user whose groups are unknown is refused, since one might carry a denial.
    pub async fn add_groups(&self, token: &mut Token) -> Result<(), Refusal> {
        let Some(url) = self.settings.user_info_url() else { return Ok(()) };
        let user = self.users.lock().get(text(&token.claims["sub"])).cloned();
        let user = user.filter(|user| user.expires_at > now()).ok_or(Refusal::NoAccessToken)?;
        let mut answer = user.answer.lock().await;
        if answer.1 <= now() {
            *answer = match self.ask(&url, &user.access_token, &token.claims["sub"]).await {
                Ok(groups) => {
                    let lifetime = self.settings.user_info_seconds();
                    (Some(groups), lifetime.map_or(user.expires_at, |seconds| now().saturating_add(seconds)))
                }
                Err(error) => {
                    tracing::warn!(user = token.name(), %error, "cannot use the user-info endpoint");
                    (None, now() + FAILURE_SECONDS)
                }
            };
        }
        token.claims["groups"] = answer.0.clone().ok_or(Refusal::NoGroups)?;
        Ok(())
    }

    /// <https://openid.net/specs/openid-connect-core-1_0.html#UserInfoResponse>
    async fn ask(&self, url: &str, access_token: &AccessToken, subject: &Value) -> Result<Value, ProviderError> {
        let request = http::Request::get(url).header(AUTHORIZATION, format!("Bearer {}", access_token.secret()));
        let request = request.body(Default::default()).map_err(|error| windlass_http::Error::of(&error))?;
        let reply = self.client(false)?.send(request).await?;
        let malformed = || ProviderError::Malformed { url: url.to_owned(), status: reply.status().as_u16() };
        let body = str::from_utf8(reply.body()).ok().filter(|_| reply.status().is_success()).ok_or_else(malformed)?;
        let claims = if header_text(reply.headers(), CONTENT_TYPE).starts_with("application/jwt") {
            let jwt = Jwt::parse(body.trim()).ok_or_else(malformed)?;
            self.verify(&jwt).await.map_err(|_| malformed())?;
            jwt.claims
        } else {
            serde_json::from_str(body).map_err(|_| malformed())?
        };
        (claims["sub"] == *subject).then(|| claims["groups"].clone()).ok_or(ProviderError::Subject)
    }
}
