//! `windlass notifications test`. It works straight through a kubeconfig, since it needs the services' Secret.

use std::path::PathBuf;

use clap::{ArgGroup, Args, Subcommand};
use serde_json::{Value, json};
use windlass_core::object::ApplicationKey;
use windlass_inspect::Context;
use windlass_notify::{Config, Destination, Repository, SendError, Subject};

use super::{Outcome, exit, sandbox_worker, trial};
use crate::client::{Allowances, AppName, Kube};
use crate::terminal::{BAD, BOLD, Line, PLAIN, Page, WARN};

#[derive(Args)]
pub struct Notifications {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    kube: Kube,
}

#[derive(Subcommand)]
enum Command {
    /// Show one message about an Application, or send it; nothing is recorded
    Test(Test),
}

#[derive(Args)]
#[command(group = ArgGroup::new("what").required(true))]
struct Test {
    /// NAME or NAMESPACE/NAME
    application: AppName,
    /// Use the templates of this trigger's first condition that holds, or else of its first
    #[arg(long, group = "what", value_name = "NAME")]
    trigger: Option<String>,
    /// Use these templates
    #[arg(long, group = "what", value_name = "NAMES", value_delimiter = ',')]
    template: Vec<String>,
    /// Whom the message is for, such as slack:releases
    #[arg(long, value_name = "SERVICE[:RECIPIENT]")]
    to: String,
    /// Send the message, once
    #[arg(long)]
    send: bool,
    /// Use the argocd-notifications-cm in this file in place of the cluster's; `-` is standard input
    #[arg(long, value_name = "FILE")]
    config_map: Option<PathBuf>,
}

pub async fn run(Notifications { command: Command::Test(test), kube }: Notifications) -> Outcome {
    let data = test.config_map.as_deref().map(trial::read_settings).transpose()?;
    let data_dir = tempfile::Builder::new().prefix("windlass-").tempdir()?;
    let options = kube.options(data_dir.path(), Allowances::default());
    let context = Context::connect(kube.api().await?, options, sandbox_worker::sandbox()?).await?;
    let objects = context.store.settings_objects.borrow().clone().ok_or("the settings cannot be read")?;
    let config = data.map_or_else(|| Config::of(&objects), |data| Config::with_data(&objects, &data));

    let AppName { namespace, name } = test.application.clone();
    let key = ApplicationKey { namespace: if namespace.is_empty() { kube.namespace } else { namespace }, name };
    let missing = || {
        let ApplicationKey { namespace, name } = &key;
        format!("there is no Application {name} in {namespace}; see --namespace and --application-namespaces")
    };
    let subject = Subject::of(&context.store, context.store.applications.get(&key).ok_or_else(missing)?, Vec::new());
    try_message(&test, &context, &config, &subject).await.map_err(|error| config.mask(&error.to_string()).into())
}

async fn try_message(test: &Test, context: &Context, config: &Config, subject: &Subject) -> Outcome {
    let (destination, mut repository) = (Destination::parse(&test.to), Repository::default());
    let (mut notes, mut page, mut templates) = (Page::default(), Page::default(), test.template.clone());
    for warning in config.warnings() {
        notes.paragraph(Line::styled(WARN, "warning: "), PLAIN, &warning);
    }
    notes.tell();
    if let Some(trigger) = &test.trigger {
        let conditions = repository.evaluate(context, (config, subject), |run| run.conditions(trigger)).await??;
        let chosen = conditions.iter().find(|(holds, _)| *holds).or(conditions.first());
        let (holds, sends) = chosen.ok_or_else(|| format!("the trigger {trigger} has no condition"))?;
        let verdict = format!("{trigger} {} now", if *holds { "holds" } else { "does not hold" });
        page.paragraph(Line::styled(BOLD, "trigger: "), PLAIN, &verdict);
        templates.clone_from(sends);
    }
    let message = repository.evaluate(context, (config, subject), |run| run.render(&templates, &destination)).await??;
    show(&mut page, config, "message", &json!(message.message));
    show(&mut page, config, &destination.service, &message.fields);
    page.print()?;
    if !test.send {
        return exit::answer(true);
    }
    match config.send(&destination, &message).await {
        Ok(()) => Page::of(format!("Sent to {destination}.")).print().map(|_| exit::answer(true))?,
        Err(SendError::Invalid(reason)) => Err(format!("cannot send to {destination}: {reason}").into()),
        Err(error) => {
            let (mut page, reason) = (Page::default(), config.mask(&error.to_string()));
            page.paragraph(Line::styled(BAD, format!("{destination} did not take it: ")), PLAIN, &reason);
            page.tell();
            exit::answer(false)
        }
    }
}

/// A paragraph for each field that is not empty.
fn show(page: &mut Page, config: &Config, path: &str, value: &Value) {
    let text = match value {
        Value::Object(fields) => {
            return fields.iter().for_each(|(name, field)| show(page, config, &format!("{path}.{name}"), field));
        }
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    if !text.is_empty() {
        page.paragraph(Line::styled(BOLD, format!("{path}: ")), PLAIN, &config.mask(&text));
    }
}
