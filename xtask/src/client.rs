//! Requests to the API of a system that the benchmark or the soak runs.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use ureq::Agent;
use ureq::tls::TlsConfig;

use crate::error::{Error, Result};

pub struct Client {
    agent: Agent,
    address: String,
}

fn failed(error: ureq::Error) -> Error {
    Error::Bench(format!("a request to the API failed: {error}"))
}

impl Client {
    /// It is on loopback, with a certificate that it has just made for itself.
    pub fn new(address: String, timeout: Option<Duration>) -> Self {
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, which loopback does not need")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider).disable_verification(true).build();
        let config =
            Agent::config_builder().tls_config(tls).proxy(None).max_idle_connections(0).timeout_global(timeout);
        Self { agent: config.build().new_agent(), address }
    }

    pub fn post(&self, path: &str, headers: &[(&str, &str)], body: &Value) -> Result<String> {
        let request = self.agent.post(format!("https://{}/api/{path}", self.address)).content_type("application/json");
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        request.send(body.to_string()).and_then(|reply| reply.into_body().read_to_string()).map_err(failed)
    }

    /// Sends what GitHub sends for a push to `main`.
    pub fn announce_push(&self, repository: &str, [before, after]: [&str; 2], files: &[String]) -> Result<()> {
        let push = json!({
            "ref": "refs/heads/main",
            "before": before,
            "after": after,
            "commits": [{"id": after, "modified": files}],
            "repository": {"html_url": repository, "default_branch": "main"},
        });
        self.post("webhook", &[("x-github-event", "push")], &push).map(drop)
    }

    /// Reads the whole reply, and returns its size.
    pub fn fetch(&self, path: &str, token: &str) -> Result<u64> {
        let request = self.agent.get(format!("https://{}/api/{path}", self.address));
        let reply = request.header("authorization", format!("Bearer {token}")).call().map_err(failed)?;
        Ok(std::io::copy(&mut reply.into_body().into_reader(), &mut std::io::sink())?)
    }
}
