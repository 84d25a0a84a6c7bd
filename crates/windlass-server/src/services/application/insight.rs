//! Why an Application is as it is, and what it has deployed.

use futures::StreamExt;
use jiff::Timestamp;

use windlass_api::{Application, ApplicationSource, OperationPhase, RevisionHistory, Time};
use windlass_core::project::Bounds;
use windlass_core::record::Record;
use windlass_core::shards::shard_of;
use windlass_core::why::{self, Explanation, Topic, Windows};
use windlass_inspect::Inspector;
use windlass_wire::messages::history::{self, Commit, Entry};

use super::approvals::Held;
use super::{Named, activity, incident, operation, read};
use crate::{Caller, Error};

const CONCURRENCY: usize = 4;

/// The tree and the windows may be out of reach for the very reason that is asked for, so neither is required.
pub(super) async fn why(caller: Caller, named: Named) -> Result<Explanation, Error> {
    let application = named.find(&caller, "get").await?;
    let (store, settings) = (caller.store(), caller.store().settings.borrow().clone());
    let controller = store.leases.controller(shard_of(&application, &settings)).await;
    let doubt = controller.reason(&application, settings.polling, Timestamp::now());
    let plain = why::explain(&application, &[], &Windows::default());
    if plain.settled {
        return Ok(plain.doubted(&application, doubt));
    }
    let tree = async { Inspector::open(caller.context(), application.clone()).await?.tree().await };
    let (tree, windows) = tokio::join!(tree, read::windows_of(&caller, &application));
    let mut explanation = why::explain(&application, &tree.unwrap_or_default().nodes, &windows.unwrap_or_default().0);
    let approval = explanation.reasons.iter_mut().find(|reason| reason.topic == Topic::Approval);
    if let Some((reason, held)) = approval.zip(Held::of(&caller, &application)) {
        reason.details = held.with_changes(&caller).await.summary;
    }
    Ok(explanation.doubted(&application, doubt))
}

/// The newest comes first.
pub(super) async fn history(caller: Caller, named: Named) -> Result<history::List, Error> {
    let application = named.find(&caller, "get").await?;
    let entries: Vec<_> =
        application.status.history.iter().rev().map(|one| entry(&caller, &application, one)).collect();
    let mut items: Vec<Entry> = futures::stream::iter(entries).buffered(CONCURRENCY).collect().await;
    let (journal, status) = (Record::of(&application).journal, &application.status);
    let [current, previous] =
        [journal.current_entry(status), journal.previous_entry(status)].map(|entry| entry.map(|entry| entry.id));
    for item in &mut items {
        let id = item.revision_history.id;
        item.is_rollback = journal.rollback_ids.contains(&id);
        (item.is_current, item.is_previous) = (current == Some(id), previous == Some(id));
    }
    let obstacle = |checked: Result<(), Error>| checked.err().map(|obstacle| obstacle.message).unwrap_or_default();
    Ok(history::List {
        items,
        rollback_obstacle: obstacle(operation::check_may_roll_back(&application)),
        held_rollback_obstacle: obstacle(incident::check_may_roll_back(&application)),
        unfinished: journal
            .last_sync(status)
            .filter(|last| last.phase != OperationPhase::Succeeded)
            .map(activity::outcome),
    })
}

async fn entry(caller: &Caller, application: &Application, stored: &RevisionHistory) -> Entry {
    let mut commits = Vec::new();
    for (source, revision) in stored.all_sources().iter().zip(stored.all_revisions()) {
        let described = describe(caller, application, source, revision).await;
        let commit = described.unwrap_or_else(|error| Commit { problem: error.message, ..Commit::default() });
        commits.push(Commit {
            repo_url: windlass_core::redact::url(&source.repo_url),
            revision: revision.clone(),
            ..commit
        });
    }
    Entry { revision_history: stored.clone(), commits, ..Entry::default() }
}

async fn describe(
    caller: &Caller,
    application: &Application,
    source: &ApplicationSource,
    revision: &str,
) -> Result<Commit, Error> {
    if !source.chart.is_empty() || source.repo_url.starts_with("oci://") {
        return Ok(Commit { chart: source.chart.clone(), ..Commit::default() });
    }
    let (project, cluster) = caller.context().admit(application).await?;
    Bounds { project: &project, cluster: &cluster }.check_repository(&source.repo_url).map_err(Error::precondition)?;
    let commit = caller.context().sources.commit(&source.repo_url, revision, &project).await;
    let commit = commit.map_err(Error::precondition)?;
    Ok(Commit {
        author: commit.author,
        date: commit.date.map(Time::from),
        tags: commit.tags,
        message: commit.message,
        ..Commit::default()
    })
}
