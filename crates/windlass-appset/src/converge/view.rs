//! The Applications as one ApplicationSet's task knows them: the controller's store, and its own writes on top.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use windlass_api::{Application, ApplicationSet, ApplicationTemplate};
use windlass_cluster::watch::ordinal;
use windlass_core::applicationset::plan::{self, Live};
use windlass_core::object::ApplicationKey;

use super::Converger;

/// The store may lack an Application because it has yet to come, or because it has come and gone. After this long the
/// second is assumed; if that is wrong, creating it again meets a conflict and does no harm.
const TIME_TO_ARRIVE: Duration = Duration::from_secs(2);

/// The replies that the store does not show yet, by name.
pub type Replies = HashMap<String, Reply>;

pub struct Reply {
    application: Arc<Application>,
    /// When it came, if the store then lacked the Application.
    awaited_since: Option<Instant>,
}

impl Converger {
    pub(super) fn observe(&self, object: Value) {
        let Ok(application) = serde_json::from_value::<Application>(object) else { return };
        let is_known = self.shared.context.store.applications.get(&ApplicationKey::of(&application.metadata)).is_some();
        let (name, awaited_since) = (application.metadata.name.clone(), (!is_known).then(Instant::now));
        self.replies.lock().insert(name, Reply { application: Arc::new(application), awaited_since });
    }

    /// Whether the view rests on a reply that no event may ever confirm.
    pub fn is_awaiting(&self) -> bool {
        self.replies.lock().values().any(|reply| reply.awaited_since.is_some())
    }

    pub fn owned(&self, set: &ApplicationSet) -> Live {
        self.inbox.follow(|followed| {
            let live = self.view(set, |found| plan::owns(set, found));
            let unfollowed: Vec<_> = live.keys().filter(|name| !followed.contains(*name)).cloned().collect();
            followed.extend(unfollowed);
            live
        })
    }

    /// The Applications that the ApplicationSet owns, and any others that have a `desired` name.
    pub(super) fn live(&self, set: &ApplicationSet, desired: &[ApplicationTemplate]) -> Live {
        self.inbox.follow(|followed| {
            *followed = desired.iter().map(|wanted| wanted.metadata.name.clone()).collect();
            let live = self.view(set, |found| plan::owns(set, found) || followed.contains(&found.metadata.name));
            followed.extend(live.keys().cloned());
            live
        })
    }

    fn view(&self, set: &ApplicationSet, is_wanted: impl Fn(&Application) -> bool) -> Live {
        let (store, mut replies) = (&self.shared.context.store.applications, self.replies.lock());
        replies.retain(|_, Reply { application, awaited_since }| {
            match store.get(&ApplicationKey::of(&application.metadata)) {
                Some(stored) => {
                    ordinal(&stored.metadata.resource_version) < ordinal(&application.metadata.resource_version)
                }
                None => awaited_since.is_some_and(|since| since.elapsed() < TIME_TO_ARRIVE),
            }
        });
        let stored = store.all().into_iter().filter(|found| {
            found.metadata.namespace == set.metadata.namespace && !replies.contains_key(&found.metadata.name)
        });
        let all = stored.chain(replies.values().map(|reply| reply.application.clone()));
        all.filter(|found| is_wanted(found)).map(|found| (found.metadata.name.clone(), found)).collect()
    }
}
