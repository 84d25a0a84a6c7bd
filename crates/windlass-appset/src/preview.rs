//! The Applications that an ApplicationSet would have, without making them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use windlass_api::{ApplicationSet, StringMap, names};
use windlass_cluster::{Api, ApiError, Resource};
use windlass_core::applicationset::plan;
use windlass_core::applicationset::rollout::{self, Steps};
use windlass_core::applicationset::status::{Fault, Stage};
use windlass_core::cluster::ClusterSpec;
use windlass_core::secret::SettingsSecret;
use windlass_core::settings::parameters::{self, ApplicationSetParameters};
use windlass_source::{SourceSettings, Sources};

use crate::generate::{Generators, Memory, Request, literal_project, visible_clusters};
use crate::options::GeneratorOptions;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// What a preview reads from an installation.
pub struct Installation {
    api: Api,
    clusters: Vec<Arc<ClusterSpec>>,
    sources: SourceSettings,
    parameters: StringMap,
}

pub struct Preview {
    generators: Generators,
    api: Option<Api>,
    namespace: String,
    clusters: Vec<Arc<ClusterSpec>>,
    /// The data of `argocd-cmd-params-cm`.
    parameters: StringMap,
    since: Instant,
}

impl Installation {
    pub async fn read(api: Api, namespace: &str) -> Result<Self, ApiError> {
        let (secrets, config_maps) = (Resource::core("secrets", namespace), Resource::core("configmaps", namespace));
        api.probe(&secrets, CONNECT_TIMEOUT).await?;
        let secrets = api.list(&secrets, names::label::SECRET_TYPE).await?;
        let secrets: Vec<_> = secrets.iter().map(SettingsSecret::from_object).collect();
        let data = async |name| -> Result<StringMap, ApiError> {
            let mut object = api.get(&config_maps, name).await?.unwrap_or_default();
            Ok(serde_json::from_value(object["data"].take()).unwrap_or_default())
        };
        let (argocd_cm, tls_certs) = (data("argocd-cm").await?, data("argocd-tls-certs-cm").await?);
        let ssh_known_hosts = data("argocd-ssh-known-hosts-cm").await?.remove("ssh_known_hosts").unwrap_or_default();
        let installation = windlass_core::settings::Installation {
            namespace,
            allowed_commands: &[],
            checks_directory: &Default::default(),
        };
        let clusters = windlass_core::settings::Settings::read(&argocd_cm, &secrets, &installation).clusters;
        let (parameters, gpg_keys) = (data(parameters::CONFIG_MAP).await?, data(names::GPG_KEYS_CONFIG_MAP).await?);
        Ok(Self {
            api,
            clusters,
            parameters,
            sources: SourceSettings { secrets, argocd_cm, tls_certs, ssh_known_hosts, gpg_keys },
        })
    }
}

impl Preview {
    /// Without an `installation`, only the generators that need nothing from a cluster work.
    pub fn new(
        installation: Option<Installation>,
        namespace: &str,
        sources: Sources,
        options: GeneratorOptions,
    ) -> Self {
        let (mut api, mut clusters, mut parameters) = (None, Vec::new(), StringMap::new());
        if let Some(installation) = installation {
            sources.configure(installation.sources);
            (api, clusters, parameters) = (Some(installation.api), installation.clusters, installation.parameters);
        }
        let generators = Generators::new(api.clone(), sources, namespace.to_owned(), options);
        Self { generators, api, namespace: namespace.to_owned(), clusters, parameters, since: Instant::now() }
    }

    /// With the settings and the fetches of a controller that has started.
    pub fn of(context: &windlass_inspect::Context, options: GeneratorOptions) -> Self {
        let (api, namespace) = (Some(context.store.api.clone()), context.store.namespaces.control_plane.clone());
        let generators = Generators::new(api.clone(), context.sources.clone(), namespace.clone(), options);
        let settings = context.store.settings.borrow().clone();
        let (clusters, parameters) = (settings.clusters.clone(), settings.parameters.clone());
        Self { generators, api, namespace, clusters, parameters, since: Instant::now() }
    }

    /// A partial answer is an error here, since whoever reads a preview takes it for the whole.
    pub async fn applications(&self, set: &ApplicationSet) -> Result<Vec<Value>, Fault> {
        let parameters =
            ApplicationSetParameters::of(&self.parameters).map_err(|refusal| Fault::new(Stage::Generate, refusal))?;
        let is_rolling =
            Steps::in_force(&set.spec, &parameters).map_err(|error| Fault::new(Stage::Validate, error))?.is_some();
        let mut project = None;
        if let Some((api, name)) = self.api.as_ref().zip(literal_project(set)) {
            let found = api.get(&Resource::argo("appprojects", &self.namespace), name).await;
            let found = found.map_err(|error| Fault::new(Stage::Generate, error))?;
            project = found.and_then(|found| serde_json::from_value(found).ok());
        }
        let clusters = visible_clusters(&self.clusters, &set.metadata.namespace);
        let request = Request { set, clusters: &clusters, project: project.as_ref(), parameters, since: self.since };
        let mut generated = self.generators.generate(&request, &mut Memory::default()).await.0?;
        if let Some(gap) = generated.gap {
            return Err(Fault::new(Stage::Generate, gap));
        }
        if let Some((name, fault)) = plan::name_faults(&generated.applications).pop_first() {
            return Err(Fault::new(Stage::Validate, format!("the Application {name:?}: {fault}")));
        }
        generated.applications.iter_mut().filter(|_| is_rolling).for_each(rollout::hold_automation);
        Ok(generated.applications.iter().map(|application| plan::manifest(set, application)).collect())
    }
}
