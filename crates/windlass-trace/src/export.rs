//! Sends spans in batches. What the collector does not take is dropped, so that it can cost neither time nor memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use http::HeaderMap;
use http::uri::Authority;
use hyper_util::rt::TokioIo;
use opentelemetry::KeyValue;
use opentelemetry::trace::{Status, TracerProvider};
use opentelemetry_otlp::{WithExportConfig, WithTonicConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{
    BatchConfigBuilder, BatchSpanProcessor, Sampler, SdkTracerProvider, SpanData, SpanExporter,
};
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio::runtime::Handle;
use tokio_rustls::TlsConnector;
use tokio_util::either::Either;
use tonic::metadata::MetadataMap;
use tonic::transport::{Channel, Endpoint};
use tracing::Subscriber;
use tracing_subscriber::Layer;
use tracing_subscriber::registry::LookupSpan;
use windlass_http::tls::Tls;

const QUEUED_SPANS: usize = 8192;
const GATHERING_TIME: Duration = Duration::from_millis(500);
const EXPORT_TIME: Duration = Duration::from_secs(10);
const FLUSH_TIME: Duration = Duration::from_secs(2);
const PING_INTERVAL: Duration = Duration::from_secs(10);

pub(crate) type Failure = Box<dyn std::error::Error + Send + Sync>;

pub(crate) struct Collector {
    pub authority: Authority,
    pub is_encrypted: bool,
    pub headers: HeaderMap,
    pub resource: Vec<KeyValue>,
}

/// Spans are sent for as long as this lives.
pub struct Exporter(SdkTracerProvider);

impl Exporter {
    pub(crate) fn start(collector: Collector, sample_ratio: f64) -> Result<Self, Failure> {
        let otlp = opentelemetry_otlp::SpanExporter::builder()
            .with_tonic()
            .with_channel(collector.channel()?)
            .with_metadata(MetadataMap::from_headers(collector.headers))
            .with_timeout(EXPORT_TIME)
            .build()?;
        let sender =
            Sender { otlp, runtime: Handle::current(), collector: collector.authority, lost: AtomicU64::new(0) };
        let batches =
            BatchConfigBuilder::default().with_max_queue_size(QUEUED_SPANS).with_scheduled_delay(GATHERING_TIME);
        let provider = SdkTracerProvider::builder()
            .with_span_processor(BatchSpanProcessor::builder(sender).with_batch_config(batches.build()).build())
            .with_sampler(Sampler::ParentBased(Box::new(Sampler::TraceIdRatioBased(sample_ratio))))
            .with_resource(Resource::builder_empty().with_attributes(collector.resource).build());
        Ok(Self(provider.build()))
    }

    /// To be given a filter that lets only [`crate::TARGET`] through.
    pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(&self) -> impl Layer<S> + use<S> {
        let layer = tracing_opentelemetry::layer().with_tracer(self.0.tracer("windlass"));
        layer.with_location(false).with_threads(false).with_target(false).with_tracked_inactivity(false)
    }

    /// Sends the spans that have ended, unless that takes long.
    pub async fn finish(self) {
        let _ = tokio::task::spawn_blocking(move || self.0.shutdown_with_timeout(FLUSH_TIME)).await;
    }
}

impl Collector {
    /// TLS is added here and not by tonic, so that certificates are judged as everywhere else.
    fn channel(&self) -> Result<Channel, Failure> {
        let name = ServerName::try_from(self.authority.host().trim_matches(['[', ']']).to_owned())?;
        let config = self.is_encrypted.then(|| Tls::default().config(&["h2"])).transpose()?;
        let (tls, authority) = (config.map(|config| TlsConnector::from(Arc::new(config))), self.authority.clone());
        let connector = tower::service_fn(move |_| {
            let (tls, name, authority) = (tls.clone(), name.clone(), authority.clone());
            async move {
                let stream = TcpStream::connect(authority.as_str()).await?;
                stream.set_nodelay(true)?;
                std::io::Result::Ok(TokioIo::new(match tls {
                    Some(tls) => Either::Left(tls.connect(name, stream).await?),
                    None => Either::Right(stream),
                }))
            }
        });
        let origin = format!("{}://{}", if self.is_encrypted { "https" } else { "http" }, self.authority);
        let endpoint = Endpoint::from_shared(format!("http://{}", self.authority))?.origin(origin.parse()?);
        let endpoint =
            endpoint.connect_timeout(EXPORT_TIME).timeout(EXPORT_TIME).http2_keep_alive_interval(PING_INTERVAL);
        Ok(endpoint.connect_with_connector_lazy(connector))
    }
}

/// Marks the spans that failed, and tells the log when the collector stops taking them.
#[derive(Debug)]
struct Sender {
    otlp: opentelemetry_otlp::SpanExporter,
    /// The library exports on a thread of its own, which has no timers.
    runtime: Handle,
    collector: Authority,
    lost: AtomicU64,
}

impl SpanExporter for Sender {
    async fn export(&self, mut spans: Vec<SpanData>) -> OTelSdkResult {
        for span in &mut spans {
            if span.attributes.iter().any(|attribute| attribute.key.as_str() == "error.type") {
                span.status = Status::error("");
            }
        }
        let (count, collector) = (spans.len() as u64, self.collector.as_str());
        let mut sending = std::pin::pin!(self.otlp.export(spans));
        let outcome = std::future::poll_fn(|context| {
            let _runtime = self.runtime.enter();
            sending.as_mut().poll(context)
        });
        let outcome = outcome.await;
        if let Err(error) = &outcome {
            if self.lost.fetch_add(count, Ordering::Relaxed) == 0 {
                tracing::warn!(collector, %error, "traces cannot be sent; check WINDLASS_OTLP_ADDRESS and WINDLASS_OTLP_INSECURE");
            }
        } else if let lost @ 1.. = self.lost.swap(0, Ordering::Relaxed) {
            tracing::warn!(collector, lost, "traces are being sent, but some spans were lost");
        }
        outcome
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.otlp.set_resource(resource);
    }
}
