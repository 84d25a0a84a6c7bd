//! The real Argo CD deploys itself from Git. One commit puts Windlass in its place, and its revert brings it back.

use std::fs;
use std::process::Command;

use windlass_testbed::{ArgoCdComponents, ControlPlane, Kubectl, Programs, Repo, Scratch, kubelet};

use super::pods::{Pods, decode};
use super::release::{chart, outcome};
use crate::harness::objects::{self, automated, config_map, containers, deployment, object, secret};
use crate::harness::{GIT, IN_CLUSTER, Value, With, binary, items, json, start_control_plane, text, wait};

const NAMESPACE: &str = "argocd";
const CONTROLLER: &str = "argocd-application-controller";
const NOTIFIER: &str = "argocd-notifications-controller";

/// What must be the same object, with the same data, at every step.
const LASTING: [(&str, &str); 11] = [
    ("ConfigMap", "argocd-cm"),
    ("ConfigMap", "argocd-notifications-cm"),
    ("ConfigMap", "argocd-rbac-cm"),
    ("CustomResourceDefinition", "applications.argoproj.io"),
    ("Ingress", "argocd-server"),
    ("Namespace", NAMESPACE),
    ("Secret", "argocd-notifications-secret"),
    ("Secret", "argocd-secret"),
    ("Secret", "repository"),
    ("Service", "argocd-dex-server"),
    ("Service", "argocd-server"),
];

/// A small installation of Argo CD, with objects of the user's own.
fn argo_cd(repo_replicas: u32) -> Vec<Value> {
    let of_argo_cd = |object: Value| {
        let labels =
            json!({"app.kubernetes.io/name": object["metadata"]["name"], "app.kubernetes.io/part-of": "argocd"});
        object.with(json!({"metadata": {"labels": labels}}))
    };
    let workload = |kind, name: &str, account: &str, more: Value| {
        let labels = json!({"app.kubernetes.io/name": name});
        let container = containers("1")[0].clone().with(json!({"args": [name]}));
        let template =
            json!({"metadata": {"labels": labels}, "spec": {"serviceAccountName": account, "containers": [container]}});
        let spec = json!({"selector": {"matchLabels": labels}, "template": template}).with(more);
        object("apps/v1", kind, name).with(json!({"spec": spec}))
    };
    let rbac = |kind, body| object("rbac.authorization.k8s.io/v1", kind, CONTROLLER).with(body);
    let subjects = [CONTROLLER, "argocd-server"]
        .map(|name| json!({"kind": "ServiceAccount", "name": name, "namespace": NAMESPACE}));
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": CONTROLLER});
    let service = |name: &str, port, target| {
        let ports = json!([{"name": "https", "port": port, "targetPort": target}]);
        object("v1", "Service", name)
            .with(json!({"spec": {"selector": {"app.kubernetes.io/name": name.trim_end_matches("-metrics")}, "ports": ports}}))
    };
    let backend = json!({"service": {"name": "argocd-server", "port": {"number": 443}}});
    let is_repository = json!({"metadata": {"labels": {"argocd.argoproj.io/secret-type": "repository"}}});
    [
        objects::namespace(NAMESPACE),
        object("v1", "ServiceAccount", CONTROLLER),
        object("v1", "ServiceAccount", "argocd-server"),
        rbac("ClusterRole", json!({"rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]})),
        rbac("ClusterRoleBinding", json!({"roleRef": role, "subjects": subjects})),
        config_map("argocd-cm", json!({"url": "https://cd.example", "timeout.reconciliation": "300s", "dex.config": "connectors: [{type: mockCallback}]"})),
        config_map("argocd-cmd-params-cm", json!({"server.dex.server": "127.0.0.1:1"})),
        config_map("argocd-notifications-cm", json!({"service.slack": "token: $slack"})),
        secret("argocd-notifications-secret", json!({"slack": "hush"})),
        object("v1", "ConfigMap", "argocd-rbac-cm"),
        secret("argocd-secret", json!({"webhook.github.secret": "hush"})),
        secret("repository", json!({"url": "https://git.example/a", "password": "hush"})).with(is_repository),
        service("argocd-dex-server", 5556, 5556),
        service("argocd-server", 443, 8080),
        service("argocd-server-metrics", 8083, 8083),
        object("networking.k8s.io/v1", "Ingress", "argocd-server").with(json!({"spec": {"defaultBackend": backend}})),
        workload("Deployment", "argocd-dex-server", "default", json!({})),
        workload("Deployment", NOTIFIER, "default", json!({})),
        workload("Deployment", "argocd-redis", "default", json!({})),
        workload("Deployment", "argocd-repo-server", "default", json!({"replicas": repo_replicas})),
        workload("Deployment", "argocd-server", "argocd-server", json!({})),
        workload("StatefulSet", CONTROLLER, CONTROLLER, json!({"serviceName": CONTROLLER})),
    ]
    .map(of_argo_cd)
    .into()
}

struct Story<'a> {
    plane: &'a ControlPlane,
    pods: Pods<'a>,
    repo: Repo,
    /// What the Application `argocd` has besides its source.
    policy: Value,
}

impl Story<'_> {
    fn application(&self, name: &str, namespace: &str, source: Value, policy: &Value) -> Value {
        let source = json!({"repoURL": self.repo.url(), "targetRevision": "main"}).with(source);
        let spec = json!({"project": "default", "source": source, "destination": {"server": IN_CLUSTER, "namespace": namespace}});
        object("argoproj.io/v1alpha1", "Application", name).with(json!({"spec": spec.with(policy.clone())}))
    }

    fn get(&self, kind: &str, name: &str) -> Value {
        self.plane.kube().get(kind, NAMESPACE, name).unwrap_or_default()
    }

    /// Keeps the Pods' processes running meanwhile.
    #[track_caller]
    fn until(&mut self, what: &str, check: impl Fn(&Self) -> bool) {
        let reached = wait::poll(wait::PATIENCE, || {
            self.pods.follow();
            check(self).then_some(())
        });
        let status = || self.get("Application", "argocd")["status"].take().with(json!({"history": null}));
        assert!(reached.is_some(), "timed out waiting for {what}, with {:?}:\n{}", self.pods.running(), status());
    }

    /// Commits the Application `argocd` with this source, and tells of it as a webhook would.
    fn commit(&self, source: Value) -> String {
        let commit = self
            .repo
            .write_objects("root/argocd.yaml", &[self.application("argocd", NAMESPACE, source, &self.policy)])
            .commit();
        let refresh = json!({"metadata": {"annotations": {"argocd.argoproj.io/refresh": "normal"}}});
        for application in self.plane.kube().list("Application", NAMESPACE) {
            self.plane.kube().patch("Application", NAMESPACE, text(&application["metadata"]["name"]), &refresh);
        }
        commit
    }

    /// Whether the last sync, of this source, has succeeded, and has left nothing to do but prunes that it may not make.
    fn has_synced(&self, source: &Value) -> bool {
        let application = self.get("Application", "argocd");
        let (status, prunes) = (&application["status"], self.policy["syncPolicy"]["automated"]["prune"] == true);
        let is_settled = |one: &Value| one["status"] != "OutOfSync" || (!prunes && one["requiresPruning"] == true);
        status["operationState"]["syncResult"]["source"]["path"] == source["path"]
            && status["operationState"]["phase"] == "Succeeded"
            && status["sync"]["status"] != "Unknown"
            && application["operation"].is_null()
            && items(&status["resources"]).iter().all(is_settled)
    }

    fn runs(&self, prefix: &str) -> bool {
        self.pods.running().iter().any(|name| name.starts_with(prefix))
    }

    fn lasting(&self) -> Vec<Value> {
        let of = |object: Value| {
            json!([object["metadata"]["name"], object["metadata"]["uid"], object["data"], object["spec"]["clusterIP"]])
        };
        let workload =
            self.plane.kube().get("Deployment", "shop", "web").unwrap()["metadata"]["resourceVersion"].take();
        LASTING.iter().map(|(kind, name)| of(self.get(kind, name))).chain([workload]).collect()
    }

    /// Its exit status, standard output and standard error.
    fn windlass(&self, arguments: &str) -> (i32, String, String) {
        let mut command = Programs::on_path().command(binary());
        let ran =
            command.args(arguments.split(' ')).arg("--kubeconfig").arg(self.plane.admin_kubeconfig()).output().unwrap();
        (ran.status.code().unwrap(), String::from_utf8(ran.stdout).unwrap(), String::from_utf8(ran.stderr).unwrap())
    }
}

fn argocd(directory: &Scratch, arguments: &[&str]) -> Result<String, String> {
    let mut command: Command = Programs::on_path().command("argocd");
    outcome(command.args(arguments).args(["--insecure", "--config"]).arg(directory.join("config")))
}

fn log_in(argo_cd: &ArgoCdComponents, password: &str) -> Option<String> {
    let directory = Scratch::new("login").unwrap();
    argocd(&directory, &["login", &argo_cd.api_address(), "--username=admin", "--password", password]).ok()?;
    let config = windlass_core::yaml::parse(&fs::read_to_string(directory.join("config")).unwrap()).unwrap();
    Some(text(&config["users"][0]["auth-token"]).to_owned())
}

fn accepts(address: &str, token: &str) -> bool {
    let listed = argocd(&Scratch::new("login").unwrap(), &["app", "list", "--server", address, "--auth-token", token]);
    listed.is_ok_and(|listed| listed.contains("shop"))
}

/// `repo` has Argo CD at `source`, which renders `manifests`.
fn there_and_back(repo: Repo, source: Value, manifests: &str, policy: Value) {
    let plane = start_control_plane();
    let (kube, kubectl) = (plane.kube(), Kubectl::new(&Programs::on_path(), &plane.admin_kubeconfig()).unwrap());
    kubectl.install_crds(binary()).unwrap();
    kube.delete("CustomResourceDefinition", "", "changepolicies.windlass.dev");
    [NAMESPACE, "shop"].iter().for_each(|name| drop(kube.create("", &objects::namespace(name))));
    kubectl
        .run(&["apply", "--server-side", "--force-conflicts", "--namespace", NAMESPACE, "--filename=-"], manifests)
        .unwrap();

    let mut story = Story { plane: &plane, pods: Pods::new(&plane, NAMESPACE), repo, policy };
    let shop = story.application("shop", "shop", json!({"path": "shop"}), &automated());
    story.repo.write_objects("shop/web.yaml", &[deployment("web", "1")]).write_objects("root/shop.yaml", &[shop]);
    story.commit(source.clone());
    let address = json!({"loadBalancer": {"ingress": [{"hostname": "cd.example"}]}});
    kube.patch_status("Ingress", NAMESPACE, "argocd-server", &address);
    let password = |story: &Story| decode(&story.get("Secret", "argocd-initial-admin-secret")["data"]["password"]);
    story.until("Argo CD's server", |story| {
        !password(story).is_empty() && story.get("AppProject", "default").is_object()
    });
    let token = wait::until_some("a token of Argo CD's", || log_in(&story.pods.argo_cd, &password(&story)));
    kube.create(NAMESPACE, &story.application("root", NAMESPACE, json!({"path": "root"}), &automated()));
    story.until("Argo CD to deploy itself", |story| {
        story.has_synced(&source) && story.get("Application", "shop")["status"]["health"]["status"] == "Healthy"
    });

    let lasting = story.lasting();

    let (_, checked, _) = story.windlass("migrate check");
    assert!(checked.contains("undone by: Application root"), "{checked}");
    let (code, values, remarks) = story.windlass("migrate values");
    assert!(
        code == 0 && ![&values, &remarks].iter().any(|told| told.contains("hush") || told.contains("aHVzaA")),
        "{remarks}"
    );
    outcome(Command::new("cp").arg("--recursive").arg(chart()).arg(story.repo.path())).unwrap();
    story.repo.write("values.yaml", &values);
    let windlass = json!({"path": "chart", "helm": {"valueFiles": ["../values.yaml"]}});
    story.commit(windlass.clone());
    story.until("the switch", |story| {
        story.has_synced(&windlass) && !story.runs(CONTROLLER) && !story.runs("argocd-server")
    });
    story.until("the token to be accepted", |story| {
        story.pods.api_address().is_some_and(|address| accepts(&address, &token))
    });
    assert_eq!(story.lasting(), lasting);
    assert!(kube.list("ChangePolicy", NAMESPACE).is_empty());
    assert_eq!(story.get("Deployment", NOTIFIER)["spec"]["replicas"].as_u64().unwrap_or(0), 0);
    let selector = &story.get("Service", "argocd-dex-server")["spec"]["selector"];
    assert_eq!(*selector, story.get("Deployment", "windlass-dex")["spec"]["selector"]["matchLabels"]);

    // A Job keeps the sync of the upgrade open until every Pod that began it is gone.
    let mut upgraded = windlass_core::yaml::parse(&values).unwrap().with(json!({"image": {"tag": "next"}}));
    upgraded["extraObjects"].as_array_mut().unwrap().push(objects::hook("PostSync", "upgraded", "held"));
    story.repo.write("values.yaml", upgraded.to_string());
    let commit = story.commit(windlass.clone());
    let hook = |story: &Story| {
        let mut pods = story.plane.kube().list("Pod", NAMESPACE);
        let is_replaced = pods
            .iter()
            .all(|pod| pod["spec"]["containers"][0]["image"] != format!("windlass:{}", env!("CARGO_PKG_VERSION")));
        pods.retain(|pod| is_replaced && text(&pod["metadata"]["name"]).starts_with("upgraded"));
        pods.pop()
    };
    story.until("the Pods to be replaced", |story| hook(story).is_some());
    kubelet::release(kube, NAMESPACE, text(&hook(&story).unwrap()["metadata"]["name"]));
    story.until("the upgrade", |story| {
        story.has_synced(&windlass)
            && story.get("Application", "argocd")["status"]["operationState"]["syncResult"]["revision"] == commit
    });

    story.commit(source.clone());
    story.until("the revert to be held", |story| {
        story.get("Application", "argocd")["status"]["conditions"].to_string().contains("starts-argo-cd")
    });
    assert!(!story.runs(CONTROLLER));
    let (code, _, told) = story.windlass("app approve argocd --yes");
    assert_eq!(code, 0, "{told}");
    story.until("the way back", |story| story.has_synced(&source) && story.runs(CONTROLLER));
    story.until("the token to be accepted", |story| accepts(&story.pods.argo_cd.api_address(), &token));
    assert_eq!(story.lasting(), lasting);
    assert!(story.pods.api_address().is_none() || story.policy["syncPolicy"]["automated"]["prune"] != true);
}

fn with_own_manifests(name: &str, repo_replicas: u32, policy: Value) {
    let repo = GIT.repo(name).unwrap();
    repo.write_objects("argocd/all.yaml", &argo_cd(repo_replicas));
    let manifests = fs::read_to_string(repo.path().join("argocd/all.yaml")).unwrap();
    there_and_back(repo, json!({"path": "argocd"}), &manifests, policy);
}

#[test]
fn one_commit_switches_and_its_revert_with_one_approval_goes_back() {
    with_own_manifests("switch", 1, automated());
}

#[test]
fn so_does_a_replicated_installation_that_prunes_nothing_and_applies_server_side() {
    let policy = json!({"syncPolicy": {"automated": {"selfHeal": true}, "syncOptions": ["ServerSideApply=true"]}});
    with_own_manifests("switch-unpruned", 2, policy);
}
