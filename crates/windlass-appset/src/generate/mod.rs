//! Runs an ApplicationSet's generators, and renders its Applications. It changes nothing.

mod decision;
mod error;
mod git;
mod hosting;
mod objects;
mod plugin;
mod tree;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;
use windlass_api::{AppProject, ApplicationSet, ApplicationSetSpec, ApplicationTemplate, names};
use windlass_cluster::Api;
use windlass_core::applicationset::parameters::Cluster;
use windlass_core::applicationset::status::{Fault, Stage};
use windlass_core::applicationset::template::{Blueprint, Renderer};
use windlass_core::applicationset::{self, MAX_APPLICATIONS, Parameters};
use windlass_core::cluster::ClusterSpec;
use windlass_core::settings::parameters::ApplicationSetParameters;
use windlass_source::Sources;
use windlass_template::{Ambient, Engine};

use self::error::GeneratorError;
use crate::options::GeneratorOptions;
use crate::providers::github::InstallationToken;
use crate::web::Web;

/// The most that the parameters of one generator, or the Applications of one ApplicationSet, may take as JSON.
const MAX_BYTES: usize = 64 << 20;

type Result<T> = std::result::Result<T, GeneratorError>;

/// What generators read from. All ApplicationSets share one.
pub struct Generators {
    /// `None` in a preview without a cluster.
    api: Option<Api>,
    sources: Sources,
    control_namespace: String,
    options: GeneratorOptions,
    web: Web,
}

pub struct Request<'a> {
    pub set: &'a ApplicationSet,
    /// The clusters that Applications in the ApplicationSet's namespace can use.
    pub clusters: &'a [Cluster],
    /// The template's project, if its name is no template and it exists.
    pub project: Option<&'a AppProject>,
    pub parameters: ApplicationSetParameters,
    /// Repositories are read as they were at this instant or later.
    pub since: Instant,
}

pub struct Generated {
    pub applications: Vec<ApplicationTemplate>,
    /// Why `applications` may lack some.
    pub gap: Option<String>,
}

/// What should make the generators run again. It is known even if one of them failed.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    pub repositories: BTreeSet<String>,
    /// The repositories whose pull requests are listed, as webhooks name them.
    pub pull_requests: BTreeSet<String>,
    pub clusters: bool,
    pub again_at: Option<Instant>,
    /// Before this, another attempt would only meet the same rate limit.
    pub not_before: Option<Instant>,
}

/// What a repository or service said, before the generator's `values` and selector.
#[derive(Clone, Default)]
pub struct Answer {
    pub parameters: Vec<Parameters>,
    pub gap: Option<String>,
}

/// Answers from earlier runs for one ApplicationSet, so that a poll of Git does not call every service again.
#[derive(Default)]
pub struct Memory {
    /// By the generator's settings, each with the time at which it is to be asked again.
    answers: HashMap<String, (Answer, Option<Instant>)>,
}

/// One run of one ApplicationSet's generators.
struct Run<'a> {
    generators: &'a Generators,
    request: &'a Request<'a>,
    renderer: Renderer,
    earlier: Memory,
    memory: Memory,
    listings: git::Listings,
    app_tokens: HashMap<[String; 3], InstallationToken>,
    needs: Needs,
    gap: Option<String>,
}

impl Generators {
    pub fn new(api: Option<Api>, sources: Sources, control_namespace: String, options: GeneratorOptions) -> Self {
        Self { api, sources, control_namespace, options, web: Web::default() }
    }

    /// If any generator or template fails, there are no Applications, and so nothing to compare the live ones with.
    pub async fn generate(
        &self,
        request: &Request<'_>,
        memory: &mut Memory,
    ) -> (std::result::Result<Generated, Fault>, Needs) {
        let spec = &request.set.spec;
        let ambient = Ambient { now: jiff::Timestamp::now(), fill_random: windlass_store::fill_random };
        let renderer = match spec.go_template.then(|| Engine::new(&spec.go_template_options, ambient)).transpose() {
            Ok(engine) => engine.map_or(Renderer::Plain, |engine| Renderer::Go(Arc::new(engine))),
            Err(reason) => return (Err(Fault::new(Stage::Render, reason)), Needs::default()),
        };
        let mut run = Run {
            generators: self,
            request,
            renderer,
            earlier: std::mem::take(memory),
            memory: Memory::default(),
            listings: git::Listings::default(),
            app_tokens: HashMap::new(),
            needs: Needs::default(),
            gap: None,
        };
        let batches = run.all(&spec.generators).await;
        let Run { renderer, mut needs, gap, earlier, .. } = run;
        *memory = run.memory;
        let applications = match batches {
            Ok(batches) => {
                let spec = spec.clone();
                let rendering = tokio::task::spawn_blocking(move || render(&spec, batches, &renderer));
                rendering.await.unwrap_or_else(|error| Err(Fault::new(Stage::Render, error)))
            }
            Err(error) => {
                // The generators after the failed one did not run, and their answers still hold.
                memory.answers.extend(earlier.answers.into_iter().filter(|(_, (_, due))| !is_due(*due)));
                needs.not_before = error.not_before();
                Err(Fault::new(Stage::Generate, error))
            }
        };
        (applications.map(|applications| Generated { applications, gap }), needs)
    }
}

/// The clusters that Applications in `namespace` can use, as generators see them.
pub fn visible_clusters(clusters: &[Arc<ClusterSpec>], namespace: &str) -> Vec<Cluster> {
    let visible = clusters.iter().filter(|cluster| !cluster.is_tenants || cluster.secret_namespace == namespace);
    let describe = |cluster: &Arc<ClusterSpec>| {
        let ClusterSpec { name, server, project, mut labels, annotations, secret_name, .. } = (**cluster).clone();
        // A selector on this label is the usual way to leave out the local cluster.
        labels.extend((!secret_name.is_empty()).then(|| (names::label::SECRET_TYPE.into(), "cluster".into())));
        Cluster { name, server, project, labels, annotations }
    };
    visible.map(describe).collect()
}

/// The project that a template names outright.
pub fn literal_project(set: &ApplicationSet) -> Option<&str> {
    Some(set.spec.template.spec.project_name()).filter(|name| !name.contains("{{"))
}

fn is_due(due: Option<Instant>) -> bool {
    due.is_some_and(|due| due <= Instant::now())
}

/// The time that `requeueAfterSeconds` stands for. Zero means never.
fn due(seconds: Option<i64>, default: Option<Duration>) -> Option<Instant> {
    let interval = seconds.map_or(default, |seconds| u64::try_from(seconds).ok().map(Duration::from_secs));
    Instant::now().checked_add(interval.filter(|interval| !interval.is_zero())?)
}

fn json_size(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

/// The parameters of one of the ApplicationSet's own generators, and that generator's template.
struct Batch {
    template: ApplicationTemplate,
    parameters: Vec<Parameters>,
}

fn render(
    spec: &ApplicationSetSpec,
    batches: Vec<Batch>,
    renderer: &Renderer,
) -> std::result::Result<Vec<ApplicationTemplate>, Fault> {
    let (mut applications, mut bytes) = (Vec::new(), 0);
    for (generator, batch) in (1..).zip(batches) {
        let blueprint = Blueprint::new(spec, &batch.template);
        for (element, parameters) in (1..).zip(&batch.parameters) {
            let failed =
                |error| Fault::new(Stage::Render, format!("element {element} of generator {generator}: {error}"));
            let application = blueprint.application(parameters, renderer).map_err(failed)?;
            bytes += json_size(&application);
            applications.push(application);
            if applications.len() > MAX_APPLICATIONS {
                return Err(Fault::new(Stage::Render, applicationset::Error::TooMany));
            }
            if bytes > MAX_BYTES {
                return Err(Fault::new(
                    Stage::Render,
                    format!("the Applications take more than {} MiB", MAX_BYTES >> 20),
                ));
            }
        }
    }
    Ok(applications)
}
