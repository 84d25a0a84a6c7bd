//! `windlass app`.

mod actions;
mod approve;
mod batch;
mod confirm;
mod delete;
mod diff;
mod logs;
mod object;
mod pause;
mod progress;
mod show;
mod sync;
mod terminate;
mod tree;
mod wait;
mod why;

use clap::{Args, Subcommand};

use super::Outcome;
use super::trial::Output;
use crate::client::{AppName, Connect};

#[derive(Args)]
pub struct App {
    #[command(subcommand)]
    command: Command,
    #[arg(long, short, global = true, value_enum, default_value = "text", value_name = "FORMAT")]
    output: Output,
    #[command(flatten)]
    connect: Connect,
}

#[derive(Subcommand)]
enum Command {
    /// List Applications
    #[command(alias = "ls")]
    List(show::List),
    /// Show an Application, its last sync and its objects
    Get(Target),
    /// Show an Application's objects with all that they own, down to the Pods
    Tree(Target),
    /// Show what a sync would change; exits with 1 if that is anything
    Diff(Target),
    /// Say why an Application is not Synced and Healthy; exits with 1 if it is not
    Why(Target),
    /// Sync Applications and follow the syncs; exits with 1 if one fails
    Sync(sync::Sync),
    /// Wait until Applications are Synced and Healthy, with no sync under way
    Wait(wait::Wait),
    /// End the sync that is under way; exits with 1 if there is none
    Terminate(terminate::Terminate),
    /// List or run the actions of an Application's objects, such as restart
    #[command(subcommand)]
    Actions(actions::Actions),
    /// List an Application's past syncs
    History(Target),
    /// Sync to an entry of the history
    Rollback(sync::Rollback),
    /// Stop automated sync and self-heal for a while
    Pause(pause::Pause),
    /// End a pause, and a rollback that holds
    Resume(batch::Selection),
    /// Review and approve the changes that an Application holds back
    Approve(approve::Approve),
    /// Print the logs of an Application's Pods
    Logs(logs::Logs),
    /// Delete an Application and its objects
    #[command(alias = "rm")]
    Delete(delete::Delete),
}

/// The Application to look at.
#[derive(Args)]
struct Target {
    /// NAME, or NAMESPACE/NAME
    name: AppName,
    #[command(flatten)]
    refresh: Refresh,
}

#[derive(Args)]
struct Refresh {
    /// Fetch the sources first
    #[arg(long)]
    refresh: bool,
    /// Fetch the sources first, and render them without the cache
    #[arg(long)]
    hard_refresh: bool,
}

impl Target {
    fn refresh(&self) -> &'static str {
        self.refresh.kind()
    }
}

impl Refresh {
    fn kind(&self) -> &'static str {
        match (self.hard_refresh, self.refresh) {
            (true, _) => "hard",
            (false, true) => "normal",
            (false, false) => "",
        }
    }
}

pub async fn run(App { command, output, connect }: App) -> Outcome {
    let client = &connect.client(super::sandbox_worker::sandbox()?).await?;
    match command {
        Command::List(options) => show::list(client, options, output).await,
        Command::Get(target) => show::get(client, target, output).await,
        Command::Tree(target) => tree::run(client, target, output).await,
        Command::Diff(target) => diff::run(client, target, output).await,
        Command::Why(target) => why::run(client, target, output).await,
        Command::Sync(options) => sync::sync(client, options, output).await,
        Command::Wait(options) => wait::run(client, options, output).await,
        Command::Terminate(options) => terminate::run(client, options, output).await,
        Command::Actions(options) => actions::run(client, options, output).await,
        Command::History(target) => show::history(client, target, output).await,
        Command::Rollback(options) => sync::rollback(client, options, output).await,
        Command::Pause(options) => pause::pause(client, options, output).await,
        Command::Resume(selection) => pause::resume(client, selection, output).await,
        Command::Approve(options) => approve::run(client, options, output).await,
        Command::Logs(options) => logs::run(client, options, output).await,
        Command::Delete(options) => delete::run(client, options, output).await,
    }
}
