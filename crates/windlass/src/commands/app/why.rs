//! `windlass app why`.

use windlass_api::{Application, ApplicationTree};
use windlass_core::why::{self, Explanation, Topic, Windows};

use super::{Outcome, Output, Target};
use crate::client::{AppName, Client};
use crate::commands::exit;
use crate::terminal::{BAD, BOLD, DIM, Line, NOTE, PLAIN, Page, WARN, print_json};

pub async fn run(client: &Client, target: Target, output: Output) -> Outcome {
    let application = client.application(&target.name, target.refresh()).await?;
    // Only the server knows whether a controller is at work. Argo CD's has no such route.
    let (explanation, of_server) = tokio::join!(
        investigate(client, &target.name, &application),
        client.get::<Explanation>(target.name.route(&["why"]))
    );
    let doubt = of_server.into_iter().flat_map(|found| found.reasons).find(|reason| reason.topic == Topic::Controller);
    let explanation = explanation.doubted(&application, doubt);
    match output {
        Output::Json => print_json(&explanation)?,
        Output::Text => page(&explanation).print()?,
    };
    exit::answer(explanation.settled)
}

/// The tree and the windows may be out of reach for the very reason that is asked for, so neither is required.
pub async fn investigate(client: &Client, name: &AppName, application: &Application) -> Explanation {
    let plain = why::explain(application, &[], &Windows::default());
    if plain.settled {
        return plain;
    }
    let (tree, windows) = tokio::join!(
        client.get::<ApplicationTree>(name.route(&["resource-tree"])),
        client.get::<Windows>(name.route(&["syncwindows"]))
    );
    let has_error = plain.reasons.iter().any(|reason| reason.topic <= Topic::Error);
    for (what, error) in [("Pods", tree.as_ref().err()), ("sync windows", windows.as_ref().err())] {
        if let Some(error) = error.filter(|_| !has_error) {
            Line::styled(DIM, format!("Its {what} cannot be looked at: {error}")).tell();
        }
    }
    why::explain(application, &tree.unwrap_or_default().nodes, &windows.unwrap_or_default())
}

pub fn page(explanation: &Explanation) -> Page {
    let mut page = Page::of(Line::styled(BOLD, format!("{}.", explanation.summary)));
    for reason in &explanation.reasons {
        let style = if matches!(reason.topic, Topic::Error | Topic::Policy | Topic::Health) { BAD } else { WARN };
        page.paragraph(Line::styled(style, "* "), PLAIN, &reason.message);
        for detail in &reason.details {
            page.paragraph("    - ", PLAIN, detail);
        }
        if !reason.advice.is_empty() {
            page.paragraph("  ", NOTE, &reason.advice);
        }
    }
    page
}
