use std::process::{Command, Output};

use windlass_testbed::Scratch;

use super::{Set, list, manifest, named};
use crate::harness::{Case, HOME, Value, binary, json};

fn generate(case: &Case, spec: Value, flags: &[&str]) -> Output {
    let directory = Scratch::new("preview").unwrap();
    let file = directory.write("set.json", manifest(case, spec).to_string()).unwrap();
    let mut command = Command::new(binary());
    command
        .args(["appset", "generate"])
        .arg(file)
        .args(flags)
        .env("KUBECONFIG", HOME.admin_kubeconfig())
        .output()
        .unwrap()
}

#[test]
fn a_preview_shows_what_the_controller_makes_and_makes_nothing() {
    let case = Case::new("set-preview");
    case.repo.write("apps/shop/a.txt", "").commit();
    let git = json!({"git": {"repoURL": case.repo.url(), "revision": "main", "directories": [{"path": "apps/*"}]}});
    let home = json!({"clusters": {}, "selector": {"matchLabels": {"name": "in-cluster"}}});
    let spec = json!({"generators": [{"matrix": {"generators": [git, home]}}], "template": named(&case, "{{.path.basename}}")});
    let output = generate(&case, spec.clone(), &["--output", "json"]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let previewed: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(Set(&case).names(), "");
    assert_eq!(previewed["items"][0]["spec"], Set::create(&case, spec.clone()).await_names("shop")["shop"]["spec"]);

    let refused = generate(&case, spec, &["--offline"]);
    assert!(!refused.status.success() && String::from_utf8_lossy(&refused.stderr).contains("needs a cluster"));
    let listed = generate(&case, json!({"generators": [list(&["a", "b"])]}), &["--offline", "-o", "name"]);
    assert_eq!(String::from_utf8_lossy(&listed.stdout), "set-preview-a\nset-preview-b\n");
    assert!(!generate(&case, json!({"generators": [list(&["a", "a"])]}), &["--offline"]).status.success());
}
