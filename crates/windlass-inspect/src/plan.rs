//! What a sync or a deletion has yet to do, worked out from what is stored, so that any process can show it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use windlass_api::{Application, Operation, OperationState, SyncCode, SyncOperation, Time};
use windlass_core::approval::Approvals;
use windlass_core::change::{Change, ChangeVerb};
use windlass_core::cluster;
use windlass_core::desired::Desired;
use windlass_core::diff::Preview;
use windlass_core::item::{DiffResult, Item};
use windlass_core::object::{ApplicationKey, ObjectKey};
use windlass_core::options::SyncOptions;
use windlass_core::sync::{self, DeletionGuard, Pending, SyncSnapshot, Verb, deletion, lifecycle};
use windlass_policy::{Requests, Verdict};
use windlass_reconcile::plan::{self, HeldBy, Kept, Plan, PlannedChange, Resource, Standing};
use windlass_source::Freshness;

use crate::{InspectError, Inspector, Masks, Render, Version, changes};

/// Stands for the name of an Application that the caller may not see.
pub const HIDDEN: &str = "(hidden)";

impl Inspector {
    /// What the operation syncs to.
    pub async fn render_operation(&self, state: &OperationState) -> Result<Render, InspectError> {
        let application = &*self.app.application;
        let (sync, target) = (lifecycle::request(application, state), lifecycle::target(application, state));
        let version = Version {
            sources: target.sources.to_vec(),
            revisions: target.revisions.to_vec(),
            freshness: if state.sync_result.is_some() { Freshness::Cached } else { Freshness::Since(Instant::now()) },
            bypasses_cache: state.sync_result.is_none() && lifecycle::regenerates(application, &state.operation),
        };
        if sync.manifests.is_empty() { self.render(&version).await } else { self.read(&sync.manifests) }
    }

    /// The rest of this operation, which need not have been stored.
    pub async fn plan_operation(&self, state: &OperationState) -> Result<Plan, InspectError> {
        let application = &*self.app.application;
        let render = self.render_operation(state).await?;
        let regenerates = lifecycle::regenerates(application, &state.operation);
        let mut items = self.items_of_sync(Some(&render.desired), regenerates).await?;
        self.mark_claimed(&mut items, |item| item.extraneous().is_some());
        let mut plan = self.plan_sync(state.clone(), &render, &items).await?;
        plan.verdicts.extend(self.verdicts_before_changes(&render.desired, &items).await?);
        let choosable =
            items.iter().filter(|item| item.is_resource() && (item.declared.is_some() || item.extraneous().is_some()));
        let resource = |item: &Item| Resource {
            key: item.key.clone(),
            status: item.sync_code(),
            requires_pruning: item.extraneous().is_some(),
        };
        plan.resources = choosable.map(resource).collect();
        plan.missing_namespaces = self.missing_namespaces(&plan.changes).await;
        Ok(plan)
    }

    /// Those of the Application and Manifest rules.
    async fn verdicts_before_changes(
        &self,
        desired: &Arc<Desired>,
        items: &[Item],
    ) -> Result<Vec<Verdict>, InspectError> {
        let (app, application) = (&self.app, &*self.app.application);
        let (project, mut requests) = (application.spec.project_name(), None);
        if app.policies.counts_requests(project) {
            let usage = Box::pin(self.usage(items)).await?;
            let holdings = Box::pin(app.context.holdings(project)).await.map_err(|error| error.to_string());
            let mut others = holdings.and_then(|holdings| holdings.without(&ApplicationKey::of(&application.metadata)));
            if self.reader.is_some() {
                others = others.map_err(|_| "the project's other Applications cannot all be counted".to_owned());
            }
            requests = Some(Requests { app: usage.synced, old_app: usage.live, others });
        }
        let mut verdicts = plan::application_verdicts(&app.policies, &app.spec, application, application);
        verdicts.extend(self.manifest_verdicts(desired, requests.as_ref()));
        Ok(verdicts)
    }

    /// A reader learns only of the destination's, since a branch could ask about any other.
    async fn missing_namespaces(&self, changes: &[PlannedChange]) -> Vec<String> {
        let destination = &self.app.application.spec.destination.namespace;
        let may_know = |key: &ObjectKey| match self.reader {
            Some(_) => key.namespace == *destination && !self.hides_namespace(),
            None => self.permits(key),
        };
        let created = changes.iter().filter(|change| change.verb == ChangeVerb::Create).map(|change| &change.key);
        let inside = created.clone().filter(|key| !key.namespace.is_empty() && may_know(key));
        let mut needed: BTreeSet<&str> = inside.map(|key| &*key.namespace).collect();
        for key in created.filter(|key| key.is_namespace()) {
            needed.remove(&*key.name);
        }
        let (cluster, mut missing) = (&self.app.cluster, Vec::new());
        for name in needed {
            let key = ObjectKey::new("", "Namespace", "", name);
            if cluster.uid(&key).is_none() && matches!(cluster.fetch(&key, "v1").await, Ok(None)) {
                missing.push(key.name);
            }
        }
        missing
    }

    /// A sync with prune of these items, with the Application's own options. It has only the verdicts on its changes.
    /// What other Applications declare is kept only if the caller has marked it.
    pub async fn plan_full_sync(&self, render: &Render, items: &[Item]) -> Result<Plan, InspectError> {
        let sync_options = self.app.application.spec.sync_options().to_vec();
        let sync = Some(SyncOperation { prune: true, sync_options, ..SyncOperation::default() });
        self.plan_sync(lifecycle::begin(Operation { sync, ..Operation::default() }, Timestamp::now()), render, items)
            .await
    }

    async fn plan_sync(
        &self,
        mut state: OperationState,
        render: &Render,
        items: &[Item],
    ) -> Result<Plan, InspectError> {
        let (app, application) = (&self.app, &*self.app.application);
        lifecycle::identify(&mut state, &render.desired, 0);
        let sync = lifecycle::request(application, &state);
        let creates_namespace = SyncOptions::of_application(&sync.sync_options).creates_namespace();
        let has_namespace = !self.hides_namespace() && (!creates_namespace || changes::has_namespace(app).await);
        let snapshot = SyncSnapshot { application, bounds: app.bounds(), items, has_namespace, now: Timestamp::now() };
        let masks = self.masks(Some(&render.desired)).await?;
        let mut plan = self.review(&sync::pending_actions(&state, &snapshot), items, state.started_at, &masks).await?;

        let guard = DeletionGuard::new(items, &sync.sync_options);
        for item in items.iter().filter(|item| sync::is_chosen(&sync, &item.key)) {
            if let Some(refusal) = &item.refusal {
                plan.errors.push(format!("{}: {refusal}", item.describe()));
            } else if let Some(DiffResult::Failed(why)) = item.live.as_ref().map(|live| &live.comparison) {
                plan.errors.push(format!("cannot compare {}: {why}", item.describe()));
            } else if item.extraneous().is_some() {
                let unpruned = || (!sync.prune).then(|| "kept, because this sync does not prune".to_owned());
                plan.kept.extend(
                    guard.protection(item).or_else(unpruned).map(|reason| Kept { key: item.key.clone(), reason }),
                );
            }
        }
        let warnings = render.desired.warnings.iter().map(|condition| &condition.message);
        plan.notes.extend(render.rendered.warnings.iter().chain(warnings).cloned());
        Ok(Plan { revisions: render.rendered.revisions.clone(), ..plan })
    }

    /// The rest of the deletion of an Application that has a deletion timestamp, by the finalizers that it has.
    pub async fn plan_deletion(&self) -> Result<Plan, InspectError> {
        // Only its delete hooks depend on the render.
        let render = self.render(&self.reported()).await;
        let mut items = self.items(render.as_ref().ok().map(|render| &*render.desired)).await?;
        self.mark_claimed(&mut items, |item| item.live.is_some());
        let mut plan = self.plan_deletion_of(&items).await?;
        match render {
            Ok(render) if plan.changes.iter().any(|change| change.hook) => {
                let verdicts = self.verdicts_before_changes(&render.desired, &items).await?;
                let actions = deletion::pending_actions(&self.app.application, &items);
                plan.verdicts.extend(plan::about_delete_hooks(&verdicts, &actions));
            }
            Ok(_) => {}
            Err(error) => plan.notes.push(format!("its delete hooks, if any, are unknown: {error}")),
        }
        Ok(plan)
    }

    /// The same for these items. What other Applications declare is kept only if the caller has marked it.
    pub async fn plan_deletion_of(&self, items: &[Item]) -> Result<Plan, InspectError> {
        let application = &*self.app.application;
        let began = application.metadata.deletion_timestamp.unwrap_or_default();
        let plan =
            self.review(&deletion::pending_actions(application, items), items, began, &self.masks(None).await?).await?;
        let kept = deletion::kept(application, items).into_iter().map(|(key, reason)| Kept { key, reason });
        Ok(Plan { kept: kept.collect(), ..plan })
    }

    /// Reviews the actions as the controller does, and adds what people need to see of each change.
    async fn review(
        &self,
        actions: &[Pending],
        items: &[Item],
        began: Time,
        masks: &Masks<'_>,
    ) -> Result<Plan, InspectError> {
        let (app, changes) = (&self.app, self.changes(actions, items).await?);
        let shown: Vec<Pending> = {
            let is_hidden = self.hides(items);
            actions.iter().filter(|pending| !is_hidden(pending)).cloned().collect()
        };
        let safeguards = changes::safeguard_verdicts(app, &shown).await?;
        let review = {
            let rules = app.policies.select(&app.application, &app.spec);
            let approvals = Approvals::new(&app.context.approval_key, &app.application, began);
            plan::review(&changes, safeguards, &rules, approvals, None, &mut HashSet::new(), Timestamp::now())
        };

        let mut waves: HashMap<&ObjectKey, i64> =
            items.iter().filter_map(|item| Some((&item.key, item.directives()?.wave))).collect();
        for action in actions.iter().map(|pending| &pending.action) {
            if let Verb::Apply(apply) = &action.verb {
                waves.insert(&action.subject.key, apply.declared.directives.wave);
            }
        }
        let mut previews = self.previews(changes.all(), items).await?;
        let planned = |(change, Standing { needs_approval, held_by }): (&Change, Standing)| {
            let mut change = change.clone();
            let is_concealed = self.conceal(&mut change, items);
            let preview = previews.remove(&change.key).filter(|_| change.verb == ChangeVerb::Update && !is_concealed);
            let plain = || [change.old_object.clone(), change.object.clone()].map(Option::unwrap_or_default);
            let mut sides = preview.map_or_else(plain, |Preview { live, predicted }| [live, predicted]);
            masks.objects(&change.key, &mut sides);
            let held_by = held_by.map(|cause| match cause {
                HeldBy::Rule(rule) => rule,
                HeldBy::ConfirmOption => self.confirm_option(&change.key, items),
            });
            let wave = waves.get(&change.key).copied().unwrap_or_default();
            PlannedChange { wave, needs_approval, held_by, ..PlannedChange::new(change, sides) }
        };
        let changes = changes.all().iter().zip(review.standings).map(planned).collect();
        Ok(Plan { changes, verdicts: review.verdicts, digest: review.digest, ..Plan::default() })
    }

    /// The two sides of each update, without the fields that the comparison ignores.
    async fn previews(&self, changes: &[Change], items: &[Item]) -> Result<HashMap<ObjectKey, Preview>, InspectError> {
        let updates = changes.iter().filter(|change| change.verb == ChangeVerb::Update);
        let updated: HashSet<&ObjectKey> = updates.map(|change| &change.key).collect();
        let differs =
            |item: &&Item| updated.contains(&item.key) && item.live.is_some() && item.sync_code() != SyncCode::Synced;
        let inspected = self.objects(items.iter().filter(differs).cloned().collect()).await?;
        Ok(inspected.into_iter().map(|one| (one.item.key, one.preview)).collect())
    }

    /// The option that holds the object's deletion. A Namespace may also be held for what is in it.
    fn confirm_option(&self, key: &ObjectKey, items: &[Item]) -> String {
        let options = SyncOptions::of_application(self.app.application.spec.sync_options());
        let item = items.binary_search_by(|item| item.key.cmp(key)).ok().and_then(|position| items.get(position));
        let mut directives = item.into_iter().flat_map(Item::all_directives);
        let own = directives.find_map(|directives| options.with(&directives.sync_options).confirm_option());
        own.unwrap_or("a confirm option").to_owned()
    }

    /// Goes by the other Applications' stored status, since their tasks may run in another process.
    fn mark_claimed(&self, items: &mut [Item], may_be_deleted: impl Fn(&Item) -> bool) {
        let (app, own) = (&self.app, ApplicationKey::of(&self.app.application.metadata));
        let candidates: HashSet<ObjectKey> =
            items.iter().filter(|item| may_be_deleted(item)).flat_map(Item::keys).cloned().collect();
        if candidates.is_empty() {
            return;
        }
        let is_neighbour = |other: &Application| {
            let cluster = cluster::resolve(&app.settings.clusters, &other.spec.destination, &other.metadata.namespace);
            other.metadata.deletion_timestamp.is_none()
                && cluster.is_ok_and(|cluster| cluster.server == app.spec.server)
        };
        let mut claims = HashMap::new();
        for other in app.context.store.applications.all().iter().filter(|other| is_neighbour(other)) {
            let key = ApplicationKey::of(&other.metadata);
            if key != own {
                let declared = other.status.resources.iter().filter(|resource| !resource.requires_pruning);
                let claimed = plan::claimed(&key, &Vec::from_iter(declared.map(ObjectKey::from)), &candidates);
                let name = if self.may_name(other) { &key.name } else { HIDDEN };
                claims.extend(claimed.into_iter().map(|key| (key, name.to_owned())));
            }
        }
        items.iter_mut().for_each(|item| item.note_claims(|key| claims.get(key).cloned()));
    }
}
