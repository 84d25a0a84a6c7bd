//! What a request asks for. It is taken apart and built anew, so the API server reads just what the agent judged, and
//! whatever is not understood here is refused.

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use http::{HeaderValue, Method, Request, request};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::Refusal;

pub const JSON: &str = "application/json";
const IMPERSONATE_USER: &str = "impersonate-user";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

const READ_PARAMETERS: &str = "allowWatchBookmarks container continue fieldSelector follow hash labelSelector limit \
    previous resourceVersion sinceSeconds sinceTime tailLines timeoutSeconds timestamps watch";
const WRITE_PARAMETERS: &str = "dryRun fieldManager fieldValidation force";

#[derive(Clone, Debug)]
pub struct Call {
    pub method: Method,
    /// Absent for the version, discovery and OpenAPI documents.
    pub target: Option<Target>,
    path: String,
    query: Vec<(String, String)>,
    pub accept: HeaderValue,
    pub content_type: String,
    /// The service account to act as.
    pub user: Option<String>,
}

/// Empty parts are absent from the path.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Target {
    pub group: String,
    pub namespace: String,
    pub plural: String,
    pub name: String,
    pub subresource: String,
}

impl Target {
    pub fn is(&self, group: &str, plural: &str) -> bool {
        self.group == group && self.plural == plural
    }

    fn parse(segments: &[&str]) -> Result<Option<Self>, Refusal> {
        let (group, rest) = match segments {
            ["version"] | ["api"] | ["api", _] | ["apis"] | ["apis", _] | ["apis", _, _] | ["openapi", "v3", ..] => {
                return Ok(None);
            }
            ["api", _, rest @ ..] => ("", rest),
            ["apis", group, _, rest @ ..] => (*group, rest),
            _ => return Err(Refusal::closed("this path")),
        };
        let (namespace, rest) = match rest {
            ["namespaces", _, "status" | "finalize", ..] => ("", rest),
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
            _ => ("", rest),
        };
        let (plural, name, subresource) = match *rest {
            // The API server takes these for verbs, and reads the rest of the path anew.
            ["watch" | "proxy", ..] => return Err(Refusal::closed("this path")),
            [plural] => (plural, "", ""),
            [plural, name] => (plural, name, ""),
            [plural, name, subresource] => (plural, name, subresource),
            _ => return Err(Refusal::closed("this path")),
        };
        let [group, namespace, plural, name, subresource] =
            [group, namespace, plural, name, subresource].map(str::to_owned);
        Ok(Some(Self { group, namespace, plural, name, subresource }))
    }

    /// These are all that Windlass sends. Left out are those that make credentials, reach into Pods and nodes, or
    /// change objects other than the one in the request: `token`, `exec`, `proxy`, `scale`, `eviction` and so on.
    fn check(&self, method: &Method) -> Result<(), Refusal> {
        match (method.as_str(), !self.name.is_empty(), self.subresource.as_str()) {
            ("GET", _, "") | ("POST", false, "") | ("DELETE", true, "") => Ok(()),
            ("GET" | "PUT" | "PATCH", true, "" | "status") => Ok(()),
            ("GET", true, "log") if self.is("", "pods") => Ok(()),
            ("DELETE", false, _) => Err(Refusal::closed("the deletion of a whole collection")),
            (_, _, "") => Err(Refusal::closed(&format!("{method} on this path"))),
            (_, _, other) => Err(Refusal::closed(&format!("the subresource {other}"))),
        }
    }
}

impl Call {
    pub fn parse(head: &request::Parts) -> Result<Self, Refusal> {
        let decode = |segment| percent_decode_str(segment).decode_utf8().ok().filter(|segment| is_segment(segment));
        let segments: Option<Vec<_>> = head.uri.path().split('/').skip(1).map(decode).collect();
        let segments = segments.ok_or_else(|| Refusal::closed("this path"))?;
        let target = Target::parse(&segments.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
        match &target {
            Some(target) => target.check(&head.method)?,
            None if head.method == Method::GET => {}
            None => return Err(Refusal::closed("a write to this path")),
        }
        let header =
            |name: &str| head.headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
        if head.headers.keys().any(|name| name.as_str().starts_with("impersonate-") && name != IMPERSONATE_USER) {
            return Err(Refusal::closed("the impersonation of anything but a service account"));
        }
        Ok(Self {
            method: head.method.clone(),
            target,
            path: segments.iter().map(|segment| format!("/{}", utf8_percent_encode(segment, RESERVED))).collect(),
            query: parameters(head)?,
            accept: head.headers.get(ACCEPT).cloned().unwrap_or(HeaderValue::from_static(JSON)),
            content_type: header(CONTENT_TYPE.as_str()).unwrap_or_else(|| JSON.to_owned()),
            user: header(IMPERSONATE_USER),
        })
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.query.retain(|(known, _)| known != name);
        self.query.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Asks for the whole object, in a form that the agent can read.
    pub fn in_json(self) -> Self {
        Self { accept: HeaderValue::from_static(JSON), ..self }
    }

    /// The agent's own read of the object that this call is about.
    pub fn lookup(&self) -> Self {
        let subresource = self.target.as_ref().map_or("", |target| &target.subresource);
        let path = self.path.strip_suffix(subresource).unwrap_or(&self.path).trim_end_matches('/').to_owned();
        Self { method: Method::GET, path, query: Vec::new(), user: None, ..self.clone() }.in_json()
    }

    /// No other header is passed on, so the control plane can bring no credentials and ask for no upgrade.
    pub fn build(&self, body: Bytes) -> Result<Request<Bytes>, Refusal> {
        let pair = |(name, value): &(String, String)| format!("{name}={}", utf8_percent_encode(value, RESERVED));
        let query = self.query.iter().map(pair).collect::<Vec<_>>().join("&");
        let mut request = Request::builder()
            .method(&self.method)
            .uri(if query.is_empty() { self.path.clone() } else { format!("{}?{query}", self.path) })
            .header(ACCEPT, &self.accept)
            .header(USER_AGENT, concat!("windlass-agent/", env!("CARGO_PKG_VERSION")));
        if !body.is_empty() {
            request = request.header(CONTENT_TYPE, &self.content_type);
        }
        if let Some(user) = &self.user {
            request = request.header(IMPERSONATE_USER, user);
        }
        request.body(body).map_err(|error| Refusal::Malformed(error.to_string()))
    }
}

fn is_segment(segment: &str) -> bool {
    !matches!(segment, "" | "." | "..") && !segment.contains(['/', '%'])
}

fn parameters(head: &request::Parts) -> Result<Vec<(String, String)>, Refusal> {
    let allowed = if head.method == Method::GET { READ_PARAMETERS } else { WRITE_PARAMETERS };
    let mut all: Vec<(String, String)> = Vec::new();
    for (name, value) in url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()) {
        let is_known = allowed.split(' ').any(|known| known == name) && (name != "dryRun" || value == "All");
        if !is_known || all.iter().any(|(earlier, _)| *earlier == name) {
            return Err(Refusal::closed(&format!("the parameter {name:?} as it is given")));
        }
        all.push((name.into_owned(), value.into_owned()));
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(method: &str, uri: &str) -> Option<Call> {
        Call::parse(&Request::builder().method(method).uri(uri).body(()).ok()?.into_parts().0).ok()
    }

    #[test]
    fn a_path_is_read_as_the_api_server_reads_it() {
        for (uri, parts) in [
            ("/api/v1/namespaces/a", "||namespaces|a|"),
            ("/api/v1/namespaces/a/status", "||namespaces|a|status"),
            ("/api/v1/namespaces/%61/%73ecrets", "|a|secrets||"),
            ("/api/v1/namespaces/a/pods/b/log", "|a|pods|b|log"),
            ("/apis/rbac.authorization.k8s.io/v1/clusterroles/a%3Ab", "rbac.authorization.k8s.io||clusterroles|a:b|"),
        ] {
            let Target { group, namespace, plural, name, subresource } = parse("GET", uri).unwrap().target.unwrap();
            assert_eq!([group, namespace, plural, name, subresource].join("|"), parts);
        }
        for uri in [
            "/",
            "/logs/",
            "/api/v1/secrets/",
            "/api/v1//secrets",
            "/api/v1/watch/secrets",
            "/api/v1/namespaces/a%2Fsecrets",
            "/api/v1/namespaces/a/finalize",
            "/openapi/v3/%2E%2E/%2E%2E/api/v1/secrets",
            "/api/v1/secrets?fieldSelector=a&fieldSelector=b",
        ] {
            assert!(parse("GET", uri).is_none(), "{uri}");
        }
    }

    #[test]
    fn what_is_sent_on_means_what_was_asked() {
        let pieces =
            "api/v1 apis/g/v namespaces secrets pods a a%3Fb %2F %252F .. status log watch é ?watch=1 &limit=a%26b ;";
        let (pieces, mut random): (Vec<_>, _) = (pieces.split(' ').collect(), fastrand::Rng::with_seed(1));
        let mut passed = 0;
        for _ in 0..20_000 {
            let uri: String =
                (0..random.usize(1..7)).map(|_| format!("/{}", pieces[random.usize(..pieces.len())])).collect();
            let Some(asked) = parse("GET", &uri.replace("/?", "?").replace("/&", "&")) else { continue };
            let sent = Call::parse(&asked.build(Bytes::new()).unwrap().into_parts().0).unwrap();
            assert_eq!((asked.target, asked.path, asked.query), (sent.target, sent.path, sent.query), "{uri}");
            passed += 1;
        }
        assert!(passed > 100);
    }
}
