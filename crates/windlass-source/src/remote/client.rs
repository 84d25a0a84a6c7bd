//! Asks the repo role.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;
use secrecy::{ExposeSecret, SecretString};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;
use windlass_core::settings::parameters::SourceParameters;
use windlass_mtls::InternalTls;

use super::channel::{CallError, Channel};
use super::ledger::Ledger;
use super::replicas::{self, Replicas};
use super::timeline::Moment;
use super::wire::{self, ExposedSecret, Introduction, Reply, Request};
use crate::digest::{Digest, Key};
use crate::error::{Result, SourceError};
use crate::request::{SourceRequest, Topic};
use crate::{Freshness, SourceSettings, limits};

/// A render that takes its replica down must not be handed to all the others.
const MOST_BROKEN_CALLS: usize = 3;
/// Each further round takes another push between two answers.
const MOST_ROUNDS: usize = 8;

/// Where the repo role is.
#[derive(Clone)]
pub struct RepoServer {
    /// Each is `HOST:PORT`. Every address of a host is a replica.
    pub addresses: Vec<String>,
    pub tls: InternalTls,
    /// For one call, with the fetches and renders that it waits for.
    pub timeout: Duration,
}

pub(crate) struct Client {
    replicas: Arc<Replicas>,
    timeout: Duration,
    cache_key: SecretString,
    origin: Instant,
    ledger: Mutex<Ledger>,
    /// The repositories about which a request went unanswered.
    missed: Mutex<BTreeSet<String>>,

    calls: Family<[(&'static str, &'static str); 2], Counter>,
    _follower: AbortOnDropHandle<()>,
}

fn introduction(mut settings: SourceSettings, cache_key: &SecretString) -> (Digest, Vec<u8>) {
    let digest = settings.reduce();
    let SourceSettings { secrets, argocd_cm, tls_certs, ssh_known_hosts, gpg_keys } = settings;
    let (cache_key, secrets) = (cache_key.expose_secret().to_owned(), secrets.into_iter().map(ExposedSecret).collect());
    let message = wire::encode(&Introduction { cache_key, secrets, argocd_cm, tls_certs, ssh_known_hosts, gpg_keys });
    (digest, message.unwrap_or_default())
}

impl Client {
    pub fn start(server: RepoServer, secret: &SecretString) -> Self {
        // The secret also signs tokens and approvals, which the repo role must not be able to do.
        let cache_key = hex::encode(Key::new("the repo role's cache").with(secret.expose_secret()).finish()).into();
        let first = introduction(SourceSettings::default(), &cache_key);
        let replicas = Arc::new(Replicas::new(server.addresses, server.tls, first));
        Self {
            _follower: AbortOnDropHandle::new(tokio::spawn(replicas.clone().follow())),
            replicas,
            timeout: server.timeout,
            cache_key,
            origin: Instant::now(),
            ledger: Mutex::default(),
            missed: Mutex::default(),

            calls: Family::default(),
        }
    }

    pub fn configure(&self, settings: SourceSettings) -> bool {
        let new = Arc::new(introduction(settings, &self.cache_key));
        std::mem::replace(&mut *self.replicas.introduction.lock(), new.clone()).0 != new.0
    }

    pub fn register_metrics(&self, registry: &mut Registry) {
        registry.register("windlass_repo_call", "Calls to the repo role", self.calls.clone());
        let help = "The replicas of the repo role that answer";
        registry.register("windlass_repo_replicas", help, self.replicas.reachable.clone());
    }

    pub async fn await_recovery(&self) -> Vec<String> {
        loop {
            tokio::time::sleep(replicas::CHECK_INTERVAL).await;
            if self.replicas.reachable.get() > 0 && !self.missed.lock().is_empty() {
                return std::mem::take(&mut *self.missed.lock()).into_iter().collect();
            }
        }
    }

    pub async fn ask<Q: SourceRequest>(
        &self,
        request: &Q,
        project: &str,
        parameters: SourceParameters,
        mut freshness: Freshness,
    ) -> Result<Q::Answer> {
        let message = wire::encode(&Request { project: project.to_owned(), parameters, request })
            .map_err(SourceError::Protocol)?;
        for _ in 0..MOST_ROUNDS {
            let reply = self.call(Q::NAME, request.topic(), &message, freshness).await?;
            let Reply { resolved_refs, outcome } = wire::decode(&reply).map_err(SourceError::Protocol)?;
            let mut ledger = self.ledger.lock();
            match ledger.admit(resolved_refs, freshness, Instant::now()) {
                Ok(()) => return outcome,
                Err(since) => freshness = Freshness::Since(since),
            }
        }
        Err(self.unanswered(request.topic(), "its replicas keep finding different revisions".into()))
    }

    /// The answers of the replicas that give one.
    pub async fn ask_each<Q: SourceRequest>(&self, request: &Q) -> Vec<Q::Answer> {
        let message =
            wire::encode(&Request { project: String::new(), parameters: SourceParameters::default(), request })
                .unwrap_or_default();
        let replicas = self.replicas.ranked(request.topic()).await.unwrap_or_default();
        let answers = replicas.iter().filter(|replica| !replica.is_away()).map(|replica| async {
            let channel = self.replicas.channel(replica).await.ok()?;
            let reply = self.send(&channel, Q::NAME, &message, Freshness::Cached).await.ok()?;
            wire::decode::<Reply<Q::Answer>>(&reply).ok()?.outcome.ok()
        });
        futures::future::join_all(answers).await.into_iter().flatten().collect()
    }

    async fn call(
        &self,
        method: &'static str,
        topic: Topic<'_>,
        request: &[u8],
        freshness: Freshness,
    ) -> Result<Bytes> {
        if request.len() > limits::REQUEST_BYTES {
            return Err(SourceError::too_large("a request to the repo role", limits::REQUEST_BYTES));
        }
        let span = tracing::info_span!(target: "traces", "call", otel.name = format!("repo/{method}"), otel.kind = "client", "error.type" = tracing::field::Empty);
        let call = tokio::time::timeout(self.timeout, self.fail_over(method, topic, request, freshness));
        let outcome = call.instrument(span.clone()).await.unwrap_or_else(|_| {
            Err(self.unanswered(topic, format!("no answer came within WINDLASS_REPO_TIMEOUT, {:?}", self.timeout)))
        });
        if outcome.is_err() {
            span.record("error.type", "unanswered");
        }
        let answered = if outcome.is_ok() { "answered" } else { "unanswered" };
        self.calls.get_or_create(&[("call", method), ("outcome", answered)]).inc();
        outcome
    }

    async fn fail_over(&self, method: &str, topic: Topic<'_>, request: &[u8], freshness: Freshness) -> Result<Bytes> {
        let (mut unreachable, mut broken_calls, mut reason) = (Vec::new(), 0, String::new());
        while broken_calls < MOST_BROKEN_CALLS {
            let ranked = self.replicas.ranked(topic).await.map_err(|reason| self.unanswered(topic, reason))?;
            let Some(replica) = ranked.iter().find(|replica| !unreachable.contains(&replica.address)) else { break };
            let channel = match self.replicas.channel(replica).await {
                Ok(channel) => channel,
                Err(failure) => {
                    unreachable.push(replica.address);
                    reason = failure;
                    continue;
                }
            };
            match self.send(&channel, method, request, freshness).await {
                Ok(reply) => return Ok(reply),
                Err(CallError::TooLarge) => {
                    return Err(SourceError::too_large("an answer of the repo role", limits::REPLY_BYTES));
                }
                Err(CallError::Refused(reason)) => return Err(SourceError::Protocol(reason)),
                Err(error) => (broken_calls, reason) = (broken_calls + 1, self.replicas.give_up(replica, &error)),
            }
        }
        Err(self.unanswered(topic, reason))
    }

    async fn send(
        &self,
        channel: &Channel,
        method: &str,
        request: &[u8],
        freshness: Freshness,
    ) -> Result<Bytes, CallError> {
        let mut head = replicas::head(method);
        if let Freshness::Since(since) = freshness {
            head = head.header(wire::SINCE_HEADER, Moment::of(since, self.origin).0);
            head = head.header(wire::SENT_HEADER, Moment::of(Instant::now(), self.origin).0);
        }
        if let Some(parent) = windlass_trace::traceparent() {
            head = head.header(wire::TRACE_HEADER, parent);
        }
        channel.call(head, request.to_vec()).await
    }

    fn unanswered(&self, topic: Topic<'_>, reason: String) -> SourceError {
        self.missed.lock().insert(topic.repo_url.to_owned());
        SourceError::Unavailable(reason)
    }
}
