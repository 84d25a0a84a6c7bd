//! Keeps a parameter from becoming YAML syntax in a `templatePatch`.
//!
//! A patch is rendered as text and parsed afterwards, so a pull request's title could close a string and add fields.
//! Text that could do so is held back, with a marker in its place, and put into the parsed strings at the end.

use serde_json::Value;

/// Private-use characters, which YAML reads as ordinary text in every kind of scalar.
const OPEN: char = '\u{E000}';
const CLOSE: char = '\u{E001}';

#[derive(Debug, Default)]
pub struct Shield {
    held: Vec<String>,
}

/// Whether YAML could read some of this text as syntax, in some place of a document.
pub fn could_be_syntax(text: &str) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./+=@:^$()~; ".contains(c);
    !text.chars().all(is_plain)
        || text.contains(": ")
        || text.ends_with(':')
        || text.starts_with([' ', '@'])
        || text.starts_with("- ")
        || ["-", "---", "...", "~", "null", "Null", "NULL"].contains(&text)
}

impl Shield {
    /// Appends `text` to `output`, or a marker for it if it could be read as syntax.
    pub fn write(&mut self, text: &str, output: &mut String) {
        if could_be_syntax(text) {
            output.push_str(&format!("{OPEN}{}{CLOSE}", self.held.len()));
            self.held.push(text.to_owned());
        } else {
            output.push_str(text);
        }
    }

    /// Puts the held text back in place of its markers, in keys and strings.
    pub fn restore(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.restore_text(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.restore(item)).collect(),
            Value::Object(fields) => {
                fields.into_iter().map(|(key, field)| (self.restore_text(&key), self.restore(field))).collect()
            }
            other => other,
        }
    }

    pub fn restore_text(&self, text: &str) -> String {
        let mut pieces = text.split(OPEN);
        let mut restored = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let marked = piece.split_once(CLOSE);
            match marked.and_then(|(number, rest)| Some((self.held.get(number.parse::<usize>().ok()?)?, rest))) {
                Some((held, rest)) => restored.extend([held, rest]),
                None => restored.extend([&OPEN.to_string(), piece]),
            }
        }
        restored
    }
}
