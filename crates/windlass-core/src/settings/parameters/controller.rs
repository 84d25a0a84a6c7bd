//! The keys about comparisons, syncs and ApplicationSets. They are read where they are used, so need no restart.

use jiff::SignedDuration;
use windlass_api::StringMap;

use super::reader::{Reader, Refusal};

pub const PROGRESSIVE_SYNCS: &str = "applicationsetcontroller.enable.progressive.syncs";

pub(in crate::settings) struct ControllerParameters {
    pub diffs_on_server: bool,
    pub allows_replace: bool,
    pub sync_wave_delay: SignedDuration,
    pub self_heal: SelfHeal,
}

/// How long self-heal waits between attempts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SelfHeal {
    /// A fixed pause after each sync, where the back-off is off.
    pub timeout: Option<SignedDuration>,
    /// Zero turns the back-off off.
    pub backoff_start: SignedDuration,
    pub backoff_factor: u32,
    pub backoff_cap: SignedDuration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ApplicationSetParameters {
    /// No Application is created, changed or deleted.
    pub dry_run: bool,
    /// Whether RollingSync is carried out.
    pub progressive_syncs: bool,
    /// Whether a Git generator may select directories whose names begin with a dot.
    pub hidden_directories: bool,
    /// Whether a Git generator looks into submodules.
    pub submodules: bool,
    /// The most Applications that a status may list, where the operator has set that.
    pub max_status_resources: Option<usize>,
}

impl Default for SelfHeal {
    fn default() -> Self {
        Self {
            timeout: None,
            backoff_start: SignedDuration::from_secs(2),
            backoff_factor: 3,
            backoff_cap: SignedDuration::from_secs(300),
        }
    }
}

impl ControllerParameters {
    /// A value that became unreadable after the start gives the default, or a denial where it is about a right.
    pub fn of(parameters: &StringMap) -> Self {
        Self::read(&mut Reader::new(parameters))
    }

    pub(super) fn read(reader: &mut Reader) -> Self {
        const REPLACE_ALLOWED: &str = "server.sync.replace.allowed";
        let usual = SelfHeal::default();
        Self {
            diffs_on_server: reader.switch("controller.diff.server.side") == Some(true),
            allows_replace: reader.switch(REPLACE_ALLOWED).unwrap_or_else(|| !reader.keys.contains(&REPLACE_ALLOWED)),
            sync_wave_delay: reader.seconds("controller.sync.wave.delay.seconds").unwrap_or_default(),
            self_heal: SelfHeal {
                timeout: reader.seconds("controller.self.heal.timeout.seconds").filter(|timeout| timeout.is_positive()),
                backoff_start: reader
                    .seconds("controller.self.heal.backoff.timeout.seconds")
                    .unwrap_or(usual.backoff_start),
                backoff_factor: reader.count("controller.self.heal.backoff.factor").unwrap_or(usual.backoff_factor),
                backoff_cap: reader.seconds("controller.self.heal.backoff.cap.seconds").unwrap_or(usual.backoff_cap),
            },
        }
    }
}

impl Default for ApplicationSetParameters {
    fn default() -> Self {
        Self::read(&mut Reader::new(&StringMap::new()))
    }
}

impl ApplicationSetParameters {
    pub fn of(parameters: &StringMap) -> Result<Self, Refusal> {
        Reader::checked(parameters, Self::read)
    }

    pub(super) fn read(reader: &mut Reader) -> Self {
        let max_status_resources = reader.count("applicationsetcontroller.status.max.resources.count");
        Self {
            dry_run: reader.switch("applicationsetcontroller.dryrun").unwrap_or(false),
            progressive_syncs: reader.switch(PROGRESSIVE_SYNCS).unwrap_or(true),
            hidden_directories: reader.switch("reposerver.include.hidden.directories").unwrap_or(false),
            submodules: reader.switch("applicationsetcontroller.enable.git.submodule").unwrap_or(true),
            max_status_resources: max_status_resources
                .filter(|count| *count > 0)
                .and_then(|count| count.try_into().ok()),
        }
    }
}
