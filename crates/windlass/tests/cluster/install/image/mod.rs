//! The image, run as the chart's Pod.

mod container;
mod hosts;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use windlass_testbed::{Repo, Scratch};

use self::container::Container;
use self::hosts::Hosts;
use super::release::Release;
use crate::harness::objects::{self, automated, note, object, secret};
use crate::harness::{App, GIT, HOME, IN_CLUSTER, Value, With, json, text, wait};

const SOURCES: [&str; 3] = ["directory", "helm", "kustomize"];

struct Installation {
    release: Release<'static>,
    pod: Value,
    repo: Repo,
    hosts: Hosts,
}

impl Installation {
    fn new(name: &str, values: Value) -> Self {
        let (release, hosts, kube) = (Release::new(&HOME, name), Hosts::start(), HOME.kube());
        let script = json!({"resource.customizations.health.ConfigMap": "return {status = 'Healthy'}"});
        let config =
            json!({"cm": script, "tlsCerts": {"127.0.0.1": hosts.authority}, "sshKnownHosts": hosts.known_host});
        release.upgrade(&values.with(json!({"config": config})));
        let pod = wait::until_some("the Pod", || kube.list("Pod", name).pop());
        let credentials = secret("ssh", json!({"url": hosts.ssh_url, "sshPrivateKey": hosts.private_key}));
        kube.create(
            name,
            &credentials.with(json!({"metadata": {"labels": {"argocd.argoproj.io/secret-type": "repo-creds"}}})),
        );
        let (key, age) = crate::sops::age_key();
        kube.create(name, &key);
        let repo = GIT.repo(name).unwrap();
        repo.write("helm/values.yaml", crate::sops::encrypted(&age, &json!({"password": "hush"})));
        Self { release, pod, repo, hosts }
    }

    /// It is valid for as long as the Secret of this name exists.
    fn token(&self, secret_name: &str) -> String {
        let (kube, namespace) = (HOME.kube(), &self.release.namespace);
        kube.create(namespace, &secret(secret_name, json!({})));
        let path = kube.path("ServiceAccount", namespace, text(&self.pod["spec"]["serviceAccountName"])) + "/token";
        let spec = json!({"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": secret_name}}});
        text(&kube.request("POST", &path, Some(&spec)).unwrap()["status"]["token"]).to_owned()
    }

    fn commit(&self, value: &str) -> String {
        let jsonnet = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "jsonnet"}});
        self.repo
            .write("directory/a.jsonnet", jsonnet.to_string())
            .write_objects("directory/a.yaml", &[note("directory", value)]);
        self.repo
            .write("helm/Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}")
            .write_objects("helm/templates/a.yaml", &[note("helm", value)]);
        self.repo
            .write("kustomize/kustomization.yaml", "resources: [a.yaml]")
            .write_objects("kustomize/a.yaml", &[note("kustomize", value)]);
        self.repo.commit()
    }

    fn applications(&self) -> Vec<App> {
        let (kube, name, mut applications) = (HOME.kube(), &self.release.namespace, Vec::new());
        for (scheme, url) in [("https", &self.hosts.https_url), ("ssh", &self.hosts.ssh_url)] {
            let namespace = format!("{name}-{scheme}");
            kube.create("", &objects::namespace(&namespace));
            for path in SOURCES {
                let source = json!({"repoURL": format!("{url}/{name}"), "path": path, "targetRevision": "main"});
                let spec = json!({"project": "default", "source": source, "destination": {"server": IN_CLUSTER, "namespace": namespace}});
                let application = App::named(name, &format!("{namespace}-{path}"));
                kube.create(
                    name,
                    &object("argoproj.io/v1alpha1", "Application", &application.name)
                        .with(json!({"spec": spec.with(automated())})),
                );
                applications.push(application);
            }
        }
        applications
    }
}

/// Returns the Applications.
fn deploys_and_stops_cleanly(installation: &Installation) -> Vec<App> {
    let (kube, namespace, pod) = (HOME.kube(), &installation.release.namespace, &installation.pod);
    let expiring = installation.token("first");
    let mut container = Container::start(&HOME, pod, &expiring, &[]);
    let (commit, applications) = (installation.commit("1"), installation.applications());
    applications.iter().for_each(|application| drop(application.await_deployed(&commit)));

    let user = &pod["spec"]["securityContext"]["runAsUser"];
    let first =
        container.shell("cat /proc/1/status /proc/1/limits").unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    for part in
        [&format!("Uid: {user} "), "CapBnd: 0000000000000000", "NoNewPrivs: 1", "Seccomp: 2", "open files 1024 1024"]
    {
        assert!(first.contains(part), "{part}: {first}");
    }
    let installed =
        "windlass plugin-server --install /tmp && /tmp/argocd-cmp-server --help && argocd-cmp-server --help";
    assert_eq!(container.shell(installed).unwrap().matches("--config-dir-path").count(), 2);
    assert!(container.shell("touch /home/windlass/a /var/tmp/a").unwrap_err().contains("Read-only file system"));
    // The worker that ran the health check has a filter of its own, besides those of the runtime.
    let filters = container.shell("grep --no-filename Seccomp_filters /proc/[0-9]*/status | sort --unique").unwrap();
    assert_eq!(filters.lines().count(), 2, "{filters}");

    container.project(&HOME, pod, &installation.token("second"));
    kube.delete("Secret", namespace, "first");
    let stranger =
        windlass_testbed::Kube::new(&HOME.url(), &super::pods::decode(&HOME.ca_data().into()), &expiring).unwrap();
    wait::until("the first token to be refused", || stranger.request("GET", "/api", None).is_err());
    let commit = installation.commit("2");
    for application in &applications {
        application.refresh();
        application.await_deployed(&commit);
    }

    assert!(container.stop().success());
    let log = container.log();
    assert!(log.contains("stopping") && !log.contains("Landlock") && !log.contains("ERROR"), "{log}");
    let is_controller = |lease: &&Value| lease["metadata"]["labels"]["windlass.dev/lease"] == "controller";
    let leases = kube.list("Lease", namespace);
    assert_eq!(
        text(&leases.iter().find(is_controller).unwrap()["spec"]["holderIdentity"]),
        "",
        "its Lease is given up"
    );
    applications
}

#[test]
#[ignore = "needs root and the image; run it with: cargo xtask image --test"]
fn it_works_as_the_charts_user_and_confines_the_tools() {
    let installation = Installation::new("image", json!({}));
    let applications = deploys_and_stops_cleanly(&installation);

    // In Kustomize's place, a script that would succeed if it could start a shell and read the account's token.
    let directory = Scratch::new("probe").unwrap();
    let script = directory
        .write("kustomize", "#!/bin/sh\ntest -r /var/run/secrets/kubernetes.io/serviceaccount/token\n")
        .unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    let container = Container::start(
        &HOME,
        &installation.pod,
        &installation.token("third"),
        &[(script, "/usr/local/bin/kustomize")],
    );
    container.shell("kustomize").unwrap();
    let refusal = applications.last().unwrap().await_condition("ComparisonError");
    assert!(refusal.contains("Permission denied"), "{refusal}");
}

#[test]
#[ignore = "needs root and the image; run it with: cargo xtask image --test"]
fn it_works_as_a_user_that_openshift_picks() {
    let user = json!({"runAsUser": 1_000_660_000, "runAsGroup": 0, "fsGroup": 1_000_660_000});
    deploys_and_stops_cleanly(&Installation::new("image-any-user", json!({"pod": {"securityContext": user}})));
}
