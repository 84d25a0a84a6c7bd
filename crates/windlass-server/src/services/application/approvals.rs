//! The plans that wait for approval.
//!
//! The controller stores only a digest and a summary. The changes are worked out again here, and are shown only if they
//! have that digest, so what a reviewer sees is what the approval covers.

use std::sync::Arc;

use futures::StreamExt;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use windlass_api::names::annotation::APPROVED_PLAN;
use windlass_api::names::finalizer::{POST_DELETE_CLEANUP, PRE_DELETE_CLEANUP};
use windlass_api::{Application, Initiator, OperationState, Time};
use windlass_core::approval::Hold;
use windlass_core::conditions::ConditionType;
use windlass_core::object::set_field;
use windlass_core::record::Record;
use windlass_core::sync::deletion::FINALIZERS;
use windlass_reconcile::plan::{Effect, PlannedChange};

use super::preview::{self, Stage};
use super::{APPLICATIONS, Named, audit, may, operation, rbac_name, require, save};
use crate::{Caller, Code, Empty, Error};

const DEFAULT_PAGE: usize = 20;
const MAX_PAGE: usize = 100;
const CONCURRENCY: usize = 2;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ListQuery {
    brief: bool,
    offset: usize,
    limit: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ApproveRequest {
    #[serde(flatten)]
    named: Named,
    digest: String,
    /// The digest covers only the held changes. This is the id of all that was shown.
    plan: String,
}

#[derive(Serialize)]
pub struct List {
    total: usize,
    items: Vec<Held>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Held {
    #[serde(skip)]
    application: Arc<Application>,
    name: String,
    app_namespace: String,
    project: String,
    digest: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    since: Option<Time>,
    is_deletion: bool,
    revisions: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    initiated_by: Option<Initiator>,
    can_approve: bool,
    can_decline: bool,
    is_approved: bool,
    pub summary: Vec<String>,
    changes: Vec<PlannedChange>,
    /// The changes that need no approval themselves, and are made with or after the held ones.
    following: Vec<PlannedChange>,
    effects: Vec<Effect>,
    /// The id of all of these.
    #[serde(skip_serializing_if = "String::is_empty")]
    plan: String,
    /// Why there are no `changes`.
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
}

fn request_of(application: &Application) -> Option<(Hold, Option<Time>)> {
    let condition =
        application.status.conditions.iter().find(|found| found.kind == ConditionType::ApprovalPendingWarning)?;
    Some((Record::of(application).hold?, condition.last_transition_time))
}

fn operation_of(application: &Application) -> Option<&OperationState> {
    application.status.operation_state.as_ref().filter(|_| application.metadata.deletion_timestamp.is_none())
}

/// Whoever could end it anyway may decline too.
fn may_decline(caller: &Caller, application: &Application) -> bool {
    let action = if application.metadata.deletion_timestamp.is_some() { "delete" } else { "sync" };
    may(caller, "approve", application) || may(caller, action, application)
}

/// Fails unless the Application holds this plan. `outcome` is what then did not happen.
fn check_held(named: &Named, application: Option<&Application>, digest: &str, outcome: &str) -> Result<(), Error> {
    if application.and_then(request_of).is_some_and(|(held, _)| held.digest == digest) {
        return Ok(());
    }
    Err(Error::new(
        Code::Aborted,
        format!("{} does not hold the plan {digest:?}, so nothing was {outcome}", named.name),
    ))
}

/// A later operation may hold the same changes, among others that nobody has seen.
fn is_same_operation(one: &Application, other: &Application) -> bool {
    fn identity(application: &Application) -> Option<(Time, Option<&[String]>)> {
        let state = operation_of(application)?;
        Some((state.started_at, state.sync_result.as_ref().map(|result| result.all_revisions())))
    }
    identity(one) == identity(other)
}

impl Held {
    /// What the Application's own status tells.
    pub fn of(caller: &Caller, application: &Arc<Application>) -> Option<Self> {
        let ((request, since), metadata) = (request_of(application)?, &application.metadata);
        let result = operation_of(application).and_then(|state| state.sync_result.as_ref());
        Some(Self {
            application: application.clone(),
            name: metadata.name.clone(),
            app_namespace: metadata.namespace.clone(),
            project: application.spec.project_name().to_owned(),
            digest: request.digest.clone(),
            since,
            is_deletion: metadata.deletion_timestamp.is_some(),
            revisions: result.map(|result| result.all_revisions().to_vec()).unwrap_or_default(),
            initiated_by: operation_of(application).map(|state| state.operation.initiated_by.clone()),
            can_approve: may(caller, "approve", application),
            can_decline: may_decline(caller, application),
            is_approved: metadata.annotation(APPROVED_PLAN).map(str::trim) == Some(&request.digest),
            summary: request.changes,
            changes: Vec::new(),
            following: Vec::new(),
            effects: Vec::new(),
            plan: String::new(),
            problem: None,
        })
    }

    pub async fn with_changes(mut self, caller: &Caller) -> Self {
        match preview::plan(caller, self.application.clone(), operation_of(&self.application), Stage::Held).await {
            Ok(plan) if plan.digest == self.digest => {
                self.summary = plan.summary();
                (self.changes, self.following) = plan.changes.into_iter().partition(|change| change.needs_approval);
                (self.effects, self.plan) = (plan.effects, plan.id);
            }
            Ok(_) => self.problem = Some("the plan has changed since the controller held it; look again soon".into()),
            Err(error) => self.problem = Some(format!("its diffs cannot be worked out: {error}")),
        }
        self
    }
}

/// The oldest comes first.
pub async fn list(caller: Caller, ListQuery { brief, offset, limit }: ListQuery) -> Result<List, Error> {
    if !brief && limit > MAX_PAGE {
        return Err(Error::invalid(format!("limit may be {MAX_PAGE} at most, unless brief is true")));
    }
    let (readable, all) = (caller.filter(APPLICATIONS, "get"), caller.store().applications.all());
    let mut held: Vec<Held> = all.iter().filter_map(|application| Held::of(&caller, application)).collect();
    held.retain(|held| readable.allows(&rbac_name(&caller, &held.application)));
    held.sort_by(|a, b| (a.since, &a.name, &a.app_namespace).cmp(&(b.since, &b.name, &b.app_namespace)));
    let limit = match limit {
        0 if brief => usize::MAX,
        0 => DEFAULT_PAGE,
        given => given,
    };
    let (total, page) = (held.len(), held.into_iter().skip(offset).take(limit));
    if brief {
        return Ok(List { total, items: page.collect() });
    }
    let pending: Vec<_> = page.map(|held| held.with_changes(&caller)).collect();
    Ok(List { total, items: futures::stream::iter(pending).buffered(CONCURRENCY).collect().await })
}

pub(super) async fn get(caller: Caller, named: Named) -> Result<Held, Error> {
    let held = Held::of(&caller, &named.find(&caller, "get").await?);
    let held = held.ok_or_else(|| Error::not_found(format!("{} holds no changes for approval", named.name)))?;
    Ok(held.with_changes(&caller).await)
}

pub async fn approve(caller: Caller, ApproveRequest { named, digest, plan }: ApproveRequest) -> Result<Empty, Error> {
    let checked = named.fetch(&caller, "get").await?;
    require(&caller, "approve", &checked)?;
    check_held(&named, Some(&checked), &digest, "approved")?;
    if !plan.is_empty() {
        let now = preview::plan(&caller, checked.clone(), operation_of(&checked), Stage::Held).await?;
        preview::check_shown(&plan, &now)?;
    }
    let edit = |object: &mut Value, old: Option<&Application>| {
        named.admit(&caller, "get", old)?;
        check_held(&named, old, &digest, "approved")?;
        if !plan.is_empty() && !old.is_some_and(|old| is_same_operation(old, &checked)) {
            return Err(preview::stale());
        }
        set_field(object, &["metadata", "annotations", APPROVED_PLAN], digest.as_str().into());
        Ok(())
    };
    save::save(&caller, &named.key(&caller), false, edit).await.map(|_| Empty {})
}

/// Terminates a held sync. A deletion cannot be taken back, so the Application goes, and its remaining objects stay.
pub async fn decline(caller: Caller, ApproveRequest { named, digest, .. }: ApproveRequest) -> Result<Empty, Error> {
    let checked = named.fetch(&caller, "get").await?;
    let declined = operation::change(&caller, &checked, |object, current| {
        if !may_decline(&caller, current) {
            require(&caller, "approve", current)?;
        }
        check_held(&named, Some(current), &digest, "declined")?;
        if current.metadata.deletion_timestamp.is_none() {
            return operation::set_terminating(&caller, object, current);
        }
        // The hooks that have run are still cleaned up.
        let acts =
            |name: &str| FINALIZERS.contains(&name) && ![PRE_DELETE_CLEANUP, POST_DELETE_CLEANUP].contains(&name);
        let others: Vec<&String> = current.metadata.finalizers.iter().filter(|name| !acts(name)).collect();
        set_field(object, &["metadata", "finalizers"], json!(others));
        Ok(())
    });
    audit(&caller, &declined.await?, "ResourceUpdated", &format!("declined the plan {digest}")).await;
    Ok(Empty {})
}
