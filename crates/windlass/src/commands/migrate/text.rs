//! The report for the terminal: a summary, the findings, and the next command.

use std::collections::BTreeMap;

use windlass_core::migration::{Difference, Gap, Topic};

use super::report::{Divergence, Report, When};
use crate::terminal::{BAD, BOLD, DIM, GOOD, Line, NOTE, PLAIN, Page, WARN};

/// How much of each list is shown unless all is asked for.
const MOST_SHOWN: usize = 8;

struct Printer {
    page: Page,
    most: usize,
    is_cut: bool,
}

pub fn page(report: &Report, namespace: &str, shows_all: bool) -> Page {
    let mut printer =
        Printer { page: Page::default(), most: if shows_all { usize::MAX } else { MOST_SHOWN }, is_cut: false };
    let (own, lacking): (Vec<&Gap>, Vec<&Gap>) = report.gaps.iter().partition(|gap| gap.topic == Topic::SelfManagement);
    let summary = format!(
        "Lacking: {}. Differing: {} of {} Applications, {} of {} ApplicationSets. Writes at once: {}.",
        lacking.len(),
        report.applications.len(),
        report.checked.applications,
        report.application_sets.len(),
        report.checked.application_sets,
        report.immediate_writes(),
    );
    printer.page.line(Line::styled(if report.is_clean() { GOOD } else { BOLD }, summary));
    printer.gaps(&lacking);
    printer.divergences("Application", &report.applications);
    printer.divergences("ApplicationSet", &report.application_sets);

    let Printer { mut page, is_cut, .. } = printer;
    page.gap();
    for note in own.iter().map(|gap| &gap.message).chain(&report.notes) {
        page.paragraph(Line::styled(NOTE, "Note: "), PLAIN, note);
    }
    page.gap();
    if is_cut {
        page.line("Add --all to see everything.");
    }
    let is_ready = lacking.is_empty() && report.applications.is_empty() && report.application_sets.is_empty();
    let lead = if is_ready { "Next: " } else { "Next, once these are fixed or accepted: " };
    page.line(Line::styled(BOLD, lead).and(format!("windlass migrate values --namespace {namespace} > values.yaml")));
    page
}

impl Printer {
    /// The entries to show, and the words for the rest.
    fn cut<'a, T>(&mut self, all: &'a [T]) -> (&'a [T], Option<String>) {
        let (shown, rest) = all.split_at(all.len().min(self.most));
        self.is_cut |= !rest.is_empty();
        (shown, (!rest.is_empty()).then(|| format!("and {} more", rest.len())))
    }

    fn finding(&mut self, message: &str, users: &[String]) {
        self.page.paragraph("* ", PLAIN, message);
        let (shown, rest) = self.cut(users);
        if !shown.is_empty() {
            self.page.paragraph("    ", DIM, &shown.iter().cloned().chain(rest).collect::<Vec<_>>().join(", "));
        }
    }

    fn heading(&mut self, text: String) {
        self.page.gap();
        self.page.line(Line::styled(BOLD, text));
    }

    fn gaps(&mut self, gaps: &[&Gap]) {
        if !gaps.is_empty() {
            self.heading("In use, and lacking in Windlass".into());
        }
        for of_topic in gaps.chunk_by(|a, b| a.topic == b.topic) {
            let (shown, rest) = self.cut(of_topic);
            shown.iter().for_each(|gap| self.finding(&gap.message, &gap.used_by));
            rest.into_iter().for_each(|rest| self.page.line(Line::styled(DIM, format!("  {rest} like these"))));
        }
    }

    fn divergences(&mut self, kind: &str, all: &[Divergence]) {
        // One cause, such as a repository that cannot be reached, is told once.
        let mut by_problem = BTreeMap::<&str, Vec<String>>::new();
        for found in all {
            found.problems.iter().for_each(|problem| by_problem.entry(problem).or_default().push(found.name.clone()));
        }
        let mut problems = Vec::from_iter(by_problem);
        problems.sort_by_key(|(_, names)| std::cmp::Reverse(names.len()));
        if !problems.is_empty() {
            self.heading(format!("Problems of {kind}s"));
            let (shown, rest) = self.cut(&problems);
            shown.iter().for_each(|(problem, names)| self.finding(problem, names));
            rest.into_iter().for_each(|rest| self.page.line(Line::styled(DIM, format!("  {rest}"))));
        }

        let mut differing: Vec<_> =
            all.iter().filter(|found| !found.differences.is_empty() || !found.writes.is_empty()).collect();
        differing.sort_by_key(|found| found.writes.iter().map(|write| write.when).min().unwrap_or(When::NextSync));
        let (shown, rest) = self.cut(&differing);
        for found in shown {
            self.heading(format!("{kind} {}", found.name));
            let lines = lines(found);
            let (shown, rest) = self.cut(&lines);
            shown.iter().for_each(|line| self.page.line(line.clone()));
            rest.into_iter().for_each(|rest| self.page.line(Line::styled(DIM, format!("  {rest}"))));
        }
        rest.into_iter().for_each(|rest| self.heading(format!("{rest} {kind}s that differ")));
    }
}

/// What would be written without anyone's asking comes first.
fn lines(found: &Divergence) -> Vec<Line> {
    let writes = |when: When, lead: Line| {
        found.writes.iter().filter(move |write| write.when == when).map(move |write| {
            lead.clone()
                .and(format!("{} {}", write.verb, write.key))
                .and(Line::styled(DIM, format!(" ({})", write.reason)))
        })
    };
    let differences = found.differences.iter().map(|Difference { object, aspect, stored, windlass, cause }| {
        let subject = object.as_ref().map_or_else(|| aspect.to_string(), |key| format!("{aspect} of {key}"));
        let cause = if cause.is_empty() { Line::default() } else { Line::styled(DIM, format!(" ({cause})")) };
        Line::from(format!("  {subject}: {stored} -> ")).and(Line::status(windlass)).and(cause)
    });
    writes(When::AtOnce, Line::styled(BAD, "  at once: "))
        .chain(writes(When::OnApproval, Line::styled(WARN, "  once approved: ")))
        .chain(differences)
        .chain(writes(When::NextSync, Line::from("  with the next sync: ")))
        .collect()
}

#[cfg(test)]
mod tests {
    use windlass_core::object::ObjectKey;

    use super::super::report::Write;
    use super::*;

    #[test]
    fn a_large_installation_fits_a_few_screens_and_an_immediate_write_is_never_buried() {
        let application = |number: usize| {
            let when = if number == 110 { When::AtOnce } else { When::NextSync };
            let write = |_| Write {
                verb: "update",
                key: ObjectKey::new("", "ConfigMap", "a", "b"),
                reason: "it differs".into(),
                when,
            };
            let problems = vec!["the repository cannot be reached".into()];
            Divergence {
                name: format!("app-{number}"),
                problems,
                writes: (0..9).map(write).collect(),
                differences: Vec::new(),
            }
        };
        let report = Report { applications: (0..111).map(application).collect(), ..Report::default() };
        let text = page(&report, "cd", false).render(false);
        assert!(text.lines().count() < 110 && text.matches("cannot be reached").count() == 1, "{text}");
        assert!(text.starts_with("Lacking: 0. Differing: 111") && text.contains("app-110\n  at once"), "{text}");
        assert!(
            text.trim_end().ends_with("windlass migrate values --namespace cd > values.yaml") && text.contains("--all")
        );
        assert!(page(&report, "cd", true).render(false).lines().count() > 999);
    }
}
