//! The line ends that a checkout gives a file by `.gitattributes`. Kustomize names a ConfigMap by its contents, so other
//! line ends would rename it. <https://git-scm.com/docs/gitattributes#_end_of_line_conversion>

use std::sync::Arc;

use gix_attributes::glob::Pattern;
use gix_attributes::glob::pattern::Case;
use gix_attributes::glob::wildmatch::Mode;
use gix_attributes::parse::Kind;
use gix_attributes::{AssignmentRef, StateRef};

/// Git itself passes over a file of more than 100 MiB. A real one has a few kilobytes.
pub(super) const MAX_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Conversion {
    ToCrLf,
    /// Only for a file that looks like text, and has no carriage return yet.
    ToCrLfIfText,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Text {
    Yes,
    No,
    Auto,
    Unspecified,
}

/// What one line says. None is for what it leaves to the other lines.
#[derive(Clone, Copy, Default)]
struct Assigned {
    text: Option<Text>,
    is_crlf: Option<bool>,
}

/// The lines of one `.gitattributes` that are about line ends.
pub(super) struct Rules {
    lines: Vec<(Pattern, Assigned)>,
    macros: Vec<(String, Assigned)>,
}

/// The rules of a directory, and of those above it.
pub(super) struct Attributes {
    pub directory: String,
    pub rules: Arc<Rules>,
    pub above: Option<Arc<Self>>,
}

impl Assigned {
    fn or(self, earlier: Self) -> Self {
        Self { text: self.text.or(earlier.text), is_crlf: self.is_crlf.or(earlier.is_crlf) }
    }

    fn of(AssignmentRef { name, state }: AssignmentRef<'_>, macros: &[(String, Self)]) -> Self {
        let has_value = |wanted: &str| state.as_bstr().is_some_and(|value| value == wanted);
        let text = |text| Self { text: Some(text), is_crlf: None };
        match (name.as_str(), state) {
            ("eol", _) => Self { text: None, is_crlf: Some(has_value("crlf")) },
            ("text", StateRef::Set) => text(Text::Yes),
            ("text", StateRef::Unset) | ("binary", StateRef::Set) => text(Text::No),
            ("text", _) => text(if has_value("auto") { Text::Auto } else { Text::Unspecified }),
            (name, StateRef::Set) => {
                macros.iter().rfind(|(known, _)| known == name).map(|(_, it)| *it).unwrap_or_default()
            }
            _ => Self::default(),
        }
    }
}

impl Rules {
    /// Only the file at the root, which is given no `root`, may define macros. A line that Git passes over is passed over.
    pub fn parse(bytes: &[u8], root: Option<&Self>) -> Self {
        let (mut lines, mut macros) = (Vec::new(), root.map(|root| root.macros.clone()).unwrap_or_default());
        for (kind, assignments, _) in gix_attributes::parse(bytes).flatten() {
            let assigned =
                assignments.flatten().fold(Assigned::default(), |all, one| Assigned::of(one, &macros).or(all));
            match kind {
                _ if assigned.text.is_none() && assigned.is_crlf.is_none() => {}
                Kind::Pattern(pattern) => lines.push((pattern, assigned)),
                Kind::Macro(name) => macros.extend(root.is_none().then(|| (name.as_str().to_owned(), assigned))),
            }
        }
        Self { lines, macros }
    }
}

impl Attributes {
    fn levels(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |level| level.above.as_deref())
    }

    pub fn at_root(&self) -> Option<&Rules> {
        self.levels().find(|level| level.directory.is_empty()).map(|level| &*level.rules)
    }

    /// `path` is from the repository's root. The last line that matches counts, in the nearest file.
    pub fn conversion(&self, path: &str) -> Option<Conversion> {
        let mut assigned = Assigned::default();
        for Self { directory, rules, .. } in self.levels() {
            let path = path.strip_prefix(directory.as_str())?.trim_start_matches('/');
            let name_start = path.rfind('/').map(|slash| slash + 1);
            for (pattern, line) in rules.lines.iter().rev() {
                let mode = Mode::NO_MATCH_SLASH_LITERAL;
                if pattern.matches_repo_relative_path(path.into(), name_start, Some(false), Case::Sensitive, mode) {
                    assigned = assigned.or(*line);
                }
            }
        }
        match assigned.text {
            _ if assigned.is_crlf != Some(true) => None,
            Some(Text::No) => None,
            Some(Text::Auto) => Some(Conversion::ToCrLfIfText),
            Some(Text::Yes | Text::Unspecified) | None => Some(Conversion::ToCrLf),
        }
    }
}

impl Conversion {
    pub fn apply(self, contents: Vec<u8>) -> Vec<u8> {
        if self == Self::ToCrLfIfText && !is_plain_text(&contents) {
            return contents;
        }
        let mut converted = Vec::with_capacity(contents.len());
        for byte in contents {
            if byte == b'\n' && converted.last() != Some(&b'\r') {
                converted.push(b'\r');
            }
            converted.push(byte);
        }
        converted
    }
}

/// Git takes a file for binary once more than one byte in 128 is a control character that text does not have.
fn is_plain_text(contents: &[u8]) -> bool {
    let contents = contents.strip_suffix(b"\x1a").unwrap_or(contents);
    let is_unprintable = |byte: &&u8| byte.is_ascii_control() && !b"\n\x08\t\x1b\x0c".contains(byte);
    let unprintable = contents.iter().filter(is_unprintable).count();
    let printable = contents.iter().filter(|byte| **byte != b'\n').count() - unprintable;
    !contents.contains(&0) && !contents.contains(&b'\r') && printable / 128 >= unprintable
}
