//! The two glob dialects in which Argo CD reads its settings.
//!
//! They are parsed here because no Rust library has either: each differs in what `**`, `[^a]` and `{a,b}` mean, and a
//! denial that is read in another dialect lets through what its author ruled out.

use std::iter::Peekable;
use std::str::Chars;

/// How deep alternatives may be nested.
const MAX_DEPTH: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// <https://github.com/gobwas/glob/tree/v0.2.3> without separators, so `*` and `?` also match `/`.
    Plain,
    /// The same with the separator `/`, which only `**` crosses.
    Url,
    /// <https://pkg.go.dev/path/filepath#Match>, which has no alternatives and negates a class with `^`.
    FilePath,
}

pub struct Matcher {
    parts: Vec<Part>,
    /// gobwas/glob takes such a pattern as if the brace were closed at its end.
    pub has_open_brace: bool,
}

enum Part {
    Text(String),
    Star {
        crosses_slash: bool,
    },
    /// One character. `?` is a negated class too.
    Class {
        is_negated: bool,
        ranges: Vec<(char, char)>,
    },
    AnyOf(Vec<Vec<Part>>),
    /// A text that starts with one and ends with the other, even where they overlap.
    Ends {
        prefix: String,
        suffix: String,
    },
}

struct Parser<'a> {
    rest: Peekable<Chars<'a>>,
    dialect: Dialect,
    has_open_brace: bool,
}

impl Matcher {
    /// None for a pattern that the dialect refuses.
    pub fn new(pattern: &str, dialect: Dialect) -> Option<Self> {
        let mut parser = Parser { rest: pattern.chars().peekable(), dialect, has_open_brace: false };
        let mut parts = parser.sequence(0)?;
        // In gobwas/glob, a pattern of one such character also matches the empty text (match/single.go, match/list.go).
        if dialect != Dialect::FilePath && matches!(parts[..], [Part::Class { is_negated: true, .. }]) {
            parts = vec![Part::AnyOf(vec![parts, Vec::new()])];
        }
        Some(Self { parts, has_open_brace: parser.has_open_brace })
    }

    /// Takes time in proportion to the pattern's length times the text's, since nothing is tried twice.
    pub fn matches(&self, text: &str) -> bool {
        let mut starts = vec![false; text.len() + 1];
        starts[0] = true;
        ends(&self.parts, text, starts)[text.len()]
    }
}

/// For each byte offset of `text`, whether a match of `parts` that begins at one of `starts` can end there.
fn ends(parts: &[Part], text: &str, starts: Vec<bool>) -> Vec<bool> {
    parts.iter().fold(starts, |starts, part| part.ends(text, &starts))
}

impl Part {
    fn ends(&self, text: &str, starts: &[bool]) -> Vec<bool> {
        let mut found = vec![false; starts.len()];
        let offsets = || (0..starts.len()).filter(|offset| starts[*offset]);
        match self {
            Self::Text(wanted) => {
                for offset in offsets().filter(|offset| text[*offset..].starts_with(wanted)) {
                    found[offset + wanted.len()] = true;
                }
            }
            Self::Star { crosses_slash } => {
                found.copy_from_slice(starts);
                for (offset, character) in text.char_indices() {
                    if found[offset] && (*crosses_slash || character != '/') {
                        found[offset + character.len_utf8()] = true;
                    }
                }
            }
            Self::Class { is_negated, ranges } => {
                for (offset, character) in text.char_indices().filter(|(offset, _)| starts[*offset]) {
                    let is_listed = ranges.iter().any(|(low, high)| (low..=high).contains(&&character));
                    found[offset + character.len_utf8()] = is_listed != *is_negated;
                }
            }
            Self::AnyOf(alternatives) => {
                for alternative in alternatives {
                    for (slot, is_end) in found.iter_mut().zip(ends(alternative, text, starts.to_vec())) {
                        *slot |= is_end;
                    }
                }
            }
            Self::Ends { prefix, suffix } => {
                if let Some(first) = offsets().find(|offset| text[*offset..].starts_with(prefix)) {
                    for (end, slot) in found.iter_mut().enumerate().skip(first + prefix.len()) {
                        *slot = text.get(first..end).is_some_and(|part| part.ends_with(suffix));
                    }
                }
            }
        }
        found
    }
}

impl Parser<'_> {
    /// Reads to the end of the pattern or, inside braces, to the end of the alternative.
    fn sequence(&mut self, depth: usize) -> Option<Vec<Part>> {
        let (mut parts, is_file_path) = (Vec::new(), self.dialect == Dialect::FilePath);
        while let Some(character) = self.rest.next_if(|next| depth == 0 || !matches!(next, ',' | '}')) {
            match character {
                '*' => {
                    let is_double = !is_file_path && self.rest.next_if_eq(&'*').is_some();
                    parts.push(Part::Star { crosses_slash: is_double || self.dialect == Dialect::Plain });
                }
                '?' => {
                    let ranges = if self.dialect == Dialect::Plain { Vec::new() } else { vec![('/', '/')] };
                    parts.push(Part::Class { is_negated: true, ranges });
                }
                '[' if is_file_path => parts.push(self.file_path_class()?),
                '[' => parts.push(self.class()?),
                '{' if !is_file_path => parts.push(self.alternatives(depth + 1)?),
                '\\' => match self.rest.next() {
                    Some(escaped) => push_text(&mut parts, escaped),
                    None if is_file_path => return None,
                    None => {}
                },
                plain => push_text(&mut parts, plain),
            }
        }
        // gobwas/glob tests the two ends apart (match/prefix_suffix.go), so `team-*-prod` matches `team-prod`.
        if let [Part::Text(prefix), Part::Star { crosses_slash: true }, Part::Text(suffix)] = &parts[..] {
            return Some(vec![Part::Ends { prefix: prefix.clone(), suffix: suffix.clone() }]);
        }
        Some(parts)
    }

    fn alternatives(&mut self, depth: usize) -> Option<Part> {
        if depth > MAX_DEPTH {
            return None;
        }
        let mut alternatives = vec![self.sequence(depth)?];
        while self.rest.next_if_eq(&',').is_some() {
            alternatives.push(self.sequence(depth)?);
        }
        self.has_open_brace |= self.rest.next().is_none();
        Some(Part::AnyOf(alternatives))
    }

    /// Either one range or a list of characters, so `[a-z0-9]` is an error.
    fn class(&mut self) -> Option<Part> {
        let (is_negated, mut ranges) = (self.rest.next_if_eq(&'!').is_some(), Vec::new());
        if self.rest.clone().nth(1) == Some('-') {
            let (low, high) = (self.rest.next()?, self.rest.nth(1)?);
            ranges.extend((low <= high).then_some((low, high)));
        } else {
            while self.rest.peek() != Some(&']') {
                ranges.push(self.character().map(|listed| (listed, listed))?);
            }
        }
        (self.rest.next() == Some(']') && !ranges.is_empty()).then_some(Part::Class { is_negated, ranges })
    }

    fn file_path_class(&mut self) -> Option<Part> {
        let (is_negated, mut ranges) = (self.rest.next_if_eq(&'^').is_some(), Vec::new());
        while ranges.is_empty() || self.rest.next_if_eq(&']').is_none() {
            let low = self.bound()?;
            let high = if self.rest.next_if_eq(&'-').is_some() { self.bound()? } else { low };
            ranges.push((low, high));
        }
        Some(Part::Class { is_negated, ranges })
    }

    fn bound(&mut self) -> Option<char> {
        if matches!(self.rest.peek(), Some('-' | ']')) { None } else { self.character() }
    }

    fn character(&mut self) -> Option<char> {
        self.rest.next_if_eq(&'\\');
        self.rest.next()
    }
}

fn push_text(parts: &mut Vec<Part>, character: char) {
    match parts.last_mut() {
        Some(Part::Text(text)) => text.push(character),
        _ => parts.push(Part::Text(character.into())),
    }
}
