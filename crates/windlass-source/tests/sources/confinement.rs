//! A render reads only its own sources. Each way out must be refused with Windlass's own words, before any tool runs,
//! which is what shows that it would be refused on a kernel without Landlock too.

use serde_json::json;

use crate::support::web::Reply;
use crate::support::*;

const REFUSAL: &str = "leads outside the repository";

/// Makes a directory beside the repository that is a manifest, a kustomization and a chart.
/// Returns its absolute path, and a relative one that reaches it from anywhere.
fn outside(lab: &Lab) -> [String; 2] {
    let repo = lab.another_repo("outside");
    write_chart(&repo, ".", "db", "");
    repo.write("a.yaml", config_map("outside")).write("kustomization.yaml", "resources: [a.yaml]").commit();
    let absolute = repo.path().display().to_string();
    ["../".repeat(30) + &absolute[1..], absolute]
}

#[tokio::test]
async fn symlinks_and_paths_stay_inside() {
    let lab = Lab::new();
    write_chart(&lab.repo, "chart", "web", "");
    lab.repo.write("overlay/kustomization.yaml", "resources: [../directory]");
    for target in outside(&lab) {
        symlink(&lab.repo, "app/link.yaml", format!("{target}/a.yaml"));
        symlink(&lab.repo, "chart/templates/link.yaml", format!("{target}/a.yaml"));
        symlink(&lab.repo, "directory", &target);
        // Each step of this one stays inside by its text.
        symlink(&lab.repo, "deep/er/root", "../..");
        symlink(&lab.repo, "sly/link.yaml", "../deep/er/root/../outside/a.yaml");
        lab.repo.commit();
        for path in ["app", ".", "chart", "directory", "overlay", "sly", "../outside"] {
            lab.refuses(json!({"path": path}), REFUSAL).await;
        }
    }
    assert_eq!(lab.renders(), 0);
}

#[tokio::test]
async fn a_chart_s_options_and_dependencies_stay_inside() {
    let lab = Lab::new();
    let [relative, absolute] = outside(&lab);
    write_chart(&lab.repo, "app", "web", "");
    symlink(&lab.repo, "link.yaml", format!("{absolute}/a.yaml"));
    lab.repo.commit();
    for (helm, words) in [
        (json!({"valueFiles": [format!("{relative}/a.yaml")], "ignoreMissingValueFiles": true}), REFUSAL),
        (json!({"valueFiles": [format!("{relative}/*.yaml")]}), REFUSAL),
        (json!({"valueFiles": ["../link.yaml"]}), REFUSAL),
        (json!({"valueFiles": ["../*.yaml"]}), REFUSAL),
        (json!({"valueFiles": [format!("$own/{relative}/a.yaml")]}), REFUSAL),
        (json!({"valueFiles": [format!("{absolute}/a.yaml")]}), "does not exist"),
        (json!({"valueFiles": [format!("file://{absolute}/a.yaml")]}), "scheme 'file'"),
        (json!({"fileParameters": [{"name": "a", "path": format!("{relative}/a.yaml")}]}), REFUSAL),
        (
            json!({"fileParameters": [{"name": format!("a={absolute}/a.yaml,b"), "path": "values.yaml"}]}),
            "helm.fileParameters",
        ),
    ] {
        lab.refuses(json!({"helm": helm, "ref": "own"}), words).await;
    }
    for target in [&relative, &absolute] {
        let dependency = json!([{"name": "db", "version": "1.0.0", "repository": format!("file://{target}")}]);
        lab.repo.write("app/Chart.yaml", chart_file("web", dependency)).commit();
        lab.refuses(json!({}), REFUSAL).await;
    }
    assert_eq!(lab.renders(), 0);

    lab.repo.write("app/Chart.yaml", chart_file("web", json!([]))).commit();
    lab.refuses(json!({"helm": {"releaseName": format!("--values={absolute}/a.yaml")}}), "release name").await;
}

#[tokio::test]
async fn a_chart_s_schema_reaches_no_file_and_helm_no_network() {
    let lab = Lab::new();
    write_chart(&lab.repo, "app", "web", "");
    lab.repo.write("app/values.schema.json", json!({"$ref": lab.url("schema.json")}).to_string()).commit();
    assert!(lab.render(json!({})).await.warnings[0].contains("were not validated"));
    assert_eq!(lab.web.count("schema.json"), 1, "only Windlass itself may ask");

    let schema = json!({"$ref": format!("file://{}/a.yaml", outside(&lab)[1])}).to_string();
    let subchart = tar_gz(&[("db/Chart.yaml", &chart_file("db", json!([]))), ("db/values.schema.json", &schema)]);
    lab.repo.remove("app/values.schema.json").write("app/charts/db-1.0.0.tgz", subchart).commit();
    lab.refuses(json!({}), REFUSAL).await;
}

#[tokio::test]
async fn a_kustomization_stays_inside_even_with_no_load_restrictions() {
    let mut lab = Lab::new();
    lab.set(
        "kustomize.buildOptions",
        "--load-restrictor LoadRestrictionsNone --enable-helm --enable-alpha-plugins --enable-exec",
    );
    write_chart(&lab.repo, "app/charts/web", "web", "");
    for directory in outside(&lab) {
        let file = format!("{directory}/a.yaml");
        let plugin = |field: &str| {
            json!({"apiVersion": "builtin", "kind": "PatchTransformer", "metadata": {"name": "a"}, field: file})
                .to_string()
        };
        lab.repo.write("plugins/kustomization.yaml", "resources: [a.yaml]").write("plugins/a.yaml", plugin("path"));
        for kustomization in [
            json!({"resources": [directory]}),
            json!({"reſources": [file]}),
            json!({"bases": [directory]}),
            json!({"components": [directory]}),
            json!({"crds": [file]}),
            json!({"openapi": {"path": file}}),
            json!({"patches": [{"PATH": file}]}),
            json!({"patchesStrategicMerge": [file]}),
            json!({"replacements": [{"path": file}]}),
            json!({"configMapGenerator": [{"name": "a", "files": [format!("key={file}")]}]}),
            json!({"secretGenerator": [{"name": "a", "envs": [format!("file://{file}")]}]}),
            json!({"transformers": [plugin("path")]}),
            json!({"transformers": [plugin("paths")]}),
            json!({"transformers": ["../plugins"]}),
            json!({"helmCharts": [{"name": "web", "valuesFile": file}]}),
            json!({"helmCharts": [{"name": "web", "additionalValuesFiles": [file]}]}),
            json!({"helmCharts": [{"name": "outside"}], "helmGlobals": {"chartHome": format!("{directory}/..")}}),
        ] {
            lab.repo.write("app/kustomization.yaml", kustomization.to_string()).commit();
            lab.refuses(json!({}), REFUSAL).await;
        }
    }

    let exec = json!({"apiVersion": "a/v1", "kind": "Run", "metadata": {"annotations": {"config.kubernetes.io/function": "exec: {path: ./x}"}}});
    // Only a patch names the file, or makes a program of a built-in plugin.
    let harmless = json!({"apiVersion": "builtin", "kind": "PatchTransformer", "metadata": {"name": "a"}});
    for (directory, path, value) in [("plugins", "/path", "/etc/passwd"), ("program", "/apiVersion", "a/v1")] {
        let patch =
            json!({"target": {"name": "a"}, "patch": json!([{"op": "add", "path": path, "value": value}]).to_string()});
        lab.repo.write(&format!("{directory}/a.yaml"), harmless.to_string());
        lab.repo.write(
            &format!("{directory}/kustomization.yaml"),
            json!({"resources": ["a.yaml"], "patches": [patch]}).to_string(),
        );
    }
    for (kustomization, words) in [
        (json!({"generators": [exec.to_string()]}), "plugin 'a/v1 Run'"),
        (json!({"transformers": ["../plugins"]}), REFUSAL),
        (json!({"transformers": ["../program"]}), "config management plugin"),
        (json!({"transformers": ["."]}), "levels of plugins"),
        (
            json!({"resources": [format!("file://{}//?ref=main", lab.directory.join("outside").display())]}),
            "operator allows",
        ),
        (json!({"helmCharts": [{"name": "web", "releaseName": "--post-renderer=x"}]}), "may not start with '-'"),
        (json!({"somethingNew": "a.yaml"}), "'somethingNew' is unknown"),
    ] {
        lab.repo.write("app/kustomization.yaml", kustomization.to_string()).commit();
        lab.refuses(json!({}), words).await;
    }
    assert_eq!(lab.renders(), 4, "only the directories of transformers were built");
}

#[tokio::test]
async fn a_local_repository_or_submodule_must_be_in_an_allowed_directory() {
    let lab = Lab::new();
    let [_, absolute] = outside(&lab);
    let allowed = lab.another_repo("allowed/own");
    allowed.write("a.yaml", config_map("a")).commit();
    for url in [allowed.url().to_owned(), format!("file://{}", allowed.url())] {
        assert_eq!(lab.names(json!({"repoURL": url})).await, ["a"]);
    }
    symlink(&allowed, "../link", &absolute);
    for url in [absolute.clone(), format!("{}/../../outside", allowed.url()), format!("{}/../link", allowed.url())] {
        lab.refuses(json!({"repoURL": url}), "operator allows").await;
    }
    commit_submodule(&lab.repo, "app", &absolute, &"1".repeat(40));
    lab.refuses(json!({}), "operator allows").await;
}

#[tokio::test]
async fn an_archive_can_t_name_anything_outside_itself() {
    let lab = Lab::new();
    let [_, absolute] = outside(&lab);
    lab.directory.write("index.yaml", "entries: {web: [{version: 1.0.0, urls: [web.tgz]}]}").unwrap();
    let chart = chart_file("web", json!([]));
    for (members, words) in [
        (vec![("../../escaped.yaml", "text")], "lies outside the archive"),
        (vec![("/escaped.yaml", "text")], "lies outside the archive"),
        (vec![("web/templates/a.yaml", &*format!("-> {absolute}/a.yaml"))], REFUSAL),
        (vec![("web/link", &*format!("-> {absolute}")), ("web/link/escaped.yaml", "text")], "no directory"),
    ] {
        lab.directory
            .write("web.tgz", tar_gz(&[&[("web/Chart.yaml", chart.as_str())], &members[..]].concat()))
            .unwrap();
        let mut request = lab.request(json!({"repoURL": lab.web.url, "chart": "web", "targetRevision": "1.0.0"}));
        request.hard = true;
        let message = lab.send(&request).await.unwrap_err();
        assert!(message.contains(words), "{message}");
    }
}

#[tokio::test]
async fn what_passes_a_limit_is_refused_by_name() {
    let lab = Lab::new();
    write_chart(&lab.repo, "app", "web", "");
    write_chart(&lab.repo, "endless", "web", "");
    symlink(&lab.repo, "endless/again", ".");
    lab.repo.write(&format!("deep/{}a.yaml", "x/".repeat(101)), "").commit();
    lab.refuses(json!({"path": "deep", "directory": {"recurse": true}}), "100 levels").await;
    lab.refuses(json!({"path": "endless"}), "40 symlinks").await;

    lab.web.intercept(|request| {
        (request.path == "/huge.yaml").then(|| Reply::new(200, &[("Content-Length", "999999999")], ""))
    });
    lab.refuses(json!({"helm": {"valueFiles": [lab.url("huge.yaml")]}}), "huge.yaml passes the limit of 100 MiB").await;

    // A gzip file may be made of many, so this is a small download.
    let mut header = tar::Header::new_gnu();
    header.set_path("web/zeros").unwrap();
    header.set_size(1 << 30);
    header.set_cksum();
    let gzip = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        std::io::Write::write_all(&mut encoder, bytes).unwrap();
        encoder.finish().unwrap()
    };
    lab.directory.write("web.tgz", [gzip(header.as_bytes()), gzip(&vec![0; 1 << 20]).repeat(1024)].concat()).unwrap();
    lab.directory.write("index.yaml", "entries: {web: [{version: 1.0.0, urls: [web.tgz]}]}").unwrap();
    lab.refuses(json!({"repoURL": lab.web.url, "chart": "web"}), "once unpacked, passes the limit of 256 MiB").await;
}
