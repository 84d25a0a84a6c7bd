//! The report for the terminal.

use windlass_core::migration::Difference;

use super::report::{Divergence, Report, When};
use crate::terminal::{BAD, BOLD, DIM, GOOD, Line, NOTE, PLAIN, Page, WARN};

/// The JSON has all of them.
const MAX_USERS_SHOWN: usize = 10;

pub fn page(report: &Report) -> Page {
    let mut page = Page::default();
    if !report.gaps.is_empty() {
        page.line(Line::styled(BOLD, "In use, and lacking in Windlass"));
    }
    for gap in &report.gaps {
        page.paragraph("* ", PLAIN, &gap.message);
        let (shown, rest) = gap.used_by.split_at(gap.used_by.len().min(MAX_USERS_SHOWN));
        let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        if !shown.is_empty() {
            page.line(Line::styled(DIM, format!("    {}{more}", shown.join(", "))));
        }
    }
    report.applications.iter().for_each(|one| divergence(&mut page, "Application", one));
    report.application_sets.iter().for_each(|one| divergence(&mut page, "ApplicationSet", one));
    page.gap();
    report.notes.iter().for_each(|note| page.paragraph(Line::styled(NOTE, "Note: "), PLAIN, note));
    page.gap();
    let summary = format!(
        "Lacking: {}. Differing: {} of {} Applications, {} of {} ApplicationSets. Writes at once: {}.",
        report.gaps.len(),
        report.applications.len(),
        report.checked.applications,
        report.application_sets.len(),
        report.checked.application_sets,
        report.immediate_writes(),
    );
    page.line(Line::styled(if report.is_clean() { GOOD } else { BOLD }, summary));
    page
}

fn divergence(page: &mut Page, kind: &str, found: &Divergence) {
    page.gap();
    page.line(Line::styled(BOLD, format!("{kind} {}", found.name)));
    found.problems.iter().for_each(|problem| page.paragraph(Line::styled(BAD, "  problem: "), PLAIN, problem));
    for Difference { object, aspect, stored, windlass, cause } in &found.differences {
        let subject = object.as_ref().map_or_else(|| aspect.to_string(), |key| format!("{aspect} of {key}"));
        let cause = if cause.is_empty() { Line::default() } else { Line::styled(DIM, format!(" ({cause})")) };
        page.line(Line::from(format!("  {subject}: {stored} -> ")).and(Line::status(windlass)).and(cause));
    }
    for write in &found.writes {
        let when = match write.when {
            When::AtOnce => Line::styled(BAD, "  at once: "),
            When::OnApproval => Line::styled(WARN, "  once approved: "),
            When::NextSync => Line::from("  with the next sync: "),
        };
        page.line(
            when.and(format!("{} {}", write.verb, write.key)).and(Line::styled(DIM, format!(" ({})", write.reason))),
        );
    }
}
