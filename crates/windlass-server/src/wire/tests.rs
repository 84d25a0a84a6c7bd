use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::decode::DecodeError;
use super::schema::{Kind, Shape, json_fields, messages};
use super::*;

fn encoded(message: &str, value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode(message, &value.to_string(), &mut bytes).unwrap();
    bytes
}

fn request(verb: &str, target: &str, body: &str) -> Result<(String, Value), crate::Error> {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let routed = route(path).into_iter().find(|routed| routed.call.verb == verb).unwrap();
    Ok((routed.call.name.clone(), rest_request(&routed, query, body.as_bytes())?))
}

/// A message in which no value that means "unset" appears, so that all of it must survive the wire.
fn random_message(message: &str, rng: &mut Rng, depth: u32) -> Value {
    let mut object = Map::new();
    for field in json_fields(message) {
        if field.shape != Shape::Required && rng.u32(..depth + 2) > 1 {
            continue;
        }
        let mut one = || match field.kind {
            Kind::Text => Value::from((0..rng.usize(1..200)).map(|_| rng.char(..)).collect::<String>()),
            Kind::Bool => (field.shape != Shape::Optional || rng.bool()).into(),
            Kind::Integer => (rng.i64(..) >> rng.u32(..64) | 1).into(),
            Kind::Bytes => "AAEC/w==".into(),
            Kind::Time => jiff::Timestamp::from_second(rng.i64(-9..4_000_000_000)).unwrap().to_string().into(),
            Kind::Json => json!({"kept": [null, "", rng.u8(..)], "empty": {}}),
            Kind::IntegerOrText => [json!(rng.i32(1..)), json!("25%")][rng.usize(..2)].clone(),
            Kind::Message(inner) => random_message(inner, rng, depth + 1),
            Kind::MessageAsText(_) => json!({"jsonPointers": ["/a"]}).to_string().into(),
        };
        let value = match field.shape {
            Shape::List => json!([one(), one()]),
            Shape::Map => json!({"a": one(), "": one()}),
            _ => one(),
        };
        if value != json!({}) || field.shape != Shape::Plain {
            object.insert(field.name.into(), value);
        }
    }
    object.into()
}

/// A message that holds nothing but empty parts may be left out, as unset.
fn without_empty_objects(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_empty_objects).collect(),
        Value::Object(entries) => {
            let entries = entries.iter().map(|(key, value)| (key.clone(), without_empty_objects(value)));
            Value::Object(entries.filter(|(_, value)| *value != json!({})).collect())
        }
        other => other.clone(),
    }
}

#[test]
fn the_tables_define_all_that_they_name() {
    let mut named: Vec<&str> = calls().iter().flat_map(|call| [call.request, call.reply]).collect();
    for (message, fields) in messages() {
        assert!(!message.contains(':'), "{message} is no valid field");
        let numbers: BTreeSet<u64> = fields.iter().map(|field| field.number).collect();
        assert_eq!(numbers.len(), fields.len(), "{message}");
        named.extend(fields.iter().filter_map(|field| match field.kind {
            Kind::Message(inner) | Kind::MessageAsText(inner) => Some(inner),
            _ => None,
        }));
    }
    assert_eq!(named.into_iter().collect::<BTreeSet<_>>(), messages().keys().copied().collect());
    for call in calls() {
        let is_field =
            |name: &str| json_fields(call.request).iter().any(|field| name.split('.').next() == Some(field.name));
        assert!(call.body.is_none_or(|body| body == "*" || is_field(body)), "{}", call.name);
        for path in &call.paths {
            let routed = route(path).into_iter().find(|routed| routed.call.name == call.name).unwrap();
            assert!(routed.parameters.iter().all(|(name, _)| is_field(name)), "{path}");
        }
    }
}

#[test]
fn every_message_survives_the_wire_and_damage_to_it_causes_no_panic() {
    for (seed, message) in messages().keys().cycle().take(messages().len() * 3).enumerate() {
        let mut rng = Rng::with_seed(seed as u64);
        let value = random_message(message, &mut rng, 0);
        let mut bytes = encoded(message, &value);
        let decoded = decode(message, &bytes).unwrap();
        assert_eq!(without_empty_objects(&decoded), without_empty_objects(&value), "{message}, seed {seed}");
        while !bytes.is_empty() {
            let place = rng.usize(..bytes.len());
            bytes[place] = rng.u8(..);
            let _ = decode(message, &bytes);
            bytes.truncate(place);
        }
    }
}

#[test]
fn empty_values_are_dropped_unless_their_presence_has_a_meaning() {
    let sent = json!({
        "source": {
            "repoURL": "r", "path": "", "helm": {"releaseName": "", "skipCrds": false},
            "plugin": {"parameters": [{"name": "a", "array": []}, {"name": "b", "string": ""}]},
        },
        "destination": {"server": "", "namespace": ""},
        "syncPolicy": {"automated": {"prune": false}},
        "revisionHistoryLimit": 0,
    });
    let meant = json!({
        "source": {"repoURL": "r", "helm": {}, "plugin": sent["source"]["plugin"]},
        "destination": {},
        "syncPolicy": {"automated": {"prune": false}},
        "revisionHistoryLimit": 0,
    });
    assert_eq!(decode("ApplicationSpec", &encoded("ApplicationSpec", &sent)).unwrap(), meant);
    let generator = json!({"template": {"metadata": {}, "spec": {"project": "", "destination": {}}}});
    assert_eq!(decode("ListGenerator", &encoded("ListGenerator", &generator)).unwrap(), json!({}));
}

#[test]
fn the_bytes_are_those_that_protobuf_prescribes() {
    assert_eq!(encoded("application.LogEntry", &json!({"content": "a"})), b"\x0a\x01a\x12\x00\x18\x00\x22\x00\x2a\x00");
    assert_eq!(encoded("ResourceNode", &json!({"kind": "Pod", "unknown": 1})), b"\x0a\x05\x1a\x03Pod");
    assert_eq!(encoded("KustomizeReplica", &json!({"count": 300})), b"\x12\x03\x10\xac\x02");
    let packed = decode("application.ApplicationSyncRequest", b"\x72\x02\x01\x02\x70\x03\xf8\x07\x01").unwrap();
    assert_eq!(packed, json!({"sourcePositions": [1, 2, 3]}));
}

#[test]
fn what_is_broken_or_too_much_is_refused() {
    assert_eq!(decode("Application", b"\x0a\xff\xff\xff\xff\x0f"), Err(DecodeError::Malformed));
    assert_eq!(decode("Application", b"\x08\x01"), Err(DecodeError::Mismatch("metadata")));
    assert_eq!(decode("ApplicationList", &b"\x12\x00".repeat(300_000)), Err(DecodeError::TooMany));
    let error = encode("Application", r#"{"spec": {"project": 1}}"#, &mut Vec::new()).unwrap_err();
    assert!(error.to_string().ends_with(".spec.project"), "{error}");
}

#[test]
fn a_rest_request_is_gathered_from_path_query_and_body() {
    for (verb, target, body, name, wanted) in [
        (
            "GET",
            "/api/v1/applications?projects=a&projects=b+c&fields=items",
            "",
            "application.List",
            json!({"projects": ["a", "b c"], "fields": "items"}),
        ),
        (
            "PUT",
            "/api/v1/applications/web?validate=false&application.spec.project=other",
            r#"{"metadata": {"name": "db", "labels": null}}"#,
            "application.Update",
            json!({"validate": false, "application": {"metadata": {"name": "web"}}}),
        ),
        (
            "GET",
            "/api/v1/clusters/https%3A%2F%2Fedge?id.type=url",
            "",
            "cluster.Get",
            json!({"id": {"type": "url", "value": "https://edge"}}),
        ),
        (
            "GET",
            "/api/v1/account/can-i/applications/sync/team/web",
            "",
            "account.CanI",
            json!({"resource": "applications", "action": "sync", "subresource": "team/web"}),
        ),
        ("POST", "/api/v1/applications/web/sync", "\u{feff}{}\r\n", "application.Sync", json!({"name": "web"})),
    ] {
        assert_eq!(request(verb, target, body).unwrap(), (name.to_owned(), wanted), "{target}");
    }
    assert!(request("DELETE", "/api/v1/applications/web?cascade=maybe", "").unwrap_err().message.contains("cascade"));
    assert!(request("POST", "/api/v1/applications", &"[".repeat(10_000)).is_err());
    assert!(route("/api/v1/applications/").is_empty());
}
