//! An authenticated HTTP client for one API server, made anew when its credentials expire.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::{Request, Response, StatusCode};
use http_body_util::BodyExt;
use jiff::{SignedDuration, Timestamp};
use kube::config::{Cluster, Context, KubeConfigOptions, Kubeconfig, NamedCluster, NamedContext};
use kube::{Client, Config};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;
use windlass_core::cluster::ClusterConfig;

use crate::transport::Transport;
use crate::tunnels::{AgentRoute, ReplyBody};
use crate::{ApiError, credential_command};

/// A kubeconfig's plugin does not tell when its certificate ends, so it is asked for a new one this often.
const PLUGIN_CERTIFICATE_LIFETIME: SignedDuration = SignedDuration::from_mins(10);

/// Credentials are renewed this long before they expire.
const RENEWAL_MARGIN: SignedDuration = SignedDuration::from_secs(10);

/// However soon its credentials expire or are refused, a command runs no more often than this.
const MIN_LIFETIME: SignedDuration = SignedDuration::from_secs(1);

pub struct Connection {
    origin: Origin,
    current: Mutex<Option<Current>>,
    /// That of the current client. An agent's tunnel has none.
    transport: parking_lot::Mutex<Option<Arc<Transport>>>,
}

pub enum Origin {
    /// A kubeconfig or the Pod's service account.
    Home(Box<Config>),
    Secret {
        server: String,
        config: Box<ClusterConfig>,
    },
    Agent(AgentRoute),
    Broken(String),
}

struct Current {
    client: Result<Client, ApiError>,
    made_at: Timestamp,
    expires_at: Option<Timestamp>,
}

impl Origin {
    /// `kubeconfig` is a file to use in place of `$KUBECONFIG`, `~/.kube/config` and the Pod's service account.
    pub async fn home(kubeconfig: Option<&std::path::Path>) -> Result<Self, ApiError> {
        let unusable = |error: &dyn std::error::Error| ApiError::Credentials(error.to_string());
        let is_in_pod =
            std::env::var_os("KUBERNETES_SERVICE_HOST").is_some() && std::env::var_os("KUBECONFIG").is_none();
        let config = match kubeconfig {
            None if is_in_pod => Config::incluster().map_err(|error| unusable(&error))?,
            _ => {
                let file = kubeconfig
                    .map_or_else(Kubeconfig::read, Kubeconfig::read_from)
                    .map_err(|error| unusable(&error))?;
                Config::from_custom_kubeconfig(file, &KubeConfigOptions::default())
                    .await
                    .map_err(|error| unusable(&error))?
            }
        };
        Ok(Self::Home(Box::new(config)))
    }

    pub fn server(&self) -> String {
        match self {
            Self::Home(config) => config.cluster_url.to_string().trim_end_matches('/').to_owned(),
            Self::Secret { server, .. } => server.clone(),
            Self::Agent(route) => windlass_core::cluster::agent_server(&route.agent),
            Self::Broken(_) => String::new(),
        }
    }
}

async fn from_secret(server: &str, secret: &ClusterConfig) -> Result<(Config, Option<Timestamp>), ApiError> {
    let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
    let given_secret = |text: &Option<SecretString>| text.clone().filter(|text| !text.expose_secret().is_empty());
    let tls = secret.tls_client_config.clone().unwrap_or_default();
    let proxy = given_secret(&secret.proxy_url).map(|url| url.expose_secret().to_owned());
    let cluster = Cluster {
        server: Some(server.to_owned()),
        insecure_skip_tls_verify: Some(tls.insecure),
        certificate_authority_data: given(&tls.ca_data),
        tls_server_name: given(&tls.server_name),
        proxy_url: proxy.clone(),
        ..Cluster::default()
    };
    let context = Context { cluster: server.to_owned(), ..Context::default() };
    let kubeconfig = Kubeconfig {
        clusters: vec![NamedCluster { name: server.to_owned(), cluster: Some(cluster), ..NamedCluster::default() }],
        contexts: vec![NamedContext { name: server.to_owned(), context: Some(context), ..NamedContext::default() }],
        current_context: Some(server.to_owned()),
        ..Kubeconfig::default()
    };
    let unusable = |error| ApiError::Credentials(format!("the cluster's Secret is unusable: {error}"));
    let mut config =
        Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.map_err(unusable)?;
    // `NO_PROXY` exempts a cluster from `HTTPS_PROXY`, and not from the proxy that its own Secret names.
    config.proxy_url = proxy.and_then(|url| url.parse().ok()).or(config.proxy_url);
    let issued = credential_command::run(secret).await?.unwrap_or_default();
    let user = &mut config.auth_info;
    user.token = issued.token.or_else(|| given_secret(&secret.bearer_token));
    (user.username, user.password) = (given(&secret.username), given_secret(&secret.password));
    user.client_certificate_data =
        issued.client_certificate_data.map(|pem| STANDARD.encode(pem)).or_else(|| given(&tls.cert_data));
    let issued_key = issued.client_key_data.map(|pem| STANDARD.encode(pem.expose_secret()).into());
    user.client_key_data = issued_key.or_else(|| given_secret(&tls.key_data));
    Ok((config, issued.expiration_timestamp))
}

impl Connection {
    pub fn new(origin: Origin) -> Self {
        Self { origin, current: Mutex::new(None), transport: Default::default() }
    }

    pub fn server(&self) -> String {
        self.origin.server()
    }

    pub async fn client(&self) -> Result<Client, ApiError> {
        let mut current = self.current.lock().await;
        let now = Timestamp::now();
        let is_fresh = |current: &&Current| {
            now.duration_since(current.made_at) < MIN_LIFETIME
                || current.expires_at.is_none_or(|end| end.duration_since(now) > RENEWAL_MARGIN)
        };
        if let Some(current) = current.as_ref().filter(is_fresh) {
            return current.client.clone();
        }
        let (client, expires_at) = match self.connect().await {
            Ok((client, expires_at)) => (Ok(client), expires_at),
            Err(error) => (Err(error), Some(now)),
        };
        *current = Some(Current { client: client.clone(), made_at: Timestamp::now(), expires_at });
        client
    }

    async fn connect(&self) -> Result<(Client, Option<Timestamp>), ApiError> {
        let (config, mut expires_at) = match &self.origin {
            Origin::Home(config) => ((**config).clone(), None),
            Origin::Secret { server, config } => Box::pin(from_secret(server, config)).await?,
            Origin::Agent(route) => return Ok((route.client(), None)),
            Origin::Broken(cause) => return Err(ApiError::Credentials(cause.clone())),
        };
        let unusable = |error| ApiError::Credentials(format!("the credentials are unusable: {error}"));
        let transport = Transport::new(&config).map_err(unusable)?;
        if config.auth_info.exec.is_some() && transport.shows_certificate() {
            expires_at = Some(Timestamp::now() + PLUGIN_CERTIFICATE_LIFETIME);
        }
        let client = transport.client(&config).map_err(unusable)?;
        *self.transport.lock() = Some(transport);
        Ok((client, expires_at))
    }

    /// Whether nothing pings the server, so that a dropped connection shows only as an answer that is overdue.
    pub fn lacks_pings(&self) -> bool {
        self.transport.lock().as_ref().is_some_and(|transport| transport.is_http1())
    }

    /// An answer is overdue. The network may have dropped the connections, so the next request makes a new one.
    pub fn reconnect(&self) {
        self.transport.lock().iter().for_each(|transport| transport.retire_links());
    }

    /// The server refused the credentials, so the next request asks for new ones.
    pub async fn expire(&self) {
        if let Some(current) = self.current.lock().await.as_mut() {
            current.expires_at = Some(current.made_at);
        }
    }
}

/// Sends requests to one API server just as they are, and returns whatever it answers.
pub struct Passage(Connection);

impl Passage {
    /// To the same cluster as [`crate::Api::home`].
    pub async fn home(kubeconfig: Option<&std::path::Path>) -> Result<Self, ApiError> {
        Ok(Self(Connection::new(Origin::home(kubeconfig).await?)))
    }

    /// Returns once the reply's head has come.
    pub async fn send(&self, request: Request<Bytes>) -> Result<Response<ReplyBody>, ApiError> {
        let sent = self.0.client().await?.send(request.map(Into::into)).await;
        let response = sent.map_err(|error| ApiError::unreachable(&error))?;
        if response.status() == StatusCode::UNAUTHORIZED {
            self.0.expire().await;
        }
        Ok(response.map(|body| body.map_err(Into::into).boxed_unsync()))
    }
}
