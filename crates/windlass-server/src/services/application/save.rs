//! The one way in which the API creates an Application or changes its spec, labels or annotations.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Value, json};
use windlass_api::names::annotation::{APPROVALS, APPROVED_BY, APPROVED_PLAN, PAUSED_BY, RECORD};
use windlass_api::{Application, ApplicationSpec, names};
use windlass_core::object::ApplicationKey;
use windlass_core::spec_values::{self, InvalidValue};
use windlass_inspect::{InspectError, Inspector, Version};
use windlass_policy::{PolicyAction, Verdict};
use windlass_store::{Author, applications_in};

use super::{audit, known, may, read, require};
use crate::services::stored::{self, CATCH_UP, MAX_TRIES};
use crate::{Caller, Error};

/// `edit` is given the stored object, with the fields that Windlass does not know, and the Application that it is.
/// These are `null` and absent where there is none. It may run several times. `renders` asks for a trial render.
pub async fn save(
    caller: &Caller,
    key: &ApplicationKey,
    renders: bool,
    edit: impl Fn(&mut Value, Option<&Application>) -> Result<(), Error>,
) -> Result<Application, Error> {
    let (context, resource) = (caller.context(), applications_in(&key.namespace));
    let mut rendered: Option<ApplicationSpec> = None;
    for _ in 0..MAX_TRIES {
        let mut object = context.store.api.get(&resource, &key.name).await?.unwrap_or_default();
        let (stored, old) = (object.clone(), (!object.is_null()).then(|| known(&object)).transpose()?);
        edit(&mut object, old.as_ref())?;
        let edited = known(&object)?;
        let mut new = edited.clone();
        let has_new_spec = old.as_ref().is_none_or(|old| old.spec != new.spec);
        if has_new_spec {
            normalize(&mut new.spec);
        }
        sign_approval(caller.name(), old.as_ref(), &mut new);
        stored::carry_over(&mut object, &edited, &new);
        if let Some(old) = old.as_ref().filter(|_| object == stored) {
            return Ok(old.clone());
        }
        authorize(caller, old.as_ref(), &new, object["spec"] != stored["spec"])?;
        if let Some(InvalidValue { field, cause }) = spec_values::first_invalid(&stored, &object) {
            return Err(Error::in_field(&format!("the Application {}", key.name), field, cause));
        }
        if has_new_spec {
            validate(caller, &new, renders && rendered.as_ref() != Some(&new.spec)).await?;
            rendered = Some(new.spec.clone());
        }
        if old.as_ref().is_none_or(|old| has_new_spec || old.metadata.labels != new.metadata.labels) {
            check_policies(caller, old.as_ref(), &new)?;
        }
        let written = match old {
            Some(_) => context.store.api.put(&resource, &key.name, &object).await,
            None => context.store.api.post(&resource, &object, false).await,
        };
        match written {
            Err(error) if error.is_conflict() => {}
            written => return Ok(announce(caller, old.as_ref(), known(&written?)?).await),
        }
    }
    Err(stored::too_many_conflicts(&key.name))
}

/// A new Application, with only what a client may choose: no status, and no operation that would skip the checks of a sync.
pub fn fresh(given: &Application, namespace: &str) -> Value {
    json!(Application {
        api_version: names::API_VERSION.into(),
        kind: "Application".into(),
        metadata: stored::chosen_metadata(&given.metadata, namespace),
        spec: given.spec.clone(),
        ..Application::default()
    })
}

/// Drops the empty blocks that clients leave behind. An empty `helm` would otherwise decide how the source is rendered.
pub fn normalize(spec: &mut ApplicationSpec) {
    fn drop_empty<T: Default + PartialEq>(block: &mut Option<T>) {
        block.take_if(|block| *block == T::default());
    }
    spec.project = spec.project_name().to_owned();
    drop_empty(&mut spec.sync_policy);
    drop_empty(&mut spec.source);
    for source in spec.source.iter_mut().chain(&mut spec.sources) {
        drop_empty(&mut source.helm);
        drop_empty(&mut source.kustomize);
        drop_empty(&mut source.directory);
    }
}

fn approval(application: Option<&Application>) -> Option<&str> {
    application?.metadata.annotation(APPROVED_PLAN)
}

/// Who approved is the server's to say, and what is held or approved the controller's, whatever the client sent.
fn sign_approval(caller: &str, old: Option<&Application>, new: &mut Application) {
    let approver = match approval(Some(new)) {
        given if given == approval(old) => old.and_then(|old| old.metadata.annotation(APPROVED_BY)),
        given => given.map(|_| caller),
    };
    match approver {
        Some(name) => new.metadata.annotations.insert(APPROVED_BY.into(), name.into()),
        None => new.metadata.annotations.remove(APPROVED_BY),
    };
    for name in [APPROVALS, PAUSED_BY, RECORD] {
        match old.and_then(|old| old.metadata.annotation(name)) {
            Some(stored) => new.metadata.annotations.insert(name.into(), stored.into()),
            None => new.metadata.annotations.remove(name),
        };
    }
}

/// A reviewer needs no right to update, and a right to update approves nothing.
fn authorize(caller: &Caller, old: Option<&Application>, new: &Application, has_new_spec: bool) -> Result<(), Error> {
    let is_approval = approval(old) != approval(Some(new));
    let Some(old) = old else {
        require(caller, "create", new)?;
        return if is_approval { require(caller, "approve", new) } else { Ok(()) };
    };
    let rest = |application: &Application| {
        let mut metadata = application.metadata.clone();
        metadata.annotations.retain(|name, _| name != APPROVED_PLAN && name != APPROVED_BY);
        metadata
    };
    // The error of `require` would name the project of an Application that the caller may not see.
    let require_on_old = |action| {
        if may(caller, "get", old) {
            require(caller, action, old)
        } else {
            may(caller, action, old).then_some(()).ok_or_else(Error::denied)
        }
    };
    if is_approval {
        require_on_old("approve")?;
        require(caller, "approve", new)?;
    }
    if !is_approval || has_new_spec || rest(old) != rest(new) {
        require_on_old("update")?;
    }
    if old.spec.project_name() != new.spec.project_name() {
        require(caller, "create", new)?;
        require(caller, "update", new)?;
    }
    Ok(())
}

async fn validate(caller: &Caller, application: &Application, renders: bool) -> Result<(), Error> {
    let invalid = |cause: &dyn std::fmt::Display| {
        Error::invalid(format!("the spec of the Application {} is invalid: {cause}", application.metadata.name))
    };
    let mut names = HashSet::new();
    let mut sources = application.spec.sources.iter();
    if let Some(source) = sources.find(|source| !source.name.is_empty() && !names.insert(&source.name)) {
        return Err(invalid(&format!("two sources are named {}", source.name)));
    }
    caller.context().admit(application).await.map_err(|error| invalid(&error))?;
    if !renders {
        return Ok(());
    }
    let inspector = Inspector::open(caller.context(), Arc::new(application.clone())).await;
    match inspector.map_err(|error| invalid(&error))?.render(&Version::newest(Vec::new())).await {
        // What renders but cannot be deployed is Git's to fix, and shows as a condition.
        Ok(_) | Err(InspectError::Manifests(_)) => Ok(()),
        Err(error) => Err(invalid(&error)),
    }
}

/// A warning stops nothing, and is the controller's to report.
pub(super) fn check_policies(caller: &Caller, old: Option<&Application>, new: &Application) -> Result<(), Error> {
    let context = caller.context();
    let (settings, policies) = (context.store.settings.borrow().clone(), context.store.policies.borrow().clone());
    let verdicts = policies.check_edit(old, new, &settings.clusters);
    let denials: Vec<Verdict> = verdicts.into_iter().filter(|verdict| verdict.action != PolicyAction::Warn).collect();
    context.store.report_verdicts(new, &denials);
    super::refuse(&denials)?;
    // Otherwise the right to update would be enough to remove a policy that asks for someone else's approval.
    match old.map(|old| (old, policies.left_by_labels(old, new, &settings.clusters))) {
        Some((old, left)) if !left.is_empty() && !may(caller, "approve", old) => Err(Error::new(
            crate::Code::PermissionDenied,
            format!(
                "permission denied: these labels take the Application out of the policy {}, which needs the action approve",
                left.join(", ")
            ),
        )),
        _ => Ok(()),
    }
}

async fn announce(caller: &Caller, old: Option<&Application>, new: Application) -> Application {
    let context = caller.context();
    context.store.applications.written(new.clone(), Author::Other);
    let (reason, action) = match (old, approval(Some(&new))) {
        (None, _) => ("ResourceCreated", "created application".to_owned()),
        (Some(old), Some(plan)) if approval(Some(old)) != Some(plan) && old.spec == new.spec => {
            ("ResourceUpdated", format!("approved the plan {plan}"))
        }
        (Some(_), _) => ("ResourceUpdated", "updated application spec".to_owned()),
    };
    audit(caller, &new, reason, &action).await;
    let _ = tokio::time::timeout(CATCH_UP, read::await_state(context, &new, |_| true)).await;
    new
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_server_says_who_approved() {
        let application = |annotations: &Value| known(&json!({"metadata": {"annotations": annotations}})).unwrap();
        let signed = |plan, name| json!({APPROVED_PLAN: plan, APPROVED_BY: name});
        for (old, given, wanted) in [
            (json!({}), signed("1", "boss"), signed("1", "ann")),
            (json!({}), json!({APPROVED_BY: "boss", APPROVALS: "forged", RECORD: "forged"}), json!({})),
            (signed("1", "bob"), signed("1", "boss"), signed("1", "bob")),
            (signed("1", "bob"), json!({APPROVED_PLAN: "1"}), signed("1", "bob")),
            (signed("1", "bob"), signed("2", "bob"), signed("2", "ann")),
            (signed("1", "bob"), json!({APPROVED_BY: "bob"}), json!({})),
        ] {
            let mut new = application(&given);
            sign_approval("ann", Some(&application(&old)), &mut new);
            assert_eq!(new, application(&wanted), "{old} and {given}");
        }
    }
}
