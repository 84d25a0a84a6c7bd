//! The streams of Applications and of a resource tree.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::{Stream, stream};
use jiff::Timestamp;
use serde::Serialize;
use sha2::digest::Output;
use sha2::{Digest, Sha256};
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;
use windlass_api::{Application, ApplicationTree};
use windlass_cluster::watch::ordinal;
use windlass_core::object::ApplicationKey;
use windlass_inspect::Inspector;
use windlass_wire::messages::activity::Activity;

use super::list::{Query, Selection, Shown};
use super::resources::TreeQuery;
use super::{APPLICATIONS, Named, activity, rbac_name};
use crate::services::fields::Fields;
use crate::services::stored;
use crate::{Caller, Error, Filter};

/// The Pods of a rollout change many times a second, and nobody reads a tree that fast.
const TREE_PAUSE: Duration = Duration::from_millis(200);

/// Nothing announces a new orphan, or a change of the project or the cluster's Secret.
const TREE_RECHECK: Duration = Duration::from_secs(15);

#[derive(Serialize)]
pub struct Event {
    #[serde(rename = "type")]
    change: &'static str,
    application: Shown,
    #[serde(skip_serializing_if = "Option::is_none")]
    activity: Option<Activity>,
}

/// Sends the state of the moment and queues only keys, so a slow client costs no memory and misses no final state.
struct Watcher {
    caller: Caller,
    readable: Filter,
    selection: Selection,
    fields: Arc<Fields>,
    changes: Receiver<ApplicationKey>,
    due: BTreeSet<ApplicationKey>,
    /// What the client has.
    sent: HashMap<ApplicationKey, Arc<Application>>,
}

pub async fn watch(caller: Caller, mut query: Query) -> Result<impl Stream<Item = Result<Event, Error>>, Error> {
    let (context, since) = (caller.context().clone(), ordinal(&query.resource_version));
    let named = (!query.name.is_empty()).then(|| {
        query.app_namespace = stored::namespace_or_own(&context, &query.app_namespace).to_owned();
        ApplicationKey { namespace: query.app_namespace.clone(), name: query.name.clone() }
    });
    let mut watcher = Watcher {
        readable: caller.filter(APPLICATIONS, "get"),
        fields: Arc::new(Fields::parse(&query.fields, "result.application")?),
        selection: Selection::of(&caller, query)?,
        caller,
        changes: context.store.applications.subscribe(),
        due: BTreeSet::new(),
        sent: HashMap::new(),
    };
    match named {
        Some(key) => {
            // `argocd app delete --wait` opens its watch after the deletion, and ends only on hearing of it.
            let departed = context.store.applications.just_deleted(&key).filter(|last| watcher.shows(last));
            let departed = departed.filter(|_| context.store.applications.get(&key).is_none());
            watcher.sent.extend(departed.map(|last| (key.clone(), last)));
            watcher.due.insert(key);
        }
        None => {
            for application in context.store.applications.all() {
                let key = ApplicationKey::of(&application.metadata);
                if ordinal(&application.metadata.resource_version) > since {
                    watcher.due.insert(key);
                } else if watcher.shows(&application) {
                    watcher.sent.insert(key, application);
                }
            }
        }
    }
    Ok(stream::unfold(watcher, async |mut watcher| Some((Ok(watcher.next().await?), watcher))))
}

impl Watcher {
    fn shows(&self, application: &Application) -> bool {
        self.selection.matches(application) && self.readable.allows(&rbac_name(&self.caller, application))
    }

    fn activity(&self, application: &Application) -> Option<Activity> {
        self.selection.query.activity.then(|| activity::of(application, Timestamp::now()))
    }

    async fn next(&mut self) -> Option<Event> {
        loop {
            while let Some(key) = self.due.pop_first() {
                tokio::task::coop::consume_budget().await;
                if let Some((change, application)) = self.change(key) {
                    let activity = self.activity(&application);
                    return Some(Event { change, application: Shown(application, self.fields.clone()), activity });
                }
            }
            match self.changes.recv().await {
                Ok(key) => drop(self.due.insert(key)),
                Err(RecvError::Lagged(_)) => {
                    let present = self.caller.store().applications.all();
                    self.due.extend(present.iter().map(|application| ApplicationKey::of(&application.metadata)));
                    self.due.extend(self.sent.keys().cloned());
                }
                Err(RecvError::Closed) => return None,
            }
        }
    }

    /// A client that chose its fields hears nothing of changes to the others.
    fn looks_the_same(&self, old: Arc<Application>, new: &Arc<Application>) -> bool {
        let shown = |application: Arc<Application>| {
            serde_json::to_string(&(self.activity(&application), Shown(application, self.fields.clone()))).ok()
        };
        Arc::ptr_eq(&old, new) || (!matches!(*self.fields, Fields::All) && shown(old) == shown(new.clone()))
    }

    /// An Application that leaves the selection, or the caller's sight, counts as deleted.
    fn change(&mut self, key: ApplicationKey) -> Option<(&'static str, Arc<Application>)> {
        let current = self.caller.store().applications.get(&key).filter(|application| self.shows(application));
        match (self.sent.remove(&key), current) {
            (Some(old), Some(new)) if old.metadata.uid != new.metadata.uid => {
                self.due.insert(key);
                Some(("DELETED", old))
            }
            (old, Some(new)) => {
                self.sent.insert(key, new.clone());
                let change = if old.is_some() { "MODIFIED" } else { "ADDED" };
                old.is_none_or(|old| !self.looks_the_same(old, &new)).then_some((change, new))
            }
            (old, None) => Some(("DELETED", old?)),
        }
    }
}

type Turn = tokio::sync::Mutex<()>;

/// One change wakes all watchers of an Application, and they must not all hold its tree at once.
#[derive(Default)]
pub struct TreeTurns(parking_lot::Mutex<HashMap<ApplicationKey, Weak<Turn>>>);

impl TreeTurns {
    fn of(&self, key: ApplicationKey) -> Arc<Turn> {
        let mut turns = self.0.lock();
        turns.retain(|_, turn| turn.strong_count() > 0);
        let turn = turns.get(&key).and_then(Weak::upgrade).unwrap_or_default();
        turns.insert(key, Arc::downgrade(&turn));
        turn
    }
}

struct TreeWatcher {
    caller: Caller,
    named: Named,
    changes: Receiver<ApplicationKey>,
    inspector: Inspector,
    /// The digest of what the client has, since a tree may be large and its watchers many.
    sent: Option<Output<Sha256>>,
    turn: Arc<Turn>,
}

/// Begins with the present tree. It ends with an error when the Application goes, or the caller's right to read it.
pub async fn watch_tree(
    caller: Caller,
    query: TreeQuery,
) -> Result<impl Stream<Item = Result<ApplicationTree, Error>>, Error> {
    let (named, changes) = (query.named(), caller.store().applications.subscribe());
    let (inspector, turn) = (named.inspect(&caller, "get").await?, caller.server.tree_turns.of(named.key(&caller)));
    let watcher = TreeWatcher { inspector, caller, named, changes, sent: None, turn };
    Ok(stream::try_unfold(watcher, async |mut watcher| Ok(Some((watcher.next().await?, watcher)))))
}

impl TreeWatcher {
    async fn next(&mut self) -> Result<ApplicationTree, Error> {
        loop {
            if self.sent.is_some() {
                self.changed().await;
                self.inspector = self.named.inspect(&self.caller, "get").await?;
            }
            let _turn = self.turn.lock().await;
            let tree = self.inspector.tree().await?;
            let digest = Some(Sha256::digest(serde_json::to_vec(&tree)?));
            if std::mem::replace(&mut self.sent, digest) != digest {
                return Ok(tree);
            }
        }
    }

    async fn changed(&mut self) {
        let key = self.named.key(&self.caller);
        let own_change = async { while self.changes.recv().await.is_ok_and(|changed| changed != key) {} };
        tokio::select! {
            () = own_change => {}
            () = self.inspector.changed() => {}
            () = tokio::time::sleep(TREE_RECHECK) => {}
        }
        tokio::time::sleep(TREE_PAUSE).await;
    }
}
