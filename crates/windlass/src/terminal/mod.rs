//! What people read. Text gets here only as a [`Line`], so nothing that a cluster or a repository holds can send the
//! terminal a control character.

pub mod diff;
pub mod prompt;

use std::fmt::Write as _;
use std::io::{self, Write as _};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use jiff::Timestamp;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default();
pub const NOTE: Style = AnsiColor::Cyan.on_default();

/// A cell wider than this pushes the rest of its own row aside, and no other's.
const MAX_COLUMN_WIDTH: usize = 100;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line(Vec<(Style, String)>);

#[derive(Debug, Default)]
pub struct Page(Vec<Line>);

impl Line {
    pub fn styled(style: Style, text: impl AsRef<str>) -> Self {
        let mut safe = String::new();
        for character in text.as_ref().chars() {
            match character {
                '\n' => safe.push(' '),
                '\t' => safe.push('\t'),
                _ if is_unsafe(character) => safe.extend(character.escape_default()),
                _ => safe.push(character),
            }
        }
        Self(if safe.is_empty() { Vec::new() } else { vec![(style, safe)] })
    }

    /// A sync status, health, phase or result, in the colour of its meaning.
    pub fn status(word: impl ToString) -> Self {
        let word = word.to_string();
        let style = match word.as_str() {
            "Synced" | "Healthy" | "Succeeded" | "Successful" | "Pruned" => GOOD,
            "Degraded" | "Failed" | "Error" | "SyncFailed" => BAD,
            "Progressing" | "Running" | "Suspended" => NOTE,
            _ => WARN,
        };
        Self::styled(style, word)
    }

    pub fn and(mut self, more: impl Into<Self>) -> Self {
        self.0.extend(more.into().0);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| text.width()).sum()
    }

    /// Writes the line to standard error, where progress and notes go.
    pub fn tell(self) {
        Page(vec![self]).tell();
    }
}

impl<T: AsRef<str>> From<T> for Line {
    fn from(text: T) -> Self {
        Self::styled(PLAIN, text)
    }
}

/// Control characters, and those that reorder the text around them.
fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

impl Page {
    pub fn of(line: impl Into<Line>) -> Self {
        Self(vec![line.into()])
    }

    pub fn line(&mut self, line: impl Into<Line>) {
        self.0.push(line.into());
    }

    /// An empty line, except at the top.
    pub fn gap(&mut self) {
        if self.0.last().is_some_and(|line| !line.is_empty()) {
            self.line("");
        }
    }

    /// Text of any number of lines after `lead`. The later ones are indented, so none can pass for Windlass's own.
    pub fn paragraph(&mut self, lead: impl Into<Line>, style: Style, text: &str) {
        let lead = lead.into();
        let indent = " ".repeat(lead.width());
        let mut lines = text.trim().lines().map(|line| Line::styled(style, line));
        self.line(lead.and(lines.next().unwrap_or_default()));
        self.0.extend(lines.map(|line| Line::from(&indent).and(line)));
    }

    /// Aligned columns. One that is empty in every row is left out, and so is a header of empty words.
    pub fn table<const N: usize>(&mut self, header: [&str; N], rows: impl IntoIterator<Item = [Line; N]>) {
        let mut rows: Vec<[Line; N]> = rows.into_iter().collect();
        let is_used: [bool; N] = std::array::from_fn(|column| rows.iter().any(|row| !row[column].is_empty()));
        rows.insert(0, header.map(|title| Line::styled(BOLD, title)));
        let widths: [usize; N] = std::array::from_fn(|column| {
            rows.iter().map(|row| row[column].width()).filter(|width| *width <= MAX_COLUMN_WIDTH).max().unwrap_or(0)
        });
        for row in rows {
            let (mut line, mut padding) = (Line::default(), 0);
            for (column, cell) in row.into_iter().enumerate().filter(|(column, _)| is_used[*column]) {
                let spare = widths[column].saturating_sub(cell.width()) + 2;
                if !cell.is_empty() {
                    line = line.and(" ".repeat(std::mem::take(&mut padding))).and(cell);
                }
                padding += spare;
            }
            self.0.extend((!line.is_empty()).then_some(line));
        }
    }

    pub fn render(&self, is_coloured: bool) -> String {
        let mut rendered = String::new();
        for line in &self.0 {
            for (style, text) in &line.0 {
                let style = if is_coloured { *style } else { PLAIN };
                let _ = write!(rendered, "{style}{text}{style:#}");
            }
            rendered.push('\n');
        }
        rendered
    }

    /// Writes to standard output. Returns whether anyone still reads it.
    pub fn print(&self) -> io::Result<bool> {
        write_out(&self.render(AutoStream::choice(&io::stdout()) != ColorChoice::Never))
    }

    /// Writes to standard error.
    pub fn tell(&self) {
        let rendered = self.render(AutoStream::choice(&io::stderr()) != ColorChoice::Never);
        let _ = io::stderr().write_all(rendered.as_bytes());
    }
}

pub fn print_json(value: &impl Serialize) -> io::Result<bool> {
    write_out(&escape_json(&serde_json::to_string_pretty(value)?))
}

pub fn print_json_line(value: &impl Serialize) -> io::Result<bool> {
    write_out(&escape_json(&serde_json::to_string(value)?))
}

/// JSON escapes only the first 32 control characters. The others can be nowhere but in strings.
fn escape_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len() + 1);
    for character in json.chars() {
        if character != '\n' && is_unsafe(character) {
            let _ = write!(escaped, "\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped + "\n"
}

fn write_out(text: &str) -> io::Result<bool> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true),
    }
}

/// `45s`, `12m`, `5h` or `3d`.
pub fn age(since: Timestamp, now: Timestamp) -> String {
    match now.duration_since(since).as_secs().max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_control_character_gets_through_as_text_or_as_json() {
        let mut random = fastrand::Rng::with_seed(7);
        let alphabet = ['a', ' ', '\n', '\r', '\u{1b}', '\u{7}', '\u{7f}', '\u{9b}', '\u{202e}', '漢', '"', '\\'];
        for _ in 0..500 {
            let text: String = (0..random.usize(..20)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let mut page = Page::of(&text);
            page.paragraph("- ", BAD, &text);
            page.table(["A", "B"], [[Line::status(&text), Line::from(&text)]]);
            let json = escape_json(&serde_json::to_string(&text).unwrap());
            assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
            let shown = page.render(false) + &json;
            assert!(!shown.chars().any(|character| character != '\n' && is_unsafe(character)), "{shown:?}");
        }
    }

    #[test]
    fn columns_align_by_width_on_screen_and_empty_ones_go() {
        let mut page = Page::default();
        let rows = [["漢字漢", "", "", "Synced"], ["b", "", "x", ""]].map(|row| row.map(Line::status));
        page.table(["NAME", "UNUSED", "C", "SYNC"], rows);
        assert_eq!(page.render(false), "NAME    C  SYNC\n漢字漢     Synced\nb       x\n");
        assert!(page.render(true).contains("\u{1b}[32mSynced\u{1b}[0m"));
    }
}
