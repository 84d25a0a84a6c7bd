//! The variable `requests`: what an Application and its project request. Nothing here runs unless a rule reads it.

mod ledger;

use std::sync::Arc;
use std::time::Duration;

use windlass_api::{Application, OperationState, SyncCode, SyncOperation};
use windlass_cluster::{ApiError, ClusterError};
use windlass_core::desired::Desired;
use windlass_core::directives::Role;
use windlass_core::item::Item;
use windlass_core::sync::{DeletionGuard, lifecycle};
use windlass_policy::{Amounts, Requests, Verdict, is_counted};

pub use self::ledger::{Holdings, Ledgers};
use super::guard::{self, ManifestVerdicts};
use super::scene::Scene;
use crate::{ApplicationKey, InspectError, Inspector};

/// How often a write to the ledger may lose to another process's, and the longest pause after the first loss.
const MAX_CONFLICTS: u32 = 10;
const CONFLICT_PAUSE: Duration = Duration::from_millis(50);

/// What one Application's workloads request.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage {
    pub live: Amounts,
    /// After a sync.
    pub synced: Amounts,
}

/// An Application's request for room in its project.
pub(super) struct Bid {
    usage: Usage,
    is_running: bool,
    /// Whether a sync follows without anyone's asking, so that the room must be taken now.
    will_sync: bool,
}

/// The sync that is judged while none runs: the automated one, or else the most that a person could ask for.
fn next_sync(application: &Application) -> SyncOperation {
    let prune = application.spec.automated().is_none_or(|policy| policy.prune == Some(true));
    SyncOperation { prune, sync_options: application.spec.sync_options().to_vec(), ..SyncOperation::default() }
}

impl Usage {
    async fn measure(scene: &Scene, items: &[Item], sync: &SyncOperation) -> Result<Self, ClusterError> {
        let (mut usage, deletions) = (Self::default(), DeletionGuard::new(items, &sync.sync_options));
        // What is live counts even where Git skips it.
        let role =
            |item: &Item| item.directives().map(|found| found.role.clone()).filter(|role| *role != Role::Skipped);
        for item in
            items.iter().filter(|item| is_counted(&item.key, &role(item).unwrap_or_default()) && item.refusal.is_none())
        {
            tokio::task::coop::consume_budget().await;
            let object = match &item.live {
                Some(observed) => scene.cluster.read(&item.key, &observed.version).await?,
                None => None,
            };
            let live = object.as_ref().map(|object| Amounts::of_workload(object, None)).unwrap_or_default();
            usage.live = usage.live.plus(&live);
            let declared = item.declared.as_ref().filter(|declared| declared.directives.role != Role::Skipped);
            let declared = declared.map(|declared| declared.object(&item.key.name, scene.placement()));
            let wanted = declared.map(|declared| Amounts::of_workload(&declared, object.as_ref()));
            let may_be_left = !sync.resources.is_empty() || item.sync_code() == SyncCode::Synced;
            let is_pruned = || sync.prune && item.extraneous().is_some() && deletions.protection(item).is_none();
            let synced = match wanted {
                Some(wanted) if may_be_left => wanted.at_least(&live),
                Some(wanted) => wanted,
                None if item.claimed_by.is_some() || (!may_be_left && is_pruned()) => Amounts::default(),
                None => live,
            };
            usage.synced = usage.synced.plus(&synced);
        }
        Ok(usage)
    }
}

impl Bid {
    /// None where no rule asks about the project.
    pub async fn new(
        scene: &Scene,
        items: &[Item],
        state: Option<&OperationState>,
    ) -> Result<Option<Self>, ClusterError> {
        let application = &*scene.application;
        if !scene.policies.counts_requests(application.spec.project_name()) {
            return Ok(None);
        }
        let sync = state.map_or_else(|| next_sync(application), |state| lifecycle::request(application, state));
        let is_automated = application.spec.automated().is_some() && application.metadata.deletion_timestamp.is_none();
        let will_sync = if state.is_some() { !sync.dry_run } else { is_automated };
        Ok(Some(Self { usage: Usage::measure(scene, items, &sync).await?, is_running: state.is_some(), will_sync }))
    }

    /// What the Application holds without any growth. An operation keeps what it began with, or one that shrinks in
    /// an early wave would seem to grow in a later one.
    fn floor(&self, entry: Option<&Amounts>) -> Amounts {
        let live = self.usage.live.clone();
        match entry.filter(|_| self.is_running) {
            Some(entry) => live.at_least(entry),
            None => live,
        }
    }

    /// Puts the requests before the rules, and enters what the Application then holds in the project's ledger. Also
    /// returns whether to ask again soon, since nothing announces that others have made room.
    pub async fn place(&self, scene: &Scene, mut check: impl FnMut(&Requests) -> Vec<Verdict>) -> (Vec<Verdict>, bool) {
        let (key, project) = (ApplicationKey::of(&scene.application.metadata), &scene.project.metadata.name);
        let ledger = scene.context.ledgers.of(project);
        let mut ledger = ledger.lock().await;
        let mut conflicts = 0;
        let error = loop {
            match self.enter(scene, &mut ledger, &key, &mut check).await {
                Ok(outcome) => return outcome,
                Err(error) if error.is_conflict() && conflicts < MAX_CONFLICTS => conflicts += 1,
                Err(error) => break error,
            }
            tokio::time::sleep((CONFLICT_PAUSE * conflicts).mul_f32(fastrand::f32())).await;
        };
        let why = format!("cannot keep the ConfigMap {}: {error}", ledger::name(project));
        let old_app = self.floor(ledger.holdings.counted.get(&key));
        (check(&Requests { app: self.usage.synced.clone(), old_app, others: Err(why) }), true)
    }

    async fn enter(
        &self,
        scene: &Scene,
        ledger: &mut ledger::Ledger,
        key: &ApplicationKey,
        check: &mut impl FnMut(&Requests) -> Vec<Verdict>,
    ) -> Result<(Vec<Verdict>, bool), ApiError> {
        let app = &self.usage.synced;
        if !ledger.is_fresh() || app.exceeds(&self.usage.live) {
            ledger.read(&scene.context, &scene.project.metadata.name, Some(key)).await?;
        }
        let old_app = self.floor(ledger.holdings.counted.get(key));
        let requests = Requests { app: app.clone(), old_app, others: ledger.holdings.without(key) };
        let verdicts = check(&requests);
        let is_denied = guard::denial(&verdicts).is_some();
        let is_waiting = is_denied && (app.exceeds(&requests.old_app) || requests.others.is_err());
        let held = if self.will_sync && !is_denied { requests.old_app.at_least(app) } else { requests.old_app };
        let mut counted = ledger.holdings.counted.clone();
        match held.is_empty() && !ledger::has_workloads(&scene.application) {
            true => counted.remove(key),
            false => counted.insert(key.clone(), held),
        };
        ledger.write(&scene.context, &scene.project, counted).await?;
        Ok((verdicts, is_waiting))
    }
}

impl Inspector {
    /// What these items request now, and after the next sync.
    pub async fn usage(&self, items: &[Item]) -> Result<Usage, InspectError> {
        Ok(Usage::measure(&self.scene, items, &next_sync(&self.scene.application)).await?)
    }

    /// As [`Self::manifest_verdicts`], for rules that may read `requests`.
    pub fn manifest_verdicts_with(&self, desired: &Arc<Desired>, requests: Option<&Requests>) -> Vec<Verdict> {
        ManifestVerdicts::default().check_with(&self.scene, Some(desired.clone()), requests).to_vec()
    }
}
