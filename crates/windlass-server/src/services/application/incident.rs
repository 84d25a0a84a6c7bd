//! Pausing, resuming, and the rollback that holds under automated sync.

use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use windlass_api::names::annotation::{PAUSE_REASON, PAUSED_BY, PAUSED_UNTIL};
use windlass_api::{Application, Operation, Time};
use windlass_core::object::{remove_field, set_field};
use windlass_core::pause::{MAX_REASON_CHARS, UNTIL_RESUMED};
use windlass_core::record::Record;
use windlass_core::{duration, release};

use super::operation::{self, SyncRequest};
use super::{Named, audit};
use crate::{Caller, Error};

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

fn annotate(object: &mut Value, name: &str, value: Option<&str>) {
    match value {
        Some(value) => set_field(object, &["metadata", "annotations", name], value.into()),
        None => drop(remove_field(object, &["metadata", "annotations", name])),
    }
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

/// Ends both a pause and a held rollback.
pub(super) async fn resume(caller: Caller, named: Named) -> Result<Application, Error> {
    let application = named.fetch(&caller, "sync").await?;
    let resumed = operation::change(&caller, &application, |object, current| {
        let mut record = Record::of(current);
        record.releases.rollback = None;
        let edits =
            [PAUSED_UNTIL, PAUSE_REASON, PAUSED_BY].map(|name| (name, None)).into_iter().chain(record.edit(current));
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

pub async fn rollback(caller: Caller, request: SyncRequest) -> Result<Application, Error> {
    let mut application = request.named.fetch(&caller, "sync").await?;
    let sync = operation::rollback_to(request.id, &application, &request)?;
    operation::check_windows(&caller, &application).await?;
    // The sync of a bad release may be waiting for its health, or retrying, for as long as the incident lasts.
    if syncs_by_itself(&application) && !sync.dry_run {
        let terminated = application.operation.clone();
        let outcome = operation::terminate(caller.clone(), request.named.clone()).await;
        let began = tokio::time::Instant::now();
        loop {
            application = request.named.fetch(&caller, "sync").await?;
            if application.operation != terminated || outcome.is_err() || began.elapsed() > TERMINATION_PATIENCE {
                break;
            }
            tokio::time::sleep(LOOK_INTERVAL).await;
        }
    }
    let mut operation = Operation { sync: Some(sync), ..Operation::default() };
    release::mark(&mut operation);
    operation::start(&caller, &application, operation, &format!("initiated a held rollback to {}", request.id)).await
}
