//! Reads the rest of a request that was refused early. Most clients look for the answer only once they have sent
//! everything, and would find a closed connection: <https://www.rfc-editor.org/rfc/rfc9112#name-tear-down>

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use hyper::body::{Body, Frame, Incoming, SizeHint};

const MAX_BYTES: usize = 256 << 20;
const TIMEOUT: Duration = Duration::from_secs(15);

/// Absent once it has ended.
pub struct Drained(pub Option<Incoming>);

impl Body for Drained {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let Some(body) = &mut self.0 else { return Poll::Ready(None) };
        let frame = ready!(Pin::new(body).poll_frame(context));
        self.0.take_if(|_| !matches!(frame, Some(Ok(_))));
        Poll::Ready(frame)
    }

    fn size_hint(&self) -> SizeHint {
        self.0.as_ref().map_or(SizeHint::with_exact(0), Body::size_hint)
    }
}

impl Drop for Drained {
    fn drop(&mut self) {
        let Some(rest) = self.0.take().filter(|body| !body.is_end_stream()) else { return };
        let mut rest = Limited::new(rest, MAX_BYTES);
        tokio::spawn(tokio::time::timeout(TIMEOUT, async move { while let Some(Ok(_)) = rest.frame().await {} }));
    }
}
