//! The plans that wait for approval.
//!
//! The controller stores only a digest and a summary. The changes are worked out again here, and are shown only if they
//! have that digest, so what a reviewer sees is what the approval covers.

use std::sync::Arc;

use futures::StreamExt;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use windlass_api::names::annotation::APPROVED_PLAN;
use windlass_api::{Application, OperationState, Time};
use windlass_core::approval::Hold;
use windlass_core::conditions::ConditionType;
use windlass_core::object::set_field;
use windlass_core::record::Record;
use windlass_reconcile::plan::PlannedChange;

use super::preview::{self, Stage};
use super::{APPLICATIONS, Named, may, rbac_name, require, save};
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
    can_approve: bool,
    is_approved: bool,
    pub summary: Vec<String>,
    changes: Vec<PlannedChange>,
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
            can_approve: may(caller, "approve", application),
            is_approved: metadata.annotation(APPROVED_PLAN).map(str::trim) == Some(&request.digest),
            summary: request.changes,
            changes: Vec::new(),
            problem: None,
        })
    }

    pub async fn with_changes(mut self, caller: &Caller) -> Self {
        match preview::plan(caller, self.application.clone(), operation_of(&self.application), Stage::Held).await {
            Ok(mut plan) if plan.digest == self.digest => {
                plan.changes.retain(|change| change.needs_approval);

                self.summary = plan.changes.iter().map(ToString::to_string).collect();
                self.changes = plan.changes;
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

pub async fn approve(caller: Caller, ApproveRequest { named, digest }: ApproveRequest) -> Result<Empty, Error> {
    require(&caller, "approve", &*named.find(&caller, "get").await?)?;
    let edit = |object: &mut Value, old: Option<&Application>| {
        named.admit(&caller, "get", old)?;
        if old.and_then(request_of).is_none_or(|(held, _)| held.digest != digest) {
            let message = format!("{} does not hold the plan {digest:?}, so nothing was approved", named.name);
            return Err(Error::new(Code::Aborted, message));
        }
        set_field(object, &["metadata", "annotations", APPROVED_PLAN], digest.as_str().into());
        Ok(())
    };
    save::save(&caller, &named.key(&caller), false, edit).await.map(|_| Empty {})
}
