//! Everything that [`Sources`] can be asked is a value, so that it can be answered here or by the repo role.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Result;
use crate::job::Job;
use crate::{Backend, Freshness, Sources};

/// A new one also needs its line in `remote/service.rs`. It must be safe to ask twice.
pub(crate) trait SourceRequest: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// The last part of its path.
    const NAME: &'static str;
    type Answer: Serialize + DeserializeOwned + Send + 'static;

    fn topic(&self) -> Topic<'_>;

    fn answer(&self, job: Job) -> impl Future<Output = Result<Self::Answer>> + Send;
}

/// Requests about one topic go to one replica, which has their renders in its cache.
#[derive(Clone, Copy, Default)]
pub(crate) struct Topic<'a> {
    pub repo_url: &'a str,
    /// A directory or a chart.
    pub part: &'a str,
}

impl<'a> Topic<'a> {
    pub fn repository(repo_url: &'a str) -> Self {
        Self { repo_url, part: "" }
    }

    pub fn source(source: &'a windlass_api::ApplicationSource) -> Self {
        Self { repo_url: &source.repo_url, part: if source.chart.is_empty() { &source.path } else { &source.chart } }
    }
}

impl Sources {
    pub(crate) async fn ask<Q: SourceRequest>(
        &self,
        request: Q,
        project: &str,
        freshness: Freshness,
    ) -> Result<Q::Answer> {
        let parameters = self.parameters();
        match &self.backend {
            Backend::Local(local) => local.answer(request, project, parameters, freshness, None).await,
            Backend::Remote(client) => Box::pin(client.ask(&request, project, parameters, freshness)).await,
        }
    }
}
