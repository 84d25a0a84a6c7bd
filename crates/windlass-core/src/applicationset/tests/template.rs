use serde_json::{Value, json};
use windlass_api::{ApplicationSetSpec, GitGenerator, names};

use super::from_yaml;
use crate::applicationset::Error;
use crate::applicationset::template::{Blueprint, Renderer::Plain};

fn application(spec: &str, own: &str, parameters: Value) -> Result<Value, Error> {
    let spec: ApplicationSetSpec = from_yaml(spec);
    Blueprint::new(&spec, &from_yaml(own)).application(parameters.as_object().unwrap(), &Plain).map(|made| json!(made))
}

#[test]
fn a_parameter_is_put_in_once_and_as_text() {
    let spec = "template: {metadata: {name: '{{ a }}-{{absent}}-{{', labels: {'{{a}}': '{{b}}'}}}";
    let made = application(spec, "{}", json!({"a": "x", "b": "\", \"c\": \"{{a}}"})).unwrap();
    assert_eq!(made["metadata"]["name"], "x-{{absent}}-{{");
    assert_eq!(made["metadata"]["labels"], json!({"x": "\", \"c\": \"{{a}}"}));
}

#[test]
fn a_generators_template_goes_before_the_sets() {
    let spec = "template: {metadata: {labels: {a: set, b: set}}, spec: {project: p, source: {repoURL: r, path: set}}}";
    let made = application(spec, "{metadata: {labels: {a: own}}, spec: {source: {path: own}}}", json!({})).unwrap();
    assert_eq!(made["metadata"]["labels"], json!({"a": "own", "b": "set"}));
    assert_eq!(made["spec"], json!({"project": "p", "source": {"repoURL": "r", "path": "own"}, "destination": {}}));
}

#[test]
fn the_finalizer_is_a_default() {
    assert_eq!(application("{}", "{}", json!({})).unwrap()["metadata"]["finalizers"], Value::Null);
    let finalizers = |spec| application(spec, "{}", json!({"a": "b"})).unwrap()["metadata"]["finalizers"].clone();
    assert_eq!(finalizers("{}"), json!([names::finalizer::RESOURCES]));
    assert_eq!(finalizers("syncPolicy: {preserveResourcesOnDeletion: true}"), Value::Null);
    assert_eq!(finalizers("template: {metadata: {finalizers: [own]}}"), json!(["own"]));
    assert_eq!(
        finalizers("templatePatch: 'metadata: {finalizers: [own]}'"),
        json!(["own", names::finalizer::RESOURCES])
    );
}

#[test]
fn a_patch_can_take_the_finalizer_away() {
    for (metadata, left) in [
        (json!({"$deleteFromPrimitiveList/finalizers": [names::finalizer::RESOURCES]}), Value::Null),
        (json!({"$patch": "replace", "finalizers": ["own"]}), json!(["own"])),
        (json!({"$retainKeys": ["name"]}), Value::Null),
        (json!({"finalizers": null}), Value::Null),
    ] {
        let spec = json!({"templatePatch": crate::yaml::to_string(&json!({"metadata": metadata}))}).to_string();
        assert_eq!(application(&spec, "{}", json!({"a": "b"})).unwrap()["metadata"]["finalizers"], left, "{metadata}");
    }
}

#[test]
fn a_patch_has_its_keys_in_any_case_and_no_unknown_one_in_a_filter() {
    let patched = |patch: &str| {
        let spec = json!({"template": {"spec": {"project": "p", "syncPolicy": {"automated": {"prune": true}}}}, "templatePatch": patch});
        application(&spec.to_string(), "{}", json!({})).map(|made| made["spec"].clone())
    };
    let spec =
        patched("{Spec: {Project: other}, spec: {syncpolicy: {syncoptions: [Prune=false]}, colour: red}}").unwrap();
    assert_eq!(spec["syncPolicy"], json!({"automated": {"prune": true}, "syncOptions": ["Prune=false"]}));
    assert_eq!(spec["project"], "p");
    for refused in [
        "Operation: {}",
        "spec: {ignoreDifferences: [{kind: A, nam: b}]}",
        "spec: {sources: [{directory: {exclud: a}}]}",
    ] {
        assert!(patched(refused).is_err(), "{refused}");
    }
}

#[test]
fn a_patch_changes_neither_the_project_nor_what_its_author_left_out() {
    let spec = r#"
template: {spec: {project: p, source: {repoURL: r, chart: c}}}
templatePatch: |
  spec:
    project: other
    revisionHistoryLimit: {{keep}}
    source: {chart: null, path: "{{path}}"}
"#;
    let path = "a\"}\n  syncPolicy: {automated: {}, x: \"";
    let expected =
        json!({"project": "p", "revisionHistoryLimit": 3, "source": {"repoURL": "r", "path": path}, "destination": {}});
    assert_eq!(application(spec, "{}", json!({"keep": "3", "path": path})).unwrap()["spec"], expected);
    assert!(matches!(application(spec, "{}", json!({"keep": "many"})), Err(Error::Patch(_))));
}

#[test]
fn a_generator_in_a_matrix_takes_the_outer_parameters() {
    let git: GitGenerator = from_yaml("{repoURL: '{{url}}', values: {a: '{{url}}/{{path}}'}}");
    let outer = from_yaml("url: '{{path}}'");
    let git = Plain.settings(&git, &outer).unwrap();
    assert_eq!(git.repo_url, "{{path}}");
    assert_eq!(Plain.with_values(from_yaml("path: p"), &git.values, &outer).unwrap()["values.a"], "{{path}}/p");
}
