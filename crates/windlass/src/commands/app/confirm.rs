//! Showing a plan before it is carried out. The request then names it, and the server refuses if it has changed.

use std::error::Error;

use windlass_reconcile::plan::Plan;

use crate::client::AppName;
use crate::terminal::{BAD, BOLD, Line, PLAIN, Page, WARN, prompt};

pub fn show(name: &AppName, plan: &Plan) {
    let title =
        if plan.id.is_empty() { format!("{name} has no plan:") } else { format!("Plan {} of {name}:", plan.id) };
    let mut page = Page::of(Line::styled(BOLD, title));
    let changes = plan.summary();
    for change in &changes {
        page.paragraph("  - ", PLAIN, change);
    }
    if changes.is_empty() && plan.errors.is_empty() {
        page.line("  No object is changed.");
    }
    for kept in &plan.kept {
        page.paragraph("  - ", PLAIN, &format!("{}: {}", kept.key, kept.reason));
    }
    let missing = plan.missing_namespaces.iter().map(|name| format!("the namespace {name} does not exist"));
    let partial = plan.effects.iter().filter_map(|effect| Some(format!("{}: {}", effect.key, effect.note.as_ref()?)));
    for warning in missing.chain(partial).chain(plan.notes.iter().cloned()) {
        page.paragraph("  ", WARN, &warning);
    }
    for error in plan.errors.iter().cloned().chain(plan.denial().map(|denial| format!("denied by {denial}"))) {
        page.paragraph("  ", BAD, &error);
    }
    page.tell();
}

/// Shows the plan of a sync, and returns its id if the user agrees.
pub fn ask(name: &AppName, plan: Plan, place: &str) -> Result<String, Box<dyn Error + Send + Sync>> {
    show(name, &plan);
    let answer = prompt::ask(&format!("Carry it out on {place}? [y/N]"), "pass --plan with its ID to go ahead")?;
    if matches!(answer.to_lowercase().as_str(), "y" | "yes") {
        Ok(plan.id)
    } else {
        Err(prompt::InputError::Declined.into())
    }
}
