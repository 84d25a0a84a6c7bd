//! The conditions of an Application.

use windlass_api::{Condition, Time};

/// Keeps the status small when every object of a large Application has the same fault.
const MAX_OF_ONE_TYPE: usize = 10;

macro_rules! condition_types {
    ($($name:ident),*) => {
        /// The types that Windlass sets. A stored condition may have another, which Argo CD left.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum ConditionType {
            $($name),*
        }

        impl ConditionType {
            const ALL: &[Self] = &[$(Self::$name),*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name)),*
                }
            }
        }
    };
}

condition_types!(
    ComparisonError,
    DependencyError,
    DeletionError,
    InvalidSpecError,
    PolicyError,
    SyncError,
    ApprovalPendingWarning,
    DependencyWarning,
    DeletionPendingWarning,
    ExcludedResourceWarning,
    NotificationWarning,
    OrphanedResourceWarning,
    PausedWarning,
    PolicyWarning,
    RepeatedResourceWarning,
    RolledBackWarning,
    SharedResourceWarning,
    UnstableRenderWarning,
    UnsupportedSettingWarning
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// It stops the Application.
    Error,
    Warning,
}

impl ConditionType {
    pub fn of(condition: &Condition) -> Option<Self> {
        Self::ALL.iter().copied().find(|known| condition.kind == *known)
    }
}

impl PartialEq<ConditionType> for String {
    fn eq(&self, kind: &ConditionType) -> bool {
        self == kind.as_str()
    }
}

impl Severity {
    /// It is part of the type's name, in Argo CD's types too.
    pub fn of(condition: &Condition) -> Self {
        if condition.kind.ends_with("Error") { Self::Error } else { Self::Warning }
    }
}

pub fn is_error(condition: &Condition) -> bool {
    Severity::of(condition) == Severity::Error
}

pub fn new(kind: ConditionType, message: impl ToString) -> Condition {
    Condition { kind: kind.as_str().to_owned(), message: message.to_string(), last_transition_time: None }
}

/// The conditions to store: errors first, each with the time at which it first appeared.
pub fn settle(mut found: Vec<Condition>, stored: &[Condition], now: Time) -> Vec<Condition> {
    found.sort_by_cached_key(|condition| (Severity::of(condition), condition.kind.clone()));
    found.dedup_by(|a, b| (&a.kind, &a.message) == (&b.kind, &b.message));
    let mut settled = Vec::new();
    for same_type in found.chunk_by(|a, b| a.kind == b.kind) {
        let (shown, rest) = same_type.split_at(same_type.len().min(MAX_OF_ONE_TYPE));
        settled.extend_from_slice(shown);
        settled.extend(
            rest.first()
                .map(|next| Condition { message: format!("and {} more of this type", rest.len()), ..next.clone() }),
        );
    }
    for condition in &mut settled {
        let earlier =
            stored.iter().find(|earlier| (&earlier.kind, &earlier.message) == (&condition.kind, &condition.message));
        condition.last_transition_time = earlier.and_then(|earlier| earlier.last_transition_time).or(Some(now));
    }
    settled
}
