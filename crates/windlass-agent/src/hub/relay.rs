//! Requests for an agent whose tunnel ends in another process, over mutual TLS.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{HeaderValue, Request, Response};
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use windlass_cluster::{Api, BoxError, ReplyBody};
use windlass_mtls::InternalTls;

use super::leases::{Leases, RENEWAL};
use super::{Hub, broken};
use crate::tunnel::{self, MAX_REQUEST_BYTES, Sender};

/// Marks a relay's word that it has no such tunnel. The request has gone nowhere, so it may be sent elsewhere.
const NOT_HERE: &str = "windlass-not-here";
const MAX_CONNECTIONS: usize = 1024;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
/// The requests that queued behind a failed attempt share its failure.
const FAILURE_MEMORY: Duration = Duration::from_secs(1);
/// Agents come in crowds after a restart, and share a write of the Lease.
const MIN_ADVERTISING_GAP: Duration = Duration::from_millis(200);

#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {address}: {cause}; set WINDLASS_PEER_LISTEN to a free address")]
pub struct RelayError {
    address: SocketAddr,
    cause: std::io::Error,
}

pub struct Relay {
    tls: InternalTls,
    leases: Arc<Leases>,
    links: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Link>>>>,
}

/// The last attempt to connect to a server, and when it ended.
type Link = Option<(Result<Sender, String>, Instant)>;

impl Relay {
    /// Begins to follow the Leases in the control plane's namespace.
    pub fn start(api: &Api, namespace: &str, tls: InternalTls) -> Self {
        let leases = Arc::new(Leases::new(api.unqueued(RENEWAL), namespace));
        let followed = leases.clone();
        tokio::spawn(async move { followed.follow().await });
        Self { tls, leases, links: Mutex::default() }
    }

    pub(super) fn knows(&self, agent: &str) -> bool {
        self.leases.holders(agent).iter().any(|(_, is_current)| *is_current)
    }

    /// None where no server has the tunnel. A request that may have reached the agent is never sent again.
    pub(super) async fn send(
        &self,
        agent: &str,
        request: Request<Bytes>,
    ) -> Result<Option<Response<ReplyBody>>, BoxError> {
        let mut failure = None;
        for (address, is_current) in self.leases.holders(agent) {
            match self.link(&address).await {
                Ok(sender) => {
                    let failed = |error: BoxError| {
                        format!("the relay at {address} failed: {}", windlass_http::innermost(&*error))
                    };
                    let response = tunnel::exchange(sender, request.clone()).await.map_err(failed)?;
                    if !response.headers().contains_key(NOT_HERE) {
                        return Ok(Some(response));
                    }
                }
                Err(cause) if is_current => {
                    failure.get_or_insert(format!("its agent's server at {address} cannot be reached: {cause}"));
                }
                Err(_) => {}
            }
        }
        failure.map_or(Ok(None), |failure| Err(failure.into()))
    }

    async fn link(&self, address: &str) -> Result<Sender, String> {
        let link = {
            let mut links = self.links.lock();
            links.retain(|_, link| {
                Arc::strong_count(link) > 1 || link.try_lock().is_ok_and(|link| usable(&link).is_some())
            });
            links.entry(address.to_owned()).or_default().clone()
        };
        let mut link = link.lock().await;
        if let Some(outcome) = usable(&link) {
            return outcome.clone();
        }
        let connect = async {
            let stream = TcpStream::connect(address).await?;
            stream.set_nodelay(true)?;
            let (sender, connection) = tunnel::call(Box::new(self.tls.connect(stream).await?)).await?;
            tokio::spawn(connection);
            Ok::<_, BoxError>(sender)
        };
        let outcome = timeout(CONNECT_TIMEOUT, connect).await.unwrap_or_else(|late| Err(late.into()));
        link.insert((outcome.map_err(|error| windlass_http::innermost(&*error).to_string()), Instant::now())).0.clone()
    }
}

fn usable(link: &Link) -> Option<&Result<Sender, String>> {
    let (outcome, ended) = link.as_ref()?;
    outcome.as_ref().map_or(ended.elapsed() < FAILURE_MEMORY, |sender| !sender.is_closed()).then_some(outcome)
}

impl Hub {
    /// Lets the other processes use the tunnels that end here. `address` is how they reach `listen`. Without a relay
    /// there are no others, and no port is opened.
    pub async fn open_to_peers(self: &Arc<Self>, listen: SocketAddr, address: String) -> Result<(), RelayError> {
        let Some(relay) = &self.relay else { return Ok(()) };
        let listener = TcpListener::bind(listen).await.map_err(|cause| RelayError { address: listen, cause })?;
        tokio::spawn(self.clone().serve_peers(listener, relay.tls.clone()));
        tokio::spawn(self.clone().advertise(relay.leases.clone(), address));
        Ok(())
    }

    async fn advertise(self: Arc<Self>, leases: Arc<Leases>, address: String) {
        let mut held = self.held.subscribe();
        loop {
            let agents: Vec<String> = held.borrow_and_update().keys().cloned().collect();
            if let Err(error) = leases.advertise(&address, &agents).await {
                tracing::warn!(%error, "cannot write the Lease that tells other processes of this server's agents");
            }
            tokio::time::sleep(MIN_ADVERTISING_GAP).await;
            let _ = timeout(RENEWAL, held.changed()).await;
        }
    }

    async fn serve_peers(self: Arc<Self>, listener: TcpListener, tls: InternalTls) {
        let connections = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        while let Ok(permit) = connections.clone().acquire_owned().await {
            let Ok((stream, peer)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let (hub, tls) = (self.clone(), tls.clone());
            tokio::spawn(async move {
                let _ = stream.set_nodelay(true);
                match tls.accept(stream).await {
                    Ok(stream) => drop(
                        tunnel::serve(Box::new(stream), move |request| Box::pin(hub.clone().pass_on(request))).await,
                    ),
                    Err(error) => tracing::warn!(%peer, %error, "refused a caller of the relay"),
                }
                drop(permit);
            });
        }
    }

    /// Only to a tunnel that ends here, so no request goes in circles.
    async fn pass_on(self: Arc<Self>, request: Request<ReplyBody>) -> Response<ReplyBody> {
        let Some(sender) = request.uri().host().and_then(|agent| self.local(agent)) else {
            let mut response = tunnel::failure("its agent is not connected");
            response.headers_mut().insert(NOT_HERE, HeaderValue::from_static("true"));
            return response;
        };
        let (head, body) = request.into_parts();
        let sent = match tunnel::read(body, MAX_REQUEST_BYTES).await {
            Ok(body) => tunnel::exchange(sender, Request::from_parts(head, body)).await,
            Err(why) => return tunnel::failure(&why),
        };
        let mut response = sent.unwrap_or_else(|error| tunnel::failure(&broken(&error)));
        response.headers_mut().remove(NOT_HERE);
        response
    }
}
