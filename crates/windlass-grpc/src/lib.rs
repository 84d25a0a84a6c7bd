//! Unary gRPC calls over a stream that is already open. A message is bytes, whose encoding is the user's business.

mod client;
mod server;

use bytes::Bytes;
use http::HeaderMap;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use tokio::io::{AsyncRead, AsyncWrite};

pub use crate::client::Channel;
pub use crate::server::{Handler, serve};

const PREFIX_BYTES: usize = 5;
const STREAM_WINDOW_BYTES: u32 = 1 << 20;
const CONNECTION_WINDOW_BYTES: u32 = 16 << 20;

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    /// The call may or may not have arrived.
    #[error("{0}")]
    Broken(String),
    #[error("{message} (gRPC status {code})")]
    Status { code: u16, message: String },
    #[error("a message passes the limit of {0} bytes")]
    TooLarge(usize),
}

impl CallError {
    pub const INVALID_ARGUMENT: u16 = 3;
    pub const RESOURCE_EXHAUSTED: u16 = 8;
    pub const FAILED_PRECONDITION: u16 = 9;
    pub const UNIMPLEMENTED: u16 = 12;
    pub const INTERNAL: u16 = 13;

    pub fn status(code: u16, message: impl Into<String>) -> Self {
        Self::Status { code, message: message.into() }
    }
}

impl From<hyper::Error> for CallError {
    fn from(error: hyper::Error) -> Self {
        // The outer errors say only "connection error".
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        Self::Broken(causes.last().map(ToString::to_string).unwrap_or_default())
    }
}

fn framed(mut message: Vec<u8>) -> Result<Bytes, CallError> {
    let length = u32::try_from(message.len()).map_err(|_| CallError::TooLarge(u32::MAX as usize))?;
    message.splice(..0, std::iter::once(0).chain(length.to_be_bytes()));
    Ok(message.into())
}

/// A body and its trailers. One that announces too long a message is refused before the rest has arrived.
async fn read(mut body: Incoming, limit: usize) -> Result<(Bytes, HeaderMap), CallError> {
    let (mut bytes, mut trailers) = (Vec::new(), HeaderMap::new());
    while let Some(frame) = body.frame().await {
        match frame?.into_data() {
            Ok(chunk) => bytes.extend_from_slice(&chunk),
            Err(frame) => trailers = frame.into_trailers().unwrap_or_default(),
        }
        if announced(&bytes).unwrap_or_default().max(bytes.len().saturating_sub(PREFIX_BYTES)) > limit {
            return Err(CallError::TooLarge(limit));
        }
    }
    Ok((bytes.into(), trailers))
}

/// `None` for a message that is compressed, which is never offered.
fn announced(body: &[u8]) -> Option<usize> {
    match body.first_chunk::<PREFIX_BYTES>()? {
        [0, length @ ..] => Some(u32::from_be_bytes(*length) as usize),
        _ => None,
    }
}

fn only_message(body: &Bytes) -> Result<Bytes, CallError> {
    match announced(body) {
        Some(length) if length == body.len() - PREFIX_BYTES => Ok(body.slice(PREFIX_BYTES..)),
        _ => Err(CallError::status(CallError::INVALID_ARGUMENT, "a body must be exactly one uncompressed message")),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use tokio_util::sync::CancellationToken;

    use super::*;

    #[tokio::test]
    async fn messages_and_statuses_cross_within_the_limits_of_both_ends() {
        let (near, far) = tokio::io::duplex(4096);
        let echo: Handler = Arc::new(|head, message| {
            Box::pin(async move {
                match head.uri.path() {
                    "/Echo" => Ok(message.to_vec()),
                    _ => Err(CallError::status(CallError::UNIMPLEMENTED, "100% naïve\n")),
                }
            })
        });
        tokio::spawn(serve(Box::new(far), 50_000, echo, CancellationToken::new()));
        let channel = Channel::open(Box::new(near), None).await.unwrap();
        let call = async |path: &str, size, limit| {
            let head = http::Request::post(format!("http://localhost{path}"));
            channel.call(head, "application/grpc", vec![7; size], limit).await.map_err(|error| error.to_string())
        };
        assert_eq!(
            call("/Echo", 50_001, 50_000).await.unwrap_err(),
            "a message passes the limit of 50000 bytes (gRPC status 8)"
        );
        assert_eq!(call("/Echo", 101, 100).await.unwrap_err(), "a message passes the limit of 100 bytes");
        assert_eq!(call("/Other", 0, 100).await.unwrap_err(), "100% naïve\n (gRPC status 12)");
        assert_eq!(call("/Echo", 50_000, 50_000).await.unwrap(), vec![7; 50_000]);
    }
}
