//! The cookies of a single sign-on, and their renewal. The browser keeps all of it, so any replica can go on.

use http::HeaderMap;
use secrecy::ExposeSecret;

use super::Response;
use super::cookies::{self, Jar};
use crate::auth::{Grant, Issued, Jwt, Provider, Token, now};
use crate::{Error, Server};

/// A threshold above the tokens' lifetime would otherwise renew at every request.
const MIN_AGE_SECONDS: i64 = 30;

pub struct Session {
    pub token: Token,
    issued: Issued,
}

impl Session {
    pub async fn verify(server: &Server, provider: &Provider, issued: Issued) -> Result<Self, Error> {
        // It has come straight from the provider.
        if let Some((jwt, access_token)) =
            Jwt::parse(issued.id_token.expose_secret()).zip(issued.grant.access_token.as_ref())
        {
            provider.remember(&jwt.into(), access_token);
        }
        Ok(Self { token: server.verify(&issued.id_token).await?, issued })
    }

    pub fn store(&self, server: &Server, jar: &Jar, response: &mut Response) {
        let Issued { id_token, grant } = &self.issued;
        let is_needed = grant.access_token.is_some() || grant.refresh_token.is_some();
        let seal = || server.key().ok()?.seal(&self.token.digest, serde_json::to_vec(grant).ok()?);
        jar.set(response, cookies::SESSION, id_token.expose_secret());
        jar.set(response, cookies::GRANT, &is_needed.then(seal).flatten().unwrap_or_default());
    }
}

fn is_due(token: &Token, threshold_seconds: i64, now: i64) -> bool {
    token.time("exp").is_some_and(|expiry| expiry.saturating_sub(now) < threshold_seconds)
        && token.time("iat").is_none_or(|issued| now.saturating_sub(issued) >= MIN_AGE_SECONDS)
}

/// Takes up the grant that a browser brings, and returns a new session if the old one is near its end.
pub async fn resume(server: &Server, headers: &HeaderMap) -> Option<Session> {
    let brought = cookies::get(headers, cookies::GRANT).zip(cookies::get(headers, cookies::SESSION));
    let ((sealed, id_token), provider) = (brought?, server.config().provider.clone()?);
    // The grant opens only beside the very token that it came with.
    let token = Token::from(Jwt::parse(id_token.expose_secret())?);
    let grant: Grant = serde_json::from_slice(&server.key().ok()?.open(&token.digest, sealed.expose_secret())?).ok()?;
    // Another provider must not be shown this one's tokens.
    if token.issuer() != provider.settings.issuer {
        return None;
    }
    grant.access_token.iter().for_each(|access_token| provider.remember(&token, access_token));
    let threshold = provider.settings.renewal_seconds()?;
    let refresh_token = grant.refresh_token.filter(|_| is_due(&token, threshold, now()))?;
    // A token that has expired or was logged out is not brought back.
    server.verify(&id_token).await.ok()?;
    let issued = provider.renew(&token.digest, refresh_token).await?;
    let renewed = Session::verify(server, &provider, issued).await;
    let renewed = renewed.inspect_err(|error| tracing::warn!(%error, "cannot use a renewed token")).ok()?;
    (renewed.token.claims["sub"] == token.claims["sub"]).then_some(renewed)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_token_is_renewed_near_its_end_but_not_as_soon_as_it_is_issued() {
        let token = Token { claims: json!({"iat": 1000, "exp": 1600}), digest: String::new() };
        let cases = [(120, 1400), (120, 1500), (3600, 1010), (3600, 1030)];
        assert_eq!(cases.map(|(threshold, now)| is_due(&token, threshold, now)), [false, true, false, true]);
    }
}
