//! Where the server lies in a site's paths, and the files of the web UI.

use std::io::Read;
use std::path::PathBuf;
use std::str::FromStr;

use bytes::Bytes;
use http::header::{self, HeaderName};
use http::{HeaderValue, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Body as _;
use windlass_core::settings::parameters::ServerParameters;

use super::{Request, Response, header_text, respond, text};
use crate::{DexServer, Error};

const INDEX: &str = "index.html";
/// Each file in it has a hash of its content in its name.
const HASHED_DIRECTORY: &str = "assets/";
const NO_UI: &str = "This windlass was built without its web UI. Build it with Node.js, or set WINDLASS_UI_DIR.";

const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
     font-src 'self'; connect-src 'self'; manifest-src 'self'; base-uri 'self'; form-action 'self'";
const FRAME_ANCESTORS: &str = "frame-ancestors";

const PAGE_HEADERS: [(&str, &str); 3] = [
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
];

#[derive(Default)]
pub struct Site {
    /// What the path of each request begins with.
    pub root_path: SubPath,
    /// What paths begin with in the browser. It differs where a proxy removes a prefix.
    pub base_href: SubPath,
    pub files: UiFiles,
    /// TLS, and the operator's rules for browsers.
    pub parameters: ServerParameters,
    /// What `/api/dex` leads to.
    pub dex: DexServer,
    /// Whether `/extensions` is served.
    pub proxies_extensions: bool,
}

/// Empty, or a path that begins with a slash and does not end with one. It needs no escaping in a page or a header.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SubPath(String);

pub enum UiFiles {
    /// Each path with its content, compressed with gzip.
    Embedded(&'static [(&'static str, &'static [u8])]),
    /// It is read at each request.
    Directory(PathBuf),
}

impl Default for UiFiles {
    fn default() -> Self {
        Self::Embedded(&[])
    }
}

fn is_plain(segment: &str) -> bool {
    let is_allowed = |character: char| character.is_ascii_alphanumeric() || "-._~".contains(character);
    !segment.is_empty() && !segment.starts_with('.') && segment.chars().all(is_allowed)
}

impl FromStr for SubPath {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().trim_matches('/') {
            "" => Ok(Self::default()),
            path if path.split('/').all(is_plain) => Ok(Self(format!("/{path}"))),
            _ => Err("it must be a path such as /cd, of letters, digits, hyphens, underscores and dots"),
        }
    }
}

impl SubPath {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Site {
    /// Takes the root path off the request. Returns whether it was under that.
    pub(super) fn enter(&self, request: &mut Request) -> bool {
        let root = self.root_path.as_str();
        let rest = request.uri().path_and_query().and_then(|whole| whole.as_str().strip_prefix(root));
        let Some(rest) = rest.filter(|rest| !root.is_empty() && rest.starts_with('/')) else { return root.is_empty() };
        let mut parts = request.uri().clone().into_parts();
        parts.path_and_query = rest.parse().ok();
        http::Uri::from_parts(parts).map(|uri| *request.uri_mut() = uri).is_ok()
    }

    /// The path of the UI's first page, as the browser has it.
    pub(super) fn home(&self) -> String {
        format!("{}/", self.base_href.as_str())
    }

    pub(super) fn has_ui(&self) -> bool {
        !matches!(self.files, UiFiles::Embedded([]))
    }

    /// A file of the UI. Any other path is one of the UI's own pages, unless it looks like a file that is missing.
    pub(super) async fn serve(&self, request: Request) -> Result<Response, Error> {
        let (path, headers) = (request.uri().path().trim_start_matches('/'), request.headers());
        let is_hashed = path.starts_with(HASHED_DIRECTORY);
        let is_page = !is_hashed && (path == INDEX || !path.contains('.') || is_navigation(&request));
        let takes_gzip = takes_gzip(header_text(headers, header::ACCEPT_ENCODING));
        let mut response = match self.files.read(path, takes_gzip).await?.filter(|_| path != INDEX) {
            Some((content, is_compressed)) => {
                let mut response = respond(StatusCode::OK, content_type(path), Full::new(content).boxed_unsync());
                let encoding = is_compressed.then_some((header::CONTENT_ENCODING, "gzip"));
                let forever = is_hashed.then_some((header::CACHE_CONTROL, "public, max-age=31536000, immutable"));
                for (name, value) in encoding.into_iter().chain(forever).chain([(header::VARY, "Accept-Encoding")]) {
                    response.headers_mut().insert(name, HeaderValue::from_static(value));
                }
                response
            }
            None if is_page => self.index().await?,
            None => return Err(Error::not_found(format!("there is nothing at /{path}"))),
        };
        let page_headers =
            PAGE_HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)));
        response.headers_mut().extend(page_headers);
        let policy = HeaderValue::from_str(&self.content_security_policy()).map_err(Error::internal)?;
        response.headers_mut().insert(header::CONTENT_SECURITY_POLICY, policy);
        Ok(response)
    }

    /// A browser enforces each of the policies between commas, so the operator's can only add to the UI's own. Who may
    /// frame the UI is the operator's to say.
    fn content_security_policy(&self) -> String {
        let configured = self.parameters.content_security_policy.as_deref();
        let directives = configured.into_iter().flat_map(|policy| policy.split([';', ',']));
        let names_ancestors = directives
            .filter_map(|directive| directive.split_whitespace().next())
            .any(|name| name.eq_ignore_ascii_case(FRAME_ANCESTORS));
        // A browser disregards X-Frame-Options where a policy names the ancestors.
        let is_denied =
            self.parameters.frame_options.as_ref().is_some_and(|options| options.eq_ignore_ascii_case("deny"));
        let own = match (is_denied, names_ancestors) {
            (_, true) => CONTENT_POLICY.to_owned(),
            (true, false) => format!("{CONTENT_POLICY}; {FRAME_ANCESTORS} 'none'"),
            (false, false) => format!("{CONTENT_POLICY}; {FRAME_ANCESTORS} 'self'"),
        };
        configured.map_or_else(|| own.clone(), |configured| format!("{configured}, {own}"))
    }

    pub(super) fn frame_options(&self) -> HeaderValue {
        let configured = self.parameters.frame_options.as_deref().and_then(|text| HeaderValue::from_str(text).ok());
        configured.unwrap_or(HeaderValue::from_static("sameorigin"))
    }

    /// Whether `server.api.content.types` lets this REST request in. One with no content need not name a type.
    pub(super) fn takes_content_of(&self, request: &Request) -> bool {
        let Some(allowed) = &self.parameters.content_types else { return true };
        let given = header_text(request.headers(), header::CONTENT_TYPE);
        request.method() == http::Method::GET
            || (given.is_empty() && request.body().is_end_stream())
            || allowed.iter().any(|one| !one.is_empty() && one.eq_ignore_ascii_case(given))
    }

    async fn index(&self) -> Result<Response, Error> {
        let Some((page, _)) = self.files.read(INDEX, false).await? else {
            return Ok(text(StatusCode::NOT_FOUND, NO_UI));
        };
        let page =
            String::from_utf8_lossy(&page).replacen("<base href=\"/\"", &format!("<base href=\"{}\"", self.home()), 1);
        Ok(respond(StatusCode::OK, content_type(INDEX), Full::from(page).boxed_unsync()))
    }
}

impl UiFiles {
    /// The content, and whether it is compressed.
    async fn read(&self, path: &str, may_compress: bool) -> Result<Option<(Bytes, bool)>, Error> {
        Ok(match self {
            Self::Directory(directory) if path.split('/').all(is_plain) => {
                tokio::fs::read(directory.join(path)).await.ok().map(|content| (content.into(), false))
            }
            Self::Directory(_) => None,
            Self::Embedded(files) => match files.iter().find(|(name, _)| *name == path) {
                Some((_, compressed)) if may_compress => Some((Bytes::from_static(compressed), true)),
                Some((_, compressed)) => {
                    let mut content = Vec::new();
                    flate2::read::GzDecoder::new(*compressed).read_to_end(&mut content).map_err(Error::internal)?;
                    Some((content.into(), false))
                }
                None => None,
            },
        })
    }
}

/// Whether a person will see the reply in a browser.
pub(super) fn is_navigation(request: &Request) -> bool {
    header_text(request.headers(), header::ACCEPT).contains("text/html")
}

fn takes_gzip(accepted: &str) -> bool {
    let codings = accepted.split(',').map(|coding| coding.split_once(';').unwrap_or((coding, "")));
    let is_refused =
        |weight: &str| weight.trim().strip_prefix("q=").and_then(|weight| weight.parse().ok()) == Some(0.0);
    codings.filter(|(_, weight)| !is_refused(weight)).any(|(name, _)| name.trim().eq_ignore_ascii_case("gzip"))
}

fn content_type(path: &str) -> &'static str {
    match path.rsplit('.').next().unwrap_or_default() {
        "html" => "text/html; charset=utf-8",
        "js" => "text/javascript; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "txt" | "md" => "text/plain; charset=utf-8",
        "json" | "map" | "webmanifest" => "application/json",
        "svg" => "image/svg+xml",
        "png" => "image/png",
        "ico" => "image/x-icon",
        "woff2" => "font/woff2",
        _ => "application/octet-stream",
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_sub_path_has_one_spelling_and_nothing_to_escape() {
        for (given, wanted) in [("", ""), ("/", ""), ("cd", "/cd"), (" /tools/cd-1.0/ ", "/tools/cd-1.0")] {
            assert_eq!(given.parse::<SubPath>().unwrap().as_str(), wanted);
        }
        for given in ["/a//b", "/..", "/a\"><b", "/a;b", "https://cd.example.com/cd"] {
            assert!(given.parse::<SubPath>().is_err(), "{given}");
        }
    }

    #[tokio::test]
    async fn an_embedded_file_is_compressed_only_for_those_who_take_that() {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(b"code").unwrap();
        let compressed: &[u8] = encoder.finish().unwrap().leak();
        let site = Site { files: UiFiles::Embedded(vec![("assets/a.js", compressed)].leak()), ..Site::default() };
        for (accepted, wanted) in [("br, gzip;q=0.5", compressed), ("gzip;q=0", b"code"), ("", b"code")] {
            let body = Full::default().map_err(|never| match never {}).boxed_unsync();
            let request = http::Request::get("/assets/a.js").header("accept-encoding", accepted).body(body).unwrap();
            let response = site.serve(request).await.unwrap();
            assert_eq!(response.headers().contains_key("content-encoding"), wanted == compressed);
            assert_eq!(response.into_body().collect().await.unwrap().to_bytes(), wanted);
        }
    }
}
