//! What one request addresses and says, and its form in HTTP.

use std::borrow::Cow;

use http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use http::{Method, Request};
use kube::client::Body;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use windlass_api::names;

use crate::{ApiError, Fence};

pub(super) const JSON: &str = "application/json";
pub(crate) const MERGE_PATCH: &str = "application/merge-patch+json";
pub(crate) const JSON_PATCH: &str = "application/json-patch+json";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub struct RequestRecord<'a> {
    pub verb: &'static str,
    pub resource: &'a Resource,
    /// Absent where no answer came.
    pub code: Option<u16>,
    pub is_dry_run: bool,
}

/// A collection of objects. An empty namespace means a cluster-scoped kind, or every namespace.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Resource {
    pub group: String,
    pub version: String,
    pub plural: String,
    pub namespace: String,
}

pub(crate) struct Call<'a> {
    pub method: Method,
    pub target: Target<'a>,
    pub query: Vec<(&'static str, Cow<'a, str>)>,
    pub accept: &'a str,
    /// The content type and the body.
    pub body: Option<(&'static str, &'a Value)>,
}

#[derive(Clone, Copy)]
pub(crate) enum Target<'a> {
    Path(&'a str),
    Collection(&'a Resource),
    Object(&'a Resource, &'a str),
    Status(&'a Resource, &'a str),
    Log(&'a Resource, &'a str),
    /// A WebSocket to a process in a Pod.
    Exec(&'a Resource, &'a str),
}

impl Resource {
    pub fn new(group: &str, version: &str, plural: &str, namespace: &str) -> Self {
        Self { group: group.into(), version: version.into(), plural: plural.into(), namespace: namespace.into() }
    }

    pub fn core(plural: &str, namespace: &str) -> Self {
        Self::new("", "v1", plural, namespace)
    }

    /// Applications, AppProjects or ApplicationSets.
    pub fn argo(plural: &str, namespace: &str) -> Self {
        Self::new(names::GROUP, names::VERSION, plural, namespace)
    }

    /// The name of the CRD that defines it, if one does.
    pub(crate) fn crd_name(&self) -> String {
        format!("{}.{}", self.plural, self.group)
    }

    /// `api/v1` or `apis/apps/v1`.
    pub(crate) fn prefix(&self) -> Result<String, ApiError> {
        let version = segment(&self.version)?;
        Ok(if self.group.is_empty() {
            format!("api/{version}")
        } else {
            format!("apis/{}/{version}", segment(&self.group)?)
        })
    }

    fn path(&self) -> Result<String, ApiError> {
        let scope = if self.namespace.is_empty() {
            String::new()
        } else {
            format!("/namespaces/{}", segment(&self.namespace)?)
        };
        Ok(format!("/{}{scope}/{}", self.prefix()?, segment(&self.plural)?))
    }
}

/// A name from a manifest must never address anything but its own object. The server decodes `%2F` before it routes.
fn segment(name: &str) -> Result<String, ApiError> {
    if matches!(name, "" | "." | "..") || name.contains(['/', '%']) {
        return Err(ApiError::InvalidName(name.to_owned()));
    }
    Ok(utf8_percent_encode(name, RESERVED).to_string())
}

impl<'a> Call<'a> {
    pub fn get(target: Target<'a>) -> Self {
        Self { method: Method::GET, target, query: Vec::new(), accept: JSON, body: None }
    }

    pub fn write(
        method: Method,
        target: Target<'a>,
        content_type: &'static str,
        body: &'a Value,
        manager: &'a str,
    ) -> Self {
        Self {
            method,
            target,
            query: vec![("fieldManager", manager.into())],
            accept: JSON,
            body: Some((content_type, body)),
        }
    }

    pub fn with(mut self, name: &'static str, value: impl Into<Cow<'a, str>>) -> Self {
        let value = value.into();
        self.query.extend((!value.is_empty()).then_some((name, value)));
        self
    }

    pub fn dry_run(self, is_dry_run: bool) -> Self {
        self.with("dryRun", if is_dry_run { "All" } else { "" })
    }

    pub(super) fn request(&self, impersonated: Option<&str>) -> Result<Request<Body>, ApiError> {
        let mut uri = match self.target {
            Target::Path(path) => path.to_owned(),
            Target::Collection(resource) => resource.path()?,
            Target::Object(resource, name) => format!("{}/{}", resource.path()?, segment(name)?),
            Target::Status(resource, name) => format!("{}/{}/status", resource.path()?, segment(name)?),
            Target::Log(resource, name) => format!("{}/{}/log", resource.path()?, segment(name)?),
            Target::Exec(resource, name) => format!("{}/{}/exec", resource.path()?, segment(name)?),
        };
        for (position, (name, value)) in self.query.iter().enumerate() {
            uri += &format!("{}{name}={}", if position == 0 { '?' } else { '&' }, utf8_percent_encode(value, RESERVED));
        }
        let mut request = Request::builder().method(&self.method).uri(uri).header(ACCEPT, self.accept);
        request = request.header(USER_AGENT, concat!("windlass/", env!("CARGO_PKG_VERSION")));
        if let Target::Exec(..) = self.target {
            request = crate::exec::upgrading(request);
        }
        if let Some(user) = impersonated {
            request = request.header("Impersonate-User", user);
        }
        let request = match self.body {
            Some((content_type, body)) => {
                request.header(CONTENT_TYPE, content_type).body(serde_json::to_vec(body)?.into())
            }
            None => request.body(Body::empty()),
        };
        request.map_err(|error| ApiError::unreachable(&error))
    }

    fn is_dry_run(&self) -> bool {
        self.query.iter().any(|(name, _)| *name == "dryRun")
    }

    /// The fence that the request must pass, if it changes anything.
    pub(super) fn fence(&self) -> Option<Fence> {
        Fence::of_this_task().filter(|_| self.method != Method::GET && !self.is_dry_run())
    }

    pub(super) fn record(&self, code: Option<u16>) -> Option<RequestRecord<'a>> {
        let (resource, is_collection) = match self.target {
            Target::Path(_) | Target::Exec(..) => return None,
            Target::Collection(resource) => (resource, true),
            Target::Object(resource, _) | Target::Status(resource, _) | Target::Log(resource, _) => (resource, false),
        };
        let verb = match self.method {
            Method::POST => "Create",
            Method::PUT => "Update",
            Method::PATCH => "Patch",
            Method::DELETE => "Delete",
            _ if is_collection => "List",
            _ => "Get",
        };
        Some(RequestRecord { verb, resource, code, is_dry_run: self.is_dry_run() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_addresses_only_its_own_object() {
        let roles = Resource::new("rbac.authorization.k8s.io", "v1", "roles", "shop");
        let uri = |name| Call::get(Target::Object(&roles, name)).request(None).map(|request| request.uri().to_string());
        assert_eq!(
            uri("a:b?dryRun=x").unwrap(),
            "/apis/rbac.authorization.k8s.io/v1/namespaces/shop/roles/a%3Ab%3FdryRun%3Dx"
        );
        for name in ["", "..", "a/status", "a%2Fb"] {
            assert_eq!(uri(name), Err(ApiError::InvalidName(name.into())));
        }
    }
}
