//! The services that take notifications. Each has the options and the template fields that Argo CD gives it.

mod chat;
mod email;
mod github;
mod monitoring;
mod paging;
mod slack;
mod teams;
#[cfg(test)]
mod tests;
mod webhook;
mod wire;

use futures::future::BoxFuture;
use jiff::SignedDuration;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use windlass_api::any_case::{self, DecodeError, Decoded};

use self::slack::Threads;
use self::wire::Wire;
pub use self::wire::{SendError, Shared};
use crate::builtin::Card;
use crate::{Config, Destination};

/// They tune Go's connection pool, which has no counterpart here.
const POOL_OPTIONS: [&str; 4] = ["maxIdleConns", "maxIdleConnsPerHost", "maxConnsPerHost", "idleConnTimeout"];
const MAX_WAIT: SignedDuration = SignedDuration::from_mins(1);

type Reader = fn(&Value) -> Result<Decoded<Box<dyn AnyService>>, DecodeError>;

const KINDS: [(&str, Reader); 14] = [
    ("alertmanager", read::<monitoring::Alertmanager>),
    ("email", read::<email::Email>),
    ("github", read::<github::GitHub>),
    ("googlechat", read::<chat::GoogleChat>),
    ("grafana", read::<monitoring::Grafana>),
    ("mattermost", read::<chat::Mattermost>),
    ("opsgenie", read::<paging::Opsgenie>),
    ("pagerduty", read::<paging::PagerDuty>),
    ("pagerdutyv2", read::<paging::PagerDutyEvents>),
    ("slack", read::<slack::Slack>),
    ("teams", read::<teams::Connector>),
    ("teams-workflows", read::<teams::Workflows>),
    ("telegram", read::<chat::Telegram>),
    ("webhook", read::<webhook::Webhook>),
];

pub fn is_supported(kind: &str) -> bool {
    KINDS.iter().any(|(known, _)| *known == kind)
}

/// A template, filled in for one service.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Notification {
    pub message: String,
    /// The section of that service.
    pub fields: Value,
}

/// One service's options, and its protocol.
trait Service: Default + DeserializeOwned + Send + Sync + 'static {
    type Fields: Default + DeserializeOwned + Send;

    /// Templates for the fields that a template with this name leaves out.
    fn defaults(_template: &str) -> Value {
        Value::Null
    }

    fn encode(&self, card: &Card) -> Notification;

    fn send(&self, delivery: Delivery<'_, Self::Fields>) -> impl Future<Output = Result<(), SendError>> + Send;
}

struct Delivery<'a, F> {
    wire: &'a Wire,
    recipient: &'a str,
    message: &'a str,
    fields: F,
}

trait AnyService: Send + Sync {
    fn defaults(&self, template: &str) -> Value;
    fn encode(&self, card: &Card) -> Notification;
    fn send<'a>(
        &'a self,
        wire: &'a Wire,
        recipient: &'a str,
        notification: &'a Notification,
    ) -> BoxFuture<'a, Result<(), SendError>>;
}

impl<S: Service> AnyService for S {
    fn defaults(&self, template: &str) -> Value {
        S::defaults(template)
    }

    fn encode(&self, card: &Card) -> Notification {
        Service::encode(self, card)
    }

    fn send<'a>(
        &'a self,
        wire: &'a Wire,
        recipient: &'a str,
        notification: &'a Notification,
    ) -> BoxFuture<'a, Result<(), SendError>> {
        Box::pin(async move {
            let fields = any_case::from_yaml::<Option<S::Fields>>(&notification.fields);
            let fields =
                fields.map_err(|error| SendError::Invalid(format!("in its template, {}", without_value(&error))))?;
            let delivery =
                Delivery { wire, recipient, message: &notification.message, fields: fields.value.unwrap_or_default() };
            Service::send(self, delivery).await
        })
    }
}

fn read<S: Service>(options: &Value) -> Result<Decoded<Box<dyn AnyService>>, DecodeError> {
    let Decoded { value, unknown, is_respelled } = any_case::from_yaml::<Option<S>>(options)?;
    Ok(Decoded { value: Box::new(value.unwrap_or_default()), unknown, is_respelled })
}

/// The value may be a secret.
fn without_value(error: &DecodeError) -> String {
    match error {
        DecodeError::Mismatch { path, .. } if path.is_empty() => "a map is expected".into(),
        DecodeError::Mismatch { path, .. } => format!("{path} has the wrong type"),
        DecodeError::UnknownKey(_) => error.to_string(),
    }
}

/// What every service takes. The waits are in nanoseconds.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CommonOptions {
    insecure_skip_verify: bool,
    retry_wait_min: i64,
    retry_wait_max: i64,
    retry_max: u32,
}

/// How hard one destination is pressed.
#[derive(Clone, Copy, Debug)]
pub struct Pacing {
    /// How many messages may be on their way at once.
    pub lanes: usize,
    first_wait: SignedDuration,
    longest_quick_wait: SignedDuration,
    quick_retries: u32,
}

impl Default for Pacing {
    fn default() -> Self {
        Self {
            lanes: 8,
            first_wait: SignedDuration::from_secs(1),
            longest_quick_wait: SignedDuration::from_secs(5),
            quick_retries: 3,
        }
    }
}

impl Pacing {
    /// The wait doubles with each failure: up to the service's own limit during its retries, and then up to a minute.
    pub fn wait(self, failures: u32) -> SignedDuration {
        let doubled = self.first_wait.saturating_mul(2_i32.saturating_pow(failures.saturating_sub(1)));
        doubled.min(if failures <= self.quick_retries { self.longest_quick_wait } else { MAX_WAIT })
    }
}

pub struct Configured {
    kind: &'static str,
    name: String,
    pub pacing: Pacing,
    wire: Wire,
    service: Box<dyn AnyService>,
}

impl Configured {
    /// Also returns the options that are unknown.
    pub fn read(kind: &str, name: &str, options: &Value, shared: &Shared) -> Result<(Self, Vec<String>), String> {
        let supported = || KINDS.map(|(known, _)| known).join(", ");
        let found = KINDS.into_iter().find(|(known, _)| *known == kind);
        let (kind, reader) =
            found.ok_or_else(|| format!("the service {kind} is not supported; these are: {}", supported()))?;
        let Decoded { value: service, mut unknown, .. } = reader(options).map_err(|error| without_value(&error))?;
        let common = any_case::from_yaml::<Option<CommonOptions>>(options).map_err(|error| without_value(&error))?;
        let is_common = |path: &String| !path.contains(['.', '[']) && !common.unknown.contains(path);
        unknown.retain(|path| !is_common(path) && !POOL_OPTIONS.iter().any(|option| any_case::is_named(path, option)));
        let (common, usual) = (common.value.unwrap_or_default(), Pacing::default());
        let wait = |nanos: i64, usual| if nanos > 0 { SignedDuration::from_nanos(nanos) } else { usual };
        let pacing = Pacing {
            // Two messages at once could each begin the same thread.
            lanes: if kind == "slack" { 1 } else { usual.lanes },
            first_wait: wait(common.retry_wait_min, usual.first_wait),
            longest_quick_wait: wait(common.retry_wait_max, usual.longest_quick_wait),
            quick_retries: if common.retry_max > 0 { common.retry_max } else { usual.quick_retries },
        };
        let wire = Wire::new(name, common.insecure_skip_verify, shared.clone());
        Ok((Self { kind, name: name.into(), pacing, wire, service }, unknown))
    }

    /// The part of a template that is for this service.
    pub fn section(&self, name: &str, template: &Value) -> Value {
        let own = any_case::field(template, self.kind);
        let own = if self.kind == "webhook" { &own[&self.name] } else { own };
        let mut section = if own.is_null() { Value::Null } else { self.service.defaults(name) };
        overlay(&mut section, own.clone());
        section
    }

    pub fn encode(&self, card: &Card) -> Notification {
        self.service.encode(card)
    }

    /// Tries once.
    pub async fn send(&self, recipient: &str, notification: &Notification) -> Result<(), SendError> {
        self.service.send(&self.wire, recipient, notification).await
    }
}

impl Config {
    /// Tries once.
    pub async fn send(&self, destination: &Destination, notification: &Notification) -> Result<(), SendError> {
        self.service(&destination.service).map_err(SendError::Invalid)?.send(&destination.recipient, notification).await
    }
}

impl Notification {
    pub(crate) fn overlay(&mut self, Self { message, fields }: Self) {
        if !message.is_empty() {
            self.message = message;
        }
        overlay(&mut self.fields, fields);
    }
}

fn overlay(base: &mut Value, top: Value) {
    match (base, top) {
        (Value::Object(base), Value::Object(top)) => {
            for (name, value) in top {
                let name = base.keys().find(|known| any_case::is_named(known, &name)).cloned().unwrap_or(name);
                overlay(base.entry(name).or_insert(Value::Null), value);
            }
        }
        (base, top) if base.is_null() || !(top.is_null() || top == "") => *base = top,
        _ => {}
    }
}

/// At most `limit` characters.
pub fn shortened(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        text.into()
    } else {
        text.chars().take(limit.saturating_sub(3)).chain("...".chars()).collect()
    }
}

/// The object without its empty fields, which several services refuse.
fn compact(mut object: Value) -> Value {
    let is_empty = |value: &Value| {
        value.is_null()
            || *value == ""
            || value.as_array().is_some_and(Vec::is_empty)
            || value.as_object().is_some_and(serde_json::Map::is_empty)
    };
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !is_empty(value)));
    object
}

/// A field that holds JSON as text. Null where it is empty.
fn json_in(field: &str, text: &str) -> Result<Value, SendError> {
    let invalid =
        |error| SendError::Invalid(format!("its template's {field} is no JSON ({error}); pass texts through toJson"));
    if text.trim().is_empty() { Ok(Value::Null) } else { serde_json::from_str(text).map_err(invalid) }
}

/// What the option `name` has for a recipient.
fn for_recipient<'a>(name: &str, all: &'a windlass_api::StringMap, recipient: &str) -> Result<&'a str, SendError> {
    let missing = || SendError::Invalid(format!("the service's {name} has no entry for {recipient:?}"));
    all.get(recipient).map(|value| value.trim()).ok_or_else(missing)
}

fn or<'a>(text: &'a str, otherwise: &'a str) -> &'a str {
    if text.is_empty() { otherwise } else { text }
}
