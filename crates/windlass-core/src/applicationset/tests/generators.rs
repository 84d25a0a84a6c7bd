use serde_json::{Value, json};
use windlass_api::{PathPattern, PluginGenerator};

use super::from_yaml;
use crate::applicationset::combine::{self, Selector};
use crate::applicationset::filters::{PullRequestFilters, RepositoryFilters};
use crate::applicationset::git::{self, Globbing, Selection};
use crate::applicationset::parameters::{self, Cluster};
use crate::applicationset::template::Renderer::Plain;
use crate::applicationset::{Error, Parameters};

#[test]
fn a_plain_list_takes_text_only() {
    let list = from_yaml("{elements: [{env: dev, values: {size: s}}], elementsYaml: '- {env: prod, a: {b: 2}}'}");
    let expected = json!([{"env": "dev", "values.size": "s"}, {"env": "prod", "a.b": "2"}]);
    assert_eq!(json!(parameters::list(&list, &Plain).unwrap()), expected);
    let error = parameters::list(&from_yaml("elements: [{a: b}, {version: 1.10}]"), &Plain).unwrap_err();
    assert_eq!(error, Error::NotText { element: 2, key: "version".into(), found: "a number" });
    assert!(parameters::list(&from_yaml("elementsYaml: '<no value>'"), &Plain).is_err());
}

fn clusters() -> Vec<Cluster> {
    let north = Cluster { name: "North_1".into(), server: "https://n".into(), ..Cluster::default() };
    vec![
        Cluster { labels: from_yaml("tier: gold"), ..north },
        Cluster { name: "in-cluster".into(), ..Cluster::default() },
    ]
}

#[test]
fn any_selector_leaves_out_the_cluster_without_a_secret() {
    let generate = |text| parameters::clusters(&from_yaml(text), &clusters(), &Plain, &Parameters::new()).unwrap();
    assert_eq!(generate("{}").len(), 2);
    let selected = generate(
        "{selector: {matchExpressions: [{key: a, operator: DoesNotExist}]}, \
          values: {a: '{{metadata.labels.tier}}', b: '{{values.a}}'}}",
    );
    let expected = json!([{
        "name": "North_1", "nameNormalized": "north-1", "server": "https://n", "project": "",
        "metadata.labels.tier": "gold", "values.a": "gold", "values.b": "{{values.a}}",
    }]);
    assert_eq!(json!(selected), expected);
}

#[test]
fn a_resource_without_a_decision_is_told_from_one_that_chose_no_cluster() {
    let resources: Vec<Value> = from_yaml(
        "[{status: {chosen: [{id: North_1, weight: 2000000}, {id: unknown}]}}, {status: {chosen: []}}, \
          {metadata: {name: new}}, {metadata: {name: odd}, status: {chosen: [{name: North_1}]}}]",
    );
    let found = parameters::decisions(&resources, "chosen", "id", &clusters());
    let expected = json!([{"name": "North_1", "server": "https://n", "id": "North_1", "weight": "2000000"}]);
    assert_eq!(json!(found.parameters), expected);
    assert_eq!(found.undecided, ["new", "odd"]);
}

#[test]
fn a_plugin_reply_of_another_shape_is_not_an_empty_list() {
    let read = |reply| parameters::plugin(&PluginGenerator::default(), &reply);
    assert_eq!(read(json!({"output": {"parameters": []}})), Ok(vec![]));
    assert_eq!(read(json!({"Output": {"Parameters": [{"A": "b"}]}})).unwrap()[0]["A"], "b");
    for reply in [json!({}), json!([]), json!({"output": {}}), json!({"output": {"parameters": ["a"]}})] {
        assert!(read(reply).is_err());
    }
}

#[test]
fn each_dialect_of_pattern_selects_its_own_paths() {
    use Globbing::{Directories, DoubleStar, Pathspec};
    for (globbing, pattern, path, selected) in [
        (Directories, "apps/*", "apps/a", true),
        (Directories, "./apps/*/", "apps/a", true),
        (Directories, "apps/**", "apps/a/b", false),
        (Directories, "*", ".github", false),
        (Directories, "[^a]?", "bc", true),
        (Directories, "{a,b}", "a", false),
        (Pathspec, "envs/*/env.json", "envs/eu/prod/env.json", true),
        (Pathspec, "envs/**/env.json", "envs/env.json", false),
        (Pathspec, "envs", "envs/a/b.json", true),
        (Pathspec, "envs", "envs2/b.json", false),
        (Pathspec, ".", "envs/a.json", true),
        (Pathspec, "envs//a/../*.json", "envs/b.json", true),
        (Pathspec, "envs/[id]", "envs/[id]/b.json", true),
        (DoubleStar, "envs/./*.json", "envs/b.json", true),
        (DoubleStar, "envs/*/env.json", "envs/eu/prod/env.json", false),
        (DoubleStar, "envs/**/env.{json,yaml}", "envs/env.yaml", true),
    ] {
        let selection = Selection::new(&[PathPattern { path: pattern.into(), exclude: false }], globbing).unwrap();
        assert_eq!(selection.selects(path), selected, "{pattern} on {path}");
    }
    let patterns: Vec<PathPattern> = from_yaml("[{path: a/b, exclude: true}, {path: a/*}]");
    assert_eq!(["a/b", "a/c"].map(|path| Selection::new(&patterns, Directories).unwrap().selects(path)), [false, true]);
    assert!(Selection::new(&from_yaml::<Vec<_>>("[{path: 'a/[b'}]"), Directories).is_err());
}

#[test]
fn a_pattern_never_selects_less_than_in_argo_cd() {
    use Globbing::{Directories, Pathspec};
    for (globbing, exclusion, path, selected) in [
        (Directories, "apps/a/", "apps/a", true),
        (Directories, "./apps/a", "apps/a", true),
        (Pathspec, "apps/*/", "apps/a/b.json", true),
        (Pathspec, "apps/a/", "apps/a/b.json", false),
        (Pathspec, "./apps/a/*", "apps/a/b.json", false),
    ] {
        let patterns: Vec<PathPattern> =
            from_yaml(&format!("[{{path: apps/*}}, {{path: '{exclusion}', exclude: true}}]"));
        assert_eq!(Selection::new(&patterns, globbing).unwrap().selects(path), selected, "{exclusion}");
    }
    let select =
        |pattern: &str, globbing| Selection::new(&[PathPattern { path: pattern.into(), exclude: false }], globbing);
    assert!(select("apps/[!_]*", Directories).is_err() && select(":(glob)*.json", Pathspec).is_err());
    assert!(select("*/*", Directories).unwrap().with_hidden_directories().selects(".platform/db"));
}

#[test]
fn a_file_gives_its_content_and_its_place() {
    let content = "\u{feff}- {id: 1, big: 1000000, owner: {teams: [red]}}\r\n";
    let expected = json!([{
        "id": "1", "big": "1e+06", "owner.teams.0": "red", "p.path": "envs/EU_1", "p.path[0]": "envs",
        "p.path[1]": "EU_1", "p.path.basename": "EU_1", "p.path.basenameNormalized": "eu-1",
        "p.path.filename": "A.yaml", "p.path.filenameNormalized": "a.yaml",
    }]);
    assert_eq!(json!(git::file("envs/EU_1/A.yaml", content.as_bytes(), "p", &Plain).unwrap()), expected);
    assert_eq!(git::file("a.yaml", b"", "", &Plain).unwrap()[0]["path"], ".");
    for broken in ["{\"id\": ", "text", "- text"] {
        assert!(git::file("a.json", broken.as_bytes(), "", &Plain).unwrap_err().to_string().contains("a.json"));
    }
}

#[test]
fn a_matrix_cell_prefers_the_first_generator_or_demands_agreement() {
    let cell =
        |first, second, is_go| combine::matrix_cell(&from_yaml(first), from_yaml(second), is_go).map(Value::from);
    assert_eq!(cell("a: {x: 1}", "a: {x: 2, z: 3}", true), Ok(json!({"a": {"x": 1, "z": 3}})));
    assert_eq!(cell("a: x", "{a: x, b: z}", false), Ok(json!({"a": "x", "b": "z"})));
    assert!(matches!(cell("a: x", "a: z", false), Err(Error::MatrixConflict { .. })));
}

#[test]
fn a_merge_overrides_in_order_and_adds_nothing() {
    let merge = |key: &str, lists| combine::merge(&[key.to_owned()], from_yaml(lists)).map(|merged| json!(merged));
    let lists =
        "[[{k: {id: 1}, v: a}, {k: {id: 2}, v: a}], [{k: {id: 2}, v: b, w: b}, {k: {id: 3}}], [{k: {id: 2}, v: ''}]]";
    assert_eq!(merge("k.id", lists), Ok(json!([{"k": {"id": 1}, "v": "a"}, {"k": {"id": 2}, "v": "", "w": "b"}])));
    assert!(matches!(merge("k", "[[{k: 1}], [{k: 2}, {k: 2}]]"), Err(Error::DuplicateMergeKey { generator: 2, .. })));
}

#[test]
fn a_selector_sees_nested_parameters_as_text() {
    let parameters = from_yaml("{url: 'https://a/b', values: {on_call: true}}");
    let matches = |text| Selector::new(&from_yaml(text)).map(|selector| selector.matches_parameters(&parameters));
    assert_eq!(matches("matchLabels: {url: 'https://a/b', values.on_call: 'true'}"), Ok(true));
    assert_eq!(matches("matchExpressions: [{key: absent, operator: NotIn, values: [a]}]"), Ok(true));
    assert_eq!(matches("matchExpressions: [{key: absent, operator: Exists}]"), Ok(false));
    assert!(matches("matchExpressions: [{key: url, operator: in, values: [a]}]").is_err());
    assert!(matches("matchExpressions: [{key: url, operator: In}]").is_err());
}

#[test]
fn one_filter_must_hold_whole() {
    let filters: Vec<_> = from_yaml("[{branchMatch: ^feat, targetBranchMatch: main}, {titleMatch: preview}]");
    let filters = PullRequestFilters::new(&filters).unwrap();
    assert!(filters.keep("feat/a", "main", "") && filters.keep("", "", "a preview") && !filters.keep("feat", "v1", ""));

    let filters: Vec<_> = from_yaml("[{repositoryMatch: ^a, pathsExist: [k8s/]}, {labelMatch: ok, branchMatch: dev}]");
    let filters = RepositoryFilters::new(&filters).unwrap();
    assert!(filters.may_keep("b", &["ok".into()]) && !filters.may_keep("b", &[]));
    assert_eq!(filters.path_conditions("a", &[], "dev"), [[("k8s".to_owned(), true)]]);
    assert!(filters.path_conditions("b", &["ok".into()], "main").is_empty());
}
