//! Holds `tables.yaml` to the source: a name in either must be in the other.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use windlass_core::settings::keys;

use super::tables::{self, TABLES};
use super::{commands, root};

const VARIABLE_PREFIXES: [&str; 7] = ["WINDLASS_", "ARGOCD_", "AWS_", "AZURE_", "AAD_", "GOOGLE_", "GCE_"];
const DOMAINS: [&str; 3] = ["argocd.argoproj.io", "notifications.argoproj.io", "windlass.dev"];

/// The text of the product's Rust and of the chart's templates.
static SOURCE: LazyLock<String> =
    LazyLock::new(|| read(&root().join("crates")) + &read(&root().join("chart/templates")));

/// Without tests, and without `migration`, which has the names of Argo CD's own processes.
fn read(path: &Path) -> String {
    match path.file_name().unwrap().to_str().unwrap() {
        "tests" | "tests.rs" | "windlass-testbed" | "migration" => String::new(),
        _ if path.is_dir() => fs::read_dir(path).unwrap().map(|entry| read(&entry.unwrap().path())).collect(),
        name if name.ends_with(".rs") || path.iter().any(|part| part == "chart") => {
            let text = fs::read_to_string(path).unwrap();
            text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned()
        }
        _ => String::new(),
    }
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_-./".contains(letter)
}

/// The string literals that follow `start`, which ends in their quote, and are nothing but a name.
fn literals(start: &'static str) -> impl Iterator<Item = &'static str> {
    SOURCE.split(start).skip(1).filter_map(|rest| rest.split('"').next()).filter(|text| text.chars().all(is_in_name))
}

/// What the source has of a listed name: all that comes before the part which the user chooses.
fn stem(name: &str) -> &str {
    name.split('<').next().unwrap()
}

fn listed() -> impl Iterator<Item = &'static str> {
    TABLES.keys().flat_map(|table| tables::names_in(table)).map(stem).map(|name| name.trim_end_matches("_total"))
}

#[test]
fn every_name_in_the_source_is_in_the_reference() {
    let is_variable = |name: &str| VARIABLE_PREFIXES.iter().any(|prefix| name.starts_with(prefix) && name != *prefix);
    let is_metric = |name: &str| name.starts_with("argocd_") || name.starts_with("windlass_");
    let is_annotation = |name: &str| {
        let (domain, rest) = name.split_once('/').unwrap_or((name, ""));
        DOMAINS.iter().any(|own| domain.ends_with(own))
            && (domain.contains("finalizer") || !["", "v1alpha1"].contains(&rest))
    };
    let is_setting = |name: &str| name.starts_with("webhook.");
    let by_form =
        literals("\"").filter(|name| is_variable(name) || is_metric(name) || is_annotation(name) || is_setting(name));
    let by_use =
        ["env::var(\"", "env::var_os(\"", ".plain(\"", ".expose(\"", ".flag(\""].into_iter().flat_map(literals);
    let of_chart = SOURCE.split(|letter| !is_in_name(letter)).filter(|word| word.starts_with("windlass.dev/"));
    let of_chart = of_chart.map(|word| word.trim_end_matches('.')).filter(|word| is_annotation(word));

    let of_code = commands::variables().chain(keys::SUPPORTED.iter().map(|(key, ..)| *key));
    let known: BTreeSet<&str> = listed().chain(of_code).map(|name| name.trim_end_matches('.')).collect();
    let is_known = |name: &&str| known.contains(name.trim_end_matches('.'));
    let missing: BTreeSet<&str> = by_form.chain(by_use).chain(of_chart).filter(|name| !is_known(name)).collect();
    assert!(missing.is_empty(), "add these to crates/windlass/tests/cluster/reference/tables.yaml: {missing:#?}");
}

#[test]
fn every_name_in_the_reference_is_in_the_source() {
    let unspelt: Vec<&str> = tables::names_in("unspelt").collect();
    let is_gone = |name: &&str| !SOURCE.contains(name.trim_end_matches('.')) && !unspelt.contains(name);
    let gone: BTreeSet<&str> = listed().filter(is_gone).collect();
    assert!(gone.is_empty(), "remove these from crates/windlass/tests/cluster/reference/tables.yaml: {gone:#?}");
}
