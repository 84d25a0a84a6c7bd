//! What the text and the Markdown of a plan have in common.

use std::collections::BTreeMap;

use windlass_plan::{ChangeEntry, Owner, Report};
use windlass_policy::PolicyAction;

/// What there is to say of one Application or ApplicationSet.
#[derive(Default)]
pub struct Section<'a> {
    pub remarks: Vec<(Remark, String)>,
    pub changes: Vec<&'a ChangeEntry>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remark {
    Error,
    Denied,
    NeedsApproval,
    LikelyRename,
    Warning,
    Note,
}

impl Remark {
    pub fn label(self) -> &'static str {
        match self {
            Self::Error => "Error",
            Self::Denied => "Denied",
            Self::NeedsApproval => "Needs approval",
            Self::LikelyRename => "Likely rename",
            Self::Warning => "Warning",
            Self::Note => "Note",
        }
    }
}

pub fn kind(owner: &Owner) -> &'static str {
    if owner.is_application_set { "ApplicationSet" } else { "Application" }
}

/// Those with the gravest remarks come first.
pub fn sections(report: &Report) -> Vec<(&Owner, Section<'_>)> {
    let mut sections: BTreeMap<&Owner, Section<'_>> = BTreeMap::new();
    for (findings, remark) in [(&report.errors, Remark::Error), (&report.notes, Remark::Note)] {
        for finding in findings {
            sections.entry(&finding.owner).or_default().remarks.push((remark, finding.message.clone()));
        }
    }
    for entry in &report.verdicts {
        let remark = match entry.verdict.action {
            PolicyAction::Deny => Remark::Denied,
            PolicyAction::Confirm => Remark::NeedsApproval,
            PolicyAction::Warn => Remark::Warning,
        };
        sections.entry(&entry.owner).or_default().remarks.push((remark, entry.verdict.to_string()));
    }
    for change in &report.changes {
        let (section, key) = (sections.entry(&change.owner).or_default(), &change.key);
        section.changes.push(change);
        if change.needs_approval {
            section.remarks.push((Remark::NeedsApproval, format!("{key}: a sync option asks to confirm its deletion")));
        }
        if let Some(successor) = &change.likely_renamed_to {
            section.remarks.push((Remark::LikelyRename, format!("{key} is deleted while {successor} is created")));
        }
    }
    let mut sections: Vec<_> = sections.into_iter().collect();
    sections.iter_mut().for_each(|(_, section)| section.remarks.sort_by_key(|(remark, _)| *remark));
    sections.sort_by_key(|(_, section)| section.remarks.first().map_or(Remark::Note, |(remark, _)| *remark));
    sections
}

/// `2 to create, 1 to delete; 1 denied (3 Applications checked)`
pub fn summary(report: &Report) -> String {
    let counted = |counts: &[(usize, &str)]| {
        counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} {what}"))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let with_verb = |verb: &str| report.changes.iter().filter(|change| change.verb == verb).count();
    let with_action = |action| report.verdicts.iter().filter(|entry| entry.verdict.action == action).count();
    let changes = counted(&[
        (with_verb("create"), "to create"),
        (with_verb("update"), "to update"),
        (with_verb("replace"), "to replace"),
        (with_verb("delete"), "to delete"),
    ]);
    let guarded = report.changes.iter().filter(|change| change.needs_approval).count();
    let obstacles = counted(&[
        (report.errors.len(), if report.errors.len() == 1 { "error" } else { "errors" }),
        (with_action(PolicyAction::Deny), "denied"),
        (with_action(PolicyAction::Confirm) + guarded, "to approve"),
    ]);
    let changes = if changes.is_empty() && report.errors.is_empty() { "no changes".into() } else { changes };
    let parts: Vec<String> = [changes, obstacles].into_iter().filter(|part| !part.is_empty()).collect();
    let checked = report.applications.iter().filter(|owner| !owner.is_application_set).count();
    format!("{} ({checked} Application{} checked)", parts.join("; "), if checked == 1 { "" } else { "s" })
}
