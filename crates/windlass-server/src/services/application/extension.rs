//! Who may call a proxy extension, and what its service is told.

use http::{HeaderMap, HeaderName, HeaderValue};

use super::Named;
use crate::transport::header_text;
use crate::{Caller, Error};

const APPLICATION: &str = "argocd-application-name";
const PROJECT: &str = "argocd-project-name";

/// The origin of the service for the Application that the headers name, and the headers to send there.
pub async fn admit(caller: &Caller, extension: &str, headers: &HeaderMap) -> Result<(String, HeaderMap), Error> {
    let (qualified, project) = (header_text(headers, APPLICATION), header_text(headers, PROJECT));
    let (namespace, name) =
        qualified.split_once(':').filter(|(namespace, _)| !namespace.is_empty() && !project.is_empty()).ok_or_else(
            || Error::invalid("give the headers Argocd-Application-Name, as NAMESPACE:NAME, and Argocd-Project-Name"),
        )?;
    caller.require("extensions", "invoke", extension)?;
    let named = Named { name: name.into(), app_namespace: namespace.into(), project: project.into() };
    let application = named.find(caller, "get").await?;
    let ((_, cluster), config) = (caller.context().admit(&application).await?, caller.server.config());
    let service = config.extensions.service(extension, &cluster.name, &cluster.server).ok_or_else(|| {
        Error::not_found(format!("extension.config has no service of {extension} for the cluster {}", cluster.server))
    })?;
    let (destination, token) = (&application.spec.destination, caller.token());
    let groups = token.map(|token| token.values(&config.policy.scopes).join(",")).unwrap_or_default();
    let told = [
        (APPLICATION, qualified),
        (PROJECT, project),
        ("argocd-namespace", &caller.store().namespaces.control_plane),
        ("argocd-target-cluster-name", &destination.name),
        ("argocd-target-cluster-url", &destination.server),
        ("argocd-user-id", token.map_or("", |token| token.subject())),
        ("argocd-username", token.map_or("", |token| token.name())),
        ("argocd-user-groups", &groups),
    ];
    let mut headers = HeaderMap::new();
    for (name, value) in told.into_iter().filter(|(_, value)| !value.is_empty()) {
        let unfit = |_| Error::invalid(format!("the header {name} would have a control character in it"));
        headers.insert(HeaderName::from_static(name), HeaderValue::from_bytes(value.as_bytes()).map_err(unfit)?);
    }
    headers.extend(service.headers.clone());
    Ok((service.origin.clone(), headers))
}
