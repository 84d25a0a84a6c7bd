//! What goes wrong between Windlass and a cluster.

use serde_json::Value;
use windlass_core::object::{GroupKind, items, text};

/// The failure of one request.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ApiError {
    /// The API server answered with an error. `causes` are its messages about single fields.
    #[error("{message}")]
    Status { code: u16, reason: String, message: String, causes: Vec<String> },
    #[error("{0}")]
    Unreachable(String),
    #[error("no answer within {0} s")]
    Timeout(u64),
    #[error("{0}")]
    Credentials(String),
    #[error("the answer is not what Kubernetes sends: {0}")]
    Malformed(String),
    #[error("{0:?} cannot be the name of an object or a namespace")]
    InvalidName(String),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ClusterError {
    #[error("cannot reach the cluster {server}: {cause}")]
    Down { server: String, cause: ApiError },
    #[error("cannot list {kind} in the cluster {server}: {cause}")]
    List { server: String, kind: GroupKind, cause: String },
    #[error("cannot read the schema of {kind} from the cluster: {cause}")]
    Schema { kind: GroupKind, cause: Box<ApiError> },
    #[error("the cluster does not serve {kind} in version {version}")]
    UnknownKind { kind: GroupKind, version: String },
    #[error("{0}")]
    Stuck(&'static str),
    #[error(transparent)]
    Request(#[from] ApiError),
}

/// How the API server's validation words a change to a field that cannot change. It has no code for that.
const IMMUTABLE_WORDINGS: [&str; 6] = [
    "immutable",
    "may not change",
    "may not be changed",
    "cannot change roleRef",
    "updates to statefulset spec for fields other than",
    "updates to parameters are forbidden",
];

impl ApiError {
    pub(crate) fn from_status(code: u16, status: &Value) -> Self {
        let message =
            status["message"].as_str().map_or_else(|| format!("the server answered with status {code}"), str::to_owned);
        let causes =
            items(&status["details"]["causes"]).iter().map(|cause| text(&cause["message"]).to_owned()).collect();
        Self::Status { code, reason: text(&status["reason"]).to_owned(), message, causes }
    }

    /// The innermost cause says what happened, such as "connection refused"; the outer ones only say where.
    pub(crate) fn unreachable(error: &(dyn std::error::Error + 'static)) -> Self {
        let innermost = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        Self::Unreachable(innermost.to_string())
    }

    pub fn code(&self) -> Option<u16> {
        if let Self::Status { code, .. } = self { Some(*code) } else { None }
    }

    pub fn is_not_found(&self) -> bool {
        self.code() == Some(404)
    }

    /// Whether the object exists already, or a precondition did not hold.
    pub fn is_conflict(&self) -> bool {
        self.code() == Some(409)
    }

    /// Whether a new object is refused only for an address or a share of a quota that is taken.
    pub(crate) fn is_occupied(&self) -> bool {
        matches!(self, Self::Status { message, .. } if message.contains("already allocated") || message.contains("exceeded quota"))
    }

    pub fn is_immutable_field(&self) -> bool {
        let is_immutable = |cause: &String| IMMUTABLE_WORDINGS.iter().any(|wording| cause.contains(wording));
        matches!(self, Self::Status { code: 422, causes, .. } if causes.iter().any(is_immutable))
    }
}

impl From<serde_json::Error> for ApiError {
    fn from(error: serde_json::Error) -> Self {
        // The parser's own message may quote a value.
        Self::Malformed(format!("invalid JSON at column {}", error.column()))
    }
}
