//! The plan of one Application, as it would be.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use serde_json::Value;
use windlass_api::{Application, SyncCode, names};
use windlass_controller::{ApplicationKey, Context, InspectError, Inspector, Planned, Render, Usage, Version, Visible};
use windlass_core::change::ChangeVerb;
use windlass_core::diff::Preview;
use windlass_core::directives::Role;
use windlass_core::item::{Comparison, Item, Ownership};
use windlass_core::mask;
use windlass_core::object::ObjectKey;
use windlass_core::sync::{DeletionGuard, deletion};
use windlass_policy::Requests;
use windlass_source::Freshness;

use crate::Request;
use crate::claims::Claims;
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
pub struct Survey {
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
    pub async fn survey(
        &self,
        context: &Arc<Context>,
        request: &Request,
        visible: Option<Arc<Visible>>,
        since: Instant,
    ) -> Result<Survey, InspectError> {
        let mut application = self.application.clone();
        if self.is_deleted {
            Arc::make_mut(&mut application).metadata.deletion_timestamp = Some(Timestamp::now().into());
        }
        let mut inspector = Inspector::open(context, application).await?;
        if let Some(visible) = visible {
            inspector = inspector.for_reader(visible, self.stored.clone());
        }
        let render = if self.is_deleted {
            // Its folder is usually gone at the revision. Only its delete hooks depend on the render.
            inspector.render(&inspector.reported()).await.ok()
        } else {
            let version =
                Version { freshness: Freshness::Since(since), ..Version::newest(request.revisions(&self.application)) };
            Some(inspector.render(&version).await?)
        };
        let items = inspector.items(render.as_ref().map(|render| &*render.desired)).await?;
        Ok(Survey { inspector, render, items, usage: None, requests: None })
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

impl Survey {
    pub fn server(&self) -> &str {
        &self.inspector.bounds().cluster.server
    }

    /// What it declares and its project permits.
    pub fn declared(&self) -> impl Iterator<Item = ObjectKey> {
        let is_applied =
            |item: &&Item| item.declared.as_ref().is_some_and(|declared| declared.directives.role != Role::Skipped);
        self.items.iter().filter(is_applied).filter(|item| item.refusal.is_none()).map(|item| item.key.clone())
    }

    /// Marks what other Applications would declare. Returns whether that differs from before.
    pub fn heed(&mut self, target: &Target, claims: &Claims) -> bool {
        let (server, mut has_changed) = (self.server().to_owned(), false);
        for item in self.items.iter_mut().filter(|item| target.may_delete(item)) {
            let claimed_by = claims.other_than(&target.owner.application, &server, &item.key);
            has_changed |= std::mem::replace(&mut item.claimed_by, claimed_by) != item.claimed_by;
        }
        has_changed
    }

    /// Counts its requests, if a rule asks for them. What it gives away must have been marked.
    pub async fn measure(&mut self, context: &Context, target: &Target) -> Result<(), InspectError> {
        if context.policies.borrow().counts_requests(target.project()) {
            self.usage = Some(self.inspector.usage(&self.items).await?);
        }
        Ok(())
    }

    pub async fn plan(&self, context: &Context, target: &Target) -> Result<Outcome, InspectError> {
        let (inspector, owner) = (&self.inspector, &target.owner);
        let mut planned = match target.is_deleted {
            true => inspector.deletion_plan(&self.items).await?,
            false => inspector.plan(&self.items, true).await?,
        };
        // Hooks alone start no sync.
        if !target.is_deleted && planned.iter().all(|planned| planned.change.is_hook) {
            planned.clear();
        }
        let (changes, guards): (Vec<_>, Vec<_>) =
            planned.into_iter().map(|Planned { change, is_guarded }| (change, is_guarded)).unzip();

        let (policies, settings) = (context.policies.borrow().clone(), context.settings.borrow().clone());
        let selected = policies.select(&target.application, inspector.bounds().cluster);
        let mut verdicts = Vec::new();
        if let Some(render) = self.render.as_ref().filter(|_| !target.is_deleted) {
            let clusters = &settings.clusters;
            verdicts.extend(policies.check_edit(target.stored.as_deref(), &target.application, clusters));
            verdicts.extend(inspector.manifest_verdicts_with(&render.desired, self.requests.as_ref()));
        }
        verdicts.extend(selected.check_changes(&changes));
        let mut outcome = Outcome { report: Report::of(owner), proposals: Vec::new() };
        outcome
            .report
            .verdicts
            .extend(verdicts.into_iter().map(|verdict| VerdictEntry { owner: owner.clone(), verdict }));
        self.remark(
            target,
            changes.iter().any(|change| change.verb == ChangeVerb::Delete && !change.is_hook),
            &mut outcome.report,
        );

        let differing = self.items.iter().filter(|item| {
            item.declared.is_some() && item.live.is_some() && item.is_resource() && item.sync_code() != SyncCode::Synced
        });
        let inspected = inspector.objects(differing.cloned().collect()).await?;
        let mut previews: HashMap<ObjectKey, Preview> =
            inspected.into_iter().map(|one| (one.item.key, one.preview)).collect();
        let is_home = [names::IN_CLUSTER_SERVER, context.api.server().trim_end_matches('/')].contains(&self.server());
        for (mut change, needs_approval) in changes.into_iter().zip(guards) {
            if inspector.conceal(&mut change, &self.items) {
                previews.remove(&change.key);
            }
            let mut sides = match previews.remove(&change.key).filter(|_| change.verb == ChangeVerb::Update) {
                Some(Preview { live, predicted }) => [live, predicted],
                None => [change.old_object.clone(), change.object.clone()].map(Option::unwrap_or_default),
            };
            if is_home
                && change.key.group == names::GROUP
                && matches!(&*change.key.kind, "Application" | "ApplicationSet")
            {
                let key = ApplicationKey { namespace: change.key.namespace.clone(), name: change.key.name.clone() };
                outcome.proposals.push(Proposal {
                    is_set: change.key.kind == "ApplicationSet",
                    key,
                    fate: fate(change.object.as_ref(), &sides[1]),
                });
            }
            mask::secrets(&mut sides, &settings.argocd_cm);
            outcome
                .report
                .changes
                .push(ChangeEntry { needs_approval, ..ChangeEntry::new(owner, self.server(), &change, sides) });
        }
        Ok(outcome)
    }

    /// Says what the changes alone do not show.
    fn remark(&self, target: &Target, deletes: bool, report: &mut Report) {
        let (owner, spec) = (&target.owner, &target.application.spec);
        if target.is_deleted {
            if deletion::propagation(&target.application).is_none() {
                return report.note(owner, "it is deleted, and its objects stay, because it has no finalizer for them");
            }
            for item in &self.items {
                item.claimed_by.iter().for_each(|other| {
                    report.note(owner, format!("{}: kept, because the Application {other} needs it", item.key))
                });
            }
            return;
        }
        let deletions = DeletionGuard::new(&self.items, spec.sync_options());
        for item in &self.items {
            if let Some(refusal) = &item.refusal {
                report.fail(owner, format!("{}: {refusal}", item.describe()));
            } else if let Some(Comparison::Failed(why)) = item.live.as_ref().map(|live| &live.comparison) {
                report.fail(owner, format!("cannot compare {}: {why}", item.describe()));
            } else if let Some(protection) = item.extraneous().and_then(|_| deletions.protection(item)) {
                report.note(owner, format!("{}: {protection}", item.key));
            }
        }
        if let Some(Render { rendered, desired }) = &self.render {
            let warnings = rendered.warnings.iter().chain(desired.warnings.iter().map(|condition| &condition.message));
            warnings.for_each(|warning| report.note(owner, warning));
        }
        if deletes && spec.automated().is_none_or(|policy| policy.prune != Some(true)) {
            report.note(owner, "it does not prune by itself, so its deletions wait for a sync that does");
        }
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
