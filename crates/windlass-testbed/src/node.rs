//! A Node, so that Pods have logs and a shell. The API server gets them from its HTTPS port, as from a kubelet's.

use std::collections::HashMap;
use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Weak};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use crate::git_server::read_request;
use crate::kube::text;
use crate::{Identity, Kube, Result};

/// The annotation of a Pod that holds the log of each of its containers. Lines added to it reach those who follow.
pub const LOG: &str = "testbed.windlass.example/log";

const PAUSE: Duration = Duration::from_millis(200);

/// Takes the Pods of a namespace, or of all, until it is dropped. It keeps the taint of a new Node, so DaemonSets put nothing on it.
pub struct Node {
    kube: Kube,
    name: String,
    address: SocketAddr,
    running: Option<Arc<()>>,
}

impl Node {
    pub(crate) fn start(kube: &Kube, identity: &Identity, namespace: &str) -> Result<Self> {
        let (listener, tls) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, tls(identity)?);
        let (address, running) = (listener.local_addr()?, Arc::new(()));
        let status = json!({
            "addresses": [{"type": "InternalIP", "address": address.ip().to_string()}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": address.port()}},
        });
        let name = if namespace.is_empty() { "testbed".into() } else { format!("testbed-{namespace}") };
        kube.request("POST", "/api/v1/nodes", Some(&json!({"metadata": {"name": name}, "status": status})))?;

        let (client, alive, pods) = (kube.clone(), Arc::downgrade(&running), kube.path("Pod", namespace, ""));
        let node = name.clone();
        std::thread::spawn(move || host_pods(&client, &node, &pods, &alive));
        let (client, alive) = (kube.clone(), Arc::downgrade(&running));
        std::thread::spawn(move || {
            for stream in listener.incoming().take_while(|_| alive.strong_count() > 0).flatten() {
                let (client, tls) = (client.clone(), tls.clone());
                // A failure closes the connection, which the API server reports.
                std::thread::spawn(move || serve(stream, tls, &client));
            }
        });
        Ok(Self { kube: kube.clone(), name, address, running: Some(running) })
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.running.take();
        let _ = self.kube.request("DELETE", &format!("/api/v1/nodes/{}", self.name), None);
        // Wakes the thread that accepts connections.
        let _ = TcpStream::connect(self.address);
    }
}

fn tls(identity: &Identity) -> std::io::Result<Arc<ServerConfig>> {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, which loopback does not need")]
    let provider = rustls::crypto::ring::default_provider();
    let certificate = CertificateDer::from_pem_slice(identity.certificate.as_bytes()).map_err(std::io::Error::other)?;
    let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes()).map_err(std::io::Error::other)?;
    let builder = ServerConfig::builder_with_provider(Arc::new(provider)).with_safe_default_protocol_versions();
    let config = builder.and_then(|builder| builder.with_no_client_auth().with_single_cert(vec![certificate], key));
    config.map(Arc::new).map_err(std::io::Error::other)
}

/// Does the scheduler's part, and the kubelet's in a deletion: a Pod on a Node goes only once the Node says so.
fn host_pods(kube: &Kube, node: &str, pods: &str, alive: &Weak<()>) {
    while alive.strong_count() > 0 {
        for event in kube
            .watch(pods)
            .into_iter()
            .flatten()
            .take_while(|_| alive.strong_count() > 0)
            .filter(|event| event["type"] != "DELETED")
        {
            let (pod, metadata) = (&event["object"], &event["object"]["metadata"]);
            let path = pod_path(text(&metadata["namespace"]), text(&metadata["name"]));
            // A Pod that has gone needs nothing. If the server has, the next watch lists the Pod again.
            if pod["spec"]["nodeName"].is_null() {
                let binding = json!({"metadata": {"name": metadata["name"]}, "target": {"name": node}});
                let _ = kube.request("POST", &format!("{path}/binding"), Some(&binding));
            } else if metadata["deletionGracePeriodSeconds"].as_i64().is_some_and(|seconds| seconds > 0) {
                let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}});
                let _ = kube.request("DELETE", &path, Some(&options));
            }
        }
        std::thread::sleep(PAUSE);
    }
}

fn pod_path(namespace: &str, name: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/pods/{name}")
}

fn serve(stream: TcpStream, tls: Arc<ServerConfig>, kube: &Kube) -> Result<()> {
    let mut stream = StreamOwned::new(ServerConnection::new(tls).map_err(std::io::Error::other)?, stream);
    let request = read_request(&mut stream)?;
    if request.path.starts_with("/exec/") {
        return Ok(crate::shell::serve(stream, &request).map_err(std::io::Error::other)?);
    }
    let ["", "containerLogs", namespace, name, container] = *request.path.split('/').collect::<Vec<_>>() else {
        return Ok(stream.write_all(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")?);
    };
    let query = request.query.replace("%3A", ":");
    let query: HashMap<&str, &str> = query.split('&').filter_map(|pair| pair.split_once('=')).collect();
    let read_pod = || kube.request("GET", &pod_path(namespace, name), None);
    let pod = read_pod()?;
    if pod["status"]["phase"] == "Pending" {
        let why = format!("container {container:?} in pod {name:?} is waiting to start");
        return Ok(write!(stream, "HTTP/1.1 400 Bad Request\r\nContent-Length: {}\r\n\r\n{why}", why.len())?);
    }
    stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n")?;

    let number = |name| query.get(name).and_then(|number| number.parse::<u32>().ok());
    let ago = number("sinceSeconds").map(|seconds| Timestamp::now() - SignedDuration::from_secs(seconds.into()));
    let since = ago.or_else(|| query.get("sinceTime")?.parse().ok()).unwrap_or(Timestamp::MIN);
    let mut lines = log(&pod, container);
    let mut sent = number("tailLines").map_or(0, |tail| lines.len().saturating_sub(tail as usize));
    loop {
        for (time, line) in lines.iter().skip(sent).filter(|(time, _)| *time >= since) {
            let stamp = if query.contains_key("timestamps") { format!("{time:.9} ") } else { String::new() };
            stream.write_all(format!("{stamp}{line}\n").as_bytes())?;
        }
        sent = lines.len();
        if !query.contains_key("follow") || pod["status"]["phase"] != "Running" {
            break;
        }
        std::thread::sleep(PAUSE);
        // The client sends nothing more unless it hangs up.
        stream.sock.set_nonblocking(true)?;
        let has_left = stream.sock.peek(&mut [0]).is_ok();
        stream.sock.set_nonblocking(false)?;
        match read_pod() {
            Ok(pod) if !has_left => lines = log(&pod, container),
            _ => break,
        }
    }
    stream.conn.send_close_notify();
    Ok(stream.flush()?)
}

/// The lines are a millisecond apart, from the Pod's creation on.
fn log(pod: &Value, container: &str) -> Vec<(Timestamp, String)> {
    let (metadata, image) = (&pod["metadata"], text(&pod["spec"]["containers"][0]["image"]));
    let last = if image.ends_with(":crashing") { "fatal: cannot start, exiting" } else { "ready" };
    let usual = format!("starting {container} from {image}\nreading the settings\n{last}");
    let created: Timestamp = text(&metadata["creationTimestamp"]).parse().unwrap_or_default();
    let lines = metadata["annotations"][LOG].as_str().unwrap_or(&usual).lines();
    (0..).zip(lines).map(|(at, line)| (created + SignedDuration::from_millis(at), line.to_owned())).collect()
}
