//! REST: JSON requests and replies, and streams as lines or server-sent events.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::{self, BoxStream};
use http::StatusCode;
use http::header::ACCEPT;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use serde_json::{Value, json};
use windlass_core::object::text;

use super::cookies::{self, Jar};
use super::{Request, Response, header_text, respond};
use crate::registry::Reply;
use crate::server::Credentials;
use crate::{Error, Server, wire};

/// Proxies close a stream that is silent for long.
const HEARTBEAT: Duration = Duration::from_secs(25);

pub async fn answer(server: &Arc<Server>, shown: Result<Credentials, Error>, request: Request) -> Response {
    let (verb, path) = (request.method().as_str(), request.uri().path());
    let mut found = wire::route(path);
    if found.is_empty() {
        return failure(&Error::not_found(format!("there is nothing at {path}; /swagger.json lists the API")));
    }
    found.retain(|routed| routed.call.verb == verb);
    // Some calls have an older name with the same route.
    found.sort_by_key(|routed| (routed.parameters.len(), server.registry.access(&routed.call.name).is_none()));
    let Some(routed) = found.into_iter().next() else {
        let mut response = failure(&Error::unimplemented(format!("{path} does not take {verb}")));
        *response.status_mut() = StatusCode::METHOD_NOT_ALLOWED;
        return response;
    };
    call(server, shown, routed, request).await.unwrap_or_else(|error| failure(&error))
}

async fn call(
    server: &Arc<Server>,
    shown: Result<Credentials, Error>,
    routed: wire::Routed,
    request: Request,
) -> Result<Response, Error> {
    let admitted = server.admit(routed.call, shown?).await?;
    let jar = Jar::of(server, &request);
    let (head, body) = request.into_parts();
    let body = server.read(body, admitted.max_request_bytes).await?;
    let request = wire::rest_request(&routed, head.uri.query().unwrap_or_default(), &body)?;
    let reply = match admitted.run(request).await? {
        Reply::One(reply) => reply,
        Reply::Stream(items) => {
            return Ok(lines(items, header_text(&head.headers, ACCEPT).contains("text/event-stream")));
        }
    };
    let is_session = routed.call.reply == "session.SessionResponse";
    let session: Option<Value> = is_session.then(|| serde_json::from_str(&reply)).transpose()?;
    let mut response = super::json(StatusCode::OK, reply);
    if let Some(session) = session {
        jar.set(&mut response, cookies::SESSION, text(&session["token"]));
    }
    Ok(response)
}

fn lines(items: BoxStream<'static, Result<String, Error>>, as_events: bool) -> Response {
    let frames = stream::unfold(items, move |mut items| async move {
        let item = tokio::select! {
            item = items.next() => Some(item?),
            () = tokio::time::sleep(HEARTBEAT), if as_events => None,
        };
        let json = item.map(|item| match item {
            Ok(result) => format!("{{\"result\":{result}}}"),
            Err(Error { code, message }) => {
                let error = json!({"grpc_code": code as u16, "http_code": code.http_status(), "message": message});
                json!({"error": error}).to_string()
            }
        });
        let line = match json {
            Some(json) if as_events => format!("data: {json}\n\n"),
            Some(json) => json + "\n",
            None => ":\n\n".to_owned(),
        };
        Some((Ok(Frame::data(line.into())), items))
    });
    let content_type = if as_events { "text/event-stream" } else { "application/json" };
    respond(StatusCode::OK, content_type, StreamBody::new(frames).boxed_unsync())
}

pub fn failure(error: &Error) -> Response {
    let status = StatusCode::from_u16(error.code.http_status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    super::json(
        status,
        json!({"error": error.message, "code": error.code as u16, "message": error.message}).to_string(),
    )
}
