//! Pausing, resuming, and the rollback that holds under automated sync.

use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use windlass_api::names::annotation::{PAUSE_REASON, PAUSED_BY, PAUSED_UNTIL};
use windlass_api::{Application, Operation, Time};
use windlass_core::pause::{MAX_REASON_CHARS, UNTIL_RESUMED};
use windlass_core::record::Record;
use windlass_core::{duration, release};

use super::activity::annotate;
use super::operation::{self, SyncRequest};
use super::{Named, audit};
use crate::{Caller, Code, Error};

/// How long a rollback waits for the automated sync that it has terminated.
const TERMINATION_PATIENCE: Duration = Duration::from_secs(30);
const LOOK_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PauseRequest {
    #[serde(flatten)]
    named: Named,
    duration: String,
    reason: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ResumeRequest {
    #[serde(flatten)]
    named: Named,
    only: String,
    from: Vec<String>,
}

fn end_of(duration: &str) -> Result<String, Error> {
    if duration.is_empty() {
        return Ok(UNTIL_RESUMED.into());
    }
    let length = duration::parse(duration).ok().filter(|length| length.is_positive());
    let end = length.and_then(|length| Timestamp::now().checked_add(length).ok());
    end.map(|end| Time::from(end).to_string())
        .ok_or_else(|| Error::invalid("a pause's duration must be one such as 2h or 30m"))
}

pub async fn pause(
    caller: Caller,
    PauseRequest { named, duration, reason }: PauseRequest,
) -> Result<Application, Error> {
    let (application, until) = (named.fetch(&caller, "sync").await?, end_of(&duration)?);
    if reason.chars().count() > MAX_REASON_CHARS {
        return Err(Error::invalid(format!("a pause's reason may have at most {MAX_REASON_CHARS} characters")));
    }
    let paused = operation::change(&caller, &application, |object, _| {
        for (name, value) in [(PAUSED_UNTIL, &*until), (PAUSE_REASON, &reason), (PAUSED_BY, caller.name())] {
            annotate(object, name, Some(value).filter(|value| !value.is_empty()));
        }
        Ok(())
    });
    let paused = paused.await?;
    audit(&caller, &paused, "ResourceUpdated", &format!("paused it until {until}")).await;
    Ok(paused)
}

/// Ends a pause, a held rollback, or both.
pub async fn resume(caller: Caller, ResumeRequest { named, only, from }: ResumeRequest) -> Result<Application, Error> {
    let application = named.fetch(&caller, "sync").await?;
    let (pause, ends_rollback): (&[&str], _) = match only.as_str() {
        "" | "pause" => (&[PAUSED_UNTIL, PAUSE_REASON, PAUSED_BY], only.is_empty()),
        "rollback" => (&[], true),
        _ => return Err(Error::invalid("only must be pause or rollback")),
    };
    let resumed = operation::change(&caller, &application, |object, current| {
        let mut record = Record::of(current);
        let ended = record.releases.rollback.take_if(|_| ends_rollback);
        if ended.is_some_and(|ended| !from.is_empty() && ended.from.revisions != from) {
            return Err(Error::new(Code::Aborted, "another rollback is held by now; look at that one first"));
        }
        let edits = pause.iter().map(|name| (*name, None)).chain(record.edit(current));
        edits.for_each(|(name, value)| annotate(object, name, value.as_deref()));
        Ok(())
    });
    let resumed = resumed.await?;
    if resumed.metadata.annotations != application.metadata.annotations {
        audit(&caller, &resumed, "ResourceUpdated", "resumed it").await;
    }
    Ok(resumed)
}

fn syncs_by_itself(application: &Application) -> bool {
    application.operation.as_ref().is_some_and(|operation| operation.initiated_by.automated)
}

/// An automated sync is no obstacle, since the rollback terminates it.
pub fn check_may_roll_back(application: &Application) -> Result<(), Error> {
    let can_make_way = syncs_by_itself(application) && application.metadata.deletion_timestamp.is_none();
    if can_make_way { Ok(()) } else { operation::check_idle(application) }
}

pub async fn rollback(caller: Caller, request: SyncRequest) -> Result<Application, Error> {
    let mut application = request.named.fetch(&caller, "sync").await?;
    let sync = operation::rollback_to(request.id, &application, &request)?;
    operation::check_windows(&caller, &application).await?;
    let shown = request.check_plan(&caller, &application, &sync).await?;
    // The sync of a bad release may be waiting for its health, or retrying, for as long as the incident lasts.
    if syncs_by_itself(&application) && !sync.dry_run {
        let terminated = application.operation.clone();
        let running = operation::TerminateRequest::of_running(request.named.clone(), &application);
        let outcome = operation::terminate(caller.clone(), running).await;
        let began = tokio::time::Instant::now();
        loop {
            application = request.named.fetch(&caller, "sync").await?;
            if application.operation != terminated || outcome.is_err() || began.elapsed() > TERMINATION_PATIENCE {
                break;
            }
            tokio::time::sleep(LOOK_INTERVAL).await;
        }
        // The terminated sync may have written more meanwhile.
        request.check_plan(&caller, &application, &sync).await?;
    }
    let mut operation = Operation { sync: Some(sync), info: Vec::from_iter(shown), ..Operation::default() };
    release::mark(&mut operation);
    operation::start(&caller, &application, operation, &format!("initiated a held rollback to {}", request.id)).await
}
