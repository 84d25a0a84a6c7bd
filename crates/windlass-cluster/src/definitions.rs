//! Follows changes of CRDs.
//!
//! An API server takes up a new schema a moment after it has stored it, and nothing tells when. Until then it drops or
//! refuses a new field. Watches that were open go on with the old schema for some seconds, and end without a word about
//! the fields and defaults that objects have gained, since their resource versions are the same.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::cache::Arrival;
use crate::cluster::{Shared, State};
use crate::{Resource, supervise};

/// Nothing of a kind is compared or written until this long after its CRD changed.
const USUALLY_SERVED_AFTER: Duration = Duration::from_secs(1);

/// Until then, an answer may still be by the old schema.
const SURELY_SERVED_AFTER: Duration = Duration::from_secs(10);

/// By the CRD's name.
#[derive(Default)]
pub struct Definitions(HashMap<String, Definition>);

struct Definition {
    generation: i64,
    resource_version: u64,
    changed_at: Option<Instant>,
}

impl Definitions {
    fn changed_at(&self, resource: &Resource) -> Option<Instant> {
        resource.group.contains('.').then(|| self.0.get(&resource.crd_name())?.changed_at)?
    }

    pub fn usually_served_at(&self, resource: &Resource) -> Option<Instant> {
        self.changed_at(resource).map(|at| at + USUALLY_SERVED_AFTER).filter(|end| Instant::now() < *end)
    }

    /// Whether the server may still go by an earlier schema of the kind.
    pub fn is_in_doubt(&self, resource: &Resource) -> bool {
        self.changed_at(resource).is_some_and(|at| at.elapsed() < SURELY_SERVED_AFTER)
    }

    /// Returns the moment if this is news of a changed spec.
    fn note(&mut self, name: &str, generation: i64, resource_version: u64) -> Option<Instant> {
        let known =
            self.0.entry(name.to_owned()).or_insert(Definition { generation, resource_version, changed_at: None });
        if resource_version <= known.resource_version || generation == known.generation {
            return None;
        }
        *known = Definition { generation, resource_version, changed_at: Some(Instant::now()) };
        known.changed_at
    }
}

/// Takes in an object from a list, a watch or a reply, if it is a CRD.
pub fn observe(shared: &Arc<Shared>, state: &mut State, arrival: &Arrival) {
    let name = &arrival.key.name;
    if arrival.key.is_crd()
        && let Some(changed_at) = state.definitions.note(name, arrival.generation, arrival.resource_version())
    {
        forget_schema(shared, state, name);
        tokio::spawn(read_again(Arc::downgrade(shared), name.clone(), changed_at));
    }
}

pub fn observe_deletion(shared: &Shared, state: &mut State, arrival: &Arrival) {
    if arrival.key.is_crd() {
        state.definitions.0.remove(&arrival.key.name);
        forget_schema(shared, state, &arrival.key.name);
    }
}

/// Drops all that was learnt under the schema, and has the objects compared again.
fn forget_schema(shared: &Shared, state: &State, name: &str) {
    shared.harmless.lock().retain(|_, crd| **crd != *name);
    if shared.schemas.forget_crd(name) {
        state.cache.wake_all();
    }
}

async fn read_again(shared: Weak<Shared>, name: String, changed_at: Instant) {
    for delay in [USUALLY_SERVED_AFTER, SURELY_SERVED_AFTER] {
        sleep_until(changed_at + delay).await;
        let Some(shared) = shared.upgrade() else { return };
        let mut state = shared.state.lock();
        supervise::list_again(&shared, &mut state, &name);
        if delay == SURELY_SERVED_AFTER {
            forget_schema(&shared, &state, &name);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_newer_spec_puts_the_schema_in_doubt() {
        let (mut definitions, winches) =
            (Definitions::default(), Resource::new("example.com", "v1", "winches", "shop"));
        let name = "winches.example.com";
        // Its creation, a new status, and a late reply.
        for (generation, resource_version) in [(2, 10), (2, 11), (1, 9)] {
            assert_eq!(definitions.note(name, generation, resource_version), None);
        }
        assert!(!definitions.is_in_doubt(&winches));
        assert!(definitions.note(name, 3, 12).is_some());
        assert_eq!(definitions.note(name, 3, 12), None);
        assert!(definitions.changed_at(&winches).is_some());
    }
}
