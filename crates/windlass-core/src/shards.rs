//! How controllers divide the clusters among them. A shard is one cluster, with every Application that deploys to it.
//!
//! Each controller renews one Lease of its own, for a term. A shard's Lease names a term, and holds for as long as that
//! term does. All controllers see the same Leases and so come to the same division; where they briefly disagree, the
//! preconditions of their writes decide.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use sha2::{Digest, Sha256};
use windlass_api::{Application, names};

use crate::cluster;
use crate::settings::Settings;

/// The shard whose holder also runs the ApplicationSets, and the Applications that name no known cluster.
pub const HOME_SHARD: &str = names::IN_CLUSTER_SERVER;

pub const RENEWAL_INTERVAL: Duration = Duration::from_secs(2);

/// A controller writes for this long after it sent its last successful renewal.
pub const RENEWAL_DEADLINE: Duration = Duration::from_secs(7);

/// Others end its term once they have seen no renewal for this long. Each side measures on its own steady clock, and
/// the difference from the deadline is for requests on their way.
pub const LEASE_DURATION: Duration = Duration::from_secs(10);

/// A shard is kept for this long after its last Application, since a controller that has just started needs none yet.
const KEPT_UNUSED: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Holder<'a> {
    /// Stays the same over a restart. It is empty in the Lease of a controller that has stopped.
    pub identity: &'a str,
    pub term: &'a str,
}

pub struct Member<'a> {
    pub lease: &'a str,
    pub holder: Holder<'a>,
    pub silent_for: Duration,
}

/// What one controller knows.
pub struct View<'a> {
    pub me: Holder<'a>,
    /// How long its own Lease has been valid without a gap.
    pub valid_for: Duration,
    pub members: Vec<Member<'a>>,
    /// The holder of each shard that has a Lease.
    pub leases: BTreeMap<&'a str, Holder<'a>>,
    /// The shards that an Application needs.
    pub needed: BTreeSet<&'a str>,
    /// The shards that this controller works on, and how long ago each was last needed.
    pub held: BTreeMap<&'a str, Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step<'a> {
    /// Deletes a silent controller's Lease, which frees its shards.
    Expel(&'a str),
    Take(&'a str),
    /// Stops working on the shard, and then deletes its Lease.
    Give(&'a str),
    /// Stops working on a shard whose Lease is no longer this controller's.
    Forget(&'a str),
}

/// The address of the cluster whose shard the Application belongs to.
pub fn shard_of<'a>(application: &Application, settings: &'a Settings) -> &'a str {
    cluster::resolve(&settings.clusters, &application.spec.destination, &application.metadata.namespace)
        .map_or(HOME_SHARD, |cluster| &cluster.server)
}

/// The name of a shard, and of its Lease. An address may hold what a name may not.
pub fn name(server: &str) -> String {
    format!("windlass-cluster-{}", short_digest(server))
}

/// The name of the Lease that a controller renews.
pub fn controller_lease(identity: &str) -> String {
    format!("windlass-controller-{}", short_digest(identity))
}

fn short_digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}

pub fn steps<'a>(view: &View<'a>) -> Vec<Step<'a>> {
    let is_mine = |shard: &str| view.leases.get(shard) == Some(&view.me);
    let mut steps: Vec<Step<'a>> =
        view.held.keys().filter(|shard| !is_mine(shard)).map(|shard| Step::Forget(shard)).collect();
    if !view.members.iter().any(|member| member.holder == view.me) {
        return steps;
    }
    // After an outage of the API server everyone has been silent, and gets a moment to renew.
    if view.valid_for > RENEWAL_INTERVAL {
        let silent = view.members.iter().filter(|other| other.holder != view.me && other.silent_for >= LEASE_DURATION);
        steps.extend(silent.map(|other| Step::Expel(other.lease)));
    }
    let is_in_force = |holder: &Holder<'_>| view.members.iter().any(|member| member.holder == *holder);
    for (shard, owner) in divide(view) {
        let is_free = !view.leases.get(shard).is_some_and(is_in_force);
        let is_unused = view.held.get(shard).is_some_and(|unused_for| *unused_for > KEPT_UNUSED);
        if is_mine(shard) && (owner != view.me.identity || is_unused) {
            steps.push(Step::Give(shard));
        } else if owner == view.me.identity && (is_free || (is_mine(shard) && !view.held.contains_key(shard))) {
            steps.push(Step::Take(shard));
        }
    }
    steps
}

/// Gives each controller the same number of shards, to within one, and moves as few as that allows: a move costs a
/// listing of the whole cluster.
fn divide<'a>(view: &View<'a>) -> BTreeMap<&'a str, &'a str> {
    let identities = view.members.iter().map(|member| member.holder.identity).filter(|identity| !identity.is_empty());
    let mut loads: BTreeMap<&str, usize> = identities.map(|identity| (identity, 0)).collect();
    let shards: BTreeSet<&str> = view.needed.iter().chain(view.leases.keys()).copied().collect();
    let (even, mut spare) = (shards.len() / loads.len().max(1), shards.len() % loads.len().max(1));
    let mut owners = BTreeMap::new();
    for (shard, Holder { identity, .. }) in &view.leases {
        let Some(load) = loads.get_mut(identity).filter(|load| **load < even + usize::from(spare > 0)) else {
            continue;
        };
        spare -= usize::from(*load == even);
        *load += 1;
        owners.insert(*shard, *identity);
    }
    for shard in shards {
        if !owners.contains_key(shard)
            && let Some((identity, load)) = loads.iter_mut().min_by_key(|(_, load)| **load)
        {
            *load += 1;
            owners.insert(shard, *identity);
        }
    }
    owners
}

#[cfg(test)]
mod tests {
    use super::*;

    const A: Holder = Holder { identity: "a", term: "a1" };
    const B: Holder = Holder { identity: "b", term: "b1" };
    const C: Holder = Holder { identity: "c", term: "c1" };

    fn view<'a>(me: Holder<'a>, members: &[Holder<'a>], leases: &[(&'a str, Holder<'a>)]) -> View<'a> {
        let member = |holder: &Holder<'a>| Member { lease: holder.term, holder: *holder, silent_for: Duration::ZERO };
        View {
            me,
            valid_for: Duration::from_secs(60),
            members: members.iter().map(member).collect(),
            leases: leases.iter().copied().collect(),
            needed: leases.iter().map(|(shard, _)| *shard).collect(),
            held: leases
                .iter()
                .filter(|(_, holder)| *holder == me)
                .map(|(shard, _)| (*shard, Duration::ZERO))
                .collect(),
        }
    }

    #[test]
    fn a_silent_controller_is_expelled_before_its_shard_is_taken() {
        let mut seen = view(A, &[A, B], &[("x", B)]);
        seen.members[1].silent_for = LEASE_DURATION - Duration::from_millis(1);
        assert_eq!(steps(&seen), []);
        seen.members[1].silent_for = LEASE_DURATION;
        assert_eq!(steps(&seen), [Step::Expel("b1")]);
        seen.valid_for = Duration::from_secs(1);
        assert_eq!(steps(&seen), [], "the silence may have been the API server's");
        assert_eq!(steps(&view(A, &[A], &[("x", B)])), [Step::Take("x")]);
    }

    #[test]
    fn a_restarted_controller_gets_its_own_shards_back() {
        let (restarted, leases) = (Holder { term: "b2", ..B }, [("x", B), ("y", A)]);
        assert_eq!(steps(&view(restarted, &[A, restarted, C], &leases)), [Step::Take("x")]);
        assert_eq!(steps(&view(C, &[A, restarted, C], &leases)), []);
    }

    #[test]
    fn a_shard_goes_when_it_is_unused_or_no_longer_leased() {
        let mut seen = view(A, &[A], &[("x", A)]);
        seen.held.insert("x", KEPT_UNUSED * 2);
        seen.held.insert("y", Duration::ZERO);
        assert_eq!(steps(&seen), [Step::Forget("y"), Step::Give("x")]);
    }

    #[test]
    fn from_any_start_the_shards_settle_evenly_and_none_is_taken_from_a_living_holder() {
        let names: Vec<String> = (0..12).map(|number| format!("cluster-{number}")).collect();
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (members, needed) = (&[A, B, C][..random.usize(1..=3)], &names[..random.usize(..=12)]);
            let mut leases: BTreeMap<&str, Holder> =
                needed.iter().filter_map(|name| Some((name.as_str(), *[A, B, C].get(random.usize(..4))?))).collect();
            let plan = |me, leases: &BTreeMap<_, _>| {
                let seen = view(me, members, &Vec::from_iter(leases.clone()));
                steps(&View { needed: needed.iter().map(String::as_str).collect(), ..seen })
            };
            for _ in 0..200 {
                let me = members[random.usize(..members.len())];
                match random.choice(plan(me, &leases)) {
                    Some(Step::Take(shard)) => {
                        assert!(leases.insert(shard, me).is_none_or(|old| !members.contains(&old)), "seed {seed}")
                    }
                    Some(Step::Give(shard)) => assert_eq!(leases.remove(shard), Some(me), "seed {seed}"),
                    other => assert_eq!(other, None, "seed {seed}"),
                }
            }
            let loads = members.iter().map(|me| leases.values().filter(|holder| *holder == me).count());
            assert_eq!(loads.clone().sum::<usize>(), needed.len(), "seed {seed}");
            assert!(loads.clone().max() <= loads.min().map(|least| least + 1), "seed {seed}");
            assert!(members.iter().all(|me| plan(*me, &leases).is_empty()), "seed {seed}");
        }
    }
}
