//! `windlass app diff`.

use serde::Serialize;
use serde_json::Value;
use windlass_api::names::annotation::LAST_APPLIED;
use windlass_api::{Application, SyncCode};
use windlass_core::conditions;
use windlass_core::object::{ObjectKey, remove_field};
use windlass_wire::messages::ResourceDiff;

use super::{Outcome, Output, Target};
use crate::client::Client;
use crate::commands::exit;
use crate::terminal::{BOLD, Line, Page, diff, print_json};

#[derive(Serialize)]
struct Change {
    verb: &'static str,
    #[serde(flatten)]
    key: ObjectKey,
    diff: String,
}

pub async fn run(client: &Client, target: Target, output: Output) -> Outcome {
    let application: Application = client.application(&target.name, target.refresh()).await?;
    // What could not be compared must not pass for "no difference".
    if application.status.sync_code() == SyncCode::Unknown {
        let error = application.status.conditions.iter().find(|condition| conditions::is_error(condition));
        let cause = error.map_or("no controller has looked at it yet", |error| &error.message);
        return Err(format!("{} cannot be compared: {cause}", target.name).into());
    }
    let mut changes = Vec::new();
    for managed in client.list::<ResourceDiff>(target.name.route(&["managed-resources"])).await? {
        changes.extend(change(&managed)?);
    }
    changes.sort_by(|a, b| a.key.cmp(&b.key));
    match output {
        Output::Json => drop(print_json(&serde_json::json!({"changes": changes}))?),
        Output::Text if changes.is_empty() => Line::from(format!("{} has no differences.", target.name)).tell(),
        Output::Text => {
            let mut page = Page::default();
            for change in &changes {
                let condition = if change.verb == "delete" { ", if the sync prunes" } else { "" };
                page.gap();
                page.line(Line::styled(BOLD, format!("=== {} {}{condition}", change.verb, change.key)));
                page.diff(change.diff.lines());
            }
            page.print()?;
        }
    }
    exit::answer(changes.is_empty())
}

fn change(managed: &ResourceDiff) -> serde_json::Result<Option<Change>> {
    let (live, declared) = (state(&managed.normalized_live_state)?, state(&managed.target_state)?);
    let (verb, after) = match (live.is_null(), declared.is_null()) {
        _ if managed.hook => return Ok(None),
        (true, false) => ("create", declared),
        (false, true) => ("delete", Value::Null),
        (false, false) if managed.modified => ("update", state(&managed.predicted_live_state)?),
        _ => return Ok(None),
    };
    let key = ObjectKey::new(&managed.group, &managed.kind, &managed.namespace, &managed.name);
    Ok(Some(Change { verb, key, diff: diff::unified(&live, &after).into_iter().map(|line| line + "\n").collect() }))
}

/// The object without the bookkeeping that nobody declares.
fn state(json: &str) -> serde_json::Result<Value> {
    let mut object = if json.is_empty() { Value::Null } else { serde_json::from_str(json)? };
    for field in ["managedFields", "resourceVersion", "generation", "creationTimestamp", "uid"] {
        remove_field(&mut object, &["metadata", field]);
    }
    remove_field(&mut object, &["metadata", "annotations", LAST_APPLIED]);
    if object["metadata"]["annotations"].as_object().is_some_and(serde_json::Map::is_empty) {
        remove_field(&mut object, &["metadata", "annotations"]);
    }
    Ok(object)
}
