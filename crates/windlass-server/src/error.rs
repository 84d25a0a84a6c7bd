//! How a call fails.

use windlass_cluster::{ApiError, ClusterError};

/// The status codes of gRPC that the API uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Unknown = 2,
    InvalidArgument = 3,
    DeadlineExceeded = 4,
    NotFound = 5,
    AlreadyExists = 6,
    PermissionDenied = 7,
    /// The argocd CLI tries such a call three times.
    ResourceExhausted = 8,
    FailedPrecondition = 9,
    Aborted = 10,
    Unimplemented = 12,
    Internal = 13,
    /// The argocd CLI tries such a call three times.
    Unavailable = 14,
    Unauthenticated = 16,
}

/// The message goes to the caller as it is, so it must hold no secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
    /// The keys and list positions that lead to the field at fault, so that an editor can show it. Mostly empty.
    pub field: Vec<String>,
}

impl Code {
    pub fn http_status(self) -> u16 {
        match self {
            Self::InvalidArgument | Self::FailedPrecondition => 400,
            Self::Unauthenticated => 401,
            Self::PermissionDenied => 403,
            Self::NotFound => 404,
            Self::AlreadyExists | Self::Aborted => 409,
            Self::ResourceExhausted => 429,
            Self::Unknown | Self::Internal => 500,
            Self::Unimplemented => 501,
            Self::Unavailable => 503,
            Self::DeadlineExceeded => 504,
        }
    }
}

impl Error {
    pub fn new(code: Code, message: impl ToString) -> Self {
        Self { code, message: message.to_string(), field: Vec::new() }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(Code::InvalidArgument, message)
    }

    /// `what` is the whole that has the field, such as "the request".
    pub fn in_field(what: &str, field: Vec<String>, cause: impl std::fmt::Display) -> Self {
        let spelt = |step: &String| match step.parse::<usize>() {
            Ok(position) => format!("[{position}]"),
            Err(_) => format!(".{step}"),
        };
        let message = match field.iter().map(spelt).collect::<String>().trim_start_matches('.') {
            "" => format!("{what} is invalid: {cause}"),
            path => format!("{what} is invalid: {path}: {cause}"),
        };
        Self { field, ..Self::invalid(message) }
    }

    pub fn not_found(message: impl ToString) -> Self {
        Self::new(Code::NotFound, message)
    }

    pub fn precondition(message: impl ToString) -> Self {
        Self::new(Code::FailedPrecondition, message)
    }

    pub fn unimplemented(message: impl ToString) -> Self {
        Self::new(Code::Unimplemented, message)
    }

    pub fn internal(message: impl ToString) -> Self {
        Self::new(Code::Internal, message)
    }

    pub fn unauthenticated(message: impl ToString) -> Self {
        Self::new(Code::Unauthenticated, message)
    }

    /// A refusal that tells nothing, for where a forbidden object must look like a missing one.
    pub fn denied() -> Self {
        Self::new(Code::PermissionDenied, "permission denied")
    }
}

impl From<ApiError> for Error {
    fn from(error: ApiError) -> Self {
        let code = match &error {
            ApiError::Status { code: 409, reason, .. } if reason == "AlreadyExists" => Code::AlreadyExists,
            ApiError::Status { code: 409, .. } => Code::Aborted,
            ApiError::Status { code: 400 | 413 | 415 | 422, .. } | ApiError::InvalidName(_) => Code::InvalidArgument,
            ApiError::Status { code: 403, .. } => Code::PermissionDenied,
            ApiError::Status { code: 404, .. } => Code::NotFound,
            ApiError::Status { code: 429 | 503, .. } | ApiError::Unreachable(_) => Code::Unavailable,
            ApiError::Timeout(_) => Code::DeadlineExceeded,
            // A 401 among these is about Windlass's credentials; the caller's own session is good.
            _ => Code::Internal,
        };
        Self::new(code, error)
    }
}

impl From<ClusterError> for Error {
    fn from(error: ClusterError) -> Self {
        match error {
            ClusterError::Request(error) => error.into(),
            error => Self::precondition(error),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::internal(ApiError::from(error))
    }
}
