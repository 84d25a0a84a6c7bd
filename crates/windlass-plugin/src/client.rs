//! Finds plugins by their sockets, and calls them.

use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use http::uri::{PathAndQuery, Uri};
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use tokio::net::UnixStream;
use tonic::{Code, Request, Status};
use tonic_prost::ProstCodec;

use crate::protocol::{self, Announced, Announcement, Capabilities, Generated, Header, Matched, Part, Piece, Variable};

const PIECE_BYTES: usize = 256 << 10;
const MAX_REPLY_BYTES: usize = windlass_core::yaml::MAX_BYTES;
/// For a call that runs no command.
const CHECK_TIME: Duration = Duration::from_secs(5);
const MAX_MESSAGE_BYTES: usize = 4096;

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("{0}")]
    Unreachable(String),
    #[error("it was stopped after the limit of {} seconds", .0.as_secs())]
    TimedOut(Duration),
    #[error("its output passes the limit of {} MiB", MAX_REPLY_BYTES >> 20)]
    TooLarge,
    #[error("{0}")]
    Failed(String),
}

/// The directory in which each plugin has its socket.
#[derive(Clone, Debug)]
pub struct Sockets(pub PathBuf);

#[derive(Clone, Debug)]
pub struct Plugin {
    /// `NAME`, or `NAME-VERSION`.
    pub name: String,
    socket: PathBuf,
}

/// What a plugin works on. The variables may hold credentials, so it has no `Debug`.
pub struct Call {
    /// A gzipped tar archive.
    pub archive: Bytes,
    /// The source's directory in it.
    pub directory: String,
    pub variables: Vec<(String, String)>,
    pub time: Duration,
}

impl Sockets {
    /// In the order in which discovery asks them. Without the directory there are none.
    pub fn list(&self) -> Vec<Plugin> {
        let entries = std::fs::read_dir(&self.0).into_iter().flatten().flatten();
        let sockets = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_socket()));
        let mut plugins: Vec<Plugin> =
            sockets.filter_map(|entry| self.named(entry.file_name().to_str()?.strip_suffix(".sock")?)).collect();
        plugins.sort_by(|left, right| left.socket.cmp(&right.socket));
        plugins
    }

    /// None for a name that would lead out of the directory. The plugin need not exist.
    pub fn named(&self, name: &str) -> Option<Plugin> {
        (!name.contains('/')).then(|| Plugin { name: name.to_owned(), socket: self.0.join(format!("{name}.sock")) })
    }
}

impl Plugin {
    pub async fn capabilities(&self) -> Result<Capabilities, CallError> {
        match self.call(protocol::CHECK, vec![()], CHECK_TIME).await {
            Err(CallError::TimedOut(_)) => Err(self.unreachable("it accepts connections, and does not answer")),
            outcome => outcome,
        }
    }

    /// Whether its discovery claims the source.
    pub async fn claims(&self, call: &Call) -> Result<bool, CallError> {
        self.call(protocol::MATCH, call.parts(), call.time).await.map(|matched: Matched| matched.is_supported)
    }

    /// Each is a text in JSON or YAML.
    pub async fn generate(&self, call: &Call) -> Result<Vec<String>, CallError> {
        self.call(protocol::GENERATE, call.parts(), call.time).await.map(|generated: Generated| generated.manifests)
    }

    pub async fn parameters(&self, call: &Call) -> Result<Vec<Announcement>, CallError> {
        self.call(protocol::ANNOUNCE, call.parts(), call.time).await.map(|announced: Announced| announced.parameters)
    }

    fn unreachable(&self, cause: impl std::fmt::Display) -> CallError {
        CallError::Unreachable(format!("{}: {cause}", self.socket.display()))
    }

    /// Each call has its own connection. Closing that is what stops the plugin's command.
    async fn call<Q, A>(&self, method: &'static str, parts: Vec<Q>, time: Duration) -> Result<A, CallError>
    where
        Q: Message + 'static,
        A: Message + Default + 'static,
    {
        let converse = async {
            let stream = UnixStream::connect(&self.socket).await.map_err(|error| self.unreachable(error))?;
            let handshake = hyper::client::conn::http2::handshake(TokioExecutor::new(), TokioIo::new(stream));
            let (mut sender, connection) = handshake.await.map_err(|error| self.unreachable(error))?;
            tokio::spawn(connection);
            let service = tower::service_fn(move |request| sender.send_request(request));
            let mut grpc = tonic::client::Grpc::with_origin(service, Uri::from_static("http://localhost"))
                .max_decoding_message_size(MAX_REPLY_BYTES);
            let (request, path) = (Request::new(futures::stream::iter(parts)), PathAndQuery::from_static(method));
            let reply = grpc.client_streaming(request, path, ProstCodec::<Q, A>::default()).await;
            reply.map(tonic::Response::into_inner).map_err(|status| self.failure(&status))
        };
        tokio::time::timeout(time, converse).await.unwrap_or(Err(CallError::TimedOut(time)))
    }

    fn failure(&self, status: &Status) -> CallError {
        // A status that the plugin sent has no cause. One that has was made here, for a broken connection.
        if std::error::Error::source(status).is_some() || status.code() == Code::Unavailable {
            return self.unreachable(status.message());
        }
        let message = status.message();
        match status.code() {
            Code::OutOfRange | Code::ResourceExhausted => CallError::TooLarge,
            // The cause comes last, after the command and whatever it printed before.
            _ => CallError::Failed(
                message[message.ceil_char_boundary(message.len().saturating_sub(MAX_MESSAGE_BYTES))..].into(),
            ),
        }
    }
}

impl Call {
    fn parts(&self) -> Vec<Part> {
        let variable = |(name, value): &(String, String)| Variable { name: name.clone(), value: value.clone() };
        let header = Header {
            name: self.directory.rsplit('/').next().unwrap_or_default().to_owned(),
            directory: if self.directory.is_empty() { ".".into() } else { self.directory.clone() },
            checksum: hex::encode(ring::digest::digest(&ring::digest::SHA256, &self.archive)),
            size: self.archive.len().try_into().unwrap_or(i64::MAX),
            variables: self.variables.iter().map(variable).collect(),
        };
        let piece = |bytes| Part { header: None, piece: Some(Piece { bytes: self.archive.slice_ref(bytes) }) };
        let pieces = self.archive.chunks(PIECE_BYTES).map(piece);
        std::iter::once(Part { header: Some(header), piece: None }).chain(pieces).collect()
    }
}
