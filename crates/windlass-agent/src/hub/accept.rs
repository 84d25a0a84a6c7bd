//! An agent's call, from its token to the end of its tunnel.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use http::header::{
    AUTHORIZATION, CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL, UPGRADE,
};
use http::{HeaderName, Request, Response, StatusCode};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use windlass_core::cluster::{AgentIdentity, token_hash};

use super::{Held, Hub, identities};
use crate::tunnel::{self, End};

/// Past this many tunnels of one agent to one server, the oldest is closed.
const MAX_TUNNELS: usize = 4;

#[derive(Debug, thiserror::Error)]
pub enum UpgradeError {
    #[error("the token is not that of an agent")]
    Unknown,
    #[error("this must be a WebSocket upgrade over HTTP/1.1, to the subprotocol {}", tunnel::PROTOCOL)]
    NoUpgrade,
}

impl Hub {
    /// A token for an agent, and the hash to store.
    pub fn new_token() -> Result<(String, String), getrandom::Error> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes)?;
        let token = format!("windlass-agent-{}", hex::encode(bytes));
        let hash = token_hash(&token);
        Ok((token, hash))
    }

    /// The reply that makes a tunnel of the request's connection. The token alone says whose it is.
    pub fn accept<Body>(self: &Arc<Self>, mut request: Request<Body>) -> Result<Response<()>, UpgradeError> {
        let upgrade = request.extensions_mut().remove::<OnUpgrade>();
        let header = |name: HeaderName| request.headers().get(name).and_then(|value| value.to_str().ok());
        let hash = header(AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer ")).map(token_hash);
        let is_caller = |known: &&AgentIdentity| hash.is_some() && known.token_hash == hash;
        let identity = identities(&self.settings.borrow()).find(is_caller).cloned().ok_or(UpgradeError::Unknown)?;
        let is_tunnel = header(UPGRADE).is_some_and(|protocol| protocol.eq_ignore_ascii_case("websocket"))
            && header(SEC_WEBSOCKET_PROTOCOL)
                .is_some_and(|all| all.split(',').any(|one| one.trim() == tunnel::PROTOCOL));
        let (upgrade, key) =
            upgrade.zip(header(SEC_WEBSOCKET_KEY)).filter(|_| is_tunnel).ok_or(UpgradeError::NoUpgrade)?;
        tokio::spawn(self.clone().hold(identity, upgrade));
        Response::builder()
            .status(StatusCode::SWITCHING_PROTOCOLS)
            .header(CONNECTION, "Upgrade")
            .header(UPGRADE, "websocket")
            .header(SEC_WEBSOCKET_PROTOCOL, tunnel::PROTOCOL)
            .header(SEC_WEBSOCKET_ACCEPT, tunnel::acceptance(key.as_bytes()))
            .body(())
            .map_err(|_| UpgradeError::NoUpgrade)
    }

    async fn hold(self: Arc<Self>, identity: AgentIdentity, upgrade: OnUpgrade) -> hyper::Result<()> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let stream = tunnel::websocket(Box::new(TokioIo::new(upgrade.await?)), End::Accepting);
        let (sender, connection) = tunnel::call(stream).await?;
        let (id, agent) = (NEXT_ID.fetch_add(1, Ordering::Relaxed), identity.name.as_str());
        self.held.send_modify(|held| {
            let tunnels = held.entry(agent.to_owned()).or_default();
            tunnels.push(Held { id, sender });
            tunnels.drain(..tunnels.len().saturating_sub(MAX_TUNNELS));
        });
        tracing::info!(audit = true, agent, "an agent has connected");
        if let Some(lack) = self.lack {
            tracing::error!(agent, "{lack}");
        }

        let (mut settings, mut held) = (self.settings.clone(), self.held.subscribe());
        let cause = tokio::select! {
            () = connection => "it was closed, or fell silent",
            _ = settings.wait_for(|settings| !identities(settings).any(|known| *known == identity)) => "its token is revoked",
            _ = held.wait_for(|held| !held.get(agent).into_iter().flatten().any(|held| held.id == id)) => "newer ones replace it",
        };
        self.held.send_modify(|held| {
            held.entry(agent.to_owned()).or_default().retain(|held| held.id != id);
            held.retain(|_, tunnels| !tunnels.is_empty());
        });
        tracing::info!(audit = true, agent, cause, "an agent's tunnel has ended");
        Ok(())
    }
}
