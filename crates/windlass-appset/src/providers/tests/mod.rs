//! Each mock answers as its service's documentation says.

mod hosts;
mod web;

use serde_json::{Value, json};
use windlass_testbed::{HttpRequest, JsonReply, WebServer};

use super::{PullRequest, github};
use crate::web::{Credential, Tls, Web, WebError};

const TOKEN: &str = "s3cr3t-token";

fn serve(answer: impl FnMut(&HttpRequest) -> JsonReply + Send + 'static) -> WebServer {
    WebServer::start(answer).unwrap()
}

fn query(request: &HttpRequest, name: &str) -> Option<String> {
    let mut pairs = url::form_urlencoded::parse(request.query.as_bytes());
    pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

/// The page that is asked for, and the number of the next one if there is one.
fn page(request: &HttpRequest, all: &[Value], size: usize) -> (JsonReply, Option<usize>) {
    let number = query(request, "page").map_or(1, |page| page.parse().unwrap());
    let items = all.chunks(size).nth(number - 1).unwrap_or_default();
    (JsonReply::new(200, json!(items)), (number * size < all.len()).then_some(number + 1))
}

/// A page of 100 with GitHub's `Link` header, which names the list by another path, at `origin`.
fn linked_page(request: &HttpRequest, all: &[Value], origin: &str) -> JsonReply {
    let link = |page, relation| format!("<{origin}/repositories/1/list?per_page=100&page={page}>; rel=\"{relation}\"");
    match page(request, all, 100) {
        (reply, Some(next)) => reply.header("Link", format!("{}, {}", link(1, "first"), link(next, "next"))),
        (reply, None) => reply,
    }
}

fn pull(number: usize) -> Value {
    json!({
        "number": number, "title": format!("Change {number}"), "user": {"login": "dev"},
        "head": {"ref": format!("Feature/my_{number}"), "sha": "0123456789abcdef"}, "base": {"ref": "main", "sha": "f"},
        "labels": [{"name": if number.is_multiple_of(2) { "preview" } else { "other" }}],
    })
}

async fn github_pulls(web: &Web, server: &WebServer, labels: &[&str]) -> Result<Vec<PullRequest>, WebError> {
    let credential = Credential::bearer(format!("{TOKEN}\n").into());
    let service = web.service(github::base(&server.url())?, Some(credential), &Tls::default())?;
    let settings = serde_json::from_value(json!({"owner": "acme", "repo": "shop", "labels": labels})).unwrap();
    github::pull_requests(&service, &settings).await
}
