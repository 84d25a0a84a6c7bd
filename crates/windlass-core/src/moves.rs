//! Before an object is deleted, the other Applications of its cluster must have said whether they declare it.

use std::time::Duration;

/// Past this, an Application that cannot be read counts with what is known of it. Otherwise one whose repository is
/// gone for good would keep the others from ever deleting.
const PATIENCE: Duration = Duration::from_secs(600);
const PATIENCE_MINUTES: u64 = PATIENCE.as_secs() / 60;

/// How long a new Application is waited for that nothing connects with the commit.
const PATIENCE_WITH_STRANGERS: Duration = Duration::from_secs(10);

/// Another Application for the same cluster, as the one that wants to delete sees it.
#[derive(Clone, Copy, Default)]
pub struct Sibling<'a> {
    pub name: &'a str,
    /// For how long it has had a spec that it has not rendered yet.
    pub unrendered_for: Option<Duration>,
    /// Whether it has yet to fetch the commit in question.
    pub is_behind: bool,
    pub shares_repository: bool,
    pub shares_project: bool,
    /// Whether a parent or an ApplicationSet makes it, so that the same commit may have brought it.
    pub is_generated: bool,
    /// Whether its stored status lists one of the objects.
    pub lists_object: bool,
    /// Whether the deleting Application manages it, and so may be about to fix it.
    pub is_child: bool,
    /// Whether its parent no longer declares it. It then fails because its directory is gone, and adopts nothing.
    pub is_undeclared: bool,
    /// If its render fails: the commit at which that began, and the later ones that changed its files.
    pub broke_at: &'a [String],
    /// Whether it saw the last of those only after the deleter fetched, so that the same commit may be the cause all the same.
    pub broke_lately: bool,
    /// For how long it has been unable to read its sources, and so may have missed a move to it.
    pub unread_for: Option<Duration>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Clearance {
    #[default]
    Clear,
    /// The answer takes a fetch and a render, and the plan depends on it, so for a moment nothing is planned.
    CatchingUp(Blocker),
    /// Deletions wait. Other changes go ahead, since they may be what ends the wait.
    Waiting(Blocker),
}

/// What deletions wait for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Blocker {
    #[error("the Application {0}, which may declare it, has not rendered its sources yet")]
    Unrendered(String),
    #[error("the Application {name}, which may declare it, cannot be rendered since commit {commit}")]
    Broken { name: String, commit: String },
    #[error(
        "the Application {0}, which may declare it, cannot read its sources; it is given {PATIENCE_MINUTES} minutes"
    )]
    Outage(String),
    #[error(
        "the Application {parent} has yet to apply {child}, which may come to declare it; it is given {PATIENCE_MINUTES} minutes"
    )]
    UnappliedChild { parent: String, child: String },
    #[error("the ApplicationSet {0}, whose Applications may declare it, has begun to fail")]
    BrokenSet(String),
    #[error("a parent Application or an ApplicationSet of the same repository has not read the commit yet")]
    Generators,
    #[error("there may be a newer commit, which not every Application has read yet")]
    NewerCommit,
    #[error("the watch of the Applications is broken, so there may be some that are not known")]
    StaleWatch,
}

impl Sibling<'_> {
    /// `commits` are those that call for the deletion.
    pub fn clearance(&self, commits: &[String]) -> Clearance {
        let name = || self.name.to_owned();
        let is_connected = self.shares_repository || self.is_generated || self.lists_object;
        let is_unrendered = self.unrendered_for.is_some_and(|span| is_connected || span < PATIENCE_WITH_STRANGERS);
        let is_suspect = self.broke_lately || self.broke_at.iter().any(|commit| commits.contains(commit));
        match self.broke_at.first() {
            _ if is_unrendered || (self.shares_repository && self.is_behind) => {
                Clearance::CatchingUp(Blocker::Unrendered(name()))
            }
            _ if !self.shares_repository || !self.shares_project || self.is_undeclared => Clearance::Clear,
            _ if self.unread_for.is_some_and(|span| span < PATIENCE) => Clearance::Waiting(Blocker::Outage(name())),
            Some(commit) if is_suspect && !self.is_child => {
                Clearance::Waiting(Blocker::Broken { name: name(), commit: commit.clone() })
            }
            _ => Clearance::Clear,
        }
    }
}

impl Clearance {
    /// For a child that its parent declares and has not applied, and whose objects cannot be worked out.
    pub fn of_unknown_child(parent: &str, child: &str, waited: Duration) -> Self {
        if waited >= PATIENCE {
            return Self::Clear;
        }
        Self::Waiting(Blocker::UnappliedChild { parent: parent.to_owned(), child: child.to_owned() })
    }

    pub fn is_catching_up(&self) -> bool {
        matches!(self, Self::CatchingUp(_))
    }

    /// Lets the rest of a sync go on without the answer.
    pub fn without_stalling(self) -> Self {
        if let Self::CatchingUp(blocker) = self { Self::Waiting(blocker) } else { self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn neighbour() -> Sibling<'static> {
        Sibling { shares_repository: true, shares_project: true, ..Sibling::default() }
    }

    fn seconds(count: u64) -> Option<Duration> {
        Some(Duration::from_secs(count))
    }

    #[test]
    fn an_outage_or_an_unknown_child_holds_a_deletion_but_not_for_ever() {
        assert!(matches!(Sibling { unread_for: seconds(599), ..neighbour() }.clearance(&[]), Clearance::Waiting(_)));
        assert_eq!(Sibling { unread_for: seconds(600), ..neighbour() }.clearance(&[]), Clearance::Clear);
        assert_ne!(Clearance::of_unknown_child("a", "b", Duration::from_secs(599)), Clearance::Clear);
        assert_eq!(Clearance::of_unknown_child("a", "b", Duration::from_secs(600)), Clearance::Clear);
    }

    #[test]
    fn only_a_sibling_of_the_same_project_that_this_commit_broke_holds_a_deletion() {
        let broke_at = ["c2".to_owned()];
        let broken = Sibling { broke_at: &broke_at, ..neighbour() };
        assert!(matches!(broken.clearance(&["c2".into()]), Clearance::Waiting(_)));
        assert_eq!(broken.clearance(&["c3".into()]), Clearance::Clear);
        assert_eq!(Sibling { shares_project: false, ..broken }.clearance(&["c2".into()]), Clearance::Clear);
        assert_eq!(Sibling { is_child: true, ..broken }.clearance(&["c2".into()]), Clearance::Clear);
        assert!(Sibling { is_behind: true, ..broken }.clearance(&[]).is_catching_up());
    }

    #[test]
    fn an_unrendered_application_is_waited_for_only_briefly_unless_it_could_be_the_new_owner() {
        let stranger = Sibling { unrendered_for: seconds(11), is_behind: true, ..Sibling::default() };
        assert_eq!(stranger.clearance(&[]), Clearance::Clear);
        for sibling in [
            Sibling { unrendered_for: seconds(1), ..stranger },
            Sibling { shares_repository: true, ..stranger },
            Sibling { is_generated: true, ..stranger },
            Sibling { lists_object: true, ..stranger },
        ] {
            assert!(sibling.clearance(&[]).is_catching_up());
        }
    }
}
