//! What each Application declares and how up to date that is, so that none deletes what another is about to adopt.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use windlass_api::{Application, names};
use windlass_core::item::Item;
use windlass_core::moves::{self, Clearance, Sibling};
use windlass_core::object::ObjectKey;
use windlass_core::settings::Settings;
use windlass_core::{cluster, repo_url};

use crate::applications::Slot;
use crate::replicas::{Findings, HOME_SHARE, share_of};
use crate::{ApplicationKey, Context};

/// For this long, Applications that prune for the same commit share one round of catching up.
const SHARED_ROUND: Duration = Duration::from_secs(60);

/// How long an ApplicationSet that a sync wrote is waited for, since it may be one that is not served at all.
const EXPECTATION: Duration = Duration::from_secs(30);

/// How often an Application that cannot read its sources is asked again, while a deletion waits for it.
const OUTAGE_RETRY: Duration = Duration::from_secs(5);

/// The UID and generation of an ApplicationSet.
pub type ObjectVersion = (String, i64);

/// When a round began, and the commits that had been read by then.
type RoundStart = (Instant, Arc<BTreeSet<String>>);

#[derive(Default)]
pub struct Siblings {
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

/// The Application that wants to delete.
pub(crate) struct Deleter<'a> {
    pub slot: &'a Slot,
    pub application: &'a Application,
    pub server: &'a str,
    pub settings: &'a Settings,
    pub items: &'a [Item],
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

fn may_be_parent(application: &Application, shared: &HashSet<String>) -> bool {
    application.metadata.deletion_timestamp.is_none()
        && application.status.resources.iter().any(|resource| resource.group == names::GROUP)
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
    for slot in context.applications.slots().into_iter().filter(|slot| Some(&slot.key) != asker) {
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

fn waits_for(parent: &Application, child: &Application) -> bool {
    let key = ObjectKey::new(names::GROUP, "Application", &child.metadata.namespace, &child.metadata.name);
    parent.status.operation_state.as_ref().is_some_and(|state| state.message.contains(&format!("{key} to ")))
}

impl Deleter<'_> {
    /// The other living Applications of the same cluster.
    fn others(&self, context: &Context) -> Vec<(Arc<Slot>, Arc<Application>)> {
        let is_neighbour = |other: &Application| {
            let (there, here) = (&other.spec.destination, &self.application.spec.destination);
            let is_spelt_alike = (&there.server, &there.name, &other.metadata.namespace)
                == (&here.server, &here.name, &self.slot.key.namespace);
            let cluster = || cluster::resolve(&self.settings.clusters, there, &other.metadata.namespace);
            other.metadata.deletion_timestamp.is_none()
                && (is_spelt_alike || cluster().is_ok_and(|cluster| cluster.server == self.server))
        };
        let living = context.applications.slots().into_iter().filter(|slot| slot.key != self.slot.key);
        living
            .filter_map(|slot| Some((slot.clone(), slot.seen()?.application)))
            .filter(|(_, other)| is_neighbour(other))
            .collect()
    }

    /// Every deletion asks this of every neighbour, so the usual answer must cost next to nothing.
    fn shares_repository(&self, other: &Application, own: &HashSet<String>) -> bool {
        let is_spelt_alike =
            |url: &str| self.application.spec.all_sources().iter().any(|source| source.repo_url == url);
        let mut urls = other.spec.all_sources().iter().map(|source| source.repo_url.as_str());
        urls.any(|url| is_spelt_alike(url) || own.contains(&repo_url::identity(url)))
    }

    fn child(&self, slot: &Slot) -> Option<&Item> {
        let wanted = (names::GROUP, "Application", slot.key.namespace.as_str(), slot.key.name.as_str());
        let order = |Item { key, .. }: &Item| (&*key.group, &*key.kind, &*key.namespace, &*key.name).cmp(&wanted);
        self.items.get(self.items.binary_search_by(order).ok()?)
    }

    /// What holds deletions back among the parents and ApplicationSets, which may make an Application for this cluster.
    fn makers(&self, context: &Context, own: &HashSet<String>, round: &Round) -> Clearance {
        let (wake, all) = (&self.slot.wake, context.applications.all());
        let parents = all.iter().filter(|other| may_be_parent(other, own));
        let mut elsewhere: BTreeSet<&str> =
            parents.map(|parent| share_of(parent, self.settings)).chain([HOME_SHARE]).collect();
        elsewhere.retain(|server| !context.replicas.works_on(server));
        let remote = match elsewhere.is_empty() {
            true => Some(Findings::default()),
            false => context.replicas.inquiries.findings(context, &elsewhere, own, round.since, wake),
        };
        let Some((local, remote)) = local_makers(context, own, round.since, wake, Some(&self.slot.key)).zip(remote)
        else {
            return Clearance::CatchingUp;
        };
        let broken = local.broken.iter().chain(&remote.broken).find(|(_, when)| round.suspects(Some(*when)));
        // A parent that waits for this very Application would wait forever.
        let spawning = local
            .spawning
            .iter()
            .chain(&remote.spawning)
            .find(|key| context.applications.get(key).is_some_and(|parent| !waits_for(&parent, self.application)));
        match (broken, spawning) {
            (Some((name, _)), _) => Clearance::Waiting(format!(
                "the ApplicationSet {name}, whose Applications may declare it, has begun to fail"
            )),
            (_, Some(key)) => {
                Sibling { name: &key.name, shares_repository: true, is_spawning: true, ..Sibling::default() }
                    .clearance(&[])
            }
            _ => Clearance::Clear,
        }
    }

    /// Asks those that read the same repositories to fetch them after `round`, and has the deleter woken when one
    /// that it waits for has moved on.
    pub fn clearance(&self, context: &Context, commits: &[String], round: &Round) -> Clearance {
        let own: HashSet<String> = repositories(self.application).collect();
        if context.applications.is_stale() {
            return Clearance::CatchingUp;
        }
        let mut clearance = self.makers(context, &own, round);
        for (slot, other) in self.others(context) {
            let shares_repository = self.shares_repository(&other, &own);
            // Held until the waiter is registered, so that a claim published meanwhile wakes it.
            let claim = slot.claim.lock();
            let current = claim.as_ref().filter(|claim| claim.application.spec == other.spec);
            let sibling = Sibling {
                name: &slot.key.name,
                is_behind: current.is_none_or(|claim| shares_repository && claim.as_of < round.since),
                shares_repository,
                shares_project: other.spec.project_name() == self.application.spec.project_name(),
                is_child: self.child(&slot).is_some(),
                is_spawning: current.is_some_and(|claim| claim.is_spawning) && !waits_for(&other, self.application),
                broke_at: current.map_or(&[], |claim| &claim.broke_at),
                broke_lately: current.is_some_and(|claim| round.suspects(claim.broke_when)),
            };
            let mut verdict = sibling.clearance(commits);
            if verdict == Clearance::CatchingUp && shares_repository {
                slot.ask_to_fetch(round.since);
            } else if shares_repository
                && sibling.shares_project
                && let Some(Claim { unread_since: Some(since), as_of, .. }) = current
                && let waiting @ Clearance::Waiting(_) = moves::outage_clearance(sibling.name, since.elapsed())
            {
                if as_of.elapsed() > OUTAGE_RETRY {
                    slot.ask_to_fetch(Instant::now());
                }
                verdict = waiting;
            }
            if verdict != Clearance::Clear && clearance != Clearance::CatchingUp {
                context.applications.wake_on_change(&slot.key, &self.slot.wake);
                clearance = verdict;
            }
        }
        clearance
    }

    /// The commits at which the others that read the same repositories are.
    pub fn commits_of_others(&self, context: &Context) -> BTreeSet<String> {
        let own: HashSet<String> = repositories(self.application).collect();
        let mut commits = BTreeSet::new();
        for (slot, other) in self.others(context) {
            if self.shares_repository(&other, &own) {
                for commit in slot.claim.lock().iter().flat_map(|claim| &claim.commits) {
                    if !commits.contains(commit) {
                        commits.insert(commit.clone());
                    }
                }
            }
        }
        commits
    }

    /// For each of `keys` that another Application declares, that one's name. A Namespace counts with its contents.
    pub fn claims(&self, context: &Context, keys: &HashSet<&ObjectKey>) -> HashMap<ObjectKey, String> {
        let namespaces: HashMap<&str, &ObjectKey> =
            keys.iter().filter(|key| key.is_namespace()).map(|key| (key.name.as_str(), *key)).collect();
        let mut claims = HashMap::new();
        for (slot, _) in self.others(context) {
            let is_leaving = self.child(&slot).is_some_and(|child| keys.contains(&child.key));
            for key in slot.claim.lock().iter().flat_map(|claim| &claim.keys) {
                let container = namespaces.get(key.namespace.as_str()).filter(|_| !is_leaving);
                claims.extend(
                    keys.get(key)
                        .into_iter()
                        .chain(container)
                        .map(|claimed| ((*claimed).clone(), slot.key.name.clone())),
                );
            }
        }
        claims
    }
}
