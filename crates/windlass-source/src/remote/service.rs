//! Answers other processes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::FutureExt;
use http::request::Parts;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;
use windlass_grpc::{CallError, Handler};
use windlass_mtls::InternalTls;

use super::ResolvedRefs;
use super::timeline::Timeline;
use super::wire::{self, Introduction, Reply, Request};
use crate::browse::{DescribeChart, DescribeCommit, ListRefs, Resolve};
use crate::connections::{CheckAccess, CheckAll, CheckConnection, RecallConnection};
use crate::git_tree::{ListTree, OpenTree, ReadFile};
use crate::local::Local;
use crate::render::Render;
use crate::request::SourceRequest;
use crate::{Backend, Freshness, SourceSettings, Sources, limits};

/// Strangers can't use up the process's files, nor end a connection that has proved itself.
const MAX_HANDSHAKES: usize = 256;

impl Sources {
    /// Serves as the repo role. After `stop`, it returns once the calls under way have ended. Sources that
    /// are themselves remote have nothing to serve, and return at once.
    pub async fn serve(self, listener: TcpListener, tls: InternalTls, stop: CancellationToken) {
        let Backend::Local(local) = self.0 else { return };
        let (handshakes, connections) = (Arc::new(Semaphore::new(MAX_HANDSHAKES)), TaskTracker::new());
        let accept = async {
            while let Ok(permit) = handshakes.clone().acquire_owned().await {
                match listener.accept().await {
                    Ok((stream, _)) => {
                        connections.spawn(converse(local.clone(), stream, permit, tls.clone(), stop.clone()));
                    }
                    // The process is out of files, most likely.
                    Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
                }
            }
        };
        stop.run_until_cancelled(accept).await;
        drop(listener);
        connections.close();
        connections.wait().await;
    }
}

async fn converse(
    local: Arc<Local>,
    stream: TcpStream,
    handshake: OwnedSemaphorePermit,
    tls: InternalTls,
    stop: CancellationToken,
) {
    let (Ok(caller), Ok(())) = (stream.peer_addr(), stream.set_nodelay(true)) else { return };
    let stream = match tls.accept(stream).await {
        Ok(stream) => stream,
        // A probe of the port.
        Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => return,
        Err(error) => return tracing::warn!(%caller, %error, "refused a caller of the repo role"),
    };
    drop(handshake);
    let session = Arc::new(Session { local, introduced: Mutex::default(), timeline: Mutex::default() });
    let handler: Handler = Arc::new(move |head, message| session.clone().handle(head, message).boxed());
    windlass_grpc::serve(Box::new(stream), limits::REQUEST_BYTES, handler, stop).await;
}

/// One connection. Its caller's credentials go with it.
struct Session {
    local: Arc<Local>,
    introduced: Mutex<Option<Arc<Local>>>,
    timeline: Mutex<Timeline>,
}

fn invalid(reason: String) -> CallError {
    CallError::status(CallError::INVALID_ARGUMENT, reason)
}

impl Session {
    async fn handle(self: Arc<Self>, head: Parts, message: Bytes) -> Result<Vec<u8>, CallError> {
        let method = head.uri.path().strip_prefix(wire::SERVICE).unwrap_or_default();
        let answer = match method {
            wire::INTRODUCE => return self.introduce(&message).map(|()| Vec::new()),
            CheckAccess::NAME => self.answer::<CheckAccess>(&head, message).boxed(),
            CheckAll::NAME => self.answer::<CheckAll>(&head, message).boxed(),
            CheckConnection::NAME => self.answer::<CheckConnection>(&head, message).boxed(),
            DescribeChart::NAME => self.answer::<DescribeChart>(&head, message).boxed(),
            DescribeCommit::NAME => self.answer::<DescribeCommit>(&head, message).boxed(),
            ListRefs::NAME => self.answer::<ListRefs>(&head, message).boxed(),
            ListTree::NAME => self.answer::<ListTree>(&head, message).boxed(),
            OpenTree::NAME => self.answer::<OpenTree>(&head, message).boxed(),
            ReadFile::NAME => self.answer::<ReadFile>(&head, message).boxed(),
            RecallConnection::NAME => self.answer::<RecallConnection>(&head, message).boxed(),
            Render::NAME => self.answer::<Render>(&head, message).boxed(),
            Resolve::NAME => self.answer::<Resolve>(&head, message).boxed(),
            _ => {
                let reason = format!("version {} has no such call", env!("CARGO_PKG_VERSION"));
                return Err(CallError::status(CallError::UNIMPLEMENTED, reason));
            }
        };
        self.local.shared.metrics.served(method);
        let traceparent = head.headers.get(wire::TRACE_HEADER).and_then(|parent| parent.to_str().ok());
        let span = tracing::info_span!(target: "traces", "serve", otel.name = format!("repo/{method}"), otel.kind = "server", traceparent);
        match answer.instrument(span).await? {
            reply if reply.len() > limits::REPLY_BYTES => Err(CallError::TooLarge(limits::REPLY_BYTES)),
            reply => Ok(reply),
        }
    }

    fn introduce(&self, message: &[u8]) -> Result<(), CallError> {
        let Introduction { cache_key, secrets, argocd_cm, tls_certs, ssh_known_hosts } =
            wire::decode(message).map_err(invalid)?;
        let secrets = secrets.into_iter().map(|secret| secret.0).collect();
        let settings = SourceSettings { secrets, argocd_cm, tls_certs, ssh_known_hosts };
        let local = self.local.for_caller(settings, &cache_key.into()).map_err(|error| invalid(error.to_string()))?;
        *self.introduced.lock() = Some(Arc::new(local));
        Ok(())
    }

    async fn answer<Q: SourceRequest>(&self, head: &Parts, message: Bytes) -> Result<Vec<u8>, CallError> {
        let (local, freshness) = self.terms(head)?;
        let Request::<Q> { project, parameters, request } = wire::decode(&message).map_err(invalid)?;
        drop(message);
        let resolved_refs = Arc::new(ResolvedRefs::default());
        let outcome = local.answer(request, &project, parameters, freshness, Some(resolved_refs.clone())).await;
        wire::encode(&Reply { resolved_refs: resolved_refs.take(), outcome }).map_err(invalid)
    }

    fn terms(&self, head: &Parts) -> Result<(Arc<Local>, Freshness), CallError> {
        let stranger = || CallError::status(CallError::FAILED_PRECONDITION, "the first call must be Introduce");
        let local = self.introduced.lock().clone().ok_or_else(stranger)?;
        if !head.headers.contains_key(wire::SINCE_HEADER) {
            return Ok((local, Freshness::Cached));
        }
        let moment =
            |name| wire::moment(&head.headers, name).ok_or_else(|| invalid(format!("{name} must be a number")));
        let (since, sent) = (moment(wire::SINCE_HEADER)?, moment(wire::SENT_HEADER)?);
        Ok((local, Freshness::Since(self.timeline.lock().translate(since, sent, Instant::now()))))
    }
}
