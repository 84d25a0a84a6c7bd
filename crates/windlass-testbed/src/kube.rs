//! A small blocking Kubernetes client over JSON values.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use ureq::http::{Request, Response};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::error::must;
use crate::{Error, Result, wait};

const JSON: &str = "application/json";
const MERGE_PATCH: &str = "application/merge-patch+json";
const APPLY_PATCH: &str = "application/apply-patch+yaml";
const DISCOVERY: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/// The field manager that the API server records for this client's writes.
const FIELD_MANAGER: &str = "testbed";

/// Objects are named by kind, namespace and name. The namespace of a cluster-scoped kind is ignored. A kind that is not
/// served yet, since its CRD is new, is waited for.
#[derive(Clone)]
pub struct Kube {
    agent: Agent,
    url: String,
    authorization: String,
    kinds: Arc<Mutex<HashMap<String, Resource>>>,
}

#[derive(Clone)]
struct Resource {
    /// Such as `/apis/apps/v1`.
    root: String,
    plural: String,
    namespaced: bool,
}

impl Kube {
    pub fn new(url: &str, ca_certificate: &str, token: &str) -> Result<Self> {
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, which loopback does not need")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(provider))
            .root_certs(RootCerts::new_with_certs(&[Certificate::from_pem(ca_certificate.as_bytes())?]))
            .build();
        let config = Agent::config_builder()
            .tls_config(tls)
            .proxy(None)
            .user_agent(FIELD_MANAGER)
            .http_status_as_error(false)
            .max_idle_connections(32)
            .max_idle_connections_per_host(32)
            .timeout_global(Some(wait::PATIENCE))
            .build();
        Ok(Self {
            agent: config.new_agent(),
            url: url.to_owned(),
            authorization: format!("Bearer {token}"),
            kinds: Arc::default(),
        })
    }

    #[track_caller]
    pub fn get(&self, kind: &str, namespace: &str, name: &str) -> Option<Value> {
        must(unless_absent(self.request("GET", &self.path(kind, namespace, name), None)))
    }

    /// The objects of a kind in a namespace, or in all namespaces if it is empty.
    #[track_caller]
    pub fn list(&self, kind: &str, namespace: &str) -> Vec<Value> {
        match must(self.request("GET", &self.path(kind, namespace, ""), None))["items"].take() {
            Value::Array(items) => items,
            _ => Vec::new(),
        }
    }

    #[track_caller]
    pub fn create(&self, namespace: &str, object: &Value) -> Value {
        must(self.request("POST", &self.path(text(&object["kind"]), namespace, ""), Some(object)))
    }

    /// Creates or changes an object by a forced server-side apply.
    #[track_caller]
    pub fn apply(&self, manager: &str, namespace: &str, object: &Value) -> Value {
        let path = self.path(text(&object["kind"]), namespace, text(&object["metadata"]["name"]));
        must(self.exchange("PATCH", &format!("{path}?force=true&fieldManager={manager}"), APPLY_PATCH, Some(object)))
    }

    /// Changes an object by a JSON merge patch: `null` removes a field, and a list replaces a list.
    #[track_caller]
    pub fn patch(&self, kind: &str, namespace: &str, name: &str, patch: &Value) -> Value {
        self.patch_as(FIELD_MANAGER, kind, namespace, name, patch)
    }

    #[track_caller]
    pub fn patch_as(&self, manager: &str, kind: &str, namespace: &str, name: &str, patch: &Value) -> Value {
        let path = format!("{}?fieldManager={manager}", self.path(kind, namespace, name));
        must(self.request("PATCH", &path, Some(patch)))
    }

    /// Merges `status` into the status subresource.
    #[track_caller]
    pub fn patch_status(&self, kind: &str, namespace: &str, name: &str, status: &Value) -> Value {
        let path = format!("{}/status", self.path(kind, namespace, name));
        must(self.request("PATCH", &path, Some(&json!({"status": status}))))
    }

    /// Asks for the deletion of an object, if it exists, without waiting for it to go.
    #[track_caller]
    pub fn delete(&self, kind: &str, namespace: &str, name: &str) {
        let options = json!({"propagationPolicy": "Background"});
        must(unless_absent(self.request("DELETE", &self.path(kind, namespace, name), Some(&options))));
    }

    /// A new bearer token of a ServiceAccount.
    #[track_caller]
    pub fn token_for(&self, namespace: &str, service_account: &str) -> String {
        let path = format!("{}/token", self.path("ServiceAccount", namespace, service_account));
        text(&must(self.request("POST", &path, Some(&json!({"spec": {}}))))["status"]["token"]).to_owned()
    }

    /// The URL path of an object, or of its collection if `name` is empty.
    #[track_caller]
    pub fn path(&self, kind: &str, namespace: &str, name: &str) -> String {
        let Resource { root, plural, namespaced } = self.resource(kind);
        let scope =
            if namespaced && !namespace.is_empty() { format!("/namespaces/{namespace}") } else { String::new() };
        format!("{root}{scope}/{plural}/{name}").trim_end_matches('/').to_owned()
    }

    /// Any request, for a caller that expects it may fail. The body of a `PATCH` is a JSON merge patch.
    pub fn request(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Value> {
        self.exchange(method, path, if method == "PATCH" { MERGE_PATCH } else { JSON }, body)
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.send("GET", "/readyz", ("Accept", "*/*"), String::new()).is_ok()
    }

    /// An event for each object that exists, then one for each change, until the connection ends.
    pub(crate) fn watch(&self, path: &str) -> Result<impl Iterator<Item = Value> + use<>> {
        // On etcd 3.4 a watch with no version never begins while its kind is quiet.
        self.watch_from(path, "0")
    }

    /// The changes after a resource version. With `0` or an empty one, every object comes first.
    pub fn watch_from(&self, path: &str, version: &str) -> Result<impl Iterator<Item = Value> + use<>> {
        let response =
            self.send("GET", &format!("{path}?watch=true&resourceVersion={version}"), ("Accept", JSON), String::new())?;
        let lines = BufReader::new(response.into_body().into_reader()).lines();
        Ok(lines.map_while(|line| serde_json::from_str(&line.ok()?).ok()))
    }

    fn exchange(&self, method: &str, path: &str, content_type: &str, body: Option<&Value>) -> Result<Value> {
        let body = body.map(Value::to_string).unwrap_or_default();
        read_json(self.send(method, path, ("Content-Type", content_type), body)?)
    }

    fn send(&self, method: &str, path: &str, header: (&str, &str), body: String) -> Result<Response<Body>> {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("Authorization", &self.authorization)
            .header(header.0, header.1)
            .body(body)
            .map_err(ureq::Error::from)?;
        let response = self.agent.run(request)?;
        if response.status().is_success() {
            return Ok(response);
        }
        let code = response.status().as_u16();
        let message = text(&read_json(response).unwrap_or_default()["message"]).to_owned();
        Err(Error::Refused { request: format!("{method} {path}"), code, message })
    }

    #[track_caller]
    fn resource(&self, kind: &str) -> Resource {
        let known = || self.kinds.lock().get(kind).cloned();
        wait::until_some(&format!("the kind {kind} to be served"), || {
            known().or_else(|| self.discover().ok().and(known()))
        })
    }

    /// The server lists preferred groups and versions first, so the first entry for a kind is kept.
    fn discover(&self) -> Result<()> {
        for prefix in ["/api", "/apis"] {
            let groups = read_json(self.send("GET", prefix, ("Accept", DISCOVERY), String::new())?)?;
            let mut kinds = self.kinds.lock();
            for group in items(&groups["items"]) {
                for version in items(&group["versions"]) {
                    let root = format!("{prefix}/{}/{}", text(&group["metadata"]["name"]), text(&version["version"]));
                    for resource in items(&version["resources"]) {
                        kinds.entry(text(&resource["responseKind"]["kind"]).to_owned()).or_insert_with(|| Resource {
                            root: root.replace("//", "/"),
                            plural: text(&resource["resource"]).to_owned(),
                            namespaced: resource["scope"] == "Namespaced",
                        });
                    }
                }
            }
        }
        Ok(())
    }
}

fn read_json(response: Response<Body>) -> Result<Value> {
    Ok(serde_json::from_slice(&response.into_body().with_config().read_to_vec()?)?)
}

fn unless_absent(reply: Result<Value>) -> Result<Option<Value>> {
    match reply {
        Err(Error::Refused { code: 404, .. }) => Ok(None),
        reply => reply.map(Some),
    }
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
