//! The calling end.

use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, TE};
use http_body_util::Full;
use hyper::client::conn::http2::{Builder, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use percent_encoding::percent_decode;

use crate::{CONNECTION_WINDOW_BYTES, CallError, STREAM_WINDOW_BYTES, Stream, framed, only_message, read};

/// One connection, for any number of calls at once. It closes when the last clone and the last call have gone.
#[derive(Clone)]
pub struct Channel(SendRequest<Full<Bytes>>);

impl Channel {
    /// With `patience`, the other end is pinged, and all calls break once it has been silent for about that long.
    pub async fn open(stream: Box<dyn Stream>, patience: Option<Duration>) -> Result<Self, CallError> {
        let mut builder = Builder::new(TokioExecutor::new());
        builder.timer(TokioTimer::new());
        builder.initial_stream_window_size(STREAM_WINDOW_BYTES).initial_connection_window_size(CONNECTION_WINDOW_BYTES);
        if let Some(patience) = patience {
            builder.keep_alive_interval(patience / 3).keep_alive_timeout(patience / 3 * 2).keep_alive_while_idle(true);
        }
        let (sender, connection) = builder.handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(Self(sender))
    }

    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }

    /// `head` is a POST to the call's whole address. Dropping the future cancels the call at the other end.
    pub async fn call(
        &self,
        head: http::request::Builder,
        content_type: &'static str,
        message: Vec<u8>,
        max_reply_bytes: usize,
    ) -> Result<Bytes, CallError> {
        let request = head.header(CONTENT_TYPE, content_type).header(TE, "trailers").body(framed(message)?.into());
        let request = request.map_err(|error| CallError::status(CallError::INTERNAL, error.to_string()))?;
        let (head, body) = self.0.clone().send_request(request).await?.into_parts();
        if !head.status.is_success() {
            return Err(CallError::Broken(format!("it answered {}, and not in gRPC", head.status)));
        }
        let (body, trailers) = read(body, max_reply_bytes).await?;
        let field = |name| trailers.get(name).or(head.headers.get(name));
        match field("grpc-status").and_then(|code| code.to_str().ok()?.parse().ok()) {
            Some(0) => only_message(&body),
            Some(code) => {
                let message = field("grpc-message").map_or(&[][..], |message| message.as_bytes());
                Err(CallError::status(code, percent_decode(message).decode_utf8_lossy()))
            }
            None => Err(CallError::Broken("its answer ended without a gRPC status".into())),
        }
    }
}
