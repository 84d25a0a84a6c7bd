//! The conditions of an Application.

use windlass_api::{Condition, Time};

/// Keeps the status small when every object of a large Application has the same fault.
pub const MAX_OF_ONE_TYPE: usize = 10;

macro_rules! condition_types {
    ($($name:ident: $meaning:literal,)*) => {
        /// The types that Windlass sets. A stored condition may have another, which Argo CD left.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum ConditionType {
            $(#[doc = $meaning] $name),*
        }

        impl ConditionType {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name)),*
                }
            }

            /// For the reference.
            pub fn meaning(self) -> &'static str {
                match self {
                    $(Self::$name => $meaning),*
                }
            }
        }
    };
}

condition_types! {
    ComparisonError:
        "A source, a manifest, a setting, the cluster or one of its kinds cannot be read, or a health check failed.",
    DependencyError: "`windlass.dev/depends-on` has a cycle, or `windlass.dev/soak` is no duration.",
    DeletionError: "The deletion of the Application has failed.",
    InvalidSpecError:
        "The project refuses the Application, or the project, the cluster or a namespace is unknown or not given.",
    PolicyError: "A rule of a ChangePolicy denies.",
    SyncError: "Automated sync has given up on this commit, or would prune everything.",
    ApprovalPendingWarning: "Changes wait for an approval.",
    DependencyWarning: "Automated sync waits for a dependency, or for its soak time.",
    DeletionPendingWarning: "The deletion of the Application waits for something.",
    ExcludedResourceWarning: "`resource.exclusions` or `resource.inclusions` rules out a declared object.",
    NotificationWarning:
        "A trigger, template or service of its notifications is broken, or a receiver does not take a message.",
    OrphanedResourceWarning:
        "The destination namespace has objects that no Application manages, and the project asks for a warning.",
    PausedWarning: "Automation is paused. The message has the reason.",
    PolicyWarning: "A rule of a ChangePolicy warns. A warning about a plan stays until the next sync.",
    RepeatedResourceWarning: "An object is declared twice. The last one counts.",
    RolledBackWarning: "A rollback is due, holds, has failed or is impossible. The message has the reason.",
    SharedResourceWarning: "A declared object carries another Application's mark.",
    UnstableRenderWarning: "A chart makes up values, or a hard refresh rendered the same inputs differently.",
    UnsupportedSettingWarning: "A sync option, a hook annotation or a source's field has no effect.",
}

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
