//! Moves across controllers. A parent or an ApplicationSet may run on another controller than the Application that
//! deletes. So before it deletes, a controller asks in its Lease about the repository, and the others answer in theirs
//! once they have caught up with it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use windlass_core::object::ApplicationKey;
use windlass_core::shards;

use super::lookup::hash;
use super::makers::Outstanding;
use super::{Effect, Index, Waiter};

/// Each costs the others a fetch, so a burst of deletions shares them.
const MIN_INTERVAL: Duration = Duration::from_millis(500);
const KEPT_UNUSED: Duration = Duration::from_secs(10);

/// One controller's questions and answers, as its Lease stores them.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Exchange {
    /// The repository that each inquiry is about, by its id.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    inquiries: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    answers: BTreeMap<String, Answer>,
    /// The names of the shards that the answers speak for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    answers_for: Vec<String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Answer {
    /// The newest resource version among the Applications, which the asker's watch must reach.
    version: u64,
    /// Namespaces and names.
    spawning: Vec<(String, String)>,
    /// ApplicationSets, each with how many milliseconds before the inquiry it began to fail.
    broken: Vec<(String, u64)>,
}

#[derive(Default)]
pub(super) struct Inquiries {
    last_id: u64,
    asked: BTreeMap<String, Inquiry>,
    /// The others' inquiries: the repository, when it was first seen here, and its last answer.
    answering: BTreeMap<String, (String, Instant, Option<Answer>)>,
}

struct Inquiry {
    repository: String,
    made_at: Instant,
    used_at: Instant,
    /// Each with the shards that it speaks for.
    answers: Vec<(Vec<String>, Answer)>,
    /// When the last of them changed.
    answered_at: Instant,
}

impl Inquiries {
    pub fn new(seed: u64) -> Self {
        Self { last_id: seed, ..Self::default() }
    }

    /// What the holders of these shards found in the repositories after `since`. None until all have answered, and the
    /// watch has delivered the Applications that they made.
    pub fn outstanding(
        &mut self,
        servers: &BTreeSet<String>,
        repositories: &BTreeSet<String>,
        (since, watched_version): (Instant, u64),
        now: Instant,
        effects: &mut Vec<Effect>,
    ) -> Option<Outstanding> {
        let shards: Vec<String> = servers.iter().map(|server| shards::name(server)).collect();
        let (mut outstanding, mut is_whole) = (Outstanding::default(), true);
        for repository in repositories {
            let about = self.asked.values_mut().filter(|inquiry| inquiry.repository == *repository);
            let (usable, stale): (Vec<_>, Vec<_>) = about.partition(|inquiry| inquiry.made_at >= since);
            let Some(inquiry) = usable.into_iter().min_by_key(|inquiry| inquiry.made_at) else {
                if stale.iter().all(|inquiry| now.saturating_duration_since(inquiry.made_at) >= MIN_INTERVAL) {
                    self.last_id = hash(self.last_id);
                    let (repository, answers) = (repository.clone(), Vec::new());
                    let inquiry = Inquiry { repository, made_at: now, used_at: now, answers, answered_at: now };
                    self.asked.insert(format!("{:016x}", self.last_id), inquiry);
                    effects.push(Effect::Exchange);
                }
                is_whole = false;
                continue;
            };
            inquiry.used_at = now;
            is_whole &=
                shards.iter().all(|shard| inquiry.answers.iter().any(|(spoken_for, _)| spoken_for.contains(shard)));
            for (_, answer) in &inquiry.answers {
                is_whole &= answer.version <= watched_version;
                let spawning = answer.spawning.iter().cloned();
                outstanding.spawning.extend(spawning.map(|(namespace, name)| ApplicationKey { namespace, name }));
                outstanding.broken.extend(answer.broken.iter().filter_map(|(name, before)| {
                    Some((name.clone(), inquiry.answered_at.checked_sub(Duration::from_millis(*before))?))
                }));
            }
        }
        is_whole.then_some(outstanding)
    }

    /// Returns whether an answer has changed.
    pub fn hear(&mut self, others: Vec<Exchange>, now: Instant) -> bool {
        let mut has_changed = false;
        for (id, inquiry) in &mut self.asked {
            let answers =
                others.iter().filter_map(|other| Some((other.answers_for.clone(), other.answers.get(id)?.clone())));
            let answers: Vec<_> = answers.collect();
            if answers != inquiry.answers {
                (inquiry.answers, inquiry.answered_at, has_changed) = (answers, now, true);
            }
        }
        let mut earlier = std::mem::take(&mut self.answering);
        for (id, repository) in others.into_iter().flat_map(|other| other.inquiries) {
            self.answering.insert(id.clone(), earlier.remove(&id).unwrap_or((repository, now, None)));
        }
        has_changed
    }
}

impl Index {
    /// This controller's inquiries, and its answers to the others'. `servers` are the clusters of its shards.
    pub fn exchange(&mut self, servers: &BTreeSet<String>, now: Instant) -> (Exchange, Vec<Effect>) {
        let (mut exchange, mut answering) = (Exchange::default(), std::mem::take(&mut self.inquiries.answering));
        if !answering.is_empty() {
            exchange.answers_for = servers.iter().map(|server| shards::name(server)).collect();
        }
        for (id, (repository, seen_at, last)) in &mut answering {
            // Versions move on all the time, and only those before the answer matter.
            *last = self.answer(repository, *seen_at, servers, now).map(|new| {
                last.take().filter(|last| (&last.spawning, &last.broken) == (&new.spawning, &new.broken)).unwrap_or(new)
            });
            exchange.answers.extend(last.clone().map(|answer| (id.clone(), answer)));
        }
        let Inquiries { asked, answering: kept, .. } = &mut self.inquiries;
        *kept = answering;
        asked.retain(|_, inquiry| now.saturating_duration_since(inquiry.used_at) < KEPT_UNUSED);
        exchange.inquiries = asked.iter().map(|(id, inquiry)| (id.clone(), inquiry.repository.clone())).collect();
        (exchange, std::mem::take(&mut self.effects))
    }

    fn answer(
        &mut self,
        repository: &str,
        seen_at: Instant,
        servers: &BTreeSet<String>,
        now: Instant,
    ) -> Option<Answer> {
        let (repositories, is_local) =
            (BTreeSet::from([repository.to_owned()]), |server: &str| servers.contains(server));
        let found = self.local_makers(&repositories, seen_at, &Waiter::Exchange, &is_local, now)?;
        let before = |at: Instant| u64::try_from(seen_at.saturating_duration_since(at).as_millis()).unwrap_or(u64::MAX);
        let versions =
            self.entries.values().filter_map(|entry| entry.application.metadata.resource_version.parse().ok());
        Some(Answer {
            version: versions.max().unwrap_or_default(),
            spawning: found.spawning.into_iter().map(|key| (key.namespace, key.name)).collect(),
            broken: found.broken.into_iter().map(|(name, at)| (name, before(at))).collect(),
        })
    }
}
