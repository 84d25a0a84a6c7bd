//! HTTP/2 inside a WebSocket, which ingresses and proxies pass; and the same HTTP/2 between processes.

use std::convert::Infallible;
use std::io;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures::future::{BoxFuture, ready};
use futures::{FutureExt, SinkExt, StreamExt, TryStreamExt};
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http2::SendRequest;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream, split};
use tokio_util::io::{CopyToBytes, SinkWriter, StreamReader};
use tokio_websockets::{ClientBuilder, Limits, Message, ServerBuilder};
use windlass_cluster::{BoxError, ReplyBody};

/// Where a server takes agents, on its API's port.
pub const PATH: &str = "/api/agent/tunnel";
/// The WebSocket subprotocol. A change that an older peer would misread needs a new one.
pub const PROTOCOL: &str = "tunnel.v1.windlass.dev";
/// Marks a reply that stands for no answer from the API server, and says why.
pub const FAILURE: &str = "windlass-failure";

/// A little over the API server's own limit.
pub const MAX_REQUEST_BYTES: usize = 4 << 20;
const MAX_MESSAGE_BYTES: usize = 2 << 20;
const PIPE_BYTES: usize = 64 << 10;
const MAX_HEADER_BYTES: u32 = 512 << 10;
/// Each process has a watch for each kind, and for each namespace where the cluster is limited to some.
const MAX_STREAMS: u32 = 20_000;
const STREAM_WINDOW: u32 = 1 << 20;
/// Far larger than a stream's, so that logs which nobody reads never stall the watches beside them.
const CONNECTION_WINDOW: u32 = 1 << 30;
/// Also keeps an ingress from closing a quiet tunnel.
const PING_INTERVAL: Duration = Duration::from_secs(10);
const PING_TIMEOUT: Duration = Duration::from_secs(15);

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin + 'static {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin + 'static> Stream for T {}

pub type Sender = SendRequest<Full<Bytes>>;

pub enum End {
    Dialing,
    Accepting,
}

/// The `Sec-WebSocket-Accept` for a `Sec-WebSocket-Key`, by RFC 6455.
pub fn acceptance(key: &[u8]) -> String {
    BASE64_STANDARD.encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, &[key, b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"].concat()))
}

/// The bytes of the binary messages on an upgraded connection.
pub fn websocket(upgraded: Box<dyn Stream>, end: End) -> Box<dyn Stream> {
    let limits = Limits::default().max_payload_len(Some(MAX_MESSAGE_BYTES));
    let (sink, messages) = match end {
        End::Dialing => ClientBuilder::new().limits(limits).take_over(upgraded),
        End::Accepting => ServerBuilder::new().limits(limits).serve(upgraded),
    }
    .split();
    let read =
        messages.try_filter(|message| ready(message.is_binary())).map_ok(|message| Bytes::from(message.into_payload()));
    let write = sink.sink_map_err(io::Error::other).with(|bytes: Bytes| ready(io::Result::Ok(Message::binary(bytes))));
    Box::new(tokio::io::join(
        StreamReader::new(read.map_err(io::Error::other)),
        SinkWriter::new(CopyToBytes::new(write)),
    ))
}

/// A pipe to the stream, and the future that feeds it until either is closed or the other end falls silent. Left to
/// itself, HTTP/2 would finish its open requests first, and a WebSocket would wait for ever for a dead peer's farewell.
fn piped(stream: Box<dyn Stream>) -> (DuplexStream, BoxFuture<'static, io::Result<()>>) {
    let (inner, outer) = tokio::io::duplex(PIPE_BYTES);
    let ((mut from_pipe, mut to_pipe), (mut from_peer, mut to_peer)) = (split(outer), split(stream));
    let inbound = async move {
        let mut bytes = vec![0; PIPE_BYTES];
        loop {
            let step = async {
                let count = from_peer.read(&mut bytes).await?;
                to_pipe.write_all(&bytes[..count]).await.map(|()| count)
            };
            let silent = |_| io::Error::other("the other end has fallen silent");
            if tokio::time::timeout(PING_INTERVAL + PING_TIMEOUT, step).await.map_err(silent)?? == 0 {
                return Ok(());
            }
        }
    };
    let pumping = async move {
        tokio::select! {
            ended = inbound => ended,
            ended = tokio::io::copy(&mut from_pipe, &mut to_peer) => ended.map(drop),
        }
    };
    (inner, pumping.boxed())
}

/// The sender, and a future that ends with the connection. Dropping that future cuts every request on it.
pub async fn call(stream: Box<dyn Stream>) -> hyper::Result<(Sender, impl Future<Output = ()> + Send)> {
    let (inner, pumping) = piped(stream);
    let (sender, connection) = hyper::client::conn::http2::Builder::new(TokioExecutor::new())
        .timer(TokioTimer::new())
        .keep_alive_interval(PING_INTERVAL)
        .keep_alive_timeout(PING_TIMEOUT)
        .keep_alive_while_idle(true)
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .max_header_list_size(MAX_HEADER_BYTES)
        // All watches of a cluster are given up at once, which must not pass for abuse at either end.
        .max_concurrent_reset_streams(MAX_STREAMS as usize)
        .max_local_error_reset_streams(None)
        .handshake(TokioIo::new(inner))
        .await?;
    Ok((sender, async move {
        tokio::select! {
            _ = connection => {}
            _ = pumping => {}
        }
    }))
}

/// Answers requests until the connection ends, or its other end stops answering pings.
pub fn serve(
    stream: Box<dyn Stream>,
    answer: impl Fn(Request<ReplyBody>) -> BoxFuture<'static, Response<ReplyBody>> + Send + 'static,
) -> BoxFuture<'static, io::Result<()>> {
    let (inner, pumping) = piped(stream);
    let service = hyper::service::service_fn(move |request: Request<Incoming>| {
        answer(request.map(boxed)).map(Ok::<_, Infallible>)
    });
    let connection = hyper::server::conn::http2::Builder::new(TokioExecutor::new())
        .timer(TokioTimer::new())
        .keep_alive_interval(PING_INTERVAL)
        .keep_alive_timeout(PING_TIMEOUT)
        .max_concurrent_streams(MAX_STREAMS)
        .initial_stream_window_size(STREAM_WINDOW)
        // Writes that wait their turn hold their windows, and must leave room for the bodies being read.
        .initial_connection_window_size(CONNECTION_WINDOW)
        .max_header_list_size(MAX_HEADER_BYTES)
        .max_pending_accept_reset_streams(MAX_STREAMS as usize)
        .max_local_error_reset_streams(None)
        .serve_connection(TokioIo::new(inner), service)
        .boxed();
    Box::pin(async move {
        tokio::select! {
            served = connection => served.map_err(io::Error::other),
            pumped = pumping => pumped,
        }
    })
}

pub async fn exchange(mut sender: Sender, request: Request<Bytes>) -> Result<Response<ReplyBody>, BoxError> {
    let response = sender.send_request(request.map(Full::new)).await?;
    Ok(response.map(boxed))
}

fn boxed(body: Incoming) -> ReplyBody {
    body.map_err(Into::into).boxed_unsync()
}

pub async fn read(mut body: ReplyBody, limit: usize) -> Result<Bytes, String> {
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        bytes.extend_from_slice(
            &frame.map_err(|error| windlass_http::innermost(&*error).to_string())?.into_data().unwrap_or_default(),
        );
        if bytes.len() > limit {
            return Err(format!("the body is larger than the limit of {limit} bytes"));
        }
    }
    Ok(bytes.into())
}

pub fn whole(bytes: impl Into<Bytes>) -> ReplyBody {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed_unsync()
}

pub fn failure(why: &str) -> Response<ReplyBody> {
    let mut response = Response::new(whole(Bytes::new()));
    *response.status_mut() = StatusCode::BAD_GATEWAY;
    let why = HeaderValue::from_str(why).unwrap_or(HeaderValue::from_static("the agent got no answer"));
    response.headers_mut().insert(FAILURE, why);
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    /// On a clock that jumps to the next timer.
    #[tokio::test(start_paused = true)]
    async fn each_end_gives_up_on_a_peer_that_falls_silent_and_on_no_other() {
        let ((hub, mut near), (mut far, agent)) = (tokio::io::duplex(4096), tokio::io::duplex(4096));
        let (sender, calling) = call(websocket(Box::new(hub), End::Accepting)).await.unwrap();
        let echo = |request: Request<ReplyBody>| ready(Response::new(request.into_body())).boxed();
        let (calling, serving) =
            (tokio::spawn(calling), tokio::spawn(serve(websocket(Box::new(agent), End::Dialing), echo)));

        let large = Bytes::from(vec![7; 3 << 20]);
        let quiet_then_busy = async {
            tokio::time::sleep(PING_INTERVAL * 100).await;
            let request = Request::post("https://east/").body(large.clone()).unwrap();
            exchange(sender.clone(), request).await.unwrap().into_body().collect().await.unwrap().to_bytes()
        };
        tokio::select! {
            echoed = quiet_then_busy => assert!(echoed == large),
            ended = tokio::io::copy_bidirectional(&mut near, &mut far) => panic!("{ended:?}"),
        }
        // Nothing is copied now, and nothing is closed.
        let both = futures::future::join(calling, serving);
        let (called, served) = tokio::time::timeout((PING_INTERVAL + PING_TIMEOUT) * 2, both).await.unwrap();
        assert!(called.is_ok() && served.is_ok());
        assert!(exchange(sender, Request::get("https://east/").body(Bytes::new()).unwrap()).await.is_err());
    }
}
