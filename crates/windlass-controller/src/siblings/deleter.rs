//! What one Application must find out from the others before it deletes.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use windlass_api::{Application, names};
use windlass_core::item::Item;
use windlass_core::moves::{Blocker, Clearance, Sibling};
use windlass_core::object::ObjectKey;
use windlass_core::settings::Settings;
use windlass_core::tracking::TrackingMethod;
use windlass_core::{cluster, repo_url};

use super::{Lookahead, Round, local_makers, may_be_parent, repositories};
use crate::applications::Slot;
use crate::replicas::{Findings, HOME_SHARE, share_of};
use crate::{ApplicationKey, Context};

/// How often an Application that cannot read its sources is asked again, while a deletion waits for it.
const OUTAGE_RETRY: Duration = Duration::from_secs(5);

/// The Application that wants to delete.
pub(crate) struct Deleter<'a> {
    pub slot: &'a Slot,
    pub application: &'a Application,
    pub server: &'a str,
    pub settings: &'a Settings,
    pub items: &'a [Item],
    /// The keys of the objects that it would delete.
    pub candidates: &'a HashSet<&'a ObjectKey>,
}

/// What the others have said so far.
#[derive(Default)]
pub(crate) struct Answers {
    pub clearance: Clearance,
    /// For those that cannot say it themselves yet.
    pub lookaheads: Vec<Arc<Lookahead>>,
}

impl Answers {
    /// Returns whether this is now the reason to wait. One that will soon end comes first, since the plan depends on it.
    fn note(&mut self, clearance: Clearance) -> bool {
        let counts = clearance != Clearance::Clear && !self.clearance.is_catching_up();
        if counts {
            self.clearance = clearance;
        }
        counts
    }
}

/// Whether a parent or an ApplicationSet makes the Application.
pub(crate) fn is_generated(application: &Application, settings: &Settings) -> bool {
    let metadata = &application.metadata;
    !metadata.owner_references.is_empty()
        || metadata.annotation(names::annotation::TRACKING_ID).is_some()
        || (settings.tracking.method == TrackingMethod::Label
            && metadata.labels.contains_key(&settings.tracking.label_key))
}

impl Deleter<'_> {
    /// The address of its cluster, and the names by which a destination may mean that.
    fn places(&self) -> Vec<&str> {
        let registrations = self.settings.clusters.iter().filter(|cluster| cluster.server == self.server);
        registrations.map(|cluster| cluster.name.as_str()).chain([self.server]).collect()
    }

    /// The slot's Application, if it is another living one of the same cluster.
    fn neighbour(&self, slot: &Slot) -> Option<Arc<Application>> {
        let other = slot.seen().filter(|_| slot.key != self.slot.key)?.application;
        let (there, here) = (&other.spec.destination, &self.application.spec.destination);
        let is_spelt_alike = (&there.server, &there.name, &other.metadata.namespace)
            == (&here.server, &here.name, &self.slot.key.namespace);
        let cluster = || cluster::resolve(&self.settings.clusters, there, &other.metadata.namespace);
        let is_neighbour = is_spelt_alike || cluster().is_ok_and(|cluster| cluster.server == self.server);
        (is_neighbour && other.metadata.deletion_timestamp.is_none()).then_some(other)
    }

    /// Every deletion asks this of every neighbour that is behind, so the usual answer must cost next to nothing.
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
    /// Also returns the parents that have yet to apply a child.
    fn makers(&self, context: &Context, own: &HashSet<String>, round: &Round) -> (Clearance, Vec<ApplicationKey>) {
        let (wake, all) = (&self.slot.wake, context.applications.roster.parents());
        let parents = all.iter().filter_map(|slot| Some(slot.seen()?.application));
        let parents = parents.filter(|other| may_be_parent(other, own));
        let mut elsewhere: BTreeSet<&str> =
            parents.map(|parent| share_of(&parent, self.settings)).chain([HOME_SHARE]).collect();
        elsewhere.retain(|server| !context.replicas.works_on(server));
        let remote = match elsewhere.is_empty() {
            true => Some(Findings::default()),
            false => context.replicas.inquiries.findings(context, &elsewhere, own, round.since, wake),
        };
        let Some((local, remote)) = local_makers(context, own, round.since, wake, Some(&self.slot.key)).zip(remote)
        else {
            return (Clearance::CatchingUp(Blocker::Generators), Vec::new());
        };
        let broken = local.broken.iter().chain(&remote.broken).find(|(_, when)| round.suspects(Some(*when)));
        let clearance =
            broken.map_or(Clearance::Clear, |(name, _)| Clearance::Waiting(Blocker::BrokenSet(name.clone())));
        (clearance, [local.spawning, remote.spawning].concat())
    }

    /// Asks those that read the same repositories to fetch them after `round`, and has the deleter woken when one
    /// that it waits for has moved on.
    pub fn ask(&self, context: &Arc<Context>, commits: &[String], round: &Round) -> Answers {
        let own: HashSet<String> = repositories(self.application).collect();
        if context.applications.is_stale() {
            return Answers { clearance: Clearance::CatchingUp(Blocker::StaleWatch), ..Answers::default() };
        }
        let (clearance, mut represented) = self.makers(context, &own, round);
        let mut answers = Answers { clearance, ..Answers::default() };
        for slot in context.applications.roster.obstacles(&self.places(), &own, round.since) {
            let Some(other) = self.neighbour(&slot) else { continue };
            let shares_repository = self.shares_repository(&other, &own);
            let spec_age = slot.seen().map(|seen| seen.at.elapsed());
            // Held until the waiter is registered, so that a claim published meanwhile wakes it.
            let claim = slot.claim.lock();
            let current = claim.as_ref().filter(|claim| claim.application.spec == other.spec);
            let is_listed = |resource| self.candidates.contains(&ObjectKey::from(resource));
            let sibling = Sibling {
                name: &slot.key.name,
                unrendered_for: spec_age.filter(|_| current.is_none()),
                is_behind: current.is_none_or(|claim| claim.as_of < round.since),
                shares_repository,
                shares_project: other.spec.project_name() == self.application.spec.project_name(),
                is_generated: is_generated(&other, self.settings),
                lists_object: claim.is_none() && other.status.resources.iter().any(is_listed),
                is_child: self.child(&slot).is_some(),
                broke_at: current.map_or(&[], |claim| &claim.broke_at),
                broke_lately: current.is_some_and(|claim| round.suspects(claim.broke_when)),
                unread_for: current.and_then(|claim| claim.unread_since).map(|since| since.elapsed()),
            };
            let verdict = sibling.clearance(commits);
            match &verdict {
                Clearance::CatchingUp(_) if shares_repository => slot.ask_to_fetch(round.since),
                Clearance::Waiting(Blocker::Outage(_))
                    if current.is_some_and(|claim| claim.as_of.elapsed() > OUTAGE_RETRY) =>
                {
                    slot.ask_to_fetch(Instant::now())
                }
                _ => {}
            }
            let is_too_busy = verdict.is_catching_up() && slot.is_busy();
            if is_too_busy || (shares_repository && current.is_some_and(|claim| claim.is_spawning)) {
                represented.push(slot.key.clone());
            }
            if !is_too_busy && answers.note(verdict) {
                context.applications.wake_on_change(&slot.key, &self.slot.wake);
            }
        }
        represented.sort();
        represented.dedup();
        for other in represented.iter().filter_map(|key| context.applications.get(key)) {
            self.look_ahead(context, &other, round, &mut answers);
        }
        answers
    }

    fn look_ahead(&self, context: &Arc<Context>, other: &Arc<Application>, round: &Round, answers: &mut Answers) {
        let name = &other.metadata.name;
        let Some(found) = context.siblings.lookaheads.get(context, other, round.since, &self.slot.wake) else {
            answers.note(Clearance::CatchingUp(Blocker::Unrendered(name.clone())));
            return;
        };
        let project = self.application.spec.project_name();
        if let Some(child) =
            found.unknown.iter().find(|child| child.broken_in.as_ref().is_none_or(|broken| broken == project))
            && answers.note(Clearance::of_unknown_child(name, &child.key.to_string(), round.since.elapsed()))
        {
            context.applications.wake_on_change(&ApplicationKey::of(&other.metadata), &self.slot.wake);
        }
        answers.lookaheads.push(found);
    }

    /// The commits at which the others that read the same repositories are.
    pub fn commits_of_others(&self, context: &Context, lookaheads: &[Arc<Lookahead>]) -> BTreeSet<String> {
        let own: HashSet<String> = repositories(self.application).collect();
        let mut commits = BTreeSet::new();
        context.applications.roster.sample_commits(&self.places(), &own, |slot| {
            let counts = self.neighbour(slot).is_some_and(|other| self.shares_repository(&other, &own));
            commits.extend(slot.claim.lock().iter().filter(|_| counts).flat_map(|claim| claim.commits.clone()));
            counts
        });
        let declarers = lookaheads.iter().flat_map(|found| &found.declarers);
        let readers = declarers.filter(|declarer| self.shares_repository(&declarer.application, &own));
        commits.extend(readers.flat_map(|declarer| declarer.commits.iter().cloned()));
        commits
    }

    /// For each candidate that another Application declares, that one's name. A Namespace counts with its contents.
    pub fn claims(&self, context: &Context, lookaheads: &[Arc<Lookahead>]) -> HashMap<ObjectKey, String> {
        let keys = self.candidates;
        let namespaces: HashMap<&str, &ObjectKey> =
            keys.iter().filter(|key| key.is_namespace()).map(|key| (key.name.as_str(), *key)).collect();
        let mut claims = HashMap::new();
        let mut note = |declarer: &ApplicationKey, declared: &[ObjectKey]| {
            let is_leaving =
                keys.contains(&ObjectKey::new(names::GROUP, "Application", &declarer.namespace, &declarer.name));
            for key in declared {
                let container = namespaces.get(key.namespace.as_str()).filter(|_| !is_leaving);
                let claimed = keys.get(key).into_iter().chain(container);
                claims.extend(claimed.map(|claimed| ((*claimed).clone(), declarer.name.clone())));
            }
        };
        for declarer in
            lookaheads.iter().flat_map(|found| &found.declarers).filter(|declarer| declarer.server == self.server)
        {
            let key = ApplicationKey::of(&declarer.application.metadata);
            if key != self.slot.key || declarer.application.spec.all_sources() != self.application.spec.all_sources() {
                note(&key, &declarer.keys);
            }
        }
        let declarers = context.applications.roster.declarers(&self.places(), keys);
        for slot in declarers.into_iter().filter(|slot| self.neighbour(slot).is_some()) {
            slot.claim.lock().iter().for_each(|claim| note(&slot.key, &claim.keys));
        }
        claims
    }
}
