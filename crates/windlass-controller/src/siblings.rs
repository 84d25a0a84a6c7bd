//! What each Application declares and how up to date that is, so that none deletes what another is about to adopt.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use windlass_api::{Application, names};
use windlass_core::item::Item;
use windlass_core::moves::{Clearance, Sibling};
use windlass_core::object::ObjectKey;
use windlass_core::settings::Settings;
use windlass_core::{cluster, repo_url};

use crate::Context;
use crate::applications::Slot;

/// For this long, Applications that prune for the same commit share one round of catching up.
const SHARED_ROUND: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Siblings {
    rounds: Mutex<HashMap<Vec<String>, Instant>>,
    generators: Mutex<Vec<Weak<Generator>>>,
}

/// What one Application's last pass found.
pub(crate) struct Claim {
    /// The version that the pass was about.
    pub application: Arc<Application>,
    /// Its sources were fetched after this moment.
    pub as_of: Instant,
    /// What it declares and its project permits.
    pub keys: Vec<ObjectKey>,
    pub broke_at: Vec<String>,
    pub is_spawning: bool,
}

/// Something that makes Applications out of repositories. Deletions wait until it has seen the commit that causes them.
pub struct Generator {
    /// The repositories that it reads, and when it last did. Absent until it has for the first time.
    served: Mutex<Option<(Vec<String>, Instant)>>,
    asked: watch::Sender<Instant>,
    waiters: Mutex<Vec<Arc<Notify>>>,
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

    /// Says that the Applications which follow from these repositories, as of `since`, are in the controller's memory.
    pub fn served<'a>(&self, urls: impl IntoIterator<Item = &'a str>, since: Instant) {
        *self.served.lock() = Some((urls.into_iter().map(repo_url::normalize).collect(), since));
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

    /// A moment at which these commits had been seen, so that any later fetch has them too.
    pub(crate) fn round(&self, commits: &[String]) -> Instant {
        let mut rounds = self.rounds.lock();
        rounds.retain(|_, began| began.elapsed() < SHARED_ROUND);
        *rounds.entry(commits.to_vec()).or_insert_with(Instant::now)
    }
}

fn repositories(application: &Application) -> impl Iterator<Item = String> {
    application.spec.all_sources().iter().map(|source| repo_url::normalize(&source.repo_url))
}

impl Deleter<'_> {
    /// The other living Applications of the same cluster.
    fn others(&self, context: &Context) -> Vec<(Arc<Slot>, Arc<Application>)> {
        let is_neighbour = |other: &Application| {
            let cluster = cluster::resolve(&self.settings.clusters, &other.spec.destination, &other.metadata.namespace);
            other.metadata.deletion_timestamp.is_none() && cluster.is_ok_and(|cluster| cluster.server == self.server)
        };
        let living = context.applications.slots().into_iter().filter(|slot| slot.key != self.slot.key);
        living
            .filter_map(|slot| Some((slot.clone(), slot.seen()?.application)))
            .filter(|(_, other)| is_neighbour(other))
            .collect()
    }

    fn child(&self, slot: &Slot) -> Option<&Item> {
        let key = ObjectKey::new(names::GROUP, "Application", &slot.key.namespace, &slot.key.name);
        self.items.get(self.items.binary_search_by(|item| item.key.cmp(&key)).ok()?)
    }

    /// Asks those that read the same repositories to fetch them after `round`, and has the deleter woken when one
    /// that it waits for has moved on.
    pub fn clearance(&self, context: &Context, commits: &[String], round: Instant) -> Clearance {
        let own: HashSet<String> = repositories(self.application).collect();
        let mut clearance = Clearance::Clear;
        let generators: Vec<Arc<Generator>> =
            context.siblings.generators.lock().iter().filter_map(Weak::upgrade).collect();
        for generator in generators {
            let served = generator.served.lock();
            if served.as_ref().is_none_or(|(urls, since)| *since < round && urls.iter().any(|url| own.contains(url))) {
                generator.waiters.lock().push(self.slot.wake.clone());
                generator.asked.send_modify(|asked| *asked = round.max(*asked));
                clearance = Clearance::CatchingUp;
            }
        }
        // A parent for any cluster may make an Application for this one.
        let neighbours: HashSet<_> = self.others(context).into_iter().map(|(slot, _)| slot.key.clone()).collect();
        for slot in context.applications.slots().into_iter().filter(|slot| slot.key != self.slot.key) {
            let Some(other) =
                slot.seen().map(|seen| seen.application).filter(|other| other.metadata.deletion_timestamp.is_none())
            else {
                continue;
            };
            let is_neighbour = neighbours.contains(&slot.key);
            let may_be_parent = other.status.resources.iter().any(|resource| resource.group == names::GROUP);
            let shares_repository = repositories(&other).any(|url| own.contains(&url));
            if !is_neighbour && !(may_be_parent && shares_repository) {
                continue;
            }
            // Held until the waiter is registered, so that a claim published meanwhile wakes it.
            let claim = slot.claim.lock();
            let current = claim.as_ref().filter(|claim| claim.application.spec == other.spec);
            let sibling = Sibling {
                name: &slot.key.name,
                is_behind: current.is_none_or(|claim| shares_repository && claim.as_of < round),
                shares_repository,
                shares_project: is_neighbour && other.spec.project_name() == self.application.spec.project_name(),
                is_child: self.child(&slot).is_some(),
                is_spawning: current.is_some_and(|claim| claim.is_spawning),
                broke_at: current.map_or(&[], |claim| &claim.broke_at),
            };
            let verdict = sibling.clearance(commits);
            if verdict == Clearance::CatchingUp && shares_repository {
                slot.ask_to_fetch(round);
            }
            if verdict != Clearance::Clear && clearance != Clearance::CatchingUp {
                context.applications.wake_on_change(&slot.key, &self.slot.wake);
                clearance = verdict;
            }
        }
        clearance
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
