//! What each Application declares and how up to date that is, so that none deletes what another is about to adopt.
//!
//! The [`Index`] is told of every change by [`Index::apply`], and asked by [`Index::may_delete`]. Both return the
//! [`Effect`]s that bring the missing answers. `docs/contributing/architecture.md` describes the protocol.

mod inquiries;
mod lookup;
mod makers;
mod ruling;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use windlass_api::{Application, names};
use windlass_core::moves::Clearance;
use windlass_core::object::{ApplicationKey, ObjectKey};
use windlass_core::settings::Settings;
use windlass_core::{cluster, repo_url};

pub use self::inquiries::Exchange;
use self::inquiries::Inquiries;
use self::lookup::Lookup;
pub use self::makers::{Declarer, GeneratorId, Lookahead, ObjectVersion, Served, UnknownChild};
use self::makers::{Lookaheads, Makers};
use self::ruling::{Round, RoundStart};
use crate::SourceState;

/// An Application that has been writing for this long answers nobody, so it is rendered on its behalf.
const BUSY_AFTER: Duration = Duration::from_secs(1);

/// What one Application's last pass found.
#[derive(Clone)]
pub struct Claim {
    /// The version that the pass was about.
    pub application: Arc<Application>,
    /// Its sources were fetched after this moment.
    pub as_of: Instant,
    /// What it declares and its project permits.
    pub keys: Vec<ObjectKey>,
    /// The commits that it has read.
    pub commits: Vec<String>,
    /// Whether those are what that fetch found, one for each source.
    pub is_current: bool,
    /// Since when it has been unable to read its sources, so that `as_of` is only its last attempt.
    pub unread_since: Option<Instant>,
    pub broke_at: Vec<String>,
    /// When it was seen to break, unless that was before this process began.
    pub broke_when: Option<Instant>,
    pub is_syncing: bool,
    /// Whether its sync, or one that is held back, has yet to apply an Application or an ApplicationSet.
    pub is_spawning: bool,
}

/// What an Application might delete.
pub struct Deletion {
    pub application: Arc<Application>,
    pub server: String,
    pub candidates: HashSet<ObjectKey>,
    /// The candidates that its own newest commit declares again.
    pub taken_back: Vec<ObjectKey>,
    /// The Applications among its objects.
    pub children: HashSet<ApplicationKey>,
    /// Whether it is about to delete any. Otherwise it only wants to know who declares them.
    pub is_intended: bool,
    pub is_cascading: bool,
    pub is_automated: bool,
    /// The commits that call for the deletion.
    pub commits: Vec<String>,
    /// What the last [`Ruling::left_at`] said.
    pub left_at: Vec<String>,
    pub sources: SourceState,
}

pub struct Ruling {
    /// Whether the candidates that nobody claims may go.
    pub clearance: Clearance,
    /// For each candidate that an Application declares, that one's name.
    pub claims: HashMap<ObjectKey, String>,
    /// The commits at which candidates left the sources, as far as they broke another Application. They must outlast a restart.
    pub left_at: Vec<String>,
    /// When to ask again. Not every end of a wait has an event: an ApplicationSet may never turn up.
    pub recheck_after: Duration,
}

pub enum Event {
    Settings(Arc<Settings>),
    /// `changed_at` is when someone other than its own task last changed it.
    Applied {
        application: Arc<Application>,
        changed_at: Instant,
    },
    Deleted(ApplicationKey),
    /// The watch of the Applications has reported everything up to this resource version, or is broken.
    Watched {
        version: u64,
        is_stale: bool,
    },
    Claimed(Claim),
    /// It has fetched after `as_of`, and declares the same at these commits.
    Advanced {
        key: ApplicationKey,
        as_of: Instant,
        commits: Vec<String>,
    },
    /// Its task has ended, or moved to another controller.
    Unclaimed(ApplicationKey),
    Writing {
        key: ApplicationKey,
        is_writing: bool,
    },
    /// An ApplicationSet's task has begun, or has run its generators.
    Generator(GeneratorId, Option<Served>),
    GeneratorStopped(GeneratorId),
    /// A sync has written an ApplicationSet, whose task may not have heard of that yet.
    SetWritten(ObjectVersion),
    LookedAhead {
        application: Arc<Application>,
        since: Instant,
        found: Lookahead,
    },
    /// What the other controllers' Leases say now.
    Heard(Vec<Exchange>),
}

pub enum Effect {
    Wake(ApplicationKey),
    /// Has the Application read its repositories as they are after this moment.
    Fetch(ApplicationKey, Instant),
    /// The same for an ApplicationSet.
    Generate(GeneratorId, Instant),
    /// Renders on the Application's behalf, and answers with [`Event::LookedAhead`].
    LookAhead(Arc<Application>, Instant),
    /// [`Index::exchange`] has something new for this controller's Lease.
    Exchange,
}

/// Whether this controller reconciles the shard of the cluster with that address.
pub type IsLocal<'a> = &'a dyn Fn(&str) -> bool;

#[derive(Default)]
pub struct Index {
    settings: Arc<Settings>,
    ids: HashMap<ApplicationKey, Id>,
    entries: BTreeMap<Id, Entry>,
    next_id: Id,
    lookup: Lookup,
    rounds: HashMap<Vec<String>, RoundStart>,
    makers: Makers,
    lookaheads: Lookaheads,
    inquiries: Inquiries,
    watched_version: u64,
    is_stale: bool,
    /// Who is woken, once, when something moves on.
    waiters: HashMap<Subject, BTreeSet<Waiter>>,
    effects: Vec<Effect>,
}

type Id = u64;

struct Entry {
    key: ApplicationKey,
    application: Arc<Application>,
    changed_at: Instant,
    /// The address of its cluster, if that is registered.
    server: Option<String>,
    /// Of each source, as [`repo_url::identity`] gives it.
    repositories: Vec<String>,
    claim: Option<Claim>,
    /// Whether the claim is about the present spec.
    is_claim_of_spec: bool,
    writing_since: Option<Instant>,
    /// When it last wrote, and so could not fetch.
    last_writing: Option<Range<Instant>>,
    /// The last fetch that it was asked for.
    asked_since: Option<Instant>,
    /// The commits that its deletions are for, and the round in which the others catch up with them.
    round: Option<(Vec<String>, Round)>,
    /// For each object that it may prune, the commits at which it was first seen to be no longer declared.
    left_at: HashMap<ObjectKey, Arc<[String]>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Subject {
    Application(ApplicationKey),
    Generators,
    OtherControllers,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Waiter {
    Application(ApplicationKey),
    /// Another controller, which waits for an answer.
    Exchange,
}

impl Entry {
    fn current_claim(&self) -> Option<&Claim> {
        self.claim.as_ref().filter(|_| self.is_claim_of_spec)
    }

    fn is_living(&self) -> bool {
        self.application.metadata.deletion_timestamp.is_none()
    }

    fn is_parent(&self) -> bool {
        is_parent(&self.application)
    }

    fn is_busy(&self, now: Instant) -> bool {
        self.writing_since.is_some_and(|since| now.saturating_duration_since(since) > BUSY_AFTER)
    }

    fn reads_any(&self, repositories: &BTreeSet<String>) -> bool {
        self.repositories.iter().any(|repository| repositories.contains(repository))
    }
}

fn is_parent(application: &Application) -> bool {
    application.status.resources.iter().any(|resource| resource.group == names::GROUP)
}

fn repositories(application: &Application) -> impl Iterator<Item = String> {
    application.spec.all_sources().iter().map(|source| repo_url::identity(&source.repo_url))
}

impl Index {
    /// `seed` is a random number, which keeps this controller's inquiries apart from the others'.
    pub fn new(seed: u64) -> Self {
        Self { inquiries: Inquiries::new(seed), ..Self::default() }
    }

    pub fn apply(&mut self, event: Event, now: Instant) -> Vec<Effect> {
        match event {
            Event::Settings(settings) => {
                self.settings = settings;
                Vec::from_iter(self.entries.keys().copied()).into_iter().for_each(|id| self.place(id));
            }
            Event::Applied { application, changed_at } => self.applied(application, changed_at),
            Event::Deleted(key) => {
                if let Some(id) = self.ids.remove(&key) {
                    self.entries.remove(&id);
                    self.lookup.remove(id);
                }
                self.wake(&Subject::Application(key));
            }
            Event::Watched { version, is_stale } => {
                (self.watched_version, self.is_stale) = (self.watched_version.max(version), is_stale);
            }
            Event::Claimed(claim) => self.claimed(claim, now),
            Event::Advanced { key, as_of, commits } => {
                if let Some(claim) = self.entry(&key).and_then(|entry| entry.claim.clone()) {
                    self.claimed(Claim { as_of, commits, ..claim }, now);
                }
            }
            Event::Unclaimed(key) => {
                if let Some((id, entry)) = self.entry_mut(&key) {
                    (entry.claim, entry.writing_since, entry.asked_since, entry.round) = Default::default();
                    self.reindex(id);
                }
            }
            Event::Writing { key, is_writing } => {
                if let Some((_, entry)) = self.entry_mut(&key) {
                    let began = std::mem::replace(&mut entry.writing_since, is_writing.then_some(now));
                    entry.last_writing = began.map(|began| began..now).or(entry.last_writing.take());
                }
            }
            Event::Generator(id, served) => {
                self.makers.set(id, served);
                self.wake(&Subject::Generators);
            }
            Event::GeneratorStopped(id) => {
                self.makers.remove(id);
                self.wake(&Subject::Generators);
            }
            Event::SetWritten(version) => self.makers.expect(version, now),
            Event::LookedAhead { application, since, found } => {
                self.lookaheads.fill(&application, since, found);
                self.wake(&Subject::Application(ApplicationKey::of(&application.metadata)));
            }
            Event::Heard(others) => {
                if self.inquiries.hear(others, now) {
                    self.wake(&Subject::OtherControllers);
                }
            }
        }
        std::mem::take(&mut self.effects)
    }

    /// Has `waiter` woken, once, when the Application `key` changes or has something new to say.
    pub fn watch(&mut self, key: &ApplicationKey, waiter: &ApplicationKey) {
        self.wait_for(Subject::Application(key.clone()), &Waiter::Application(waiter.clone()));
    }

    /// Whether the Application has read its sources after `since`, and has no sync to make.
    pub fn has_settled(&self, key: &ApplicationKey, since: Instant) -> bool {
        let claim = self.entry(key).and_then(|entry| entry.claim.as_ref());
        claim.is_some_and(|claim| claim.as_of >= since && !claim.is_syncing)
    }

    fn entry(&self, key: &ApplicationKey) -> Option<&Entry> {
        self.entries.get(self.ids.get(key)?)
    }

    fn entry_mut(&mut self, key: &ApplicationKey) -> Option<(Id, &mut Entry)> {
        let id = *self.ids.get(key)?;
        Some((id, self.entries.get_mut(&id)?))
    }

    fn applied(&mut self, application: Arc<Application>, changed_at: Instant) {
        let key = ApplicationKey::of(&application.metadata);
        if let Some((id, entry)) =
            self.entry_mut(&key).filter(|(_, entry)| entry.application.metadata.uid == application.metadata.uid)
        {
            let old = std::mem::replace(&mut entry.application, application);
            entry.changed_at = changed_at;
            let new = &entry.application;
            // Most changes are to the status, and mean nothing here.
            let is_same = (&old.spec, old.metadata.deletion_timestamp, is_parent(&old))
                == (&new.spec, new.metadata.deletion_timestamp, is_parent(new));
            if !is_same {
                self.place(id);
            } else if let Some(claim) = entry.claim.as_mut().filter(|_| entry.is_claim_of_spec) {
                // Otherwise every claim would keep a second copy of its Application alive.
                claim.application = new.clone();
            }
        } else {
            let id = self.next_id;
            self.next_id += 1;
            if let Some(replaced) = self.ids.insert(key.clone(), id) {
                self.entries.remove(&replaced);
                self.lookup.remove(replaced);
            }
            let (server, repositories, claim, is_claim_of_spec, writing_since, asked_since, round) = Default::default();
            let key = key.clone();
            let entry = Entry {
                key,
                application,
                changed_at,
                server,
                repositories,
                claim,
                is_claim_of_spec,
                writing_since,
                asked_since,
                round,
                last_writing: None,
                left_at: HashMap::new(),
            };
            self.entries.insert(id, entry);
            self.place(id);
        }
        self.wake(&Subject::Application(key));
    }

    /// Works out what follows from the entry's spec and the settings.
    fn place(&mut self, id: Id) {
        let Some(entry) = self.entries.get_mut(&id) else { return };
        let application = &*entry.application;
        let cluster = cluster::resolve(&self.settings.clusters, &application.spec.destination, &entry.key.namespace);
        entry.server = cluster.ok().map(|cluster| cluster.server.clone());
        entry.repositories = repositories(application).collect();
        entry.is_claim_of_spec = entry.claim.as_ref().is_some_and(|claim| claim.application.spec == application.spec);
        self.reindex(id);
    }

    fn reindex(&mut self, id: Id) {
        if let Some(entry) = self.entries.get(&id) {
            self.lookup.update(id, entry);
        }
    }

    fn claimed(&mut self, claim: Claim, now: Instant) {
        let key = ApplicationKey::of(&claim.application.metadata);
        let is_its_own =
            |(_, entry): &(Id, &mut Entry)| entry.application.metadata.uid == claim.application.metadata.uid;
        let Some((id, entry)) = self.entry_mut(&key).filter(is_its_own) else { return };
        // Applications that wait for each other would otherwise wake each other without end.
        let is_same = entry.claim.as_ref().is_some_and(|old| {
            old.application.spec == claim.application.spec
                && (old.as_of, old.unread_since, old.is_spawning)
                    == (claim.as_of, claim.unread_since, claim.is_spawning)
                && old.broke_at == claim.broke_at
        });
        let is_indexed = is_same
            && entry.claim.as_ref().is_some_and(|old| {
                (&old.keys, &old.commits, old.is_current) == (&claim.keys, &claim.commits, claim.is_current)
            });
        if !entry.left_at.is_empty() {
            claim.keys.iter().for_each(|key| drop(entry.left_at.remove(key)));
        }
        entry.is_claim_of_spec = claim.application.spec == entry.application.spec;
        entry.claim = Some(claim);
        if !is_indexed {
            self.reindex(id);
            self.lookup.expire(now);
        }
        if !is_same {
            self.wake(&Subject::Application(key));
        }
    }

    fn ask_to_fetch(&mut self, id: Id, since: Instant) {
        if let Some(entry) = self.entries.get_mut(&id).filter(|entry| entry.asked_since < Some(since)) {
            entry.asked_since = Some(since);
            self.effects.push(Effect::Fetch(entry.key.clone(), since));
        }
    }

    fn wait_for(&mut self, subject: Subject, waiter: &Waiter) {
        self.waiters.entry(subject).or_default().insert(waiter.clone());
    }

    fn wake(&mut self, subject: &Subject) {
        self.effects.extend(self.waiters.remove(subject).into_iter().flatten().map(|waiter| match waiter {
            Waiter::Application(key) => Effect::Wake(key),
            Waiter::Exchange => Effect::Exchange,
        }));
    }
}
