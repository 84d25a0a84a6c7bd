//! Checks the repositories that Secrets declare, without rendering anything.

use std::sync::Arc;

use tokio::task::JoinSet;

use crate::address::Scheme;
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
            let is_published = remote.address.scheme == Scheme::Oci || remote.credentials.expose("type") == "helm";
            let outcome = if is_published {
                published::probe(&job, &remote).await
            } else {
                git::probe(&job, remote.clone()).await
            };
            job.shared.metrics.attempted(remote.address.shown(), &outcome);
        });
    }
    while checks.join_next().await.is_some() {}
    Ok(())
}
