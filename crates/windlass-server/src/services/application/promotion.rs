//! The Applications before and after one by `windlass.dev/depends-on`, and which revision each has reached.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use jiff::Timestamp;
use windlass_api::names::annotation::{DEPENDS_ON, SOAK};
use windlass_api::{Application, SyncCode};
use windlass_core::conditions::ConditionType;
use windlass_core::dependencies::{self, Unmet};
use windlass_core::object::ApplicationKey;
use windlass_core::status::last_revisions;
use windlass_wire::messages::promotion::{Chain, Stage, State};

use super::{APPLICATIONS, Named, activity, rbac_name};
use crate::{Caller, Error};

const MAX_STAGES: usize = 60;

/// None stands for one that is missing or forbidden, which a caller cannot tell apart.
type Members = BTreeMap<ApplicationKey, Option<Arc<Application>>>;

pub(super) async fn chain(caller: Caller, named: Named) -> Result<Chain, Error> {
    let application = named.find(&caller, "get").await?;
    let (all, readable) = (&caller.store().applications, caller.filter(APPLICATIONS, "get"));
    let may_read = |one: &Arc<Application>| readable.allows(&rbac_name(&caller, one));
    let find = |key: &ApplicationKey| all.get(key).filter(may_read);
    let mut dependents: HashMap<ApplicationKey, Vec<ApplicationKey>> = HashMap::new();
    for one in all.all().into_iter().filter(|one| one.metadata.annotation(DEPENDS_ON).is_some() && may_read(one)) {
        for dependency in dependencies::of(&one) {
            dependents.entry(dependency).or_default().push(ApplicationKey::of(&one.metadata));
        }
    }
    dependents.values_mut().for_each(|keys| keys.sort());

    let mut members = Members::from([(ApplicationKey::of(&application.metadata), Some(application.clone()))]);
    let after = |one: &Application| dependents.get(&ApplicationKey::of(&one.metadata)).cloned().unwrap_or_default();
    let is_whole =
        gather(&mut members, &application, dependencies::of, find) && gather(&mut members, &application, after, find);
    if members.len() == 1 {
        return Ok(Chain::default());
    }
    let (steps, now) = (steps(&members), Timestamp::now());
    let stage = |(key, found): (&ApplicationKey, &Option<Arc<Application>>)| Stage {
        name: key.name.clone(),
        namespace: key.namespace.clone(),
        step: steps.get(key).copied().unwrap_or_default(),
        state: found.as_ref().map(|one| state(one, find, now)),
    };
    let mut stages: Vec<Stage> = members.iter().map(stage).collect();
    stages.sort_by_key(|stage| stage.step);
    Ok(Chain { stages, is_truncated: !is_whole })
}

/// Adds those that `next` leads to, the nearest first. Says whether there was room for all.
fn gather(
    members: &mut Members,
    start: &Application,
    next: impl Fn(&Application) -> Vec<ApplicationKey>,
    find: impl Fn(&ApplicationKey) -> Option<Arc<Application>>,
) -> bool {
    let mut open = VecDeque::from(next(start));
    while let Some(key) = open.pop_front() {
        if members.contains_key(&key) {
            continue;
        } else if members.len() == MAX_STAGES {
            return false;
        }
        let found = find(&key);
        open.extend(found.iter().flat_map(|one| next(one)));
        members.insert(key, found);
    }
    true
}

/// Each comes one step after its last dependency. A cycle, with all that follows it, shares the last step.
fn steps(members: &Members) -> HashMap<&ApplicationKey, i64> {
    let (mut steps, mut left) = (HashMap::new(), Vec::from_iter(members));
    for step in 0.. {
        let is_placed = |key: &ApplicationKey| steps.contains_key(key) || !members.contains_key(key);
        let (ready, waiting): (Vec<_>, Vec<_>) = left
            .into_iter()
            .partition(|(_, found)| found.iter().all(|one| dependencies::of(one).iter().all(is_placed)));
        if ready.is_empty() {
            steps.extend(waiting.into_iter().map(|(key, _)| (key, step)));
            break;
        }
        steps.extend(ready.into_iter().map(|(key, _)| (key, step)));
        left = waiting;
    }
    steps
}

fn state(
    application: &Application,
    find: impl Fn(&ApplicationKey) -> Option<Arc<Application>>,
    now: Timestamp,
) -> State {
    let (status, newest) = (&application.status, last_revisions(application));
    // A commit that leaves the render alone is deployed without a sync.
    let deployed = if status.sync_code() == SyncCode::Synced && !newest.is_empty() {
        newest
    } else {
        status.history.last().map_or(&[][..], |entry| entry.all_revisions())
    };
    let waiting = status
        .conditions
        .iter()
        .find(|shown| shown.kind == ConditionType::DependencyWarning || shown.kind == ConditionType::DependencyError);
    let soaks_until = match waiting.map(|_| dependencies::check(application, newest, find, now)) {
        Some(Err(Unmet::Soaking { until, .. })) => Some(until.into()),
        _ => None,
    };
    let named = dependencies::of(application).into_iter().take(MAX_STAGES);
    State {
        sync: status.sync_code().as_str().to_owned(),
        health: status.health_code().as_str().to_owned(),
        activity: activity::of(application, now),
        depends_on: named.map(|key| format!("{}/{}", key.namespace, key.name)).collect(),
        deployed: deployed.to_vec(),
        pending: if newest == deployed { Vec::new() } else { newest.to_vec() },
        automated: application.spec.automated().is_some(),
        soak: application.metadata.annotation(SOAK).unwrap_or_default().to_owned(),
        soaks_until,
        waiting: waiting.map(|shown| shown.message.clone()).unwrap_or_default(),
    }
}
