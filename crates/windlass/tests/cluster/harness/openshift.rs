//! A proxy on loopback that makes a real API server look like OpenShift's. It serves each Namespace as a Project too,
//! with the same metadata, and a write to either is one to both. For the kinds `Template` and `Tag`, see [`reshape`].
//! <https://github.com/openshift/openshift-apiserver/blob/master/pkg/project/apiserver/registry/project/proxy/proxy.go>

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use futures::StreamExt;
use http::header::{AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HOST};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;
use windlass_testbed::ControlPlane;

use super::{Value, json};

pub const GROUP: &str = "project.openshift.io";
const PROJECTS: &str = "/apis/project.openshift.io/v1/projects";

type Reply = http::Response<UnsyncBoxBody<Bytes, Infallible>>;

pub struct OpenShift {
    pub url: String,
    upstream: Arc<Upstream>,
    _runtime: tokio::runtime::Runtime,
}

struct Upstream {
    url: String,
    token: String,
    client: reqwest::Client,
    fails_project_reads: AtomicBool,
}

impl OpenShift {
    /// It asks for no credentials, and passes requests on with Windlass's.
    pub fn before(plane: &ControlPlane) -> Self {
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, which loopback does not need")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = reqwest::Client::builder().no_proxy().danger_accept_invalid_certs(true).build().unwrap();
        let (url, token) = (plane.url(), plane.windlass_token().to_owned());
        let upstream = Arc::new(Upstream { url, token, client, fails_project_reads: false.into() });
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, shared) = (format!("http://{}", listener.local_addr().unwrap()), upstream.clone());
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let upstream = shared.clone();
                let service = hyper::service::service_fn(move |request| upstream.clone().answer(request));
                let stream = hyper_util::rt::TokioIo::new(stream);
                tokio::spawn(hyper::server::conn::http1::Builder::new().serve_connection(stream, service));
            }
        });
        Self { url, upstream, _runtime: runtime }
    }

    /// While this is on, a request for one AppProject gets a 503.
    pub fn fail_reads_of_app_projects(&self, is_on: bool) {
        self.upstream.fails_project_reads.store(is_on, Ordering::Relaxed);
    }
}

impl Upstream {
    async fn answer(self: Arc<Self>, request: http::Request<Incoming>) -> Result<Reply, reqwest::Error> {
        let (mut head, body) = request.into_parts();
        let (path, target) = (head.uri.path(), head.uri.to_string());
        if path.contains("/appprojects/") && self.fails_project_reads.load(Ordering::Relaxed) {
            return Ok(whole(503, &json!({"kind": "Status", "message": "the storage is unavailable"})));
        } else if path.ends_with("/tags") && target.contains("watch=") {
            return Ok(whole(405, &json!({"kind": "Status"})));
        } else if path.starts_with("/openapi/v3/apis/project.openshift.io") {
            return Ok(whole(404, &json!({"kind": "Status"})));
        }
        let is_view = path.starts_with(PROJECTS);
        let mut body = body.collect().await.map(|body| body.to_bytes()).unwrap_or_default();
        if is_view && let Ok(object) = serde_json::from_slice(&body) {
            body = retyped(object, ("Project", "v1", "Namespace")).to_string().into();
        }
        [HOST, CONTENT_LENGTH, AUTHORIZATION].iter().for_each(|name| drop(head.headers.remove(name)));
        let url = format!("{}{}", self.url, target.replacen(PROJECTS, "/api/v1/namespaces", 1));
        let request = self.client.request(head.method.clone(), url).headers(head.headers.clone());
        let reply = request.bearer_auth(&self.token).body(body).send().await?;
        let status = reply.status().as_u16();
        let shown = move |value| {
            if is_view { retyped(value, ("Namespace", "project.openshift.io/v1", "Project")) } else { value }
        };
        if target.contains("watch=") {
            let chunks = futures::stream::unfold(reply, |mut reply| async {
                Some((Ok::<_, std::io::Error>(reply.chunk().await.ok()??), reply))
            });
            let events =
                FramedRead::new(StreamReader::new(chunks), LinesCodec::new()).filter_map(move |line| async move {
                    let event = shown(serde_json::from_str(&line.ok()?).ok()?);
                    Some(Ok(Frame::data(Bytes::from(format!("{event}\n")))))
                });
            return Ok(http::Response::builder().status(status).body(StreamBody::new(events).boxed_unsync()).unwrap());
        }
        let mut value = shown(reply.json().await?);
        if path == "/apis" {
            value["items"].as_array_mut().unwrap().push(discovery());
            value["items"]
                .as_array_mut()
                .unwrap()
                .iter_mut()
                .filter(|group| group["metadata"]["name"] == "testbed.example")
                .for_each(reshape);
        }
        Ok(whole(status, &value))
    }
}

/// Gives an object, or the one in a watch event, another type.
fn retyped(mut value: Value, change @ (from, api_version, kind): (&str, &str, &str)) -> Value {
    if value["kind"] == from {
        (value["apiVersion"], value["kind"]) = (api_version.into(), kind.into());
    } else if value["object"].is_object() {
        value["object"] = retyped(value["object"].take(), change);
    }
    value
}

/// `processedtemplates` comes before `templates` and can only be created, and an `ImageStreamTag` cannot be watched.
/// <https://docs.redhat.com/en/documentation/openshift_container_platform/4.18/html/template_apis/>
fn reshape(group: &mut Value) {
    let Some(resources) = group["versions"][0]["resources"].as_array_mut() else { return };
    resources
        .iter_mut()
        .filter(|one| one["resource"] == "tags")
        .for_each(|tags| tags["verbs"].as_array_mut().unwrap().retain(|verb| verb != "watch"));
    if let Some(mut processed) = resources.iter().find(|one| one["resource"] == "templates").cloned() {
        (processed["resource"], processed["verbs"]) = (json!("processedtemplates"), json!(["create"]));
        resources.insert(0, processed);
    }
}

fn discovery() -> Value {
    let projects = json!({
        "resource": "projects",
        "responseKind": {"group": GROUP, "version": "v1", "kind": "Project"},
        "scope": "Cluster",
        "verbs": ["create", "delete", "get", "list", "patch", "update", "watch"],
    });
    json!({"metadata": {"name": GROUP}, "versions": [{"version": "v1", "resources": [projects], "freshness": "Current"}]})
}

fn whole(status: u16, body: &Value) -> Reply {
    let reply = http::Response::builder().status(status).header(CONTENT_TYPE, "application/json");
    reply.body(Full::from(body.to_string()).boxed_unsync()).unwrap()
}
