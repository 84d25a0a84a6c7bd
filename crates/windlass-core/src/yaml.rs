//! YAML as kubectl reads it: YAML 1.1 scalars, merge keys and the last of a repeated key, turned into JSON values.

mod error;
mod lenient;
mod read;
mod scalar;
#[cfg(test)]
mod tests;
mod write;

use std::borrow::Cow;

use serde_json::Value;

pub(crate) use error::is_odd_space;
pub use error::{YamlCause, YamlError};
pub(crate) use lenient::respelled;
pub(crate) use read::Documents;
pub use write::to_string;

/// The most that one file, or one tool's output, may hold.
pub const MAX_BYTES: usize = 32 << 20;
/// Below serde_json's 128, so that whatever is read here can be stored as JSON text and read again.
pub const MAX_DEPTH: usize = 100;
/// The most keys, scalars, lists and maps that one document may spell out.
pub const MAX_NODES: usize = 1_000_000;
/// The most that anchors and aliases may copy in one file.
pub const MAX_ALIAS_BYTES: usize = 32 << 20;

/// One document that is not empty. It may be a Secret, so it has no `Debug`.
#[derive(Clone)]
pub struct Document {
    pub value: Value,
    /// The line on which its content starts, counted from 1.
    pub line: u32,
    pub outline: Outline,
}

/// How the upper levels of a document were written, which the value alone no longer tells.
#[derive(Clone, Default)]
pub struct Outline {
    /// Empty for an item of a list.
    pub key: String,
    pub line: u32,
    /// The value that this key had until it was repeated here.
    pub replaced: Option<Box<Value>>,
    pub children: Vec<Outline>,
}

impl Outline {
    /// The last place where `key` is written in this map.
    pub fn child(&self, key: &str) -> Option<&Outline> {
        self.children.iter().rfind(|child| child.key == key)
    }

    /// The line of the key at `path`, or of the nearest parent that is written out.
    pub fn line_of(&self, path: &[&str]) -> u32 {
        let step = path.split_first().and_then(|(key, rest)| Some((self.child(key)?, rest)));
        step.map_or(self.line, |(child, rest)| child.line_of(rest))
    }
}

/// The text of a file in UTF-8, or in UTF-16 with a byte-order mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, YamlError> {
    if bytes.len() > MAX_BYTES {
        return Err(YamlError { line: 1, cause: YamlCause::TooLarge });
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if let Some(index) = text.find(|c| c == '\0' || (malformed && c == char::REPLACEMENT_CHARACTER)) {
        return Err(YamlError { line: line_number(text[..index].split('\n').count()), cause: YamlCause::NotText });
    }
    // Joining files leaves their marks at the start of later documents, where kubectl drops them too.
    Ok(if text.contains("\n\u{feff}") { text.replace("\n\u{feff}", "\n").into() } else { text })
}

/// Every document that is not empty.
pub fn parse_documents(bytes: &[u8]) -> Result<Vec<Document>, YamlError> {
    Documents::new(&respelled(decode(bytes)?)).collect()
}

/// The only document of `text`; `Null` where it has none.
pub fn parse(text: &str) -> Result<Value, YamlError> {
    let text = respelled(decode(text.as_bytes())?);
    let mut documents = Documents::new(&text);
    let first = documents.next().transpose()?;
    match documents.next().transpose()? {
        Some(second) => Err(YamlError { line: second.line, cause: YamlCause::SeveralDocuments }),
        None => Ok(first.map_or(Value::Null, |document| document.value)),
    }
}

pub(crate) fn line_number(line: usize) -> u32 {
    u32::try_from(line).unwrap_or(u32::MAX).max(1)
}
