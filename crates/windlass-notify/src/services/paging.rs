//! PagerDuty and Opsgenie.

use serde::Deserialize;
use serde_json::{Value, json};
use windlass_api::StringMap;

use super::wire::join;
use super::{Card, Delivery, Notification, SendError, Service, compact, for_recipient, or, shortened};
use crate::builtin::Tone;

const PAGERDUTY_MAX_SUMMARY: usize = 1024;
const OPSGENIE_MAX_MESSAGE: usize = 130;
/// Rules in both products select by it, so it stays what Argo CD sends.
const CLIENT: (&str, &str) = ("ArgoCD", "Argo CD");

/// <https://developer.pagerduty.com/api-reference/a7d81b0e9200f-create-an-incident>
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PagerDuty {
    token: String,
    from: String,
    #[serde(rename = "apiURL")]
    api_url: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Incident {
    title: String,
    body: String,
    urgency: String,
    priority_id: String,
}

impl Service for PagerDuty {
    type Fields = Incident;

    fn encode(&self, card: &Card) -> Notification {
        let urgency = if card.tone == Tone::Bad { "high" } else { "low" };
        Notification {
            message: card.title.clone(),
            fields: json!({"body": card.body(str::to_owned), "urgency": urgency}),
        }
    }

    async fn send(
        &self,
        Delivery { wire, recipient, message, fields }: Delivery<'_, Incident>,
    ) -> Result<(), SendError> {
        let incident = json!({
            "type": "incident",
            "title": or(&fields.title, message),
            "service": {"id": recipient, "type": "service_reference"},
            "priority": (!fields.priority_id.is_empty()).then(|| json!({"id": fields.priority_id, "type": "priority_reference"})),
            "urgency": fields.urgency.to_lowercase(),
            "body": {"type": "incident_body", "details": fields.body},
        });
        let headers = [
            ("authorization", format!("Token token={}", self.token.trim())),
            ("accept", "application/vnd.pagerduty+json;version=2".into()),
            ("from", self.from.clone()),
        ];
        wire.post(
            &join(or(&self.api_url, "https://api.pagerduty.com"), "incidents"),
            &headers,
            &json!({"incident": compact(incident)}),
        )
        .await
    }
}

/// <https://developer.pagerduty.com/docs/send-alert-event>
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PagerDutyEvents {
    service_keys: StringMap,
    #[serde(rename = "apiURL")]
    api_url: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Event {
    summary: String,
    severity: String,
    source: String,
    component: String,
    group: String,
    class: String,
    url: String,
    dedup_key: String,
}

impl Service for PagerDutyEvents {
    type Fields = Event;

    fn encode(&self, card: &Card) -> Notification {
        let (summary, severity) =
            (format!("{}\n{}", card.title, card.text), if card.tone == Tone::Bad { "error" } else { "info" });
        let fields = json!({"summary": summary.trim(), "severity": severity, "source": card.application, "class": card.template, "url": card.url});
        Notification { message: card.title.clone(), fields }
    }

    async fn send(&self, Delivery { wire, recipient, message, fields }: Delivery<'_, Event>) -> Result<(), SendError> {
        let Event { summary, severity, source, component, group, class, url, dedup_key } = fields;
        let summary = shortened(or(&summary, message), PAGERDUTY_MAX_SUMMARY);
        let payload = json!({"summary": summary, "severity": severity, "source": source, "component": component, "group": group, "class": class});
        let event = json!({
            "routing_key": for_recipient("serviceKeys", &self.service_keys, recipient)?,
            "event_action": "trigger",
            "dedup_key": dedup_key,
            "client": CLIENT.0,
            "client_url": url,
            "payload": compact(payload),
        });
        wire.post(&join(or(&self.api_url, "https://events.pagerduty.com"), "v2/enqueue"), &[], &compact(event)).await
    }
}

/// <https://docs.opsgenie.com/docs/alert-api#create-alert>
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Opsgenie {
    api_url: String,
    api_keys: StringMap,
}

#[derive(Default, Deserialize, serde::Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Alert {
    description: String,
    priority: String,
    alias: String,
    note: String,
    entity: String,
    user: String,
    actions: Vec<String>,
    tags: Vec<String>,
    details: StringMap,
    visible_to: Vec<StringMap>,
}

impl Service for Opsgenie {
    type Fields = Alert;

    fn encode(&self, card: &Card) -> Notification {
        let priority = if card.tone == Tone::Bad { "P2" } else { "P5" };
        Notification {
            message: card.title.clone(),
            fields: json!({"description": card.body(str::to_owned), "entity": card.application, "priority": priority}),
        }
    }

    async fn send(&self, Delivery { wire, recipient, message, fields }: Delivery<'_, Alert>) -> Result<(), SendError> {
        let key = for_recipient("apiKeys", &self.api_keys, recipient)?;
        let mut alert: Value = json!(fields);
        (alert["message"], alert["source"]) = (shortened(message, OPSGENIE_MAX_MESSAGE).into(), CLIENT.1.into());
        alert["responders"] = json!([{"type": "team", "id": recipient}]);
        // The option is usually a bare host.
        let host = or(self.api_url.trim(), "api.opsgenie.com");
        let base = if host.contains("://") { host.to_owned() } else { format!("https://{host}") };
        wire.post(&join(&base, "v2/alerts"), &[("authorization", format!("GenieKey {key}"))], &compact(alert)).await
    }
}
