//! What a webhook says of a push or a pull request. It decides which Applications look first, and never what they find.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use windlass_api::ApplicationSource;

use crate::repo_url;

/// A push that touches more directories than this concerns so many that nobody needs to go first.
const MAX_DIRECTORIES: usize = 128;
const MAX_TEXT_BYTES: usize = 512;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Push {
    /// As [`repo_url::identity`] gives them.
    pub repositories: BTreeSet<String>,
    /// Every directory with a changed file somewhere below it. Empty where that is not known.
    #[serde(rename = "folders")]
    directories: BTreeSet<String>,
    /// The repositories whose pull requests have changed, by their names at the host, in lower case.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub pull_requests: BTreeSet<String>,
}

impl Push {
    pub fn new<'a>(urls: impl IntoIterator<Item = &'a str>, files: impl IntoIterator<Item = &'a str>) -> Self {
        let is_short = |text: &&str| text.len() <= MAX_TEXT_BYTES;
        let mut directories = BTreeSet::new();
        for file in files.into_iter().filter(is_short) {
            directories.extend(file.match_indices('/').map(|(end, _)| &file[..end]).chain([""]));
            if directories.len() > MAX_DIRECTORIES {
                directories.clear();
                break;
            }
        }
        Self {
            repositories: urls.into_iter().filter(is_short).map(repo_url::identity).collect(),
            directories: directories.into_iter().map(str::to_owned).collect(),
            pull_requests: BTreeSet::new(),
        }
    }

    pub fn of_pull_requests(names: impl IntoIterator<Item = String>) -> Self {
        let names = names.into_iter().filter(|name| name.len() <= MAX_TEXT_BYTES);
        Self { pull_requests: names.map(|name| name.to_lowercase()).collect(), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.repositories.is_empty() && self.pull_requests.is_empty()
    }

    /// Takes in another push, so that both can be told at once.
    pub fn merge(&mut self, other: &Self) {
        for (own, added) in [
            (&mut self.repositories, &other.repositories),
            (&mut self.directories, &other.directories),
            (&mut self.pull_requests, &other.pull_requests),
        ] {
            own.extend(added.iter().take(MAX_DIRECTORIES.saturating_sub(own.len())).cloned());
        }
    }

    /// Whether a file in the source's own directory has changed. One that it reads from elsewhere may have, too.
    pub fn touches(&self, source: &ApplicationSource) -> bool {
        let directory = source.path.trim_start_matches("./").trim_end_matches('/');
        self.directories.contains(if directory == "." { "" } else { directory })
            && self.repositories.contains(&repo_url::identity(&source.repo_url))
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    fn source(repo_url: &str, path: &str) -> ApplicationSource {
        ApplicationSource { repo_url: repo_url.into(), path: path.into(), ..ApplicationSource::default() }
    }

    #[test]
    fn a_push_touches_the_directories_above_its_files_in_its_own_repository() {
        let push = Push::new(["https://example.com/team/shop"], ["apps/web/templates/a.yaml"]);
        for (path, expected) in [
            ("apps/web", true),
            ("./apps/web/", true),
            ("apps", true),
            (".", true),
            ("apps/we", false),
            ("apps/db", false),
        ] {
            assert_eq!(push.touches(&source("git@example.com:team/shop.git", path)), expected, "{path}");
        }
        assert!(!push.touches(&source("https://example.com/team/other", "apps/web")));
    }

    #[test]
    fn a_push_to_very_many_directories_singles_none_out() {
        let files: Vec<String> = (0..=MAX_DIRECTORIES).map(|number| format!("apps/{number}/a.yaml")).collect();
        let push = Push::new(["https://example.com/shop"], files.iter().map(String::as_str));
        assert!(!push.touches(&source("https://example.com/shop", "apps/1")) && push.repositories.len() == 1);
    }
}
