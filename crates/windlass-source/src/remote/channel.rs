//! Both ends of a connection to the repo role. A call is a POST over HTTP/2, with one message each way.

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use http::request::{Builder, Parts};
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper::{client, server};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

use crate::limits;

const STREAM_WINDOW_BYTES: u32 = 1 << 20;
const CONNECTION_WINDOW_BYTES: u32 = 16 << 20;
/// High, so that the calls which wait for one slow thing can't keep the others out.
const MAX_CALLS: u32 = 100_000;
/// All calls break once the other end has been silent for both together.
const PING_INTERVAL: Duration = Duration::from_secs(5);
const PING_TIMEOUT: Duration = Duration::from_secs(10);
/// A caller that is slow to answer a ping is only busy, and nobody waits on the server's verdict.
const SERVER_PING_INTERVAL: Duration = Duration::from_secs(20);

#[derive(Debug, thiserror::Error)]
pub(super) enum CallError {
    /// The call may or may not have arrived.
    #[error("{0}")]
    Broken(String),
    #[error("{0}")]
    Refused(String),
    #[error("a message is too large")]
    TooLarge,
}

impl CallError {
    pub fn broken(error: &(dyn std::error::Error + 'static)) -> Self {
        Self::Broken(windlass_http::innermost(error).to_string())
    }
}

async fn read(body: Incoming, limit: usize) -> Result<Bytes, CallError> {
    match Limited::new(body, limit).collect().await {
        Ok(whole) => Ok(whole.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(CallError::TooLarge),
        Err(error) => Err(CallError::broken(&*error)),
    }
}

/// One connection, for any number of calls at once. It closes when the last clone and the last call have gone.
#[derive(Clone)]
pub(super) struct Channel(client::conn::http2::SendRequest<Full<Bytes>>);

impl Channel {
    pub async fn open(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> Result<Self, CallError> {
        let handshake = client::conn::http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .initial_stream_window_size(STREAM_WINDOW_BYTES)
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_TIMEOUT)
            .keep_alive_while_idle(true)
            .handshake(TokioIo::new(stream));
        let (sender, connection) = handshake.await.map_err(|error| CallError::broken(&error))?;
        tokio::spawn(connection);
        Ok(Self(sender))
    }

    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }

    /// Dropping the future cancels the call at the other end.
    pub async fn call(&self, head: Builder, message: Vec<u8>) -> Result<Bytes, CallError> {
        let request = head.body(message.into()).map_err(|error| CallError::Refused(error.to_string()))?;
        let (head, body) =
            self.0.clone().send_request(request).await.map_err(|error| CallError::broken(&error))?.into_parts();
        let body = read(body, limits::REPLY_BYTES).await?;
        match head.status {
            StatusCode::OK => Ok(body),
            _ => Err(CallError::Refused(String::from_utf8_lossy(&body).into())),
        }
    }
}

/// Serves a caller that has been authenticated. After `stop`, it returns once the calls under way have ended.
pub(super) async fn serve<Answering: Future<Output = Result<Vec<u8>, String>> + Send>(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    handler: impl Fn(Parts, Bytes) -> Answering + Clone + Send + 'static,
    stop: CancellationToken,
) {
    let service = hyper::service::service_fn(move |request: Request<Incoming>| {
        let (handler, (head, body)) = (handler.clone(), request.into_parts());
        async move {
            let outcome = match read(body, limits::REQUEST_BYTES).await {
                Ok(message) => handler(head, message).await,
                Err(error) => Err(error.to_string()),
            };
            let status = if outcome.is_ok() { StatusCode::OK } else { StatusCode::BAD_REQUEST };
            let mut response = Response::new(Full::new(Bytes::from(outcome.unwrap_or_else(String::into_bytes))));
            *response.status_mut() = status;
            Ok::<_, Infallible>(response)
        }
    });
    let connection = server::conn::http2::Builder::new(TokioExecutor::new())
        .timer(TokioTimer::new())
        .keep_alive_interval(SERVER_PING_INTERVAL)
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
