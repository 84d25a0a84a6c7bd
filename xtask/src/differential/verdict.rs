//! Compares what the two systems deleted, step by step.

use std::collections::BTreeMap;

/// One object on one system, after a step.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observation {
    /// None if it is absent or being deleted.
    pub uid: Option<String>,
    /// Whether the system asked for its deletion during the step. Nothing else shows an object that came and went.
    pub was_delete_requested: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Same,
    OnlyArgoCdDeleted,
    OnlyWindlassDeleted,
}

#[derive(Clone, Default)]
struct History {
    uid: Option<String>,
    deletions: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Absent,
    Created,
    CreatedAndDeleted,
    Kept,
    /// A new UID under the same name counts too.
    Deleted,
}

impl History {
    fn advance(&mut self, now: &Observation) -> Fate {
        let fate = match (&self.uid, &now.uid) {
            (Some(_), _) if self.uid == now.uid => Fate::Kept,
            (Some(_), _) => Fate::Deleted,
            (None, Some(_)) => Fate::Created,
            (None, None) if now.was_delete_requested => Fate::CreatedAndDeleted,
            (None, None) => Fate::Absent,
        };
        self.uid.clone_from(&now.uid);
        self.deletions += u32::from(matches!(fate, Fate::Deleted | Fate::CreatedAndDeleted));
        fate
    }
}

/// Each object's past on Argo CD and on Windlass.
#[derive(Clone)]
pub struct Comparison<Key>(BTreeMap<Key, (History, History)>);

impl<Key: Ord> Comparison<Key> {
    pub fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// A system that makes a deletion in a later step than the other has only caught up, so deletions are counted.
    pub fn judge(&mut self, key: Key, on_argo_cd: &Observation, on_windlass: &Observation) -> Verdict {
        let (argo_cd, windlass) = self.0.entry(key).or_default();
        match (argo_cd.advance(on_argo_cd), windlass.advance(on_windlass)) {
            (Fate::Kept, Fate::Deleted) | (Fate::Created, Fate::CreatedAndDeleted)
                if windlass.deletions > argo_cd.deletions =>
            {
                Verdict::OnlyWindlassDeleted
            }
            (Fate::Deleted, Fate::Kept) | (Fate::CreatedAndDeleted, Fate::Created)
                if argo_cd.deletions > windlass.deletions =>
            {
                Verdict::OnlyArgoCdDeleted
            }
            _ => Verdict::Same,
        }
    }

    /// How many Argo CD and Windlass have made so far.
    pub fn deletions(&self) -> [u32; 2] {
        self.0
            .values()
            .fold([0, 0], |sum, (argo_cd, windlass)| [sum[0] + argo_cd.deletions, sum[1] + windlass.deletions])
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::{OnlyArgoCdDeleted, OnlyWindlassDeleted, Same};
    use super::*;

    /// A character for each step: the UID, `-` for absent, or `x` for absent after a delete request.
    fn verdicts(argo_cd: &str, windlass: &str) -> Vec<Verdict> {
        let observe = |state: char| Observation {
            uid: state.is_ascii_digit().then(|| state.to_string()),
            was_delete_requested: state == 'x',
        };
        let mut comparison = Comparison::new();
        let steps = argo_cd.chars().zip(windlass.chars());
        steps.map(|(argo_cd, windlass)| comparison.judge((), &observe(argo_cd), &observe(windlass))).collect()
    }

    #[test]
    fn a_deletion_on_one_system_alone_is_a_difference() {
        assert_eq!(verdicts("11", "5-"), [Same, OnlyWindlassDeleted]);
        assert_eq!(verdicts("1-", "55"), [Same, OnlyArgoCdDeleted]);
        assert_eq!(verdicts("1--", "5x-"), [Same; 3]);
    }

    #[test]
    fn a_new_uid_is_a_deletion() {
        assert_eq!(verdicts("11", "56"), [Same, OnlyWindlassDeleted]);
        assert_eq!(verdicts("122", "567"), [Same, Same, OnlyWindlassDeleted]);
    }

    #[test]
    fn an_object_that_came_and_went_within_a_step_was_deleted() {
        assert_eq!(verdicts("1", "x"), [OnlyWindlassDeleted]);
        assert_eq!(verdicts("1", "-"), [Same]);
    }

    #[test]
    fn a_later_deletion_catches_up_once() {
        assert_eq!(verdicts("1222", "5567"), [Same, OnlyArgoCdDeleted, Same, OnlyWindlassDeleted]);
    }

    #[test]
    fn argo_cd_does_not_keep_what_it_never_had() {
        assert_eq!(verdicts("--", "5-"), [Same; 2]);
        assert_eq!(verdicts("-1", "56"), [Same; 2]);
    }

    #[test]
    fn objects_are_judged_apart() {
        let live = Observation { uid: Some("1".into()), was_delete_requested: false };
        let mut comparison = Comparison::new();
        comparison.judge("first", &live, &live);
        assert_eq!(comparison.judge("second", &live, &Observation::default()), Same);
    }
}
