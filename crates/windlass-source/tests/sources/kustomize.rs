//! Kustomizations, compared with what `kustomize` itself makes of the work tree.

use serde_json::{Value, json};

use crate::support::*;

const DEPLOYMENT: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: a, image: 'web:1'}, {name: b, image: 'host:5000/side:1'}, {name: c, image: db}]
";

fn lab_with_base() -> Lab {
    let lab = Lab::new();
    lab.repo.write("base/kustomization.yaml", "resources: [web.yaml]").write("base/web.yaml", DEPLOYMENT);
    lab
}

fn built_by_kustomize(lab: &Lab, options: &[&str]) -> Vec<Value> {
    let output = run(lab.repo.path(), "kustomize", &[&["build", "app"], options].concat());
    windlass_core::yaml::parse_documents(&output).unwrap().into_iter().map(|document| document.value).collect()
}

#[tokio::test]
async fn overrides_do_what_kustomize_edit_does() {
    let lab = lab_with_base();
    let kustomization = "
resources: [../base]
commonLabels: {team: red}
commonAnnotations: {owner: ann}
images: [{name: web, newName: mirror/web, newTag: '2'}, {name: db, newTag: '9'}]
replicas: [{name: web, count: 5}]
";
    lab.repo.write("part/kustomization.yaml", "{kind: Component, nameSuffix: -part}");
    lab.repo.write("app/kustomization.yaml", kustomization).commit();
    for (options, edit) in [
        (json!({"namePrefix": "a-"}), "set nameprefix a-"),
        (json!({"nameSuffix": "-z"}), "set namesuffix -- -z"),
        (json!({"namespace": "there"}), "set namespace there"),
        (json!({"images": ["web:3", "host:5000/side=other"]}), "set image web:3 host:5000/side=other"),
        (json!({"images": ["web=*:4", "db=mirror/db:*"]}), "set image web=*:4 db=mirror/db:*"),
        (json!({"images": ["web=new:5@sha256:ab", "db@sha256:cd"]}), "set image web=new:5@sha256:ab db@sha256:cd"),
        (json!({"replicas": [{"name": "web", "count": "2"}]}), "set replicas web=2"),
        (
            json!({"commonLabels": {"team": "$ARGOCD_APP_NAME"}, "forceCommonLabels": true}),
            "add label --force team:shop",
        ),
        (json!({"commonLabels": {"a": "b"}, "labelWithoutSelector": true}), "add label --without-selector a:b"),
        (
            json!({"commonLabels": {"a": "b"}, "labelWithoutSelector": true, "labelIncludeTemplates": true}),
            "add label --without-selector --include-templates a:b",
        ),
        (json!({"commonAnnotations": {"a": "$ARGOCD_APP_NAME"}}), "add annotation a:$ARGOCD_APP_NAME"),
        (
            json!({"commonAnnotations": {"a": "$ARGOCD_APP_NAME"}, "commonAnnotationsEnvsubst": true}),
            "add annotation a:shop",
        ),
        (json!({"components": ["../part", "../gone"], "ignoreMissingComponents": true}), "add component ../part"),
        (
            json!({"patches": [{"target": {"kind": "Deployment"}, "patch": r#"[{"op":"remove","path":"/spec/template"}]"#}]}),
            r#"add patch --kind Deployment --patch [{"op":"remove","path":"/spec/template"}]"#,
        ),
    ] {
        lab.repo.write("app/kustomization.yaml", kustomization);
        run(
            &lab.repo.path().join("app"),
            "kustomize",
            &["edit"].into_iter().chain(edit.split(' ')).collect::<Vec<_>>(),
        );
        assert_eq!(objects(&lab.render(json!({"kustomize": options})).await), built_by_kustomize(&lab, &[]), "{edit}");
    }
    for (options, words) in [
        (json!({"commonLabels": {"team": "blue"}}), "forceCommonLabels"),
        (json!({"commonAnnotations": {"owner": "bob"}}), "forceCommonAnnotations"),
        (json!({"images": ["web"]}), "kustomize.images"),
        (json!({"components": ["../gone"]}), "'gone'"),
        (json!({"version": "v9"}), "kustomize.path.v9"),
    ] {
        lab.refuses(json!({"kustomize": options}), words).await;
    }
}

#[tokio::test]
async fn every_kind_of_file_that_a_kustomization_names_is_given_to_it() {
    let lab = lab_with_base();
    let kustomization = r#"
Resources: [../linked]
commonAnnotations: {note: "café \U0001F680 \N", flag: "yes"}
configurations: [configuration.yaml]
configMapGenerator: [{name: settings, files: [motd.txt, key=files/other.txt], envs: [a.env]}]
secretGenerator: [{name: keys, files: [files/other.txt]}]
patches: [{path: paused.yaml}]
patchesStrategicMerge:
- |
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {minReadySeconds: 3}
patchesJson6902: [{target: {group: apps, version: v1, kind: Deployment, name: web}, path: json.yaml}]
replacements: [{path: replacement.yaml}]
generators: [generator.yaml]
transformers:
- ../plugins
- |
  {apiVersion: builtin, kind: PatchTransformer, metadata: {name: inline}, path: history.yaml}
"#;
    let patch =
        |spec: &str| format!("{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web}}, spec: {spec}}}");
    let replacement = "{source: {kind: Deployment, fieldPath: kind}, targets: [{select: {kind: Deployment}, fieldPaths: [metadata.labels.of], options: {create: true}}]}";
    for (file, contents) in [
        ("app/kustomization.yaml", kustomization),
        ("app/configuration.yaml", "namePrefix: [{path: metadata/name}]"),
        ("app/motd.txt", "hello"),
        ("app/files/other.txt", "other"),
        ("app/a.env", "A=1"),
        ("app/paused.yaml", &patch("{paused: true}")),
        ("app/history.yaml", &patch("{revisionHistoryLimit: 4}")),
        ("app/replicas.yaml", &patch("{replicas: 6}")),
        ("app/json.yaml", "- {op: add, path: /spec/progressDeadlineSeconds, value: 5}"),
        ("app/replacement.yaml", replacement),
        (
            "app/generator.yaml",
            "{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: made}, files: [motd.txt]}",
        ),
        ("plugins/kustomization.yaml", "resources: [patch.yaml]"),
        (
            "plugins/patch.yaml",
            "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: listed}, path: replicas.yaml}",
        ),
        ("deep/er/kustomization.yaml", "resources: [../../base]"),
    ] {
        lab.repo.write(file, contents);
    }
    symlink(&lab.repo, "linked", "deep/er");
    lab.repo.commit();
    assert_eq!(objects(&lab.render(json!({})).await), built_by_kustomize(&lab, &[]));
}

#[tokio::test]
async fn build_options_and_versions_come_from_the_settings() {
    let mut lab = Lab::new();
    lab.repo
        .write("app/kustomization.yaml", "resources: [../loose.yaml]")
        .write("loose.yaml", config_map("loose"))
        .commit();
    let message = lab.refuses(json!({}), "loose.yaml").await;
    assert!(!message.contains("scratch"), "{message}");
    lab.set("kustomize.path.v5", windlass_sandbox::tool::locate("kustomize").unwrap().to_str().unwrap());
    lab.set("kustomize.buildOptions.v5", "--load-restrictor LoadRestrictionsNone --enable-alpha-plugins");
    assert_eq!(lab.names(json!({"kustomize": {"version": "v5"}})).await, ["loose"]);
    lab.set("kustomize.buildOptions", "--output elsewhere");
    lab.refuses(json!({}), "'--output'").await;
}

#[tokio::test]
async fn remote_bases_and_files_are_fetched_beforehand_and_followed() {
    let lab = Lab::new();
    let library = lab.another_repo("library.git");
    library
        .write("web/kustomization.yaml", "resources: [../common]")
        .write("common/kustomization.yaml", "resources: [a.yaml]");
    library.write("common/a.yaml", config_map("a")).commit();
    lab.directory.write("release.yaml", config_map("file")).unwrap();
    let resources = [lab.url("library.git//web?ref=main"), lab.url("release.yaml")];
    lab.repo.write("app/kustomization.yaml", json!({"resources": resources}).to_string()).commit();
    assert_eq!(lab.names(json!({})).await, ["a", "file"]);

    library.write("README.md", "elsewhere").commit();
    lab.render(json!({})).await;
    assert_eq!(lab.renders(), 1);
    library.write("common/a.yaml", config_map("b")).commit();
    lab.directory.write("release.yaml", config_map("newer")).unwrap();
    assert_eq!(lab.names(json!({})).await, ["b", "newer"]);
}

#[tokio::test]
async fn helm_charts_come_from_the_repository_or_are_fetched_beforehand() {
    let mut lab = Lab::new();
    write_chart(&lab.repo, "app/charts/own", "own", "");
    let charts = json!([
        {"name": "own", "releaseName": "one", "valuesFile": "own.yaml", "additionalValuesFiles": ["more.yaml"]},
        {"name": "db", "repo": lab.publish("db", &["1.0.0", "1.1.0"]), "version": "1.0.0", "valuesInline": {"size": "large"}},
    ]);
    lab.repo.write("app/own.yaml", "a: 1").write("app/more.yaml", "b: 2");
    lab.repo.write("app/kustomization.yaml", json!({"helmCharts": charts}).to_string()).commit();
    lab.refuses(json!({}), "--enable-helm").await;
    lab.set("kustomize.buildOptions", "--enable-helm");
    let rendered = lab.render(json!({})).await;
    assert_eq!(
        (values(&rendered, "own"), values(&rendered, "db")),
        (json!({"a": 1, "b": 2}), json!({"colour": "grey", "size": "large"}))
    );
    assert_eq!([&data(&rendered, "db")["version"], &data(&rendered, "db")["cluster"]], ["1.0.0", "v1.34.3 true"]);
}

#[tokio::test]
async fn shared_transformers_may_be_patched_and_keep_their_order() {
    let lab = Lab::new();
    let prefix = |name: &str| {
        let metadata = json!({"name": name, "annotations": {"config.kubernetes.io/local-config": "true"}});
        json!({"apiVersion": "builtin", "kind": "PrefixTransformer", "metadata": metadata, "prefix": name, "fieldSpecs": [{"path": "metadata/name"}]})
    };
    let patch =
        json!({"target": {"name": "z"}, "patch": r#"[{"op": "replace", "path": "/prefix", "value": "shop-"}]"#});
    lab.repo
        .write("shared/kustomization.yaml", "resources: [a.yaml]")
        .write_objects("shared/a.yaml", &[prefix("z"), prefix("a")]);
    lab.repo
        .write("app/names/kustomization.yaml", json!({"resources": ["../../shared"], "patches": [patch]}).to_string());
    lab.repo.write("app/kustomization.yaml", "{resources: [a.yaml], transformers: [names]}");
    lab.repo.write("app/a.yaml", config_map("x")).write("app/zones/east/notes.txt", "nothing yet").commit();
    let options = json!({"components": ["zones/east", "zones/west"], "ignoreMissingComponents": true});
    assert_eq!(lab.names(json!({"kustomize": options})).await, ["ashop-x"]);
}
