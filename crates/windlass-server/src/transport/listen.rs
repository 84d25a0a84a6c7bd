//! The one port for gRPC, gRPC-web and REST.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use http::StatusCode;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::drain::Drained;
use super::{Encrypted, Request, Response, host, redirect, rest, tls};
use crate::{Error, Server};

const MAX_CONNECTIONS: usize = 4096;
const MAX_STREAMS_PER_CONNECTION: u32 = 250;
const MAX_HEADER_BYTES: u32 = 128 << 10;
/// For each of the first byte, the TLS handshake and the first request.
const OPENING_TIMEOUT: Duration = Duration::from_secs(15);
/// Longer than load balancers keep an idle connection, so that they are the ones to close it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(620);
const PING_INTERVAL: Duration = Duration::from_secs(60);
const TLS_HANDSHAKE: u8 = 0x16;

#[derive(Debug, thiserror::Error)]
pub enum ListenError {
    #[error("cannot listen on {address}: {cause}; set WINDLASS_LISTEN to a free address")]
    Bind { address: SocketAddr, cause: std::io::Error },
    #[error("cannot listen on {address}: {cause}; set WINDLASS_ADMISSION_LISTEN to a free address")]
    BindAdmission { address: SocketAddr, cause: std::io::Error },
    #[error("cannot set up TLS: {0}")]
    Tls(#[from] Error),
}

/// A port that is open. Its clients wait until it is served.
pub struct Port(TcpListener);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Channel {
    Encrypted,
    Plain,
    /// Plain text where TLS is expected.
    Stray,
    /// The admission webhook's own port.
    Admission,
}

impl Port {
    pub async fn open(address: SocketAddr) -> Result<Self, ListenError> {
        TcpListener::bind(address).await.map(Self).map_err(|cause| ListenError::Bind { address, cause })
    }

    /// Returns once the settings are known and requests are answered.
    pub async fn serve(self, server: Arc<Server>, is_plain: bool) -> Result<(), ListenError> {
        server.follow_config().await;
        let acceptor = if is_plain { None } else { Some(tls::acceptor(&server).await?) };
        self.spawn(server, acceptor, Channel::Encrypted);
        Ok(())
    }

    /// Serves the admission webhook alone, with a certificate of its own, since Kubernetes calls it by a name that the
    /// API's certificate need not have. The server must be served already.
    pub async fn serve_admission(address: SocketAddr, server: Arc<Server>) -> Result<(), ListenError> {
        let listener =
            TcpListener::bind(address).await.map_err(|cause| ListenError::BindAdmission { address, cause })?;
        let acceptor = tls::admission_acceptor(&server)?;
        Self(listener).spawn(server, Some(acceptor), Channel::Admission);
        Ok(())
    }

    /// `secured` is what a connection is once its handshake is done.
    fn spawn(self, server: Arc<Server>, acceptor: Option<TlsAcceptor>, secured: Channel) {
        let connections = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        tokio::spawn(async move {
            while let Ok(permit) = connections.clone().acquire_owned().await {
                let Ok((stream, _)) = self.0.accept().await else {
                    // The process is out of files, most likely.
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                };
                let (server, acceptor) = (server.clone(), acceptor.clone());
                tokio::spawn(async move {
                    accept(server, stream, acceptor, secured).await;
                    drop(permit);
                });
            }
        });
    }
}

async fn accept(server: Arc<Server>, stream: TcpStream, acceptor: Option<TlsAcceptor>, secured: Channel) -> Option<()> {
    let mut opening = [0; 3];
    stream.set_nodelay(true).ok()?;
    timeout(OPENING_TIMEOUT, stream.peek(&mut opening)).await.ok()?.ok()?;
    if matches!(opening, [TLS_HANDSHAKE, ..]) {
        let stream = timeout(OPENING_TIMEOUT, acceptor?.accept(stream)).await.ok()?.ok()?;
        let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
        converse(server, Box::new(stream), secured, is_http2).await;
    } else if secured != Channel::Admission {
        let channel = if acceptor.is_some() { Channel::Stray } else { Channel::Plain };
        converse(server, Box::new(stream), channel, &opening == b"PRI").await;
    }
    Some(())
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

async fn converse(server: Arc<Server>, stream: Box<dyn Stream>, channel: Channel, is_http2: bool) {
    let has_asked = AtomicBool::new(false);
    let service = hyper::service::service_fn(|request: http::Request<Incoming>| {
        has_asked.store(true, Ordering::Relaxed);
        let (server, request) = (server.clone(), request.map(|body| Drained(Some(body)).boxed_unsync()));
        Box::pin(async move { Ok::<_, Infallible>(answer(server, channel, request).await) })
    });
    let served = async {
        let _ = if is_http2 {
            http2::Builder::new(TokioExecutor::new())
                .timer(TokioTimer::new())
                .keep_alive_interval(PING_INTERVAL)
                .max_concurrent_streams(MAX_STREAMS_PER_CONNECTION)
                .max_header_list_size(MAX_HEADER_BYTES)
                .serve_connection(TokioIo::new(stream), service)
                .await
        } else {
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(IDLE_TIMEOUT)
                .max_buf_size(MAX_HEADER_BYTES as usize)
                .serve_connection(TokioIo::new(stream), service)
                .with_upgrades()
                .await
        };
    };
    let mut served = std::pin::pin!(served);
    if timeout(OPENING_TIMEOUT, &mut served).await.is_err() && has_asked.load(Ordering::Relaxed) {
        served.await;
    }
}

async fn answer(server: Arc<Server>, channel: Channel, mut request: Request) -> Response {
    if channel == Channel::Admission {
        return crate::admission::answer(&server, request).await.unwrap_or_else(|error| rest::failure(&error));
    }
    if channel == Channel::Stray && request.uri().path() != "/healthz" {
        let location =
            format!("https://{}{}", host(&request), request.uri().path_and_query().map_or("", |rest| rest.as_str()));
        return redirect(StatusCode::TEMPORARY_REDIRECT, &location).unwrap_or_else(|error| rest::failure(&error));
    }
    if channel == Channel::Encrypted {
        request.extensions_mut().insert(Encrypted);
    }
    server.answer(request).await
}
