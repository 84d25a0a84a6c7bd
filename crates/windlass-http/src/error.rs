//! Why a request got no answer.

use std::io;

/// No variant holds the address, whose query may be signed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Unreachable(String),
    #[error("invalid peer certificate: {0}")]
    Untrusted(String),
    #[error("the server does not speak TLS")]
    NoTls,
    #[error("link-local addresses, where clouds hand out their credentials, are refused")]
    LinkLocal,
    #[error("the answer is larger than the limit of {0} bytes")]
    TooLarge(usize),
    /// A certificate, key, proxy or address that was given cannot be used.
    #[error("{0}")]
    Unusable(String),
}

impl Error {
    pub fn of(error: &(dyn std::error::Error + 'static)) -> Self {
        let cause = innermost(error);
        match (cause.downcast_ref::<Self>(), cause.downcast_ref()) {
            (Some(own), _) => own.clone(),
            (_, Some(rustls::Error::InvalidCertificate(why))) => Self::Untrusted(why.to_string()),
            (_, Some(rustls::Error::InvalidMessage(_))) => Self::NoTls,
            _ => Self::Unreachable(cause.to_string()),
        }
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        match (error.is_builder(), Self::of(&error.without_url())) {
            (true, Self::Unreachable(cause)) => Self::Unusable(cause),
            (_, error) => error,
        }
    }
}

/// The cause that says what happened, such as "connection refused". The outer ones say only where.
pub fn innermost<'a>(error: &'a (dyn std::error::Error + 'static)) -> &'a (dyn std::error::Error + 'static) {
    // An `io::Error` hides the error that it wraps from `source`.
    let wrapped = error.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
    wrapped.map(|inner| inner as &dyn std::error::Error).or(error.source()).map_or(error, innermost)
}
