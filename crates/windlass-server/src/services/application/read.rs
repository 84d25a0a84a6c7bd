//! One Application, and what is known around it: its windows and its revisions.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use windlass_api::names::annotation::{REFRESH, SKIP_RECONCILE};
use windlass_api::{AppProject, Application, ApplicationSource, SyncWindow, Time};
use windlass_cluster::watch::ordinal;
use windlass_core::object::ApplicationKey;
use windlass_core::object::{items, text};
use windlass_core::project::{Bounds, windows};
use windlass_core::why::Windows;
use windlass_inspect::Context;
use windlass_store::applications_in;
use windlass_wire::messages::application::{ApplicationSyncWindow, ApplicationSyncWindowsResponse};
use windlass_wire::messages::{ChartDetails, OCIMetadata, RevisionMetadata};

use super::list::Query;
use super::{Named, known};
use crate::{Caller, Code, Error};

const REFRESH_TIMEOUT: Duration = Duration::from_secs(180);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RevisionQuery {
    #[serde(flatten)]
    named: Named,
    revision: String,
    source_index: usize,
    /// An entry of the history whose sources count in place of the spec's.
    version_id: Option<i64>,
}

pub async fn get(caller: Caller, query: Query) -> Result<Arc<Application>, Error> {
    let project = match query.projects() {
        [] => String::new(),
        [project] => project.clone(),
        _ => return Err(Error::invalid("name one project at most")),
    };
    let named = Named { name: query.name, app_namespace: query.app_namespace, project };
    let Some(kind) = query.refresh.filter(|kind| kind != "false") else { return named.find(&caller, "get").await };
    let application = named.fetch(&caller, "get").await?;
    if application
        .metadata
        .annotation(SKIP_RECONCILE)
        .is_some_and(|flag| flag == "1" || flag.eq_ignore_ascii_case("true"))
    {
        return Err(Error::precondition(format!("the Application has {SKIP_RECONCILE}, so it is not refreshed")));
    }
    let refreshed = tokio::time::timeout(REFRESH_TIMEOUT, refresh(caller.context(), application, kind == "hard")).await;
    let late = |_| Error::new(Code::DeadlineExceeded, "the refresh has not ended in time; is the controller running?");
    let refreshed = refreshed.map_err(late)??;
    named.admit(&caller, "get", refreshed.as_deref())?;
    refreshed.ok_or_else(Error::denied)
}

/// Returns the Application once a refresh that was asked for after this call is done, unless it is deleted first.
async fn refresh(
    context: &Context,
    mut application: Arc<Application>,
    is_hard: bool,
) -> Result<Option<Arc<Application>>, Error> {
    let key = ApplicationKey::of(&application.metadata);
    let is_served = |found: &Application| found.metadata.annotation(REFRESH).is_none();
    let covers =
        |found: &Application| found.metadata.annotation(REFRESH).is_some_and(|kind| !is_hard || kind == "hard");
    if covers(&application) {
        // That refresh may have fetched before the commit that this caller wants to see.
        let has_ended = |found: &Application| !covers(found);
        let Some(later) = await_state(context, &application, has_ended).await else { return Ok(None) };
        application = context.store.applications.get(&key).unwrap_or(later);
    }
    if !covers(&application) {
        let patch = json!({"metadata": {"annotations": {REFRESH: if is_hard { "hard" } else { "normal" }}}});
        application = match context.store.api.merge_patch(&applications_in(&key.namespace), &key.name, &patch).await {
            Err(error) if error.is_not_found() => return Ok(None),
            patched => Arc::new(known(&patched?)?),
        };
    }
    Ok(await_state(context, &application, is_served).await)
}

/// Waits for a state of the Application that is no older than `since`. None means that it was deleted.
pub(super) async fn await_state(
    context: &Context,
    since: &Application,
    is_wanted: impl Fn(&Application) -> bool,
) -> Option<Arc<Application>> {
    let (key, applications) = (ApplicationKey::of(&since.metadata), &context.store.applications);
    let (mut changes, version) = (applications.subscribe(), ordinal(&since.metadata.resource_version));
    loop {
        if applications.just_deleted(&key).is_some_and(|last| last.metadata.uid == since.metadata.uid) {
            return None;
        }
        let current = applications.get(&key).filter(|found| ordinal(&found.metadata.resource_version) >= version);
        if let Some(found) = current.filter(|found| is_wanted(found)) {
            return Some(found);
        }
        while changes.recv().await.is_ok_and(|changed| changed != key) {}
    }
}

/// Also says whether a manual sync may start now.
pub async fn windows_of(caller: &Caller, application: &Application) -> Result<(Windows, bool), Error> {
    let (project, cluster) = caller.context().admit(application).await?;
    let (bounds, now) = (Bounds { project: &project, cluster: &cluster }, Timestamp::now());
    let assigned = || project.spec.sync_windows.iter().filter(|window| windows::applies(window, bounds, application));
    let active = assigned().filter(|window| windows::is_open(window, now) == Ok(true)).cloned().collect();
    let found = Windows { assigned_windows: Some(assigned().cloned().collect()), active_windows: Some(active) };
    Ok((found, windows::check(bounds, application, true, now).is_ok()))
}

pub(super) async fn sync_windows(caller: Caller, named: Named) -> Result<ApplicationSyncWindowsResponse, Error> {
    let (windows, can_sync) = windows_of(&caller, &*named.find(&caller, "get").await?).await?;
    let shown = |SyncWindow { kind, schedule, duration, manual_sync, .. }| ApplicationSyncWindow {
        kind,
        schedule,
        duration,
        manual_sync,
    };
    Ok(ApplicationSyncWindowsResponse {
        active_windows: windows.active_windows.into_iter().flatten().map(shown).collect(),
        assigned_windows: windows.assigned_windows.into_iter().flatten().map(shown).collect(),
        can_sync,
    })
}

impl RevisionQuery {
    /// The source at the revision asked for, and the project whose credentials open it.
    async fn source(&self, caller: &Caller) -> Result<(ApplicationSource, Arc<AppProject>), Error> {
        let application = self.named.find(caller, "get").await?;
        let sources = match self.version_id {
            None => application.spec.all_sources(),
            Some(id) => {
                let entry = application.status.history.iter().find(|entry| entry.id == id);
                entry.ok_or_else(|| Error::invalid(format!("the history has no entry {id}")))?.all_sources()
            }
        };
        let source = sources.get(self.source_index);
        let source = source.ok_or_else(|| Error::invalid(format!("there is no source {}", self.source_index)))?;
        let (project, cluster) = caller.context().admit(&application).await?;
        Bounds { project: &project, cluster: &cluster }
            .check_repository(&source.repo_url)
            .map_err(Error::precondition)?;
        Ok((ApplicationSource { target_revision: self.revision.clone(), ..source.clone() }, project))
    }
}

pub async fn revision_metadata(caller: Caller, query: RevisionQuery) -> Result<RevisionMetadata, Error> {
    let (source, project) = query.source(&caller).await?;
    if !source.chart.is_empty() || source.repo_url.starts_with("oci://") {
        return Err(Error::invalid("this source is no Git repository, so it has no commits"));
    }
    let commit = caller.context().sources.commit(&source.repo_url, &query.revision, &project).await;
    let commit = commit.map_err(Error::precondition)?;
    Ok(RevisionMetadata {
        author: commit.author,
        date: commit.date.map(Time::from),
        tags: commit.tags,
        message: commit.message,
        signature_info: commit.signature,
        ..RevisionMetadata::default()
    })
}

pub async fn chart_details(caller: Caller, query: RevisionQuery) -> Result<ChartDetails, Error> {
    let (source, project) = query.source(&caller).await?;
    if source.chart.is_empty() {
        return Err(Error::invalid("this source names no chart"));
    }
    let chart =
        caller.context().sources.chart_metadata(source, &project.metadata.name).await.map_err(Error::precondition)?;
    let person = |person: &Value| match text(&person["email"]) {
        "" => text(&person["name"]).to_owned(),
        email => format!("{} <{email}>", text(&person["name"])).trim().to_owned(),
    };
    let maintainers: Vec<String> = items(&chart["maintainers"]).iter().map(person).collect();
    Ok(ChartDetails { description: text(&chart["description"]).into(), home: text(&chart["home"]).into(), maintainers })
}

pub async fn oci_metadata(caller: Caller, query: RevisionQuery) -> Result<OCIMetadata, Error> {
    let (source, project) = query.source(&caller).await?;
    let is_chart_in_registry = !source.chart.is_empty() && !source.repo_url.contains("://");
    if !is_chart_in_registry && !source.repo_url.starts_with("oci://") {
        return Err(Error::invalid("this source is not in an OCI registry"));
    }
    let annotations = caller.context().sources.artifact_annotations(source, &project.metadata.name).await;
    let mut annotations = annotations.map_err(Error::precondition)?;
    let mut take = |name: &str| annotations.remove(name).unwrap_or_default();
    Ok(OCIMetadata {
        created_at: take("created"),
        authors: take("authors"),
        image_url: take("url"),
        docs_url: take("documentation"),
        source_url: take("source"),
        version: take("version"),
        description: take("description"),
    })
}
