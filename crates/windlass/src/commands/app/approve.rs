//! `windlass app approve`.

use clap::Args;
use serde::Deserialize;
use serde_json::json;
use windlass_api::Application;
use windlass_api::names::annotation::APPROVED_PLAN;
use windlass_core::approval::Hold;
use windlass_core::record::Record;
use windlass_wire::messages::application::ApplicationPatchRequest;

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
}

/// A server lists every change, where the record has only the first. Without one, that takes a render.
async fn in_full(client: &Client, name: &AppName, digest: &str) -> Option<Vec<String>> {
    let Client::Remote(_) = client else { return None };
    let held: HeldPlan = client.get(name.route(&["approval"])).await.ok()?;
    (held.digest == digest).then_some(held.summary)
}

pub async fn run(client: &Client, Approve { name, plan, yes }: Approve, output: Output) -> Outcome {
    let application: Application = client.application(&name, "").await?;
    let Some(Hold { digest, changes, .. }) = Record::of(&application).hold else {
        Line::from(format!("{name} holds no changes for approval.")).tell();
        return exit::answer(false);
    };
    let changes = in_full(client, &name, &digest).await.unwrap_or(changes);
    let mut page = Page::of(Line::styled(BOLD, format!("{name} holds these changes, as plan {digest}:")));
    for change in &changes {
        page.paragraph("  - ", PLAIN, change);
    }
    page.tell();
    if let Some(reviewed) = plan.as_deref().map(str::trim).filter(|reviewed| !reviewed.eq_ignore_ascii_case(&digest)) {
        Line::from(format!("That is not the plan {reviewed}, so nothing was approved.")).tell();
        return exit::answer(false);
    }
    prompt::confirm(yes || plan.is_some(), &format!("Approve them on {}?", client.place()))?;

    // The digest is of what was shown. If the plan has changed meanwhile, it approves nothing.
    let patch = json!({"metadata": {"annotations": {APPROVED_PLAN: digest}}}).to_string();
    let request = ApplicationPatchRequest {
        name: name.name.clone(),
        app_namespace: Some(name.namespace.clone()),
        patch_type: "merge".into(),
        patch,
        project: None,
    };
    client.patch::<Application>(name.bare_route(&[]), &request).await?;
    match output {
        Output::Json => print_json(&json!({"application": name.to_string(), "plan": digest, "changes": changes}))?,
        Output::Text => {
            Page::of(format!("Approved plan {digest}. Follow it with: windlass app wait {name}")).print()?
        }
    };
    exit::answer(true)
}
