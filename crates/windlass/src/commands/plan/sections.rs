//! What the text and the Markdown of a plan have in common.

use std::collections::{BTreeMap, BTreeSet};

use windlass_core::change::ChangeVerb;
use windlass_plan::{ChangeEntry, Owner, Report};
use windlass_policy::PolicyAction;
use windlass_reconcile::plan::PlannedChange;

const MAX_NAMED_WITH_DRIFT: usize = 10;

/// What there is to say of one Application or ApplicationSet.
#[derive(Default)]
pub struct Section<'a> {
    pub remarks: Vec<(Remark, String)>,
    pub changes: Vec<&'a PlannedChange>,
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
pub fn of(report: &Report) -> Vec<(&Owner, Section<'_>)> {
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
    for ChangeEntry { owner, change, .. } in held_by_option(report) {
        let remark = format!("{}: a sync option asks to confirm its deletion", change.key);
        sections.entry(owner).or_default().remarks.push((Remark::NeedsApproval, remark));
    }
    for ChangeEntry { owner, change, likely_renamed_to, .. } in &report.changes {
        let (section, key) = (sections.entry(owner).or_default(), &change.key);
        section.changes.push(change);
        if let Some(successor) = likely_renamed_to {
            section.remarks.push((Remark::LikelyRename, format!("{key} is deleted while {successor} is created")));
        }
    }
    let mut sections: Vec<_> = sections.into_iter().collect();
    sections.iter_mut().for_each(|(_, section)| section.remarks.sort_by_key(|(remark, _)| *remark));
    sections.sort_by_key(|(_, section)| section.remarks.first().map_or(Remark::Note, |(remark, _)| *remark));
    sections
}

/// A change that a rule names has the rule's verdict to say so.
fn held_by_option(report: &Report) -> impl Iterator<Item = &ChangeEntry> {
    let confirms = report.verdicts.iter().filter(|entry| entry.verdict.action == PolicyAction::Confirm);
    let named: BTreeSet<_> = confirms.map(|entry| (&entry.owner, entry.verdict.object.as_ref())).collect();
    report.changes.iter().filter(move |ChangeEntry { owner, change, .. }| {
        change.held_by.is_some() && !named.contains(&(owner, Some(&change.key))) && !named.contains(&(owner, None))
    })
}

/// One sentence on what differs without the revision too. `quote` marks a name as users' text.
pub fn drift(report: &Report, quote: impl Fn(&str) -> String) -> Option<String> {
    let named = report.drift.iter().take(MAX_NAMED_WITH_DRIFT);
    let mut named: Vec<String> =
        named.map(|drift| format!("{} in {}", drift.changes, quote(&drift.owner.application))).collect();
    named.extend(
        (report.drift.len() > named.len())
            .then(|| format!("some in {} more", report.drift.len() - MAX_NAMED_WITH_DRIFT)),
    );
    (!named.is_empty())
        .then(|| format!("Not counted, because they differ without the revision too: {}.", named.join(", ")))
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
    let with_verb = |verb| report.changes.iter().filter(|entry| entry.change.verb == verb).count();
    let with_action = |action| report.verdicts.iter().filter(|entry| entry.verdict.action == action).count();
    let changes = counted(&[
        (with_verb(ChangeVerb::Create), "to create"),
        (with_verb(ChangeVerb::Update), "to update"),
        (with_verb(ChangeVerb::Replace), "to replace"),
        (with_verb(ChangeVerb::Delete), "to delete"),
    ]);
    let guarded = held_by_option(report).count();
    let problems = counted(&[
        (report.errors.len(), if report.errors.len() == 1 { "error" } else { "errors" }),
        (with_action(PolicyAction::Deny), "denied"),
        (with_action(PolicyAction::Confirm) + guarded, "to approve"),
    ]);
    let changes = if changes.is_empty() && report.errors.is_empty() { "no changes".into() } else { changes };
    let parts: Vec<String> = [changes, problems].into_iter().filter(|part| !part.is_empty()).collect();
    let checked = report.applications.iter().filter(|owner| !owner.is_application_set).count();
    format!("{} ({checked} Application{} checked)", parts.join("; "), if checked == 1 { "" } else { "s" })
}
