//! `GET /api/badge`, which needs no token, and so tells nothing until `statusbadge.enabled` is set.

use http::StatusCode;
use http::header::{ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue};
use http_body_util::{BodyExt, Full};
use url::form_urlencoded;
use windlass_core::object::ApplicationKey;

use super::{Request, Response, query, respond};
use crate::Server;
use crate::badge::{Badge, Details};

pub fn answer(server: &Server, request: &Request) -> Response {
    let (store, given) = (&server.context.store, query(request));
    let is_set = |name: &str| given.get(name).is_some_and(|value| value.eq_ignore_ascii_case("true"));
    let namespace = given.get("namespace").unwrap_or(&store.namespaces.control_plane);
    let pairs = form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    let projects: Vec<_> = pairs.filter(|(name, _)| name == "project").map(|(_, project)| project).collect();
    let badge = match given.get("name") {
        _ if !server.config().shows_badges => Badge::unknown(),
        Some(name) => {
            let details = Details {
                has_name: is_set("showAppName"),
                has_revision: is_set("revision"),
                keeps_full_revision: is_set("keepFullRevision"),
            };
            let found = store.applications.get(&ApplicationKey { namespace: namespace.clone(), name: name.clone() });
            found.map_or_else(Badge::not_found, |application| Badge::of_application(&application, &details))
        }
        None => {
            let mut all = store.applications.all();
            all.retain(|one| {
                one.metadata.namespace == *namespace && projects.iter().any(|name| name == one.spec.project_name())
            });
            Badge::of_all(&all)
        }
    };
    let svg = badge.svg(given.get("width").and_then(|width| width.parse().ok()));
    let mut response = respond(StatusCode::OK, "image/svg+xml", Full::from(svg).boxed_unsync());
    response.headers_mut().insert(ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
    response
}
