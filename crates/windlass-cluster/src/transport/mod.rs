//! The connections to one API server. With HTTP/2, each carries as many requests and watches as the server allows.
//!
//! hyper's own pool has one HTTP/2 connection for a host, and an API server allows 100 streams on it. Every further
//! request would wait for a watch to end.

mod dial;
mod link;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use http::{Request, Response};
use kube::client::{Body, ConfigExt};
use kube::{Client, Config};
use parking_lot::Mutex;
use tokio::time::Instant;
use tower::ServiceBuilder;

use self::dial::Dialer;
use self::link::{Link, SendError};
use crate::{BoxError, ReplyBody};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// For a request that a closing connection has not sent.
const MAX_SENDS: usize = 4;

/// The id of a link, and the answer to come on it.
type Sending = (usize, BoxFuture<'static, Result<Response<ReplyBody>, SendError>>);

pub struct Transport {
    dialer: Dialer,
    links: Mutex<Vec<Link>>,
    /// Held by whoever connects, since the others will fit on that connection. It tells of the last failure.
    dialing: tokio::sync::Mutex<Option<(Instant, String)>>,
    /// Whether the last connection had no HTTP/2, as behind some proxies.
    is_http1: AtomicBool,
}

impl Transport {
    pub fn new(config: &Config) -> Result<Arc<Self>, BoxError> {
        let (links, dialing, is_http1) = Default::default();
        Ok(Arc::new(Self { dialer: Dialer::new(config)?, links, dialing, is_http1 }))
    }

    /// A client that adds the address and the credentials of `config` to each request.
    pub fn client(self: &Arc<Self>, config: &Config) -> Result<Client, BoxError> {
        let transport = self.clone();
        let send = tower::service_fn(move |request: Request<Body>| {
            let (transport, (head, body)) = (transport.clone(), request.into_parts());
            async move { transport.send(Request::from_parts(head, body.collect_bytes().await?)).await }
        });
        let service = ServiceBuilder::new()
            .layer(config.base_uri_layer())
            .option_layer(config.auth_layer()?)
            .layer(config.extra_headers_layer()?)
            .service(send);
        Ok(Client::new(service, config.default_namespace.clone()))
    }

    pub fn shows_certificate(&self) -> bool {
        self.dialer.shows_certificate()
    }

    pub fn is_http1(&self) -> bool {
        self.is_http1.load(Ordering::Relaxed)
    }

    /// Sends no further request on the present connections. Each closes when its last answer has ended.
    pub fn retire_links(&self) {
        self.links.lock().clear();
    }

    async fn send(&self, request: Request<Bytes>) -> Result<Response<ReplyBody>, BoxError> {
        // An upgrade takes a connection for itself, and only HTTP/1.1 has it.
        if request.headers().contains_key(http::header::UPGRADE) {
            let (mut link, _) = self.open(&["http/1.1"]).await?;
            return link.send(request).await.map_err(|error| error.cause);
        }
        let mut sends = 0;
        loop {
            sends += 1;
            let (link, answer) = self.start(&request).await?;
            match answer.await {
                Err(SendError { is_unsent: true, .. }) if sends < MAX_SENDS => {
                    self.links.lock().retain(|other| other.id() != link);
                }
                outcome => return outcome.map_err(|error| error.cause),
            }
        }
    }

    fn start_on_open_link(&self, request: &Request<Bytes>) -> Option<Sending> {
        let mut links = self.links.lock();
        links.retain(Link::is_worth_keeping);
        links.iter_mut().find(|link| link.has_room()).map(|link| (link.id(), link.send(request.clone())))
    }

    async fn start(&self, request: &Request<Bytes>) -> Result<Sending, BoxError> {
        if let Some(sending) = self.start_on_open_link(request) {
            return Ok(sending);
        }
        let asked_at = Instant::now();
        let mut turn = self.dialing.lock().await;
        if let Some(sending) = self.start_on_open_link(request) {
            return Ok(sending);
        } else if let Some((_, failure)) = turn.as_ref().filter(|(failed_at, _)| *failed_at > asked_at) {
            return Err(failure.clone().into());
        }
        if self.is_http1() {
            drop(turn);
            return Ok(self.keep(self.connect().await?, request));
        }
        let failed = |error: &BoxError| *turn = Some((Instant::now(), windlass_http::innermost(&**error).to_string()));
        Ok(self.keep(self.connect().await.inspect_err(failed)?, request))
    }

    fn keep(&self, mut link: Link, request: &Request<Bytes>) -> Sending {
        let sending = (link.id(), link.send(request.clone()));
        self.links.lock().push(link);
        sending
    }

    async fn connect(&self) -> Result<Link, BoxError> {
        let (link, is_http2) = self.open(&["h2", "http/1.1"]).await?;
        self.is_http1.store(!is_http2, Ordering::Relaxed);
        Ok(link)
    }

    /// The link, and whether it has HTTP/2.
    async fn open(&self, protocols: &[&str]) -> Result<(Link, bool), BoxError> {
        let connect = async {
            let (stream, is_http2) = self.dialer.dial(protocols).await?;
            Ok((Link::open(stream, is_http2).await?, is_http2))
        };
        let late = |_| format!("no connection within {} s", CONNECT_TIMEOUT.as_secs());
        tokio::time::timeout(CONNECT_TIMEOUT, Box::pin(connect)).await.map_err(late)?
    }
}
