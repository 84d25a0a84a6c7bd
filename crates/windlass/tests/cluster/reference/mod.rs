//! `docs/reference/names`, which is made from the flags and tables of the code, and from `tables.yaml`.

mod commands;
mod markdown;
mod pages;
mod source;
mod tables;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::harness::Case;
use crate::harness::objects::{automated, note};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

#[test]
fn the_pages_are_what_the_code_says() {
    let (directory, pages) = (root().join("docs/reference/names"), pages::all());
    if std::env::var_os("UPDATE_REFERENCE").is_some() {
        pages.iter().for_each(|(name, text)| fs::write(directory.join(name), text).unwrap());
    }
    let is_stale =
        |(name, text): &&(&str, String)| !fs::read_to_string(directory.join(name)).is_ok_and(|old| old == *text);
    let stale: Vec<_> = pages.iter().filter(is_stale).map(|(name, _)| name).collect();
    assert!(stale.is_empty(), "{stale:?} are out of date; make them anew with: {}", markdown::UPDATE);
    assert_eq!(
        fs::read_dir(directory).unwrap().count(),
        pages.len(),
        "docs/reference/names has a page that nothing makes"
    );
}

#[test]
fn what_is_scraped_has_the_types_and_labels_of_the_reference() {
    let case = Case::new("reference-metrics");
    let commit = case.commit(&[note("motto", "1")]);
    case.app(automated()).await_deployed(&commit);
    let (listed, metrics) = (tables::metrics(), case.metrics());
    assert!(metrics.sum("argocd_app_info", &[("name", &case.name)]).is_some());
    for series in metrics.series() {
        let (name, pairs) = series.split_once('{').unwrap_or((series, ""));
        let is_it = |row: &&Vec<String>| match name.strip_prefix(&row[0]) {
            Some(suffix) if row[1] == "histogram" => ["_bucket", "_count", "_sum"].contains(&suffix),
            suffix => suffix == Some("") && name.ends_with("_total") == (row[1] == "counter"),
        };
        let row = listed.iter().find(is_it).unwrap_or_else(|| panic!("tables.yaml has no {name} of its type"));
        let found =
            pairs.split("\",").filter_map(|pair| Some(pair.split_once("=\"")?.0)).filter(|label| *label != "le");
        assert_eq!(found.collect::<BTreeSet<_>>(), tables::names(&row[2]).collect(), "the labels of {name}");
    }
}
