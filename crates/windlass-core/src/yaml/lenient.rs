//! Three forms that kubectl takes and the YAML specification, and so the parser, does not: a comment with no space
//! before it (`"a"# note`), a lone dash in brackets (`[tar, -f, -]`), and tabs that indent inside brackets or quotes.
//!
//! Only the parser can tell these from the same characters in a string, so each is rewritten where it complains.

use std::borrow::Cow;
use std::sync::LazyLock;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StructureStyle};
use regex::Regex;

/// Each rewrite means reading its document again. Past this much in all, the parser's complaint stands.
const MAX_REREAD_BYTES: usize = 32 << 20;

/// The text with those forms respelled. Its meaning and its line numbers stay.
pub(crate) fn respelled(mut text: Cow<'_, str>) -> Cow<'_, str> {
    static SUSPECT: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"["'\[\]{},]#|[|>][-+0-9]*#|[\[, ]-[,\]}]|\n *\t"#).ok());
    if !SUSPECT.as_ref().is_some_and(|suspect| suspect.is_match(&text)) {
        return text;
    }
    let (mut start, mut reread) = (0, 0);
    // The last indentation that lost its tabs, until it is known to be inside brackets or quotes.
    let mut on_trial: Option<(usize, String)> = None;
    loop {
        let (error, is_enclosed) = read(&text[start..], on_trial.as_ref().map(|(at, _)| at - start));
        if let Some((at, tabs)) = on_trial.take().filter(|_| !is_enclosed) {
            text.to_mut().replace_range(at..at + tabs.len(), &tabs);
            return text;
        }
        let Some((at, error)) = error.and_then(|error| Some((start + error.marker().byte_offset()?, error))) else {
            return text;
        };
        // Moving the rest of the text along is about a hundred times cheaper than reading it.
        reread += at - start + text.len() / 100;
        let Some(rest) = text.get(at..).filter(|_| reread <= MAX_REREAD_BYTES) else { return text };
        let line_start = text[..at].rfind('\n').map_or(0, |end| end + 1).max(start);
        start += last_document_start(&text[start..line_start]);
        match error.kind() {
            ErrorKind::CommentNotSeparated if rest.starts_with('#') => text.to_mut().insert(at, ' '),
            ErrorKind::PlainScalarStartsWithDashFlowIndicator if rest.starts_with('-') => {
                text.to_mut().replace_range(at..=at, "'-'");
            }
            ErrorKind::TabInBlockIndentation | ErrorKind::TabInIndentation | ErrorKind::TabInPlainScalar => {
                let Some((at, tabs)) = tabbed_indentation(&text, line_start) else { return text };
                text.to_mut().replace_range(at..at + tabs.len(), &" ".repeat(tabs.len()));
                on_trial = Some((at, tabs));
            }
            _ => return text,
        }
    }
}

fn last_document_start(text: &str) -> usize {
    let is_marker = |at: &usize| text[at + 4..].starts_with([' ', '\r', '\n']);
    text.rmatch_indices("\n---").map(|(at, _)| at).find(is_marker).map_or(0, |at| at + 1)
}

/// The first indentation with a tab in it, from `line_start` on.
fn tabbed_indentation(text: &str, mut line_start: usize) -> Option<(usize, String)> {
    text[line_start..].split_inclusive('\n').find_map(|line| {
        let indentation = &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
        line_start += line.len();
        indentation.contains('\t').then(|| (line_start - line.len(), indentation.to_owned()))
    })
}

/// The parser's first complaint, and whether the place `probe` is inside brackets or quotes.
fn read(text: &str, probe: Option<usize>) -> (Option<ScanError>, bool) {
    let (mut brackets, mut is_enclosed) = (0_usize, None);
    for next in Parser::new_from_str_with_options(text, granit_parser::options! { emit_comments: false }) {
        let (event, span) = match next {
            Ok(next) => next,
            Err(error) => return (Some(error), is_enclosed.unwrap_or(brackets > 0)),
        };
        if is_enclosed.is_none() && span.end.byte_offset() > probe {
            let style = event.scalar().map(|(_, style)| style);
            let is_quoted = matches!(style, Some(ScalarStyle::SingleQuoted { .. } | ScalarStyle::DoubleQuoted { .. }));
            is_enclosed = Some(brackets > 0 || (is_quoted && span.start.byte_offset() < probe));
        }
        match event {
            Event::SequenceStart { style, .. } | Event::MappingStart { style, .. } => {
                brackets += usize::from(brackets > 0 || style == StructureStyle::Flow);
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => brackets = brackets.saturating_sub(1),
            _ => {}
        }
    }
    (None, is_enclosed.unwrap_or(false))
}
