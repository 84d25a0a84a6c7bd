//! The ChangePolicies, to read. They are changed through Kubernetes alone, so that no right in the API can lift one.

use serde::Serialize;
use windlass_api::names::annotation::LAST_APPLIED;
use windlass_api::{ChangePolicy, names};
use windlass_cluster::Resource;
use windlass_wire::messages::List;

use super::stored;
use crate::{Caller, Empty, Error, Registry};

#[derive(Serialize)]
struct Checked {
    #[serde(flatten)]
    policy: ChangePolicy,
    problems: Vec<String>,
}

pub fn register(registry: &mut Registry) {
    registry.unary("policy.List", list);
}

async fn list(caller: Caller, _: Empty) -> Result<List<Checked>, Error> {
    let (context, readable) = (caller.context(), caller.filter("changepolicies", "get"));
    let resource =
        Resource::new(names::WINDLASS_GROUP, names::VERSION, "changepolicies", &context.store.namespaces.control_plane);
    let objects = match context.store.api.list(&resource, "").await {
        // A cluster without the CRD has none.
        Err(error) if error.is_not_found() => Vec::new(),
        listed => listed?,
    };
    let mut items = Vec::new();
    for object in &objects {
        let mut policy: ChangePolicy = stored::parse(object)?;
        if readable.allows(&policy.metadata.name) {
            policy.metadata.annotations.remove(LAST_APPLIED);
            items.push(Checked { problems: windlass_policy::problems(&policy), policy });
        }
    }
    Ok(List::from_iter(items))
}
