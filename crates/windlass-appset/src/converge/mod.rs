//! Carries out the plan for one ApplicationSet's Applications.

mod finalize;
pub mod gather;
mod rolling;
mod view;

use std::borrow::Cow;
use std::sync::Arc;

use futures::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::Value;
use windlass_api::{Application, ApplicationSet, RolloutEntry, StringMap};
use windlass_cluster::{ApiError, Resource};
use windlass_core::applicationset::plan::{self, Plan, Snapshot};
use windlass_core::applicationset::rollout::{self, Asked, Steps};
use windlass_core::applicationset::status::{Fault, Rollout, Stage};
use windlass_core::cluster;
use windlass_core::object::text;
use windlass_core::options::Propagation;
use windlass_core::settings::parameters::ApplicationSetParameters;
use windlass_store::Note;

use crate::generate::Generated;
use crate::inbox::Inbox;
use crate::stored::Stored;
use crate::supervisor::Shared;

/// Half of what the client allows, so that a large ApplicationSet leaves room for syncs.
const WRITES_AT_ONCE: usize = 8;
/// How often a pass plans again because an Application had changed under a write.
const MAX_ROUNDS: usize = 5;

pub struct Converger {
    shared: Arc<Shared>,
    inbox: Arc<Inbox>,
    /// The rollout's entries. The status may lag behind them, where writing it failed.
    entries: Vec<RolloutEntry>,
    asked: Asked,
    replies: Mutex<view::Replies>,
}

#[derive(Default)]
pub struct Outcome {
    pub faults: Vec<Fault>,
    pub rollout: Rollout,
    /// Whether another attempt would make no difference until something changes.
    pub is_settled: bool,
    /// Whether the pass met a newer object than it had planned for, and so has nothing to report.
    pub is_outdated: bool,
}

impl Outcome {
    pub fn failed(fault: Fault) -> Self {
        Self { faults: vec![fault], is_settled: true, ..Self::default() }
    }

    /// Returns whether the write was made.
    fn note(&mut self, result: Result<(), Unwritten>) -> bool {
        match result {
            Ok(()) => return true,
            Err(Unwritten::Outdated) => self.is_outdated = true,
            Err(Unwritten::Failed(fault)) => self.faults.push(fault),
        }
        false
    }
}

enum Unwritten {
    Outdated,
    Failed(Fault),
}

fn about(name: &str, reason: impl std::fmt::Display) -> String {
    format!("the Application {name:?}: {reason}")
}

/// The writes of a dry run. Deletions come first, because a long message is cut short.
fn left_out(plan: &Plan) -> String {
    let delete = plan.delete.iter().map(|found| format!("delete {}", found.metadata.name));
    let create = plan.create.iter().map(|application| format!("create {}", text(&application["metadata"]["name"])));
    let writes: Vec<_> =
        delete.chain(create).chain(plan.update.iter().map(|(name, _)| format!("update {name}"))).collect();
    format!("applicationsetcontroller.dryrun is true; without it, Windlass would {}", writes.join(", "))
}

fn applications(set: &ApplicationSet) -> Resource {
    Resource::argo("applications", &set.metadata.namespace)
}

impl Converger {
    pub fn new(shared: Arc<Shared>, inbox: Arc<Inbox>) -> Self {
        let entries = inbox.stored().set.status.application_status.clone();
        Self { shared, inbox, entries, asked: Asked::new(), replies: Mutex::default() }
    }

    pub async fn converge(
        &mut self,
        set: &ApplicationSet,
        generated: &Generated,
        parameters: &ApplicationSetParameters,
    ) -> Outcome {
        let mut outcome = Outcome::default();
        for _ in 0..MAX_ROUNDS {
            outcome = Outcome::default();
            let result = self.round(set, generated, parameters, &mut outcome).await;
            outcome.note(result);
            if !outcome.is_outdated || self.inbox.stored().set.metadata.generation != set.metadata.generation {
                break;
            }
        }
        outcome.is_settled = outcome.faults.iter().all(|fault| fault.stage == Stage::DryRun);
        outcome
    }

    async fn round(
        &mut self,
        set: &ApplicationSet,
        generated: &Generated,
        parameters: &ApplicationSetParameters,
        outcome: &mut Outcome,
    ) -> Result<(), Unwritten> {
        let invalid = |error| Unwritten::Failed(Fault::new(Stage::Validate, error));
        let steps = Steps::in_force(&set.spec, parameters).map_err(invalid)?;
        let mut desired = Cow::Borrowed(&generated.applications[..]);
        if let Some(steps) = &steps {
            desired.to_mut().iter_mut().for_each(rollout::hold_automation);
            if steps.reverse_deletion && !parameters.dry_run {
                self.add_finalizer().await?;
            }
        }
        let live = self.live(set, &desired);
        let invalid_targets = gather::invalid_targets(&self.shared.context, set, &desired, &live);
        let reason_to_keep = gather::reason_to_keep(&self.shared.context, set);
        let ignored = gather::ignored(&self.shared.context, set, &desired, &live).await.map_err(Unwritten::Failed)?;
        let (rules, complete) = (&self.shared.options.rules, generated.gap.is_none() && reason_to_keep.is_none());
        let snapshot = Snapshot {
            set,
            rules,
            desired: &desired,
            complete,
            invalid: &invalid_targets,
            live: &live,
            ignored: &ignored,
        };
        let mut plan = plan::plan(&snapshot).map_err(invalid)?;
        gather::refuse_exits(&self.shared.context, &mut plan, &live);

        let mut behind = if parameters.dry_run { Vec::new() } else { self.carry_out(set, &plan, outcome).await? };
        outcome.faults.extend(generated.gap.iter().map(|gap| Fault::new(Stage::Generate, gap)));
        outcome
            .faults
            .extend(plan.refused.iter().map(|(name, reason)| Fault::new(Stage::Validate, about(name, reason))));
        if let Some(reason) = reason_to_keep.filter(|_| plan.withheld > 0) {
            outcome.faults.push(Fault::new(Stage::Validate, reason));
        }
        if let Some(first) = outcome.faults.first_mut().filter(|_| plan.withheld > 0) {
            first.message += &format!("; until this is fixed, {} that would be deleted are kept", plan.withheld);
        }
        if parameters.dry_run {
            outcome.faults.extend(plan.has_writes().then(|| Fault::new(Stage::DryRun, left_out(&plan))));
            return Ok(());
        }
        match steps {
            Some(steps) => {
                behind.extend(plan.refused.into_keys());
                self.roll(set, &steps, generated, &behind, outcome).await.map_err(invalid)
            }
            None => {
                (self.entries, self.asked) = Default::default();
                outcome.rollout = Rollout::NotRolling;
                Ok(())
            }
        }
    }

    /// Returns the names of the Applications that could not be brought up to date.
    async fn carry_out(
        &self,
        set: &ApplicationSet,
        plan: &Plan,
        outcome: &mut Outcome,
    ) -> Result<Vec<String>, Unwritten> {
        if !plan.has_writes() {
            return Ok(Vec::new());
        }
        self.confirm(set).await?;
        let created = all(plan.create.iter().map(|application| self.create(set, application)).collect()).await;
        let updated = all(plan.update.iter().map(|(name, patch)| self.update(set, name, patch)).collect()).await;
        let names = plan.create.iter().map(|application| text(&application["metadata"]["name"]));
        let results =
            names.chain(plan.update.iter().map(|(name, _)| name.as_str())).zip(created.into_iter().chain(updated));
        let behind: Vec<_> =
            results.filter_map(|(name, result)| (!outcome.note(result)).then(|| name.to_owned())).collect();
        // What could not be written may be the successor of what would be deleted.
        if behind.is_empty() {
            for result in all(plan.delete.iter().map(|application| self.delete(set, application)).collect()).await {
                outcome.note(result);
            }
        }
        Ok(behind)
    }

    /// Asks the API server whether the plan is still for the ApplicationSet as it is. The watch may be behind, and
    /// taking back an Application that `kubectl delete --cascade=orphan` has just let go would get it deleted.
    async fn confirm(&self, set: &ApplicationSet) -> Result<(), Unwritten> {
        let sets = Resource::argo("applicationsets", &set.metadata.namespace);
        let found = self.shared.context.store.api.get(&sets, &set.metadata.name).await;
        let found = found.map_err(|error| Unwritten::Failed(Fault::new(Stage::Update, error)))?;
        let found = Stored::read(&found.ok_or(Unwritten::Outdated)?);
        let (now, planned) = (&found.set.metadata, &set.metadata);
        let is_same = (&now.uid, now.generation, now.deletion_timestamp)
            == (&planned.uid, planned.generation, planned.deletion_timestamp);
        self.inbox.offer(found);
        if is_same { Ok(()) } else { Err(Unwritten::Outdated) }
    }

    async fn create(&self, set: &ApplicationSet, application: &Value) -> Result<(), Unwritten> {
        let name = text(&application["metadata"]["name"]);
        let reply = self.shared.context.store.api.create(&applications(set), application).await;
        self.absorb(set, name, Stage::Create, reply).await?;
        self.record(set, "created", name);
        Ok(())
    }

    async fn update(&self, set: &ApplicationSet, name: &str, patch: &Value) -> Result<(), Unwritten> {
        self.patch(set, name, Stage::Update, patch).await?;
        self.record(set, "updated", name);
        Ok(())
    }

    async fn patch(&self, set: &ApplicationSet, name: &str, stage: Stage, patch: &Value) -> Result<(), Unwritten> {
        let (api, applications) = (&self.shared.context.store.api, applications(set));
        let reply = if patch.is_array() {
            api.json_patch(&applications, name, patch).await
        } else {
            api.merge_patch(&applications, name, patch).await
        };
        self.absorb(set, name, stage, reply).await
    }

    async fn delete(&self, set: &ApplicationSet, application: &Application) -> Result<(), Unwritten> {
        let (context, metadata) = (&self.shared.context, &application.metadata);
        let has_cluster = cluster::resolve(
            &context.store.settings.borrow().clusters,
            &application.spec.destination,
            &metadata.namespace,
        )
        .is_ok();
        // Its finalizer would wait until the destination means some cluster again, and then delete objects there.
        if !has_cluster && let Some(patch) = plan::without_cascade(metadata) {
            self.patch(set, &metadata.name, Stage::Delete, &patch).await?;
        }
        match context.store.api.delete(&applications(set), &metadata.name, &metadata.uid, Propagation::Background).await
        {
            Err(error) if error.is_not_found() => {}
            // One without finalizers is gone at once, and the reply is a Status.
            Ok(reply) if reply["kind"] != "Application" => self.record(set, "Deleted", &metadata.name),
            reply => {
                self.absorb(set, &metadata.name, Stage::Delete, reply).await?;
                self.record(set, "Deleted", &metadata.name);
            }
        }
        Ok(())
    }

    /// Logs a write, and makes it an Event of the ApplicationSet. The reasons are Argo CD's, down to their case.
    fn record(&self, set: &ApplicationSet, reason: &str, name: &str) {
        tracing::info!("{} the Application {name}", reason.to_lowercase());
        let note = Note { reason, message: format!("{reason} Application {name:?}"), is_warning: false };
        self.shared.context.store.events.create("ApplicationSet", &set.metadata, StringMap::new(), note);
    }

    /// Keeps a write's reply, so that the next plan starts from it. After a conflict, that is the
    /// Application as it is now.
    async fn absorb(
        &self,
        set: &ApplicationSet,
        name: &str,
        stage: Stage,
        reply: Result<Value, ApiError>,
    ) -> Result<(), Unwritten> {
        let failed = |error| Unwritten::Failed(Fault::new(stage, about(name, error)));
        match reply {
            Ok(object) => {
                self.observe(object);
                Ok(())
            }
            Err(error) if error.is_conflict() || (error.is_not_found() && stage != Stage::Create) => {
                let found = self.shared.context.store.api.get(&applications(set), name).await.map_err(failed)?;
                found.into_iter().for_each(|object| self.observe(object));
                Err(Unwritten::Outdated)
            }
            Err(error) => Err(failed(error)),
        }
    }
}

/// The results are in the order of the writes.
async fn all<T>(writes: Vec<impl Future<Output = T>>) -> Vec<T> {
    stream::iter(writes).buffered(WRITES_AT_ONCE).collect().await
}
