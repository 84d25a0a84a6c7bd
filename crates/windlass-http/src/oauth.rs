//! Lends the client to the `oauth2` crate.

use std::pin::Pin;

use oauth2::basic::{
    BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse, BasicTokenType,
};
use oauth2::{
    AsyncHttpClient, EndpointNotSet, ExtraTokenFields, HttpRequest, HttpResponse, RequestTokenError,
    StandardRevocableToken, StandardTokenResponse,
};
use serde::{Deserialize, Serialize};

use crate::{Client, Error};

const MAX_CODE_CHARS: usize = 64;

/// A client of an OpenID Connect provider. Its parameters say which endpoints it has been given.
pub type OidcClient<Authorization = EndpointNotSet, Token = EndpointNotSet> = oauth2::Client<
    BasicErrorResponse,
    StandardTokenResponse<IdToken, BasicTokenType>,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
    Authorization,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    Token,
>;

/// What OpenID Connect adds to OAuth's answer. The type does not print the token.
#[derive(Debug, Serialize, Deserialize)]
pub struct IdToken {
    pub id_token: oauth2::AccessToken,
}

impl ExtraTokenFields for IdToken {}

#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    #[error("the token endpoint cannot be reached: {0}")]
    Request(Error),
    /// The description is left out, since it may quote the request.
    #[error("the token endpoint answered {code}")]
    Refused { code: String, description: String },
    #[error("the token endpoint's answer is not what OAuth 2.0 prescribes")]
    Malformed,
}

impl From<RequestTokenError<Error, BasicErrorResponse>> for TokenError {
    fn from(error: RequestTokenError<Error, BasicErrorResponse>) -> Self {
        match error {
            RequestTokenError::Request(error) => Self::Request(error),
            RequestTokenError::ServerResponse(refusal) => Self::Refused {
                code: refusal.error().as_ref().chars().take(MAX_CODE_CHARS).collect(),
                description: refusal.error_description().cloned().unwrap_or_default(),
            },
            RequestTokenError::Parse(..) | RequestTokenError::Other(_) => Self::Malformed,
        }
    }
}

impl<'c> AsyncHttpClient<'c> for Client {
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<HttpResponse, Error>> + Send + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move { Ok(self.send(request.map(Into::into)).await?.map(Into::into)) })
    }
}
