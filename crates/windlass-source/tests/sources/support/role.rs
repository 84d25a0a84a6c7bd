//! Replicas of the repo role in this process, and their callers.

use std::net::SocketAddr;
use std::sync::LazyLock;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;
use windlass_mtls::{InternalTls, NAME};
use windlass_source::{RepoServer, Sources, Sourcing, Storage};
use windlass_testbed::{Authority, Scratch, free_port, wait};

static AUTHORITY: LazyLock<(Scratch, InternalTls)> = LazyLock::new(installation);

/// The certificates of an installation of its own.
pub fn installation() -> (Scratch, InternalTls) {
    let directory = Scratch::new("tls").unwrap();
    Authority::new().unwrap().write_tls_dir(directory.path(), &[NAME]).unwrap();
    let tls = InternalTls::load(directory.path()).unwrap();
    (directory, tls)
}

/// Dropping it cuts its connections, as a crash would.
pub struct Replica {
    pub sources: Sources,
    pub address: SocketAddr,
    runtime: Option<Runtime>,
    _directory: Option<Scratch>,
}

impl Replica {
    pub fn start() -> Self {
        Self::start_at(0)
    }

    pub fn start_at(port: u16) -> Self {
        let (directory, sources) = renderer(Storage::default());
        let mut replica = Self::serve(sources, port);
        replica._directory = Some(directory);
        replica
    }

    /// Port 0 is any.
    pub fn serve(sources: Sources, port: u16) -> Self {
        let address = SocketAddr::from(([127, 0, 0, 1], if port == 0 { free_port().unwrap() } else { port }));
        let listener = wait::until_some("the port to be free", || std::net::TcpListener::bind(address).ok());
        listener.set_nonblocking(true).unwrap();
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let served = sources.clone();
        runtime.spawn(async move {
            served.serve(TcpListener::from_std(listener).unwrap(), AUTHORITY.1.clone(), CancellationToken::new()).await;
        });
        Self { sources, address, runtime: Some(runtime), _directory: None }
    }

    pub fn metric(&self, name: &str) -> usize {
        super::metric(&self.sources, name, "")
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        let runtime = self.runtime.take();
        // A runtime can't be waited for inside another.
        std::thread::spawn(move || drop(runtime)).join().unwrap();
    }
}

/// Sources with a data directory of their own.
pub fn renderer(storage: Storage) -> (Scratch, Sources) {
    let directory = Scratch::new("replica").unwrap();
    let sources = Sources::open_as(Sourcing::Here(storage), super::config(&directory)).unwrap();
    (directory, sources)
}

pub fn server(replicas: &[&Replica]) -> RepoServer {
    let addresses = replicas.iter().map(|replica| replica.address.to_string()).collect();
    RepoServer { addresses, tls: AUTHORITY.1.clone(), timeout: wait::PATIENCE }
}

pub fn caller(replicas: &[&Replica]) -> Sources {
    connect(server(replicas))
}

pub fn connect(server: RepoServer) -> Sources {
    Sources::open_as(Sourcing::Remote(server), super::config(&AUTHORITY.0)).unwrap()
}

pub async fn until(what: &str, check: impl Fn() -> bool) {
    let reached = async {
        while !check() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(wait::PATIENCE, reached).await.unwrap_or_else(|_| panic!("waited in vain for {what}"));
}
