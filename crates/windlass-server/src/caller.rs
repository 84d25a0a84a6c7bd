//! Who makes a call, and what they may do.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use secrecy::SecretString;
use serde_json::json;
use windlass_api::{ObjectMeta, Time, names};
use windlass_cluster::Resource;
use windlass_controller::Context;

use crate::{Code, Error, Server};

/// One call's view of the server. Every question is answered from the policy of that moment, so a stream that keeps
/// its caller follows changes to the policy.
#[derive(Clone)]
pub struct Caller {
    pub server: Arc<Server>,
    name: Arc<str>,
    has_asked: Arc<AtomicBool>,
}

/// One resource and action, to be tried on the items of a list or a stream.
#[derive(Clone)]
pub struct Filter {
    caller: Caller,
    resource: &'static str,
    action: &'static str,
}

impl Caller {
    pub fn context(&self) -> &Arc<Context> {
        &self.server.context
    }

    /// The name to record, as in `initiatedBy.username`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The RBAC question, such as `("applications", "sync", "PROJECT/NAME")`. The roles of the project that the
    /// object names count too.
    pub fn can(&self, _resource: &str, _action: &str, _object: &str) -> bool {
        self.has_asked.store(true, Ordering::Relaxed);
        false
    }

    /// The error names the object. Where that would tell that it exists, use [`Self::can`] and [`Error::denied`].
    pub fn require(&self, resource: &str, action: &str, object: &str) -> Result<(), Error> {
        if self.can(resource, action, object) {
            return Ok(());
        }
        let message = format!("permission denied: {resource}, {action}, {object}, sub: {}", self.name());
        Err(Error::new(Code::PermissionDenied, message))
    }

    /// Counts as having asked, even where the list is empty or the stream has not begun.
    pub fn filter(&self, resource: &'static str, action: &'static str) -> Filter {
        self.has_asked.store(true, Ordering::Relaxed);
        Filter { caller: self.clone(), resource, action }
    }

    pub(crate) fn has_asked(&self) -> bool {
        self.has_asked.load(Ordering::Relaxed)
    }

    /// Records `USER ACTION` as an Event of an Application, AppProject or ApplicationSet. The log line of every
    /// change, of these kinds or others, is written without the handler's help.
    pub async fn audit(&self, kind: &str, metadata: &ObjectMeta, reason: &str, action: &str) {
        let now = Time::from(Timestamp::now());
        let event = json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {
                "generateName": format!("{}-", metadata.name),
                "namespace": metadata.namespace,
                "annotations": {"user": self.name()},
            },
            "involvedObject": {
                "apiVersion": names::API_VERSION,
                "kind": kind,
                "name": metadata.name,
                "namespace": metadata.namespace,
                "uid": metadata.uid,
                "resourceVersion": metadata.resource_version,
            },
            "source": {"component": "argocd-server"},
            "type": "Normal",
            "reason": reason,
            "message": format!("{} {action}", self.name()),
            "count": 1,
            "firstTimestamp": now,
            "lastTimestamp": now,
        });
        if let Err(error) = self.context().api.create(&Resource::core("events", &metadata.namespace), &event).await {
            tracing::warn!(%error, "cannot create an Event");
        }
    }

    /// Signs a token for `proj:PROJECT:ROLE`. It holds for as long as the project lists `entry` under that role.
    pub fn sign_project_token(
        &self,
        _project: &str,
        _role: &str,
        _entry: &windlass_api::JwtToken,
    ) -> Result<SecretString, Error> {
        Err(Error::unimplemented("the server has no key yet"))
    }
}

impl Filter {
    pub fn allows(&self, object: &str) -> bool {
        self.caller.can(self.resource, self.action, object)
    }
}
