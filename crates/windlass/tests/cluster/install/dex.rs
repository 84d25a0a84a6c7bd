//! The chart's Dex. A script stands in for that program, and records what it is started with.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use windlass_core::yaml;
use windlass_testbed::{Programs, Scratch};

use super::pods::Pods;
use super::release::{Release, outcome};
use crate::harness::objects::secret;
use crate::harness::{HOME, Value, With, binary, json, text, wait};

/// It runs in the Pod's directory. The last line of `starts` has its process.
const STAND_IN: &str = r#"#!/bin/sh
[ "$1" = serve ] || exit 2
cp "$2" served.yaml && echo "$$ $DEX_CONTINUE_ON_CONNECTOR_FAILURE" >> starts && exec sleep 3600
"#;

const CONFIG: &str = "
logger: {level: debug}
storage: {type: etcd}
oauth2: {passwordConnector: ldap}
expiry: {idTokens: 1h}
connectors:
  - {type: github, id: github, name: GitHub, config: {clientID: 0123, clientSecret: $github, redirectURI: wrong}}
  - {type: saml, id: saml, name: SAML, config: {caData: '$sso:ca', insecureSkipSignatureValidation: no}}
  - {type: ldap, id: ldap, name: LDAP, config: {bindPW: '$unlabelled:password', bindDN: $BIND_DN}}
staticClients:
  - {id: workflows, name: Workflows, secret: '$sso:client', redirectURIs: ['https://workflows.example/callback']}
staticPasswords:
  - {email: a@example.com, hash: $2a$10$abc}
";

/// Puts the stand-in into a directory.
pub fn install_stand_in(directory: &Path) {
    fs::write(directory.join("dex"), STAND_IN).unwrap();
    fs::set_permissions(directory.join("dex"), fs::Permissions::from_mode(0o755)).unwrap();
}

fn dex_config(namespace: &str, flags: &[&str]) -> String {
    let mut command = Command::new(binary());
    command.args(["dex", "config", "--tls-dir=/tmp", "--namespace", namespace]).args(flags);
    outcome(command.arg("--kubeconfig").arg(HOME.admin_kubeconfig())).unwrap()
}

/// Both are the same but for Dex's gRPC API, and for the names that a consent screen shows.
fn compare_with_argo_cd(namespace: &str, flags: &[&str]) {
    let directory = Scratch::new("gendexcfg").unwrap();
    let mut command = Programs::on_path().command("argocd");
    command.env("ARGOCD_BINARY_NAME", "argocd-dex").args(["gendexcfg", "--namespace", namespace]).args(flags);
    outcome(command.arg("--kubeconfig").arg(HOME.admin_kubeconfig()).arg("--out").arg(directory.join("out"))).unwrap();
    let texts = [fs::read_to_string(directory.join("out")).unwrap(), dex_config(namespace, &["--show-secrets"])];
    let [mut theirs, ours] = texts.map(|text| yaml::parse(&text).unwrap());
    assert!(theirs.as_object_mut().unwrap().remove("grpc").is_some());
    for own in 0..3 {
        theirs["staticClients"][own]["name"] = ours["staticClients"][own]["name"].clone();
    }
    assert_eq!(ours, theirs);
}

#[test]
fn dex_gets_argo_cds_configuration_and_is_started_anew_when_that_changes() {
    let (kube, release) = (HOME.kube(), Release::new(&HOME, "chart-dex-control"));
    let namespace = release.namespace.as_str();
    let labelled = json!({"metadata": {"labels": {"app.kubernetes.io/part-of": "argocd"}}});
    for object in [
        secret("argocd-secret", json!({"github": "hush\n"}))
            .with(labelled.clone())
            .with(json!({"data": {"server.secretkey": "/wD+gA=="}})),
        secret("sso", json!({"ca": "hush: 1\nhush: 2", "client": "0777"})).with(labelled.clone()),
        secret("unlabelled", json!({"password": "hush"})),
        secret("unlisted", json!({"password": "hush"})).with(labelled),
        secret("argocd-dex-server-tls", json!({"tls.crt": "certificate", "tls.key": "key"})),
    ] {
        kube.create(namespace, &object);
    }
    let cm =
        json!({"url": "https://cd.example/cd", "additionalUrls": "['https://other.example/']", "dex.config": CONFIG});
    release.upgrade(&json!({
        "replicas": 0,
        "config": {"cm": cm, "params": {"dexserver.connector.failure.continue": false}},
        "dex": {"enabled": true, "pod": {"env": {"WINDLASS_DEX_INTERVAL": 1}}},
        "networkPolicy": {"enabled": true},
    }));
    compare_with_argo_cd(namespace, &[]);
    let masked = dex_config(namespace, &[]);
    assert!(masked.contains("$github") && !masked.contains("hush"), "{masked}");

    let mut pods = Pods::new(&HOME, namespace);
    wait::until("Dex's Pod", || {
        pods.follow();
        pods.running().len() == 1
    });
    let read = |name: &str| fs::read_to_string(pods.directory("dex").join(name)).unwrap_or_default();
    let await_start = |count: usize| -> Value {
        wait::until("Dex to start", || read("starts").lines().count() >= count);
        assert_eq!(read("starts").lines().count(), count);
        yaml::parse(&read("served.yaml")).unwrap()
    };
    let processes =
        || read("starts").lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect::<Vec<_>>();
    let alive = || processes().iter().filter(|id| Path::new("/proc").join(id).exists()).count();
    let certificate = |served: &Value| fs::read_to_string(text(&served["web"]["tlsCert"])).unwrap();
    let served = await_start(1);
    assert_eq!(served["connectors"][0]["config"]["clientSecret"], "hush");
    assert!(certificate(&served) == "certificate" && read("starts").ends_with(" false\n"));

    kube.patch("ConfigMap", namespace, "argocd-cm", &json!({"data": {"ui.bannercontent": "no concern of Dex's"}}));
    wait::stays("Dex runs on", || processes().len() == 1);
    kube.patch("Secret", namespace, "sso", &json!({"stringData": {"client": "new"}}));
    assert_eq!((&await_start(2)["staticClients"][3]["secret"], alive()), (&json!("new"), 1));
    fs::remove_file(pods.directory("dex").join("tls/tls.crt")).unwrap();
    assert!(certificate(&await_start(3)).starts_with("-----BEGIN CERTIFICATE"));
    outcome(Command::new("sh").args(["-c", "kill $0", &processes()[2]])).unwrap();
    await_start(4);

    let edit = |config: &str| kube.patch("ConfigMap", namespace, "argocd-cm", &json!({"data": {"dex.config": config}}));
    edit("connectors: [{type: ldap, config: {bindPW: '$unlisted:password'}}]");
    wait::until("Dex to stop", || alive() == 0 && read("loader.log").contains("cannot read secrets/unlisted"));
    let parameters =
        json!({"dexserver.disable.tls": "true", "dexserver.log.level": "warn", "dexserver.log.format": "text"});
    kube.patch("ConfigMap", namespace, "argocd-cmd-params-cm", &json!({"data": parameters}));
    edit("{connectors: [{type: mockCallback}], oauth2: {skipApprovalScreen: false}}");
    assert!(await_start(5)["web"]["http"].is_string() && !read("loader.log").contains("hush"));
    compare_with_argo_cd(namespace, &["--disable-tls", "--loglevel=warn", "--logformat=text"]);
}
