//! Plans in rounds. A parent's plan changes which Applications there are, and that changes what their siblings may
//! delete, so the rounds go on until nothing moves. Each round does only the work whose inputs changed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use futures::StreamExt;
use serde::Deserialize;
use serde_json::json;
use windlass_api::{Application, ApplicationSet, ApplicationSource, ObjectMeta, names};
use windlass_appset::SetPlanner;
use windlass_cluster::ApiError;
use windlass_core::change::ChangeVerb;
use windlass_core::object::ApplicationKey;
use windlass_core::object::ObjectKey;
use windlass_core::{cluster, redact, repo_url};
use windlass_inspect::{Context, HIDDEN, InspectError, Visible};
use windlass_policy::Requests;
use windlass_reconcile::plan::Claims;

use crate::application::{Inspection, Outcome, Target};
use crate::proposal::{Fate, Proposal};
use crate::report::{ChangeEntry, Owner, Report};
use crate::set::SetTarget;
use crate::{Request, quota, rename};

const CONCURRENCY: usize = 8;
const MAX_ROUNDS: usize = 12;
const MAX_APPLICATIONS: usize = 20_000;

/// The RBAC question: a resource, an action, and an object as `PROJECT/NAME`.
pub type Permits<'a> = &'a (dyn Fn(&str, &str, &str) -> bool + Sync);

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error("a plan needs a repository and a revision")]
    Incomplete,
    #[error("no Application or ApplicationSet that you may see reads {0}; check the address, the namespace and --base")]
    NothingReads(String),
    #[error("cannot list the ApplicationSets: {0}")]
    Sets(#[from] ApiError),
    #[error("Applications make other Applications more than {MAX_ROUNDS} levels deep, or undo each other's changes")]
    Unsettled,
    #[error("the plan has more than {MAX_APPLICATIONS} Applications")]
    TooMany,
}

struct Entry {
    target: Target,
    inspection: Result<Inspection, InspectError>,
    outcome: Option<Outcome>,
}

struct Planner<'a> {
    context: &'a Arc<Context>,
    set_planner: &'a SetPlanner,
    request: &'a Request,
    permits: Permits<'a>,
    visible: OnceLock<Arc<Visible>>,
    since: Instant,
    stored: BTreeMap<ApplicationKey, Arc<Application>>,
    stored_sets: BTreeMap<ApplicationKey, ApplicationSet>,
    entries: BTreeMap<ApplicationKey, Entry>,
    sets: BTreeMap<ApplicationKey, (SetTarget, Outcome)>,
    /// Those that prune themselves. The plan of their deletion does not say so again.
    self_deleting: BTreeSet<ApplicationKey>,
}

#[derive(Default)]
struct Targets {
    applications: BTreeMap<ApplicationKey, Target>,
    sets: BTreeMap<ApplicationKey, SetTarget>,
    /// Why some children are not among them.
    remarks: Report,
}

/// The plans of everything that reads the repository and that `permits` lets the caller see.
pub async fn plan(
    context: &Arc<Context>,
    options: windlass_appset::Options,
    request: &Request,
    permits: Permits<'_>,
) -> Result<Report, PlanError> {
    if request.repo.trim().is_empty() || request.revision.trim().is_empty() {
        return Err(PlanError::Incomplete);
    }
    let (set_planner, since) = (SetPlanner::new(context.clone(), options), Instant::now());
    let report = plan_at(context, &set_planner, request, permits, since).await?;
    let mut report = if report.changes.is_empty() && report.verdicts.is_empty() {
        report
    } else {
        // What the revision replaces may be beyond planning, as a commit that the revision fixes. Everything then counts.
        let baseline = plan_at(context, &set_planner, &request.baseline(), permits, since).await;
        report.without(&baseline.unwrap_or_default())
    };
    rename::flag(&mut report.changes);
    Ok(report)
}

async fn plan_at(
    context: &Arc<Context>,
    set_planner: &SetPlanner,
    request: &Request,
    permits: Permits<'_>,
    since: Instant,
) -> Result<Report, PlanError> {
    let sets = set_planner.stored().await?.into_iter().filter(|set| set.metadata.deletion_timestamp.is_none());
    let living =
        context.store.applications.all().into_iter().filter(|stored| stored.metadata.deletion_timestamp.is_none());
    let mut planner = Planner {
        context,
        request,
        permits,
        visible: OnceLock::new(),
        since,
        stored: living.map(|stored| (ApplicationKey::of(&stored.metadata), stored)).collect(),
        stored_sets: sets.map(|set| (ApplicationKey::of(&set.metadata), set)).collect(),
        set_planner,
        entries: BTreeMap::new(),
        sets: BTreeMap::new(),
        self_deleting: BTreeSet::new(),
    };
    for _ in 0..=MAX_ROUNDS {
        let Targets { applications, sets, remarks } = planner.targets();
        if applications.is_empty() && sets.is_empty() {
            return Err(PlanError::NothingReads(redact::url(&request.repo)));
        }
        if applications.len() > MAX_APPLICATIONS {
            return Err(PlanError::TooMany);
        }
        if applications.values().eq(planner.entries.values().map(|entry| &entry.target))
            && sets.values().eq(planner.sets.values().map(|(target, _)| target))
        {
            return Ok(planner.finish(remarks));
        }
        planner.plan_sets(sets).await;
        planner.inspect(applications).await;
        planner.plan_applications().await;
    }
    Err(PlanError::Unsettled)
}

impl Planner<'_> {
    fn name(&self, metadata: &ObjectMeta) -> String {
        let ObjectMeta { namespace, name, .. } = metadata;
        if *namespace == self.context.store.namespaces.control_plane {
            name.clone()
        } else {
            format!("{namespace}/{name}")
        }
    }

    fn can(&self, action: &str, application: &Application) -> bool {
        let object = format!("{}/{}", application.spec.project_name(), self.name(&application.metadata));
        (self.permits)("applications", action, &object)
    }

    fn sees(&self, application: &Application) -> bool {
        self.can("get", application)
    }

    /// Whether the caller could store this Application, and so see whatever it declares without a plan.
    fn may_store(&self, application: &Application, stored: Option<&Application>) -> bool {
        let is_new_to_project =
            stored.is_none_or(|stored| stored.spec.project_name() != application.spec.project_name());
        stored.is_none_or(|stored| self.can("update", stored))
            && (!is_new_to_project || self.can("create", application))
    }

    /// A branch may aim a child at any repository that the project's credentials open. So a reader is shown only the
    /// repository of the branch, and the directories and charts that an Application of theirs reads.
    fn may_render(&self, application: &Application, stored: Option<&Application>) -> bool {
        let is_known = |source: &ApplicationSource| {
            let url = repo_url::normalize(&source.repo_url);
            let is_same = |other: &ApplicationSource| {
                (&other.path, &other.chart) == (&source.path, &source.chart)
                    && repo_url::normalize(&other.repo_url) == url
            };
            url == repo_url::normalize(&self.request.repo)
                || self.stored.values().any(|other| other.spec.all_sources().iter().any(is_same) && self.sees(other))
        };
        self.may_store(application, stored) || application.spec.all_sources().iter().all(is_known)
    }

    /// What the plan of this target is limited to, if anything.
    fn visible(&self, target: &Target) -> Option<Arc<Visible>> {
        let visible = || self.visible.get_or_init(|| Visible::new(self.context, |other| self.sees(other))).clone();
        (!self.may_store(&target.application, target.stored.as_deref())).then(visible)
    }

    fn may(&self, action: &str, set: &ApplicationSet) -> bool {
        (self.permits)(
            "applicationsets",
            action,
            &format!("{}/{}", set.spec.template.spec.project_name(), self.name(&set.metadata)),
        )
    }

    fn target(&self, application: Arc<Application>, stored: Option<&Arc<Application>>, is_deleted: bool) -> Target {
        let owner = Owner { application: self.name(&application.metadata), is_application_set: false };
        Target { owner, application, stored: stored.cloned(), is_deleted }
    }

    fn set_target(&self, set: ApplicationSet, stored: Option<&ApplicationSet>, is_deleted: bool) -> SetTarget {
        let owner = Owner { application: self.name(&set.metadata), is_application_set: true };
        SetTarget { owner, set, stored: stored.cloned(), is_deleted }
    }

    /// What reads the repository, with what the plans so far would make of it.
    fn targets(&self) -> Targets {
        let mut targets = Targets::default();
        for (key, stored) in self.stored.iter().filter(|(_, stored)| self.request.concerns(stored) && self.sees(stored))
        {
            let target = self.target(stored.clone(), Some(stored), self.self_deleting.contains(key));
            if target.is_deleted {
                targets.remarks.note(&target.owner, "it no longer declares itself, and so is deleted");
            }
            targets.applications.insert(key.clone(), target);
        }
        for (key, stored) in &self.stored_sets {
            if self.request.redirect(&mut json!(stored.spec.generators)) && self.may("get", stored) {
                targets.sets.insert(key.clone(), self.set_target(stored.clone(), Some(stored), false));
            }
        }
        let outcomes = self.entries.values().filter_map(|entry| Some((&entry.target.owner, entry.outcome.as_ref()?)));
        for (parent, outcome) in outcomes.chain(self.sets.values().map(|(target, outcome)| (&target.owner, outcome))) {
            for proposal in &outcome.proposals {
                let followed = if proposal.is_set {
                    self.follow_set(proposal, &mut targets)
                } else {
                    self.follow(proposal, &mut targets)
                };
                let name = &proposal.key.name;
                match followed {
                    Ok(true) => {}
                    Ok(false) => targets.remarks.note(parent, format!("what follows from {name} is left out: you lack the permission, or its namespace is not served")),
                    Err(error) => targets.remarks.fail(parent, format!("{name} cannot be read: {error}")),
                }
            }
        }
        targets
    }

    /// Returns whether the child may be planned.
    fn follow(&self, Proposal { key, fate, .. }: &Proposal, targets: &mut Targets) -> Result<bool, serde_json::Error> {
        let stored = self.stored.get(key);
        let application = match (fate, stored) {
            (Fate::Deleted, None) => return Ok(true),
            (Fate::Deleted, Some(stored)) => stored.clone(),
            (Fate::Becomes(object), _) => {
                let mut application = Application::deserialize(object)?;
                if let Some(stored) = stored {
                    (application.status, application.metadata.uid) =
                        (stored.status.clone(), stored.metadata.uid.clone());
                }
                Arc::new(application)
            }
        };
        if !self.context.store.namespaces.reconciles(&key.namespace)
            || !self.sees(&application)
            || stored.is_some_and(|stored| !self.sees(stored))
            || !self.may_render(&application, stored.map(Arc::as_ref))
        {
            return Ok(false);
        }
        targets.applications.insert(key.clone(), self.target(application, stored, *fate == Fate::Deleted));
        Ok(true)
    }

    fn follow_set(
        &self,
        Proposal { key, fate, .. }: &Proposal,
        targets: &mut Targets,
    ) -> Result<bool, serde_json::Error> {
        let stored = self.stored_sets.get(key);
        let (mut set, action) = match (fate, stored) {
            (Fate::Deleted, None) => return Ok(true),
            (Fate::Deleted, Some(stored)) => (stored.clone(), "get"),
            // Generators read clusters and repositories, which the API lets only those do who may create the set.
            (Fate::Becomes(object), _) => (ApplicationSet::deserialize(object)?, "create"),
        };
        set.metadata.uid = stored.map(|stored| stored.metadata.uid.clone()).unwrap_or_default();
        if !self.set_planner.serves(&key.namespace)
            || !self.may(action, &set)
            || stored.is_some_and(|stored| !self.may("get", stored))
        {
            return Ok(false);
        }
        targets.sets.insert(key.clone(), self.set_target(set, stored, *fate == Fate::Deleted));
        Ok(true)
    }

    async fn plan_sets(&mut self, targets: BTreeMap<ApplicationKey, SetTarget>) {
        self.sets.retain(|key, (known, _)| targets.get(key) == Some(known));
        for (key, target) in targets {
            if !self.sets.contains_key(&key) {
                let is_hidden = |key: &ApplicationKey| self.stored.get(key).is_some_and(|stored| !self.sees(stored));
                let mut outcome =
                    target.plan(self.context, self.set_planner, self.request, self.since, is_hidden).await;
                outcome.report.changes.retain(|ChangeEntry { change, .. }| {
                    let mut sides = [&change.before, &change.after].into_iter().filter(|side| !side.is_null());
                    sides.all(|side| Application::deserialize(side).is_ok_and(|application| self.sees(&application)))
                });
                self.sets.insert(key, (target, outcome));
            }
        }
    }

    async fn inspect(&mut self, mut targets: BTreeMap<ApplicationKey, Target>) {
        self.entries.retain(|key, entry| targets.get(key) == Some(&entry.target));
        targets.retain(|key, _| !self.entries.contains_key(key));
        let (context, request, since) = (self.context, self.request, self.since);
        let inspection = |(key, target): (ApplicationKey, Target)| {
            let visible = self.visible(&target);
            async move {
                let inspection = target.inspect(context, request, visible, since).await;
                (key, Entry { target, inspection, outcome: None })
            }
        };
        let inspections: Vec<_> = targets.into_iter().map(inspection).collect();
        let entries: Vec<_> = futures::stream::iter(inspections).buffer_unordered(CONCURRENCY).collect().await;
        self.entries.extend(entries);
    }

    /// As in the controller, an Application that was not rendered counts with its stored status.
    fn claims(&self) -> Claims {
        let (mut claims, settings) = (Claims::default(), self.context.store.settings.borrow().clone());
        for Entry { target, inspection, .. } in self.entries.values().filter(|entry| !entry.target.is_deleted) {
            if let Ok(inspection) = inspection {
                claims.add(inspection.server(), &target.owner.application, inspection.declared());
            }
        }
        for (key, stored) in &self.stored {
            if self.entries.get(key).is_none_or(|entry| entry.inspection.is_err() && !entry.target.is_deleted)
                && let Ok(cluster) = cluster::resolve(&settings.clusters, &stored.spec.destination, &key.namespace)
            {
                let name = if self.sees(stored) { self.name(&stored.metadata) } else { HIDDEN.into() };
                let declared = stored.status.resources.iter().filter(|resource| !resource.requires_pruning);
                claims.add(
                    &cluster.server,
                    &name,
                    declared.map(|one| ObjectKey::new(&one.group, &one.kind, &one.namespace, &one.name)),
                );
            }
        }
        claims
    }

    async fn plan_applications(&mut self) {
        let (claims, context) = (self.claims(), self.context);
        for entry in self.entries.values_mut() {
            entry.heed(context, &claims).await;
        }
        let inspected: Vec<_> = self
            .entries
            .iter()
            .filter_map(|(key, entry)| match &entry.inspection {
                Ok(inspection) => Some((key, &entry.target, inspection.usage.as_ref())),
                Err(_) => None,
            })
            .collect();
        let is_visible = |key: &ApplicationKey| self.stored.get(key).is_some_and(|stored| self.sees(stored));
        let mut requests = quota::requests(context, &inspected, is_visible).await;
        let plans: Vec<_> =
            self.entries.iter_mut().map(|(key, entry)| entry.plan(context, requests.remove(key))).collect();
        futures::stream::iter(plans).buffer_unordered(CONCURRENCY).count().await;
        for (key, entry) in &self.entries {
            let mut proposals = entry.outcome.iter().flat_map(|outcome| &outcome.proposals);
            if proposals.any(|proposal| !proposal.is_set && proposal.key == *key && proposal.fate == Fate::Deleted) {
                self.self_deleting.insert(key.clone());
            }
        }
    }

    fn finish(self, remarks: Report) -> Report {
        let outcomes = self.entries.values().filter_map(|entry| entry.outcome.as_ref());
        let creations = outcomes
            .flat_map(|outcome| &outcome.report.changes)
            .map(|entry| &entry.change)
            .filter(|change| change.verb == ChangeVerb::Create);
        let new_projects: BTreeSet<String> = creations
            .filter(|change| change.key.is(names::GROUP, "AppProject"))
            .map(|change| change.key.name.clone())
            .collect();
        let mut report = Report::default();
        self.sets.into_values().for_each(|(_, outcome)| report.append(outcome.report));
        for Entry { target, inspection, outcome } in self.entries.into_values() {
            let project = target.application.spec.project_name();
            report.append(outcome.map_or_else(|| Report::of(&target.owner), |outcome| outcome.report));
            match inspection {
                Err(InspectError::Spec(_)) if new_projects.contains(project) => {
                    report.note(&target.owner, format!("it cannot be planned before its project {project} exists"));
                }
                Err(error) => report.fail(&target.owner, error),
                Ok(_) => {}
            }
        }
        report.append(remarks);
        report
    }
}

impl Entry {
    async fn heed(&mut self, context: &Context, claims: &Claims) {
        let Ok(inspection) = &mut self.inspection else { return };
        if inspection.heed(&self.target, claims) || self.outcome.is_none() {
            self.outcome = None;
            if let Err(error) = inspection.measure(context, &self.target).await {
                self.inspection = Err(error);
            }
        }
    }

    async fn plan(&mut self, context: &Context, requests: Option<Requests>) {
        let Ok(inspection) = &mut self.inspection else { return };
        if inspection.requests != requests || self.outcome.is_none() {
            inspection.requests = requests;
            match inspection.plan(context, &self.target).await {
                Ok(outcome) => self.outcome = Some(outcome),
                Err(error) => (self.inspection, self.outcome) = (Err(error), None),
            }
        }
    }
}
