//! One timer for each repository in use. Everyone who reads the repository is woken with the same instant, so that
//! they share one fetch.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Weak};
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;
use windlass_core::repo_url;
use windlass_core::settings::Settings;

pub struct Polls {
    settings: watch::Receiver<Arc<Settings>>,
    timers: Mutex<HashMap<String, Weak<Timer>>>,
}

struct Timer {
    /// The repository is to be read as it is after this moment.
    ticks: watch::Sender<Instant>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Default)]
pub struct PollSubscription {
    by_repository: BTreeMap<String, (Arc<Timer>, watch::Receiver<Instant>)>,
}

impl Polls {
    pub(crate) fn new(settings: watch::Receiver<Arc<Settings>>) -> Self {
        Self { settings, timers: Mutex::default() }
    }

    /// Makes `subscription` follow exactly these repositories. A poll that is due for one it followed before is kept.
    pub fn follow<'a>(&self, subscription: &mut PollSubscription, urls: impl IntoIterator<Item = &'a str>) {
        let mut earlier = std::mem::take(&mut subscription.by_repository);
        for repository in urls.into_iter().map(repo_url::normalize) {
            subscription
                .by_repository
                .entry(repository)
                .or_insert_with_key(|repository| earlier.remove(repository).unwrap_or_else(|| self.join(repository)));
        }
    }

    /// Polls now every repository in use that is at one of these addresses, by whatever protocol. Returns how many.
    pub fn fire(&self, urls: &[String]) -> usize {
        self.announce(&urls.iter().map(|url| repo_url::identity(url)).collect(), Instant::now())
    }

    /// As [`Polls::fire`], for repositories by their [`repo_url::identity`], as they are after `since`.
    pub fn announce(&self, identities: &BTreeSet<String>, since: Instant) -> usize {
        let timers = self.timers.lock();
        let named = timers.iter().filter(|(repository, _)| identities.contains(&repo_url::location(repository)));
        let in_use = named.filter_map(|(_, timer)| timer.upgrade());
        in_use.inspect(|timer| timer.ticks.send_modify(|last| *last = since.max(*last))).count()
    }

    fn join(&self, repository: &str) -> (Arc<Timer>, watch::Receiver<Instant>) {
        let mut timers = self.timers.lock();
        let timer = timers.get(repository).and_then(Weak::upgrade).unwrap_or_else(|| {
            let ticks = watch::Sender::new(Instant::now());
            let timer = Arc::new(Timer {
                _task: AbortOnDropHandle::new(tokio::spawn(tick(ticks.clone(), self.settings.clone()))),
                ticks,
            });
            timers.retain(|_, timer| timer.strong_count() > 0);
            timers.insert(repository.to_owned(), Arc::downgrade(&timer));
            timer
        });
        let ticks = timer.ticks.subscribe();
        (timer, ticks)
    }
}

async fn tick(sender: watch::Sender<Instant>, mut settings: watch::Receiver<Arc<Settings>>) {
    let (mut last, mut share_of_jitter) = (Instant::now(), fastrand::f64());
    loop {
        let polling = settings.borrow_and_update().polling;
        let wait =
            polling.interval.unsigned_abs().saturating_add(polling.jitter.unsigned_abs().mul_f64(share_of_jitter));
        let remaining = wait.saturating_sub(last.elapsed());
        tokio::select! {
            () = tokio::time::sleep(remaining), if !polling.interval.is_zero() => {
                (last, share_of_jitter) = (Instant::now(), fastrand::f64());
                sender.send_replace(last);
            }
            changed = settings.changed() => if changed.is_err() { return },
        }
    }
}

impl PollSubscription {
    /// Waits for the next poll of any of the repositories, and returns when it was due. It may be cancelled.
    pub async fn next(&mut self) -> Instant {
        let ticks = self
            .by_repository
            .values_mut()
            .map(|(_, ticks)| Box::pin(async { ticks.changed().await.ok().map(|()| *ticks.borrow()) }));
        let ticks: Vec<_> = ticks.collect();
        if !ticks.is_empty()
            && let (Some(due), ..) = futures::future::select_all(ticks).await
        {
            return due;
        }
        std::future::pending().await
    }
}
