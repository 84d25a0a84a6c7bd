//! The filters of the pull request and SCM provider generators.

use regex::Regex;
use windlass_api::{PullRequestFilter, RepositoryFilter};

use super::Error;

/// A regular expression that, where it is absent, matches everything.
struct Pattern(Option<Regex>);

impl Pattern {
    fn new(pattern: &Option<String>) -> Result<Self, Error> {
        let compile = |pattern: &String| {
            Regex::new(pattern).map_err(|error| Error::Pattern { pattern: pattern.clone(), reason: error.to_string() })
        };
        pattern.as_ref().map(compile).transpose().map(Self)
    }

    fn matches(&self, text: &str) -> bool {
        self.0.as_ref().is_none_or(|pattern| pattern.is_match(text))
    }
}

pub struct PullRequestFilters(Vec<[Pattern; 3]>);

impl PullRequestFilters {
    pub fn new(filters: &[PullRequestFilter]) -> Result<Self, Error> {
        let compile = |PullRequestFilter { branch_match, target_branch_match, title_match }: &PullRequestFilter| {
            Ok([Pattern::new(branch_match)?, Pattern::new(target_branch_match)?, Pattern::new(title_match)?])
        };
        filters.iter().map(compile).collect::<Result<_, _>>().map(Self)
    }

    pub fn keep(&self, branch: &str, target_branch: &str, title: &str) -> bool {
        let texts = [branch, target_branch, title];
        self.0.is_empty()
            || self.0.iter().any(|filter| filter.iter().zip(texts).all(|(pattern, text)| pattern.matches(text)))
    }
}

/// One filter of an SCM provider generator.
pub struct RepositoryRule {
    repository: Pattern,
    label: Pattern,
    branch: Pattern,
    /// Each path, and whether it must exist or must not.
    pub paths: Vec<(String, bool)>,
}

impl RepositoryRule {
    fn is_about_branches(&self) -> bool {
        self.branch.0.is_some() || !self.paths.is_empty()
    }

    fn matches_repository(&self, name: &str, labels: &[String]) -> bool {
        self.repository.matches(name)
            && (self.label.0.is_none() || labels.iter().any(|label| self.label.matches(label)))
    }
}

/// As in Argo CD, filters fall in two groups: those about the repository alone, and those that look at a branch or
/// its paths. A branch is kept if it meets one filter of each group that has any.
pub struct RepositoryFilters {
    of_repositories: Vec<RepositoryRule>,
    of_branches: Vec<RepositoryRule>,
}

impl RepositoryFilters {
    pub fn new(filters: &[RepositoryFilter]) -> Result<Self, Error> {
        let compile = |filter: &RepositoryFilter| {
            let wanted = filter.paths_exist.iter().map(|path| (path, true));
            let paths = wanted.chain(filter.paths_do_not_exist.iter().map(|path| (path, false)));
            Ok(RepositoryRule {
                repository: Pattern::new(&filter.repository_match)?,
                label: Pattern::new(&filter.label_match)?,
                branch: Pattern::new(&filter.branch_match)?,
                paths: paths.map(|(path, exists)| (path.trim_matches('/').to_owned(), exists)).collect(),
            })
        };
        let filters = filters.iter().filter(|filter| **filter != RepositoryFilter::default());
        let rules: Vec<_> = filters.map(compile).collect::<Result<_, Error>>()?;
        let (of_branches, of_repositories) = rules.into_iter().partition(RepositoryRule::is_about_branches);
        Ok(Self { of_repositories, of_branches })
    }

    /// Whether any branch of this repository could be kept, so that its branches are worth a request.
    pub fn may_keep(&self, name: &str, labels: &[String]) -> bool {
        [&self.of_repositories, &self.of_branches]
            .iter()
            .all(|group| group.is_empty() || group.iter().any(|rule| rule.matches_repository(name, labels)))
    }

    /// The branch is kept if the paths of any one of these lists are as the list wants them.
    pub fn path_conditions(&self, name: &str, labels: &[String], branch: &str) -> Vec<&[(String, bool)]> {
        if self.of_branches.is_empty() {
            return vec![&[]];
        }
        let applies = |rule: &&RepositoryRule| rule.matches_repository(name, labels) && rule.branch.matches(branch);
        self.of_branches.iter().filter(applies).map(|rule| rule.paths.as_slice()).collect()
    }
}
