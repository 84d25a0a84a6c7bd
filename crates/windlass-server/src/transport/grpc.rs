//! gRPC and gRPC-web. They differ only in where the status goes.

use std::sync::Arc;

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, StatusCode};
use http_body_util::{BodyExt, Empty, StreamBody};
use hyper::body::Frame;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::Value;
use windlass_wire::Call;

use super::{Request, RequestBody, Response, header_text, respond, text};
use crate::registry::Reply;
use crate::server::Credentials;
use crate::{Error, Server};

const PREFIX_BYTES: usize = 5;
const TRAILER_FLAG: u8 = 0x80;
/// The argocd CLI sends files in messages of 1 KiB, so the limit of a request's size is met first.
const MAX_MESSAGES: usize = 20_000;
const MAX_STATUS_MESSAGE_BYTES: usize = 4096;
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

pub async fn answer(server: &Arc<Server>, shown: Result<Credentials, Error>, request: Request) -> Response {
    let (is_web, content_type) = match header_text(request.headers(), CONTENT_TYPE) {
        "application/grpc" | "application/grpc+proto" => (false, "application/grpc"),
        "application/grpc-web" | "application/grpc-web+proto" => (true, "application/grpc-web+proto"),
        _ => return text(StatusCode::UNSUPPORTED_MEDIA_TYPE, "only binary protobuf is served over gRPC and gRPC-web"),
    };
    let messages = match messages(server, shown, request).await {
        Ok(messages) => messages,
        Err(error) => {
            // Over gRPC-web, the headers are the only place where the argocd CLI looks for an error.
            let mut response = respond(StatusCode::OK, content_type, Empty::new().boxed_unsync());
            response.headers_mut().extend(status(Some(&error), is_web));
            return response;
        }
    };
    let frames = stream::unfold(Some(messages), move |messages| async move {
        let mut messages = messages?;
        Some(match messages.next().await {
            Some(Ok(message)) => (Ok(Frame::data(message)), Some(messages)),
            end => (Ok(trailer(end.and_then(Result::err).as_ref(), is_web)), None),
        })
    });
    respond(StatusCode::OK, content_type, StreamBody::new(frames).boxed_unsync())
}

async fn messages(
    server: &Arc<Server>,
    shown: Result<Credentials, Error>,
    request: Request,
) -> Result<BoxStream<'static, Result<Bytes, Error>>, Error> {
    let path = request.uri().path();
    let call = windlass_wire::calls().iter().find(|call| call.grpc_path == path);
    let call = call.ok_or_else(|| Error::unimplemented(format!("there is no call {path}")))?;
    let admitted = server.admit(call, shown?).await?;
    let (body, limit) = (request.into_body(), admitted.max_request_bytes);
    let body = server.read(if call.takes_stream { drained_past(limit, body) } else { body }, limit).await?;
    let request = decode(call, &body)?;
    drop(body);
    let (server, user) = (server.clone(), admitted.caller.name().to_owned());
    Ok(match admitted.run(request).await? {
        Reply::One(json) => stream::iter([Ok(framed(call.reply, &json)?.into())]).boxed(),
        Reply::Stream(items) => items.map(move |json| server.unread.hold(&user, framed(call.reply, &json?)?)).boxed(),
    })
}

/// Discards the rest of a body before it gives the frame that passes the limit. The argocd CLI shows only "EOF" for a
/// refusal that comes while it is still sending.
fn drained_past(limit: usize, body: RequestBody) -> RequestBody {
    let frames = stream::unfold((body, 0), move |(mut body, earlier)| async move {
        let frame = body.frame().await?;
        let size = earlier + frame.as_ref().ok().and_then(Frame::data_ref).map_or(0, Bytes::len);
        while size > limit && matches!(body.frame().await, Some(Ok(_))) {}
        Some((frame, (body, size)))
    });
    StreamBody::new(frames).boxed_unsync()
}

/// A client's stream is read to its end, and its handler gets the list of its messages.
fn decode(call: &Call, mut body: &[u8]) -> Result<Value, Error> {
    let most = if call.takes_stream { MAX_MESSAGES } else { 1 };
    let mut messages = Vec::new();
    while !body.is_empty() && messages.len() < most {
        messages.push(windlass_wire::decode(call.request, take_message(&mut body)?).map_err(Error::invalid)?);
    }
    match (call.takes_stream, body.is_empty()) {
        (true, true) => Ok(messages.into()),
        (true, false) => Err(Error::invalid(format!("the request has more than {MAX_MESSAGES} messages"))),
        (false, is_all) => {
            messages.pop().filter(|_| is_all).ok_or_else(|| Error::invalid("the request must be exactly one message"))
        }
    }
}

fn take_message<'a>(body: &mut &'a [u8]) -> Result<&'a [u8], Error> {
    let malformed = || Error::invalid("the request is no sequence of whole gRPC messages");
    match body.split_first_chunk::<PREFIX_BYTES>() {
        Some((&[0, length @ ..], rest)) => {
            *body = rest;
            body.split_off(..u32::from_be_bytes(length) as usize).ok_or_else(malformed)
        }
        Some(([1, ..], _)) => Err(Error::unimplemented("compressed requests are not supported")),
        _ => Err(malformed()),
    }
}

fn framed(message: &str, json: &str) -> Result<Vec<u8>, Error> {
    let mut content = Vec::new();
    windlass_wire::encode(message, json, &mut content).map_err(Error::internal)?;
    let length = u32::try_from(content.len()).map_err(|_| Error::internal("the reply is too large for gRPC"))?;
    content.splice(..0, std::iter::once(0).chain(length.to_be_bytes()));
    Ok(content)
}

fn trailer(error: Option<&Error>, is_web: bool) -> Frame<Bytes> {
    let status = status(error, is_web);
    if !is_web {
        return Frame::trailers(status);
    }
    let lines = status.iter().flat_map(|(name, value)| [name.as_ref(), b": ".as_slice(), value.as_bytes(), b"\r\n"]);
    let lines = lines.collect::<Vec<&[u8]>>().concat();
    Frame::data([&[TRAILER_FLAG], &(lines.len() as u32).to_be_bytes()[..], &lines].concat().into())
}

fn status(error: Option<&Error>, is_web: bool) -> HeaderMap {
    let mut status = HeaderMap::new();
    status.insert("grpc-status", error.map_or(0, |error| error.code as u16).into());
    if let Some(Error { message, .. }) = error {
        let message = message.split_at(message.floor_char_boundary(MAX_STATUS_MESSAGE_BYTES)).0.trim();
        // The argocd CLI shows a message that came over gRPC-web without decoding it.
        let message = if is_web {
            message.replace(char::is_control, " ")
        } else {
            utf8_percent_encode(message, ESCAPED).to_string()
        };
        if let Ok(message) = HeaderValue::from_bytes(message.as_bytes()) {
            status.insert("grpc-message", message);
        }
    }
    status
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_call_that_takes_a_stream_gets_several_messages_and_no_part_of_one() {
        let call = |name| windlass_wire::calls().iter().find(|call| call.name == name).unwrap();
        let (one, several) = (call("application.Get"), call("application.GetManifestsWithFiles"));
        let (empty, chunk) = ([0; PREFIX_BYTES], b"\0\0\0\0\x05\x12\x03\n\x01a");
        assert_eq!(decode(one, &empty), Ok(json!({})));
        assert!(decode(one, &[]).is_err() && decode(one, &empty.repeat(2)).is_err());
        let body = [&empty[..], chunk].concat();
        assert_eq!(decode(several, &body), Ok(json!([{}, {"chunk": {"chunk": "YQ=="}}])));
        assert!((PREFIX_BYTES + 1..body.len()).all(|end| decode(several, &body[..end]).is_err()));
        assert!(decode(several, &empty.repeat(MAX_MESSAGES + 1)).is_err());
    }
}
