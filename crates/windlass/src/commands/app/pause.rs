//! `windlass app pause` and `windlass app resume`.

use clap::Args;
use serde_json::{Value, json};
use windlass_api::Application;

use super::batch::Selection;
use super::{Outcome, Output};
use crate::client::Client;

#[derive(Args)]
pub struct Pause {
    #[command(flatten)]
    selection: Selection,
    /// End the pause after this long, such as 2h [default: never]
    #[arg(long = "for", value_name = "DURATION", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    duration: Option<String>,
    /// What others will read in the Application's status
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    reason: String,
}

pub async fn pause(client: &Client, Pause { selection, duration, reason }: Pause, output: Output) -> Outcome {
    let request = json!({"duration": duration.unwrap_or_default(), "reason": reason});
    post(client, &selection, ("pause", request), output).await
}

pub async fn resume(client: &Client, selection: Selection, output: Output) -> Outcome {
    post(client, &selection, ("resume", json!({})), output).await
}

async fn post(client: &Client, selection: &Selection, (call, request): (&str, Value), output: Output) -> Outcome {
    let batch = &selection.batch(client).await?;
    let tasks = batch.names.iter().map(|name| {
        let mut request = request.clone();
        request["appNamespace"] = name.namespace.as_str().into();
        async move {
            let application: Application = client.post(name.bare_route(&[call]), &request).await?;
            let summary = match windlass_core::pause::Pause::of(&application, jiff::Timestamp::now()) {
                Some(pause) => format!("For {name}, {pause}"),
                None => format!("{name} is neither paused nor held at a rollback."),
            };
            batch.progress(name, application).succeed(output, summary)
        }
    });
    batch.run(tasks.collect(), output).await
}
