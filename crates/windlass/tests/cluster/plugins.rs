//! Config management plugins: each end of the protocol against Argo CD's other end.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use windlass_testbed::{ArgoCd, Process, Programs, Scratch};

use crate::access::Api;
use crate::harness::objects::{self, automated, config_map, note, object, secret};
use crate::harness::{Case, HOME, Value, With, binary, json, text, wait};

#[derive(Clone, Copy)]
enum Server {
    ArgoCd,
    /// As the chart's init container leaves it.
    Windlass,
}

fn sidecar(server: Server, sockets: &Path, name: &str, spec: Value) -> Process {
    let directory = Scratch::new("plugin").unwrap();
    let config = object("argoproj.io/v1alpha1", "ConfigManagementPlugin", name).with(json!({"spec": spec}));
    directory.write("plugin.yaml", config.to_string()).unwrap();
    let mut command = match server {
        Server::ArgoCd => Command::new("argocd"),
        Server::Windlass => {
            assert!(
                Command::new(binary())
                    .args(["plugin-server", "--install"])
                    .arg(directory.path())
                    .status()
                    .unwrap()
                    .success()
            );
            Command::new(directory.join("argocd-cmp-server"))
        }
    };
    command.arg("--config-dir-path").arg(directory.path()).env("ARGOCD_BINARY_NAME", "argocd-cmp-server");
    command.env("ARGOCD_PLUGINSOCKFILEPATH", sockets).env("ARGOCD_CMP_WORKDIR", directory.path());
    let socket = sockets.join(format!("{}.sock", [name, text(&spec["version"])].join("-").trim_end_matches('-')));
    let mut process = Process::spawn(&mut command, &directory).unwrap();
    process.await_ready(|| std::os::unix::net::UnixStream::connect(&socket).is_ok()).unwrap();
    process
}

fn shell(script: &str) -> Value {
    json!({"command": ["sh", "-c"], "args": [script]})
}

/// A command that prints the ConfigMap `made`, whose value is what the shell makes of `value`.
fn printing(value: &str) -> Value {
    shell(&format!(
        "printf 'apiVersion: v1\\nkind: ConfigMap\\nmetadata: {{name: made}}\\ndata:\\n  value: >-\\n    %s\\n' \"{value}\""
    ))
}

fn start(name: &str, parameters: Value) -> (Case, Scratch) {
    let sockets = Scratch::new("sockets").unwrap();
    let case =
        Case::with_own_windlass(name, &[("ARGOCD_PLUGINSOCKFILEPATH", sockets.path().to_str().unwrap())], json!({}));
    if !parameters.is_null() {
        case.kube.create(&case.control_namespace, &config_map("argocd-cmd-params-cm", parameters));
        case.start_windlass();
    }
    (case, sockets)
}

fn using(plugin: Value) -> Value {
    automated().with(json!({"source": {"plugin": plugin}}))
}

#[track_caller]
fn await_made(case: &Case, value: &str) {
    let made = || case.find("ConfigMap", "made").unwrap_or_default()["data"]["value"].take();
    assert!(wait::poll(wait::PATIENCE, || (made() == value).then_some(())).is_some(), "{}, and not {value}", made());
}

/// A plugin that uses every part of `plugin.yaml`, a source for it, and what it makes.
fn everything(case: &Case) -> (Value, Value, String) {
    case.repo.write("common/word", "shared").write("app/deep/a.marker", "").write("app/run.sh", "#!/bin/sh\necho ran");
    fs::set_permissions(case.repo.path().join("app/run.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    symlink("../common", case.repo.path().join("app/link")).unwrap();
    let commit = case.repo.commit();
    let variables = "$ARGOCD_ENV_TONE $PARAM_MY_SIZE $PARAM_ZONES_1 $PARAM_TAGS_A_B $ARGOCD_APP_PARAMETERS";
    let spec = json!({
        "version": "v2",
        "init": shell("cp link/word prepared"),
        "generate": printing(&format!("$(cat prepared) $(./run.sh) $(git log -1 --format=%H) {variables}")),
        "discover": {"find": {"glob": "./**/*.marker"}},
        "parameters": {"static": [{"name": "size", "string": "1"}], "dynamic": shell(r#"echo '[{"name": "zones", "array": ["a"]}]'"#)},
        "preserveFileMode": true,
    });
    let parameters = json!([{"name": "my-size", "string": "3"}, {"name": "zones", "array": ["a", "b"]}, {"name": "tags", "map": {"a.b": "c"}}]);
    let plugin =
        json!({"name": "all-v2", "env": [{"name": "TONE", "value": "$ARGOCD_APP_NAME$$"}], "parameters": parameters});
    let listed =
        r#"[{"name":"my-size","string":"3"},{"array":["a","b"],"name":"zones"},{"map":{"a.b":"c"},"name":"tags"}]"#;
    (spec, plugin, format!("shared ran {commit} {}$ 3 b c {listed}", case.name))
}

#[test]
fn windlass_is_served_alike_by_argo_cds_server_and_its_own() {
    for (name, server) in [("plugin-theirs", Server::ArgoCd), ("plugin-ours", Server::Windlass)] {
        let (case, sockets) = start(name, Value::Null);
        let (spec, plugin, made) = everything(&case);
        let app = case.app(using(plugin));
        assert!(app.await_condition("ComparisonError").contains("'all-v2' can't be reached"));
        let _plugin = sidecar(server, sockets.path(), "all", spec);
        await_made(&case, &made);
        let elsewhere = case.other_app("common", json!({"source": {"plugin": {"name": "all-v2"}}}));
        assert!(elsewhere.await_condition("ComparisonError").contains("does not claim 'common'"));

        let api = Api::of(case);
        let body = json!({"source": app.get()["spec"]["source"], "appName": name, "appProject": "default"});
        let path = format!("repositories/{}/appdetails", api.case.repo.url().replace('/', "%2F"));
        let announced = api.call("POST", &path, &api.admin(), body).json()["plugin"]["parametersAnnouncement"].take();
        assert_eq!(announced, json!([{"name": "zones", "array": ["a"]}, {"name": "size", "string": "1"}]));
        assert_eq!(api.get("settings/plugins", &api.admin()).json()["plugins"], json!([{"name": "all-v2"}]));
    }
}

#[test]
fn argo_cd_is_served_by_windlasss_server() {
    let (case, control) = (Case::new("plugin-for-argo"), "plugin-for-argo-control");
    case.kube.create("", &objects::namespace(control));
    case.kube.create(control, &windlass_core::project::default_project(control));
    let argo_cd = ArgoCd::start(&Programs::on_path(), case.kube, &HOME.windlass_kubeconfig(), control).unwrap();
    let (spec, plugin, made) = everything(&case);
    let _plugin = sidecar(Server::Windlass, argo_cd.plugin_sockets(), "all", spec);
    case.create_app(json!({"metadata": {"namespace": control}, "spec": using(plugin)}));
    await_made(&case, &made);
}

#[test]
fn a_source_stays_its_plugins_until_that_plugin_lets_go() {
    let (case, sockets) = start("plugin-discovered", Value::Null);
    let spec = json!({"generate": shell("sed s/raw/filled/ objects.yaml"), "discover": {"fileName": "./*.marker"}});
    let failing = json!({"generate": shell("false"), "discover": {"find": shell("grep absent /dev/null")}});
    let _other = sidecar(Server::Windlass, sockets.path(), "another", failing);
    let plugin = sidecar(Server::Windlass, sockets.path(), "fill", spec.clone());
    case.repo.write("app/a.marker", "").write_objects("plain/a.yaml", &[note("plain", "raw")]);
    let commit = case.commit(&[note("made", "raw")]);
    let app = case.app(automated());
    app.await_deployed(&commit);

    // Killed, it leaves its socket. Then that goes too, as in a new Pod.
    drop(plugin);
    let commit = case.repo.write("app/note.txt", "").commit();
    app.refresh();
    assert!(app.await_condition("ComparisonError").contains("'fill'"));
    case.other_app("plain", automated()).await_deployed(&commit);
    fs::remove_file(sockets.join("fill.sock")).unwrap();
    case.start_windlass();
    assert!(app.failing_sync(json!({})).contains("'fill'"));
    await_made(&case, "filled");

    let _plugin = sidecar(Server::Windlass, sockets.path(), "fill", spec);
    app.await_deployed(&commit);
    case.repo.remove("app/a.marker").commit();
    app.refresh();
    await_made(&case, "raw");
}

#[test]
fn a_plugin_is_sent_and_kept_and_stopped_as_the_parameters_say() {
    let parameters = json!({
        "reposerver.plugin.tar.exclusions": "*/*.png; large",
        "reposerver.plugin.use.manifest.generate.paths": "true",
        "reposerver.repo.cache.expiration": "1s",
        "controller.repo.server.timeout.seconds": "5",
    });
    let (case, sockets) = start("plugin-parameters", parameters);
    let (vault, stopped) = (sockets.write("vault", "old").unwrap(), sockets.join("stopped"));
    let list = printing(&format!("$(cat {}) $(cd .. && find . -type f -perm 644 | sort | xargs)", vault.display()));
    let slow = shell(&format!("trap 'touch {}' TERM; sleep 100 & wait", stopped.display()));
    let _plugins = [("list", list), ("slow", slow), ("large", shell("yes"))]
        .map(|(name, command)| sidecar(Server::Windlass, sockets.path(), name, json!({"generate": command})));
    for file in ["team/app/a.txt", "team/app/a.png", "team/base/b.txt", "team/large/c.txt", "other/d.txt"] {
        case.repo.write(file, "");
    }
    case.repo.commit();
    let spec = |name: &str| using(json!({"name": name})).with(json!({"source": {"path": "team/app"}}));
    let app = case.create_app(json!({"spec": spec("list")}).annotated("manifest-generate-paths", ".;../base"));
    await_made(&case, "old ./app/a.txt ./base/b.txt");
    fs::write(&vault, "new").unwrap();
    app.patch(json!({"spec": {"syncPolicy": {"automated": {"selfHeal": true}}}}));
    wait::until("the render to expire", || {
        app.refresh();
        text(&case.live("ConfigMap", "made")["data"]["value"]).starts_with("new")
    });
    assert!(case.other_app("slow", spec("slow")).await_condition("ComparisonError").contains("limit of 5 seconds"));
    wait::until("the command to get SIGTERM", || stopped.exists());
    assert!(case.other_app("large", spec("large")).await_condition("ComparisonError").contains("32 MiB"));
}

#[test]
fn git_credentials_go_only_to_a_plugin_that_asks_and_only_for_the_own_repository() {
    let (case, sockets) = start("plugin-credentials", Value::Null);
    let login = secret("login", json!({"url": crate::harness::GIT.url(), "username": "bot", "password": "hunter-two"}));
    let labels = json!({"metadata": {"labels": {"argocd.argoproj.io/secret-type": "repo-creds"}}});
    case.kube.create(&case.control_namespace, &login.with(labels));
    let fill = |url: &str| format!("$(echo url={url} | GIT_TERMINAL_PROMPT=0 git credential fill | grep password)");
    let said =
        format!("own {} other {}.", fill("$ARGOCD_APP_SOURCE_REPO_URL"), fill("$ARGOCD_APP_SOURCE_REPO_URL-other"));
    let _plugins = [("asks", true), ("quiet", false)].map(|(name, asks)| {
        let spec = json!({"generate": shell(&format!("echo \"{said}\" >&2; false")), "provideGitCreds": asks});
        sidecar(Server::ArgoCd, sockets.path(), name, spec)
    });
    case.commit(&[]);
    let app = case.app(using(json!({"name": "asks"})));
    app.until("the masked password", |app| {
        app["status"]["conditions"].to_string().contains("own password=++++++++ other .")
    });
    let quiet = case.other_app("quiet", json!({"source": {"path": "app", "plugin": {"name": "quiet"}}}));
    assert!(quiet.await_condition("ComparisonError").contains("own  other ."));
}
