//! The values of an Application that have the right type, and would yet fail its first sync or retry.

use serde_json::Value;
use windlass_api::names::annotation::{AUTO_ROLLBACK, SOAK};

use crate::duration;
use crate::object::items;
use crate::project::validate::is_namespace_name;

#[derive(Debug, PartialEq, Eq)]
pub struct InvalidValue {
    /// The keys and list positions that lead to it.
    pub field: Vec<String>,
    pub cause: String,
}

type Check = fn(&str) -> Result<(), String>;

fn namespace(text: &str) -> Result<(), String> {
    let rule = "use at most 63 lower-case letters, digits and hyphens, with no hyphen at either end";
    if is_namespace_name(text) { Ok(()) } else { Err(format!("{text:?} cannot name a namespace; {rule}")) }
}

fn length(text: &str) -> Result<(), String> {
    duration::parse(text).map(drop).map_err(|error| error.to_string())
}

/// The first one in `new`. What `old` already has passes, so that it does not block an urgent edit of something else.
pub fn first_invalid(old: &Value, new: &Value) -> Option<InvalidValue> {
    let mut checks: Vec<(Vec<&str>, Check)> = vec![
        (vec!["spec", "destination", "namespace"], namespace),
        (vec!["spec", "syncPolicy", "retry", "backoff", "duration"], length),
        (vec!["spec", "syncPolicy", "retry", "backoff", "maxDuration"], length),
        (vec!["metadata", "annotations", SOAK], length),
        (vec!["metadata", "annotations", AUTO_ROLLBACK], length),
    ];
    let positions = Vec::from_iter((0..items(&new["spec"]["sources"]).len()).map(|position| position.to_string()));
    let sources = positions.iter().map(|position| vec!["spec", "sources", position]).chain([vec!["spec", "source"]]);
    for source in sources {
        for tool in ["helm", "kustomize"] {
            checks.push(([&source[..], &[tool, "namespace"]].concat(), namespace));
        }
    }
    checks.into_iter().find_map(|(field, check)| {
        let pointer: String = field.iter().flat_map(|step| ["/".to_owned(), step.replace('/', "~1")]).collect();
        let value = new.pointer(&pointer).filter(|value| old.pointer(&pointer) != Some(value))?;
        let cause = check(value.as_str().filter(|text| !text.is_empty())?).err()?;
        Some(InvalidValue { field: field.into_iter().map(str::to_owned).collect(), cause })
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_new_invalid_value_is_refused() {
        for (new, field) in [
            (json!({"spec": {"destination": {"namespace": "My Shop"}}}), "spec destination namespace"),
            (json!({"spec": {"sources": [{}, {"helm": {"namespace": "a."}}]}}), "spec sources 1 helm namespace"),
            (json!({"metadata": {"annotations": {SOAK: "a while"}}}), "metadata annotations windlass.dev/soak"),
        ] {
            assert_eq!(first_invalid(&Value::Null, &new).unwrap().field.join(" "), field);
            assert_eq!(first_invalid(&new, &new), None);
        }
        let retry = json!({"retry": {"backoff": {"duration": "5", "maxDuration": "1h30m"}}});
        let valid = json!({"spec": {"destination": {"namespace": ""}, "syncPolicy": retry}});
        assert_eq!(first_invalid(&Value::Null, &valid), None);
    }
}
