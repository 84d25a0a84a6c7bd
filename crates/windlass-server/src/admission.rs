//! `POST /api/admission`: the Application rules, as a validating webhook for Kubernetes.
//!
//! Anyone may call it, so it records nothing, not even an Event.

use std::sync::Arc;

use http::StatusCode;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use windlass_api::{Application, names};
use windlass_core::cluster::ClusterSpec;
use windlass_policy::{Policies, PolicyAction, Verdict};
use windlass_wire::{BindError, weight};

use crate::transport::{self, Request, Response};
use crate::{Code, Error, Server};

const API_VERSION: &str = "admission.k8s.io/v1";

/// An object and its earlier version, each of the 3 MiB that Kubernetes takes at most.
const MAX_REVIEW_BYTES: usize = 7 << 20;

/// So that strangers cannot take every core from the controller.
static REVIEWS: Semaphore = Semaphore::const_new(2);
/// A permit for each byte of the reviews that wait their turn.
static BACKLOG: Semaphore = Semaphore::const_new(64 << 20);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Review<'a> {
    api_version: String,
    #[serde(borrow)]
    request: Submission<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Submission<'a> {
    uid: String,
    namespace: String,
    #[serde(borrow)]
    object: Option<&'a RawValue>,
    #[serde(borrow)]
    old_object: Option<&'a RawValue>,
}

/// Enough of an object to tell whether it must be parsed. Most reviews are of a new status, which may be large.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Outline<'a> {
    api_version: String,
    kind: String,
    #[serde(borrow)]
    metadata: Labelled<'a>,
    #[serde(borrow)]
    spec: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
struct Labelled<'a> {
    #[serde(borrow)]
    labels: Option<&'a RawValue>,
}

fn weighed<T: DeserializeOwned>(json: &RawValue) -> Result<T, BindError> {
    weight::check_json(json.get().as_bytes())?;
    Ok(serde_json::from_str(json.get())?)
}

fn are_equal(old: Option<&RawValue>, new: Option<&RawValue>) -> Result<bool, BindError> {
    let parsed = |json: Option<&RawValue>| json.map(weighed::<Value>).transpose();
    Ok(old.map(RawValue::get) == new.map(RawValue::get) || parsed(old)? == parsed(new)?)
}

pub async fn answer(server: &Arc<Server>, request: Request) -> Result<Response, Error> {
    let body = server.read(request.into_body(), MAX_REVIEW_BYTES).await?;
    let share = u32::try_from(body.len()).ok().and_then(|bytes| BACKLOG.try_acquire_many(bytes).ok());
    let share = share.ok_or_else(|| Error::new(Code::ResourceExhausted, "too many reviews are waiting; try again"))?;
    let turn = REVIEWS.acquire().await.map_err(Error::internal)?;
    let context = server.context.clone();
    let review = tokio::task::spawn_blocking(move || {
        let _permits = (share, turn);
        let review = serde_json::from_slice::<Review<'_>>(&body).ok();
        let review = review.filter(|review| review.api_version == API_VERSION && !review.request.uid.is_empty());
        let submission =
            review.ok_or_else(|| Error::invalid(format!("the body is no AdmissionReview of {API_VERSION}")))?.request;
        let (settings, policies) = (context.store.settings.borrow().clone(), context.store.policies.borrow().clone());
        let is_ours = context.store.namespaces.reconciles(&submission.namespace);
        let verdicts = if is_ours { submission.verdicts(&policies, &settings.clusters) } else { Ok(Vec::new()) };
        Ok::<_, Error>(reply(&submission.uid, verdicts))
    });
    Ok(transport::json(StatusCode::OK, review.await.map_err(Error::internal)??.to_string()))
}

impl Submission<'_> {
    fn verdicts(&self, policies: &Policies, clusters: &[Arc<ClusterSpec>]) -> Result<Vec<Verdict>, BindError> {
        let Some(object) = self.object.filter(|_| !policies.is_empty()) else { return Ok(Vec::new()) };
        let new: Outline<'_> = serde_json::from_str(object.get())?;
        if new.kind != "Application" || new.api_version != names::API_VERSION {
            return Ok(Vec::new());
        }
        // Status, operations and finalizers must stay writable on an Application that a newer rule denies.
        if let Some(old) = self.old_object.map(|old| serde_json::from_str::<Outline<'_>>(old.get())).transpose()?
            && are_equal(old.spec, new.spec)?
            && are_equal(old.metadata.labels, new.metadata.labels)?
        {
            return Ok(Vec::new());
        }
        let (mut new, old): (Application, Option<Application>) =
            (weighed(object)?, self.old_object.map(weighed).transpose()?);
        new.metadata.namespace.clone_from(&self.namespace);
        Ok(policies.check_edit(old.as_ref(), &new, clusters))
    }
}

fn reply(uid: &str, verdicts: Result<Vec<Verdict>, BindError>) -> Value {
    let (mut denials, mut warnings) = (Vec::new(), Vec::new());
    match verdicts {
        Ok(verdicts) => {
            for verdict in verdicts {
                let list = if verdict.action == PolicyAction::Warn { &mut warnings } else { &mut denials };
                // Kubernetes drops a warning that holds a line break.
                list.push(verdict.to_string().replace(char::is_control, " "));
            }
        }
        Err(error) => denials.push(format!("the Application cannot be read: {error}")),
    }
    let mut response = json!({"uid": uid, "allowed": denials.is_empty(), "warnings": warnings});
    if !denials.is_empty() {
        response["status"] = json!({"code": 403, "reason": "Forbidden", "message": denials.join("; ")});
    }
    json!({"apiVersion": API_VERSION, "kind": "AdmissionReview", "response": response})
}
