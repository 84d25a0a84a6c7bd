//! `windlass policy test`.

use std::process::Command;

use windlass_testbed::Scratch;

const RECOMMENDED: &str = include_str!("../../../../../examples/policies/recommended.yaml");
const TENANT: &str = include_str!("../../../../../examples/policies/tenant.yaml");
const QUOTA: &str = include_str!("../../../../../examples/policies/quota.yaml");
const WEB: &str = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    spec:\n      containers: [{image: 'web:1'}]\n";
const APP: &str = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: shop}\n\
    spec: {project: team-a, source: {repoURL: a}, destination: {namespace: shop}}\n";

#[test]
fn verdicts_and_mistakes_each_have_their_exit_code() {
    let scratch = Scratch::new("policy").unwrap();
    for directory in ["old/deep", "empty"] {
        std::fs::create_dir_all(scratch.join(directory)).unwrap();
    }
    for (name, content) in [
        ("recommended.yaml", RECOMMENDED),
        ("tenant.yaml", &format!("\u{feff}{}", TENANT.replace('\n', "\r\n"))),
        ("misspelt.yaml", &TENANT.replace("matchLabels", "matchlabels")),
        ("broken.yaml", &TENANT.replace("verb in", "verb on")),
        ("old/deep/web.yaml", WEB),
        ("old/README.md", "no manifest"),
        ("site.yaml", &WEB.replace("name: web", "name: site")),
        ("quota.yaml", QUOTA),
        ("five.yaml", &WEB.replace("image:", "resources: {requests: {cpu: 5}}, image:")),
        ("app.yaml", APP),
        ("stranger.yaml", &APP.replace("team-a", "team-b")),
    ] {
        scratch.write(name, content).unwrap();
    }
    for (arguments, code, wanted) in [
        ("recommended.yaml site.yaml", 0, "0 denied, 0 to approve"),
        (
            "recommended.yaml site.yaml --old old",
            1,
            "Confirm policy recommended, rule likely-rename: apps/Deployment default/web",
        ),
        ("recommended.yaml old --old old", 0, "0 to approve"),
        ("tenant.yaml old", 1, "Deny    policy team-a, rule own-registry"),
        ("tenant.yaml old --app app.yaml -o json", 1, "\"namespace\": \"shop\""),
        ("tenant.yaml old --app app.yaml --cluster-label tenant=team-b", 0, "no rule applies"),
        ("tenant.yaml --app app.yaml", 0, "Warn    policy team-a, rule named-revision"),
        ("tenant.yaml stranger.yaml", 1, "rule own-project"),
        ("quota.yaml five.yaml --others old", 0, "0 denied"),
        ("quota.yaml five.yaml --others five.yaml -o json", 1, "the project would request cpu 10"),
        ("quota.yaml five.yaml --others five.yaml --old five.yaml", 0, "0 denied"),
        ("misspelt.yaml old", 2, "spec.match.clusterSelector.matchlabels"),
        ("broken.yaml old", 2, "keep-volumes: the rule does not compile: line 1"),
        ("site.yaml old", 2, "site.yaml holds no ChangePolicy"),
        ("tenant.yaml empty", 2, "empty holds no manifests"),
        ("tenant.yaml absent.yaml", 2, "cannot read absent.yaml"),
    ] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_windlass"));
        let output = command
            .args(["policy", "test"])
            .args(arguments.split(' '))
            .env_clear()
            .current_dir(scratch.path())
            .output()
            .unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            output.status.code() == Some(code) && printed.contains(wanted),
            "{arguments}: {}: {printed}",
            output.status
        );
    }
}
