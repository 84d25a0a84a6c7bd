//! What one Application must find out from the others before it deletes.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use windlass_api::{Application, names};
use windlass_core::moves::{Blocker, Clearance, Sibling};
use windlass_core::object::{ApplicationKey, ObjectKey};
use windlass_core::settings::Settings;
use windlass_core::shards::HOME_SHARD;
use windlass_core::tracking::TrackingMethod;

use super::lookup::{self, Head};
use super::makers::Outstanding;
use super::{Claim, Deletion, Effect, Entry, Id, Index, IsLocal, Lookahead, Ruling, Subject, Waiter, repositories};
use crate::plan;

/// For this long, Applications that prune for the same commit share one round of catching up.
const SHARED_ROUND: Duration = Duration::from_secs(60);

/// How often an Application that cannot read its sources is asked again, while a deletion waits for it.
const OUTAGE_RETRY: Duration = Duration::from_secs(5);

/// For this long, one member of a group is asked to fetch for all.
const ASK_ONE_FOR: Duration = Duration::from_secs(1);

/// In a large fleet the recheck is stretched, so that thousands which wait leave the time to those that they wait for.
const RECHECK: Duration = Duration::from_secs(2);
const RECHECK_PER_APPLICATION: Duration = Duration::from_millis(5);

/// Of [`Ruling::left_at`], which is stored in an annotation.
const MAX_STORED_COMMITS: usize = 16;

/// When a round began, and the commits that had been read by then.
pub(super) type RoundStart = (Instant, Arc<BTreeSet<String>>);

/// One round of catching up.
#[derive(Clone)]
pub(super) struct Round {
    /// The others must have fetched after this.
    since: Instant,
    /// The commits that had been read by then. Whoever has fetched since knows them, but may not know a later one.
    known: Arc<BTreeSet<String>>,
    /// Whether it began because a commit overtook the round before.
    is_repeat: bool,
    /// What was seen to break after this may have been broken by the same commit. Absent where no commit is the cause.
    suspect_since: Option<Instant>,
}

impl Round {
    fn suspects(&self, broke_when: Option<Instant>) -> bool {
        self.suspect_since.zip(broke_when).is_some_and(|(since, broke)| broke >= since)
    }
}

/// One call of [`Index::may_delete`].
struct Inquiry<'a> {
    index: &'a mut Index,
    deletion: &'a Deletion,
    id: Id,
    key: ApplicationKey,
    waiter: Waiter,
    repositories: BTreeSet<String>,
    is_local: IsLocal<'a>,
    now: Instant,
    clearance: Clearance,
    /// For those that cannot answer themselves yet.
    lookaheads: Vec<Arc<Lookahead>>,
}

/// Whether a parent or an ApplicationSet makes the Application.
fn is_generated(application: &Application, settings: &Settings) -> bool {
    let (metadata, tracking) = (&application.metadata, &settings.tracking);
    !metadata.owner_references.is_empty()
        || metadata.annotation(names::annotation::TRACKING_ID).is_some()
        || (tracking.method == TrackingMethod::Label && metadata.labels.contains_key(&tracking.label_key))
}

impl Index {
    pub fn may_delete(&mut self, deletion: &Deletion, is_local: IsLocal<'_>, now: Instant) -> (Ruling, Vec<Effect>) {
        let key = ApplicationKey::of(&deletion.application.metadata);
        let recheck_after = RECHECK.max(RECHECK_PER_APPLICATION.mul_f64(self.entries.len() as f64));
        // Where the pass and the index disagree on the cluster, one of them is behind, and its siblings are not known.
        let is_placed = self.entry(&key).is_some_and(|entry| entry.server.as_ref() == Some(&deletion.server));
        let mut inquiry = Inquiry {
            id: self.ids.get(&key).copied().unwrap_or(Id::MAX),
            index: self,
            deletion,
            waiter: Waiter::Application(key.clone()),
            key,
            repositories: repositories(&deletion.application).collect(),
            is_local,
            now,
            clearance: Clearance::Clear,
            lookaheads: Vec::new(),
        };
        let left_at = inquiry.note_departures();
        let to_store = inquiry.worth_storing(&left_at);
        if deletion.is_intended && (!is_placed || inquiry.index.is_stale) {
            inquiry.clearance = Clearance::CatchingUp(Blocker::StaleWatch);
        } else if deletion.is_intended {
            inquiry.catch_up(left_at);
        }
        let ruling =
            Ruling { claims: inquiry.claims(), clearance: inquiry.clearance, left_at: to_store, recheck_after };
        (ruling, std::mem::take(&mut self.effects))
    }

    /// Whether nobody can say yet what the entry declares with these repositories as they were after `since`.
    pub(super) fn is_behind(&self, id: Id, entry: &Entry, repositories: &BTreeSet<String>, since: Instant) -> bool {
        let mut shared = lookup::groups(id, entry).filter(|(repository, _)| repositories.contains(*repository));
        entry.current_claim().is_none_or(|claim| {
            claim.as_of < since && shared.any(|(_, group)| self.lookup.head(group, since) != Head::Unmoved)
        })
    }

    /// The Applications of a cluster that may hold a deletion back: the unusual ones, and then those that are behind.
    pub(super) fn suspects(
        &self,
        (server, repositories): (&str, &BTreeSet<String>),
        asker: Option<Id>,
        since: Instant,
        now: Instant,
    ) -> Vec<Id> {
        let (is_other, mut behind) = (|id: &Id| Some(*id) != asker, Vec::new());
        for group in repositories.iter().flat_map(|repository| self.lookup.groups_of(server, repository)) {
            let head = self.lookup.head(group, since);
            if head == Head::Unmoved {
                continue;
            }
            let members = || {
                let older = self.lookup.members(group).take_while(|(as_of, _)| *as_of < since);
                older.map(|(_, id)| id).filter(is_other)
            };
            let is_free = |id: &Id| self.entries.get(id).is_some_and(|entry| !entry.is_busy(now));
            let may_ask_one = head == Head::Unknown && now.saturating_duration_since(since) < ASK_ONE_FOR;
            match members().find(is_free) {
                Some(one) if may_ask_one => behind.push(one),
                _ => behind.extend(members()),
            }
        }
        // A deleter waits for the first. In one order for all, every deleter would be woken by each in turn.
        behind.sort_by_cached_key(|id| lookup::hash((asker, id)));
        self.lookup.unusual(server).filter(is_other).chain(behind).collect()
    }

    /// Whether a parent reports that it no longer declares the Application.
    fn is_undeclared(&self, key: &ApplicationKey) -> bool {
        let (key, parents) = (key.object_key(), self.lookup.parents().filter_map(|id| self.entries.get(&id)));
        let mut resources = parents.flat_map(|parent| &parent.application.status.resources);
        resources.any(|resource| resource.requires_pruning && ObjectKey::from(resource) == key)
    }

    /// A moment at which these commits had been seen, so that any later fetch has them too, and all that had been
    /// `read` by then.
    fn round(&mut self, commits: &[String], read: &BTreeSet<String>, now: Instant) -> RoundStart {
        self.rounds.retain(|_, (began, _)| now.saturating_duration_since(*began) < SHARED_ROUND);
        let begin = || (now, Arc::new(read.iter().chain(commits).cloned().collect()));
        self.rounds.entry(commits.to_vec()).or_insert_with(begin).clone()
    }
}

impl Inquiry<'_> {
    /// Returns whether this is now the reason to wait. One that will soon end comes first, since the plan depends on it.
    fn note(&mut self, clearance: Clearance) -> bool {
        let counts = clearance != Clearance::Clear && !self.clearance.is_catching_up();
        if counts {
            self.clearance = clearance;
        }
        counts
    }

    /// Returns the commits at which the candidates left the sources. A sibling that one of those broke may be their new
    /// owner, however many commits come before the prune.
    fn note_departures(&mut self) -> BTreeSet<String> {
        let Deletion { candidates, commits, is_cascading, left_at: stored, .. } = self.deletion;
        let commits: Arc<[String]> = commits.iter().cloned().chain(self.missed_commits()).collect();
        let Some(entry) = self.index.entries.get_mut(&self.id).filter(|_| !is_cascading) else {
            return BTreeSet::new();
        };
        let first_seen = |key: &ObjectKey| (key.clone(), entry.left_at.get(key).unwrap_or(&commits).clone());
        entry.left_at = candidates.iter().map(first_seen).collect();
        entry.left_at.values().flat_map(|commits| commits.iter()).chain(stored).cloned().collect()
    }

    fn broken_siblings(&self) -> impl Iterator<Item = &Claim> {
        let others = self.index.lookup.unusual(&self.deletion.server).filter(|id| *id != self.id);
        others.filter_map(|id| self.index.entries.get(&id)?.claim.as_ref()).filter(|claim| !claim.broke_at.is_empty())
    }

    /// The commits that broke siblings while it was too busy writing to read them. An object may have left at any.
    fn missed_commits(&self) -> Vec<String> {
        let entry = self.index.entries.get(&self.id);
        let Some((own, busy)) = entry.and_then(|entry| entry.claim.as_ref().zip(entry.last_writing.as_ref())) else {
            return Vec::new();
        };
        let is_missed = |other: &&Claim| other.broke_when.is_some_and(|when| own.as_of < when && busy.contains(&when));
        let commits = self.broken_siblings().filter(is_missed).flat_map(|other| &other.broke_at);
        commits.filter(|commit| !own.commits.contains(commit)).cloned().collect()
    }

    /// What is stored stays, since after a restart the siblings have yet to say what broke them.
    fn worth_storing(&self, left_at: &BTreeSet<String>) -> Vec<String> {
        let stored = &self.deletion.left_at;
        let breaking = self.broken_siblings().flat_map(|other| &other.broke_at);
        let new: BTreeSet<&String> =
            breaking.filter(|commit| left_at.contains(*commit) && !stored.contains(commit)).collect();
        stored.iter().chain(new).take(MAX_STORED_COMMITS).cloned().collect()
    }

    /// Has everyone who may declare the objects look at the commits that call for their deletion.
    fn catch_up(&mut self, left_at: BTreeSet<String>) {
        let Deletion { application, is_cascading, sources, commits, .. } = self.deletion;
        // A deletion may follow a commit that nobody has fetched yet, so it has a round of its own.
        let occasion =
            [commits.clone(), Vec::from_iter(is_cascading.then(|| application.metadata.uid.clone()))].concat();
        // Where a person deleted the Application, a sibling that a commit broke has nothing to do with it.
        let follows_commit = !is_cascading || is_generated(application, &self.index.settings);
        let earlier = self.index.entries.get_mut(&self.id).and_then(|entry| entry.round.take());
        let mut round = match earlier.filter(|(known, _)| *known == occasion) {
            Some((_, round)) => round,
            None => {
                let read = self.commits_of_others();
                let (since, known) = self.index.round(&occasion, &read, self.now);
                let suspect_since = if *is_cascading { Some(self.now) } else { sources.fetched_since };
                Round { since, known, is_repeat: false, suspect_since: suspect_since.filter(|_| follows_commit) }
            }
        };
        let mut represented = self.ask_makers(&round);
        // A later commit may have broken a sibling before that one rendered the move.
        let suspect_commits = if follows_commit {
            [commits.clone(), sources.commits(), Vec::from_iter(left_at)].concat()
        } else {
            Vec::new()
        };
        represented.extend(self.ask_siblings(&suspect_commits, &round));
        // So may its own newest commit take the object back, and be broken.
        if let Some(commit) = sources.broke_at.first().filter(|_| self.deletion.is_automated) {
            self.note(Clearance::Waiting(Blocker::Broken { name: self.key.name.clone(), commit: commit.clone() }));
        }
        represented.iter().for_each(|key| self.look_ahead(key, &round));
        if *is_cascading && sources.fetched_since.is_some_and(|since| since < round.since) {
            self.index.ask_to_fetch(self.id, round.since);
            self.clearance = Clearance::CatchingUp(Blocker::NewerCommit);
        }
        // In a busy repository rounds may follow each other, and must not hold up the changes that delete nothing.
        if round.is_repeat {
            self.clearance = std::mem::take(&mut self.clearance).without_stalling();
        }
        if self.clearance == Clearance::Clear && !self.agree(&mut round) {
            self.clearance = Clearance::Waiting(Blocker::NewerCommit);
        }
        if let Some(entry) = self.index.entries.get_mut(&self.id) {
            entry.round = Some((occasion, round));
        }
    }

    /// Asks the parents and ApplicationSets, which may make an Application for this cluster. Returns the parents that
    /// have yet to apply a child.
    fn ask_makers(&mut self, round: &Round) -> BTreeSet<ApplicationKey> {
        let index = &mut *self.index;
        let shards = index.parents(&self.repositories).map(|(_, parent)| parent.shard()).chain([HOME_SHARD]);
        let elsewhere: BTreeSet<String> = shards.filter(|server| !(self.is_local)(server)).map(str::to_owned).collect();
        let remote = if elsewhere.is_empty() {
            Some(Outstanding::default())
        } else {
            index.wait_for(Subject::OtherControllers, &self.waiter);
            let wanted = (round.since, index.watched_version);
            index.inquiries.outstanding(&elsewhere, &self.repositories, wanted, self.now, &mut index.effects)
        };
        let local = index.local_makers(&self.repositories, round.since, &self.waiter, self.is_local, self.now);
        let Some((local, remote)) = local.zip(remote) else {
            self.note(Clearance::CatchingUp(Blocker::Generators));
            return BTreeSet::new();
        };
        if let Some((name, _)) = local.broken.iter().chain(&remote.broken).find(|(_, when)| round.suspects(Some(*when)))
        {
            self.note(Clearance::Waiting(Blocker::BrokenSet(name.clone())));
        }
        local.spawning.into_iter().chain(remote.spawning).collect()
    }

    /// Returns those that must be rendered on their behalf.
    fn ask_siblings(&mut self, commits: &[String], round: &Round) -> Vec<ApplicationKey> {
        let (mut represented, now) = (Vec::new(), self.now);
        for id in self.index.suspects((&self.deletion.server, &self.repositories), Some(self.id), round.since, now) {
            let Some(entry) = self.index.entries.get(&id) else { continue };
            let (key, current) = (entry.key.clone(), entry.current_claim());
            let shares_repository = entry.reads_any(&self.repositories);
            let is_listed = |resource| self.deletion.candidates.contains(&ObjectKey::from(resource));
            let sibling = Sibling {
                name: &key.name,
                unrendered_for: current.is_none().then(|| now.saturating_duration_since(entry.changed_at)),
                is_behind: self.index.is_behind(id, entry, &self.repositories, round.since),
                shares_repository,
                shares_project: entry.application.spec.project_name() == self.deletion.application.spec.project_name(),
                is_generated: is_generated(&entry.application, &self.index.settings),
                lists_object: entry.claim.is_none() && entry.application.status.resources.iter().any(is_listed),
                is_child: self.deletion.children.contains(&key),
                is_undeclared: current.is_some_and(|claim| !claim.is_current) && self.index.is_undeclared(&key),
                broke_at: current.map_or(&[], |claim| &claim.broke_at),
                broke_lately: current.is_some_and(|claim| round.suspects(claim.broke_when)),
                unread_for: current
                    .and_then(|claim| claim.unread_since)
                    .map(|since| now.saturating_duration_since(since)),
            };
            let clearance = sibling.clearance(commits);
            let is_due = current.is_some_and(|claim| now.saturating_duration_since(claim.as_of) > OUTAGE_RETRY);
            let fetch_since = match &clearance {
                Clearance::CatchingUp(_) if shares_repository => Some(round.since),
                Clearance::Waiting(Blocker::Outage(_)) if is_due => Some(now),
                _ => None,
            };
            let is_too_busy = clearance.is_catching_up() && entry.is_busy(now);
            if is_too_busy || (shares_repository && current.is_some_and(|claim| claim.is_spawning)) {
                represented.push(key.clone());
            }
            fetch_since.into_iter().for_each(|since| self.index.ask_to_fetch(id, since));
            if !is_too_busy && self.note(clearance) {
                self.index.wait_for(Subject::Application(key), &self.waiter);
            }
        }
        represented
    }

    fn look_ahead(&mut self, key: &ApplicationKey, round: &Round) {
        let index = &mut *self.index;
        let Some(other) = index.entry(key).map(|entry| entry.application.clone()) else { return };
        let found = index.lookaheads.get(&other, round.since, self.now, &mut index.effects);
        let (project, waited) =
            (self.deletion.application.spec.project_name(), self.now.saturating_duration_since(round.since));
        let clearance = match &found {
            None => Clearance::CatchingUp(Blocker::Unrendered(key.name.clone())),
            Some(found) => {
                let child =
                    found.unknown.iter().find(|child| child.broken_in.as_ref().is_none_or(|broken| broken == project));
                child.map_or(Clearance::Clear, |child| {
                    Clearance::of_unknown_child(&key.name, &child.key.to_string(), waited)
                })
            }
        };
        if self.note(clearance) {
            self.index.wait_for(Subject::Application(key.clone()), &self.waiter);
        }
        self.lookaheads.extend(found);
    }

    /// The commits at which the others read the same repositories.
    fn commits_of_others(&self) -> BTreeSet<String> {
        let (index, mut commits) = (&*self.index, BTreeSet::new());
        for group in
            self.repositories.iter().flat_map(|repository| index.lookup.groups_of(&self.deletion.server, repository))
        {
            let member =
                index.lookup.members(group).find(|(_, id)| *id != self.id).and_then(|(_, id)| index.entries.get(&id));
            let Some((member, claim)) = member.and_then(|member| Some((member, member.claim.as_ref()?))) else {
                continue;
            };
            if member.is_claim_of_spec && claim.is_current {
                let read = claim.commits.iter().zip(&member.repositories);
                commits.extend(
                    read.filter(|(_, repository)| self.repositories.contains(*repository))
                        .map(|(commit, _)| commit.clone()),
                );
            } else {
                commits.extend(claim.commits.iter().cloned());
            }
        }
        for declarer in self.lookaheads.iter().flat_map(|found| &found.declarers) {
            if repositories(&declarer.application).any(|repository| self.repositories.contains(&repository)) {
                commits.extend(declarer.commits.iter().cloned());
            }
        }
        commits
    }

    /// An object that moves again is declared by nobody if its last owner has read the newer commit and its next one
    /// has not. So a commit that anyone reads during a round begins another.
    fn agree(&mut self, round: &mut Round) -> bool {
        let (theirs, sources) = (self.commits_of_others(), &self.deletion.sources);
        if theirs.is_empty() {
            return true;
        }
        let own = sources.commits();
        let read: BTreeSet<String> = theirs.iter().chain(&own).cloned().collect();
        if !read.is_subset(&round.known) {
            let (since, known) = self.index.round(&Vec::from_iter(read.iter().cloned()), &read, self.now);
            (round.since, round.known, round.is_repeat) = (round.since.max(since), known, true);
            self.index.effects.push(Effect::Wake(self.key.clone()));
            return false;
        }
        // The others are at a commit that it has not read, which may take the object back.
        if !self.deletion.is_automated || theirs.iter().all(|commit| own.contains(commit)) {
            return true;
        }
        if sources.fetched_since < Some(round.since) {
            self.index.ask_to_fetch(self.id, round.since);
            return false;
        }
        !sources.is_unread
    }

    /// For each candidate that an Application declares, that one's name. A Namespace counts with its contents.
    fn claims(&self) -> HashMap<ObjectKey, String> {
        let (Deletion { application, server, candidates, taken_back, .. }, mut claims) =
            (self.deletion, HashMap::new());
        let mut note = |declarer: &ApplicationKey, declared: &[ObjectKey]| {
            claims.extend(
                plan::claimed(declarer, declared, candidates).into_iter().map(|key| (key, declarer.name.clone())),
            );
        };
        for declarer in
            self.lookaheads.iter().flat_map(|found| &found.declarers).filter(|declarer| declarer.server == *server)
        {
            let key = ApplicationKey::of(&declarer.application.metadata);
            if key != self.key || declarer.application.spec.all_sources() != application.spec.all_sources() {
                note(&key, &declarer.keys);
            }
        }
        let others = self.index.lookup.declarers(server, candidates).into_iter().filter(|id| *id != self.id);
        for entry in
            others.filter_map(|id| self.index.entries.get(&id)).filter(|entry| entry.server.as_ref() == Some(server))
        {
            entry.claim.iter().for_each(|claim| note(&entry.key, &claim.keys));
        }
        claims.extend(taken_back.iter().map(|key| (key.clone(), self.key.name.clone())));
        claims
    }
}
