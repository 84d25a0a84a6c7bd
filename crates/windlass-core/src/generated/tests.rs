use std::collections::HashMap;

use serde_json::json;
use sha2::{Digest, Sha256};

use super::*;
use crate::approval::ApprovalKey;
use crate::catalog::Catalog;
use crate::cluster::ClusterSpec;
use crate::desired::{Desired, Placement};
use crate::diff::fold_string_data;
use crate::settings::Settings;

fn certificate(serial: &str) -> String {
    format!("-----BEGIN CERTIFICATE-----\n{serial}\n-----END CERTIFICATE-----\n")
}

/// A Secret, a Deployment and a webhook, as a chart renders them with this luck and this value.
fn chart(luck: &str, host: &str) -> Vec<Value> {
    let (password, encode) = (format!("password-{luck}"), |text: &str| BASE64_STANDARD.encode(text));
    let secret = json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"},
        "data": {"password": encode(&password), "tls.crt": encode(&certificate(&format!("leaf-{luck}")))},
        "stringData": {"url": format!("db://{password}@{host}"), "app.ini": format!("host = {host}\nsalt = salt-{luck}\n")},
    });
    let annotations = json!({"checksum/login": hex::encode(Sha256::digest(secret.to_string())), "restart": luck});
    let mut env = vec![json!({"name": "URL", "value": format!("db://{password}@{host}")})];
    env.splice(..0, (host == "new").then(|| json!({"name": "ADDED", "value": "1"})));
    let pod = json!({"metadata": {"annotations": annotations}, "spec": {"containers": [{"name": "app", "env": env}]}});
    let hook =
        json!({"name": "check", "clientConfig": {"caBundle": encode(&certificate(&format!("authority-{luck}")))}});
    vec![
        secret,
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "app"}, "spec": {"template": pod}}),
        json!({"apiVersion": "example.com/v1", "kind": "Webhooks", "metadata": {"name": "app"}, "webhooks": [hook]}),
    ]
}

fn marked(render: impl Fn(&str) -> Vec<Value>, luck: &str) -> Vec<Manifest> {
    let [mut first, second] = [luck, "second"]
        .map(|luck| Vec::from_iter(render(luck).iter().map(|object| Manifest::new(object, Default::default()))));
    mark(&mut first, &second);
    first
}

fn declare(manifests: &[Manifest]) -> Desired {
    let (cluster, catalog, settings) = (&ClusterSpec::in_cluster(), &Catalog::default(), &Settings::default());
    Desired::new(manifests, Placement { instance: "app", namespace: "shop", cluster, catalog, settings }).unwrap()
}

/// What a sync would store over these live objects.
fn synced(manifests: &[Manifest], live: &[Value]) -> Vec<Value> {
    let key = |object: &Value| ObjectKey { namespace: "shop".into(), ..ObjectKey::of(object) };
    let live: HashMap<_, _> = live.iter().map(|object| (key(object), object.clone())).collect();
    keep(&declare(manifests), &live, &ApprovalKey::new(b"key"))
        .objects
        .iter()
        .map(|one| stored(one.manifest.object()))
        .collect()
}

fn stored(mut object: Value) -> Value {
    if object["kind"] == "Secret" {
        fold_string_data(&mut object);
    }
    object
}

fn checksum(objects: &[Value]) -> &Value {
    &objects[1]["spec"]["template"]["metadata"]["annotations"]["checksum/login"]
}

#[test]
fn what_argo_cd_deployed_stays_but_for_what_is_meant_to_change() {
    let mut live = Vec::from_iter(chart("first", "old").into_iter().map(stored));
    let after = synced(&marked(|luck| chart(luck, "old"), "later"), &live);
    live[1]["spec"]["template"]["metadata"]["annotations"]["restart"] = "later".into();
    assert_eq!(after, live);
}

#[test]
fn a_change_beside_a_generated_value_is_applied_and_restarts_the_pods_even_in_a_later_wave() {
    let (old, new) = (marked(|luck| chart(luck, "old"), "first"), marked(|luck| chart(luck, "new"), "later"));
    let live = synced(&old, &[]);
    assert_eq!(synced(&old, &live), live);
    let after = synced(&new, &live);
    let value = |key: &str| decoded(after[0]["data"][key].as_str().unwrap()).unwrap();
    assert_eq!(
        ["password", "url", "app.ini"].map(value),
        ["password-first", "db://password-first@new", "host = new\nsalt = salt-first\n"]
    );
    assert_eq!(after[1]["spec"]["template"]["spec"]["containers"][0]["env"][1]["value"], "db://password-first@new");
    assert_eq!(after[2], live[2]);
    assert_ne!(checksum(&after), checksum(&live));
    assert_eq!(synced(&new, &[after[0].clone(), live[1].clone(), live[2].clone()]), after);
    assert_eq!(checksum(&synced(&marked(|luck| chart(luck, "new"), "again"), &after)), checksum(&after));
}

#[test]
fn a_secret_that_is_made_anew_takes_the_webhook_along() {
    let (live, render) =
        (synced(&marked(|luck| chart(luck, "old"), "first"), &[]), marked(|luck| chart(luck, "old"), "later"));
    let anew = synced(&render, &live[1..]);
    assert_eq!((&anew[0], &anew[2]), (&stored(render[0].object()), &render[2].object()));
    assert_eq!(synced(&render, &[anew[0].clone(), live[2].clone()])[2], anew[2]);
}

#[test]
fn a_new_host_name_renews_a_certificate_with_its_authority_and_nothing_else() {
    let with_host = |host: &'static str| {
        move |luck: &str| {
            let key = || rcgen::KeyPair::generate().unwrap();
            let mut parameters = rcgen::CertificateParams::default();
            parameters.distinguished_name.push(rcgen::DnType::CommonName, "authority");
            let (authority, own) = (rcgen::CertifiedIssuer::self_signed(parameters, key()).unwrap(), key());
            let leaf = rcgen::CertificateParams::new([host.to_owned()]).unwrap().signed_by(&own, &authority).unwrap();
            let secret = |name, data| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data});
            let mut objects = chart(luck, "old");
            objects[0] = secret(
                "leaf",
                json!({"tls.crt": leaf.pem(), "tls.key": own.serialize_pem(), "signing.key": key().serialize_pem(), "password": format!("password-{luck}")}),
            );
            objects[2]["webhooks"][0]["clientConfig"]["caBundle"] = BASE64_STANDARD.encode(authority.pem()).into();
            objects.push(secret(
                "authority",
                json!({"tls.crt": authority.pem(), "tls.key": authority.key().serialize_pem()}),
            ));
            objects
        }
    };
    let live = synced(&marked(with_host("a"), "first"), &[]);
    let same = synced(&marked(with_host("a"), "first"), &live);
    assert_eq!(same, live);

    let render = marked(with_host("b"), "later");
    let (after, mut wanted) = (synced(&render, &live), stored(render[0].object()));
    ["signing.key", "password"].into_iter().for_each(|key| wanted["data"][key] = live[0]["data"][key].clone());
    assert_eq!([&after[0], &after[2], &after[3]], [&wanted, &render[2].object(), &stored(render[3].object())]);
    assert_ne!(checksum(&after), checksum(&live));
    assert_eq!(synced(&render, &[&after[..1], &live[1..]].concat()), after, "the later waves must follow the first");
    assert_eq!(synced(&marked(with_host("b"), "later"), &after), after);
}

#[test]
fn a_salted_hash_stays_until_its_password_is_changed() {
    let login = |password: &'static str| {
        move |luck: &str| {
            let hash = bcrypt::hash_with_salt(password, 10, [luck.as_bytes()[0]; 16])
                .unwrap()
                .format_for_version(bcrypt::Version::TwoA);
            let data = json!({"password": password, "htpasswd": format!("admin:{hash}")});
            vec![json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": data})]
        }
    };
    let (live, changed) = (synced(&marked(login("old"), "first"), &[]), marked(login("new"), "later"));
    assert_eq!(synced(&marked(login("old"), "later"), &live), live);
    assert_eq!(synced(&changed, &live), [stored(changed[0].object())]);
}

#[test]
fn a_hash_whose_password_shows_nowhere_follows_the_render_unless_that_password_may_be_generated() {
    for (shown, is_hashed, stays) in
        [("", false, false), ("LUCK", false, false), ("LUCK", true, true), ("db://LUCK@db", true, true)]
    {
        let login = |luck: &str| {
            let hash =
                bcrypt::hash_with_salt(if is_hashed { luck } else { "chosen" }, 10, [luck.as_bytes()[0]; 16]).unwrap();
            let hash = hash.format_for_version(bcrypt::Version::TwoA);
            let mut data = json!({"auth": format!("ann:$2a$10${luck:.<53}\nbob:{hash}\n")});
            data["tls.crt"] = certificate(luck).into();
            data["password"] = shown.replace("LUCK", luck).into();
            vec![json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": data})]
        };
        let live = synced(&marked(login, "first"), &[]);
        let (before, after) = (&live[0]["data"], &synced(&marked(login, "later"), &live)[0]["data"]);
        assert_eq!((after["auth"] == before["auth"], &after["tls.crt"]), (stays, &before["tls.crt"]));
    }
}

#[test]
fn no_commit_copies_a_live_password_to_where_it_is_not_masked() {
    let live = synced(&marked(|luck| chart(luck, "old"), "first"), &[]);
    let prying = |luck: &str| {
        let copy = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "copy"}, "data": {"a": format!("password-{luck}")}});
        [chart(luck, "old"), vec![copy]].concat()
    };
    let existing =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "copy"}, "data": {"a": "other"}});
    for live in [live.clone(), [live, vec![existing]].concat()] {
        assert_eq!(synced(&marked(prying, "later"), &live)[3]["data"]["a"], "password-later");
    }
}

#[test]
fn a_new_secret_shares_a_live_password_only_within_its_namespace() {
    let live = synced(&marked(|luck| chart(luck, "old"), "first"), &[]);
    for (namespace, wanted) in [("shop", "password-first"), ("other", "password-later")] {
        let with_copy = |luck: &str| {
            let (metadata, data) =
                (json!({"name": "copy", "namespace": namespace}), json!({"a": format!("password-{luck}")}));
            [
                chart(luck, "old"),
                vec![json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})],
            ]
            .concat()
        };
        assert_eq!(synced(&marked(with_copy, "later"), &live)[3]["data"]["a"], BASE64_STANDARD.encode(wanted));
    }
}

#[test]
fn renders_are_the_same_whatever_their_luck_and_a_warning_names_no_value() {
    let digest = |luck, host| declare(&marked(|luck| chart(luck, host), luck)).digest().to_owned();
    assert_eq!(digest("first", "old"), digest("later", "old"));
    assert_ne!(digest("first", "old"), digest("first", "new"));
    let warnings = warnings(&marked(|luck| chart(luck, "old"), "first")).collect::<String>();
    assert!(warnings.contains("data.password") && warnings.contains("checksum/login") && !warnings.contains("first"));
    assert!(
        may_generate(b"{{ randAlphaNum 8 }}") && may_generate(b"(genCA \"a\" 1)") && !may_generate(b"operandAlpha")
    );
}
