//! Finds a request's token, and keeps other sites from acting through a user's browser.

use http::Method;
use http::header::{AUTHORIZATION, CONTENT_TYPE, ORIGIN};

use super::{Request, cookies, header_text, host};
use crate::server::Credentials;
use crate::{Code, Error, Server};

pub fn credentials(server: &Server, request: &Request) -> Result<Credentials, Error> {
    let headers = request.headers();
    let bearer =
        header_text(headers, AUTHORIZATION).split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let given = [header_text(headers, "token"), bearer.map_or("", |(_, token)| token.trim())];
    // No page of another site can make a browser send these headers.
    if let Some(token) = given.into_iter().find(|token| !token.is_empty()) {
        return Ok(Credentials::Token(token.into()));
    }
    let cookie = cookies::get(headers, cookies::SESSION);
    if request.method() != Method::GET {
        refuse_other_sites(server, request)?;
        // A form can post nothing of these types, even in a browser that says nothing of its origin.
        let content_type = header_text(headers, CONTENT_TYPE).to_lowercase();
        let is_scripted = ["application/json", "application/grpc"].iter().any(|kind| content_type.starts_with(kind));
        if cookie.is_some() && request.method() == Method::POST && !is_scripted {
            return Err(refusal("a POST with the session cookie must have Content-Type: application/json"));
        }
    }
    Ok(cookie.map_or(Credentials::None, Credentials::Token))
}

pub fn refuse_other_sites(server: &Server, request: &Request) -> Result<(), Error> {
    let origin = header_text(request.headers(), ORIGIN);
    let is_configured = || server.config().has_origin(origin);
    let is_own = match header_text(request.headers(), "sec-fetch-site") {
        "same-origin" | "none" => true,
        "" if origin.is_empty() => true,
        "" => origin.split_once("://").is_some_and(|(_, named)| named == host(request)) || is_configured(),
        _ => false,
    };
    is_own.then_some(()).ok_or_else(|| refusal("a request from another site is refused"))
}

fn refusal(message: &str) -> Error {
    Error::new(Code::PermissionDenied, message)
}
