//! The glob patterns of projects, settings and sources.

use globset::{GlobBuilder, GlobSet};

/// Whether `text` matches `pattern`, in which `*` also crosses `/`. A malformed pattern matches only itself.
pub fn matches(pattern: &str, text: &str) -> bool {
    Pattern::new(pattern).matches(text)
}

/// Whether `text` matches `pattern`, in which `*` stops at `/` and a `**` segment does not.
pub fn matches_path(pattern: &str, text: &str) -> bool {
    Pattern::for_paths(pattern).matches(text)
}

/// A pattern that is compiled once, to be tried on many texts.
pub struct Pattern {
    form: Form,
    stop_at_slash: bool,
}

/// Compiling a glob costs a regular expression, and nearly every pattern in use has one of the first three forms.
enum Form {
    Literal(String),
    Prefix(String),
    Suffix(String),
    Compiled(GlobSet),
    Malformed(String),
}

impl Pattern {
    /// As for [`matches`].
    pub fn new(pattern: &str) -> Self {
        Self::compile(pattern, false)
    }

    /// As for [`matches_path`].
    pub fn for_paths(pattern: &str) -> Self {
        Self::compile(pattern, true)
    }

    fn compile(pattern: &str, stop_at_slash: bool) -> Self {
        let is_literal = |part: &&str| !part.contains(['*', '?', '[', '{', '\\']);
        let form = if is_literal(&pattern) {
            Form::Literal(pattern.into())
        } else if let Some(prefix) = pattern.strip_suffix('*').filter(is_literal) {
            Form::Prefix(prefix.into())
        } else if let Some(suffix) = pattern.strip_prefix('*').filter(is_literal) {
            Form::Suffix(suffix.into())
        } else {
            let glob = GlobBuilder::new(pattern).literal_separator(stop_at_slash).empty_alternates(true).build();
            // Unlike a single matcher, a set reports a pattern that is too large to compile instead of panicking.
            let set = glob.and_then(|glob| GlobSet::builder().add(glob).build());
            set.map_or_else(|_| Form::Malformed(pattern.into()), Form::Compiled)
        };
        Self { form, stop_at_slash }
    }

    pub fn is_malformed(&self) -> bool {
        matches!(self.form, Form::Malformed(_))
    }

    pub fn matches(&self, text: &str) -> bool {
        let fits_star = |part: &str| !(self.stop_at_slash && part.contains('/'));
        match &self.form {
            Form::Literal(pattern) | Form::Malformed(pattern) => pattern == text,
            Form::Prefix(prefix) => text.strip_prefix(prefix).is_some_and(fits_star),
            Form::Suffix(suffix) => text.strip_suffix(suffix).is_some_and(fits_star),
            Form::Compiled(set) => set.is_match(text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_crosses_slashes_only_outside_paths() {
        for (pattern, text, plain, path) in [
            ("*", "", true, true),
            ("team-*", "team-a", true, true),
            ("*-locked", "a/b-locked", true, false),
            ("https://host/*", "https://host/a/b", true, false),
            ("https://host/**", "https://host/a/b", true, true),
            ("https://*/a", "https://host/a", true, true),
            ("{a,b}?", "bc", true, true),
            ("[", "[", true, true),
            ("a", "ab", false, false),
        ] {
            assert_eq!((matches(pattern, text), matches_path(pattern, text)), (plain, path), "{pattern} on {text}");
        }
    }
}
