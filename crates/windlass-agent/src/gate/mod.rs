//! Stands between the tunnel and the agent's API server. The control plane may be broken or in the wrong hands.

pub(crate) mod guard;
mod intent;
mod judge;
mod request;
mod rules;
mod write;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, RETRY_AFTER, WARNING};
use http::{HeaderValue, Method, Request, Response, StatusCode};
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use windlass_cluster::{Api, ApiError, Passage, ReplyBody};
use windlass_core::cluster::ClusterSpec;

use self::guard::Guard;
use self::request::{Call, JSON};
use self::rules::Rules;
use crate::metrics::Metrics;
use crate::tunnel::{self, MAX_REQUEST_BYTES};

/// Each holds a few copies of its object in memory.
const MAX_WRITES_AT_ONCE: usize = 16;
const MAX_OBJECT_BYTES: usize = 16 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Gate {
    passage: Passage,
    guard: Guard,
    /// What the rules see as `cluster`.
    cluster: ClusterSpec,
    writes: Semaphore,
    pub(crate) rules: Rules,
    pub(crate) metrics: Metrics,
}

/// Why the agent itself answers a request.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("the cluster's agent refuses: {0}")]
    Forbidden(String),
    #[error("the cluster's agent refuses: {0}")]
    Malformed(String),
    #[error("the object is not the one that the request was made for")]
    Outdated,
    #[error("the cluster's agent writes nothing while it cannot read its ChangePolicies: {0}")]
    NoPolicies(ApiError),
    #[error("its agent cannot reach the API server: {0}")]
    Unreachable(#[from] ApiError),
}

impl Refusal {
    fn closed(what: &str) -> Self {
        Self::Forbidden(format!("{what} does not pass the tunnel"))
    }

    /// As the API server would word it.
    fn into_response(self) -> Response<ReplyBody> {
        let (code, reason) = match self {
            Self::Forbidden(_) => (StatusCode::FORBIDDEN, "Forbidden"),
            Self::Malformed(_) => (StatusCode::BAD_REQUEST, "BadRequest"),
            Self::Outdated => (StatusCode::CONFLICT, "Conflict"),
            Self::NoPolicies(_) => (StatusCode::SERVICE_UNAVAILABLE, "ServiceUnavailable"),
            Self::Unreachable(_) => return tunnel::failure(&self.to_string()),
        };
        let (message, number) = (self.to_string(), code.as_u16());
        let status = json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": number, "reason": reason, "message": message});
        let mut response = Response::new(tunnel::whole(status.to_string()));
        *response.status_mut() = code;
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        response
    }
}

impl Gate {
    /// `namespace` is the agent's own. `kubeconfig` is as for [`Api::home`].
    pub async fn open(kubeconfig: Option<&Path>, namespace: &str, cluster: ClusterSpec) -> Result<Arc<Self>, ApiError> {
        // It goes into a field selector.
        if !windlass_core::cluster::is_agent_name(namespace) {
            return Err(ApiError::InvalidName(namespace.to_owned()));
        }
        let metrics = Metrics::default();
        Ok(Arc::new(Self {
            passage: Passage::home(kubeconfig).await?,
            guard: Guard { namespace: namespace.to_owned() },
            cluster,
            writes: Semaphore::new(MAX_WRITES_AT_ONCE),
            rules: Rules::new(Api::home(kubeconfig).await?, namespace, metrics.clone()),
            metrics,
        }))
    }

    /// Answers one request of the control plane.
    pub async fn answer(self: Arc<Self>, request: Request<ReplyBody>) -> Response<ReplyBody> {
        let (method, path) = (request.method().clone(), request.uri().path().to_owned());
        let outcome = self.pass(request).await;
        let access = if method == Method::GET { "read" } else { "write" };
        match outcome {
            Ok(mut response) => {
                self.metrics.request(access, "passed");
                // Above all no redirect and no cookie leaves, and nothing that the hub would take for the agent's word.
                let all = std::mem::take(response.headers_mut());
                let kept = all.iter().filter(|(name, _)| [CONTENT_TYPE, RETRY_AFTER, WARNING].contains(name));
                response.headers_mut().extend(kept.map(|(name, value)| (name.clone(), value.clone())));
                response
            }
            Err(refusal) => {
                let outcome = match refusal {
                    Refusal::Outdated => "outdated",
                    Refusal::Unreachable(_) => "failed",
                    _ => "refused",
                };
                self.metrics.request(access, outcome);
                if outcome == "refused" {
                    tracing::warn!(%method, path, %refusal, "refused a request");
                }
                refusal.into_response()
            }
        }
    }

    async fn pass(&self, request: Request<ReplyBody>) -> Result<Response<ReplyBody>, Refusal> {
        let (head, body) = request.into_parts();
        let call = Call::parse(&head)?;
        call.user.iter().try_for_each(|user| self.guard.check_user(user))?;
        let call = match call.target.clone() {
            Some(target) if call.method != Method::GET => {
                let _turn = self.writes.acquire().await;
                let body = timeout(BODY_TIMEOUT, tunnel::read(body, MAX_REQUEST_BYTES)).await;
                let body =
                    body.unwrap_or(Err("the body took too long to arrive".into())).map_err(Refusal::Malformed)?;
                return Ok(self.write(&call, &target, &body).await?.map(tunnel::whole));
            }
            Some(target) if target.is("", "secrets") && target.name.is_empty() => {
                let selector = self.guard.secret_selector(call.parameter("fieldSelector"));
                call.with("fieldSelector", &selector)
            }
            Some(target) if target.is("", "secrets") => {
                let reply = self.exchange(&call.in_json(), Bytes::new()).await?;
                self.guard.check_secret(&target, &write::object(&reply)?)?;
                return Ok(reply.map(tunnel::whole));
            }
            _ => call,
        };
        Ok(self.passage.send(call.build(Bytes::new())?).await?)
    }

    async fn exchange(&self, call: &Call, body: Bytes) -> Result<Response<Bytes>, Refusal> {
        let (head, body) = self.passage.send(call.build(body)?).await?.into_parts();
        Ok(Response::from_parts(head, tunnel::read(body, MAX_OBJECT_BYTES).await.map_err(ApiError::Unreachable)?))
    }
}
