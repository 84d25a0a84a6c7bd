//! A cluster behind a proxy.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use windlass_testbed::ClosedPort;

use super::*;

/// Speaks HTTP and SOCKS5, and passes TLS on as a load balancer does. Whatever is asked for, it connects to its target.
pub struct Proxy {
    pub address: SocketAddr,
    target: Arc<Mutex<String>>,
}

impl Proxy {
    /// `login` is `USER:PASSWORD`, or empty for none.
    pub fn start(target: &str, login: &'static str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { address: listener.local_addr().unwrap(), target: Arc::new(Mutex::new(target.to_owned())) };
        let target = proxy.target.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let target = target.lock().unwrap().clone();
                std::thread::spawn(move || serve(client, &target, login));
            }
        });
        proxy
    }

    pub fn point_at(&self, target: &str) {
        *self.target.lock().unwrap() = target.to_owned();
    }
}

fn serve(mut client: TcpStream, target: &str, login: &str) -> io::Result<()> {
    let mut first = [0];
    client.peek(&mut first)?;
    let is_admitted = match first {
        [5] => greet_socks(&mut client, login)?,
        [b'C'] => greet_http(&mut client, login)?,
        _ => login.is_empty(),
    };
    if is_admitted {
        let server = TcpStream::connect(target)?;
        let copy = |mut from: &TcpStream, mut to: &TcpStream| {
            let _ = (to.set_nodelay(true), io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both));
        };
        std::thread::scope(|scope| {
            scope.spawn(|| copy(&client, &server));
            copy(&server, &client);
        });
    }
    Ok(())
}

fn take(client: &mut TcpStream, count: u8) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; count.into()];
    client.read_exact(&mut bytes).map(|()| bytes)
}

fn take_counted(client: &mut TcpStream) -> io::Result<Vec<u8>> {
    let count = take(client, 1)?[0];
    take(client, count)
}

fn greet_http(client: &mut TcpStream, login: &str) -> io::Result<bool> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.extend(take(client, 1)?);
    }
    let is_admitted = login.is_empty() || String::from_utf8_lossy(&head).contains(&BASE64_STANDARD.encode(login));
    let status = if is_admitted { "200 OK" } else { "407 Proxy Authentication Required" };
    client.write_all(format!("HTTP/1.1 {status}\r\n\r\n").as_bytes()).map(|()| is_admitted)
}

/// RFC 1928 and RFC 1929.
fn greet_socks(client: &mut TcpStream, login: &str) -> io::Result<bool> {
    let method = if login.is_empty() { 0 } else { 2 };
    take(client, 1)?;
    if !take_counted(client)?.contains(&method) {
        return client.write_all(&[5, 0xff]).map(|()| false);
    }
    client.write_all(&[5, method])?;
    if method == 2 {
        take(client, 1)?;
        let is_admitted = [take_counted(client)?, take_counted(client)?].join(&b':') == login.as_bytes();
        client.write_all(&[1, u8::from(!is_admitted)])?;
        if !is_admitted {
            return Ok(false);
        }
    }
    match take(client, 4)?[3] {
        1 => take(client, 4),
        3 => take_counted(client),
        _ => take(client, 16),
    }?;
    take(client, 2)?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).map(|()| true)
}

#[test]
fn a_cluster_is_reached_through_its_proxy_with_the_proxys_login() {
    let case = case_with_remote("proxied", &[("NO_PROXY", "127.0.0.1")]);
    let (closed, target) = (ClosedPort::reserve().unwrap(), REMOTE.url().replace("https://", ""));
    let (open, guarded) = (Proxy::start(&target, "").address, Proxy::start(&target, "ann:hu:sh@").address);
    let through = |proxy: String| {
        let fields = json!({"server": closed.https_url(), "namespaces": case.name});
        case.register(&REMOTE, &admin_access().with(json!({"proxyUrl": proxy})), fields);
    };
    through(format!("ftp://ann:wrong-word@{guarded}"));
    case.commit(&[note("motto", "none")]);
    let app = case.app(on_remote());
    let fails_with = |words: &str| {
        let shown = app.until(words, |app| app["status"]["conditions"].to_string().contains(words));
        assert!(!shown.to_string().contains("wrong-word"));
    };
    fails_with("proxyUrl");

    for (scheme, refusal) in [("http", "authorization required"), ("socks5", "credentials not accepted")] {
        through(format!("{scheme}://ann:wrong-word@{guarded}"));
        fails_with(refusal);
        for (value, proxy) in [("guarded", format!("ann:hu%3Ash%40@{guarded}")), ("open", open.to_string())] {
            through(format!("{scheme}://{proxy}"));
            let commit = case.commit(&[note("motto", value)]);
            app.refresh();
            app.await_deployed(&commit);
            assert_eq!(remote_note(&case).unwrap()["data"]["value"], value);
        }
    }
    assert!(!case.log().contains("wrong-word") && !case.log().contains("hu%3Ash"));
}
