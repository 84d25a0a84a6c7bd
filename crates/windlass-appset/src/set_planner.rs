//! What the loop would do to the stored Applications if an ApplicationSet were as given.

use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;
use windlass_api::ApplicationSet;
use windlass_cluster::{ApiError, Resource};
use windlass_core::applicationset::plan::{self, Live, Plan, Snapshot};
use windlass_core::applicationset::rollout::{self, Steps};
use windlass_core::applicationset::status::{Fault, Stage};
use windlass_core::project::matches_namespace;
use windlass_core::settings::parameters::ApplicationSetParameters;
use windlass_inspect::Context;

use crate::Options;
use crate::converge::gather;
use crate::generate::{Generators, Memory, Request, literal_project, visible_clusters};
use crate::stored::Stored;

pub struct SetPlanner {
    context: Arc<Context>,
    options: Options,
    generators: Generators,
}

impl SetPlanner {
    pub fn new(context: Arc<Context>, options: Options) -> Self {
        let (api, sources) = (Some(context.store.api.clone()), context.sources.clone());
        let generators =
            Generators::new(api, sources, context.store.namespaces.control_plane.clone(), options.generators.clone());
        Self { context, options, generators }
    }

    pub fn serves(&self, namespace: &str) -> bool {
        namespace == self.context.store.namespaces.control_plane
            || (self.context.store.namespaces.reconciles(namespace)
                && self.options.namespaces.iter().any(|pattern| matches_namespace(pattern, namespace)))
    }

    /// The ApplicationSets that are served and readable. A cluster without their CRD has none.
    pub async fn stored(&self) -> Result<Vec<ApplicationSet>, ApiError> {
        let scope = if self.options.namespaces.is_empty() { &self.context.store.namespaces.control_plane } else { "" };
        let objects = match self.context.store.api.list(&Resource::argo("applicationsets", scope), "").await {
            Err(error) if error.is_not_found() => Vec::new(),
            listed => listed?,
        };
        let readable = objects.iter().map(Stored::read).filter(|stored| stored.unreadable.is_none());
        Ok(readable.map(|stored| stored.set).filter(|set| self.serves(&set.metadata.namespace)).collect())
    }

    /// Repositories are read as they were at `since` or later.
    pub async fn plan(&self, set: &ApplicationSet, since: Instant) -> Result<Plan, Fault> {
        let (_, plan) = self.plan_with_manifests(set, since).await?;
        Ok(if self.parameters()?.dry_run { Plan { refused: plan.refused, ..Plan::default() } } else { plan })
    }

    /// The generated Applications, and what the loop does about them unless it is in a dry run.
    pub async fn plan_with_manifests(&self, set: &ApplicationSet, since: Instant) -> Result<(Vec<Value>, Plan), Fault> {
        let invalid = |error| Fault::new(Stage::Validate, error);
        let project = literal_project(set).and_then(|name| self.context.store.projects.get(name));
        let clusters = visible_clusters(&self.context.store.settings.borrow().clusters, &set.metadata.namespace);
        let parameters = self.parameters()?;
        let request = Request { set, clusters: &clusters, project: project.as_deref(), parameters, since };
        let generated = self.generators.generate(&request, &mut Memory::default()).await.0?;
        if let Some(gap) = generated.gap {
            return Err(Fault::new(Stage::Generate, gap));
        }
        let mut desired = generated.applications;
        if Steps::in_force(&set.spec, &parameters).map_err(invalid)?.is_some() {
            desired.iter_mut().for_each(rollout::hold_automation);
        }
        let live = self.live(set);
        let ignored = gather::ignored(&self.context, set, &desired, &live).await?;
        let invalid_targets = gather::invalid_targets(&self.context, set, &desired, &live);
        let rules = &self.options.rules;
        let plan = plan::plan(&Snapshot {
            set,
            rules,
            desired: &desired,
            complete: gather::reason_to_keep(&self.context, set).is_none(),
            invalid: &invalid_targets,
            live: &live,
            ignored: &ignored,
        })
        .map_err(invalid)?;
        Ok((desired.iter().map(|wanted| plan::manifest(set, wanted)).collect(), plan))
    }

    /// Refuses the updates that would take an Application out of a policy, as the loop does.
    pub fn refuse_exits(&self, set: &ApplicationSet, plan: &mut Plan) {
        gather::refuse_exits(&self.context, plan, &self.live(set));
    }

    fn parameters(&self) -> Result<ApplicationSetParameters, Fault> {
        self.context.store.settings.borrow().applicationsets().map_err(|refusal| Fault::new(Stage::Generate, refusal))
    }

    /// What follows from the ApplicationSet's own deletion.
    pub fn deletion_plan(&self, set: &ApplicationSet) -> Result<Plan, Fault> {
        let policy = self.options.rules.policy(&set.spec).map_err(|error| Fault::new(Stage::Validate, error))?;
        let deletes = !plan::releases_on_deletion(set, policy);
        let delete = self.live(set).into_values().filter(|found| deletes && plan::owns(set, found)).collect();
        Ok(Plan { delete, ..Plan::default() })
    }

    fn live(&self, set: &ApplicationSet) -> Live {
        let neighbours = self
            .context
            .store
            .applications
            .all()
            .into_iter()
            .filter(|found| found.metadata.namespace == set.metadata.namespace);
        neighbours.map(|found| (found.metadata.name.clone(), found)).collect()
    }
}
