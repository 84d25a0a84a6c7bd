//! Sends spans in batches. What the collector does not take is dropped, so that it can cost neither time nor memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use http::HeaderMap;
use http::uri::Authority;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::net::TcpStream;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use windlass_grpc::{Channel, Stream};

use crate::TraceLayer;
use crate::encode::{self, Span, Value};

const CALL: &str = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";
const QUEUED_SPANS: usize = 8192;
const SPANS_IN_BATCH: usize = 512;
const GATHERING_TIME: Duration = Duration::from_millis(500);
const EXPORT_TIME: Duration = Duration::from_secs(10);
const FLUSH_TIME: Duration = Duration::from_secs(2);
const MAX_REPLY_BYTES: usize = 64 << 10;

type Failure = Box<dyn std::error::Error + Send + Sync>;

pub(crate) struct Collector {
    pub authority: Authority,
    pub is_encrypted: bool,
    pub headers: HeaderMap,
    pub resource: Vec<(String, Value)>,
}

/// Spans are sent for as long as this lives.
pub struct Exporter {
    stop: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

impl Exporter {
    pub(crate) fn start(collector: Collector, sample_ratio: f64) -> (TraceLayer, Self) {
        let ((ended, queue), (stop, stopped)) = (mpsc::channel(QUEUED_SPANS), oneshot::channel());
        let dropped = Arc::<AtomicU64>::default();
        let task = tokio::spawn(collector.feed(queue, dropped.clone(), stopped));
        (TraceLayer { ended, dropped, sample_ratio }, Self { stop, task })
    }

    /// Sends the spans that have ended, unless that takes long.
    pub async fn finish(self) {
        drop(self.stop);
        let _ = timeout(FLUSH_TIME, self.task).await;
    }
}

impl Collector {
    async fn feed(self, mut queue: mpsc::Receiver<Span>, dropped: Arc<AtomicU64>, mut stopped: oneshot::Receiver<()>) {
        let (mut channel, mut is_failing, collector) = (None, false, self.authority.as_str());
        while !(queue.is_closed() && queue.is_empty()) {
            if queue.len() < SPANS_IN_BATCH && !queue.is_closed() && timeout(GATHERING_TIME, &mut stopped).await.is_ok()
            {
                queue.close();
            }
            let spans: Vec<_> = std::iter::from_fn(|| queue.try_recv().ok()).take(SPANS_IN_BATCH).collect();
            if spans.is_empty() {
                continue;
            }
            let sent = timeout(EXPORT_TIME, self.send(&mut channel, &spans)).await;
            if let Err(error) = sent.unwrap_or_else(|_| Err("it did not answer in time".into())) {
                dropped.fetch_add(spans.len() as u64, Ordering::Relaxed);
                if !std::mem::replace(&mut is_failing, true) {
                    tracing::warn!(collector, %error, "traces cannot be sent; check WINDLASS_OTLP_ADDRESS and WINDLASS_OTLP_INSECURE");
                }
            } else if let lost @ 1.. = dropped.swap(0, Ordering::Relaxed) {
                is_failing = false;
                tracing::warn!(collector, lost, "traces are being sent, but some spans were lost");
            }
        }
    }

    /// The connection is kept only if it has worked.
    async fn send(&self, kept: &mut Option<Channel>, spans: &[Span]) -> Result<(), Failure> {
        let channel = match kept.take().filter(|channel| !channel.is_closed()) {
            Some(channel) => channel,
            None => Channel::open(self.connect().await?, None).await?,
        };
        let scheme = if self.is_encrypted { "https" } else { "http" };
        let head = http::Request::post(format!("{scheme}://{}{CALL}", self.authority));
        let head = self.headers.iter().fold(head, |head, (name, value)| head.header(name, value));
        channel.call(head, "application/grpc", encode::request(&self.resource, spans), MAX_REPLY_BYTES).await?;
        *kept = Some(channel);
        Ok(())
    }

    async fn connect(&self) -> Result<Box<dyn Stream>, Failure> {
        let stream = TcpStream::connect(self.authority.as_str()).await?;
        stream.set_nodelay(true)?;
        if !self.is_encrypted {
            return Ok(Box::new(stream));
        }
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, and is what the rest of the program uses"
        )]
        let cryptography = rustls::crypto::ring::default_provider();
        let config = ClientConfig::builder_with_provider(cryptography.into()).with_safe_default_protocol_versions()?;
        let mut config = config.with_platform_verifier()?.with_no_client_auth();
        config.alpn_protocols = vec![b"h2".to_vec()];
        let name = ServerName::try_from(self.authority.host().trim_matches(['[', ']']).to_owned())?;
        Ok(Box::new(TlsConnector::from(Arc::new(config)).connect(name, stream).await?))
    }
}
