//! Compares one object, with the help that core cannot get by itself: schemas, jq and dry runs.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use windlass_api::names::annotation;
use windlass_cluster::{ApiError, Applying, ClusterError};
use windlass_core::desired::Declared;
use windlass_core::diff::{self, CompareOptions, IgnoreRules, JqPath, KindSchema, Method, Preview, Schemas, Sides};
use windlass_core::directives::split_list;
use windlass_core::item::DiffResult;
use windlass_core::object::ObjectKey;
use windlass_core::options::SyncOptions;
use windlass_core::redact;
use windlass_core::settings::KindRules;
use windlass_core::sync::Force;

use crate::AppContext;

/// A dry run that fails for the server's own reasons is sent once more after this long, before its object is Unknown.
const SECOND_TRY_AFTER: Duration = Duration::from_millis(200);

#[derive(Debug, thiserror::Error)]
pub enum CompareError {
    /// Says nothing about the object, so the whole pass fails and is tried again.
    #[error(transparent)]
    Cluster(#[from] ClusterError),
    #[error("{0}")]
    Object(String),
}

/// How one declared object is compared.
pub struct Comparer<'a> {
    app: &'a AppContext,
    declared: &'a Declared,
    rules: KindRules,
    pub schema: KindSchema,
}

fn unusable(error: impl ToString) -> CompareError {
    CompareError::Object(error.to_string())
}

/// Whether the server gave no verdict on the request, as when it is overloaded or cannot reach a webhook.
fn is_server_fault(error: &ClusterError) -> bool {
    matches!(error, ClusterError::Request(error) if matches!(error.code(), Some(429 | 500..)))
}

impl<'a> Comparer<'a> {
    pub async fn new(app: &'a AppContext, declared: &'a Declared) -> Result<Self, CompareError> {
        let mut rules = app.settings.comparison.rules(&declared.key).map_err(unusable)?;
        rules.ignored.add_matching(&app.application.spec.ignore_differences, &declared.key);
        Ok(Self { app, declared, rules, schema: app.cluster.schema(&declared.key, &declared.version).await? })
    }

    fn ignores_status(&self) -> bool {
        self.app.settings.comparison.ignores_status(&self.declared.key)
    }

    /// Stays the same through changes that need no new comparison.
    pub async fn fingerprint(&self, live: &Value) -> Result<u64, CompareError> {
        let rules = &self.rules.ignored_updates;
        let selected = self.select(rules, &[live]).await?.pop().unwrap_or_default();
        Ok(diff::fingerprint(&self.schema, live, self.ignores_status(), rules, &selected))
    }

    /// Whether an unchanged fingerprint proves this result. A sync may fix a difference in a field that it leaves out.
    pub fn may_keep(&self, earlier: &DiffResult) -> bool {
        let rules = &self.rules.ignored_updates;
        let hides_only_status = rules.jq_path_expressions.is_empty()
            && rules.managed_fields_managers.is_empty()
            && rules.json_pointers.iter().all(|pointer| pointer.starts_with("/status"));
        *earlier == DiffResult::Equal || hides_only_status
    }

    async fn select(&self, rules: &IgnoreRules, documents: &[&Value]) -> Result<Vec<Vec<JqPath>>, CompareError> {
        if rules.jq_path_expressions.is_empty() {
            return Ok(Vec::new());
        }
        let selected = self.app.context.sandbox.jq_paths(&rules.jq_path_expressions, documents).await;
        selected.map_err(|error| unusable(format!("in jqPathExpressions: {error}")))
    }

    pub async fn sides<'v>(
        &'v self,
        desired: &Value,
        live: &'v Value,
        method: &Method,
    ) -> Result<Sides<'v>, CompareError> {
        let owned = self.app.placement().server_owned(&self.declared.key, &self.declared.version);
        let mut sides = Sides::new(&self.schema, desired, live, method, owned);
        let selected = self.select(&self.rules.ignored, &sides.documents()).await?;
        sides.ignore(&self.rules.ignored, &selected);
        Ok(sides)
    }

    fn method(&self) -> Method {
        let application = &self.app.application;
        SyncOptions::of_application(application.spec.sync_options())
            .with(&self.declared.directives.sync_options)
            .method(application.metadata.annotation(annotation::MIGRATION_MANAGER))
    }

    async fn core_schemas(&self) -> Result<Arc<Schemas>, ClusterError> {
        match self.rules.known_types.as_slice() {
            [] => Ok(Arc::default()),
            _ => self.app.cluster.schemas(&ObjectKey::new("", "Pod", "", ""), "v1").await,
        }
    }

    async fn awaits_schema(&self) -> Result<bool, ClusterError> {
        let Some(key) = self.declared.crd_key() else { return Ok(false) };
        Ok(self.app.cluster.read(&key, "v1").await?.is_some_and(|live| self.declared.awaits_schema(&live)))
    }

    pub async fn preview(&self, desired: &Value, live: &Value, is_equal: bool) -> Result<Preview, CompareError> {
        let (sides, core) = (self.sides(desired, live, &self.method()).await?, self.core_schemas().await?);
        let is_harmless = &|possible_default| self.app.cluster.is_harmless(possible_default);
        let options =
            CompareOptions { ignores_status: false, known_types: &self.rules.known_types, core: &core, is_harmless };
        sides.preview(&options, is_equal).map_err(unusable)
    }

    pub async fn compare(&self, live: &Value) -> Result<DiffResult, CompareError> {
        let (app, declared) = (self.app, self.declared);
        let (metadata, method) = (&app.application.metadata, self.method());
        let sides = self.sides(&declared.object(&declared.key.name, app.placement()), live, &method).await?;
        let core = self.core_schemas().await?;
        let is_harmless = |possible_default| app.cluster.is_harmless(possible_default);
        let compare_options = CompareOptions {
            ignores_status: self.ignores_status(),
            known_types: &self.rules.known_types,
            core: &core,
            is_harmless: &is_harmless,
        };
        let mut differences = sides.compare(&compare_options).map_err(unusable)?;

        let has_option = |option| {
            split_list(metadata.annotation(annotation::COMPARE_OPTIONS).unwrap_or_default())
                .any(|given| given == option)
        };
        let asks_server = has_option("ServerSideDiff=true")
            || (app.settings.diffs_on_server() && !has_option("ServerSideDiff=false"));
        let includes_webhooks = has_option("IncludeMutationWebhook=true");
        let is_certain = differences.iter().any(|difference| difference.possible_default.is_none());
        if is_certain && !asks_server {
            differences.retain(|difference| difference.possible_default.is_none());
        } else if !differences.is_empty() || (asks_server && includes_webhooks) {
            let (desired, owned) = (sides.respected(), app.placement().server_owned(&declared.key, &declared.version));
            let (key, version) = (&declared.key, &declared.version);
            let applying = Applying {
                key,
                version,
                desired: &desired,
                live: Some(live),
                schema: &self.schema,
                method: &method,
                owned,
                force: &Force::Never,
                validates: false,
                is_contended: false,
            };
            let mut answer = app.dry_runner().predict(&applying, live).await;
            if answer.as_ref().is_err_and(is_server_fault) {
                tokio::time::sleep(SECOND_TRY_AFTER).await;
                answer = app.dry_runner().predict(&applying, live).await;
            }
            match answer {
                Ok(predicted) if asks_server && includes_webhooks => {
                    differences = sides.compare_predicted(&predicted, owned)
                }
                Ok(predicted) => {
                    let harmless = differences.extract_if(.., |difference| !sides.is_confirmed(difference, &predicted));
                    harmless
                        .filter_map(|difference| difference.possible_default)
                        .for_each(|possible_default| app.cluster.note_harmless(key, version, possible_default));
                }
                // The sync that brings the new schema must not be kept from starting.
                Err(ClusterError::Request(ApiError::Status { .. })) if self.awaits_schema().await? => {}
                // Only this object fails, since the sync that fixes a webhook may be this Application's.
                Err(error) if is_server_fault(&error) => {
                    let cause = redact::message(&error.to_string(), [&desired, live]);
                    return Err(unusable(format!("a dry run failed, and will be tried again: {cause}")));
                }
                // A sync may still get there, by force or with other rights, so a refusal leaves the differences standing.
                Err(ClusterError::Request(error @ ApiError::Status { .. }))
                    if !asks_server || app.dry_runner().needs_recreation(&applying, &error).await? => {}
                Err(ClusterError::Request(error @ ApiError::Status { .. })) => {
                    return Err(unusable(format!(
                        "the API server would refuse it: {}",
                        redact::message(&error.to_string(), [&desired, live])
                    )));
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(if differences.is_empty() { DiffResult::Equal } else { DiffResult::Differs(sides.report(&differences)) })
    }
}
