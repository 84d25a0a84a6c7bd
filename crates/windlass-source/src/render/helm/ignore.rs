//! `.helmignore`, as Helm reads it, which is not as Git reads `.gitignore`.

use windlass_core::glob::Pattern;

use crate::tree::path;

/// Helm always leaves these out. Its own rule has a `?` before the star, which only keeps out a name that no file has.
const HIDDEN_TEMPLATES: &str = "templates/.*";

pub(super) struct IgnoreRules(Vec<Rule>);

struct Rule {
    pattern: Pattern,
    /// Whether the pattern is for the whole path, and not just the name.
    is_anchored: bool,
    only_directories: bool,
    /// Leaves out whatever does not match.
    is_negated: bool,
}

impl IgnoreRules {
    pub fn parse(text: &str) -> Self {
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        let rule = |line: &str| {
            let positive = line.strip_prefix('!');
            let text = positive.unwrap_or(line);
            let directory = text.strip_suffix('/');
            let text = directory.unwrap_or(text);
            Rule {
                pattern: Pattern::for_paths(&text.trim_start_matches('/').replace('{', r"\{").replace('}', r"\}")),
                is_anchored: text.contains('/'),
                only_directories: directory.is_some(),
                is_negated: positive.is_some(),
            }
        };
        Self(
            lines
                .filter(|line| !line.is_empty() && !line.starts_with('#'))
                .chain([HIDDEN_TEMPLATES])
                .map(rule)
                .collect(),
        )
    }

    pub fn ignores(&self, path: &str, is_directory: bool) -> bool {
        self.0.iter().any(|rule| {
            let text = if rule.is_anchored { path } else { path::name(path) };
            ((is_directory || !rule.only_directories) && rule.pattern.matches(text)) != rule.is_negated
        })
    }
}
