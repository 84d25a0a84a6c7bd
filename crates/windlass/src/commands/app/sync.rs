//! `windlass app sync` and `windlass app rollback`.

use clap::Args;
use futures::{StreamExt, stream};
use serde_json::json;
use windlass_api::{
    Application, HealthCode, Operation, OperationPhase, OperationState, ResourceStatus, ResultCode, RetryStrategy,
    SyncCode, SyncOperationResource, SyncStrategy, SyncStrategyOptions,
};
use windlass_core::object::ObjectKey;
use windlass_core::record::Record;
use windlass_core::release;
use windlass_wire::messages::application::{ApplicationRollbackRequest, ApplicationSyncRequest, SyncOptions};

use super::batch::Selection;
use super::progress::{Patience, Progress};
use super::wait::{self, End, Goal};
use super::{Outcome, Output, confirm, object, show};
use crate::client::{AppName, Client, ClientError};
use crate::commands::exit;
use crate::terminal::Line;

const REQUESTS_AT_ONCE: usize = 8;

#[derive(Args)]
pub struct Sync {
    #[command(flatten)]
    selection: Selection,
    /// Sync to this revision, not the source's own; with several sources, give one for each
    #[arg(long)]
    revision: Vec<String>,
    /// Sync only this object, with no hooks: KIND/NAME or KIND/NAMESPACE/NAME; may be repeated
    #[arg(long, value_name = "OBJECT")]
    resource: Vec<String>,
    /// Delete and create an object whose immutable field changed
    #[arg(long)]
    force: bool,
    /// Run no hooks
    #[arg(long)]
    skip_hooks: bool,
    /// A sync option besides the Application's own, such as ServerSideApply=true; may be repeated
    #[arg(long, value_name = "OPTION", value_parser = sync_option)]
    option: Vec<String>,
    /// After the sync, wait until the Application is Synced and Healthy
    #[arg(long, conflicts_with_all = ["dry_run", "no_wait", "resource", "revision"])]
    wait: bool,
    #[command(flatten)]
    manner: Manner,
}

#[derive(Args)]
pub struct Rollback {
    /// NAME, or NAMESPACE/NAME
    name: AppName,
    /// An ID from `windlass app history` [default: the one before the last sync]
    id: Option<i64>,
    /// Keep it under automated sync, until the sources render something else or `windlass app resume`
    #[arg(long)]
    hold: bool,
    #[command(flatten)]
    manner: Manner,
}

#[derive(Args)]
struct Manner {
    /// Delete the objects that are no longer declared
    #[arg(long)]
    prune: bool,
    /// Have the cluster check every write, and make none
    #[arg(long)]
    dry_run: bool,
    /// Return as soon as the sync is requested
    #[arg(long, alias = "async", conflicts_with = "dry_run")]
    no_wait: bool,
    /// Show the plan and ask; go ahead only if it is still the same
    #[arg(long, conflicts_with_all = ["dry_run", "plan"])]
    preview: bool,
    /// Go ahead only if the plan is this one, which --preview has shown
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    plan: Option<String>,
    #[command(flatten)]
    patience: Patience,
}

/// Where a requested operation stands.
#[derive(Debug, PartialEq)]
enum Stage<'a> {
    Queued,
    Begun(&'a OperationState),
    /// It is gone, and its result with it.
    Displaced,
}

fn sync_option(text: &str) -> Result<String, &'static str> {
    let option = [text.to_owned()];
    let is_known = windlass_core::options::unknown(&option).next().is_none();
    if is_known { Ok(text.to_owned()) } else { Err("that is no sync option; write one such as Replace=true") }
}

pub async fn sync(client: &Client, options: Sync, output: Output) -> Outcome {
    let (batch, options) = (&options.selection.batch(client).await?, &options);
    // All are requested before any is followed, since one may wait for another that it depends on.
    let requests: Vec<_> = batch.names.iter().map(|name| request_sync(client, name, options)).collect();
    let requested: Vec<_> = stream::iter(requests).buffered(REQUESTS_AT_ONCE).collect().await;
    let tasks = batch.names.iter().zip(requested).map(|(name, requested)| async move {
        follow(client, name, batch.progress(name, requested?), &options.manner, options.wait, output).await
    });
    batch.run(tasks.collect(), output).await
}

async fn request_sync(
    client: &Client,
    name: &AppName,
    options: &Sync,
) -> Result<Application, Box<dyn std::error::Error + Send + std::marker::Sync>> {
    // An object that only the newest commit declares can be selected too.
    let refresh = if options.resource.is_empty() { "" } else { "normal" };
    let application: Application = client.application(name, refresh).await?;
    let resources = options.resource.iter().map(|wanted| select(&application.status.resources, wanted));
    let (force, Manner { prune, dry_run, .. }) = (Some(SyncStrategyOptions { force: options.force }), &options.manner);
    let strategy = if options.skip_hooks {
        SyncStrategy { apply: force, hook: None }
    } else {
        SyncStrategy { apply: None, hook: force }
    };
    let mut request = ApplicationSyncRequest {
        name: name.name.clone(),
        app_namespace: Some(name.namespace.clone()),
        prune: Some(*prune),
        dry_run: Some(*dry_run),
        resources: resources.collect::<Result<_, _>>()?,
        strategy: Some(strategy),
        // The Application's own retries would only put off the answer.
        retry_strategy: dry_run.then(RetryStrategy::default),
        plan: options.manner.plan.clone(),
        ..ApplicationSyncRequest::default()
    };
    match (application.spec.sources.len(), options.revision.as_slice()) {
        (_, []) => {}
        (0, [revision]) => request.revision = Some(revision.clone()),
        (count, revisions) if count == revisions.len() => {
            (request.revisions, request.source_positions) = (revisions.to_vec(), (1..).take(count).collect());
        }
        (count, _) => {
            return Err(format!("give --revision once for each source of {name}, which has {}", count.max(1)).into());
        }
    }
    if !options.option.is_empty() {
        let key = |option: &str| option.split('=').next().map(str::to_owned);
        let is_kept = |own: &&String| options.option.iter().all(|given| key(given) != key(own));
        let items = application.spec.sync_options().iter().filter(is_kept).chain(&options.option).cloned().collect();
        request.sync_options = Some(SyncOptions { items });
    }
    if options.manner.preview {
        let plan = client.post(name.bare_route(&["sync-plan"]), &request).await?;
        request.plan = Some(confirm::ask(name, plan, client.place())?);
    }
    Ok(client.post(name.bare_route(&["sync"]), &request).await?)
}

pub async fn rollback(client: &Client, options: Rollback, output: Output) -> Outcome {
    let name = &options.name;
    let application: Application = client.application(name, "").await?;
    let history = &application.status.history;
    let entry = match options.id {
        Some(id) => history.iter().find(|entry| entry.id == id),
        None if options.hold => Record::of(&application).journal.previous_entry(&application.status),
        None => history.iter().nth_back(1),
    };
    let entry = entry.ok_or_else(|| format!("there is no such earlier sync; see `windlass app history {name}`"))?;
    let mut request = ApplicationRollbackRequest {
        name: name.name.clone(),
        app_namespace: Some(name.namespace.clone()),
        id: entry.id,
        prune: Some(options.manner.prune),
        dry_run: Some(options.manner.dry_run),
        project: None,
        plan: options.manner.plan.clone(),
    };
    if options.manner.preview {
        let query = json!({"appNamespace": name.namespace, "historyId": entry.id, "prune": request.prune, "hold": options.hold});
        let plan = client.post(name.bare_route(&["sync-plan"]), &query).await?;
        request.plan = Some(confirm::ask(name, plan, client.place())?);
    }
    let requested =
        client.post(name.bare_route(&[if options.hold { "held-rollback" } else { "rollback" }]), &request).await?;
    follow(client, name, Progress::new(requested), &options.manner, false, output).await
}

fn select(resources: &[ResourceStatus], wanted: &str) -> Result<SyncOperationResource, String> {
    let ObjectKey { group, kind, namespace, name } = object::select(resources.iter().map(object::key), wanted, "get")?;
    Ok(SyncOperationResource { group, kind, namespace, name })
}

/// `earlier` is the state that was stored when the request was made, and must not be taken for its result.
fn stage<'a>(request: &Operation, earlier: Option<&OperationState>, application: &'a Application) -> Stage<'a> {
    let is_ours = |other: &Operation| (&other.sync, &other.initiated_by) == (&request.sync, &request.initiated_by);
    let is_pending = application.operation.as_deref().is_some_and(is_ours);
    match application.status.operation_state.as_ref().filter(|state| is_ours(&state.operation)) {
        Some(state) if !state.phase.is_finished() => Stage::Begun(state),
        _ if is_pending => Stage::Queued,
        Some(state) if Some(state) != earlier => Stage::Begun(state),
        _ => Stage::Displaced,
    }
}

/// Follows the requested operation to its end. None means that its result was never seen.
async fn await_result(client: &Client, progress: &mut Progress) -> Result<Option<OperationState>, ClientError> {
    let requested = progress.application.clone();
    let Some(request) = &requested.operation else { return Ok(None) };
    let mut watcher = client.watch(&requested);
    while let Some(application) = watcher.next().await? {
        progress.application = application.clone();
        match stage(request, requested.status.operation_state.as_ref(), &application) {
            Stage::Queued => {}
            Stage::Displaced => break,
            Stage::Begun(state) => {
                progress.operation(state);
                if state.phase.is_finished() {
                    return Ok(Some(state.clone()));
                }
                progress.health(&application);
            }
        }
    }
    Ok(None)
}

async fn follow(
    client: &Client,
    name: &AppName,
    mut progress: Progress,
    manner: &Manner,
    awaits_health: bool,
    output: Output,
) -> Outcome {
    if manner.no_wait {
        return progress.succeed(output, format!("The sync is requested. Follow it with: windlass app wait {name}"));
    }
    let following = async {
        let Some(state) = await_result(client, &mut progress).await? else { return Ok::<_, ClientError>(None) };
        if !manner.dry_run {
            // The status that was stored with the result may be from before the last write.
            progress.application = client.application(name, "normal").await?;
        }
        let end = match failure(&state, &progress.application, manner.dry_run) {
            Some(cause) => End::Lost(cause),
            None if !awaits_health => End::Reached,
            None if progress.application.status.health_code() == HealthCode::Degraded => {
                End::Lost(format!("the sync succeeded, but {name} is Degraded"))
            }
            None => Goal::default().pursue(client, &mut progress).await?,
        };
        Ok(Some((state, end)))
    };
    match manner.patience.limit(following).await.transpose()? {
        None => {
            let summary = format!("timed out waiting for {name}; a sync that is under way goes on");
            progress.fail_and_explain(client, name, output, exit::TIMED_OUT, &summary).await
        }
        Some(None) => {
            let summary =
                format!("the sync was withdrawn or replaced before its result was seen; see `windlass app get {name}`");
            progress.fail(output, exit::ERROR, &summary)
        }
        Some(Some((state, End::Lost(cause)))) if manner.dry_run || state.phase.is_failure() || !awaits_health => {
            progress.fail(output, exit::NO, &cause)
        }
        Some(Some((_, end @ End::Lost(_)))) => wait::conclude(client, name, &progress, Some(end), output).await,
        Some(Some((state, End::Reached))) => {
            let revision = show::short(state.sync_result.as_ref().map_or(&[], |result| result.all_revisions()));
            let summary = if manner.dry_run {
                Line::from(format!("The dry run of {revision} passed. Nothing was changed."))
            } else {
                Line::from(format!("Deployed {revision}. ")).and(wait::standing(name, &progress.application))
            };
            progress.succeed(output, summary)
        }
    }
}

/// As with Argo CD, a whole sync that leaves the Application OutOfSync for want of pruning has not done its job.
fn failure(state: &OperationState, application: &Application, is_dry_run: bool) -> Option<String> {
    let what = if is_dry_run { "the dry run" } else { "the sync" };
    if state.phase != OperationPhase::Succeeded {
        return Some(format!("{what} failed: {}", state.message));
    }
    let sync =
        state.operation.sync.as_ref().filter(|sync| sync.resources.is_empty() && !release::holds(&state.operation))?;
    let results = state.sync_result.iter().flat_map(|result| &result.resources);
    let mut kept = results.filter(|result| result.status == Some(ResultCode::PruneSkipped));
    let first = kept.next().filter(|_| application.status.sync_code() == SyncCode::OutOfSync)?;
    let first = ObjectKey::new(&first.group, &first.kind, &first.namespace, &first.name);
    let others = match kept.count() {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    let advice = if sync.prune { "" } else { "; pass --prune to delete what is no longer declared" };
    Some(format!("{what} did not prune {first}{others}{advice}"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn neither_an_earlier_nor_a_later_operation_is_taken_for_the_requested_one() {
        let ours = json!({"sync": {"prune": true}, "initiatedBy": {"username": "ann"}});
        let state = |operation: &Value, phase, at| json!({"operation": operation, "phase": phase, "startedAt": at});
        let (old, new) = ("2026-01-01T00:00:00Z", "2026-01-01T00:01:00Z");
        let earlier = serde_json::from_value(state(&ours, "Failed", old)).unwrap();
        let automated = json!({"sync": {}, "initiatedBy": {"automated": true}});
        for (operation, stored, expected) in [
            (&ours, state(&ours, "Failed", old), "Queued"),
            (&ours, state(&ours, "Running", new), "Begun"),
            (&Value::Null, state(&ours, "Succeeded", new), "Begun"),
            (&Value::Null, state(&ours, "Failed", old), "Displaced"),
            (&Value::Null, state(&automated, "Succeeded", new), "Displaced"),
        ] {
            let application = json!({"operation": operation, "status": {"operationState": stored}});
            let application = serde_json::from_value(application).unwrap();
            let found = stage(&serde_json::from_value(ours.clone()).unwrap(), Some(&earlier), &application);
            assert!(format!("{found:?}").starts_with(expected), "{found:?}");
        }
    }

    #[test]
    fn an_object_is_selected_only_where_one_is_meant() {
        let resources: Vec<ResourceStatus> = serde_json::from_value(json!([
            {"kind": "Service", "namespace": "a", "name": "web"},
            {"group": "serving.knative.dev", "kind": "Service", "namespace": "b", "name": "web"},
        ]))
        .unwrap();
        let namespace = |wanted| select(&resources, wanted).ok().map(|found| found.namespace);
        assert_eq!(namespace("service/a/web").as_deref(), Some("a"));
        assert_eq!(namespace("Service.serving.knative.dev/web").as_deref(), Some("b"));
        assert_eq!([namespace("Service/web"), namespace("Service/api"), namespace("web")], [None, None, None]);
    }
}
