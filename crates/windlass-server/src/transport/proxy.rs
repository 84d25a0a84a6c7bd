//! Passes requests on to Dex and to the services of proxy extensions. Neither ever sees a user's token.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::{StreamExt, stream};
use http::StatusCode;
use http::header::{self, HeaderMap, HeaderValue};
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame;
use percent_encoding::percent_decode_str;
use windlass_http::{Client, Options, Proxy};

use super::{Request, Response, browser, cookies, header_text, redirect};
use crate::server::MAX_REQUEST_BYTES;
use crate::services::extension;
use crate::{Code, Error, Server};

/// Anyone may send to Dex, and its largest request is a SAML response.
const MAX_DEX_REQUEST_BYTES: usize = 1 << 20;
const EXTENSION_STALL_TIMEOUT: Duration = Duration::from_secs(300);

/// Those of one connection (<https://www.rfc-editor.org/rfc/rfc9110#section-7.6.1>), and those that the client sets.
const NOT_FORWARDED: [&str; 11] = [
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

fn forwarded(headers: &HeaderMap, is_withheld: impl Fn(&str) -> bool) -> HeaderMap {
    let of_connection = header_text(headers, header::CONNECTION).to_lowercase();
    let passes = |name: &str| {
        !NOT_FORWARDED.contains(&name) && !is_withheld(name) && !of_connection.split(',').any(|one| one.trim() == name)
    };
    headers
        .iter()
        .filter(|(name, _)| passes(name.as_str()))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

/// The path and query, unless they could lead out of the path that the request was admitted for.
fn target(request: &Request) -> Result<&str, Error> {
    let path = percent_decode_str(request.uri().path()).decode_utf8_lossy();
    let whole = request.uri().path_and_query().map(|whole| whole.as_str());
    whole
        .filter(|_| !path.split(['/', '\\']).any(|segment| segment == ".."))
        .ok_or_else(|| Error::invalid("the path has .. in it"))
}

fn outgoing(
    head: &http::request::Parts,
    url: &str,
    headers: HeaderMap,
    body: Vec<u8>,
) -> Result<windlass_http::Request, Error> {
    let mut request =
        http::Request::builder().method(&head.method).uri(url).body(body.into()).map_err(Error::invalid)?;
    *request.headers_mut() = headers;
    Ok(request)
}

fn unreachable(what: &str, error: &windlass_http::Error) -> Error {
    tracing::warn!(%error, "cannot reach {what}");
    Error::new(Code::Unavailable, format!("{what} cannot be reached; the server's log says why"))
}

pub async fn to_dex(server: &Server, request: Request) -> Result<Response, Error> {
    let config = server.config();
    let route = config.provider.as_ref().and_then(|provider| provider.settings.dex.as_ref());
    let route = route.ok_or_else(|| Error::not_found("Dex is off; set dex.config and url in argocd-cm"))?;
    let url = route.direct(&format!("{}{}", route.url, target(&request)?));
    let mut headers = forwarded(request.headers(), |name| name == "cookie");
    headers.extend(cookies::of_others(request.headers()).map(|others| (header::COOKIE, others)));
    let (head, body) = request.into_parts();
    let request = outgoing(&head, &url, headers, server.read(body, MAX_DEX_REQUEST_BYTES).await?)?;
    let reply = async { route.client()?.send(request).await }.await;
    let (head, body) = reply.map_err(|error| unreachable("Dex at WINDLASS_DEX_SERVER", &error))?.into_parts();
    // Such a page may quote a connector's settings.
    if head.status == StatusCode::INTERNAL_SERVER_ERROR {
        tracing::warn!("Dex failed; its own log says why");
        let page = format!("{}login?error=Dex+failed%3B+its+log+says+why", server.site().home());
        return redirect(StatusCode::SEE_OTHER, &page);
    }
    let mut response = Response::new(Full::new(body).boxed_unsync());
    (*response.status_mut(), *response.headers_mut()) = (head.status, forwarded(&head.headers, |_| false));
    Ok(response)
}

/// One for all requests, so that they share its connections.
fn extension_client() -> Result<&'static Client, windlass_http::Error> {
    static CLIENT: OnceLock<Client> = OnceLock::new();
    if let Some(client) = CLIENT.get() {
        return Ok(client);
    }
    let stall_timeout = Some(EXTENSION_STALL_TIMEOUT);
    let client = Client::new(Options { proxy: Proxy::None, timeout: None, stall_timeout, ..Options::default() })?;
    Ok(CLIENT.get_or_init(|| client))
}

pub async fn to_extension(server: &Arc<Server>, request: Request) -> Result<Response, Error> {
    let caller = server.identify(browser::credentials(server, &request)?, false).await?;
    let whole = target(&request)?.strip_prefix("/extensions/").unwrap_or_default().to_owned();
    let (name, rest) = whole.split_at(whole.find(['/', '?']).unwrap_or(whole.len()));
    let admitted = extension::admit(&caller, name, request.headers()).await;
    if !request.method().is_safe() {
        let (user, outcome) = (caller.name(), if admitted.is_ok() { "OK" } else { "refused" });
        tracing::info!(audit = true, user, extension = name, method = %request.method(), outcome, "an extension's call");
    }
    let (origin, own_headers) = admitted?;
    let is_withheld = |name: &str| ["authorization", "cookie", "token"].contains(&name) || name.starts_with("argocd-");
    let mut headers = forwarded(request.headers(), is_withheld);
    headers.extend(own_headers);
    let (head, body) = request.into_parts();
    let request = outgoing(&head, &format!("{origin}{rest}"), headers, server.read(body, MAX_REQUEST_BYTES).await?)?;
    let reply = async { extension_client()?.open(request).await }.await;
    let reply = reply.map_err(|error| unreachable(&format!("the extension {name}"), &error))?;

    // The reply comes from this server's origin, so it may neither set its cookies nor run scripts there.
    let (status, mut headers) = (reply.status(), forwarded(reply.headers(), |name| name == "set-cookie"));
    // With its length, a client can tell a reply that breaks off from a whole one.
    headers.extend(reply.headers().get(header::CONTENT_LENGTH).map(|length| (header::CONTENT_LENGTH, length.clone())));
    headers.append(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static("sandbox"));
    let frames =
        stream::unfold(reply, |mut reply| async { Some((Ok(Frame::data(reply.chunk().await.ok()??)), reply)) });
    let frames = frames.take_until(async move { caller.server.end_of(&caller.identity).await });
    let mut response = Response::new(StreamBody::new(frames).boxed_unsync());
    (*response.status_mut(), *response.headers_mut()) = (status, headers);
    Ok(response)
}
