use serde_json::json;

use super::*;
use crate::object::ObjectKey;

const RATES: &str = "\
apiVersion: v1
kind: ConfigMap
metadata:
  name: rates
  namespace: shop
  labels:
    team: blue
data:
  vat: low
";

fn names(manifests: Result<Vec<Manifest>, ManifestError>) -> Vec<String> {
    let describe = |manifest: &Manifest| format!("{} in {}", ObjectKey::of(&manifest.object()), manifest.origin);
    manifests.unwrap().iter().map(describe).collect()
}

fn refusal(path: &str, text: &str) -> String {
    read_file(path, text.as_bytes()).expect_err(text).to_string()
}

#[test]
fn a_file_gives_its_objects_with_their_lines() {
    let text = format!(
        "{RATES}---\nkind: List\nitems:\n- {{apiVersion: batch/v1, kind: Job, metadata: {{generateName: x-}}}}\n\
         - apiVersion: v1\n  kind: SecretList\n  items:\n  - metadata: {{name: key}}\n\
         ---\n{{apiVersion: v1, kind: PodList, items: null}}\n\
         ---\n{{apiVersion: a.io/v1, kind: AllowList, metadata: {{name: all}}}}\n"
    );
    let expected = [
        "ConfigMap shop/rates in a.yaml, line 1",
        "batch/Job  in a.yaml, line 13",
        "Secret key in a.yaml, line 17",
        "a.io/AllowList all in a.yaml, line 21",
    ];
    assert_eq!(names(read_file("a.yaml", text.as_bytes())), expected);
}

#[test]
fn json_means_what_it_means_to_a_json_parser() {
    let data = r#"{"a": "\ud83d\ude80 \/ \u0000 # no", "yes": "1", "b"
        : 1.5e0, "c":[true,null,-1]}"#;
    let text =
        format!("\t{{\n\t\"apiVersion\":\t\"v1\",\"kind\":\"X\",\n\t\"metadata\":{{\"name\":\"a\"}},\"data\":{data}}}");
    let manifests = read_file("a.json", text.as_bytes()).unwrap();
    assert_eq!(manifests[0].object(), serde_json::from_str::<Value>(&text).unwrap());
}

#[test]
fn files_that_were_never_manifests_are_passed_over() {
    for (path, text) in [
        ("values.yaml", "kind: DaemonSet\nspec: {replicas: 2}\n"),
        ("prod-values.yaml", "tag: {{ .Tag }}\n"),
        ("settings.yaml", "kind: fruit\ncolour: green\nmind: open\n"),
        ("Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n"),
        ("grafana.yaml", "apiVersion: 1\ndatasources: []\n"),
        ("package.json", r#"{"name": "shop", "version": "1.0.0"}"#),
        ("patch.yaml", "- op: add\n  path: /a\n  value: {apiVersion: v1, kind: Pod}\n"),
        ("hosts.yml", "- one\n- two\n"),
        ("empty.json", "\n"),
        ("off.yaml", "# apiVersion: v1\n"),
        ("skipped.yaml", "kind: {{ broken\n# +argocd:skip-file-rendering\n"),
    ] {
        assert_eq!(read_file(path, text.as_bytes()), Ok(Vec::new()), "{path}");
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (from, to, line, words) in [
        ("kind:", "Kind:", 2, "\"Kind\" looks like a misspelling"),
        ("kind:", "knid:", 2, "\"knid\""),
        ("kind: ConfigMap\n", "", 1, "`kind` is missing"),
        ("apiVersion:", "api_version:", 1, "\"api_version\""),
        ("v1", "1", 1, "`apiVersion` must be text"),
        ("v1", "apps/", 1, "such as `apps/v1`"),
        ("metadata:", "metdata:", 3, "\"metdata\""),
        ("  name:", "  Name:", 4, "\"Name\""),
        ("rates", "2024", 4, "`metadata.name` must be text"),
        ("namespace:", "namesapce:", 5, "\"namesapce\""),
        ("shop", "no", 5, "`metadata.namespace` must be text"),
        ("  namespace: shop\n  labels:\n    team: blue", "namespace: shop", 5, "outside `metadata`"),
        ("    team: blue", "  name: blue", 7, "a second time"),
        ("blue", "yes", 7, "the label \"team\" is a boolean"),
        ("team: blue", "- blue", 6, "must be a map"),
        ("data:\n  vat", "---\ndata:\n  vat", 9, "stray"),
        ("  vat", "\u{a0}\u{a0}vat", 9, "no-break space"),
        ("low\n", &format!("low\n{}", RATES.replace("rates", "other")), 10, "`---`"),
        ("low\n", "low\nmetadata: {name: other}\n", 10, "`---`"),
        (RATES, "- {apiVersion: v1, kind: Pod, metadata: {name: a}}", 1, "bare list"),
        (RATES, "apiVersion: v1\nkind: List\nitem: []", 3, "\"item\""),
        (RATES, "kind: List\nitems:\n- kind: A\n  metadata: {name: a}\n  kind: B\n", 5, "a `-`"),
        (RATES, "version https://git-lfs.github.com/spec/v1\nsize 1\n", 1, "LFS"),
    ] {
        let message = refusal("app/rates.yaml", &RATES.replacen(from, to, 1));
        assert!(message.starts_with(&format!("app/rates.yaml, line {line}: ")), "{message}");
        assert!(message.contains(words), "{message}");
    }
    assert!(refusal("a.json", "{\n\"kind\": \"Pod\",\n}").starts_with("a.json, line 3: invalid JSON"));
}

#[test]
fn a_repeat_that_loses_no_object_is_no_mistake() {
    let text = format!("kind: ConfigMap\n{RATES}data: {{vat: high}}\n");
    assert_eq!(read_file("a.yaml", text.as_bytes()).unwrap()[0].object()["data"], json!({"vat": "high"}));
}

#[test]
fn no_cut_and_no_slip_of_one_character_makes_a_file_look_empty() {
    let json = crate::yaml::parse(RATES).unwrap().to_string();
    for (path, text) in [("a.yaml", RATES), ("a.json", &json)] {
        for index in 1..text.len() {
            let (head, tail) = text.split_at(index);
            let mut damaged = vec![head.to_owned(), format!("{head}{}", &tail[1..])];
            damaged.extend(" \t\n:-#\"'[{|>&*!x".chars().map(|slip| format!("{head}{slip}{tail}")));
            for text in damaged {
                assert_ne!(read_file(path, text.as_bytes()), Ok(Vec::new()), "{text}");
            }
        }
    }
}

#[test]
fn rendered_objects_come_from_the_template_that_helm_names() {
    let text = format!("{RATES}---\n# Source: shop/templates/none.yaml\n---\n# Source: shop/templates/a.yaml\n{RATES}");
    let expected = ["ConfigMap shop/rates in charts/web", "ConfigMap shop/rates in charts/web/templates/a.yaml"];
    assert_eq!(names(read_rendered("charts/web", text.as_bytes())), expected);
    let error = read_rendered(".", b"# Source: shop/templates/a.yaml\ncolour: green\n").unwrap_err();
    assert!(error.to_string().starts_with("templates/a.yaml: `kind` is missing"), "{error}");
}

#[test]
fn a_value_is_an_object_a_list_or_an_array() {
    let origin = Origin { file: "main.jsonnet".into(), line: None };
    let object = crate::yaml::parse(RATES).unwrap();
    let value = json!([object, null, {"kind": "List", "items": [object]}]);
    assert_eq!(names(from_value(value, origin.clone())), ["ConfigMap shop/rates in main.jsonnet"; 2]);
    assert_eq!(from_value(json!({"web": object}), origin).unwrap_err().mistake, Mistake::Missing("kind"));
}
