//! Makes an Application out of the template and one set of parameters.
//!
//! Each string of the template is rendered by itself, and once, so a parameter can change nothing but that string.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use windlass_api::any_case::{self, DecodeError, Decoded};
use windlass_api::{ApplicationSetSpec, ApplicationSource, ApplicationSpec, ApplicationTemplate, StringMap, names};

use super::combine::overlay;
use super::parameters::flatten;
use super::shield::Shield;
use super::{Error, Parameters, to_json};
use crate::object::type_name;
use crate::yaml;

/// The longest text that one template may give. An Application can't be much larger.
pub const MAX_RENDERED_BYTES: usize = 1 << 20;

/// The engine for Go templates.
pub trait GoTemplates: Send + Sync {
    /// With a `shield`, text that comes from the parameters is written through it.
    fn render(&self, text: &str, parameters: &Parameters, shield: Option<&mut Shield>) -> Result<String, String>;
}

/// One of the two forms of template.
#[derive(Clone)]
pub enum Renderer {
    /// `{{name}}` stands for the parameter of that name, and stays as it is if there is none.
    Plain,
    Go(Arc<dyn GoTemplates>),
}

impl Renderer {
    pub fn is_go(&self) -> bool {
        matches!(self, Self::Go(_))
    }

    /// The parameters as this form of template takes them.
    pub fn shape(&self, parameters: Parameters) -> Parameters {
        match self {
            Self::Go(_) => parameters,
            Self::Plain => flatten(&parameters).into_iter().map(|(name, text)| (name, text.into())).collect(),
        }
    }

    /// Adds a generator's `values`. They may use its parameters and `outer`, those of the matrix around it, but not
    /// each other.
    pub fn with_values(
        &self,
        mut parameters: Parameters,
        values: &StringMap,
        outer: &Parameters,
    ) -> Result<Parameters, Error> {
        if values.is_empty() {
            return Ok(parameters);
        }
        let mut scope = outer.clone();
        overlay(&mut scope, &parameters);
        let mut rendered = Map::new();
        for (name, text) in values {
            let text = self.text(text, &scope, None);
            let text = text.map_err(|reason| Error::Template { place: format!("values.{name}"), reason })?;
            rendered.insert(name.clone(), text.into());
        }
        parameters.extend(self.shape(Map::from_iter([("values".to_owned(), rendered.into())])));
        Ok(parameters)
    }

    /// A generator's settings with the parameters of the matrix around it filled in. Its `values` wait for its own
    /// parameters, and its `template` is not used.
    pub fn settings<T: Serialize + DeserializeOwned>(&self, settings: &T, outer: &Parameters) -> Result<T, Error> {
        let Value::Object(mut fields) = to_json(settings) else { return from_json(to_json(settings), "") };
        if !outer.is_empty() {
            for (name, field) in fields.iter_mut().filter(|(name, _)| !["values", "template"].contains(&name.as_str()))
            {
                *field = self.tree(field, outer, name)?;
            }
        }
        from_json(fields.into(), "")
    }

    fn text(&self, text: &str, parameters: &Parameters, shield: Option<&mut Shield>) -> Result<String, String> {
        match self {
            _ if !text.contains("{{") => Ok(text.to_owned()),
            Self::Go(engine) => engine.render(text, parameters, shield),
            Self::Plain => substitute(text, parameters, shield),
        }
    }

    fn tree(&self, template: &Value, parameters: &Parameters, place: &str) -> Result<Value, Error> {
        let text = |text: &str| {
            self.text(text, parameters, None).map_err(|reason| Error::Template { place: place.to_owned(), reason })
        };
        match template {
            Value::String(template) => text(template).map(Value::from),
            Value::Array(items) => {
                let item = |(index, item)| self.tree(item, parameters, &format!("{place}[{index}]"));
                items.iter().enumerate().map(item).collect()
            }
            Value::Object(fields) => {
                let field = |(key, field): (&String, &Value)| {
                    Ok((text(key)?, self.tree(field, parameters, &format!("{place}.{key}"))?))
                };
                // To Helm, a null removes the chart's default.
                let holds_nulls = place.contains(".helm.valuesObject");
                fields.iter().filter(|(_, field)| holds_nulls || !field.is_null()).map(field).collect()
            }
            other => Ok(other.clone()),
        }
    }
}

fn substitute(text: &str, parameters: &Parameters, mut shield: Option<&mut Shield>) -> Result<String, String> {
    let (mut output, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("{{")
        && let Some((name, after)) = after.split_once("}}")
    {
        output.push_str(before);
        match (parameters.get(name.trim()).and_then(Value::as_str), shield.as_deref_mut()) {
            (Some(value), Some(shield)) => shield.write(value, &mut output),
            (Some(value), None) => output.push_str(value),
            (None, _) => output.extend(["{{", name, "}}"]),
        }
        if output.len() > MAX_RENDERED_BYTES {
            return Err(format!("the result is longer than {MAX_RENDERED_BYTES} bytes"));
        }
        rest = after;
    }
    Ok(output + rest)
}

fn from_json<T: DeserializeOwned>(value: Value, place: &str) -> Result<T, Error> {
    serde_json::from_value(value).map_err(|error| Error::Template { place: place.into(), reason: error.to_string() })
}

/// The template for one generator's Applications.
pub struct Blueprint<'a> {
    spec: &'a ApplicationSetSpec,
    template: Value,
}

impl<'a> Blueprint<'a> {
    /// What the generator's `own` template sets goes before the ApplicationSet's.
    pub fn new(spec: &'a ApplicationSetSpec, own: &ApplicationTemplate) -> Self {
        let mut template = to_json(&spec.template);
        override_with(&mut template, to_json(own));
        Self { spec, template }
    }

    pub fn application(&self, parameters: &Parameters, renderer: &Renderer) -> Result<ApplicationTemplate, Error> {
        let rendered = renderer.tree(&self.template, parameters, "template")?;
        let mut application: ApplicationTemplate = from_json(rendered, "template")?;
        let preserve = self.spec.sync_policy.as_ref().is_some_and(|policy| policy.preserve_resources_on_deletion);
        // Argo CD adds no finalizer where there are no parameters: see RenderTemplateParams in
        // https://github.com/argoproj/argo-cd/blob/v3.4.3/applicationset/utils/utils.go.
        if application.metadata.finalizers.is_empty() && !preserve && !parameters.is_empty() {
            application.metadata.finalizers.push(names::finalizer::RESOURCES.into());
        }
        if let Some(patch) = &self.spec.template_patch {
            application = patched(application, render_patch(patch, parameters, renderer)?)?;
        }
        normalize(&mut application.spec);
        application.metadata.annotations.retain(|name, _| !names::annotation::NEVER_DECLARED.contains(&name.as_str()));
        Ok(application)
    }
}

fn override_with(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            over.into_iter().for_each(|(name, field)| override_with(base.entry(name).or_insert(Value::Null), field));
        }
        (base, over) if over == "" && !base.is_null() => {}
        (base, over) => *base = over,
    }
}

fn render_patch(patch: &str, parameters: &Parameters, renderer: &Renderer) -> Result<Map<String, Value>, Error> {
    let mut shield = Shield::default();
    let text = renderer.text(patch, parameters, Some(&mut shield)).map_err(Error::Patch)?;
    let parsed = yaml::parse(&text).map_err(|error| Error::Patch(format!("the result is not valid YAML: {error}")))?;
    match shield.restore(parsed) {
        Value::Null => Ok(Map::new()),
        Value::Object(patch) => Ok(patch),
        other => Err(Error::Patch(format!("the result is {}, where an object is needed", type_name(&other)))),
    }
}

/// Applies a strategic merge patch. Of an Application's lists, only the finalizers are merged.
fn patched(application: ApplicationTemplate, patch: Map<String, Value>) -> Result<ApplicationTemplate, Error> {
    if patch.keys().any(|key| any_case::is_named(key, "operation")) {
        return Err(Error::Patch("it may set metadata and spec, but no operation".into()));
    }
    let (mut json, mut patch) = (to_json(&application), Value::from(patch));
    if patch.get("$patch").is_none()
        && let Some(Value::Object(metadata)) = patch.get_mut("metadata")
    {
        merge_finalizers(&application.metadata.finalizers, metadata);
    }
    apply(&mut json, patch);
    let mut result = any_case::from_json(&json)
        .and_then(with_whole_filters)
        .map_err(|error| Error::Patch(format!("the result does not fit an Application: {error}")))?;
    // Whoever reviews an ApplicationSet must be able to read its project from the template.
    result.spec.project = application.spec.project;
    Ok(result)
}

/// Puts the finalizers that are to result into the patch of the metadata.
fn merge_finalizers(own: &[String], patch: &mut Map<String, Value>) {
    let dropped = patch.remove("$deleteFromPrimitiveList/finalizers").unwrap_or_default();
    let mut merged = match patch.get("finalizers") {
        _ if patch.contains_key("$patch") => return,
        Some(Value::Array(added)) if !added.is_empty() => added.clone(),
        None if !dropped.is_null() => Vec::new(),
        _ => return,
    };
    let kept: Vec<Value> = own.iter().map(|name| name.as_str().into()).filter(|one| !merged.contains(one)).collect();
    merged.extend(kept);
    merged.retain(|one| !crate::object::items(&dropped).contains(one));
    patch.insert("finalizers".into(), merged.into());
}

/// Refuses an unknown key in what selects objects or files, since without it more would be selected.
fn with_whole_filters(decoded: Decoded<ApplicationTemplate>) -> Result<ApplicationTemplate, DecodeError> {
    let in_filter = |path: &&String| path.starts_with("spec.ignoreDifferences[") || path.contains(".directory.");
    match decoded.unknown.iter().find(in_filter) {
        Some(path) => Err(DecodeError::UnknownKey(path.clone())),
        None => Ok(decoded.value),
    }
}

fn apply(target: &mut Value, patch: Value) {
    let Value::Object(mut patch) = patch else { return *target = patch };
    let directive = patch.remove("$patch");
    if directive.is_some() || !target.is_object() {
        *target = Map::new().into();
    }
    let Some(target) = target.as_object_mut().filter(|_| directive != Some("delete".into())) else { return };
    if let Some(Value::Array(retained)) = patch.remove("$retainKeys") {
        target.retain(|name, _| retained.iter().any(|one| one == name));
    }
    for (name, field) in patch {
        if field.is_null() {
            target.remove(&name);
        } else {
            apply(target.entry(name).or_insert(Value::Null), field);
        }
    }
}

/// Drops what says nothing, so that two ways to write one spec compare as equal.
pub fn normalize(spec: &mut ApplicationSpec) {
    fn drop_if_empty<T: Default + PartialEq>(field: &mut Option<T>) {
        field.take_if(|value| *value == T::default());
    }
    spec.project = spec.project_name().to_owned();
    drop_if_empty(&mut spec.sync_policy);
    if let Some(ApplicationSource { directory, helm, kustomize, .. }) = &mut spec.source {
        drop_if_empty(directory);
        drop_if_empty(helm);
        drop_if_empty(kustomize);
    }
}
