//! Reads JSON values into structs as Go's `encoding/json` does, which is how Argo CD reads its settings.
//!
//! A key names a field in any letter case, and `null` leaves a field at its default. Where several keys name one field,
//! objects are merged, and otherwise the last in byte order counts. The keys of a map keep their spelling.
//! See <https://pkg.go.dev/encoding/json#Unmarshal>.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

pub struct Decoded<T> {
    pub value: T,
    /// The paths of the keys that name no field, such as `[0].selector.matchLabel`.
    pub unknown: Vec<String>,
    /// Whether any key is spelt differently from its field.
    pub is_respelled: bool,
}

#[derive(Debug)]
pub enum DecodeError {
    /// `cause` may quote the value, and `path` never does. It is empty for the whole.
    Mismatch {
        path: String,
        cause: serde_json::Error,
    },
    UnknownKey(String),
}

impl std::fmt::Display for DecodeError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Mismatch { path, cause } if path.is_empty() => cause.fmt(formatter),
            Self::Mismatch { path, cause } => write!(formatter, "{path}: {cause}"),
            Self::UnknownKey(path) => {
                write!(formatter, "the key {path} is unknown; correct its spelling, or remove it")
            }
        }
    }
}

impl std::error::Error for DecodeError {}

impl<T> Decoded<T> {
    /// For a filter, where a misspelt key would drop a condition, and so select more than its author meant.
    pub fn strict(self) -> Result<T, DecodeError> {
        self.strict_within(&[""])
    }

    /// As [`Self::strict`], for the keys whose paths begin with one of `prefixes`.
    pub fn strict_within(self, prefixes: &[&str]) -> Result<T, DecodeError> {
        match self.unknown.into_iter().find(|path| prefixes.iter().any(|prefix| path.starts_with(prefix))) {
            Some(path) => Err(DecodeError::UnknownKey(path)),
            None => Ok(self.value),
        }
    }
}

pub fn from_json<T: DeserializeOwned>(value: &Value) -> Result<Decoded<T>, DecodeError> {
    decode(value, Reading::default())
}

/// As `sigs.k8s.io/yaml`, which also takes an unquoted integer or boolean where text is needed. A fraction is refused,
/// because its spelling is lost by now: `1.10` has become 1.1.
pub fn from_yaml<T: DeserializeOwned>(value: &Value) -> Result<Decoded<T>, DecodeError> {
    decode(value, Reading { takes_scalars_as_text: true, ..Reading::default() })
}

/// Go also folds the Kelvin sign and the long s, the only other letters that have an ASCII letter as another case.
pub fn is_named(key: &str, name: &str) -> bool {
    let fold = |letter: char| match letter {
        '\u{212a}' => 'k',
        '\u{17f}' => 's',
        other => other.to_ascii_lowercase(),
    };
    key.chars().map(fold).eq(name.chars().map(fold))
}

/// One field of an object, or `Null`.
pub fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    let named = object.as_object().into_iter().flatten().filter(|(key, _)| is_named(key, name));
    named.max_by_key(|(key, _)| *key).map_or(&Value::Null, |(_, value)| value)
}

#[derive(Default)]
struct Reading {
    takes_scalars_as_text: bool,
    unknown: RefCell<Vec<String>>,
    is_respelled: Cell<bool>,
    failed_at: RefCell<Option<String>>,
}

fn decode<T: DeserializeOwned>(value: &Value, reading: Reading) -> Result<Decoded<T>, DecodeError> {
    match T::deserialize(Node { layers: vec![value], path: String::new(), reading: &reading }) {
        Ok(value) => Ok(Decoded { value, unknown: reading.unknown.take(), is_respelled: reading.is_respelled.get() }),
        Err(cause) => Err(DecodeError::Mismatch { path: reading.failed_at.take().unwrap_or_default(), cause }),
    }
}

struct Node<'a> {
    /// The value of each key that names this place, in order.
    layers: Vec<&'a Value>,
    path: String,
    reading: &'a Reading,
}

impl<'a> Node<'a> {
    fn last(&self) -> &'a Value {
        self.layers.last().copied().unwrap_or(&Value::Null)
    }

    /// The members of all layers, grouped under the name that `name_of` gives each key.
    fn members(&self, name_of: impl Fn(&'a str) -> &'a str) -> Vec<(&'a str, Self)> {
        let mut grouped = BTreeMap::<&str, Vec<&Value>>::new();
        for (key, value) in self.layers.iter().filter_map(|layer| layer.as_object()).flatten() {
            grouped.entry(name_of(key)).or_default().push(value);
        }
        let member = |(name, layers)| (name, Self { layers, path: self.path_of(name), reading: self.reading });
        grouped.into_iter().map(member).collect()
    }

    fn path_of(&self, key: &str) -> String {
        if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) }
    }

    /// Notes the innermost place at which reading fails.
    fn feed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<S::Value, serde_json::Error> {
        let (path, reading) = (self.path.clone(), self.reading);
        seed.deserialize(self).inspect_err(|_| {
            reading.failed_at.borrow_mut().get_or_insert(path);
        })
    }
}

impl<'a> Deserializer<'a> for Node<'a> {
    type Error = serde_json::Error;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        self.last().deserialize_any(visitor)
    }

    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        if !self.last().is_object() {
            return self.last().deserialize_map(visitor);
        }
        let mut members = self.members(|key| match fields.iter().find(|name| is_named(key, name)) {
            Some(name) => {
                self.reading.is_respelled.set(self.reading.is_respelled.get() || *name != key);
                name
            }
            None => {
                self.reading.unknown.borrow_mut().push(self.path_of(key));
                key
            }
        });
        members.retain(|(_, member)| !member.last().is_null());
        visitor.visit_map(Members { rest: members.into_iter(), current: None })
    }

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        if !self.last().is_object() {
            return self.last().deserialize_map(visitor);
        }
        visitor.visit_map(Members { rest: self.members(|key| key).into_iter(), current: None })
    }

    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        let Value::Array(items) = self.last() else { return self.last().deserialize_seq(visitor) };
        let item =
            |(index, item)| Node { layers: vec![item], path: format!("{}[{index}]", self.path), reading: self.reading };
        visitor.visit_seq(Items(items.iter().enumerate().map(item)))
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        if self.last().is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &'static str, visitor: V) -> Result<V::Value, Self::Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        self.last().deserialize_enum(name, variants, visitor)
    }

    fn deserialize_string<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        match self.last() {
            Value::Null => visitor.visit_str(""),
            scalar if self.reading.takes_scalars_as_text && (scalar.is_boolean() || scalar.is_i64()) => {
                visitor.visit_string(scalar.to_string())
            }
            other => other.deserialize_string(visitor),
        }
    }

    fn deserialize_str<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        self.deserialize_string(visitor)
    }

    serde::forward_to_deserialize_any! {
        <W: Visitor<'a>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct
        identifier ignored_any
    }
}

struct Members<'a> {
    rest: std::vec::IntoIter<(&'a str, Node<'a>)>,
    current: Option<Node<'a>>,
}

impl<'a> MapAccess<'a> for Members<'a> {
    type Error = serde_json::Error;

    fn next_key_seed<K: DeserializeSeed<'a>>(&mut self, seed: K) -> Result<Option<K::Value>, Self::Error> {
        let Some((key, member)) = self.rest.next() else { return Ok(None) };
        self.current = Some(member);
        seed.deserialize(key.into_deserializer()).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Self::Error> {
        let member = self.current.take();
        member.ok_or_else(|| serde::de::Error::custom("a value was asked for before its key"))?.feed(seed)
    }
}

struct Items<I>(I);

impl<'a, I: Iterator<Item = Node<'a>>> SeqAccess<'a> for Items<I> {
    type Error = serde_json::Error;

    fn next_element_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>, Self::Error> {
        self.0.next().map(|item| item.feed(seed)).transpose()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{ApplicationSource, GeneratorSelector, NestedGenerator};

    fn source(written: Value) -> Value {
        json!(from_json::<ApplicationSource>(&written).unwrap().value)
    }

    #[test]
    fn fields_match_in_any_case_and_the_keys_of_maps_do_not() {
        let written =
            json!({"REPOurl": "r", "\u{212a}ustomize": {"commonlabels": {"A": "1", "a": "2"}, "images": null}});
        assert_eq!(source(written), json!({"repoURL": "r", "kustomize": {"commonLabels": {"A": "1", "a": "2"}}}));
    }

    #[test]
    fn of_two_spellings_objects_are_merged_and_otherwise_the_later_counts() {
        let written = json!({
            "repoURL": "first", "repourl": "second",
            "Helm": {"releaseName": "a", "valueFiles": ["a"]}, "helm": {"valuefiles": ["b"]},
        });
        assert_eq!(source(written), json!({"repoURL": "second", "helm": {"releaseName": "a", "valueFiles": ["b"]}}));
    }

    #[test]
    fn an_unknown_key_and_a_wrong_type_are_named_by_their_paths() {
        let error =
            |written| from_json::<GeneratorSelector>(&written).and_then(Decoded::strict).unwrap_err().to_string();
        assert!(error(json!({"matchexpressions": [{"value": null}]})).contains("matchExpressions[0].value is unknown"));
        assert!(error(json!({"matchlabels": {"a": 1}})).starts_with("matchLabels.a: invalid type"));
        assert!(error(json!([{}])).starts_with("invalid type"));
    }

    #[test]
    fn yaml_takes_a_scalar_as_text_unless_its_spelling_is_lost() {
        let label = |value| from_yaml::<GeneratorSelector>(&json!({"matchLabels": {"a": value}})).ok();
        assert_eq!(label(json!(12)).unwrap().value.match_labels["a"], "12");
        assert_eq!(label(json!(true)).unwrap().value.match_labels["a"], "true");
        assert!(label(json!(1.1)).is_none());
    }

    #[test]
    fn a_nested_generator_is_respelled_for_every_reader_and_otherwise_kept_as_written() {
        let read = |written: &Value| json!(serde_json::from_value::<NestedGenerator>(written.clone()).unwrap());
        let odd = json!({"matrix": {"Generators": [{"GIT": {"repourl": "r", "revision": "a"}}]}});
        assert_eq!(read(&odd), json!({"matrix": {"generators": [{"git": {"repoURL": "r", "revision": "a"}}]}}));
        for kept in [json!({"merge": {"generators": [], "template": {}}}), json!({"merge": {"MergeKey": ["a"]}})] {
            assert_eq!(read(&kept), kept);
        }
    }

    #[test]
    fn a_random_respelling_reads_as_the_original() {
        fn respell(value: &Value, random: &mut fastrand::Rng) -> Value {
            match value {
                Value::Array(items) => items.iter().map(|item| respell(item, random)).collect(),
                Value::Object(fields) => (fields.iter())
                    .map(|(key, field)| {
                        let mut letter = |c: char| if random.bool() { c.to_ascii_uppercase() } else { c };
                        (key.to_lowercase().chars().map(&mut letter).collect::<String>(), respell(field, random))
                    })
                    .collect(),
                other => other.clone(),
            }
        }
        let original = json!({
            "repoURL": "r",
            "helm": {"parameters": [{"name": "a", "value": "B", "forceString": true}]},
            "kustomize": {"replicas": [{"name": "a", "count": 2}]},
        });
        let mut random = fastrand::Rng::with_seed(15);
        for _ in 0..200 {
            assert_eq!(source(respell(&original, &mut random)), original);
        }
    }
}
