//! How this process reaches the clusters behind agents.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use clap::Args;
use windlass_agent::{Hub, Relay};
use windlass_cluster::BoxError;
use windlass_inspect::Context;
use windlass_mtls::TlsFlags;

#[derive(Args)]
pub struct PeerFlags {
    /// Where a server relays agents' tunnels to the other processes, once it has --peer-address
    #[arg(long, env = "WINDLASS_PEER_LISTEN", value_name = "ADDRESS", default_value = "0.0.0.0:8083", value_parser = super::flags::address)]
    peer_listen: SocketAddr,
    /// The HOST or HOST:PORT at which the other processes reach this one's relay [default: --peer-listen, if it has a host]
    #[arg(long, env = "WINDLASS_PEER_ADDRESS", value_name = "ADDRESS")]
    peer_address: Option<String>,
}

impl PeerFlags {
    fn address(&self) -> Option<String> {
        let port = self.peer_listen.port();
        match self.peer_address.as_deref().map(str::trim).filter(|given| !given.is_empty()) {
            None => {
                Some(self.peer_listen).filter(|listen| !listen.ip().is_unspecified()).map(|listen| listen.to_string())
            }
            Some(given) => Some(match given.parse::<IpAddr>() {
                Ok(ip) => SocketAddr::new(ip, port).to_string(),
                Err(_) if given.contains(':') => given.to_owned(),
                Err(_) => format!("{given}:{port}"),
            }),
        }
    }

    /// Must come before any cluster is watched.
    pub async fn start(&self, context: &Context, tls: &TlsFlags, serves: bool) -> Result<Arc<Hub>, BoxError> {
        let address = self.address().filter(|_| serves);
        let mut relay = None;
        if address.is_some() || tls.internal_tls_dir.is_some() {
            relay = Some(Relay::start(
                &context.store.api,
                &context.store.namespaces.control_plane,
                tls.load("the relay for agents")?,
            ));
        }
        let lack = if !serves && relay.is_none() {
            Some("a controller reaches agents through a server, and needs WINDLASS_INTERNAL_TLS_DIR for that")
        } else if serves && !context.store.is_reconciling() && address.is_none() {
            Some("controllers reach agents through a server, which needs WINDLASS_PEER_ADDRESS for that")
        } else {
            None
        };
        let hub = Hub::new(context.store.settings.subscribe(), relay, lack);
        if let Some(address) = address {
            hub.open_to_peers(self.peer_listen, address).await?;
        }
        context.clusters.tunnels.get_or_init(|| hub.clone());
        Ok(hub)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_alone_gets_the_port_that_is_listened_on() {
        let address = |listen: &str, given: &str| {
            PeerFlags { peer_listen: listen.parse().unwrap(), peer_address: Some(given.into()) }.address()
        };
        assert_eq!(address("0.0.0.0:8083", ""), None);
        assert_eq!(address("127.0.0.1:9", "").unwrap(), "127.0.0.1:9");
        assert_eq!(address("[::]:8083", "fd00::1").unwrap(), "[fd00::1]:8083");
        assert_eq!(address("0.0.0.0:8083", "server-0").unwrap(), "server-0:8083");
        assert_eq!(address("0.0.0.0:8083", "server-0:1").unwrap(), "server-0:1");
    }
}
