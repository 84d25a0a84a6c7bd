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
use windlass_mtls::InternalTls;

use super::timeline::Timeline;
use super::wire::{self, Introduction, Reply, Request};
use super::{ResolvedRefs, channel};
use crate::browse::{DescribeArtifact, DescribeChart, DescribeCommit, ListCharts, ListRefs, ListTags, Resolve};
use crate::connections::{CheckAccess, CheckConnection, RecallConnection};
use crate::edits::IdentifyPaths;
use crate::git_tree::{ListTree, OpenTree, ReadFile};
use crate::local::Local;
use crate::plugins::ListPlugins;
use crate::render::Render;
use crate::render::details::DetailsRequest;
use crate::render::upload::RenderUpload;
use crate::request::SourceRequest;
use crate::{Backend, Freshness, SourceSettings, Sources};

/// Strangers can't use up the process's files, nor end a connection that has proved itself.
const MAX_HANDSHAKES: usize = 256;

impl Sources {
    /// Serves as the repo role. After `stop`, it returns once the calls under way have ended. Sources that
    /// are themselves remote have nothing to serve, and return at once.
    pub async fn serve(self, listener: TcpListener, tls: InternalTls, stop: CancellationToken) {
        let Backend::Local(local) = self.backend else { return };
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
    channel::serve(stream, move |head, message| session.clone().handle(head, message), stop).await;
}

/// One connection. Its caller's credentials go with it.
struct Session {
    local: Arc<Local>,
    introduced: Mutex<Option<Arc<Local>>>,
    timeline: Mutex<Timeline>,
}

impl Session {
    async fn handle(self: Arc<Self>, head: Parts, message: Bytes) -> Result<Vec<u8>, String> {
        let method = head.uri.path().strip_prefix(wire::SERVICE).unwrap_or_default();
        let answer = match method {
            wire::INTRODUCE => return self.introduce(&message).map(|()| Vec::new()),
            CheckAccess::NAME => self.answer::<CheckAccess>(&head, message).boxed(),

            CheckConnection::NAME => self.answer::<CheckConnection>(&head, message).boxed(),
            DescribeArtifact::NAME => self.answer::<DescribeArtifact>(&head, message).boxed(),
            DescribeChart::NAME => self.answer::<DescribeChart>(&head, message).boxed(),
            DescribeCommit::NAME => self.answer::<DescribeCommit>(&head, message).boxed(),
            DetailsRequest::NAME => self.answer::<DetailsRequest>(&head, message).boxed(),
            IdentifyPaths::NAME => self.answer::<IdentifyPaths>(&head, message).boxed(),
            ListCharts::NAME => self.answer::<ListCharts>(&head, message).boxed(),
            ListPlugins::NAME => self.answer::<ListPlugins>(&head, message).boxed(),
            ListRefs::NAME => self.answer::<ListRefs>(&head, message).boxed(),
            ListTags::NAME => self.answer::<ListTags>(&head, message).boxed(),
            ListTree::NAME => self.answer::<ListTree>(&head, message).boxed(),
            OpenTree::NAME => self.answer::<OpenTree>(&head, message).boxed(),
            ReadFile::NAME => self.answer::<ReadFile>(&head, message).boxed(),
            RecallConnection::NAME => self.answer::<RecallConnection>(&head, message).boxed(),
            Render::NAME => self.answer::<Render>(&head, message).boxed(),
            RenderUpload::NAME => self.answer::<RenderUpload>(&head, message).boxed(),
            Resolve::NAME => self.answer::<Resolve>(&head, message).boxed(),
            _ => return Err(format!("version {} has no such call", env!("CARGO_PKG_VERSION"))),
        };
        self.local.shared.metrics.served(method);
        let traceparent = head.headers.get(wire::TRACE_HEADER).and_then(|parent| parent.to_str().ok());
        let span =
            tracing::info_span!(target: "traces", "serve", otel.name = format!("repo/{method}"), otel.kind = "server");
        traceparent.into_iter().for_each(|parent| windlass_trace::continue_from(&span, parent));
        answer.instrument(span).await
    }

    fn introduce(&self, message: &[u8]) -> Result<(), String> {
        let Introduction { cache_key, secrets, argocd_cm, tls_certs, ssh_known_hosts, gpg_keys } =
            wire::decode(message)?;
        let secrets = secrets.into_iter().map(|secret| secret.0).collect();
        let settings = SourceSettings { secrets, argocd_cm, tls_certs, ssh_known_hosts, gpg_keys };
        let local = self.local.for_caller(settings, &cache_key.into()).map_err(|error| error.to_string())?;
        *self.introduced.lock() = Some(Arc::new(local));
        Ok(())
    }

    async fn answer<Q: SourceRequest>(&self, head: &Parts, message: Bytes) -> Result<Vec<u8>, String> {
        let (local, freshness) = self.terms(head)?;
        let Request::<Q> { project, parameters, request } = wire::decode(&message)?;
        drop(message);
        let resolved_refs = Arc::new(ResolvedRefs::default());
        let outcome = local.answer(request, &project, parameters, freshness, Some(resolved_refs.clone())).await;
        wire::encode(&Reply { resolved_refs: resolved_refs.take(), outcome })
    }

    fn terms(&self, head: &Parts) -> Result<(Arc<Local>, Freshness), String> {
        let local = self.introduced.lock().clone().ok_or("the first call must be Introduce")?;
        if !head.headers.contains_key(wire::SINCE_HEADER) {
            return Ok((local, Freshness::Cached));
        }
        let moment = |name| wire::moment(&head.headers, name).ok_or_else(|| format!("{name} must be a number"));
        let (since, sent) = (moment(wire::SINCE_HEADER)?, moment(wire::SENT_HEADER)?);
        Ok((local, Freshness::Since(self.timeline.lock().translate(since, sent, Instant::now()))))
    }
}
