//! The decisions about an ApplicationSet: its parameters, the Applications they make, and what to do about those.

pub mod combine;
pub mod filters;
pub mod git;
pub mod ignored;
pub mod parameters;
pub mod plan;
pub mod rollout;
pub mod shield;
pub mod status;
pub mod template;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value};

/// What a generator yields for one Application. Go templates get a tree; plain templates get flat names and text.
pub type Parameters = Map<String, Value>;

/// The most sets of parameters that one generator, or one ApplicationSet, may yield.
pub const MAX_APPLICATIONS: usize = 20_000;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{place}: {reason}")]
    Template { place: String, reason: String },
    #[error("templatePatch: {0}")]
    Patch(String),
    #[error("{place} is {found}, where an object of parameters is needed")]
    NotParameters { place: String, found: &'static str },
    #[error("element {element}: {key} is {found}, but a plain template takes only text: quote it, or set goTemplate")]
    NotText { element: usize, key: String, found: &'static str },
    #[error("{place} is not valid YAML or JSON: {reason}")]
    Unreadable { place: String, reason: String },
    #[error("{pattern:?} is not a valid pattern: {reason}")]
    Pattern { pattern: String, reason: String },
    #[error("the expression on {key:?} {reason}")]
    Expression { key: String, reason: String },
    #[error(
        "found duplicate key {key} with different values, {first:?} and {second:?}: rename one, or set pathParamPrefix"
    )]
    MatrixConflict { key: String, first: String, second: String },
    #[error("mergeKeys is empty: name the parameters that tell the elements apart")]
    NoMergeKeys,
    #[error("generator {generator} yields a duplicate merge key, {key}: mergeKeys must tell its elements apart")]
    DuplicateMergeKey { generator: usize, key: String },
    #[error("there are more than {MAX_APPLICATIONS} sets of parameters: split the ApplicationSet")]
    TooMany,
    #[error("{field} is {found:?}, but must be {allowed}")]
    Choice { field: &'static str, found: String, allowed: &'static str },
}

fn to_json(value: &impl serde::Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}
