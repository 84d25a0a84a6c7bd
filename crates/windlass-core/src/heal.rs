//! Self-heal: how it backs off in a fight, and what it puts back while a sync waits for something else.

use std::collections::{HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};
use windlass_api::{Initiator, Operation, OperationState, ResultCode, SyncCode, SyncOperation, SyncOperationResource};

use crate::autosync::selection;
use crate::item::{Item, Ownership};
use crate::object::ObjectKey;
use crate::settings::SelfHeal;
use crate::sync::{self, Action, SyncSnapshot, Verb, lifecycle};

/// This many self-heals in a row start at once: of the same objects, and of any objects.
const IMMEDIATE_REPEATS: i64 = 3;
const IMMEDIATE_HEALS: i64 = 10;

/// Drift that comes this long after a self-heal was due is new, and no longer part of a fight.
const CALM: SignedDuration = SignedDuration::from_secs(30);

/// The self-heals that came in a row.
#[derive(Clone, Copy, Debug, Default)]
pub struct Streak {
    pub count: i64,
    ended_at: Option<Timestamp>,
    has_other_objects: bool,
}

impl Streak {
    /// As the last operation tells it.
    pub(crate) fn of(last: Option<&OperationState>, drifted: &[SyncOperationResource]) -> Self {
        let Some((sync, finished)) = last.and_then(|state| state.operation.sync.as_ref().zip(state.finished_at)) else {
            return Self::default();
        };
        Self {
            count: sync.auto_heal_attempts_count,
            ended_at: Some(finished.timestamp()),
            has_other_objects: !drifted.iter().all(|object| sync.resources.contains(object)),
        }
    }

    /// The streak with one more self-heal, or when that one is due.
    pub fn next(self, settings: &SelfHeal, now: Timestamp) -> Result<Self, Timestamp> {
        let next = |count: i64| Self { count: count.saturating_add(1), ended_at: Some(now), has_other_objects: false };
        let Some(ended_at) = self.ended_at else { return Ok(next(0)) };
        let wait = self.delay(settings);
        match now.duration_since(ended_at) {
            elapsed if elapsed > wait.saturating_add(CALM) => Ok(next(0)),
            elapsed if elapsed >= wait || wait.is_zero() => Ok(next(self.count)),
            _ => Err(ended_at.checked_add(wait).unwrap_or(Timestamp::MAX)),
        }
    }

    fn delay(self, settings: &SelfHeal) -> SignedDuration {
        let immediate = match () {
            // Whoever has tuned the back-off expects it from the second attempt on, as in Argo CD.
            () if *settings != SelfHeal::default() => 1,
            () if self.has_other_objects => IMMEDIATE_HEALS,
            () => IMMEDIATE_REPEATS,
        };
        let backoff = |over: u32| {
            let growth = i32::try_from(settings.backoff_factor.saturating_pow(over)).unwrap_or(i32::MAX);
            settings.backoff_start.saturating_mul(growth).min(settings.backoff_cap)
        };
        let over = u32::try_from(self.count.saturating_sub(immediate));
        match settings.timeout {
            Some(timeout) if settings.backoff_start.is_zero() => timeout,
            _ => over.map_or(SignedDuration::ZERO, backoff),
        }
    }
}

/// Whether a declared object is missing, or not as it is declared.
pub fn differs(item: &Item) -> bool {
    item.is_resource() && item.declared.is_some() && item.sync_code() == SyncCode::OutOfSync
}

/// The objects that differ although the operation has nothing new for them: it has written them already, or declares
/// them as the `deployed` version does, which is given by the digests of its declarations.
pub fn drift(items: &[Item], state: &OperationState, deployed: &HashMap<ObjectKey, u64>) -> HashSet<ObjectKey> {
    let results = state.sync_result.iter().flat_map(|result| &result.resources);
    let written: HashSet<ObjectKey> = results
        .filter(|result| result.status == Some(ResultCode::Synced))
        .map(|result| ObjectKey::new(&result.group, &result.kind, &result.namespace, &result.name))
        .collect();
    // The history does not say where a version was deployed. In a new destination nothing is the Application's yet,
    // and creating all its objects there is no healing.
    let is_ours = |item: &&Item| {
        item.declared.is_some() && item.live.as_ref().is_some_and(|live| live.ownership == Ownership::Ours)
    };
    let settled: HashSet<&str> = items.iter().filter(is_ours).map(|item| item.key.namespace.as_str()).collect();
    let is_as_deployed = |item: &Item| {
        settled.contains(item.key.namespace.as_str())
            && item.declared.as_ref().map(|declared| &declared.digest) == deployed.get(&item.key)
    };
    let drifted = items.iter().filter(|item| differs(item) && (written.contains(&item.key) || is_as_deployed(item)));
    drifted.map(|item| item.key.clone()).collect()
}

/// The writes that put these objects back, in the order of a sync.
pub fn actions(snapshot: &SyncSnapshot<'_>, drift: &HashSet<ObjectKey>) -> Vec<Action> {
    let sync = SyncOperation {
        resources: drift.iter().cloned().map(selection).collect(),
        sync_options: snapshot.application.spec.sync_options().to_vec(),
        ..SyncOperation::default()
    };
    let initiated_by = Initiator { automated: true, ..Initiator::default() };
    let state = lifecycle::begin(Operation { sync: Some(sync), initiated_by, ..Operation::default() }, snapshot.now);
    let actions = sync::pending_actions(&state, snapshot).into_iter().map(|pending| pending.action);
    actions.filter(|action| matches!(action.verb, Verb::Apply(_)) && drift.contains(&action.subject.key)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waits(settings: &SelfHeal) -> Vec<i64> {
        let (mut streak, mut now, mut waits) = (Streak::default(), Timestamp::UNIX_EPOCH, Vec::new());
        for _ in 0..7 {
            let due = streak.next(settings, now).err().unwrap_or(now);
            waits.push(due.duration_since(now).as_secs());
            (streak, now) = (streak.next(settings, due).unwrap(), due);
        }
        waits
    }

    #[test]
    fn the_settings_decide_how_self_heal_backs_off() {
        let (usual, seconds) = (SelfHeal::default(), SignedDuration::from_secs);
        assert_eq!(waits(&usual), [0, 0, 0, 2, 6, 18, 54]);
        let gentle = SelfHeal { backoff_start: seconds(10), backoff_factor: 2, backoff_cap: seconds(30), ..usual };
        assert_eq!(waits(&gentle), [0, 10, 20, 30, 30, 30, 30]);
        let timed = SelfHeal { timeout: Some(seconds(5)), ..gentle };
        assert_eq!(waits(&timed), waits(&gentle));
        assert_eq!(waits(&SelfHeal { backoff_start: seconds(0), ..timed }), [0, 5, 5, 5, 5, 5, 5]);
    }
}
