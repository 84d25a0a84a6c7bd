//! Resource actions: the built-in ones, and users' Lua scripts.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use windlass_api::NameValue;
use windlass_cluster::{Patch, PatchType};
use windlass_core::action::{self, BuiltIn, Effect};
use windlass_core::diff::merge_patch;
use windlass_core::object::{ObjectKey, remove_field};
use windlass_core::redact;
use windlass_inspect::Inspector;
use windlass_sandbox::{Action, ActionOperation, SandboxError};
use windlass_wire::messages::application::ResourceActionsListResponse;
use windlass_wire::messages::{ResourceAction, ResourceActionParam};

use super::audit;
use super::direct::{self, Edit, Subject};
use super::resources::ObjectQuery;
use crate::{Caller, Empty, Error};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RunRequest {
    #[serde(flatten)]
    object: ObjectQuery,
    action: String,
    resource_action_parameters: Vec<NameValue>,
}

fn script_failure(error: &SandboxError, object: &Value) -> Error {
    Error::precondition(format!("the action's script failed: {}", redact::message(&error.to_string(), [object])))
}

pub async fn list(caller: Caller, query: ObjectQuery) -> Result<ResourceActionsListResponse, Error> {
    let (inspector, subject) = query.find(&caller, "get").await?;
    let (object, checks) = (subject.read(&inspector).await?, &inspector.placement().settings.checks);
    let scripted = caller.context().sandbox.discover_actions(&checks.action_discovery(&object), &object).await;
    let scripted = scripted.map_err(|error| script_failure(&error, &object))?;
    let built_in = |BuiltIn { name, is_disabled, parameters }| Action {
        name: name.into(),
        disabled: is_disabled,
        params: parameters.iter().map(ToString::to_string).collect(),
        ..Action::default()
    };
    let offered = action::offered(&object).into_iter().filter(|_| checks.offers_built_in_actions(&object));
    let shown = |Action { name, disabled, display_name, icon_class, params }| {
        let params = params.into_iter().map(|name| ResourceActionParam { name }).collect();
        (name.clone(), ResourceAction { name, params, disabled, icon_class, display_name })
    };
    let by_name: BTreeMap<_, _> = offered.map(built_in).chain(scripted).map(shown).collect();
    Ok(ResourceActionsListResponse { actions: by_name.into_values().collect() })
}

pub async fn run(caller: Caller, request: RunRequest) -> Result<Empty, Error> {
    let RunRequest { object: query, action: name, resource_action_parameters } = request;
    let (inspector, subject) = query.find(&caller, &format!("action/{}/{}/{name}", query.group, query.kind)).await?;
    let object = subject.read(&inspector).await?;
    let parameters = resource_action_parameters.into_iter().map(|given| (given.name, given.value)).collect();
    let effects = match inspector.placement().settings.checks.action(&object, &name) {
        None => vec![action::run(&object, &name, &parameters, Timestamp::now()).map_err(Error::invalid)?],
        Some(script) => {
            let effects = caller.context().sandbox.run_action(&script, &object, &parameters).await;
            let effects = effects.map_err(|error| script_failure(&error, &object))?.into_iter();
            let read = |effect: windlass_sandbox::ActionEffect| match effect.operation {
                ActionOperation::Create => Effect::Create(effect.resource),
                ActionOperation::Patch => Effect::Change(effect.resource),
            };
            effects.map(read).collect()
        }
    };
    let mut edits = Vec::new();
    for effect in effects {
        match effect {
            Effect::Create(new) => edits.push(Edit::Create(new)),
            Effect::Change(changed) => edits.extend(patches(&inspector, &subject, &object, &changed)?),
        }
    }
    direct::write(&caller, &inspector, &edits).await?;
    let action = format!("ran action {name} on resource {}", subject.key);
    audit(&caller, inspector.application(), "ResourceActionRan", &action).await;
    Ok(Empty {})
}

/// Where the status is a subresource, a change to it is a request of its own.
fn patches(inspector: &Inspector, subject: &Subject, old: &Value, new: &Value) -> Result<Vec<Edit>, Error> {
    if ObjectKey::of(new) != subject.key {
        return Err(Error::precondition(format!("an action on {} may change no other object", subject.key)));
    }
    let served = inspector.catalog().served(&subject.key.group_kind(), &subject.version);
    let (mut patch, has_status) = (merge_patch(old, new), served.is_some_and(|(_, version)| version.has_status));
    let status = has_status.then(|| remove_field(&mut patch, &["status"])).flatten();
    let bodies = status.map(|status| (json!({"status": status}), true)).into_iter().chain([(patch, false)]);
    let edit =
        |(body, is_of_status)| Edit::Patch(subject.clone(), Patch { kind: PatchType::Merge, body, is_of_status });
    Ok(bodies.filter(|(body, _)| body.as_object().is_some_and(|fields| !fields.is_empty())).map(edit).collect())
}
