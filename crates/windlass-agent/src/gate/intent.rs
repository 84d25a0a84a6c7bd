//! The body of a write, and how to bind it to the version of the object that was judged.

use bytes::Bytes;
use http::Method;
use serde_json::{Value, json};
use windlass_core::object::{items, remove_field, set_field, text};

use super::Refusal;
use super::request::{Call, JSON};

const VERSION: [&str; 2] = ["metadata", "resourceVersion"];
const VERSION_POINTER: &str = "/metadata/resourceVersion";
/// No object has it, so an apply that was judged as a creation conflicts with one that has appeared since.
const NO_VERSION: &str = "1";
const DELETE_OPTIONS: [&str; 6] =
    ["apiVersion", "kind", "dryRun", "gracePeriodSeconds", "preconditions", "propagationPolicy"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Create,
    /// A PUT, a merge patch or a strategic one.
    Edit,
    JsonPatch,
    /// May also create.
    Apply,
    Delete,
}

/// The body may hold a Secret's values, so this has no `Debug`.
pub struct Intent {
    pub form: Form,
    pub body: Value,
    pub is_dry_run: bool,
}

impl Intent {
    /// Only JSON is taken, also for an apply, and it is written anew: no repeated key is read two ways.
    pub fn parse(call: &Call, bytes: &[u8]) -> Result<Self, Refusal> {
        let form = match (&call.method, call.content_type.as_str()) {
            (&Method::POST, JSON) => Form::Create,
            (&Method::PUT, JSON) => Form::Edit,
            (&Method::DELETE, JSON) => Form::Delete,
            (&Method::PATCH, "application/merge-patch+json" | "application/strategic-merge-patch+json") => Form::Edit,
            (&Method::PATCH, "application/json-patch+json") => Form::JsonPatch,
            (&Method::PATCH, "application/apply-patch+yaml") => Form::Apply,
            _ => return Err(Refusal::closed("this content type")),
        };
        let body = if bytes.is_empty() && form == Form::Delete { Ok(json!({})) } else { serde_json::from_slice(bytes) };
        let fits = |body: &Value| if form == Form::JsonPatch { body.is_array() } else { body.is_object() };
        let mut body =
            body.ok().filter(fits).ok_or_else(|| Refusal::Malformed("the body is not fitting JSON".into()))?;
        let mut is_dry_run = call.parameter("dryRun").is_some();
        if form == Form::Delete {
            if body.as_object().into_iter().flatten().any(|(option, _)| !DELETE_OPTIONS.contains(&option.as_str())) {
                return Err(Refusal::closed("this option of a deletion"));
            }
            // With a body, the API server ignores the query.
            is_dry_run |= !items(&body["dryRun"]).is_empty();
            body["dryRun"] = if is_dry_run { json!(["All"]) } else { json!([]) };
        }
        Ok(Self { form, body, is_dry_run })
    }

    /// The body, with the condition that the object is still `old`. The caller's own conditions are checked here,
    /// since the agent's takes their place.
    pub fn bound_to(&self, old: Option<&Value>) -> Result<Bytes, Refusal> {
        let mut body = self.body.clone();
        let version = old.map_or(NO_VERSION, |old| text(&old["metadata"]["resourceVersion"]));
        let uid = old.map_or("", |old| text(&old["metadata"]["uid"]));
        let differs = |asked: &Value, found: &str| !text(asked).is_empty() && asked != found;
        let is_outdated = match self.form {
            Form::Create => false,
            Form::Edit | Form::Apply => {
                set_field(&mut body, &VERSION, version.into());
                differs(&self.body["metadata"]["resourceVersion"], version)
            }
            Form::JsonPatch => {
                let condition = json!({"op": "add", "path": VERSION_POINTER, "value": version});
                body = items(&self.body).iter().cloned().chain([condition]).collect();
                items(&self.body).iter().any(|step| step["path"] == VERSION_POINTER && differs(&step["value"], version))
            }
            Form::Delete => {
                body["preconditions"] = json!({"uid": uid, "resourceVersion": version});
                let asked = &self.body["preconditions"];
                differs(&asked["uid"], uid) || differs(&asked["resourceVersion"], version)
            }
        };
        if is_outdated { Err(Refusal::Outdated) } else { Ok(body.to_string().into()) }
    }

    /// What an approval is for: the same when the write is tried again, or tried dry.
    pub fn essence(&self) -> String {
        let mut body = self.body.clone();
        match self.form {
            Form::Delete => return text(&body["propagationPolicy"]).to_owned(),
            Form::JsonPatch => {
                body = items(&body).iter().filter(|step| step["path"] != VERSION_POINTER).cloned().collect()
            }
            Form::Create | Form::Edit | Form::Apply => drop(remove_field(&mut body, &VERSION)),
        }
        body.to_string()
    }
}
