//! `windlass app approve`.

use clap::Args;
use serde::Deserialize;
use serde_json::{Value, json};
use windlass_api::Application;
use windlass_core::approval::Hold;
use windlass_core::record::Record;

use super::{Outcome, Output};
use crate::client::{AppName, Client};
use crate::commands::exit;
use crate::terminal::{BOLD, Line, PLAIN, Page, print_json, prompt};

#[derive(Args)]
pub struct Approve {
    /// NAME, or NAMESPACE/NAME
    name: AppName,
    /// Approve this plan, which you have reviewed, and no other
    #[arg(long, value_name = "DIGEST")]
    plan: Option<String>,
    /// Approve whatever is held, without asking
    #[arg(long, short)]
    yes: bool,
}

#[derive(Deserialize)]
struct HeldPlan {
    digest: String,
    summary: Vec<String>,
    /// The id of all that the summary lists. It is absent where only the record's changes are known.
    #[serde(default)]
    plan: String,
}

/// Everything that the approval sets off, and its id. The record has only the first of the held changes.
async fn in_full(client: &Client, name: &AppName, digest: &str) -> Option<(Vec<String>, String)> {
    let held: HeldPlan = client.get(name.route(&["approval"])).await.ok()?;
    (held.digest == digest).then_some((held.summary, held.plan))
}

pub async fn run(client: &Client, Approve { name, plan, yes }: Approve, output: Output) -> Outcome {
    let application: Application = client.application(&name, "").await?;
    let Some(Hold { digest, changes, .. }) = Record::of(&application).hold else {
        Line::from(format!("{name} holds no changes for approval.")).tell();
        return exit::answer(false);
    };
    let (changes, shown) = in_full(client, &name, &digest).await.unwrap_or((changes, String::new()));
    let mut page = Page::of(Line::styled(BOLD, format!("Approving plan {digest} of {name} sets off these changes:")));
    for change in &changes {
        page.paragraph("  - ", PLAIN, change);
    }
    page.tell();
    if let Some(reviewed) = plan.as_deref().map(str::trim).filter(|reviewed| !reviewed.eq_ignore_ascii_case(&digest)) {
        Line::from(format!("That is not the plan {reviewed}, so nothing was approved.")).tell();
        return exit::answer(false);
    }
    let is_asked = !yes && plan.is_none();
    prompt::confirm(!is_asked, &format!("Approve them on {}?", client.place()))?;

    // The server refuses if the held changes, or the others that a person has just read, have changed meanwhile.
    let shown = if is_asked { shown } else { String::new() };
    let request = json!({"appNamespace": name.namespace, "digest": digest, "plan": shown});
    client.post::<Value>(name.bare_route(&["approval"]), &request).await?;
    match output {
        Output::Json => print_json(&json!({"application": name.to_string(), "plan": digest, "changes": changes}))?,
        Output::Text => {
            Page::of(format!("Approved plan {digest}. Follow it with: windlass app wait {name}")).print()?
        }
    };
    exit::answer(true)
}
