use std::sync::{Arc, Mutex, mpsc};

use windlass_testbed::{JsonReply, WebServer};

use super::{Set, list, named};
use crate::harness::{Case, Value, json, objects, wait};

const TOKEN: &str = "s3cr3t-token";

/// A plugin generator for this server.
fn plugin(case: &Case, server: &WebServer) -> Value {
    let data = json!({"baseUrl": server.url(), "token": format!("${}:token", case.name)});
    case.kube.create(&case.control_namespace, &objects::config_map(&case.name, data));
    case.kube.create(&case.control_namespace, &objects::secret(&case.name, json!({"token": TOKEN})));
    json!({"plugin": {"configMapRef": {"name": case.name}, "input": {"parameters": {"team": ["red"]}}}})
}

fn output(id: &str) -> JsonReply {
    JsonReply::new(200, json!({"output": {"parameters": [{"id": id}]}}))
}

#[test]
fn a_plugin_is_asked_once_with_its_token_and_input() {
    let case = Case::new("set-plugin");
    let server = WebServer::start(|_| output("p")).unwrap();
    let teams = json!({"list": {"elements": [{"row": "a"}, {"row": "b"}]}});
    let matrix = json!({"matrix": {"generators": [teams, plugin(&case, &server)]}});
    let template = named(&case, "{{.row}}{{.id}}-{{first .generator.input.parameters.team}}");
    let set = Set::create(&case, json!({"generators": [matrix], "template": template}));
    set.await_names("ap-red bp-red");
    set.await_up_to_date();
    let [request] = &server.requests()[..] else { panic!("{} requests", server.requests().len()) };
    assert_eq!(
        (request.path.as_str(), &request.headers["authorization"]),
        ("/api/v1/getparams.execute", &format!("Bearer {TOKEN}"))
    );
    let body: Value = serde_json::from_slice(&request.body).unwrap();
    assert_eq!(body, json!({"applicationSetName": case.name, "input": {"parameters": {"team": ["red"]}}}));
}

#[test]
fn a_refresh_that_is_asked_for_during_another_is_not_lost() {
    let case = Case::new("set-refresh");
    let (answer, answers) = mpsc::channel();
    let server = WebServer::start(move |_| output(answers.recv().unwrap_or("last"))).unwrap();
    answer.send("first").unwrap();
    let set = Set::create(&case, json!({"generators": [plugin(&case, &server)]}));
    set.await_names("first");
    set.ask_for_refresh();
    wait::until("the plugin to be asked again", || server.requests().len() == 2);
    // The annotation is still there, so this write changes nothing and no watch reports it.
    set.ask_for_refresh();
    answer.send("stale").unwrap();
    drop(answer);
    set.await_names("last");
}

#[test]
fn pull_requests_come_and_go_and_a_failing_host_deletes_none() {
    let case = Case::new("set-pulls");
    let open = Arc::new(Mutex::new(Some(vec![1, 2])));
    let state = open.clone();
    let server = WebServer::start(move |request| match &*state.lock().unwrap() {
        Some(numbers) => {
            let side = json!({"ref": "main", "sha": "abc"});
            let pull = |number| json!({"number": number, "title": "\"}}\n", "head": side, "base": side});
            JsonReply::new(200, numbers.iter().map(pull).collect())
        }
        None => JsonReply::new(401, json!({"message": format!("bad: {}", request.headers["authorization"])})),
    })
    .unwrap();
    case.kube.create(&case.control_namespace, &objects::secret(&case.name, json!({"token": TOKEN})));
    let github =
        json!({"owner": "a", "repo": "b", "api": server.url(), "tokenRef": {"secretName": case.name, "key": "token"}});
    let set = Set::create(
        &case,
        json!({
            "generators": [{"pullRequest": {"github": github, "requeueAfterSeconds": 1}}],
            "template": named(&case, "{{.number}}"),
            "templatePatch": "metadata: {annotations: {title: \"{{.title}}\"}}",
        }),
    );
    assert_eq!(set.await_names("1 2")["1"]["metadata"]["annotations"]["title"], "\"}}\n");
    *open.lock().unwrap() = None;
    assert!(!set.await_error("401").contains(TOKEN) && !case.log().contains(TOKEN));
    assert_eq!(set.names(), "1 2");
    *open.lock().unwrap() = Some(vec![2, 3]);
    set.await_names("2 3");
}

#[test]
fn a_provider_that_is_not_supported_is_named() {
    let case = Case::new("set-provider");
    let set = Set::create(&case, json!({"generators": [list(&["a"]), {"scmProvider": {"awsCodeCommit": {}}}]}));
    set.await_error("awsCodeCommit is not supported");
    assert_eq!(set.names(), "");
}

/// <https://docs.github.com/webhooks/webhook-events-and-payloads#pull_request>
#[test]
fn a_webhook_brings_a_new_pull_request_long_before_the_next_poll() {
    let (api, open) = (crate::access::Api::start("set-pull-hook", json!({})), Arc::new(Mutex::new(1)));
    let (state, side) = (open.clone(), json!({"ref": "main", "sha": "abc"}));
    let server = WebServer::start(move |_| {
        JsonReply::new(200, json!([{"number": *state.lock().unwrap(), "title": "t", "head": side, "base": side}]))
    })
    .unwrap();
    let generator = json!({"pullRequest": {"github": {"owner": "Acme", "repo": "shop", "api": server.url()}}});
    let set = Set::create(&api.case, json!({"generators": [generator], "template": named(&api.case, "{{.number}}")}));
    set.await_names("1");
    set.await_up_to_date();
    *open.lock().unwrap() = 2;
    let event = json!({"action": "opened", "repository": {"full_name": "acme/shop"}}).to_string();
    assert_eq!(api.send("POST", "/api/webhook", &[("x-github-event", "pull_request")], &event).status, 200);
    set.await_names("2");
}
