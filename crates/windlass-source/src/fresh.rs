//! Shares what is read from a remote among everyone who asks, without ever answering with something older than asked.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tracing::Instrument;

use crate::Freshness;
use crate::digest::Digest;
use crate::error::{Result, SourceError};

/// What nobody has asked for in this long is forgotten.
const IDLE_TIME: Duration = Duration::from_secs(3600);

/// One shared value for each key.
pub(crate) struct Table<T> {
    state: Mutex<TableState<T>>,
}

struct TableState<T> {
    entries: HashMap<Digest, (Instant, Arc<T>)>,
    swept: Instant,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { state: Mutex::new(TableState { entries: HashMap::new(), swept: Instant::now() }) }
    }
}

impl<T> Table<T> {
    pub fn get_or(&self, key: Digest, make: impl FnOnce() -> T) -> Arc<T> {
        let now = Instant::now();
        let mut state = self.state.lock();
        let entry = state.entries.entry(key).or_insert_with(|| (now, Arc::new(make())));
        entry.0 = now;
        let value = entry.1.clone();
        if now - state.swept > IDLE_TIME {
            state.swept = now;
            state.entries.retain(|_, (used, value)| now - *used < IDLE_TIME || Arc::strong_count(value) > 1);
        }
        value
    }

    /// Runs `act` unless somebody holds the key's value, and nobody can get it meanwhile. Returns whether it ran.
    pub fn unless_held(&self, key: Digest, act: impl FnOnce(Option<&T>)) -> bool {
        let state = self.state.lock();
        let value = state.entries.get(&key).map(|(_, value)| value);
        value.is_none_or(|value| Arc::strong_count(value) == 1).then(|| act(value.map(Arc::as_ref))).is_some()
    }
}

impl<T: Default> Table<T> {
    pub fn get(&self, key: Digest) -> Arc<T> {
        self.get_or(key, T::default)
    }
}

/// The latest reading of one remote thing.
pub(crate) struct Fresh<T> {
    readings: Mutex<Readings<T>>,
    turn: Arc<tokio::sync::Mutex<()>>,
}

struct Readings<T> {
    /// When the latest finished reading began, and how it ended.
    latest: Option<(Instant, Result<T>)>,
    last_good: Option<T>,
}

impl<T> Default for Fresh<T> {
    fn default() -> Self {
        Self { readings: Mutex::new(Readings { latest: None, last_good: None }), turn: Arc::default() }
    }
}

impl<T: Clone + Send + 'static> Fresh<T> {
    pub fn last_good(&self) -> Option<T> {
        self.readings.lock().last_good.clone()
    }

    /// The outcome of a reading that began at or after `since`. Once started, `read` runs to its end even if this
    /// future is dropped, because others wait for it.
    pub async fn since(
        self: &Arc<Self>,
        since: Instant,
        read: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        if let Some(outcome) = self.reading_since(since) {
            return outcome;
        }
        let turn = self.turn.clone().lock_owned().await;
        if let Some(outcome) = self.reading_since(since) {
            return outcome;
        }
        let (this, read) = (self.clone(), Box::pin(read.in_current_span()));
        let task = tokio::spawn(async move {
            let _turn = turn;
            let began = Instant::now();
            let outcome = read.await;
            let mut readings = this.readings.lock();
            readings.latest = Some((began, outcome.clone()));
            if let Ok(value) = &outcome {
                readings.last_good = Some(value.clone());
            }
            outcome
        });
        task.await.unwrap_or(Err(SourceError::Interrupted))
    }

    /// A reading as fresh as asked. `asked` is when the request arrived, which counts where there is no reading yet.
    pub async fn get(
        self: &Arc<Self>,
        freshness: Freshness,
        asked: Instant,
        read: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        match (freshness, self.last_good()) {
            (Freshness::Cached, Some(value)) => Ok(value),
            (Freshness::Cached, None) => self.since(asked, read).await,
            (Freshness::Since(since), _) => self.since(since, read).await,
        }
    }

    fn reading_since(&self, since: Instant) -> Option<Result<T>> {
        self.readings.lock().latest.as_ref().filter(|(began, _)| *began >= since).map(|(_, outcome)| outcome.clone())
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test]
    async fn a_reading_serves_only_those_who_asked_before_it_began_even_if_its_starter_leaves() {
        let fresh = Arc::new(Fresh::default());
        let early = Instant::now();
        let ((started, has_started), (release, released)) = (oneshot::channel(), oneshot::channel());
        let slow = async move {
            started.send(()).unwrap();
            released.await.unwrap();
            Ok("first")
        };
        tokio::select! {
            _ = fresh.since(early, slow) => panic!("it has not been released"),
            _ = has_started => {}
        }
        let late = Instant::now();
        release.send(()).unwrap();
        assert_eq!(fresh.since(early, async { Ok("needless") }).await.unwrap(), "first");
        assert_eq!(fresh.since(late, async { Ok("second") }).await.unwrap(), "second");
    }
}
