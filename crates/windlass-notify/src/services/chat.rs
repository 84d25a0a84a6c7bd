//! Google Chat, Mattermost and Telegram.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use windlass_api::StringMap;
use windlass_core::object::items;
use windlass_core::yaml;

use super::wire::{bearer, join};
use super::{Card, Delivery, Notification, SendError, Service, compact, for_recipient, json_in, or, shortened};

const TELEGRAM_MAX_CHARACTERS: usize = 4096;

/// Breaks links, tags and mentions with a space of no width, which works in every dialect of Markdown.
pub fn without_markdown(text: &str) -> String {
    text.replace(']', "]\u{200b}").replace('<', "<\u{200b}").replace('@', "@\u{200b}")
}

/// <https://developers.google.com/workspace/chat/quickstart/webhooks>
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct GoogleChat {
    webhooks: StringMap,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GoogleChatFields {
    cards: String,
    cards_v2: String,
    thread_key: String,
}

impl Service for GoogleChat {
    type Fields = GoogleChatFields;

    fn encode(&self, card: &Card) -> Notification {
        Notification { message: format!("*{}*\n{}", card.title, card.body(without_markdown)), fields: Value::Null }
    }

    async fn send(
        &self,
        Delivery { wire, recipient, message, fields }: Delivery<'_, Self::Fields>,
    ) -> Result<(), SendError> {
        let address = url::Url::parse(for_recipient("webhooks", &self.webhooks, recipient)?);
        let mut address = address.map_err(|_| SendError::Invalid("the service's address is invalid".into()))?;
        if !fields.thread_key.is_empty() {
            address
                .query_pairs_mut()
                .append_pair("threadKey", &fields.thread_key)
                .append_pair("messageReplyOption", "REPLY_MESSAGE_FALLBACK_TO_NEW_THREAD");
        }
        let parse = |name: &str, text: &str| {
            yaml::parse(text).map_err(|error| SendError::Invalid(format!("its template's {name} is no YAML: {error}")))
        };
        let (cards, newer) = (parse("cards", &fields.cards)?, parse("cardsV2", &fields.cards_v2)?);
        let text = (cards.is_null() && newer.is_null()).then_some(message);
        let newer = items(&newer)
            .iter()
            .enumerate()
            .map(|(place, card)| json!({"cardId": format!("card-{place}"), "card": card}));
        wire.post(
            address.as_str(),
            &[],
            &compact(json!({"text": text, "cards": cards, "cardsV2": Value::from_iter(newer)})),
        )
        .await
    }
}

/// <https://developers.mattermost.com/api-documentation/#/operations/CreatePost>
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Mattermost {
    #[serde(rename = "apiURL")]
    api_url: String,
    token: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct MattermostFields {
    attachments: String,
}

impl Service for Mattermost {
    type Fields = MattermostFields;

    fn encode(&self, card: &Card) -> Notification {
        let facts = card
            .facts
            .iter()
            .map(|fact| json!({"title": fact.name, "value": without_markdown(&fact.value), "short": true}));
        let attachment = json!({"color": card.color(), "title": card.application, "title_link": card.url, "text": without_markdown(&card.text), "fields": Value::from_iter(facts)});
        Notification {
            message: card.title.clone(),
            fields: json!({"attachments": json!([compact(attachment)]).to_string()}),
        }
    }

    async fn send(
        &self,
        Delivery { wire, recipient, message, fields }: Delivery<'_, Self::Fields>,
    ) -> Result<(), SendError> {
        let props = json!({"attachments": items(&json_in("attachments", &fields.attachments)?)});
        let post = json!({"channel_id": recipient, "message": message, "props": props});
        wire.post(&join(&self.api_url, "api/v4/posts"), &[bearer(&self.token)], &post).await
    }
}

/// <https://core.telegram.org/bots/api#sendmessage>
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Telegram {
    token: String,
    #[serde(rename = "apiURL")]
    api_url: String,
}

impl Service for Telegram {
    type Fields = IgnoredAny;

    fn encode(&self, card: &Card) -> Notification {
        let escape = |text: &str| {
            ['_', '*', '`', '['].iter().fold(text.to_owned(), |text, sign| text.replace(*sign, &format!("\\{sign}")))
        };
        Notification { message: format!("{}\n{}", escape(&card.title), card.body(escape)), fields: Value::Null }
    }

    async fn send(&self, Delivery { wire, recipient, message, .. }: Delivery<'_, IgnoredAny>) -> Result<(), SendError> {
        let (chat, topic) = recipient.split_once('|').unwrap_or((recipient, ""));
        let chat =
            chat.parse::<i64>().map_or_else(|_| json!(format!("@{}", chat.trim_start_matches('@'))), Value::from);
        let text = shortened(message, TELEGRAM_MAX_CHARACTERS);
        let body = json!({"chat_id": chat, "message_thread_id": topic.parse::<i64>().ok(), "text": text, "parse_mode": "Markdown"});
        let url = join(or(&self.api_url, "https://api.telegram.org"), &format!("bot{}/sendMessage", self.token.trim()));
        wire.post(&url, &[], &compact(body)).await
    }
}
