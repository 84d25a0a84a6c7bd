//! The three-way merge, and the patches that come of it.

use std::sync::{Arc, LazyLock};

use serde_json::{Map, Value, json};
use windlass_core::diff::{
    CompareOptions, KindSchema, Method, Schemas, ServerOwned, Sides, Write, Writer, merge_patch, normalize,
};

use crate::input::{Input, show};

const QUANTITY: &str = "io.k8s.apimachinery.pkg.api.resource.Quantity";
const WORDS: [&str; 8] = ["a", "b", "500m", "0.5", "1Gi", "1e3", "9223372036854775807", "Ei"];

/// A field of each sort that the merge tells apart.
static SPEC: LazyLock<Value> = LazyLock::new(|| {
    let keyed = |keys: Value, fields: Value| json!({"items": {"properties": fields}, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys});
    let text = json!({"type": "string"});
    let env = keyed(json!(["name"]), json!({"name": text, "value": text, "valueFrom": {"properties": {"key": text}}}));
    let protocol = json!({"type": "string", "default": "a"});
    let ports =
        keyed(json!(["port", "protocol"]), json!({"port": {"type": "integer"}, "name": text, "protocol": protocol}));
    json!({"properties": {
        "containers": keyed(json!(["name"]), json!({"name": text, "env": env, "ports": ports})),
        "free": {"x-kubernetes-preserve-unknown-fields": true},
        "limits": {"additionalProperties": {"$ref": format!("#/components/schemas/{QUANTITY}")}},
        "ports": ports,
        "rules": {"items": {"properties": {"env": env, "to": text, "weight": {"type": "integer", "default": 1}}}},
        "serviceAccount": text,
        "serviceAccountName": text,
        "strategy": {"properties": {"rollingUpdate": text, "type": text}, "x-kubernetes-patch-strategy": "retainKeys"},
        "tags": {"items": text, "x-kubernetes-list-type": "set"},
    }})
});

/// As a built-in kind, and as a custom one.
static KINDS: LazyLock<[(&str, KindSchema); 2]> = LazyLock::new(|| {
    [("", "v1"), ("example.com", "example.com/v1")].map(|(group, api_version)| {
        let names = json!([{"group": group, "version": "v1", "kind": "Thing"}]);
        let thing = json!({"properties": {"spec": *SPEC}, "x-kubernetes-group-version-kind": names});
        let document = json!({"components": {"schemas": {"Thing": thing, QUANTITY: {}}}}).to_string();
        (api_version, Arc::new(Schemas::from_openapi(document.as_bytes(), group, "v1").unwrap()).kind("Thing"))
    })
});

/// One write leaves nothing to be found or written, and keeps what is someone else's.
pub fn check(input: &mut Input<'_>) {
    let (api_version, schema) = &KINDS[input.below(2)];
    let [earlier, desired, drifted] = std::array::from_fn(|_| {
        let spec = value_of(&SPEC, input);
        let mut thing = json!({"apiVersion": api_version, "kind": "Thing", "metadata": {"name": "a"}, "spec": spec});
        normalize(&mut thing, ServerOwned::default());
        thing
    });
    show(format_args!("declared before {earlier}\ndeclared now {desired}\ndrifted to {drifted}"));
    let (from, to) = (patched(&json!({}), &earlier), patched(&json!({}), &drifted));
    assert_eq!(patched(&from, &merge_patch(&from, &to)), to);

    let (method, owned) = (&Method::ClientSide, ServerOwned::default());
    let writer = Writer { root: schema.root(), method, owned, is_harmless: &|_| false };
    let Write::Create(created) = writer.create(&earlier) else { panic!("a client-side write begins with a create") };
    let live = patched(&created, &json!({"spec": to["spec"]}));
    let live = patched(&live, &json!({"metadata": {"uid": "u", "resourceVersion": "1"}, "theirs": 1}));
    let synced = match writer.update(&desired, &live) {
        Some(Write::MergePatch(patch)) => patched(&live, &patch),
        Some(Write::JsonPatch(steps)) => {
            let (steps, mut synced): (json_patch::Patch, _) = (serde_json::from_value(steps).unwrap(), live.clone());
            json_patch::patch(&mut synced, &steps).unwrap();
            synced
        }
        Some(_) => panic!("a client-side update is a patch"),
        None => live.clone(),
    };
    let options =
        CompareOptions { ignores_status: true, known_types: &[], core: &Schemas::default(), is_harmless: &|_| false };
    let left = Sides::new(schema, &desired, &synced, method, owned).compare(&options).unwrap();
    assert_eq!(left, [], "{} was synced to {}", live["spec"], synced["spec"]);
    assert!(writer.update(&desired, &synced).is_none(), "{} would be written again", synced["spec"]);
    assert_eq!(synced["theirs"], 1);
}

fn patched(target: &Value, patch: &Value) -> Value {
    let mut target = target.clone();
    json_patch::merge(&mut target, patch);
    target
}

/// Few values occur, so that the three sides often agree. Any field may be absent or null.
fn value_of(schema: &Value, input: &mut Input<'_>) -> Value {
    if let Some(fields) = schema["properties"].as_object() {
        let field = |(name, schema): (&String, _)| match input.below(4) {
            0 => None,
            1 => Some((name.clone(), Value::Null)),
            _ => Some((name.clone(), value_of(schema, input))),
        };
        return fields.iter().filter_map(field).collect::<Map<_, _>>().into();
    }
    match schema["type"].as_str() {
        Some("string") => input.pick(&["a", "b", "c", ""]).into(),
        Some(_) => input.below(3).into(),
        None if schema["items"].is_object() => input.list(3, |input| value_of(&schema["items"], input)).into(),
        None if schema["additionalProperties"].is_object() => {
            input.list(2, |input| (input.pick(&["a", "b"]), input.json(&WORDS, 0))).into_iter().collect()
        }
        None => input.json(&WORDS[..2], 3),
    }
}
