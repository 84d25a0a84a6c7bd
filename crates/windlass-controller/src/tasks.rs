//! The handle of each Application's task.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::task::TaskTracker;
use windlass_api::Time;
use windlass_cluster::ApiError;
use windlass_core::object::ApplicationKey;
use windlass_store::Stored;

use crate::metrics::Counts;
use crate::{Controller, task};

#[derive(Default)]
pub struct Tasks {
    by_key: Mutex<HashMap<ApplicationKey, Arc<Task>>>,
    running: TaskTracker,
}

/// It outlives its Application until the task has cleaned up, so a name never has two tasks.
pub struct Task {
    pub key: ApplicationKey,
    stored: Mutex<Option<Stored>>,
    pub wake: Arc<Notify>,
    pub counts: Arc<Mutex<Counts>>,
    fetch_request: Mutex<Option<Instant>>,
    /// Whether it is this process that reconciles it.
    pub is_here: AtomicBool,
    /// Set while Windlass waits to see whether another controller serves it.
    pub is_left_alone: AtomicBool,
    /// The `reconciledAt` of the last status that was sent from here.
    pub sent_at: Mutex<Option<Time>>,
    /// Set while the task writes to its Application. The watch may report that write before the reply does, and the
    /// task itself then looks whether anything else has changed.
    pub is_storing: AtomicBool,
}

impl Tasks {
    pub fn get(&self, key: &ApplicationKey) -> Option<Arc<Task>> {
        self.by_key.lock().get(key).cloned()
    }

    pub fn all(&self) -> Vec<Arc<Task>> {
        self.by_key.lock().values().cloned().collect()
    }

    /// Gives the task the newest version of its Application, and starts it if there is none.
    pub fn set(&self, controller: &Arc<Controller>, key: &ApplicationKey, stored: Option<Stored>) -> Arc<Task> {
        let mut tasks = self.by_key.lock();
        if let Some(task) = tasks.get(key) {
            *task.stored.lock() = stored;
            return task.clone();
        }
        let (wake, counts, fetch_request, is_here, is_left_alone, sent_at, is_storing) = Default::default();
        let task = Arc::new(Task {
            key: key.clone(),
            stored: stored.into(),
            wake,
            counts,
            fetch_request,
            is_here,
            is_left_alone,
            sent_at,
            is_storing,
        });
        tasks.insert(key.clone(), task.clone());
        self.running.spawn(task::run(controller.clone(), task.clone()));
        task
    }

    /// Drops the handle of a deleted Application, unless one of the same name has come meanwhile.
    pub fn retire(&self, task: &Task) -> bool {
        let mut tasks = self.by_key.lock();
        task.stored().is_none() && tasks.remove(&task.key).is_some()
    }

    pub async fn wait(&self) {
        self.running.close();
        self.running.wait().await;
    }
}

impl Task {
    /// Absent once the Application is gone.
    pub fn stored(&self) -> Option<Stored> {
        self.stored.lock().clone()
    }

    pub fn wake(&self) {
        self.wake.notify_one();
    }

    /// Has the task look at its repositories as they are after this moment.
    pub fn ask_to_fetch(&self, since: Instant) {
        let mut request = self.fetch_request.lock();
        *request = request.max(Some(since));
        self.wake();
    }

    pub fn take_fetch_request(&self) -> Option<Instant> {
        self.fetch_request.lock().take()
    }

    /// Runs a write to the Application at this resource version. Wakes the task unless the newest version is then the
    /// one that the write led to, or the one that it failed to change.
    pub async fn storing(
        &self,
        version: &str,
        write: impl Future<Output = Result<Stored, ApiError>>,
    ) -> Result<Stored, ApiError> {
        self.is_storing.store(true, Ordering::SeqCst);
        let outcome = write.await;
        self.is_storing.store(false, Ordering::SeqCst);
        let known =
            [Some(version), outcome.as_ref().ok().map(|written| &*written.application.metadata.resource_version)];
        if self.stored().is_none_or(|stored| !known.contains(&Some(&stored.application.metadata.resource_version))) {
            self.wake();
        }
        outcome
    }

    pub fn is_here(&self) -> bool {
        self.is_here.load(Ordering::Relaxed)
    }
}
