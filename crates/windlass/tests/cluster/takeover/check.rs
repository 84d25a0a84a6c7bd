use windlass_testbed::{ArgoCd, Programs, Scratch};

use crate::harness::objects::{self, automated, config_map, deployment, note, object, secret};
use crate::harness::{App, Case, GIT, HOME, IN_CLUSTER, Value, With, binary, items, json, text};

/// Runs the check as a user of its own, and proves from the audit log that it wrote nothing anywhere.
#[track_caller]
fn check(namespace: &str, output: &str) -> (i32, String) {
    let (directory, user) = (Scratch::new("check").unwrap(), format!("checker-of-{namespace}"));
    let identity = HOME.client_certificate(&user, "system:masters").unwrap();
    let files =
        [("crt", identity.certificate), ("key", identity.key)].map(|(name, pem)| directory.write(name, pem).unwrap());
    let config = json!({
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "clusters": [{"name": "a", "cluster": {"server": HOME.url(), "certificate-authority-data": HOME.ca_data()}}],
        "users": [{"name": "a", "user": {"client-certificate": files[0], "client-key": files[1]}}],
    });
    let (audit, mut command) = (HOME.audit(), Programs::on_path().command(binary()));
    command.args(["migrate", "check", "--namespace", namespace, "--output", output, "--kubeconfig"]);
    let ran = command.arg(directory.write("kubeconfig", config.to_string()).unwrap()).output().unwrap();
    let mut requests = audit.requests();
    requests.retain(|request| request.user == user);
    assert!(!requests.is_empty(), "{}", String::from_utf8_lossy(&ran.stderr));
    requests.retain(|request| !["get", "list", "watch"].contains(&request.verb.as_str()) && !request.dry_run);
    assert!(requests.is_empty(), "{requests:?}");
    (ran.status.code().unwrap(), String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap())
}

#[track_caller]
fn report(namespace: &str) -> (i32, Value) {
    let (code, output) = check(namespace, "json");
    (code, serde_json::from_str(&output).unwrap_or_else(|_| panic!("{output}")))
}

fn writes(found: &Value) -> Vec<String> {
    let line = |write: &Value| ["when", "verb", "name"].map(|key| text(&write[key])).join(" ");
    items(&found["writes"]).iter().map(line).collect()
}

#[test]
fn what_the_real_argo_cd_has_synced_is_clean_but_for_a_true_disagreement() {
    let (kube, name, control) = (HOME.kube(), "check-real", "check-real-control");
    [name, control].iter().for_each(|namespace| drop(kube.create("", &objects::namespace(namespace))));
    let argo_cd = ArgoCd::start(&Programs::on_path(), kube, &HOME.admin_kubeconfig(), control).unwrap();
    let repo = GIT.repo(name).unwrap();
    let mut web = deployment("web", "1");
    web["spec"]["template"]["spec"]["hostNetwork"] = json!(false);
    repo.write_objects(
        "same/all.yaml",
        &[web, secret("login", json!({"user": "hush"})), objects::hook("PreSync", "first", "1")],
    );
    repo.write("same/kustomization.yaml", "resources: [all.yaml]");
    // Argo CD passes over a file that it cannot parse, unless it has all of a manifest's first words.
    repo.write_objects("other/all.yaml", &[note("a", "1")])
        .write("other/b.yaml", "apiVersion: v1\nKind: ConfigMap\nmetadata: {name: b");
    let commit = repo.commit();
    let deploy = |path: &str| {
        let source = json!({"repoURL": repo.url(), "path": path, "targetRevision": "main"});
        let spec =
            json!({"project": "default", "source": source, "destination": {"server": IN_CLUSTER, "namespace": name}});
        let application = object("argoproj.io/v1alpha1", "Application", &format!("{name}-{path}"));
        kube.create(control, &application.with(json!({"spec": spec.with(automated())})));
        App::named(control, &format!("{name}-{path}")).await_deployed(&commit);
    };
    deploy("same");
    let (code, page) = check(control, "text");
    assert!(code == 0 && page.contains("0 of 1 Applications"), "{page}");

    deploy("other");
    drop(argo_cd);
    kube.patch("Secret", name, "login", &json!({"stringData": {"user": "changed"}}));
    let (code, found) = report(control);
    let [other, same] = items(&found["applications"]) else { panic!("{found}") };
    assert!(code == 1 && text(&other["problems"][0]).contains("other/b.yaml"), "{found}");
    let difference = &same["differences"][1];
    assert_eq!(
        [&difference["object"]["name"], &difference["stored"], &difference["windlass"], &difference["cause"]],
        ["login", "Synced", "OutOfSync", "data.user"]
    );
    assert!(writes(same).contains(&"atOnce update login".into()) && !found.to_string().contains("hush"), "{found}");
    assert!(writes(same).iter().all(|write| write.ends_with("login") || write.starts_with("nextSync")), "{found}");
}

#[test]
fn the_writes_that_it_foretells_are_the_ones_that_follow() {
    let case = Case::with_own_windlass("check-writes", &[], json!({}));
    let commit = case.commit(&[note("edited", "1"), note("deleted", "1"), note("same", "1")]);
    let app = case.app(automated());
    app.await_deployed(&commit);
    case.windlass().terminate().unwrap();
    case.edit("ConfigMap", "edited", json!({"data": {"value": "2"}}));
    case.kube.delete("ConfigMap", &case.name, "deleted");
    case.create(&note("stray", "1").annotated("tracking-id", "check-writes:/ConfigMap:check-writes/stray"));

    let (code, found) = report(&case.control_namespace);
    let mut foretold = writes(&found["applications"][0]);
    foretold.sort();
    assert_eq!(
        (code, foretold),
        (1, ["atOnce create deleted", "atOnce delete stray", "atOnce update edited"].map(String::from).into())
    );
    let (audit, page) = (HOME.audit(), check(&case.control_namespace, "text").1);
    assert!(page.contains("not its object -> to be pruned") && page.contains("Writes at once: 3."), "{page}");
    case.start_windlass();
    case.await_gone("ConfigMap", "stray");
    case.await_object("ConfigMap", "deleted");
    app.await_deployed(&commit);
    let mut written: Vec<_> =
        audit.writes_in(&case.name).into_iter().filter(|one| one.user == "windlass").map(|one| one.name).collect();
    written.sort();
    assert_eq!(written, ["deleted", "edited", "stray"]);
}

#[test]
fn each_feature_in_use_that_windlass_lacks_is_listed() {
    let (kube, control) = (HOME.kube(), "check-gaps");
    kube.create("", &objects::namespace(control));
    let (code, told) = check(control, "text");
    assert!(code == 2 && told.contains("--namespace"), "{told}");

    let argo = |kind, name, body| object("argoproj.io/v1alpha1", kind, name).with(body);
    let typed = |name, kind: &str, data| {
        secret(name, data).with(json!({"metadata": {"labels": {"argocd.argoproj.io/secret-type": kind}}}))
    };
    let (repo, destination) = (GIT.repo(control).unwrap(), json!({"server": IN_CLUSTER, "namespace": control}));
    repo.write_objects("app/a.yaml", &[note("a", "<path:vault>")]).commit();
    let spec =
        json!({"project": "default", "source": {"repoURL": repo.url(), "path": "app"}, "destination": destination});
    let resources = json!([
        {"group": "route.openshift.io", "kind": "Route", "name": "a"},
        {"group": "argoproj.io", "kind": "Rollout", "name": "a"},
        {"group": "numaflow.numaproj.io", "kind": "Pipeline", "name": "a"},
        {"group": "apps", "kind": "StatefulSet", "namespace": control, "name": "argocd-application-controller"},
    ]);
    let mut repo_server = deployment("argocd-repo-server", "1").with(json!({"spec": {"replicas": 0}}));
    repo_server["spec"]["template"]["spec"]["containers"][0]["args"] =
        json!(["argocd-repo-server", "--allow-oob-symlinks"]);
    let exec = json!({"execProviderConfig": {"command": "kubelogin", "env": {"TOKEN": "hush"}}}).to_string();
    let oidc = "{issuer: 'https://127.0.0.1:1', clientID: a, enableUserInfoGroups: true, userInfoPath: /userinfo}";
    for object in [
        config_map(
            "argocd-cm",
            json!({"url": "https://cd.example", "dex.config": "connector: []", "oidc.config": oidc, "statusbadge.enabled": "true", "ui.cssurl": "a",
                "resource.customizations.health.example.com_Sound": "return {status = obj.status.phase}",
                "resource.customizations.health.example.com_Broken": "if obj then",
                "project.links": "[{title: a, url: 'https://a', iff: 'false'}, {title: b, ulr: 'https://b'}]"}),
        ),
        object("networking.k8s.io/v1", "Ingress", "hooks").with(json!({"spec": {"defaultBackend": {"service": {"name": "argocd-applicationset-controller", "port": {"number": 7000}}}}})),
        config_map(
            "argocd-cmd-params-cm",
            json!({"hydrator.enabled": "true", "redis.db": "1", "applicationsetcontroller.policy": "create-only"}),
        ),
        config_map(
            "argocd-notifications-cm",
            json!({"service.slack": "token: hush", "service.newrelic": "apiKey: hush", "trigger.a": "[{when: 'app.('}]", "template.b": "message: '{{ end }}'"}),
        ),
        typed("azure", "cluster", json!({"server": "https://127.0.0.1:1", "config": exec})),
        typed("pushed-to", "repository-write", json!({})),
        repo_server,
        windlass_core::project::default_project(control),
        argo("AppProject", "signed", json!({"spec": {"signatureKeys": [{"keyID": "A"}]}})),
        argo("Application", "vault", json!({"spec": spec, "status": {"sourceType": "Plugin", "resources": resources}})),
        argo(
            "ApplicationSet",
            "new",
            json!({"spec": {
                "generators": [{"list": {"elements": [{"name": "made"}]}}], "template": {"metadata": {"name": "{{name}}"}, "spec": spec},
            }}),
        ),
    ] {
        kube.create(control, &object);
    }
    let (code, found) = report(control);
    let gaps: Vec<_> = items(&found["gaps"])
        .iter()
        .map(|gap| format!("{} {} {}", text(&gap["topic"]), gap["message"], gap["usedBy"]))
        .collect();
    let expected = [
        ("selfManagement", "Application vault"),
        ("hydrator", "Secret pushed-to"),
        ("notifications", "newrelic is not supported"),
        ("notifications", "trigger.a"),
        ("notifications", "template.b"),
        ("clusters", "WINDLASS_ALLOW_EXEC"),
        ("repositories", "Ingress hooks"),
        ("settings", "ui.cssurl"),
        ("settings", "hydrator.enabled"),
        ("settings", "the health check of example.com/Broken"),
        ("access", "connectors"),
        ("access", "oidc.config is set too"),
        ("access", "unknown key iff"),
        ("access", "link 2 of project.links is left out"),
        ("flags", "--allow-oob-symlinks"),
        ("actions", "numaflow.numaproj.io/Pipeline"),
    ];
    assert!(code == 1 && gaps.len() == expected.len() && !found.to_string().contains("hush"), "{gaps:#?}");
    for (gap, (topic, part)) in gaps.iter().zip(expected) {
        assert!(gap.starts_with(topic) && gap.contains(part), "{gap}");
    }
    assert_eq!(writes(&found["applicationSets"][0]), ["atOnce create made"]);
    assert!(found["notes"].to_string().contains("do not apply: redis.db"), "{found}");
}

#[test]
fn what_would_stop_the_start_or_begin_to_roll_is_listed() {
    let (kube, control) = (HOME.kube(), "check-start");
    kube.create("", &objects::namespace(control));
    let refused = json!({
        "applicationsetcontroller.policy": "create-onyl",
        "applicationsetcontroller.scm.root.ca.path": "/nonexistent/ca.crt",
        "reposerver.tls.maxversion": "1.2",
        "server.rootpath": "/a b",
        "controller.sync.wave.delay.seconds": "2s",
    });
    let spec = json!({
        "generators": [{"list": {"elements": []}}],
        "template": {"metadata": {"name": "a"}, "spec": {"project": "default", "destination": {}}},
        "strategy": {"type": "RollingSync", "rollingSync": {"steps": [{}]}},
    });
    for object in [
        config_map("argocd-cm", json!({"resource.exclusions": "- apiGroup: [velero.io]"})),
        config_map("argocd-cmd-params-cm", refused.clone()),
        object("argoproj.io/v1alpha1", "ApplicationSet", "stepped").with(json!({"spec": spec})),
    ] {
        kube.create(control, &object);
    }
    let (code, found) = report(control);
    let names = |key: &str, part: &str| {
        items(&found["gaps"])
            .iter()
            .any(|gap| text(&gap["message"]).contains(key) && text(&gap["message"]).contains(part))
    };
    assert!(code == 1 && names("resource.exclusions", "apiGroup is unknown"), "{found}");
    assert!(refused.as_object().unwrap().keys().all(|key| names(key, "does not start")), "{found}");
    assert!(text(&found["applicationSets"][0]["problems"][0]).contains("RollingSync"), "{found}");

    let decided = json!({"data": {"applicationsetcontroller.enable.progressive.syncs": "false"}});
    kube.patch("ConfigMap", control, "argocd-cmd-params-cm", &decided);
    assert_eq!(report(control).1["applicationSets"], json!([]));
}
