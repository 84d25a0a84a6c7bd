//! A JSON service on loopback whose answers a test gives: a stand-in for a Git host's API or a plugin.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde_json::Value;

use crate::git_server::read_request;
use crate::{HttpRequest, Result};

pub struct JsonReply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Value,
}

impl JsonReply {
    pub fn new(status: u16, body: Value) -> Self {
        Self { status, headers: Vec::new(), body }
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

/// Answers one request at a time, until it is dropped.
pub struct WebServer {
    address: SocketAddr,
    requests: Arc<Mutex<Vec<HttpRequest>>>,
}

impl WebServer {
    pub fn start(mut answer: impl FnMut(&HttpRequest) -> JsonReply + Send + 'static) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let server = Self { address: listener.local_addr()?, requests: Arc::default() };
        let requests: Weak<_> = Arc::downgrade(&server.requests);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let request = read_request(&stream).ok().filter(|request| !request.method.is_empty());
                let Some(requests) = requests.upgrade() else { break };
                let Some(request) = request else { continue };
                requests.lock().push(request.clone());
                let JsonReply { status, headers, body } = answer(&request);
                let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
                let body = if status == 304 { String::new() } else { body.to_string() };
                let head = format!("HTTP/1.1 {status} \r\nConnection: close\r\nContent-Length: {}\r\n", body.len());
                // A client that has left needs no answer.
                let _ = stream.write_all(format!("{head}{headers}\r\n{body}").as_bytes());
            }
        });
        Ok(server)
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Every request so far, including one that is not answered yet.
    pub fn requests(&self) -> Vec<HttpRequest> {
        self.requests.lock().clone()
    }
}

impl Drop for WebServer {
    fn drop(&mut self) {
        drop(std::mem::take(&mut self.requests));
        // Wakes the thread that accepts connections.
        let _ = TcpStream::connect(self.address);
    }
}
