//! `knownTypeFields`: fields of a custom kind that hold a Kubernetes type, and are compared as that type.

use serde::Deserialize;
use serde_json::Value;

use super::scalar::{is_zero, quantity};
use super::schema::{Scalar, Schemas, Type};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownTypeField {
    /// Field names joined by dots. A list on the way stands for each of its items.
    pub field: String,
    #[serde(rename = "type")]
    pub type_name: String,
}

#[derive(Debug, thiserror::Error)]
#[error("knownTypeFields names the type {0:?}; use core/Quantity, meta/v1/Duration or core/v1/NAME")]
pub struct UnknownType(String);

impl KnownTypeField {
    /// Rewrites the field so that equal values are spelt alike. `core` is the cluster's schema of the core group.
    pub fn canonicalize(&self, object: &mut Value, core: &Schemas) -> Result<(), UnknownType> {
        let path: Vec<&str> = self.field.split('.').collect();
        match self.type_name.as_str() {
            "core/Quantity" => visit(object, &path, &canonical_quantity),
            "core/v1/ResourceList" => visit(object, &path, &|list| {
                list.as_object_mut().into_iter().flat_map(|list| list.values_mut()).for_each(canonical_quantity);
            }),
            "meta/v1/Duration" => visit(object, &path, &|value| {
                if let Some(duration) = value.as_str().and_then(|text| crate::duration::parse(text).ok()) {
                    *value = duration.to_string().into();
                }
            }),
            name => {
                let kind =
                    name.strip_prefix("core/v1/").and_then(|name| core.named(&format!("io.k8s.api.core.v1.{name}")));
                let kind = kind.ok_or_else(|| UnknownType(name.to_owned()))?;
                visit(object, &path, &|value| canonical(kind, value));
            }
        }
        Ok(())
    }
}

fn visit(value: &mut Value, path: &[&str], rewrite: &dyn Fn(&mut Value)) {
    match (value, path.split_first()) {
        (Value::Array(values), _) => values.iter_mut().for_each(|item| visit(item, path, rewrite)),
        (value, None) => rewrite(value),
        (value, Some((name, rest))) => value.get_mut(*name).into_iter().for_each(|inner| visit(inner, rest, rewrite)),
    }
}

fn canonical_quantity(value: &mut Value) {
    if let Some(billionths) = quantity(value) {
        *value = format!("{billionths}n").into();
    }
}

fn canonical(kind: Type<'_>, value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, inner| kind.is_map() || !((inner.is_array() || inner.is_string()) && is_zero(inner)));
            fields.iter_mut().for_each(|(name, inner)| canonical(kind.field(name), inner));
        }
        Value::Array(values) => values.iter_mut().for_each(|item| canonical(kind.item(), item)),
        _ if kind.scalar() == Scalar::Quantity => canonical_quantity(value),
        _ => {}
    }
}
