//! Reading JSON into typed messages, with errors that name the field.

use serde::Deserializer;
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;

use crate::Error;

/// `what` is the whole that is read, such as "the request".
pub fn decode<'a, T: DeserializeOwned>(what: &str, value: impl Deserializer<'a>) -> Result<T, Error> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let steps = error.path().iter().map_while(|segment| match segment {
            Segment::Seq { index } => Some(index.to_string()),
            Segment::Map { key } => Some(key.clone()),
            Segment::Enum { .. } | Segment::Unknown => None,
        });
        let mut field = Vec::from_iter(steps);
        // People know a field by its place in the resource, and not in the request around that.
        let is_wrapped =
            matches!(&field[..], [outer, inner, ..] if outer != "spec" && (inner == "spec" || inner == "metadata"));
        field.drain(..usize::from(is_wrapped));
        Error::in_field(what, field, error.inner())
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde_json::json;
    use windlass_api::Application;

    use super::*;

    #[test]
    fn an_error_names_the_field_within_its_resource() {
        let application = json!({"spec": {"sources": [{}, {"targetRevision": 1.1}]}});
        let wrapped = decode::<BTreeMap<String, Application>>("it", json!({"application": application})).unwrap_err();
        assert_eq!(wrapped.field, ["spec", "sources", "1", "targetRevision"]);
        assert!(wrapped.message.starts_with("it is invalid: spec.sources[1].targetRevision: invalid type"));
        assert_eq!(decode::<Application>("it", &application).unwrap_err(), wrapped);
        assert!(decode::<Application>("it", json!(1)).unwrap_err().message.starts_with("it is invalid: invalid type"));
    }
}
