//! Why a call failed.

use std::error::Error;
use std::io;
use std::path::PathBuf;

use http::StatusCode;
use serde_json::Value;

use crate::terminal::prompt::InputError;

/// The gRPC codes that a command acts on. REST errors carry them too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    NotFound,
    PermissionDenied,
    Unavailable,
    Unauthenticated,
    Other,
}

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("{message}{}", if *.code == Code::Unauthenticated { "; run `windlass login`" } else { "" })]
    Refused { code: Code, message: String },
    #[error("there is no Application {0}, or you may not see it; `windlass app list` shows those that you may")]
    NoApplication(String),
    #[error("cannot reach {0}: {1}")]
    Unreachable(String, String),
    #[error(
        "the certificate of {0} is not trusted ({1}); name its authority with --ca-file, or skip the check with --insecure"
    )]
    Untrusted(String, String),
    #[error("{0} does not speak TLS; if that is meant, pass --plaintext")]
    NoTls(String),
    #[error("{0} redirects, so it probably wants TLS; leave out --plaintext and http://")]
    WantsTls(String),
    #[error("the connection broke: {0}")]
    Broken(String),
    #[error("no answer within {0} s")]
    Timeout(u64),
    #[error("{0} answered {1}, and not as Windlass does; check the address")]
    NotWindlass(String, StatusCode),
    #[error("the answer is not what Windlass sends ({0:?} error in its JSON); check the address")]
    Malformed(serde_json::error::Category),
    #[error("the answer is larger than 1 GiB; ask for less")]
    TooLarge,
    #[error("the server's address {0}; write it as HOST[:PORT] or https://HOST[:PORT][/PATH]")]
    Address(&'static str),
    #[error("you are not logged in to {0}; run `windlass login {0}`, or set WINDLASS_TOKEN")]
    NotLoggedIn(String),
    #[error("WINDLASS_TOKEN is set, but no server is; set WINDLASS_SERVER too")]
    NoServer,
    #[error("the token holds a character that no token has")]
    UnfitToken,
    #[error("the CA file holds no usable certificate in PEM form")]
    NoCertificate,
    #[error("found no cluster ({0}); run `windlass login SERVER`, set KUBECONFIG or pass --kubeconfig")]
    NoCluster(windlass_cluster::ApiError),
    #[error("{0}")]
    Start(Box<dyn Error + Send + Sync>),
    #[error("the cluster does not say who you are ({0}); that needs Kubernetes 1.28, or else `windlass login`")]
    Nameless(windlass_cluster::ApiError),
    #[error("--namespace is for a kubeconfig, and this goes to {0}; write NAMESPACE/NAME, or pass --core")]
    NamespaceWithServer(String),
    #[error("there is no home directory to keep logins in; set WINDLASS_CONFIG to a file")]
    NoHome,
    #[error("cannot use the logins in {0}: {1}")]
    Logins(PathBuf, io::Error),
    #[error("your login has run out, and {0}; run `windlass login`")]
    NotRenewed(Box<Self>),
    #[error("single sign-on failed: {0}")]
    SignOn(String),
    #[error(transparent)]
    Input(#[from] InputError),
}

impl ClientError {
    /// Reads `{"code", "message"}`, which a stream spells `{"grpc_code", "message"}`.
    pub(super) fn from_reply(reply: &Value) -> Option<Self> {
        let code = match reply["code"].as_u64().or(reply["grpc_code"].as_u64())? {
            5 => Code::NotFound,
            7 => Code::PermissionDenied,
            14 => Code::Unavailable,
            16 => Code::Unauthenticated,
            _ => Code::Other,
        };
        Some(Self::Refused { code, message: reply["message"].as_str()?.to_owned() })
    }

    pub(super) fn broken(error: &(dyn Error + 'static)) -> Self {
        Self::Broken(windlass_http::innermost(error).to_string())
    }

    pub(super) fn unreachable(address: &str, error: &(dyn Error + 'static)) -> Self {
        let address = address.to_owned();
        match windlass_http::Error::of(error) {
            windlass_http::Error::Untrusted(why) => Self::Untrusted(address, why),
            windlass_http::Error::NoTls => Self::NoTls(address),
            cause => Self::Unreachable(address, cause.to_string()),
        }
    }

    pub fn code(&self) -> Option<Code> {
        if let Self::Refused { code, .. } = self { Some(*code) } else { None }
    }

    /// Whether the server, or a proxy before it, may only be restarting.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::NotWindlass(_, status) => status.is_server_error(),
            Self::Unreachable(..) | Self::Broken(_) => true,
            _ => self.code() == Some(Code::Unavailable),
        }
    }
}

impl From<serde_json::Error> for ClientError {
    fn from(error: serde_json::Error) -> Self {
        // The parser's own message may quote a token.
        Self::Malformed(error.classify())
    }
}
