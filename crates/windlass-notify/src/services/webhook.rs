//! Any HTTP endpoint.

use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::wire::{BasicAuth, join};
use super::{Card, Delivery, Notification, SendError, Service, or};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Webhook {
    url: String,
    headers: Vec<Header>,
    basic_auth: Option<BasicAuth>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Header {
    name: String,
    value: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Fields {
    method: String,
    path: String,
    body: String,
    content_type: String,
}

impl Service for Webhook {
    /// Absent where the template has nothing for this webhook. The message is then the body of a GET.
    type Fields = Option<Fields>;

    fn encode(&self, card: &Card) -> Notification {
        let fields = json!({"method": "POST", "contentType": "application/json", "body": json!(card).to_string()});
        Notification { message: card.title.clone(), fields }
    }

    async fn send(&self, Delivery { wire, message, fields, .. }: Delivery<'_, Self::Fields>) -> Result<(), SendError> {
        let Fields { method, path, body, content_type } =
            fields.unwrap_or_else(|| Fields { body: message.into(), ..Fields::default() });
        let method = Method::try_from(or(method.trim(), "GET"));
        let method = method.map_err(|_| SendError::Invalid("its template's method is invalid".into()))?;
        let url = if path.is_empty() { self.url.clone() } else { join(&self.url, &path) };
        let mut headers = Vec::from_iter((!content_type.is_empty()).then_some(("content-type", content_type)));
        headers.extend(self.headers.iter().map(|header| (header.name.as_str(), header.value.clone())));
        headers.extend(self.basic_auth.as_ref().map(BasicAuth::header));
        wire.request(method, &url, &headers, body).await.map(drop)
    }
}
