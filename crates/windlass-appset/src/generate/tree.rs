//! Walks the generators, and combines what they yield.

use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;
use serde::Serialize;
use serde_json::json;
use windlass_api::any_case::{self, Decoded};
use windlass_api::{
    ApplicationTemplate, ClusterGenerator, DecisionGenerator, Generator, GitGenerator, ListGenerator, MatrixGenerator,
    MergeGenerator, NestedGenerator, PluginGenerator, PullRequestGenerator, ScmProviderGenerator, StringMap,
};
use windlass_core::applicationset::combine::{self, Selector};
use windlass_core::applicationset::{self, MAX_APPLICATIONS, Parameters, parameters};

use super::{Answer, Batch, GeneratorError, MAX_BYTES, Result, Run, due, is_due, json_size};

const SERVICE_INTERVAL: Option<Duration> = Some(Duration::from_secs(30 * 60));
const DECISION_INTERVAL: Option<Duration> = Some(Duration::from_secs(3 * 60));
/// A matrix or merge may hold another, but that one may not.
const MAX_NESTING: usize = 2;

#[derive(Clone, Copy)]
enum Kind<'a> {
    List(&'a ListGenerator),
    Clusters(&'a ClusterGenerator),
    Git(&'a GitGenerator),
    ScmProvider(&'a ScmProviderGenerator),
    Decision(&'a DecisionGenerator),
    PullRequest(&'a PullRequestGenerator),
    Plugin(&'a PluginGenerator),
    Matrix(&'a MatrixGenerator),
    Merge(&'a MergeGenerator),
}

/// Each generator that the entry holds, with its field's name and its template. An entry that holds none is an error:
/// the API server drops a misspelt field, and the Applications of the generator that was meant would be deleted.
fn kinds(entry: &Generator) -> Result<Vec<(&'static str, Kind<'_>, &ApplicationTemplate)>> {
    let kinds = [
        entry.list.as_deref().map(|one| ("list", Kind::List(one), &one.template)),
        entry.clusters.as_deref().map(|one| ("clusters", Kind::Clusters(one), &one.template)),
        entry.git.as_deref().map(|one| ("git", Kind::Git(one), &one.template)),
        entry.scm_provider.as_deref().map(|one| ("scmProvider", Kind::ScmProvider(one), &one.template)),
        entry
            .cluster_decision_resource
            .as_deref()
            .map(|one| ("clusterDecisionResource", Kind::Decision(one), &one.template)),
        entry.pull_request.as_deref().map(|one| ("pullRequest", Kind::PullRequest(one), &one.template)),
        entry.plugin.as_deref().map(|one| ("plugin", Kind::Plugin(one), &one.template)),
        entry.matrix.as_deref().map(|one| ("matrix", Kind::Matrix(one), &one.template)),
        entry.merge.as_deref().map(|one| ("merge", Kind::Merge(one), &one.template)),
    ];
    Some(kinds.into_iter().flatten().collect::<Vec<_>>()).filter(|kinds| !kinds.is_empty()).ok_or_else(|| {
        GeneratorError::malformed(
            "is none of list, clusters, git, matrix, merge, pullRequest, scmProvider, clusterDecisionResource and \
             plugin; check its spelling",
        )
    })
}

/// Parameters that are being collected, within the limits.
#[derive(Default)]
pub(super) struct Bounded {
    pub all: Vec<Parameters>,
    bytes: usize,
}

impl Bounded {
    pub fn push(&mut self, parameters: Parameters) -> Result<()> {
        self.bytes += json_size(&parameters);
        self.all.push(parameters);
        if self.all.len() > MAX_APPLICATIONS {
            return Err(applicationset::Error::TooMany.into());
        }
        if self.bytes > MAX_BYTES { Err(GeneratorError::TooLarge) } else { Ok(()) }
    }
}

impl Run<'_> {
    pub(super) async fn all(&mut self, entries: &[Generator]) -> Result<Vec<Batch>> {
        let (mut batches, mut count) = (Vec::new(), 0);
        for (number, entry) in (1..).zip(entries) {
            for (name, kind, template) in kinds(entry).map_err(|error| error.within(format!("generator {number}")))? {
                let parameters = self.selected(entry, kind, &Parameters::new(), 0).await;
                let parameters = parameters.map_err(|error| error.within(format!("generator {number} ({name})")))?;
                count += parameters.len();
                if count > MAX_APPLICATIONS {
                    return Err(applicationset::Error::TooMany.into());
                }
                batches.push(Batch { template: template.clone(), parameters });
            }
        }
        Ok(batches)
    }

    fn nested<'s>(
        &'s mut self,
        number: usize,
        entry: &'s NestedGenerator,
        outer: &'s Parameters,
        depth: usize,
    ) -> BoxFuture<'s, Result<Vec<Parameters>>> {
        let within = move |error: GeneratorError| error.within(format!("generator {number}"));
        async move {
            // No schema has checked a nested matrix or merge, and an unknown key in it may be a misspelt selector.
            let entry: Generator = any_case::from_json(&json!(entry))
                .and_then(Decoded::strict)
                .map_err(|error| within(GeneratorError::malformed(format!("can't be read: {error}"))))?;
            let [(name, kind, _)] = kinds(&entry).map_err(within)?[..] else {
                return Err(within(GeneratorError::malformed(
                    "holds more than one generator; give each its own entry",
                )));
            };
            let parameters = self.selected(&entry, kind, outer, depth + 1).await;
            parameters.map_err(|error| error.within(format!("generator {number} ({name})")))
        }
        .boxed()
    }

    /// `outer` holds the parameters of the matrices around this generator, which its settings may use.
    async fn selected(
        &mut self,
        entry: &Generator,
        kind: Kind<'_>,
        outer: &Parameters,
        depth: usize,
    ) -> Result<Vec<Parameters>> {
        let selector = self.renderer.settings(&entry.selector.clone().unwrap_or_default(), outer)?;
        let selector = Selector::new(&selector)?;
        let mut all = self.parameters(kind, outer, depth).await?;
        all.retain(|parameters| selector.matches_parameters(parameters));
        Ok(all)
    }

    async fn parameters(&mut self, kind: Kind<'_>, outer: &Parameters, depth: usize) -> Result<Vec<Parameters>> {
        let renderer = self.renderer.clone();
        // Only a generator that is not remembered is asked.
        macro_rules! ask {
            ($generator:expr, $interval:expr, $method:ident) => {{
                let settings = renderer.settings($generator, outer)?;
                let key = key(stringify!($method), &settings);
                let (answer, due) = match self.recall(&key) {
                    Some(remembered) => remembered,
                    None => {
                        let (answer, due) =
                            (self.$method(&settings).await, due(settings.requeue_after_seconds, $interval));
                        self.come_back_at(due);
                        (answer?, due)
                    }
                };
                self.adopt(key, answer, due, &settings.values, outer)
            }};
        }
        match kind {
            Kind::List(list) => Ok(parameters::list(&renderer.settings(list, outer)?, &renderer)?),
            Kind::Clusters(clusters) => {
                self.api()?;
                self.needs.clusters = true;
                Ok(parameters::clusters(&renderer.settings(clusters, outer)?, self.request.clusters, &renderer, outer)?)
            }
            Kind::Git(git) => {
                let git = renderer.settings(git, outer)?;
                self.come_back_at(due(git.requeue_after_seconds, None));
                let found = self.git(&git).await?;
                self.finish(found, &git.values, outer)
            }
            Kind::Decision(decision) => {
                let decision = renderer.settings(decision, outer)?;
                self.come_back_at(due(decision.requeue_after_seconds, DECISION_INTERVAL));
                let found = self.decisions(&decision).await?;
                self.finish(found, &decision.values, outer)
            }
            Kind::PullRequest(generator) => {
                self.needs.pull_requests.extend(super::hosting::repository_name(&renderer.settings(generator, outer)?));
                ask!(generator, SERVICE_INTERVAL, pull_requests)
            }
            Kind::ScmProvider(generator) => ask!(generator, SERVICE_INTERVAL, repositories),
            Kind::Plugin(generator) => ask!(generator, SERVICE_INTERVAL, plugin),
            Kind::Matrix(_) | Kind::Merge(_) if depth >= MAX_NESTING => {
                Err(GeneratorError::malformed("is nested too deep: matrix and merge can be nested only once"))
            }
            Kind::Matrix(matrix) => self.matrix(matrix, outer, depth).await,
            Kind::Merge(merge) => self.merge(merge, outer, depth).await,
        }
    }

    async fn matrix(&mut self, matrix: &MatrixGenerator, outer: &Parameters, depth: usize) -> Result<Vec<Parameters>> {
        let [first, second] = &matrix.generators[..] else {
            let count = matrix.generators.len();
            return Err(GeneratorError::malformed(format!("has {count} generators, but a matrix takes only two")));
        };
        let mut cells = Bounded::default();
        for row in self.nested(1, first, outer, depth).await? {
            let mut scope = outer.clone();
            combine::overlay(&mut scope, &row);
            for column in self.nested(2, second, &scope, depth).await? {
                cells.push(combine::matrix_cell(&row, column, self.renderer.is_go())?)?;
            }
            // Lists and clusters never wait, and a large matrix of them must not keep the thread.
            tokio::task::yield_now().await;
        }
        Ok(cells.all)
    }

    async fn merge(&mut self, merge: &MergeGenerator, outer: &Parameters, depth: usize) -> Result<Vec<Parameters>> {
        if merge.generators.len() < 2 {
            return Err(GeneratorError::malformed("needs two or more generators"));
        }
        let mut lists = Vec::new();
        for (number, entry) in (1..).zip(&merge.generators) {
            lists.push(self.nested(number, entry, outer, depth).await?);
        }
        Ok(combine::merge(&merge.merge_keys, lists)?)
    }

    fn come_back_at(&mut self, due: Option<Instant>) {
        self.needs.again_at = self.needs.again_at.into_iter().chain(due).min();
    }

    /// An answer of this run, or an earlier one that is whole and not yet due.
    fn recall(&mut self, key: &str) -> Option<(Answer, Option<Instant>)> {
        let earlier = self.earlier.answers.remove(key).filter(|(answer, due)| answer.gap.is_none() && !is_due(*due));
        self.memory.answers.remove(key).or(earlier)
    }

    fn adopt(
        &mut self,
        key: String,
        answer: Answer,
        due: Option<Instant>,
        values: &StringMap,
        outer: &Parameters,
    ) -> Result<Vec<Parameters>> {
        self.come_back_at(due);
        self.memory.answers.insert(key, (answer.clone(), due));
        self.finish(answer, values, outer)
    }

    fn finish(&mut self, answer: Answer, values: &StringMap, outer: &Parameters) -> Result<Vec<Parameters>> {
        self.gap = self.gap.take().or(answer.gap);
        let mut finished = Bounded::default();
        for parameters in answer.parameters {
            finished.push(self.renderer.with_values(self.renderer.shape(parameters), values, outer)?)?;
        }
        Ok(finished.all)
    }
}

fn key(kind: &str, settings: &impl Serialize) -> String {
    format!("{kind} {}", json!(settings))
}
