//! Microsoft Teams: <https://learn.microsoft.com/microsoftteams/platform/webhooks-and-connectors/how-to/connectors-using>

use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use windlass_api::StringMap;
use windlass_core::object::{items, text};

use super::chat::without_markdown;
use super::{Card, Delivery, Notification, SendError, Service, compact, for_recipient, json_in, or};

/// An Office 365 connector, which takes message cards.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Connector {
    recipient_urls: StringMap,
}

/// A workflow, which takes Adaptive Cards.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Workflows {
    recipient_urls: StringMap,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Fields {
    template: String,
    adaptive_card: String,
    title: String,
    summary: String,
    text: String,
    theme_color: String,
    facts: String,
    sections: String,
    potential_action: String,
}

impl Fields {
    /// The facts come last, as a section of their own.
    fn sections(&self) -> Result<Vec<Value>, SendError> {
        let facts =
            Some(json_in("facts", &self.facts)?).filter(|facts| !facts.is_null()).map(|facts| json!({"facts": facts}));
        Ok(items(&json_in("sections", &self.sections)?).iter().cloned().chain(facts).collect())
    }
}

fn encode(card: &Card, color: &str) -> Notification {
    let facts = Value::from_iter(
        card.facts.iter().map(|fact| json!({"name": fact.name, "value": without_markdown(&fact.value)})),
    );
    let open = (!card.url.is_empty()).then(|| {
        json!([{"@type": "OpenUri", "name": "Open", "targets": [{"os": "default", "uri": card.url}]}]).to_string()
    });
    let fields = json!({"title": card.title, "summary": card.title, "themeColor": color, "facts": facts.to_string(), "potentialAction": open});
    Notification { message: without_markdown(&card.text), fields }
}

impl Service for Connector {
    type Fields = Fields;

    fn encode(&self, card: &Card) -> Notification {
        encode(card, card.color())
    }

    async fn send(&self, Delivery { wire, recipient, message, fields }: Delivery<'_, Fields>) -> Result<(), SendError> {
        let url = for_recipient("recipientUrls", &self.recipient_urls, recipient)?;
        let body = if fields.template.is_empty() {
            let card = json!({
                "@type": "MessageCard",
                "@context": "https://schema.org/extensions",
                "title": fields.title,
                "summary": fields.summary,
                "text": or(&fields.text, message),
                "themeColor": fields.theme_color,
                "sections": fields.sections()?,
                "potentialAction": json_in("potentialAction", &fields.potential_action)?,
            });
            compact(card).to_string()
        } else {
            fields.template
        };
        let answer = wire.request(Method::POST, url, &[("content-type", "application/json".into())], body).await?;
        // A connector answers 200 whatever happens, throttling included, and tells of success by this body.
        match answer.body().trim_ascii() {
            b"1" | b"" => Ok(()),
            _ => Err(SendError::Refused("with a text in place of 1".into())),
        }
    }
}

fn adaptive_card(fields: &Fields, message: &str) -> Result<Value, SendError> {
    let title = json!({"type": "TextBlock", "text": fields.title, "size": "Large", "weight": "Bolder", "color": fields.theme_color, "wrap": true});
    let blocks = [title, json!({"type": "TextBlock", "text": or(&fields.text, message), "wrap": true})];
    let mut body: Vec<Value> = blocks.into_iter().filter(|block| block["text"] != "").map(compact).collect();
    for section in fields.sections()?.iter().filter(|section| !items(&section["facts"]).is_empty()) {
        let shown = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let facts = items(&section["facts"])
            .iter()
            .map(|fact| json!({"title": text(&fact["name"]), "value": shown(&fact["value"])}));
        body.push(json!({"type": "FactSet", "facts": Value::from_iter(facts)}));
    }
    let actions = json_in("potentialAction", &fields.potential_action)?;
    let links = items(&actions).iter().filter(|action| action["@type"] == "OpenUri");
    let links =
        links.map(|link| json!({"type": "Action.OpenUrl", "title": link["name"], "url": link["targets"][0]["uri"]}));
    Ok(compact(json!({"type": "AdaptiveCard", "version": "1.4", "body": body, "actions": Value::from_iter(links)})))
}

impl Service for Workflows {
    type Fields = Fields;

    fn encode(&self, card: &Card) -> Notification {
        use crate::builtin::Tone::{Bad, Good, Neutral, Pending};
        let color = match card.tone {
            Good => "Good",
            Bad => "Attention",
            Pending => "Warning",
            Neutral => "Default",
        };
        encode(card, color)
    }

    async fn send(&self, Delivery { wire, recipient, message, fields }: Delivery<'_, Fields>) -> Result<(), SendError> {
        let content = match json_in("adaptiveCard", &fields.adaptive_card)? {
            Value::Null => adaptive_card(&fields, message)?,
            written => written,
        };
        let body = json!({"type": "message", "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": content}]});
        wire.post(for_recipient("recipientUrls", &self.recipient_urls, recipient)?, &[], &body).await
    }
}
