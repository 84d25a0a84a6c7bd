//! The answering end.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use http::header::CONTENT_TYPE;
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Request, Response};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Empty, Full};
use hyper::body::Incoming;
use hyper::server::conn::http2::Builder;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tokio_util::sync::CancellationToken;

use crate::{CONNECTION_WINDOW_BYTES, CallError, STREAM_WINDOW_BYTES, Stream, framed, only_message, read};

/// High, so that the calls which wait for one slow thing can't keep the others out.
const MAX_CALLS: u32 = 100_000;
const PING_INTERVAL: Duration = Duration::from_secs(60);
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

pub type Handler = Arc<dyn Fn(Parts, Bytes) -> BoxFuture<'static, Result<Vec<u8>, CallError>> + Send + Sync>;

/// Serves a caller that has been authenticated. After `stop`, it returns once the calls under way have ended.
pub async fn serve(stream: Box<dyn Stream>, max_request_bytes: usize, handler: Handler, stop: CancellationToken) {
    let service = hyper::service::service_fn(move |request| answer(request, max_request_bytes, handler.clone()));
    let connection = Builder::new(TokioExecutor::new())
        .timer(TokioTimer::new())
        .keep_alive_interval(PING_INTERVAL)
        .max_concurrent_streams(MAX_CALLS)
        .max_pending_accept_reset_streams(MAX_CALLS as usize)
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .serve_connection(TokioIo::new(stream), service);
    let mut connection = std::pin::pin!(connection);
    if stop.run_until_cancelled(&mut connection).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

async fn answer(
    request: Request<Incoming>,
    limit: usize,
    handler: Handler,
) -> Result<Response<UnsyncBoxBody<Bytes, Infallible>>, Infallible> {
    let (head, body) = request.into_parts();
    let content_type = head.headers.get(CONTENT_TYPE).cloned();
    let reply = async { framed(handler(head, only_message(&read(body, limit).await?.0)?).await?) };
    let (body, mut headers) = match reply.await {
        Ok(reply) => {
            (Full::new(reply).with_trailers(async { Some(Ok(status(0, ""))) }).boxed_unsync(), HeaderMap::new())
        }
        Err(CallError::Status { code, message }) => (Empty::new().boxed_unsync(), status(code, &message)),
        Err(error) => {
            let is_large = matches!(error, CallError::TooLarge(_));
            let code = if is_large { CallError::RESOURCE_EXHAUSTED } else { CallError::INTERNAL };
            (Empty::new().boxed_unsync(), status(code, &error.to_string()))
        }
    };
    let content_type = content_type.filter(|asked| asked.as_bytes().starts_with(b"application/grpc"));
    headers.insert(CONTENT_TYPE, content_type.unwrap_or(HeaderValue::from_static("application/grpc")));
    let mut response = Response::new(body);
    *response.headers_mut() = headers;
    Ok(response)
}

fn status(code: u16, message: &str) -> HeaderMap {
    let mut status = HeaderMap::new();
    status.insert("grpc-status", code.into());
    if let Ok(message) = HeaderValue::try_from(utf8_percent_encode(message, ESCAPED).to_string()) {
        status.insert("grpc-message", message);
    }
    status
}
