//! Writes a page.

use super::tables::{self, Row, TABLES};

pub const UPDATE: &str = "UPDATE_REFERENCE=1 cargo xtask test -p windlass --test cluster reference::";

pub struct Page(String);

impl Page {
    pub fn new(title: &str, introduction: &str) -> Self {
        Self(format!("<!-- Made from the code. Do not edit; run: {UPDATE} -->\n\n# {title}\n")).text(introduction)
    }

    pub fn text(self, paragraph: &str) -> Self {
        Self(format!("{}\n{paragraph}\n", self.0))
    }

    pub fn section(self, title: &str) -> Self {
        self.text(&format!("## {title}"))
    }

    /// Leaves out each column that is empty throughout, and a table with no rows.
    pub fn table(self, headings: &[&str], rows: impl IntoIterator<Item = Row>) -> Self {
        let rows = Vec::from_iter(rows);
        assert!(rows.iter().all(|row| row.len() == headings.len()), "{rows:?} do not fit {headings:?}");
        let columns: Vec<usize> =
            (0..headings.len()).filter(|at| rows.iter().any(|row| !row[*at].is_empty())).collect();
        let line = |cell: &dyn Fn(usize) -> String| {
            format!("| {} |", columns.iter().map(|at| cell(*at).replace('|', "\\|")).collect::<Vec<_>>().join(" | "))
        };
        let mut lines = vec![line(&|at| headings[at].to_owned()), format!("|{}", "---|".repeat(columns.len()))];
        lines.extend(rows.iter().map(|row| line(&|at| row[at].clone())));
        if rows.is_empty() { self } else { self.text(&lines.join("\n")) }
    }

    /// A table of `tables.yaml`.
    pub fn listed(self, headings: &[&str], table: &str) -> Self {
        self.table(headings, TABLES[table].iter().map(with_names))
    }

    pub fn finish(self) -> String {
        self.0
    }
}

pub fn code(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("`{text}`") }
}

pub fn codes<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().map(code).collect::<Vec<_>>().join(", ")
}

/// The row with its first cell as code.
pub fn with_names(row: &Row) -> Row {
    [&[codes(tables::names(&row[0]))], &row[1..]].concat()
}
