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
