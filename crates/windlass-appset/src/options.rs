//! The operator's settings for ApplicationSets.

use windlass_core::applicationset::plan::Rules;

use crate::Metrics;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Globs of the namespaces, besides the control plane's, whose ApplicationSets are served.
    pub namespaces: Vec<String>,
    pub rules: Rules,
    pub generators: GeneratorOptions,
    pub metrics: Metrics,
}

#[derive(Clone, Debug, Default)]
pub struct GeneratorOptions {
    /// In the patterns of a Git file generator, `*` stops at `/`.
    pub new_git_file_globbing: bool,
    /// Refuse the pull request and SCM provider generators.
    pub disable_scm_providers: bool,
    /// The `api` addresses that those generators may name. Empty means any, but none outside the control plane's
    /// namespace.
    pub allowed_scm_providers: Vec<String>,
    /// A `tokenRef` may name only a Secret that is labelled as `scm-creds`.
    pub token_ref_strict_mode: bool,
    /// PEM certificates to trust at an `api` address, in place of the system's.
    pub scm_root_ca: String,
}
