//! `windlass action`.

use clap::Subcommand;
use serde_json::json;
use windlass_core::object::ObjectKey;
use windlass_core::yaml;
use windlass_sandbox::Action;

use super::trial::{Output, Trial};
use super::{Outcome, print, sandbox_worker};

#[derive(Subcommand)]
pub enum ActionCommand {
    /// List the actions that the object offers
    List(Trial),
    /// Print what an action would create or change; nothing is applied
    Run {
        #[command(flatten)]
        trial: Trial,
        /// The action's name
        action: String,
        /// A parameter for the action; may be repeated
        #[arg(long = "param", value_name = "NAME=VALUE", value_parser = parameter)]
        parameters: Vec<(String, String)>,
    },
}

fn parameter(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("write it as NAME=VALUE")
}

pub async fn run(command: ActionCommand) -> Outcome {
    match command {
        ActionCommand::List(trial) => list(trial).await,
        ActionCommand::Run { trial, action, parameters } => run_action(trial, &action, parameters).await,
    }
}

async fn list(trial: Trial) -> Outcome {
    let (object, checks) = trial.load()?;
    let actions = sandbox_worker::sandbox()?.discover_actions(&checks.action_discovery(&object), &object).await?;
    print(&match trial.output {
        Output::Json => format!("{}\n", json!(actions)),
        Output::Text if actions.is_empty() => format!("{} offers no actions\n", ObjectKey::of(&object)),
        Output::Text => actions.iter().map(line).collect(),
    })
}

fn line(action: &Action) -> String {
    let parameters: String = action.params.iter().map(|name| format!(" --param {name}=VALUE")).collect();
    format!("{}{parameters}{}\n", action.name, if action.disabled { " (disabled)" } else { "" })
}

async fn run_action(trial: Trial, name: &str, parameters: Vec<(String, String)>) -> Outcome {
    let (object, checks) = trial.load()?;
    let script = checks.action(&object, name).ok_or_else(|| {
        let kind = ObjectKey::of(&object).group_kind();
        format!("{kind} has no action {name:?}; define it in --argocd-cm or --checks-dir")
    })?;
    let effects = sandbox_worker::sandbox()?.run_action(&script, &object, &parameters.into_iter().collect()).await?;
    print(&match trial.output {
        Output::Json => format!("{}\n", json!(effects)),
        Output::Text => yaml::to_string(&json!(effects)),
    })
}
