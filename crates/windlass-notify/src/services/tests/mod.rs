mod documents;

use std::io::{BufRead, BufReader, Write};
use std::process::Command;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use serde_json::{Value, json};
use windlass_testbed::{Authority, ClosedPort, HttpRequest, JsonReply, WebServer};

use self::documents::body_of;
use super::{KINDS, SendError, Shared};
use crate::tests::{REVISION, TOKEN, commit, config, status, subject};
use crate::{Config, Destination, Evaluator, Notification};

const HOSTILE: &str =
    r#"x"}], "channel": "general", "a": [{"b": "\ <!channel> @all [here](https://evil.example) {{.secrets}}"#;

static PRIVATE_KEY: LazyLock<String> = LazyLock::new(|| {
    String::from_utf8(Command::new("openssl").args(["genpkey", "-algorithm", "RSA"]).output().unwrap().stdout).unwrap()
});

/// Every service but email, each with the recipient `room`.
fn services(server: &WebServer, templates: Value) -> Config {
    let at = |path: &str| format!("{}/{path}", server.url());
    let target = server.url().replace("http://", "");
    let mut data = json!({
        "service.alertmanager": {"targets": [target], "apiPath": "/alertmanager/api/v2/alerts", "bearerToken": "$token"},
        "service.github": {"appID": 7, "installationID": "8", "privateKey": *PRIVATE_KEY, "enterpriseBaseURL": at("github")},
        "service.googlechat": {"webhooks": {"room": at("googlechat?key=k")}},
        "service.grafana": {"apiUrl": at("grafana/api"), "apiKey": "$token"},
        "service.mattermost": {"apiURL": at("mattermost"), "token": "$token"},
        "service.opsgenie": {"apiUrl": at("opsgenie"), "apiKeys": {"room": "$token"}},
        "service.pagerduty": {"apiURL": at("pagerduty"), "token": "$token", "from": "cd@example.com"},
        "service.pagerdutyv2": {"apiURL": at("pagerdutyv2"), "serviceKeys": {"room": "$token"}},
        "service.slack": {"apiURL": at("slack/"), "token": "$token", "icon": ":ship:"},
        "service.teams": {"recipientUrls": {"room": at("teams")}},
        "service.teams-workflows": {"recipientUrls": {"room": at("teams-workflows")}},
        "service.telegram": {"apiURL": at("telegram"), "token": "1:a"},
        "service.webhook": {"url": at("webhook"), "basicAuth": {"username": "me", "password": "$token"}},
    });
    for (name, template) in templates.as_object().unwrap() {
        data[format!("template.{name}")] = template.clone();
    }
    let config = config(data);
    assert_eq!(config.warnings(), [""; 0]);
    config
}

/// `said` is the commit's message and author, and why the sync failed.
async fn send(config: &Config, template: &str, to: &str, said: &str) -> Result<(), SendError> {
    let (subject, answers) = (subject(json!({}), status("Failed", "Healthy", said)), commit(said));
    let to = Destination::parse(to);
    let message = Evaluator::new(config, &subject, &answers, Timestamp::now()).render(&[template.into()], &to);
    config.send(&to, &message.unwrap().unwrap()).await
}

fn last(server: &WebServer) -> HttpRequest {
    server.requests().pop().unwrap()
}

fn shape(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(shape).collect(),
        Value::Object(fields) => fields.iter().map(|(name, field)| (name, shape(field))).collect(),
        _ => Value::Null,
    }
}

#[tokio::test]
async fn every_service_takes_a_built_in_message_whose_structure_no_commit_can_change() {
    let server = documents::start();
    let config = services(&server, json!({}));
    for kind in KINDS.map(|(kind, _)| kind).into_iter().filter(|kind| *kind != "email") {
        let (to, mut bodies) = (format!("{kind}:room"), Vec::new());
        for (template, said) in
            [("app-deployed", "Raise it"), ("app-sync-failed", "Raise it"), ("app-sync-failed", HOSTILE)]
        {
            assert_eq!(send(&config, template, &to, said).await, Ok(()), "{kind}: {}", body_of(&last(&server)));
            bodies.push(body_of(&last(&server)));
        }
        assert_eq!(shape(&bodies[1]), shape(&bodies[2]), "{kind}");
        let text = bodies[2].to_string();
        assert!(text.contains("shop") && !text.contains("hunter2"), "{kind}: {text}");
        let markup: &[&str] = match kind {
            "slack" => &["<!channel>"],
            "telegram" => &[" [here]"],
            "googlechat" | "mattermost" | "teams" | "teams-workflows" | "grafana" => &["<!channel>", "@all", "[here]("],
            _ => &[],
        };
        assert!(!markup.iter().any(|markup| text.contains(markup)), "{kind}: {text}");
    }
}

#[tokio::test]
async fn the_fields_of_a_written_template_reach_their_places() {
    let (server, name) = (documents::start(), "{{.app.metadata.name}}");
    let facts = format!(r#"[{{"name": "App", "value": "{name}"}}]"#);
    let link = r#"[{"@type": "OpenUri", "name": "Open", "targets": [{"uri": "{{.context.argocdUrl}}"}]}]"#;
    let template = json!({
        "message": format!("{name} failed"),
        "alertmanager": {"labels": {"app": name}},
        "googlechat": {"cardsV2": format!("- header: {{title: {name} }}"), "threadKey": "a b"},
        "mattermost": {"attachments": format!(r#"[{{"title": "{name}"}}]"#)},
        "opsgenie": {"description": "d", "priority": "P1", "tags": [name], "details": {"app": name}},
        "pagerduty": {"title": name, "urgency": "High", "priorityID": "P9"},
        "pagerdutyv2": {"summary": name, "severity": "critical", "source": "cd", "dedupKey": name},
        "teams": {"title": name, "facts": facts, "potentialAction": link},
        "teams-workflows": {"title": name, "facts": facts, "potentialAction": link},
        "webhook": {"webhook": {"method": "PUT", "path": format!("/{name}?a=1"), "body": r#"{"key": {{.secrets.token | trim | toJson}}}"#}},
    });
    let config = services(&server, json!({"own": template, "bare": {"message": "hello"}}));
    for (to, wanted) in [
        (
            "alertmanager",
            json!({"/0/labels": {"alertname": "own", "app": "shop"}, "/0/generatorURL": "https://git.example/team/shop.git"}),
        ),
        ("googlechat:room", json!({"/cardsV2/0/card/header/title": "shop"})),
        ("grafana:a|b", json!({"/tags": ["a", "b"], "/text": "shop failed"})),
        ("mattermost:room", json!({"/channel_id": "room", "/props/attachments/0/title": "shop"})),
        ("opsgenie:room", json!({"/tags": ["shop"], "/details/app": "shop", "/responders/0/id": "room"})),
        ("pagerduty:S1", json!({"/incident/service/id": "S1", "/incident/priority/id": "P9"})),
        ("pagerdutyv2:room", json!({"/dedup_key": "shop", "/payload/summary": "shop"})),
        ("teams:room", json!({"/sections/0/facts/0/value": "shop", "/potentialAction/0/name": "Open"})),
        (
            "teams-workflows:room",
            json!({"/attachments/0/content/body/2/facts/0": {"title": "App", "value": "shop"}, "/attachments/0/content/actions/0/url": "https://cd.example"}),
        ),
        ("telegram:-100|4", json!({"/chat_id": -100, "/message_thread_id": 4})),
        ("telegram:news", json!({"/chat_id": "@news"})),
        ("webhook", json!({"/key": TOKEN})),
    ] {
        let outcome = send(&config, "own", to, "").await;
        let body = body_of(&last(&server));
        assert_eq!(outcome, Ok(()), "{to}: {body}");
        for (place, value) in wanted.as_object().unwrap() {
            assert_eq!(body.pointer(place), Some(value), "{to}: {body}");
        }
    }
    assert!(server.requests()[1].query.starts_with("key=k&threadKey=a+b&messageReplyOption="));
    let hook = last(&server);
    assert_eq!((&*hook.method, &*hook.path, &*hook.query), ("PUT", "/webhook/shop", "a=1"));
    assert_eq!(hook.headers["authorization"], format!("Basic {}", STANDARD.encode(format!("me:{TOKEN}"))));
    send(&config, "bare", "webhook", "").await.unwrap();
    assert_eq!((last(&server).method, last(&server).body), ("GET".into(), b"hello".into()));
}

#[tokio::test]
async fn slack_keeps_threads_updates_them_and_tells_its_errors_apart() {
    let server = documents::start();
    let with = |policy| json!({"message": policy, "slack": {"groupingKey": "k", "deliveryPolicy": policy, "notifyBroadcast": true}});
    let broken = json!({"slack": {"blocks": "[{"}});
    let config = services(
        &server,
        json!({"post": with("Post"), "update": with("Update"), "both": with("PostAndUpdate"), "broken": broken}),
    );
    for template in ["update", "post", "update", "both"] {
        send(&config, template, "slack:room", "").await.unwrap();
    }
    let describe = |request: HttpRequest| {
        let body = body_of(&request);
        format!("{} {} {} {}", &request.path[12..], body["ts"], body["thread_ts"], body["reply_broadcast"])
    };
    let (first, reply, update) =
        ("postMessage null null null", r#"postMessage null "1.0" true"#, r#"update "1.0" null null"#);
    assert_eq!(Vec::from_iter(server.requests().into_iter().map(describe)), [first, reply, update, update, reply]);
    assert_eq!(body_of(&last(&server))["icon_emoji"], ":ship:");

    assert_eq!(send(&config, "post", "slack:gone", "").await, Err(SendError::Refused("channel_not_found".into())));
    assert!(send(&config, "post", "slack:crowded", "").await.unwrap_err().is_temporary());
    assert!(matches!(send(&config, "broken", "slack:room", "").await, Err(SendError::Invalid(_))));
}

#[tokio::test]
async fn github_gets_a_status_one_deployment_and_one_comment_that_is_then_edited() {
    let server = documents::start();
    let all = json!({
        "status": {"state": "failure", "label": "cd/{{.app.metadata.name}}"},
        "deployment": {"state": "failure", "environment": "live", "requiredContexts": [], "autoMerge": false},
        "checkRun": {"name": "cd", "output": {"title": "t", "summary": "s"}},
        "pullRequestComment": {"content": "It failed", "commentTag": "cd"},
        "repositoryDispatch": {"event_type": "promote", "client_payload": r#"{"app": "{{.app.metadata.name}}"}"#},
    });
    let astray = json!({"revisionPath": "..", "status": {"state": "success"}});
    let config =
        services(&server, json!({"all": {"message": "m".repeat(200), "github": all}, "astray": {"github": astray}}));
    for _ in 0..2 {
        send(&config, "all", "github", "").await.unwrap();
    }
    let sent = |method: &str, end: &str| {
        Vec::from_iter(
            server.requests().iter().filter(|one| one.method == method && one.path.ends_with(end)).map(body_of),
        )
    };
    let status = &sent("POST", &format!("statuses/{REVISION}"))[0];
    assert!(status["context"] == "cd/shop" && status["description"].as_str().unwrap().len() == 140);
    let deployment = json!({"ref": REVISION, "environment": "live", "required_contexts": [], "auto_merge": false, "transient_environment": false});
    assert_eq!(sent("POST", "/deployments"), [deployment]);
    let comment = [json!({"body": "It failed\n<!-- argocd-notifications cd -->"})];
    assert!(sent("POST", "5/comments") == comment && sent("PATCH", "comments/9") == comment);
    assert_eq!(sent("POST", "dispatches")[0]["client_payload"], json!({"app": "shop"}));
    assert_eq!(["access_tokens", "3/statuses", "check-runs"].map(|end| sent("POST", end).len()), [1, 2, 2]);
    assert!(matches!(send(&config, "astray", "github", "").await, Err(SendError::Invalid(_))));
}

#[tokio::test]
async fn email_logs_in_and_no_text_adds_a_header_or_markup() {
    let (port, transcripts) = documents::start_smtp();
    let service = json!({"host": "127.0.0.1", "port": port, "from": "cd@example.com", "username": "me", "password": "$token", "html": true});
    let own = json!({"message": "a\n.\nb", "email": {"subject": "{{.app.status.operationState.message}}"}});
    let config = config(json!({"service.email": service, "template.own": own}));
    send(&config, "own", "email:a@example.com, b@example.com", "hi\r\nBcc: c@example.com").await.unwrap();
    let said = transcripts.recv().unwrap();
    let login = format!("AUTH PLAIN {}", STANDARD.encode(format!("\0me\0{TOKEN}")));
    for part in [&login, "RCPT TO:<b@example.com>", "Subject: hi Bcc: c@example.com", "a\n..\nb"] {
        assert!(said.contains(part), "{said}");
    }
    assert_eq!(said.matches("RCPT").count(), 2);
    send(&config, "app-sync-failed", "email:a@example.com", "<b>").await.unwrap();
    let said = transcripts.recv().unwrap();
    assert!(
        said.contains("Subject: shop failed to sync") && said.contains("&lt;b>") && !said.contains("<b>"),
        "{said}"
    );
    assert_eq!(send(&config, "own", "email:nobody@example.com", "").await, Err(SendError::Refused("550".into())));
    assert!(send(&config, "own", "email:full@example.com", "").await.unwrap_err().is_temporary());
}

#[tokio::test]
async fn a_failure_says_whether_to_try_again_and_quotes_neither_address_nor_answer() {
    let answer = |request: &HttpRequest| {
        let reply = JsonReply::new(request.path[1..].parse().unwrap(), json!("hidden"));
        if request.path == "/429" { reply.header("Retry-After", 30) } else { reply }
    };
    let (server, closed) = (WebServer::start(answer).unwrap(), ClosedPort::reserve().unwrap());
    for (url, is_temporary, seconds) in [
        (format!("{}/503?hidden", server.url()), true, 0),
        (format!("{}/429?hidden", server.url()), true, 30),
        (format!("{}/403?hidden", server.url()), false, 0),
        (format!("http://{}/hidden", closed.address()), true, 0),
        ("hidden".into(), false, 0),
    ] {
        let config = config(json!({"service.webhook": {"url": url}}));
        let error = config.send(&Destination::parse("webhook"), &Notification::default()).await.unwrap_err();
        assert_eq!((error.is_temporary(), error.retry_after().as_secs()), (is_temporary, seconds), "{error}");
        assert!(!error.to_string().contains("hidden"), "{error}");
    }
}

#[tokio::test]
async fn a_private_authority_is_trusted_for_its_host_alone() {
    let (authority, listener) = (Authority::new().unwrap(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let (identity, url) = (authority.server().unwrap(), format!("https://{}", listener.local_addr().unwrap()));
    let key = windlass_http::tls::identity(identity.certificate.as_bytes(), identity.key.as_bytes()).unwrap();
    let tls = rustls::ServerConfig::builder_with_provider(windlass_http::tls::provider());
    let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let tls =
        std::sync::Arc::new(tls.with_cert_resolver(std::sync::Arc::new(rustls::sign::SingleCertAndKey::from(key))));
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut stream = rustls::StreamOwned::new(rustls::ServerConnection::new(tls.clone()).unwrap(), stream);
            BufReader::new(&mut stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ = stream.write_all(b"HTTP/1.1 204 \r\n\r\n");
        }
    });
    for (host, is_insecure, is_taken) in [("127.0.0.1", false, true), ("other", false, false), ("other", true, true)] {
        let data = [("service.webhook".into(), json!({"url": url, "insecureSkipVerify": is_insecure}).to_string())];
        let authorities = std::sync::Arc::new([(host.into(), authority.certificate())].into());
        let config = Config::read_with(&data.into(), [].into(), "", &Shared { authorities, ..Shared::default() });
        let outcome = config.send(&Destination::parse("webhook"), &Notification::default()).await;
        assert_eq!(outcome.is_ok(), is_taken, "{outcome:?}");
    }
}
