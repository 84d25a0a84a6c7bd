//! What each Application declares and how up to date that is, so that none deletes what another is about to adopt.

mod deleter;
mod lookahead;
mod roster;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use windlass_api::{Application, names};
use windlass_core::object::ObjectKey;
use windlass_core::repo_url;

pub(crate) use self::deleter::{Answers, Deleter, is_generated};
pub(crate) use self::lookahead::Lookahead;
use self::lookahead::Lookaheads;
pub(crate) use self::roster::Roster;
use crate::replicas::{Findings, HOME_SHARE, share_of};
use crate::{ApplicationKey, Context};

/// For this long, Applications that prune for the same commit share one round of catching up.
const SHARED_ROUND: Duration = Duration::from_secs(60);

/// How long an ApplicationSet that a sync wrote is waited for, since it may be one that is not served at all.
const EXPECTATION: Duration = Duration::from_secs(30);

/// The UID and generation of an ApplicationSet.
pub type ObjectVersion = (String, i64);

/// When a round began, and the commits that had been read by then.
type RoundStart = (Instant, Arc<BTreeSet<String>>);

#[derive(Default)]
pub struct Siblings {
    lookaheads: Lookaheads,
    rounds: Mutex<HashMap<Vec<String>, RoundStart>>,
    generators: Mutex<Vec<Weak<Generator>>>,
    /// The ApplicationSets that a sync has just written, whose tasks may not have heard of that yet.
    expected: Mutex<Vec<(ObjectVersion, Instant)>>,
}

/// What one Application's last pass found.
pub(crate) struct Claim {
    /// The version that the pass was about.
    pub application: Arc<Application>,
    /// Its sources were fetched after this moment.
    pub as_of: Instant,
    /// What it declares and its project permits.
    pub keys: Vec<ObjectKey>,
    /// The commits that it has read.
    pub commits: Vec<String>,
    /// Since when it has been unable to read its sources, so that `as_of` is only its last attempt.
    pub unread_since: Option<Instant>,
    pub broke_at: Vec<String>,
    /// When it was seen to break, unless that was before this process began.
    pub broke_when: Option<Instant>,
    pub is_syncing: bool,
    pub is_spawning: bool,
}

/// Something that makes Applications out of repositories. Deletions wait until it has seen the commit that causes them.
pub struct Generator {
    /// Absent until it has run for the first time.
    served: Mutex<Option<Served>>,
    asked: watch::Sender<Instant>,
    waiters: Mutex<Vec<Arc<Notify>>>,
}

/// A generator's last run, whose Applications are in the controller's memory.
pub struct Served {
    pub name: String,
    pub version: ObjectVersion,
    pub repositories: Vec<String>,
    /// It read them after this moment.
    pub since: Instant,
    /// When it began to fail, if it has ever worked.
    pub broke_when: Option<Instant>,
}

/// One round of catching up.
#[derive(Clone)]
pub(crate) struct Round {
    /// The others must have fetched after this.
    pub since: Instant,
    /// The commits that had been read by then. Whoever has fetched since knows them, but may not know a later one.
    pub known: Arc<BTreeSet<String>>,
    /// Whether it began because a commit overtook the round before.
    pub is_repeat: bool,
    /// What was seen to break after this may have been broken by the same commit. Absent where no commit is the cause.
    pub suspect_since: Option<Instant>,
}

impl Round {
    fn suspects(&self, broke_when: Option<Instant>) -> bool {
        self.suspect_since.zip(broke_when).is_some_and(|(since, broke)| broke >= since)
    }
}

impl Generator {
    /// Yields the moment after which it must read its repositories again.
    pub fn requests(&self) -> watch::Receiver<Instant> {
        self.asked.subscribe()
    }

    pub fn serve(&self, mut served: Served) {
        served.repositories.iter_mut().for_each(|url| *url = repo_url::identity(url));
        *self.served.lock() = Some(served);
        self.wake_waiters();
    }

    fn wake_waiters(&self) {
        self.waiters.lock().drain(..).for_each(|waiter| waiter.notify_one());
    }
}

impl Drop for Generator {
    fn drop(&mut self) {
        self.wake_waiters();
    }
}

impl Siblings {
    pub fn add_generator(&self) -> Arc<Generator> {
        let generator = Arc::new(Generator {
            served: Mutex::default(),
            asked: watch::Sender::new(Instant::now()),
            waiters: Mutex::default(),
        });
        let mut generators = self.generators.lock();
        generators.retain(|known| known.strong_count() > 0);
        generators.push(Arc::downgrade(&generator));
        generator
    }

    pub(crate) fn expect(&self, version: ObjectVersion) {
        let mut expected = self.expected.lock();
        expected.retain(|(_, since)| since.elapsed() < EXPECTATION);
        expected.push((version, Instant::now()));
    }

    /// The ApplicationSets that read these repositories and fail. None until all have read them after `since`.
    fn broken(
        &self,
        repositories: &HashSet<String>,
        since: Instant,
        wake: &Arc<Notify>,
    ) -> Option<Vec<(String, Instant)>> {
        let generators: Vec<Arc<Generator>> = self.generators.lock().iter().filter_map(Weak::upgrade).collect();
        let (mut is_behind, mut broken) = (false, Vec::new());
        for generator in generators {
            let served = generator.served.lock();
            if let Some(Served { version: (uid, generation), .. }) = &*served {
                self.expected.lock().retain(|((other, wanted), _)| other != uid || wanted > generation);
            }
            match &*served {
                Some(served) if !served.repositories.iter().any(|url| repositories.contains(url)) => continue,
                Some(served) if served.since >= since => match served.broke_when {
                    Some(when) => broken.push((served.name.clone(), when)),
                    None => continue,
                },
                _ => {
                    generator.asked.send_modify(|asked| *asked = since.max(*asked));
                    is_behind = true;
                }
            }
            let mut waiters = generator.waiters.lock();
            if !waiters.iter().any(|other| Arc::ptr_eq(other, wake)) {
                waiters.push(wake.clone());
            }
        }
        let is_expecting = self.expected.lock().iter().any(|(_, since)| since.elapsed() < EXPECTATION);
        (!is_behind && !is_expecting).then_some(broken)
    }

    /// A moment at which these commits had been seen, so that any later fetch has them too, and all that had been
    /// `read` by then.
    pub(crate) fn round(&self, commits: &[String], read: &BTreeSet<String>) -> RoundStart {
        let mut rounds = self.rounds.lock();
        rounds.retain(|_, (began, _)| began.elapsed() < SHARED_ROUND);
        let begin = || (Instant::now(), Arc::new(read.iter().chain(commits).cloned().collect()));
        rounds.entry(commits.to_vec()).or_insert_with(begin).clone()
    }
}

fn repositories(application: &Application) -> impl Iterator<Item = String> {
    application.spec.all_sources().iter().map(|source| repo_url::identity(&source.repo_url))
}

fn is_parent(application: &Application) -> bool {
    application.status.resources.iter().any(|resource| resource.group == names::GROUP)
}

fn may_be_parent(application: &Application, shared: &HashSet<String>) -> bool {
    application.metadata.deletion_timestamp.is_none()
        && is_parent(application)
        && repositories(application).any(|url| shared.contains(&url))
}

/// Asks the parents and ApplicationSets that run here and read these repositories to fetch them after `since`. Until
/// all have, it gives none, and has `wake` notified when one moves on.
pub(crate) fn local_makers(
    context: &Context,
    shared: &HashSet<String>,
    since: Instant,
    wake: &Arc<Notify>,
    asker: Option<&ApplicationKey>,
) -> Option<Findings> {
    let has_generators = context.replicas.works_on(HOME_SHARE);
    let broken = if has_generators { context.siblings.broken(shared, since, wake) } else { Some(Vec::new()) };
    let (mut spawning, mut is_behind, settings) = (Vec::new(), false, context.settings.borrow().clone());
    for slot in context.applications.roster.parents().into_iter().filter(|slot| Some(&slot.key) != asker) {
        let Some(parent) = slot.seen().map(|seen| seen.application).filter(|other| may_be_parent(other, shared)) else {
            continue;
        };
        if !context.replicas.works_on(share_of(&parent, &settings)) {
            continue;
        }
        // Held until the waiter is registered, so that a claim published meanwhile wakes it.
        let claim = slot.claim.lock();
        match claim.as_ref().filter(|claim| claim.application.spec == parent.spec && claim.as_of >= since) {
            Some(claim) if claim.is_spawning => spawning.push(slot.key.clone()),
            Some(_) => continue,
            None if slot.is_busy() => {
                slot.ask_to_fetch(since);
                spawning.push(slot.key.clone());
            }
            None => {
                slot.ask_to_fetch(since);
                is_behind = true;
            }
        }
        context.applications.wake_on_change(&slot.key, wake);
    }
    spawning.sort();
    Some(Findings { spawning, broken: broken.filter(|_| !is_behind)? })
}
