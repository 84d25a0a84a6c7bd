mod generators;
mod plan;
mod rollout;
mod template;

use serde::de::DeserializeOwned;

fn from_yaml<T: DeserializeOwned>(text: &str) -> T {
    serde_json::from_value(crate::yaml::parse(text).unwrap()).unwrap()
}
