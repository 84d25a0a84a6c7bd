//! `helm template` has Go's engine and Sprig, so it says what each template must give.

use std::collections::BTreeMap;
use std::process::{Command, Output};

use serde_json::{Value, json};
use windlass_core::yaml;

use crate::render_with;

fn parameters() -> Value {
    json!({
        "title": "My_Shop", "sentence": "the quick brown fox jumps", "blank": "", "no": false, "yes": true, "none": null,
        "three": 3, "half": 0.5, "million": 1_000_000, "account": 123_456_789_012_i64, "tiny": 0.000_01,
        "zones": ["x", "y", "z"], "mixed": [1, "a", null, true, "a", ""], "lines": "a\nb\n", "tricky": "<a href=\"x\">é&'\t",
        "owner": {"team": "team-a", "size": 0, "chat": {"room": "ops"}},
        "people": [{"name": "ann", "age": 30}, {"name": "bo"}],
        "document": {"list": [1, {"a": "yes", "b": []}, ["1.0"]], "text": "a\nb", "empty": {}, "on": "", "n": 1.5},
    })
}

/// Renders each template with the parameters as its dot, under a key of its own.
fn helm(templates: &[String]) -> Output {
    let chart = tempfile::tempdir().unwrap();
    let write = |name: &str, text: String| std::fs::write(chart.path().join(name), text).unwrap();
    std::fs::create_dir(chart.path().join("templates")).unwrap();
    write("Chart.yaml", "apiVersion: v2\nname: oracle\nversion: 1.0.0\n".into());
    write("parameters.json", parameters().to_string());
    let (mut definitions, mut results) = (String::new(), "kind: Results\nresults:\n".to_owned());
    for (number, template) in templates.iter().enumerate() {
        definitions += &format!("{{{{ define \"t{number}\" }}}}{template}{{{{ end }}}}");
        results += &format!(
            "  t{number}: {{{{ include \"t{number}\" (.Files.Get \"parameters.json\" | fromJson) | b64enc | quote }}}}\n"
        );
    }
    write("templates/_definitions.tpl", definitions);
    write("templates/results.yaml", results);
    Command::new("helm").arg("template").arg(chart.path()).env("TZ", "UTC").output().expect("helm must be on PATH")
}

fn assert_same_as_helm(templates: &[String]) {
    let output = helm(templates);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let results = yaml::parse(&String::from_utf8(output.stdout).unwrap()).unwrap()["results"].take();
    let results: BTreeMap<String, String> = serde_json::from_value(results).unwrap();
    let mut differences = String::new();
    for (number, template) in templates.iter().enumerate() {
        let expected = data_encoding::BASE64.decode(results[&format!("t{number}")].as_bytes()).unwrap();
        let expected = String::from_utf8(expected).unwrap();
        let found = render_with("zero", template, &parameters());
        if found.as_ref() != Ok(&expected) {
            differences += &format!("{template}\n    helm: {expected:?}\n    ours: {found:?}\n");
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

fn lines(text: &str) -> Vec<String> {
    text.lines().filter(|line| !line.is_empty()).map(str::to_owned).collect()
}

#[test]
fn templates_give_what_helm_gives() {
    assert_same_as_helm(&lines(include_str!("same.txt")));
}

#[test]
fn what_fails_in_helm_fails() {
    for template in lines(include_str!("failing.txt")) {
        assert!(!helm(std::slice::from_ref(&template)).status.success(), "helm accepts {template}");
        assert!(render_with("zero", &template, &parameters()).is_err(), "{template}");
    }
}

#[test]
fn functions_on_generated_text_give_what_helm_gives() {
    let mut random = fastrand::Rng::with_seed(6);
    let mut templates = Vec::new();
    for _ in 0..60 {
        let words = ["my", "Shop", "API", "v2", "web", "Service", "x"];
        let mut text = random.choice(words).unwrap().to_owned();
        for _ in 0..random.usize(..5) {
            text += random.choice(["-", "_", " ", "/", "."]).unwrap();
            text += random.choice(words).unwrap();
        }
        let (a, b) = (random.i32(0..12), random.i32(-12..12));
        let plain = "title untitle swapcase initials nospace base dir ext clean b32enc adler32sum quote".split(' ');
        let counted = [format!("trunc {b}"), format!("abbrev {a}"), format!("abbrevboth {a} 9"), format!("wrap {a}")];
        let calls = plain.map(str::to_owned).chain(counted).chain([format!("wrapWith {a} \"|\"")]);
        templates.extend(calls.map(|call| format!("{{{{ {call} {text:?} }}}}")));
        templates.push(format!("{{{{ seq {a} {b} }}}}{{{{ untilStep {a} {b} {} }}}}", random.i32(-3..4)));
    }
    assert_same_as_helm(&templates);
}
