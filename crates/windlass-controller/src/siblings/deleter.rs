//! What one Application must find out from the others before it deletes.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use windlass_api::{Application, names};
use windlass_core::item::Item;
use windlass_core::moves::{self, Clearance, Sibling};
use windlass_core::object::ObjectKey;
use windlass_core::settings::Settings;
use windlass_core::{cluster, repo_url};

use super::{Claim, Round, local_makers, may_be_parent, repositories};
use crate::Context;
use crate::applications::Slot;
use crate::replicas::{Findings, HOME_SHARE, share_of};

/// How often an Application that cannot read its sources is asked again, while a deletion waits for it.
const OUTAGE_RETRY: Duration = Duration::from_secs(5);

/// The Application that wants to delete.
pub(crate) struct Deleter<'a> {
    pub slot: &'a Slot,
    pub application: &'a Application,
    pub server: &'a str,
    pub settings: &'a Settings,
    pub items: &'a [Item],
}

fn waits_for(parent: &Application, child: &Application) -> bool {
    let key = ObjectKey::new(names::GROUP, "Application", &child.metadata.namespace, &child.metadata.name);
    parent.status.operation_state.as_ref().is_some_and(|state| state.message.contains(&format!("{key} to ")))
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
    fn makers(&self, context: &Context, own: &HashSet<String>, round: &Round) -> Clearance {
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
        for slot in context.applications.roster.obstacles(&self.places(), &own, round.since) {
            let Some(other) = self.neighbour(&slot) else { continue };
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
        context.applications.roster.sample_commits(&self.places(), &own, |slot| {
            let counts = self.neighbour(slot).is_some_and(|other| self.shares_repository(&other, &own));
            commits.extend(slot.claim.lock().iter().filter(|_| counts).flat_map(|claim| claim.commits.clone()));
            counts
        });
        commits
    }

    /// For each of `keys` that another Application declares, that one's name. A Namespace counts with its contents.
    pub fn claims(&self, context: &Context, keys: &HashSet<&ObjectKey>) -> HashMap<ObjectKey, String> {
        let namespaces: HashMap<&str, &ObjectKey> =
            keys.iter().filter(|key| key.is_namespace()).map(|key| (key.name.as_str(), *key)).collect();
        let mut claims = HashMap::new();
        let declarers = context.applications.roster.declarers(&self.places(), keys);
        for slot in declarers.into_iter().filter(|slot| self.neighbour(slot).is_some()) {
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
