//! Slack: <https://docs.slack.dev/reference/methods/chat.postMessage>

use std::collections::VecDeque;
use std::sync::Arc;

use http::Method;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use windlass_core::object::text;

use super::wire::{Wire, bearer, join};
use super::{Card, Delivery, Notification, SendError, Service, compact, json_in, or, shortened};

const MAX_THREADS: usize = 10_000;
/// The errors that Slack's document calls passing.
const PASSING: [&str; 6] =
    ["fatal_error", "internal_error", "rate_limited", "ratelimited", "request_timeout", "service_unavailable"];

/// The first message of each thread, newest first.
#[derive(Clone, Default)]
pub struct Threads(Arc<Mutex<VecDeque<Thread>>>);

#[derive(Clone)]
struct Thread {
    /// The service, the recipient and the grouping key.
    key: [String; 3],
    /// An update needs the channel's id, where a post takes its name too.
    channel: String,
    timestamp: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Slack {
    token: String,
    #[serde(rename = "apiURL")]
    api_url: String,
    username: String,
    icon: String,
    disable_unfurl: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Fields {
    username: String,
    icon: String,
    attachments: String,
    blocks: String,
    grouping_key: String,
    notify_broadcast: bool,
    delivery_policy: String,
}

/// Without this, `<!channel>` in a commit message would call everyone.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

impl Slack {
    async fn call(&self, wire: &Wire, method: &str, body: Value) -> Result<Value, SendError> {
        let url = join(or(&self.api_url, "https://slack.com/api"), method);
        let headers = [bearer(&self.token), ("content-type", "application/json; charset=utf-8".into())];
        let answer = wire.json(Method::POST, &url, &headers, &compact(body)).await?;
        match text(&answer["error"]) {
            _ if answer["ok"] == true => Ok(answer),
            code if PASSING.contains(&code) => Err(SendError::Unreachable(format!("it answered {code}"))),
            code => Err(SendError::Refused(shortened(or(code, "something other than Slack would"), 64))),
        }
    }
}

impl Service for Slack {
    type Fields = Fields;

    fn encode(&self, card: &Card) -> Notification {
        let facts = Vec::from_iter(
            card.facts.iter().map(|fact| json!({"title": fact.name, "value": escape(&fact.value), "short": true})),
        );
        let attachment = json!({"color": card.color(), "title": card.application, "title_link": card.url, "text": escape(&card.text), "fields": facts});
        Notification {
            message: escape(&card.title),
            fields: json!({"attachments": json!([compact(attachment)]).to_string()}),
        }
    }

    async fn send(&self, Delivery { wire, recipient, message, fields }: Delivery<'_, Fields>) -> Result<(), SendError> {
        let mut body = json!({"text": message, "attachments": json_in("attachments", &fields.attachments)?, "blocks": json_in("blocks", &fields.blocks)?});
        let key = [wire.name.clone(), recipient.to_owned(), fields.grouping_key.clone()];
        let thread = wire.threads.0.lock().iter().find(|thread| thread.key == key).cloned();
        // The update comes first, since it alone can be repeated without harm.
        if let Some(Thread { channel, timestamp, .. }) =
            thread.as_ref().filter(|_| ["Update", "PostAndUpdate"].contains(&&*fields.delivery_policy))
        {
            let mut update = body.clone();
            (update["channel"], update["ts"]) = (json!(channel), json!(timestamp));
            self.call(wire, "chat.update", update).await?;
            if fields.delivery_policy == "Update" {
                return Ok(());
            }
        }
        let icon = or(&fields.icon, &self.icon);
        body[if icon.starts_with(':') { "icon_emoji" } else { "icon_url" }] = icon.into();
        (body["channel"], body["username"]) = (recipient.into(), or(&fields.username, &self.username).into());
        body["thread_ts"] = json!(thread.as_ref().map(|thread| &thread.timestamp));
        body["reply_broadcast"] = json!((fields.notify_broadcast && thread.is_some()).then_some(true));
        if self.disable_unfurl {
            (body["unfurl_links"], body["unfurl_media"]) = (false.into(), false.into());
        }
        let answer = self.call(wire, "chat.postMessage", body).await?;
        if thread.is_none() && !fields.grouping_key.is_empty() {
            let mut threads = wire.threads.0.lock();
            threads.truncate(MAX_THREADS - 1);
            threads.push_front(Thread {
                key,
                channel: text(&answer["channel"]).into(),
                timestamp: text(&answer["ts"]).into(),
            });
        }
        Ok(())
    }
}
