//! Lets Argo CD's repo server call this server.
//!
//! Its gRPC client sends the socket's escaped path as `:authority`, and `h2` resets every such stream
//! (<https://github.com/hyperium/h2/pull/487>). So that header is replaced before `h2` sees it.

use std::io;

use loona_hpack::{Decoder, Encoder};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// From <https://www.rfc-editor.org/rfc/rfc9113#name-frame-definitions>.
const PREFACE_BYTES: usize = 24;
const MAX_FRAME_BYTES: usize = 16_384;
const HEADERS: u8 = 1;
const PADDED_OR_PRIORITY: u8 = 0x8 | 0x20;
const END_HEADERS: u8 = 0x4;

/// Copies what a client sends, until either side ends.
pub(crate) async fn relay(mut from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin) -> io::Result<()> {
    let mut preface = [0; PREFACE_BYTES];
    from.read_exact(&mut preface).await?;
    to.write_all(&preface).await?;
    let (mut decoder, mut encoder) = (Decoder::new(), Encoder::new());
    decoder.set_max_allowed_table_size(4096);
    loop {
        let mut head = [0; 9];
        from.read_exact(&mut head).await?;
        let (length, kind, flags) = (u32::from_be_bytes([0, head[0], head[1], head[2]]) as usize, head[3], head[4]);
        // A gRPC client's few headers come in one plain frame.
        if length > MAX_FRAME_BYTES || (kind == HEADERS && flags & (PADDED_OR_PRIORITY | END_HEADERS) != END_HEADERS) {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let mut payload = vec![0; length];
        from.read_exact(&mut payload).await?;
        if kind == HEADERS {
            let headers = decoder.decode(&payload).map_err(|_| io::ErrorKind::InvalidData)?;
            let kept = headers
                .iter()
                .map(|(name, value)| (&name[..], if name == b":authority" { b"localhost" } else { &value[..] }));
            payload = encoder.encode(kept);
            head[..3].copy_from_slice(&(payload.len() as u32).to_be_bytes()[1..]);
        }
        to.write_all(&head).await?;
        to.write_all(&payload).await?;
    }
}
