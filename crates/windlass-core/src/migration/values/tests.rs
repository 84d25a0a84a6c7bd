use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;
use crate::object::{items, text};

fn object(api_version: &str, kind: &str, name: &str, mut body: Value) -> Value {
    (body["apiVersion"], body["kind"], body["metadata"]["name"]) = (api_version.into(), kind.into(), name.into());
    if !kind.starts_with("Cluster") && kind != "Namespace" {
        body["metadata"]["namespace"] = "argocd".into();
    }
    body
}

fn workload(name: &str, replicas: u64, mut container: Value, mut pod: Value) -> Value {
    container["command"] = json!([format!("/bin/{name}")]);
    (pod["containers"], pod["serviceAccountName"]) =
        ([container].into_iter().chain(items(&pod["containers"]).to_vec()).collect(), name.into());
    let spec = json!({"replicas": replicas, "selector": {"matchLabels": {"a": name}}, "template": {"spec": pod}});
    object("apps/v1", "Deployment", name, json!({"spec": spec}))
}

/// The controller, with its account and a role of these rules.
fn controller(role: &str, rules: Value) -> Vec<Value> {
    let (name, rbac) = ("argocd-application-controller", "rbac.authorization.k8s.io/v1");
    let binding = json!({"roleRef": {"kind": role, "name": name}, "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": "argocd"}]});
    vec![
        workload(name, 1, json!({}), json!({})),
        object(
            "v1",
            "ServiceAccount",
            name,
            json!({"metadata": {"annotations": {"eks.amazonaws.com/role-arn": "deploy"}}}),
        ),
        object(rbac, role, name, json!({"rules": rules})),
        object(rbac, &format!("{role}Binding"), name, binding),
    ]
}

/// `prunes` is absent where no Application deploys the objects.
fn translated(prunes: Option<bool>, objects: Vec<Value>) -> Translation {
    let spec = json!({"destination": {"namespace": "argocd"}, "syncPolicy": {"automated": {"prune": prunes}}});
    let application =
        serde_json::from_value(json!({"metadata": {"name": "argocd", "namespace": "argocd"}, "spec": spec})).unwrap();
    let live: BTreeMap<_, _> = objects.into_iter().map(|object| (ObjectKey::of(&object), object)).collect();
    let declared = prunes.map(|_| live.clone()).unwrap_or_default();
    let translation = translate(&Installation {
        namespace: "argocd",
        application: prunes.map(|_| &application),
        live,
        declared,
        supports_service: |kind| kind == "slack",
        keeps_dex: false,
    });
    assert!(!format!("{translation:?}").contains("hush"), "{translation:?}");
    translation
}

fn names(list: &Value) -> Vec<&str> {
    items(list).iter().map(|entry| entry["name"].as_str().unwrap_or(text(&entry["metadata"]["name"]))).collect()
}

#[test]
fn every_object_but_argo_cds_processes_is_declared_and_no_credential_is_printed() {
    let everything = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]);
    let others = vec![
        object("v1", "Namespace", "argocd", json!({})),
        object("v1", "Secret", "repository", json!({"stringData": {"a": "hush"}})),
        object("v1", "ConfigMap", "argocd-cm", json!({"data": {"oidc.config": "clientSecret: hush"}})),
        object("v1", "ConfigMap", "argocd-rbac-cm", json!({})),
        object("v1", "ConfigMap", "argocd-notifications-cm", json!({"data": {"service.slack": "token: $slack"}})),
        object("networking.k8s.io/v1", "Ingress", "argocd-server", json!({})),
        object("argoproj.io/v1alpha1", "Application", "argocd", json!({})),
        workload("argocd-notifications-controller", 1, json!({}), json!({})),
        workload("argocd-redis", 1, json!({}), json!({})),
        workload("argocd-server-proxy", 1, json!({}), json!({})),
    ];
    let Translation { values, pruned, .. } =
        translated(Some(true), [controller("ClusterRole", everything), others].concat());
    let carried = ["argocd", "argocd-server-proxy", "argocd-server"];
    assert_eq!(names(&values["extraObjects"]), carried);
    assert_eq!(names(&values["keep"]), ["argocd-cm", "repository", "argocd"]);
    assert_eq!(
        values["config"],
        json!({"empty": ["argocd-rbac-cm"], "notifications": {"service.slack": "token: $slack"}})
    );
    assert_eq!(
        pruned.iter().map(|key| key.kind.as_str()).collect::<Vec<_>>(),
        ["Deployment", "Deployment", "Deployment", "ClusterRole", "ClusterRoleBinding"]
    );
    assert!(
        values["rbac"].is_null() && values["serviceAccount"]["annotations"]["eks.amazonaws.com/role-arn"] == "deploy"
    );
}

#[test]
fn narrow_rights_stay_narrow_and_a_controller_that_is_not_pruned_is_stopped() {
    let rules = json!([{"apiGroups": ["apps"], "resources": ["*"], "verbs": ["*"]}]);
    assert_eq!(
        translated(Some(true), controller("ClusterRole", rules.clone())).values["rbac"],
        json!({"rules": rules})
    );

    let values = translated(Some(false), controller("Role", rules.clone())).values;
    let [stopped, role, binding] = items(&values["extraObjects"]) else { panic!("{values}") };
    assert!(stopped["spec"]["replicas"] == 0 && role["rules"] == rules && binding["kind"] == "RoleBinding");
    assert_eq!(values["rbac"], json!({"clusterWide": false}));
}

#[test]
fn what_users_added_to_the_pods_is_carried_over_or_named() {
    let env = json!([
        {"name": "REDIS_PASSWORD", "value": "hush"},
        {"name": "ARGOCD_EXEC_TIMEOUT", "value": "3m"},
        {"name": "ARGOCD_GIT_ATTEMPTS_COUNT", "value": "3"},
        {"name": "REDISDB", "valueFrom": {"configMapKeyRef": {"name": "argocd-cmd-params-cm"}}},
        {"name": "API_TOKEN", "value": "hush"},
        {"name": "HTTPS_PROXY", "value": "http://proxy.example"},
    ]);
    let mounts = json!([{"name": "tmp", "mountPath": "/tmp"}, {"name": "data", "mountPath": "/usr/local/bin/helm"}]);
    let pod = json!({
        "containers": [{"name": "vault", "command": ["/var/run/argocd/argocd-cmp-server"]}],
        "initContainers": [{"name": "copyutil"}, {"name": "tools", "volumeMounts": [{"name": "data", "mountPath": "/out"}]}],
        "volumes": [{"name": "tmp", "emptyDir": {}}, {"name": "data", "emptyDir": {}}],
        "tolerations": [{"key": "system"}],
    });
    let config =
        BASE64_STANDARD.encode(json!({"execProviderConfig": {"command": "kubelogin", "args": ["hush"]}}).to_string());
    let objects = |servers| {
        vec![
            workload("argocd-repo-server", 1, json!({"env": env, "volumeMounts": mounts}), pod.clone()),
            workload("argocd-server", servers, json!({"args": ["--insecure", "--rootpath", "/cd"]}), json!({})),
            workload("argocd-applicationset-controller", 1, json!({}), json!({})),
            object(
                "v1",
                "Secret",
                "a",
                json!({"metadata": {"labels": {"argocd.argoproj.io/secret-type": "cluster"}}, "data": {"config": config}}),
            ),
        ]
    };
    let Translation { values, missing, .. } = translated(None, objects(1));
    let expected = json!({
        "env": {"HTTPS_PROXY": "http://proxy.example", "WINDLASS_ALLOW_EXEC": "kubelogin", "WINDLASS_RENDER_TIMEOUT": "3m"},
        "initContainers": [{"name": "tools", "volumeMounts": [{"name": "argocd-data", "mountPath": "/out"}]}],
        "volumeMounts": [{"name": "argocd-data", "mountPath": "/usr/local/bin/helm"}],
        "volumes": [{"name": "argocd-data", "emptyDir": {}}],
        "tolerations": [{"key": "system"}],
    "sidecars": [{"name": "vault", "command": ["/var/run/argocd/argocd-cmp-server"]}],
    });
    assert_eq!(values["pod"], expected);
    let params = json!({"server.insecure": "true", "server.rootpath": "/cd", "applicationsetcontroller.enable.progressive.syncs": "false"});
    assert_eq!(values["config"]["params"], params);
    assert_eq!(missing.len(), 2, "{missing:?}");
    assert!(
        missing
            .iter()
            .zip(["has ARGOCD_GIT_ATTEMPTS_COUNT, which", "API_TOKEN"])
            .all(|(told, name)| told.contains(name)),
        "{missing:?}"
    );

    let split = translated(None, objects(3)).values["split"].take();
    assert!(
        split["server"] == json!({"replicas": 3}) && split["repo"]["pod"]["volumes"] == expected["volumes"],
        "{split}"
    );
}

#[test]
fn the_service_keeps_its_address_and_whom_it_lets_in() {
    let ports = json!([{"name": "https", "port": 8443, "targetPort": 8080, "nodePort": 30443, "protocol": "TCP"}]);
    let spec = json!({"type": "LoadBalancer", "loadBalancerSourceRanges": ["192.0.2.0/24"], "sessionAffinity": "None", "ports": ports, "selector": {"a": "b"}});
    let peers = json!([{"namespaceSelector": {}}]);
    let rules = json!([{"http": {"paths": [{"backend": {"service": {"name": "argocd-server"}}}]}}]);
    let objects = vec![
        object("v1", "Service", "argocd-server", json!({"spec": spec})),
        object(
            "networking.k8s.io/v1",
            "NetworkPolicy",
            "argocd-server",
            json!({"spec": {"ingress": [{"from": peers}, {"ports": [{"port": 8083}]}]}}),
        ),
        object("networking.k8s.io/v1", "Ingress", "cd", json!({"spec": {"rules": rules}})),
        object("networking.k8s.io/v1", "Ingress", "other", json!({})),
    ];
    let values = translated(None, objects).values;
    let ports = json!([{"name": "https", "port": 8443, "targetPort": "server", "nodePort": 30443}]);
    assert_eq!(values["service"]["extraSpec"], json!({"loadBalancerSourceRanges": ["192.0.2.0/24"], "ports": ports}));
    assert!(values["networkPolicy"]["apiFrom"] == peers && values["pod"]["labels"] == json!({"a": "b"}), "{values}");
    assert_eq!(names(&values["extraObjects"]), ["cd"]);
}

#[test]
fn a_plugin_is_carried_over_with_its_volumes_its_user_and_its_config_map() {
    let mounts = json!([{"name": "plugins", "mountPath": "/home/argocd/cmp-server/plugins"}, {"name": "cmp", "mountPath": "/c"}]);
    let plugin = json!({"name": "vault", "command": ["/var/run/argocd/argocd-cmp-server"], "securityContext": {"runAsUser": 999}, "volumeMounts": mounts});
    let volumes = json!([{"name": "plugins", "emptyDir": {}}, {"name": "cmp", "configMap": {"name": "argocd-cmp-cm"}}]);
    let labels =
        json!({"labels": {"app.kubernetes.io/name": "argocd-cmp-cm", "app.kubernetes.io/component": "repo-server"}});
    let Translation { values, pruned, .. } = translated(
        Some(true),
        vec![
            workload("argocd-repo-server", 1, json!({}), json!({"containers": [plugin], "volumes": volumes})),
            object("v1", "ConfigMap", "argocd-cmp-cm", json!({"metadata": labels, "data": {"vault.yaml": "kind: a"}})),
        ],
    );
    assert_eq!(values["pod"], json!({"sidecars": [plugin], "volumes": volumes, "securityContext": {"runAsUser": 999}}));
    assert!(pruned.iter().all(|key| key.kind == "Deployment"), "{pruned:?}");
}

#[test]
fn the_notifications_controller_stops_unless_it_does_what_windlass_cannot() {
    let name = "argocd-notifications-controller";
    let with = |service: &str, parameters: Value, flag: &str| {
        let container = json!({"args": [flag], "env": [{"name": "HTTPS_PROXY", "value": "http://proxy.example"}]});
        let objects = vec![
            workload(name, 1, container, json!({})),
            object("v1", "ConfigMap", "argocd-notifications-cm", json!({"data": {service: "token: $a"}})),
            object("v1", "ConfigMap", "argocd-cmd-params-cm", json!({"data": parameters})),
            object("v1", "Secret", "argocd-notifications-secret", json!({"stringData": {"a": "hush"}})),
        ];
        let Translation { values, staying, .. } = translated(Some(false), objects);
        assert!(values["config"]["notifications"][service].is_string());
        assert_eq!([names(&values["extraObjects"]), names(&values["keep"])], [[name], ["argocd-notifications-secret"]]);
        let stays = staying.contains(&Component::Notifications);
        assert_eq!(values["extraObjects"][0]["spec"]["replicas"], u64::from(stays));
        assert_eq!(values["pod"]["env"]["HTTPS_PROXY"].is_null(), stays);
        stays
    };
    assert!(!with("service.slack.team", json!({}), "--self-service-notification-enabled=false"));
    assert!(with("service.newrelic", json!({}), ""));
    assert!(with("service.slack", json!({"notificationscontroller.selfservice.enabled": "true"}), ""));
    assert!(with("service.slack", json!({}), "--self-service-notification-enabled"));
    assert!(with("service.slack", json!({}), "--config-map-name=ours"));
}

#[test]
fn the_chart_runs_dex_under_its_old_names_unless_that_would_lose_something() {
    let name = "argocd-dex-server";
    let (mount, volume) =
        (json!({"name": "google", "mountPath": "/tmp/oidc"}), json!({"name": "google", "secret": {"secretName": "a"}}));
    let with = |config: &str, init: &str| {
        let mounts = json!([mount, {"name": "static-files", "mountPath": "/shared"}]);
        let container = json!({"image": "dex:2", "args": ["--disable-tls"], "volumeMounts": mounts});
        let peers =
            json!([{"podSelector": {"matchLabels": {"app.kubernetes.io/name": "argocd-server"}}}, {"ipBlock": {}}]);
        let rules = json!([{"from": peers, "ports": [{"port": 5556}]}, {"ports": [{"port": 5558}]}]);
        let objects = vec![
            workload(name, 1, container, json!({"volumes": [volume], "initContainers": [{"name": init}]})),
            object("v1", "ConfigMap", "argocd-cm", json!({"data": {"url": "https://a.example", "dex.config": config}})),
            object("v1", "Service", name, json!({"spec": {"ports": [{"port": 443, "targetPort": "http"}]}})),
            object("v1", "ServiceAccount", name, json!({"metadata": {"annotations": {"a": "b"}}})),
            object("networking.k8s.io/v1", "NetworkPolicy", name, json!({"spec": {"ingress": rules}})),
        ];
        translated(Some(true), objects)
    };
    let config = "connectors: [{type: github, config: {clientSecret: '$sso:key'}}]";
    let Translation { values, pruned, missing, .. } = with(config, "copyutil");
    let expected = json!({
        "enabled": true,
        "image": "dex:2",
        "secrets": ["sso"],
        "service": {"name": name, "port": 443},
        "serviceAccount": {"name": name, "annotations": {"a": "b"}},
        "pod": {"volumes": [volume], "volumeMounts": [mount]},
    });
    assert_eq!((&values["dex"], pruned.len(), missing), (&expected, 2, vec![]));
    assert_eq!(values["networkPolicy"]["dexFrom"], json!([{"ipBlock": {}}]));
    assert_eq!(values["config"]["params"]["dexserver.disable.tls"], "true");

    let themed = with(config, "theme").values;
    assert!(themed["dex"].is_null() && names(&themed["extraObjects"]) == [name; 4], "{themed}");
    let unused = with("", "copyutil");
    assert!(unused.values["dex"].is_null() && unused.pruned.len() == 4);
}

#[test]
fn the_right_to_exec_comes_only_from_a_server_that_has_it() {
    let exec = |is_on: &str, resource: &str| {
        let (name, rbac) = ("argocd-server", "rbac.authorization.k8s.io/v1");
        let rules = json!([{"apiGroups": [""], "resources": [resource], "verbs": ["create"]}]);
        let binding = json!({"roleRef": {"kind": "ClusterRole", "name": name}, "subjects": [{"kind": "ServiceAccount", "name": name}]});
        let server = vec![
            workload(name, 1, json!({}), json!({})),
            object(rbac, "ClusterRole", name, json!({"rules": rules})),
            object(rbac, "ClusterRoleBinding", name, binding),
            object("v1", "ConfigMap", "argocd-cm", json!({"data": {"exec.enabled": is_on}})),
        ];
        let narrow = controller("ClusterRole", json!([{"apiGroups": ["apps"], "resources": ["*"], "verbs": ["*"]}]));
        translated(None, [narrow, server].concat()).values["rbac"]["exec"].as_bool()
    };
    assert_eq!(
        [exec("true", "pods/exec"), exec("true", "pods"), exec("false", "pods/exec")],
        [Some(true), Some(false), None]
    );
}

#[test]
fn the_labels_that_metrics_report_are_carried_over() {
    let (labels, conditions) = ("--metrics-application-labels", "--metrics-application-conditions=SyncError");
    let arguments = json!({"args": [labels, "team,tier", format!("{labels}=owner"), conditions]});
    let sets = json!({"args": ["--metrics-applicationset-labels", "team"]});
    let translation = translated(
        None,
        vec![
            workload("argocd-application-controller", 1, arguments, json!({})),
            workload("argocd-applicationset-controller", 1, sets, json!({})),
        ],
    );
    let expected = json!({"WINDLASS_METRICS_APPLICATION_LABELS": "team,tier,owner", "WINDLASS_METRICS_APPLICATIONSET_LABELS": "team"});
    assert_eq!(translation.values["pod"]["env"], expected);
    assert!(!translation.missing.concat().contains("--metrics"), "{:?}", translation.missing);
}
