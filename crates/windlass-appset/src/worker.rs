//! The task of one ApplicationSet: when to generate, when to converge, and what to report.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;
use windlass_api::AppProject;
use windlass_api::names::annotation::APPLICATION_SET_REFRESH;
use windlass_cluster::{ApiError, Resource};

use windlass_core::applicationset::status::{self, Fault, Rollout, Stage};
use windlass_core::settings::Settings;
use windlass_core::settings::parameters::ApplicationSetParameters;
use windlass_reconcile::ownership::Served;
use windlass_store::{Generator, PollSubscription};

use crate::converge::{Converger, Outcome};
use crate::generate::{Generated, Memory, Needs, Request, literal_project, visible_clusters};
use crate::inbox::Inbox;
use crate::metrics::SetMetrics;
use crate::stored::Stored;
use crate::supervisor::Shared;

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(180);
/// Changes that come in a burst, as when a thousand Applications sync, share a pass.
const SHORTEST_REST: Duration = Duration::from_millis(20);
const LONGEST_REST: Duration = Duration::from_secs(1);

/// The latest run of the generators, and what it was based on.
struct Generation {
    result: Result<Generated, Fault>,
    needs: Needs,
    spec_generation: i64,
    settings: Arc<Settings>,
    parameters: ApplicationSetParameters,
    project: Option<Arc<AppProject>>,
    since: Instant,
}

#[derive(Default)]
struct Backoff {
    failures: u32,
    due: Option<Instant>,
}

impl Backoff {
    /// Only an attempt that was due makes the next wait longer.
    fn record(&mut self, failed: bool) {
        if !failed {
            *self = Self::default();
        } else if self.due.is_none() || is_past(self.due) {
            self.due = Some(Instant::now() + LONGEST_RETRY.min(FIRST_RETRY * (1 << self.failures.min(8))));
            self.failures += 1;
        }
    }
}

fn is_past(instant: Option<Instant>) -> bool {
    instant.is_some_and(|instant| instant <= Instant::now())
}

pub struct Worker {
    shared: Arc<Shared>,
    inbox: Arc<Inbox>,
    converger: Converger,
    metrics: Arc<SetMetrics>,
    generation: Option<Generation>,
    memory: Memory,
    polls: PollSubscription,
    /// Lets a prune elsewhere wait for the Applications that its commit may bring.
    generator: Generator,
    has_worked: bool,
    broke_when: Option<Instant>,
    /// The latest poll of a repository that the generators have not read since.
    poll: Option<Instant>,
    /// When the task learnt of its ApplicationSet. Those that are found together share their first fetch.
    started: Option<Instant>,
    /// Whether a refresh may have been asked for without a trace.
    owes_refresh: bool,
    generate_retry: Backoff,
    write_retry: Backoff,
}

impl Worker {
    pub fn new(shared: Arc<Shared>, inbox: Arc<Inbox>, started: Instant) -> Self {
        let converger = Converger::new(shared.clone(), inbox.clone());
        let (generate_retry, write_retry, memory, polls) = Default::default();
        Self {
            generator: shared.context.store.generators.add(),
            metrics: shared.options.metrics.add(inbox.clone()),
            has_worked: false,
            broke_when: None,
            shared,
            inbox,
            converger,
            generation: None,
            memory,
            polls,
            poll: None,
            started: Some(started),
            owes_refresh: false,
            generate_retry,
            write_retry,
        }
    }

    pub async fn run(mut self) {
        let mut requests = self.generator.requests();
        loop {
            let began = Instant::now();
            let is_settled = self.pass().await;
            self.metrics.passed(began.elapsed());
            self.write_retry.record(!is_settled || self.converger.is_awaiting());
            if !self.converger.is_awaiting() {
                self.announce(began);
            }
            tokio::time::sleep(began.elapsed().clamp(SHORTEST_REST, LONGEST_REST)).await;
            let due = self.next_generation().into_iter().chain(self.write_retry.due).min();
            tokio::select! {
                // A poll comes first, or a stream of other news could starve it.
                biased;
                poll = self.polls.next() => self.poll = Some(poll),
                Ok(()) = requests.changed() => self.poll = Some(*requests.borrow()),
                () = self.inbox.woken() => {}
                () = tokio::time::sleep_until(due.unwrap_or(began).into()), if due.is_some() => {}
            }
        }
    }

    /// Tells the prunes that wait for this ApplicationSet how far it has come.
    fn announce(&mut self, began: Instant) {
        let (last, stored) = (self.generation.as_ref(), self.inbox.stored());
        let is_whole = last.is_none_or(|last| last.result.as_ref().is_ok_and(|generated| generated.gap.is_none()));
        self.has_worked |= is_whole;
        self.broke_when = self.broke_when.or_else(|| Some(Instant::now())).filter(|_| self.has_worked && !is_whole);
        let metadata = &stored.set.metadata;
        self.generator.serve(&Served {
            name: metadata.name.clone(),
            version: (metadata.uid.clone(), last.map_or(metadata.generation, |last| last.spec_generation)),
            repositories: last.iter().flat_map(|last| &last.needs.repositories).cloned().collect(),
            since: last.map_or(began, |last| last.since),
            broke_when: self.broke_when,
        });
    }

    fn next_generation(&self) -> Option<Instant> {
        let needs = &self.generation.as_ref()?.needs;
        needs.not_before.or(needs.again_at.into_iter().chain(self.generate_retry.due).min())
    }

    /// Returns whether nothing is left that only another attempt could fix.
    async fn pass(&mut self) -> bool {
        let stored = self.inbox.stored();
        let is_refresh = stored.set.metadata.annotations.contains_key(APPLICATION_SET_REFRESH);
        let parameters = self.shared.context.store.settings.borrow().applicationsets();
        let outcome = match (&stored.unreadable, parameters) {
            (Some(reason), _) => {
                self.generation = None;
                Outcome::failed(Fault::new(Stage::Generate, format!("the ApplicationSet can't be read: {reason}")))
            }
            (None, Err(refusal)) => {
                self.generation = None;
                Outcome::failed(Fault::new(Stage::Generate, refusal))
            }
            (None, Ok(parameters)) if stored.set.metadata.deletion_timestamp.is_some() => {
                self.generation = None;
                if parameters.dry_run {
                    let message = "applicationsetcontroller.dryrun is true, so its deletion is not carried on";
                    Outcome::failed(Fault::new(Stage::DryRun, message))
                } else {
                    let Err(fault) = self.converger.finalize(&stored.set).await else { return true };
                    Outcome { is_settled: false, ..Outcome::failed(fault) }
                }
            }
            (None, Ok(parameters)) => {
                let generation = self.generate_if_needed(&stored, parameters, is_refresh).await;
                // Generators can take minutes, in which the operator may have asked for a dry run.
                let is_current = self.shared.context.store.settings.borrow().applicationsets() == Ok(parameters);
                let outcome = match &generation.result {
                    _ if !is_current => Outcome { is_outdated: true, ..Outcome::default() },
                    Ok(generated) => self.converger.converge(&stored.set, generated, &parameters).await,
                    Err(fault) => Outcome::failed(fault.clone()),
                };
                self.generation = Some(generation);
                outcome
            }
        };
        if outcome.is_outdated {
            return false;
        }
        let mut written = self.report(&outcome.faults, outcome.rollout).await;
        if is_refresh && written.is_ok() {
            written = self.end_refresh().await;
        }
        if let Err(error) = &written {
            tracing::warn!("cannot write the ApplicationSet: {error}");
        }
        outcome.is_settled && written.is_ok()
    }

    async fn generate_if_needed(
        &mut self,
        stored: &Stored,
        parameters: ApplicationSetParameters,
        is_refresh: bool,
    ) -> Generation {
        let (set, context) = (&stored.set, &self.shared.context);
        let (settings, project) = (
            context.store.settings.borrow().clone(),
            literal_project(set).and_then(|name| context.store.projects.get(name)),
        );
        let (poll, is_due) = (self.poll.take(), is_past(self.next_generation()));
        let listed = self.generation.as_ref().map(|last| &last.needs.pull_requests);
        let has_new_pull_requests = self.inbox.take_pull_requests(listed.unwrap_or(&Default::default()));
        let is_asked = std::mem::take(&mut self.owes_refresh) || is_refresh || has_new_pull_requests;
        let started = self.started.take();
        let since = match self.generation.take() {
            None if !is_asked && let Some(started) = started => started,
            Some(last) if !is_asked && last.spec_generation == set.metadata.generation => {
                let settings_changed = !Arc::ptr_eq(&last.settings, &settings);
                match poll {
                    // New settings may hold the credentials that were lacking.
                    _ if is_due || (settings_changed && last.result.is_err()) => Instant::now(),
                    Some(poll) => poll.max(last.since),
                    None if (settings_changed && last.needs.clusters) || last.project != project => last.since,
                    None if last.parameters != parameters => last.since,
                    None => return last,
                }
            }
            _ => {
                (self.memory, self.generate_retry) = Default::default();
                Instant::now()
            }
        };
        let clusters = visible_clusters(&settings.clusters, &set.metadata.namespace);
        let request = Request { set, clusters: &clusters, project: project.as_deref(), parameters, since };
        let (result, needs) = self.shared.generators.generate(&request, &mut self.memory).await;
        context.store.polls.follow(&mut self.polls, needs.repositories.iter().map(String::as_str));
        self.generate_retry.record(!result.as_ref().is_ok_and(|generated| generated.gap.is_none()));
        Generation { result, needs, spec_generation: set.metadata.generation, settings, parameters, project, since }
    }

    async fn report(&self, faults: &[Fault], rollout: Rollout) -> Result<(), ApiError> {
        let stored = self.inbox.stored();
        let (set, live) = (&stored.set, self.converger.owned(&stored.set));
        self.metrics.owns(live.len());
        let owned = live.values().map(|application| &**application);
        let mut status = status::after_pass(&set.status, faults, rollout, owned, jiff::Timestamp::now().into());
        if let Some(most) = self.generation.as_ref().and_then(|last| last.parameters.max_status_resources) {
            status.resources.truncate(most);
        }
        if status == set.status {
            return Ok(());
        }
        if let Some(fault) = faults.first().filter(|_| status.health != set.status.health) {
            tracing::warn!("{fault}");
        }
        let changes = windlass_core::diff::merge_patch(&json!(set.status), &json!(status));
        let patch = json!({"metadata": {"uid": set.metadata.uid}, "status": changes});
        let sets = Resource::argo("applicationsets", &set.metadata.namespace);
        let reply = self.shared.context.store.api.merge_patch_status(&sets, &set.metadata.name, &patch).await?;
        self.inbox.offer(Stored::read(&reply));
        Ok(())
    }

    /// The annotation goes once the result is stored, since that is what people wait for. Whoever set it again in the
    /// meantime changed nothing that a watch could report, so the generators run once more after it has gone.
    async fn end_refresh(&mut self) -> Result<(), ApiError> {
        let metadata = self.inbox.stored().set.metadata.clone();
        let patch = json!({"metadata": {"uid": metadata.uid, "annotations": {APPLICATION_SET_REFRESH: null}}});
        let sets = Resource::argo("applicationsets", &metadata.namespace);
        self.owes_refresh = true;
        self.inbox
            .offer(Stored::read(&self.shared.context.store.api.merge_patch(&sets, &metadata.name, &patch).await?));
        self.inbox.wake();
        Ok(())
    }
}
