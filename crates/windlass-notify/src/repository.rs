//! Asks an Application's repository what its triggers and templates want to know.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use windlass_core::project::permits_repository;
use windlass_core::tracking::instance_name;
use windlass_inspect::Context;
use windlass_source::{Details, DetailsRequest, RenderRequest};
use windlass_template::{Answers, Question};

use crate::{Config, Evaluator, Subject};

const PATIENCE: Duration = Duration::from_secs(20);
/// A template may loop over the history, but must not keep asking for ever.
const MAX_ANSWERS: usize = 32;

/// The answers so far.
#[derive(Default)]
pub struct Repository(Answers);

impl Repository {
    /// Runs `work` until it has the answers that it needs.
    pub async fn evaluate<T>(
        &mut self,
        context: &Context,
        (config, subject): (&Config, &Subject),
        work: impl Fn(&Evaluator<'_>) -> Result<T, Question>,
    ) -> Result<T, String> {
        while self.0.len() <= MAX_ANSWERS {
            let question = match work(&Evaluator::new(config, subject, &self.0, Timestamp::now())) {
                Ok(found) => return Ok(found),
                Err(question) => question,
            };
            let answer = tokio::time::timeout(PATIENCE, Box::pin(ask(context, subject, &question))).await;
            self.0.insert(question, answer.unwrap_or_else(|_| Err("the repository does not answer".into())));
        }
        Err(format!("the triggers and templates ask about more than {MAX_ANSWERS} commits"))
    }
}

async fn ask(
    context: &Context,
    Subject { application, project, .. }: &Subject,
    question: &Question,
) -> Result<Value, String> {
    let project =
        project.as_ref().ok_or("the Application's project does not exist, or does not admit its namespace")?;
    let project = context.store.effective_project(project);
    let (sources, metadata) = (application.spec.all_sources(), &application.metadata);
    let first = sources.first().ok_or("the Application has no source")?;
    // The repository's credentials are the installation's, so an Application must not reach past its project with them.
    if !sources.iter().all(|source| permits_repository(&project.spec, &source.repo_url)) {
        return Err("the project does not permit the Application's repositories".into());
    }
    if let Question::Commit(revision) = question {
        let compared = application.status.sync.iter().flat_map(|sync| sync.all_revisions());
        let source = sources.iter().zip(compared).find(|(_, own)| *own == revision).map_or(first, |(source, _)| source);
        let commit =
            context.sources.commit(&source.repo_url, revision, &project).await.map_err(|error| error.to_string())?;
        return Ok(
            json!({"Message": commit.message, "Author": commit.author, "Date": commit.date, "Tags": commit.tags}),
        );
    }
    let request = RenderRequest {
        app_name: instance_name(&metadata.namespace, &metadata.name, &context.store.namespaces.control_plane),
        destination_namespace: application.spec.destination.namespace.clone(),
        sources: [first]
            .into_iter()
            .chain(sources.iter().skip(1).filter(|other| !other.reference.is_empty()))
            .cloned()
            .collect(),
        project: Arc::new(project),
        ..RenderRequest::default()
    };
    let parameter = |name: &str, value: &str| json!({"Name": name, "Value": value});
    Ok(match context.sources.details(DetailsRequest(request)).await.map_err(|error| error.to_string())? {
        Details::Directory => json!({"Type": "Directory"}),
        Details::Plugin { .. } => json!({"Type": "Plugin"}),
        Details::Kustomize { images } => json!({"Type": "Kustomize", "Kustomize": {"Images": images}}),
        Details::Helm { value_files, values, parameters, file_parameters } => {
            let overrides = first.helm.iter().flat_map(|helm| &helm.parameters);
            json!({"Type": "Helm", "Helm": {
                "HelmParameterOverrides": Vec::from_iter(overrides.map(|one| parameter(&one.name, &one.value))),
                "HelmAppSpec": {
                    "ValueFiles": value_files,
                    "Values": values,
                    "Parameters": Vec::from_iter(parameters.iter().map(|(name, value)| parameter(name, value))),
                    "FileParameters": Vec::from_iter(file_parameters.iter().map(|one| json!({"Name": one.name, "Path": one.path}))),
                },
            }})
        }
    })
}
