//! Any server answers for any Application.

use std::io::{BufRead, BufReader};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use windlass_testbed::Windlass;

use super::{Controllers, installation, process};
use crate::harness::objects::{automated, deployment, note};
use crate::harness::remote::to_cluster;
use crate::harness::{Value, With, items, json, text, wait};

fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).timeout_global(Some(wait::PATIENCE)).build().new_agent()
}

/// The lines of the reply, as they come.
fn get(server: &Windlass, path: &str, token: &str) -> impl Iterator<Item = Value> + use<> {
    let request = agent().get(format!("http://{}/api/v1/{path}", server.api_address()));
    let body = request.header("authorization", format!("Bearer {token}")).call().unwrap().into_body();
    BufReader::new(body.into_reader()).lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap())
}

fn post(server: &Windlass, path: &str, header: (&str, &str), body: Value) -> String {
    let request = agent().post(format!("http://{}/api/{path}", server.api_address())).header(header.0, header.1);
    request.send(body.to_string()).unwrap().into_body().read_to_string().unwrap()
}

#[test]
fn trees_streams_webhooks_and_cluster_states_reach_across_processes() {
    let case = installation("replicas-servers");
    let first = case.commit(&[note("motto", "1")]);
    let _controllers = Controllers::start(&case, &["a", "b"]);
    let (one, other) = (process(&case, "server,repo", "one"), process(&case, "server,repo", "other"));
    let app = case.app(to_cluster("remote").with(automated()));
    app.await_deployed(&first);

    let secret = case.kube.get("Secret", &case.control_namespace, "argocd-initial-admin-secret").unwrap();
    let password = String::from_utf8(STANDARD.decode(text(&secret["data"]["password"])).unwrap()).unwrap();
    let login = json!({"username": "admin", "password": password});
    let session: Value =
        serde_json::from_str(&post(&one, "v1/session", ("content-type", "application/json"), login)).unwrap();
    let token = text(&session["token"]);
    wait::until("the state that a controller found", || {
        let clusters = get(&one, "clusters", token).next().unwrap();
        let remote = items(&clusters["items"]).iter().find(|cluster| cluster["name"] == "remote").unwrap();
        remote["info"]["connectionState"]["status"] == "Successful"
    });

    let mut trees = get(&other, &format!("stream/applications/{}/resource-tree", app.name), token);
    let mut changes = get(&other, &format!("stream/applications?name={}", app.name), token);
    let second = case.commit(&[note("motto", "2"), deployment("web", "1")]);
    let push = json!({"ref": "refs/heads/main", "repository": {"html_url": case.repo.url()}});
    post(&one, "webhook", ("x-github-event", "push"), push);
    assert!(changes.any(|change| change["result"]["application"]["status"]["sync"]["revision"] == second));
    assert!(trees.any(|tree| items(&tree["result"]["nodes"]).iter().any(|node| node["kind"] == "Pod")));
    app.await_deployed(&second);
    let compared = get(&one, &format!("applications/{}/managed-resources", app.name), token).next().unwrap();
    assert_eq!(items(&compared["items"]).len(), 2);

    app.delete();
    assert!(changes.any(|change| change["result"]["type"] == "DELETED"));
}

#[test]
fn failed_logins_are_counted_across_servers() {
    let case = installation("replicas-logins");
    let servers = [process(&case, "server,repo", "one"), process(&case, "server,repo", "other")];
    let secret = case.kube.get("Secret", &case.control_namespace, "argocd-initial-admin-secret").unwrap();
    let password = String::from_utf8(STANDARD.decode(text(&secret["data"]["password"])).unwrap()).unwrap();
    let logs_in = |server: usize, password: &str| {
        let request = agent().post(format!("http://{}/api/v1/session", servers[server].api_address()));
        request.send(json!({"username": "admin", "password": password}).to_string()).is_ok()
    };
    assert!(logs_in(0, &password) && logs_in(1, &password));
    assert_eq!([0, 1, 0, 0, 1].map(|server| logs_in(server, "wrong")), [false; 5]);
    assert!(!logs_in(1, &password));
}
