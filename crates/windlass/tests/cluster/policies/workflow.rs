//! The script of `examples/ci/plan.yaml`, with the real `gh` and a stand-in for GitHub's API.

use std::process::Command;
use std::sync::{Arc, Mutex};

use windlass_testbed::{JsonReply, Scratch, WebServer};

use super::plan::{BRANCH, propose};
use super::{admin_token, enforce};
use crate::harness::objects::note;
use crate::harness::{Case, Value, binary, json, text};

const WORKFLOW: &str = include_str!("../../../../../examples/ci/plan.yaml");
const MERGE_REF: &str = "refs/pull/7/merge";

/// Knows one pull request, whose comments are all the caller's.
fn github(comments: Arc<Mutex<Vec<String>>>) -> WebServer {
    let answer = move |request: &windlass_testbed::HttpRequest| {
        let call: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let (query, input, mut comments) =
            (text(&call["query"]), &call["variables"]["input"], comments.lock().unwrap());
        let data = if query.contains("addComment") {
            comments.push(text(&input["body"]).into());
            json!({"addComment": {"commentEdge": {"node": {"url": "added"}}}})
        } else if query.contains("updateIssueComment") {
            comments[text(&input["id"]).parse::<usize>().unwrap()] = text(&input["body"]).into();
            json!({"updateIssueComment": {"issueComment": {"url": "edited"}}})
        } else {
            let nodes: Value =
                (0..comments.len()).map(|id| json!({"id": id.to_string(), "viewerDidAuthor": true})).collect();
            json!({"repository": {"pullRequest": {"id": "seven", "number": 7, "comments": {"nodes": nodes}}}})
        };
        JsonReply::new(200, json!({"data": data})).header("Content-Type", "application/json")
    };
    WebServer::start(answer).unwrap()
}

#[test]
fn the_example_workflow_keeps_one_comment_and_fails_on_a_denial() {
    let case = Case::with_own_windlass("plan-workflow", &[], json!({}));
    enforce(&case, &[["Change", "verb == 'delete'", "Deny"]]);
    case.commit(&[note("colour", "red")]);
    case.app(json!({})).sync(json!({}));
    let (comments, runner, token) = (Arc::default(), Scratch::new("runner").unwrap(), admin_token(&case));
    let (github, address) = (github(Arc::clone(&comments)), case.windlass().api_address().to_owned());
    let workflow = windlass_core::yaml::parse(WORKFLOW).unwrap();
    let step = &workflow["jobs"]["plan"]["steps"][0];
    let expand = |expression: &Value| match text(expression).trim_matches(['$', '{', '}', ' ']) {
        "vars.WINDLASS_SERVER" => address.as_str(),
        "secrets.WINDLASS_TOKEN" => &token,
        "github.token" => "the-job-token",
        "github.event.repository.clone_url" => case.repo.url(),
        "github.ref" => MERGE_REF,
        "github.event.pull_request.number" => "7",
        other => panic!("the test does not know {other}"),
    };
    let run = |objects: &[Value]| {
        case.repo.write_objects("app/objects.yaml", objects);
        propose(&case);
        case.repo.git(&["update-ref", MERGE_REF, BRANCH]).unwrap();
        let path = format!("{}:{}", binary().parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("bash");
        shell.args(["-e", "-c", text(&step["run"])]).current_dir(runner.path()).env_clear().env("PATH", path);
        shell.envs(step["env"].as_object().unwrap().iter().map(|(name, value)| (name, expand(value))));
        shell.env("HOME", runner.path()).env("GITHUB_REPOSITORY", "team/shop").env("WINDLASS_INSECURE", "1");
        // This host is the one that gh calls without TLS. The proxies keep all of its requests on loopback.
        shell.envs([("GH_HOST", "github.localhost"), ("CI", "true"), ("DO_NOT_TRACK", "1"), ("NO_PROXY", "127.0.0.1")]);
        let output = shell.env("HTTP_PROXY", github.url()).env("HTTPS_PROXY", github.url()).output().unwrap();
        let comments: Vec<String> = comments.lock().unwrap().clone();
        assert_eq!(comments.len(), 1, "{}", String::from_utf8_lossy(&output.stderr));
        (output.status.success(), comments.concat())
    };
    for (objects, passes, wanted) in [
        ([note("colour", "blue")], true, "+  value: blue"),
        ([note("other", "blue")], false, "ask first"),
        ([note("colour", "red")], true, "no changes"),
    ] {
        let (has_passed, comment) = run(&objects);
        assert!(has_passed == passes && comment.contains(wanted), "{has_passed}: {comment}");
    }
}
