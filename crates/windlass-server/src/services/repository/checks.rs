//! Tries the connections of listed repositories, without letting one host that hangs hold up the list.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use windlass_api::Time;
use windlass_core::repo_url;
use windlass_core::secret::SettingsSecret;
use windlass_inspect::Context;
use windlass_wire::messages::ConnectionState;

use crate::Server;

const CHECKS_PER_HOST: usize = 16;
const CHECK_TIMEOUT: Duration = Duration::from_secs(20);
/// How long after its start a check may hold up a list. It goes on afterwards, and a later list has its outcome.
const PATIENCE: Duration = Duration::from_secs(3);
/// How long a repository that gave no answer is left alone.
const REST: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct ConnectionChecks {
    /// By the name and the version of the repository's Secret.
    running: Mutex<HashMap<(String, String), Check>>,
    hosts: Mutex<HashMap<String, Weak<Semaphore>>>,
}

#[derive(Clone)]
struct Check {
    began: Instant,
    outcome: watch::Receiver<Option<ConnectionState>>,
}

fn key(secret: &SettingsSecret) -> (String, String) {
    (secret.metadata.name.clone(), secret.metadata.resource_version.clone())
}

fn state(status: &str, message: String) -> ConnectionState {
    ConnectionState { status: status.into(), message, attempted_at: None }
}

fn unanswered() -> ConnectionState {
    state("Failed", format!("no answer within {} s", CHECK_TIMEOUT.as_secs()))
}

/// Nothing, if the host does not answer in time.
async fn ask(context: &Context, secret: &SettingsSecret, is_forced: bool) -> Option<ConnectionState> {
    Some(match timeout(CHECK_TIMEOUT, context.sources.connection_state(secret, is_forced)).await.ok()? {
        Ok(found) => ConnectionState {
            attempted_at: Some(Time::from(found.attempted_at)),
            ..state(if found.successful { "Successful" } else { "Failed" }, found.message)
        },
        Err(error) => state("Failed", error.to_string()),
    })
}

impl ConnectionChecks {
    fn turns(&self, secret: &SettingsSecret) -> Arc<Semaphore> {
        let location = repo_url::location(&repo_url::normalize(secret.plain("url")));
        let host = location.split('/').next().unwrap_or_default();
        let mut hosts = self.hosts.lock();
        hosts.retain(|_, turns| turns.strong_count() > 0);
        hosts.get(host).and_then(Weak::upgrade).unwrap_or_else(|| {
            let turns = Arc::new(Semaphore::new(CHECKS_PER_HOST));
            hosts.insert(host.to_owned(), Arc::downgrade(&turns));
            turns
        })
    }
}

/// Waits for the outcome. With `is_forced`, the repository is contacted even if its state is known.
pub async fn awaited(server: &Server, secret: &SettingsSecret, is_forced: bool) -> ConnectionState {
    let turns = server.connection_checks.turns(secret);
    let _turn = turns.acquire().await;
    let found = ask(&server.context, secret, is_forced).await;
    if found.is_some() {
        server.connection_checks.running.lock().remove(&key(secret));
    }
    found.unwrap_or_else(unanswered)
}

/// The state that is known, or found within a moment. Lists that come meanwhile share the one check.
pub async fn prompt(server: &Arc<Server>, secret: &SettingsSecret) -> ConnectionState {
    let Check { began, mut outcome } = {
        let mut running = server.connection_checks.running.lock();
        running.entry(key(secret)).or_insert_with(|| start(server.clone(), secret.clone())).clone()
    };
    let _ = timeout_at(began + PATIENCE, outcome.wait_for(Option::is_some)).await;
    let found = outcome.borrow().clone();
    found.unwrap_or_else(|| state("Unknown", "it is being tried, and has not answered yet".into()))
}

fn start(server: Arc<Server>, secret: SettingsSecret) -> Check {
    let (report, outcome) = watch::channel(None);
    tokio::spawn(async move {
        let turns = server.connection_checks.turns(&secret);
        let found = {
            let _turn = turns.acquire().await;
            ask(&server.context, &secret, false).await
        };
        if found.is_none() {
            report.send_replace(Some(unanswered()));
            sleep(REST).await;
        }
        server.connection_checks.running.lock().remove(&key(&secret));
        report.send_replace(Some(found.unwrap_or_else(unanswered)));
    });
    Check { began: Instant::now(), outcome }
}
