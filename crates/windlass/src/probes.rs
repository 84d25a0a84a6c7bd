//! `/metrics`, `/healthz` and `/readyz`.

use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::{Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use prometheus_client::encoding::text::encode;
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
    serve_confined(address, None, is_ready, registry).await
}

/// With a `metrics_host`, connections to any other address get only the probes.
pub async fn serve_confined(
    address: SocketAddr,
    metrics_host: Option<IpAddr>,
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
            let is_reached_at = |host| stream.local_addr().is_ok_and(|local| local.ip().to_canonical() == host);
            let (is_ready, registry) =
                (is_ready.clone(), metrics_host.is_none_or(is_reached_at).then(|| registry.clone()));
            let service = hyper::service::service_fn(move |request| {
                std::future::ready(Ok::<_, Infallible>(answer(request.uri().path(), is_ready(), registry.as_deref())))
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

fn answer(path: &str, is_ready: bool, registry: Option<&Registry>) -> Response<String> {
    let mut response = Response::new(String::new());
    let (status, text) = match path {
        "/metrics" if registry.is_none() => (StatusCode::FORBIDDEN, "the metrics are not served at this address\n"),
        "/metrics" if registry.is_some_and(|registry| encode(response.body_mut(), registry).is_ok()) => {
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

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn metrics_that_are_confined_to_another_host_leave_the_probes_open() {
        for (metrics_host, statuses) in [("127.0.0.1", ["200", "200"]), ("127.0.0.2", ["403", "200"])] {
            let address = SocketAddr::from(([127, 0, 0, 1], windlass_testbed::free_port().unwrap()));
            serve_confined(address, metrics_host.parse().ok(), || true, Registry::default()).await.unwrap();
            for (path, status) in ["/metrics", "/readyz"].into_iter().zip(statuses) {
                let (mut stream, mut reply) = (tokio::net::TcpStream::connect(address).await.unwrap(), String::new());
                stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).await.unwrap();
                stream.read_to_string(&mut reply).await.unwrap();
                assert_eq!(reply.split(' ').nth(1), Some(status), "{path} at {metrics_host}");
            }
        }
    }
}
