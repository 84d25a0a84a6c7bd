//! Sealed entries in Redis, for other replicas. It is trusted with nothing, and no render waits long for it.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Cmd, ConnectionAddr, IntoConnectionInfo, RedisConnectionInfo, RedisError, Value};
use rustls::pki_types::ServerName;
use secrecy::{ExposeSecret, SecretString};
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio_rustls::TlsConnector;
use tokio_util::either::Either;
use tokio_util::task::AbortOnDropHandle;
use windlass_http::tls::{self, Tls, Trust};

const PREFIX: &str = "windlass:render:";
const MAX_ENTRY_BYTES: usize = 16 << 20;
const MAX_UNSENT_BYTES: usize = 64 << 20;
/// A Redis that takes longer is left alone until it passes a check.
const ANSWER_TIME: Duration = Duration::from_millis(500);
const CONNECT_TIME: Duration = Duration::from_secs(5);
const CHECK_INTERVAL: Duration = Duration::from_secs(5);

pub struct RedisConfig {
    /// It may hold a password.
    pub url: SecretString,
    pub password: Option<SecretString>,
    /// The authorities for `rediss://`, in place of the system's.
    pub ca_file: Option<PathBuf>,
    pub lifetime: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum RedisConfigError {
    #[error("WINDLASS_REDIS_URL must be redis://HOST:PORT or rediss://HOST:PORT, with USER@ and /DATABASE if needed")]
    Url,
    #[error("{} in WINDLASS_REDIS_CA_FILE can't be used: {reason}", .file.display())]
    Authorities { file: PathBuf, reason: String },
    #[error("WINDLASS_REDIS_LIFETIME must be a second or more")]
    Lifetime,
}

/// A cheap handle.
#[derive(Clone)]
pub struct Redis(Arc<State>);

#[derive(Clone)]
struct Connection {
    handle: MultiplexedConnection,
    _driver: Arc<AbortOnDropHandle<()>>,
}

struct State {
    lifetime: Duration,
    /// `None` while Redis is unreachable. Nothing but the checks ever waits for a connection.
    connection: Mutex<Option<Connection>>,
    unsent_bytes: Arc<Semaphore>,
    has_warned: AtomicBool,
    requests: Family<[(&'static str, &'static str); 2], Counter>,
    connected: Gauge,
}

impl Redis {
    /// Connects in the background, for as long as a handle lives.
    pub fn start(config: RedisConfig) -> Result<Self, RedisConfigError> {
        if config.lifetime.as_secs() == 0 {
            return Err(RedisConfigError::Lifetime);
        }
        let server = Server::of(&config)?;
        let state = Arc::new(State {
            lifetime: config.lifetime,
            connection: Mutex::default(),
            unsent_bytes: Arc::new(Semaphore::new(MAX_UNSENT_BYTES)),
            has_warned: AtomicBool::new(false),
            requests: Family::default(),
            connected: Gauge::default(),
        });
        tokio::spawn(keep_connected(Arc::downgrade(&state), server));
        Ok(Self(state))
    }

    pub(crate) fn register_metrics(&self, registry: &mut Registry) {
        registry.register("windlass_redis_request", "Reads and writes of shared renders", self.0.requests.clone());
        registry.register("windlass_redis_connected", "Whether Redis is in use", self.0.connected.clone());
    }

    pub(crate) fn count(&self, request: &'static str, outcome: &'static str) {
        self.0.requests.get_or_create(&[("request", request), ("outcome", outcome)]).inc();
    }

    pub(crate) async fn get(&self, name: &str) -> Option<Vec<u8>> {
        // A range, so that whoever can write to Redis can't fill this process's memory with one value.
        let mut command = redis::cmd("GETRANGE");
        match self.run("get", command.arg(format!("{PREFIX}{name}")).arg(0).arg(MAX_ENTRY_BYTES)).await? {
            Value::BulkString(entry) if !entry.is_empty() => Some(entry),
            _ => {
                self.count("get", "miss");
                None
            }
        }
    }

    /// Returns at once.
    pub(crate) fn put(&self, name: &str, entry: Vec<u8>) {
        let size = Some(entry.len()).filter(|size| *size <= MAX_ENTRY_BYTES).and_then(|size| u32::try_from(size).ok());
        let Some(room) = size.and_then(|size| self.0.unsent_bytes.clone().try_acquire_many_owned(size).ok()) else {
            return self.count("set", "skipped");
        };
        let (this, mut command) = (self.clone(), redis::cmd("SET"));
        command.arg(format!("{PREFIX}{name}")).arg(entry.as_slice()).arg("EX").arg(self.0.lifetime.as_secs());
        tokio::spawn(async move {
            if this.run("set", &command).await.is_some() {
                this.0.has_warned.store(false, Ordering::Relaxed);
                this.count("set", "stored");
            }
            drop(room);
        });
    }

    async fn run(&self, request: &'static str, command: &Cmd) -> Option<Value> {
        let connection = self.0.connection.lock().clone();
        let Some(mut connection) = connection else {
            self.count(request, "skipped");
            return None;
        };
        let error = match tokio::time::timeout(ANSWER_TIME, command.query_async(&mut connection.handle)).await {
            Ok(Ok(reply)) => return Some(reply),
            Ok(Err(error)) => error,
            Err(late) => RedisError::from(std::io::Error::from(late)),
        };
        // One that is full still serves what it has. After a failover, only a new connection finds the primary.
        if !matches!(error.code(), Some("OOM" | "WRONGTYPE")) {
            self.0.set_connection(None);
        }
        self.0.warn(error);
        self.count(request, "failed");
        None
    }
}

impl State {
    fn set_connection(&self, connection: Option<Connection>) {
        let mut slot = self.connection.lock();
        self.connected.set(connection.is_some().into());
        *slot = connection;
    }

    fn warn(&self, error: impl Display) {
        if !self.has_warned.swap(true, Ordering::Relaxed) {
            tracing::warn!(%error, "Redis does not work, so renders are not shared; check WINDLASS_REDIS_URL");
        }
    }
}

/// The connection is made here and not by the library, so that certificates are judged as everywhere else.
struct Server {
    host: String,
    port: u16,
    login: RedisConnectionInfo,
    tls: Option<(TlsConnector, ServerName<'static>)>,
}

impl Server {
    fn of(config: &RedisConfig) -> Result<Self, RedisConfigError> {
        let (scheme, rest) = config.url.expose_secret().trim().split_once("://").ok_or(RedisConfigError::Url)?;
        let info = format!("redis://{rest}").into_connection_info().map_err(|_| RedisConfigError::Url)?;
        let (ConnectionAddr::Tcp(host, port), "redis" | "rediss") = (info.addr().clone(), scheme) else {
            return Err(RedisConfigError::Url);
        };
        let mut login = info.redis_settings().clone();
        let password = config.password.as_ref().map(|password| password.expose_secret().trim_end_matches(['\r', '\n']));
        if let Some(password) = password.filter(|password| !password.is_empty()) {
            login = login.set_password(password);
        }
        let mut trust = Trust::System;
        if let Some(file) = &config.ca_file {
            let unusable =
                |error: &dyn Display| RedisConfigError::Authorities { file: file.clone(), reason: error.to_string() };
            let pem = std::fs::read(file).map_err(|error| unusable(&error))?;
            trust = Trust::Only(tls::certificates(&pem).map_err(|error| unusable(&error))?);
            if scheme != "rediss" {
                return Err(unusable(&"the address must begin with rediss://"));
            }
        }
        let secured =
            Tls::from(trust).config(&[]).ok().map(|config| Arc::new(config).into()).zip(host.clone().try_into().ok());
        let tls = if scheme == "rediss" { Some(secured.ok_or(RedisConfigError::Url)?) } else { None };
        Ok(Self { host, port, login, tls })
    }

    async fn connect(&self) -> Result<Connection, RedisError> {
        let stream = TcpStream::connect((self.host.as_str(), self.port)).await?;
        stream.set_nodelay(true)?;
        let stream = match &self.tls {
            Some((connector, name)) => Either::Left(connector.connect(name.clone(), stream).await?),
            None => Either::Right(stream),
        };
        let limits = AsyncConnectionConfig::new().set_response_timeout(Some(ANSWER_TIME));
        let (connection, driver) = MultiplexedConnection::new_with_config(&self.login, stream, limits).await?;
        // Left to itself, it would wait for ever for the answers of a peer that has fallen silent.
        let driver = AbortOnDropHandle::new(tokio::spawn(driver));
        Ok(Connection { handle: connection, _driver: Arc::new(driver) })
    }
}

async fn keep_connected(state: Weak<State>, server: Server) {
    while let Some(state) = state.upgrade() {
        let earlier = state.connection.lock().clone();
        let is_new = earlier.is_none();
        let check = async {
            let mut connection = match earlier {
                Some(connection) => connection,
                None => tokio::time::timeout(CONNECT_TIME, server.connect()).await.map_err(std::io::Error::from)??,
            };
            redis::cmd("PING").query_async::<Value>(&mut connection.handle).await.map(|_| connection)
        };
        match check.await {
            Ok(connection) if is_new => {
                tracing::info!(redis = format!("{}:{}", server.host, server.port), "connected to Redis");
                state.set_connection(Some(connection));
            }
            Ok(_) => {}
            Err(error) => {
                state.set_connection(None);
                state.warn(error);
            }
        }
        drop(state);
        tokio::time::sleep(CHECK_INTERVAL).await;
    }
}
