//! Which crate may depend on which. `docs/contributing/architecture.md` says why.

use std::process::Command;

use serde_json::Value;

use crate::cargo;

/// Each crate, with the project's crates that it may use outside its tests.
const LAYERS: [(&str, &str); 24] = [
    ("api", ""),
    ("core", "api"),
    ("policy", "api core"),
    ("template", "api core"),
    ("reconcile", "api core policy"),
    ("wire", "api core"),
    ("http", ""),
    ("cloud", "core http"),
    ("mtls", "http"),
    ("trace", "http"),
    ("sandbox", "api core"),
    ("plugin", "api core sandbox"),
    ("source", "api core http cloud mtls sandbox plugin trace"),
    ("cluster", "api core http cloud"),
    ("store", "api core policy reconcile cluster"),
    ("inspect", "api core policy reconcile cluster store sandbox source"),
    ("controller", "api core policy reconcile cluster store source inspect"),
    ("appset", "api core reconcile template http cluster store source inspect"),
    ("notify", "api core reconcile template http cluster store source inspect"),
    ("plan", "api core policy reconcile cluster source inspect appset"),
    ("agent", "api core policy http cluster mtls"),
    (
        "server",
        "api core policy reconcile template wire http mtls cluster store sandbox source inspect appset notify plan agent",
    ),
    ("ui", ""),
    ("testbed", ""),
];

const PURE: [&str; 6] = ["api", "core", "policy", "template", "reconcile", "wire"];
const IMPURE_LIBRARIES: [&str; 8] = ["futures", "getrandom", "hyper", "kube", "reqwest", "rustix", "tempfile", "tokio"];

#[test]
fn each_crate_depends_only_on_what_its_layer_allows() {
    let arguments = ["metadata", "--format-version=1", "--no-deps", "--offline"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(cargo::root()).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let mut checked = 0;
    for package in metadata["packages"].as_array().unwrap() {
        let name = package["name"].as_str().unwrap().strip_prefix("windlass-");
        let Some(name) = name.filter(|name| !["fuzz", "xtask"].contains(name)) else { continue };
        let layer = LAYERS.iter().find(|(known, _)| *known == name);
        let (_, allowed) = layer.unwrap_or_else(|| panic!("add windlass-{name} to LAYERS"));
        let is_pure = PURE.contains(&name);
        for dependency in package["dependencies"].as_array().unwrap().iter().filter(|one| one["kind"] != "dev") {
            let used = dependency["name"].as_str().unwrap();
            let is_allowed = match used.strip_prefix("windlass-") {
                Some(own) => allowed.split(' ').any(|allowed| allowed == own),
                None => !(is_pure && IMPURE_LIBRARIES.contains(&used)),
            };
            assert!(is_allowed, "windlass-{name} may not depend on {used}");
        }
        let bans = cargo::root().join(format!("crates/windlass-{name}/clippy.toml"));
        assert_eq!(bans.exists(), is_pure, "each pure crate, and no other, links {bans:?} to crates/pure.clippy.toml");
        checked += 1;
    }
    assert_eq!(checked, LAYERS.len());
}
