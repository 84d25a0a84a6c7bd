//! `windlass app wait`.

use clap::Args;
use windlass_api::{Application, HealthCode, SyncCode};
use windlass_core::status::last_revisions;
use windlass_core::why::is_operating;

use super::batch::{Batch, Selection};
use super::progress::{Patience, Progress};
use super::{Outcome, Output, Refresh, show};
use crate::client::{AppName, Client, ClientError};
use crate::commands::exit;
use crate::terminal::Line;

#[derive(Args)]
pub struct Wait {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    refresh: Refresh,
    #[command(flatten)]
    goal: Goal,
    #[command(flatten)]
    patience: Patience,
}

/// What to wait for. No flag means all three.
#[derive(Args, Default)]
pub struct Goal {
    /// Wait only for Synced; may be combined with --health and --operation
    #[arg(long)]
    sync: bool,
    /// Wait only for Healthy
    #[arg(long)]
    health: bool,
    /// Wait only for the end of the sync that is under way
    #[arg(long)]
    operation: bool,
}

/// How a wait ended, other than by time.
#[derive(Debug, PartialEq)]
pub enum End {
    Reached,
    Lost(String),
}

impl Goal {
    fn wants(&self, part: bool) -> bool {
        part || !(self.sync || self.health || self.operation)
    }

    /// `before` is the state that was seen last. Only what goes wrong during the wait ends it, because a fault that was
    /// there from the start may be what the awaited commit fixes.
    fn judge(&self, before: &Application, now: &Application) -> Option<End> {
        let status = &now.status;
        let last = status.operation_state.as_ref().filter(|_| !is_operating(now));
        let is_new = |state: &&_| is_operating(before) || before.status.operation_state.as_ref() != Some(*state);
        let is_real =
            |state: &&windlass_api::OperationState| state.operation.sync.as_ref().is_none_or(|sync| !sync.dry_run);
        if let Some(failed) = last.filter(is_new).filter(is_real).filter(|state| state.phase.is_failure()) {
            return Some(End::Lost(format!("the sync failed: {}", failed.message)));
        }
        let is_degraded = |application: &Application| application.status.health_code() == HealthCode::Degraded;
        if self.wants(self.health) && is_degraded(now) && !is_degraded(before) {
            return Some(End::Lost(format!("{} has become Degraded", now.metadata.name)));
        }
        // After an edit of the spec, the status is about the old sources until the next comparison.
        let is_current = !last_revisions(now).is_empty();
        let is_reached = (!self.wants(self.sync) || (is_current && status.sync_code() == SyncCode::Synced))
            && (!self.wants(self.health) || status.health_code() == HealthCode::Healthy)
            && (!self.wants(self.operation) || !is_operating(now));
        is_reached.then_some(End::Reached)
    }

    pub async fn pursue(&self, client: &Client, progress: &mut Progress) -> Result<End, ClientError> {
        let first = progress.application.clone();
        if let Some(end) = self.judge(&first, &first) {
            return Ok(end);
        }
        let mut watcher = client.watch(&first);
        progress.see(first);
        while let Some(application) = watcher.next().await? {
            let end = self.judge(&progress.application, &application);
            progress.see(application);
            if let Some(end) = end {
                return Ok(end);
            }
        }
        Ok(End::Lost(format!("{} was deleted", progress.application.metadata.name)))
    }
}

pub async fn run(client: &Client, options: Wait, output: Output) -> Outcome {
    let batch = options.selection.batch(client).await?;
    batch.run(batch.names.iter().map(|name| wait_for(client, &batch, name, &options, output)).collect(), output).await
}

async fn wait_for(client: &Client, batch: &Batch, name: &AppName, options: &Wait, output: Output) -> Outcome {
    let mut progress = batch.progress(name, Application::default());
    let waiting = async {
        progress.application = client.application(name, options.refresh.kind()).await?;
        options.goal.pursue(client, &mut progress).await
    };
    let end = options.patience.limit(waiting).await.transpose()?;
    conclude(client, name, &progress, end, output).await
}

pub async fn conclude(
    client: &Client,
    name: &AppName,
    progress: &Progress,
    end: Option<End>,
    output: Output,
) -> Outcome {
    match end {
        Some(End::Reached) => progress.succeed(output, standing(name, &progress.application)),
        Some(End::Lost(cause)) => progress.fail_and_explain(client, name, output, exit::NO, &cause).await,
        None if progress.application.metadata.name.is_empty() => {
            progress.fail(output, exit::TIMED_OUT, &format!("timed out before {name} was read or refreshed"))
        }
        None => {
            progress
                .fail_and_explain(client, name, output, exit::TIMED_OUT, &format!("timed out waiting for {name}"))
                .await
        }
    }
}

pub fn standing(name: &AppName, application: &Application) -> Line {
    let status = &application.status;
    let revision = show::short(last_revisions(application));
    let at = if revision.is_empty() { String::new() } else { format!(" at {revision}") };
    let line = Line::from(format!("{name} is ")).and(Line::status(status.sync_code())).and(" and ");
    line.and(Line::status(status.health_code())).and(at).and(".")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn state(health: &str, phase: &str) -> Application {
        let sync = json!({"status": "Synced", "revision": "abc", "comparedTo": {}});
        let status = json!({"sync": sync, "health": {"status": health}, "operationState": {"phase": phase}});
        serde_json::from_value(json!({"status": status})).unwrap()
    }

    #[test]
    fn only_what_goes_wrong_during_the_wait_ends_it() {
        let judge = |before: (&str, &str), now: (&str, &str)| {
            Goal::default().judge(&state(before.0, before.1), &state(now.0, now.1)).map(|end| end == End::Reached)
        };
        assert_eq!(judge(("Degraded", "Failed"), ("Degraded", "Failed")), None);
        assert_eq!(judge(("Degraded", "Failed"), ("Healthy", "Running")), None);
        assert_eq!(judge(("Healthy", "Running"), ("Healthy", "Succeeded")), Some(true));
        assert_eq!(judge(("Healthy", "Running"), ("Healthy", "Failed")), Some(false));
        assert_eq!(judge(("Progressing", "Succeeded"), ("Degraded", "Succeeded")), Some(false));
    }

    #[test]
    fn a_status_about_the_sources_before_an_edit_is_not_synced() {
        let mut edited = state("Healthy", "Succeeded");
        edited.spec.source = Some(windlass_api::ApplicationSource::default());
        assert_eq!(Goal::default().judge(&edited, &edited), None);
    }
}
