//! Charts in Git and in Helm repositories.

use serde_json::json;
use windlass_core::version::{Range, Version};
use windlass_source::RenderRequest;

use crate::support::*;

fn lab_with_chart(values: &str) -> Lab {
    let lab = Lab::new();
    write_chart(&lab.repo, "app", "web", values);
    lab.repo.commit();
    lab
}

#[tokio::test]
async fn files_then_inline_values_then_parameters_override_the_chart() {
    let lab = lab_with_chart("{a: chart, b: chart, c: chart, d: chart, e: chart}");
    lab.repo.write("app/z,1.yaml", "{b: first, c: first}").write("second.yaml", "{c: second, d: second}");
    lab.repo.write("app/motd.txt", "hello,\nworld\n").commit();
    let helm = json!({
        "valueFiles": ["z,1.yaml", "/second.yaml"],
        "values": "replaced: whole",
        "valuesObject": {"d": "yes", "e": "object"},
        "parameters": [
            {"name": "e", "value": "one,two\\,$ARGOCD_APP_NAME$HOME"},
            {"name": "count", "value": "3"},
            {"name": "tag", "value": "3", "forceString": true},
            {"name": "list", "value": "{x,y}"},
        ],
        "fileParameters": [{"name": "motd", "path": "motd.txt"}],
    });
    let wanted = json!({
        "a": "chart", "b": "first", "c": "second", "d": "yes", "e": "one,two,shop",
        "count": 3, "tag": "3", "list": ["x", "y"], "motd": "hello,\nworld\n",
    });
    assert_eq!(values(&lab.render(json!({"helm": helm})).await, "web"), wanted);
}

#[tokio::test]
async fn value_files_may_be_globs_addresses_or_in_another_source() {
    let mut lab = lab_with_chart("");
    for file in ["a", "z", "nested/c"] {
        lab.repo.write(&format!("env/{file}.yaml"), format!("last: {file}"));
    }
    lab.repo.commit();
    lab.directory.write("remote.yaml", "last: remote").unwrap();
    lab.another_repo("values.git").write("shop.yaml", "last: other").commit();
    let with = |files| json!([{"helm": {"valueFiles": files}}, {"repoURL": lab.url("values.git"), "ref": "values"}]);
    for (files, last) in [
        (json!(["../env/*.yaml"]), "z"),
        (json!(["/env/**/*.yaml"]), "nested/c"),
        (json!(["../env/*.yaml", "../env/a.yaml"]), "a"),
        (json!(["../env/z.yaml", "../env/*.yaml"]), "a"),
        (json!([lab.url("remote.yaml").replace("127.0.0.1", "localhost")]), "remote"),
        (json!(["$values/$ARGOCD_APP_NAME.yaml"]), "other"),
    ] {
        assert_eq!(values(&lab.render(with(files.clone())).await, "web")["last"], last, "{files}");
    }
    for (file, words) in
        [("absent.yaml", "app/absent.yaml"), ("*.yml", "*.yml"), ("$vaules/shop.yaml", "'ref: vaules'")]
    {
        lab.refuses(with(json!([file])), words).await;
    }
    let remote = with(json!([lab.url("remote.yaml")]));
    lab.set("helm.valuesFileSchemes", "https");
    lab.refuses(remote, "helm.valuesFileSchemes").await;
}

#[tokio::test]
async fn the_release_and_capabilities_come_from_the_destination_unless_overridden() {
    let lab = lab_with_chart("");
    let request = RenderRequest { app_name: "team_shop".into(), ..lab.request(json!({})) };
    let shown = data(&lab.send(&request).await.unwrap(), "web");
    assert_eq!([&shown["release"], &shown["cluster"]], ["shop in prod", "v1.34.3 true"]);
    let helm =
        json!({"releaseName": "own", "namespace": "there", "kubeVersion": "1.30.0", "apiVersions": ["other/v1"]});
    let shown = data(&lab.render(json!({"helm": helm})).await, "web");
    assert_eq!([&shown["release"], &shown["cluster"]], ["own in there", "v1.30.0 false"]);
}

#[tokio::test]
async fn crds_tests_and_schema_validation_can_be_skipped() {
    let lab = lab_with_chart("size: 1");
    let test = config_map("check").replace("data:\n  key", "  annotations: {helm.sh/hook: test}\ndata:\n  key");
    lab.repo.write("app/crds/a.yaml", config_map("crd")).write("app/templates/test.yaml", test);
    let schema =
        json!({"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"size": {"type": "number"}}});
    lab.repo.write("app/values.schema.json", schema.to_string()).commit();
    assert_eq!(lab.names(json!({})).await, ["crd", "web", "check"]);
    lab.refuses(json!({"helm": {"values": "size: big"}}), "size").await;
    let helm = json!({"values": "size: big", "skipCrds": true, "skipTests": true, "skipSchemaValidation": true});
    assert_eq!(lab.names(json!({"helm": helm})).await, ["web"]);
}

#[tokio::test]
async fn a_template_s_error_is_passed_on_with_its_file() {
    let lab = lab_with_chart("");
    lab.repo.write("app/templates/bad.yaml", "{{ required \"give a host\" .Values.host }}").commit();
    assert!(lab.refuses(json!({}), "give a host").await.contains("templates/bad.yaml"));
}

#[tokio::test]
async fn a_published_chart_is_taken_at_an_exact_version_or_the_highest_in_a_range() {
    let lab = Lab::new();
    let url = lab.publish("web", &["1.2.0", "1.10.0", "1.11.0-rc.1", "2.0.0"]);
    let at = |version: &str| json!({"repoURL": url, "chart": "web", "targetRevision": version, "helm": {"valueFiles": ["large.yaml"]}});
    for (wanted, version) in [("1.2.0", "1.2.0"), ("1.*", "1.10.0"), ("1.11.0-rc.1", "1.11.0-rc.1"), ("", "2.0.0")] {
        let rendered = lab.render(at(wanted)).await;
        assert_eq!((&rendered.revisions[0][..], &data(&rendered, "web")["version"]), (version, &json!(version)));
        assert_eq!(values(&rendered, "web"), json!({"colour": "grey", "size": "large"}));
    }
    lab.refuses(at("1.12.0"), "1.12.0").await;
    lab.publish("web", &["1.12.0"]);
    assert_eq!(lab.render(at("1.*")).await.revisions, ["1.12.0"]);
}

#[tokio::test]
async fn dependencies_follow_the_lock_an_alias_and_the_project() {
    let mut lab = lab_with_chart("");
    let url = lab.publish("db", &["1.1.0", "1.1.4", "1.2.0"]);
    let depend = |lab: &Lab, version: &str, repository: &str| {
        lab.repo
            .write(
                "app/Chart.yaml",
                chart_file("web", json!([{"name": "db", "version": version, "repository": repository}])),
            )
            .commit();
    };
    depend(&lab, "~1.1.0", &url);
    assert_eq!(data(&lab.render(json!({})).await, "db")["version"], "1.1.4");
    let narrow = RenderRequest { project: project("narrow", &[&lab.url("shop.git")]), ..lab.request(json!({})) };
    assert!(lab.send(&narrow).await.is_ok(), "a public repository need not be listed");
    let denying = RenderRequest { project: project("narrow", &["*", &format!("!{url}")]), ..narrow };
    assert!(lab.send(&denying).await.unwrap_err().contains("sourceRepos of the project 'narrow'"));

    lab.set_secret("repository", &[("url", &url), ("type", "helm"), ("name", "ours")]);
    lab.repo.write(
        "app/Chart.lock",
        json!({"dependencies": [{"name": "db", "version": "1.1.0", "repository": url}]}).to_string(),
    );
    depend(&lab, "~1.1.0", "@ours");
    assert_eq!(data(&lab.render(json!({})).await, "db")["version"], "1.1.0");
    depend(&lab, "~1.2.0", "@ours");
    lab.refuses(json!({}), "helm dependency update").await;

    lab.repo.write("app/charts/db-1.2.0.tgz", std::fs::read(lab.directory.join("charts/db-1.2.0.tgz")).unwrap());
    depend(&lab, "~1.2.0", &lab.url("gone"));
    assert_eq!(data(&lab.render(json!({})).await, "db")["version"], "1.2.0", "a vendored chart needs no repository");
}

#[tokio::test]
async fn helmignore_leaves_out_what_it_does_for_helm_itself() {
    let lab = lab_with_chart("");
    for file in
        ["a.md", "docs/b.md", "docs/c.txt", "x/docs", "x/top.txt", "top.txt", "tmp/d.txt", "x/tmp", "x/y/e.bak", "{f}"]
    {
        lab.repo.write(&format!("app/{file}"), "text");
    }
    lab.repo.write("app/.helmignore", "# notes\r\n*.md\r\n/top.txt\r\ntmp/\r\nx/*.bak\r\n{f}\r\n.helmignore\r\n");
    let listing = "{{ range $path, $_ := .Files }}{{ $path }} {{ end }}";
    lab.repo.write("app/templates/files.yaml", config_map("files").replace("value", listing)).commit();
    let by_helm = run(lab.repo.path(), "helm", &["template", "app", "--show-only", "templates/files.yaml"]);
    let by_helm = windlass_core::yaml::parse_documents(&by_helm).unwrap().remove(0).value;
    assert_eq!(data(&lab.render(json!({})).await, "files"), by_helm["data"]);
}

#[tokio::test]
async fn version_ranges_mean_what_they_mean_to_helm() {
    let mut random = fastrand::Rng::with_seed(11);
    let version = |random: &mut fastrand::Rng, parts: usize| {
        (0..parts).map(|_| random.u8(0..3).to_string()).collect::<Vec<_>>().join(".")
    };
    let bound = |random: &mut fastrand::Rng| match random.usize(1..=4) {
        4 => version(random, 3) + "-rc.1",
        3 => version(random, 3),
        parts => version(random, parts) + random.choice(["", ".x", ".*"]).unwrap(),
    };
    let mut cases = Vec::new();
    for _ in 0..3000 {
        let mut comparison = || {
            random.choice(["", "=", "!=", ">", ">= ", "<", "<=", "~", "~>", "^", "v"]).unwrap().to_owned()
                + &bound(&mut random)
        };
        let (first, second) = (comparison(), comparison());
        let range = match random.u8(0..6) {
            0 => format!("{first}, {second}"),
            1 => format!("{first} || {second}"),
            2 => format!("{} - {}", bound(&mut random), bound(&mut random)),
            _ => first,
        };
        cases.push((range, version(&mut random, 3) + random.choice(["", "", "-rc.1", "-rc.2", "+build"]).unwrap()));
    }
    let lab = lab_with_chart(&json!({"cases": cases}).to_string());
    let answers = "{{ range .Values.cases }}{{ semverCompare (first .) (last .) }} {{ end }}";
    lab.repo.write("app/templates/out.yaml", config_map("answers").replace("value", answers)).commit();
    let answers = data(&lab.render(json!({})).await, "answers");
    let answers: Vec<bool> = answers["key"].as_str().unwrap().split(' ').map(|answer| answer == "true").collect();
    assert_eq!(answers.len(), cases.len());
    let admits =
        |(range, version): &(String, String)| Range::parse(range).unwrap().admits(&Version::parse(version).unwrap());
    let differences: Vec<_> = cases.iter().zip(answers).filter(|(case, by_helm)| admits(case) != *by_helm).collect();
    assert!(differences.is_empty(), "{differences:?}");
}

#[tokio::test]
async fn the_dependencies_of_a_local_dependency_are_built_too() {
    let lab = Lab::new();
    let on = |name: &str, repository: String| json!({"name": name, "version": "1.0.0", "repository": repository});
    let local = |name: &str| on(name, format!("file://../{name}"));
    let needs =
        |name: &str, dependencies| lab.repo.write(&format!("{name}/Chart.yaml"), chart_file(name, dependencies));
    ["app", "middle", "bottom"].into_iter().for_each(|name| write_chart(&lab.repo, name, name, ""));
    needs("app", json!([local("middle")]));
    needs("middle", json!([local("bottom"), on("db", lab.publish("db", &["1.0.0"]))])).commit();
    let mut names = lab.names(json!({})).await;
    names.sort();
    assert_eq!(names, ["app", "bottom", "db", "middle"]);
    needs("bottom", json!([local("middle")])).commit();
    lab.refuses(json!({}), "10 levels").await;
}

#[tokio::test]
async fn values_are_validated_against_the_schemas_that_a_chart_or_its_subchart_refers_to() {
    let mut lab = lab_with_chart("size: 1\n");
    let serve =
        |name: &str, schema: serde_json::Value| std::fs::write(lab.directory.join(name), schema.to_string()).unwrap();
    serve("a.json", json!({"$id": lab.url("a.json"), "size": {"$ref": "#/inner"}, "inner": {"$ref": "b.json"}}));
    serve("b.json", json!({"type": "integer", "properties": {"again": {"$ref": "a.json#/size"}}}));
    let schema =
        json!({"$id": lab.url("values.schema.json"), "properties": {"size": {"$ref": "a.json#/size"}}}).to_string();
    let subchart = tar_gz(&[("db/Chart.yaml", &chart_file("db", json!([]))), ("db/values.schema.json", &schema)]);
    lab.repo.write("app/values.schema.json", &schema).write("app/charts/db-1.0.0.tgz", subchart).commit();
    assert_eq!(lab.render(json!({"helm": {"values": "db: {size: 2}"}})).await.warnings, [""; 0]);
    for values in ["size: large", "db: {size: large}"] {
        lab.refuses(json!({"helm": {"values": values}}), "integer").await;
    }

    lab.set("kustomize.buildOptions", "--enable-helm");
    write_chart(&lab.repo, "over/charts/own", "own", "size: 1\n");
    lab.repo.write("over/charts/own/values.schema.json", &schema);
    let with_size = |size| json!({"helmCharts": [{"name": "own", "valuesInline": {"size": size}}]}).to_string();
    lab.repo.write("over/kustomization.yaml", with_size(json!(1))).commit();
    assert_eq!(lab.names(json!({"path": "over"})).await, ["own"]);
    lab.repo.write("over/kustomization.yaml", with_size(json!("large"))).commit();
    lab.refuses(json!({"path": "over"}), "integer").await;
}
