//! Parents and ApplicationSets. The commit that takes an object from one Application may bring a new one for it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use windlass_api::Application;
use windlass_core::object::{ApplicationKey, ObjectKey};
use windlass_core::repo_url;
use windlass_core::shards::HOME_SHARD;

use super::{Effect, Entry, Id, Index, IsLocal, Subject, Waiter};

/// How long an ApplicationSet that a sync wrote is waited for, since it may be one that is not served at all.
const EXPECTATION: Duration = Duration::from_secs(30);
const LOOKAHEAD_KEPT_UNUSED: Duration = Duration::from_secs(300);

pub type GeneratorId = u64;

/// The UID and generation of an ApplicationSet.
pub type ObjectVersion = (String, i64);

/// The last run of an ApplicationSet's generators, whose Applications the index has been told of.
#[derive(Clone)]
pub struct Served {
    pub name: String,
    pub version: ObjectVersion,
    pub repositories: Vec<String>,
    /// It read them after this moment.
    pub since: Instant,
    /// When it began to fail, if it has ever worked.
    pub broke_when: Option<Instant>,
}

/// What an Application is going to declare, rendered on its behalf. A deletion then need not wait for a sibling to
/// finish a slow sync, or for a parent to get to the wave that applies a child.
#[derive(Default)]
pub struct Lookahead {
    /// The Application itself, and the children that it has yet to create or change, with theirs.
    pub declarers: Vec<Declarer>,
    /// Those among them whose objects cannot be worked out.
    pub unknown: Vec<UnknownChild>,
}

pub struct Declarer {
    pub application: Arc<Application>,
    pub server: String,
    pub keys: Vec<ObjectKey>,
    pub commits: Vec<String>,
}

pub struct UnknownChild {
    pub key: ObjectKey,
    /// The project of an Application whose sources were read and are faulty. Only that project waits for it.
    pub broken_in: Option<String>,
}

#[derive(Default)]
pub(super) struct Makers {
    /// Each is absent until it has run for the first time.
    generators: BTreeMap<GeneratorId, Option<Served>>,
    expected: Vec<(ObjectVersion, Instant)>,
}

/// What is left to wait for among those that make Applications, once all have caught up.
#[derive(Default)]
pub(super) struct Outstanding {
    /// The parents that are still changing Applications, or are too busy to say.
    pub spawning: Vec<ApplicationKey>,
    /// The ApplicationSets that fail, and since when at the latest.
    pub broken: Vec<(String, Instant)>,
}

/// The deleters of one round share each.
#[derive(Default)]
pub(super) struct Lookaheads(HashMap<(ApplicationKey, Instant), Asked>);

struct Asked {
    /// The version that was looked at.
    application: Arc<Application>,
    found: Option<Arc<Lookahead>>,
    used_at: Instant,
}

impl Makers {
    pub fn set(&mut self, id: GeneratorId, mut served: Option<Served>) {
        let urls = served.iter_mut().flat_map(|served| &mut served.repositories);
        urls.for_each(|url| *url = repo_url::identity(url));
        self.generators.insert(id, served);
    }

    pub fn remove(&mut self, id: GeneratorId) {
        self.generators.remove(&id);
    }

    pub fn expect(&mut self, version: ObjectVersion, now: Instant) {
        self.expected.retain(|(_, since)| now.saturating_duration_since(*since) < EXPECTATION);
        self.expected.push((version, now));
    }

    /// The ApplicationSets that read these repositories and fail. None until all have read them after `since`.
    fn broken(
        &mut self,
        repositories: &BTreeSet<String>,
        since: Instant,
        now: Instant,
        effects: &mut Vec<Effect>,
    ) -> Option<Vec<(String, Instant)>> {
        let (mut is_behind, mut broken) = (false, Vec::new());
        for (id, served) in &self.generators {
            if let Some(Served { version: (uid, generation), .. }) = served {
                self.expected.retain(|((other, wanted), _)| other != uid || wanted > generation);
            }
            match served {
                Some(served) if !served.repositories.iter().any(|url| repositories.contains(url)) => {}
                Some(served) if served.since >= since => {
                    broken.extend(served.broke_when.map(|when| (served.name.clone(), when)))
                }
                _ => {
                    effects.push(Effect::Generate(*id, since));
                    is_behind = true;
                }
            }
        }
        let is_expecting = self.expected.iter().any(|(_, since)| now.saturating_duration_since(*since) < EXPECTATION);
        (!is_behind && !is_expecting).then_some(broken)
    }
}

impl Lookaheads {
    /// From the repositories as they are after `since`. None until that is known.
    pub fn get(
        &mut self,
        application: &Arc<Application>,
        since: Instant,
        now: Instant,
        effects: &mut Vec<Effect>,
    ) -> Option<Arc<Lookahead>> {
        let key = (ApplicationKey::of(&application.metadata), since);
        if self.0.get(&key).is_none_or(|asked| asked.application.spec != application.spec) {
            self.0.retain(|_, asked| now.saturating_duration_since(asked.used_at) < LOOKAHEAD_KEPT_UNUSED);
            self.0.insert(key.clone(), Asked { application: application.clone(), found: None, used_at: now });
            effects.push(Effect::LookAhead(application.clone(), since));
        }
        let asked = self.0.get_mut(&key)?;
        asked.used_at = now;
        asked.found.clone()
    }

    pub fn fill(&mut self, application: &Arc<Application>, since: Instant, found: Lookahead) {
        let asked = self.0.get_mut(&(ApplicationKey::of(&application.metadata), since));
        if let Some(asked) = asked.filter(|asked| Arc::ptr_eq(&asked.application, application)) {
            asked.found = Some(Arc::new(found));
        }
    }
}

impl Entry {
    pub(super) fn shard(&self) -> &str {
        self.server.as_deref().unwrap_or(HOME_SHARD)
    }
}

impl Index {
    /// The parents that read one of these repositories.
    pub(super) fn parents(&self, repositories: &BTreeSet<String>) -> impl Iterator<Item = (Id, &Entry)> {
        let parents = self.lookup.parents().filter_map(|id| Some((id, self.entries.get(&id)?)));
        parents.filter(|(_, parent)| parent.reads_any(repositories))
    }

    /// Asks the parents and ApplicationSets that run here and read these repositories to fetch them after `since`. Until
    /// all have, it gives none, and has `waiter` woken when one moves on.
    pub(super) fn local_makers(
        &mut self,
        repositories: &BTreeSet<String>,
        since: Instant,
        waiter: &Waiter,
        is_local: IsLocal<'_>,
        now: Instant,
    ) -> Option<Outstanding> {
        let broken = if is_local(HOME_SHARD) {
            self.makers.broken(repositories, since, now, &mut self.effects)
        } else {
            Some(Vec::new())
        };
        if broken.as_ref().is_none_or(|broken| !broken.is_empty()) {
            self.wait_for(Subject::Generators, waiter);
        }
        let (mut spawning, mut behind, mut watched, mut is_complete) = (Vec::new(), Vec::new(), Vec::new(), true);
        let mut parents: BTreeMap<Id, &Entry> = self.parents(repositories).collect();
        // Any Application of the control plane's cluster may get its first child. A deleter there asks them as siblings.
        let is_sibling = matches!(waiter, Waiter::Application(asker) if self.entry(asker).is_some_and(|entry| entry.shard() == HOME_SHARD));
        if !is_sibling {
            let others = self.suspects((HOME_SHARD, repositories), None, since, now).into_iter();
            let others = others.filter_map(|id| Some((id, self.entries.get(&id)?)));
            parents.extend(others.filter(|(_, other)| other.reads_any(repositories)));
        }
        for (id, parent) in parents.into_iter().filter(|(_, parent)| is_local(parent.shard())) {
            if matches!(waiter, Waiter::Application(asker) if *asker == parent.key) {
                continue;
            }
            if self.is_behind(id, parent, repositories, since) {
                behind.push(id);
                if parent.is_busy(now) {
                    spawning.push(parent.key.clone());
                } else {
                    is_complete = false;
                }
            } else if parent.current_claim().is_some_and(|claim| claim.is_spawning) {
                spawning.push(parent.key.clone());
            } else {
                continue;
            }
            watched.push(parent.key.clone());
        }
        behind.into_iter().for_each(|id| self.ask_to_fetch(id, since));
        watched.into_iter().for_each(|key| self.wait_for(Subject::Application(key), waiter));
        spawning.sort();
        broken.filter(|_| is_complete).map(|broken| Outstanding { spawning, broken })
    }
}
