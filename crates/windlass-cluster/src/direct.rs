//! The requests that people make through the API server: edits, Events and logs.

use futures::{Stream, StreamExt, TryStreamExt};
use http::Method;
use http_body_util::BodyExt;
use serde_json::{Value, json};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use tokio_util::io::StreamReader;
use windlass_core::manager;
use windlass_core::object::items;

use crate::api::{Call, JSON_PATCH, MERGE_PATCH, Target};
use crate::{Api, ApiError, Resource};

const MAX_EVENTS: &str = "1000";
const MAX_LOG_LINE_BYTES: usize = 1 << 20;

tokio::task_local! {
    static USERS_MANAGER: String;
}

/// The field manager of these writes. To a sync, a change made by hand is someone else's.
fn field_manager() -> String {
    USERS_MANAGER.try_with(String::clone).unwrap_or_else(|_| manager::SERVER.to_owned())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatchType {
    Json,
    Merge,
    Strategic,
}

/// The body may hold a Secret's values, so this has no `Debug`.
#[derive(Clone)]
pub struct Patch {
    pub kind: PatchType,
    pub body: Value,
    /// Whether it goes to the status subresource.
    pub is_of_status: bool,
}

/// Which lines of a Pod's log to read. Zero and the empty text mean "unset".
#[derive(Clone, Debug, Default)]
pub struct LogRequest {
    pub container: String,
    pub since_seconds: i64,
    /// RFC 3339.
    pub since_time: String,
    pub tail_lines: i64,
    pub follows: bool,
    pub is_previous: bool,
}

impl PatchType {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Json => JSON_PATCH,
            Self::Merge => MERGE_PATCH,
            Self::Strategic => "application/strategic-merge-patch+json",
        }
    }
}

impl Api {
    /// Runs `work`, whose posts, puts and patches Kubernetes then records as this user's.
    pub fn on_behalf_of<F: Future>(user: &str, work: F) -> impl Future<Output = F::Output> + use<F> {
        USERS_MANAGER.scope(manager::of_user(user), work)
    }

    /// Creates an object for a person.
    pub async fn post(&self, resource: &Resource, object: &Value, is_dry_run: bool) -> Result<Value, ApiError> {
        let manager = field_manager();
        let call = Call::write(Method::POST, Target::Collection(resource), "application/json", object, &manager);
        self.send(call.dry_run(is_dry_run)).await?.value()
    }

    /// Replaces an object. It conflicts unless its resource version is still the one given in it.
    pub async fn put(&self, resource: &Resource, name: &str, object: &Value) -> Result<Value, ApiError> {
        let manager = field_manager();
        let call = Call::write(Method::PUT, Target::Object(resource, name), "application/json", object, &manager);
        self.send(call).await?.value()
    }

    pub async fn patch(
        &self,
        resource: &Resource,
        name: &str,
        patch: &Patch,
        is_dry_run: bool,
    ) -> Result<Value, ApiError> {
        let target = if patch.is_of_status { Target::Status(resource, name) } else { Target::Object(resource, name) };
        let manager = field_manager();
        let call = Call::write(Method::PATCH, target, patch.kind.content_type(), &patch.body, &manager);
        self.send(call.dry_run(is_dry_run)).await?.value()
    }

    /// As [`Api::delete`], but a Pod gets no time to stop.
    pub async fn delete_at_once(&self, resource: &Resource, name: &str, uid: &str) -> Result<Value, ApiError> {
        let options =
            json!({"preconditions": {"uid": uid}, "propagationPolicy": "Background", "gracePeriodSeconds": 0});
        let body = Some(("application/json", &options));
        self.send(Call { method: Method::DELETE, body, ..Call::get(Target::Object(resource, name)) }).await?.value()
    }

    /// The Events about the object with this UID. `namespace` is empty for a cluster-scoped one.
    pub async fn events(&self, namespace: &str, uid: &str) -> Result<Vec<Value>, ApiError> {
        let events = Resource::core("events", namespace);
        let call = Call::get(Target::Collection(&events)).with("fieldSelector", format!("involvedObject.uid={uid}"));
        Ok(items(&self.send(call.with("limit", MAX_EVENTS)).await?.value()?["items"]).to_vec())
    }

    /// The lines of a Pod's log, each led by its time and a space.
    pub async fn log(
        &self,
        namespace: &str,
        pod: &str,
        request: &LogRequest,
    ) -> Result<impl Stream<Item = Result<String, ApiError>> + Send + use<>, ApiError> {
        let pods = Resource::core("pods", namespace);
        let number = |value: i64| if value > 0 { value.to_string() } else { String::new() };
        let call = Call { accept: "*/*", ..Call::get(Target::Log(&pods, pod)) }
            .with("timestamps", "true")
            .with("container", &request.container)
            .with("sinceSeconds", number(request.since_seconds))
            .with("sinceTime", &request.since_time)
            .with("tailLines", number(request.tail_lines))
            .with("follow", request.follows.to_string())
            .with("previous", request.is_previous.to_string());
        let bytes = self.open(&call).await?.into_body().into_data_stream().map_err(std::io::Error::other);
        let codec = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MAX_LOG_LINE_BYTES);
        Ok(FramedRead::new(StreamReader::new(bytes), codec).map(|line| match line {
            Ok(line) => Ok(String::from_utf8_lossy(&line).into_owned()),
            Err(error) => Err(ApiError::unreachable(&error)),
        }))
    }
}
