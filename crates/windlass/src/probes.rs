//! `/metrics`, `/healthz` and `/readyz`.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::{Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

/// The port is open to anyone, so its clients must not be able to use up the process's files.
const MAX_CONNECTIONS: usize = 128;
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {address}: {cause}; set WINDLASS_METRICS_LISTEN to a free address")]
pub struct ListenError {
    address: SocketAddr,
    cause: std::io::Error,
}

/// Returns once the port is open.
pub async fn serve(
    address: SocketAddr,
    is_ready: impl Fn() -> bool + Clone + Send + 'static,
    registry: Registry,
) -> Result<(), ListenError> {
    let listener = TcpListener::bind(address).await.map_err(|cause| ListenError { address, cause })?;
    let (registry, connections) = (Arc::new(registry), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
    tokio::spawn(async move {
        while let Ok(permit) = connections.clone().acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let (is_ready, registry) = (is_ready.clone(), registry.clone());
            let service = hyper::service::service_fn(move |request| {
                std::future::ready(Ok::<_, Infallible>(answer(request.uri().path(), is_ready(), &registry)))
            });
            tokio::spawn(async move {
                let _ = http1::Builder::new()
                    .timer(TokioTimer::new())
                    .header_read_timeout(HEADER_TIMEOUT)
                    .serve_connection(TokioIo::new(stream), service)
                    .await;
                drop(permit);
            });
        }
    });
    Ok(())
}

fn answer(path: &str, is_ready: bool, registry: &Registry) -> Response<String> {
    let mut response = Response::new(String::new());
    let (status, text) = match path {
        "/metrics" if prometheus_client::encoding::text::encode(response.body_mut(), registry).is_ok() => {
            response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(OPEN_METRICS));
            return response;
        }
        "/metrics" => (StatusCode::INTERNAL_SERVER_ERROR, "the metrics cannot be encoded\n"),
        "/readyz" if !is_ready => (StatusCode::SERVICE_UNAVAILABLE, "not ready\n"),
        "/healthz" | "/readyz" => (StatusCode::OK, "ok\n"),
        _ => (StatusCode::NOT_FOUND, "there are /metrics, /healthz and /readyz\n"),
    };
    (*response.status_mut(), *response.body_mut()) = (status, text.to_owned());
    response
}
