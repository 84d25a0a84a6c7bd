//! Who makes a call, and what they may do.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use parking_lot::Mutex;
use secrecy::SecretString;
use serde_json::json;
use windlass_api::{ObjectMeta, StringMap, Time, names};
use windlass_cluster::Resource;
use windlass_inspect::Context;
use windlass_store::Store;

use crate::auth::accounts::ADMIN;
use crate::auth::{Identity, Token};
use crate::rbac::{AccessRequest, Policy};
use crate::{Code, Error, Server};

/// One call's view of the server. Every request is answered from the policy of that moment, so a stream that keeps
/// its caller follows changes to the policy.
#[derive(Clone)]
pub struct Caller {
    pub server: Arc<Server>,
    pub(crate) identity: Identity,
    record: Arc<Record>,
}

#[derive(Default)]
struct Record {
    groups: Vec<String>,
    has_asked: AtomicBool,
    /// What the call is about, for the audit log.
    object: Mutex<Option<String>>,
}

/// One resource and action, to be tried on the items of a list or a stream.
#[derive(Clone)]
pub struct Filter {
    caller: Caller,
    resource: &'static str,
    action: &'static str,
}

impl Caller {
    pub(crate) fn new(server: Arc<Server>, identity: Identity) -> Self {
        let groups = match &identity {
            Identity::Bearer(token) => token.values(&server.config().policy.scopes),
            _ => Vec::new(),
        };
        Self { server, identity, record: Arc::new(Record { groups, ..Record::default() }) }
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.server.context
    }

    pub fn store(&self) -> &Store {
        &self.server.context.store
    }

    /// The name to record, as in `initiatedBy.username`.
    pub fn name(&self) -> &str {
        match &self.identity {
            Identity::Anonymous => "anonymous",
            Identity::Bearer(token) => token.name(),
            Identity::Operator(name) => name,
        }
    }

    /// Without a policy that could be read, nobody but the local admin has any right, not even to their own account.
    pub(crate) fn is_locked_out(&self, policy: &Policy) -> bool {
        let is_admin = self.token().and_then(Token::account) == Some(ADMIN);
        policy.is_fallback && !is_admin && !matches!(self.identity, Identity::Operator(_))
    }

    pub(crate) fn is_in_any(&self, groups: &[String]) -> bool {
        groups.iter().any(|group| self.record.groups.iter().any(|own| own == group.trim_matches('"')))
    }

    pub(crate) fn is_signed_in(&self) -> bool {
        !matches!(self.identity, Identity::Anonymous)
    }

    pub(crate) fn token(&self) -> Option<&Token> {
        if let Identity::Bearer(token) = &self.identity { Some(token) } else { None }
    }

    /// Names the object in the call's audit record. Otherwise it is that of the first request about a change.
    pub fn note(&self, object: &str) {
        *self.record.object.lock() = Some(object.to_owned());
    }

    pub(crate) fn noted(&self) -> String {
        without_login(self.record.object.lock().as_deref().unwrap_or_default())
    }

    /// The RBAC request, such as `("applications", "sync", "PROJECT/NAME")`. The roles of the project that the
    /// object names count too.
    pub fn can(&self, resource: &str, action: &str, object: &str) -> bool {
        self.record.has_asked.store(true, Ordering::Relaxed);
        if action != "get" {
            self.record.object.lock().get_or_insert_with(|| object.to_owned());
        }
        let (request, config) = (AccessRequest { resource, action, object }, self.server.config());
        match &self.identity {
            _ if self.is_locked_out(&config.policy) => false,
            Identity::Operator(_) => true,
            Identity::Anonymous => config.allows_anonymous && config.policy.allows("", &[], request, None),
            Identity::Bearer(token) => {
                let project = request.project().and_then(|name| self.context().store.projects.get(name));
                config.policy.allows(token.subject(), &self.record.groups, request, project)
            }
        }
    }

    /// Whether the policy, or a role of any project, may allow this on some object.
    pub(crate) fn can_somewhere(&self, resource: &str, action: &str) -> bool {
        self.record.has_asked.store(true, Ordering::Relaxed);
        let (config, words) = (self.server.config(), (resource, action));
        match &self.identity {
            _ if self.is_locked_out(&config.policy) => false,
            Identity::Operator(_) => true,
            Identity::Anonymous => config.allows_anonymous && config.policy.allows_somewhere("", &[], words, None),
            Identity::Bearer(token) => {
                let allows =
                    |project| config.policy.allows_somewhere(token.subject(), &self.record.groups, words, project);
                let projects = || self.context().store.projects.all().into_iter();
                allows(None) || projects().any(|project| !project.spec.roles.is_empty() && allows(Some(project)))
            }
        }
    }

    /// The error names the object. Where that would tell that it exists, use [`Self::can`] and [`Error::denied`].
    pub fn require(&self, resource: &str, action: &str, object: &str) -> Result<(), Error> {
        if self.can(resource, action, object) {
            return Ok(());
        }
        let mut message =
            format!("permission denied: {resource}, {action}, {}, sub: {}", without_login(object), self.name());
        if self.is_locked_out(&self.server.config().policy) {
            message += "; argocd-rbac-cm is missing or cannot be read, so only the local admin is let in";
        }
        Err(Error::new(Code::PermissionDenied, message))
    }

    /// Counts as having asked, even where the list is empty or the stream has not begun.
    pub fn filter(&self, resource: &'static str, action: &'static str) -> Filter {
        self.record.has_asked.store(true, Ordering::Relaxed);
        Filter { caller: self.clone(), resource, action }
    }

    pub(crate) fn has_asked(&self) -> bool {
        self.record.has_asked.load(Ordering::Relaxed)
    }

    /// Records `USER ACTION` as an Event of an Application, AppProject or ApplicationSet. The log line of every
    /// change, of these kinds or others, is written without the handler's help.
    pub async fn audit(&self, kind: &str, metadata: &ObjectMeta, reason: &str, action: &str) {
        self.audit_with_labels(kind, metadata, StringMap::new(), reason, action).await;
    }

    pub async fn audit_with_labels(
        &self,
        kind: &str,
        metadata: &ObjectMeta,
        labels: StringMap,
        reason: &str,
        action: &str,
    ) {
        let now = Time::from(Timestamp::now());
        let event = json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {
                "generateName": format!("{}-", metadata.name),
                "namespace": metadata.namespace,
                "labels": labels,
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
        if let Err(error) =
            self.context().store.api.create(&Resource::core("events", &metadata.namespace), &event).await
        {
            tracing::warn!(%error, "cannot create an Event");
        }
    }

    /// Signs a token for `proj:PROJECT:ROLE`. It holds for as long as the project lists `entry` under that role.
    pub fn sign_project_token(
        &self,
        project: &str,
        role: &str,
        entry: &windlass_api::JwtToken,
    ) -> Result<SecretString, Error> {
        self.server.sign(&format!("proj:{project}:{role}"), entry)
    }
}

/// The URL in a repository's name may have a login in it.
fn without_login(object: &str) -> String {
    match object.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?.1))) {
        Some((scheme, rest)) => format!("{scheme}://{rest}"),
        None => object.to_owned(),
    }
}

impl Filter {
    pub fn allows(&self, object: &str) -> bool {
        self.caller.can(self.resource, self.action, object)
    }
}
