//! Follows the ChangePolicies, and says in each one's status that it is in force.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use tokio::sync::{oneshot, watch as channel};
use windlass_api::{ChangePolicy, names};
use windlass_cluster::Resource;
use windlass_cluster::watch::{self, Event};
use windlass_core::namespaces::Namespaces;
use windlass_policy::Policies;

use crate::{Change, Store};

const STATUS_RETRY: Duration = Duration::from_secs(5);

type Mirror = Option<BTreeMap<String, ChangePolicy>>;

/// Returns once the policies are in force.
pub async fn start(store: &Arc<Store>) {
    let (mirror, changes) = channel::channel(None);
    let (loaded, is_loaded) = oneshot::channel();
    tokio::spawn(follow(store.clone(), mirror));
    tokio::spawn(enforce(store.clone(), changes, loaded));
    if is_loaded.await.is_err() {
        // Nothing may sync without its policies.
        std::future::pending().await
    }
}

pub fn resource(namespaces: &Namespaces) -> Resource {
    Resource::new(names::WINDLASS_GROUP, names::VERSION, "changepolicies", &namespaces.control_plane)
}

async fn follow(store: Arc<Store>, mirror: channel::Sender<Mirror>) {
    let parse = |json: &str| {
        serde_json::from_str(json).map(|policy: ChangePolicy| Some((policy.metadata.name.clone(), policy)))
    };
    watch::follow(&store.api, &resource(&store.namespaces).into(), parse, |event| {
        mirror.send_if_modified(|mirror| match event {
            // Without the CRD there are none. Those that are known stay, since an API server that is starting may
            // answer so too; removing the CRD deletes each policy first.
            Event::Failed(error) if error.is_not_found() => {
                let is_first = mirror.is_none();
                mirror.get_or_insert_default();
                is_first
            }
            event => crate::mirror(mirror, event, "ChangePolicies"),
        });
    })
    .await;
}

async fn enforce(store: Arc<Store>, mut mirror: channel::Receiver<Mirror>, loaded: oneshot::Sender<()>) {
    let (in_force, to_report) = channel::channel(Vec::<ChangePolicy>::new());
    if store.is_reconciling() {
        tokio::spawn(report(store.clone(), to_report));
    }
    let mut loaded = Some(loaded);
    while mirror.changed().await.is_ok() {
        let policies: Vec<ChangePolicy> =
            mirror.borrow_and_update().iter().flatten().map(|(_, policy)| policy.clone()).collect();
        let is_same = policies.iter().map(essence).eq(in_force.borrow().iter().map(essence));
        if !is_same {
            store.policies.send_replace(Arc::new(Policies::compile(&policies)));
            store.observers.notify(Change::Rules { project: None });
        }
        in_force.send_replace(policies);
        if let Some(loaded) = loaded.take() {
            let _ = loaded.send(());
        }
    }
}

fn essence(policy: &ChangePolicy) -> impl PartialEq {
    (&policy.metadata.name, &policy.spec)
}

/// Runs by itself, so that a slow write never delays the next policy.
async fn report(store: Arc<Store>, mut in_force: channel::Receiver<Vec<ChangePolicy>>) {
    loop {
        let policies = in_force.borrow_and_update().clone();
        let mut has_failed = false;
        for policy in &policies {
            let status = windlass_policy::status(policy, Timestamp::now().into());
            if status == policy.status {
                continue;
            }
            // With the resource version, the status never lands on a recreated policy that is not in force yet.
            let patch = json!({"metadata": {"resourceVersion": policy.metadata.resource_version}, "status": status});
            match store.api.merge_patch_status(&resource(&store.namespaces), &policy.metadata.name, &patch).await {
                Err(error) if !error.is_conflict() && !error.is_not_found() => {
                    tracing::warn!(%error, policy = policy.metadata.name, "cannot store a ChangePolicy's status");
                    has_failed = true;
                }
                _ => {}
            }
        }
        tokio::select! {
            changed = in_force.changed() => if changed.is_err() { return },
            () = tokio::time::sleep(STATUS_RETRY), if has_failed => {}
        }
    }
}
