//! A plan for the terminal.

use windlass_plan::Report;

use super::outline::{self, Remark};
use crate::terminal::{BAD, BOLD, DIM, GOOD, Line, NOTE, PLAIN, Page, WARN, diff};

pub fn page(report: &Report) -> Page {
    let mut page = Page::default();
    for (owner, section) in outline::sections(report) {
        page.gap();
        page.line(Line::styled(BOLD, format!("{} {}", outline::kind(owner), owner.application)));
        for (remark, message) in &section.remarks {
            let style = match remark {
                Remark::Error | Remark::Denied => BAD,
                Remark::Note => NOTE,
                _ => WARN,
            };
            page.paragraph(Line::styled(style, format!("  {}: ", remark.label())), PLAIN, message);
        }
        for change in section.changes {
            let style = match change.verb.as_str() {
                "create" => GOOD,
                "update" => WARN,
                _ => BAD,
            };
            page.gap();
            let reason = Line::styled(DIM, format!(" ({})", change.reason));
            page.line(Line::styled(style, &change.verb).and(format!(" {}", change.key)).and(reason));
            page.diff(diff::unified(&change.before, &change.after).iter().map(String::as_str));
        }
    }
    page.gap();
    page.line(Line::styled(BOLD, format!("Plan: {}", outline::summary(report))));
    page
}
