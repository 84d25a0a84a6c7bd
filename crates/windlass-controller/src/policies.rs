//! Follows the ChangePolicies, and says in each one's status that it is in force.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use tokio::sync::{oneshot, watch as channel};
use windlass_api::{Application, ChangePolicy, PolicyAction, names};
use windlass_cluster::Resource;
use windlass_cluster::watch::{self, Event};
use windlass_policy::{Policies, Verdict};

use crate::{Context, Options, Part};

const STATUS_RETRY: Duration = Duration::from_secs(5);

/// One rule may match thousands of objects, whose Events would crowd out those of all other Applications.
const MAX_EVENTS_AT_ONCE: usize = 50;

type Mirror = Option<BTreeMap<String, ChangePolicy>>;

/// Returns once the policies are in force.
pub async fn start(context: &Arc<Context>) {
    let (mirror, changes) = channel::channel(None);
    let (loaded, is_loaded) = oneshot::channel();
    tokio::spawn(follow(context.clone(), mirror));
    tokio::spawn(enforce(context.clone(), changes, loaded));
    if is_loaded.await.is_err() {
        // Nothing may sync without its policies.
        std::future::pending().await
    }
}

pub fn resource(options: &Options) -> Resource {
    Resource::new(names::WINDLASS_GROUP, names::VERSION, "changepolicies", &options.namespace)
}

async fn follow(context: Arc<Context>, mirror: channel::Sender<Mirror>) {
    let parse = |json: &str| {
        serde_json::from_str(json).map(|policy: ChangePolicy| Some((policy.metadata.name.clone(), policy)))
    };
    watch::follow(&context.api, &resource(&context.options).into(), parse, |event| {
        mirror.send_if_modified(|mirror| match event {
            // Without the CRD there are none. Those that are known stay, since an API server that is starting may
            // answer so too; removing the CRD deletes each policy first.
            Event::Failed(error) if error.is_not_found() => {
                let is_first = mirror.is_none();
                mirror.get_or_insert_default();
                is_first
            }
            event => crate::settings::update(mirror, event, "ChangePolicies"),
        });
    })
    .await;
}

async fn enforce(context: Arc<Context>, mut mirror: channel::Receiver<Mirror>, loaded: oneshot::Sender<()>) {
    let (in_force, to_report) = channel::channel(Vec::<ChangePolicy>::new());
    if context.is_reconciling() {
        tokio::spawn(report(context.clone(), to_report));
    }
    let mut loaded = Some(loaded);
    while mirror.changed().await.is_ok() {
        let policies: Vec<ChangePolicy> =
            mirror.borrow_and_update().iter().flatten().map(|(_, policy)| policy.clone()).collect();
        let is_same = policies.iter().map(essence).eq(in_force.borrow().iter().map(essence));
        if !is_same {
            context.policies.send_replace(Arc::new(Policies::compile(&policies)));
            context.applications.wake(|_| true);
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
async fn report(context: Arc<Context>, mut in_force: channel::Receiver<Vec<ChangePolicy>>) {
    loop {
        let policies = in_force.borrow_and_update().clone();
        let mut has_failed = false;
        for policy in &policies {
            let status = windlass_policy::status(policy, Timestamp::now().into());
            if status == policy.status {
                continue;
            }
            // With the resource version, the status never lands on a namesake that is not in force yet.
            let patch = json!({"metadata": {"resourceVersion": policy.metadata.resource_version}, "status": status});
            match context.api.merge_patch_status(&resource(&context.options), &policy.metadata.name, &patch).await {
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

impl Context {
    /// Records verdicts as Events and in the metric. Every call counts, so pass only those that are new.
    pub fn report_verdicts(&self, application: &Application, verdicts: &[Verdict]) {
        if self.part == Part::Command {
            return;
        }
        for verdict in verdicts {
            self.metrics.verdict(&verdict.policy, &verdict.rule, verdict.action.as_str());
        }
        let mut strictest_first: Vec<&Verdict> = verdicts.iter().collect();
        strictest_first.sort_by_key(|verdict| verdict.action);
        for verdict in strictest_first.into_iter().take(MAX_EVENTS_AT_ONCE) {
            let reason = match verdict.action {
                PolicyAction::Deny => "PolicyDenied",
                PolicyAction::Confirm => "PolicyHeld",
                PolicyAction::Warn => "PolicyWarned",
            };
            self.events.record(application, true, reason, &verdict.to_string());
        }
    }
}
