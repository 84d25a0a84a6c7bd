//! Joins declared and live objects into items. An object is compared and judged again only when it has changed.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt};
use serde_json::Value;
use windlass_api::{ApplicationSpec, Health, HealthCode, StringMap};
use windlass_cluster::{Cluster, ClusterError, Live, LiveState};
use windlass_core::desired::{Declared, Desired};
use windlass_core::health::{Verdict, own_check};
use windlass_core::item::{DiffResult, Item, Observed};
use windlass_core::object::ObjectKey;
use windlass_core::record::Record;
use windlass_core::settings::Settings;
use windlass_core::{aliases, generated, namespace, owners, redact};

use crate::AppContext;
use crate::compare::{CompareError, Comparer};

/// How many objects of one Application wait for a request or a script at a time.
const CONCURRENCY: usize = 4;

/// A check or comparison may have failed only because the sandbox or the API server was busy, so it is tried again after this long.
const RETRY_AFTER: Duration = Duration::from_secs(30);

const KEPT_WITHOUT_POLLING: Duration = Duration::from_secs(180);

#[derive(Default)]
pub struct DiffCache {
    basis: Option<Basis>,
    by_key: HashMap<ObjectKey, Entry>,
    cleared_at: Option<Instant>,
    /// Whether the rendered values of generated fields count, and not the live ones.
    pub regenerates: bool,
    /// The declarations with the live generated values, and a hash of what they were worked out from.
    kept: Option<(u64, Arc<Desired>)>,
}

/// What every comparison depends on.
struct Basis {
    spec: ApplicationSpec,
    annotations: StringMap,
    settings: Arc<Settings>,
    cluster: Weak<Cluster>,
    schema_generation: u64,
}

#[derive(Clone)]
struct Entry {
    serial: u64,
    /// Of the declaration that it was compared with.
    digest: Option<u64>,
    fingerprint: Option<u64>,
    observed: Arc<Observed>,
    expires_at: Option<Instant>,
}

impl DiffCache {
    pub fn clear(&mut self) {
        self.by_key.clear();
        self.kept = None;
        self.cleared_at = Some(Instant::now());
    }

    /// A script or a dry run may come to another answer for the same object, so all are judged anew at every poll. Pushes
    /// cause polls too, and must not make that more frequent.
    pub fn clear_at_poll(&mut self, settings: &Settings) {
        if self.is_due(settings) {
            self.clear();
        }
    }

    /// Whether a poll would have everything judged anew.
    pub fn is_due(&self, settings: &Settings) -> bool {
        let interval = Some(settings.polling.interval.unsigned_abs()).filter(|interval| !interval.is_zero());
        self.cleared_at.is_none_or(|at| at.elapsed() >= interval.unwrap_or(KEPT_WITHOUT_POLLING).mul_f32(0.9))
    }

    /// When a failed check or comparison is due again.
    pub fn next_retry(&self) -> Option<Instant> {
        self.by_key.values().filter_map(|entry| entry.expires_at).min()
    }

    pub async fn items(
        &mut self,
        app: &AppContext,
        desired: Option<&Desired>,
        live_state: &LiveState,
    ) -> Result<Vec<Item>, ClusterError> {
        self.rebase(app);
        let now = Instant::now();
        self.by_key.retain(|_, entry| entry.expires_at.is_none_or(|end| now < end));
        let kept = self.keep_generated(app, desired, live_state).await?;
        let mut items = join(app, kept.as_deref().or(desired), live_state);
        let mut stale = Vec::new();
        for item in items.iter().filter(|item| item.refusal.is_none()) {
            let Some(live) = live_state.objects.get(&item.key) else { continue };
            let digest = item.declared.as_ref().map(|declared| declared.digest);
            let entry = self.by_key.get(&item.key).filter(|entry| entry.digest == digest);
            if entry.is_none_or(|entry| entry.serial != live.serial) {
                stale.push((item, live, entry.cloned()));
            }
        }
        let looks = futures::stream::iter(stale).map(|(item, live, entry)| observe(app, item, live, entry)).boxed();
        let fresh: Vec<(ObjectKey, Option<Entry>)> = looks.buffer_unordered(CONCURRENCY).try_collect().await?;
        self.by_key.retain(|key, _| live_state.objects.contains_key(key));
        for (key, entry) in fresh {
            match entry {
                Some(entry) => self.by_key.insert(key, entry),
                None => self.by_key.remove(&key),
            };
        }
        for item in items.iter_mut().filter(|item| item.refusal.is_none()) {
            item.live = self.by_key.get(&item.key).map(|entry| entry.observed.clone());
            add_relations(app, item);
        }
        items.retain(|item| item.declared.is_some() || (item.live.is_some() && !item.is_adopted()));
        aliases::deduplicate(&mut items, &app.application);
        Ok(items)
    }

    /// None where nothing is generated.
    async fn keep_generated(
        &mut self,
        app: &AppContext,
        desired: Option<&Desired>,
        live_state: &LiveState,
    ) -> Result<Option<Arc<Desired>>, ClusterError> {
        let generates = |declared: &Declared| !declared.manifest.generated.is_empty();
        let Some(desired) = desired.filter(|desired| desired.objects.iter().any(|one| generates(one))) else {
            return Ok(None);
        };
        let is_permitted = |key: &ObjectKey| app.bounds().check_object(key, !key.namespace.is_empty()).is_ok();
        let generating = desired
            .objects
            .iter()
            .filter(|one| generates(one) && one.is_served && is_permitted(&one.key) && !self.regenerates);
        let existing: Vec<_> =
            generating.filter_map(|declared| Some((declared, live_state.objects.get(&declared.key)?))).collect();
        let mut inputs = DefaultHasher::new();
        desired.objects.iter().for_each(|declared| (declared.digest, declared.is_served).hash(&mut inputs));
        existing.iter().for_each(|(declared, live)| (declared.digest, live.serial).hash(&mut inputs));
        if self.kept.as_ref().is_none_or(|(earlier, _)| *earlier != inputs.finish()) {
            let mut objects = HashMap::new();
            for (declared, live) in existing {
                objects.extend(
                    body(app, &declared.key, live, &declared.version)
                        .await?
                        .map(|object| (declared.key.clone(), object)),
                );
            }
            self.kept = Some((inputs.finish(), generated::keep(desired, &objects, &app.context.approval_key).into()));
        }
        Ok(self.kept.as_ref().map(|(_, kept)| kept.clone()))
    }

    fn rebase(&mut self, app: &AppContext) {
        let (application, schema_generation) = (&app.application, app.cluster.schema_generation());
        let holds = |basis: &Basis| {
            Arc::ptr_eq(&basis.settings, &app.settings)
                && basis.cluster.as_ptr() == Arc::as_ptr(&app.cluster)
                && basis.schema_generation == schema_generation
                && basis.spec == application.spec
                && basis.annotations == application.metadata.annotations
        };
        if !self.basis.as_ref().is_some_and(holds) {
            self.clear();
            self.basis = Some(Basis {
                spec: application.spec.clone(),
                annotations: application.metadata.annotations.clone(),
                settings: app.settings.clone(),
                cluster: Arc::downgrade(&app.cluster),
                schema_generation,
            });
        }
    }
}

/// The items without their live sides, in the order of their keys.
fn join(app: &AppContext, desired: Option<&Desired>, live_state: &LiveState) -> Vec<Item> {
    let refusal = |key: &ObjectKey| {
        app.bounds().check_object(key, !key.namespace.is_empty()).err().map(|refusal| refusal.to_string())
    };
    let declared = || desired.iter().flat_map(|desired| &desired.objects);
    let item = |declared: &Arc<Declared>| Item {
        key: declared.key.clone(),
        declared: Some(declared.clone()),
        live: None,
        refusal: refusal(&declared.key),
        claimed_by: None,
    };
    let mut items: Vec<Item> = declared().map(item).collect();
    let declared_keys: HashSet<&ObjectKey> = declared().map(|declared| &declared.key).collect();
    let is_deleting = app.application.metadata.deletion_timestamp.is_some();
    for (key, live) in live_state.objects.iter().filter(|(key, _)| !declared_keys.contains(key)) {
        let is_ours = live.owner.as_deref() == Some(&app.instance) && refusal(key).is_none();
        if is_ours && (is_deleting || !namespace::is_managed(&app.application, key)) {
            items.push(Item { key: key.clone(), declared: None, live: None, refusal: None, claimed_by: None });
        }
    }
    items.sort_by(|a, b| a.key.cmp(&b.key));
    items
}

/// Adds what only other objects tell of this one, and so may change while it does not.
fn add_relations(app: &AppContext, item: &mut Item) {
    let (key, cluster) = (&item.key, &app.cluster);
    // Looking for aliases means a look at every kind, so it is done only for what a deletion may ask about.
    let may_be_deleted = app.application.metadata.deletion_timestamp.is_some()
        || item.extraneous().is_some()
        || (key.namespace.is_empty() && !key.is_built_in());
    let Some(live) = &mut item.live else { return };
    let aliases = if may_be_deleted { cluster.aliases(key, &live.uid) } else { Vec::new() };
    let has_owner = live.has_owner || owners::possible_stateful_sets(key).any(|set| cluster.uid(&set).is_some());
    if has_owner != live.has_owner || !aliases.is_empty() {
        let live = Arc::make_mut(live);
        (live.has_owner, live.aliases) = (has_owner, aliases);
    }
}

async fn body(app: &AppContext, key: &ObjectKey, live: &Live, version: &str) -> Result<Option<Value>, ClusterError> {
    match live.object(key, version) {
        Some(object) => Ok(Some(object)),
        None => app.cluster.fetch(key, version).await,
    }
}

async fn observe(
    app: &AppContext,
    item: &Item,
    live: &Live,
    earlier: Option<Entry>,
) -> Result<(ObjectKey, Option<Entry>), ClusterError> {
    // Thousands of objects may be stale at once, and other Applications share this thread.
    tokio::task::coop::consume_budget().await;
    let key = &item.key;
    let served = item.declared.as_deref().filter(|declared| declared.is_served);
    let preferred = || app.catalog.kinds.get(&key.group_kind()).map_or("", |kind| kind.preferred_version());
    let version = served.map_or_else(preferred, |declared| &declared.version);
    let Some(object) = body(app, key, live, version).await? else { return Ok((key.clone(), None)) };

    // An object that was recreated since the look at the cache is nobody's until the next pass.
    let owner = live.owner.as_deref().filter(|_| object["metadata"]["uid"] == *live.uid);
    let mut observed = Observed::read(&object, owner, &app.instance);
    (observed.health, observed.health_error) = judge(app, &object).await;
    let mut fingerprint = None;
    match served.filter(|_| item.is_resource()) {
        None => observed.comparison = DiffResult::Differs(Vec::new()),
        Some(declared) => match compare(app, declared, &object, earlier).await {
            Ok(found) => (observed.comparison, fingerprint) = found,
            Err(CompareError::Object(cause)) => observed.comparison = DiffResult::Failed(cause),
            Err(CompareError::Cluster(error)) => return Err(error),
        },
    }
    item.declared.iter().for_each(|declared| observed.mask(&declared.manifest.decrypted));
    // A host that is no longer declared may be a decrypted value that is no longer known.
    if !observed.urls.is_empty()
        && observed.comparison != DiffResult::Equal
        && Record::of(&app.application).has_decrypted
    {
        observed.urls.clear();
    }
    let digest = item.declared.as_ref().map(|declared| declared.digest);
    let has_failed = observed.health_error.is_some() || matches!(observed.comparison, DiffResult::Failed(_));
    let expires_at = has_failed.then(|| Instant::now() + RETRY_AFTER);
    Ok((
        key.clone(),
        Some(Entry { serial: live.serial, digest, fingerprint, expires_at, observed: Arc::new(observed) }),
    ))
}

async fn compare(
    app: &AppContext,
    declared: &Declared,
    live: &Value,
    earlier: Option<Entry>,
) -> Result<(DiffResult, Option<u64>), CompareError> {
    let comparer = Comparer::new(app, declared).await?;
    let fingerprint = Some(comparer.fingerprint(live).await?);
    match earlier.filter(|entry| entry.fingerprint == fingerprint && comparer.may_keep(&entry.observed.comparison)) {
        Some(entry) => Ok((entry.observed.comparison.clone(), fingerprint)),
        None => Ok((comparer.compare(live).await?, fingerprint)),
    }
}

/// The object's health, and why its check failed, if it did.
pub(crate) async fn judge(app: &AppContext, object: &Value) -> (Option<Health>, Option<String>) {
    let verdict = match own_check(&app.application.spec, object)
        .map_or_else(|| app.settings.checks.judge(object), Verdict::RunScript)
    {
        Verdict::NoHealth => Ok(None),
        Verdict::Known(health) => Ok(Some(health)),
        Verdict::RunScript(script) => app.context.sandbox.health(&script, object).await,
    };
    let storable = |message: &str| redact::message(message, [object]);
    match verdict {
        Ok(health) => (health.map(|health| Health::new(health.status, storable(&health.message))), None),
        Err(error) => {
            let cause = storable(&error.to_string());
            (Some(Health::new(HealthCode::Unknown, cause.clone())), Some(cause))
        }
    }
}
