//! Git's smart HTTP protocol on loopback, served by `git http-backend`.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::process::run_bytes;
use crate::repo::git_command;
use crate::{Repo, Result, Scratch};

/// Serves its repositories for fetching, to anyone, until it is dropped.
pub struct GitServer {
    address: SocketAddr,
    directory: Scratch,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    stopped: bool,
    /// By URL path, such as `/shop.git`.
    unavailable: HashSet<String>,
    contacts: HashMap<String, usize>,
}

impl GitServer {
    pub fn start() -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let server = Self { address: listener.local_addr()?, directory: Scratch::new("git")?, state: Arc::default() };
        let (root, state) = (server.directory.path().to_owned(), server.state.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().take_while(|_| !state.lock().stopped).flatten() {
                let (root, state) = (root.clone(), state.clone());
                // A failure closes the connection, which the client reports.
                std::thread::spawn(move || serve(&stream, &root, &state));
            }
        });
        Ok(server)
    }

    /// Makes an empty repository.
    pub fn repo(&self, name: &str) -> Result<Repo> {
        Repo::served_at(&self.directory, name, format!("http://{}/{name}", self.address))
    }

    /// Any repository in this directory is served, under its name.
    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// An unavailable repository answers every request with 503.
    pub fn set_available(&self, repo: &Repo, available: bool) {
        let unavailable = &mut self.state.lock().unavailable;
        if available {
            unavailable.remove(&self.url_path(repo));
        } else {
            unavailable.insert(self.url_path(repo));
        }
    }

    /// How often a client has asked for the repository's refs, as each fetch and each `ls-remote` does once.
    pub fn contacts(&self, repo: &Repo) -> usize {
        self.state.lock().contacts.get(&self.url_path(repo)).copied().unwrap_or_default()
    }

    fn url_path(&self, repo: &Repo) -> String {
        repo.url().trim_start_matches(&format!("http://{}", self.address)).to_owned()
    }
}

impl Drop for GitServer {
    fn drop(&mut self) {
        self.state.lock().stopped = true;
        // Wakes the thread that accepts connections.
        let _ = TcpStream::connect(self.address);
    }
}

#[derive(Clone, Debug)]
pub struct HttpRequest {
    pub method: String,
    pub path: String,
    pub query: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

/// Answers one request. The end of the connection ends the body.
fn serve(mut stream: &TcpStream, root: &Path, state: &Mutex<State>) -> Result<()> {
    let request = read_request(stream)?;
    let repo = request.path.trim_end_matches("/info/refs").trim_end_matches("/git-upload-pack");
    if request.path.ends_with("/info/refs") {
        *state.lock().contacts.entry(repo.to_owned()).or_default() += 1;
    }
    let is_unavailable = state.lock().unavailable.contains(repo);
    let reply = if is_unavailable { b"Status: 503 Unavailable\r\n\r\n".to_vec() } else { run_backend(&request, root)? };

    // A CGI reply is an HTTP reply without the first line. Its status, unless that is 200, is the first header.
    let status_line = reply.strip_prefix(b"Status: ").and_then(|rest| rest.split(|&byte| byte == b'\r').next());
    let status = status_line.unwrap_or(b"200 OK");
    Ok(stream.write_all(&[b"HTTP/1.1 ", status, b"\r\nConnection: close\r\n", &reply].concat())?)
}

/// git sends a body in chunks only past a megabyte, which no fetch from these repositories comes near.
pub(crate) fn read_request(stream: impl Read) -> Result<HttpRequest> {
    let mut reader = BufReader::new(stream);
    let mut head = (&mut reader).lines().map_while(|line| line.ok().filter(|line| !line.is_empty()));
    let first_line = head.next().unwrap_or_default();
    let mut words = first_line.split(' ');
    let (method, target) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let headers: HashMap<_, _> = head
        .filter_map(|line| line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())))
        .collect();
    let mut body = vec![0; headers.get("content-length").and_then(|length| length.parse().ok()).unwrap_or(0)];
    reader.read_exact(&mut body)?;
    Ok(HttpRequest { method: method.to_owned(), path: path.to_owned(), query: query.to_owned(), headers, body })
}

fn run_backend(request: &HttpRequest, root: &Path) -> Result<Vec<u8>> {
    let header = |name: &str| request.headers.get(name).map_or("", String::as_str);
    let mut command = git_command();
    command.arg("http-backend").env("GIT_PROJECT_ROOT", root).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("GIT_PROTOCOL", header("git-protocol")),
        ("REQUEST_METHOD", &request.method),
        ("PATH_INFO", &request.path),
        ("QUERY_STRING", &request.query),
        ("CONTENT_TYPE", header("content-type")),
        ("HTTP_CONTENT_ENCODING", header("content-encoding")),
    ]);
    run_bytes(&mut command, &request.body)
}
