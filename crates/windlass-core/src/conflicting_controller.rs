//! The signs that another controller, which is not Windlass, reconciles the same Applications.

use jiff::Timestamp;
use windlass_api::{Application, Time};

use crate::shards::LEASE_DURATION;

/// Whether an Application was compared after Windlass was last at work. A restored backup looks the same, so this is
/// a reason to find out, and no proof.
pub fn may_be_at_work<'a>(
    mut applications: impl Iterator<Item = &'a Application>,
    last_renewal: Option<Timestamp>,
) -> bool {
    let last_write = last_renewal.and_then(|at| at.checked_add(LEASE_DURATION).ok()).map(Time::from);
    applications.any(|application| application.status.reconciled_at > last_write)
}

/// Whether the change from `old` to `new` holds a comparison other than the one that this controller sent last.
pub fn has_compared(old: &Application, new: &Application, sent: Option<Time>) -> bool {
    let at = new.status.reconciled_at;
    old.metadata.uid == new.metadata.uid && at > old.status.reconciled_at && at != sent
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn compared(second: Option<i64>) -> Application {
        let mut application = Application::default();
        application.status.reconciled_at = second.map(|second| at(second).into());
        application
    }

    #[test]
    fn only_a_comparison_after_the_last_lease_is_a_reason_to_ask() {
        for (comparison, renewal, expected) in
            [(None, None, false), (Some(100), None, true), (Some(105), Some(100), false), (Some(111), Some(100), true)]
        {
            assert_eq!(
                may_be_at_work([compared(comparison)].iter(), renewal.map(at)),
                expected,
                "{comparison:?} {renewal:?}"
            );
        }
    }

    #[test]
    fn its_own_write_and_an_edit_are_no_sign() {
        let (old, sent) = (compared(Some(100)), Some(at(101).into()));
        assert!(!has_compared(&old, &compared(Some(101)), sent));
        assert!(!has_compared(&old, &old, sent));
        assert!(!has_compared(&old, &compared(None), sent));
        assert!(has_compared(&old, &compared(Some(102)), sent));
    }
}
