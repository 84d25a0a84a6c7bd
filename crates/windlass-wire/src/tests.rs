use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::decode::DecodeError;
use super::schema::{Kind, MESSAGES, Shape, json_fields};
use super::*;

fn encoded(message: &str, value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode(message, &value.to_string(), &mut bytes).unwrap();
    bytes
}

fn request(verb: &str, target: &str, body: &str) -> Result<(String, Value), BindError> {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let routed = route(verb, path).unwrap();
    Ok((routed.call.name.to_owned(), rest_request(&routed, query, body.as_bytes())?))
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
fn every_route_leads_to_its_call_and_names_fields_of_the_request() {
    for call in calls() {
        let is_field =
            |name: &str| json_fields(call.request).iter().any(|field| name.split('.').next() == Some(field.name));
        assert!(call.body.is_none_or(|body| body == "*" || is_field(body)), "{}", call.name);
        for path in call.paths {
            let routed = route(call.verb, path).unwrap();
            assert_eq!((routed.call.paths, routed.call.request), (call.paths, call.request));
            assert!(routed.parameters.iter().all(|(name, _)| is_field(name)), "{path}");
        }
    }
}

#[test]
fn every_message_survives_the_wire_and_damage_to_it_causes_no_panic() {
    for (seed, (message, _)) in MESSAGES.iter().cycle().take(MESSAGES.len() * 3).enumerate() {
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
    assert!(matches!(decode("ApplicationList", &b"\x12\x00".repeat(300_000)), Err(DecodeError::TooHeavy(_))));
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
    assert!(
        request("DELETE", "/api/v1/applications/web?cascade=maybe", "").unwrap_err().to_string().contains("cascade")
    );
    assert!(request("POST", "/api/v1/applications", &"[".repeat(10_000)).is_err());
    assert_eq!(route("GET", "/api/v1/applications/").err(), Some(NoRoute::Path));
    assert_eq!(route("GET", "/api/v1/applications//history").err(), Some(NoRoute::Path));
    assert_eq!(route("PUT", "/api/v1/applications").err(), Some(NoRoute::Verb));
    assert_eq!(route("GET", "/api/v1/applicationsets/generate").unwrap().call.name, "applicationset.Get");
    assert_eq!(route("POST", "/api/v1/applications/manifestsWithFiles/sync").unwrap().call.name, "application.Sync");
    assert_eq!(route("GET", "/api/v1/account/can-i/clusters/get/").unwrap().call.name, "account.CanI");
}

/// What becomes of an Application that is sent as JSON, and as protobuf.
fn verdicts(application: &Value) -> [bool; 2] {
    let by_rest = request("POST", "/api/v1/applications", &application.to_string()).ok().map(|(_, request)| request);
    let message = "application.ApplicationCreateRequest";
    let by_grpc = decode(message, &encoded(message, &json!({"application": application}))).ok();
    [by_rest, by_grpc].map(|request| request.is_some_and(|request| weight::of_request(&request).is_ok()))
}

#[test]
fn a_large_real_request_is_taken_and_one_that_would_swell_in_memory_is_not() {
    let resource =
        json!({"version": "v1", "kind": "ConfigMap", "namespace": "shop", "name": "settings-0001", "status": "Synced"});
    let mut healthy = resource.clone();
    healthy["health"] = json!({"status": "Healthy"});
    let results = json!({"syncResult": {"resources": vec![resource; 5000]}});
    let helm = |helm| json!({"spec": {"source": {"helm": helm}}});
    let mut real = helm(json!({"valuesObject": {"rows": vec![json!({"name": "row", "port": 80, "tls": true}); 3000]}}));
    real["status"] = json!({"resources": vec![healthy; 5000], "operationState": results});
    assert_eq!(verdicts(&real), [true; 2]);

    for swelling in [
        helm(json!({"valuesObject": {"rows": vec![json!({"a": 1}); 10_000]}})),
        helm(json!({"valuesObject": {"rows": vec![0; 100_000]}})),
        helm(json!({"values": "- a: 1\n".repeat(10_000)})),
        json!({"spec": {"sources": vec![json!({}); 10_000]}}),
        json!({"status": {"resources": vec![json!({"name": "a"}); 30_000]}}),
    ] {
        assert_eq!(verdicts(&swelling), [false; 2], "{:.80}", swelling.to_string());
    }
    let rows = json!(vec![json!({"a": 1}); 60_000]).to_string();
    for request in [json!({"patch": rows}), json!({"targetManifests": [rows]})] {
        assert!(weight::of_request(&request).unwrap_err().to_string().contains("too many values"));
    }
}
