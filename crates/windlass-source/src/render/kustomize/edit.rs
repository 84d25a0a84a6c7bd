//! An Application's overrides, made to its own copy of the kustomization as `kustomize edit` would make them.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use windlass_api::{KustomizeSource, StringMap, any_case};

use super::document::Fields;
use super::{FILE_NAMES, remote};
use crate::error::{Result, SourceError};
use crate::render::Subject;
use crate::tree::path;

pub(super) async fn apply(subject: &Subject<'_>, options: &KustomizeSource, kustomization: &mut Fields) -> Result<()> {
    let expand = |text: &String| subject.environment.expand(text);
    let texts =
        [("namePrefix", &options.name_prefix), ("nameSuffix", &options.name_suffix), ("namespace", &options.namespace)];
    for (field, value) in texts.into_iter().filter(|(_, value)| !value.is_empty()) {
        kustomization.insert(field.into(), value.as_str().into());
    }

    let images = options.images.iter().map(|image| parse_image(&expand(image))).collect::<Result<_>>()?;
    set_by_name(kustomization, "images", images);
    let mut replicas = Vec::new();
    for replica in &options.replicas {
        let count = json!(replica.count);
        let count = count.as_i64().or_else(|| count.as_str()?.parse().ok()).ok_or_else(|| SourceError::Spec {
            field: "kustomize.replicas",
            reason: format!("gives '{}' the count {count}, which is no number", replica.name),
        })?;
        replicas.push(json!({"name": replica.name, "count": count}));
    }
    set_by_name(kustomization, "replicas", replicas);

    let expanded =
        |pairs: &StringMap| pairs.iter().map(|(key, value)| (key.clone(), expand(value))).collect::<StringMap>();
    if !options.common_labels.is_empty() {
        let (labels, force) = (expanded(&options.common_labels), options.force_common_labels);
        add_pairs(label_pairs(kustomization, options)?, labels, force, "kustomize.commonLabels", "forceCommonLabels")?;
    }
    if !options.common_annotations.is_empty() {
        let annotations = &options.common_annotations;
        let annotations = if options.common_annotations_envsubst { expanded(annotations) } else { annotations.clone() };
        let target = kustomization.entry("commonAnnotations").or_insert(Value::Null);
        add_pairs(
            target,
            annotations,
            options.force_common_annotations,
            "kustomize.commonAnnotations",
            "forceCommonAnnotations",
        )?;
    }

    for patch in &options.patches {
        list(kustomization, "patches")?.push(json!(patch));
    }
    for component in &options.components {
        let may_be_missing = options.ignore_missing_components && remote::parse(component).is_none();
        if may_be_missing && !has_kustomization(subject, component).await? {
            continue;
        }
        let components = list(kustomization, "components")?;
        if !components.iter().any(|listed| listed == component) {
            components.push(component.as_str().into());
        }
    }
    Ok(())
}

async fn has_kustomization(subject: &Subject<'_>, component: &str) -> Result<bool> {
    let directory = path::resolve(&subject.directory, component)?;
    for name in FILE_NAMES {
        if subject.tree.optional_file(&path::join(&directory, name)).await?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(super) fn list<'a>(kustomization: &'a mut Fields, field: &str) -> Result<&'a mut Vec<Value>> {
    let value = kustomization.entry(field).or_insert(Value::Null);
    if value.is_null() {
        *value = json!([]);
    }
    value.as_array_mut().ok_or_else(|| SourceError::file("the kustomization", format!("'{field}' must be a list")))
}

/// `NAME[=NEW_NAME][:TAG][@DIGEST]`, in which something must change.
fn parse_image(text: &str) -> Result<Value> {
    let (old_name, image) = text.split_once('=').map_or((None, text), |(name, image)| (Some(name), image));
    let (image, digest) = image.split_once('@').unwrap_or((image, ""));
    let (name, tag) = image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((image, ""));
    if name.is_empty() || (old_name.is_none() && image == name && digest.is_empty()) {
        let reason = format!("has '{text}', which is none of NAME=NEW_NAME, NAME:TAG and NAME@DIGEST");
        return Err(SourceError::Spec { field: "kustomize.images", reason });
    }
    let new_name = if old_name.is_some() { name } else { "" };
    let fields = [("name", old_name.unwrap_or(name)), ("newName", new_name), ("newTag", tag), ("digest", digest)];
    Ok(fields.into_iter().filter(|(_, value)| !value.is_empty()).collect())
}

/// Each change takes the place of the entry of its name, and keeps from it only the fields that it gives as `*`.
fn set_by_name(kustomization: &mut Fields, field: &str, changes: Vec<Value>) {
    if changes.is_empty() {
        return;
    }
    let name = |entry: &Value| any_case::field(entry, "name").as_str().unwrap_or_default().to_owned();
    let listed = kustomization.get(field).and_then(Value::as_array).into_iter().flatten();
    let mut entries: BTreeMap<String, Value> = listed.map(|entry| (name(entry), entry.clone())).collect();
    for mut change in changes {
        let previous = entries.remove(&name(&change)).unwrap_or_default();
        for (key, value) in
            change.as_object_mut().into_iter().flatten().filter(|(key, value)| *key != "name" && *value == "*")
        {
            *value = any_case::field(&previous, key).clone();
        }
        entries.insert(name(&change), change);
    }
    kustomization.insert(field.into(), entries.into_values().collect());
}

/// The map that the Application's labels go into.
fn label_pairs<'a>(kustomization: &'a mut Fields, options: &KustomizeSource) -> Result<&'a mut Value> {
    let (field, in_templates) = ("kustomize.labelIncludeTemplates", options.label_include_templates);
    if !options.label_without_selector {
        if in_templates {
            return Err(SourceError::Spec { field, reason: "needs 'labelWithoutSelector' too".into() });
        }
        return Ok(kustomization.entry("commonLabels").or_insert(Value::Null));
    }
    let entries = list(kustomization, "labels")?;
    let fits = |entry: &Value| {
        let is_set = |name| *any_case::field(entry, name) == true;
        entry.is_object() && !is_set("includeSelectors") && is_set("includeTemplates") == in_templates
    };
    let position = entries.iter().position(fits).unwrap_or_else(|| {
        entries.push(json!({"includeTemplates": in_templates}));
        entries.len() - 1
    });
    Ok(&mut entries[position]["pairs"])
}

fn add_pairs(target: &mut Value, pairs: StringMap, force: bool, field: &'static str, force_field: &str) -> Result<()> {
    let mut merged = if let Value::Object(existing) = target.take() { existing } else { Fields::new() };
    for (key, value) in pairs {
        if merged.insert(key.clone(), value.into()).is_some() && !force {
            let reason = format!("sets '{key}', which the kustomization sets too: set '{force_field}' to override it");
            return Err(SourceError::Spec { field, reason });
        }
    }
    *target = merged.into();
    Ok(())
}
