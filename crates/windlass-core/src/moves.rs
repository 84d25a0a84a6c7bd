//! Before an object is deleted, the other Applications of its cluster must have said whether they declare it.

use std::time::Duration;

/// Past this, an Application that cannot read its sources counts with its last good render. Otherwise one whose
/// repository is gone for good would keep the others from ever being deleted.
const OUTAGE_PATIENCE: Duration = Duration::from_secs(600);

/// Another Application for the same cluster, or an ApplicationSet, as the one that wants to delete sees it.
#[derive(Default)]
pub struct Sibling<'a> {
    pub name: &'a str,
    /// Whether it has yet to render its spec, or the commit in question.
    pub is_behind: bool,
    pub shares_repository: bool,
    pub shares_project: bool,
    /// Whether the deleting Application manages it, and so may be about to mend it.
    pub is_child: bool,
    /// Whether it is creating or changing Applications, any of which may come to declare the object.
    pub is_spawning: bool,
    /// The commits at which its render began to fail, if it fails.
    pub broke_at: &'a [String],
    /// Whether it began to fail only after the deleter fetched, so that the same commit may be the cause all the same.
    pub broke_lately: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Clearance {
    #[default]
    Clear,
    /// Nothing is known yet, so nothing is planned. This lasts a fetch and a render.
    CatchingUp,
    /// Deletions wait for what this names. Other changes go ahead, since they may be what ends the wait.
    Waiting(String),
}

const BROKE_AT: &str = " (failing since commit ";

impl Sibling<'_> {
    /// `commits` are those that call for the deletion.
    pub fn clearance(&self, commits: &[String]) -> Clearance {
        let Self { name, .. } = self;
        match self.broke_at.iter().find(|commit| self.broke_lately || commits.contains(commit)) {
            _ if self.is_behind => Clearance::CatchingUp,
            _ if !self.shares_repository => Clearance::Clear,
            Some(commit) if self.shares_project && !self.is_child => Clearance::Waiting(format!(
                "the Application {name}, which may declare it, cannot be rendered since commit {commit}"
            )),
            _ if self.is_spawning => {
                Clearance::Waiting(format!("the Application {name} is still changing Applications that may declare it"))
            }
            _ => Clearance::Clear,
        }
    }
}

/// For a sibling that has been unable to read its sources for so long, and so may have missed a move to it.
pub fn outage_clearance(name: &str, unread_for: Duration) -> Clearance {
    if unread_for >= OUTAGE_PATIENCE {
        return Clearance::Clear;
    }
    let minutes = OUTAGE_PATIENCE.as_secs() / 60;
    Clearance::Waiting(format!(
        "the Application {name}, which may declare it, cannot read its sources; it is given {minutes} minutes"
    ))
}

/// A render's error with the commits at which it began. The condition is where they survive a restart.
pub fn note_breakage(message: &str, commits: &[String]) -> String {
    if commits.is_empty() { message.to_owned() } else { format!("{message}{BROKE_AT}{})", commits.join(", ")) }
}

pub fn noted_breakage(message: &str) -> Vec<String> {
    let commits = message.rsplit_once(BROKE_AT).and_then(|(_, rest)| rest.strip_suffix(')'));
    commits.into_iter().flat_map(|commits| commits.split(", ")).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outage_holds_a_deletion_but_not_for_ever() {
        assert!(matches!(outage_clearance("a", Duration::from_secs(599)), Clearance::Waiting(_)));
        assert_eq!(outage_clearance("a", Duration::from_secs(600)), Clearance::Clear);
    }

    #[test]
    fn only_a_sibling_of_the_same_project_that_this_commit_broke_holds_a_deletion() {
        let broke_at = noted_breakage(&note_breakage("bad (line 3)", &["c2".into()]));
        let broken =
            Sibling { shares_repository: true, shares_project: true, broke_at: &broke_at, ..Sibling::default() };
        assert!(matches!(broken.clearance(&["c2".into()]), Clearance::Waiting(_)));
        assert_eq!(broken.clearance(&["c3".into()]), Clearance::Clear);
        assert_eq!(Sibling { shares_project: false, ..broken }.clearance(&["c2".into()]), Clearance::Clear);
        assert_eq!(Sibling { is_child: true, ..broken }.clearance(&["c2".into()]), Clearance::Clear);
        assert_eq!(Sibling { is_behind: true, ..broken }.clearance(&[]), Clearance::CatchingUp);
    }
}
