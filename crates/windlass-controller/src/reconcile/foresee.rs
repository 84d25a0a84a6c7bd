//! What a sync or a deletion has yet to do, worked out from what is stored, so that any process can show it.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use jiff::Timestamp;
use serde_json::Value;
use windlass_api::{Application, OperationState, SyncCode, Time, names};
use windlass_core::approval::{Approvals, Candidate};
use windlass_core::change::{Change, ChangeVerb};
use windlass_core::diff::Preview;
use windlass_core::item::{Comparison, Item};
use windlass_core::object::ObjectKey;
use windlass_core::sync::{self, DeletionGuard, Pending, Situation, Verb, deletion, lifecycle};
use windlass_core::{cluster, mask};
use windlass_policy::{PolicyAction, Verdict};
use windlass_source::Freshness;

use super::changes::{self, Planned};
use super::guard;
use super::inspect::{InspectError, Inspector, Version};

/// Stands for the name of an Application that the caller may not see.
pub const HIDDEN: &str = "(hidden)";

#[derive(Default)]
pub struct Foresight {
    pub revisions: Vec<String>,
    /// In the order in which they would be made.
    pub changes: Vec<Foreseen>,
    /// What is not deleted although it might be expected to, and why.
    pub kept: Vec<(ObjectKey, String)>,
    pub verdicts: Vec<Verdict>,
    pub notes: Vec<String>,
    /// Why it would fail.
    pub errors: Vec<String>,
    /// Of the changes that are held. Where it equals the controller's, these are exactly the changes that it holds.
    pub digest: String,
}

pub struct Foreseen {
    /// Without its objects, which may be Secrets.
    pub change: Change,
    pub wave: i64,
    pub is_held: bool,
    /// The rule or the option that asks for approval. A rule also holds the changes that it does not name.
    pub held_by: Option<String>,
    /// The two sides of its diff, masked. One that does not exist is `null`.
    pub sides: [Value; 2],
}

impl Inspector {
    /// The rest of this operation, which need not have been stored.
    pub async fn foresee_sync(&self, state: &OperationState) -> Result<Foresight, InspectError> {
        let (scene, mut state) = (&self.scene, state.clone());
        let application = &*scene.application;
        let (sync, target) = (lifecycle::request(application, &state), lifecycle::target(application, &state));
        let version = Version {
            sources: target.sources.to_vec(),
            revisions: target.revisions.to_vec(),
            freshness: if state.sync_result.is_some() { Freshness::Cached } else { Freshness::Since(Instant::now()) },
            bypasses_cache: false,
        };
        let render = if sync.manifests.is_empty() { self.render(&version).await? } else { self.read(&sync.manifests)? };
        let mut items = self.items(Some(&render.desired)).await?;
        self.mark_claimed(&mut items, |item| item.extraneous().is_some());
        lifecycle::identify(&mut state, &render.desired, 0);

        let mut foresight = self.foresee(&self.outline(&state, &items).await, &items, state.started_at).await?;
        foresight.verdicts.extend(guard::application_verdicts(scene, application));
        foresight.verdicts.extend(self.manifest_verdicts(&render.desired));

        let deletions = DeletionGuard::new(&items, &sync.sync_options);
        let is_chosen = |item: &&Item| {
            let ObjectKey { group, kind, namespace, name } = &item.key;
            let mut chosen = sync.resources.iter().filter(|one| [namespace.as_str(), ""].contains(&&*one.namespace));
            sync.resources.is_empty() || chosen.any(|one| (&one.group, &one.kind, &one.name) == (group, kind, name))
        };
        for item in items.iter().filter(is_chosen) {
            if let Some(refusal) = &item.refusal {
                foresight.errors.push(format!("{}: {refusal}", item.describe()));
            } else if let Some(Comparison::Failed(why)) = item.live.as_ref().map(|live| &live.comparison) {
                foresight.errors.push(format!("cannot compare {}: {why}", item.describe()));
            } else if item.extraneous().is_some() {
                let unpruned = || (!sync.prune).then(|| "kept, because this sync does not prune".to_owned());
                foresight.kept.extend(deletions.protection(item).or_else(unpruned).map(|why| (item.key.clone(), why)));
            }
        }
        let warnings = render.desired.warnings.iter().map(|condition| &condition.message);
        foresight.notes.extend(render.rendered.warnings.iter().chain(warnings).cloned());
        Ok(Foresight { revisions: render.rendered.revisions.clone(), ..foresight })
    }

    pub(super) async fn outline(&self, state: &OperationState, items: &[Item]) -> Vec<Pending> {
        let (scene, application) = (&self.scene, &*self.scene.application);
        let sync = lifecycle::request(application, state);
        let has_namespace = !self.hides_namespace() && changes::has_namespace(scene, &sync).await;
        let situation = Situation { application, bounds: scene.bounds(), items, has_namespace, now: Timestamp::now() };
        sync::outline(state, &situation)
    }

    /// The rest of the deletion of an Application that has a deletion timestamp, by the finalizers that it has.
    pub async fn foresee_deletion(&self) -> Result<Foresight, InspectError> {
        let application = &*self.scene.application;
        // Only its delete hooks depend on the render.
        let render = self.render(&self.reported()).await;
        let mut items = self.items(render.as_ref().ok().map(|render| &*render.desired)).await?;
        self.mark_claimed(&mut items, |item| item.live.is_some());
        let began = application.metadata.deletion_timestamp.unwrap_or_default();
        let mut foresight = self.foresee(&deletion::outline(application, &items), &items, began).await?;
        foresight.kept = deletion::kept(application, &items);
        foresight.notes.extend(render.err().map(|error| format!("its delete hooks, if any, are unknown: {error}")));
        Ok(foresight)
    }

    async fn foresee(&self, outline: &[Pending], items: &[Item], began: Time) -> Result<Foresight, InspectError> {
        let scene = &self.scene;
        let planned = self.changes(outline, items).await?;
        let (plan, guards): (Vec<_>, Vec<_>) =
            planned.into_iter().map(|Planned { change, is_guarded }| (change, is_guarded)).unzip();
        let mut verdicts = scene.policies.select(&scene.application, &scene.spec).check_changes(&plan);
        verdicts.extend(self.exit_verdicts(outline, items).await?);
        let candidates = candidates(&plan, guards, &verdicts);
        let (held, digest) =
            Approvals::new(&scene.context.approval_key, &scene.application, began).outstanding(&candidates);
        let held: HashSet<_> = held.iter().map(|held| (&held.change.key, held.change.verb)).collect();

        let mut waves: HashMap<&ObjectKey, i64> =
            items.iter().filter_map(|item| Some((&item.key, item.directives()?.wave))).collect();
        for action in outline.iter().map(|pending| &pending.action) {
            if let Verb::Apply(apply) = &action.verb {
                waves.insert(&action.subject.key, apply.declared.directives.wave);
            }
        }
        let updated: HashSet<_> =
            plan.iter().filter(|change| change.verb == ChangeVerb::Update).map(|change| &change.key).collect();
        let differs =
            |item: &&Item| updated.contains(&item.key) && item.live.is_some() && item.sync_code() != SyncCode::Synced;
        let inspected = self.objects(items.iter().filter(differs).cloned().collect()).await?;
        let mut previews: HashMap<_, _> = inspected.into_iter().map(|one| (one.item.key, one.preview)).collect();

        let is_deletion = scene.application.metadata.deletion_timestamp.is_some();
        let option = if is_deletion { "Delete=confirm" } else { "Prune=confirm" };
        let foreseen = |Candidate { change, rule, is_guarded }: &Candidate<'_>| {
            let mut change = (*change).clone();
            if self.conceal(&mut change, items) {
                previews.remove(&change.key);
            }
            let plain = [change.old_object.take(), change.object.take()].map(Option::unwrap_or_default);
            let preview = previews.remove(&change.key).filter(|_| change.verb == ChangeVerb::Update);
            let mut sides = preview.map_or(plain, |Preview { live, predicted }| [live, predicted]);
            mask::secrets(&mut sides, &scene.settings.argocd_cm);
            Foreseen {
                wave: waves.get(&change.key).copied().unwrap_or_default(),
                is_held: held.contains(&(&change.key, change.verb)),
                held_by: rule.clone().or_else(|| is_guarded.then(|| option.to_owned())),
                change,
                sides,
            }
        };
        Ok(Foresight { changes: candidates.iter().map(foreseen).collect(), verdicts, digest, ..Foresight::default() })
    }

    /// The holds on those of the actions that take an Application out of a policy, as far as the reader may know.
    pub async fn exit_verdicts(&self, outline: &[Pending], items: &[Item]) -> Result<Vec<Verdict>, InspectError> {
        let is_hidden = self.hides(items);
        let shown: Vec<&Pending> = outline.iter().filter(|pending| !is_hidden(pending)).collect();
        let mut verdicts = Vec::new();
        for pending in shown {
            verdicts.extend(changes::exit_verdicts(&self.scene, std::slice::from_ref(pending)).await?);
        }
        Ok(verdicts)
    }

    /// Goes by the other Applications' stored status, since their tasks may run in another process.
    fn mark_claimed(&self, items: &mut [Item], may_be_deleted: impl Fn(&Item) -> bool) {
        let (scene, own) = (&self.scene, &self.scene.application.metadata);
        let at_risk: HashSet<ObjectKey> =
            items.iter().filter(|item| may_be_deleted(item)).map(|item| item.key.clone()).collect();
        let is_neighbour = |other: &Application| {
            let cluster =
                cluster::resolve(&scene.settings.clusters, &other.spec.destination, &other.metadata.namespace);
            (&other.metadata.namespace, &other.metadata.name) != (&own.namespace, &own.name)
                && other.metadata.deletion_timestamp.is_none()
                && cluster.is_ok_and(|cluster| cluster.server == scene.spec.server)
        };
        let mut claims = HashMap::new();
        for other in scene.context.applications.all().iter().filter(|other| !at_risk.is_empty() && is_neighbour(other))
        {
            let (namespace, name) = (&other.metadata.namespace, &other.metadata.name);
            let is_leaving = at_risk.contains(&ObjectKey::new(names::GROUP, "Application", namespace, name));
            for declared in other.status.resources.iter().filter(|resource| !resource.requires_pruning) {
                let key = ObjectKey::new(&declared.group, &declared.kind, &declared.namespace, &declared.name);
                let container = (!is_leaving).then(|| ObjectKey::new("", "Namespace", "", &declared.namespace));
                let claimed = container.into_iter().chain([key]).filter(|key| at_risk.contains(key));
                claims.extend(claimed.map(|key| (key, if self.may_name(other) { name } else { HIDDEN }.to_owned())));
            }
        }
        items.iter_mut().for_each(|item| item.claimed_by = claims.remove(&item.key));
    }
}

/// Each change with the Confirm rule that it meets. `guards` says which have a confirm option.
pub(super) fn candidates<'a>(plan: &'a [Change], guards: Vec<bool>, verdicts: &[Verdict]) -> Vec<Candidate<'a>> {
    let confirms = verdicts.iter().filter(|verdict| verdict.action == PolicyAction::Confirm);
    let rules: HashMap<Option<&ObjectKey>, &Verdict> =
        confirms.map(|verdict| (verdict.object.as_ref(), verdict)).collect();
    let rule = |change: &Change| {
        let verdict = rules.get(&Some(&change.key)).or(rules.get(&None))?;
        Some(format!("policy {}, rule {}: {}", verdict.policy, verdict.rule, verdict.message))
    };
    plan.iter().zip(guards).map(|(change, is_guarded)| Candidate { change, rule: rule(change), is_guarded }).collect()
}
