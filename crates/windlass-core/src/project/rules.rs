//! How a project's lists of repositories, destinations and kinds are read.
//!
//! Each list permits no more than it does in Argo CD, whose reading is in
//! <https://github.com/argoproj/argo-cd/blob/v3.4.3/pkg/apis/application/v1alpha1/app_project_types.go>. A denial that
//! cannot be read could have meant anything, so it denies everything.

use percent_encoding::percent_decode_str;
use windlass_api::{Destination, ProjectSpec};

use crate::cluster::ClusterSpec;
use crate::glob::{self, Pattern};
use crate::repo_url;

/// A denial wins. A list of nothing but denials admits the rest.
pub fn permits_repository(project: &ProjectSpec, url: &str) -> bool {
    let (denials, grants): (Vec<&String>, Vec<&String>) =
        project.source_repos.iter().partition(|rule| rule.starts_with('!'));
    let is_granted =
        if grants.is_empty() { !denials.is_empty() } else { grants.iter().any(|rule| grants_repository(rule, url)) };
    is_granted && !denials.iter().any(|rule| denies_repository(rule.trim_start_matches('!'), url))
}

fn grants_repository(rule: &str, url: &str) -> bool {
    let (pattern, url) = (repo_url::normalize(rule), repo_url::normalize(url));
    rule == "*" || pattern == url || (survives_url_parsing(&pattern) && Pattern::for_urls(&pattern).matches(&url))
}

/// Argo CD parses a rule as a URL before it reads it as a glob. That escapes or refuses braces, and wildcards in the
/// scheme, login or port, so such a rule grants nothing there.
fn survives_url_parsing(pattern: &str) -> bool {
    let (scheme, rest) = pattern.split_once("://").unwrap_or(("", pattern));
    let authority = rest.split('/').next().unwrap_or_default();
    let (login, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    let port = if scheme.is_empty() && login.is_empty() { "" } else { host.split_once(':').unwrap_or_default().1 };
    !pattern.contains(['{', '\\']) && ![scheme, login, port].iter().any(|part| part.contains(['*', '?', '[']))
}

/// A denial holds under every spelling that reaches the same repository.
fn denies_repository(rule: &str, url: &str) -> bool {
    let spellings = |address: &str| {
        let decoded = percent_decode_str(address).decode_utf8_lossy();
        let normal = repo_url::normalize(&decoded);
        // Argo CD keeps a final slash, so there `HOST/team/*` matches `HOST/team/`.
        let with_slash = decoded.trim_end().ends_with('/').then(|| format!("{normal}/"));
        with_slash.into_iter().chain([normal, repo_url::normalize(address)])
    };
    let urls: Vec<String> =
        spellings(url).chain(repo_url::resolved(url).iter().flat_map(|url| spellings(url))).collect();
    let matches = |text: String| {
        let pattern = Pattern::for_urls(&text);
        pattern.is_malformed() || urls.iter().any(|url| *url == text || pattern.matches(url))
    };
    rule == "*" || spellings(rule).any(matches)
}

/// What one field of a destination says of a value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Match {
    /// A pattern matches it, or one after `!` does not.
    Admits,
    /// A pattern after `!` matches it.
    Denies,
    Silent,
}

impl Match {
    fn of(field: &str, value: &str) -> Self {
        let denied = field.trim_start_matches('!');
        if denied == field {
            return if glob::matches(field, value) { Self::Admits } else { Self::Silent };
        }
        let pattern = Pattern::new(denied);
        if pattern.is_malformed() || denied == value || pattern.matches(value) { Self::Denies } else { Self::Admits }
    }

    /// A cluster without a name cannot be told from the one that a denial names.
    fn of_cluster(field: &str, value: &str) -> Self {
        match value {
            "" if field.starts_with('!') => Self::Denies,
            "" => Self::Silent,
            _ => Self::of(field, value),
        }
    }
}

/// A denial wins. A list of nothing but denials admits what one of them leaves over.
pub fn permits_destination(project: &ProjectSpec, cluster: &ClusterSpec, namespace: &str) -> bool {
    let has_grants = !project.destinations.iter().all(|rule| denials(rule).next().is_some());
    let mut is_granted = false;
    for rule in &project.destinations {
        let server = Match::of_cluster(rule.server.trim_end_matches('/'), &cluster.server);
        let (name, namespace) = (Match::of_cluster(&rule.name, &cluster.name), Match::of(&rule.namespace, namespace));
        let admits_cluster = server == Match::Admits || name == Match::Admits;
        // With `!` on both the server and the namespace, either of them is enough to deny.
        if name == Match::Denies
            || (server == Match::Denies && namespace != Match::Silent)
            || (namespace == Match::Denies && admits_cluster)
        {
            return false;
        }
        is_granted |= admits_cluster && namespace == Match::Admits && !(has_grants && denials(rule).next().is_some());
    }
    is_granted
}

fn denials(rule: &Destination) -> impl Iterator<Item = &String> {
    [&rule.server, &rule.name, &rule.namespace].into_iter().filter(|field| field.starts_with('!'))
}

/// The first denial that is no valid glob, with the name of its list.
pub fn malformed_denial(project: &ProjectSpec) -> Option<(&'static str, &str)> {
    let repositories = project.source_repos.iter().filter(|rule| rule.starts_with('!'));
    let destinations = project.destinations.iter().flat_map(denials);
    let mut all = repositories.map(|rule| ("sourceRepos", rule)).chain(destinations.map(|rule| ("destinations", rule)));
    all.find(|(_, rule)| Pattern::new(rule).is_malformed()).map(|(list, rule)| (list, rule.as_str()))
}

/// Whether a field of a whitelist of kinds matches.
pub fn whitelists(field: &str, value: &str) -> bool {
    Pattern::for_kinds(field).matches(value)
}

/// Whether a field of a blacklist of kinds matches. `{a,b}` and `[!a]` mean nothing to Argo CD here, but whoever wrote
/// them meant to deny.
pub fn blacklists(field: &str, value: &str) -> bool {
    let pattern = Pattern::for_kinds(field);
    pattern.is_malformed() || pattern.matches(value) || (!field.contains("[^") && glob::matches(field, value))
}
