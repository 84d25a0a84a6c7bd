//! Requests that Windlass never sends, handed to the agent's gate in front of a real API server.

use std::sync::Arc;

use http_body_util::{BodyExt, Full};
use windlass_agent::{Gate, Installation};
use windlass_core::cluster::ClusterSpec;

use super::*;
use crate::harness::objects::{account, deployment, note, secret};

pub const JSON: &str = "application/json";
pub const MERGE: &str = "application/merge-patch+json";
pub const JSON_PATCH: &str = "application/json-patch+json";

/// The control plane's side of a tunnel.
pub struct Caller {
    runtime: tokio::runtime::Runtime,
    gate: Arc<Gate>,
    /// The namespace that is deployed to.
    pub here: String,
    /// The agent's.
    pub own: String,
}

impl Caller {
    pub fn new(name: &str, managed_namespaces: &[String]) -> Self {
        FAR.kube().create("", &namespace(name));
        let own = format!("{name}-agent");
        let installation = Installation {
            cluster_name: "far",
            cluster_labels: &Default::default(),
            namespace: &own,
            managed_namespaces,
            image: "windlass",
            server: "https://localhost",
            token: "hush",
            authorities: "",
            pinned: "",
        };
        let agent = Agent::install(
            &own,
            &json!({"apiVersion": "v1", "kind": "List", "items": installation.objects()}).to_string(),
        );
        Self::with(&agent.file("kubeconfig"), name)
    }

    pub fn with(kubeconfig: &std::path::Path, name: &str) -> Self {
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, which loopback does not need")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let (runtime, own) = (tokio::runtime::Runtime::new().unwrap(), format!("{name}-agent"));
        let gate = runtime.block_on(Gate::open(Some(kubeconfig), &own, ClusterSpec::default())).unwrap();
        Self { runtime, gate, here: name.to_owned(), own }
    }

    /// `line` is a method and a path, in which `HERE` and `OWN` stand for the namespaces. Returns the code and the body.
    pub fn send(&self, line: &str, headers: &[(&str, &str)], body: &str) -> (u16, String) {
        let line = line.replace("HERE", &self.here).replace("OWN", &self.own);
        let (method, path) = line.split_once(' ').unwrap();
        let request = http::Request::builder().method(method).uri(path);
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let request = request.body(Full::from(body.to_owned()).map_err(|never| match never {}).boxed_unsync()).unwrap();
        self.runtime.block_on(async {
            let (head, body) = self.gate.clone().answer(request).await.into_parts();
            (head.status.as_u16(), String::from_utf8_lossy(&body.collect().await.unwrap().to_bytes()).into_owned())
        })
    }

    #[track_caller]
    pub fn expect(&self, code: u16, line: &str, content_type: &str, body: &Value) -> String {
        let (found, reply) = self.send(line, &[("content-type", content_type)], &body.to_string());
        assert_eq!(found, code, "{line}: {reply}");
        reply
    }

    /// By the agent, and not by the API server.
    #[track_caller]
    pub fn refused(&self, line: &str, content_type: &str, body: &Value) -> String {
        let reply = self.expect(403, line, content_type, body);
        assert!(reply.contains("the cluster's agent refuses"), "{line}: {reply}");
        reply
    }
}

#[test]
fn no_credential_leaves_the_cluster() {
    let caller = Caller::new("gate-secrets", &[]);
    let token = |name| {
        let owner = json!({"annotations": {"kubernetes.io/service-account.name": "robot"}});
        secret(name, json!({})).with(json!({"type": "kubernetes.io/service-account-token", "metadata": owner}))
    };
    let plain = secret("plain", json!({"a": "b"}));
    account("robot", &["configmaps"]).iter().chain([&token("lasting"), &plain]).for_each(|object| {
        FAR.kube().create(&caller.here, object);
    });

    for query in ["", "?watch=true&timeoutSeconds=1", "?fieldSelector=type!%3Dother"] {
        let listed = caller.expect(200, &format!("GET /api/v1/secrets{query}"), JSON, &Value::Null);
        assert!(listed.contains("\"plain\"") && !listed.contains("\"lasting\"") && !listed.contains(&caller.own));
    }
    assert!(!caller.expect(200, "GET /api/v1/namespaces/OWN/secrets", JSON, &Value::Null).contains("windlass-agent"));
    caller.expect(200, "GET /api/v1/namespaces/HERE/secrets/plain", JSON, &Value::Null);
    let lasting = "/api/v1/namespaces/HERE/secrets/lasting";
    assert_eq!(caller.send(&format!("GET {lasting}"), &[("accept", "application/vnd.kubernetes.protobuf")], "").0, 403);
    caller.refused(&format!("PATCH {lasting}?dryRun=All"), MERGE, &json!({}));
    caller.refused(
        &format!("PATCH {lasting}"),
        JSON_PATCH,
        &json!([{"op": "test", "path": "/data/token", "value": ""}]),
    );
    caller.refused("POST /api/v1/namespaces/HERE/secrets", JSON, &token("another"));
    for line in [
        "GET /api/v1/namespaces/OWN/secrets/windlass-agent",
        "GET /api/v1/watch/namespaces/OWN/secrets",
        "POST /api/v1/namespaces/OWN/serviceaccounts/windlass-agent/token",
        "POST /api/v1/namespaces/HERE/serviceaccounts/robot/token",
        "POST /apis/certificates.k8s.io/v1/certificatesigningrequests",
        "GET /api/v1/namespaces/OWN/pods/a/exec",
        "GET /api/v1/namespaces/HERE/pods/a/portforward",
        "GET /api/v1/namespaces/HERE/services/a/proxy",
        "GET /api/v1/nodes/absent/proxy/pods",
        "GET /logs",
    ] {
        caller.refused(line, JSON, &json!({}));
    }

    let robot = format!("system:serviceaccount:{}:robot", caller.here);
    let as_user = |user: &str, plural: &str| {
        caller.send(&format!("GET /api/v1/namespaces/HERE/{plural}"), &[("impersonate-user", user)], "").0
    };
    assert_eq!((as_user(&robot, "configmaps"), as_user(&robot, "pods")), (200, 403));
    assert_eq!(as_user(&format!("system:serviceaccount:{}:windlass-agent", caller.own), "pods"), 403);
    assert_eq!(as_user("system:kube-controller-manager", "pods"), 403);
    let masters = [("impersonate-user", &*robot), ("impersonate-group", "system:masters")];
    assert_eq!(caller.send("GET /api/v1/pods", &masters, "").0, 403);
    assert_eq!(caller.send("GET /api/v1/pods", &[("authorization", "Bearer wrong")], "").0, 200);
}

#[test]
fn the_agent_its_rights_and_its_policies_cannot_be_changed() {
    let caller = Caller::new("gate-itself", &[]);
    FAR.kube().create(&caller.own, &policy("local", &[]));
    let rbac = "/apis/rbac.authorization.k8s.io/v1";
    for path in [
        "/apis/windlass.dev/v1alpha1/namespaces/OWN/changepolicies/local",
        "/apis/apps/v1/namespaces/OWN/deployments/windlass-agent",
        "/api/v1/namespaces/OWN",
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/changepolicies.windlass.dev",
        "/apis/apiregistration.k8s.io/v1/apiservices/v1alpha1.windlass.dev",
        &format!("{rbac}/clusterroles/windlass-agent:OWN"),
        &format!("{rbac}/clusterrolebindings/windlass-agent:OWN"),
    ] {
        caller.refused(&format!("PATCH {path}"), MERGE, &json!({"metadata": {"labels": null}}));
        caller.refused(&format!("DELETE {path}"), JSON, &json!({}));
    }
    caller.refused("POST /apis/apps/v1/namespaces/OWN/deployments", JSON, &deployment("beside", "1"));
    let [_, _, binding] = account("more", &[]);
    let binding = binding.with(json!({"subjects": [{"kind": "ServiceAccount", "name": "a", "namespace": caller.own}]}));
    caller.refused(&format!("POST {rbac}/namespaces/HERE/rolebindings"), JSON, &binding);

    let elsewhere = note("a", "1").with(json!({"metadata": {"namespace": caller.own}}));
    caller.expect(400, "POST /api/v1/namespaces/HERE/configmaps", JSON, &elsewhere);
    caller.expect(400, "POST /api/v1/namespaces/HERE/configmaps", JSON, &note("large", &"a".repeat(5 << 20)));
    caller.expect(201, "POST /api/v1/namespaces/HERE/configmaps", JSON, &note("a", "1"));
}
