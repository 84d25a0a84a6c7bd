//! The glob patterns of projects, settings and sources.

use globset::GlobBuilder;

/// Whether `text` matches `pattern`, in which `*` also crosses `/`. A malformed pattern matches only itself.
pub fn matches(pattern: &str, text: &str) -> bool {
    matches_with(pattern, text, false)
}

/// Whether `text` matches `pattern`, in which `*` stops at `/` and a `**` segment does not.
pub fn matches_path(pattern: &str, text: &str) -> bool {
    matches_with(pattern, text, true)
}

fn matches_with(pattern: &str, text: &str, stop_at_slash: bool) -> bool {
    // Compiling a glob costs a regular expression, and nearly every pattern in use is one of these three.
    let is_literal = |part: &str| !part.contains(['*', '?', '[', '{', '\\']);
    if is_literal(pattern) {
        return pattern == text;
    }
    let fits_star = |part: &str| !(stop_at_slash && part.contains('/'));
    if let Some(prefix) = pattern.strip_suffix('*').filter(|prefix| is_literal(prefix)) {
        return text.strip_prefix(prefix).is_some_and(fits_star);
    }
    if let Some(suffix) = pattern.strip_prefix('*').filter(|suffix| is_literal(suffix)) {
        return text.strip_suffix(suffix).is_some_and(fits_star);
    }
    match GlobBuilder::new(pattern).literal_separator(stop_at_slash).empty_alternates(true).build() {
        Ok(glob) => glob.compile_matcher().is_match(text),
        Err(_) => pattern == text,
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
