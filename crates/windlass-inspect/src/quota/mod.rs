//! The variable `requests`: what an Application and its project request. Nothing here runs unless a rule reads it.

mod ledger;

use std::time::Duration;

use windlass_api::{Application, SyncCode, SyncOperation};
use windlass_cluster::{ApiError, ClusterError};
use windlass_core::directives::Role;
use windlass_core::item::Item;
use windlass_core::sync::DeletionGuard;
use windlass_policy::{Amounts, Requests, Verdict, is_counted};
use windlass_reconcile::plan;

pub use self::ledger::{Holdings, Ledgers};
use crate::AppContext;
use crate::{InspectError, Inspector};
use windlass_core::object::ApplicationKey;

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
pub struct Bid {
    usage: Usage,
    is_running: bool,
    /// Whether a sync follows without anyone's asking, so that the room must be taken now.
    will_sync: bool,
    /// Whether an Application rule denies the sync, whatever it requests.
    is_denied: bool,
}

/// The sync that is judged while none runs: the automated one, or else the most that a person could ask for.
fn next_sync(application: &Application) -> SyncOperation {
    let prune = application.spec.automated().is_none_or(|policy| policy.prune == Some(true));
    SyncOperation { prune, sync_options: application.spec.sync_options().to_vec(), ..SyncOperation::default() }
}

impl Usage {
    async fn measure(app: &AppContext, items: &[Item], sync: &SyncOperation) -> Result<Self, ClusterError> {
        let (mut usage, deletions) = (Self::default(), DeletionGuard::new(items, &sync.sync_options));
        // What is live counts even where Git skips it.
        let role =
            |item: &Item| item.directives().map(|found| found.role.clone()).filter(|role| *role != Role::Skipped);
        for item in
            items.iter().filter(|item| is_counted(&item.key, &role(item).unwrap_or_default()) && item.refusal.is_none())
        {
            tokio::task::coop::consume_budget().await;
            let object = match &item.live {
                Some(observed) => app.cluster.read(&item.key, &observed.version).await?,
                None => None,
            };
            let live = object.as_ref().map(|object| Amounts::of_workload(object, None)).unwrap_or_default();
            usage.live = usage.live.plus(&live);
            let declared = item.declared.as_ref().filter(|declared| declared.directives.role != Role::Skipped);
            let declared = declared.map(|declared| declared.object(&item.key.name, app.placement()));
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
        app: &AppContext,
        items: &[Item],
        running: Option<&SyncOperation>,
        is_denied: bool,
    ) -> Result<Option<Self>, ClusterError> {
        let application = &*app.application;
        if !app.policies.counts_requests(application.spec.project_name()) {
            return Ok(None);
        }
        let sync = running.cloned().unwrap_or_else(|| next_sync(application));
        let is_automated = application.spec.automated().is_some() && application.metadata.deletion_timestamp.is_none();
        let will_sync = if running.is_some() { !sync.dry_run } else { is_automated };
        Ok(Some(Self {
            usage: Usage::measure(app, items, &sync).await?,
            is_running: running.is_some(),
            will_sync,
            is_denied,
        }))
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
    pub async fn place(
        &self,
        app: &AppContext,
        mut check: impl FnMut(&Requests) -> Vec<Verdict>,
    ) -> (Vec<Verdict>, bool) {
        let (key, project) = (ApplicationKey::of(&app.application.metadata), &app.project.metadata.name);
        let ledger = app.context.ledgers.of(project);
        let mut ledger = ledger.lock().await;
        let mut conflicts = 0;
        let error = loop {
            match self.enter(app, &mut ledger, &key, &mut check).await {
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
        app: &AppContext,
        ledger: &mut ledger::Ledger,
        key: &ApplicationKey,
        check: &mut impl FnMut(&Requests) -> Vec<Verdict>,
    ) -> Result<(Vec<Verdict>, bool), ApiError> {
        let synced = &self.usage.synced;
        if !ledger.is_fresh() || synced.exceeds(&self.usage.live) {
            ledger.read(&app.context, &app.project.metadata.name, Some(key)).await?;
        }
        let old_app = self.floor(ledger.holdings.counted.get(key));
        let requests = Requests { app: synced.clone(), old_app, others: ledger.holdings.without(key) };
        let verdicts = check(&requests);
        let is_denied = self.is_denied || plan::denial(&verdicts).is_some();
        let is_waiting = is_denied && (synced.exceeds(&requests.old_app) || requests.others.is_err());
        let held = if self.will_sync && !is_denied { requests.old_app.at_least(synced) } else { requests.old_app };
        let mut counted = ledger.holdings.counted.clone();
        match held.is_empty() && !ledger::has_workloads(&app.application) {
            true => counted.remove(key),
            false => counted.insert(key.clone(), held),
        };
        ledger.write(&app.context, &app.project, counted).await?;
        Ok((verdicts, is_waiting))
    }
}

impl Inspector {
    /// What these items request now, and after the next sync.
    pub async fn usage(&self, items: &[Item]) -> Result<Usage, InspectError> {
        Ok(Usage::measure(&self.app, items, &next_sync(&self.app.application)).await?)
    }
}
