//! HTTP: the port, and what each request on it is.

mod agents;
mod badge;
mod browser;
mod cookies;
mod drain;
mod grpc;
mod listen;
mod proxy;
mod rest;
mod session;
mod sign_on;
mod site;
mod terminal;
pub(crate) mod tls;
pub(crate) mod unread;

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use http::header::{self, AsHeaderName};
use http::{HeaderMap, HeaderValue, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Body as _;
use url::form_urlencoded;

pub use self::listen::{ListenError, Port};
pub use self::site::{Site, SubPath, UiFiles};
use crate::server::Credentials;
use crate::{Code, Error, Server, webhook};

const BODY_TIMEOUT: Duration = Duration::from_secs(60);
/// A body of this size takes nothing from the budget, so a flood of large webhooks cannot stop ordinary calls.
const SMALL_BODY_BYTES: usize = 64 << 10;

pub type Body = UnsyncBoxBody<Bytes, Infallible>;
pub(crate) type RequestBody = UnsyncBoxBody<Bytes, hyper::Error>;
pub(crate) type Request = http::Request<RequestBody>;
pub(crate) type Response = http::Response<Body>;

/// Marks a request that came over TLS.
#[derive(Clone, Copy)]
struct Encrypted;

impl Server {
    /// Answers a REST request without a socket, a token or the policy. It is for a program that runs the server in its
    /// own process, where the rights of its kubeconfig are the only limit. `user` is the name to record.
    pub async fn answer_as_operator(
        self: &Arc<Self>,
        user: &str,
        request: http::Request<Bytes>,
    ) -> http::Response<Body> {
        let request = request.map(|body| Full::new(body).map_err(|never| match never {}).boxed_unsync());
        rest::answer(self, Ok(Credentials::Operator(user.into())), request).await
    }

    /// The terminal, extensions and the API's calls ask for a token. The rest is open to anyone, and so is the web UI,
    /// which holds no data.
    async fn answer(self: &Arc<Self>, mut request: Request) -> Response {
        let (site, is_grpc) =
            (self.site(), header_text(request.headers(), header::CONTENT_TYPE).starts_with("application/grpc"));
        let is_under_root = site.enter(&mut request);
        // A login or a log-out sets the cookies itself.
        let keeps_session = !request.uri().path().starts_with("/auth/") && request.uri().path() != "/api/v1/session";
        let renewed = if keeps_session { session::resume(self, request.headers()).boxed().await } else { None };
        let renewed = renewed.map(|session| (session, cookies::Jar::of(self, &request)));
        let mut response = match (request.method().as_str(), request.uri().path()) {
            ("GET", "/healthz") => Ok(text(StatusCode::OK, "ok")),
            ("GET", windlass_agent::PATH) => agents::answer(self, request),
            ("POST", "/api/admission") => crate::admission::answer(self, request).await,
            ("POST", _) if is_grpc => Ok(grpc::answer(self, browser::credentials(self, &request), request).await),
            // The kubelet, the API server, agents and gRPC may know nothing of a root path. All that follows does.
            ("GET", path) if !is_under_root && [site.root_path.as_str(), "/"].contains(&path) => {
                redirect(StatusCode::TEMPORARY_REDIRECT, &site.home())
            }
            _ if !is_under_root => Err(Error::not_found(format!("this server is under {}/", site.root_path.as_str()))),
            ("GET", "/swagger.json") => Ok(self.openapi()),
            ("POST", "/api/webhook") => webhook::answer(self, request).await,
            ("GET", "/auth/login" | "/auth/callback") => sign_on::answer(self, request).await,
            ("GET" | "POST", "/auth/logout") => sign_on::log_out(self, request).await,
            ("GET" | "HEAD", "/api/badge") => Ok(badge::answer(self, &request)),
            (_, path) if path.starts_with("/api/dex/") => proxy::to_dex(self, request).boxed().await,
            (_, path) if path.starts_with("/extensions/") && site.proxies_extensions => {
                proxy::to_extension(self, request).boxed().await
            }
            (_, path) if path.starts_with("/extensions/") => {
                Err(Error::not_found("proxy extensions are off; set WINDLASS_ENABLE_PROXY_EXTENSION"))
            }
            ("GET", "/terminal") => terminal::answer(self, request).boxed().await,
            ("GET" | "HEAD", path) if !path.starts_with("/api/") && !path.starts_with("/auth/") => {
                site.serve(request).await
            }
            _ if !site.takes_content_of(&request) => {
                let mut response =
                    rest::failure(&Error::invalid("the Content-Type is not in server.api.content.types"));
                *response.status_mut() = StatusCode::UNSUPPORTED_MEDIA_TYPE;
                Ok(response)
            }
            _ => Ok(rest::answer(self, browser::credentials(self, &request), request).await),
        }
        .unwrap_or_else(|error| rest::failure(&error));
        if let Some((session, jar)) = renewed {
            session.store(self, &jar, &mut response);
            // No cache may pass the cookies on with a file of the UI.
            response.headers_mut().remove(header::CACHE_CONTROL);
        }
        for (name, value) in [(header::CACHE_CONTROL, "no-store"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")] {
            response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
        }
        response.headers_mut().insert(header::X_FRAME_OPTIONS, site.frame_options());
        response
    }

    fn openapi(&self) -> Response {
        let served = windlass_wire::calls().iter().filter(|call| self.registry.access(call.name).is_some());
        let (mut document, base) = (windlass_wire::openapi(served), self.site().base_href.as_str());
        if !base.is_empty() {
            document["basePath"] = base.into();
        }
        json(StatusCode::OK, document.to_string())
    }

    /// Reads a request's body, within limits of its size, its time and the memory of all bodies together.
    pub(crate) async fn read(&self, mut body: RequestBody, limit: usize) -> Result<Vec<u8>, Error> {
        let too_large = || Error::invalid(format!("the request is larger than the limit of {limit} bytes"));
        if body.size_hint().lower() > limit as u64 {
            return Err(too_large());
        }
        let read = async {
            let busy = || Error::new(Code::ResourceExhausted, "the server is receiving too much at once; try again");
            let (mut bytes, mut share) = (Vec::new(), self.body_budget.try_acquire_many(0).map_err(|_| busy())?);
            while let Some(frame) = body.frame().await {
                let chunk = frame.map_err(|_| Error::invalid("the request broke off"))?.into_data().unwrap_or_default();
                let fits = |_: &u32| bytes.len().saturating_add(chunk.len()) <= limit;
                let size = u32::try_from(chunk.len()).ok().filter(fits).ok_or_else(too_large)?;
                if bytes.len() + chunk.len() > SMALL_BODY_BYTES {
                    share.merge(self.body_budget.try_acquire_many(size).map_err(|_| busy())?);
                }
                bytes.extend_from_slice(&chunk);
            }
            Ok(bytes)
        };
        let late = |_| Error::new(Code::DeadlineExceeded, "the request's body took too long to arrive");
        tokio::time::timeout(BODY_TIMEOUT, read).await.map_err(late)?
    }
}

/// Empty where the header is absent, or no text.
pub(crate) fn header_text(headers: &HeaderMap, name: impl AsHeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

pub(crate) fn json(status: StatusCode, json: String) -> Response {
    respond(status, "application/json", Full::from(json).boxed_unsync())
}

pub(crate) fn text(status: StatusCode, line: &str) -> Response {
    respond(status, "text/plain; charset=utf-8", Full::from(format!("{line}\n")).boxed_unsync())
}

fn redirect(status: StatusCode, location: &str) -> Result<Response, Error> {
    let mut response = text(status, "");
    let location = HeaderValue::from_str(location).map_err(|_| Error::invalid("the address to go to is invalid"))?;
    response.headers_mut().insert(header::LOCATION, location);
    Ok(response)
}

fn respond(status: StatusCode, content_type: &'static str, body: Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

/// The host and port that the client asked for. HTTP/2 has them in the URI.
fn host(request: &Request) -> &str {
    request.uri().authority().map_or_else(|| header_text(request.headers(), header::HOST), |host| host.as_str())
}

fn query(request: &Request) -> HashMap<String, String> {
    form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes()).into_owned().collect()
}
