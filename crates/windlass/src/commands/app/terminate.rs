//! `windlass app terminate`.

use clap::Args;
use windlass_api::{Application, OperationPhase, Time};
use windlass_core::why::is_operating;

use super::progress::{Patience, Progress};
use super::{Outcome, Output};
use crate::client::{AppName, Client, ClientError};
use crate::commands::exit;

#[derive(Args)]
pub struct Terminate {
    /// NAME, or NAMESPACE/NAME
    name: AppName,
    /// Return as soon as the end is requested
    #[arg(long)]
    no_wait: bool,
    #[command(flatten)]
    patience: Patience,
}

fn is_terminating(application: &Application) -> bool {
    application.status.operation_state.as_ref().is_some_and(|state| state.phase == OperationPhase::Terminating)
}

fn running_since(application: &Application) -> Option<Time> {
    application.status.operation_state.as_ref().filter(|state| !state.phase.is_finished()).map(|state| state.started_at)
}

pub async fn run(client: &Client, options: Terminate, output: Output) -> Outcome {
    let name = &options.name;
    let mut progress = Progress::new(client.application(name, "").await?);
    if !is_operating(&progress.application) {
        return progress.fail(output, exit::NO, &format!("{name} has no sync under way"));
    }
    let terminated = running_since(&progress.application);
    let started_at = terminated.map(|time| time.to_string()).unwrap_or_default();
    client.delete(name.route(&["operation"]).with("startedAt", started_at)).await?;
    progress.application = client.application(name, "").await?;
    if options.no_wait {
        return progress.succeed(output, format!("The end of the sync of {name} is requested."));
    }
    let mut watcher = client.watch(&progress.application);
    // A server that has yet to see the request shows the same sync as running. A later sync has another start.
    let goes_on = |now: &Application| is_terminating(now) || (terminated.is_some() && running_since(now) == terminated);
    let waiting = async {
        while goes_on(&progress.application) {
            let Some(application) = watcher.next().await? else { break };
            progress.see(application);
        }
        Ok::<_, ClientError>(())
    };
    match options.patience.limit(waiting).await.transpose()? {
        Some(()) => progress.succeed(output, format!("The sync of {name} has ended. What it had written stays.")),
        None => {
            let summary = format!("timed out waiting for the sync of {name} to end");
            progress.fail_and_explain(client, name, output, exit::TIMED_OUT, &summary).await
        }
    }
}
