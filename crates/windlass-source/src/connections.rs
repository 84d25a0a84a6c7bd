//! Checks the repositories that Secrets declare, without rendering anything.

use std::sync::Arc;

use tokio::task::JoinSet;

use crate::address::Scheme;
use crate::credentials::Remote;
use crate::error::Result;
use crate::job::{Job, Shared};
use crate::{Freshness, git, published};

pub(crate) async fn check_all(shared: Arc<Shared>) -> Result<()> {
    let settings = shared.settings.lock().clone();
    let mut checks = JoinSet::new();
    for (address, project) in settings.secrets.repositories() {
        let job = Arc::new(Job::new(&shared, project, Freshness::Cached));
        let remote = job.remote(address.clone());
        checks.spawn(async move {
            job.shared.metrics.attempted(remote.address.shown(), &probe(&job, &remote).await);
        });
    }
    while checks.join_next().await.is_some() {}
    Ok(())
}

pub(crate) async fn probe(job: &Arc<Job>, remote: &Arc<Remote>) -> Result<()> {
    let is_published = remote.address.scheme == Scheme::Oci || remote.credentials.expose("type") == "helm";
    if is_published { published::probe(job, remote).await } else { git::probe(job, remote.clone()).await }
}
