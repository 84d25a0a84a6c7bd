//! The state that the tasks of one process share: typed, watched copies of what Kubernetes holds for an installation.
//!
//! Each kind is watched once. An observer hears of a change before any reader can see it.

mod applications;
mod bootstrap;
mod events;
mod generators;
pub mod leases;
mod mirror;
mod policies;
mod polls;
mod projects;
mod pushes;
pub mod seen;
mod settings;
mod shards;
mod writer;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use secrecy::SecretString;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use windlass_api::Application;
use windlass_cluster::{Api, Resource};
use windlass_core::health::ChecksDirectory;
use windlass_core::namespaces::Namespaces;
use windlass_core::object::ApplicationKey;
use windlass_core::push::Push;
use windlass_core::settings::Settings;
use windlass_policy::Policies;
use windlass_reconcile::Event;
use windlass_reconcile::ownership::{GeneratorId, Served};

pub use crate::applications::{Applications, Stored};
pub use crate::bootstrap::StartError;
pub use crate::events::{Events, Note};
pub use crate::generators::{Generator, Generators};
use crate::leases::Leases;
pub use crate::mirror::mirror;
pub use crate::polls::{PollSubscription, Polls};
pub use crate::projects::Projects;
use crate::pushes::Pushes;
pub use crate::settings::{SettingsObjects, SourceObjects, is_for_server};
pub use crate::shards::{Shard, Shards};
pub use crate::writer::StatusWriter;

/// What a process does with the Applications.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// Reconciles its shards of them. No other running controller may have its identity.
    Controller {
        identity: String,
        /// Whether it may work as the only controller where it has no right to Leases.
        may_be_alone: bool,
    },
    /// Answers for them.
    Server,
    /// Looks at them once, and creates nothing.
    Command,
}

#[derive(Default)]
pub struct Options {
    pub namespaces: Namespaces,
    /// The programs that a cluster Secret may run for its credentials.
    pub allowed_commands: Vec<String>,
    pub checks_directory: ChecksDirectory,
    /// Whether the process serves the API, and so needs the Secrets of accounts, tokens and certificates.
    pub serves_api: bool,
}

pub struct Store {
    /// The cluster that holds the Applications.
    pub api: Api,
    pub role: Role,
    pub namespaces: Namespaces,
    /// `server.secretkey` as it was at the start, still in base64. Stored approvals are keyed by this form.
    pub server_key: SecretString,
    pub settings: watch::Sender<Arc<Settings>>,
    /// What the settings are read from. Absent until both kinds have been listed.
    pub settings_objects: watch::Sender<Option<Arc<SettingsObjects>>>,
    pub policies: watch::Sender<Arc<Policies>>,
    pub projects: Arc<Projects>,
    pub applications: Applications,
    pub generators: Generators,
    pub leases: Leases,
    pub shards: Shards,
    pub polls: Polls,
    pub writer: StatusWriter,
    pub events: Events,
    /// Once cancelled, no task begins anything new.
    pub stop: CancellationToken,
    pub options: Options,
    notification_warnings: Mutex<HashMap<ApplicationKey, Vec<String>>>,
    pushes: Pushes,
    observers: Observers,
}

pub enum Change<'a> {
    /// `new` is absent once it is gone. Observers must not read [`Store::applications`], which is locked.
    Application {
        key: &'a ApplicationKey,
        old: Option<&'a Stored>,
        new: Option<&'a Stored>,
        author: Author,
    },
    /// An Application that Kubernetes has stored, and that cannot be parsed.
    Unreadable {
        key: &'a ApplicationKey,
        json: &'a str,
    },
    /// The watch of the Applications has reported everything up to this resource version, or is broken.
    Watched {
        version: u64,
        is_stale: bool,
    },
    /// These settings are about to be published, and were read from these objects.
    NewSettings(&'a Arc<Settings>, &'a SourceObjects),
    /// The settings, the policies or the projects have been published. A name says that only that project has changed.
    Rules {
        project: Option<&'a str>,
    },
    Generator(GeneratorId, Option<&'a Served>),
    GeneratorStopped(GeneratorId),
    /// Something has happened to an Application that this process works on.
    Event(&'a Application, &'a Event),
    NotificationWarnings(&'a ApplicationKey),
    Leases,
    Push(&'a Push),
}

/// Who made a change to an Application.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    /// Its own task, which needs no waking for that.
    Task,
    Other,
}

type Observer = Box<dyn Fn(&Change<'_>) + Send + Sync>;

#[derive(Clone, Default)]
struct Observers(Arc<RwLock<Vec<Observer>>>);

impl Observers {
    fn notify(&self, change: Change<'_>) {
        self.0.read_recursive().iter().for_each(|observer| observer(&change));
    }
}

pub fn applications_in(namespace: &str) -> Resource {
    Resource::argo("applications", namespace)
}

impl Store {
    /// Checks the cluster and, unless the process is a command, creates what a new installation lacks.
    pub async fn open(api: Api, role: Role, options: Options) -> Result<Arc<Self>, StartError> {
        let namespaces = options.namespaces.clone();
        let server_key = match role {
            Role::Command => bootstrap::read_only(&api, &namespaces).await?,
            _ => bootstrap::run(&api, &namespaces).await?,
        };
        let leases = Leases::open(&api, &namespaces.control_plane, &role).await;
        let leases = leases.map_err(|cause| StartError::Request { action: "list leases".into(), cause })?;
        let (settings, writer, observers) = (watch::Sender::default(), StatusWriter::default(), Observers::default());
        let projects = Arc::new(Projects::default());
        Ok(Arc::new(Self {
            settings_objects: watch::Sender::default(),
            policies: watch::Sender::default(),
            projects: projects.clone(),
            applications: Applications::new(observers.clone()),
            generators: Generators::new(observers.clone()),
            shards: Shards::default(),
            polls: Polls::new(settings.subscribe()),
            events: Events::start(
                api.clone(),
                writer.clone(),
                settings.subscribe(),
                projects.clone(),
                observers.clone(),
            ),
            stop: CancellationToken::new(),
            notification_warnings: Mutex::default(),
            pushes: Pushes::default(),
            api,
            role,
            namespaces,
            server_key,
            settings,
            leases,
            writer,
            options,
            observers,
        }))
    }

    /// `observer` is called for every change, and must not block. It is to be added before [`Store::start`].
    pub fn observe(&self, observer: impl Fn(&Change<'_>) + Send + Sync + 'static) {
        self.observers.0.write().push(Box::new(observer));
    }

    /// Starts the watches, and returns once everything is known. No Application is known before the rules for it.
    pub async fn start(self: &Arc<Self>) {
        tokio::join!(settings::start(self), projects::start(self), policies::start(self), leases::start(self));
        applications::start(self).await;
    }

    /// None while the notifier has not looked at the Application. What is stored then stays.
    pub fn notification_warnings(&self, key: &ApplicationKey) -> Option<Vec<String>> {
        self.notification_warnings.lock().get(key).cloned()
    }

    pub fn set_notification_warnings(&self, key: &ApplicationKey, warnings: Option<Vec<String>>) {
        let Some(warnings) = warnings else { return drop(self.notification_warnings.lock().remove(key)) };
        let old = self.notification_warnings.lock().insert(key.clone(), warnings.clone());
        if old != Some(warnings) {
            self.observers.notify(Change::NotificationWarnings(key));
        }
    }

    /// Whether the process is a controller. Others may share the work with it.
    pub fn is_reconciling(&self) -> bool {
        matches!(self.role, Role::Controller { .. })
    }

    /// Empty for a process that is no controller.
    pub fn identity(&self) -> &str {
        match &self.role {
            Role::Controller { identity, .. } => identity,
            Role::Server | Role::Command => "",
        }
    }
}

/// The system's randomness, for the pure crates that take it as an argument.
pub fn fill_random(bytes: &mut [u8]) -> Result<(), String> {
    getrandom::fill(bytes).map_err(|error| error.to_string())
}
