//! The clusters in use. One is watched for as long as an Application holds it.

use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use windlass_api::names::IN_CLUSTER_SERVER;
use windlass_core::cluster::{Access, ClusterSpec};
use windlass_core::settings::Settings;

use crate::connection::Origin;
use crate::tunnels::AgentRoute;
use crate::{Api, Cluster, Tunnels};

pub struct Clusters {
    home: Api,
    /// The way to clusters behind agents. A command that works through a kubeconfig has none.
    pub tunnels: OnceLock<Arc<dyn Tunnels>>,
    running: Mutex<Vec<Weak<Cluster>>>,
}

impl Clusters {
    pub fn new(home: Api) -> Self {
        Self { home, tunnels: OnceLock::new(), running: Mutex::default() }
    }

    /// A change to the credentials, the tracking or the watched kinds gives a new cluster, whose cache starts empty.
    pub fn get(&self, spec: &Arc<ClusterSpec>, settings: &Settings) -> Arc<Cluster> {
        let mut running = self.running.lock();
        running.retain(|cluster| cluster.strong_count() > 0);
        if let Some(cluster) = running.iter().filter_map(Weak::upgrade).find(|cluster| cluster.serves(spec, settings)) {
            return cluster;
        }
        let api = match &spec.access {
            Access::Home => self.home.clone(),
            Access::Remote(config) => {
                let server = if spec.server == IN_CLUSTER_SERVER { self.home.server() } else { spec.server.clone() };
                Api::new(Origin::Secret { server, config: config.clone() })
            }
            Access::Agent(identity) => Api::new(match self.tunnels.get() {
                Some(tunnels) => Origin::Agent(AgentRoute { agent: identity.name.clone(), tunnels: tunnels.clone() }),
                None => {
                    Origin::Broken("only a server can reach a cluster behind an agent; use `windlass login`".into())
                }
            }),
            Access::Broken(cause) => Api::new(Origin::Broken(cause.clone())),
        };
        let cluster = Arc::new(Cluster::start(api, spec.clone(), settings.tracking.clone(), settings.filter.clone()));
        running.push(Arc::downgrade(&cluster));
        cluster
    }

    pub fn in_use(&self) -> Vec<Arc<Cluster>> {
        self.running.lock().iter().filter_map(Weak::upgrade).collect()
    }
}

impl Cluster {
    pub fn serves(&self, spec: &ClusterSpec, settings: &Settings) -> bool {
        let shared = &self.shared;
        shared.spec.fingerprint == spec.fingerprint
            && shared.tracking == settings.tracking
            && shared.filter == settings.filter
    }
}
