//! The plan of a sync or a deletion, before it is asked for, and the id by which a request names it. Nothing is written.

use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::sync::{Semaphore, SemaphorePermit};
use windlass_api::{Application, Operation, OperationState, SyncOperation};
use windlass_core::sync::lifecycle;
use windlass_inspect::{Inspector, Visible};
use windlass_reconcile::plan::Plan;

use super::{may, operation};
use crate::{Caller, Code, Error};

/// A plan may make a dry run for each object, so further ones wait.
static TURNS: Semaphore = Semaphore::const_new(4);

const ID_BYTES: usize = 16;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SyncQuery {
    #[serde(flatten)]
    request: operation::SyncRequest,
    /// Asks for the plan of a rollback to this entry of the history.
    history_id: Option<i64>,
    /// Whether that rollback holds under automated sync.
    hold: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Someone asks what would happen.
    Proposed,
    /// It is under way, and waits for approval.
    Held,
}

/// One caller's turn at planning, which may look at many Applications.
pub struct Planner<'a> {
    pub caller: &'a Caller,
    stage: Stage,
    visible: OnceLock<Arc<Visible>>,
    _turn: SemaphorePermit<'static>,
}

impl<'a> Planner<'a> {
    pub async fn new(caller: &'a Caller, stage: Stage) -> Result<Self, Error> {
        Ok(Self { caller, stage, visible: OnceLock::new(), _turn: TURNS.acquire().await.map_err(Error::internal)? })
    }

    pub async fn open(&self, application: Arc<Application>) -> Result<Inspector, Error> {
        let caller = self.caller;
        let inspector = Box::pin(Inspector::open(caller.context(), application.clone())).await?;
        // Whoever may update it could aim it at any object within its project's bounds, and see that in its diff.
        if may(caller, "update", &application) {
            return Ok(inspector);
        }
        let visible = self.visible.get_or_init(|| Visible::new(caller.context(), |other| may(caller, "get", other)));
        Ok(match self.stage {
            Stage::Proposed => inspector.for_reader(visible.clone(), Some(application)),
            Stage::Held => inspector.concealing(visible.clone()),
        })
    }
}

/// Without an operation, it is the Application's deletion.
pub async fn plan(
    caller: &Caller,
    application: Arc<Application>,
    operation: Option<&OperationState>,
    stage: Stage,
) -> Result<Plan, Error> {
    let planner = Planner::new(caller, stage).await?;
    let inspector = planner.open(application.clone()).await?;
    let (mut plan, request) = match operation {
        Some(state) => (Box::pin(inspector.plan_operation(state)).await?, json!(state.operation.sync)),
        None => (Box::pin(inspector.plan_deletion()).await?, json!(application.metadata.finalizers)),
    };
    plan.effects = Box::pin(planner.effects(inspector, plan.deleted())).await;
    Ok(identified(plan, &application, &request))
}

/// Gives the plan its id, which any server works out alike. It hashes only what the caller is shown.
pub fn identified(plan: Plan, application: &Application, request: &Value) -> Plan {
    let whole = json!([application.metadata.uid, application.spec, request, plan.outline()]);
    Plan { id: hex::encode(Sha256::digest(whole.to_string()).split_at(ID_BYTES).0), ..plan }
}

pub fn stale() -> Error {
    Error::new(Code::Aborted, "the plan has changed since it was shown, so nothing was done; review it again")
}

/// A request that names no plan, as the argocd CLI's, is bound to none.
pub fn check_shown(shown: &str, plan: &Plan) -> Result<(), Error> {
    if shown.is_empty() || shown == plan.id { Ok(()) } else { Err(stale()) }
}

pub async fn plan_of_sync(caller: &Caller, application: Arc<Application>, sync: SyncOperation) -> Result<Plan, Error> {
    // A reader must not be able to try guesses against the values of a Secret.
    if !sync.manifests.is_empty() {
        return Err(Error::invalid("local manifests cannot be planned; ask for a sync with dryRun"));
    }
    let state = lifecycle::begin(Operation { sync: Some(sync), ..Operation::default() }, Timestamp::now());
    Box::pin(plan(caller, application, Some(&state), Stage::Proposed)).await
}

pub async fn sync_plan(caller: Caller, SyncQuery { request, history_id, hold }: SyncQuery) -> Result<Plan, Error> {
    let application = request.named.find(&caller, "get").await?;
    let is_automatic = application.operation.as_ref().is_some_and(|operation| operation.initiated_by.automated);
    let terminates = hold && history_id.is_some() && is_automatic;
    let (verdict, sync) = match history_id {
        Some(id) if hold => (Ok(()), operation::rollback_to(id, &application, &request)?),
        Some(id) => (operation::check_may_roll_back(&application), operation::rollback_to(id, &application, &request)?),
        None => {
            let chosen = request.chosen_revisions(&application)?;
            (request.check_revisions(&application, &chosen), request.resolve(&caller, &application, chosen).await?)
        }
    };
    let may_start = match terminates {
        true => operation::check_windows(&caller, &application).await,
        false => operation::check_may_start(&caller, &application).await,
    };
    let mut plan = plan_of_sync(&caller, application, sync).await?;
    plan.errors.splice(..0, verdict.and(may_start).err().map(|refusal| refusal.message));
    plan.notes.extend(terminates.then(|| "The automated sync that is running is terminated first.".to_owned()));
    Ok(plan)
}
