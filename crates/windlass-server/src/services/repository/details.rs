//! What can be set in a source.

use std::sync::Arc;
use std::time::Instant;

use serde::Deserialize;
use windlass_api::names::DEFAULT_PROJECT;
use windlass_api::{Application, ApplicationSource};
use windlass_core::object::ApplicationKey;
use windlass_core::project::permits_repository;
use windlass_core::tracking::instance_name;
use windlass_source::{Details, DetailsRequest, Freshness, RenderRequest};
use windlass_wire::messages::HelmParameter;
use windlass_wire::messages::source::{HelmAppSpec, KustomizeAppSpec, PluginAppSpec, RepoAppDetailsResponse};

use super::browse::{self, Query};
use crate::services::stored;
use crate::{Caller, Error};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DetailsQuery {
    source: ApplicationSource,
    /// `NAME` or `NAMESPACE/NAME`.
    app_name: String,
    app_project: String,
}

/// The sources among which the Application has, or has had, this one. Someone who may only read an Application must not
/// be able to have other sources read with its credentials.
fn sources_with<'a>(application: &'a Application, source: &ApplicationSource) -> Option<&'a [ApplicationSource]> {
    let past = application.status.history.iter().rev().map(|entry| (entry.all_sources(), entry.all_revisions()));
    let is_among = |(sources, revisions): &(&[ApplicationSource], &[String])| {
        sources.iter().enumerate().any(|(position, own)| {
            let pinned = revisions
                .get(position)
                .map(|revision| ApplicationSource { target_revision: revision.clone(), ..own.clone() });
            own == source || pinned.as_ref() == Some(source)
        })
    };
    [(application.spec.all_sources(), &[][..])].into_iter().chain(past).find(is_among).map(|(sources, _)| sources)
}

pub async fn details(caller: Caller, query: DetailsQuery) -> Result<RepoAppDetailsResponse, Error> {
    let DetailsQuery { source, app_name, app_project } = query;
    let app_project = if app_project.is_empty() { DEFAULT_PROJECT } else { &app_project };
    let repository = Query::about(&source.repo_url, app_project);
    browse::reach(&caller, &repository).await?;
    let control_plane = &caller.store().namespaces.control_plane;
    let (namespace, name) = app_name.split_once('/').unwrap_or((control_plane, &app_name));
    let rbac_name = stored::rbac_name(caller.context(), app_project, namespace, name);
    caller.require("applications", "get", &rbac_name)?;
    let application =
        caller.store().applications.get(&ApplicationKey { namespace: namespace.into(), name: name.into() });
    let siblings = match &application {
        None => caller.require("applications", "create", &rbac_name).map(|()| &[][..])?,
        Some(application) if application.spec.project_name() != app_project => return Err(Error::denied()),
        Some(application) => match sources_with(application, &source) {
            Some(sources) => sources,
            None => caller.require("applications", "update", &rbac_name).map(|()| application.spec.all_sources())?,
        },
    };
    let project = browse::permitting_project(&caller, &repository).await?;
    let referenced = siblings.iter().filter(|other| {
        !other.reference.is_empty()
            && other.reference != source.reference
            && permits_repository(&project.spec, &other.repo_url)
    });
    let request = RenderRequest {
        app_name: instance_name(namespace, name, control_plane),
        destination_namespace: application.iter().map(|own| own.spec.destination.namespace.as_str()).collect(),
        sources: [source.clone()].into_iter().chain(referenced.cloned()).collect(),
        project: Arc::new(project),
        freshness: Freshness::Since(Instant::now()),
        ..RenderRequest::default()
    };
    let details = caller.context().sources.details(DetailsRequest(request)).await.map_err(Error::precondition)?;
    let of_type = |name: &str| RepoAppDetailsResponse { r#type: name.into(), ..Default::default() };
    Ok(match details {
        Details::Directory => of_type("Directory"),
        Details::Helm { value_files, values, parameters, file_parameters } => {
            let parameters =
                parameters.into_iter().map(|(name, value)| HelmParameter { name, value, force_string: false });
            let file_parameters = serde_json::from_value(serde_json::to_value(file_parameters)?)?;
            let helm = HelmAppSpec {
                value_files,
                values,
                parameters: parameters.collect(),
                file_parameters,
                ..Default::default()
            };
            RepoAppDetailsResponse { helm: Some(helm), ..of_type("Helm") }
        }
        Details::Kustomize { images } => RepoAppDetailsResponse {
            kustomize: Some(KustomizeAppSpec { images: images.into_iter().collect() }),
            ..of_type("Kustomize")
        },
        Details::Plugin { parameters } => {
            let parameters_announcement = serde_json::from_value(serde_json::to_value(parameters)?)?;
            RepoAppDetailsResponse { plugin: Some(PluginAppSpec { parameters_announcement }), ..of_type("Plugin") }
        }
    })
}
