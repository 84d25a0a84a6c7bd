use std::time::Duration;

/// Why a script gave no result. The caller adds which object or file it ran for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SandboxError {
    /// The script does not compile, raised an error or returned something unusable.
    #[error("{0}")]
    Script(String),
    #[error("the script ran past its time limit of {0:?} and was stopped")]
    TimeLimit(Duration),
    #[error("the script needed more than its memory limit of {} MiB and was stopped", .0 >> 20)]
    MemoryLimit(u64),
    #[error("the script's result is larger than the limit of {} MiB", .0 >> 20)]
    OutputLimit(u64),
    #[error("the script crashed its interpreter, most likely by endless recursion or by using up memory")]
    Crashed,
    #[error("the script ran past its limit of time or memory a moment ago, and is held back for now")]
    HeldBack,
    #[error("cannot start a process for scripts: {0}")]
    Start(String),
}

impl SandboxError {
    /// Whether the same call may succeed later, so that this result must not be kept for good.
    pub fn is_transient(&self) -> bool {
        !matches!(self, Self::Script(_) | Self::OutputLimit(_))
    }
}
