//! The tasks that make Applications out of repositories. Deletions wait until they have seen the commit that causes them.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::watch;
use windlass_reconcile::ownership::{GeneratorId, Served};

use crate::{Change, Observers};

type Requests = Arc<Mutex<HashMap<GeneratorId, watch::Sender<Instant>>>>;

pub struct Generators {
    next_id: AtomicU64,
    requests: Requests,
    observers: Observers,
}

/// One ApplicationSet's task. It counts for as long as this value lives.
pub struct Generator {
    id: GeneratorId,
    asked: watch::Receiver<Instant>,
    requests: Requests,
    observers: Observers,
}

impl Generators {
    pub(crate) fn new(observers: Observers) -> Self {
        Self { next_id: AtomicU64::default(), requests: Requests::default(), observers }
    }

    /// Until it has served for the first time, it holds back every deletion.
    pub fn add(&self) -> Generator {
        let (id, (sender, asked)) = (self.next_id.fetch_add(1, Ordering::Relaxed), watch::channel(Instant::now()));
        self.requests.lock().insert(id, sender);
        self.observers.notify(Change::Generator(id, None));
        Generator { id, asked, requests: self.requests.clone(), observers: self.observers.clone() }
    }

    /// Has it read its repositories as they are after `since`.
    pub fn ask(&self, id: GeneratorId, since: Instant) {
        if let Some(requests) = self.requests.lock().get(&id) {
            requests.send_modify(|asked| *asked = since.max(*asked));
        }
    }
}

impl Generator {
    /// Yields the moment after which it must read its repositories again.
    pub fn requests(&self) -> watch::Receiver<Instant> {
        self.asked.clone()
    }

    pub fn serve(&self, served: &Served) {
        self.observers.notify(Change::Generator(self.id, Some(served)));
    }
}

impl Drop for Generator {
    fn drop(&mut self) {
        self.requests.lock().remove(&self.id);
        self.observers.notify(Change::GeneratorStopped(self.id));
    }
}
