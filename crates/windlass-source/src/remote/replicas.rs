//! The replicas of the repo role, as one caller knows them.

use std::cmp::Reverse;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;
use tokio::net::{TcpStream, lookup_host};
use tokio::sync::watch;
use tokio::time::timeout;
use windlass_mtls::InternalTls;

use super::channel::{CallError, Channel};
use super::wire;
use crate::digest::{Digest, Key};
use crate::request::Topic;

/// How often the names are looked up, and the replicas that are away are tried.
pub(super) const CHECK_INTERVAL: Duration = Duration::from_secs(3);
const LOOKUP_TIME: Duration = Duration::from_secs(10);
const CONNECT_TIME: Duration = Duration::from_secs(3);
const INTRODUCTION_TIME: Duration = Duration::from_secs(30);

pub(super) struct Replicas {
    /// Each is `HOST:PORT`.
    names: Vec<String>,
    tls: InternalTls,
    /// The digest of the present settings, and the message that holds them.
    pub introduction: Mutex<Arc<(Digest, Vec<u8>)>>,
    /// `None` before the first look-up has ended.
    known: watch::Sender<Option<Result<Vec<Arc<Replica>>, String>>>,
    pub reachable: Gauge,
}

pub(super) struct Replica {
    pub address: SocketAddr,
    is_away: AtomicBool,
    link: tokio::sync::Mutex<Link>,
}

#[derive(Default)]
struct Link {
    /// With the digest of the settings that it was given.
    open: Option<(Channel, Digest)>,
    failure: Option<(Instant, String)>,
}

pub(super) fn head(method: &str) -> http::request::Builder {
    http::Request::post(format!("https://{}{}{method}", windlass_mtls::NAME, wire::SERVICE))
}

impl Replicas {
    pub fn new(names: Vec<String>, tls: InternalTls, introduction: (Digest, Vec<u8>)) -> Self {
        let introduction = Mutex::new(Arc::new(introduction));
        Self { names, tls, introduction, known: watch::Sender::new(None), reachable: Gauge::default() }
    }

    pub async fn follow(self: Arc<Self>) {
        let mut addresses = vec![Vec::new(); self.names.len()];
        loop {
            let mut failure = String::new();
            for (name, addresses) in self.names.iter().zip(&mut addresses) {
                // A name keeps its last addresses while DNS is unreachable.
                match timeout(LOOKUP_TIME, lookup_host(name)).await.unwrap_or_else(|late| Err(late.into())) {
                    Ok(found) => *addresses = found.collect(),
                    Err(error) => failure = format!("{name}: {error}"),
                }
            }
            let (earlier, mut addresses) = (self.present(), addresses.concat());
            addresses.sort_unstable();
            addresses.dedup();
            let replica = |address| match earlier.iter().find(|replica| replica.address == address) {
                Some(replica) => replica.clone(),
                None => Arc::new(Replica { address, is_away: AtomicBool::new(false), link: Default::default() }),
            };
            let replicas: Vec<_> = addresses.into_iter().map(replica).collect();
            for replica in replicas.iter().filter(|replica| replica.link.try_lock().is_ok()) {
                let (this, replica) = (self.clone(), replica.clone());
                tokio::spawn(async move { this.channel(&replica).await.is_ok() });
            }
            self.known.send_replace(Some(if replicas.is_empty() { Err(failure) } else { Ok(replicas) }));
            self.count();
            tokio::time::sleep(CHECK_INTERVAL).await;
        }
    }

    fn present(&self) -> Vec<Arc<Replica>> {
        self.known.borrow().iter().flatten().flatten().cloned().collect()
    }

    fn count(&self) {
        self.reachable.set(self.present().iter().filter(|replica| !replica.is_away()).count() as i64);
    }

    /// In the order in which to try them. Every caller finds the same, and a replica that comes or goes moves only
    /// its own share of the topics.
    pub async fn ranked(&self, topic: Topic<'_>) -> Result<Vec<Arc<Replica>>, String> {
        let mut replicas = match self.known.subscribe().wait_for(Option::is_some).await.as_deref() {
            Ok(Some(known)) => known.clone()?,
            _ => Vec::new(),
        };
        let topic = Key::new("topic").with(topic.repo_url).with(topic.part);
        replicas.sort_by_cached_key(|replica| {
            (replica.is_away(), Reverse(topic.clone().with(replica.address.to_string()).finish()))
        });
        Ok(replicas)
    }

    /// A connection that has been given the present settings. Those who wait meanwhile share the outcome.
    pub async fn channel(&self, replica: &Replica) -> Result<Channel, String> {
        let asked = Instant::now();
        let mut link = replica.link.lock().await;
        if let Some((_, reason)) = link.failure.as_ref().filter(|(at, _)| *at >= asked) {
            return Err(reason.clone());
        }
        let introduction = self.introduction.lock().clone();
        // Taken out, so that a connection whose introduction was cut short is never used again.
        let channel = match link.open.take().filter(|(channel, _)| !channel.is_closed() && !replica.is_away()) {
            Some((channel, digest)) if digest == introduction.0 => Ok(channel),
            open => Box::pin(self.introduce(replica, open.map(|(channel, _)| channel), &introduction.1)).await,
        };
        match channel {
            Ok(channel) => {
                link.open = Some((channel.clone(), introduction.0));
                if replica.is_away.swap(false, Ordering::Relaxed) {
                    tracing::info!(replica = %replica.address, "a replica of the repo role answers");
                    self.count();
                }
                Ok(channel)
            }
            Err(error) => {
                let reason = self.give_up(replica, &error);
                link.failure = Some((Instant::now(), reason.clone()));
                Err(reason)
            }
        }
    }

    async fn introduce(&self, replica: &Replica, open: Option<Channel>, message: &[u8]) -> Result<Channel, CallError> {
        let connect = async {
            let stream = timeout(CONNECT_TIME, TcpStream::connect(replica.address)).await??;
            stream.set_nodelay(true)?;
            self.tls.connect(stream).await
        };
        let channel = match open {
            Some(channel) => channel,
            None => {
                let stream = connect.await.map_err(|error| CallError::Broken(error.to_string()))?;
                Channel::open(stream).await?
            }
        };
        let call = channel.call(head(wire::INTRODUCE), message.to_vec());
        timeout(INTRODUCTION_TIME, call)
            .await
            .map_err(|_| CallError::Broken("it did not take the settings in time".into()))??;
        Ok(channel)
    }

    /// Puts the replica last until a new connection to it has worked. Returns the reason, for an error.
    pub fn give_up(&self, replica: &Replica, error: &CallError) -> String {
        if !replica.is_away.swap(true, Ordering::Relaxed) {
            tracing::warn!(replica = %replica.address, %error, "a replica of the repo role does not answer");
            self.count();
        }
        format!("{}: {error}", replica.address)
    }
}

impl Replica {
    pub fn is_away(&self) -> bool {
        self.is_away.load(Ordering::Relaxed)
    }
}
