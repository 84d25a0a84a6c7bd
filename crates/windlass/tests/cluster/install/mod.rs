//! The chart: installed with Helm on a real API server, with the program run as each of its Pods says.

mod dex;
mod files;
mod image;
mod pods;
pub mod release;
mod switch;

use windlass_testbed::free_port;

use self::pods::Pods;
use self::release::Release;
use crate::harness::objects::{self, automated, deployment, note, object};
use crate::harness::{App, GIT, HOME, IN_CLUSTER, Kube, Value, With, json, start_control_plane, text, wait};

const CRDS: &str = "CustomResourceDefinition";

/// An Application that deploys a Deployment and these objects to the namespace `name`, from a new repository.
fn application(name: &str, more: &[Value]) -> Value {
    let repo = GIT.repo(name).unwrap();
    repo.write_objects("app/objects.yaml", &[&[deployment("web", "1")], more].concat()).commit();
    let spec = json!({
        "project": "default",
        "source": {"repoURL": repo.url(), "path": "app", "targetRevision": "main"},
        "destination": {"server": IN_CLUSTER, "namespace": name},
    });
    object("argoproj.io/v1alpha1", "Application", name).with(json!({"spec": spec.with(automated())}))
}

#[track_caller]
fn await_deployed(kube: &Kube, release: &Release, name: &str) {
    let status = || kube.get("Application", &release.namespace, name).unwrap_or_default()["status"].take();
    let is_deployed = |status: &Value| status["sync"]["status"] == "Synced" && status["health"]["status"] == "Healthy";
    assert!(wait::poll(wait::PATIENCE, || Some(status()).filter(is_deployed)).is_some(), "{}", status());
    assert!(kube.get("Deployment", name, "web").is_some());
}

#[test]
fn a_first_install_deploys_and_guards_and_its_crds_are_upgraded_and_kept() {
    let plane = start_control_plane();
    let (kube, release) = (plane.kube(), Release::new(&plane, "argocd"));
    let values = json!({
        "admission": {"enabled": true, "failurePolicy": "Fail", "port": free_port().unwrap()},
        "config": {"params": {"server.insecure": true}, "rbac": {"policy.default": "role:readonly"}},
        "ingress": {"enabled": true, "host": "cd.example", "backendPort": "http", "tlsSecret": "cd"},
        "networkPolicy": {"enabled": true, "apiFrom": [{"podSelector": {}}]},
    });
    release.upgrade(&values);
    let pods = Pods::start(&release, 1);
    pods.route("windlass-admission");
    let setting = |name, key: &str| text(&kube.get("ConfigMap", "argocd", name).unwrap()["data"][key]).to_owned();
    let has_defaults = || {
        setting("argocd-cm", "resource.exclusions").contains("EndpointSlice")
            && setting("argocd-ssh-known-hosts-cm", "ssh_known_hosts").contains("github.com ssh-ed25519")
    };
    assert!(has_defaults());
    assert!(pods.get("all", 8080, "/api/version").contains("windlass"), "server.insecure turns TLS off");

    let rule = json!({"name": "pin", "stage": "Application", "when": "app.metadata.name == 'loose'", "action": "Deny", "message": "pin it"});
    kube.create(
        "argocd",
        &object("windlass.dev/v1alpha1", "ChangePolicy", "own").with(json!({"spec": {"rules": [rule]}})),
    );
    for policy in ["recommended", "own"] {
        let is_ready = |policy: Value| policy["status"]["conditions"][0]["status"] == "True";
        wait::until("the policy to be in force", || kube.get("ChangePolicy", "argocd", policy).is_some_and(is_ready));
    }
    kube.create("", &objects::namespace("chart-first"));
    let wanted = application("chart-first", &[object("rbac.authorization.k8s.io/v1", "ClusterRole", "chart-first")]);
    kube.create("argocd", &wanted);
    await_deployed(kube, &release, "chart-first");
    let loose = wanted.with(json!({"metadata": {"name": "loose"}}));
    let refusal = kube.request("POST", &kube.path("Application", "argocd", ""), Some(&loose)).unwrap_err().to_string();
    assert!(refusal.contains("denied the request") && refusal.contains("pin it"), "{refusal}");

    // The CRD as an older release might have had it.
    let crd = "applications.argoproj.io";
    kube.patch(CRDS, "", crd, &json!({"spec": {"names": {"shortNames": ["old"]}}}));
    let certificate = || kube.get("Secret", "argocd", "windlass-admission-tls").unwrap()["data"].take();
    let before = certificate();
    release.upgrade(&values.clone().with(json!({"config": {"rbac": null}})));
    assert_eq!(kube.get(CRDS, "", crd).unwrap()["spec"]["names"]["shortNames"], json!(["app", "apps"]));
    assert!(certificate() == before, "the certificate is kept");
    let elsewhere = windlass_mtls::Authority::new().unwrap().issue(&["renamed.argocd.svc"]).unwrap().certificate;
    let planted =
        kube.patch("Secret", "argocd", "windlass-admission-tls", &json!({"stringData": {"tls.crt": elsewhere}}));
    wait::until("a certificate for the Service's own name", || certificate() != planted["data"]);
    assert!(has_defaults() && kube.get("ChangePolicy", "argocd", "recommended").is_some(), "it stays a fresh one");
    assert_eq!(kube.get("ConfigMap", "argocd", "argocd-rbac-cm").unwrap()["data"], Value::Null);
    release.upgrade(&values.with(json!({"policy": {"recommended": false}})));
    assert!(kube.get("ChangePolicy", "argocd", "recommended").is_none());

    release.helm(&["uninstall", "windlass"]).unwrap();
    assert!(kube.get("Deployment", "argocd", "windlass").is_none());
    assert!(kube.get(CRDS, "", crd).unwrap()["metadata"]["deletionTimestamp"].is_null());
    assert!(kube.get("Application", "argocd", "chart-first").is_some());
    assert!(kube.get("ConfigMap", "argocd", "argocd-cmd-params-cm").is_some());
}

#[test]
fn with_roles_alone_it_deploys_to_its_namespaces_and_no_other() {
    let (kube, release, name) = (HOME.kube(), Release::new(&HOME, "chart-narrow-control"), "chart-narrow");
    kube.create("", &objects::namespace(name));
    kube.create("", &objects::crd("Narrow"));
    kube.path("Narrow", "", "");
    release.upgrade(&json!({"rbac": {"clusterWide": false, "namespaces": [name]}, "policy": {"recommended": true}}));
    assert!(kube.get("ClusterRoleBinding", "", &format!("windlass.{}", release.namespace)).is_none());
    let audit = HOME.audit();
    let pods = Pods::start(&release, 1);

    let wanted = application(name, &[objects::custom("Narrow", "one", json!({"size": 1}))]);
    let template = json!({"metadata": {"name": "{{name}}"}, "spec": wanted["spec"]});
    let set = json!({"spec": {"generators": [{"list": {"elements": [{"name": name}]}}], "template": template}});
    kube.create(&release.namespace, &object("argoproj.io/v1alpha1", "ApplicationSet", "set").with(set));
    await_deployed(kube, &release, name);
    assert!(pods.as_admin(&format!("app tree {name}")).contains("Pod"));

    let outside = json!({"metadata": {"name": "outside"}, "spec": {"destination": {"namespace": "default"}}});
    kube.create(&release.namespace, &wanted.with(outside));
    let told = App::named(&release.namespace, "outside").await_condition("ComparisonError");
    assert!(told.contains("default"), "{told}");
    let account = format!("system:serviceaccount:{}:windlass", release.namespace);
    let mut refused = audit.requests();
    // A CRD is asked for first, and the published schema serves in its place.
    refused.retain(|request| {
        request.user == account && request.code == 403 && request.resource != "customresourcedefinitions"
    });
    assert!(refused.is_empty(), "{refused:?}");
}

#[test]
fn the_split_roles_deploy_together_and_keep_their_certificates() {
    let (kube, release, name) = (HOME.kube(), Release::new(&HOME, "chart-split-control"), "chart-split");
    let values = json!({"split": {"enabled": true, "server": {"replicas": 1}}, "networkPolicy": {"enabled": true}});
    release.upgrade(&values);
    let certificates = || {
        ["internal", "repo"]
            .map(|role| kube.get("Secret", &release.namespace, &format!("windlass-{role}-tls")).unwrap()["data"].take())
    };
    let pods = Pods::start(&release, 5);
    let before = certificates();
    release.upgrade(&values);
    kube.delete("Secret", &release.namespace, "windlass-repo-tls");
    wait::until("the Secret to be back", || kube.get("Secret", &release.namespace, "windlass-repo-tls").is_some());
    assert!(certificates() == before, "the certificates are kept");
    assert!(
        before[1].as_object().unwrap().values().all(|pem| *pem != before[0]["tls.key"]),
        "the repo role cannot call"
    );

    kube.create("", &objects::namespace(name));
    kube.create(&release.namespace, &application(name, &[]));
    await_deployed(kube, &release, name);
    pods.as_admin(&format!("app diff {name}"));
    assert!(kube.get("Pod", &release.namespace, "windlass-controller-1").is_some());
    assert_eq!(kube.list("PodDisruptionBudget", &release.namespace).len(), 3);
    let fetches = |role| pods.get(role, 8082, "/metrics").contains("argocd_git_request_total{");
    assert!(fetches("repo") && !fetches("controller") && !fetches("server"), "only the repo role reads Git");
}

#[test]
fn what_argo_cd_has_installed_is_used_and_left_as_it_is() {
    let (kube, release) = (HOME.kube(), Release::new(&HOME, "chart-beside-control"));
    let selector = json!({"app.kubernetes.io/name": "argocd-server", "app.kubernetes.io/instance": "argo"});
    let service =
        json!({"spec": {"selector": selector, "ports": [{"name": "https", "port": 443, "targetPort": 8080}]}});
    kube.create(&release.namespace, &object("v1", "Service", "argocd-server").with(service));
    kube.create(&release.namespace, &note("argocd-cm", "theirs"));
    kube.create(&release.namespace, &objects::secret("argocd-secret", json!({"server.secretkey": "theirs"})));
    let theirs = || {
        [
            ("Service", "argocd-server"),
            ("ConfigMap", "argocd-cm"),
            ("Secret", "argocd-secret"),
            (CRDS, "applications.argoproj.io"),
        ]
        .map(|(kind, name)| kube.get(kind, &release.namespace, name).unwrap()["metadata"]["resourceVersion"].take())
    };
    let before = theirs();

    release.upgrade(&json!({}));
    let pod = wait::until_some("the Pod", || kube.list("Pod", &release.namespace).pop());
    for (label, value) in selector.as_object().unwrap() {
        assert_eq!(text(&pod["metadata"]["labels"][label]), value);
    }
    assert!(kube.list("ChangePolicy", &release.namespace).is_empty());
    assert!(kube.get("ConfigMap", &release.namespace, "argocd-ssh-known-hosts-cm").is_none());
    let refusal = release.try_upgrade(&json!({"config": {"cm": {"url": "https://cd.example"}}})).unwrap_err();
    assert!(refusal.contains("argocd-cm") && refusal.contains("exists"), "{refusal}");
    release.helm(&["uninstall", "windlass"]).unwrap();
    assert_eq!(theirs(), before);
}

#[test]
fn with_the_printed_values_helm_takes_over_the_settings_and_gives_them_back() {
    let (kube, release) = (HOME.kube(), Release::new(&HOME, "chart-by-hand-control"));
    let backend = json!({"service": {"name": "argocd-server", "port": {"number": 443}}});
    let service =
        json!({"selector": {"app.kubernetes.io/name": "argocd-server"}, "ports": [{"port": 443, "targetPort": 8080}]});
    let theirs = [
        objects::config_map("argocd-cm", json!({"url": "https://cd.example"})),
        object("v1", "Service", "argocd-server").with(json!({"spec": service})),
        object("networking.k8s.io/v1", "Ingress", "cd").with(json!({"spec": {"defaultBackend": backend}})),
    ];
    let essence = |object: Value| json!([object["metadata"]["uid"], object["data"], object["spec"]]);
    let before = theirs.clone().map(|object| essence(kube.create(&release.namespace, &object)));

    let mut migrate = std::process::Command::new(crate::harness::binary());
    migrate.args(["migrate", "values", "--namespace", &release.namespace, "--kubeconfig"]).arg(HOME.admin_kubeconfig());
    let (values, directory) =
        (release::outcome(&mut migrate).unwrap(), windlass_testbed::Scratch::new("values").unwrap());
    assert!(values.contains("https://cd.example") && values.contains("Ingress"), "{values}");
    let (chart, file) = (release::chart(), directory.write("values.yaml", values).unwrap());
    release
        .helm(&["install", "windlass", chart.to_str().unwrap(), "--take-ownership", "--values", file.to_str().unwrap()])
        .unwrap();
    assert!(Pods::start(&release, 1).api_address().is_some());
    release.helm(&["uninstall", "windlass"]).unwrap();
    let live =
        |object: Value| kube.get(text(&object["kind"]), &release.namespace, text(&object["metadata"]["name"])).unwrap();
    assert_eq!(theirs.map(live).map(essence), before);
}
