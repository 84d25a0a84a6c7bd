use serde_json::{Value, json};
use windlass_core::secret::SettingsSecret;

use super::*;
use crate::Code;

const URL: &str = "https://git.example.com/team/shop";

/// What each host sends for a push, given its secret.
fn pushes(secret: &str) -> Vec<(HeaderMap, Vec<u8>)> {
    let page = json!({"repository": {"html_url": URL, "ssh_url": null}, "commits": [{"id": "1"}]});
    let server = json!({"repository": {"links": {"clone": [{"name": "http", "href": URL}]}}});
    let signed = |algorithm, prefix: &str, body: &Value| {
        prefix.to_owned()
            + &hex::encode(hmac::sign(&hmac::Key::new(algorithm, secret.as_bytes()), body.to_string().as_bytes()))
    };
    let (sha1, sha256) = (hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, hmac::HMAC_SHA256);
    let pushes = [
        (("x-github-event", "push"), ("x-hub-signature-256", signed(sha256, "sha256=", &page)), page.clone()),
        (("x-github-event", "push"), ("x-hub-signature", signed(sha1, "sha1=", &page)), page.clone()),
        (("x-gitea-event", "push"), ("x-gitea-signature", signed(sha256, "", &page)), page),
        (("x-gitlab-event", "Push Hook"), ("x-gitlab-token", secret.into()), json!({"project": {"web_url": URL}})),
        (("x-event-key", "repo:refs_changed"), ("x-hub-signature", signed(sha256, "sha256=", &server)), server),
        (
            ("x-event-key", "repo:push"),
            ("x-hook-uuid", secret.into()),
            json!({"repository": {"links": {"html": {"href": URL}}}}),
        ),
        (
            ("x-vss-activityid", "1"),
            ("authorization", format!("Basic {}", STANDARD.encode(format!("hook:{secret}")))),
            json!({"resource": {"repository": {"remoteUrl": URL, "project": {"id": "1"}}}}),
        ),
    ];
    let request = |((event, name), (proof, value), body): ((&'static str, &str), (&'static str, String), Value)| {
        let mut headers = HeaderMap::new();
        headers.insert(event, name.parse().unwrap());
        headers.insert(proof, value.parse().unwrap());
        (headers, body.to_string().into_bytes())
    };
    pushes.into_iter().map(request).collect()
}

fn secrets() -> Secrets {
    let keys = ["github.secret", "gitlab.secret", "gogs.secret", "bitbucket.uuid", "bitbucketserver.secret"];
    let mut secret = SettingsSecret::default();
    secret.data.extend(keys.map(|key| (format!("webhook.{key}"), "right\n".into())));
    let others = [("webhook.azuredevops.username", "hook"), ("webhook.azuredevops.password", "$own"), ("own", "right")];
    secret.data.extend(others.map(|(key, value)| (key.to_owned(), value.into())));
    Secrets([(SERVER_SECRET.to_owned(), secret)].into())
}

fn outcome(secrets: &Secrets, headers: &HeaderMap, body: &[u8]) -> Result<Vec<String>, Code> {
    push(Host::of(headers).unwrap(), secrets, headers, body)
        .map(|push| Vec::from_iter(push.repositories))
        .map_err(|error| error.code)
}

#[test]
fn each_host_is_believed_only_with_its_secret_where_it_has_one() {
    for ((headers, body), (guessed, _)) in pushes("right").into_iter().zip(pushes("wrong")) {
        assert_eq!(
            outcome(&secrets(), &headers, &body),
            Ok(vec![windlass_core::repo_url::identity(URL)]),
            "{headers:?}"
        );
        assert_eq!(outcome(&secrets(), &guessed, &body), Err(Code::Unauthenticated), "{guessed:?}");
        assert_eq!(outcome(&secrets(), &guessed, b"no JSON"), Err(Code::Unauthenticated));
        assert_eq!(outcome(&Secrets::default(), &guessed, &body), Ok(vec![windlass_core::repo_url::identity(URL)]));
        assert_eq!(outcome(&Secrets::default(), &guessed, b"no JSON"), Err(Code::InvalidArgument));
    }
}

#[test]
fn a_form_is_read_and_a_ping_polls_nothing() {
    let (mut headers, body) = pushes("").remove(0);
    headers.insert(CONTENT_TYPE, "application/x-www-form-urlencoded".parse().unwrap());
    let form = format!("payload={}", url::form_urlencoded::byte_serialize(&body).collect::<String>());
    assert_eq!(
        outcome(&Secrets::default(), &headers, form.as_bytes()),
        Ok(vec![windlass_core::repo_url::identity(URL)])
    );
    headers.insert("x-github-event", "ping".parse().unwrap());
    assert_eq!(outcome(&Secrets::default(), &headers, form.as_bytes()), Ok(Vec::new()));
}

fn of_event(header: &'static str, event: &str, secrets: &Secrets, body: Value) -> Result<Push, Code> {
    let headers = HeaderMap::from_iter([(header.parse().unwrap(), event.parse().unwrap())]);
    push(Host::of(&headers).unwrap(), secrets, &headers, body.to_string().as_bytes()).map_err(|error| error.code)
}

/// <https://confluence.atlassian.com/bitbucketserver/event-payload-938025882.html>
#[test]
fn the_unsigned_ping_of_bitbucket_server_is_answered_and_does_nothing() {
    let body = json!({"test": true, "repository": {"links": {"clone": [{"href": URL}]}}});
    assert!(of_event("x-event-key", "diagnostics:ping", &secrets(), body.clone()).unwrap().is_empty());
    assert_eq!(of_event("x-event-key", "pr:opened", &secrets(), body).err(), Some(Code::Unauthenticated));
}

#[test]
fn each_host_names_the_repository_of_a_pull_request() {
    let named = json!({"repository": {"id": 3, "full_name": "Team/shop", "html_url": URL}});
    let of_server = json!({"pullRequest": {"toRef": {"repository": {"slug": "shop", "name": "The shop", "project": {"key": "TEAM"}}}}});
    let of_azure = json!({"eventType": "git.pullrequest.created", "resource": {"repository": {"name": "shop", "project": {"name": "team"}}}});
    for (header, event, body, names) in [
        ("x-github-event", "pull_request", named.clone(), "team/shop"),
        ("x-gitea-event", "pull_request", named, "team/shop"),
        (
            "x-gitlab-event",
            "Merge Request Hook",
            json!({"project": {"id": 7, "path_with_namespace": "team/shop"}}),
            "7 team/shop",
        ),
        ("x-event-key", "pr:from_ref_updated", of_server, "team/shop"),
        ("x-vss-activityid", "1", of_azure, "team/shop"),
    ] {
        let heard = of_event(header, event, &Secrets::default(), body).unwrap();
        assert_eq!(
            (Vec::from_iter(heard.pull_requests).join(" "), heard.repositories.len()),
            (names.to_owned(), 0),
            "{header}"
        );
    }
}
