//! Creating and changing Applications.

use std::sync::OnceLock;

use serde::Deserialize;
use serde_json::{Value, json};
use windlass_api::names::finalizer::{RESOURCES, RESOURCES_BACKGROUND, RESOURCES_FOREGROUND};
use windlass_api::{Application, ApplicationSpec, ObjectMeta};
use windlass_core::object::{remove_field, set_field};

use super::save::{self, save};
use super::{Named, known, require};
use crate::services::stored;
use crate::{Caller, Code, Error};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Request {
    #[serde(flatten)]
    pub(super) named: Named,
    application: Option<Application>,
    spec: Option<ApplicationSpec>,
    upsert: bool,
    if_unchanged: bool,
    validate: Option<bool>,
    patch: String,
    patch_type: String,
    cascade: Option<bool>,
    propagation_policy: String,
}

impl Request {
    fn renders(&self) -> bool {
        self.validate != Some(false)
    }

    /// The finalizer for the kind of deletion that is asked for.
    pub(super) fn finalizer(&self) -> Result<Option<&'static str>, Error> {
        match (self.cascade != Some(false), self.propagation_policy.to_lowercase().as_str()) {
            (false, "") => Ok(None),
            (false, _) => Err(Error::invalid("a deletion that does not cascade takes no propagation policy")),
            (true, "") => Ok(Some(RESOURCES)),
            (true, "foreground") => Ok(Some(RESOURCES_FOREGROUND)),
            (true, "background") => Ok(Some(RESOURCES_BACKGROUND)),
            (true, other) => {
                Err(Error::invalid(format!("the propagation policy {other:?} is neither foreground nor background")))
            }
        }
    }

    /// The Application in the request, in the namespace that it means, and how to find the stored one.
    fn given(&self, caller: &Caller) -> Result<(Application, Named), Error> {
        let mut given = self.application.clone().ok_or_else(|| Error::invalid("the request has no application"))?;
        let metadata = &mut given.metadata;
        if metadata.name.is_empty() {
            return Err(Error::invalid("the Application has no metadata.name"));
        }
        metadata.namespace = stored::namespace_or_own(caller.context(), &metadata.namespace).to_owned();
        metadata.annotations.remove(windlass_api::names::annotation::LAST_APPLIED);
        let named =
            Named { name: metadata.name.clone(), app_namespace: metadata.namespace.clone(), ..self.named.clone() };
        Ok((given, named))
    }
}

/// Gives `object` this spec and metadata. The stock clients do not know `spec.health`, so its absence removes nothing.
fn replace(object: &mut Value, old: &Application, spec: &ApplicationSpec, metadata: &ObjectMeta) {
    let ObjectMeta { labels, annotations, finalizers, .. } = metadata.clone();
    let metadata = ObjectMeta { labels, annotations, finalizers, ..old.metadata.clone() };
    let (mut before, after) =
        (json!({"metadata": old.metadata, "spec": old.spec}), json!({"metadata": metadata, "spec": spec}));
    if after["spec"]["health"].is_null() {
        remove_field(&mut before, &["spec", "health"]);
    }
    stored::carry_over(object, &before, &after);
}

pub async fn create(caller: Caller, request: Request) -> Result<Application, Error> {
    let (mut given, named) = request.given(&caller)?;
    let key = named.key(&caller);
    require(&caller, "create", &given)?;
    if !caller.store().namespaces.reconciles(&key.namespace) {
        let fix = "add it to WINDLASS_APPLICATION_NAMESPACES";
        return Err(Error::invalid(format!("Applications in the namespace {} are not served; {fix}", key.namespace)));
    }
    save::normalize(&mut given.spec);
    let edit = |object: &mut Value, old: Option<&Application>| {
        let Some(old) = old else {
            *object = save::fresh(&given, &key.namespace);
            return Ok(());
        };
        let mut normal = old.spec.clone();
        save::normalize(&mut normal);
        let spec = if normal == given.spec { &old.spec } else { &given.spec };
        replace(object, old, spec, &stored::merged_metadata(&old.metadata, &given.metadata));
        if request.upsert || known(object)? == *old {
            return Ok(());
        }
        // The argocd CLI sends `upsert=false`, and has the flag. A form knows the case by the field.
        let exists = stored::exists(&format!("the Application {}", key.name), None);
        Err(Error { field: vec!["metadata".into(), "name".into()], ..exists })
    };
    save(&caller, &key, request.renders(), edit).await
}

fn is_edited(before: &Application, after: &Application) -> bool {
    let chosen = |metadata: &ObjectMeta| (metadata.uid.clone(), stored::chosen_metadata(metadata, ""));
    before.spec != after.spec || chosen(&before.metadata) != chosen(&after.metadata)
}

pub async fn update(caller: Caller, request: Request) -> Result<Application, Error> {
    let (given, named) = request.given(&caller)?;
    require(&caller, "update", &given)?;
    named.find(&caller, "update").await?;
    let first_read = OnceLock::new();
    let edit = |object: &mut Value, old: Option<&Application>| {
        named.admit(&caller, "update", old)?;
        if let Some(old) = old.filter(|_| request.if_unchanged) {
            // The controller may write the status while the source is rendered, and that is nobody's change.
            let first = first_read.get_or_init(|| old.clone());
            if first.metadata.resource_version != given.metadata.resource_version || is_edited(first, old) {
                let message = format!("the Application {} has changed since it was read; read it again", named.name);
                return Err(Error::new(Code::Aborted, message));
            }
        }
        old.into_iter().for_each(|old| replace(object, old, &given.spec, &given.metadata));
        Ok(())
    };
    save(&caller, &named.key(&caller), request.renders(), edit).await
}

pub async fn update_spec(caller: Caller, request: Request) -> Result<ApplicationSpec, Error> {
    let (named, spec) =
        (&request.named, request.spec.as_ref().ok_or_else(|| Error::invalid("the request has no spec"))?);
    named.find(&caller, "update").await?;
    let edit = |object: &mut Value, old: Option<&Application>| {
        named.admit(&caller, "update", old)?;
        old.into_iter().for_each(|old| replace(object, old, spec, &old.metadata));
        Ok(())
    };
    Ok(save(&caller, &named.key(&caller), request.renders(), edit).await?.spec)
}

/// Of what the patch changes, the spec, labels, annotations and finalizers count.
pub async fn patch(caller: Caller, request: Request) -> Result<Application, Error> {
    let named = &request.named;
    let application = named.find(&caller, "get").await?;
    if !super::may(&caller, "approve", &application) {
        require(&caller, "update", &application)?;
    }
    let unusable = |cause: &dyn std::fmt::Display| Error::invalid(format!("the patch cannot be applied: {cause}"));
    let patch: Value = serde_json::from_str(&request.patch).map_err(|error| unusable(&error))?;
    let steps = match request.patch_type.as_str() {
        "" | "json" => Some(json_patch::Patch::deserialize(&patch).map_err(|error| unusable(&error))?),
        "merge" => None,
        other => return Err(Error::invalid(format!("the patch type {other:?} is neither json nor merge"))),
    };
    // Each copy may double the object.
    let is_copy = |step: &&json_patch::PatchOperation| matches!(step, json_patch::PatchOperation::Copy(_));
    if steps.iter().flat_map(|steps| &steps.0).filter(is_copy).count() > MAX_COPIES {
        return Err(unusable(&format!("it has more than {MAX_COPIES} copy operations")));
    }
    let edit = |object: &mut Value, old: Option<&Application>| {
        named.admit(&caller, "get", old)?;
        let mut patched = object.clone();
        match &steps {
            Some(steps) => json_patch::patch(&mut patched, steps).map_err(|error| unusable(&error))?,
            None => json_patch::merge(&mut patched, &patch),
        }
        for path in [&["spec"][..], &["metadata", "labels"], &["metadata", "annotations"], &["metadata", "finalizers"]]
        {
            match remove_field(&mut patched, path) {
                Some(value) => set_field(object, path, value),
                None => drop(remove_field(object, path)),
            }
        }
        Ok(())
    };
    save(&caller, &named.key(&caller), true, edit).await
}

const MAX_COPIES: usize = 4;

/// A policy that is named replaces the stored one. Kubernetes takes no new finalizer once a deletion has begun.
pub(super) fn finalizers(metadata: &ObjectMeta, wanted: Option<&str>) -> Vec<String> {
    let cascades = |name: &String| [RESOURCES, RESOURCES_FOREGROUND, RESOURCES_BACKGROUND].contains(&name.as_str());
    let mut finalizers = metadata.finalizers.clone();
    let is_settled =
        metadata.deletion_timestamp.is_some() || (wanted == Some(RESOURCES) && finalizers.iter().any(cascades));
    if wanted.is_none() || !is_settled {
        finalizers.retain(|name| !cascades(name));
        finalizers.extend(wanted.map(str::to_owned));
    }
    finalizers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_deletion_leaves_one_cascading_finalizer_or_none() {
        for (stored, wanted, left) in [
            (vec!["other"], Some(RESOURCES), vec!["other", RESOURCES]),
            (vec![RESOURCES_BACKGROUND], Some(RESOURCES), vec![RESOURCES_BACKGROUND]),
            (vec![RESOURCES], Some(RESOURCES_BACKGROUND), vec![RESOURCES_BACKGROUND]),
            (vec![RESOURCES, "other", RESOURCES_FOREGROUND], None, vec!["other"]),
        ] {
            assert_eq!(finalizers(&serde_json::from_value(json!({"finalizers": stored})).unwrap(), wanted), left);
        }
    }
}
