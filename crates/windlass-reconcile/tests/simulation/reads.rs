//! Answers the requests of a pass from the model.

use std::sync::Arc;

use windlass_api::{Application, SourceType, SyncCode};
use windlass_core::change::{Change, ChangeVerb};
use windlass_core::conditions::{self, ConditionType};
use windlass_core::dependencies;
use windlass_core::desired::{Desired, Placement};
use windlass_core::item::{DiffResult, Item, Ownership};
use windlass_core::manifest::Manifest;
use windlass_core::object::{ApplicationKey, ObjectKey};
use windlass_core::record::Record;
use windlass_core::status::{Comparison, RenderedAt, last_revisions};
use windlass_core::sync::{Pending, Verb};
use windlass_reconcile::ownership::{Declarer, Lookahead, UnknownChild};
use windlass_reconcile::{Answer, Compared, Request, Snapshot, SourceState, Version, admit};

use crate::controller::{Step, key};
use crate::world::World;

#[derive(Default)]
pub struct Sources {
    pub state: SourceState,
    /// The directory that it was read from.
    directory: String,
}

impl Sources {
    pub fn declares(&self, name: &str) -> bool {
        self.state.desired.iter().flat_map(|desired| &desired.objects).any(|declared| declared.key.name == name)
    }
}

fn directory(application: &Application) -> &str {
    &application.spec.all_sources()[0].path
}

fn number(revision: &str) -> usize {
    revision[1..].parse().unwrap()
}

impl World {
    fn render(&mut self, directory: &str, commit: usize) -> Option<Arc<Desired>> {
        let (tree, settings, catalog) = (&self.commits[commit], &*self.settings, &self.catalog);
        let render = || {
            let objects = tree.directories.get(directory).filter(|_| !tree.broken.contains(directory))?;
            let manifests: Vec<Manifest> =
                objects.values().map(|object| Manifest::new(object, Default::default())).collect();
            let placement =
                Placement { instance: "", namespace: "shop", cluster: &settings.clusters[0], catalog, settings };
            Some(Arc::new(Desired::new(&manifests, placement).unwrap()))
        };
        self.renders.entry((directory.into(), commit)).or_insert_with(render).clone()
    }

    /// Reads the newest commit now, and lets the pass go on once that has taken its time.
    fn fetch(&mut self, at: usize, application: &Application, since: std::time::Instant) {
        let (name, directory, head) = (&application.metadata.name, directory(application), self.commits.len() - 1);
        let (trouble, now) = (self.troubles.get(name).copied().unwrap_or_default(), self.now().instant);
        let Sources { mut state, directory: earlier } = std::mem::take(&mut self.task(at, name).sources);
        if earlier != directory {
            state.revisions = last_revisions(application).to_vec();
            state.desired = state.revisions.first().and_then(|revision| self.render(directory, number(revision)));
            state.broke_at = Record::of(application).broke_at;
        }
        let render = self.render(directory, head).filter(|_| !trouble.is_cut_off);
        (state.has_error, state.is_unread) = (render.is_none(), trouble.is_cut_off);
        if render.is_some() {
            state = SourceState { desired: render, revisions: vec![format!("c{head}")], ..SourceState::default() };
        } else if !trouble.is_cut_off && state.broke_at.is_empty() {
            (state.broke_at, state.broke_when) = (vec![format!("c{head}")], Some(now));
        }
        (state.fetched_since, state.poll_due) = (Some(since), None);
        self.task(at, name).sources = Sources { state, directory: directory.into() };
        self.schedule(at, trouble.fetch_millis + 1..trouble.fetch_millis + 300, Step::Pass(name.clone(), true));
    }

    fn items(&self, application: &Application, desired: Option<&Desired>) -> Vec<Item> {
        let name = &application.metadata.name;
        let item = |key: &ObjectKey, declared: Option<&Arc<windlass_core::desired::Declared>>| {
            let live = self.observe(&key.name, name).map(|mut observed| {
                let is_equal =
                    declared.is_some_and(|declared| declared.manifest.object() == self.live[&key.name].object);
                if !is_equal || observed.ownership != Ownership::Ours {
                    observed.comparison = DiffResult::Differs(Vec::new());
                }
                Arc::new(observed)
            });
            Item { key: key.clone(), declared: declared.cloned(), live, refusal: None, claimed_by: None }
        };
        let mut items: Vec<Item> =
            desired.iter().flat_map(|desired| &desired.objects).map(|one| item(&one.key, Some(one))).collect();
        for (object, live) in &self.live {
            let is_ours =
                live.observed.tracker.as_deref() == Some(name) && live.server == application.spec.destination.server;
            if is_ours && !items.iter().any(|item| item.key.name == *object) {
                items.push(item(&ObjectKey::of(&live.object), None));
            }
        }
        items.sort_by(|a, b| a.key.cmp(&b.key));
        items
    }

    fn version(
        &self,
        application: &Application,
        desired: Option<Arc<Desired>>,
        revisions: &[String],
        has_error: bool,
    ) -> Version {
        let error =
            has_error.then(|| conditions::new(ConditionType::ComparisonError, "its sources cannot be rendered"));
        let rendered = desired.as_ref().map(|_| RenderedAt {
            revisions: revisions.to_vec(),
            source_types: vec![SourceType::Directory],
            plugins: Vec::new(),
        });
        let (items, conditions) = (Some(self.items(application, desired.as_deref())), Vec::from_iter(error.clone()));
        Version {
            desired,
            error,
            comparison: Comparison { items, rendered, is_current: !has_error, conditions, ..Comparison::default() },
        }
    }

    /// None where it has to fetch first.
    pub fn answer(
        &mut self,
        at: usize,
        request: Request,
        snapshot: &mut Snapshot,
        has_fetched: bool,
    ) -> Option<Answer> {
        let (application, now) = (&*snapshot.application.clone(), self.now().instant);
        let name = &application.metadata.name;
        Some(match request {
            Request::Compared { refresh, operation } => {
                let is_new = self.task(at, name).sources.directory != directory(application);
                let since = refresh.map(|refresh| refresh.since).max(is_new.then_some(snapshot.changed_at));
                if let Some(since) = since.filter(|_| is_new || !has_fetched) {
                    self.fetch(at, application, since);
                    return None;
                }
                let SourceState { desired, revisions, has_error, .. } = &snapshot.sources;
                let head = self.version(application, desired.clone(), revisions, *has_error);
                let pinned =
                    operation.filter(|operation| !operation.revisions.is_empty() && operation.revisions != *revisions);
                let pinned = pinned.map(|operation| {
                    let desired = self.render(&operation.sources[0].path, number(&operation.revisions[0]));
                    self.version(application, desired.clone(), &operation.revisions, desired.is_none())
                });
                let admitted = admit(application, Some(self.project.clone()), &self.settings, "argocd");
                Answer::Compared(Box::new(admitted.map(|admitted| Compared { admitted, head, pinned })))
            }
            Request::Ruling(deletion) => {
                let controller = &mut self.controllers[at];
                let (ruling, effects) =
                    controller.index.may_delete(&deletion, &|server| controller.servers.contains(server), now);
                self.carry_out(at, effects);
                Answer::Ruling(ruling)
            }
            Request::Dependencies => Answer::Dependencies(dependencies::closure(application, |other| {
                self.controllers[at].index.watch(other, &key(name));
                self.controllers[at].known.get(&other.name).map(|(known, _)| known.clone())
            })),
            Request::Deployed(entry) => {
                Answer::Deployed(self.render(&entry.sources[0].path, number(&entry.revisions[0])))
            }
            Request::DeployedItems(entry) => {
                let desired = self.render(&entry.sources[0].path, number(&entry.revisions[0]));
                Answer::DeployedItems(desired.map(|desired| self.items(application, Some(&desired))))
            }
            Request::Changes(actions) => {
                Answer::Changes(Ok(actions.iter().filter_map(|pending| self.change(name, pending)).collect()))
            }
            Request::ManifestVerdicts { .. } => Answer::ManifestVerdicts { verdicts: Vec::new(), awaits_quota: false },
            Request::Safeguards(_) => Answer::Safeguards(Ok(Vec::new())),
            Request::SameManifests(_) | Request::HasNamespace => {
                panic!("no Application of the model has a use for that")
            }
        })
    }

    fn change(&self, by: &str, Pending { action, is_guarded }: &Pending) -> Option<(Change, bool)> {
        let (key, live) = (action.subject.key.clone(), self.live.get(&action.subject.key.name));
        let object = if let Verb::Apply(apply) = &action.verb { Some(apply.declared.manifest.object()) } else { None };
        let verb = match (&object, live) {
            (Some(_), None) => ChangeVerb::Create,
            (Some(object), Some(live)) if live.object != *object || live.observed.tracker.as_deref() != Some(by) => {
                ChangeVerb::Update
            }
            (None, Some(_)) if !self.observe(&key.name, by)?.is_deleting => ChangeVerb::Delete,
            _ => return None,
        };
        let (uid, old_object) =
            (live.map(|live| live.observed.uid.clone()).unwrap_or_default(), live.map(|live| live.object.clone()));
        Some((Change { verb, key, uid, reason: String::new(), is_hook: false, object, old_object }, *is_guarded))
    }

    pub fn look_ahead(&mut self, top: &Arc<Application>) -> Lookahead {
        let (mut found, mut open, head) = (Lookahead::default(), vec![top.clone()], self.commits.len() - 1);
        while let Some(application) = open.pop() {
            let is_cut_off = self.troubles.get(&application.metadata.name).is_some_and(|trouble| trouble.is_cut_off);
            let Some(desired) = self.render(directory(&application), head).filter(|_| !is_cut_off) else {
                let key = ApplicationKey::of(&application.metadata).object_key();
                found.unknown.push(UnknownChild { key, broken_in: (!is_cut_off).then(|| "default".into()) });
                continue;
            };
            for item in self.items(&application, Some(&desired)) {
                if let Some(child) = item
                    .declared
                    .as_ref()
                    .filter(|_| item.key.makes_applications() && item.sync_code() == SyncCode::OutOfSync)
                {
                    open.push(serde_json::from_value(child.manifest.object()).unwrap());
                }
            }
            let keys = desired.objects.iter().map(|declared| declared.key.clone()).collect();
            let server = application.spec.destination.server.clone();
            found.declarers.push(Declarer { application, server, keys, commits: vec![format!("c{head}")] });
        }
        found
    }
}
