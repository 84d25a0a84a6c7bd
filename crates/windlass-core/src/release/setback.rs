//! What has come of a release that went wrong, as Events, notifications and the API tell it.

use super::{Phase, Releases};

/// What the condition `RolledBackWarning` is about.
pub struct Setback<'a> {
    pub stage: SetbackStage,
    pub from: &'a [String],
    pub to: &'a [String],
    pub cause: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetbackStage {
    Rollback(Phase),
    /// There is no entry of the history to roll back to.
    Impossible,
}

impl SetbackStage {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Rollback(Phase::Due) => "Due",
            Self::Rollback(Phase::Running) => "Running",
            Self::Rollback(Phase::Succeeded) => "Succeeded",
            Self::Rollback(Phase::Failed) => "Failed",
            Self::Impossible => "Impossible",
        }
    }
}

impl Releases {
    pub fn setback(&self) -> Option<Setback<'_>> {
        if let Some(rollback) = &self.rollback {
            let stage = SetbackStage::Rollback(rollback.phase);
            return Some(Setback { stage, from: &rollback.from.revisions, to: &rollback.to, cause: &rollback.cause });
        }
        let (from, cause) = self.trial.as_ref()?.stranded()?;
        Some(Setback { stage: SetbackStage::Impossible, from, to: &[], cause })
    }
}
