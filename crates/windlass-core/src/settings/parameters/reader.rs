//! Reads typed values, and keeps count of the keys that were asked for and of those that cannot be honoured.

use jiff::SignedDuration;
use windlass_api::StringMap;

use super::{CONFIG_MAP, value};
use crate::diff::parse_quantity;

/// A key that restricts something, with a value that Windlass cannot follow.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the key {key} of {CONFIG_MAP} cannot be honoured: {reason}")]
pub struct Refusal {
    pub key: &'static str,
    pub reason: String,
}

pub(super) struct Reader<'a> {
    parameters: &'a StringMap,
    pub asked: Vec<&'static str>,
    /// Those of them that have a value.
    pub keys: Vec<&'static str>,
    pub refusals: Vec<Refusal>,
}

impl<'a> Reader<'a> {
    pub fn new(parameters: &'a StringMap) -> Self {
        Self { parameters, asked: Vec::new(), keys: Vec::new(), refusals: Vec::new() }
    }

    /// What `read` gives, unless it met a value that cannot be honoured.
    pub fn checked<T>(parameters: &'a StringMap, read: impl FnOnce(&mut Self) -> T) -> Result<T, Refusal> {
        let mut reader = Self::new(parameters);
        let group = read(&mut reader);
        reader.refusals.into_iter().next().map_or(Ok(group), Err)
    }

    pub fn refuse(&mut self, key: &'static str, reason: impl Into<String>) {
        self.refusals.push(Refusal { key, reason: reason.into() });
    }

    /// As in Argo CD, an empty value is none.
    pub fn text(&mut self, key: &'static str) -> Option<&'a str> {
        self.asked.push(key);
        let text = Some(value(self.parameters, key)).filter(|text| !text.is_empty())?;
        self.keys.push(key);
        Some(text)
    }

    pub fn parsed<T>(
        &mut self,
        key: &'static str,
        wanted: &str,
        parse: impl FnOnce(&'a str) -> Option<T>,
    ) -> Option<T> {
        let parsed = parse(self.text(key)?);
        if parsed.is_none() {
            self.refuse(key, format!("it must be {wanted}"));
        }
        parsed
    }

    pub fn switch(&mut self, key: &'static str) -> Option<bool> {
        self.parsed(key, "true or false", |text| text.to_lowercase().parse().ok())
    }

    pub fn count(&mut self, key: &'static str) -> Option<u32> {
        self.parsed(key, "a whole number, 0 or more", |text| text.parse().ok())
    }

    pub fn seconds(&mut self, key: &'static str) -> Option<SignedDuration> {
        self.count(key).map(|seconds| SignedDuration::from_secs(seconds.into()))
    }

    pub fn bytes(&mut self, key: &'static str) -> Option<usize> {
        const BILLIONTHS: i128 = 1_000_000_000;
        self.parsed(key, "a size such as 10M or 1Gi", |text| usize::try_from(parse_quantity(text)? / BILLIONTHS).ok())
    }

    pub fn list(&mut self, key: &'static str, separator: char) -> Option<Vec<String>> {
        Some(self.text(key)?.split(separator).map(|item| item.trim().to_owned()).collect())
    }
}
