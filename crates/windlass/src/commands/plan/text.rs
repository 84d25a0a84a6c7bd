//! A plan for the terminal.

use windlass_core::change::ChangeVerb;
use windlass_plan::Report;

use super::sections::{self, Remark};
use crate::terminal::{BAD, BOLD, DIM, GOOD, Line, NOTE, PLAIN, Page, WARN, diff};

pub fn page(report: &Report) -> Page {
    let mut page = Page::default();
    for (owner, section) in sections::of(report) {
        page.gap();
        page.line(Line::styled(BOLD, format!("{} {}", sections::kind(owner), owner.application)));
        for (remark, message) in &section.remarks {
            let style = match remark {
                Remark::Error | Remark::Denied => BAD,
                Remark::Note => NOTE,
                _ => WARN,
            };
            page.paragraph(Line::styled(style, format!("  {}: ", remark.label())), PLAIN, message);
        }
        for change in section.changes {
            let style = match change.verb {
                ChangeVerb::Create => GOOD,
                ChangeVerb::Update => WARN,
                _ => BAD,
            };
            page.gap();
            let reason = Line::styled(DIM, format!(" ({})", change.reason));
            page.line(Line::styled(style, change.verb.as_str()).and(format!(" {}", change.key)).and(reason));
            page.diff(diff::unified(&change.before, &change.after).iter().map(String::as_str));
        }
    }
    page.gap();
    if let Some(drift) = sections::drift(report, str::to_owned) {
        page.paragraph("", DIM, &drift);
    }
    page.line(Line::styled(BOLD, format!("Plan: {}", sections::summary(report))));
    page
}
