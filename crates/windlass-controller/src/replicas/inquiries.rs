//! Moves across controllers. The commit that takes an object from one Application may bring a new one for it, through
//! a parent or an ApplicationSet that another controller runs. So before it deletes, a controller asks in its Lease
//! about the repository, and the others answer in theirs once they have caught up with it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use super::Share;
use super::lease::{self, Kind, Leases, Notes};
use crate::{ApplicationKey, Context, siblings};

/// Each costs the others a fetch, so a burst of deletions shares them.
const MIN_INTERVAL: Duration = Duration::from_millis(500);
const KEPT_UNUSED: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Inquiries(Mutex<State>);

#[derive(Default)]
struct State {
    asked: BTreeMap<String, Inquiry>,
    /// The others' answers to them: by the inquiry's id, each with the shares that it speaks for.
    heard: BTreeMap<String, Vec<(Vec<String>, Answer)>>,
    waiters: Vec<Arc<Notify>>,
    /// The others' inquiries: when each was first seen here, and its last answer.
    answering: BTreeMap<String, (Instant, Option<Answer>)>,
}

struct Inquiry {
    repository: String,
    made_at: Instant,
    used_at: Instant,
    /// When the last of its answers changed.
    answered_at: Instant,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Answer {
    /// The newest resource version among the Applications, which the asker's watch must reach.
    version: u64,
    /// Namespaces and names.
    spawning: Vec<(String, String)>,
    /// ApplicationSets, each with how many milliseconds before the inquiry it began to fail.
    broken: Vec<(String, u64)>,
}

/// What is left to wait for among those that make Applications, once all have caught up.
#[derive(Default)]
pub struct Findings {
    /// The parents that are still changing Applications, or are too busy to say.
    pub spawning: Vec<ApplicationKey>,
    /// The ApplicationSets that fail, and since when at the latest.
    pub broken: Vec<(String, Instant)>,
}

impl Inquiries {
    /// What the holders of these shares found in the repositories after `since`. None until all have answered, and the
    /// Applications that they made are known here.
    pub fn findings(
        &self,
        context: &Context,
        servers: &BTreeSet<&str>,
        repositories: &HashSet<String>,
        since: Instant,
        wake: &Arc<Notify>,
    ) -> Option<Findings> {
        let (state, now) = (&mut *self.0.lock(), Instant::now());
        if !state.waiters.iter().any(|other| Arc::ptr_eq(other, wake)) {
            state.waiters.push(wake.clone());
        }
        let shares: Vec<String> = servers.iter().map(|server| Kind::Cluster.name(server)).collect();
        let (mut findings, mut is_whole) = (Findings::default(), true);
        for repository in repositories {
            let about = state.asked.iter_mut().filter(|(_, inquiry)| inquiry.repository == *repository);
            let (usable, stale): (Vec<_>, Vec<_>) = about.partition(|(_, inquiry)| inquiry.made_at >= since);
            let Some((id, inquiry)) = usable.into_iter().min_by_key(|(_, inquiry)| inquiry.made_at) else {
                if stale.iter().all(|(_, inquiry)| now - inquiry.made_at >= MIN_INTERVAL) {
                    let inquiry =
                        Inquiry { repository: repository.clone(), made_at: now, used_at: now, answered_at: now };
                    state.asked.insert(lease::new_id(), inquiry);
                    context.replicas.changed.notify_one();
                }
                is_whole = false;
                continue;
            };
            inquiry.used_at = now;
            let heard = state.heard.get(id).map_or(&[][..], Vec::as_slice);
            is_whole &= shares.iter().all(|share| heard.iter().any(|(spoken_for, _)| spoken_for.contains(share)));
            for (_, answer) in heard {
                is_whole &= answer.version <= context.applications.watched_version();
                let spawning = answer.spawning.iter().cloned();
                findings.spawning.extend(spawning.map(|(namespace, name)| ApplicationKey { namespace, name }));
                findings.broken.extend(answer.broken.iter().filter_map(|(name, before)| {
                    Some((name.clone(), inquiry.answered_at.checked_sub(Duration::from_millis(*before))?))
                }));
            }
        }
        is_whole.then_some(findings)
    }

    pub(super) fn hear(&self, leases: &Leases) {
        let state = &mut *self.0.lock();
        let mut heard: BTreeMap<String, Vec<_>> = BTreeMap::new();
        for Notes { answers, answers_for, .. } in leases.of(Kind::Controller).map(|lease| &lease.notes) {
            for (id, answer) in answers.iter().filter(|(id, _)| state.asked.contains_key(*id)) {
                heard.entry(id.clone()).or_default().push((answers_for.clone(), answer.clone()));
            }
        }
        for (_, inquiry) in state.asked.iter_mut().filter(|(id, _)| heard.get(*id) != state.heard.get(*id)) {
            inquiry.answered_at = Instant::now();
            state.waiters.drain(..).for_each(|waiter| waiter.notify_one());
        }
        state.heard = heard;
    }

    /// This controller's inquiries, and its answers to the others'.
    pub(super) fn notes(&self, context: &Context, needed: &BTreeMap<String, Arc<Share>>) -> Notes {
        let open: BTreeMap<String, String> = {
            let leases = context.replicas.leases.lock();
            let others = leases.of(Kind::Controller).filter(|lease| lease.identity != context.identity());
            others.flat_map(|lease| lease.notes.inquiries.clone()).collect()
        };
        let (mut notes, mut earlier) = (Notes::default(), std::mem::take(&mut self.0.lock().answering));
        if !open.is_empty() {
            notes.answers_for =
                needed.iter().filter(|(_, share)| share.fence().is_some()).map(|(name, _)| name.clone()).collect();
        }
        let (mut answering, now) = (BTreeMap::new(), Instant::now());
        for (id, repository) in open {
            let (seen_at, last) = earlier.remove(&id).unwrap_or((now, None));
            let answer = answer(context, repository, seen_at).map(|answer| {
                // Versions move on all the time, and only those before the answer matter.
                last.filter(|last| (&last.spawning, &last.broken) == (&answer.spawning, &answer.broken))
                    .unwrap_or(answer)
            });
            notes.answers.extend(answer.clone().map(|answer| (id.clone(), answer)));
            answering.insert(id, (seen_at, answer));
        }
        let mut state = self.0.lock();
        state.answering = answering;
        state.asked.retain(|_, inquiry| inquiry.used_at.elapsed() < KEPT_UNUSED);
        if state.asked.is_empty() {
            state.waiters.clear();
        }
        notes.inquiries = state.asked.iter().map(|(id, inquiry)| (id.clone(), inquiry.repository.clone())).collect();
        notes
    }
}

fn answer(context: &Context, repository: String, seen_at: Instant) -> Option<Answer> {
    let found =
        siblings::local_makers(context, &HashSet::from([repository]), seen_at, &context.replicas.changed, None)?;
    let before = |at: Instant| u64::try_from(seen_at.saturating_duration_since(at).as_millis()).unwrap_or(u64::MAX);
    Some(Answer {
        version: context.applications.newest_version(),
        spawning: found.spawning.into_iter().map(|key| (key.namespace, key.name)).collect(),
        broken: found.broken.into_iter().map(|(name, at)| (name, before(at))).collect(),
    })
}
