//! What each project would request, once every Application of the plan is synced.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use windlass_core::object::ApplicationKey;
use windlass_inspect::{Context, Holdings, Usage};
use windlass_policy::Requests;

use crate::application::Target;

/// `inspected` has the usage of those whose project a rule asks about. `is_visible` tells whom a message may name.
pub async fn requests(
    context: &Arc<Context>,
    inspected: &[(&ApplicationKey, &Target, Option<&Usage>)],
    is_visible: impl Fn(&ApplicationKey) -> bool,
) -> BTreeMap<ApplicationKey, Requests> {
    let mut projects: HashMap<&str, Result<Holdings, String>> = HashMap::new();
    let counted = inspected.iter().filter(|(_, target, _)| !target.is_deleted);
    let counted: Vec<_> =
        counted.filter_map(|(key, target, usage)| Some((*key, target.project(), (*usage)?))).collect();
    for (_, project, _) in &counted {
        if !projects.contains_key(project) {
            projects.insert(project, context.holdings(project).await.map_err(|error| error.to_string()));
        }
    }
    for (project, holdings) in projects.iter_mut().filter_map(|(name, found)| Some((*name, found.as_mut().ok()?))) {
        for (key, ..) in inspected {
            holdings.counted.remove(key);
            holdings.uncounted.remove(key);
        }
        let members = counted.iter().filter(|(_, own, _)| *own == project);
        holdings.counted.extend(members.map(|(key, _, usage)| ((*key).clone(), usage.synced.clone())));
    }
    let others = |key: &ApplicationKey, project: &str| {
        let holdings = projects.get(project).ok_or_else(String::new)?.as_ref().map_err(String::clone)?;
        match holdings.uncounted.keys().all(&is_visible) {
            true => holdings.without(key),
            false => Err("an Application that you may not see cannot be counted".to_owned()),
        }
    };
    let requests = counted.into_iter().map(|(key, project, usage)| {
        (key.clone(), Requests { app: usage.synced.clone(), old_app: usage.live.clone(), others: others(key, project) })
    });
    requests.collect()
}
