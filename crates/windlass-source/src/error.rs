//! Why a source could not be rendered.

use std::fmt::Display;
use std::path::Path;

use serde::{Deserialize, Serialize};
use windlass_core::manifest::ManifestError;
use windlass_sandbox::tool::ToolError;

pub(crate) type Result<T, E = SourceError> = std::result::Result<T, E>;

const WITHOUT_PLUGIN: &str =
    "remove status.sourceType, status.sourceTypes and the annotation windlass.dev/record from the Application";

/// Under its own name, serde would try to borrow it from the message.
type Word = &'static str;

/// No variant holds a credential: addresses come without their passwords, and what a server or `git` said is redacted.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum SourceError {
    #[error("'{url}' is no usable repository address: {reason}")]
    Address { url: String, reason: String },
    #[error(
        "the local repository '{0}' does not exist or is not in a directory that the operator allows in WINDLASS_ALLOW_LOCAL"
    )]
    LocalRepository(String),
    #[error("could not fetch {url}: {reason}")]
    Fetch { url: String, reason: String },
    #[error("the credentials for {url} can't be used: {reason}")]
    Credentials { url: String, reason: String },
    #[error("{url} is denied by the sourceRepos of the project '{project}'")]
    NotPermitted { url: String, project: String },
    #[error("{url} has no revision '{revision}'")]
    RevisionNotFound { url: String, revision: String },
    #[error("{url} has no version of the chart '{chart}' that matches '{version}'")]
    ChartNotFound { url: String, chart: String, version: String },
    #[error("the {expected} '{path}' does not exist in {tree}")]
    PathNotFound {
        #[serde(deserialize_with = "crate::remote::wire::word")]
        expected: Word,
        path: String,
        tree: String,
    },
    #[error("'{0}' leads outside the repository, and a render may read only its own sources")]
    Outside(String),
    #[error("{what} passes the limit of {limit}")]
    Limit { what: String, limit: String },
    #[error("{file}: {reason}")]
    File { file: String, reason: String },
    /// A file or a tool's output that is no valid manifest. The text names the file and the line.
    #[error("{0}")]
    Manifest(String),
    #[error("the source's field '{field}' {reason}")]
    Spec {
        #[serde(deserialize_with = "crate::remote::wire::word")]
        field: Word,
        reason: String,
    },
    #[error("{0} is not supported")]
    Unsupported(String),
    #[error("could not render '{path}': {reason}")]
    Tool { path: String, reason: String },
    #[error("{what} {reason}, and the project {project} deploys only what one of its signatureKeys has signed")]
    Unsigned { what: String, reason: String, project: String },
    #[error("{file} is encrypted with SOPS, and can't be decrypted: {reason}")]
    Decrypt { file: String, reason: String },
    #[error("the plugin '{name}' failed: {reason}")]
    Plugin { name: String, reason: String },
    #[error(
        "the plugin '{name}' can't be reached ({reason}); it must run beside the process that renders, with its socket in ARGOCD_PLUGINSOCKFILEPATH"
    )]
    PluginUnreachable { name: String, reason: String },
    #[error(
        "a plugin{} rendered this source before, and does not run here or could not tell whether it still would; start it, or if the files are right without it, {WITHOUT_PLUGIN}",
        if .name.is_empty() { String::new() } else { format!(", '{}',", .name) }
    )]
    PluginGone { name: String },
    #[error("no plugin that runs here claims this source; name one in 'plugin.name', or check its discovery")]
    NoPlugin,
    #[error(
        "a plugin renders this source, and plugins get uploaded files only from those who may update the Application"
    )]
    PluginWithheld,
    #[error("the local copy of {url} is damaged, and will be fetched again: {reason}")]
    Damaged { url: String, reason: String },
    #[error("could not use '{path}': {reason}")]
    Storage { path: String, reason: String },
    #[error("the render was interrupted")]
    Interrupted,
    #[error("the repo role can't be reached, and will be asked again ({0}); check its Pods and WINDLASS_REPO_SERVER")]
    Unavailable(String),
    #[error("the repo role and this process misunderstand each other: {0}")]
    Protocol(String),
    #[error("source {position} of {count}: {cause}")]
    InSource { position: usize, count: usize, cause: Box<SourceError> },
}

impl SourceError {
    pub(crate) fn file(file: impl Display, reason: impl Display) -> Self {
        Self::File { file: file.to_string(), reason: reason.to_string() }
    }

    pub(crate) fn storage(path: &Path, reason: impl Display) -> Self {
        Self::Storage { path: path.display().to_string(), reason: reason.to_string() }
    }

    pub(crate) fn tool(path: &str, error: ToolError) -> Self {
        Self::Tool { path: path.to_owned(), reason: error.to_string() }
    }

    pub(crate) fn too_large(what: impl Display, bytes: usize) -> Self {
        let limit =
            if bytes.is_multiple_of(1 << 20) { format!("{} MiB", bytes >> 20) } else { format!("{bytes} bytes") };
        Self::Limit { what: what.to_string(), limit }
    }

    pub(crate) fn too_many(what: impl Display, count: usize, unit: &str) -> Self {
        Self::Limit { what: what.to_string(), limit: format!("{count} {unit}") }
    }

    /// Itself, without the position of its source.
    pub fn cause(&self) -> &Self {
        match self {
            Self::InSource { cause, .. } => cause,
            other => other,
        }
    }

    pub(crate) fn is_damage(&self) -> bool {
        matches!(self.cause(), Self::Damaged { .. })
    }
}

impl From<ManifestError> for SourceError {
    fn from(error: ManifestError) -> Self {
        Self::Manifest(error.to_string())
    }
}
