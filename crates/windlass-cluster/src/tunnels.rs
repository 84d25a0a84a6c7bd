//! The way to clusters that only their agents can reach.

use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use http::{Request, Response};
use http_body_util::combinators::UnsyncBoxBody;
use kube::Client;
use kube::client::Body;

pub type BoxError = Box<dyn std::error::Error + Send + Sync>;
pub type ReplyBody = UnsyncBoxBody<Bytes, BoxError>;

pub trait Tunnels: Send + Sync {
    /// Carries a request to the agent, and returns once the reply's head has come.
    fn send<'a>(
        &'a self,
        agent: &'a str,
        request: Request<Bytes>,
    ) -> BoxFuture<'a, Result<Response<ReplyBody>, BoxError>>;

    /// Whether a server of this installation holds the agent's tunnel.
    fn is_connected(&self, agent: &str) -> bool;
}

#[derive(Clone)]
pub struct AgentRoute {
    pub agent: String,
    pub tunnels: Arc<dyn Tunnels>,
}

impl AgentRoute {
    /// Each request takes whichever tunnel is open at that moment, so the client survives them.
    pub fn client(&self) -> Client {
        let route = self.clone();
        let service = tower::service_fn(move |request: Request<Body>| {
            let (route, (head, body)) = (route.clone(), request.into_parts());
            async move { route.tunnels.send(&route.agent, Request::from_parts(head, body.collect_bytes().await?)).await }
        });
        Client::new(service, "default")
    }
}
