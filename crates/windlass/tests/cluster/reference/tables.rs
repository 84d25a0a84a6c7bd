//! Reads `tables.yaml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

pub type Row = Vec<String>;

pub static TABLES: LazyLock<BTreeMap<String, Vec<Row>>> =
    LazyLock::new(|| serde_json::from_value(windlass_core::yaml::parse(include_str!("tables.yaml")).unwrap()).unwrap());

pub fn names(cell: &str) -> impl Iterator<Item = &str> {
    cell.split(", ").filter(|name| !name.is_empty())
}

/// The names in the first cells of a table.
pub fn names_in(table: &str) -> impl Iterator<Item = &'static str> {
    TABLES[table].iter().flat_map(|row| names(&row[0]))
}

pub fn metrics() -> Vec<Row> {
    TABLES.iter().filter(|(table, _)| table.ends_with("Metrics")).flat_map(|(_, rows)| rows.clone()).collect()
}
