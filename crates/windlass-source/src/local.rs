//! Sources that are fetched and rendered in this process.

use std::num::NonZero;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use secrecy::SecretString;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;
use windlass_core::settings::parameters::SourceParameters;

use crate::cache::Seal;
use crate::error::{Result, SourceError};
use crate::job::{Job, Shared};
use crate::remote::ResolvedRefs;
use crate::request::SourceRequest;
use crate::settings::Settings;
use crate::{Config, Freshness, SourceSettings, Storage};

pub(crate) struct Local {
    pub shared: Arc<Shared>,
    workers: Arc<Workers>,
    pub settings: Mutex<Arc<Settings>>,
    pub seal: Arc<Seal>,
}

impl Local {
    pub fn open(config: Config, storage: Storage) -> Result<Self> {
        if !windlass_sandbox::tool::kernel_confines() {
            tracing::warn!("this kernel has no Landlock: Helm and Kustomize are confined only by what they are given");
        }
        let workers = Workers::start().map_err(|error| SourceError::storage(&config.data_dir, error))?;
        Ok(Self {
            seal: Arc::new(Seal::new(&config.cache_key)?),
            settings: Mutex::new(Arc::new(Settings::new(SourceSettings::default()))),
            shared: Arc::new(Shared::open(config, storage)?),
            workers: Arc::new(workers),
        })
    }

    /// The same data directory and threads, under another process's settings and cache key.
    pub fn for_caller(&self, settings: SourceSettings, cache_key: &SecretString) -> Result<Self> {
        Ok(Self {
            shared: self.shared.clone(),
            workers: self.workers.clone(),
            settings: Mutex::new(Arc::new(Settings::new(settings))),
            seal: Arc::new(Seal::new(cache_key)?),
        })
    }

    pub fn configure(&self, mut settings: SourceSettings) -> bool {
        let mut current = self.settings.lock();
        let changed = settings.reduce() != current.digest;
        if changed {
            *current = Arc::new(Settings::new(settings));
        }
        changed
    }

    pub async fn answer<Q: SourceRequest>(
        &self,
        request: Q,
        project: &str,
        parameters: SourceParameters,
        freshness: Freshness,
        resolved_refs: Option<Arc<ResolvedRefs>>,
    ) -> Result<Q::Answer> {
        let job = Job::new(self, project, parameters, freshness, resolved_refs);
        let answer = async move {
            match request.answer(job.clone()).await {
                // The copy on disk was deleted or evicted, and only a new fetch restores it.
                Err(error) if error.is_damage() => {
                    Box::pin(request.answer(Job { freshness: Freshness::Since(Instant::now()), ..job })).await
                }
                outcome => outcome,
            }
        };
        self.workers.run(Box::pin(answer)).await
    }
}

/// Renders parse, inflate and write files between their waits for the network. They do so on threads of their own,
/// where that holds up nothing but other renders.
struct Workers(Option<tokio::runtime::Runtime>);

impl Workers {
    fn start() -> std::io::Result<Self> {
        let threads = std::thread::available_parallelism().map_or(2, NonZero::get).clamp(2, 8);
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder.worker_threads(threads).thread_name("source").thread_stack_size(8 << 20).enable_all();
        Ok(Self(Some(builder.build()?)))
    }

    async fn run<T: Send + 'static>(&self, work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
        let runtime = self.0.as_ref().ok_or(SourceError::Interrupted)?;
        AbortOnDropHandle::new(runtime.spawn(work.in_current_span())).await.unwrap_or(Err(SourceError::Interrupted))
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        // Dropping a runtime waits for its threads, which is not allowed inside another runtime.
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
