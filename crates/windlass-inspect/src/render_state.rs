//! One version of an Application's sources, kept between passes: its render, its declared objects and their comparisons.

use std::sync::Arc;
use std::time::Instant;

use windlass_api::names::annotation::MANIFEST_GENERATE_PATHS;
use windlass_api::{ApplicationSource, Condition};
use windlass_cluster::{ClusterError, LiveState};
use windlass_core::catalog::{Catalog, Readability};
use windlass_core::conditions::{self, ConditionType};
use windlass_core::desired::{Declared, Desired};
use windlass_core::item::Item;
use windlass_core::manifest::{self, ManifestError};
use windlass_core::record::Record;
use windlass_core::settings::Settings;
use windlass_core::spec::{self, InvalidSpec};
use windlass_core::status::{RenderedAt, last_revisions};
use windlass_core::sync::lifecycle::Target;
use windlass_core::{generated, unstable};
use windlass_policy::{Requests, Verdict};
use windlass_reconcile::{OperationSources, Refresh, SourceState};
use windlass_source::{ClusterFacts, Freshness, RenderRequest, Rendered, SourceError};

use crate::AppContext;
use crate::diff_cache::DiffCache;
use crate::verdicts::ManifestVerdicts;

#[derive(Default)]
pub struct RenderState {
    inputs: Option<Inputs>,
    /// The last render that succeeded for the same sources.
    rendered: Option<Rendered>,
    render_error: Option<String>,
    /// Whether that error says nothing of what the sources hold.
    is_unread: bool,
    /// Whether `rendered` is at the revisions that the stored status names, and at none that this process has fetched.
    is_from_status: bool,
    declared: Option<Declaration>,
    pub diffs: DiffCache,
    verdicts: ManifestVerdicts,
    fetched_since: Option<Instant>,
    /// The commits at which the sources began to fail, and the last ones that have changed their files since.
    broke_at: Vec<String>,
    broke_when: Option<Instant>,
    breakage_checked: Option<Instant>,
    /// How two renders of the same inputs differed.
    instabilities: Vec<String>,
    /// The revisions that [`RenderState::is_same_as`] last compared, and its answer.
    compared: Option<(Vec<String>, bool)>,
}

/// What a render depends on, besides the repositories' content and the cluster's kinds.
#[derive(PartialEq)]
struct Inputs {
    sources: Vec<ApplicationSource>,
    namespace: String,
    server: String,
    project: String,
    permitted_repositories: Vec<String>,
    signature_keys: Vec<String>,
    configured_at: Instant,
}

struct Declaration {
    desired: Result<Arc<Desired>, Condition>,
    catalog: Arc<Catalog>,
    settings: Arc<Settings>,
}

impl RenderState {
    /// Renders the spec's sources if asked to, or if an input has changed. `changed_at` is when the spec last did.
    pub async fn follow_spec(&mut self, app: &AppContext, refresh: Option<Refresh>, changed_at: Instant) {
        let sources = app.application.spec.all_sources();
        let inputs = Inputs::new(app, sources);
        // A failed render is not cached, and would otherwise run once more for the same poll.
        let is_served = |refresh: &Refresh| !refresh.is_requested && self.fetched_since == Some(refresh.since);
        let mut since = refresh.filter(|refresh| !is_served(refresh)).map(|refresh| refresh.since);
        if self.inputs.as_ref() != Some(&inputs) {
            since = since.max(Some(changed_at.max(inputs.configured_at)));
        }
        let Some(since) = since else { return };
        let is_new_source = self.inputs.as_ref().is_none_or(|old| {
            (&old.sources, &old.namespace, &old.project) != (&inputs.sources, &inputs.namespace, &inputs.project)
        });
        let has_new_keys = self.inputs.as_ref().is_some_and(|old| old.signature_keys != inputs.signature_keys);
        if is_new_source || has_new_keys {
            self.rendered = None;
        }
        if self.inputs.as_ref() != Some(&inputs) {
            self.declared = None;
        }
        let is_hard = refresh.is_some_and(|refresh| refresh.is_hard);
        let mut outcome = render(app, sources, &[], Freshness::Since(since), false).await;
        if is_hard {
            let cached =
                std::mem::replace(&mut outcome, render(app, sources, &[], Freshness::Since(since), true).await);
            self.instabilities = match (&cached, &outcome) {
                // What a plugin reads, such as a vault, may well have changed.
                (Ok(cached), Ok(anew)) if cached.revisions == anew.revisions && anew.plugins.is_empty() => {
                    unstable::differences(&cached.manifests, &anew.manifests)
                }
                _ => Vec::new(),
            };
        } else if outcome
            .as_ref()
            .is_ok_and(|new| self.rendered.as_ref().is_none_or(|old| old.manifests != new.manifests))
        {
            self.instabilities.clear();
        }
        // The key that signed what is kept may be the one that no longer counts.
        let is_unsigned = outcome.as_ref().is_err_and(|error| matches!(error.cause(), SourceError::Unsigned { .. }));
        if is_unsigned {
            self.rendered = None;
        }
        self.is_unread = outcome.as_ref().is_err_and(is_outage);
        self.is_from_status &= outcome.is_err();
        self.adopt(outcome);
        self.fetched_since = self.fetched_since.max(Some(since));
        let last_good = last_revisions(&app.application);
        if (is_new_source || is_unsigned) && self.rendered.is_none() && !last_good.is_empty() {
            // After a restart with Git away or broken, the data directory may still hold what was deployed.
            self.rendered = render(app, sources, last_good, Freshness::Cached, false).await.ok();
            self.is_from_status |= is_new_source;
        }
        self.inputs = Some(inputs);
    }

    /// Serves a poll, if that needs no comparison: the sources must render what they did, in the same way. Returns their
    /// revisions then.
    pub async fn advance(&mut self, app: &AppContext, since: Instant, changed_at: Instant) -> Option<Vec<String>> {
        let (desired, before) = self.desired().zip(self.rendered_at())?;
        // Only a poll shows what has become of an object that cannot be watched.
        let is_polled = |declared: &Arc<Declared>| {
            let kind = app.catalog.kinds.get(&declared.key.group_kind());
            kind.is_none_or(|kind| kind.readability != Readability::Watchable)
        };
        if !app.may_render || self.diffs.is_due(&app.settings) || desired.objects.iter().any(is_polled) {
            return None;
        }
        self.follow_spec(app, Some(Refresh { since, is_requested: false, is_hard: false }), changed_at).await;
        self.declare(app);
        let RenderedAt { revisions, source_types, plugins } = self.rendered_at()?;
        let is_same = self.desired().is_some_and(|now| Arc::ptr_eq(&now, &desired))
            && (source_types, plugins) == (before.source_types, before.plugins)
            && self.conditions().is_empty();
        is_same.then_some(revisions)
    }

    /// Whether the manifests are the same as at these earlier revisions. While that cannot be found out they count as
    /// the same, so that an outage starts no sync.
    pub async fn is_same_as(&mut self, app: &AppContext, earlier: &[String]) -> bool {
        let Some(rendered) = &self.rendered else { return false };
        let revisions = [earlier, &rendered.revisions].concat();
        if let Some((_, answer)) = self.compared.as_ref().filter(|(asked, _)| *asked == revisions) {
            return *answer;
        }
        let Some(answer) = crate::comparison::renders_the_same(app, rendered, earlier).await else { return true };
        self.compared = Some((revisions, answer));
        answer
    }

    /// Whether the repository has answered, and yet all that is known is a render from before the start.
    pub fn is_outdated(&self) -> bool {
        self.is_from_status && !self.is_unread
    }

    /// `poll_due` is when a poll fell due that has not been served.
    pub fn state(&self, poll_due: Option<Instant>) -> SourceState {
        SourceState {
            desired: self.desired(),
            revisions: self.rendered.as_ref().map(|rendered| rendered.revisions.clone()).unwrap_or_default(),
            fetched_since: self.fetched_since,
            poll_due,
            has_error: self.error().is_some(),
            is_unread: self.is_unread,
            broke_at: self.broke_at.clone(),
            broke_when: self.broke_when,
        }
    }

    /// The verdicts of the Manifest rules on what it declares.
    pub fn verdicts(&mut self, app: &AppContext, requests: Option<&Requests>) -> Vec<Verdict> {
        let desired = self.desired();
        self.verdicts.check(app, desired, requests).to_vec()
    }

    /// Keeps track of the commits that broke the sources, for the sake of other Applications' prunes.
    pub async fn note_breakage(&mut self, app: &AppContext) {
        if self.error().is_none() {
            return (self.broke_at, self.broke_when) = Default::default();
        }
        let application = &app.application;
        if self.broke_at.is_empty() {
            self.broke_at = Record::of(application).broke_at;
        }
        if self.breakage_checked == self.fetched_since {
            return;
        }
        self.breakage_checked = self.fetched_since;
        if !self.broke_at.is_empty() {
            return self.note_edits(app).await;
        }
        // A commit that rendered before did not break anything: Git is unreachable.
        let good =
            self.rendered.as_ref().filter(|_| self.render_error.is_some()).map_or(&[][..], |good| &good.revisions);
        for source in application
            .spec
            .all_sources()
            .iter()
            .filter(|source| source.chart.is_empty() && !source.repo_url.starts_with("oci://"))
        {
            let tree = app
                .context
                .sources
                .git_tree(&source.repo_url, &source.target_revision, &app.project.metadata.name, Freshness::Cached)
                .await;
            self.broke_at
                .extend(tree.map(|tree| tree.revision().to_string()).ok().filter(|commit| !good.contains(commit)));
        }
        self.broke_at.dedup();
        self.broke_when = Some(Instant::now());
    }

    /// A commit may move an object into sources that are broken already, and then counts like the one that broke them.
    async fn note_edits(&mut self, app: &AppContext) {
        const MAX_COMMITS: usize = 8;
        let (sources, project) = (app.application.spec.all_sources(), &app.project.metadata.name);
        let seen = [last_revisions(&app.application), &self.broke_at].concat();
        for commit in app.context.sources.edits_since(sources, project, &seen).await {
            // The first stays, since the messages name it.
            if self.broke_at.len() >= MAX_COMMITS {
                self.broke_at.remove(1);
            }
            self.broke_at.push(commit);
            self.broke_when = Some(Instant::now());
        }
    }

    /// Renders what an operation syncs to: its own manifests, if it brings any.
    pub async fn of_operation(app: &AppContext, operation: &OperationSources, freshness: Freshness) -> Self {
        let (target, manifests) = (operation.target(), &operation.manifests);
        let mut state = Self { inputs: Some(Inputs::new(app, target.sources)), ..Self::default() };
        if manifests.is_empty() {
            // New values come from a new render. A sync that has written some goes on with that one.
            let is_anew = operation.regenerates && !operation.has_begun;
            state.diffs.regenerates = operation.regenerates;
            state.adopt(render(app, target.sources, target.revisions, freshness, is_anew).await);
        } else if !app.project.spec.signature_keys.is_empty() {
            state.adopt(Err(InvalidSpec::UnsignedManifests(app.project.metadata.name.clone())));
        } else {
            let read = |text: &String| manifest::read_rendered("operation.sync.manifests", text.as_bytes());
            let manifests: Result<Vec<_>, ManifestError> = manifests.iter().map(read).collect();
            state.adopt(manifests.map(|manifests| Rendered { manifests: manifests.concat(), ..Rendered::default() }));
        }
        state
    }

    fn adopt(&mut self, outcome: Result<Rendered, impl ToString>) {
        let is_same = |new: &Rendered| self.rendered.as_ref().is_some_and(|old| old.manifests == new.manifests);
        if !outcome.as_ref().is_ok_and(is_same) || self.declared.as_ref().is_some_and(|old| old.desired.is_err()) {
            self.declared = None;
        }
        self.render_error = outcome.map(|rendered| self.rendered = Some(rendered)).err().map(|error| error.to_string());
    }

    /// Whether this is the render that an operation with this target needs.
    pub fn serves(&self, target: &Target<'_>) -> bool {
        let is_at_revision = match target.revisions {
            [] => true,
            revisions => self.rendered.as_ref().is_some_and(|rendered| rendered.revisions == revisions),
        };
        is_at_revision && self.inputs.as_ref().is_some_and(|inputs| inputs.sources == target.sources)
    }

    /// Works out the declared objects, unless nothing that they depend on has changed.
    pub fn declare(&mut self, app: &AppContext) {
        let is_current =
            |old: &Declaration| Arc::ptr_eq(&old.catalog, &app.catalog) && Arc::ptr_eq(&old.settings, &app.settings);
        if !self.declared.as_ref().is_some_and(is_current) {
            self.declared = self.rendered.as_ref().map(|rendered| Declaration {
                desired: Desired::new(&rendered.manifests, app.placement()).map(Arc::new),
                catalog: app.catalog.clone(),
                settings: app.settings.clone(),
            });
        }
    }

    pub async fn items(&mut self, app: &AppContext, live: &LiveState) -> Result<Vec<Item>, ClusterError> {
        let desired = self.desired();
        self.diffs.items(app, desired.as_deref(), live).await
    }

    pub fn desired(&self) -> Option<Arc<Desired>> {
        self.declared.as_ref()?.desired.as_ref().ok().cloned()
    }

    pub fn rendered_at(&self) -> Option<RenderedAt> {
        let rendered = self.rendered.as_ref().filter(|_| self.desired().is_some())?;
        Some(rendered_at(rendered))
    }

    /// Why the declared objects are not what the sources hold now.
    pub fn error(&self) -> Option<Condition> {
        let render_error =
            self.render_error.as_ref().map(|error| conditions::new(ConditionType::ComparisonError, error));
        render_error.or_else(|| self.declared.as_ref()?.desired.as_ref().err().cloned())
    }

    pub fn conditions(&self) -> Vec<Condition> {
        let warnings = self
            .rendered
            .iter()
            .flat_map(|rendered| &rendered.warnings)
            .map(|warning| conditions::new(ConditionType::UnsupportedSettingWarning, warning));
        self.error()
            .map(|error| match self.broke_at.first() {
                None => error,
                Some(commit) => {
                    Condition { message: format!("{} (failing since commit {commit})", error.message), ..error }
                }
            })
            .into_iter()
            .chain(
                self.instabilities
                    .iter()
                    .cloned()
                    .chain(self.rendered.iter().flat_map(|rendered| generated::warnings(&rendered.manifests)))
                    .map(|message| conditions::new(ConditionType::UnstableRenderWarning, message)),
            )
            .chain(warnings)
            .chain(self.desired().map(|desired| desired.warnings.clone()).unwrap_or_default())
            .collect()
    }
}

impl Inputs {
    fn new(app: &AppContext, sources: &[ApplicationSource]) -> Self {
        Self {
            sources: sources.to_vec(),
            namespace: app.application.spec.destination.namespace.clone(),
            server: app.spec.server.clone(),
            project: app.project.metadata.name.clone(),
            permitted_repositories: app.project.spec.source_repos.clone(),
            signature_keys: app.project.spec.signature_key_ids(),
            configured_at: *app.context.sources_changed_at.lock(),
        }
    }
}

pub(crate) fn rendered_at(Rendered { revisions, source_types, plugins, .. }: &Rendered) -> RenderedAt {
    RenderedAt { revisions: revisions.clone(), source_types: source_types.clone(), plugins: plugins.clone() }
}

pub fn is_outage(error: &SourceError) -> bool {
    use SourceError::{Damaged, Fetch, Interrupted, PluginGone, PluginUnreachable, Storage, Unavailable};
    matches!(
        error.cause(),
        Fetch { .. }
            | Damaged { .. }
            | Storage { .. }
            | PluginGone { .. }
            | PluginUnreachable { .. }
            | Unavailable(_)
            | Interrupted
    )
}

pub(crate) async fn render(
    app: &AppContext,
    sources: &[ApplicationSource],
    revisions: &[String],
    freshness: Freshness,
    hard: bool,
) -> Result<Rendered, SourceError> {
    app.context.sources.render(&RenderRequest { freshness, hard, ..request(app, sources, revisions) }).await
}

pub(crate) fn request(app: &AppContext, sources: &[ApplicationSource], revisions: &[String]) -> RenderRequest {
    RenderRequest {
        app_name: app.instance.clone(),
        project: app.project.clone(),
        destination_namespace: app.application.spec.destination.namespace.clone(),
        sources: sources.to_vec(),
        revisions: revisions.to_vec(),
        discovered_plugins: spec::discovered_plugins(&app.application, sources),
        generate_paths: app.application.metadata.annotation(MANIFEST_GENERATE_PATHS).unwrap_or_default().to_owned(),
        cluster: app.context.cluster_facts(&app.catalog, &app.kube_version),
        freshness: Freshness::Cached,
        hard: false,
    }
}

impl crate::Context {
    /// Listing a cluster's APIs for each of a thousand renders would cost more than most of them.
    fn cluster_facts(&self, catalog: &Arc<Catalog>, kube_version: &str) -> Arc<ClusterFacts> {
        let mut known = self.cluster_facts.lock();
        known.retain(|(catalog, _)| catalog.strong_count() > 0);
        if let Some((_, facts)) = known.iter().find(|(known, _)| known.as_ptr() == Arc::as_ptr(catalog)) {
            return facts.clone();
        }
        let facts =
            Arc::new(ClusterFacts { kube_version: kube_version.to_owned(), api_versions: catalog.api_versions() });
        known.push((Arc::downgrade(catalog), facts.clone()));
        facts
    }
}
