//! What the API and the status show of decrypted values, and what a project with `signatureKeys` lets through.

use std::process::Command;

use windlass_testbed::Scratch;

use crate::access::Api;
use crate::harness::objects::{automated, config_map, deployment, note, secret};
use crate::harness::{Case, Value, With, items, json, text, wait};

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The Secret of a new key, and the option that encrypts for it.
pub fn age_key() -> (Value, String) {
    let identity = output(&mut Command::new("age-keygen"));
    let recipient = identity.split_whitespace().find(|word| word.starts_with("age1")).unwrap();
    let key = secret("sops", json!({"projects": "default", "a.agekey": identity}));
    (key.with(json!({"metadata": {"labels": {"windlass.dev/secret-type": "sops-key"}}})), format!("--age={recipient}"))
}

pub fn encrypted(key: &str, content: &Value) -> String {
    let directory = Scratch::new("plain").unwrap();
    output(Command::new("sops").args(["encrypt", key]).arg(directory.write("a.yaml", content.to_string()).unwrap()))
}

#[test]
fn no_reply_shows_a_decrypted_value_or_the_one_before_it() {
    let api = Api::start("sops-masks", json!({}));
    let (case, token, (key, age)) = (&api.case, api.admin(), age_key());
    let mut web = deployment("web", "1");
    web["spec"]["template"]["spec"]["containers"][0]["image"] = "{{ .Values.password }}/web:1".into();
    web["spec"]["template"]["spec"]["containers"][0]["env"] = json!([{"name": "A", "value": "{{ .Values.password }}"}]);
    case.repo.write("app/Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}");
    case.repo.write_objects("app/templates/a.yaml", &[web, note("link", "db://{{ .Values.password }}@db")]);
    case.repo.write("app/secrets.yaml", encrypted(&age, &json!({"password": "hush-one"}))).commit();
    let app = case.app(json!({"source": {"helm": {"valueFiles": ["secrets://secrets.yaml"]}}}));
    assert!(app.await_condition("ComparisonError").contains("app/secrets.yaml"));
    case.kube.create(&case.control_namespace, &key);
    app.await_sync("OutOfSync");
    app.sync(json!({}));
    app.await_health("Healthy");
    assert_eq!(case.live("ConfigMap", "link")["data"]["value"], "db://hush-one@db");

    let pod = case.kube.list("Pod", &case.name).remove(0);
    let resource = |kind: &str, name: &str| {
        format!("/resource?kind={kind}&version=v1&namespace={}&resourceName={name}", case.name)
    };
    let get = |route: &str| api.get(&format!("applications/{}{route}", case.name), &token);
    let routes = ["", "/manifests", "/managed-resources", "/resource-tree", "/events"].map(String::from);
    let routes =
        [&routes[..], &[resource("ConfigMap", "link"), resource("Pod", text(&pod["metadata"]["name"]))]].concat();
    for password in ["hush-one", "hush-two"] {
        case.repo.write("app/secrets.yaml", encrypted(&age, &json!({"password": password}))).commit();
        app.refresh();
        for route in &routes {
            let reply = get(route);
            assert_eq!(reply.status, 200, "{route}");
            let shown = reply.json().to_string();
            assert!(!shown.contains("hush-"), "{route}: {shown}");
        }
    }
    let diffs = get("/managed-resources").json();
    assert!(items(&diffs["items"]).iter().all(|item| item["normalizedLiveState"] != item["predictedLiveState"]));
    let patch = json!({"data": {"value": "db://++++++++++++@other"}}).to_string();
    let path =
        format!("applications/{}{}&patchType=application/merge-patch%2Bjson", case.name, resource("ConfigMap", "link"));
    assert!(api.call("POST", &path, &token, patch.into()).json().to_string().contains("holds the mask"));

    case.kube.delete("Secret", &case.control_namespace, "sops");
    wait::until("the object to be withheld", || get(&resource("ConfigMap", "link")).status != 200);
    assert!(!get("/resource-tree").json().to_string().contains("hush-") && !case.log().contains("hush-"));
}

#[test]
fn a_project_that_begins_to_demand_signatures_syncs_nothing_that_was_rendered_before() {
    let case = Case::with_own_windlass("signatures", &[], json!({}));
    case.create_project(json!({}));
    let commit = case.commit(&[note("a", "unsigned")]);
    let app = case.app(automated().with(json!({"project": case.name})));
    app.await_deployed(&commit);
    case.kube.create(&case.control_namespace, &config_map("argocd-gpg-keys-cm", json!({})));
    case.change_project(json!({"signatureKeys": [{"keyID": "0123456789ABCDEF"}]}));
    assert!(app.await_condition("ComparisonError").contains("is not signed"));
    case.edit("ConfigMap", "a", json!({"data": {"value": "by hand"}}));
    assert!(app.failing_sync(json!({"revision": commit})).contains("is not signed"));
    assert!(app.failing_sync(json!({"manifests": [note("a", "local").to_string()]})).contains("local manifests"));
    assert_eq!(case.live("ConfigMap", "a")["data"]["value"], "by hand");
}
