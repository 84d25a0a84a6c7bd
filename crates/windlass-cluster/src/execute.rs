//! Carries out single changes. Each reply enters the cache, and each message is free of Secrets' values.

use std::time::{Duration, Instant};

use http::Method as HttpMethod;
use serde_json::{Value, json};
use windlass_api::names::{FIELD_MANAGER, STATUS_MANAGER, finalizer};
use windlass_core::change::ChangeVerb;
use windlass_core::diff::{KindSchema, Method, PossibleDefault, ServerOwned, Write, Writer, without_held_addresses};
use windlass_core::object::{ObjectKey, items};
use windlass_core::redact;
use windlass_core::sync::{Force, Outcome, Permit};

use crate::api::{Call, JSON_PATCH, MERGE_PATCH, Target};
use crate::{Api, ApiError, Cluster, ClusterError, Resource};

/// How long a CRD of the same sync may take to be served, and a forced object to go.
const SETTLE_TIMEOUT: Duration = Duration::from_secs(60);
const SETTLE_POLL: Duration = Duration::from_millis(100);
const SCHEMA_POLL: Duration = Duration::from_millis(500);

/// Clearing the way for a server-side apply takes two patches and one apply at most, unless a webhook undoes them.
const MAX_PREPARATIONS: usize = 4;

/// An object that changes under this many deletions in a row is deleted by its UID alone, once it was read again.
const MAX_BOUND_DELETES: usize = 3;

pub struct Executor<'a> {
    pub cluster: &'a Cluster,
    /// The identity that writes.
    pub api: Api,
    pub is_dry_run: bool,
}

pub struct Applying<'a> {
    pub key: &'a ObjectKey,
    pub version: &'a str,
    pub desired: &'a Value,
    pub live: Option<&'a Value>,
    pub schema: &'a KindSchema,
    pub method: &'a Method,
    pub owned: ServerOwned,
    pub force: &'a Force,
    pub validates: bool,
    /// Whether an earlier attempt met a conflict, so that unrelated changes must not refuse this one.
    pub is_contended: bool,
}

impl<'a> Applying<'a> {
    fn writer(&self, is_harmless: &'a (dyn Fn(PossibleDefault) -> bool + Sync)) -> Writer<'a> {
        Writer { root: self.schema.root(), method: self.method, owned: self.owned, is_harmless }
    }
}

/// What the server stored, and what it had to say.
struct Written {
    object: Value,
    warnings: Vec<String>,
}

impl Cluster {
    /// Whether the permit still holds for this version of the object.
    pub fn is_permitted(&self, key: &ObjectKey, live: &Value, permit: &Permit) -> bool {
        permit.holds_for(live, self.cached(key).and_then(|cached| cached.owner).as_deref())
    }

    /// Looks an unknown kind up before a sync fails on it. One that the sync itself defines is waited for.
    pub async fn await_kind(&self, key: &ObjectKey, version: &str, is_expected: bool) -> Result<(), ClusterError> {
        let started = Instant::now();
        let mut pause = Duration::ZERO;
        while let Err(unknown) = self.resource(key, version) {
            if !pause.is_zero() && (!is_expected || started.elapsed() > SETTLE_TIMEOUT) {
                return Err(unknown);
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).clamp(SETTLE_POLL, SETTLE_POLL * 20);
            self.catalog(Some(Instant::now())).await?;
        }
        Ok(())
    }
}

impl Executor<'_> {
    pub async fn apply(&self, applying: &Applying<'_>) -> Outcome {
        let outcome = match (self.write(applying).await, applying.live) {
            (Err(ClusterError::Request(error)), Some(_))
                if let Force::OnImmutableField(permit) = applying.force
                    && error.is_invalid() =>
            {
                self.recreate(applying, permit).await
            }
            (outcome, _) => outcome,
        };
        let redact =
            |message: &str| redact::message(message, [Some(applying.desired), applying.live].into_iter().flatten());
        match outcome {
            Ok(message) => Outcome::Done(redact(&self.noted(&message))),
            Err(ClusterError::Request(error))
                if error.is_conflict()
                    || (applying.is_contended && error.is_failed_test())
                    || (error.is_not_found() && applying.live.is_some()) =>
            {
                self.outdated(applying.key, applying.version).await
            }
            Err(error) => Outcome::Failed(redact(&error.to_string())),
        }
    }

    /// What the server would store for the declaration. An error is the server's reason to refuse it.
    pub async fn predict(&self, applying: &Applying<'_>, live: &Value) -> Result<Value, ClusterError> {
        let writer = applying.writer(&|_| false);
        let Some(mut write) = writer.trial(applying.desired, live) else { return Ok(live.clone()) };
        // A status that changes all the time must not keep the answer from coming.
        write.drop_resource_version();
        Ok(self.send(applying, &write, true).await?.object)
    }

    /// What applying would do, if anything. Only an update that may be forced costs requests, which are dry runs.
    pub async fn predict_verb(&self, applying: &Applying<'_>) -> Result<Option<ChangeVerb>, ClusterError> {
        let Some(live) = applying.live else { return Ok(Some(ChangeVerb::Create)) };
        let is_harmless = |possible_default| self.cluster.is_harmless(possible_default);
        let writer = applying.writer(&is_harmless);
        match applying.force {
            Force::Always(_) => Ok(Some(ChangeVerb::Replace)),
            _ if writer.update(applying.desired, live).is_none() => Ok(None),
            Force::Never => Ok(Some(ChangeVerb::Update)),
            Force::OnImmutableField(_) => match self.predict(applying, live).await {
                Err(ClusterError::Request(error)) if self.needs_recreation(applying, &error).await? => {
                    Ok(Some(ChangeVerb::Replace))
                }
                Ok(_) | Err(ClusterError::Request(ApiError::Status { .. })) => Ok(Some(ChangeVerb::Update)),
                Err(error) => Err(error),
            },
        }
    }

    /// Whether an update met this refusal only because of what the object is now. The server has no code for a field that
    /// cannot change, and every kind words it differently.
    pub async fn needs_recreation(&self, applying: &Applying<'_>, refusal: &ApiError) -> Result<bool, ClusterError> {
        if !refusal.is_invalid() {
            return Ok(false);
        }
        match self.try_creation(applying).await {
            Err(ClusterError::Request(ApiError::Status { .. })) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    /// The server validates before it notices that the name is taken. The old object's share of a quota is free by the
    /// real request.
    async fn try_creation(&self, applying: &Applying<'_>) -> Result<(), ClusterError> {
        let object = without_held_addresses(applying.desired, applying.live.unwrap_or(&Value::Null));
        let write = Writer { method: &Method::Replace, ..applying.writer(&|_| false) }.create(&object);
        match self.send(applying, &write, true).await {
            Err(ClusterError::Request(error)) if error.is_conflict() || error.is_over_quota() => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    async fn write(&self, applying: &Applying<'_>) -> Result<String, ClusterError> {
        let is_harmless = |possible_default| self.cluster.is_harmless(possible_default);
        let mut writer = applying.writer(&is_harmless);
        let Some(live) = applying.live else {
            return Ok(described(
                "created",
                &self.send(applying, &writer.create(applying.desired), self.is_dry_run).await?,
            ));
        };
        if let Force::Always(permit) = applying.force {
            return self.recreate(applying, permit).await;
        }
        let mut prepared: Option<Value> = None;
        for _ in 0..=MAX_PREPARATIONS {
            let write = match writer.update(applying.desired, prepared.as_ref().unwrap_or(live)) {
                // A dry run stores nothing for a second request to build on.
                Some(Write::Prepare(_)) if self.is_dry_run => writer.trial(applying.desired, live),
                write => write,
            };
            let Some(mut write) = write else {
                return Ok(if prepared.is_some() { "configured" } else { "unchanged" }.into());
            };
            let is_followed =
                matches!(write, Write::Prepare(_)) || write.changes_version(prepared.as_ref().unwrap_or(live));
            let (is_last, is_replacement) = (self.is_dry_run || !is_followed, matches!(write, Write::Replace(_)));
            let what = if is_replacement { "replaced" } else { "configured" };
            if applying.is_contended {
                write = write.despite_unrelated_changes(prepared.as_ref().unwrap_or(live));
            }
            let written = match self.send(applying, &write, self.is_dry_run).await {
                // It would only have dropped what others added, such as a Pod's node, and that cannot be taken back.
                Err(ClusterError::Request(error))
                    if is_replacement && error.is_invalid() && writer.is_synced(applying.desired, live) =>
                {
                    return Ok("unchanged, since what others have added to it cannot be dropped".into());
                }
                written => written?,
            };
            if is_last {
                return Ok(described(what, &written));
            }
            // A patch that changed nothing shows that what it took away was the server's own default.
            let version = |object: &Value| object["metadata"]["resourceVersion"].clone();
            if version(&written.object) == version(prepared.as_ref().unwrap_or(live)) {
                writer.is_harmless = &|_| true;
            }
            prepared = Some(written.object);
        }
        Err(ClusterError::Stuck("fields that are in the way of a server-side apply keep coming back"))
    }

    async fn recreate(&self, applying: &Applying<'_>, permit: &Permit) -> Result<String, ClusterError> {
        let (key, version, uid) = (applying.key, applying.version, permit.uid());
        let writer = applying.writer(&|_| false);
        // Nothing is deleted for a successor that the server would refuse.
        self.try_creation(applying).await?;
        self.remove(key, version, permit, &Value::Null).await?;
        if self.is_dry_run {
            return Ok("deleted and created".into());
        }
        let started = Instant::now();
        while self.cluster.read(key, version).await?.is_some_and(|found| found["metadata"]["uid"] == uid) {
            if started.elapsed() > SETTLE_TIMEOUT {
                return Err(ClusterError::Stuck(
                    "it was deleted to be created anew, but a finalizer keeps it; sync again once it is gone",
                ));
            }
            tokio::time::sleep(SETTLE_POLL).await;
        }
        Ok(described("deleted and created", &self.send(applying, &writer.create(applying.desired), false).await?))
    }

    async fn send(&self, applying: &Applying<'_>, write: &Write, is_dry_run: bool) -> Result<Written, ClusterError> {
        let resource = self.cluster.resource(applying.key, applying.version)?;
        let call = || call(&resource, &applying.key.name, write);
        // Just after its CRD changed, the old schema could drop a new field for good. A strict dry run fails on that.
        while !is_dry_run && self.cluster.shared.state.lock().definitions.is_in_doubt(&resource) {
            match self.api.send(call().with("fieldValidation", "Strict").dry_run(true)).await {
                Err(error) if matches!(error.code(), Some(400 | 422 | 500)) => tokio::time::sleep(SCHEMA_POLL).await,
                _ => break,
            }
        }
        let reply = self
            .api
            .send(
                call().with("fieldValidation", if applying.validates { "Warn" } else { "Ignore" }).dry_run(is_dry_run),
            )
            .await?;
        let object =
            if is_dry_run { reply.value()? } else { self.cluster.accept(applying.key, applying.version, &reply)? };
        Ok(Written { object, warnings: reply.warnings })
    }

    /// The request names the version of the object that the permit was checked against, so it cannot take one that
    /// someone has adopted or protected since. Any other change, such as a new status, only makes it go out again.
    pub async fn delete(&self, key: &ObjectKey, version: &str, permit: &Permit) -> Outcome {
        let (mut found, mut tries) = (self.cluster.read(key, version).await, 0);
        loop {
            tries += 1;
            let live = match found {
                Ok(Some(live)) if self.cluster.is_permitted(key, &live, permit) => live,
                Ok(Some(_)) => return Outcome::Outdated,
                Ok(None) => return Outcome::Done(self.noted("pruned")),
                Err(error) => return Outcome::Failed(error.to_string()),
            };
            let metadata = &live["metadata"];
            if tries > 1 && metadata["deletionTimestamp"].is_string() {
                return Outcome::Done(self.noted("pruned"));
            }
            let is_bound = tries <= MAX_BOUND_DELETES;
            match self
                .remove(key, version, permit, if is_bound { &metadata["resourceVersion"] } else { &Value::Null })
                .await
            {
                Ok(()) => return Outcome::Done(self.noted("pruned")),
                Err(ClusterError::Request(error)) if error.is_conflict() && is_bound => {}
                Err(error) => return Outcome::Failed(error.to_string()),
            }
            found = self.cluster.fetch(key, version).await;
        }
    }

    /// The one place where the controller deletes an Application's object.
    async fn remove(
        &self,
        key: &ObjectKey,
        version: &str,
        permit: &Permit,
        resource_version: &Value,
    ) -> Result<(), ClusterError> {
        let (uid, resource) = (permit.uid(), self.cluster.resource(key, version)?);
        let preconditions = json!({"uid": uid, "resourceVersion": resource_version});
        let reply = match self
            .api
            .delete_or_try(&resource, &key.name, preconditions, permit.propagation(), self.is_dry_run)
            .await
        {
            Err(error) if error.is_not_found() => {
                self.cluster.forget(key, uid);
                return Ok(());
            }
            reply => reply?,
        };
        let answer = reply.value()?;
        match () {
            () if self.is_dry_run => {}
            () if answer["kind"] == "Status" => self.cluster.forget(key, uid),
            () if !items(&answer["metadata"]["finalizers"]).is_empty() => {
                drop(self.cluster.accept(key, version, &reply)?)
            }
            // Some kinds answer with the object, whether or not it lingers.
            () => drop(self.cluster.fetch(key, version).await?),
        }
        Ok(())
    }

    /// Removes the hook finalizer.
    pub async fn release(&self, key: &ObjectKey, version: &str, uid: &str) -> Outcome {
        let release = async {
            let Some(live) = self.cluster.read(key, version).await?.filter(|live| live["metadata"]["uid"] == uid)
            else {
                return Ok(());
            };
            let metadata = &live["metadata"];
            let rest: Vec<&Value> =
                items(&metadata["finalizers"]).iter().filter(|name| *name != finalizer::HOOK).collect();
            // A Job's status changes all the time, so the patch names only what it depends on.
            let patch = json!([
                {"op": "test", "path": "/metadata/uid", "value": uid},
                {"op": "test", "path": "/metadata/finalizers", "value": metadata["finalizers"]},
                {"op": "add", "path": "/metadata/finalizers", "value": rest},
            ]);
            let resource = self.cluster.resource(key, version)?;
            let reply = self
                .api
                .send(Call::write(
                    HttpMethod::PATCH,
                    Target::Object(&resource, &key.name),
                    JSON_PATCH,
                    &patch,
                    STATUS_MANAGER,
                ))
                .await?;
            // The reply is the object as it was, if losing its last finalizer deleted it.
            if metadata["deletionTimestamp"].is_string() {
                self.cluster.fetch(key, version).await.map(drop)
            } else {
                self.cluster.accept(key, version, &reply).map(drop).map_err(ClusterError::from)
            }
        };
        match release.await {
            Ok(()) => Outcome::Done(String::new()),
            Err(ClusterError::Request(error))
                if error.is_conflict() || error.is_failed_test() || error.is_not_found() =>
            {
                self.outdated(key, version).await
            }
            Err(error) => Outcome::Failed(error.to_string()),
        }
    }

    async fn outdated(&self, key: &ObjectKey, version: &str) -> Outcome {
        self.cluster
            .fetch(key, version)
            .await
            .map_or_else(|error| Outcome::Failed(error.to_string()), |_| Outcome::Outdated)
    }

    fn noted(&self, message: &str) -> String {
        if self.is_dry_run { format!("{message} (dry run)") } else { message.to_owned() }
    }
}

fn call<'a>(resource: &'a Resource, name: &'a str, write: &'a Write) -> Call<'a> {
    let object = Target::Object(resource, name);
    let call = |method, target, content_type, body| Call::write(method, target, content_type, body, FIELD_MANAGER);
    match write {
        Write::Create(body) => call(HttpMethod::POST, Target::Collection(resource), "application/json", body),
        Write::Replace(body) => call(HttpMethod::PUT, object, "application/json", body),
        Write::MergePatch(body) | Write::Prepare(body) => call(HttpMethod::PATCH, object, MERGE_PATCH, body),
        Write::JsonPatch(body) => call(HttpMethod::PATCH, object, JSON_PATCH, body),
        Write::Apply(body) => {
            call(HttpMethod::PATCH, object, "application/apply-patch+yaml", body).with("force", "true")
        }
    }
}

fn described(what: &str, written: &Written) -> String {
    written.warnings.iter().fold(what.to_owned(), |message, warning| format!("{message}. Warning: {warning}"))
}
