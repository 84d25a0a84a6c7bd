//! The comparison and the writes, on a small schema with each sort of field.

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use super::*;
use crate::object::set_field;

static SCHEMA: LazyLock<KindSchema> = LazyLock::new(|| {
    let keyed = |keys: Value, fields: Value| json!({"items": {"properties": fields}, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys});
    let quantity = json!({"$ref": "#/components/schemas/io.k8s.apimachinery.pkg.api.resource.Quantity"});
    let spec = json!({
        "ports": keyed(json!(["port", "protocol"]), json!({"port": {}, "name": {}, "protocol": {"default": "TCP"}})),
        "env": keyed(json!(["name"]), json!({"name": {}, "value": {}, "valueFrom": {}})),
        "rules": {"items": {"properties": {"to": {}, "weight": {"default": 100}, "env": keyed(json!(["name"]), json!({"name": {}}))}}},
        "limits": {"additionalProperties": quantity},
        "strategy": {"properties": {"type": {}}, "x-kubernetes-patch-strategy": "retainKeys"},
    });
    let thing = json!({"properties": {"spec": {"properties": spec}}, "x-kubernetes-group-version-kind": [{"group": "", "version": "v1", "kind": "Thing"}]});
    let document =
        json!({"components": {"schemas": {"Thing": thing, "io.k8s.apimachinery.pkg.api.resource.Quantity": {}}}});
    Arc::new(Schemas::from_openapi(document.to_string().as_bytes(), "", "v1").unwrap()).kind("Thing")
});

fn thing(spec: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "a"}, "spec": spec})
}

fn writer() -> Writer<'static> {
    Writer { root: SCHEMA.root(), method: &Method::ClientSide, owned: ServerOwned::default(), is_harmless: &|_| false }
}

/// A live object that was applied as `declared`, and whose spec is `spec` by now.
fn live(declared: Value, spec: Value) -> Value {
    let Write::Create(mut object) = writer().create(&thing(declared)) else { unreachable!() };
    set_field(&mut object, &["spec"], spec);
    object
}

/// The paths that differ. One that may be a server default ends in `?`.
fn differences(desired: &Value, live: &Value, rules: &IgnoreRules) -> Vec<String> {
    let mut sides = Sides::new(&SCHEMA, desired, live, &Method::ClientSide, ServerOwned::default());
    sides.ignore(rules, &[]);
    let options =
        CompareOptions { ignores_status: true, known_types: &[], core: &Schemas::default(), is_harmless: &|_| false };
    let found = sides.compare(&options).unwrap();
    found
        .iter()
        .map(|difference| {
            format!("{}{}", difference.path, if difference.possible_default.is_some() { "?" } else { "" })
        })
        .collect()
}

fn patched(target: &Value, patch: &Value) -> Value {
    let Value::Object(changes) = patch else { return patch.clone() };
    let mut fields = target.as_object().cloned().unwrap_or_default();
    for (name, change) in changes {
        let old = fields.remove(name).unwrap_or_default();
        fields.extend((!change.is_null()).then(|| (name.clone(), patched(&old, change))));
    }
    fields.into()
}

fn synced(desired: &Value, live: &Value) -> Value {
    match writer().update(desired, live) {
        Some(Write::MergePatch(patch)) => patched(live, &patch),
        _ => live.clone(),
    }
}

#[test]
fn what_differs_and_what_a_sync_leaves() {
    let (udp, tcp) = (json!({"name": "u", "port": 53, "protocol": "UDP"}), json!({"name": "t", "port": 53}));
    let var = |name: &str, value: &str| json!({"name": name, "value": value});
    // What was declared, what is live, what is declared now, the differences, and the spec after a sync.
    let cases = [
        (json!({"a": 1}), json!({"a": 1, "theirs": 2}), json!({"a": 1}), vec![], json!({"a": 1, "theirs": 2})),
        (
            json!({"rules": [{"to": "a", "env": []}]}),
            json!({"rules": [{"to": "a", "env": []}]}),
            json!({"rules": [{"to": "a"}]}),
            vec!["spec.rules[0].env?"],
            json!({"rules": [{"to": "a"}]}),
        ),
        (json!({"a": 1, "b": 2}), json!({"a": 1, "b": 2}), json!({"a": 1}), vec!["spec.b"], json!({"a": 1})),
        (
            json!({"limits": {"cpu": 0.5}}),
            json!({"limits": {"cpu": "500m"}}),
            json!({"limits": {"cpu": 0.5}}),
            vec![],
            json!({"limits": {"cpu": "500m"}}),
        ),
        (
            json!({"limits": {"cpu": 1}}),
            json!({"limits": {"cpu": "1", "gpu": "2"}}),
            json!({}),
            vec!["spec.limits.cpu"],
            json!({"limits": {"gpu": "2"}}),
        ),
        (
            json!({"ports": [udp]}),
            json!({"ports": [udp]}),
            json!({"ports": [udp, tcp]}),
            vec!["spec.ports[port=53,protocol=TCP]"],
            json!({"ports": [udp, tcp]}),
        ),
        (
            json!({"ports": [tcp]}),
            json!({"ports": [{"name": "t", "port": 54}]}),
            json!({"ports": [tcp]}),
            vec!["spec.ports[port=53,protocol=TCP]", "spec.ports[port=54,protocol=TCP]"],
            json!({"ports": [tcp]}),
        ),
        (
            json!({"env": [var("A", "1"), var("B", "2")]}),
            json!({"env": [var("A", "1"), var("X", "9"), var("B", "2")]}),
            json!({"env": [var("B", "2"), var("A", "1")]}),
            vec!["spec.env?"],
            json!({"env": [var("B", "2"), var("X", "9"), var("A", "1")]}),
        ),
        (
            json!({"env": [var("A", "1")]}),
            json!({"env": [var("A", "1"), var("A", "2")]}),
            json!({"env": [var("A", "1")]}),
            vec!["spec.env[name=A]"],
            json!({"env": [var("A", "1")]}),
        ),
        (
            json!({"env": [var("A", "1")]}),
            json!({"env": [{"name": "A", "valueFrom": {"x": 1}}]}),
            json!({"env": [var("A", "1")]}),
            vec!["spec.env[name=A].value"],
            json!({"env": [var("A", "1")]}),
        ),
        (
            json!({"rules": [{"to": "a"}]}),
            json!({"rules": [{"to": "a", "weight": 100}]}),
            json!({"rules": [{"to": "a"}]}),
            vec![],
            json!({"rules": [{"to": "a", "weight": 100}]}),
        ),
        (
            json!({"rules": [{"to": "a"}]}),
            json!({"rules": [{"to": "a", "weight": 5}]}),
            json!({"rules": [{"to": "a"}]}),
            vec!["spec.rules[0].weight?"],
            json!({"rules": [{"to": "a"}]}),
        ),
        (json!({"on": false}), json!({}), json!({"on": false}), vec!["spec.on?"], json!({"on": false})),
        (
            json!({}),
            json!({"strategy": {"type": "A", "a": 1}}),
            json!({"strategy": {"type": "B"}}),
            vec!["spec.strategy.type"],
            json!({"strategy": {"type": "B"}}),
        ),
    ];
    for (before, found, declared, expected, after) in cases {
        let (live, desired) = (live(before, found), thing(declared));
        assert_eq!(differences(&desired, &live, &IgnoreRules::default()), expected, "{desired}");
        assert_eq!(synced(&desired, &live)["spec"], after, "{desired}");
    }
}

#[test]
fn an_ignored_field_of_a_list_item_is_hidden_and_can_be_respected() {
    let rules = IgnoreRules { json_pointers: vec!["/spec/env/0/value".into()], ..IgnoreRules::default() };
    let desired = thing(json!({"env": [{"name": "A", "value": "git", "note": "new"}]}));
    let live = live(json!({"env": [{"name": "A", "value": "git"}]}), json!({"env": [{"name": "A", "value": "hand"}]}));
    assert_eq!(differences(&desired, &live, &rules), ["spec.env[name=A].note"]);
    let mut sides = Sides::new(&SCHEMA, &desired, &live, &Method::ClientSide, ServerOwned::default());
    sides.ignore(&rules, &[]);
    assert_eq!(sides.respected()["spec"], json!({"env": [{"name": "A", "value": "hand", "note": "new"}]}));
}

#[test]
fn a_difference_names_its_last_writer_whose_fields_can_be_ignored() {
    let (desired, mut live) = (thing(json!({"size": 1})), live(json!({"size": 1}), json!({"size": 2})));
    set_field(
        &mut live,
        &["metadata", "managedFields"],
        json!([{"manager": "scaler", "fieldsV1": {"f:spec": {"f:size": {}}}}]),
    );
    let sides = Sides::new(&SCHEMA, &desired, &live, &Method::ClientSide, ServerOwned::default());
    let options =
        CompareOptions { ignores_status: true, known_types: &[], core: &Schemas::default(), is_harmless: &|_| false };
    assert_eq!(
        json!(sides.report(&sides.compare(&options).unwrap())),
        json!([{"path": "spec.size", "manager": "scaler"}])
    );
    let rules = IgnoreRules { managed_fields_managers: vec!["scaler".into()], ..IgnoreRules::default() };
    assert!(differences(&desired, &live, &rules).is_empty());
}

#[test]
fn another_order_is_drift_until_a_dry_run_shows_that_it_is_the_servers() {
    let (a, b) = (json!({"name": "a", "to": "a"}), json!({"name": "b", "to": "b"}));
    for list in ["rules", "env"] {
        let desired = thing(json!({list: [a, b]}));
        let sorted = live(desired["spec"].clone(), json!({list: [b, {"name": "a", "to": "a", "weight": 100}]}));
        assert_eq!(differences(&desired, &sorted, &IgnoreRules::default()), [format!("spec.{list}?")]);
        assert_eq!(synced(&desired, &sorted)["spec"][list][1], b);
        assert!(Writer { is_harmless: &|_| true, ..writer() }.update(&desired, &sorted).is_none());
        let edited = live(desired["spec"].clone(), json!({list: [b, {"name": "a", "to": "c"}]}));
        assert!(Writer { is_harmless: &|_| true, ..writer() }.update(&desired, &edited).is_some());
    }
}

#[test]
fn replicas_that_leave_git_stay_only_if_another_manager_has_taken_them() {
    for (field, manager, subresource, found, stays) in [
        ("replicas", "scaler", json!("scale"), 2, true),
        ("instances", "scaler", json!("scale"), 5, true),
        ("replicas", "scaler", Value::Null, 5, true),
        ("replicas", "helm", Value::Null, 2, false),
        ("replicas", "argocd-controller", Value::Null, 2, false),
        ("paused", "editor", Value::Null, 5, false),
    ] {
        let mut live = live(json!({field: 2, "a": 1}), json!({field: found, "a": 1}));
        let entry =
            json!({"manager": manager, "subresource": subresource, "fieldsV1": {"f:spec": {format!("f:{field}"): {}}}});
        set_field(&mut live, &["metadata", "managedFields"], json!([entry]));
        assert_eq!(synced(&thing(json!({"a": 1})), &live)["spec"][field] == found, stays, "{field} of {manager}");
    }
}

#[test]
fn an_object_that_outgrows_its_record_loses_it_and_gets_it_back() {
    let (small, large) = (thing(json!({"text": "x"})), thing(json!({"text": "x".repeat(300_000)})));
    let has_record = |object: &Value| object["metadata"]["annotations"].as_object().is_some_and(|all| !all.is_empty());
    let grown = synced(&large, &live(small["spec"].clone(), small["spec"].clone()));
    assert!(grown["spec"] == large["spec"] && !has_record(&grown));
    assert!(writer().update(&large, &grown).is_none());
    assert!(has_record(&synced(&small, &grown)));
}

fn random_spec(random: &mut fastrand::Rng) -> Value {
    let mut list = |item: &dyn Fn(u8, u8) -> Value| -> Value {
        (0..random.u8(1..4)).map(|_| item(random.u8(1..4), random.u8(1..4))).collect()
    };
    let mut spec = json!({
        "env": list(&|name, value| json!({"name": format!("V{name}"), "value": value.to_string()})),
        "ports": list(&|port, protocol| json!({"name": format!("p{port}"), "port": port, "protocol": if protocol == 1 { "UDP" } else { "TCP" }})),
        "rules": list(&|to, weight| json!({"to": to, "weight": weight})),
    });
    spec["limits"] = json!({format!("r{}", random.u8(..3)): random.u8(1..4).to_string()});
    spec["size"] = random.u8(1..4).into();
    spec.as_object_mut().unwrap().retain(|_, _| random.u8(..5) > 0);
    spec
}

#[test]
fn one_sync_makes_any_object_synced_and_a_second_writes_nothing() {
    for seed in 0..3000 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let (desired, before) = (thing(random_spec(random)), live(random_spec(random), random_spec(random)));
        let after = synced(&desired, &before);
        assert_eq!(
            differences(&desired, &after, &IgnoreRules::default()),
            [""; 0],
            "seed {seed}: {desired} on {before}"
        );
        assert!(writer().update(&desired, &after).is_none(), "seed {seed}");
        for (name, declared) in desired["spec"].as_object().unwrap() {
            let mut found = crate::object::items(&after["spec"][name]).iter();
            assert!(
                crate::object::items(declared).iter().all(|item| found.any(|found| found == item)),
                "seed {seed}: {name} of {after}"
            );
        }
    }
}

#[test]
fn a_float_with_many_digits_is_not_written_again() {
    for number in [-4.982415967227122e187, 0.9856906946328695, 121.48886080000001] {
        let spec = json!({"ratio": number});
        let stored: Value = serde_json::from_str(&live(spec.clone(), spec.clone()).to_string()).unwrap();
        assert!(writer().update(&thing(spec), &stored).is_none(), "{number}");
    }
}
