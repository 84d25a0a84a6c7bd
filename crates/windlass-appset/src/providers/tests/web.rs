use std::time::{Duration, Instant};

use serde_json::json;
use windlass_testbed::JsonReply;

use super::{TOKEN, github_pulls, linked_page, pull, query, serve};
use crate::web::{Web, WebError};

#[tokio::test]
async fn a_token_follows_neither_a_link_nor_a_redirect_to_another_origin() {
    let other = serve(|_| JsonReply::new(200, json!([])));
    let (origin, all) = (other.url(), (1..=150).map(pull).collect::<Vec<_>>());
    let linking = serve(move |request| linked_page(request, &all, &origin));
    assert_eq!(github_pulls(&Web::default(), &linking, &[]).await.unwrap().len(), 150);

    let origin = other.url();
    let redirecting = serve(move |_| JsonReply::new(301, json!({})).header("Location", &origin));
    assert!(github_pulls(&Web::default(), &redirecting, &[]).await.unwrap_err().to_string().contains("another host"));
    assert!(other.requests().is_empty());
}

#[tokio::test]
async fn a_renamed_repository_is_followed() {
    let server = serve(|request| match request.path.as_str() {
        "/api/v3/repositories/7/pulls" => JsonReply::new(200, json!([pull(1)])),
        _ => JsonReply::new(301, json!({})).header("Location", "/api/v3/repositories/7/pulls"),
    });
    assert_eq!(github_pulls(&Web::default(), &server, &[]).await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_failing_page_fails_the_list_and_shows_no_token() {
    for (status, body) in [
        (500, json!({"message": format!("failed for {TOKEN}")})),
        (404, json!({"message": "Not Found"})),
        (200, json!([{"number": TOKEN}])),
        (200, json!({})),
    ] {
        let all: Vec<_> = (1..=150).map(pull).collect();
        let server = serve(move |request| match query(request, "page") {
            None => linked_page(request, &all, ""),
            Some(_) => JsonReply::new(status, body.clone()),
        });
        let error = github_pulls(&Web::default(), &server, &[]).await.unwrap_err();
        assert!(!error.is_not_found() && !format!("{error} {error:?}").contains(TOKEN), "{error}");
    }
}

#[tokio::test]
async fn pages_that_run_in_a_circle_are_an_error() {
    let server = serve(|_| JsonReply::new(200, json!([pull(1)])).header("Link", "<?page=2>; rel=\"next\""));
    assert!(github_pulls(&Web::default(), &server, &[]).await.unwrap_err().to_string().contains("circle"));
}

#[tokio::test]
async fn an_item_that_moves_up_a_page_is_not_lost() {
    let mut all: Vec<_> = (1..=150).map(pull).collect();
    let server = serve(move |request| {
        let reply = linked_page(request, &all, "");
        all.retain(|pull| pull["number"] != 1);
        reply
    });
    let numbers: Vec<_> = github_pulls(&Web::default(), &server, &[]).await.unwrap().iter().map(|p| p.number).collect();
    assert_eq!(numbers, (2..=150).collect::<Vec<_>>());
}

#[tokio::test]
async fn an_unchanged_list_is_asked_for_by_its_tag_unless_a_page_could_hide_behind_it() {
    for (count, is_conditional) in [(3, true), (100, false)] {
        let server = serve(move |request| match request.headers.get("if-none-match") {
            Some(tag) if tag == "W/\"1\"" => JsonReply::new(304, json!(null)),
            _ => JsonReply::new(200, (1..=count).map(pull).collect()).header("ETag", "W/\"1\""),
        });
        let web = Web::default();
        for _ in 0..2 {
            assert_eq!(github_pulls(&web, &server, &[]).await.unwrap().len(), count);
        }
        assert_eq!(server.requests()[1].headers.contains_key("if-none-match"), is_conditional);
    }
}

#[tokio::test]
async fn nothing_is_asked_until_a_rate_limit_is_over() {
    let reset = (jiff::Timestamp::now().as_second() + 900).to_string();
    for (status, headers, at_least) in [
        (403, vec![("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", &reset)], 600),
        (200, vec![("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", &reset)], 600),
        (429, vec![("RateLimit-Remaining", "0"), ("RateLimit-Reset", &reset)], 600),
        (403, vec![("Retry-After", "900")], 600),
        (429, vec![], 30),
    ] {
        let headers: Vec<_> = headers.into_iter().map(|(name, value)| (name, value.to_owned())).collect();
        let server = serve(move |_| JsonReply { status, headers: headers.clone(), body: json!([]) });
        let (web, start) = (Web::default(), Instant::now());
        assert_eq!(github_pulls(&web, &server, &[]).await.is_ok(), status == 200);
        let again = github_pulls(&web, &server, &[]).await;
        assert!(
            matches!(again, Err(WebError::RateLimited { until, .. }) if until > start + Duration::from_secs(at_least))
        );
        assert_eq!(server.requests().len(), 1);
    }
}

#[tokio::test]
async fn a_short_rate_limit_is_waited_out_and_a_plain_refusal_is_none() {
    let mut replies = vec![
        JsonReply::new(403, json!({"message": "Resource not accessible"})).header("x-ratelimit-remaining", 9),
        JsonReply::new(200, json!([pull(1)])),
        JsonReply::new(429, json!({})).header("Retry-After", 1),
    ];
    let (web, server) = (Web::default(), serve(move |_| replies.pop().unwrap()));
    assert_eq!(github_pulls(&web, &server, &[]).await.unwrap().len(), 1);
    let error = github_pulls(&web, &server, &[]).await.unwrap_err().to_string();
    assert!(
        error.ends_with("/api/v3/repos/acme/shop/pulls answered 403 Forbidden: Resource not accessible"),
        "{error}"
    );
}
