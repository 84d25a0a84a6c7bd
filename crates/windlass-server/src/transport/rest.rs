//! REST: JSON requests and replies, and streams as lines or server-sent events.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::{self, BoxStream};
use http::StatusCode;
use http::header::ACCEPT;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use serde_json::json;
use windlass_wire::NoRoute;
use windlass_wire::messages::session::SessionResponse;

use super::cookies::{self, Jar};
use super::{Request, Response, header_text, respond};
use crate::registry::Reply;
use crate::server::Credentials;
use crate::{Error, Server};

/// Proxies close a stream that is silent for long.
const HEARTBEAT: Duration = Duration::from_secs(25);

pub async fn answer(server: &Arc<Server>, shown: Result<Credentials, Error>, request: Request) -> Response {
    let (verb, path) = (request.method().as_str(), request.uri().path());
    let routed = match windlass_wire::route(verb, path) {
        Ok(routed) => routed,
        Err(NoRoute::Path) => {
            return failure(&Error::not_found(format!("there is nothing at {path}; /swagger.json lists the API")));
        }
        Err(NoRoute::Verb) => {
            let mut response = failure(&Error::unimplemented(format!("{path} does not take {verb}")));
            *response.status_mut() = StatusCode::METHOD_NOT_ALLOWED;
            return response;
        }
    };
    call(server, shown, routed, request).await.unwrap_or_else(|error| failure(&error))
}

async fn call(
    server: &Arc<Server>,
    shown: Result<Credentials, Error>,
    routed: windlass_wire::Routed,
    request: Request,
) -> Result<Response, Error> {
    let admitted = server.admit(routed.call, shown?).await?;
    let jar = Jar::of(server, &request);
    let (head, body) = request.into_parts();
    let body = server.read(body, admitted.max_request_bytes).await?;
    let request =
        windlass_wire::rest_request(&routed, head.uri.query().unwrap_or_default(), &body).map_err(Error::invalid)?;
    drop(body);
    let user = admitted.caller.name().to_owned();
    let reply = match admitted.run(request).await? {
        Reply::One(reply) => reply,
        Reply::Stream(items) => {
            return Ok(lines(
                server.clone(),
                user,
                items,
                header_text(&head.headers, ACCEPT).contains("text/event-stream"),
            ));
        }
    };
    let is_session = routed.call.reply == "session.SessionResponse";
    let session: Option<SessionResponse> = is_session.then(|| serde_json::from_str(&reply)).transpose()?;
    let mut response = super::json(StatusCode::OK, reply);
    if let Some(session) = session {
        jar.set(&mut response, cookies::SESSION, &session.token);
    }
    Ok(response)
}

/// An error is the last line.
fn lines(
    server: Arc<Server>,
    user: String,
    items: BoxStream<'static, Result<String, Error>>,
    as_events: bool,
) -> Response {
    let (start, end) = if as_events { ("data: ", "\n\n") } else { ("", "\n") };
    let lines =
        items.map(move |item| server.unread.hold(&user, [start, "{\"result\":", &item?, "}", end].concat().into()));
    let frames = stream::unfold(Some(lines), move |lines| async move {
        let mut lines = lines?;
        let line = tokio::select! {
            line = lines.next() => line?,
            () = tokio::time::sleep(HEARTBEAT), if as_events => Ok(":\n\n".into()),
        };
        let rest = line.is_ok().then_some(lines);
        let line = line.unwrap_or_else(|Error { code, message, .. }| {
            let error = json!({"grpc_code": code as u16, "http_code": code.http_status(), "message": message});
            format!("{start}{}{end}", json!({"error": error})).into()
        });
        Some((Ok(Frame::data(line)), rest))
    });
    let content_type = if as_events { "text/event-stream" } else { "application/json" };
    respond(StatusCode::OK, content_type, StreamBody::new(frames).boxed_unsync())
}

pub fn failure(error: &Error) -> Response {
    let status = StatusCode::from_u16(error.code.http_status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let mut body = json!({"error": error.message, "code": error.code as u16, "message": error.message});
    if !error.field.is_empty() {
        windlass_core::object::set_field(&mut body, &["field"], json!(error.field));
    }
    super::json(status, body.to_string())
}
