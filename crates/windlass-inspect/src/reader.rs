//! Keeps a plan from showing its reader what the right to `get` an Application does not.
//!
//! Whoever writes a branch chooses which objects it declares. So a live object counts only if it is part of an
//! Application that the reader may see. Any other is never read, and is planned as if it did not exist: not even the
//! verb, an error or a policy's verdict then depends on it. A Secret is compared with the live one only while it is
//! declared as it is today, since that comparison would confirm a guess.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tokio::sync::OnceCell;
use windlass_api::{Application, SyncCode};
use windlass_cluster::LiveState;
use windlass_core::change::{Change, ChangeVerb};
use windlass_core::cluster;
use windlass_core::desired::{Declared, Desired};
use windlass_core::item::{Item, Ownership};
use windlass_core::object::ObjectKey;
use windlass_core::status::last_revisions;
use windlass_core::sync::{Action, Pending, Verb};
use windlass_reconcile::plan::Changes;

use crate::Context;
use crate::changes::{self, Planned};
use crate::inspector::{InspectError, Inspector, Version};
use windlass_core::object::ApplicationKey;

/// The Applications that someone may see, and their objects by cluster.
pub struct Visible {
    applications: HashSet<ApplicationKey>,
    objects: HashMap<String, HashSet<ObjectKey>>,
}

pub(crate) struct Reader {
    visible: Arc<Visible>,
    /// The Application as it is stored, unless the plan would create it, or move it to another project or destination.
    stored: Option<Arc<Application>>,
    /// Whether the plan is that of an operation which is really under way, and must equal the controller's.
    is_exact: bool,
    /// The Secrets that the stored Application declares today.
    secrets: OnceCell<HashMap<ObjectKey, Arc<Declared>>>,
}

impl Visible {
    pub fn new(context: &Context, sees: impl Fn(&Application) -> bool) -> Arc<Self> {
        let settings = context.store.settings.borrow().clone();
        let mut visible = Self { applications: HashSet::new(), objects: HashMap::new() };
        for application in context.store.applications.all().iter().filter(|application| sees(application)) {
            let Application { metadata, spec, status, .. } = &**application;
            visible.applications.insert(ApplicationKey::of(metadata));
            let Ok(cluster) = cluster::resolve(&settings.clusters, &spec.destination, &metadata.namespace) else {
                continue;
            };
            // An object that its project refuses is listed too, as Unknown.
            let compared = status.resources.iter().filter(|resource| resource.status != Some(SyncCode::Unknown));
            let keys = compared
                .filter(|resource| !resource.hook)
                .map(|resource| ObjectKey::new(&resource.group, &resource.kind, &resource.namespace, &resource.name));
            visible.objects.entry(cluster.server.clone()).or_default().extend(keys);
        }
        Arc::new(visible)
    }
}

impl Inspector {
    /// Plans only with what this reader may see. `stored` is the Application as it is stored, if it is.
    pub fn for_reader(self, visible: Arc<Visible>, stored: Option<Arc<Application>>) -> Self {
        let spec = &self.app.application.spec;
        let stored = stored.filter(|stored| {
            stored.spec.project_name() == spec.project_name() && stored.spec.destination == spec.destination
        });
        Self { reader: Some(Reader { visible, stored, is_exact: false, secrets: OnceCell::new() }), ..self }
    }

    /// Plans as the controller does, and leaves out the live side of what this reader may not see.
    pub fn concealing(self, visible: Arc<Visible>) -> Self {
        let stored = Some(self.app.application.clone());
        Self { reader: Some(Reader { visible, stored, is_exact: true, secrets: OnceCell::new() }), ..self }
    }

    pub(crate) fn may_name(&self, other: &Application) -> bool {
        let key = ApplicationKey::of(&other.metadata);
        self.reader.as_ref().is_none_or(|reader| reader.visible.applications.contains(&key))
    }

    /// Whether the reader may learn that this object exists, which the plan does not declare.
    pub(crate) fn may_list(&self, key: &ObjectKey) -> bool {
        let is_orphan =
            || key.namespace == self.app.application.spec.destination.namespace && self.bounds().reports_orphan(key);
        self.permits(key)
            && self.reader.as_ref().is_none_or(|reader| self.is_visible(reader, key, false) || is_orphan())
    }

    fn restricted(&self) -> Option<&Reader> {
        self.reader.as_ref().filter(|reader| !reader.is_exact)
    }

    /// A tracking mark counts only where the stored Application deploys: anyone can name a new one after a label.
    fn is_visible(&self, reader: &Reader, key: &ObjectKey, is_tracked: bool) -> bool {
        (is_tracked && reader.stored.is_some())
            || reader.visible.objects.get(&self.app.spec.server).is_some_and(|objects| objects.contains(key))
    }

    /// Whether the live object may be compared with this declaration.
    fn may_compare(&self, reader: &Reader, declared: &Declared, is_tracked: bool) -> bool {
        let is_as_today = || {
            // The spec has a say too: a jq expression in `ignoreDifferences` can test a value.
            reader.stored.as_ref().is_some_and(|stored| stored.spec == self.app.application.spec)
                && reader.secret(&declared.key).is_some_and(|today| today.digest == declared.digest)
        };
        self.is_visible(reader, &declared.key, is_tracked) && (!declared.key.is_secret() || is_as_today())
    }

    /// Takes out the objects that the reader may not see, before any is compared.
    pub(crate) async fn restrict(&self, snapshot: &mut LiveState, desired: Option<&Desired>) {
        let Some(reader) = self.restricted() else { return };
        let declared: HashMap<&ObjectKey, &Declared> =
            desired.iter().flat_map(|desired| &desired.objects).map(|declared| (&declared.key, &**declared)).collect();
        if declared.keys().any(|key| key.is_secret()) {
            reader.secrets.get_or_init(|| self.declared_secrets(reader)).await;
        }
        snapshot.objects.retain(|key, live| {
            let is_tracked = live.owner.as_deref() == Some(&self.app.instance);
            match declared.get(key) {
                Some(declared) => self.may_compare(reader, declared, is_tracked),
                None => self.is_visible(reader, key, is_tracked),
            }
        });
    }

    /// Where today's render fails, every Secret counts as new.
    async fn declared_secrets(&self, reader: &Reader) -> HashMap<ObjectKey, Arc<Declared>> {
        let Some(stored) = &reader.stored else { return HashMap::new() };
        let (sources, revisions) = (stored.spec.all_sources().to_vec(), last_revisions(stored).to_vec());
        let Ok(render) = Box::pin(self.render(&Version { sources, revisions, ..self.reported() })).await else {
            return HashMap::new();
        };
        let secrets = render.desired.objects.iter().filter(|declared| declared.key.is_secret());
        secrets.map(|declared| (declared.key.clone(), declared.clone())).collect()
    }

    /// Tells the actions whose live object must not be read, by whatever goes on to look at the actions.
    pub(crate) fn hides<'a>(&'a self, items: &'a [Item]) -> impl Fn(&Pending) -> bool + 'a {
        let compared: HashSet<&ObjectKey> =
            items.iter().filter(|item| item.live.is_some()).map(|item| &item.key).collect();
        move |Pending { action, .. }| match (self.restricted(), &action.verb) {
            _ if compared.contains(&action.subject.key) => false,
            (Some(reader), Verb::Apply(apply)) => !self.may_compare(reader, &apply.declared, false),
            (_, Verb::ApplyNamespace(_)) => self.hides_namespace(),
            _ => false,
        }
    }

    /// The changes that these actions would make, as far as the reader may know.
    pub(crate) async fn changes(&self, actions: &[Pending], items: &[Item]) -> Result<Changes, InspectError> {
        let Some(reader) = self.restricted() else { return Ok(changes::plan(&self.app, actions).await?) };
        let is_hidden = self.hides(items);
        let mut planned = Vec::new();
        for run in actions.chunk_by(|one, next| !is_hidden(one) && !is_hidden(next)) {
            match run {
                [pending] if is_hidden(pending) => planned.extend(self.plan_as_new(reader, pending).await?),
                _ => planned.extend(
                    changes::plan(&self.app, run)
                        .await?
                        .iter()
                        .map(|(change, is_guarded)| (change.clone(), is_guarded)),
                ),
            }
        }
        Ok(planned.into_iter().collect())
    }

    /// Whether `CreateNamespace=true` is aimed at a Namespace, or gives it metadata, of the branch's choice.
    pub(crate) fn hides_namespace(&self) -> bool {
        let metadata = |application: &Application| {
            application.spec.sync_policy.as_ref().and_then(|policy| policy.managed_namespace_metadata.clone())
        };
        self.restricted().is_some_and(|reader| {
            let key = ObjectKey::new("", "Namespace", "", &self.app.application.spec.destination.namespace);
            reader.stored.as_deref().map(metadata) != Some(metadata(&self.app.application))
                && !self.is_visible(reader, &key, false)
        })
    }

    async fn plan_as_new(&self, reader: &Reader, pending: &Pending) -> Result<Vec<Planned>, InspectError> {
        let (key, is_guarded) = (&pending.action.subject.key, pending.is_guarded);
        let create = |object| Change {
            verb: ChangeVerb::Create,
            key: key.clone(),
            uid: String::new(),
            reason: "it is new to the Application, and may exist already".into(),
            is_hook: false,
            object: Some(object),
            old_object: None,
        };
        let change = match &pending.action.verb {
            Verb::ApplyNamespace(object) => create(object.clone()),
            Verb::Apply(apply) if pending.action.subject.hook_type.is_some() => {
                return self.plan_new_hook(pending, &apply.object(&key.name, self.placement())).await;
            }
            Verb::Apply(apply) => {
                let change = create(apply.object(&key.name, self.placement()));
                match reader.secret(key) {
                    None => change,
                    Some(today) if today.digest == apply.declared.digest => return Ok(Vec::new()),
                    Some(today) => Change {
                        verb: ChangeVerb::Update,
                        reason: "it differs from what is declared today".into(),
                        old_object: Some(today.object(&key.name, self.placement())),
                        ..change
                    },
                }
            }
            _ => return Ok(Vec::new()),
        };
        Ok(vec![(change, is_guarded)])
    }

    /// A hook has changes of its own, such as its deletion afterwards. They are planned under no name, which no live
    /// object has.
    async fn plan_new_hook(&self, pending: &Pending, object: &serde_json::Value) -> Result<Vec<Planned>, InspectError> {
        let mut action: Action = pending.action.clone();
        action.subject.key.name.clear();
        let unnamed = changes::plan(&self.app, &[Pending { action, is_guarded: pending.is_guarded }]).await?;
        let mut planned: Vec<Planned> =
            unnamed.iter().map(|(change, is_guarded)| (change.clone(), is_guarded)).collect();
        for (change, _) in &mut planned {
            change.key.clone_from(&pending.action.subject.key);
            change.object.iter_mut().chain(&mut change.old_object).for_each(|side| side.clone_from(object));
        }
        Ok(planned)
    }

    /// Takes the live side out of a change to an object that the reader may not see. Returns whether it did.
    pub(crate) fn conceal(&self, change: &mut Change, items: &[Item]) -> bool {
        let Some(reader) = &self.reader else { return false };
        let is_tracked = |item: &Item| {
            item.key == change.key && item.live.as_ref().is_some_and(|live| live.ownership == Ownership::Ours)
        };
        // A deletion is of the Application's own object, or of a hook as it is declared.
        let is_shown = matches!(change.verb, ChangeVerb::Create | ChangeVerb::Delete)
            || self.is_visible(reader, &change.key, false)
            || self.is_visible(reader, &change.key, items.iter().any(is_tracked));
        if !is_shown {
            (change.old_object, change.uid) = (None, String::new());
        }
        !is_shown
    }
}

impl Reader {
    fn secret(&self, key: &ObjectKey) -> Option<&Declared> {
        self.secrets.get()?.get(key).map(Arc::as_ref)
    }
}
