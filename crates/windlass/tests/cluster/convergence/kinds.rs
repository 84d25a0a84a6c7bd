//! Valid objects of many kinds, with the fields that comparisons tend to get wrong.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::genes::{Choices, Spelling};
use crate::harness::objects::{crd, object};
use crate::harness::{Value, With, json, text};

pub type Draw = fn(&mut Choices) -> Value;

pub const NAME: &str = "subject";
pub const CUSTOM: &str = "Rigging";

pub const KINDS: [Draw; 14] = [
    config_map,
    secret,
    service,
    service_account,
    resource_quota,
    deployment,
    stateful_set,
    daemon_set,
    cron_job,
    ingress,
    network_policy,
    role,
    autoscaler,
    custom,
];

const WORDS: [&str; 4] = ["one", "two", "true", "010"];

fn base(choose: &mut Choices, api_version: &str, kind: &str, body: Value) -> Value {
    let labels = choose.map(&["tier", "testbed.example/team"], &WORDS);
    let annotations = choose.map(&["note", "testbed.example/remark"], &["", "a\nb", "é"]);
    object(api_version, kind, NAME).with(body).with(json!({"metadata": {"labels": labels, "annotations": annotations}}))
}

fn bytes(choose: &mut Choices) -> Value {
    choose.spelled(&[
        (json!("1024Mi"), "1Gi"),
        (json!("1Gi"), "1Gi"),
        (json!("0.5Gi"), "512Mi"),
        (json!("2000M"), "2G"),
    ])
}

fn cores(choose: &mut Choices) -> Value {
    choose.spelled(&[(json!(0.5), "500m"), (json!("500m"), "500m"), (json!(2), "2"), (json!("1000m"), "1")])
}

fn config_map(choose: &mut Choices) -> Value {
    let data = choose.map(&["a", "b.conf", "c"], &["", "one", "1", "two\nlines\n"]);
    base(choose, "v1", "ConfigMap", json!({"data": data}))
}

fn secret(choose: &mut Choices) -> Value {
    let plain = choose.map(&["user", "password", "key.pem"], &WORDS);
    let entries = plain.as_object().unwrap().iter();
    let encoded: Value = entries.map(|(key, value)| (key.clone(), BASE64_STANDARD.encode(text(value)))).collect();
    let is_plain = choose.flag() && choose.spelling == Spelling::Typed;
    base(choose, "v1", "Secret", if is_plain { json!({"stringData": plain}) } else { json!({"data": encoded}) })
}

fn service(choose: &mut Choices) -> Value {
    let target = choose.pick(&[json!(8080), json!("http")]);
    let web = json!({"name": "web", "port": choose.pick(&[80, 81]), "targetPort": target});
    let mut ports = choose.some_of([
        json!({"name": "dns", "port": 53, "protocol": "UDP"}),
        json!({"name": "dns-tcp", "port": 53, "protocol": "TCP"}),
    ]);
    ports.push(web);
    let selector = json!({"app": choose.pick(&WORDS)});
    base(choose, "v1", "Service", json!({"spec": {"selector": selector, "ports": ports}}))
}

fn service_account(choose: &mut Choices) -> Value {
    let pull_secrets = choose.some_of([json!({"name": "first"}), json!({"name": "second"})]);
    let body = json!({"automountServiceAccountToken": choose.flag(), "imagePullSecrets": pull_secrets});
    base(choose, "v1", "ServiceAccount", body)
}

fn resource_quota(choose: &mut Choices) -> Value {
    let hard = choose.map(&["count/replicationcontrollers", "services.loadbalancers"], &["0", "7"]);
    let hard = hard.with(json!({"requests.storage": bytes(choose)}));
    base(choose, "v1", "ResourceQuota", json!({"spec": {"hard": hard}}))
}

fn pod(choose: &mut Choices, app: &str, restart_policy: &str) -> Value {
    let variables = ["MODE", "LEVEL", "REGION"].map(|name| json!({"name": name, "value": choose.pick(&WORDS)}));
    let mut env = choose.some_of(variables);
    let repeats_a_name = choose.pick(&[true, false, false, false]) && choose.spelling == Spelling::Typed;
    if let Some(last) = env.last().filter(|_| repeats_a_name) {
        env.insert(0, json!({"name": last["name"], "value": "overridden"}));
    }
    let web = json!({"name": "http", "containerPort": choose.pick(&[8080, 8081])});
    let dns = ["TCP", "UDP"].map(|protocol| json!({"containerPort": 53, "protocol": protocol}));
    let main = json!({
        "name": "main",
        "image": choose.pick(&["registry.example/app:1", "registry.example/app:2"]),
        "args": choose.some_of([json!("--fast"), json!("--safe")]),
        "env": env,
        "ports": choose.some_of([web].into_iter().chain(dns)),
        "resources": {"limits": {"cpu": cores(choose), "memory": bytes(choose)}},
    });
    let mut containers = vec![main];
    containers.extend(choose.some_of([json!({"name": "proxy", "image": "registry.example/proxy:1"})]));
    let volume = json!({"name": "settings", "configMap": {"name": NAME, "defaultMode": choose.pick(&[0o644, 0o400])}});
    json!({
        "metadata": {"labels": {"app": app}},
        "spec": {
            "restartPolicy": restart_policy,
            "containers": containers,
            "volumes": choose.some_of([volume]),
            "nodeSelector": choose.map(&["zone"], &WORDS),
            "tolerations": choose.some_of(["spot", "gpu"].map(|key| json!({"key": key, "operator": "Exists"}))),
        },
    })
}

fn workload(choose: &mut Choices, kind: &str, spec: Value) -> Value {
    let app = kind.to_lowercase();
    let spec = spec.with(json!({"selector": {"matchLabels": {"app": app}}, "template": pod(choose, &app, "Always")}));
    base(choose, "apps/v1", kind, json!({"spec": spec}))
}

fn deployment(choose: &mut Choices) -> Value {
    let surge = choose.pick(&[json!(1), json!("25%"), json!("50%")]);
    let spec = json!({"replicas": choose.pick(&[0, 1]), "strategy": {"rollingUpdate": {"maxSurge": surge}}});
    workload(choose, "Deployment", spec)
}

fn stateful_set(choose: &mut Choices) -> Value {
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let claims = json!([{"metadata": {"name": "data"}, "spec": claim}]);
    workload(choose, "StatefulSet", json!({"replicas": 0, "serviceName": NAME, "volumeClaimTemplates": claims}))
}

fn daemon_set(choose: &mut Choices) -> Value {
    let spec = json!({"revisionHistoryLimit": choose.pick(&[0, 3, 10])});
    workload(choose, "DaemonSet", spec)
}

fn cron_job(choose: &mut Choices) -> Value {
    let spec = json!({
        "schedule": choose.pick(&["0 0 29 2 *", "5 4 29 2 *"]),
        "suspend": choose.flag(),
        "jobTemplate": {"spec": {"template": pod(choose, "cron", "Never")}},
    });
    base(choose, "batch/v1", "CronJob", json!({"spec": spec}))
}

fn ingress(choose: &mut Choices) -> Value {
    let backend = |port: u16| json!({"service": {"name": NAME, "port": {"number": port}}});
    let rules = ["a.example", "b.example"].map(|host| {
        let path = json!({"path": choose.pick(&["/", "/api"]), "pathType": "Prefix", "backend": backend(80)});
        json!({"host": host, "http": {"paths": [path]}})
    });
    let spec = json!({"defaultBackend": backend(choose.pick(&[80, 81])), "rules": choose.some_of(rules)});
    base(choose, "networking.k8s.io/v1", "Ingress", json!({"spec": spec}))
}

fn network_policy(choose: &mut Choices) -> Value {
    let rules = [json!(443), json!("http")].map(|port| json!({"ports": [{"port": port}]}));
    let spec = json!({"podSelector": {"matchLabels": {"app": choose.pick(&WORDS)}}, "ingress": choose.some_of(rules)});
    base(choose, "networking.k8s.io/v1", "NetworkPolicy", json!({"spec": spec}))
}

fn role(choose: &mut Choices) -> Value {
    let rules = ["pods", "services"].map(|resource| {
        json!({"apiGroups": [""], "resources": [resource], "verbs": choose.pick(&[&["get"][..], &["get", "list"]])})
    });
    let body = json!({"rules": choose.some_of(rules)});
    base(choose, "rbac.authorization.k8s.io/v1", "Role", body)
}

fn autoscaler(choose: &mut Choices) -> Value {
    let target = json!({"type": "AverageValue", "averageValue": bytes(choose)});
    let spec = json!({
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "absent"},
        "maxReplicas": choose.pick(&[3, 5]),
        "metrics": [{"type": "Resource", "resource": {"name": "memory", "target": target}}],
    });
    base(choose, "autoscaling/v2", "HorizontalPodAutoscaler", json!({"spec": spec}))
}

fn custom(choose: &mut Choices) -> Value {
    let lines = [("main", "port"), ("main", "starboard"), ("jib", "port")]
        .map(|(sail, side)| json!({"sail": sail, "side": side, "length": choose.pick(&[0, 12])}));
    let spec = json!({
        // These are one number to a reader that goes through floating point.
        "serial": choose.pick(&[9_007_199_254_740_992_i64, 9_007_199_254_740_993]),
        "lines": choose.some_of(lines),
        "flags": choose.some_of([json!("red"), json!("blue")]),
        "notes": choose.map(&["a", "b"], &WORDS),
    });
    base(choose, "testbed.example/v1", CUSTOM, json!({"spec": spec}))
}

/// Has a list with a key of two fields, a set, and defaults inside and outside a list.
pub fn custom_definition() -> Value {
    let string = json!({"type": "string"});
    let line = json!({
        "type": "object",
        "required": ["sail", "side"],
        "properties": {
            "sail": string,
            "side": string,
            "length": {"type": "integer"},
            "fibre": {"type": "string", "default": "hemp"},
        },
    });
    let fields = json!({
        "serial": {"type": "integer", "format": "int64"},
        "masts": {"type": "integer", "default": 1},
        "lines": {"type": "array", "items": line, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["sail", "side"]},
        "flags": {"type": "array", "items": string, "x-kubernetes-list-type": "set"},
        "notes": {"type": "object", "additionalProperties": string},
    });
    let mut definition = crd(CUSTOM);
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
    definition
}
