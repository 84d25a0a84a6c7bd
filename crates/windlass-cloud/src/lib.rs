//! Tokens from the identity that a cloud gives a workload, for clusters and repositories.
//!
//! The first source of an identity that is configured decides, and its failure is an error. The libraries' own chains
//! would go on to the next, so that a broken identity of the Pod became that of its node.

pub mod azure;
pub mod eks;
pub mod google;
mod host;

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use reqsign_core::{Env, OsEnv};
use secrecy::{ExposeSecret, SecretString};

#[derive(Clone, Debug)]
pub struct Token {
    pub value: SecretString,
    pub expires_at: Timestamp,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} is not set; {1}")]
    Unset(&'static str, &'static str),
    #[error("the Secret sets {0}; set it on Windlass itself, or add the Secret's command to WINDLASS_ALLOW_EXEC")]
    Confined(&'static str),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Refused(String),
}

impl From<reqsign_core::Error> for Error {
    fn from(error: reqsign_core::Error) -> Self {
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        Self::Refused(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }
}

/// Windlass's own variables, and those that a cluster's Secret adds. One that is empty counts as unset.
#[derive(Default)]
pub struct Environment {
    own: HashMap<String, String>,
    added: HashMap<String, String>,
    /// Whether the Secret's command is not allowed, so that it must not choose where Windlass's files are sent.
    is_confined: bool,
}

impl Environment {
    pub fn own() -> Self {
        Self::of(OsEnv.vars())
    }

    fn of(mut own: HashMap<String, String>) -> Self {
        own.retain(|_, value| !value.is_empty());
        Self { own, ..Self::default() }
    }

    pub fn with(self, added: &BTreeMap<String, SecretString>, is_confined: bool) -> Self {
        let added = added.iter().map(|(name, value)| (name.clone(), value.expose_secret().trim().to_owned())).collect();
        Self { added, is_confined, ..self }
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.added.get(name).or(self.own.get(name)).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Whether the operator has not vouched for this variable's value.
    fn is_foreign(&self, name: &str) -> bool {
        self.is_confined && self.get(name).is_some_and(|value| self.own.get(name).is_none_or(|own| own != value))
    }

    fn refuse_foreign(&self, name: &'static str) -> Result<(), Error> {
        if self.is_foreign(name) { Err(Error::Confined(name)) } else { Ok(()) }
    }

    fn all(&self) -> HashMap<String, String> {
        let names = self.own.keys().chain(self.added.keys());
        names.filter_map(|name| Some((name.clone(), self.get(name)?.to_owned()))).collect()
    }
}

#[cfg(test)]
mod tests;
