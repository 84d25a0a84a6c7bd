//! `windlass app delete`.

use clap::{Args, ValueEnum};
use windlass_api::{Application, HealthCode};

use super::progress::{Patience, Progress};
use super::{Outcome, Output, show};
use crate::client::{AppName, Client, ClientError};
use crate::commands::exit;
use crate::terminal::{Line, WARN, prompt};

#[derive(Args)]
pub struct Delete {
    /// NAME, or NAMESPACE/NAME
    name: AppName,
    /// What happens to its objects
    #[arg(long, value_enum, default_value = "foreground", value_name = "HOW")]
    cascade: Cascade,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    /// Return as soon as the deletion is requested
    #[arg(long)]
    no_wait: bool,
    #[command(flatten)]
    patience: Patience,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Cascade {
    /// Delete them, and wait for what they own, such as Pods
    Foreground,
    /// Delete them, and leave what they own to Kubernetes
    Background,
    /// Keep them, and delete only the Application
    #[value(alias = "false")]
    Orphan,
}

pub async fn run(client: &Client, options: Delete, output: Output) -> Outcome {
    let name = &options.name;
    let application: Application = client.application(name, "").await?;
    if let Some(set) = application.metadata.owner_references.iter().find(|owner| owner.kind == "ApplicationSet") {
        Line::styled(WARN, format!("The ApplicationSet {} owns {name}, and may create it again.", set.name)).tell();
    }
    let healths =
        application.status.resources.iter().map(|resource| resource.health.as_ref().map(|health| health.status));
    let objects = match healths.filter(|health| *health != Some(HealthCode::Missing)).count() {
        1 => "its 1 object".to_owned(),
        count => format!("its {count} objects"),
    };
    let fate = if options.cascade == Cascade::Orphan { "and KEEP" } else { "AND" };
    let cluster = show::cluster(&application);
    prompt::confirm(options.yes, &format!("Delete {name} on {}, {fate} {objects} in {cluster}?", client.place()))?;

    let route = name.route(&[]).with("cascade", options.cascade != Cascade::Orphan);
    let route = match options.cascade {
        Cascade::Foreground => route.with("propagationPolicy", "foreground"),
        Cascade::Background => route.with("propagationPolicy", "background"),
        Cascade::Orphan => route,
    };
    client.delete(route).await?;
    let mut watcher = client.watch(&application);
    let mut progress = Progress::new(application);
    if options.no_wait {
        return progress.succeed(output, format!("The deletion of {name} is requested."));
    }
    let waiting = async {
        while let Some(application) = watcher.next().await? {
            progress.conditions(&application);
            progress.application = application;
        }
        Ok::<_, ClientError>(())
    };
    match options.patience.limit(waiting).await.transpose()? {
        Some(()) if options.cascade == Cascade::Orphan => {
            progress.succeed(output, format!("Deleted {name}, and kept {objects}."))
        }
        Some(()) => progress.succeed(output, format!("Deleted {name}.")),
        None => {
            let summary = format!("timed out waiting for {name} to go; the deletion goes on");
            progress.fail_and_explain(client, name, output, exit::TIMED_OUT, &summary).await
        }
    }
}
