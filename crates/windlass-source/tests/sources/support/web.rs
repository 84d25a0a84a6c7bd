//! A web server on loopback: Git by `git http-backend`, other files as they are, and whatever a test puts in front.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use parking_lot::Mutex;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};
use windlass_testbed::Authority;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: String,
    headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }
}

pub struct Reply(Vec<u8>);

impl Reply {
    pub fn new(status: u16, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Self {
        let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let length = if headers.contains("Content-Length") {
            String::new()
        } else {
            format!("Content-Length: {}\r\n", body.as_ref().len())
        };
        Self(
            [format!("HTTP/1.1 {status} -\r\nConnection: close\r\n{length}{headers}\r\n").as_bytes(), body.as_ref()]
                .concat(),
        )
    }

    pub fn ok(body: impl AsRef<[u8]>) -> Self {
        Self::new(200, &[], body)
    }

    pub fn redirect(to: &str) -> Self {
        Self::new(302, &[("Location", to)], "")
    }
}

type Front = Arc<dyn Fn(&Request) -> Option<Reply> + Send + Sync>;

#[derive(Default)]
struct State {
    front: Option<Front>,
    requests: Vec<Request>,
    stopped: bool,
}

pub struct Web {
    pub url: String,
    port: u16,
    state: Arc<Mutex<State>>,
}

impl Web {
    pub fn start(root: &Path) -> Self {
        Self::listen(root.into(), None)
    }

    #[expect(deprecated, reason = "ring is the only provider that is built")]
    pub fn start_tls(root: &Path, authority: &Authority, wants_certificate: bool) -> Self {
        let certificate = |pem: &str| CertificateDer::from_pem_slice(pem.as_bytes()).unwrap();
        let mut builder = ServerConfig::builder().with_no_client_auth();
        if wants_certificate {
            let mut roots = RootCertStore::empty();
            roots.add(certificate(&authority.certificate())).unwrap();
            builder = ServerConfig::builder()
                .with_client_cert_verifier(WebPkiClientVerifier::builder(roots.into()).build().unwrap());
        }
        let identity = authority.server().unwrap();
        let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes()).unwrap();
        Self::listen(
            root.into(),
            Some(builder.with_single_cert(vec![certificate(&identity.certificate)], key).unwrap().into()),
        )
    }

    fn listen(root: PathBuf, tls: Option<Arc<ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let web = Self {
            url: format!("http{}://127.0.0.1:{port}", if tls.is_some() { "s" } else { "" }),
            port,
            state: Arc::default(),
        };
        let state = web.state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !state.lock().stopped) {
                let (root, state, tls) = (root.clone(), state.clone(), tls.clone());
                std::thread::spawn(move || match tls {
                    None => serve(stream, &root, &state),
                    Some(tls) => serve(StreamOwned::new(ServerConnection::new(tls).unwrap(), stream), &root, &state),
                });
            }
        });
        web
    }

    /// Lets `front` answer first. Where it gives nothing, the request is served as usual.
    pub fn intercept(&self, front: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static) {
        self.state.lock().front = Some(Arc::new(front));
    }

    /// Refuses whatever comes without this `Authorization` header.
    pub fn demand(&self, authorization: String) {
        self.intercept(move |request| challenge(request, &authorization));
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().requests.clone()
    }

    pub fn count(&self, path_ending: &str) -> usize {
        self.requests().iter().filter(|request| request.path.ends_with(path_ending)).count()
    }

    pub fn saw_credentials(&self) -> bool {
        self.requests().iter().any(|request| !request.header("authorization").is_empty())
    }
}

impl Drop for Web {
    fn drop(&mut self) {
        self.state.lock().stopped = true;
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

pub fn challenge(request: &Request, authorization: &str) -> Option<Reply> {
    (request.header("authorization") != authorization)
        .then(|| Reply::new(401, &[("WWW-Authenticate", "Basic realm=\"test\"")], ""))
}

fn serve(stream: impl Read + Write, root: &Path, state: &Mutex<State>) -> Option<()> {
    let mut stream = BufReader::new(stream);
    let mut head = (&mut stream).lines().map_while(|line| line.ok().filter(|line| !line.is_empty()));
    let first_line = head.next()?;
    let (method, target) = first_line.rsplit_once(' ')?.0.split_once(' ')?;
    // Asked as a proxy, it answers for every host.
    let target = target.strip_prefix("http://").map_or(Some(target), |rest| rest.get(rest.find('/')?..))?;
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let headers = head
        .filter_map(|line| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.into())))
        .collect();
    let mut request =
        Request { method: method.into(), path: path.into(), query: query.into(), headers, body: Vec::new() };
    (&mut stream).take(request.header("content-length").parse().unwrap_or(0)).read_to_end(&mut request.body).ok()?;

    state.lock().requests.push(request.clone());
    let front = state.lock().front.clone();
    let reply = front.and_then(|front| front(&request)).unwrap_or_else(|| {
        if path.ends_with("/info/refs") || path.ends_with("/git-upload-pack") {
            return git_backend(&request, root);
        }
        std::fs::read(root.join(&path[1..])).map_or_else(|_| Reply::new(404, &[], ""), Reply::ok)
    });
    stream.get_mut().write_all(&reply.0).and_then(|()| stream.get_mut().flush()).ok()
}

fn git_backend(request: &Request, root: &Path) -> Reply {
    let mut command = Command::new("git");
    command.arg("http-backend").env("GIT_PROJECT_ROOT", root).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("GIT_PROTOCOL", request.header("git-protocol")),
        ("REQUEST_METHOD", &request.method),
        ("PATH_INFO", &request.path),
        ("QUERY_STRING", &request.query),
        ("CONTENT_TYPE", request.header("content-type")),
        ("HTTP_CONTENT_ENCODING", request.header("content-encoding")),
    ]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(&request.body);
    let output = child.wait_with_output().unwrap().stdout;
    let (head, body) = output.split_at(output.windows(4).position(|window| window == b"\r\n\r\n").unwrap() + 4);
    let headers: Vec<_> = str::from_utf8(head).unwrap().lines().filter_map(|line| line.split_once(": ")).collect();
    let status =
        headers.iter().find(|(name, _)| *name == "Status").map_or(200, |(_, status)| status[..3].parse().unwrap());
    Reply::new(status, &headers, body)
}
