//! Why a generator yields nothing.

use std::time::Instant;

use windlass_core::applicationset;
use windlass_source::SourceError;

use crate::web::WebError;

#[derive(Debug, thiserror::Error)]
pub enum GeneratorError {
    #[error("{place}: {cause}")]
    Within { place: String, cause: Box<GeneratorError> },
    #[error(transparent)]
    Parameters(#[from] applicationset::Error),
    #[error(transparent)]
    Source(#[from] SourceError),
    #[error(transparent)]
    Web(#[from] WebError),
    #[error("it {0}")]
    Malformed(String),
    #[error("the provider {0} is not supported")]
    UnsupportedProvider(&'static str),
    #[error("{0}")]
    Forbidden(String),
    #[error("the {object} {problem}")]
    Object { object: String, problem: String },
    #[error("it needs a cluster to read from")]
    Offline,
    #[error("the parameters take more than {} MiB; split the ApplicationSet", super::MAX_BYTES >> 20)]
    TooLarge,
}

impl GeneratorError {
    pub fn malformed(what: impl Into<String>) -> Self {
        Self::Malformed(what.into())
    }

    pub fn within(self, place: impl Into<String>) -> Self {
        Self::Within { place: place.into(), cause: Box::new(self) }
    }

    /// When a service that limits the rate of requests may be asked again.
    pub fn not_before(&self) -> Option<Instant> {
        match self {
            Self::Within { cause, .. } => cause.not_before(),
            Self::Web(WebError::RateLimited { until, .. }) => Some(*until),
            _ => None,
        }
    }
}
