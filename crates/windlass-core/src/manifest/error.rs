//! What is wrong with a manifest. Messages name keys and never values, which may be a Secret's.

use super::{Origin, SKIP_COMMENT};
use crate::yaml::YamlCause;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{origin}: {mistake}")]
pub struct ManifestError {
    pub origin: Origin,
    pub mistake: Mistake,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Mistake {
    #[error("{0}")]
    Yaml(YamlCause),
    #[error("{cause} (line {line} of the rendered output)")]
    RenderedYaml { cause: YamlCause, line: u32 },
    #[error("invalid JSON: {0}")]
    Json(String),
    #[error("`{0}` is missing or empty; add it, or put `# {SKIP_COMMENT}` in a file that is no manifest")]
    Missing(&'static str),
    #[error("`{expected}` is missing, and {found:?} looks like a misspelling of it")]
    Misspelt { expected: &'static str, found: String },
    #[error("`{0}` is outside `metadata`; indent it")]
    OutsideMetadata(&'static str),
    #[error("`{field}` must be {expected}, and is {found}")]
    WrongType { field: &'static str, expected: &'static str, found: &'static str },
    #[error("`apiVersion` must be a version such as `v1`, or a group and a version such as `apps/v1`")]
    MalformedApiVersion,
    #[error("the {what} {key:?} is {found}, and must be text; put its value in quotes")]
    NotText { what: &'static str, key: String, found: &'static str },
    #[error("`{0}` appears a second time, which would drop the object above; is a `---` (in a List, a `-`) missing?")]
    Repeated(&'static str),
    #[error("`metadata.{0}` appears a second time with another value; remove one, or check the indentation")]
    RepeatedIdentity(&'static str),
    #[error("a manifest is a map with `apiVersion`, `kind` and `metadata`, and this is {0}")]
    NotAnObject(&'static str),
    #[error("manifests are in a bare list; separate them with `---`, or make them the `items` of a `kind: List`")]
    BareList,
    #[error("this document is no manifest, though others in the file are; is the `---` next to it a stray one?")]
    StrayDocument,
    #[error("the file is a Git LFS pointer, not the content; enable LFS for the repository")]
    LfsPointer,
    #[error(
        "it holds values that SOPS has encrypted, in a place where Windlass does not decrypt; see docs/guides/secrets.md for the places"
    )]
    Encrypted,
}
