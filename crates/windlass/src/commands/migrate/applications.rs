//! What Windlass's first pass over each Application would decide, beside what is stored.

use std::sync::Arc;
use std::time::Instant;

use futures::StreamExt;
use jiff::Timestamp;
use windlass_api::{Application, ApplicationStatus, PolicyAction, SyncOperation};
use windlass_core::autosync::{self, Decision};
use windlass_core::change::{Change, ChangeVerb};
use windlass_core::conditions::ConditionType;
use windlass_core::item::Item;
use windlass_core::object::ObjectKey;
use windlass_core::record::Record;
use windlass_core::status;
use windlass_core::{migration, spec, why};
use windlass_inspect::{Context, InspectError, Inspector, Render, Version};
use windlass_reconcile::plan::Claims;
use windlass_source::Freshness;

use super::report::{Divergence, Report, When, Write};

const CONCURRENCY: usize = 8;

struct Inspection {
    inspector: Inspector,
    render: Render,
    items: Vec<Item>,
    /// Whether the sources hold something newer than what the status is about.
    is_behind: bool,
}

pub async fn check(context: &Arc<Context>, report: &mut Report) {
    let (since, clusters) = (Instant::now(), context.store.settings.borrow().clusters.clone());
    let named =
        |application: &Application| Divergence::of(&application.metadata, &context.store.namespaces.control_plane);
    let mut applications = context.store.applications.all();
    applications.sort_by_cached_key(|application| named(application).name);
    let mut note = |remark: &str, applications: Vec<&Arc<Application>>| {
        let names: Vec<_> = applications.into_iter().map(|application| named(application).name).collect();
        report.notes.extend((!names.is_empty()).then(|| format!("these Applications {remark}: {}", names.join(", "))));
    };
    let skipped: Vec<_> = applications.extract_if(.., |application| spec::is_skipped(application, &clusters)).collect();
    note("ask not to be reconciled, and were not checked", skipped.iter().collect());
    let inspecting: Vec<_> = applications.iter().map(|application| inspect(context, application, since)).collect();
    let inspections: Vec<_> = futures::stream::iter(inspecting).buffered(CONCURRENCY).collect().await;
    let behind = inspections.iter().flatten().filter(|inspection| inspection.is_behind);
    note(
        "have a revision that their status has not seen, whose changes are not listed",
        behind.map(|inspection| inspection.inspector.application()).collect(),
    );

    let claims = &claims(inspections.iter().flatten());
    let judging = applications.iter().zip(inspections).map(|(application, inspection)| async move {
        let mut found = named(application);
        let judged = async { inspection?.judge(context, claims, &mut found).await };
        if let Err(error) = judged.await {
            found.problems.push(error.to_string());
        }
        found.problems.extend(unfinished(application).map(str::to_owned));
        found
    });
    let judged: Vec<_> = futures::stream::iter(judging.collect::<Vec<_>>()).buffered(CONCURRENCY).collect().await;
    report.checked.applications = judged.len();
    report.applications = judged.into_iter().filter(Divergence::is_finding).collect();
}

fn unfinished(application: &Application) -> Option<&'static str> {
    if application.metadata.deletion_timestamp.is_some() {
        Some("it is being deleted, and Windlass would go on with that")
    } else {
        application.operation.is_some().then_some("a sync is under way; let it end first, or its hooks may run again")
    }
}

/// At the revisions of the stored status, so that a new commit does not pass for a disagreement.
async fn inspect(
    context: &Arc<Context>,
    application: &Arc<Application>,
    since: Instant,
) -> Result<Inspection, InspectError> {
    let inspector = Inspector::open(context, application.clone()).await?;
    let mut render =
        inspector.render(&Version { freshness: Freshness::Since(since), ..Version::newest(Vec::new()) }).await?;
    let reported = inspector.reported();
    let is_behind = !reported.revisions.is_empty() && reported.revisions != render.rendered.revisions;
    if is_behind {
        render = inspector.render(&reported).await?;
    }
    let items = inspector.items(Some(&render.desired)).await?;
    Ok(Inspection { inspector, render, items, is_behind })
}

fn claims<'a>(inspections: impl Iterator<Item = &'a Inspection>) -> Claims {
    let mut claims = Claims::default();
    for Inspection { inspector, items, .. } in inspections {
        let declared = items.iter().filter(|item| item.is_applied()).map(|item| item.key.clone());
        claims.add(&inspector.bounds().cluster.server, &why::name_of(inspector.application()), declared);
    }
    claims
}

fn includes(sync: &SyncOperation, change: &Change) -> bool {
    let key = &change.key;
    let is_selected = sync.resources.is_empty()
        || sync.resources.iter().any(|one| ObjectKey::new(&one.group, &one.kind, &one.namespace, &one.name) == *key);
    is_selected && (sync.prune || change.is_hook || change.verb != ChangeVerb::Delete)
}

impl Inspection {
    async fn judge(mut self, context: &Context, claims: &Claims, found: &mut Divergence) -> Result<(), InspectError> {
        let (application, bounds, now) = (self.inspector.application(), self.inspector.bounds(), Timestamp::now());
        for item in self.items.iter_mut().filter(|item| item.extraneous().is_some()) {
            item.note_claims(|key| claims.other_than("", &bounds.cluster.server, key));
        }
        let Render { rendered, desired } = &self.render;
        let comparison = self.inspector.comparison(&self.render, &self.items).await?;
        let ours = status::report(application, &comparison, &context.store.namespaces.control_plane, now.into());
        found.differences = migration::differences(&application.status, &ours);
        found.problems.extend(rendered.warnings.iter().cloned().chain(problems(&ours)));

        let mut automated = None;
        let (ended, self_heal) = (Record::of(application).end_reason(), context.store.settings.borrow().self_heal());
        match autosync::decide(application, &ours, &comparison, ended, &self_heal, bounds, now) {
            Decision::Start(operation) => automated = operation.sync,
            Decision::WaitUntil(_) => {
                let prune = application.spec.automated().is_some_and(|policy| policy.prune == Some(true));
                automated = Some(SyncOperation { prune, ..SyncOperation::default() });
            }
            Decision::Nothing | Decision::Refuse(_) => {}
        }
        let plan = self.inspector.plan_full_sync(&self.render, &self.items).await?;
        let mut planned: Vec<(Change, bool)> =
            plan.changes.into_iter().filter_map(|one| Some((one.unmasked?, one.held_by.is_some()))).collect();
        // Hooks alone start no sync.
        planned.retain({
            let has_change = automated.is_some() || planned.iter().any(|(change, _)| !change.is_hook);
            move |_| has_change
        });

        let is_due = |change: &Change| automated.as_ref().is_some_and(|sync| includes(sync, change));
        let due: Vec<Change> =
            planned.iter().map(|(change, _)| change).filter(|change| is_due(change)).cloned().collect();
        let policies = context.store.policies.borrow().clone();
        let selected = policies.select(application, bounds.cluster);
        let mut verdicts = selected.check_application(Some(application));
        // Requests are not counted here, and a rule that lacks them would seem to stop writes that it may let through.
        if !policies.counts_requests(application.spec.project_name()) {
            verdicts.extend(self.inspector.manifest_verdicts(desired, None));
        }
        verdicts.extend(selected.check_changes(&due));
        verdicts.retain(|verdict| verdict.action != PolicyAction::Warn);
        let is_denied = verdicts.iter().any(|verdict| verdict.action == PolicyAction::Deny);
        found.problems.extend(verdicts.iter().map(|verdict| format!("{}: {verdict}", verdict.action.as_str())));
        found.writes.extend(planned.into_iter().map(|(change, is_guarded)| {
            let when = match is_due(&change) && !is_denied {
                true if is_guarded || !verdicts.is_empty() => When::OnApproval,
                true => When::AtOnce,
                false => When::NextSync,
            };
            Write { verb: change.verb.as_str(), key: change.key, reason: change.reason, when }
        }));
        Ok(())
    }
}

fn problems(status: &ApplicationStatus) -> impl Iterator<Item = String> {
    let counted = status.conditions.iter().filter(|one| {
        matches!(
            ConditionType::of(one),
            Some(ConditionType::ComparisonError | ConditionType::UnsupportedSettingWarning)
        )
    });
    counted.map(|condition| condition.message.clone())
}
