//! Requests to one API server, over plain JSON.

mod call;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{RETRY_AFTER, WARNING};
use http::{Method, Response};
use http_body_util::{BodyExt, Limited};
use kube::client::Body;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use windlass_api::names;
use windlass_core::options::Propagation;

use self::call::JSON;
pub(crate) use self::call::{Call, JSON_PATCH, MERGE_PATCH, Target};
pub use self::call::{RequestRecord, Resource};
use crate::ApiError;
use crate::connection::{Connection, Origin};

/// How many requests, other than watches, one cluster is sent at a time.
const MAX_IN_FLIGHT: usize = 16;

/// A request that takes longer than this is waiting for something else, such as an admission webhook. It gives its place
/// to the next one, as long as there are no more such requests than the limit.
const SLOW_AFTER: Duration = Duration::from_millis(500);
const MAX_SLOW: usize = 256;

/// A little over the API server's own limit, so that its error arrives first.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(70);
const MAX_REPLY_BYTES: usize = 512 << 20;
const MAX_THROTTLED_TRIES: usize = 10;
const MAX_RETRY_AFTER_SECONDS: u64 = 30;

/// A cheap handle. Its copies share connections.
#[derive(Clone)]
pub struct Api {
    shared: Arc<Shared>,
    impersonated: Option<Arc<str>>,
    observer: Option<RequestObserver>,
    /// The timeout of requests that do not queue.
    unqueued: Option<Duration>,
}

struct Shared {
    connection: Connection,
    in_flight: Semaphore,
    slow: Semaphore,
}

/// Is told of each finished request, for metrics.
pub type RequestObserver = Arc<dyn Fn(RequestRecord<'_>) + Send + Sync>;

pub(crate) struct Reply {
    pub body: Bytes,
    pub warnings: Vec<String>,
}

impl Reply {
    async fn read(response: Response<Body>) -> Result<Self, ApiError> {
        let (head, body) = response.into_parts();
        // A warning is `299 - "text"`, with the text quoted much as JSON quotes it.
        let text = |header: &http::HeaderValue| serde_json::from_slice(header.as_bytes().strip_prefix(b"299 - ")?).ok();
        Ok(Self { body: read(body).await?, warnings: head.headers.get_all(WARNING).iter().filter_map(text).collect() })
    }

    pub fn value(&self) -> Result<Value, ApiError> {
        Ok(serde_json::from_slice(&self.body)?)
    }
}

impl Api {
    pub(crate) fn new(origin: Origin) -> Self {
        let shared = Shared {
            connection: Connection::new(origin),
            in_flight: Semaphore::new(MAX_IN_FLIGHT),
            slow: Semaphore::new(MAX_SLOW),
        };
        Self { shared: Arc::new(shared), impersonated: None, observer: None, unqueued: None }
    }

    /// The cluster that Windlass is pointed at: by this file, else by `$KUBECONFIG`, the Pod's account or `~/.kube/config`.
    pub async fn home(kubeconfig: Option<&Path>) -> Result<Self, ApiError> {
        Ok(Self::new(Origin::home(kubeconfig).await?))
    }

    pub fn server(&self) -> String {
        self.shared.connection.server()
    }

    pub fn impersonating(&self, user: Option<&str>) -> Self {
        Self { impersonated: user.map(Arc::from), ..self.clone() }
    }

    pub fn observed(&self, observer: RequestObserver) -> Self {
        Self { observer: Some(observer), ..self.clone() }
    }

    /// For Leases, whose renewal must not wait behind a thousand syncs.
    pub fn unqueued(&self, timeout: Duration) -> Self {
        Self { unqueued: Some(timeout), ..self.clone() }
    }

    /// Sends a request and returns once the reply's head has come. It waits as long as a 429 asks.
    pub(crate) async fn open(&self, call: &Call<'_>) -> Result<Response<Body>, ApiError> {
        let connection = &self.shared.connection;
        let (mut tries, mut fence) = (0, call.fence());
        loop {
            let client = connection.client().await?;
            let send = client.send(call.request(self.impersonated.as_deref())?);
            let sent = match &mut fence {
                Some(fence) => fence.pass(send).await,
                None => Some(send.await),
            };
            let Some(sent) = sent else { continue };
            if let Some((observer, record)) =
                self.observer.as_ref().zip(call.record(sent.as_ref().ok().map(|reply| reply.status().as_u16())))
            {
                observer(record);
            }
            let response = sent.map_err(|error| ApiError::unreachable(&error))?;
            let code = response.status().as_u16();
            tries += 1;
            match code {
                101 | 200..300 => return Ok(response),
                429 if tries < MAX_THROTTLED_TRIES => {
                    let seconds = response
                        .headers()
                        .get(RETRY_AFTER)
                        .and_then(|value| value.to_str().ok()?.parse().ok())
                        .unwrap_or(1);
                    tokio::time::sleep(Duration::from_secs(seconds.min(MAX_RETRY_AFTER_SECONDS))).await;
                    continue;
                }
                401 => connection.expire().await,
                _ => {}
            }
            let status = serde_json::from_slice(&read(response.into_body()).await?).unwrap_or_default();
            return Err(ApiError::from_status(code, &status));
        }
    }

    pub(crate) async fn send(&self, call: Call<'_>) -> Result<Reply, ApiError> {
        self.exchange(&call, Reply::read).await
    }

    /// Sends a request in its turn. `read` takes the reply as it arrives.
    pub(crate) async fn exchange<T, Reading: Future<Output = Result<T, ApiError>>>(
        &self,
        call: &Call<'_>,
        read: impl FnOnce(Response<Body>) -> Reading,
    ) -> Result<T, ApiError> {
        let exchange = async { read(self.open(call).await?).await };
        if let Some(timeout) = self.unqueued {
            return self.within(timeout, exchange).await;
        }
        // Writes that wait for their fence must not use up the turns of reads.
        if let Some(mut fence) = call.fence() {
            fence.opened().await;
        }
        let place = self.shared.in_flight.acquire().await;
        let give_way = async {
            tokio::time::sleep(SLOW_AFTER).await;
            let _slow_place = self.shared.slow.acquire().await;
            drop(place);
            std::future::pending().await
        };
        tokio::select! {
            biased;
            reply = self.within(REQUEST_TIMEOUT, exchange) => reply,
            never = give_way => never,
        }
    }

    /// For the few requests that must not queue behind others.
    pub(crate) async fn send_at_once(&self, call: Call<'_>, timeout: Duration) -> Result<Reply, ApiError> {
        self.within(timeout, async { Reply::read(self.open(&call).await?).await }).await
    }

    pub(crate) async fn within<T>(
        &self,
        timeout: Duration,
        exchange: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ApiError> {
        let outcome = tokio::time::timeout(timeout, exchange).await;
        outcome.inspect_err(|_| self.connection().reconnect()).unwrap_or(Err(ApiError::Timeout(timeout.as_secs())))
    }

    pub(crate) fn connection(&self) -> &Connection {
        &self.shared.connection
    }

    /// The object, or none where there is none.
    pub async fn get(&self, resource: &Resource, name: &str) -> Result<Option<Value>, ApiError> {
        match self.send(Call::get(Target::Object(resource, name))).await {
            Err(error) if error.is_not_found() => Ok(None),
            reply => reply?.value().map(Some),
        }
    }

    /// Every object that matches the label selector, which may be empty.
    pub async fn list(&self, resource: &Resource, selector: &str) -> Result<Vec<Value>, ApiError> {
        let watch = crate::watch::Watch { selector: selector.to_owned(), ..resource.clone().into() };
        Ok(crate::list::all(self, &watch, &crate::watch::value).await?.0)
    }

    /// Whether the collection may be listed, at the cost of one object.
    pub async fn probe(&self, resource: &Resource, timeout: Duration) -> Result<(), ApiError> {
        self.send_at_once(Call::get(Target::Collection(resource)).with("limit", "1"), timeout).await.map(drop)
    }

    pub async fn create(&self, resource: &Resource, object: &Value) -> Result<Value, ApiError> {
        self.write(Method::POST, Target::Collection(resource), JSON, object).await
    }

    pub async fn merge_patch(&self, resource: &Resource, name: &str, patch: &Value) -> Result<Value, ApiError> {
        self.write(Method::PATCH, Target::Object(resource, name), MERGE_PATCH, patch).await
    }

    pub async fn merge_patch_status(&self, resource: &Resource, name: &str, patch: &Value) -> Result<Value, ApiError> {
        self.write(Method::PATCH, Target::Status(resource, name), MERGE_PATCH, patch).await
    }

    pub async fn json_patch<T: DeserializeOwned>(
        &self,
        resource: &Resource,
        name: &str,
        patch: &Value,
    ) -> Result<T, ApiError> {
        let call = Call::write(Method::PATCH, Target::Object(resource, name), JSON_PATCH, patch, names::STATUS_MANAGER);
        Ok(serde_json::from_slice(&self.send(call).await?.body)?)
    }

    async fn write(
        &self,
        method: Method,
        target: Target<'_>,
        content_type: &'static str,
        body: &Value,
    ) -> Result<Value, ApiError> {
        self.send(Call::write(method, target, content_type, body, names::STATUS_MANAGER)).await?.value()
    }

    /// Deletes the object with this UID. A recreated object gives a conflict.
    pub async fn delete(
        &self,
        resource: &Resource,
        name: &str,
        uid: &str,
        propagation: Propagation,
    ) -> Result<Value, ApiError> {
        self.delete_or_try(resource, name, json!({"uid": uid}), propagation, false).await?.value()
    }

    /// Gives a conflict if the object has changed since this resource version.
    pub async fn delete_unchanged(&self, resource: &Resource, name: &str, version: &str) -> Result<(), ApiError> {
        let options = json!({"preconditions": {"resourceVersion": version}});
        let call =
            Call { method: Method::DELETE, body: Some((JSON, &options)), ..Call::get(Target::Object(resource, name)) };
        self.send(call).await.map(drop)
    }

    pub(crate) async fn delete_or_try(
        &self,
        resource: &Resource,
        name: &str,
        preconditions: Value,
        propagation: Propagation,
        is_dry_run: bool,
    ) -> Result<Reply, ApiError> {
        // With a body, the server ignores `dryRun` in the query; it is there too for the audit log.
        let dry_run: &[&str] = if is_dry_run { &["All"] } else { &[] };
        let options = json!({"preconditions": preconditions, "propagationPolicy": propagation, "dryRun": dry_run});
        let call =
            Call { method: Method::DELETE, body: Some((JSON, &options)), ..Call::get(Target::Object(resource, name)) };
        self.send(call.dry_run(is_dry_run)).await
    }
}

async fn read(body: Body) -> Result<Bytes, ApiError> {
    let collected = Limited::new(body, MAX_REPLY_BYTES).collect().await;
    Ok(collected.map_err(|error| ApiError::unreachable(&*error))?.to_bytes())
}
