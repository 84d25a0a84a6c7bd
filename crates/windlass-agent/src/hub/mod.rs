//! The control plane's end: takes agents' tunnels, and carries any process's requests to the one that has them.

mod accept;
mod leases;
mod relay;

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use http::{Request, Response, Uri};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;
use tokio::sync::watch;
use windlass_cluster::{BoxError, ReplyBody, Tunnels};
use windlass_core::cluster::{Access, AgentIdentity};
use windlass_core::settings::Settings;

pub use self::accept::UpgradeError;
pub use self::relay::{Relay, RelayError};
use crate::tunnel::{self, Sender};

pub struct Hub {
    settings: watch::Receiver<Arc<Settings>>,
    /// The tunnels that end in this process, by agent, the newest last. An agent may have replicas.
    held: watch::Sender<BTreeMap<String, Vec<Held>>>,
    /// Absent where the installation is one process.
    relay: Option<Relay>,
    /// A setting without which no agent is of use here. It is told only once there is an agent.
    lack: Option<&'static str>,
}

#[derive(Clone)]
struct Held {
    id: u64,
    sender: Sender,
}

impl Hub {
    pub fn new(
        settings: watch::Receiver<Arc<Settings>>,
        relay: Option<Relay>,
        lack: Option<&'static str>,
    ) -> Arc<Self> {
        Arc::new(Self { settings, held: watch::Sender::default(), relay, lack })
    }

    pub fn register_metrics(self: &Arc<Self>, registry: &mut Registry) {
        registry.register_collector(Box::new(TunnelCounts(self.clone())));
    }

    fn local(&self, agent: &str) -> Option<Sender> {
        let held = self.held.borrow();
        held.get(agent)?.iter().rfind(|held| !held.sender.is_closed()).map(|held| held.sender.clone())
    }

    async fn carry(&self, agent: &str, mut request: Request<Bytes>) -> Result<Response<ReplyBody>, BoxError> {
        // The authority tells a relay whose request it is.
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        *request.uri_mut() = Uri::builder().scheme("https").authority(agent).path_and_query(path).build()?;
        let response = match (self.local(agent), &self.relay) {
            (Some(sender), _) => Some(tunnel::exchange(sender, request).await.map_err(|error| broken(&error))?),
            (None, Some(relay)) => relay.send(agent, request).await?,
            (None, None) => None,
        };
        let response = response.ok_or_else(|| self.absence(agent))?;
        match response.headers().get(tunnel::FAILURE) {
            Some(why) => Err(String::from_utf8_lossy(why.as_bytes()).into()),
            None => Ok(response),
        }
    }

    fn absence(&self, agent: &str) -> &'static str {
        if identities(&self.settings.borrow()).any(|known| known.name == agent && known.token_hash.is_some()) {
            self.lack.unwrap_or("its agent is not connected")
        } else {
            "its agent's token is revoked"
        }
    }
}

fn broken(error: &BoxError) -> String {
    format!("the tunnel to its agent broke: {}", windlass_http::innermost(&**error))
}

fn identities(settings: &Settings) -> impl Iterator<Item = &AgentIdentity> {
    settings.clusters.iter().filter_map(|cluster| match &cluster.access {
        Access::Agent(identity) => Some(identity),
        _ => None,
    })
}

impl Tunnels for Hub {
    fn send<'a>(
        &'a self,
        agent: &'a str,
        request: Request<Bytes>,
    ) -> BoxFuture<'a, Result<Response<ReplyBody>, BoxError>> {
        self.carry(agent, request).boxed()
    }

    fn is_connected(&self, agent: &str) -> bool {
        self.local(agent).is_some() || self.relay.as_ref().is_some_and(|relay| relay.knows(agent))
    }
}

struct TunnelCounts(Arc<Hub>);

impl Collector for TunnelCounts {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> std::fmt::Result {
        let help = "The tunnels of agents that end in this process";
        let mut metric = encoder.encode_descriptor("windlass_agent_tunnels", help, None, MetricType::Gauge)?;
        for (agent, held) in self.0.held.borrow().iter() {
            let labels = [("server", windlass_core::cluster::agent_server(agent))];
            metric.encode_family(&labels)?.encode_gauge(&(held.len() as i64))?;
        }
        Ok(())
    }
}

impl std::fmt::Debug for TunnelCounts {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("TunnelCounts")
    }
}
