//! `windlass app delete`.

use clap::{Args, ValueEnum};
use windlass_api::{Application, HealthCode};
use windlass_reconcile::plan::Plan;

use super::progress::{Patience, Progress};
use super::{Outcome, Output, confirm, show};
use crate::client::{AppName, Client, ClientError, Route};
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
    /// Do not ask, and go ahead only if the plan is this one, which was shown before
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    plan: Option<String>,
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

impl Cascade {
    fn ask_of(self, route: Route) -> Route {
        match self {
            Self::Foreground => route.with("cascade", true).with("propagationPolicy", "foreground"),
            Self::Background => route.with("cascade", true).with("propagationPolicy", "background"),
            Self::Orphan => route.with("cascade", false),
        }
    }
}

/// Shows the plan, and returns its id if the user agrees.
async fn ask(
    client: &Client,
    options: &Delete,
    application: &Application,
) -> Result<String, Box<dyn std::error::Error + Send + Sync>> {
    let name = &options.name;
    let plan: Plan = client.get(options.cascade.ask_of(name.route(&["deletion-plan"]))).await?;
    confirm::show(name, &plan);
    if plan.id.is_empty() {
        return Err(
            "nothing was deleted; pass --cascade orphan to keep its objects, or --yes to go without a plan".into()
        );
    }
    let fate = if options.cascade == Cascade::Orphan { "and KEEP its objects" } else { "AND these objects" };
    prompt::confirm(false, &format!("Delete {name} on {}, {fate} in {}?", client.place(), show::cluster(application)))?;
    Ok(plan.id)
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
    let plan = match &options.plan {
        None if !options.yes => ask(client, &options, &application).await?,
        given => given.clone().unwrap_or_default(),
    };
    client.delete(options.cascade.ask_of(name.route(&[])).with("plan", plan)).await?;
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
