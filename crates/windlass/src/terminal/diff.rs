//! Two objects as a unified diff of their YAML.

use std::time::Duration;

use serde_json::Value;
use similar::{ChangeTag, TextDiff};
use windlass_core::yaml;

use super::{BAD, GOOD, Line, NOTE, PLAIN, Page};

/// After this long the diff is still right, but no longer the shortest.
const SEARCH_TIME: Duration = Duration::from_secs(1);

/// The lines of the diff. `Null` stands for an object that is absent.
pub fn unified(old: &Value, new: &Value) -> Vec<String> {
    let [old, new] = [old, new].map(|side| if side.is_null() { String::new() } else { yaml::to_string(side) });
    let diff = TextDiff::configure().timeout(SEARCH_TIME).diff_lines(&old, &new);
    let mut lines = Vec::new();
    for hunk in diff.unified_diff().iter_hunks() {
        lines.push(hunk.header().to_string());
        lines.extend(hunk.iter_changes().map(|change| {
            let sign = match change.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            };
            format!("{sign}{}", change.value().trim_end_matches('\n'))
        }));
    }
    lines
}

impl Page {
    pub fn diff<'a>(&mut self, lines: impl IntoIterator<Item = &'a str>) {
        for line in lines {
            let style = match line.chars().next() {
                Some('+') => GOOD,
                Some('-') => BAD,
                Some('@') => NOTE,
                _ => PLAIN,
            };
            self.line(Line::styled(style, line));
        }
    }
}
