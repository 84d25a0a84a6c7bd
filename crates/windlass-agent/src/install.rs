//! The objects that run an agent in its cluster.

use serde_json::{Value, json};
use windlass_api::{StringMap, names};
use windlass_core::object::set_field;

use crate::gate::guard::{OWN_LABEL, POLICY_CRD};

const NAME: &str = "windlass-agent";
const RBAC: &str = "rbac.authorization.k8s.io";
const FILES: &str = "/etc/windlass-agent";
const METRICS_PORT: u16 = 8082;
const USER: u32 = 65532;

/// It holds the token, so it has no `Debug`.
pub struct Installation<'a> {
    pub cluster_name: &'a str,
    pub cluster_labels: &'a StringMap,
    pub namespace: &'a str,
    /// Empty means the whole cluster.
    pub managed_namespaces: &'a [String],
    pub image: &'a str,
    pub server: &'a str,
    pub token: &'a str,
    /// In PEM, or empty.
    pub authorities: &'a str,
    /// The server's own certificate in PEM, or empty.
    pub pinned: &'a str,
}

impl Installation<'_> {
    pub fn objects(&self) -> Vec<Value> {
        let restricted = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
        let mut all = vec![object("v1", "Namespace", "", self.namespace, restricted)];
        all.extend(windlass_api::crd::all().into_iter().filter(|crd| crd["metadata"]["name"] == POLICY_CRD));
        all.push(object("v1", "ServiceAccount", self.namespace, NAME, json!({})));
        all.extend(self.rights());
        let files: StringMap = self.files().map(|(_, name, content)| (name.to_owned(), content.to_owned())).collect();
        all.push(object("v1", "Secret", self.namespace, NAME, json!({"stringData": files})));
        all.push(object("apps/v1", "Deployment", self.namespace, NAME, json!({"spec": self.deployment()})));
        all
    }

    /// The variable, the name and the content of each file.
    fn files(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        let all = [
            ("WINDLASS_AGENT_TOKEN_FILE", "token", self.token),
            ("WINDLASS_AGENT_CA_FILE", "ca.crt", self.authorities),
            ("WINDLASS_AGENT_PINNED_FILE", "server.crt", self.pinned),
        ];
        all.into_iter().filter(|(_, _, content)| !content.is_empty())
    }

    fn rights(&self) -> Vec<Value> {
        let everything = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]);
        if self.managed_namespaces.is_empty() {
            return self.grant("", &everything).into();
        }
        let own = json!([
            {"apiGroups": [names::WINDLASS_GROUP], "resources": ["changepolicies"], "verbs": ["list", "watch", "patch"]},
            {"apiGroups": [names::WINDLASS_GROUP], "resources": ["changepolicies/status"], "verbs": ["patch"]},
            {"apiGroups": [""], "resources": ["events"], "verbs": ["create"]},
        ]);
        let crd = json!([{
            "apiGroups": ["apiextensions.k8s.io"],
            "resources": ["customresourcedefinitions"],
            "resourceNames": [POLICY_CRD],
            "verbs": ["get"],
        }]);
        let managed = self.managed_namespaces.iter().flat_map(|namespace| self.grant(namespace, &everything));
        managed.chain(self.grant(self.namespace, &own)).chain(self.grant("", &crd)).collect()
    }

    /// In a namespace, or in the cluster for `""`. The names let agents of several control planes share a cluster.
    fn grant(&self, namespace: &str, rules: &Value) -> [Value; 2] {
        let (kind, name) =
            (if namespace.is_empty() { "ClusterRole" } else { "Role" }, format!("{NAME}:{}", self.namespace));
        let binding = json!({
            "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": NAME, "namespace": self.namespace}],
        });
        let version = format!("{RBAC}/v1");
        [
            object(&version, kind, namespace, &name, json!({"rules": rules})),
            object(&version, &format!("{kind}Binding"), namespace, &name, binding),
        ]
    }

    fn deployment(&self) -> Value {
        let cluster_labels: Vec<_> =
            self.cluster_labels.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let variables = [
            ("WINDLASS_AGENT_SERVER", self.server.to_owned()),
            ("WINDLASS_AGENT_NAMESPACE", self.namespace.to_owned()),
            ("WINDLASS_AGENT_CLUSTER_NAME", self.cluster_name.to_owned()),
            ("WINDLASS_AGENT_CLUSTER_LABELS", cluster_labels.join(",")),
        ];
        let files = self.files().map(|(variable, name, _)| (variable, format!("{FILES}/{name}")));
        let variables = variables.into_iter().chain(files).filter(|(_, value)| !value.is_empty());
        let probe = |path| json!({"httpGet": {"path": path, "port": "metrics"}});
        let container = json!({
            "name": "agent",
            "image": self.image,
            "args": ["agent"],
            "env": variables.map(|(name, value)| json!({"name": name, "value": value})).collect::<Vec<_>>(),
            "ports": [{"name": "metrics", "containerPort": METRICS_PORT}],
            "livenessProbe": probe("/healthz"),
            "readinessProbe": probe("/readyz"),
            "resources": {"requests": {"cpu": "20m", "memory": "64Mi"}},
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "readOnlyRootFilesystem": true,
                "capabilities": {"drop": ["ALL"]},
            },
            "volumeMounts": [{"name": "identity", "mountPath": FILES, "readOnly": true}],
        });
        let labels = json!({"app.kubernetes.io/name": NAME});
        let security = json!({"runAsNonRoot": true, "runAsUser": USER, "seccompProfile": {"type": "RuntimeDefault"}});
        let pod = json!({
            "serviceAccountName": NAME,
            "securityContext": security,
            "containers": [container],
            "volumes": [{"name": "identity", "secret": {"secretName": NAME}}],
        });
        json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}})
    }
}

fn object(api_version: &str, kind: &str, namespace: &str, name: &str, mut fields: Value) -> Value {
    (fields["apiVersion"], fields["kind"]) = (api_version.into(), kind.into());
    set_field(&mut fields, &["metadata", "name"], name.into());
    set_field(&mut fields, &["metadata", "labels", OWN_LABEL], "true".into());
    if !namespace.is_empty() {
        set_field(&mut fields, &["metadata", "namespace"], namespace.into());
    }
    fields
}
