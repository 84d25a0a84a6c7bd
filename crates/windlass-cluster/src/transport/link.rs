//! One open connection to an API server.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt};
use http::header::HOST;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::{TrySendError, http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::time::Instant;

use super::dial::Stream;
use crate::{BoxError, ReplyBody};

/// A connection that a load balancer has dropped without a word is given up after both together.
const PING_INTERVAL: Duration = Duration::from_secs(10);
const PING_TIMEOUT: Duration = Duration::from_secs(15);
const STREAM_WINDOW: u32 = 1 << 20;
/// Far larger than a stream's, so that logs which nobody reads never stall the watches beside them.
const CONNECTION_WINDOW: u32 = 1 << 30;
const MAX_STREAMS: usize = 1000;
/// Warnings come in headers.
const MAX_HEADER_BYTES: u32 = 512 << 10;
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

type Body = Full<Bytes>;

pub struct Link {
    sender: Sender,
    /// Each request holds a copy until its answer has been read or dropped.
    streams: Arc<()>,
    used_at: Instant,
}

enum Sender {
    Http1(http1::SendRequest<Body>),
    Http2 { sender: http2::SendRequest<Body>, max_streams: usize },
}

pub struct SendError {
    pub cause: BoxError,
    /// Whether the server has certainly not acted on the request.
    pub is_unsent: bool,
}

impl From<TrySendError<Request<Body>>> for SendError {
    /// <https://www.rfc-editor.org/rfc/rfc9113#name-request-reliability>
    fn from(mut error: TrySendError<Request<Body>>) -> Self {
        let (is_returned, cause) = (error.take_message().is_some(), error.into_error());
        let http2 = std::error::Error::source(&cause).and_then(|source| source.downcast_ref::<h2::Error>());
        let is_refused = http2.is_some_and(|error| {
            error.is_remote() && (error.is_go_away() || error.reason() == Some(h2::Reason::REFUSED_STREAM))
        });
        Self { cause: cause.into(), is_unsent: is_returned || is_refused }
    }
}

impl Link {
    pub async fn open(stream: Box<dyn Stream>, is_http2: bool) -> Result<Self, BoxError> {
        let sender = if is_http2 { open_http2(stream).await? } else { open_http1(stream).await? };
        Ok(Self { sender, streams: Arc::default(), used_at: Instant::now() })
    }

    fn stream_count(&self) -> usize {
        Arc::strong_count(&self.streams) - 1
    }

    pub fn is_worth_keeping(&self) -> bool {
        let is_closed = match &self.sender {
            Sender::Http1(sender) => sender.is_closed(),
            Sender::Http2 { sender, .. } => sender.is_closed(),
        };
        !is_closed && (self.stream_count() > 0 || self.used_at.elapsed() < IDLE_TIMEOUT)
    }

    /// A request past the server's limit would wait for one of the watches before it to end.
    pub fn has_room(&self) -> bool {
        match &self.sender {
            Sender::Http1(sender) => sender.is_ready(),
            Sender::Http2 { max_streams, .. } => self.stream_count() < *max_streams,
        }
    }

    /// Tells this link from others.
    pub fn id(&self) -> usize {
        Arc::as_ptr(&self.streams).addr()
    }

    pub fn send(&mut self, request: Request<Bytes>) -> BoxFuture<'static, Result<Response<ReplyBody>, SendError>> {
        let (stream, request) = (self.streams.clone(), request.map(Full::new));
        self.used_at = Instant::now();
        let sent = match &mut self.sender {
            Sender::Http1(sender) => sender.try_send_request(in_origin_form(request)).boxed(),
            Sender::Http2 { sender, .. } => sender.try_send_request(request).boxed(),
        };
        let holding_stream = move |error: hyper::Error| {
            let _ = &stream;
            BoxError::from(error)
        };
        sent.map_ok(|response| response.map(|body| body.map_err(holding_stream).boxed_unsync())).err_into().boxed()
    }
}

/// HTTP/1.1 has the host in a header.
fn in_origin_form(mut request: Request<Body>) -> Request<Body> {
    let uri = request.uri().clone();
    request.headers_mut().extend(uri.authority().and_then(|host| Some((HOST, host.as_str().parse().ok()?))));
    *request.uri_mut() = uri.path_and_query().cloned().map(Into::into).unwrap_or_default();
    request
}

async fn open_http1(stream: Box<dyn Stream>) -> Result<Sender, BoxError> {
    let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection.with_upgrades());
    sender.ready().await?;
    Ok(Sender::Http1(sender))
}

async fn open_http2(stream: Box<dyn Stream>) -> Result<Sender, BoxError> {
    let (sender, mut connection) = http2::Builder::new(TokioExecutor::new())
        .timer(TokioTimer::new())
        .keep_alive_interval(PING_INTERVAL)
        .keep_alive_timeout(PING_TIMEOUT)
        .keep_alive_while_idle(true)
        .initial_max_send_streams(0)
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .max_header_list_size(MAX_HEADER_BYTES)
        // All watches of a cluster may be given up at once.
        .max_concurrent_reset_streams(MAX_STREAMS)
        .max_local_error_reset_streams(None)
        .handshake(TokioIo::new(stream))
        .await?;
    // hyper has no event for the server's first settings, which hold its limit.
    while connection.current_max_send_streams() == 0 {
        if let Ok(ended) = tokio::time::timeout(Duration::from_millis(1), &mut connection).await {
            // In TLS 1.3, this is how a refused client certificate shows.
            return Err(ended.err().map_or("the server closed the connection at once".into(), Into::into));
        }
    }
    let max_streams = connection.current_max_send_streams().min(MAX_STREAMS);
    tokio::spawn(connection);
    Ok(Sender::Http2 { sender, max_streams })
}
