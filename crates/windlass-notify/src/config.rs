//! `argocd-notifications-cm`. Each key is read alone, so that a broken one costs only those who use it.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use regex::{Captures, Regex};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha1::{Digest, Sha1};
use windlass_api::names::NOTIFICATIONS_CONFIG_MAP;
use windlass_api::{StringMap, any_case};
use windlass_core::mask::MASK;
use windlass_core::selector::LabelSelector;
use windlass_core::yaml;
use windlass_template::{Expression, check_template};

use crate::builtin::{self, Topic};
use crate::services::{Configured, Shared};
use crate::subscriptions::Destination;

/// Shorter values occur in any text by chance.
const MIN_MASKED_BYTES: usize = 4;

static REFERENCE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\$([A-Za-z0-9_-]+)").ok());

/// Why a key cannot be used.
type Problem = String;

#[derive(Default)]
pub struct Config {
    services: BTreeMap<String, Result<Arc<Configured>, Problem>>,
    triggers: BTreeMap<String, Result<Trigger, Problem>>,
    templates: BTreeMap<String, Result<Template, Problem>>,
    pub(crate) subscriptions: Vec<DefaultSubscription>,
    /// By service, and under the empty name for all the others.
    pub(crate) default_triggers: BTreeMap<String, Vec<String>>,
    pub(crate) context: StringMap,
    pub(crate) secrets: BTreeMap<String, SecretString>,
    /// The problems of keys that any Application may depend on.
    pub(crate) common_problems: Vec<Problem>,
    /// What has no effect, and breaks nothing.
    remarks: Vec<String>,
}

pub(crate) struct Trigger {
    pub conditions: Vec<Condition>,
    pub is_built_in: bool,
}

pub(crate) struct Condition {
    /// `[INDEX].HASH`, as in Argo CD's record of what was sent.
    pub key: String,
    pub when: Expression,
    pub once_per: Option<Expression>,
    pub send: Vec<String>,
}

pub(crate) enum Template {
    Written(Value),
    BuiltIn(Topic),
}

pub(crate) struct DefaultSubscription {
    pub destinations: Vec<Destination>,
    pub triggers: Vec<String>,
    pub selector: LabelSelector,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ConditionText {
    when: String,
    once_per: String,
    send: Vec<String>,
    #[serde(rename = "description")]
    _description: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SubscriptionText {
    recipients: Vec<String>,
    triggers: Vec<String>,
    selector: String,
}

fn invalid(key: &str, cause: impl std::fmt::Display) -> Problem {
    format!("the key {key} of {NOTIFICATIONS_CONFIG_MAP} is invalid: {cause}")
}

/// Calls `visit` for each text in the value, and stops at its first error.
pub(crate) fn each_text<E>(value: &mut Value, visit: &mut impl FnMut(&mut String) -> Result<(), E>) -> Result<(), E> {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().try_for_each(|item| each_text(item, visit)),
        Value::Object(fields) => fields.values_mut().try_for_each(|field| each_text(field, visit)),
        _ => Ok(()),
    }
}

impl Config {
    /// `url` is that of `argocd-cm`, for links where the context has no `argocdUrl`.
    pub fn read(data: &StringMap, secrets: BTreeMap<String, SecretString>, url: &str) -> Self {
        Self::read_with(data, secrets, url, &Shared::default())
    }

    pub(crate) fn read_with(
        data: &StringMap,
        secrets: BTreeMap<String, SecretString>,
        url: &str,
        shared: &Shared,
    ) -> Self {
        let mut config = Self { secrets, ..Self::default() };
        for (topic, trigger, when, once_per) in builtin::TRIGGERS {
            let (when, once_per, send) = (when.into(), once_per.into(), vec![topic.template().into()]);
            let conditions = conditions(vec![ConditionText { when, once_per, send, ..ConditionText::default() }]);
            config
                .triggers
                .insert(trigger.into(), conditions.map(|conditions| Trigger { conditions, is_built_in: true }));
            config.templates.insert(topic.template().into(), Ok(Template::BuiltIn(topic)));
        }
        for (key, text) in data {
            if let Err(problem) = config.read_key(key, text, shared) {
                config.common_problems.push(problem);
            }
        }
        // Argo CD's chart writes this key without a value where it knows no address.
        let address = config.context.entry("argocdUrl".into()).or_default();
        if address.is_empty() {
            url.trim().trim_end_matches('/').clone_into(address);
        }
        config
    }

    fn read_key(&mut self, key: &str, text: &str, shared: &Shared) -> Result<(), Problem> {
        let value = yaml::parse(text).map_err(|error| invalid(key, error));
        match key.split_once('.').unwrap_or((key, "")) {
            ("service", rest) => {
                let (kind, name) = rest.split_once('.').unwrap_or((rest, rest));
                let service = value.and_then(|value| self.read_service(key, (kind, name), value, shared));
                self.services.insert(name.into(), service.map(Arc::new));
            }
            ("trigger", name) => {
                let texts = value.and_then(|value| self.decode(key, &value));
                let conditions = texts.and_then(|texts| conditions(texts).map_err(|cause| invalid(key, cause)));
                self.triggers
                    .insert(name.into(), conditions.map(|conditions| Trigger { conditions, is_built_in: false }));
            }
            ("template", name) => {
                let template = value.and_then(|value| template(value).map_err(|cause| invalid(key, cause)));
                self.templates.insert(name.into(), template);
            }
            ("defaultTriggers", service) => {
                let triggers = self.decode(key, &value?)?;
                self.default_triggers.insert(service.into(), triggers);
            }
            ("context", "") => {
                let context: BTreeMap<String, Option<String>> = self.decode(key, &value?)?;
                self.context = context.into_iter().map(|(name, text)| (name, text.unwrap_or_default())).collect();
            }
            ("subscriptions", "") => {
                for SubscriptionText { recipients, triggers, selector } in self.decode::<Vec<_>>(key, &value?)? {
                    let selector = LabelSelector::parse(&selector).map_err(|error| invalid(key, error))?;
                    let destinations = recipients.iter().map(|recipient| Destination::parse(recipient)).collect();
                    self.subscriptions.push(DefaultSubscription { destinations, triggers, selector });
                }
            }
            _ => self
                .remarks
                .push(format!("the key {key} of {NOTIFICATIONS_CONFIG_MAP} is not supported, and has no effect")),
        }
        Ok(())
    }

    fn decode<T: Default + DeserializeOwned>(&mut self, key: &str, value: &Value) -> Result<T, Problem> {
        let decoded = any_case::from_yaml::<Option<T>>(value).map_err(|error| invalid(key, error))?;
        self.note_unknown(key, &decoded.unknown);
        Ok(decoded.value.unwrap_or_default())
    }

    fn note_unknown(&mut self, key: &str, paths: &[String]) {
        let remark =
            |path| format!("{path} in the key {key} of {NOTIFICATIONS_CONFIG_MAP} is unknown, and has no effect");
        self.remarks.extend(paths.iter().map(remark));
    }

    fn read_service(
        &mut self,
        key: &str,
        (kind, name): (&str, &str),
        mut options: Value,
        shared: &Shared,
    ) -> Result<Configured, Problem> {
        let mut has_unresolved = false;
        let mut resolve = |found: &Captures<'_>| match self.secrets.get(&found[1]) {
            // A line end comes with `echo` and `--from-file`, and is never part of a token.
            Some(secret) => secret.expose_secret().trim_end_matches(['\r', '\n']).to_owned(),
            None => {
                has_unresolved = true;
                found[0].to_owned()
            }
        };
        let Ok(()) = each_text(&mut options, &mut |text| {
            REFERENCE.iter().for_each(|reference| *text = reference.replace_all(text, &mut resolve).into_owned());
            Ok::<_, std::convert::Infallible>(())
        });
        // It is not named, since it may be the rest of a password.
        let remark = || {
            format!(
                "the key {key} of {NOTIFICATIONS_CONFIG_MAP} has a $NAME that its Secret lacks, and which stays as it is"
            )
        };
        self.remarks.extend(has_unresolved.then(remark));
        let (service, unknown) = Configured::read(kind, name, &options, shared).map_err(|cause| invalid(key, cause))?;
        self.note_unknown(key, &unknown);
        Ok(service)
    }

    pub(crate) fn service(&self, name: &str) -> Result<&Arc<Configured>, Problem> {
        look_up(&self.services, "service", name)
    }

    pub(crate) fn trigger(&self, name: &str) -> Result<&Trigger, Problem> {
        look_up(&self.triggers, "trigger", name)
    }

    pub(crate) fn template(&self, name: &str) -> Result<&Template, Problem> {
        look_up(&self.templates, "template", name)
    }

    pub fn service_names(&self) -> impl Iterator<Item = &String> {
        self.services.keys()
    }

    pub fn trigger_names(&self) -> impl Iterator<Item = &String> {
        self.triggers.keys()
    }

    pub fn template_names(&self) -> impl Iterator<Item = &String> {
        self.templates.keys()
    }

    /// The keys that cannot be used.
    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        let services = self.services.values().filter_map(|one| one.as_ref().err());
        let triggers = self.triggers.values().filter_map(|one| one.as_ref().err());
        let templates = self.templates.values().filter_map(|one| one.as_ref().err());
        services.chain(triggers).chain(templates).chain(&self.common_problems)
    }

    pub fn warnings(&self) -> Vec<String> {
        self.problems().chain(&self.remarks).map(|warning| self.mask(warning)).collect()
    }

    /// The text without the values of the Secret.
    pub fn mask(&self, text: &str) -> String {
        let secrets = self.secrets.values().map(|secret| secret.expose_secret().trim());
        let inside = |quoted: String| quoted[1..quoted.len() - 1].to_owned();
        // A message may quote a value, and a template may have put it into JSON.
        let spellings =
            |value: &str| [value.to_owned(), inside(format!("{value:?}")), inside(Value::from(value).to_string())];
        let mut values = Vec::from_iter(secrets.filter(|value| value.len() >= MIN_MASKED_BYTES).flat_map(spellings));
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        values.into_iter().fold(text.to_owned(), |text, value| text.replace(&value, MASK))
    }
}

fn look_up<'a, T>(all: &'a BTreeMap<String, Result<T, Problem>>, what: &str, name: &str) -> Result<&'a T, Problem> {
    let missing = || format!("{NOTIFICATIONS_CONFIG_MAP} has no {what} {name:?}; add it, or correct the name");
    all.get(name).ok_or_else(missing)?.as_ref().map_err(Clone::clone)
}

fn conditions(texts: Vec<ConditionText>) -> Result<Vec<Condition>, String> {
    let read = |(index, ConditionText { when, once_per, send, .. }): (usize, ConditionText)| {
        let parse =
            |field: &str, text: &str| Expression::parse(text).map_err(|cause| format!("[{index}].{field}: {cause}"));
        Ok(Condition {
            key: format!("[{index}].{}", URL_SAFE_NO_PAD.encode(Sha1::digest(&when))),
            when: parse("when", if when.is_empty() { "false" } else { &when })?,
            once_per: (!once_per.is_empty()).then(|| parse("oncePer", &once_per)).transpose()?,
            send,
        })
    };
    texts.into_iter().enumerate().map(read).collect()
}

fn template(mut value: Value) -> Result<Template, String> {
    let message = any_case::field(&value, "message");
    if !(value.is_object() || value.is_null()) || message.is_object() || message.is_array() {
        return Err(
            "it must be a map such as `message: \"TEXT\"`, with quotes around a text that begins with {{".into()
        );
    }
    each_text(&mut value, &mut |text| check_template(text))?;
    Ok(Template::Written(value))
}
