//! Grafana and Alertmanager.

use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use windlass_api::StringMap;
use windlass_template::to_https;

use super::chat::without_markdown;
use super::wire::{BasicAuth, bearer, join};
use super::{Card, Delivery, Notification, SendError, Service, compact, or};

/// <https://grafana.com/docs/grafana/latest/developers/http_api/annotations/>
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Grafana {
    api_url: String,
    api_key: String,
}

impl Service for Grafana {
    type Fields = IgnoredAny;

    fn encode(&self, card: &Card) -> Notification {
        Notification { message: format!("{}\n{}", card.title, card.body(without_markdown)), fields: Value::Null }
    }

    async fn send(&self, Delivery { wire, recipient, message, .. }: Delivery<'_, IgnoredAny>) -> Result<(), SendError> {
        let annotation = json!({"time": Timestamp::now().as_millisecond(), "tags": Vec::from_iter(recipient.split('|')), "text": message});
        wire.post(&join(&self.api_url, "annotations"), &[bearer(&self.api_key)], &annotation).await
    }
}

/// <https://prometheus.io/docs/alerting/latest/alerts_api/>
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Alertmanager {
    targets: Vec<String>,
    scheme: String,
    api_path: String,
    basic_auth: Option<BasicAuth>,
    bearer_token: String,
    /// In seconds.
    timeout: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Alert {
    labels: StringMap,
    annotations: StringMap,
    #[serde(rename = "generatorURL")]
    generator_url: String,
}

impl Service for Alertmanager {
    type Fields = Alert;

    fn defaults(template: &str) -> Value {
        json!({"labels": {"alertname": template}, "generatorURL": "{{with .app.spec.source}}{{.repoURL}}{{end}}"})
    }

    fn encode(&self, card: &Card) -> Notification {
        let fields = json!({
            "labels": {"alertname": card.template, "application": card.application, "namespace": card.namespace},
            "annotations": {"summary": card.title, "description": card.body(str::to_owned)},
            "generatorURL": card.url,
        });
        Notification { message: card.title.clone(), fields }
    }

    /// Every member of the cluster gets the alert, and one that takes it is enough.
    async fn send(&self, Delivery { wire, fields, .. }: Delivery<'_, Alert>) -> Result<(), SendError> {
        let Alert { labels, annotations, generator_url } = fields;
        if labels.is_empty() || self.targets.is_empty() {
            return Err(SendError::Invalid("the service needs targets, and the template alertmanager.labels".into()));
        }
        // By default it is the repository's address, which may be one for SSH or hold a password.
        let has_user = url::Url::parse(&generator_url)
            .map_or(generator_url.contains('@'), |url| !url.username().is_empty() || url.password().is_some());
        let link = if has_user { to_https(&generator_url) } else { generator_url };
        let alerts = json!([compact(
            json!({"labels": labels, "annotations": annotations, "generatorURL": link, "startsAt": Timestamp::now()})
        )]);
        let token = (!self.bearer_token.is_empty()).then(|| bearer(&self.bearer_token));
        let headers = Vec::from_iter(self.basic_auth.as_ref().map(BasicAuth::header).or(token));
        let patience = Duration::from_secs(if self.timeout > 0 { self.timeout.into() } else { 3 });
        let post = async |target: &String| {
            let url = join(&format!("{}://{target}", or(&self.scheme, "http")), or(&self.api_path, "api/v2/alerts"));
            let outcome = tokio::time::timeout(patience, wire.post(&url, &headers, &alerts)).await;
            outcome.unwrap_or_else(|_| Err(SendError::Unreachable("it does not answer".into())))
        };
        let mut posts = Vec::new();
        for target in &self.targets {
            posts.push(post(target));
        }
        join_all(posts).await.into_iter().reduce(Result::or).unwrap_or(Ok(()))
    }
}
