//! The built-in rules that keep Windlass running. Once it stands aside or is gone, it cannot sync the commit that would
//! put that right, so these changes wait for an approval whatever policies are installed.

use serde_json::Value;
use windlass_api::PolicyAction;
use windlass_core::change::{Change, ChangeVerb};
use windlass_core::migration::{Component, NAME_LABEL};
use windlass_core::object::{ObjectKey, items, text};

use crate::Verdict;

/// Stands for a policy's name in their verdicts. No ChangePolicy can have it.
const POLICY: &str = "(built-in)";

const RBAC: &str = "rbac.authorization.k8s.io";

/// The chart puts it on Windlass's Pods.
const RELEASE_LABEL: &str = "windlass.dev/release";

const CONFIG_MAPS: [&str; 6] = [
    "argocd-cm",
    "argocd-cmd-params-cm",
    "argocd-rbac-cm",
    "argocd-ssh-known-hosts-cm",
    "argocd-tls-certs-cm",
    "windlass-seen-settings",
];
const SECRETS: [&str; 2] = ["argocd-secret", "windlass-revoked-tokens"];

/// Whether a write to this key of the control plane's cluster may meet one of the rules. `namespace` is the control plane's.
pub fn may_affect(namespace: &str, key: &ObjectKey) -> bool {
    match (key.group.as_str(), key.kind.as_str()) {
        ("", "Namespace") | ("project.openshift.io", "Project") => key.name == namespace,
        // The chart names them after the release and its namespace.
        (RBAC, "ClusterRole" | "ClusterRoleBinding") => {
            key.name.rsplit_once('.').is_some_and(|(_, end)| end == namespace)
        }
        _ if key.namespace != namespace => false,
        ("", "ConfigMap") => CONFIG_MAPS.contains(&key.name.as_str()),
        ("", "Secret") => SECRETS.contains(&key.name.as_str()),
        ("", "Service" | "ServiceAccount") | (RBAC, "Role" | "RoleBinding") => true,
        ("apps", "Deployment" | "StatefulSet") | ("argoproj.io", "ArgoCD") => true,
        _ => false,
    }
}

/// For a change in the control plane's cluster. `after` is the object as it would be stored, and absent where it is deleted.
pub fn verdict(namespace: &str, change: &Change, after: Option<&Value>) -> Option<Verdict> {
    let (key, before) = (&change.key, change.old_object.as_ref());
    let is_removed = matches!(change.verb, ChangeVerb::Delete | ChangeVerb::Replace);
    let runs_windlass = |workload: &Value| is_windlass(workload) && has_replicas(workload);
    let (rule, message) = match () {
        () if !may_affect(namespace, key) => return None,
        () if after.is_some_and(runs_argo_cd) && !before.is_some_and(runs_argo_cd) => {
            ("starts-argo-cd", "this starts Argo CD's application controller, and Windlass then reconciles nothing")
        }
        () if is_removed && before.is_some_and(|object| is_needed(key, object)) => {
            ("removes-windlass", "Windlass runs on this object")
        }
        () if before.is_some_and(runs_windlass) && !after.is_some_and(has_replicas) => {
            ("removes-windlass", "this stops a part of Windlass")
        }
        () => return None,
    };
    Some(Verdict {
        action: PolicyAction::Confirm,
        policy: POLICY.into(),
        rule: rule.into(),
        object: Some(key.clone()),
        message: message.into(),
    })
}

fn has_replicas(workload: &Value) -> bool {
    workload["spec"]["replicas"] != 0
}

fn runs_argo_cd(object: &Value) -> bool {
    match text(&object["kind"]) {
        // An operator starts the controller for it.
        "ArgoCD" => object["spec"]["controller"]["enabled"] != false,
        "Deployment" | "StatefulSet" => Component::of(object) == Some(Component::Controller) && has_replicas(object),
        _ => false,
    }
}

fn is_windlass(workload: &Value) -> bool {
    workload["spec"]["template"]["metadata"]["labels"][RELEASE_LABEL].is_string()
}

fn is_needed(key: &ObjectKey, object: &Value) -> bool {
    let is_of_chart = object["metadata"]["labels"][NAME_LABEL] == "windlass";
    match key.kind.as_str() {
        "Deployment" | "StatefulSet" => is_windlass(object),
        "Service" => serves_windlass(&object["spec"]),
        // After a takeover, Windlass has the account to which the clouds have granted their roles.
        "ServiceAccount" => is_of_chart || Component::of(object) == Some(Component::Controller),
        "Role" | "RoleBinding" | "ClusterRole" | "ClusterRoleBinding" => is_of_chart,
        // The operator's object owns the settings.
        _ => true,
    }
}

/// Whether a Service leads to the API or to the repo role. Windlass's Pods have the label of Argo CD's server.
fn serves_windlass(spec: &Value) -> bool {
    let selector = &spec["selector"];
    let selects =
        selector[RELEASE_LABEL].is_string() || Component::named(text(&selector[NAME_LABEL])) == Some(Component::Server);
    let is_served = |port: &Value| port["targetPort"] == 8080 || matches!(text(&port["targetPort"]), "server" | "repo");
    selects && items(&spec["ports"]).iter().any(is_served)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object(api_version: &str, kind: &str, name: &str, labels: Value, spec: Value) -> Value {
        let namespace = if kind.starts_with("Cluster") || kind == "Namespace" { "" } else { "argocd" };
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace, "labels": labels}, "spec": spec})
    }

    fn workload(labels: Value, replicas: Value) -> Value {
        object(
            "apps/v1",
            "StatefulSet",
            "a",
            json!({}),
            json!({"replicas": replicas, "template": {"metadata": {"labels": labels}}}),
        )
    }

    fn rule(namespace: &str, before: Option<&Value>, after: Option<&Value>) -> Option<String> {
        let change = Change {
            verb: if after.is_some() { ChangeVerb::Update } else { ChangeVerb::Delete },
            key: ObjectKey::of(before.or(after).unwrap()),
            uid: String::new(),
            reason: String::new(),
            is_hook: false,
            object: after.cloned(),
            old_object: before.cloned(),
        };
        verdict(namespace, &change, after).map(|verdict| verdict.rule)
    }

    #[test]
    fn only_a_start_of_the_controller_in_the_own_namespace_is_held() {
        let controller = |replicas| workload(json!({NAME_LABEL: "argocd-application-controller"}), replicas);
        let (stopped, running, by_default) = (controller(json!(0)), controller(json!(1)), controller(Value::Null));
        let mut renamed = workload(json!({}), json!(1));
        renamed["spec"]["template"]["spec"] = json!({"containers": [{"args": ["/bin/argocd-application-controller"]}]});
        let operated = object("argoproj.io/v1beta1", "ArgoCD", "a", json!({}), json!({}));
        for (before, after) in [(None, &by_default), (Some(&stopped), &running), (None, &renamed), (None, &operated)] {
            assert_eq!(rule("argocd", before, Some(after)).unwrap(), "starts-argo-cd");
            assert_eq!(rule("other", before, Some(after)), None);
        }
        for (before, after) in [(None, Some(&stopped)), (Some(&running), Some(&by_default)), (Some(&running), None)] {
            assert_eq!(rule("argocd", before, after), None);
        }
    }

    #[test]
    fn what_windlass_runs_on_is_held_and_the_rest_of_argo_cd_is_not() {
        let (ours, theirs) = (json!({NAME_LABEL: "windlass"}), json!({NAME_LABEL: "argocd-server"}));
        let service = |port| {
            object("v1", "Service", "a", json!({}), json!({"selector": theirs, "ports": [{"targetPort": port}]}))
        };
        let binding = |name, labels: &Value| {
            object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", name, labels.clone(), json!({}))
        };
        let plain = |kind, name| object("v1", kind, name, json!({}), json!({}));
        let windlass = |replicas| workload(json!({RELEASE_LABEL: "windlass"}), json!(replicas));
        for (needed, other) in [
            (plain("ConfigMap", "argocd-cm"), plain("ConfigMap", "argocd-notifications-cm")),
            (plain("Secret", "argocd-secret"), plain("Secret", "repository")),
            (plain("Namespace", "argocd"), plain("Namespace", "shop")),
            (plain("ServiceAccount", "argocd-application-controller"), plain("ServiceAccount", "argocd-server")),
            (service(8080), service(8083)),
            (binding("windlass.argocd", &ours), binding("windlass.other", &ours)),
            (windlass(1), workload(theirs.clone(), json!(1))),
        ] {
            assert_eq!(rule("argocd", Some(&needed), None).unwrap(), "removes-windlass", "{needed}");
            assert_eq!(rule("argocd", Some(&needed), Some(&needed)), None, "{needed}");
            assert_eq!(rule("argocd", Some(&other), None), None, "{other}");
        }
        assert!(rule("argocd", Some(&windlass(1)), Some(&windlass(0))).is_some());
    }
}
