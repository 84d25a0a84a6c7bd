//! `windlass.dev/auto-rollback`: a new render has so long to become Healthy.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use windlass_api::names::annotation::AUTO_ROLLBACK;
use windlass_api::{Application, ApplicationStatus, HealthCode, OperationState, Time};

use super::{Phase, Releases, Render, Rollback, Start, short};
use crate::duration::{self, InvalidDuration};
use crate::record::EndReason;
use crate::sync::lifecycle;

const MAX_CAUSE_CHARS: usize = 500;
const MAX_NAMED_OBJECTS: usize = 3;

/// Of the last render that automated sync deployed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trial {
    render: Render,
    stage: Stage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Stage {
    Open(Open),
    Passed,
    /// It failed for this cause, and there was nothing to roll back to.
    Stranded(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Open {
    /// Tells its sync from others.
    sync_started_at: Time,
    /// None until the sync writes, and while it waits for a person or a window. The time then begins anew.
    since: Option<Time>,
    /// Whether the Application has been Degraded since before, which is then not this render's doing.
    was_degraded: bool,
    has_been_healthy: bool,
}

/// What one pass has found.
pub struct Facts<'a> {
    pub application: &'a Application,
    pub status: &'a ApplicationStatus,
    pub running: Option<&'a OperationState>,
    /// About the last operation.
    pub ended: Option<EndReason>,
    /// Whether the Application is paused, or its sync waits for an approval, a window or other Applications.
    pub is_waiting: bool,
    pub now: Timestamp,
}

enum Verdict {
    /// Unless something happens before this moment.
    Undecided(Option<Timestamp>),
    Passed,
    Failed(String),
    /// A person or a policy has stopped the sync, which says nothing of the render.
    Void,
}

pub fn trial_time(application: &Application) -> Result<Option<SignedDuration>, InvalidDuration> {
    let time = application.metadata.annotation(AUTO_ROLLBACK).map(|text| duration::parse(text.trim())).transpose()?;
    Ok(time.filter(SignedDuration::is_positive))
}

impl Trial {
    /// The revisions of a render that failed and stays, and what was wrong.
    pub(super) fn stranded(&self) -> Option<(&[String], &str)> {
        let Stage::Stranded(cause) = &self.stage else { return None };
        Some((&self.render.revisions, cause))
    }

    /// What to say of a render that failed and stays.
    pub fn warning(&self) -> Option<String> {
        let (revisions, cause) = self.stranded()?;
        let revisions = short(revisions);
        Some(format!("{revisions} is not rolled back, since no earlier sync was seen Healthy, although {cause}"))
    }
}

impl Releases {
    pub(super) fn begin_trial(&mut self, application: &Application, status: &ApplicationStatus, start: &Start<'_>) {
        let (render, sync_started_at) = ((start.target)(), start.state.started_at);
        match &mut self.trial {
            Some(Trial { render: tried, stage }) if tried.is_same_as(&render) => {
                if let Stage::Open(open) = stage {
                    open.sync_started_at = sync_started_at;
                }
                return;
            }
            // One that is replaced before its time is up counts as it is now.
            Some(Trial { stage: Stage::Open(Open { has_been_healthy: false, .. }), .. }) => {}
            _ => self.note_health(application, status),
        }
        let was_degraded = status.health_code() == HealthCode::Degraded;
        let open = Open { sync_started_at, since: None, was_degraded, has_been_healthy: false };
        self.trial = Some(Trial { render, stage: Stage::Open(open) });
    }

    /// Decides the trial, if it can be decided. Returns when to look again.
    pub fn judge(&mut self, facts: &Facts<'_>) -> Option<Timestamp> {
        let Ok(Some(time)) = trial_time(facts.application) else {
            (self.trial, self.healthy_id) = (None, None);
            return None;
        };
        if let Some(Trial { render, stage }) = &mut self.trial {
            match stage {
                Stage::Open(open) => match open.judge(facts, time) {
                    Verdict::Undecided(until) => return until,
                    Verdict::Passed => *stage = Stage::Passed,
                    Verdict::Void => self.trial = None,
                    Verdict::Failed(cause) => {
                        let cause = format!("{cause:.MAX_CAUSE_CHARS$}");
                        let Some(entry) = facts.status.history.iter().find(|entry| Some(entry.id) == self.healthy_id)
                        else {
                            *stage = Stage::Stranded(cause);
                            return None;
                        };
                        let (from, to) = (std::mem::take(render), entry.all_revisions().to_vec());
                        self.rollback =
                            Some(Rollback { from, to, history_id: Some(entry.id), cause, phase: Phase::Due });
                        self.trial = None;
                    }
                },
                Stage::Stranded(_) if facts.is_well() => *stage = Stage::Passed,
                Stage::Stranded(_) | Stage::Passed => {}
            }
        }
        if facts.running.is_none() && !self.rollback.as_ref().is_some_and(|rollback| rollback.phase != Phase::Succeeded)
        {
            self.note_health(facts.application, facts.status);
        }
        None
    }
}

impl Facts<'_> {
    fn is_well(&self) -> bool {
        let has_failed = self.status.operation_state.as_ref().is_some_and(|state| state.phase.is_failure());
        self.running.is_none() && !has_failed && self.status.health_code() == HealthCode::Healthy
    }

    /// ` (Deployment web is Progressing)`, or nothing.
    fn unhealthy(&self) -> String {
        let objects = self.status.resources.iter().filter(|resource| !resource.hook).filter_map(|resource| {
            let health = resource.health.as_ref().filter(|health| health.status != HealthCode::Healthy)?;
            let message = if health.message.is_empty() { String::new() } else { format!(": {}", health.message) };
            Some(format!("{} {} is {}{message}", resource.kind, resource.name, health.status))
        });
        let named = objects.take(MAX_NAMED_OBJECTS).collect::<Vec<_>>().join("; ");
        if named.is_empty() { named } else { format!(" ({named})") }
    }
}

impl Open {
    fn judge(&mut self, facts: &Facts<'_>, time: SignedDuration) -> Verdict {
        let (status, now) = (facts.status, facts.now);
        let own =
            facts.running.or(status.operation_state.as_ref()).filter(|state| state.started_at == self.sync_started_at);
        let syncing = own.filter(|state| !state.phase.is_finished());
        if syncing.is_some() && lifecycle::is_withdrawn(facts.application) {
            return Verdict::Void;
        }
        if facts.is_waiting || syncing.is_some_and(|state| self.since.is_none() && !lifecycle::has_begun(state)) {
            self.since = None;
            return Verdict::Undecided(None);
        }
        if let Some(failed) = own.filter(|state| state.phase.is_failure()) {
            return match facts.ended {
                None => Verdict::Failed(format!("its sync failed: {}", failed.message)),
                Some(EndReason::Denied) => Verdict::Void,
                Some(EndReason::Superseded) => Verdict::Undecided(None),
            };
        }
        let (since, health) = (*self.since.get_or_insert(now.into()), status.health_code());
        self.was_degraded &= health == HealthCode::Degraded;
        if health == HealthCode::Degraded && !self.was_degraded {
            return Verdict::Failed(format!("it became Degraded{}", facts.unhealthy()));
        }
        let is_healthy = health == HealthCode::Healthy && syncing.is_none();
        self.has_been_healthy |= is_healthy;
        // One that was Healthy and is not for a moment, as when it scales, has the whole time once more.
        let relapse = status.health.as_ref().and_then(|health| health.last_transition_time);
        let since =
            relapse.filter(|_| self.has_been_healthy && !is_healthy).map_or(since, |relapse| relapse.max(since));
        let end = lifecycle::end_of(since, time);
        match () {
            () if now < end => Verdict::Undecided(Some(end)),
            () if is_healthy => Verdict::Passed,
            () if syncing.is_some() => {
                Verdict::Failed(format!("its sync did not end within {time:#}{}", facts.unhealthy()))
            }
            () => Verdict::Failed(format!("it was not Healthy within {time:#}{}", facts.unhealthy())),
        }
    }
}
