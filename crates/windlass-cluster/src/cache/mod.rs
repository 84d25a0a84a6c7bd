//! The live cache of one cluster: a synchronous index that watches and the replies to writes feed.
//!
//! It holds an entry for every object, and the body of those that an Application tracks or declares. A change wakes
//! exactly the Applications that it concerns.

mod entry;
mod lineage;
mod subscribers;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use tokio::sync::Notify;
use windlass_core::object::{GroupKind, ObjectKey};

pub use self::entry::{Arrival, Live};
use self::lineage::Lineage;
pub use self::subscribers::Family;

type Instance = Arc<str>;

#[derive(Default)]
pub struct Cache {
    kinds: HashMap<GroupKind, KindCache>,
    tracked: HashMap<Instance, HashSet<ObjectKey>>,
    wanted: HashMap<ObjectKey, Vec<Instance>>,
    declarations: HashMap<Instance, Declaration>,
    /// Those who look at an Application from outside its task, and are told of changes to its descendants too.
    subscribers: HashMap<Instance, Vec<Arc<Notify>>>,
    lineage: Lineage,
    serial: u64,
}

#[derive(Default)]
struct KindCache {
    /// By namespace, then by name.
    objects: HashMap<String, HashMap<Box<str>, Live>>,
    /// The resource version up to which each watch has delivered, by the namespace that it covers.
    positions: HashMap<String, u64>,
    /// Objects known to be gone, whose deletion the watch has yet to report.
    tombstones: HashSet<Arc<str>>,
    events: u64,
}

/// What an Application's own task has asked to be woken for.
struct Declaration {
    wake: Arc<Notify>,
    wanted: Vec<ObjectKey>,
    /// The namespace whose unmanaged objects it wants to hear of.
    namespace: Option<String>,
    is_blocked: bool,
}

/// What one Application sees of its cluster.
#[derive(Default)]
pub struct LiveState {
    /// The objects that it declares or tracks.
    pub objects: BTreeMap<ObjectKey, Live>,
    pub images: Vec<String>,
    /// The top-level objects of its namespace that no Application of this cluster manages, where it asked for them.
    pub unmanaged: Vec<ObjectKey>,
}

impl Cache {
    pub fn subscribe(
        &mut self,
        instance: &Instance,
        wake: &Arc<Notify>,
        wanted: Vec<ObjectKey>,
        namespace: Option<&str>,
    ) {
        if self
            .declarations
            .get(instance)
            .is_some_and(|old| old.wanted == wanted && old.namespace.as_deref() == namespace)
        {
            return;
        }
        self.unsubscribe(instance);
        wanted.iter().for_each(|key| self.wanted.entry(key.clone()).or_default().push(instance.clone()));
        self.declarations.insert(
            instance.clone(),
            Declaration { wake: wake.clone(), wanted, namespace: namespace.map(str::to_owned), is_blocked: false },
        );
    }

    pub fn unsubscribe(&mut self, instance: &str) {
        for key in self.declarations.remove(instance).into_iter().flat_map(|declaration| declaration.wanted) {
            let instances = self.wanted.entry(key.clone()).or_default();
            instances.retain(|other| **other != *instance);
            if instances.is_empty() {
                self.wanted.remove(&key);
            }
        }
    }

    pub fn is_wanted(&self, key: &ObjectKey) -> bool {
        self.wanted.contains_key(key)
    }

    pub fn wake_all(&self) {
        self.declarations.values().for_each(|declaration| declaration.wake.notify_one());
        self.subscribers.values().flatten().for_each(|wake| wake.notify_one());
    }

    pub fn wake_users_of(&self, kind: &GroupKind) {
        let is_of_kind = |key: &ObjectKey| key.is(&kind.group, &kind.kind);
        for (instance, declaration) in &self.declarations {
            if declaration.is_blocked || declaration.wanted.iter().chain(self.tracked_by(instance)).any(is_of_kind) {
                declaration.wake.notify_one();
            }
        }
    }

    /// Notes whether an Application's last look failed. The kind that it waits for may be none that it still declares.
    pub fn set_blocked(&mut self, instance: &str, is_blocked: bool) {
        self.declarations.get_mut(instance).into_iter().for_each(|declaration| declaration.is_blocked = is_blocked);
    }

    pub fn get(&self, key: &ObjectKey) -> Option<&Live> {
        self.kinds.get(&key.group_kind())?.objects.get(&key.namespace)?.get(key.name.as_str())
    }

    /// The other keys with this name and UID.
    pub fn aliases(&self, key: &ObjectKey, uid: &str) -> Vec<ObjectKey> {
        let has_it = |cache: &KindCache| {
            let live = cache.objects.get(&key.namespace).and_then(|objects| objects.get(key.name.as_str()));
            live.is_some_and(|live| *live.uid == *uid && !uid.is_empty())
        };
        let kinds = self.kinds.iter().filter(|(kind, cache)| !key.is(&kind.group, &kind.kind) && has_it(cache));
        kinds.map(|(kind, _)| ObjectKey::new(&kind.group, &kind.kind, &key.namespace, &key.name)).collect()
    }

    pub fn tracked_by(&self, instance: &str) -> impl Iterator<Item = &ObjectKey> {
        self.tracked.get(instance).into_iter().flatten()
    }

    pub fn snapshot(&self, instance: &str) -> LiveState {
        let Some(declaration) = self.declarations.get(instance) else { return LiveState::default() };
        let keys = declaration.wanted.iter().chain(self.tracked_by(instance));
        let objects: BTreeMap<ObjectKey, Live> =
            keys.filter_map(|key| Some((key.clone(), self.get(key)?.clone()))).collect();
        let images = self.lineage.images_under(objects.values().map(|live| &live.uid));
        LiveState {
            objects,
            images,
            unmanaged: declaration.namespace.as_deref().map(|namespace| self.unmanaged(namespace)).unwrap_or_default(),
        }
    }

    fn unmanaged(&self, namespace: &str) -> Vec<ObjectKey> {
        let (mut loose, mut seen) = (Vec::new(), HashSet::new());
        for (kind, cache) in &self.kinds {
            for (name, live) in
                cache.objects.get(namespace).into_iter().flatten().filter(|(_, live)| live.parent.is_none())
            {
                let key = ObjectKey::new(&kind.group, &kind.kind, namespace, name);
                if self.is_wanted(&key)
                    || live.owner.as_ref().is_some_and(|owner| self.declarations.contains_key(owner))
                {
                    seen.insert(&live.uid);
                } else {
                    loose.push((key, &live.uid));
                }
            }
        }
        // An object with several keys is listed once, by Kubernetes' own if it has one, unless it is managed under any.
        loose.sort_by_cached_key(|(key, _)| (!key.is_built_in(), key.clone()));
        let mut found: Vec<ObjectKey> =
            loose.into_iter().filter(|(_, uid)| uid.is_empty() || seen.insert(uid)).map(|(key, _)| key).collect();
        found.sort();
        found
    }

    pub fn object_count(&self) -> usize {
        self.kinds.values().flat_map(|cache| cache.objects.values()).map(HashMap::len).sum()
    }

    pub fn event_counts(&self) -> Vec<(GroupKind, u64)> {
        self.kinds
            .iter()
            .filter(|(_, cache)| cache.events > 0)
            .map(|(kind, cache)| (kind.clone(), cache.events))
            .collect()
    }

    /// Every change so far has a serial up to this one.
    pub fn serial(&self) -> u64 {
        self.serial
    }

    /// Takes in a whole list of `scope`, which is a namespace or empty. What changed after the serial `since`, at
    /// which the list began, may be newer than the list.
    pub fn listed(&mut self, kind: &GroupKind, scope: &str, arrivals: Vec<Arrival>, position: u64, since: u64) {
        let cache = self.kinds.entry(kind.clone()).or_default();
        cache.positions.insert(scope.to_owned(), position);
        let present: HashSet<Arc<str>> = arrivals.iter().map(|arrival| arrival.live.uid.clone()).collect();
        if scope.is_empty() {
            cache.tombstones.retain(|uid| present.contains(uid));
        }
        let is_newer = |live: &Live| live.serial > since && live.resource_version > position;
        let gone: Vec<ObjectKey> = keys(kind, cache, scope, |live| !is_newer(live) && !present.contains(&live.uid));
        gone.iter().for_each(|key| self.remove(key));
        for arrival in arrivals {
            if !self.get(&arrival.key).is_some_and(is_newer) {
                // A change of its CRD changes how an object reads, and not its resource version.
                self.insert(arrival, kind.group.contains('.'));
            }
        }
    }

    pub fn drop_kind(&mut self, kind: &GroupKind) {
        let all = self.kinds.get(kind).map(|cache| keys(kind, cache, "", |_| true)).unwrap_or_default();
        all.iter().for_each(|key| self.remove(key));
        self.kinds.remove(kind);
    }

    /// Takes in an event of the watch of `scope`.
    pub fn watched(&mut self, scope: &str, arrival: Arrival, is_deletion: bool) {
        let cache = self.kinds.entry(arrival.key.group_kind()).or_default();
        cache.events += 1;
        cache.positions.insert(scope.to_owned(), arrival.live.resource_version);
        if is_deletion {
            cache.tombstones.remove(&arrival.live.uid);
            if self.get(&arrival.key).is_some_and(|live| live.uid == arrival.live.uid) {
                self.remove(&arrival.key);
            }
        } else if !self.is_superseded(&arrival) {
            self.insert(arrival, false);
        }
    }

    /// Takes in the reply to a read or a write, so that Windlass sees its own writes before the watch reports them.
    pub fn replied(&mut self, arrival: Arrival) {
        let positions = self.kinds.get(&arrival.key.group_kind()).map(|cache| &cache.positions);
        let position = positions.and_then(|positions| positions.get(&arrival.key.namespace).or(positions.get("")));
        let was_watched = position.is_some_and(|position| (1..=*position).contains(&arrival.live.resource_version));
        let is_deleted_since = was_watched && self.get(&arrival.key).is_none();
        if !is_deleted_since && !self.is_superseded(&arrival) {
            self.insert(arrival, false);
        }
    }

    /// Takes in that the object with this UID is gone, under each of its keys.
    pub fn forget(&mut self, key: &ObjectKey, uid: &str) {
        for key in self.aliases(key, uid).iter().chain([key]) {
            if let Some(live) = self.get(key).filter(|live| *live.uid == *uid).cloned() {
                self.remove(key);
                self.kinds.entry(key.group_kind()).or_default().tombstones.insert(live.uid);
            }
        }
    }

    fn is_superseded(&self, arrival: &Arrival) -> bool {
        self.get(&arrival.key).is_some_and(|live| live.resource_version > arrival.live.resource_version)
    }

    /// With `renews_body`, another body counts as a change even under the same resource version.
    fn insert(&mut self, Arrival { key, mut live, images, .. }: Arrival, renews_body: bool) {
        let cache = self.kinds.entry(key.group_kind()).or_default();
        if cache.tombstones.contains(&live.uid) {
            return;
        }
        let namespace = cache.objects.entry(key.namespace.clone()).or_default();
        let is_same = |old: &&mut Live| {
            let is_renewed =
                renews_body && old.body.as_ref().zip(live.body.as_ref()).is_some_and(|(old, new)| old != new);
            old.uid == live.uid
                && old.resource_version == live.resource_version
                && live.resource_version != 0
                && !is_renewed
        };
        if let Some(old) = namespace.get_mut(key.name.as_str()).filter(is_same) {
            old.body = old.body.take().or(live.body);
            return;
        }
        self.serial += 1;
        live.serial = self.serial;
        let old = namespace.insert(key.name.as_str().into(), live.clone());
        let is_same_place = old
            .as_ref()
            .is_some_and(|old| (&old.uid, &old.owner, &old.parent) == (&live.uid, &live.owner, &live.parent));
        if !is_same_place {
            old.inspect(|old| self.unindex(&key, old));
            if let Some(owner) = &live.owner {
                self.tracked.entry(owner.clone()).or_default().insert(key.clone());
            }
        }
        let has_new_images = self.lineage.insert(&key, &live, images);
        self.wake(&key, &live, has_new_images || !is_same_place);
    }

    fn remove(&mut self, key: &ObjectKey) {
        let Some(cache) = self.kinds.get_mut(&key.group_kind()) else { return };
        let Some(old) = cache.objects.get_mut(&key.namespace).and_then(|objects| objects.remove(key.name.as_str()))
        else {
            return;
        };
        if cache.objects.get(&key.namespace).is_some_and(HashMap::is_empty) {
            cache.objects.remove(&key.namespace);
        }
        self.unindex(key, &old);
    }

    fn unindex(&mut self, key: &ObjectKey, old: &Live) {
        self.wake(key, old, true);
        self.lineage.remove(old);
        if let Some(owner) = &old.owner
            && self.tracked.get_mut(owner).is_some_and(|keys| keys.remove(key) && keys.is_empty())
        {
            self.tracked.remove(owner);
        }
    }

    /// `is_structural` is false for a change that only the object's own Applications can see.
    fn wake(&self, key: &ObjectKey, live: &Live, is_structural: bool) {
        let above = self.lineage.application_above(live);
        let shown = self.wanted.get(key).into_iter().flatten().chain(&live.owner).chain(&above);
        shown.filter_map(|instance| self.subscribers.get(instance)).flatten().for_each(|wake| wake.notify_one());
        let above = above.filter(|_| is_structural);
        let concerned = self.wanted.get(key).into_iter().flatten().chain(&live.owner).chain(&above);
        concerned
            .filter_map(|instance| self.declarations.get(instance))
            .for_each(|declaration| declaration.wake.notify_one());
        if is_structural && live.parent.is_none() && live.owner.is_none() && !key.namespace.is_empty() {
            let neighbours =
                self.declarations.values().filter(|declaration| declaration.namespace.as_ref() == Some(&key.namespace));
            neighbours.for_each(|declaration| declaration.wake.notify_one());
        }
    }
}

fn keys(kind: &GroupKind, cache: &KindCache, scope: &str, selects: impl Fn(&Live) -> bool) -> Vec<ObjectKey> {
    let mut keys = Vec::new();
    for (namespace, objects) in cache.objects.iter().filter(|(namespace, _)| scope.is_empty() || *namespace == scope) {
        keys.extend(
            objects
                .iter()
                .filter(|(_, live)| selects(live))
                .map(|(name, _)| ObjectKey::new(&kind.group, &kind.kind, namespace, name)),
        );
    }
    keys
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use windlass_core::tracking::Tracking;

    use super::*;

    fn arrival(name: &str, uid: &str, version: u64) -> Arrival {
        let annotations = json!({"argocd.argoproj.io/tracking-id": format!("shop:/ConfigMap:prod/{name}")});
        let metadata = json!({"name": name, "namespace": "prod", "uid": uid, "resourceVersion": version.to_string(), "annotations": annotations});
        let json = json!({"metadata": metadata}).to_string();
        Arrival::parse(&json, &GroupKind::new("", "ConfigMap"), Some("v1"), &Tracking::default(), |_| false).unwrap()
    }

    fn versions(cache: &Cache) -> Vec<(String, u64)> {
        let mut found: Vec<_> =
            cache.tracked_by("shop").map(|key| (key.name.clone(), cache.get(key).unwrap().resource_version)).collect();
        found.sort();
        found
    }

    #[test]
    fn an_event_older_than_a_reply_is_ignored() {
        let mut cache = Cache::default();
        cache.replied(arrival("a", "1", 10));
        cache.watched("", arrival("a", "1", 9), false);
        assert_eq!(versions(&cache), [("a".into(), 10)]);
    }

    #[test]
    fn neither_a_late_reply_nor_a_late_event_brings_back_a_deleted_object() {
        let mut cache = Cache::default();
        cache.watched("", arrival("a", "1", 11), true);
        cache.replied(arrival("a", "1", 10));
        cache.replied(arrival("b", "2", 12));
        cache.forget(&arrival("b", "2", 12).key, "2");
        cache.watched("", arrival("b", "2", 12), false);
        assert_eq!(versions(&cache), []);
    }

    #[test]
    fn two_keys_with_one_uid_are_one_object() {
        let mut cache = Cache::default();
        let view = |name: &str, uid: &str| {
            let json = json!({"metadata": {"name": name, "namespace": "prod", "uid": uid}}).to_string();
            Arrival::parse(&json, &GroupKind::new("views.example", "Note"), None, &Tracking::default(), |_| false)
                .unwrap()
        };
        let key = arrival("a", "1", 1).key;
        for arrival in [arrival("a", "1", 1), view("a", "1"), arrival("b", "2", 2), view("b", "3")] {
            cache.watched("", arrival, false);
        }
        cache.subscribe(&"shop".into(), &Arc::default(), Vec::new(), None);
        assert_eq!(cache.aliases(&key, "1"), [view("a", "1").key]);
        assert_eq!(cache.aliases(&arrival("b", "2", 2).key, "2"), []);
        assert_eq!(cache.unmanaged("prod"), [view("b", "3").key]);
        cache.forget(&key, "1");
        assert_eq!(cache.object_count(), 2);
    }

    #[test]
    fn a_list_renews_a_custom_object_that_reads_differently_under_a_new_schema() {
        let (mut cache, kind) = (Cache::default(), GroupKind::new("example.com", "Winch"));
        let winch = |spec: &serde_json::Value| {
            let json = json!({"metadata": {"name": "a", "uid": "1", "resourceVersion": "5"}, "spec": spec}).to_string();
            Arrival::parse(&json, &kind, Some("v1"), &Tracking::default(), |_| true).unwrap()
        };
        let (pruned, whole, key) = (json!({}), json!({"colour": "red"}), winch(&json!({})).key);
        cache.watched("", winch(&pruned), false);
        for expected_serial in [2, 2] {
            cache.listed(&kind, "", vec![winch(&whole)], 5, cache.serial());
            cache.watched("", winch(&pruned), false);
            let live = cache.get(&key).unwrap();
            assert_eq!((live.serial, &live.object(&key, "v1").unwrap()["spec"]), (expected_serial, &whole));
        }
    }

    #[test]
    fn a_list_replaces_all_but_what_was_written_while_it_ran() {
        let mut cache = Cache::default();
        cache.replied(arrival("gone", "1", 500));
        let since = cache.serial();
        cache.replied(arrival("new", "2", 21));
        cache.listed(&GroupKind::new("", "ConfigMap"), "", vec![arrival("old", "3", 5)], 20, since);
        assert_eq!(versions(&cache), [("new".into(), 21), ("old".into(), 5)]);
    }
}
