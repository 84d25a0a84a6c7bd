//! The glob patterns of projects, settings and sources, each in the dialect in which Argo CD reads it.

mod matcher;

use globset::{GlobBuilder, GlobSet};

use self::matcher::{Dialect, Matcher};

/// Whether `text` matches `pattern`, in which `*` also crosses `/`. A malformed pattern matches nothing.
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

/// Nearly every pattern in use has one of the first three forms, which mean the same in every dialect and cost little.
enum Form {
    Literal(String),
    Prefix(String),
    Suffix(String),
    Parsed(Matcher),
    Path(GlobSet),
    Malformed,
}

impl Pattern {
    /// As for [`matches()`].
    pub fn new(pattern: &str) -> Self {
        Self::in_dialect(pattern, Dialect::Plain)
    }

    /// For `sourceRepos`: `*` stops at `/`, and `**` crosses it wherever it stands.
    pub fn for_urls(pattern: &str) -> Self {
        Self::in_dialect(pattern, Dialect::Url)
    }

    /// For a project's lists of kinds: there are no `{a,b}`, and `[^a]` negates.
    pub fn for_kinds(pattern: &str) -> Self {
        Self::in_dialect(pattern, Dialect::FilePath)
    }

    /// As for [`matches_path`].
    pub fn for_paths(pattern: &str) -> Self {
        let compile = || {
            let glob = GlobBuilder::new(pattern).literal_separator(true).empty_alternates(true).build();
            // Unlike a single matcher, a set reports a pattern that is too large to compile instead of panicking.
            glob.and_then(|glob| GlobSet::builder().add(glob).build()).map_or(Form::Malformed, Form::Path)
        };
        Self { form: Form::simple(pattern).unwrap_or_else(compile), stop_at_slash: true }
    }

    fn in_dialect(pattern: &str, dialect: Dialect) -> Self {
        let parse = || Matcher::new(pattern, dialect).map_or(Form::Malformed, Form::Parsed);
        Self { form: Form::simple(pattern).unwrap_or_else(parse), stop_at_slash: dialect != Dialect::Plain }
    }

    /// A brace that is never closed counts too, although such a pattern still matches as it does in Argo CD.
    pub fn is_malformed(&self) -> bool {
        match &self.form {
            Form::Parsed(matcher) => matcher.has_open_brace,
            form => matches!(form, Form::Malformed),
        }
    }

    pub fn matches(&self, text: &str) -> bool {
        let fits_star = |part: &str| !(self.stop_at_slash && part.contains('/'));
        match &self.form {
            Form::Literal(pattern) => pattern == text,
            Form::Prefix(prefix) => text.strip_prefix(prefix).is_some_and(fits_star),
            Form::Suffix(suffix) => text.strip_suffix(suffix).is_some_and(fits_star),
            Form::Parsed(matcher) => matcher.matches(text),
            Form::Path(set) => set.is_match(text),
            Form::Malformed => false,
        }
    }
}

impl Form {
    fn simple(pattern: &str) -> Option<Self> {
        let is_literal = |part: &&str| !part.contains(['*', '?', '[', '{', '\\']);
        if is_literal(&pattern) {
            Some(Self::Literal(pattern.into()))
        } else if let Some(prefix) = pattern.strip_suffix('*').filter(is_literal) {
            Some(Self::Prefix(prefix.into()))
        } else {
            pattern.strip_prefix('*').filter(is_literal).map(|suffix| Self::Suffix(suffix.into()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_dialect_has_its_own_meaning() {
        // The letters name those that match: plain, URLs, kinds, and file paths.
        for (pattern, text, wanted) in [
            ("*", "", "pukf"),
            ("team-*", "team-a", "pukf"),
            ("a", "ab", ""),
            ("*-locked", "a/b-locked", "p"),
            ("https://host/*", "https://host/a/b", "p"),
            ("https://host/**", "https://host/a/b", "puf"),
            ("https://host/vault**", "https://host/vault/keys", "pu"),
            ("**vault", "https://host/my-vault", "pu"),
            ("**/a", "a", "f"),
            ("https://*/a", "https://host/a", "pukf"),
            ("team-*-prod", "team-prod", "p"),
            ("a/**/b", "a/b", "puf"),
            ("{team-*-prod,x}", "team-prod", "p"),
            ("*team-*-prod", "team-prod", ""),
            ("a?b", "a/b", "p"),
            ("a?b", "aéb", "puk"),
            ("?", "", "pu"),
            ("{a,b}?", "bc", "puf"),
            ("{a,{b,c}d,}e", "cde", "puf"),
            ("{a,b}", "{a,b}", "k"),
            ("a}*,", "a}b,", "puk"),
            ("{a,b", "b", "pu"),
            ("[!a]", "b", "puf"),
            ("[^a]", "b", "kf"),
            ("[^a]", "a", "pu"),
            ("[a-c]", "b", "pukf"),
            ("[a-c0-9]", "5", "kf"),
            ("[xa-c]", "-", "pu"),
            (r"a\*?", "a*b", "pukf"),
            ("[", "[", ""),
        ] {
            let dialects = [Pattern::new, Pattern::for_urls, Pattern::for_kinds, Pattern::for_paths];
            let found = "pukf".chars().zip(dialects).filter(|(_, compile)| compile(pattern).matches(text));
            assert_eq!(found.map(|(letter, _)| letter).collect::<String>(), wanted, "{pattern} on {text}");
        }
    }

    #[test]
    fn what_cannot_be_read_is_malformed() {
        for pattern in ["[", "[]", "[a", "[c-a]", "[a-z0-9]", "{a,b", &"{".repeat(100_000)] {
            assert!(Pattern::new(pattern).is_malformed(), "{pattern}");
        }
        for pattern in ["[", "[]", "[a-]", "a\\"] {
            assert!(Pattern::for_kinds(pattern).is_malformed(), "{pattern}");
        }
    }

    #[test]
    fn no_pattern_panics_and_stars_agree_with_a_regular_expression() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut draw = |pieces: &[&'static str]| -> Vec<&str> {
            (0..random.usize(..7)).map(|_| pieces[random.usize(..pieces.len())]).collect()
        };
        for _ in 0..500 {
            let text = draw(&["a", "é", "/"]).concat();
            let wild = draw(&["a", "é", "*", "?", "[", "]", "{", "}", ",", "!", "^", "-", "\\"]).concat();
            for compile in [Pattern::new, Pattern::for_urls, Pattern::for_kinds] {
                compile(&wild).matches(&text);
            }
            let pieces = draw(&["a", "é", "/", "*a*é", "**/?"]);
            let pattern = format!("{}{{,a}}", pieces.concat());
            let translate = |piece: &&str| piece.replace("**", ".{0,}").replace('*', "[^/]*").replace('?', "[^/]");
            let expression = format!("^{}a?$", pieces.iter().map(translate).collect::<String>());
            let wanted = regex::Regex::new(&expression).unwrap().is_match(&text);
            assert_eq!(Pattern::for_urls(&pattern).matches(&text), wanted, "{pattern} on {text}");
        }
    }
}
