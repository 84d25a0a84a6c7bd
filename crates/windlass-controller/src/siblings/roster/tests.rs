use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use serde_json::json;

use super::*;
use crate::ApplicationKey;
use crate::applications::Seen;

const PLACES: [&str; 3] = ["https://one", "https://two", "edge"];
const URLS: [&str; 2] = ["https://git/shop", "https://git/mail"];

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn application(rng: &mut Rng) -> Arc<Application> {
    let place = pick(rng, &PLACES);
    let destination = if place == "edge" { json!({"name": place}) } else { json!({"server": format!("{place}/")}) };
    let sources = Vec::from_iter((0..rng.u8(1..3)).map(|_| json!({"repoURL": pick(rng, &URLS)})));
    let resource = json!({"group": pick(rng, &["argoproj.io", "apps", ""]), "kind": "Any", "name": "a"});
    serde_json::from_value(json!({
        "metadata": {"name": "any", "deletionTimestamp": (rng.u8(..8) == 0).then_some("2026-01-01T00:00:00Z")},
        "spec": {"destination": destination, "sources": sources},
        "status": {"resources": [resource]},
    }))
    .unwrap()
}

fn key(rng: &mut Rng) -> ObjectKey {
    let namespace = pick(rng, &["a", "b", "c"]);
    match rng.u8(..4) {
        0 => ObjectKey::new("", "Namespace", "", namespace),
        _ => ObjectKey::new("", "ConfigMap", namespace, pick(rng, &["x", "y", "z"])),
    }
}

fn claim(rng: &mut Rng, application: Arc<Application>, as_of: Instant) -> Claim {
    Claim {
        application,
        as_of,
        keys: (0..rng.u8(..4)).map(|_| key(rng)).collect(),
        commits: (0..rng.u8(..3)).map(|_| rng.u8(..6).to_string()).collect(),
        unread_since: (rng.u8(..8) == 0).then_some(as_of),
        broke_at: Vec::from_iter((rng.u8(..8) == 0).then(|| "bad".into())),
        broke_when: None,
        is_syncing: false,
        is_spawning: rng.u8(..8) == 0,
    }
}

fn names(slots: impl IntoIterator<Item = Arc<Slot>>) -> BTreeSet<String> {
    slots.into_iter().map(|slot| slot.key.name.clone()).collect()
}

#[test]
fn the_index_names_what_a_look_at_every_application_finds() {
    let (rng, start, roster) = (&mut Rng::with_seed(7), Instant::now(), Roster::default());
    let slot = |number: u8| Slot::new(ApplicationKey { namespace: "argocd".into(), name: number.to_string() }, true);
    let slots: Vec<Arc<Slot>> = (0..16).map(slot).map(Arc::new).collect();
    let moment = |rng: &mut Rng| start + Duration::from_secs(rng.u64(..4));
    for _ in 0..2000 {
        let slot = &slots[rng.usize(..slots.len())];
        roster.update(slot, || match (rng.u8(..12), slot.seen()) {
            (0, _) => *slot.claim.lock() = None,
            (1, _) => *slot.current.lock() = None,
            (2 | 3, _) | (_, None) => {
                *slot.current.lock() = Some(Seen::new(Arc::unwrap_or_clone(application(rng)), start))
            }
            (_, Some(seen)) => {
                let as_of = moment(rng);
                *slot.claim.lock() = Some(claim(rng, seen.application, as_of));
            }
        });

        let (places, since, wanted) = ([pick(rng, &PLACES), pick(rng, &PLACES)], moment(rng), key(rng));
        let urls = HashSet::from([windlass_core::repo_url::identity(pick(rng, &URLS))]);
        let scan = |is_wanted: &dyn Fn(&Application, Option<&Claim>) -> bool| {
            let matches = |slot: &&Arc<Slot>| {
                slot.seen().is_some_and(|Seen { application, .. }| {
                    application.metadata.deletion_timestamp.is_none()
                        && is_wanted(&application, slot.claim.lock().as_ref())
                })
            };
            Vec::from_iter(slots.iter().filter(matches).cloned())
        };
        let is_here = |application: &Application| places.contains(&place(application));
        let reads = |application: &Application| repositories(application).any(|url| urls.contains(&url));

        assert_eq!(names(roster.parents()), names(scan(&|application, _| is_parent(application))));

        let obstacles = scan(&|application, claim| {
            let is_in_the_way = |claim: &Claim| {
                let is_troubled = claim.is_spawning || !claim.broke_at.is_empty() || claim.unread_since.is_some();
                is_troubled || claim.application.spec != application.spec || (reads(application) && claim.as_of < since)
            };
            is_here(application) && claim.is_none_or(is_in_the_way)
        });
        assert_eq!(names(roster.obstacles(&places, &urls, since)), names(obstacles));

        let covers = |key: &ObjectKey| *key == wanted || (wanted.is_namespace() && key.namespace == wanted.name);
        let declarers = scan(&|application, claim| {
            is_here(application) && claim.is_some_and(|claim| claim.keys.iter().any(covers))
        });
        assert_eq!(names(roster.declarers(&places, &HashSet::from([&wanted]))), names(declarers));

        let commits = |slot: &Arc<Slot>| slot.claim.lock().as_ref().map(|claim| claim.commits.clone());
        let is_other = |other: &Arc<Slot>| other.key != slot.key;
        let mut sampled = BTreeSet::new();
        roster.sample_commits(&places, &urls, |other| {
            sampled.extend(commits(other).filter(|_| is_other(other)).unwrap_or_default());
            is_other(other)
        });
        let readers = scan(&|application, _| is_here(application) && reads(application));
        assert_eq!(sampled, readers.iter().filter(|other| is_other(other)).filter_map(commits).flatten().collect());
    }

    slots.iter().for_each(|slot| roster.update(slot, || *slot.current.lock() = None));
    let index = roster.index.lock();
    assert!(index.marked.is_empty() && index.marks.is_empty());
}
