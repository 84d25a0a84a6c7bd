//! The plan of one Application, as it would be.

use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use serde_json::Value;
use windlass_api::{Application, names};
use windlass_core::change::ChangeVerb;
use windlass_core::item::{Item, Ownership};
use windlass_core::object::ApplicationKey;
use windlass_core::object::ObjectKey;
use windlass_core::sync::deletion;
use windlass_inspect::{Context, InspectError, Inspector, Render, Usage, Version, Visible};
use windlass_policy::Requests;
use windlass_reconcile::plan::{Claims, Kept, Plan};
use windlass_source::Freshness;

use crate::Request;
use crate::proposal::{self, Fate, Proposal};
use crate::report::{ChangeEntry, Owner, Report, VerdictEntry};

#[derive(Clone, PartialEq)]
pub struct Target {
    pub owner: Owner,
    /// As it would be stored.
    pub application: Arc<Application>,
    pub stored: Option<Arc<Application>>,
    pub is_deleted: bool,
}

/// What an Application would declare, and what is live.
pub struct Inspection {
    inspector: Inspector,
    /// Absent where an Application that is deleted cannot be rendered.
    render: Option<Render>,
    items: Vec<Item>,
    /// Present where a rule asks what the project requests.
    pub usage: Option<Usage>,
    pub requests: Option<Requests>,
}

#[derive(Default)]
pub struct Outcome {
    pub report: Report,
    pub proposals: Vec<Proposal>,
}

impl Target {
    /// With `visible`, no other live object is looked at.
    pub async fn inspect(
        &self,
        context: &Arc<Context>,
        request: &Request,
        visible: Option<Arc<Visible>>,
        since: Instant,
    ) -> Result<Inspection, InspectError> {
        let mut application = self.application.clone();
        if self.is_deleted {
            Arc::make_mut(&mut application).metadata.deletion_timestamp = Some(Timestamp::now().into());
        }
        let mut inspector = Inspector::open(context, application).await?;
        if let Some(visible) = visible {
            inspector = inspector.for_reader(visible, self.stored.clone());
        }
        let render = if self.is_deleted {
            // Its directory is usually gone at the revision. Only its delete hooks depend on the render.
            inspector.render(&inspector.reported()).await.ok()
        } else {
            let version =
                Version { freshness: Freshness::Since(since), ..Version::newest(request.revisions(&self.application)) };
            Some(inspector.render(&version).await?)
        };
        let items = inspector.items(render.as_ref().map(|render| &*render.desired)).await?;
        Ok(Inspection { inspector, render, items, usage: None, requests: None })
    }

    pub fn project(&self) -> &str {
        self.application.spec.project_name()
    }

    fn may_delete(&self, item: &Item) -> bool {
        match self.is_deleted {
            true => item.live.as_ref().is_some_and(|live| live.ownership == Ownership::Ours),
            false => item.extraneous().is_some(),
        }
    }
}

impl Inspection {
    pub fn server(&self) -> &str {
        &self.inspector.bounds().cluster.server
    }

    /// What it declares and its project permits.
    pub fn declared(&self) -> impl Iterator<Item = ObjectKey> {
        self.items.iter().filter(|item| item.is_applied()).map(|item| item.key.clone())
    }

    /// Marks what other Applications would declare. Returns whether that differs from before.
    pub fn heed(&mut self, target: &Target, claims: &Claims) -> bool {
        let (server, mut has_changed) = (self.server().to_owned(), false);
        for item in self.items.iter_mut().filter(|item| target.may_delete(item)) {
            let before = item.claimed_by.take();
            item.note_claims(|key| claims.other_than(&target.owner.application, &server, key));
            has_changed |= before != item.claimed_by;
        }
        has_changed
    }

    /// Counts its requests, if a rule asks for them. What it gives away must have been marked.
    pub async fn measure(&mut self, context: &Context, target: &Target) -> Result<(), InspectError> {
        if context.store.policies.borrow().counts_requests(target.project()) {
            self.usage = Some(self.inspector.usage(&self.items).await?);
        }
        Ok(())
    }

    pub async fn plan(&self, context: &Context, target: &Target) -> Result<Outcome, InspectError> {
        let (inspector, owner, store) = (&self.inspector, &target.owner, &context.store);
        let mut plan = match self.render.as_ref().filter(|_| !target.is_deleted) {
            None => inspector.plan_deletion_of(&self.items).await?,
            Some(render) => {
                let mut plan = inspector.plan_full_sync(render, &self.items).await?;
                // Hooks alone start no sync.
                if plan.changes.iter().all(|change| change.hook) {
                    (plan.changes, plan.verdicts) = Default::default();
                }
                let (policies, settings) = (store.policies.borrow().clone(), store.settings.borrow().clone());
                let of_edit = policies.check_edit(target.stored.as_deref(), &target.application, &settings.clusters);
                let of_manifests = inspector.manifest_verdicts(&render.desired, self.requests.as_ref());
                Plan { verdicts: [of_edit, of_manifests, plan.verdicts].concat(), ..plan }
            }
        };
        let mut outcome = Outcome { report: Report::of(owner), proposals: Vec::new() };
        remark(target, &plan, &mut outcome.report);
        outcome
            .report
            .verdicts
            .extend(plan.verdicts.drain(..).map(|verdict| VerdictEntry { owner: owner.clone(), verdict }));
        let is_home = [names::IN_CLUSTER_SERVER, store.api.server().trim_end_matches('/')].contains(&self.server());
        for change in plan.changes {
            if is_home && change.key.makes_applications() {
                let key = ApplicationKey { namespace: change.key.namespace.clone(), name: change.key.name.clone() };
                let declared = change.unmasked.as_ref().and_then(|change| change.object.as_ref());
                let is_set = change.key.kind == "ApplicationSet";
                outcome.proposals.push(Proposal { is_set, key, fate: fate(declared, &change.after) });
            }
            outcome.report.changes.push(ChangeEntry::new(owner, self.server(), change));
        }
        Ok(outcome)
    }
}

/// Says what the changes alone do not show.
fn remark(target: &Target, plan: &Plan, report: &mut Report) {
    let owner = &target.owner;
    if target.is_deleted && deletion::propagation(&target.application).is_none() {
        return report.note(owner, "it is deleted, and its objects stay, because it has no finalizer for them");
    }
    plan.errors.iter().for_each(|error| report.fail(owner, error));
    plan.kept.iter().for_each(|Kept { key, reason }| report.note(owner, format!("{key}: {reason}")));
    plan.notes.iter().for_each(|note| report.note(owner, note));
    let deletes = plan.changes.iter().any(|change| change.verb == ChangeVerb::Delete && !change.hook);
    if deletes
        && !target.is_deleted
        && target.application.spec.automated().is_none_or(|policy| policy.prune != Some(true))
    {
        report.note(owner, "it does not prune by itself, so its deletions wait for a sync that does");
    }
}

/// The prediction keeps what others have set, but lacks the fields that the parent ignores.
fn fate(declared: Option<&Value>, predicted: &Value) -> Fate {
    declared.map_or(Fate::Deleted, |declared| {
        let mut object = predicted.clone();
        proposal::patch(&mut object, declared);
        Fate::Becomes(object)
    })
}
