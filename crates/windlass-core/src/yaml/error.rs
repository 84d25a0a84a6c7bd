//! Why a text is no YAML, in the words of someone who has to fix it. No message quotes a value: it may be a Secret's.

use granit_parser::{ErrorKind, ScanError};

use super::{MAX_ALIAS_BYTES, MAX_BYTES, MAX_DEPTH, MAX_NODES, line_number};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct YamlError {
    pub line: u32,
    pub cause: YamlCause,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum YamlCause {
    #[error("the text is larger than the limit of {} MiB; split it", MAX_BYTES >> 20)]
    TooLarge,
    #[error("the nesting is deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("the document has more than the limit of {MAX_NODES} keys and values; split it with `---`")]
    TooManyNodes,
    #[error("anchors and aliases expand to more than the limit of {} MiB", MAX_ALIAS_BYTES >> 20)]
    TooManyAliases,
    #[error("the encoding is not UTF-8, nor UTF-16 with a byte-order mark; save the file as UTF-8")]
    NotText,
    #[error("a second document starts here, and only one is expected")]
    SeveralDocuments,
    #[error("a Git conflict marker is left here; finish the merge")]
    ConflictMarker,
    #[error("a tab is used as indentation; YAML takes only spaces")]
    Tab,
    #[error("a no-break space or another odd space indents the line or follows its colon; type a plain space")]
    OddSpace,
    #[error("a Markdown fence was pasted with the text; remove the lines of backticks")]
    MarkdownFence,
    #[error("template braces `{{{{` are not filled in; render the template, or put the value in quotes")]
    TemplateBraces,
    #[error("an alias names no anchor that is complete before it; put a value that starts with `*` in quotes")]
    UnknownAnchor,
    #[error("a key must be text, a number or a boolean, and this one is null, a list or a map")]
    UnusableKey,
    #[error("the merge key `<<` takes a map or a list of maps")]
    BadMerge,
    #[error("JSON has no infinity or NaN; put the value in quotes")]
    NotFinite,
    #[error("the value does not fit its tag !!{0}")]
    WrongTag(String),
    #[error("{0}")]
    Syntax(String),
}

impl YamlError {
    pub(super) fn from_parser(error: &ScanError) -> Self {
        use ErrorKind::*;
        let syntax = |words: &str| YamlCause::Syntax(words.to_owned());
        let cause = match error.kind() {
            RecursionLimitExceeded => YamlCause::TooDeep,
            UnknownAnchor => YamlCause::UnknownAnchor,
            TabNotAllowed | TabInBlockIndentation | TabAtBlockScalarStart | TabInIndentation | TabInPlainScalar => {
                YamlCause::Tab
            }
            UnclosedQuotedScalar | DocumentIndicatorInQuotedScalar => syntax("a quote is opened and never closed"),
            UnclosedFlowCollection { open } => syntax(&format!("the bracket `{open}` is opened and never closed")),
            SimpleKeyExpected | InvalidSimpleKey => syntax("a key, a colon and a space are expected; is one missing?"),
            MappingValueNotAllowed | InvalidColonPlacement => syntax(
                "a colon is not allowed here; check the indentation and the line above, \
                 and put a value that has `: ` in quotes",
            ),
            ExpectedBlockMappingKey | ExpectedBlockSequenceEntry | InvalidIndentation => {
                syntax("the line does not line up with the keys or items above it; check the indentation")
            }
            UnknownQuotedScalarEscape => {
                syntax("a backslash in double quotes starts no known escape; double it, or use single quotes")
            }
            UnexpectedCharacter { character } if character.is_control() => syntax("a control character is in the text"),
            UnexpectedCharacter { .. } => {
                syntax("a value starts with a character that YAML reserves; put it in quotes")
            }
            _ => YamlCause::Syntax(format!("invalid YAML: {}", error.info())),
        };
        Self { line: line_number(error.marker().line()), cause }
    }

    /// Replaces a parser's complaint by the well-known slip that the text shows at that place.
    pub(super) fn explained(self, text: &str) -> Self {
        if !matches!(self.cause, YamlCause::Syntax(_) | YamlCause::UnusableKey | YamlCause::Tab) {
            return self;
        }
        let lines = || (1..=u32::MAX).zip(text.lines());
        if let Some((line, _)) = lines().find(|(_, text)| text.starts_with("<<<<<<<") || text.starts_with(">>>>>>>")) {
            return Self { line, cause: YamlCause::ConflictMarker };
        }
        if self.cause == YamlCause::Tab {
            // The parser points at the scalar that the tab would continue.
            let mut below = lines().skip_while(|(line, _)| *line < self.line);
            let tabbed = below.find(|(_, text)| text.trim_start_matches(' ').starts_with('\t'));
            return Self { line: tabbed.map_or(self.line, |(line, _)| line), ..self };
        }
        // A parser often notices only on the line after the slip.
        let near = lines().skip_while(|(line, _)| line.saturating_add(1) < self.line);
        let slips = near.take_while(|(line, _)| *line <= self.line).filter_map(|(line, text)| {
            let content = text.trim_start_matches(' ');
            let value = content.split_once(": ").map_or(content, |(_, value)| value.trim_start());
            let cause = match content.chars().next()? {
                '\t' => YamlCause::Tab,
                first if first.is_whitespace() => YamlCause::OddSpace,
                _ if content.split_once(':').is_some_and(|(_, rest)| rest.starts_with(is_odd_space)) => {
                    YamlCause::OddSpace
                }
                _ if text.starts_with("```") => YamlCause::MarkdownFence,
                _ if content == "=======" => YamlCause::ConflictMarker,
                _ if [content, value].iter().any(|part| part.trim_start_matches("- ").starts_with("{{")) => {
                    YamlCause::TemplateBraces
                }
                _ => return None,
            };
            Some(Self { line, cause })
        });
        slips.last().unwrap_or(self)
    }
}

pub(crate) fn is_odd_space(c: char) -> bool {
    c.is_whitespace() && !c.is_ascii()
}
