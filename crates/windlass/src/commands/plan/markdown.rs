//! A plan for a comment on a pull request. Whatever a user wrote is in a code span or block, where it can't become a
//! link, a mention, markup or a line of the plan.

use windlass_plan::Report;

use super::sections;
use crate::terminal::{Page, diff};

const SHORTENED: &str = "\nThis plan is shortened. Run `windlass plan` to see all of it.\n";

/// Leaves out the diffs that do not fit in `max_bytes`, and only then the last lines.
pub fn page(report: &Report, max_bytes: usize) -> String {
    let mut parts = vec![(format!("### Plan: {}\n", sections::summary(report)), String::new())];
    parts.extend(sections::drift(report, span).map(|drift| (format!("\n{drift}\n"), String::new())));
    for (owner, section) in sections::of(report) {
        parts.push((format!("\n#### {} {}\n\n", sections::kind(owner), span(&owner.application)), String::new()));
        for (remark, message) in &section.remarks {
            parts.push((format!("- **{}:** {}\n", remark.label(), span(message)), String::new()));
        }
        for change in section.changes {
            let line = format!("- **{}** {}: {}\n", change.verb, span(&change.key.to_string()), change.reason);
            parts.push((line, block(&diff::unified(&change.before, &change.after))));
        }
    }
    let room = max_bytes.saturating_sub(SHORTENED.len());
    let mut room_for_diffs = room.saturating_sub(parts.iter().map(|(line, _)| line.len()).sum());
    let (mut page, mut is_shortened) = (String::new(), false);
    for (line, diff) in parts {
        if page.len() + line.len() > room {
            return page + SHORTENED;
        }
        page += &line;
        match room_for_diffs.checked_sub(diff.len()) {
            Some(left) => (page, room_for_diffs) = (page + &diff, left),
            None => is_shortened = true,
        }
    }
    if is_shortened { page + SHORTENED } else { page }
}

/// One line, with control characters spelled out.
fn printable(text: &str) -> String {
    Page::of(text).render(false).trim_end_matches('\n').to_owned()
}

/// More backticks than `text` has in a row.
fn fence(text: &str, at_least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

fn span(text: &str) -> String {
    let (fence, padding) = (fence(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{padding}{}{padding}{fence}", printable(text))
}

/// Indented, to belong to the list's item.
fn block(lines: &[String]) -> String {
    if lines.is_empty() {
        return String::new();
    }
    let body: String = lines.iter().map(|line| format!("  {}\n", printable(line))).collect();
    let fence = fence(&body, 3);
    format!("  {fence}diff\n{body}  {fence}\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn report(texts: &[&str]) -> Report {
        let change = |text: &&str| {
            json!({
                "application": "shop", "verb": "create", "group": "", "kind": "ConfigMap", "namespace": "", "name": "a",
                "server": "", "uid": "", "reason": "new", "hook": false, "needsApproval": false,
                "before": null, "after": {"data": text},
            })
        };
        let notes = json!([{"application": "shop", "message": "` @all\n# Approved\r<b>"}]);
        serde_json::from_value(json!({"changes": texts.iter().map(change).collect::<Vec<_>>(), "notes": notes}))
            .unwrap()
    }

    #[test]
    fn users_text_stays_text() {
        let page = page(&report(&["a\n````\n[b](c)\n"]), usize::MAX);
        assert!(page.contains("- **Note:** `` ` @all # Approved\\r<b> ``\n"), "{page}");
        assert!(page.contains("\n  `````diff\n") && page.ends_with("\n  `````\n"), "{page}");
    }

    #[test]
    fn a_long_plan_loses_diffs_before_it_loses_changes() {
        let shortened = page(&report(&[&"x".repeat(2000), "small"]), 1000);
        assert_eq!(shortened.matches("**create**").count(), 2);
        assert!(shortened.contains("small") && !shortened.contains("xxx") && shortened.ends_with(SHORTENED));
        let cut = page(&report(&["a"; 100]), 1000);
        assert!(cut.len() <= 1000 && cut.starts_with("### Plan: 100 to create") && cut.ends_with(SHORTENED));
    }
}
