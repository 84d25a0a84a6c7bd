//! The deep links of an Application and of its objects.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use windlass_api::{AppProject, Application};
use windlass_core::cluster::ClusterSpec;
use windlass_wire::messages::application::LinksResponse;

use super::Named;
use super::resources::ObjectQuery;
use crate::{Caller, Error, links};

const MANAGED_BY_URL: &str = "argocd.argoproj.io/managed-by-url";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Query {
    name: String,
    namespace: String,
    project: String,
}

/// A cluster's credentials and a project's tokens are left out.
fn variables(application: &Application, place: Option<(&AppProject, &ClusterSpec)>) -> Vec<(&'static str, Value)> {
    let mut variables = vec![("app", json!(application)), ("application", json!(application))];
    variables.extend(application.metadata.annotations.get(MANAGED_BY_URL).map(|url| ("managedByURL", json!(url))));
    if let Some((owner, ClusterSpec { name, server, project, namespaces, labels, annotations, .. })) = place {
        let cluster = json!({
            "name": name, "server": server, "project": project, "namespaces": namespaces,
            "labels": labels, "annotations": annotations,
        });
        variables.extend([
            ("cluster", cluster),
            ("project", json!(AppProject { status: Default::default(), ..owner.clone() })),
        ]);
    }
    variables
}

pub async fn of_application(caller: Caller, Query { name, namespace, project }: Query) -> Result<LinksResponse, Error> {
    let application = Named { name, app_namespace: namespace, project }.find(&caller, "get").await?;
    let config = caller.server.config();
    if config.links.of_applications.is_empty() {
        return Ok(LinksResponse::default());
    }
    // One that its project refuses learns nothing of the cluster, and keeps the links that need neither.
    let place = caller.context().admit(&application).await.ok();
    let variables = variables(&application, place.as_ref().map(|(project, cluster)| (&**project, &**cluster)));
    Ok(links::fill_in(&config.links.of_applications, &variables, Timestamp::now()))
}

pub async fn of_resource(caller: Caller, query: ObjectQuery) -> Result<LinksResponse, Error> {
    let (inspector, subject) = query.find(&caller, "get").await?;
    let config = caller.server.config();
    if config.links.of_resources.is_empty() {
        return Ok(LinksResponse::default());
    }
    let (mut object, bounds) = (subject.read(&inspector).await?, inspector.bounds());
    inspector.masks(None).await?.objects(&subject.key, [&mut object]);
    let mut variables = variables(inspector.application(), Some((bounds.project, bounds.cluster)));
    variables.push(("resource", object));
    Ok(links::fill_in(&config.links.of_resources, &variables, Timestamp::now()))
}
