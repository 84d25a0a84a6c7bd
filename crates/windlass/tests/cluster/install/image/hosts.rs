//! The shared Git server's repositories, over HTTPS and SSH.

use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;
use std::{fs, thread};

use rustls::ServerConfig;
use rustls::sign::SingleCertAndKey;
use windlass_testbed::{Authority, Process, Scratch, free_port};

use crate::harness::GIT;
use crate::install::release::outcome;

pub struct Hosts {
    /// The repositories' names follow these.
    pub https_url: String,
    pub ssh_url: String,
    pub authority: String,
    pub known_host: String,
    pub private_key: String,
    _sshd: Process,
}

impl Hosts {
    pub fn start() -> Self {
        let (authority, directory, port) =
            (Authority::new().unwrap(), Scratch::new("sshd").unwrap(), free_port().unwrap());
        for name in ["host", "user"] {
            outcome(Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(directory.join(name)))
                .unwrap();
        }
        // An sshd that runs as root wants its empty directory and its account.
        let _ = (fs::create_dir("/run/sshd"), fs::create_dir("/var/empty"));
        let _ = Command::new("/usr/sbin/useradd").args(["--system", "--shell", "/usr/sbin/nologin", "sshd"]).output();
        let root = directory.path().display();
        let config = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {root}/host\nAuthorizedKeysFile {root}/user.pub\nStrictModes no\nPidFile none\n"
        );
        let mut command = Command::new(windlass_sandbox::tool::locate("sshd").unwrap());
        command.args(["-D", "-e", "-f"]).arg(directory.write("sshd_config", config).unwrap());
        let mut sshd = Process::spawn(&mut command, &directory).unwrap();
        sshd.await_ready(|| TcpStream::connect(("127.0.0.1", port)).is_ok()).unwrap();
        let read = |name| fs::read_to_string(directory.join(name)).unwrap();
        Self {
            https_url: serve_https(&authority),
            ssh_url: format!("ssh://root@127.0.0.1:{port}{}", GIT.directory().display()),
            authority: authority.certificate(),
            known_host: format!("[127.0.0.1]:{port} {}", read("host.pub")),
            private_key: read("user"),
            _sshd: sshd,
        }
    }
}

fn serve_https(authority: &Authority) -> String {
    let identity = authority.server().unwrap();
    let key = windlass_http::tls::identity(identity.certificate.as_bytes(), identity.key.as_bytes()).unwrap();
    let config = ServerConfig::builder_with_provider(windlass_http::tls::provider())
        .with_safe_default_protocol_versions()
        .unwrap();
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(
        config.with_no_client_auth().with_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
    ));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    listener.set_nonblocking(true).unwrap();
    let serve = async move {
        let listener = tokio::net::TcpListener::from_std(listener).unwrap();
        while let Ok((client, _)) = listener.accept().await {
            let handshake = acceptor.accept(client);
            tokio::spawn(async move {
                let mut server = tokio::net::TcpStream::connect(GIT.url().trim_start_matches("http://")).await?;
                tokio::io::copy_bidirectional(&mut handshake.await?, &mut server).await
            });
        }
    };
    thread::spawn(move || tokio::runtime::Runtime::new().unwrap().block_on(serve));
    url
}
