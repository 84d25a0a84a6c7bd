//! CustomResourceDefinitions, derived from the types.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::{AppProject, Application, ApplicationSet, ChangePolicy, names};

/// Every CRD that Windlass needs.
pub fn all() -> Vec<Value> {
    let column = |name: &str, path: &str, priority: u8| json!({"name": name, "type": "string", "jsonPath": path, "priority": priority});
    let application_columns = json!({"additionalPrinterColumns": [
        column("Sync Status", ".status.sync.status", 0),
        column("Health Status", ".status.health.status", 0),
        column("Revision", ".status.sync.revision", 10),
        column("Project", ".spec.project", 10),
    ]});
    let policy_version = json!({
        "subresources": {"status": {}},
        "additionalPrinterColumns": [column("Ready", ".status.conditions[?(@.type==\"Ready\")].status", 0)],
    });
    vec![
        // No status subresource: one write stores a result and removes the request that asked for it.
        definition::<Application>(names::GROUP, "Application", "applications", &["app", "apps"], application_columns),
        definition::<AppProject>(names::GROUP, "AppProject", "appprojects", &["appproj", "appprojs"], json!({})),
        definition::<ApplicationSet>(
            names::GROUP,
            "ApplicationSet",
            "applicationsets",
            &["appset", "appsets"],
            json!({"subresources": {"status": {}}}),
        ),
        definition::<ChangePolicy>(names::WINDLASS_GROUP, "ChangePolicy", "changepolicies", &[], policy_version),
    ]
}

/// `version` holds the fields of the one served version that are particular to this kind.
fn definition<T: JsonSchema>(group: &str, kind: &str, plural: &str, short_names: &[&str], mut version: Value) -> Value {
    let singular = kind.to_lowercase();
    let name = format!("{plural}.{group}");
    version["name"] = json!(names::VERSION);
    version["served"] = json!(true);
    version["storage"] = json!(true);
    version["schema"] = json!({"openAPIV3Schema": schema::<T>()});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": name, "labels": {"app.kubernetes.io/name": name, names::label::PART_OF: "argocd"}},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {
                "kind": kind,
                "listKind": format!("{kind}List"),
                "singular": singular,
                "plural": plural,
                "shortNames": short_names,
            },
            "versions": [version],
        },
    })
}

fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::openapi3().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    make_structural(&mut schema);
    // The API server allows no schema of its own for the root's metadata.
    schema["properties"]["metadata"] = json!({"type": "object"});
    schema
}

/// Reduces a generated schema to what a structural schema may hold, and lists the fields marked as required.
fn make_structural(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    lift_optional(schema);
    for keyword in ["title", "default", "nullable", "required"] {
        schema.remove(keyword);
    }
    for keyword in ["items", "additionalProperties"] {
        schema.get_mut(keyword).into_iter().for_each(make_structural);
    }
    let mut required = Vec::new();
    for (name, property) in schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
        if property.as_object_mut().and_then(|property| property.remove("x-required")).is_some() {
            required.push(name.clone());
        }
        make_structural(property);
    }
    if !required.is_empty() {
        schema.insert("required".into(), json!(required));
    }
}

/// `Option<T>` of a schema with alternatives comes out as "T or null"; only T is wanted.
fn lift_optional(schema: &mut Map<String, Value>) {
    if let Some([Value::Object(inner), null]) = schema.get("anyOf").and_then(Value::as_array).map(Vec::as_slice)
        && null["nullable"] == true
    {
        let inner = inner.clone();
        schema.remove("anyOf");
        schema.extend(inner);
    }
}
