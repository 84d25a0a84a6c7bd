//! Stand-ins for the services. Each refuses what its document does not allow.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use windlass_core::object::text;
use windlass_testbed::{HttpRequest, JsonReply, WebServer};

use crate::tests::TOKEN;

pub fn body_of(request: &HttpRequest) -> Value {
    serde_json::from_slice(&request.body).unwrap_or_default()
}

/// The first part of a path names the service.
pub fn start() -> WebServer {
    let (mut posts, mut comments, mut deployments) = (0, Vec::new(), Vec::new());
    let answer = move |request: &HttpRequest| {
        let (body, header) = (body_of(request), |name| request.headers.get(name).map_or("", String::as_str));
        let has = |pointers: &[&str]| pointers.iter().all(|at| body.pointer(at).is_some_and(|found| found != ""));
        let is_one_of = |at, allowed: &str| allowed.split(' ').any(|one| body.pointer(at).is_some_and(|it| it == one));
        let is_signed = |scheme: &str| header("authorization") == format!("{scheme}{TOKEN}");
        let is_json = request.method == "POST" && header("content-type").starts_with("application/json");
        let (service, path) = request.path[1..].split_once('/').unwrap_or((&request.path[1..], ""));
        let (is_valid, status, reply) = match (service, path) {
            ("webhook", _) => return JsonReply::new(200, json!({})),
            ("github", _) => return github(request, &mut comments, &mut deployments),
            ("slack", "chat.postMessage" | "chat.update") => {
                posts += 1;
                let error = match text(&body["channel"]) {
                    _ if !is_signed("Bearer ") => "invalid_auth",
                    "crowded" => "ratelimited",
                    "C1" if path == "chat.update" && has(&["/ts"]) => "",
                    "room" if path == "chat.postMessage" => "",
                    _ => "channel_not_found",
                };
                let reply =
                    json!({"ok": error.is_empty(), "error": error, "channel": "C1", "ts": format!("{posts}.0")});
                (has(&["/text"]) || has(&["/blocks"]), 200, reply)
            }
            ("teams", "") => {
                let is_card = body["@type"] == "MessageCard" && (has(&["/text"]) || has(&["/summary"]));
                (true, 200, if is_card { json!(1) } else { json!("Summary or Text is required.") })
            }
            ("teams-workflows", "") => {
                let is_card = is_one_of("/attachments/0/contentType", "application/vnd.microsoft.card.adaptive")
                    && is_one_of("/attachments/0/content/type", "AdaptiveCard");
                (body["type"] == "message" && is_card, 202, Value::Null)
            }
            ("googlechat", "") => {
                (request.query.starts_with("key=k") && (has(&["/text"]) || has(&["/cardsV2/0/card"])), 200, json!({}))
            }
            ("mattermost", "api/v4/posts") => {
                (is_signed("Bearer ") && has(&["/channel_id", "/message"]), 201, json!({}))
            }
            ("telegram", "bot1:a/sendMessage") => {
                let is_chat = body["chat_id"].is_i64() || text(&body["chat_id"]).starts_with('@');
                (is_chat && (1..=4096).contains(&text(&body["text"]).chars().count()), 200, json!({"ok": true}))
            }
            ("grafana", "api/annotations") => {
                (is_signed("Bearer ") && has(&["/text"]) && body["time"].is_i64(), 200, json!({}))
            }
            ("alertmanager", "api/v2/alerts") => {
                (is_signed("Bearer ") && has(&["/0/labels/alertname"]), 200, Value::Null)
            }
            ("opsgenie", "v2/alerts") => {
                let is_short = (1..=130).contains(&text(&body["message"]).chars().count());
                let is_ranked = !has(&["/priority"]) || is_one_of("/priority", "P1 P2 P3 P4 P5");
                (is_signed("GenieKey ") && is_short && is_ranked, 202, json!({}))
            }
            ("pagerduty", "incidents") => {
                let is_whole = has(&["/incident/title", "/incident/service/id"]) && header("from").contains('@');
                (is_signed("Token token=") && is_whole && is_one_of("/incident/urgency", "high low"), 201, json!({}))
            }
            ("pagerdutyv2", "v2/enqueue") => {
                let is_whole = has(&["/payload/summary", "/payload/source"])
                    && is_one_of("/payload/severity", "critical error warning info");
                (body["routing_key"] == TOKEN && body["event_action"] == "trigger" && is_whole, 202, json!({}))
            }
            _ => return JsonReply::new(404, json!({})),
        };
        JsonReply::new(if is_valid && is_json { status } else { 400 }, reply)
    };
    WebServer::start(answer).unwrap()
}

/// Knows the App 7, its installation 8, and the repository `team/shop` with the pull request 5.
fn github(request: &HttpRequest, comments: &mut Vec<Value>, deployments: &mut Vec<Value>) -> JsonReply {
    let (body, token) = (body_of(request), request.headers["authorization"].trim_start_matches("Bearer "));
    if request.path == "/github/api/v3/app/installations/8/access_tokens" {
        let claims = URL_SAFE_NO_PAD.decode(token.split('.').nth(1).unwrap()).unwrap();
        let is_known = serde_json::from_slice::<Value>(&claims).unwrap()["iss"] == "7";
        return JsonReply::new(if is_known { 201 } else { 401 }, json!({"token": "granted"}));
    }
    let Some(path) = request.path.strip_prefix("/github/api/v3/repos/team/shop/").filter(|_| token == "granted") else {
        return JsonReply::new(404, json!({}));
    };
    let is_state = ["error", "failure", "pending", "success"].contains(&text(&body["state"]));
    let reply = match (request.method.as_str(), &Vec::from_iter(path.split('/'))[..]) {
        ("POST", ["statuses", _] | ["deployments", "3", "statuses"]) if is_state => json!({}),
        ("GET", ["deployments"]) => json!(deployments),
        ("POST", ["deployments"]) if body["ref"].is_string() => {
            deployments.push(json!({"id": 3}));
            json!({"id": 3})
        }
        ("GET", ["commits", _, "pulls"]) => json!([{"number": 5}]),
        ("GET", ["issues", "5", "comments"]) => json!(comments),
        ("POST", ["issues", "5", "comments"]) => {
            comments.push(json!({"id": 9, "body": body["body"]}));
            json!({})
        }
        ("PATCH", ["issues", "comments", "9"]) => json!({}),
        ("POST", ["check-runs"]) if body["name"].is_string() && body["head_sha"].is_string() => json!({}),
        ("POST", ["dispatches"]) if body["event_type"].is_string() && body["client_payload"].is_object() => json!({}),
        _ => return JsonReply::new(422, json!({})),
    };
    JsonReply::new(if request.method == "POST" { 201 } else { 200 }, reply)
}

/// An SMTP server's port, and what each client has said up to the end of its message.
pub fn start_smtp() -> (u16, Receiver<String>) {
    let (listener, (sender, transcripts)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let (mut said, mut is_in_data) = (String::new(), false);
            let _ = stream.write_all(b"220 ready\r\n");
            for line in BufReader::new(stream.try_clone().unwrap()).lines().map_while(Result::ok) {
                said += &format!("{line}\n");
                let reply = match line.split(' ').next().unwrap() {
                    "." => {
                        is_in_data = false;
                        sender.send(said.clone()).unwrap();
                        "250 queued"
                    }
                    _ if is_in_data => continue,
                    "EHLO" => "250-hello\r\n250 AUTH PLAIN",
                    "AUTH" => "235 welcome",
                    "RCPT" if line.contains("nobody") => "550 unknown",
                    "RCPT" if line.contains("full") => "452 later",
                    "DATA" => {
                        is_in_data = true;
                        "354 go on"
                    }
                    "QUIT" => "221 bye",
                    _ => "250 fine",
                };
                let _ = stream.write_all(format!("{reply}\r\n").as_bytes());
            }
        }
    });
    (port, transcripts)
}
